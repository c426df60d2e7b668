"""Tensor algebra in index notation, on exact entries or on batches along trailing axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array

Cometric = Array | None
"""The inverse of the metric on the leading indices, or None where they are orthonormal."""


def raised(cometric: Cometric, tensor: Array) -> Array:
    """Raise the first index."""
    return tensor if cometric is None else np.einsum("ij,j...->i...", cometric, tensor)


def trace(cometric: Cometric, form: Array) -> Array:
    """Contract the first two indices."""
    return form.trace() if cometric is None else np.einsum("ij,ij...->...", cometric, form)


def dot(a: Array, b: Array) -> Any:
    """Return the product of vectors, whose components run along the first axis."""
    return np.einsum("t...,t...->...", a, b)


def norm2(vectors: Array) -> Array:
    """Return the squared norms of vectors, whose components run along the first axis."""
    return np.einsum("t...,t...->...", vectors, vectors)


def lengths(vectors: Array) -> Array:
    """Return the lengths of vectors, of shape (..., components, items)."""
    return np.sqrt(np.einsum("...tn,...tn->...n", vectors, vectors))


def components(frames: Array, vectors: Array) -> Array:
    """Return the products of vectors, (D, ...), with those of frames, (rank, D, ...)."""
    return np.einsum("at...,t...->a...", frames, vectors)


def combine(frames: Array, weights: Array) -> Array:
    """Return the vectors that have the given weights, (rank, ...), in frames, (rank, D, ...)."""
    return np.einsum("at...,a...->t...", frames, weights)


def matmul(a: Array, b: Array) -> Array:
    """Multiply matrices whose two indices come first."""
    return np.einsum("ij...,jk...->ik...", a, b)


def first_norm2(cometric: Cometric, first: Array) -> Any:
    """Return the squared norm of a linear map with values in a Euclidean space."""
    return np.einsum("it...,it...->...", raised(cometric, first), first)


def second_norm2(cometric: Cometric, form: Array) -> Any:
    """Return the squared norm of a symmetric bilinear map with values in a Euclidean space."""
    mixed = raised(cometric, form)
    return np.einsum("ijt...,jit...->...", mixed, mixed)


def gauss(cometric: Cometric, form: Array) -> Any:
    """Return the twice-traced curvature that Gauss's equation makes of a normal-valued form."""
    mean = trace(cometric, form)
    return dot(mean, mean) - second_norm2(cometric, form)


def contracted(components: Array, vectors: Sequence[Sequence[sympy.Expr]]) -> Any:
    """Contract the leading indices with vectors, and keep each component as one factor."""
    total = np.zeros(components.shape[len(vectors) :], dtype=object)
    for index in np.ndindex(components.shape[: len(vectors)]):
        total = total + components[index] * sympy.Mul(*map(lambda v, i: v[i], vectors, index))
    return total
