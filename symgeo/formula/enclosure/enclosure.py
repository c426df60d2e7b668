"""`Enclosure`: bounds on expressions, their slopes and their finest detail, over cells."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property, lru_cache, reduce
from typing import NamedTuple

import numpy as np
import sympy

from symgeo._core import EPSILON, Array, chunks
from symgeo.errors import SymgeoError
from symgeo.formula.compiled import derivative
from symgeo.formula.enclosure.interval import Interval
from symgeo.formula.enclosure.interval_functions import OPERATIONS, REWRITES, ZERO, Operation, slope

HELD_ENTRIES = 4_000_000
"""The intermediate intervals that are held at once."""
ONE = Interval(1.0)


class CellBounds(NamedTuple):
    """What is known of expressions over cells.

    Attributes
    ----------
    value : Interval, shape (entries, cells)
        Bounds on the values, narrowed by the mean value theorem.
    gradient : Interval, shape (variables, entries, cells)
        Bounds on the slopes. They are not finite where the cell may hold a jump or a pole.
    degree : ndarray, shape (variables, entries, cells)
        How much detail the cell can hold along each variable, as the degree of a polynomial with
        as much: about the radians, or the powers of e, that any part of the expression goes
        through. Parts too small to change the rounded value do not count. It is infinite where the
        cell may hold a kink, a jump or a pole. Samples that outnumber it miss no narrow feature.
    """

    value: Interval
    gradient: Interval
    degree: Array

    @np.errstate(all="ignore")
    def joint_degree(self, sizes: Array | float) -> Array:
        """Return the highest degree of the entries, without those lost beside their usual sizes."""
        lost = self.value.largest * (1 + self.degree.max(axis=0)) ** 2 < EPSILON**2 * sizes
        return np.where(lost, 0, self.degree).max(axis=1)


class _Step(NamedTuple):
    """One operation on the results of earlier steps, and the expression that it serves."""

    operation: Operation
    arguments: tuple[int, ...]
    call: sympy.Expr


class _State(NamedTuple):
    """An intermediate result: `CellBounds` of one entry, and the value at the cell's centre."""

    value: Interval
    centre: Interval
    gradient: Interval = ZERO
    degree: Array = ZERO.low

    @property
    def varies(self) -> bool:
        return self.gradient is not ZERO


