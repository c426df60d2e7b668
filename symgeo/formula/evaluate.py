"""Scalar expressions evaluated on arrays, in float64 or to any number of digits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import mpmath
import numpy as np
import sympy

from symgeo._algebra import precision
from symgeo.errors import SymgeoError, require
from symgeo.formula.balls import to_digits
from symgeo.formula.compiled import function_of
from symgeo.formula.parse import exact

MAX_DIGITS = 10_000
TOLERANCE = 1e-13
"""The relative error that a float64 result may have."""

Values = Mapping[sympy.Symbol, Any]


class Condition(NamedTuple):
    """A relation between symbols, without which a formula means nothing."""

    relation: sympy.Basic
    message: str
    otherwise: Callable[[Values], bool] | None = None
    """A slower test that may still admit values which fail the relation."""

    def admits(self, values: Values) -> bool:
        """Decide the condition at exact values."""
        if self.relation.xreplace(values).doit() == sympy.true:
            return True
        return self.otherwise is not None and self.otherwise(values)

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickled as it is, x > 0 would turn into True for a positive symbol x.
        return _unevaluated, (self.relation.func, self.relation.args, self.message, self.otherwise)


def _unevaluated(kind: Any, sides: tuple[Any, ...], message: str, otherwise: Any) -> Condition:
    return Condition(kind(*sides, evaluate=False), message, otherwise)


def assumptions(symbols: Iterable[sympy.Symbol]) -> list[Condition]:
    """Return what symbols assume of their values. A positive symbol may reach zero."""
    found = []
    for symbol in symbols:
        if symbol.is_nonnegative:
            relation = sympy.Ge(symbol, 0, evaluate=False)
            found.append(Condition(relation, f"{symbol} must not be negative"))
        if symbol.is_integer:
            found.append(whole(symbol, f"{symbol} must be a whole number"))
    return found


def whole(expr: sympy.Expr, message: str) -> Condition:
    """Return the condition that an expression is a whole number."""
    return Condition(sympy.Eq(sympy.floor(expr, evaluate=False), expr, evaluate=False), message)


@lru_cache(maxsize=1024)
def _compiled(expr: sympy.Basic, symbols: tuple[sympy.Symbol, ...]) -> Callable[..., Any]:
    try:
        return function_of(symbols, [expr])
    except NotImplementedError:
        return lambda *arrays: [np.nan]


def in_float64(expr: sympy.Basic, values: Values) -> Any:
    """Evaluate an expression as it stands, with no check of the result."""
    symbols = tuple(symbol for symbol in values if symbol in expr.free_symbols)
    with np.errstate(all="ignore"):
        try:
            return _compiled(expr, symbols)(*(values[symbol] for symbol in symbols))[0]
        except (OverflowError, TypeError):  # numpy has no functions of integers past 64 bits.
            return np.nan


@lru_cache(maxsize=1024)
def _magnitude(expr: sympy.Expr) -> sympy.Expr:
    """Bound, in rounding units and to first order, the error that cancellation causes."""
    size = sympy.Abs(expr, evaluate=False)
    if expr.is_Add or expr.is_Mul:
        return expr.func(*map(_magnitude, expr.args))
    if expr.is_Pow and expr.exp.is_Number and not expr.base.is_Atom:
        return size * _magnitude(expr.base) / sympy.Abs(expr.base, evaluate=False)
    return abs(expr) if expr.is_Number else size


def evaluate(
    expr: sympy.Expr, given: Values, conditions: Iterable[Condition], dps: int | None
) -> Any:
    """Evaluate an expression on broadcast arrays, or raise.

    Without ``dps`` the work is done in float64, and again exactly for the items that overflow
    or cancel.
    """
    ctx = precision.context(dps, MAX_DIGITS)
    floats = {symbol: precision.read(value, str(symbol)) for symbol, value in given.items()}
    raw = {
        symbol: np.asarray(value, dtype=object if ctx else None) for symbol, value in given.items()
    }
    try:
        batch = np.broadcast_shapes(*(value.shape for value in floats.values()))
    except ValueError:
        shapes = ", ".join(f"{symbol} {value.shape}" for symbol, value in floats.items())
        raise SymgeoError(f"the shapes do not broadcast together: {shapes}") from None
    for symbol, value in floats.items():
        require(np.isfinite(value), value.shape, f"{symbol} is NaN, infinite or beyond float64")
        if value.dtype == complex and symbol.is_real:
            raise SymgeoError(f"{symbol} must be real")

    def exact_item(index: int) -> dict[sympy.Symbol, sympy.Expr]:
        return {
            symbol: exact(np.broadcast_to(value, batch).flat[index], str(symbol), binary=True)
            for symbol, value in raw.items()
        }

    for condition in conditions:
        if condition.relation.free_symbols <= floats.keys():
            good = np.broadcast_to(in_float64(condition.relation, floats), batch).copy()
            # Exact values that round to one float may still meet a condition.
            while not good.all() and condition.admits(exact_item(i := int(good.argmin()))):
                good.flat[i] = True
            require(good, batch, condition.message)

    if ctx is None:
        result = np.array(np.broadcast_to(in_float64(expr, floats), batch) * 1.0)
        error = in_float64(_magnitude(expr), floats) * precision.EPSILON
        doubtful = ~(error <= TOLERANCE * abs(result)) | ~np.isfinite(result)
    else:
        result, doubtful = np.empty(batch, dtype=object), np.ones(batch, dtype=bool)
    for index in map(int, np.flatnonzero(doubtful)):
        number = to_digits(expr, exact_item(index), ctx.dps if ctx else 17)
        if isinstance(number, mpmath.mpc) and result.dtype == float:
            result = result.astype(complex)
        result.flat[index] = number
    require(precision.finite(result), batch, "the formula has no finite value here")
    return result if batch else result.item()
