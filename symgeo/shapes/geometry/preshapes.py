"""Helmertized coordinates, which are free of location, and pre-shapes, which have unit size too.

Inside the package a batch of either is real, of shape (..., k − 1, m), in two dimensions as in
three. `as_complex` views a planar one as the complex vectors of Dryden and Mardia (2016).
"""

from __future__ import annotations

from functools import cache

import numpy as np

from symgeo._core import Array, linalg
from symgeo.errors import whole_number, within_memory

_DENSE = 64
"""Up to this many landmarks, a product with the Helmert matrix is faster than running sums."""


def as_complex(x: Array) -> Array:
    """View planar points, of shape (..., k, 2), as complex vectors."""
    return np.ascontiguousarray(x).view(complex)[..., 0]


def as_real(z: Array) -> Array:
    """View complex vectors as planar points, of shape (..., k, 2)."""
    return np.ascontiguousarray(z, dtype=complex)[..., None].view(float)


def normalised(z: Array) -> Array:
    """Scale Helmertized configurations to unit size."""
    return linalg.times(1 / linalg.norm(z), z)


def shape_dimension(z: Array) -> int:
    """Return the dimension of the shape space of these pre-shapes: 2k − 4, or 3k − 7."""
    p, m = z.shape[-2:]
    return p * m - 1 - m * (m - 1) // 2


def helmertize(x: Array) -> Array:
    """Return Hx. The first landmark is subtracted first, so a distant origin costs no digits."""
    k, m = x.shape[-2:]
    flat = x.reshape(-1, k * m)
    if k <= _DENSE:
        offsets = flat[:, m:] - np.tile(flat[:, :m], k - 1)
        return (offsets @ _flat_helmert(k, m)).reshape(*x.shape[:-2], k - 1, m)
    offsets, j = x[..., 1:, :] - x[..., :1, :], np.arange(1.0, k)[:, None]
    return ((j + 1) * offsets - offsets.cumsum(axis=-2)) / np.sqrt(j * (j + 1))


@cache
def _flat_helmert(k: int, m: int) -> Array:
    """Return the matrix that applies H to the flattened offsets from the first landmark."""
    return np.kron(helmert(k)[:, 1:].T, np.eye(m))


def centred(z: Array) -> Array:
    """Return Hᵀz, the centred configuration with these Helmertized coordinates."""
    j = np.arange(1.0, z.shape[-2] + 1)[:, None]
    terms = z / np.sqrt(j * (j + 1))
    x = np.zeros((*z.shape[:-2], len(j) + 1, z.shape[-1]))
    x[..., 1:, :] = j * terms
    x[..., :-1, :] -= terms[..., ::-1, :].cumsum(axis=-2)[..., ::-1, :]
    return x


@within_memory
def helmert(k: int) -> Array:
    """Return the (k − 1) × k Helmert sub-matrix H, whose orthonormal rows are orthogonal to 1.

    Row j has j entries −1/√(j(j+1)), then j/√(j(j+1)), then zeros (Dryden and Mardia, (2.10)). It
    is exact to rounding, and is minus ``scipy.linalg.helmert(k)``.

    Parameters
    ----------
    k : int
        The number of landmarks, from 2 to 10,000.

    Returns
    -------
    ndarray, shape (k − 1, k)
        H. The product Hx removes a configuration's location.

    Raises
    ------
    SymgeoError
        If k is no such number.

    Examples
    --------
    >>> helmert(3).round(4).tolist()
    [[-0.7071, 0.7071, 0.0], [-0.4082, -0.4082, 0.8165]]
    """
    return centred(np.eye(whole_number(k, "k", 10_000, least=2) - 1)).T + 0.0
