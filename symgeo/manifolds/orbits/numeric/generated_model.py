"""The numerical model of an orbit that is known only by its generators."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from symgeo._core import Array, linalg, precision
from symgeo._solvers import Outcome
from symgeo.manifolds.orbits.numeric.generated import GeneratedOrbit
from symgeo.manifolds.orbits.numeric.nearest_search import NearestSearch


class GeneratedModel(GeneratedOrbit):
    """An orbit whose nearest points come from a global search."""

    coarse: GeneratedModel

    @cached_property
    def nearest_search(self) -> NearestSearch:
        """The global search for nearest points, in float64."""
        return NearestSearch(self) if self is self.coarse else self.coarse.nearest_search

    @property
    def reach(self) -> float:
        return self.nearest_search.reach / self.space.block**0.5 if self.dim else super().reach

    def nearest(self, x: Array) -> tuple[Array, Array]:
        if not self.dim or not len(x):
            return np.repeat(self.base, len(x), axis=0), np.ones(len(x), dtype=bool)
        search = self.nearest_search
        if x.dtype != object:
            return search.nearest(x)
        estimate, outcome = search.nearest(x.astype(self.coarse.base.dtype))
        # The estimate is off the orbit by its rounding, so retrace the way to it from the base.
        generators = precision.constant(search.route(estimate), x)
        weights = linalg.dot(generators[:, None], self.algebra)
        start = self.move(np.tensordot(weights, self.algebra, 1), self.base)
        point, margin = self.ascend(self.ascend(start, precision.constant(estimate, x))[0], x)
        stayed = (margin > 0) & (linalg.norm(point - estimate) < 1e-3 * search.reach)
        return point, np.where(stayed | (outcome != Outcome.FOUND), outcome, Outcome.UNKNOWN)


class ReflectedModel(GeneratedModel):
    """A conjugation orbit of O(n): that of SO(n), with its image under one reflection."""

    def _reflect(self, x: Array) -> Array:
        signs = np.where(np.arange(x.shape[1]) < self.space.block, -1, 1)
        return x * np.outer(signs, signs)

    @cached_property
    def connected(self) -> bool:
        """Whether the image is the same set."""
        image = self._reflect(self.coarse.base)
        nearest = GeneratedModel.nearest(self.coarse, image)[0]
        return bool(linalg.norm(nearest - image)[0] <= 1e-10 * self.size)

    def _nearest_sheet(self, x: Array) -> tuple[Array, Array, Array]:
        """Return the nearest points, their outcomes, and which lie on the image."""
        point, outcome = super().nearest(x)
        if self.connected:
            return point, outcome, np.zeros(len(x), dtype=bool)
        other, other_outcome = super().nearest(self._reflect(x))
        other = self._reflect(other)
        gain = linalg.dot(other - point, x)
        image = gain > 0
        unknown = (outcome == Outcome.UNKNOWN) | (other_outcome == Outcome.UNKNOWN)
        outcome = np.where(unknown, Outcome.UNKNOWN, np.where(image, other_outcome, outcome))
        outcome[abs(gain) <= 64 * self.epsilon * self.size * linalg.norm(x)] = Outcome.TIED
        return np.where(image[:, None, None], other, point), outcome, image

    def nearest(self, x: Array) -> tuple[Array, Array]:
        return self._nearest_sheet(x)[:2]

    def component(self, p: Array) -> Array:
        return super().component(p) if self.connected else self._nearest_sheet(p)[2]

    def random(self, count: int, rng: np.random.Generator) -> Array:
        p = super().random(count, rng)
        return np.where(rng.random((count, 1, 1)) < 0.5, self._reflect(p), p)
