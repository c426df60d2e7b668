"""`Checked`: expressions and their derivatives, kept accurate where they cancel."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np
import sympy

from symgeo._core import Array, precision
from symgeo.formula.balls.refinement import FLOAT_DIGITS, to_vector
from symgeo.formula.compiled import Compiled
from symgeo.formula.floats.bounded import Bounded
from symgeo.formula.floats.translate import Input


class Checked(Compiled):
    """A `Compiled` whose derivatives of each order are right to 1e-13 of their norm, or to ``dps``.

    That holds where every function has an error model in `floats.slopes`. With any other function
    it is a plain `Compiled`.

    >>> x = sympy.Symbol("x")
    >>> Checked([x], [(sympy.exp(x) - 1) / x])(np.array([[1e-20]]), order=1)
    [array([[1.]]), array([[[0.5]]])]
    """

    def __init__(self, variables: Sequence[sympy.Symbol], entries: Sequence[sympy.Expr]) -> None:
        super().__init__(variables, entries)
        inputs = [*map(Input, self.variables)]
        self._bounded = cache(lambda order: Bounded(inputs, *self._table(order)[:2]))

    def __call__(self, values: Array, order: int = 0) -> list[Array]:
        bounded, layout = self._bounded(order), self._table(order)[2]
        if not bounded.complete or not values.shape[1]:
            return super().__call__(values, order)
        if (ctx := precision.context_of(values)) is None:
            table, good = bounded(list(values), values.shape[1])
            table = table.real
            # A value that is not finite even in the wider range of a long double stays so.
            doubtful = ~good & np.isfinite(table)
        else:
            table = np.empty((len(bounded.entries), values.shape[1]), dtype=object)
            doubtful = np.ones(table.shape, dtype=bool)
        for group in bounded.groups if doubtful.any() else ():
            for item in np.flatnonzero(doubtful[group].any(axis=0)):
                point = dict(zip(self.variables, values[:, item].tolist(), strict=True))
                found = to_vector(bounded.entries[group], point, ctx.dps if ctx else FLOAT_DIGITS)
                table[group, item] = [*map(ctx.convert if ctx else float, found)]
        return [table[places] for places in layout]
