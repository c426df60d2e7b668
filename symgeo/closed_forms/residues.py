"""Sums of residues as Formulas, which take their limit where eigenvalues meet."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
import sympy

from symgeo._algebra import precision
from symgeo.closed_forms.singularities import Weights, contribution
from symgeo.errors import SymgeoError
from symgeo.formula import Formula
from symgeo.formula.evaluate import in_float64
from symgeo.formula.parse import exact

MAX_DIM = 2000
MAX_DISTINCT = 100


def _divided_difference(weights: Weights, values: dict[sympy.Symbol, sympy.Expr]) -> sympy.Expr:
    """Return Σ Res exp(s)/∏(s − λᵢ)^aᵢ, after giving some symbols values."""
    merged: Weights = {}
    for value, weight in weights.items():
        value = sympy.expand(value.subs(values))
        merged[value] = merged.get(value, 0) + weight
    residues = []
    for value, weight in merged.items():
        factor, coefficients = contribution(merged, value, int(weight))
        residues.append(sympy.exp(value) * factor * sympy.Add(*coefficients))
    return sympy.Add(*residues)


class Residues(Formula):
    """A factor times a divided difference of exp, perhaps over another at the same points."""

    def __init__(
        self, name: str, factor: sympy.Expr, above: Weights, below: Weights | None = None
    ) -> None:
        if not all(weight.is_Integer for weight in above.values()):
            raise SymgeoError("multiplicities and powers must be numbers, as they count the terms")
        if sum(above.values()) > MAX_DIM or len(above) > MAX_DISTINCT:
            raise SymgeoError(
                f"the limits are {MAX_DISTINCT} distinct eigenvalues, and {MAX_DIM} for the "
                "dimension plus the powers"
            )
        self._factor, self._above, self._below = factor, above, below
        symbols = set().union(*(value.free_symbols for value in above))
        super().__init__(self._derive({}), name, symbols=symbols)

    def _derive(self, values: dict[sympy.Symbol, sympy.Expr]) -> sympy.Expr:
        below = _divided_difference(self._below, values) if self._below else 1
        return self._factor * _divided_difference(self._above, values) / below

    def __call__(self, *arguments: Any, dps: int | None = None, **symbols: Any) -> Any:
        """Evaluate as any Formula does. Where eigenvalues meet, derive the formula for that tie."""
        given = self._bind(symbols, self.expr.free_symbols)
        rough = {symbol: precision.read(value, symbol.name) for symbol, value in given.items()}
        try:
            *_, tied = np.broadcast_arrays(*rough.values(), False)
        except ValueError:
            tied = np.array(False)
        else:
            points = [in_float64(value, rough) for value in self._above]
            tied = sum((a == b for a, b in combinations(points, 2)), tied).astype(bool)
        if arguments or not tied.any() or not given:
            return super().__call__(*arguments, dps=dps, **symbols)
        raw = {
            s: np.broadcast_to(np.asarray(x, dtype=object), tied.shape) for s, x in given.items()
        }
        result = np.empty(tied.shape, dtype=object)
        result[~tied] = super().__call__(dps=dps, **{s.name: x[~tied] for s, x in raw.items()})
        for index in map(tuple, np.argwhere(tied)):
            values = {s: exact(x[index], s.name, binary=True) for s, x in raw.items()}
            result[index] = Formula(self._derive(values))(dps=dps)
        return precision.publish(result if dps else precision.read(result, "the result"))
