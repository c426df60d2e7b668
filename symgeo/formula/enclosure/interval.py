"""`Interval`: arrays of intervals in float64, whose arithmetic rounds outwards."""

from __future__ import annotations

from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from symgeo._core import EPSILON, Array

LARGEST = float(np.finfo(float).max)
TINY = float(np.finfo(float).tiny)
"""Below this size a float has lost relative precision, so only its sign is trusted."""


def _rounded_up(x: Array, units: float, may_underflow: bool) -> Array:
    """Return upper bounds on numbers of which x is within so many rounding units."""
    x = np.maximum(x, -LARGEST)  # What overflowed to −∞ is still a real number.
    size = abs(x)
    raised = x + size * (units * EPSILON)
    if may_underflow and (small := size < TINY).any():
        return np.where(small, np.where(np.signbit(x), 0, 2 * TINY), raised)
    return raised


class Interval:
    """Arrays ``low`` and ``high`` between which a real quantity lies.

    An infinite end means that no bound is known on that side. NaN means that the quantity may have
    no real value. Operations broadcast as numpy's do, and take plain numbers as exact. Call them
    inside ``np.errstate(all="ignore")`` if ends may be infinite.

    >>> x = Interval(-1.0, 2.0)
    >>> bool((x**2).low == 0), round(float((x * x).low), 12)
    (True, -2.0)
    """

    __slots__ = ("high", "low")
    __array_ufunc__ = None  # This makes `array * interval` come to __rmul__.

    def __init__(self, low: ArrayLike, high: ArrayLike | None = None) -> None:
        self.low = np.asarray(low, dtype=float)
        self.high = self.low if high is None else np.asarray(high, dtype=float)

    @classmethod
    def rounded(
        cls, low: Array, high: Array, units: float = 1, may_underflow: bool = True
    ) -> Interval:
        """Enclose ends that were computed to within so many rounding units."""
        return cls(
            -_rounded_up(-low, units, may_underflow), _rounded_up(high, units, may_underflow)
        )

    def __repr__(self) -> str:
        return f"Interval({self.low}, {self.high})"

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, index: Any) -> Interval:
        return Interval(self.low[index], self.high[index])

    @property
    def width(self) -> Array:
        """The distance between the ends."""
        return self.high - self.low

    @property
    def middle(self) -> Array:
        """The point halfway between the ends."""
        return self.low / 2 + self.high / 2

    @property
    def largest(self) -> Array:
        """The greatest absolute value."""
        return np.maximum(-self.low, self.high)

    @property
    def least(self) -> Array:
        """The least absolute value."""
        return np.maximum(np.maximum(self.low, -self.high), 0)

    @property
    def undefined(self) -> Array:
        """Where the quantity may have no real value."""
        return np.isnan(self.low) | np.isnan(self.high)

    @property
    def bounded(self) -> Array:
        """Where the quantity has a value, and both ends are finite."""
        return np.isfinite(self.low) & np.isfinite(self.high)

    def may_be(self, value: ArrayLike) -> Array:
        """Say where the quantity is not known to differ from a value."""
        return ~((self.low > value) | (self.high < value))

    def replaced(self, where: Array, other: Operand) -> Interval:
        """Return this interval, with another in its place where a mask is true."""
        other = _interval(other)
        return Interval(
            np.where(where, other.low, self.low), np.where(where, other.high, self.high)
        )

    def intersect(self, other: Interval) -> Interval:
        """Narrow the bounds by others on the same quantity. NaN in those is ignored."""
        low = np.where(other.low > self.low, other.low, self.low)
        return Interval(low, np.where(other.high < self.high, other.high, self.high))

    def hull(self, other: Interval) -> Interval:
        """Return the least interval that holds both."""
        return Interval(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def sum(self, axis: int = 0) -> Interval:
        """Add along an axis."""
        units = self.low.shape[axis] * EPSILON
        return Interval(
            np.minimum(self.low.sum(axis), LARGEST) - units * _finite_sizes(self.low, axis),
            np.maximum(self.high.sum(axis), -LARGEST) + units * _finite_sizes(self.high, axis),
        )

    def __neg__(self) -> Interval:
        return Interval(-self.high, -self.low)

    def __abs__(self) -> Interval:
        return Interval(self.least, self.largest)

    def __add__(self, other: Operand) -> Interval:
        other = _interval(other)
        return Interval.rounded(self.low + other.low, self.high + other.high, may_underflow=False)

    __radd__ = __add__

    def __sub__(self, other: Operand) -> Interval:
        return self + -_interval(other)

    def __mul__(self, other: Operand) -> Interval:
        other = _interval(other)
        pairs = [(a, b) for a in _ends(self) for b in _ends(other)]
        # The processor's flags tell whether any product underflows, or is zero times infinity.
        with suppress(FloatingPointError), np.errstate(under="raise", invalid="raise"):
            products = [a * b for a, b in pairs]
            low, high = reduce(np.minimum, products), reduce(np.maximum, products)
            return Interval.rounded(low, high, may_underflow=False)
        products = [a * b for a, b in pairs]
        # Zero times any real number is exactly zero, however large the bound on that number.
        zeros = [(a == 0) | (b == 0) for a, b in pairs]
        parts = (
            Interval.rounded(x, x).replaced(z, 0) for x, z in zip(products, zeros, strict=True)
        )
        return reduce(Interval.hull, parts).replaced(self.undefined | other.undefined, np.nan)

    __rmul__ = __mul__

    def reciprocal(self) -> Interval:
        """Return 1/x. A zero at an end gives an infinite bound, and one inside gives NaN."""
        low = np.where(self.high == 0, -np.inf, 1 / self.high)
        high = np.where(self.low == 0, np.inf, 1 / self.low)
        pole = np.sign(self.low) + np.sign(self.high) == 0
        return Interval.rounded(low, high).replaced(pole, np.nan)

    def __pow__(self, exponent: float) -> Interval:
        """Raise to an exact power. Unless that is whole, a negative base gives NaN."""
        if exponent < 0:
            return (self**-exponent).reciprocal()
        base = abs(self) if exponent % 2 == 0 else self
        power = Interval.rounded(base.low**exponent, base.high**exponent, 2)
        return power.replaced((base.low < 0) & (exponent % 1 != 0), np.nan)


Operand = Interval | float | Array


def _interval(x: Operand) -> Interval:
    return x if isinstance(x, Interval) else Interval(x)


def _ends(x: Interval) -> tuple[Array, ...]:
    return (x.low,) if x.low is x.high else (x.low, x.high)


def _finite_sizes(x: Array, axis: int) -> Array:
    return np.minimum(abs(x).sum(axis), LARGEST)