class Enclosure:
    """Bounds on real expressions over cells, which are boxes of values of their variables.

    Accuracy: bounded. Every rounding is outwards. The bounds close in as the cells shrink.

    Parameters
    ----------
    variables : sequence of Symbol
    entries : sequence of Expr
        Expressions in those variables alone.

    Raises
    ------
    SymgeoError
        If an entry holds another symbol, or a function for which no bounds are known.

    Examples
    --------
    >>> x = sympy.Symbol("x")
    >>> dip = Enclosure([x], [1 - 2 * sympy.exp(-(10**9) * x**2)])
    >>> dip(np.array([[-1.0, 0.1]]), np.array([[0.1, 1.0]])).low.round(9)
    array([[-1.,  1.]])
    """

    def __init__(self, variables: Sequence[sympy.Symbol], entries: Sequence[sympy.Expr]) -> None:
        self.variables, self.entries = tuple(variables), tuple(map(sympy.S, entries))
        self._place = cache(self._new_place)
        self._steps: list[_Step] = []
        self._outputs = [self._place(entry) for entry in self.entries]

    def __reduce__(self) -> tuple[type, tuple[tuple[sympy.Expr, ...], ...]]:
        return Enclosure, (self.variables, self.entries)

    @cached_property
    def derivatives(self) -> Enclosure:
        """The enclosure of the first derivatives: all entries by one variable, then the next."""
        slopes = [derivative(entry, x) for x in self.variables for entry in self.entries]
        return Enclosure(self.variables, slopes)

    def __call__(self, low: Array, high: Array) -> Interval:
        """Bound the entries by plain interval arithmetic, whose excess shrinks as the cell does.

        ``low`` and ``high`` have shape (variables, cells), and the result (entries, cells).
        """
        ends = np.empty((2, len(self.entries), low.shape[1]))
        for part in chunks(low.shape[1], 1 + len(self._steps), HELD_ENTRIES):
            with np.errstate(all="ignore"):
                results = self.at([*map(Interval, low[:, part], high[:, part])])
            for i, result in enumerate(results):
                ends[0, i, part], ends[1, i, part] = result.low, result.high
        return Interval(*ends)

    def at(self, values: Sequence[Interval]) -> list[Interval]:
        """Bound each entry, given bounds on each variable. Those may have any shapes."""
        results = list(values)
        for operation, arguments, _ in self._steps:
            results.append(operation(*(results[i] for i in arguments)))
        return [results[i] for i in self._outputs]

    def jet(self, low: Array, high: Array) -> CellBounds:
        """Bound the entries and their slopes. The excess shrinks as the square of the cell's size.

        ``low`` and ``high`` have shape (variables, cells).
        """
        size, count = low.shape
        value = np.empty((2, len(self.entries), count))
        gradient = np.empty((2, size, len(self.entries), count))
        degree = np.empty((size, len(self.entries), count))
        for part in chunks(count, (1 + len(self._steps)) * (2 + 2 * size), HELD_ENTRIES):
            with np.errstate(all="ignore"):
                states = self._propagate(Interval(low[:, part], high[:, part]))
            for i, state in enumerate(states):
                value[0, i, part], value[1, i, part] = state.value.low, state.value.high
                gradient[0, :, i, part] = state.gradient.low
                gradient[1, :, i, part] = state.gradient.high
                degree[:, i, part] = state.degree
        return CellBounds(Interval(*value), Interval(*gradient), degree)

    def _propagate(self, cell: Interval) -> list[_State]:
        middle = np.nan_to_num(cell.middle).clip(cell.low, cell.high)
        offset, units = cell - middle, np.eye(len(cell))[:, :, None]
        states = [
            _State(cell[i], Interval(middle[i]), Interval(unit), 0 * unit)
            for i, unit in enumerate(units)
        ]
        for step in self._steps:
            states.append(_advance(step, [states[i] for i in step.arguments], offset))
        return [states[i] for i in self._outputs]

    def _new_place(self, expr: sympy.Basic) -> int:
        """Return the index of an expression's result, and add the steps that it needs."""
        if expr.is_Symbol and expr in self.variables:
            return self.variables.index(expr)
        if expr.is_Symbol:
            raise SymgeoError(f"an expression needs a number for {expr} to be bounded")
        if expr.is_Atom or (expr.func not in OPERATIONS and expr.is_number):
            value = _constant(expr)
            return self._add(_Step(lambda: value, (), expr))
        if expr.func in REWRITES:
            return self._place(REWRITES[expr.func](*expr.args))
        if expr.func not in OPERATIONS:
            raise SymgeoError(f"an expression holds {expr.func}, for which no bounds are known")
        operation, places = OPERATIONS[expr.func], [*map(self._place, expr.args)]
        if expr.is_Add or expr.is_Mul:
            return reduce(lambda *pair: self._add(_Step(operation, pair, expr)), places)
        return self._add(_Step(operation, tuple(places), expr))

    def _add(self, step: _Step) -> int:
        self._steps.append(step)
        return len(self.variables) + len(self._steps) - 1


def _constant(number: sympy.Expr) -> Interval:
    """Enclose a number. One that a float holds exactly has the same array at both ends."""
    rounded = number if number.is_Number else number.evalf(20)
    if not rounded.is_Number:
        return Interval(np.nan)
    value = np.array(float(rounded))
    finite = number.is_Number and np.isfinite(value)
    if finite and sympy.Rational(number) == sympy.Rational(float(value)):
        return Interval(value)
    with np.errstate(all="ignore"):
        return Interval.rounded(value, value)


