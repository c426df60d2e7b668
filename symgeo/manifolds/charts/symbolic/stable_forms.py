"""Equal forms of a chart's entries that do not overflow, cancel or divide by zero in its box."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from symgeo._core import Array
from symgeo.formula import Enclosure, NormalisedBessel, Softplus
from symgeo.manifolds.charts.box import Limits

VAST = 1e50
"""A part that may pass this can overflow float64 in a derivative, which holds its powers."""
MAX_DEGREE = 30
"""A polynomial of higher degree in some coordinate is left as it is, as expanding it is slow."""
CANCELLATION = 100
"""A polynomial is expanded about the box's centre if that makes its terms this much smaller."""


def stable_entries(entries: Sequence[sympy.Expr], limits: Limits) -> list[sympy.Expr]:
    """Return the entries in the form in which they are evaluated. The box must be finite."""
    variables = [u for u, _, _ in limits]
    low, high = np.array([[[float(end)] for end in ends] for _, *ends in limits]).swapaxes(0, 1)
    centre = {u: sympy.Rational(f"{float(lo + hi) / 2:.15g}") for u, lo, hi in limits}

    def recentred(polynomial: sympy.Expr) -> sympy.Expr:
        given = sympy.Poly(polynomial, *variables)
        moved = sympy.Poly(polynomial.xreplace({u: u + c for u, c in centre.items()}), *variables)
        if _bound(given, np.maximum(-low, high)) <= CANCELLATION * _bound(moved, high - low):
            return polynomial
        return moved.as_expr().xreplace({u: u - c for u, c in centre.items()})

    def stable(expr: sympy.Expr) -> sympy.Expr:
        if expr.is_Add and all(_is_monomial(term, variables) for term in expr.args):
            return recentred(expr)
        reciprocal = expr.is_Pow and expr.exp.is_Integer and expr.exp < 0
        pair = (reciprocal or expr.func is sympy.log) and _exponents(expr.args[0])
        if not pair or Enclosure(variables, expr.args[:1])(low, high).largest.max() < VAST:
            return expr
        logarithm = pair[0] + Softplus(pair[1] - pair[0])
        return sympy.exp(expr.exp * logarithm) if reciprocal else logarithm

    return list(without_removable(entries).replace(lambda x: not x.is_Atom, stable))


def without_removable(entries: Sequence[sympy.Expr]) -> sympy.Tuple:
    """Write sin(r)/r and cos r as functions of r², where that removes a root or a quotient."""

    def breaks(expr: sympy.Expr) -> int:
        powers = sum(not (z.exp.is_Integer and z.exp > 0) for z in expr.atoms(sympy.Pow))
        return powers + len(expr.atoms(sympy.sinc))

    def smooth(expr: sympy.Expr) -> sympy.Expr:
        for wave in sympy.Mul.make_args(expr):
            call = wave.as_base_exp()[0]
            if call.func in (sympy.sin, sympy.cos, sympy.sinc):
                r, real = call.args[0], {x: sympy.Dummy(real=True) for x in call.free_symbols}
                form = NormalisedBessel(int(call.func is not sympy.cos), r**2)
                other = expr.xreplace({call: r * form if call.func is sympy.sin else form})
                if breaks(other) < breaks(expr) and (r**2).xreplace(real).is_nonnegative:
                    expr = other
        return expr

    return sympy.Tuple(*entries).replace(lambda x: x.is_Mul or x.is_Function, smooth)


def _is_monomial(term: sympy.Expr, variables: Sequence[sympy.Symbol]) -> bool:
    powers = (factor.as_base_exp() for factor in sympy.Mul.make_args(term) if not factor.is_number)
    return all(base in variables and k.is_Integer and 0 < k <= MAX_DEGREE for base, k in powers)


def _bound(polynomial: sympy.Poly, sizes: Array) -> float:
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
