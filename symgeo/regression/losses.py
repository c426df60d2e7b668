"""The mean loss (64) of Butler and Levit as a function on the family, with its derivatives."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, ClassVar, NamedTuple

import numpy as np

from symgeo._core import EPSILON, Array, chunks, linalg, stored_in
from symgeo._solvers import newton
from symgeo.regression.families.family import Family
from symgeo.regression.families.matrices import Orbits
from symgeo.regression.pairs import Pairs, flat, squares


@stored_in("symgeo.storage")
class Jet(NamedTuple):
    """The mean loss at points, and its derivatives in the coordinates of their bases."""

    value: Array
    gradient: Array
    hessian: Array
    ambient_gradient: Array
    """The gradient among all matrices, where a proof of optimality needs it."""


@dataclass(frozen=True)
class Objective(ABC):
    """A loss, a family and the data. Each point is judged on the problem that its item names."""

    family: Family
    pairs: Pairs
    units: Array
    """A long step in each coordinate, for each problem."""

    hessian_error: ClassVar[float] = 1e-13
    """The error of the Hessian, relative to its size."""

    @abstractmethod
    def losses(self, block: Pairs, points: Array) -> Array:
        """Return the loss of each pair."""

    @abstractmethod
    def scores(self, block: Pairs, points: Array, basis: Array, units: Array) -> Array:
        """Return the gradient of each pair's loss, of shape (items, dim, pairs)."""

    @abstractmethod
    def jet(self, items: Array, points: Array, basis: Array) -> Jet:
        """Return the mean loss and its derivatives."""

    def value(self, items: Array, points: Array) -> Array:
        """Return the mean loss, which is infinite wherever it is not a number."""

        def mean(block: Pairs, points: Array) -> list[Array]:
            return [np.vecdot(np.where(block.w > 0, self.losses(block, points), 0), block.w)]

        with np.errstate(all="ignore"):
            (value,) = self.pairs.total(mean, points, items=items, width=self.pairs.y.shape[2] * 3)
        return np.where(np.isfinite(value), value, np.inf)

    def descend(
        self, items: Array, starts: Array, max_steps: int = newton.MAX_STEPS
    ) -> newton.LocalMinima:
        """Descend from each start by Newton's method, within the bounds of the family.

        The result's ``last`` lists the parts of a `Jet`, in the objective's units, and the bases.
        """
        family, units = self.family, self.units[items]

        def derivatives(rows: Array, points: Array) -> list[Array]:
            basis = family.basis(points)
            value, gradient, hessian, ambient_gradient = self.jet(items[rows], points, basis)
            gradient, hessian = gradient * units[rows], in_units(hessian, units[rows])
            if (blocked := family.active_bounds(points, gradient)).any():
                # A coordinate at an active bound gets no slope, and a curvature of its own.
                diagonal = linalg.times(newton.magnitude(value, hessian), np.eye(family.dim))
                hessian = np.where(blocked[..., None] | blocked[:, None], diagonal, hessian)
                gradient = np.where(blocked, 0, gradient)
            return [value, gradient, hessian, ambient_gradient, basis]

        def move(rows: Array, points: Array, local: list[Array], steps: Array) -> Array:
            return family.move(points, local[-1], steps * units[rows])

        return newton.minimise(
            derivatives, move, starts, hessian_error=self.hessian_error, max_steps=max_steps
        )


def in_units(forms: Array, units: Array) -> Array:
    """Scale the rows and then the columns of quadratic forms, so that nothing overflows early."""
    return forms * units[..., None] * units[:, None]


def squared_angle(chords: Array) -> tuple[Array, Array, Array]:
    """Return α² and two derivatives, as functions of the squared chord c = 2 − 2·cos α.

    They are α/sin α and (1 − α·cot α)/(2·sin² α), with tan(α/2) = √(c/(4 − c)).
    """
    chords = np.clip(chords, 0, 4 - 2 * EPSILON)
    rest = 4 - chords
    half = np.sqrt(chords / rest) + 1e-200
    angle, sine = 2 * np.arctan(half), 0.5 * half * rest
    slope = angle / sine
    # The second cancels for small α, but it then multiplies a term of the size of α².
    return angle * angle, slope, (1 - slope * (1 - 0.5 * chords)) / (2 * sine * sine + EPSILON)


@dataclass(frozen=True)
class Chordal(Objective):
    """The loss |y − γx|², or any function ψ of it, differentiated by the chain rule (89)."""

    def profile(self, chords: Array) -> tuple[Array, Any, Any]:
        """Return ψ and its first two derivatives."""
        return chords, 1.0, 0.0

    def losses(self, block: Pairs, points: Array) -> Array:
        return self.profile(squares(self.family.images(points, block.x) - block.y))[0]

    def scores(self, block: Pairs, points: Array, basis: Array, units: Array) -> Array:
        gaps = self.family.images(points, block.x) - block.y
        outer = gaps * np.expand_dims(2 * self.profile(squares(gaps))[1], -1)
        return np.einsum("ndki,nki->ndk", self.family.velocities(points, basis, block.x), outer)

    def jet(self, items: Array, points: Array, basis: Array) -> Jet:
        family = self.family

        def sums(block: Pairs, points: Array, basis: Array) -> list[Array]:
            gaps = family.images(points, block.x) - block.y
            velocities = family.velocities(points, basis, block.x)
            value, first, second = (term * block.w for term in self.profile(squares(gaps)))
            outer, rows = 2 * first[..., None] * gaps, flat(velocities)
            hessian = flat(velocities * (2 * first)[:, None, :, None]) @ rows.mT
            if second.any():
                rates = np.einsum("ndki,nki->ndk", velocities, gaps)
                hessian += (4 * second[:, None] * rates) @ rates.mT
            hessian += family.second_order_term(points, basis, block.x, outer)
            gradient = np.vecdot(rows, flat(outer)[:, None])
            return [value.sum(axis=1), gradient, hessian, outer.mT @ block.x]

        return Jet(*self.pairs.total(sums, points, basis, items=items, width=family.width))


