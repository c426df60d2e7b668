"""`FlatTorus`: a component of a manifold that is isometric to ℝᵈ modulo a lattice."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod

import numpy as np
import scipy

from symgeo._core import Array, linalg, precision
from symgeo._solvers import Outcome, lattice, periodic
from symgeo.manifolds.model import Model

DIFFERENCE = 1e-5
"""The step, in units of 1/κ, at which a central difference has about ten digits."""


class FlatTorus(ABC):
    """Flat coordinates, in which lengths are Euclidean, and their periods."""

    periods: Array
    """A reduced basis of the lattice, in rows."""
    error = periodic.ROUNDING
    """The error of a coordinate, as a part of its period."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def coordinates(self, points: Array) -> Array:
        """Return a row of flat coordinates for each point, in float64."""

    @abstractmethod
    def point(self, model: Model, coordinates: Array) -> Array:
        """Return the points that have these coordinates, in the precision of the model."""

    def means(
        self, model: Model, data: Array, weights: Array, starts: Array | None
    ) -> tuple[Array, Array]:
        """Return the Fréchet means and their outcomes, or the local ones that starts lead to."""
        points, shares = data.reshape(-1, *data.shape[2:]), precision.to_float64(weights)
        flat = self.coordinates(points.astype(self.model.base.dtype)).reshape(*shares.shape, -1)
        if starts is None:
            means, outcome = self._global_means(flat, shares)
        else:
            means = self.coordinates(starts.astype(self.model.base.dtype))
            outcome, (axes, lower) = np.full(len(data), Outcome.FOUND), self._triangular()
            for i, mean in enumerate(means):
                cloud = periodic.Cloud(lower, (flat[i] @ axes).T, shares[i])
                end, _, settled = cloud.descend(mean[None] @ axes)
                means[i], outcome[i] = axes @ end[0], Outcome.FOUND if settled else Outcome.UNKNOWN
        if data.dtype == object:
            centres = means.repeat(shares.shape[1], axis=0)
            copies = centres + self._offsets(flat.reshape(centres.shape) - centres)
            copies = self._refined(model, copies, points)
            means = (weights[..., None] * copies.reshape(flat.shape)).sum(axis=1)
        return self.point(model, means), outcome

    def shortest(self, ends: Array) -> tuple[Array, Outcome]:
        """Return, to ten digits, the velocities with which two points reach their midpoint."""
        flat = self.coordinates(ends)
        middle, outcome = self._global_means(flat[None], np.full((1, 2), 0.5))
        ways = self._offsets(middle - flat)
        return np.einsum("ea,eaij->eij", ways, self._axes_at(flat)), Outcome(outcome[0])

    def _global_means(self, coordinates: Array, shares: Array) -> tuple[Array, Array]:
        """Return the coordinates of Fréchet means, and their outcomes."""
        turns = coordinates @ np.linalg.inv(self.periods)
        turns, outcome = periodic.torus_means(turns, shares, self.periods, self.error)
        return (turns - np.rint(turns)) @ self.periods, outcome

    def _triangular(self) -> tuple[Array, Array]:
        """Return orthonormal axes, as columns, and the lower triangular basis in them."""
        axes, upper = np.linalg.qr(self.periods.T)
        return axes * np.sign(upper.diagonal()), upper.T * np.sign(upper.diagonal())

    def _offsets(self, gaps: Array) -> Array:
        """Return the shortest rows that differ from these by periods."""
        axes, lower = self._triangular()
        return (axes @ lattice.shortest_offsets(lower, (gaps @ axes).T)).T

    def _axes_at(self, coordinates: Array) -> Array:
        """Return the derivatives of the points by their coordinates, from differences."""
        step = DIFFERENCE / self.model.max_curvature
        ahead, behind = (
            np.stack([self.point(self.model, coordinates + shift) for shift in shifts], axis=1)
            for shifts in np.multiply.outer([step, -step], np.eye(coordinates.shape[1]))
        )
        return (ahead - behind) / (2 * step)

    def _refined(self, model: Model, coordinates: Array, points: Array) -> Array:
        """Carry coordinates to the precision of the points, with a Jacobian in float64."""
        slopes, coordinates = self._axes_at(coordinates), precision.constant(coordinates, points)
        for _ in range(math.ceil(-math.log10(model.epsilon) / 6)):
            misses = points - self.point(model, coordinates)
            change = model.space.inner(slopes, misses[:, None])
            coordinates = coordinates + change
            if abs(change).max() < 1e6 * model.epsilon * model.size:
                break
        return coordinates

    def _find_periods(self, trials: Array) -> bool:
        """Set the periods from coordinates that range over several. Say if they form a lattice.

        Each trial differs by a period from the coordinates of the point that it names.
        """
        gaps = trials - self.coordinates(points := self.point(self.model, trials))
        dim, size = gaps.shape[1], abs(gaps).max()
        _, upper, order = scipy.linalg.qr(gaps.T, mode="economic", pivoting=True)
        if not abs(upper[dim - 1, dim - 1]) > 1e-8 * size:
            return False
        found = lattice.generated(gaps, gaps[order[:dim]], 10_000, 1e-10)
        if found.irrational is not None:
            return False
        whole = np.rint(gaps @ np.linalg.inv(lattice.reduced(found.basis)))
        self.periods = np.linalg.lstsq(whole, gaps)[0]
        self.error = max(self.error, abs(gaps @ np.linalg.inv(self.periods) - whole).max())
        # On a Klein bottle some of them are periods along one geodesic only.
        again = self.point(self.model, trials[:dim] + self.periods)
        return bool(linalg.norm(again - points[:dim]).max() < 1e-9 * size)
