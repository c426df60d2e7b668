"""`Argument`: what a caller gives for a symbol, both as floats and exactly."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any, NamedTuple

import mpmath
import numpy as np
import sympy

from symgeo._core import Array, precision, require_unmasked
from symgeo.errors import SymgeoError, require
from symgeo.formula.balls.ball_evaluator import Value
from symgeo.formula.balls.refinement import to_float
from symgeo.formula.floats.translate import Input
from symgeo.formula.parsing import exact

LARGEST_WHOLE = 2**53
"""A float holds every whole number up to this."""


class Argument(NamedTuple):
    """Finite numbers. ``originals`` holds them as they were given, if the floats may be rounded."""

    symbol: sympy.Symbol
    floats: Any
    originals: Array | None = None

    @classmethod
    def read(cls, symbol: sympy.Symbol, value: Any) -> Argument:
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

    def flat(self, batch: tuple[int, ...]) -> Argument:
        """Return the numbers of a batch as a flat array, or as one number if they are only one."""
        if not self.floats.ndim:
            return self
        floats = np.broadcast_to(self.floats, batch).reshape(-1)
        if self.originals is None:
            return Argument(self.symbol, floats)
        return Argument(self.symbol, floats, np.broadcast_to(self.originals, batch).reshape(-1))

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
