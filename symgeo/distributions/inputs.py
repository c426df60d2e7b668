"""Reading parameters and data, in either precision."""

from __future__ import annotations

import math

import numpy as np

from symgeo._core import Array, Context, Field, Numbers, Shape, Space, points, precision
from symgeo.errors import LimitExceeded, SymgeoError

LARGEST = 1e290
MAX_PRECISE = 100
"""The most rows of a matrix that is factorised in mpmath."""
ASYMMETRY = 1e-6
"""How far from Hermitian a matrix may be, against its largest entry: float32 passes."""


def floats(x: Numbers) -> Array:
    """Return a parameter in float64 or complex128, even if it holds mpmath numbers."""
    return precision.read(x, "a parameter")


def squares(x: Array) -> Array:
    """Return the squared modulus of each entry."""
    return x * x if x.dtype == float else precision.real(x * x.conj())


def shape_of(value: Numbers, name: str) -> Shape:
    """Return the shape of anything that holds numbers."""
    return value.shape if isinstance(value, np.ndarray) else precision.read(value, name).shape


def vectors(value: Numbers, name: str, dim: int, field: Field, ctx: Context) -> tuple[Array, Shape]:
    """Return finite vectors as rows, and the shape of their batch."""
    x, batch = Space(dim, None, field).read(value, name, ctx)
    return x[..., 0], batch


def parameter(value: Numbers, name: str, axes: int, field: Field, ctx: Context = None) -> Array:
    """Return a copy of one number, vector or square matrix."""
    shape = shape_of(value, name)
    if len(shape) != axes or len(set(shape)) > 1 or 0 in shape:
        wanted = ("a number", "a vector", "a square matrix")[axes]
        raise SymgeoError(f"{name} must be {wanted}, but has shape {shape}", argument=name)
    if ctx and axes == 2 and shape[0] > MAX_PRECISE:
        raise LimitExceeded(f"with dps, {name} has the limit of {MAX_PRECISE} rows", argument=name)
    x = vectors(precision.read(value, name, ctx).ravel(), name, math.prod(shape), field, ctx)[0]
    if abs(x).max() > LARGEST:
        raise LimitExceeded(f"{name} is past the limit of {LARGEST:g}", argument=name)
    return x.reshape(shape).copy()


def hermitian(value: Numbers, name: str, field: Field, ctx: Context = None) -> Array:
    """Return a Hermitian matrix, without the asymmetry that rounding has left in it."""
    x = parameter(value, name, 2, field, ctx)
    defect, allowed = float(abs(x - x.T.conj()).max()), ASYMMETRY * float(abs(x).max())
    if defect > allowed:
        raise SymgeoError(
            f"{name} is not {'symmetric' if field == 'real' else 'Hermitian'}: an entry differs "
            f"from its mirror image by {defect:.3g}, and the tolerance is {allowed:.3g}",
            argument=name,
        )
    return (x + x.T.conj()) / 2


def diagonal(value: Numbers, field: Field, ctx: Context) -> Array | None:
    """Return the real diagonal of a checked matrix, if that is all there is to it."""
    x = np.asarray(value, dtype=None if isinstance(value, np.ndarray) else object)
    if np.count_nonzero(x != 0) > np.count_nonzero(x.diagonal() != 0):
        return None
    return precision.real(parameter(x.diagonal(), "A", 1, field, ctx))


def unit_vectors(
    x: Numbers, name: str, dim: int, field: Field, ctx: Context
) -> tuple[Array, Shape]:
    """Return unit vectors as rows, scaling those that rounding has moved, and their batch shape."""
    rows, batch = vectors(x, name, dim, field, ctx)
    return points.with_length(rows, batch, name, f"{name} is not a unit vector", 1, field), batch


def canonical(axes: Array) -> Array:
    """Turn each column so that its largest entry, the first of equals, is real and positive."""
    size, columns = abs(axes), np.arange(axes.shape[1])
    rows = (size >= (1 - 1e-13) * size.max(axis=0)).argmax(axis=0)
    turned = axes * (size[rows, columns] / axes[rows, columns])
    turned[rows, columns] = size[rows, columns]
    return turned + 0
