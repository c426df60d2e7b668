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

from symgeo._core import Array, chunks, linalg
from symgeo.manifolds.model import Kernel

Vector = list[Array]
Matrix = list[Vector]

CHUNK = 8192
"""The items whose entries are worked on at once."""
CYCLE = (1, 2), (2, 0), (0, 1)


def worthwhile(x: Array) -> bool:
    """Say whether a batch repays the many numpy calls of a kernel."""
    return len(x) >= 100 and x.dtype != object


def with_fallback(kernel: Kernel | None, stable: Kernel, x: Array) -> tuple[Array, Array]:
    """Run a projection kernel, if there is one, and the stable path on what it declines."""
    if kernel is None:
        return stable(x)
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
        for block in chunks(count, budget=CHUNK):
            result, good[block] = kernel(*(list(map(list, x[block].T.copy())) for x in batches))
            if not block.start:
                results = np.empty(batches[0].shape if isinstance(result, list) else count)
            results[block] = np.transpose(result)
        return results, good

    return blocked


def dot(a: Iterable[Array], b: Iterable[Array]) -> Array:
    """Return the dot product of vectors that are given entry by entry."""
    products = map(np.multiply, a, b)
    total = next(products)
    for product in products:
        total += product
    return total


def cross(a: Vector, b: Vector) -> Vector:
    """Return the cross product."""
    result = [a[j] * b[k] for j, k in CYCLE]
    for entry, (j, k) in zip(result, CYCLE, strict=True):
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
    if x.dtype == float and worthwhile(x) and rows <= 12 and columns <= 3:
        return _polar_of_pairs if columns == 2 else _polar_of_triples
    return _polar_from_gram if rows >= 4 * columns and x.size >= 5000 else None


def _normalised(x: Array) -> tuple[Array, Array]:
    norms = linalg.norm(x)
    return x / norms[:, None, None], (norms > 1e-140) & (norms < 1e140)


def _polar_from_gram(x: Array) -> tuple[Array, Array]:
    """Return x(x*x)^(−1/2), by the coupled Newton–Schulz iteration.

    The Gram matrix squares the condition number. Where that is large, eleven steps do not arrive.
    """
    result, good = np.empty_like(x, order="C"), np.empty(len(x), dtype=bool)
    identity = linalg.identity(x)
    for block in chunks(len(x), x.shape[2] ** 2, 10_000):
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
    """Return the polar factor x(xᵀx)^(−1/2) of two columns, for which it has a closed form."""
    a, b, c = dot(x[0], x[0]), dot(*x), dot(x[1], x[1])
    area = np.sqrt(a * c - b * b)
    scale = 1 / (area * np.sqrt(a + c + 2 * area))
    root = [[(c + area) * scale, -b * scale], [-b * scale, (a + area) * scale]]
    return _product(x, root), (area > 0.025 * (a + c) + 1e-140) & (area < 1e140)


@by_entries
def _polar_of_triples(x: Matrix) -> tuple[Matrix, Array]:
    """Return the polar factor of three columns, as Q·polar(R) with x = QR by Gram and Schmidt."""
    r = [[np.zeros_like(x[0][0]) for _ in x] for _ in x]
    for j, column in enumerate(x):
        for i in range(j):
            r[j][i] = dot(x[i], column)
            for entry, earlier in zip(column, x[i], strict=True):
                entry -= r[j][i] * earlier
        r[j][j] = np.sqrt(dot(column, column))
        for entry in column:
            entry /= r[j][j]
    rotation, good = _foam(r)
    # The determinant over the cube of the norm bounds the condition number.
    size = dot(entries(r), entries(r))
    return _product(x, rotation), good & (r[0][0] * r[1][1] * r[2][2] > 1e-3 * size * np.sqrt(size))


def _product(a: Matrix, b: Matrix) -> Matrix:
    return [[dot(row, column) for row in zip(*a, strict=True)] for column in b]


def _approach_root(total: Array, det: Array, minors: Array, count: int) -> Array:
    """Take Newton's steps, in place, on (t² − 1)²/4 − 2·det·t − minors. Return the last one."""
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


def _foam(x: Matrix) -> tuple[Matrix, Array]:
    """Return the nearest rotation, and where it is well conditioned.

    The sum of the signed singular values is the largest root of a quartic, and the rotation is
    then a polynomial in x (Markley's FOAM algorithm). The scalars are those of x/|x|. With
    s₁, s₂, s₃ those values, ``total`` is Σsᵢ, ``pairs`` is Σsᵢsⱼ, and ``volume`` is Π(sᵢ + sⱼ),
    which vanishes where the nearest rotation is not unique.
    """
    a, b, c = x
    aa, bb, ab = dot(a, a), dot(b, b), dot(a, b)
    square = aa + bb + dot(c, c)
    inverse = 1 / square
    scale = np.sqrt(inverse)
    cube = inverse * scale
    cofactors = [cross(x[j], x[k]) for j, k in CYCLE]
    det = dot(a, cofactors[0]) * cube
    minors = dot(entries(cofactors), entries(cofactors)) * (inverse * inverse)
    # From this upper bound, Newton's method descends to the root.
    total = np.sqrt(1 + 2 * np.sqrt(minors + 12**0.5 * np.maximum(det, 0)))
    step = _approach_root(total, det, minors, 5)
    slow = np.flatnonzero(abs(step) > 1e-8)
    rest = total[slow]
    step[slow], total[slow] = _approach_root(rest, det[slow], minors[slow], 6), rest
    pairs = 0.5 * (total * total) - 0.5
    volume = pairs * total - det
    shift, factor, weight = (pairs + 1) * square, cube / -volume, total * inverse / volume
    result = []
    for gram, column in (([aa - shift, ab, dot(a, c)], 0), ([ab, bb - shift, dot(b, c)], 1)):
        weights = [*(entry * factor for entry in gram), weight]
        result.append([dot(row, weights) for row in zip(*x, cofactors[column], strict=True)])
    good = (volume > 0.025) & (abs(step) < 1e-8) & (square > 1e-100) & (square < 1e100)
    return [*result, cross(*result)], good


nearest_rotation = by_entries(_foam)
"""The kernel for the nearest 3×3 rotations."""
