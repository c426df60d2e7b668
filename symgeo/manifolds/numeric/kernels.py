"""Fast float64 paths for small or thin matrices.

Each kernel returns its result and the items for which that is good to 1e-12. The others go to
the stable path. For the smallest matrices each entry is one contiguous array over the items, so
that numpy's loops are long and no temporary leaves the cache.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import numpy as np

from symgeo._algebra import linalg
from symgeo._algebra.precision import Array

Kernel = Callable[..., tuple[Array, Array]]
Vector = list[Array]
Matrix = list[Vector]

BLOCK = 8192
_CYCLE = (1, 2), (2, 0), (0, 1)


def worthwhile(x: Array) -> bool:
    """Say whether a batch repays the many numpy calls of a kernel."""
    return len(x) >= 100 and x.dtype != object


def with_fallback(kernel: Kernel, stable: Kernel, x: Array) -> tuple[Array, Array]:
    """Run a projection kernel, and the stable path on the items that it declines."""
    with np.errstate(all="ignore"):
        result, good = kernel(x)
    if not good.all():
        hard = np.flatnonzero(~good)
        result[hard], good[hard] = stable(x[hard])
    return result, good


def by_entries(kernel: Callable[..., tuple[Any, Any]]) -> Kernel:
    """Feed a kernel with blocks of items, each matrix as a list of its columns."""

    @wraps(kernel)
    def blocked(*batches: Array) -> tuple[Array, Array]:
        count = len(batches[0])
        results: Array = np.empty(0)
        good = np.empty(count, dtype=bool)
        for start in range(0, count, BLOCK):
            block = slice(start, start + BLOCK)
            result, good[block] = kernel(*(list(map(list, x[block].T.copy())) for x in batches))
            if not start:
                results = np.empty(batches[0].shape if isinstance(result, list) else count)
            results[block] = np.transpose(result)
        return results, good

    return blocked


def dot(a: Iterable[Array], b: Iterable[Array]) -> Array:
    """Return the sum of products."""
    products = map(np.multiply, a, b)
    total = next(products)
    for product in products:
        total += product
    return total


def cross(a: Vector, b: Vector) -> Vector:
    """Return the cross product."""
    result = [a[j] * b[k] for j, k in _CYCLE]
    for entry, (j, k) in zip(result, _CYCLE, strict=True):
        entry -= a[k] * b[j]
    return result


def entries(x: Matrix) -> Vector:
    """Return all entries, column by column."""
    return [entry for column in x for entry in column]


def polar_kernel(x: Array) -> Kernel | None:
    """Return the fastest kernel for the polar factors of a batch, if there is one."""
    _, rows, columns = x.shape
    if x.size < 200 or x.dtype == object:
        return None
    if columns == 1:
        return _normalised
    if x.dtype == float and worthwhile(x) and rows <= 12:
        if columns == 2:
            return _polar_of_pairs
        if rows == columns == 3:
            return _polar_of_triples
    return _polar_from_gram if rows >= 4 * columns and x.size >= 5000 else None


def _normalised(x: Array) -> tuple[Array, Array]:
    norms = linalg.norm(x)
    return x / norms[:, None, None], (norms > 1e-140) & (norms < 1e140)


def _polar_from_gram(x: Array) -> tuple[Array, Array]:
    """Return x(x*x)^(−1/2), by the coupled Newton–Schulz iteration.

    The Gram matrix squares the condition number. Where that is large, eleven steps do not arrive.
    """
    result, good = np.empty_like(x, order="C"), np.empty(len(x), dtype=bool)
    count, identity = 1 + 10_000 // x.shape[2] ** 2, linalg.identity(x)
    for block in (slice(start, start + count) for start in range(0, len(x), count)):
        root = x[block].mT.conj() @ x[block]
        scale = np.sqrt(linalg.norm(root @ root))[:, None, None] / 2
        root /= scale
        inverse, residual = identity, identity - root
        for _ in range(11):
            good[block] = linalg.dot(residual, residual) < 1e-15
            factor = identity + residual / 2
            inverse = factor @ inverse
            if good[block].all():
                break
            root = root @ factor
            residual = identity - inverse @ root
        good[block] &= scale[:, 0, 0] > 1e-70
        np.matmul(x[block], inverse / np.sqrt(scale), out=result[block])
    return result, good


@by_entries
def _polar_of_pairs(x: Matrix) -> tuple[Matrix, Array]:
    """Return the same for two columns, where the square root has a closed form."""
    a, b, c = dot(x[0], x[0]), dot(*x), dot(x[1], x[1])
    area = np.sqrt(a * c - b * b)
    scale = 1 / (area * np.sqrt(a + c + 2 * area))
    root = [[(c + area) * scale, -b * scale], [-b * scale, (a + area) * scale]]
    result = [[dot(row, column) for row in zip(*x, strict=True)] for column in root]
    return result, (area > 0.025 * (a + c) + 1e-140) & (area < 1e140)


@by_entries
def _polar_of_triples(x: Matrix) -> tuple[Matrix, Array]:
    return _foam(x, proper=False)


@by_entries
def nearest_rotation(x: Matrix) -> tuple[Matrix, Array]:
    """Return the nearest 3×3 rotation."""
    return _foam(x, proper=True)


def _newton(total: Array, det: Array, minors: Array, count: int) -> Array:
    """Move ``total`` towards a root of (t² − 1)²/4 − 2·det·t − minors. Return the last step."""
    constant, linear, offset = 4 * minors, 8 * det, 2 * det
    for _ in range(count):
        step = total * total
        step -= 1
        slope = step * total
        slope -= offset
        step *= step
        step -= constant
        step -= linear * total
        step /= slope
        step *= 0.25
        total -= step
    return step


def _foam(x: Matrix, proper: bool) -> tuple[Matrix, Array]:
    """Return the nearest rotation or, if not ``proper``, the nearest orthogonal matrix.

    The sum of the signed singular values is the largest root of a quartic, and the rotation is
    then a polynomial in x (Markley's FOAM algorithm).
    """
    scale = 1 / np.sqrt(dot(entries(x), entries(x)))
    for entry in entries(x):
        entry *= scale
    cofactors = [cross(x[j], x[k]) for j, k in _CYCLE]
    det, minors = dot(x[0], cofactors[0]), dot(entries(cofactors), entries(cofactors))
    sign = 1 if proper else np.sign(det)
    det *= sign
    # From this upper bound, Newton's method descends to the root.
    total = np.sqrt(1 + 2 * np.sqrt(minors + 12**0.5 * np.maximum(det, 0)))
    step = _newton(total, det, minors, 5)
    slow = np.flatnonzero(abs(step) > 1e-8)
    rest = total[slow]
    step[slow], total[slow] = _newton(rest, det[slow], minors[slow], 7), rest
    pairs = 0.5 * (total * total) - 0.5
    volume = pairs * total - det
    scale_back = -1 / volume
    gram = {(i, j): dot(x[i], x[j]) for i in range(3) for j in range(i + 1)}
    for (i, j), entry in gram.items():
        if i == j:
            entry -= pairs + 1
        entry *= scale_back
    weight = total * sign / volume
    result = [
        [
            dot([*row, cofactor], [*(gram[max(j, k), min(j, k)] for k in range(3)), weight])
            for *row, cofactor in zip(*x, cofactors[j], strict=True)
        ]
        for j in range(3)
    ]
    good = (volume > 0.025) & (abs(step) < 1e-8) & (scale < 1e140)
    return result, good if proper else good & (det > 1e-12)
