"""`Family`: what the solvers need to know of a set of maps."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from symgeo._core import Array, Numbers, Shape, Space
from symgeo.regression.pairs import Pairs, flat

Maps: TypeAlias = Numbers | Mapping[Any, Numbers]
"""Maps from a caller: matrices, or parameters in a row or by their symbols or names."""
LossName: TypeAlias = Literal["chordal", "geodesic"]
PairLoss: TypeAlias = str | Callable[[Array, Array], Array]
"""A loss as the solvers take it: its name, or a function of real responses and images."""


class Family(ABC):
    """A manifold Γ of maps between real vectors. Arrays of its points lead with one batch axis.

    The defaults suit a flat family, whose points are rows of coordinates.
    """

    over: Any
    """The family as the caller gave it."""
    dim: int
    source: Space
    target: Space
    radius: float | None = None
    """The radius of the sphere in which the images lie, if there is one."""
    symbols: tuple[Any, ...] = ()
    """The names of the coordinates, if they have any."""

    @abstractmethod
    def admit(self, pairs: Pairs, batch: Shape, geodesic: bool) -> Pairs:
        """Return the pairs, moved back onto the manifolds that they belong to, or raise."""

    @abstractmethod
    def centres(self, count: int) -> Array:
        """Return copies of a point in the middle of the family."""

    @abstractmethod
    def images(self, points: Array, x: Array) -> Array:
        """Return γ(x), of shape (items, pairs, entries)."""

    @abstractmethod
    def velocities(self, points: Array, basis: Array, x: Array) -> Array:
        """Return the derivatives of γ(x) along the basis, of shape (items, dim, pairs, entries)."""

    @abstractmethod
    def second_order_term(self, points: Array, basis: Array, x: Array, outer: Array) -> Array:
        """Return the part of the Hessian that Gauss and Newton's method leaves out.

        It is Σ⟨outer, ∂ᵢ∂ⱼγ(x)⟩ over the pairs, where ``outer`` is the loss's gradient in γ(x).
        """

    @abstractmethod
    def read(self, value: Maps, name: str) -> tuple[Array, Shape]:
        """Return a caller's maps as points, and the shape of their batch axes."""

    @abstractmethod
    def write(self, points: Array, batch: Shape) -> Array:
        """Return points, or tangent vectors, as callers write them."""

    def scatter(self, centres: Array, units: Array, rng: np.random.Generator) -> Array:
        """Return a random point for each centre, on scales from 1/30 to 3 times its units."""
        steps = rng.standard_normal(units.shape) * 10 ** rng.uniform(-1.5, 0.5, (len(units), 1))
        return centres + self.tangents(self.basis(centres), units * steps)

    def write_rows(self, rows: Array) -> Array:
        """Return flattened points as callers write them."""
        return self.write(rows.reshape(len(rows), *self.centres(0).shape[1:]), (len(rows),))

    def matrices(self, points: Array, batch: Shape) -> Array:
        """Return the maps as matrices, or raise."""
        return self.write(points, batch)

    def designs(self, x: Array, batch: Shape, name: str = "x") -> Array:
        """Return finite design points as the maps take them, or raise."""
        return x

    def geodesic_loss(self) -> PairLoss:
        """Return the squared distance between responses, as the solvers take it."""
        return "geodesic"

    def basis(self, points: Array) -> Array:
        """Return the tangent vectors that define coordinates, of shape (items, dim, ...)."""
        return np.broadcast_to(np.eye(self.dim), (len(points), self.dim, self.dim))

    def tangents(self, basis: Array, steps: Array) -> Array:
        """Return the tangent vectors with the coordinates ``steps``."""
        vectors = steps[:, None] @ basis.reshape(len(basis), self.dim, -1)
        return vectors.reshape(len(steps), *basis.shape[2:])

    def retract(self, points: Array, moves: Array) -> Array:
        """Return the points that tangent vectors lead to, with no acceleration at the start."""
        return points + moves

    def move(self, points: Array, basis: Array, steps: Array) -> Array:
        """Return the points at the coordinates ``steps``."""
        return self.retract(points, self.tangents(basis, steps))

    def coordinates(self, centres: Array, points: Array) -> Array:
        """Return the coordinates of points about centres, in the centres' bases."""
        return points - centres

    def active_bounds(self, points: Array, gradient: Array) -> Array:
        """Say which coordinates are at an end of their range, beyond which the loss would fall."""
        return np.zeros(gradient.shape, dtype=bool)

    def separation(self, first: Array, second: Array, units: Array) -> Array:
        """Return how far apart maps are, on a scale where 1 is the size of the family."""
        return abs(self.coordinates(first, second) / units).max(axis=1)

    def gram(self, pairs: Pairs, points: Array) -> Array:
        """Return the mean Gram matrix of the velocities: the information under normal errors."""

        def products(block: Pairs, points: Array, basis: Array) -> list[Array]:
            velocities = self.velocities(points, basis, block.x)
            return [flat(velocities * block.w[:, None, :, None]) @ flat(velocities).mT]

        return pairs.total(products, points, self.basis(points), width=self.width)[0]

    @np.errstate(all="ignore")
    def units(self, pairs: Pairs, points: Array) -> Array:
        """Return a long step in each coordinate: one that moves the images by the size of y."""
        speeds = np.diagonal(self.gram(pairs, points), axis1=1, axis2=2)
        units = np.sqrt(pairs.moments[2])[:, None] / np.sqrt(speeds)
        return np.where(np.isfinite(units) & (units > 0), units, 1)

    @property
    def width(self) -> int:
        """The numbers in the velocities of one pair."""
        return self.dim * self.target.entries
