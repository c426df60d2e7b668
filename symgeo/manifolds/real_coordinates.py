"""Symbolic points, and their real coordinates: the entries by rows, each with its real parts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy

from symgeo._core import UNITS, Array, Space
from symgeo.errors import SymgeoError
from symgeo.formula import ArrayEntry, Exacts, exact_array, real_and_imaginary

_PARTS = {"real": ["x"], "complex": ["x", "y"], "quaternion": ["x", "y", "z", "w"]}


def generic(space: Space) -> list[sympy.Expr]:
    """Return the real coordinates of a general point of a space, with the space's symmetry."""
    entries = []
    for row, column, part in np.ndindex(*space.sizes, UNITS[space.field]):
        sign = 1
        if space.symmetry and row >= column:
            sign = space.sign * (-1 if part and space.conjugates else 1)
            sign, row, column = (max(sign, 0) if row == column else sign), column, row
        index = f"{row}" if space.columns is None else f"{row}_{column}"
        entries.append(sign * sympy.Symbol(f"{_PARTS[space.field][part]}_{index}", real=True))
    return entries


def arranged(space: Space, entries: Sequence[sympy.Expr]) -> Any:
    """Return the point with these real coordinates, as a Matrix or, over ℍ, as an Array."""
    if space.field == "quaternion":
        return sympy.Array(entries, space.shape)
    if space.field == "complex":
        entries = [a + sympy.I * b for a, b in zip(entries[::2], entries[1::2], strict=True)]
    return sympy.ImmutableMatrix(*space.sizes, list(entries))


def as_array(space: Space, entries: Sequence[sympy.Expr]) -> sympy.Array:
    """Return the point with these real coordinates, as an Array of the shape that callers use."""
    return sympy.Array(sympy.flatten(arranged(space, entries)), space.shape)


def abridged(nested: Any) -> str:
    """Return nested lists of expressions as text, or only their shape if that would be long."""
    array = np.array(nested, dtype=object)
    text = str((array.ravel() if array.shape[1:] == (1,) else array).tolist())
    return text if len(text) < 100 else f"<array of shape {array.shape}>"


def of_point(space: Space, value: Exacts, name: str) -> list[sympy.Expr]:
    """Return the real coordinates of a caller's point. Symbols stand for real numbers."""
    array = exact_array(value, name)[0]
    fitting = [tuple(n for n in shape if n != 1) for shape in (array.shape, space.shape)]
    if fitting[0] != fitting[1]:
        raise SymgeoError(f"{name} must have shape {space.shape}, not {array.shape}", argument=name)
    pairs = [real_and_imaginary(x) if x.has(sympy.I) else (x, sympy.S.Zero) for x in array.flat]
    if space.field == "complex":
        return [part for pair in pairs for part in pair]
    if any(sympy.expand(imaginary) != 0 for _, imaginary in pairs):
        reason = f"{name} must be real: give real and imaginary parts as separate entries"
        raise SymgeoError(reason, argument=name)
    return [real for real, _ in pairs]


def entry_symbols(space: Space, name: str) -> dict[sympy.Symbol, ArrayEntry]:
    """Return a symbol for each real number in an argument."""
    parts = ("re ", "im ") if space.field == "complex" else ("",)
    return {
        sympy.Symbol(f"{part}{name}[{', '.join(map(str, index))}]", real=True): ArrayEntry(
            name, index, part == "im "
        )
        for index in np.ndindex(*space.shape)
        for part in parts
    }


def of_packed(space: Space, z: Array) -> list[sympy.Expr]:
    """Return the real coordinates of an exact matrix that holds quaternions as complex blocks."""
    parts = map(real_and_imaginary, (z[::2] if space.field == "quaternion" else z).flat)
    return [x for pair in parts for x in pair[: min(UNITS[space.field], 2)]]
