"""Arrays of exact expressions, from callers' arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, require_unmasked
from symgeo.errors import SymgeoError
from symgeo.formula.equality import unified
from symgeo.formula.parsing import exact

EXACT_DIGITS = 10
"""A float with more significant digits than this is taken for a rounded number."""


def exact_array(values: Any, name: str) -> tuple[Array, bool]:
    """Return a caller's array with exact entries, and whether some were rounded floats."""
    require_unmasked(values, name)
    if isinstance(values, list | tuple):
        values = [v.tolist() if isinstance(v, sympy.MatrixBase | np.ndarray) else v for v in values]
    try:
        array = np.array(values.tolist() if hasattr(values, "tolist") else values, dtype=object)
    except ValueError:
        array = np.array([[]], dtype=object)
    if not array.size or any(isinstance(entry, list | tuple) for entry in array.flat):
        reason = f"{name} must be a rectangular array with at least one entry"
        raise SymgeoError(reason, argument=name)
    known: dict[tuple[type, Any], sympy.Expr] = {}
    result, rounded = np.empty(array.shape, dtype=object), False
    for index, entry in np.ndenumerate(array):
        key = type(entry), entry
        if not getattr(entry, "__hash__", None) or key not in known:
            known[key] = exact(entry, f"an entry of {name}", argument=name)
            rounded |= _is_rounded(entry)
        result[index] = known[key]
    return result, rounded


def unified_array(values: Any, name: str) -> tuple[Array, bool]:
    """Return an exact array with equal entries written alike, and whether some were rounded.

    Ties between entries decide the dimension of an orbit.
    """
    array, rounded = exact_array(values, name)
    if not array.ndim:
        raise SymgeoError(f"{name} must be an array, not one number", argument=name)
    array.flat[:] = unified(list(array.flat), f"entries of {name}")
    return array, rounded


def _is_rounded(entry: Any) -> bool:
    if isinstance(entry, sympy.Expr):
        floats = list(map(float, entry.atoms(sympy.Float)))
    else:
        floats = [entry.real, entry.imag] if isinstance(entry, float | complex | np.inexact) else []
    return any(float(f"{number:.{EXACT_DIGITS}g}") != number for number in floats)


def frozen(array: Array, rounded: bool = False) -> tuple[Any, ...]:
    """Return an array as nested tuples that would be read back as the same array."""
    if array.ndim > 1:
        return tuple(frozen(row, rounded) for row in array)
    return tuple(sympy.N(entry, 15) if rounded else entry for entry in array)


def real_and_imaginary(entry: Any) -> tuple[sympy.Expr, ...]:
    """Return the two parts of an exact entry, in which every symbol stands for a real number."""
    entry = sympy.S(entry)
    real = {x: sympy.Dummy(real=True) for x in entry.free_symbols if not x.is_real}
    back = {dummy: symbol for symbol, dummy in real.items()}
    parts = _with_atan2(entry.xreplace(real)).as_real_imag()
    return tuple(_with_atan2(part).xreplace(back) for part in parts)


def _with_atan2(expr: sympy.Expr) -> sympy.Expr:
    """Write each arg(z) in the parts of z, so that nothing complex is left inside it."""
    if not expr.has(sympy.arg):
        return expr
    return expr.replace(sympy.arg, lambda z: sympy.atan2(sympy.im(z), sympy.re(z)))


def at_random_values(entries: Array) -> Array:
    """Replace the symbols in an exact array by arbitrary positive numbers."""
    symbols = sorted(sympy.Tuple(*set(entries.flat)).free_symbols, key=str)
    numbers = map(sympy.Float, np.random.default_rng(0).uniform(1, 2, len(symbols)))
    values = dict(zip(symbols, numbers, strict=True))
    substitute = np.frompyfunc(lambda x: sympy.S(x).xreplace(values), 1, 1)
    return substitute(entries) if values else entries
