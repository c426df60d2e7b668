"""Base points and generators as matrices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, Context, Field, Space, precision
from symgeo.errors import SymgeoError
from symgeo.manifolds.orbits.symbolic.blocks import Blocks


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
