"""Reading parameters, data and weights, in either precision."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from symgeo._core import (
    ROUNDING,
    Array,
    Context,
    Field,
    Shape,
    Space,
    precision,
    read_weights,
    shares,
    to_float64,
)
from symgeo.errors import SymgeoError, require

LARGEST = 1e290
MAX_PRECISE_ROWS = 100
ASYMMETRY = 1e-6
"""How far from Hermitian a matrix may be, against its largest entry: float32 passes."""


def floats(x: Any) -> Array:
    """Return a parameter in float64 or complex128, even if it holds mpmath numbers."""
    return precision.read(x, "a parameter")


def squares(x: Array) -> Array:
    """Return the squared modulus of each entry."""
    return x * x if x.dtype == float else precision.real(x * x.conj())


def length(x: Array) -> Array:
    """Return the norm of each row."""
    if x.dtype == object:
        return precision.sqrt(squares(x).sum(axis=-1, keepdims=True))[..., 0]
    parts = np.ascontiguousarray(x).view(float)
    return np.sqrt(np.einsum("...i,...i->...", parts, parts))


def shape_of(value: Any, name: str) -> Shape:
    """Return the shape of anything that holds numbers."""
    return value.shape if isinstance(value, np.ndarray) else precision.read(value, name).shape


def vectors(value: Any, name: str, dim: int, field: Field, ctx: Context) -> tuple[Array, Shape]:
    """Return finite vectors as rows, and the shape of their batch."""
    x, batch = Space(dim, None, field).read(value, name, ctx)
    return x[..., 0], batch


def parameter(value: Any, name: str, axes: int, field: Field, ctx: Context = None) -> Array:
    """Return a copy of one number, vector or square matrix."""
    shape = shape_of(value, name)
    if len(shape) != axes or len(set(shape)) > 1 or 0 in shape:
        wanted = ("a number", "a vector", "a square matrix")[axes]
        raise SymgeoError(f"{name} must be {wanted}, but has shape {shape}")
    if ctx and axes == 2 and shape[0] > MAX_PRECISE_ROWS:
        raise SymgeoError(f"with dps, {name} has the limit of {MAX_PRECISE_ROWS} rows")
    x = vectors(precision.read(value, name, ctx).ravel(), name, math.prod(shape), field, ctx)[0]
    if abs(x).max() > LARGEST:
        raise SymgeoError(f"{name} is past the limit of {LARGEST:g}")
    return x.reshape(shape).copy()


def hermitian(value: Any, name: str, field: Field, ctx: Context = None) -> Array:
    """Return a Hermitian matrix, without the asymmetry that rounding has left in it."""
    x = parameter(value, name, 2, field, ctx)
    defect, allowed = float(abs(x - x.T.conj()).max()), ASYMMETRY * float(abs(x).max())
    if defect > allowed:
        raise SymgeoError(
            f"{name} is not {'symmetric' if field == 'real' else 'Hermitian'}: an entry differs "
            f"from its mirror image by {defect:.3g}, and the tolerance is {allowed:.3g}"
        )
    return (x + x.T.conj()) / 2


def diagonal(value: Any, field: Field, ctx: Context) -> Array | None:
    """Return the real diagonal of a checked matrix, if that is all there is to it."""
    x = np.asarray(value, dtype=None if isinstance(value, np.ndarray) else object)
    if np.count_nonzero(x != 0) > np.count_nonzero(x.diagonal() != 0):
        return None
    return precision.real(parameter(x.diagonal(), "A", 1, field, ctx))


def require_near(defect: Array, batch: Shape, entries: int, complaint: str) -> None:
    """Raise unless rounding to three decimals explains how far each point is from its manifold."""
    allowed = min(ROUNDING * entries**0.5, 0.05)
    require(
        defect <= allowed,
        batch,
        lambda i: f"{complaint}: it is off by {defect[i]:.3g}, and the tolerance is {allowed:.3g}",
    )


def unit_vectors(
    value: Any, name: str, dim: int, field: Field, ctx: Context
) -> tuple[Array, Shape]:
    """Return unit vectors as rows, scaling those that rounding has moved, and their batch shape."""
    x, batch = vectors(value, name, dim, field, ctx)
    with np.errstate(over="ignore"):
        norms = length(x)
    entries = Space(dim, None, field).entries
    require_near(abs(to_float64(norms) - 1), batch, entries, f"{name} is not a unit vector")
    return x * (1 / norms)[:, None], batch


def read_shares(weights: Any, count: int, ctx: Context) -> Array:
    """Return weights scaled to add up to 1."""
    if weights is None:
        return np.full(count, precision.read(1, "weights", ctx) / count)
    if (shape := shape_of(weights, "weights")) != (count,):
        raise SymgeoError(f"weights must have shape ({count},), one for each point, not {shape}")
    return shares(read_weights(weights, "weights", ctx))


def canonical(axes: Array) -> Array:
    """Turn each column so that its largest entry, the first of equals, is real and positive."""
    size, columns = abs(axes), np.arange(axes.shape[1])
    rows = (size >= (1 - 1e-13) * size.max(axis=0)).argmax(axis=0)
    turned = axes * (size[rows, columns] / axes[rows, columns])
    turned[rows, columns] = size[rows, columns]
    return turned + 0
