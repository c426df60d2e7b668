"""The coefficients of Theorem 1.1 by quadrature."""

from __future__ import annotations

from functools import lru_cache, partial

from symgeo._core import Array, Real, precision
from symgeo.errors import NotConverged
from symgeo.manifolds import INTEGRATION_BUDGET, indices, integrand_noise, weighted_means
from symgeo.manifolds.interface import ArrayGeometry, Submanifold
from symgeo.risk.problem import Problem, flat_second_order, second_order

Rows = tuple[Array, Array, Array]
"""What `weighted_means` asks for at points: the log weight, the values and their rounding."""

BLOCK = 4096
"""The points of least cost that are evaluated at a time."""
PRECISE_BUDGET = 12_000
"""The points of least cost that mpmath evaluates in some seconds."""
MAX_ERROR = 0.01
"""A rule or a uniform sample with a larger relative error has met something that it cannot take."""
MAX_PEAK_ERROR = 0.1
"""The largest relative error where peaks are sampled by tempering, which is less accurate."""


@lru_cache(maxsize=256)
def coefficient(problem: Problem, power: int, dps: int | None = None) -> tuple[Real, float]:
    """Return the coefficient of ε² or ε⁴ in the Bayes risk, and its estimated error."""
    problem.require_numbers()
    budget = (INTEGRATION_BUDGET if dps is None else PRECISE_BUDGET) // problem.cost
    integrand, block = partial(_at_points, problem, power, dps), max(16, BLOCK // problem.cost)
    found = weighted_means(problem.landscape, integrand, budget, block, dps)
    value, error = found.value[0], float(found.error[0])
    share = error / max(abs(value), found.noise[0] / integrand_noise(dps), 1e-300)
    if not (share <= MAX_ERROR or (share <= MAX_PEAK_ERROR and problem.landscape.peaks)):
        raise NotConverged(
            f"the integral for eps**{power} does not converge: it stands at {float(value):.3g} "
            f"± {error:.2g}. The map or the prior may be singular, or too sharply peaked"
        )
    return value, error


def _at_points(problem: Problem, power: int, dps: int | None, geometry: ArrayGeometry) -> Rows:
    """Return the log prior, the coefficient, and the rounding of the terms that make it up."""
    M, noise = problem.source, integrand_noise(dps)
    frame = M.backend.frame(geometry)
    weight, score = problem.log_density(frame)
    jets = problem.map.backend.jets(frame, dps, power // 2) if problem.map else None
    energy = (jets.energy_density if jets else M.dim) + 0 * frame.x[0]
    if power == 2:
        return weight, energy[None], energy[None] * noise
    if jets:
        terms = second_order(jets, frame.along(score) if problem.prior else None)
    else:
        flat = flat_second_order(geometry) if (known := _flat(M, dps)) is None else known
        terms = [flat + 0 * frame.x[0], -indices.dot(score, score)]
    # Terms that are zero still carry the rounding of the source's curvature.
    size = sum(map(abs, terms), energy / M.backend.model().size ** 2 / 100)
    return weight, sum(terms[1:], terms[0])[None], size[None] * noise


@lru_cache(maxsize=64)
def _flat(M: Submanifold, dps: int | None) -> Real | None:
    """Return ‖B‖² − ⅔·scal of an orbit, on which it is constant. Any other manifold gives None."""
    exact = M.group_action and M.group_action.derive(flat_second_order)
    return None if exact is None else precision.read(exact, "a₄", precision.context(dps)).item()