@lru_cache(maxsize=512)
def _slopes(function: type, fixed: tuple[sympy.Expr | None, ...]) -> Enclosure:
    """Enclose a function's first and second derivative in each argument that is not fixed."""
    arguments = [sympy.Dummy(real=True) if x is None else x for x in fixed]
    free = [x for x in arguments if x.is_Dummy]
    firsts = [slope(function(*arguments), x) for x in free]
    return Enclosure(
        free, [y for x, first in zip(free, firsts, strict=True) for y in (first, first.diff(x))]
    )


def _advance(step: _Step, arguments: list[_State], offset: Interval) -> _State:
    """Apply one step to jets, by the chain rule. ``offset`` runs from the centre over the cell."""
    value = step.operation(*(x.value for x in arguments))
    varying = [x for x in arguments if x.varies]
    if not varying:
        return _State(value, value)
    centre = step.operation(*(x.centre for x in arguments))
    firsts, seconds = _partials(step.call, arguments)
    terms = [_chain(first, x.gradient) for first, x in zip(firsts, varying, strict=True)]
    gradient = reduce(Interval.__add__, terms)
    if len(varying) > 1:
        # Each argument was bounded alone. The mean value theorem knows that they move together.
        value = value.intersect(centre + (gradient * offset).sum())
    degrees = [
        _degree(step.call, x, first, second, value, offset.width)
        for x, first, second in zip(varying, firsts, seconds, strict=True)
    ]
    degree = reduce(np.add if step.call.is_Mul else np.maximum, degrees)
    return _State(value, centre, gradient, degree)


def _partials(
    call: sympy.Expr, arguments: list[_State]
) -> tuple[list[Interval], list[Interval | None]]:
    """Bound a step's first and second derivatives in each argument that varies. None is zero."""
    varies = [x.varies for x in arguments]
    if call.is_Add or call.is_Mul:
        others = [ONE, ONE] if call.is_Add else [x.value for x in arguments[::-1]]
        return [x for x, used in zip(others, varies, strict=True) if used], [None] * sum(varies)
    fixed = tuple(None if used else x for x, used in zip(call.args, varies, strict=True))
    bounds = _slopes(call.func, fixed).at([x.value for x in arguments if x.varies])
    return bounds[::2], list(bounds[1::2])


def _chain(outer: Interval, inner: Interval) -> Interval:
    """Return one term of the chain rule."""
    if outer is ONE:
        return inner
    # An argument of no effect, such as a branch that is not taken, may even be undefined.
    return (outer * inner).replaced((outer.largest == 0) | (inner.largest == 0), 0)


def _degree(
    call: sympy.Expr,
    argument: _State,
    first: Interval,
    second: Interval | None,
    result: Interval,
    widths: Array,
) -> Array:
    """Return the detail that a result has by way of one argument. See `CellBounds`."""
    change = np.nan_to_num(argument.gradient.largest * widths, nan=np.inf, posinf=np.inf)
    degree = argument.degree
    if call.is_Mul:  # A factor counts as linear if it changes by as much as its size.
        degree = np.maximum(degree, np.fmin(change / argument.value.largest, 1) * (change > 0))
    elif second is not None:
        # The function's own scale is |f′/f″|: 1 for exp and sin, and near a pole its distance.
        scales = np.where(second.largest == 0, 0, second.largest / first.largest)
        own = np.nan_to_num(change * scales, nan=np.inf, posinf=np.inf)
        degree = degree + np.where((change == 0) | (scales == 0), 0, own)
        if call.is_Pow and call.exp.is_Integer and call.exp > 0:
            degree = np.maximum(degree, float(call.exp) * argument.degree)
    # A part is lost in rounding if even its second derivative is, which has two factors of degree.
    effect = first.largest * argument.value.width * (1 + np.minimum(degree, 1e6)) ** 2
    size = np.where(result.bounded, result.largest, 0)
    lost = (effect < EPSILON * size) | (first.largest == 0)
    return np.where(lost | (result.width < 64 * EPSILON * size), 0, degree)
