"""Equal forms of a chart's entries that do not overflow, cancel or divide by zero in its box."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from symgeo.formula.enclosure import Enclosure, Softplus
from symgeo.manifolds.box import Limits

VAST = 1e50
"""A part that may pass this can overflow float64 in a derivative, which holds its powers."""
CANCELLATION = 100
"""A polynomial is expanded about the box's centre if that makes its terms this much smaller."""


def stable_entries(entries: Sequence[sympy.Expr], limits: Limits) -> list[sympy.Expr]:
    """Return the entries in the form in which they are evaluated. The box must be finite."""
    variables = [u for u, _, _ in limits]
    low, high = np.array([[[float(end)] for end in ends] for _, *ends in limits]).swapaxes(0, 1)
    centres = [sympy.Rational(f"{x:.15g}") for x in (low + high)[:, 0] / 2]

    def vast(expr: sympy.Expr) -> bool:
        return not Enclosure(variables, [expr])(low, high).largest.max() < VAST

    def stable(expr: sympy.Expr) -> sympy.Expr:
        if expr.is_Add and all(_is_monomial(term, variables) for term in expr.args):
            given = sympy.Poly(expr, *variables)
            moved = sympy.Poly(
                expr.xreplace({u: u + c for u, c in zip(variables, centres, strict=True)}),
                *variables,
            )
            if _bound(given, np.maximum(-low, high)) > CANCELLATION * _bound(moved, high - low):
                return moved.as_expr(*(u - c for u, c in zip(variables, centres, strict=True)))
        reciprocal = expr.is_Pow and expr.exp.is_Integer and expr.exp < 0
        if (reciprocal or isinstance(expr, sympy.log)) and (pair := _exponents(expr.args[0])):
            a, b = pair
            if vast(expr.args[0]) and not reciprocal:
                return a + Softplus(b - a)
            if vast(expr.args[0]):
                return sympy.exp(expr.exp * (a + Softplus(b - a)))
        return expr

    return list(
        sympy.Tuple(*entries).replace(lambda x: x.is_Add or x.is_Pow or x.is_Function, stable)
    )


def _is_monomial(term: sympy.Expr, variables: Sequence[sympy.Symbol]) -> bool:
    powers = (factor.as_base_exp() for factor in sympy.Mul.make_args(term) if not factor.is_number)
    return all(base in variables and k.is_Integer and 0 < k <= 30 for base, k in powers)


def _bound(polynomial: sympy.Poly, sizes: np.ndarray) -> float:
    """Return the sum of the sizes of the terms, given those of the variables."""
    return sum(abs(float(c)) * np.prod(sizes[:, 0] ** k) for k, c in polynomial.terms())


def _exponents(expr: sympy.Expr) -> list[sympy.Expr] | None:
    """Return a and b if an expression is eᵃ + eᵇ."""
    terms = sympy.Add.make_args(expr.rewrite(sympy.exp) if expr.func is sympy.cosh else expr)
    factors = [sympy.Mul.make_args(term) for term in terms]
    positive = (f.func is sympy.exp or (f.is_number and f.is_positive) for x in factors for f in x)
    if len(terms) != 2 or not all(positive):
        return None
    return [sum(f.exp if f.func is sympy.exp else sympy.log(f) for f in x) for x in factors]
