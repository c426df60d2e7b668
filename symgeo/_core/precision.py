"""Working precision: reading numbers into it, and elementwise functions that keep it."""

from __future__ import annotations

import numbers
import threading
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any, SupportsComplex, SupportsFloat, TypeAlias

import mpmath
import numpy as np
from numpy.typing import ArrayLike, NDArray

from symgeo._core.flint_context import PRECISION_LOCK
from symgeo._core.masks import masked_indices, require_unmasked
from symgeo.errors import SymgeoError, whole_number

Array = NDArray[Any]
Numbers: TypeAlias = ArrayLike | SupportsFloat | SupportsComplex | Sequence["Numbers"]
"""A number or an array from a caller. Fractions, strings, and SymPy and mpmath numbers count."""
Real: TypeAlias = Any
"""A float, an mpmath number with ``dps``, or an array of either for a batch.

The arguments' shapes decide which, and a type checker cannot see those.
"""
Context = Any
"""A private mpmath context, or None for float64."""

GUARD_DIGITS = 15
MAX_ARRAY_DIGITS = 200
MAX_EXPONENT = 10_000
EPSILON = float(np.finfo(float).eps)
ROUNDING = 5.5e-4
"""The root-mean-square error per entry that a point may have: three decimals."""


def context(dps: int | None, limit: int = MAX_ARRAY_DIGITS) -> Context:
    """Return the context in which to work for a result of ``dps`` digits."""
    if dps is None:
        return None
    return _context(whole_number(dps, "dps", limit) + GUARD_DIGITS, threading.get_ident())


@lru_cache(maxsize=64)
def _context(digits: int, thread: int) -> Context:
    """Each thread has its own, since mpmath's functions raise a context's precision as they run."""
    ctx = mpmath.MPContext()
    ctx.dps = digits
    return ctx


def context_of(x: Array) -> Context:
    """Return the context of an array's entries."""
    if x.dtype != object:
        return None
    return next((entry.context for entry in x.flat if hasattr(entry, "context")), mpmath.mp)


def epsilon(x: Array) -> float:
    """Return the rounding unit of an array."""
    return float(context_of(x).eps) if x.dtype == object else EPSILON


def fraction(text: str) -> Fraction:
    """Read a decimal or a ratio of whole numbers exactly."""
    try:
        if "/" in text or abs(Decimal(text).adjusted()) <= MAX_EXPONENT:
            return Fraction(text)
    except (ArithmeticError, ValueError):
        raise SymgeoError(f"{text!r} is not a finite number") from None
    raise SymgeoError(f"the exponent of {text!r} is past the limit of {MAX_EXPONENT}")


def _number(value: Any, ctx: Context) -> Any:
    if isinstance(value, str | Decimal):
        value = fraction(str(value))
    elif isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, numbers.Rational):
        return (
            float(value) if ctx is None else ctx.mpf(int(value.numerator)) / int(value.denominator)
        )
    if hasattr(value, "as_real_imag"):
        with PRECISION_LOCK:  # SymPy evaluates in mpmath's global context.
            if ctx is None:
                return complex(value)
            real, imaginary = (ctx.mpf(part.evalf(ctx.dps)) for part in value.as_real_imag())
        return ctx.mpc(real, imaginary) if imaginary else real
    if ctx is None:
        return complex(value)
    # A constant such as mpmath.pi has its digits only when it is called.
    return +ctx.convert(value(dps=ctx.dps) if callable(value) else value)


def read(value: Any, name: str, ctx: Context = None) -> Array:
    """Return an array in the working precision, complex only if it has to be.

    Masked entries are refused. `read_with_gaps` is for data in which they have a meaning.
    """
    if type(value) is np.ndarray and value.dtype == float and ctx is None:
        return value
    require_unmasked(value, name)
    return _converted(value, name, ctx)


def read_with_gaps(value: Any, name: str) -> Array:
    """Return an array in float64, with NaN for each masked entry."""
    if (gaps := masked_indices(value)) is None:
        return _converted(value, name, None)
    try:
        entries = np.array(value, dtype=object)
        entries[tuple(gaps.T)] = np.nan
    except (ValueError, IndexError):
        raise SymgeoError(f"{name} is not a rectangular array", argument=name) from None
    return _converted(entries, name, None)


def _converted(value: Any, name: str, ctx: Context) -> Array:
    if isinstance(value, mpmath.matrices.matrices._matrix) and min(value.rows, value.cols) > 1:
        value = value.tolist()  # numpy would flatten an mpmath matrix.
    try:
        x = np.asarray(value, dtype=None if ctx is None else object)
        if ctx is not None or x.dtype.kind in "OU":
            entries = [_number(entry, ctx) for entry in x.flat]
            x = np.array(entries, dtype=complex if ctx is None else object).reshape(x.shape)
        if x.dtype.kind not in "biufcO":
            raise TypeError(f"its type is {x.dtype}")
    except (TypeError, ValueError, OverflowError) as error:
        raise SymgeoError(f"{name} is not an array of numbers: {error}", argument=name) from None
    if ctx is not None:
        return x
    if x.dtype.kind == "c" and x.imag.any():
        return x.astype(complex, copy=False)
    return x.real.astype(float, copy=False)


def finite(x: Array) -> Array:
    """Say of each entry whether it is finite."""
    if x.dtype != object:
        return np.isfinite(x)
    return np.vectorize(mpmath.isfinite, otypes=[bool])(x)


def constant(value: Any, like: Array) -> Array:
    """Return exact numbers in the precision of another array."""
    return read(value, "a parameter", context_of(like))


def as_result(x: Array) -> Any:
    """Return a result as callers get it: scalars bare, mpmath numbers in the global context."""
    if x.dtype != object:
        return x if x.ndim else x.item()

    def shared(entry: Any) -> Any:
        if hasattr(entry, "_mpc_"):
            return mpmath.mp.make_mpc(entry._mpc_)
        return mpmath.mp.make_mpf(getattr(entry, "_mpf_", None) or mpmath.mpf(entry)._mpf_)

    return np.frompyfunc(shared, 1, 1)(x)


def to_float64(x: Array) -> Array:
    """Return a real array in float64, for decisions that need no more."""
    return x.astype(float, copy=False)


def _elementwise(fast: Callable[..., Array], name: str) -> Callable[..., Array]:
    def function(*arguments: Array) -> Array:
        if arguments[0].dtype != object:
            return fast(*arguments)
        ctx = context_of(arguments[0])
        return np.frompyfunc(getattr(ctx, name), len(arguments), 1)(*arguments)

    return function


real = _elementwise(np.real, "re")
imag = _elementwise(np.imag, "im")
sqrt = _elementwise(np.sqrt, "sqrt")
exp = _elementwise(np.exp, "exp")
log = _elementwise(np.log, "log")
sin = _elementwise(np.sin, "sin")
cos = _elementwise(np.cos, "cos")
atan2 = _elementwise(np.arctan2, "atan2")


def angle(z: Array) -> Array:
    """Return the argument of each entry, in (−π, π]."""
    return atan2(imag(z), real(z))


def phase(t: Array) -> Array:
    """Return exp(it)."""
    return cos(t) + 1j * sin(t)


def pi(like: Array) -> Any:
    """Return π in the precision of an array."""
    return +context_of(like).pi if like.dtype == object else np.pi


def ratio(numerator: Array | float, denominator: Array, limit: float = 0) -> Array:
    """Divide, with ``limit`` wherever the denominator is zero."""
    zero = denominator == 0
    return np.where(zero, limit, numerator / np.where(zero, 1, denominator))
