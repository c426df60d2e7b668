"""The covariance of a fit, from the spread of the pairs' gradients, and the size of its region."""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, Shape, linalg
from symgeo.errors import require
from symgeo.regression.losses import Objective, in_units
from symgeo.regression.pairs import Pairs, flat


def sandwich(
    objective: Objective, points: Array, hessian: Array, batch: Shape
) -> tuple[Array, Array]:
    """Return H⁻¹(Σw²ggᵀ/(1 − h))H⁻¹, and its degrees of freedom as a Wishart matrix.

    The leverage h makes up for what the fit takes from each residual. It is tr P²/tr P, where P is
    the pair's block of the hat matrix; in ordinary least squares this is the estimator HC2.

    The degrees of freedom approximate a match of variances, as in Satterthwaite's rule. They
    are d(d + 1)/Σ((tr P)² + tr P²)/√(1 − h) in dimension d.
    """
    family, pairs, units = objective.family, objective.pairs, objective.units
    values, axes = np.linalg.eigh(in_units(family.gram(pairs, points), units))
    whitening = (axes * units[..., None]).mT / np.sqrt(values)[..., None]
    inverse = np.linalg.inv(in_units(hessian, units))

    def sums(block: Pairs, points: Array, basis: Array, *own: Array) -> list[Array]:
        units, whitening, inverse = own
        velocities = family.velocities(points, basis, block.x)
        white = (whitening @ flat(velocities)).reshape(velocities.shape).transpose(0, 2, 3, 1)
        white = np.ascontiguousarray(white)
        hat = linalg.times(block.w, white @ linalg.adjoint(white))
        first, second = np.einsum("nkii->nk", hat), linalg.dot(hat, hat)
        exact = np.zeros(first.shape)
        exact[first > 0.999] = np.linalg.eigvalsh(hat[first > 0.999])[:, -1] > 1 - 1e-10
        inflation = 1 / np.sqrt(1 - second / (first + 1e-300))
        scores = objective.scores(block, points, basis, units) * units[..., None]
        shifts = inverse @ (scores * (block.w * inflation)[:, None])
        return [shifts @ shifts.mT, np.vecdot(first**2 + second, inflation), exact.sum(axis=1)]

    own = points, family.basis(points), units, whitening, inverse
    spread, variance, exact = pairs.total(sums, *own, width=family.width)
    require(
        exact == 0,
        batch,
        "x has too few pairs for a covariance: some part of the map rests on one pair alone, "
        "so no residual shows its error",
        argument="x",
    )
    covariance = in_units(spread, units)
    lost = (covariance.diagonal(0, 1, 2) < 1e-307) & (spread.diagonal(0, 1, 2) > 1e-30)
    require(~lost.any(axis=1), batch, "the covariance underflows float64; rescale x and y")
    return covariance, family.dim * (family.dim + 1) / variance


def hotelling(level: float, dim: int, freedom: Array) -> Array:
    """Return the root of the quantile of Hotelling's T², which is a multiple of an F variable."""
    from scipy.special import fdtri

    return np.sqrt(dim * freedom / (freedom - dim + 1) * fdtri(dim, freedom - dim + 1, level))
