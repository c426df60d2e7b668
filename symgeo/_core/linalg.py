"""Products, factorisations and matrix functions on batches, in either precision."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from symgeo._core.precision import (
    Array,
    constant,
    context_of,
    epsilon,
    imag,
    ratio,
    real,
    sqrt,
    to_float64,
)


def adjoint(x: Array) -> Array:
    """Return the conjugate transpose."""
    # numpy multiplies small contiguous matrices several times faster than transposed views.
    return np.conjugate(x.mT, order="C")


def dot(x: Array, y: Array) -> Array:
    """Return Re tr(x*y)."""
    if x.dtype == y.dtype == float:
        return np.einsum("...ij,...ij->...", x, y)
    return real((x.conj() * y).sum(axis=(-2, -1)))


def norm(x: Array) -> Array:
    """Return the Frobenius norm."""
    return sqrt(dot(x, x))


def reals(x: Array) -> Array:
    """Flatten each matrix into real numbers, keeping Re tr(x*y). Imaginary parts come last."""
    flat = x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1])
    if x.dtype == float:
        return flat
    return np.concatenate([real(flat), imag(flat)], axis=-1)


def trace(x: Array) -> Array:
    """Return the trace."""
    return np.trace(x, axis1=-2, axis2=-1)


def times(factor: Array, x: Array) -> Array:
    """Multiply each matrix by its own number."""
    return factor[..., None, None] * x


def rescaled(x: Array) -> Array:
    """Divide each matrix by its largest entry, so that squares neither overflow nor vanish."""
    largest = abs(x).max(axis=(-2, -1), keepdims=True)
    return ratio(x, largest) if x.dtype == object else x / np.maximum(largest, 1e-290)


def compose(left: Array, values: Array, right: Array) -> Array:
    """Return left·diag(values)·right."""
    return (left * values[..., None, :]) @ right


def identity(like: Array) -> Array:
    """Return the identity that multiplies a batch from the right."""
    return np.eye(like.shape[-1], dtype=int if like.dtype == object else float)


def _each(routine: Callable[..., Any], x: Array) -> list[Array]:
    """Apply an mpmath factorisation to each matrix, and stack each of its factors."""
    ctx = context_of(x)
    results = [routine(ctx, ctx.matrix(item.tolist())) for item in x]
    return [
        np.array([factor.tolist() for factor in factors], dtype=object)
        for factors in zip(*results, strict=True)
    ]


def eigh(x: Array) -> tuple[Array, Array]:
    """Return the ascending eigenvalues and the eigenvectors of Hermitian matrices."""
    if x.dtype != object:
        return np.linalg.eigh(x)
    values, vectors = _each(lambda ctx, item: ctx.eigh(item), x)
    return values[..., 0], vectors


def svd(x: Array) -> tuple[Array, Array, Array]:
    """Return the thin factors u, s, v* with s descending."""
    if x.dtype != object:
        return np.linalg.svd(x, full_matrices=False)
    if x.shape[-2] < x.shape[-1]:
        v, values, uh = svd(adjoint(x))
        return adjoint(uh), values, adjoint(v)
    u, values, vh = _each(lambda ctx, item: ctx.svd(item), x)
    return u, values[..., 0], vh


def signed_svd(x: Array) -> tuple[Array, Array, Array]:
    """Return factors u, s, vᵀ of real square matrices for which uvᵀ is the nearest rotation.

    The last of s has the sign of det x, and the others are the singular values. The determinants
    of u and v are equal, and may both be −1.
    """
    u, s, vh = svd(x)
    if np.count_nonzero(mirrored := det(u @ vh) < 0):
        signs = np.where(mirrored, -1, 1)
        s[..., -1] *= signs
        u[..., -1] *= signs[..., None]
    return u, s, vh


def complement(columns: Array) -> Array:
    """Return the orthogonal complement of independent float64 columns, as orthonormal columns."""
    return np.linalg.qr(columns, mode="complete").Q[..., columns.shape[-1] :]


def projector_range(projector: Array, rank: int | None = None) -> Array:
    """Return orthonormal rows that span the range of real orthogonal projectors, in float64.

    The rank is the same throughout a batch. By default it is read from the trace.
    """
    rank = round(float(trace(projector).mean())) if rank is None else rank
    return np.linalg.eigh(projector)[1][..., projector.shape[-1] - rank :].mT


def inverse(x: Array) -> Array:
    """Return the inverse."""
    if x.dtype != object:
        return np.linalg.inv(x)
    return _each(lambda ctx, item: [ctx.inverse(item)], x)[0]


def det(x: Array) -> Array:
    """Return the determinant."""
    if x.dtype != object:
        return np.linalg.det(x)
    return _each(lambda ctx, item: [ctx.matrix([[ctx.det(item)]])], x)[0][:, 0, 0]


def pfaffian(x: Array) -> Array:
    """Return the Pfaffian of skew matrices, by elimination with pivoting (Parlett and Reid)."""
    items = np.arange(len(x))
    result = np.ones(len(x), dtype=x.dtype)
    while size := x.shape[-1]:
        largest = 1 + to_float64(abs(x[:, 0, 1:])).argmax(axis=-1)
        order = np.tile(np.arange(size), (len(x), 1))
        order[items, largest], order[:, 1] = 1, largest
        x = x[items[:, None, None], order[:, :, None], order[:, None, :]]
        pivot = x[:, 0, 1]
        result = result * np.where(largest == 1, pivot, -pivot)
        update = x[:, 1, 2:, None] * x[:, 0, None, 2:]
        x = x[:, 2:, 2:] + (update - update.mT) / np.where(pivot == 0, 1, pivot)[:, None, None]
    return result


def expm1(x: Array) -> Array:
    """Return exp(x) − I, accurate relative to x however small that is.

    Taylor's series is summed four terms at a time (Paterson and Stockmeyer), after scaling.
    """
    size = float(to_float64(norm(x)).max(initial=0))
    squarings = max(0, math.ceil(math.log2(size / 0.8))) if size else 0
    x, size = x / 2**squarings, size / 2**squarings
    degree = 4
    while size**degree / math.factorial(degree + 1) > epsilon(x) / 2 and degree < 160:
        degree += 4
    powers = np.empty((4, *x.shape), dtype=x.dtype)
    powers[0] = x
    for i in range(3):
        np.matmul(powers[i], x, out=powers[i + 1])
    weights = 1 / constant([math.factorial(i + 1) for i in range(degree)], x).reshape(-1, 4)
    *lower, result = (weights @ powers.reshape(4, -1)).reshape(degree // 4, *x.shape)
    for group in reversed(lower):
        result = powers[3] @ result
        result += group
    for _ in range(squarings):
        result = result @ result + 2 * result
    return result


def expm(x: Array) -> Array:
    """Return the matrix exponential."""
    return expm1(x) + identity(x)
