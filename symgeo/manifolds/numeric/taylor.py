"""The geodesic solver that all orbits share: Taylor series in a frame that moves with the group.

Write the geodesic as g·p. Seen from g, its velocity u and any parallel vector w stay in the
tangent space at p, and with ξ the lift of u,

    g′ = gξ,    w′ = −(the tangential part of ξ·w).

Both equations are quadratic, so each Taylor coefficient is a sum of products of earlier ones.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from symgeo._algebra import linalg, precision
from symgeo._algebra.precision import Array
from symgeo.manifolds.curvature import OrbitGeometry

BLOCK_ENTRIES = 40_000


def integrate(
    at: Callable[[Array], OrbitGeometry], p: Array, v: Array, w: Array | None
) -> tuple[Array, Array]:
    """Return exp(p, v) and the transport of w, or of v if w is None."""
    carried = np.stack([v] if w is None else [v, w])
    points, moved = np.empty_like(carried[0]), np.empty_like(carried[0])
    # Geodesics of like length need like steps, and small blocks stay in the cache.
    order = precision.rough(linalg.norm(v)).argsort()
    count = max(1, BLOCK_ENTRIES // max(p.shape[1:]) ** 2)
    for start in range(0, len(p), count):
        block = order[start : start + count]
        points[block], moved[block] = _integrate(at(p[block]), carried[:, block])
    return points, moved


def _integrate(geometry: OrbitGeometry, carried: Array) -> tuple[Array, Array]:
    p = geometry.point
    tolerance = precision.epsilon(p)
    order = math.ceil(-0.55 * math.log(tolerance))
    left, right = linalg.identity(p.mT), linalg.identity(p)
    remaining = precision.constant(1, p).item()
    while remaining > 0:
        series, sizes = _coefficients(geometry, carried, remaining, order, tolerance)
        step = min((tolerance / size) ** (1 / m) if size else 1 for m, size in sizes)
        step = precision.constant(min(step, 1), p).item()
        carried, left_step, right_step = (_horner(terms, step) for terms in series)
        left, right = left @ left_step, right_step @ right
        remaining *= 1 - step
    return left @ p @ right, left @ carried[-1] @ right


def _coefficients(
    geometry: OrbitGeometry, carried: Array, time: float, order: int, tolerance: float
) -> tuple[list[Array], list[tuple[int, float]]]:
    """Return the series of the vectors and of g in units of ``time``, and the last terms' sizes."""
    p = geometry.point
    items, rows, columns = p.shape
    vectors = np.empty((order + 1, *carried.shape), dtype=carried.dtype)
    a, left = np.empty((2, order + 1, items, rows, rows), dtype=carried.dtype)
    b, right = np.zeros((2, order + 1, items, columns, columns), dtype=carried.dtype)
    vectors[0], left[0], right[0] = carried, linalg.identity(left), linalg.identity(right)
    scales = precision.ratio(1, precision.rough(abs(carried).max(axis=(2, 3), keepdims=True)))
    sizes: list[tuple[int, float]] = []
    for m in range(1, order + 1):
        a[m - 1], mirror = geometry.lift(vectors[m - 1, 0] * time)
        earlier = vectors[m - 1 :: -1]
        pushed = (a[:m, None] @ earlier).sum(axis=0)
        left[m] = (left[m - 1 :: -1] @ a[:m]).sum(axis=0) / m
        if mirror is not None:
            b[m - 1] = mirror
            pushed += (earlier @ b[:m, None]).sum(axis=0)
            right[m] = (b[:m] @ right[m - 1 :: -1]).sum(axis=0) / m
        vectors[m] = [geometry.tangent(z) / -m for z in pushed]
        terms = (vectors[m] * scales, left[m], right[m])
        sizes = [*sizes[-1:], (m, max(float(abs(term).max()) for term in terms))]
        if max(size for _, size in sizes) < tolerance:
            break
    return [series[: m + 1] for series in (vectors, left, right)], sizes


def _horner(terms: Array, step: float) -> Array:
    total = terms[-1]
    for term in terms[-2::-1]:
        total = total * step + term
    return total
