"""The choice of a method for means over a closed manifold."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from symgeo._core import Array, precision, to_float64
from symgeo.errors import LimitExceeded
from symgeo.manifolds.algorithms.integration.landscape import Landscape
from symgeo.manifolds.algorithms.integration.product import ProductRule
from symgeo.manifolds.algorithms.integration.sampling import Integrand, WeightedMeans, sampled_mean
from symgeo.manifolds.algorithms.integration.tempering import tempered_mean
from symgeo.manifolds.model import ArrayGeometry

INTEGRATION_BUDGET = 1_500_000
"""The points at which the simplest integrand may be taken. Costlier ones get fewer."""
CELL_ALLOWANCE = 8
"""A cube that had to be cut into cells has this many times the budget."""
MAX_ROUNDING = 0.01
"""The relative error of an expression past which it is refused: exponents of about 1e13."""
SETTLED = 1e-9, 1e-3
"""The relative errors of a rule that Sobol' points, and tempering, are not expected to beat."""


def integrand_noise(dps: int | None) -> float:
    """Return the relative noise of an integrand, or with ``dps`` the error that is good enough."""
    return 100 * precision.EPSILON if dps is None else 10.0 ** -(dps + 4)


def weighted_means(
    landscape: Landscape,
    function: Integrand,
    budget: int,
    block: int,
    dps: int | None = None,
    tolerance: float | None = None,
) -> WeightedMeans:
    """Return weighted means of functions, from about ``budget`` values taken ``block`` at a time.

    The functions must be built from the manifold's geometry and the landscape's expressions, and
    the weight must be its density. Product rules are refined on cells that hide no detail. If the
    budget does not allow that, random points are used. A relative ``tolerance`` is for costly
    functions: the rules start from the fewest points, stop earlier, and are never replaced.
    """
    M, best = landscape.manifold, None
    inexactness = landscape.written.rounding(1 if M.chart else M.backend.model().size)
    if inexactness > MAX_ROUNDING:
        raise LimitExceeded("the map or the prior is so steep that float64 cannot place its peaks")
    meshed = landscape.mesh(dps)
    whole = bool(meshed and meshed[1].whole)
    if meshed:
        noise = integrand_noise(dps)
        if dps is None:  # The weights are exponentials, of arguments as large as the scale.
            noise += inexactness + 4 * precision.EPSILON * abs(meshed[1].log_scale)
        allowed = budget * (1 if whole else CELL_ALLOWANCE)
        least = budget // 300 if whole and not tolerance else 0
        best = ProductRule(*meshed, function, block).mean(allowed, noise, tolerance or 0, least)
    if best:
        size = to_float64(abs(best.value)).max(initial=0)
        settled = (best.error <= SETTLED[not whole] * size).all()
        if best.converged or ((tolerance or settled) and not dps):
            return best
    if dps or tolerance:
        precise = f" for dps={dps}" if dps else ""
        reason = f"the integral over {M!r} is past the limit of {budget} points{precise}"
        raise LimitExceeded(reason, argument="dps" if dps else None)
    if whole or landscape.diffuse:
        log_scale = meshed[1].log_scale if meshed and whole else landscape.log_scale
        sampled = sampled_mean(M, landscape.cover, function, log_scale, budget // 4, block)
    elif best and landscape.peaks is None:
        return best
    else:
        sampled = tempered_mean(M, landscape.temperings, function, budget, block)
    return best if best and (best.error <= sampled.error).all() else sampled


def log_mean_density(landscape: Landscape, log_weight: Callable[[ArrayGeometry], Array]) -> float:
    """Return the logarithm of the uniform mean of a landscape's density."""
    M = landscape.manifold

    def log_mass(landscape: Landscape, log_weight: Callable[[ArrayGeometry], Array]) -> float:
        def weight_alone(geometry: ArrayGeometry) -> tuple[Array, Array, Array]:
            none = np.zeros((0, len(geometry.point)))
            return log_weight(geometry), none, none

        budget = INTEGRATION_BUDGET // (1 + M.backend.space.entries // 30)
        return weighted_means(landscape, weight_alone, budget, 4096).log_mass

    # On an orbit the volume is 1. On a chart it is integrated too.
    volume = bool(M.chart) and log_mass(Landscape.of(M), lambda at: np.zeros(len(at.point)))
    return log_mass(landscape, log_weight) - volume
