"""The coefficients of Theorem 1.1 by quadrature."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from symgeo._core import Array, precision
from symgeo.errors import NotConverged
from symgeo.manifolds import INTEGRATION_BUDGET, indices, integrand_noise, weighted_means
from symgeo.manifolds.interface import Submanifold
from symgeo.risk.problem import Problem, flat_second_order, second_order

PRECISE_BUDGET = 12_000
MAX_ERROR = 0.01
"""A rule or a uniform sample with a larger relative error has met something that it cannot take."""
MAX_PEAK_ERROR = 0.1
"""The same where peaks are sampled by tempering, whose usual error is near that."""


@lru_cache(maxsize=256)
def coefficient(problem: Problem, power: int, dps: int | None = None) -> tuple[Any, float]:
    """Return the coefficient of ε² or ε⁴ in the Bayes risk, and its estimated error."""
    problem.require_numbers()

    def integrand(geometry: Any) -> tuple[Array, Array, Array]:
        log_weight, values, sizes = _at_points(problem, power, geometry, dps)
        return log_weight, values[None], sizes[None] * integrand_noise(dps)

    budget = (INTEGRATION_BUDGET if dps is None else PRECISE_BUDGET) // problem.cost
    found = weighted_means(problem.landscape, integrand, budget, max(16, 4096 // problem.cost), dps)
    value, error = found.value[0], float(found.error[0])
    share = error / max(abs(value), found.noise[0] / integrand_noise(dps), 1e-300)
    if not (share <= MAX_ERROR or (share <= MAX_PEAK_ERROR and problem.landscape.peaks)):
        raise NotConverged(
            f"the integral for eps**{power} does not converge: it stands at {float(value):.3g} "
            f"± {error:.2g}. The map or the prior may be singular, or too sharply peaked"
        )
    return value, error


def _at_points(problem: Problem, power: int, geometry: Any, dps: int | None) -> tuple[Any, ...]:
    """Return the log prior, the coefficient, and the size of the terms that make it up."""
    M = problem.source
    frame = M.backend.frame(geometry)
    weight, score = problem.log_density(frame)
    jets = problem.map.backend.jets(frame, dps, power // 2) if problem.map else None
    energy = (jets.energy_density if jets else M.dim) + 0 * frame.x[0]
    if power == 2:
        return weight, energy, energy
    if jets:
        terms = second_order(jets, None if score is None else frame.along(score))
    else:
        flat = _flat(M, dps) if M.group_action else flat_second_order(geometry)
        terms = [flat + 0 * frame.x[0], 0 if score is None else -indices.dot(score, score)]
    # Terms that are zero still carry the rounding of the source's curvature.
    return weight, sum(terms), sum(map(abs, terms), energy / M.backend.model().size ** 2 / 100)


@lru_cache(maxsize=64)
def _flat(M: Submanifold, dps: int | None) -> Any:
    assert M.group_action is not None
    exact = M.group_action.derive(flat_second_order)
    return precision.read(exact, "a₄", precision.context(dps)).item()
