"""Least squares among matrices: the closed forms of Corollary 3.4 of Butler and Levit."""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, Shape, linalg
from symgeo._solvers import Outcome
from symgeo.regression.families.matrices import Matrices, Orbits
from symgeo.regression.pairs import Pairs, require_finite

NUDGE = 1e-14
"""A change of ν, relative to its bound, that rounding could have made."""


def _largest(vectors: Array) -> Array:
    """Return a power of two near each problem's largest entry, by which division is exact."""
    return np.ldexp(0.5, np.frexp(abs(vectors).max(axis=(1, 2), keepdims=True))[1])


def checked_moments(pairs: Pairs, batch: Shape) -> list[Array]:
    """Return `Pairs.moments`, whose sums of squares show at no cost whether the data are finite."""
    moments = pairs.moments()
    for name, vectors, squares in zip("xy", (pairs.x, pairs.y), moments[1:], strict=True):
        if not np.isfinite(squares).all():
            require_finite(vectors, name, (*batch, pairs.count))
    return moments


def correlation(pairs: Pairs, moments: list[Array]) -> Array:
    """Return ν = Σw·yxᵀ divided by Cauchy and Schwarz's bound on it, for data of any size."""
    nu, xx, yy = moments
    sizes = np.concatenate([xx, yy])
    if not 1e-140 < sizes.min() <= sizes.max() < 1e140:
        x, y = pairs.rooted()
        nu, xx, yy = Pairs(x / _largest(x), y / _largest(y)).moments()
    return nu / np.sqrt(xx * yy + 1e-300)[:, None, None]


def projection(family: Orbits, nu: Array) -> tuple[Array, Array, Array]:
    """Return the projections (80) of ν, their outcomes, and which have lost digits to ν's rounding.

    A projection that moves far when ν is nudged is not determined.
    """
    count = len(nu)
    points, outcome = family.nearest(np.concatenate([nu, nu + NUDGE * family.probe]))
    moved = linalg.norm(points[count:] - points[:count])
    outcome = np.where(moved > 0.02 * family.size, Outcome.TIED, outcome[:count])
    return points[:count], outcome, moved > 100 * NUDGE * family.size


def lone_rotation(pairs: Pairs, proper: bool) -> Array | None:
    """Return the same for one problem over SO(n) or O(n), or None if it needs any care.

    The singular values show at once what `projection` learns from a second projection.
    """
    x, y = (pairs.x[0], pairs.y[0]) if pairs.weights is None else (v[0] for v in pairs.rooted())
    xx, yy = float(np.vdot(x, x)), float(np.vdot(y, y))
    if not (1e-140 < xx < 1e140 and 1e-140 < yy < 1e140):
        return None
    u, s, vh = np.linalg.svd(y.T.dot(x))
    point, margin = u.dot(vh), s[-1]
    if proper:
        if np.linalg.det(point) < 0:
            point, margin = point - 2 * u[:, -1:] * vh[-1], -margin
        margin += s[-2]
    return point[None] if margin > 0.01 * (xx * yy) ** 0.5 else None


def balanced(pairs: Pairs) -> Pairs:
    """Return a few pairs of moderate size whose chordal loss is a multiple of the data's."""
    few = pairs.condensed()
    scale = np.maximum(_largest(few.x), _largest(few.y))
    return Pairs(few.x / scale, few.y / scale, few.weights)


def ordinary(family: Matrices, pairs: Pairs, nu: Array) -> tuple[Array, Array]:
    """Return the least-squares solutions among all matrices, and which are unique.

    The normal equations ν = γτ square the condition number, so they serve only if it is small.
    """
    if family.space.field == "real":
        tau = Pairs(pairs.x, pairs.x, pairs.weights).moments()[0]
        scales = np.sqrt(np.diagonal(tau, axis1=1, axis2=2))[:, None]
        sizes = np.append(scales, abs(nu).max(axis=(1, 2)))
        if 1e-100 < sizes.min() <= sizes.max() < 1e100:
            values, axes = np.linalg.eigh(tau / scales / scales.mT)
            if (values[:, 0] > 0.01).all():
                points = linalg.compose((nu / scales) @ axes, 1 / values, axes.mT) / scales
                return points, np.ones(len(nu), dtype=bool)
    return _by_factors(family, pairs)


def _by_factors(family: Matrices, pairs: Pairs) -> tuple[Array, Array]:
    few, columns = family.with_multiples(pairs.condensed()), pairs.x.shape[2]
    scales = np.maximum(abs(few.x).max(axis=1, keepdims=True), 1e-300)
    u, s, vh = np.linalg.svd(few.x / scales, full_matrices=False)
    unique = (s[:, -1] > 1e-13 * s[:, 0]) & (s.shape[1] == columns)
    with np.errstate(over="ignore"):
        inverse = np.divide(1, s, out=0 * s, where=unique[:, None])
        return linalg.compose(few.y.mT @ u, inverse, vh) / scales, unique
