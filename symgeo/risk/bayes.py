"""The Bayes risk of estimating a point from the point plus Gaussian noise."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import sympy

from symgeo.errors import SymgeoError
from symgeo.formula import Expansion
from symgeo.formula.functions import TooLarge
from symgeo.formula.rational import RationalFunctions
from symgeo.manifolds import indices
from symgeo.manifolds.curvature import Geometry
from symgeo.manifolds.exact.calculus import calculus
from symgeo.manifolds.exact.charts import converted
from symgeo.manifolds.exact.readable import is_short
from symgeo.manifolds.orbit import Homogeneous
from symgeo.risk import stored
from symgeo.risk.integrals import PriorMean, Risk
from symgeo.risk.intervals import NoClosedForm, tidied
from symgeo.risk.means import mean
from symgeo.risk.priors import LinearPrior
from symgeo.risk.problem import Problem, flat_second_order, second_order
from symgeo.risk.round import sphere_risk
from symgeo.risk.series import Integrand

WORK = 6e7
"""The products of terms that the search for a closed form may spend: about a second."""
MAX_SHOWN_TERMS = 200
_ORDER_BY_DIMENSION = (1, 20), (2, 12), (3, 8), (10, 6), (20, 4)


def bayes_risk(what: Any, prior: Any = None, order: int = 4) -> Expansion:
    """Return the Bayes risk under squared geodesic distance, as an expansion in the noise level.

    ``what`` is a closed manifold, for its identity map, or a `Map`. This is Theorem 1.1(2) of
    Butler and Levit; for the identity, it is dim·ε² + E[‖B‖² − ⅔·scal − ‖∇log λ‖²]·ε⁴. A mean
    without a closed form stays unevaluated, and ``error(power)`` says how well it evaluates.

    An orbit with the flat prior also has order 6, where the risk is less than `projection_risk` by
    a quarter of the squared normal derivative of H.

    >>> import symgeo as sg
    >>> bayes_risk(sg.Sphere(sympy.Symbol("n")))
    (n - 1)·ε² - (n - 1)·(2·n - 7)/3·ε⁴ + o(ε⁴)
    """
    check_order(order)
    return risk_of(Problem(what, prior), order)


def risk_of(problem: Problem, order: int) -> Expansion:
    """Return the Bayes risk of a checked problem."""
    if not problem.homogeneous:
        if order > 4:
            raise SymgeoError(
                f"order must be at most 4, not {order}, except on an orbit with the flat prior"
            )
        return Risk(problem, _general_terms(problem, order), "bayes_risk")
    if order > 6:
        raise SymgeoError(f"order must be at most 6, not {order}; projection_risk goes further")
    M = problem.source
    terms = {2: M._derive(Geometry.dim)}
    if order >= 4:
        terms[4] = M._derive(flat_second_order)
    if order == 6:
        gain = M._derive(lambda g: g.trace(lambda e: g.norm2(g.tension_derivative(e))) / 4)
        terms[6] = _projection_terms(M, 6)[6]
        terms[6] = _in_lowest_terms(M, terms[6] - gain) if gain != 0 else terms[6]
    return _expansion(M, terms, "bayes_risk")


def _general_terms(problem: Problem, order: int) -> dict[int, sympy.Expr]:
    terms = {2: sympy.S(problem.source.dim)}
    for power in range(2 if problem.map else 4, order + 1, 2):
        integrand = None
        try:
            here, weight, value = _exact_integrand(problem, power)
            shown = here.field.lift(value)
            if len(shown.top) + len(shown.bottom) <= MAX_SHOWN_TERMS:
                integrand = here.field.to_sympy(value)
            if integrand is not None and not integrand.has(*problem.source._coordinates):
                terms[power] = integrand
                continue
            mass = (
                1 if isinstance(problem.prior, LinearPrior) else mean(problem.source, here, weight)
            )
            terms[power] = tidied(mean(problem.source, here, weight * value) / mass)
        except (NoClosedForm, TooLarge):
            terms[power] = PriorMean.of(problem, power, integrand)
    return terms


def _exact_integrand(problem: Problem, power: int) -> tuple[Any, Any, Any]:
    """Return a calculus, and in it the prior and the coefficient of ε**power at a point."""
    M, mapping = problem.source, problem.map
    density = problem.prior._on(M) if problem.prior else sympy.S.One
    if density.has(sympy.Float) or (
        mapping and power > 2 and mapping._primed.keys() - mapping._primed.values()
    ):
        raise NoClosedForm
    flat = (
        M._derive(flat_second_order) if isinstance(M, Homogeneous) and not mapping else sympy.S.Zero
    )
    here, jets = (
        mapping._exact([density], WORK)
        if mapping
        else (calculus(M, [density, flat], work=WORK), None)
    )
    weight = converted(here.field, [density])
    score = here.partials(weight)[:, 0] / weight[0] if problem.prior else None
    if jets:
        return (
            here,
            weight[0],
            jets.energy_density if power == 2 else sum(second_order(jets, score)),
        )
    value = here.field(flat) if isinstance(M, Homogeneous) else flat_second_order(here)
    if score is not None:
        value -= indices.dot(indices.raised(here.cometric, score), score)
    return here, weight[0], value


def projection_risk(M: Homogeneous, order: int = 4) -> Expansion:
    """Return the mean squared distance from the truth to the point nearest the observation.

    >>> import symgeo as sg
    >>> projection_risk(sg.SO(3), order=8)
    3·ε² + 7/4·ε⁴ + 283/96·ε⁶ + 1035/128·ε⁸ + o(ε⁸)
    """
    check_order(order)
    if not isinstance(M, Homogeneous):
        raise SymgeoError(f"M must be an orbit, such as Sphere(3), not {M!r}")
    return _expansion(M, _projection_terms(M, order), "projection_risk")


def _expansion(M: Homogeneous, terms: dict[int, sympy.Expr], name: str) -> Expansion:
    return Expansion(terms, max(terms), name, conditions=M._domain, symbols=M.free_symbols)


def _projection_terms(M: Homogeneous, order: int) -> dict[int, Any]:
    if order > (limit := _highest_order(M)):
        raise SymgeoError(f"order {order} is past the limit of {limit} for {M!r}")
    if _is_round(M):
        return sphere_risk(M.dim, M._blocks.entries.get((0, 0), 1), order)  # type: ignore[union-attr]
    if order == 6 and (known := stored.sixth_order(M)) is not None:
        return _integrated(M._geometry, 4) | {6: _in_lowest_terms(M, known)}
    return _integrated(M._geometry, order)


def _in_lowest_terms(M: Homogeneous, expr: sympy.Expr) -> sympy.Expr:
    """Factor an expression, unless a long symbolic spectrum would make one fraction enormous."""
    values = M._blocks.entries.values() if M._blocks else ()
    if expr.has(sympy.Float) or (len(values) > 2 and any(x.free_symbols for x in values)):
        return expr
    field = RationalFunctions([expr])
    return field.to_sympy(field(expr))


@lru_cache(maxsize=8)
def _integrated(geometry: Any, order: int) -> dict[int, Any]:
    integrand = Integrand(geometry, order - 2)
    return {power: geometry.to_sympy(integrand.risk(power)) for power in range(2, order + 1, 2)}


def _is_round(M: Homogeneous) -> bool:
    return bool(
        M._blocks and M._space.sizes[1] == 1 and not M._space.symmetry and M._blocks.entries
    )


def _highest_order(M: Homogeneous) -> int:
    """Return the order that takes seconds rather than minutes. The work grows exponentially."""
    blocks, space = M._blocks, M._space
    if blocks is None:
        return next((order for dim, order in _ORDER_BY_DIMENSION if M.dim <= dim), 2)
    if _is_round(M):
        return 60
    places = len(blocks.rows) * len(blocks.columns) * (1 if space.conjugates else 2)
    if not is_short(space, blocks):
        return 6 if places <= 25 else 4 if len(blocks.entries) <= 8 else 2
    if M._special:
        return 6 if space.symmetry else 8
    return 10 if places <= 4 and (0, 1) not in blocks.entries else 8


def check_order(order: Any) -> None:
    """Raise unless an order is even and positive."""
    if not isinstance(order, int) or order < 2 or order % 2:
        raise SymgeoError(f"order must be an even number from 2 up, not {order!r}")


def best_known_risk(what: Any, order: int, prior: Any = None) -> Expansion:
    """Return the Bayes risk as far as it is known, and beyond that the projection's."""
    if order > 6 and Problem(what, prior).homogeneous:
        return projection_risk(what, order)
    return bayes_risk(what, prior, order)
