"""Base points and generators as matrices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

import numpy as np
import sympy

from symgeo._core import Array, Context, Field, Space, precision
from symgeo.errors import SymgeoError

QUATERNION_UNITS = np.array(
    [[[1, 0], [0, 1]], [[1j, 0], [0, -1j]], [[0, 1], [-1, 0]], [[0, 1j], [1j, 0]]]
)
"""The quaternions 1, i, j and k, as complex blocks."""


def base_point(
    space: Space, values: Sequence[sympy.Expr], counts: Sequence[int], ctx: Context
) -> Array:
    """Return a real diagonal point, as a batch of one item. Its diagonal ends in zeros."""
    diagonal = precision.read([*values, 0], "a parameter", ctx)
    point = np.full([space.block * size for size in space.sizes], diagonal[-1])
    repeated = diagonal[:-1].repeat([space.block * int(count) for count in counts])
    point[np.diag_indices(len(repeated))] = repeated
    return point[None].astype(complex) if space.field != "real" and ctx is None else point[None]


def numerical_point(space: Space, point: Array, ctx: Context, inexact: bool = False) -> Array:
    """Return an exact, packed point as a batch of one item. It may be ``inexact``: from floats."""
    if inexact and ctx is not None:
        reason = "dps needs exact generators and an exact point, not rounded floats"
        raise SymgeoError(reason, argument="dps")
    base = precision.read(point, "point", ctx)[None]
    return base.astype(complex) if space.field != "real" and ctx is None else base


def _exact_signs(x: Array) -> Array:
    """Return the signs of the real and imaginary parts, as SymPy numbers."""
    return np.array(np.sign(x.real).astype(int) + sympy.I * np.sign(x.imag).astype(int), object)


def packed(space: Space, entries: Array) -> Array:
    """Return an exact point as one matrix, with each quaternion as a complex block."""
    if space.field != "quaternion":
        return entries.reshape(space.sizes)
    return reduce(np.add, map(np.kron, np.moveaxis(entries, -1, 0), _exact_signs(QUATERNION_UNITS)))


def unitary_algebra(size: int, field: Field, special: bool = False) -> list[Array]:
    """Return the elementary skew-Hermitian matrices over a field, packed."""
    generators = list(_exact_signs(Space(size, size, field, "skew-hermitian").basis()))
    if not special:
        return generators
    diagonal = [x for x in generators if x.trace() != 0]
    traceless = [x for x in generators if x.trace() == 0]
    return traceless + [a - b for a, b in pairwise(diagonal)]
