"""The numerical model of a whole Euclidean space."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from symgeo._core import Array, Space, linalg
from symgeo.errors import SymgeoError
from symgeo.manifolds.model import ArrayGeometry, Geodesics, Model, Shortest


class _Level(ArrayGeometry):
    def __init__(self, space: Space, point: Array) -> None:
        self.space, self.point = space, point

    def tangent(self, z: Array) -> Array:
        return z + 0 * self.point

    def second_fundamental_form(self, u: Array, v: Array) -> Array:
        return 0 * (u + v)

    def shape_operator(self, normal: Array, u: Array) -> Array:
        return 0 * (normal + u)


class _Lines(Geodesics):
    def exp(self, p: Array, v: Array) -> Array:
        return p + v

    def transport(self, p: Array, v: Array, w: Array) -> Array:
        return w.copy()

    def connect(self, p: Array, q: Array) -> Shortest:
        largest = abs(q - p).max(axis=(1, 2))
        length = largest * self.space.norm(linalg.rescaled(q - p))
        return Shortest(q - p, length, np.ones(len(p), dtype=bool))


class FlatModel(Model):
    """Every point is its own nearest, and geodesics are lines."""

    max_curvature = 1e-200

    def nearest(self, x: Array) -> tuple[Array, Array]:
        return x.copy(), np.ones(len(x), dtype=bool)

    def at(self, p: Array) -> ArrayGeometry:
        return _Level(self.space, p)

    def flow(self, p: Array, v: Array, w: Array | None = None) -> tuple[Array, Array]:
        return p + v, v if w is None else w

    def random(self, count: int, rng: np.random.Generator) -> Array:
        raise SymgeoError("Euclidean space has no uniform distribution; random_noise draws from it")

    def plainly_on(self, p: Array) -> Array:
        return np.ones(len(p), dtype=bool)

    @cached_property
    def geodesics(self) -> Geodesics:
        return _Lines(self)
