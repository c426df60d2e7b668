"""Fast float64 paths for small or thin matrices.

Each kernel returns its result and the items for which that is good to 1e-12. The others go to
the stable path. Kernels for 3×3 matrices put the entries on the leading axes and the items on the
last, so that every operation runs over a long contiguous row.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps

import numpy as np

from symgeo._algebra import linalg
from symgeo._algebra.precision import EPSILON, Array

Kernel = Callable[..., tuple[Array, Array]]

BLOCK = 2048
_NEXT, _AFTER = [1, 2, 0], [2, 0, 1]


def worthwhile(x: Array) -> bool:
    """Say whether a batch repays the many numpy calls of a kernel."""
    return len(x) >= 40 and x.dtype != object


def with_fallback(kernel: Kernel, stable: Kernel, x: Array) -> tuple[Array, Array]:
    """Run a projection kernel, and the stable path on the items that it declines."""
    with np.errstate(all="ignore"):
        result, good = kernel(x)
    if not good.all():
        hard = np.flatnonzero(~good)
        result[hard], good[hard] = stable(x[hard])
    return result, good


def _items_last(kernel: Kernel) -> Kernel:
    """Feed a kernel with cache-sized blocks of shape (rows, columns, items)."""

    @wraps(kernel)
    def blocked(*batches: Array) -> tuple[Array, Array]:
        count = len(batches[0])
        results, good = np.empty(0), np.empty(count, dtype=bool)
        for start in range(0, count, BLOCK):
            block = slice(start, start + BLOCK)
            result, good[block] = kernel(*(x[block].transpose(1, 2, 0).copy() for x in batches))
            if not start:
                results = np.empty((count, *result.shape[:-1]))
            results[block] = np.moveaxis(result, -1, 0)
        return results, good

    return blocked


def polar_kernel(x: Array) -> Kernel | None:
    """Return the fastest kernel for the polar factors of a batch, if there is one."""
    _, rows, columns = x.shape
    if x.dtype == object:
        return None
    if x.dtype == float and worthwhile(x) and rows <= 16:
        if columns == 2:
            return _polar_of_pairs
        if rows == columns == 3:
            return _polar_of_triples
    if columns == 1:
        return _normalised
    return _polar_from_gram if rows >= 2 * columns and x.size >= 1000 else None


def _normalised(x: Array) -> tuple[Array, Array]:
    norms = linalg.norm(x)
    return x / norms[:, None, None], norms > 1e-140


def _polar_from_gram(x: Array) -> tuple[Array, Array]:
    """Return x(x*x)^(−1/2). The Gram matrix squares the condition number, so that must be small."""
    squares, vectors = np.linalg.eigh(x.mT.conj() @ x)
    root = linalg.compose(vectors, 1 / np.sqrt(squares), linalg.adjoint(vectors))
    return x @ root, squares[:, 0] > 1e-3 * squares[:, -1] + 1e-280


@_items_last
def _polar_of_pairs(x: Array) -> tuple[Array, Array]:
    """Return the same for two columns, where the square root has a closed form."""
    (a, b), (_, c) = np.einsum("ijn,ikn->jkn", x, x)
    area = np.sqrt(a * c - b * b)
    root = np.array([[c + area, -b], [-b, a + area]]) / (area * np.sqrt(a + c + 2 * area))
    return np.einsum("ijn,jkn->ikn", x, root), area > 0.025 * (a + c) + 1e-140


def _polar_of_triples(x: Array) -> tuple[Array, Array]:
    return nearest_rotation(x, proper=False)


def _cross(a: Array, b: Array) -> Array:
    return np.array([a[j] * b[k] - a[k] * b[j] for j, k in zip(_NEXT, _AFTER, strict=True)])


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("in,in->n", a.reshape(-1, a.shape[-1]), b.reshape(-1, b.shape[-1]))


def nearest_rotation(x: Array, proper: bool = True) -> tuple[Array, Array]:
    """Return the nearest 3×3 rotation or, if not ``proper``, the nearest orthogonal matrix.

    The sum of the signed singular values is the largest root of a quartic, and the rotation is
    then a polynomial in x (Markley 1993, the FOAM algorithm).
    """

    @_items_last
    def kernel(x: Array) -> tuple[Array, Array]:
        size = np.sqrt(_dot(x, x))
        x *= 1 / size
        cofactors = np.array([_cross(x[j], x[k]) for j, k in zip(_NEXT, _AFTER, strict=True)])
        det, minors = _dot(x[0], cofactors[0]), _dot(cofactors, cofactors)
        if not proper:
            cofactors *= np.sign(det)
            det = abs(det)
        total = np.sqrt(1 + 2 * np.sqrt(minors + 2 * np.maximum(det, 0) * 3**0.5))
        for _ in range(9):
            pairs = (total * total - 1) / 2
            volume = pairs * total - det
            step = (pairs * pairs - 2 * total * det - minors) / (2 * volume)
            total -= step
        pairs = (total * total - 1) / 2
        volume = pairs * total - det
        gram = np.einsum("ikn,jkn->ijn", x, x)
        gram[[0, 1, 2], [0, 1, 2]] -= pairs + 1
        cofactors *= total
        cofactors -= np.einsum("ijn,jkn->ikn", gram, x)
        cofactors *= 1 / volume
        good = (volume > 0.025) & (abs(step) < 1e-9) & (size > 1e-140)
        return cofactors, good if proper else good & (det > 1e-12)

    return kernel(x)


def _rotation_defect(p: Array) -> Array:
    """Return how far each matrix is from being a rotation."""
    errors = [_dot(p[0], p[0]) - 1, _dot(p[1], p[1]) - 1, _dot(p[0], p[1])]
    return abs(np.concatenate([errors, _cross(p[0], p[1]) - p[2]])).max(axis=0)


def _axis(p: Array, v: Array) -> Array:
    """Return the axial vector of the skew part of vpᵀ."""
    return np.array([_dot(v[k], p[j]) - _dot(v[j], p[k]) for j, k in zip(_NEXT, _AFTER, strict=True)]) / 2


@_items_last
def rotation_exp(p: Array, v: Array) -> tuple[Array, Array]:
    """Return exp(p, v) on SO(3), by Rodrigues's formula."""
    axis = _axis(p, v)
    tangential = _cross(axis, p)
    half = np.sqrt(_dot(axis, axis)) / 2 + 1e-300
    v -= tangential
    good = (_rotation_defect(p) < 1e-13) & (_dot(v, v) < 1e-20) & (half < 1e3)
    tangent = np.tan(half)
    slope = tangent / half
    sinc = slope / (1 + tangent * tangent)
    result = _cross(axis * (sinc * slope / 2), tangential)
    tangential *= sinc
    result += tangential
    result += p
    return result, good


def _relative_rotation(p: Array, q: Array) -> tuple[Array, Array, Array, Array]:
    """Return the axis of qpᵀ times its sine, that sine, the angle, and the inputs' defect."""
    defect = np.maximum(_rotation_defect(p), _rotation_defect(q))
    q -= p
    axis = _axis(p, q)
    sine = np.sqrt(_dot(axis, axis))
    return axis, sine, np.arctan2(sine, 1 - _dot(q, q) / 4), defect


@_items_last
def rotation_log(p: Array, q: Array) -> tuple[Array, Array]:
    """Return log(p, q) on SO(3). Near a half turn the sine no longer fixes the axis."""
    axis, sine, angle, defect = _relative_rotation(p, q)
    stretch = angle / (sine + 1e-300)
    return _cross(axis * stretch, p), (stretch + 1) * (defect + EPSILON) < 4e-13


@_items_last
def rotation_dist(p: Array, q: Array) -> tuple[Array, Array]:
    """Return dist(p, q) on SO(3)."""
    _, _, angle, defect = _relative_rotation(p, q)
    return 2**0.5 * angle, defect < 1e-13
