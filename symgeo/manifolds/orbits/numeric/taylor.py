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

from symgeo._core import Array, Real, chunks, linalg, precision
from symgeo.manifolds.curvature import OrbitGeometry

CHUNK_ENTRIES = 3_000
"""The entries of the generators that are worked on at once. Each has a series of some 20 terms."""


def follow_geodesics(
    at: Callable[[Array], OrbitGeometry], p: Array, v: Array, w: Array | None
) -> tuple[Array, Array]:
    """Return exp(p, v) and the transport of w, or of v if w is None."""
    carried = np.stack([v] if w is None else [v, w])
    points, moved = np.empty_like(carried[0]), np.empty_like(carried[0])
    # Geodesics of like length need like steps, and small blocks stay in the cache.
    order = precision.to_float64(linalg.norm(v)).argsort()
    for part in chunks(len(p), max(p.shape[1:]) ** 2, CHUNK_ENTRIES):
        block = order[part]
        points[block], moved[block] = _follow(at(p[block]), carried[:, block])
    return points, moved


def _follow(geometry: OrbitGeometry, carried: Array) -> tuple[Array, Array]:
    p = geometry.point
    left, right = linalg.identity(p.mT), linalg.identity(p)
    remaining = precision.constant(1, p).item()
    while remaining > 0:
        step, carried, left_step, right_step = _step(geometry, carried, remaining)
        left, right = left @ left_step, right_step @ right
        remaining *= 1 - step
    return left @ p @ right, left @ carried[-1] @ right


class _Series:
    """The series of one side's generator a, of its group element g′ = ag, and of the vectors.

    They are laid out so that each Cauchy product is one matrix product.
    """

    def __init__(self, vectors: Array, order: int) -> None:
        count, items, self.size, self.width = vectors.shape
        self.order, self.used = order, 0
        self.generator = np.zeros((items, self.size, order * self.size), dtype=vectors.dtype)
        self.terms = np.empty(
            (items, order + 1, self.size, self.size + count * self.width), dtype=vectors.dtype
        )
        self.add(np.eye(self.size, dtype=int), vectors)

    def add(self, element: Array, vectors: Array) -> None:
        """Append a term to the series of g and of the vectors. Later terms come first."""
        self.terms[:, self.order - self.used, :, : self.size] = element
        self.terms[:, self.order - self.used, :, self.size :] = np.concatenate(vectors, axis=-1)
        self.used += 1

    def product(self, generator: Array) -> tuple[Array, Array]:
        """Append a term to the generator. Return the next term of its products with the others."""
        length = self.used * self.size
        self.generator[..., length - self.size : length] = generator
        known = self.terms[:, -self.used :].reshape(len(self.terms), length, -1)
        return self._split(self.generator[..., :length] @ known)

    def at(self, step: float) -> tuple[Array, Array]:
        """Return g and the vectors after a step."""
        total = self.terms[:, -self.used]
        for m in range(1, self.used):
            total = total * step + self.terms[:, m - self.used]
        return self._split(total)

    def _split(self, block: Array) -> tuple[Array, Array]:
        vectors = block[..., self.size :].reshape(len(block), self.size, -1, self.width)
        return block[..., : self.size], vectors.transpose(2, 0, 1, 3)


def _step(geometry: OrbitGeometry, carried: Array, time: float) -> tuple[Real, Array, Array, Array]:
    """Advance as far into ``time`` as the series allow.

    Return the part of it that was used, the vectors, and the step's left and right factors.
    """
    tolerance = precision.epsilon(carried)
    # An order near half of −log(tolerance) takes the least work for a given length.
    order = math.ceil(-0.55 * math.log(tolerance))
    left, right = _Series(carried, order), _Series(carried.mT.conj(), order)
    scales = 1 / (precision.to_float64(abs(carried).max(axis=(2, 3), keepdims=True)) + 1e-290)
    term, radii = carried, []
    for m in range(1, order + 1):
        a, b = geometry.lift(term[0] * time)
        # As a and b are skew, the left factor's inverse obeys g′ = −ag, and zb = −(bz*)*.
        inverse, pushed = left.product(a)
        element = inverse
        if b is not None:
            element, mirrored = right.product(b)
            pushed = pushed - mirrored.mT.conj()
        term = np.stack([geometry.tangent(z) / -m for z in pushed])
        left.add(inverse / -m, term)
        if b is not None:
            right.add(element / m, term.mT.conj())
        size = float(max(abs(term * scales).max(), abs(inverse).max() / m, abs(element).max() / m))
        radii.append((tolerance / size) ** (1 / m) if size else 1)
        # A series may lack every other term, so the last two decide how far it holds.
        if (radius := min(radii[-2:])) >= 1 and m > 1:
            break
    step = precision.constant(min(radius, 1), carried).item()
    inverse, carried = left.at(step)
    return step, carried, linalg.adjoint(inverse), right.at(step)[0]
