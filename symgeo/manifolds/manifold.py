"""`Manifold`: the numerical operations that callers see, with all checks of their input."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from symgeo._core import (
    Array,
    Real,
    Seed,
    Shape,
    Size,
    broadcast,
    precision,
    read_weights,
    sampling,
    shares,
    stored_in,
)
from symgeo._solvers import Outcome
from symgeo.errors import SymgeoError, require, within_memory
from symgeo.manifolds import real_coordinates
from symgeo.manifolds.algorithms.frechet import frechet_mean
from symgeo.manifolds.backend import Backend
from symgeo.manifolds.curvature_formulas import ExtrinsicFormulas
from symgeo.manifolds.interface import EmbeddedChart, Submanifold
from symgeo.manifolds.model import Model, Shortest


@stored_in("symgeo")
class Manifold(ExtrinsicFormulas):
    """A submanifold of a space of vectors or matrices, with the induced metric.

    Batch axes lead and broadcast. With ``dps``, an operation reads strings and fractions exactly
    and returns mpmath numbers. Points that were rounded, to float32 or to three decimals, are
    projected before use.
    """

    backend: Backend
    """The numerical side of the manifold, for code that extends this package."""

    @property
    @abstractmethod
    def dim(self) -> Any:
        """The dimension: an int, or an expression in the symbolic sizes."""

    @property
    def embedded(self) -> Submanifold | None:
        """The manifold itself, since its metric is the induced one."""
        return self

    @property
    def chart(self) -> EmbeddedChart | None:
        """The box of coordinates on which the manifold is given, if there is one."""
        return None

    @property
    def shape(self) -> tuple[Any, ...]:
        """The shape of one point."""
        return self.backend.space.shape

    @cached_property
    def variables(self) -> Any:
        """The symbols in which maps and priors are written, arranged like a point.

        They are real, and a complex entry is a + ib. Quaternions make it an Array, not a Matrix.

        >>> from symgeo import Grassmannian
        >>> Grassmannian(2, 1).variables
        Matrix([
        [x_0_0, x_0_1],
        [x_0_1, x_1_1]])
        """
        return real_coordinates.arranged(self.backend.space, self.backend.real_coordinates)

    @property
    def base_point(self) -> Array:
        """The point at which the manifold is declared."""
        return self.backend.space.unpack(self.backend.model().base, ()).copy()

    @within_memory
    def project(self, x: Any, *, dps: int | None = None) -> Array:
        """Return the nearest point to x, or raise if there are several.

        >>> from symgeo import SO
        >>> SO(2).project([[2, 0], [0, -1]])
        array([[1., 0.],
               [0., 1.]])
        """
        model = self.backend.model(dps)
        # One ordinary matrix needs no conversion, and its norm shows that it is finite.
        if (
            type(x) is np.ndarray
            and (x.shape, x.dtype) == model.plain
            and 1e-100 < abs(np.vdot(x, x)) < 1e100
        ):
            point, outcome = model.nearest(x[None])
            if outcome.item() == Outcome.FOUND:
                return point[0]
        x, batch = self.backend.space.read(x, "x", precision.context(dps))
        if not len(x):
            return self.backend.write(x, batch)
        point, outcome = model.project(x)
        self.backend.require_found(outcome, batch, "the nearest point to x", argument="x")
        return self.backend.write(point, batch)

    @within_memory
    def tangent_project(self, p: Any, z: Any, *, dps: int | None = None) -> Array:
        """Return the part of z that is tangent at p."""
        ambient = self.backend.space.read(z, "z", precision.context(dps))
        (p, z), batch = broadcast(self.backend.read_points(p, "p", dps), ambient)
        return self.backend.write(self.backend.model(dps).tangent(p, z) if len(p) else z, batch)

    @within_memory
    def inner(self, p: Any, u: Any, v: Any, *, dps: int | None = None) -> Real:
        """Return the inner product of two tangent vectors at p."""
        (_, u, v), batch = self.backend.read_with_tangents(p, {"u": u, "v": v}, dps)
        return precision.as_result(self.backend.space.inner(u, v).reshape(batch))

    @within_memory
    def exp(self, p: Any, v: Any, *, dps: int | None = None) -> Array:
        """Return the end of the geodesic that leaves p with velocity v."""
        (p, v), batch = self.backend.read_with_tangents(p, {"v": v}, dps)
        self.backend.limit_length(v, batch, dps)
        with _indexed(batch):
            return self.backend.write(
                self.backend.model(dps).geodesics.exp(p, v) if len(p) else p, batch
            )

    @within_memory
    def transport(self, p: Any, v: Any, w: Any, *, dps: int | None = None) -> Array:
        """Return the parallel transport of w along exp(p, tv), from t = 0 to 1."""
        (p, v, w), batch = self.backend.read_with_tangents(p, {"v": v, "w": w}, dps)
        self.backend.limit_length(v, batch, dps)
        with _indexed(batch):
            carried = self.backend.model(dps).geodesics.transport(p, v, w) if len(p) else w
        return self.backend.write(carried, batch)

    @within_memory
    def log(self, p: Any, q: Any, *, dps: int | None = None) -> Array:
        """Return the velocity of the shortest geodesic from p to q. A tie raises."""
        shortest, batch = self._shortest(p, q, dps)
        self.backend.require_found(
            shortest.outcome, batch, "the shortest geodesic from p to q", "the cut locus"
        )
        return self.backend.write(shortest.velocity, batch)

    @within_memory
    def dist(self, p: Any, q: Any, *, dps: int | None = None) -> Any:
        """Return the geodesic distance, which is infinite between components."""
        (_, length, outcome), batch = self._shortest(p, q, dps)
        known = np.where(outcome == Outcome.UNKNOWN, outcome, Outcome.FOUND)
        self.backend.require_found(known, batch, "the shortest geodesic from p to q")
        return precision.as_result(length.reshape(batch))

    @within_memory
    def frechet_mean(
        self, points: Any, weights: Any = None, *, start: Any = None, dps: int | None = None
    ) -> Array:
        """Return the point that minimises the weighted sum of squared distances to the points.

        The minimum is exact on circles and flat tori, and proved for data in one cluster. For
        other data it is one that several independent starts reach, and that further ones do not
        better.

        Parameters
        ----------
        points : array_like, shape (..., n, *shape)
            The data. The mean is over the last batch axis.
        weights : array_like, shape (..., n), optional
            Relative weights, which are equal by default.
        start : array_like, shape (..., *shape), optional
            Asks for the local minimum to which a descent from this point leads.
        dps : int, optional
            The digits of the result. Rival minima are compared in float64.

        Raises
        ------
        NotUnique
            If several points tie.
        NotConverged
            If the data are so dispersed that the search does not settle on one minimum.

        Examples
        --------
        >>> from symgeo import Sphere
        >>> points = [[1, 0], [0, 1], [-0.6, -0.8]]
        >>> Sphere(2).frechet_mean(points).round(3)
        array([ 0.977, -0.213])
        >>> Sphere(2).frechet_mean(points, start=[0, 1]).round(3)
        array([-0.304,  0.953])
        """
        data, batch = self.backend.read_points(points, "points", dps)
        if not batch or not batch[-1]:
            raise SymgeoError("points must have a batch axis with at least one point on it")
        given = 1 if weights is None else weights
        given = shares(read_weights(given, "weights", precision.context(dps), batch))
        if not len(data):
            return self.backend.write(data, batch[:-1])
        given = given.reshape(-1, batch[-1])
        data = data.reshape(*given.shape, *data.shape[1:])
        if start is not None:
            (start, _), common = broadcast(
                self.backend.read_points(start, "start", dps), (given, batch[:-1])
            )
            if common != batch[:-1]:
                message = f"start must be one point for each mean, {batch[:-1]}, not {common}"
                raise SymgeoError(message, argument="start")
        means, outcome = self._mean(self.backend.model(dps), data, given, start)
        self.backend.require_found(
            outcome, batch[:-1], "the Fréchet mean of the points", argument="points"
        )
        return self.backend.write(means, batch[:-1])

    def _mean(
        self, model: Model, data: Array, weights: Array, starts: Array | None
    ) -> tuple[Array, Array]:
        return frechet_mean(model, data, weights, starts)

    @within_memory
    def random_point(self, size: Size = None, *, rng: Seed = None) -> Array:
        """Return points that are uniform in volume."""
        model, (count, batch, rng) = (
            self.backend.model(),
            sampling(size, rng, self.backend.space.entries),
        )
        return self.backend.write(model.random(count, rng), batch)

    @within_memory
    def random_noise(self, size: Size = None, *, rng: Seed = None) -> Array:
        """Return vectors that are standard normal in an orthonormal basis of the ambient space."""
        model, (count, batch, rng) = (
            self.backend.model(),
            sampling(size, rng, self.backend.space.entries),
        )
        return self.backend.write(model.space.noise(count, rng), batch)

    def _shortest(self, p: Any, q: Any, dps: int | None) -> tuple[Shortest, Shape]:
        (p, q), batch = broadcast(
            self.backend.read_points(p, "p", dps), self.backend.read_points(q, "q", dps)
        )
        if not len(p):
            return Shortest(p, np.zeros(0), np.zeros(0, dtype=bool)), batch
        return self.backend.model(dps).geodesics.shortest(p, q), batch


@contextmanager
def _indexed(batch: Shape) -> Iterator[None]:
    """Turn the flat index of a model's error into an index of the caller's batch."""
    try:
        yield
    except SymgeoError as error:
        good = np.arange(np.prod(batch)) != error.index
        require(good, batch, error.reason, type(error), error.argument)
        raise
