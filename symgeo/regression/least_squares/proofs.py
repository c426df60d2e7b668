"""Proofs that a critical point among matrices is the global minimum.

The chordal loss is convex in the entries of γ. So is the geodesic one, since arccos² is convex.
Each therefore lies above its tangent plane, and a point that minimises that plane over the family
minimises the loss. For the geodesic loss this is (93) of Butler and Levit, read as "γ is the
projection of ν": a sufficient condition, where "γᵀν is symmetric" is only a necessary one.
"""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, linalg
from symgeo._solvers import Outcome
from symgeo.regression.families.matrices import Orbits
from symgeo.regression.losses import Angles, Differenced, Geodesic, Jet, Objective, squared_angle
from symgeo.regression.pairs import Pairs, flat

MAX_PARABOLOID_ENTRIES = 256
"""The paraboloid needs the eigenvalues of a matrix that has a row for each entry of γ."""


def proved(objective: Objective, items: Array, starts: Array) -> tuple[Array, Array]:
    """Descend, if a proof can follow. Return the ends, and which are surely the only minimum."""
    family = objective.family
    if isinstance(objective, Differenced) or not isinstance(family, Orbits):
        return starts.copy(), np.zeros(len(starts), dtype=bool)
    descent = objective.descend(items, starts)
    points = descent.points
    downhill = -Jet(*descent.last[:4]).ambient_gradient
    if not isinstance(objective, Geodesic):
        # All points of an orbit have one norm, so the isotropic part of τ is a constant.
        x = objective.pairs.rooted()[0][items]
        downhill = downhill + linalg.times(2 * np.linalg.eigvalsh(x.mT @ x)[:, 0], points)
    # So that no tie passes as a proof, the bound must keep some of the loss's weakest curvature.
    margin = 1e-12 + 0.02 * objective.hessian_error / descent.uncertainty
    downhill = downhill - linalg.times(margin * linalg.norm(downhill) / family.size, points)
    lowest, outcome = family.nearest(downhill)
    known = (outcome == Outcome.FOUND) & (linalg.norm(lowest - points) < 1e-4 * family.size)
    rest = np.flatnonzero(~known & descent.isolated)
    if isinstance(objective, Angles) and len(rest) and points[0].size <= MAX_PARABOLOID_ENTRIES:
        known[rest] = _above_paraboloid(objective, items[rest], points[rest], margin[rest])
    return points, known & descent.isolated


def _above_paraboloid(objective: Angles, items: Array, points: Array, margin: Array) -> Array:
    """Try a paraboloid in place of the plane, which a nearly antipodal residual makes too steep.

    The loss of a pair lies above the parabola in the squared chord that touches it at γ and meets
    it at zero. If ν = γS with S symmetric, then −2⟨ν, Δ⟩ = tr(ΔSΔᵀ) whenever γ + Δ is an isometry
    too. So the loss rises by at least a quadratic form in Δ, which has only to be positive.

    For the squared chord c, that parabola has the curvature (cψ' − ψ)/c², which tends to 1/12 at 0.
    """
    squared_radius = (objective.family.radius or 1) ** 2

    def sums(block: Pairs, points: Array) -> list[Array]:
        slopes = objective.slopes(block)
        chords = 2 - 2 / squared_radius * (flat(points)[:, None] @ slopes)[:, 0]
        value, first, _ = squared_angle(chords)
        curvature = np.where(chords > 1e-3, (first * chords - value) / (chords**2 + 1e-30), 1 / 12)
        form = (slopes * (4 / squared_radius * curvature * block.w)[:, None]) @ slopes.mT
        return [slopes @ (first * block.w)[..., None], form]

    nu, form = objective.pairs.total(sums, points, items=items, width=points[0].size)
    nu, (rows, columns) = nu.reshape(points.shape), points.shape[1:]
    right = (points.mT @ nu + nu.mT @ points) / (2 * squared_radius)
    critical = linalg.norm(nu - points @ right) < 1e-9 * linalg.norm(nu)
    multiplier = np.kron(np.eye(rows)[None], right)
    if rows == columns:  # Then γγᵀ is fixed as well, and the mean of the two forms is the sharpest.
        left = points @ right @ points.mT / squared_radius
        multiplier = (multiplier + np.kron(left, np.eye(columns)[None])) / 2
    values = np.linalg.eigvalsh(form + multiplier)
    return critical & (values[:, 0] > margin * values[:, -1])
