"""Digits on demand: exact arguments, and more precision until two results agree."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from symgeo._core import Array, Context, Numbers, Real, extra_digits, precision
from symgeo.errors import LimitExceeded, NotConverged, whole_number

MAX_DIGITS = 5000
MAX_EXTRA = 1280
"""The most digits that cancellation may cost."""
FLOAT_RANGE = 620
"""The digits between the largest and the smallest float."""


def working_context(digits: int) -> Context:
    """Return a private mpmath context for intermediate results of so many digits."""
    return precision.context(digits, MAX_DIGITS + 2 * MAX_EXTRA)


def rounding_unit(x: Array) -> Real:
    """Return the rounding unit of an array, in its own precision so that it cannot underflow."""
    return +precision.context_of(x).eps if x.dtype == object else precision.EPSILON


def exact(value: Numbers, name: str, dps: int) -> Array:
    """Return real numbers as fractions. Only irrational ones are rounded, far past ``dps``."""

    def convert(entry: Any) -> Fraction:
        if isinstance(entry, str | Decimal):
            return precision.fraction(str(entry))
        if isinstance(entry, numbers.Rational):
            return Fraction(int(entry.numerator), int(entry.denominator))
        if isinstance(entry, float | np.floating):
            return Fraction(*entry.as_integer_ratio())
        # A constant such as mpmath.pi has only the global precision until it is called.
        if callable(entry) or not hasattr(entry, "_mpf_"):
            entry = precision.read(entry, name, working_context(dps + FLOAT_RANGE)).item().real
        sign, mantissa, exponent, _ = entry._mpf_
        if exponent < -4 * (precision.MAX_EXPONENT + MAX_DIGITS):
            reason = f"{name} has an exponent past the limit of {precision.MAX_EXPONENT}"
            raise LimitExceeded(reason, argument=name)
        return (-1) ** sign * int(mantissa) * Fraction(2) ** exponent

    return np.asarray(np.frompyfunc(convert, 1, 1)(np.asarray(value, dtype=object)), dtype=object)


def settle(compute: Callable[[int], list[Array]], dps: int, normwise: bool = False) -> list[Array]:
    """Call ``compute(digits)`` with ever more digits, until two results agree past ``dps``.

    A result is a list of mpmath arrays. Each entry is compared relative to itself or, if
    ``normwise``, to the largest of its array or to 1e-20, so that zeros settle.
    """
    dps = whole_number(dps, "dps", MAX_DIGITS)
    tolerance = working_context(dps).mpf(10) ** -(dps + 2)

    def agree(old: Array, new: Array) -> bool:
        size = np.max(abs(new)) + 1e-20 if normwise else abs(new)
        return bool(np.all(abs(new - old) <= tolerance * size))

    for previous, current in pairwise(compute(dps + 3 + x) for x in extra_digits(MAX_EXTRA)):
        if all(map(agree, previous, current)):
            return current
    raise NotConverged(f"the result did not settle to {dps} digits, even with {MAX_EXTRA} more")


def exponential(logarithm: Callable[[int], Real], dps: int) -> tuple[Real, Real]:
    """Return ``logarithm(dps)`` and its exponential, which needs that many decimal places."""
    needed = dps + len(str(int(abs(logarithm(1)))))
    if needed > MAX_DIGITS:
        raise LimitExceeded(f"the constant needs {needed} digits, and the limit is {MAX_DIGITS}")
    value = logarithm(needed)
    return value, working_context(needed).exp(value)
