"""Expressions evaluated on arrays, in float64 or to any number of digits."""

from __future__ import annotations

import cmath
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from typing import Any

import mpmath
import numpy as np
import sympy

from symgeo._core import Array, Shape, broadcast_batches, chunks, precision
from symgeo.errors import SymgeoError, whole_number
from symgeo.formula.arguments import Argument
from symgeo.formula.balls.ball_evaluator import Values
from symgeo.formula.balls.refinement import to_digits, to_float
from symgeo.formula.conditions import Condition, applicable
from symgeo.formula.floats.bounded import Bounded
from symgeo.formula.floats.translate import Input

MAX_DIGITS = 10_000
DIGITS_PER_BIT = 0.302
"""log₁₀2, rounded up."""

LimitForm = Callable[[sympy.Expr, Values], sympy.Expr]
"""Gives the form of an expression to use at exact values, such as its limit where it is 0/0."""


class _Plan:
    """All that is worked out once for given expressions, conditions and kinds of input."""

    def __init__(
        self,
        entries: tuple[sympy.Expr, ...],
        inputs: tuple[Input, ...],
        conditions: tuple[Condition, ...],
    ) -> None:
        self.conditions = applicable((x.symbol for x in inputs), conditions)
        self.checks = Bounded(inputs, [condition.relation for condition in self.conditions])
        self.values = Bounded(inputs, entries)

    @cached_property
    def coarsest(self) -> sympy.Float | None:
        """The float in the expressions that has the fewest digits."""
        floats = sympy.Tuple(*self.values.entries).atoms(sympy.Float)
        return min(floats, key=lambda number: number._prec, default=None)


_plan = lru_cache(maxsize=1024)(_Plan)


def evaluate(
    entries: tuple[sympy.Expr, ...],
    given: Mapping[sympy.Symbol, Any],
    conditions: tuple[Condition, ...],
    dps: int | None,
    rewrite: LimitForm | None = None,
) -> list[Any] | Array:
    """Return each expression on broadcast arrays, or raise. Scalars give Python's numbers.

    Without ``dps`` the work is done in floats with a bound on their error, and again in ball
    arithmetic for the items whose bound is too wide.
    """
    arguments = [Argument.read(symbol, value) for symbol, value in given.items()]
    plan = _plan(entries, tuple([x.input for x in arguments]), conditions)
    floats = [x.floats for x in arguments]
    if dps is None and not any(x.ndim for x in floats):
        if not plan.conditions or all(plan.checks.run(floats)):
            found = plan.values.run(floats)
            if all(found[1::2]):
                return [x.item() for x in found[::2]]
    elif dps is not None:
        dps = whole_number(dps, "dps", MAX_DIGITS)
        if plan.coarsest is not None and dps > DIGITS_PER_BIT * plan.coarsest._prec:
            reason = f"the formula holds the float {plan.coarsest}, so it has no {dps} digits"
            raise SymgeoError(reason, argument="dps")
    batch = _Batch(arguments, len(entries))
    batch.require(plan)
    result = batch.values(plan, dps, rewrite)
    return result.reshape(len(entries), *batch.shape) if batch.shape else result[:, 0].tolist()


class _Batch:
    """Arguments broadcast to one flat list of items."""

    def __init__(self, arguments: list[Argument], entries: int) -> None:
        shapes = {x.symbol.name: x.floats.shape for x in arguments}
        self.shape: Shape = broadcast_batches(shapes, entries)
        self.count = int(np.prod(self.shape))
        self.arguments = [x.flat(self.shape) for x in arguments]
        self.floats = [x.floats for x in self.arguments]

    def require(self, plan: _Plan) -> None:
        """Raise for the first item that fails a condition."""
        if not plan.conditions or not self.count:
            return
        truth, sure = plan.checks(self.floats, self.count)
        admits = cache(lambda i, item: plan.conditions[i].admits(dict(item)))
        symbols = cache(lambda i: plan.conditions[i].relation.free_symbols)
        for index, i in _places(~(truth & sure)):
            condition = plan.conditions[i]
            with self._at_index(index):
                needed = None if condition.otherwise else symbols(i)
                if not admits(i, self._item(index, needed)):
                    raise condition.refusal()

    def values(self, plan: _Plan, dps: int | None, rewrite: LimitForm | None) -> Array:
        """Return the entries, with shape (entries, items)."""
        entries = plan.values.entries
        if dps is None:
            result, good = plan.values(self.floats, self.count)
        else:
            result = np.empty((len(entries), self.count), dtype=object)
            good = np.zeros(result.shape, dtype=bool)

        @cache
        def exactly(i: int, item: tuple[tuple[sympy.Symbol, Any], ...]) -> Any:
            values = dict(item)
            expr = rewrite(entries[i], values) if rewrite else entries[i]
            if dps is None:
                return to_float(expr, values)
            return to_digits(expr, values, dps + precision.GUARD_DIGITS)

        for index, i in _places(~good):
            with self._at_index(index):
                number = exactly(i, self._item(index))
                if not (mpmath.isfinite if dps else cmath.isfinite)(number):
                    raise SymgeoError("the formula has no finite value here")
            if isinstance(number, complex) and result.dtype == float:
                result = result.astype(complex)
            result[i, index] = number
        return result

    def _item(
        self, index: int, symbols: set[sympy.Symbol] | None = None
    ) -> tuple[tuple[sympy.Symbol, Any], ...]:
        """Return one item's exact values, for some symbols or for all."""
        wanted = (x for x in self.arguments if symbols is None or x.symbol in symbols)
        return tuple((x.symbol, x.exact(index)) for x in wanted)

    @contextmanager
    def _at_index(self, index: int) -> Iterator[None]:
        """Give an error the index of the item that it concerns."""
        try:
            yield
        except SymgeoError as error:
            place = tuple(map(int, np.unravel_index(index, self.shape)))
            where = place[0] if len(place) == 1 else place or None
            raise type(error)(error.reason, argument=error.argument, index=where) from None


def _places(mask: Array) -> Iterator[tuple[int, int]]:
    """List (item, entry) where a mask of shape (entries, items) is true, by items."""
    for part in chunks(mask.shape[1], len(mask)) if mask.any() else ():
        for item, entry in np.argwhere(mask[:, part].T).tolist():
            yield part.start + item, entry
