"""Expressions evaluated on arrays, in float64 or to any number of digits."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import mpmath
import numpy as np
import sympy

from symgeo._core import Array, Shape, broadcast_batches, chunks, precision, require_unmasked
from symgeo.errors import SymgeoError, require, whole_number
from symgeo.formula.balls.ball_evaluator import Value, Values
from symgeo.formula.balls.refinement import to_digits, to_float
from symgeo.formula.conditions import Condition, applicable
from symgeo.formula.floats.bounded import Bounded
from symgeo.formula.floats.translate import Input
from symgeo.formula.parsing import exact

MAX_DIGITS = 10_000
DIGITS_PER_BIT = 0.302
"""log₁₀2, rounded up."""
LARGEST_WHOLE = 2**53
"""A float holds every whole number up to this."""

LimitForm = Callable[[sympy.Expr, Values], sympy.Expr]
"""Gives the form of an expression to use at exact values, such as its limit where it is 0/0."""


class _Argument(NamedTuple):
    """A symbol's numbers. ``originals`` holds them as given, if ``floats`` may be rounded."""

    symbol: sympy.Symbol
    floats: Any
    originals: Array | None = None

    @classmethod
    def read(cls, symbol: sympy.Symbol, value: Any) -> _Argument:
        """Check a caller's number or array."""
        if (type(value) is int and abs(value) <= LARGEST_WHOLE) or (
            isinstance(value, float) and math.isfinite(value)
        ):
            return cls(symbol, np.float64(value))
        name = symbol.name
        require_unmasked(value, name)
        if isinstance(value, mpmath.matrix) and min(value.rows, value.cols) > 1:
            value = value.tolist()  # numpy would flatten it.
        try:
            array = np.asarray(value)
        except ValueError as error:
            reason = f"{name} is not an array of numbers: {error}"
            raise SymgeoError(reason, argument=name) from None
        originals = None if _is_exact(array, value) else np.asarray(value, dtype=object)
        if array.dtype == object:
            array = np.asarray(np.frompyfunc(_if_symbolic, 1, 1)(array), dtype=object)
        with np.errstate(over="ignore"):
            floats = precision.read(array, name)
        message = f"{name} is NaN, infinite or beyond float64"
        require(np.isfinite(floats), floats.shape, message, argument=name)
        return cls(symbol, floats[()], originals)

    @property
    def input(self) -> Input:
        """What compiled code must know of the numbers."""
        symbol, floats, originals = self
        # A symbol's assumptions are checked before any value is used.
        return Input(
            symbol, floats.dtype.kind == "c", originals is not None, bool(symbol.is_nonnegative)
        )

    def flat(self, batch: tuple[int, ...]) -> _Argument:
        """Return the numbers of a batch as a flat array, or as one number if they are only one."""
        if not self.floats.ndim:
            return self
        floats = np.broadcast_to(self.floats, batch).reshape(-1)
        if self.originals is None:
            return _Argument(self.symbol, floats)
        return _Argument(self.symbol, floats, np.broadcast_to(self.originals, batch).reshape(-1))

    def exact(self, index: int) -> Value:
        """Return one number of a flat batch exactly."""
        if self.originals is None:
            return self.floats.item(index if self.floats.ndim else 0)
        value = self.originals.item(index if self.floats.ndim else 0)
        if isinstance(value, type(mpmath.pi)):
            return value  # A constant, which gives as many digits as it is asked for.
        if isinstance(value, np.longdouble):
            value = Fraction(*value.as_integer_ratio())
        return exact(value, self.symbol.name, binary=True)


def _is_exact(array: Array, given: Any) -> bool:
    """Say whether float64 holds the numbers that numpy has made an array of."""
    kind = array.dtype.kind
    if kind not in "biufc" or array.real.itemsize > 8:
        return False
    # In a list with floats, numpy has already rounded any long integers.
    return (kind in "fc" and array is given) or bool(
        (abs(array * 1.0) < np.float64(LARGEST_WHOLE)).all()
    )


def _if_symbolic(entry: Any) -> Any:
    """Round a SymPy number by way of a ball, as it may cancel."""
    compound = isinstance(entry, sympy.Expr) and entry.is_number and entry.args
    return to_float(entry, {}) if compound else entry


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
    arguments = [_Argument.read(symbol, value) for symbol, value in given.items()]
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

    def __init__(self, arguments: list[_Argument], entries: int) -> None:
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
        check = cache(lambda i, item: plan.conditions[i].require(dict(item)))
        symbols = cache(lambda i: plan.conditions[i].relation.free_symbols)
        for index, i in _places(~(truth & sure)):
            needed = None if plan.conditions[i].otherwise else symbols(i)
            with self._at_index(index):
                check(i, self._item(index, needed))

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
