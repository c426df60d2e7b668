"""Sums of residues as Formulas, which take their limit where eigenvalues meet."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from itertools import count

import sympy

from symgeo._core import stored_in
from symgeo.closed_forms.singularities import Pair, Weights, contribution, merged
from symgeo.errors import LimitExceeded, SymgeoError
from symgeo.formula import Formula, Program, Values, display, holds, to_float

MAX_DIM = 2000
MAX_DISTINCT = 100
MAX_TYPESET = 50
"""In more dimensions, the terms of a sum of residues do not fit on a page."""


@lru_cache(maxsize=256)
def _divided_difference(poles: tuple[Pair, ...]) -> sympy.Expr:
    """Return Σ Res exp(s)/∏(s − λᵢ)^aᵢ for the pairs (λᵢ, aᵢ), in which a λᵢ may recur."""
    weights, residues = merged(poles), []
    for value, weight in weights.items():
        factor, coefficients = contribution(weights, value, int(weight))
        residues.append(sympy.exp(value) * factor * sympy.Add(*coefficients))
    return sympy.Add(*residues)


@stored_in("symgeo.storage")
class Residues(Formula):
    """A factor times a divided difference of exp, perhaps over another at the same points."""

    def __init__(
        self, name: str, factor: sympy.Expr, above: Weights, below: Weights | None = None
    ) -> None:
        if not all(weight.is_Integer for weight in above.values()):
            raise SymgeoError("multiplicities and powers must be numbers, as they count the terms")
        if sum(above.values()) > MAX_DIM or len(above) > MAX_DISTINCT:
            raise LimitExceeded(
                f"the limits are {MAX_DISTINCT} distinct eigenvalues, and {MAX_DIM} for the "
                "dimension plus the powers"
            )
        self._factor, self._above, self._below = factor, above, below
        symbols = set().union(*(value.free_symbols for value in above))
        super().__init__(self._derive({}), name, symbols=symbols)

    def _derive(self, ties: dict[sympy.Expr, sympy.Expr]) -> sympy.Expr:
        """Return the formula, with some eigenvalues moved onto others."""
        above, below = (
            _divided_difference(tuple((ties.get(x, x), a) for x, a in side.items())) if side else 1
            for side in (self._above, self._below)
        )
        return self._factor * above / below

    def _typeset(self, printer: Callable[[sympy.Basic], str], separator: str) -> str:
        """In LaTeX, write what would fill pages as the contour integral around the eigenvalues."""
        if printer is not display.latex or sum(self._above.values()) <= MAX_TYPESET:
            return super()._typeset(printer, separator)
        taken = {symbol.name for symbol in self._symbols}
        s = next(sympy.Symbol(name) for i in count() if (name := f"s{i or ''}") not in taken)

        def integral(side: Weights) -> str:
            poles = sympy.Mul(*((s - value) ** weight for value, weight in side.items()))
            return rf"\oint {printer(sympy.exp(s) / poles)} \, d{printer(s)}"

        if self._below:
            ratio = rf"\frac{{{integral(self._above)}}}{{{integral(self._below)}}}"
            return ratio if self._factor == 1 else rf"{printer(self._factor)} \cdot {ratio}"
        return f"{printer(self._factor / (2 * sympy.pi * sympy.I))} {integral(self._above)}"

    def _program(self) -> Program:
        entire = all(value.is_polynomial() for value in self._above)
        return replace(super()._program(), entire=entire)

    def _rewrite(self, expr: sympy.Expr, values: Values) -> sympy.Expr:
        """Where eigenvalues meet, return the formula for that tie."""
        if not self._symbols <= values.keys():
            return expr
        ties: dict[sympy.Expr, sympy.Expr] = {}
        rounded: dict[complex, list[sympy.Expr]] = {}
        for value in self._above:
            near = rounded.setdefault(to_float(value, values), [])
            same = (x for x in near if holds(sympy.Eq(x, value, evaluate=False), values))
            if (other := next(same, None)) is None:
                near.append(value)
            else:
                ties[value] = other
        return self._derive(ties) if ties else expr
