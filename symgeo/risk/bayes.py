"""The Bayes risk of estimating a point, or its image, from the point plus Gaussian noise."""

from __future__ import annotations

from typing import Any

import sympy

from symgeo._core import Array
from symgeo.errors import SymgeoError
from symgeo.formula import Expansion, Ratio, TooLarge
from symgeo.manifolds import (
    Geometry,
    NoClosedForm,
    calculus,
    collect_irrationals,
    converted,
    exact_mean,
    indices,
)
from symgeo.manifolds.interface import Calculus
from symgeo.risk.priors import LinearPrior
from symgeo.risk.problem import Problem, flat_second_order, second_order
from symgeo.risk.projection import (
    check_order,
    in_lowest_terms,
    projection_risk,
    projection_terms,
)
from symgeo.risk.unevaluated import PriorMean, Risk

WORK = 6e7
"""The products of terms that the search for a closed form may spend: a few seconds."""
MAX_SHOWN_TERMS = 200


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
    order = check_order(order)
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
    action = M.group_action
    assert action is not None
    terms = {2: action.derive(Geometry.dim)}
    if order >= 4:
        terms[4] = action.derive(flat_second_order)
    if order == 6:
        gain = action.derive(lambda g: g.trace(lambda e: g.norm2(g.tension_derivative(e))) / 4)
        terms[6] = in_lowest_terms(action, projection_terms(M, action, 6)[6] - gain)
    return Expansion(terms, order, "bayes_risk", conditions=M.conditions, symbols=M.free_symbols)


def _general_terms(problem: Problem, order: int) -> dict[int, sympy.Expr]:
    powers = range(2 if problem.map else 4, order + 1, 2)
    return {2: sympy.S(problem.source.dim)} | {p: _coefficient(problem, p) for p in powers}


def _coefficient(problem: Problem, power: int) -> sympy.Expr:
    """Return a coefficient in closed form if that is found quickly, and otherwise as a mean."""
    M, integrand = problem.source, None
    try:
        density = problem.prior._on(M) if problem.prior else sympy.S.One
        # Whether the pieces of a Piecewise meet may depend on the values of its symbols.
        pieces = sympy.Tuple(
            density, *(problem.map.backend.real_coordinates if problem.map else ())
        )
        if (
            density.has(sympy.Float)
            or _too_long(pieces)
            or (problem.free_symbols and pieces.has(sympy.Piecewise))
        ):
            raise NoClosedForm
        here, value = (_of_map if problem.map else _of_identity)(problem, density, power)
        if len(value.top) + len(value.bottom) <= MAX_SHOWN_TERMS:
            integrand = here.field.to_sympy(value)
            if not integrand.has(*M.backend.symbols):
                return integrand
        weight = here.field(density)
        mass = 1 if isinstance(problem.prior, LinearPrior) else exact_mean(M, here, weight)
        return collect_irrationals(exact_mean(M, here, value * weight) / mass)
    except (NoClosedForm, TooLarge):
        return PriorMean.of(problem, power, integrand)


def _too_long(expressions: sympy.Tuple) -> bool:
    """Tell a power too high to factor, or a long exponential, whose mean has no closed form."""
    sums = sympy.Tuple(*expressions.atoms(sympy.exp)).atoms(sympy.Add)
    powers = (abs(x.exp) for x in expressions.atoms(sympy.Pow) if x.exp.is_Integer)
    return max(sum(len(x.args) for x in sums), max(powers, default=0)) > MAX_SHOWN_TERMS / 2


def _score(here: Calculus, density: sympy.Expr) -> Array:
    """Return d log λ."""
    weight = converted(here.field, [density])
    return here.partials(weight)[:, 0] / weight[0]


def _of_map(problem: Problem, density: sympy.Expr, power: int) -> tuple[Calculus, Ratio]:
    """Return a calculus on the source, and in it the coefficient at a point."""
    assert problem.map is not None
    if power > 2 and any(new != old for old, new in problem.map.backend.primed.items()):
        raise NoClosedForm
    here, jets = problem.map.backend.exact_jets([density], WORK, power // 2)
    if power == 2:
        return here, jets.energy_density
    score = _score(here, density) if problem.prior else None
    return here, here.field.lift(sum(second_order(jets, score)))


def _of_identity(problem: Problem, density: sympy.Expr, power: int) -> tuple[Calculus, Ratio]:
    """Return a calculus on the manifold, and in it the identity map's coefficient of ε⁴."""
    M = problem.source
    flat = [M.group_action.derive(flat_second_order)] if M.group_action else []
    here = calculus(M, [density, *flat], work=WORK)
    value, score = here.field(flat[0]) if flat else flat_second_order(here), _score(here, density)
    return here, value - indices.dot(indices.raised(here.cometric, score), score)


def best_known_risk(what: Any, order: int, prior: Any = None) -> Expansion:
    """Return the Bayes risk as far as it is known, and beyond that the projection's."""
    if order > 6 and Problem(what, prior).homogeneous:
        return projection_risk(what, order)
    return bayes_risk(what, prior, order)
