"""The numbers of an evaluation: exact rationals while they are short, else real or complex balls.

A ball that is not finite stands for a value that is undefined, or not known at this precision.
"""

from __future__ import annotations

from typing import Any, TypeAlias

from flint import acb, arb, fmpq
from mpmath.libmp import from_man_exp

Ball: TypeAlias = fmpq | arb | acb
Binary = tuple[int, int, int, int]
"""mpmath's form of a real number: sign, mantissa, exponent and bit count."""

MAX_RATIONAL_BITS = 4096
"""Past this length, the common divisors of exact arithmetic cost more than a ball does."""
UNKNOWN = arb.nan()
ZERO, ONE = fmpq(0), fmpq(1)


def simplest(x: Ball) -> Ball:
    """Return a number as a real ball if it is real, and as a rational if it is also exact."""
    if type(x) is fmpq:
        return x if x.height_bits() <= MAX_RATIONAL_BITS else arb(x)
    if type(x) is acb:
        if not x.imag.is_zero():
            return x
        x = x.real
    if x.is_exact() and x.is_finite():
        mantissa, exponent = x.man_exp()
        if abs(exponent) + mantissa.bit_length() <= MAX_RATIONAL_BITS:
            return mantissa * fmpq(2) ** int(exponent)
    return x


def is_finite(x: Ball) -> bool:
    """Say whether a number is known to be finite."""
    return type(x) is fmpq or x.is_finite()


def is_integer(x: Ball) -> bool:
    """Say whether a number is exactly a whole one."""
    return x.q == 1 if type(x) is fmpq else type(x) is arb and x.is_integer()


def sign(x: Ball) -> int | None:
    """Return the sign of a real number, or None if it is not known to be real or to have one."""
    if type(x) is acb:
        return None
    return 1 if x > 0 else -1 if x < 0 else 0 if x == 0 else None


def from_binary(x: Binary) -> Ball:
    """Return a finite mpmath number exactly."""
    negative, mantissa, exponent, _ = x
    return simplest(arb(((-1) ** negative * int(mantissa), int(exponent))))


def from_mpmath(x: Any) -> acb:
    """Return a real or complex mpmath number, or SymPy float, as a ball."""
    parts = x._mpc_ if hasattr(x, "_mpc_") else (x._mpf_,)
    # mpmath marks infinities and NaN by an exponent without a mantissa.
    return acb(*(UNKNOWN if part[2] and not part[1] else from_binary(part) for part in parts))


def to_binary(x: arb, bits: int) -> Binary:
    """Return the midpoint of a finite ball, rounded to so many bits."""
    return from_man_exp(*map(int, x.mid().man_exp()), bits, "n")


def power(base: Ball, exponent: Ball) -> Ball:
    """Return the principal value of a power."""
    if type(exponent) is fmpq and exponent.q == 1 and type(base) is fmpq:
        if base == 0 and exponent < 0:
            return UNKNOWN
        if base.height_bits() * abs(exponent.p) <= MAX_RATIONAL_BITS:
            return base ** int(exponent.p)
    if type(base) is fmpq and base == 0:
        return ZERO if acb(exponent).real > 0 else UNKNOWN
    if type(exponent) is fmpq and exponent.q == 2:
        return power(simplest(acb(base).sqrt()), 2 * exponent)
    if type(exponent) is fmpq and exponent.q == 1 and exponent > 0 and sign(base) is None:
        return acb(base) ** exponent.p  # By products, which also serve a ball around zero.
    if type(exponent) is not acb and sign(base) == -1:
        return power(-base, exponent) * acb(exponent).exp_pi_i()
    return acb(base) ** acb(exponent)