class Geodesic(Chordal):
    """The squared distance (86) on the sphere in which the images lie."""

    def profile(self, chords: Array) -> tuple[Array, Any, Any]:
        if (squared_radius := (self.family.radius or 1) ** 2) == 1:
            return squared_angle(chords)
        value, first, second = squared_angle(chords / squared_radius)
        return value * squared_radius, first, second / squared_radius


class Angles(Geodesic):
    """The geodesic loss of matrices, where each cosine is linear in γ with the slope yxᵀ.

    That is several times faster than the chain rule, but loses digits where the angles are small.
    """

    family: Orbits

    def slopes(self, block: Pairs) -> Array:
        """Return the matrices yxᵀ, of shape (items, entries, pairs)."""
        x, y = (np.ascontiguousarray(v.transpose(2, 0, 1)) for v in (block.x, block.y))
        return (y[:, None] * x).reshape(-1, *x.shape[1:]).swapaxes(0, 1)

    def jet(self, items: Array, points: Array, basis: Array) -> Jet:
        squared_radius = (self.family.radius or 1) ** 2

        def sums(block: Pairs, rows: Array) -> list[Array]:
            slopes, w = self.slopes(block), block.w
            changes = rows @ slopes
            value, first, second = self.profile(2 * squared_radius + changes[:, 0])
            first *= w
            second *= w
            rates = changes[:, 1:]
            hessian = (rates * second[:, None]) @ rates.mT
            return [np.vecdot(value, w), slopes @ first[..., None], hessian]

        rows = -2 * flat(np.concatenate([points[:, None], basis], axis=1))
        value, nu, hessian = self.pairs.total(sums, rows, items=items, width=points[0].size)
        ambient_gradient = -2 * nu.reshape(points.shape)
        gradient = linalg.dot(basis, ambient_gradient[:, None])
        hessian += self.family.curvature_term(points, basis, ambient_gradient)
        return Jet(value, gradient, hessian, ambient_gradient)


@dataclass(frozen=True)
class Differenced(Objective):
    """A caller's loss, differentiated numerically along the family, where it is sure to exist."""

    function: Callable[[Array, Array], Array]
    """The loss of responses and images."""
    step: float = 3e-5
    """The step of the differences, in units. Second differences then lose about ε/step²."""

    hessian_error: ClassVar[float] = 1e-6

    def losses(self, block: Pairs, points: Array) -> Array:
        return self.function(block.y, self.family.images(points, block.x))

    def scores(self, block: Pairs, points: Array, basis: Array, units: Array) -> Array:
        def change(steps: Array) -> Array:
            ahead, behind = (self.family.move(points, basis, s) for s in (steps, -steps))
            return np.where(block.w > 0, self.losses(block, ahead) - self.losses(block, behind), 0)

        steps = self.step * units
        changes = [change(steps * axis) for axis in np.eye(self.family.dim)]
        return np.stack(changes, axis=1) / (2 * steps[..., None])

    def jet(self, items: Array, points: Array, basis: Array) -> Jet:
        """Use central differences, with one step of Richardson's extrapolation for the gradient."""
        dim, steps = self.family.dim, self.step * self.units[items]
        axes, (i, j) = np.eye(dim), np.array([*combinations(range(dim), 2)], int).reshape(-1, 2).T
        lines = np.concatenate([axes, axes / 2, axes[i] + axes[j]])
        stencil = np.concatenate([lines, -lines, 0 * lines[:1]])
        each = np.arange(len(points)).repeat(len(stencil))
        around = (steps[:, None] * stencil).reshape(-1, dim)
        parts = chunks(len(each), basis[0].size, 2**21)
        moved = [self.family.move(points[each[p]], basis[each[p]], around[p]) for p in parts]
        values = self.value(items[each], np.concatenate(moved)).reshape(len(points), -1)
        value, (ahead, behind) = values[:, -1], np.split(values[:, :-1], 2, axis=1)
        odd, even = (ahead - behind) / 2, ahead + behind - 2 * value[:, None]
        hessian = even[:, :dim, None] * axes
        hessian[:, i, j] = hessian[:, j, i] = (even[:, 2 * dim :] - even[:, i] - even[:, j]) / 2
        gradient = (8 * odd[:, dim : 2 * dim] - odd[:, :dim]) / 3
        return Jet(value, gradient / steps, in_units(hessian, 1 / steps), 0 * value)
