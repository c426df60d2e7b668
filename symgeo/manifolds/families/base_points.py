"""Declared base points as arrays: exact ones from callers, and numerical ones for the models."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import sympy

from symgeo._algebra import precision
from symgeo._algebra.precision import Array, Context
from symgeo._algebra.space import Field, Space
from symgeo._core.masks import require_unmasked
from symgeo.errors import SymgeoError
from symgeo.formula.equality import unified
from symgeo.formula.parse import exact
from symgeo.manifolds.exact.blocks import Blocks

EXACT_DIGITS = 10
"""A float with more significant digits than this is taken for a rounded number."""


def base_point(space: Space, values: Sequence[Any], counts: Sequence[Any], ctx: Context) -> Array:
    """Return a real diagonal point, as a batch of one item. Its diagonal ends in zeros."""
    diagonal = precision.read([*values, 0], "a parameter", ctx)
    point = np.full([space.block * size for size in space.sizes], diagonal[-1])
    repeated = diagonal[:-1].repeat([space.block * int(count) for count in counts])
    point[np.diag_indices(len(repeated))] = repeated
    return point[None].astype(complex) if space.field != "real" and ctx is None else point[None]


def spectrum(base: Array, blocks: Blocks) -> Array:
    """Return the ascending diagonal of a diagonal point."""
    values = np.sort(precision.real(base[0].diagonal()))
    if len(set(values) - {0}) < len(set(blocks.entries.values()) - {0}):
        raise SymgeoError("two distinct values are equal in float64, so the orbit has no numerics")
    return values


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
        raise SymgeoError(f"{name} must be a rectangular array with at least one entry")
    known: dict[tuple[type, Any], sympy.Expr] = {}
    result, rounded = np.empty(array.shape, dtype=object), False
    for index, entry in np.ndenumerate(array):
        key = type(entry), entry
        if not getattr(entry, "__hash__", None) or key not in known:
            known[key] = exact(entry, f"an entry of {name}")
            rounded |= _is_rounded(entry)
        result[index] = known[key]
    return result, rounded


def unified_array(values: Any, name: str) -> tuple[Array, bool]:
    """Do as `exact_array`, and write equal entries alike, as ties decide an orbit's dimension."""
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


def packed(space: Space, entries: Array) -> Array:
    """Return an exact point as one matrix, with each quaternion as a complex block."""
    if space.field != "quaternion":
        return entries.reshape(space.sizes)
    i = sympy.I
    units = [[[1, 0], [0, 1]], [[i, 0], [0, -i]], [[0, 1], [-1, 0]], [[0, i], [i, 0]]]
    parts = (np.kron(entries[..., i], np.array(unit, dtype=object)) for i, unit in enumerate(units))
    return reduce(np.add, parts)


def unitary_algebra(size: int, field: Field, special: bool = False) -> list[Array]:
    """Return the elementary skew-Hermitian matrices over a field, packed."""
    space = Space(size, size, field, "skew-hermitian")
    signs = (
        np.sign(x.real).astype(int) + sympy.I * np.sign(x.imag).astype(int) for x in space.basis()
    )
    generators = [np.array(x, dtype=object) for x in signs]
    if not special:
        return generators
    diagonal = [x for x in generators if x.trace() != 0]
    traceless = [x for x in generators if x.trace() == 0]
    return traceless + [a - b for a, b in pairwise(diagonal)]
