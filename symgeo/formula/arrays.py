"""`ArrayFormula`: a Formula whose value is a vector, a matrix or an array of components."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import sympy

from symgeo._core import Array, Numbers, Space, stored_in
from symgeo.formula.evaluate import evaluate
from symgeo.formula.formula import Formula
from symgeo.formula.program import Program


@stored_in("symgeo.storage")
class ArrayFormula(Formula):
    """A SymPy Array or Matrix. Symbols go by name, and their batch axes lead in the result.

    >>> t = sympy.Symbol("t")
    >>> ArrayFormula(sympy.Array([1, t**2]))(t=[2, 3])
    array([[1., 4.],
           [1., 9.]])
    """

    def _read_expr(self, expr: object) -> sympy.Basic:
        return expr

    def _value_at(self, given: Mapping[str, Numbers], dps: int | None) -> Array:
        entries, places, needed = _distinct(self.expr.as_immutable())
        results = np.asarray(evaluate(entries, self._bind(given, needed), self._conditions, dps))
        stacked = np.moveaxis(results, 0, -1)[..., places]
        return stacked.reshape(stacked.shape[:-1] + tuple(self.expr.shape))

    def _program(self) -> Program:
        scalars = tuple(sorted(self.expr.free_symbols | self._symbols, key=str))
        shape = tuple(self.expr.shape)
        result = Space(1, None, "complex" if self.expr.has(sympy.I) else "real")
        return Program(self.name, self.expr, scalars, result=result, entries={}, shape=shape)


@lru_cache(maxsize=256)
def _distinct(
    array: sympy.Basic,
) -> tuple[tuple[sympy.Expr, ...], list[int], frozenset[sympy.Symbol]]:
    """Return an array's distinct entries, the place of each entry among them, and its symbols."""
    entries: dict[sympy.Expr, int] = {}
    places = [entries.setdefault(entry, len(entries)) for entry in sympy.flatten(array)]
    return tuple(entries), places, frozenset(array.free_symbols)
