"""The fits among matrices that need no search.

Least squares has the closed forms of Corollary 3.4 of Butler and Levit. Geodesic regression among
the isometries of a plane is a mean of angles, and exact.
"""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, linalg
from symgeo._solvers import Best, Outcome, circle_means, least
from symgeo.regression.families.matrices import Matrices, Orbits
from symgeo.regression.pairs import Pairs

PERTURBATION = 1e-14
"""A change of ν, relative to its bound, that rounding could have made."""
MODERATE = 1e140
"""Two sums of squares that are within this factor of 1 have a product in the range of float64."""
WELL_POSED = 0.01
"""A relative singular value above this costs a shortcut at most two digits."""


def correlation(pairs: Pairs) -> Array:
    """Return ν = Σw·yxᵀ divided by Cauchy and Schwarz's bound on it, for data of any size."""
    nu, xx, yy = pairs.moments
    sizes = np.concatenate([xx, yy])
    if not 1 / MODERATE < sizes.min() <= sizes.max() < MODERATE:
        nu, xx, yy = Pairs(*map(linalg.rescaled, pairs.rooted())).moments
    return nu / np.sqrt(xx * yy + 1e-300)[:, None, None]


def projection(family: Orbits, nu: Array) -> tuple[Array, Array, Array]:
    """Return the projections (80) of ν, their outcomes, and which have lost digits to ν's rounding.

    A projection that moves by a fiftieth of its size when ν is perturbed is not determined. One
    that magnifies the perturbation a hundredfold has lost digits.
    """
    count = len(nu)
    points, outcome = family.nearest(np.concatenate([nu, nu + PERTURBATION * family.probe]))
    moved = linalg.norm(points[count:] - points[:count])
    outcome = np.where(moved > 0.02 * family.size, Outcome.TIED, outcome[:count])
    return points[:count], outcome, moved > 100 * PERTURBATION * family.size


def lone_rotation(pairs: Pairs, proper: bool) -> Array | None:
    """Return the projection (80) for one problem over SO(n) or O(n), or None if it needs care.

    The singular values show at once what `projection` learns from a second projection. Their
    signs are set here, since on one matrix `linalg.signed_svd` takes twice as long.
    """
    x, y = (pairs.x[0], pairs.y[0]) if pairs.weights is None else (v[0] for v in pairs.rooted())
    xx, yy = float(np.vdot(x, x)), float(np.vdot(y, y))
    if not (1 / MODERATE < xx < MODERATE and 1 / MODERATE < yy < MODERATE):
        return None
    u, s, vh = np.linalg.svd(y.T.dot(x))
    point, margin = u.dot(vh), s[-1]
    if proper:
        if np.linalg.det(point) < 0:
            point, margin = point - 2 * u[:, -1:] * vh[-1], -margin
        margin += s[-2]
    return point[None] if margin > WELL_POSED * (xx * yy) ** 0.5 else None


def balanced(pairs: Pairs) -> Pairs:
    """Return a few pairs of moderate size whose chordal loss is a multiple of the data's."""
    few = pairs.condensed()
    scale = abs(np.dstack([few.x, few.y])).max(axis=(1, 2), keepdims=True, initial=1e-300)
    return Pairs(few.x / scale, few.y / scale, few.weights)


def ordinary(family: Matrices, pairs: Pairs) -> tuple[Array, Array]:
    """Return the least-squares solutions among all matrices, and their outcomes.

    The normal equations ν = γτ square the condition number, so they serve only if it is small.
    """
    if family.space.field == "real":
        nu, tau = pairs.moments[0], Pairs(pairs.x, pairs.x, pairs.weights).moments[0]
        scales = np.sqrt(np.diagonal(tau, axis1=1, axis2=2))[:, None]
        sizes = np.append(scales, abs(nu).max(axis=(1, 2)))
        if 1e-100 < sizes.min() <= sizes.max() < 1e100:
            values, axes = np.linalg.eigh(tau / scales / scales.mT)
            if (values[:, 0] > WELL_POSED).all():
                points = linalg.compose((nu / scales) @ axes, 1 / values, axes.mT) / scales
                return points, np.full(len(nu), Outcome.FOUND)
    return _by_factors(family, pairs)


def _by_factors(family: Matrices, pairs: Pairs) -> tuple[Array, Array]:
    """Solve least squares by the SVD of the design, whose columns are first scaled alike."""
    few, columns = family.with_multiples(pairs.condensed()), pairs.x.shape[2]
    scales = np.maximum(abs(few.x).max(axis=1, keepdims=True), 1e-300)
    u, s, vh = np.linalg.svd(few.x / scales, full_matrices=False)
    unique = (s[:, -1] > 1e-13 * s[:, 0]) & (s.shape[1] == columns)
    with np.errstate(over="ignore"):
        inverse = np.divide(1, s, out=0 * s, where=unique[:, None])
        points = linalg.compose(few.y.mT @ u, inverse, vh) / scales
    return points, np.where(unique, Outcome.FOUND, Outcome.TIED)


def _planar_maps(family: Orbits, turns: Array, sign: int) -> Array:
    """Return the maps that take the angle a to 2π·turns + sign·a."""
    cos, sin = np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)
    return (family.radius or 1) * np.array([[cos, sin], [-sign * sin, sign * cos]]).T


def planar_minimum(family: Orbits, pairs: Pairs) -> Best:
    """Return the maps between circles of least geodesic loss, with every map that ties."""
    x, y = (v[..., 0] + 1j * v[..., 1] for v in (pairs.x, pairs.y))
    found = []
    for sign, ratios in (1, y * x.conj()), (-1, y * x):
        # The family holds all the maps of this sign or none, and then none is near.
        trial = _planar_maps(family, np.zeros(1), sign) + 1e-3 * family.size * family.probe
        if linalg.norm(family.nearest(trial)[0] - trial)[0] < family.size / 2:
            ends = circle_means(np.angle(ratios) / (2 * np.pi), pairs.w).lowest
            found.append(ends._replace(points=_planar_maps(family, ends.points, sign)))
    every = found[0].joined(*found[1:])
    return least(every, lambda _, a, b: linalg.norm(a - b) / family.size, len(pairs))
