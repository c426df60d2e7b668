"""`Manifold`: the numerical operations that callers see, with all checks of their input."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property

import numpy as np
import sympy

from symgeo._core import (
    Array,
    Numbers,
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
from symgeo.manifolds.model import Shortest

_SHORTEST = "the shortest geodesic from p to q"


@stored_in("symgeo")
class Manifold(ExtrinsicFormulas):
    """A submanifold of a space of vectors or matrices, with the induced metric.

    This is the base class of the orbits, such as `Sphere` and `SO`, of `Euclidean` and of
    `Embedded`. Its curvatures are Formulas, and may hold symbols. Its methods compute on arrays,
    and need numbers for all symbols.

    A point or a tangent vector is an array of the manifold's `shape`. Batch axes lead and
    broadcast. With ``dps``, an operation reads strings and fractions exactly and returns mpmath
    numbers. Points that were rounded, to float32 or to three decimals, are projected before use.

    Attributes
    ----------
    dim : int or sympy.Expr
        The dimension.
    shape : tuple
        The shape of one point.
    variables : sympy.Matrix or sympy.Array
        The symbols in which maps and priors are written.
    base_point : ndarray
        One point of the manifold.

    Examples
    --------
    >>> M = sg.Sphere(3)
    >>> isinstance(M, sg.Manifold), M.dim, M.shape, M.scalar_curvature
    (True, 2, (3,), 2)
    """

    backend: Backend
    """The numerical side of the manifold, for code that extends this package."""

    @property
    @abstractmethod
    def dim(self) -> int | sympy.Expr:
        """The dimension over the real numbers: an int, or an expression in the symbolic sizes."""

    @property
    def embedded(self) -> Submanifold | None:
        """The manifold itself, since its metric is the induced one."""
        return self

    @property
    def chart(self) -> EmbeddedChart | None:
        """The box of coordinates on which the manifold is given, if there is one."""
        return None

    @property
    def shape(self) -> tuple[int | sympy.Expr, ...]:
        """The shape of one point. Quaternions take a last axis of length 4."""
        return self.backend.space.shape

    @cached_property
    def variables(self) -> sympy.ImmutableMatrix | sympy.Array:
        """The symbols in which maps and priors are written, arranged like a point.

        They are real, and a complex entry is a + ib. Quaternions make it an Array, not a Matrix.

        Examples
        --------
        >>> sg.Grassmannian(2, 1).variables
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
    def project(self, x: Numbers, *, dps: int | None = None) -> Array:
        """Return the point of the manifold that is nearest to x.

        The error is estimated at 1e-12 of a point's norm, times the norm of x over the gap that
        makes the answer unique, such as the least singular value on a Stiefel manifold.

        Parameters
        ----------
        x : array_like, shape (..., *shape)
            Points of the ambient space.
        dps : int, optional
            Work in mpmath, and return mpmath numbers with this many digits, up to 200.

        Returns
        -------
        ndarray, shape (..., *shape)
            The nearest points.

        Raises
        ------
        NotUnique
            If several points are equally near, as to the centre of a sphere.
        NotConverged
            If the nearest point has no closed form, and the search for it does not settle.

        Examples
        --------
        >>> sg.SO(2).project([[2, 0], [0, -1]])
        array([[1., 0.],
               [0., 1.]])
        """
        model = self.backend.model(dps)
        plain = type(x) is np.ndarray and (x.shape, x.dtype) == model.plain
        if plain and (point := model.project_plain(x)) is not None:  # type: ignore[arg-type]
            return point
        x, batch = self.backend.space.read(x, "x", precision.context(dps))
        if not len(x):
            return self.backend.write(x, batch)
        point, outcome = model.project(x)
        self.backend.require_found(outcome, batch, "the nearest point to x", argument="x")
        return self.backend.write(point, batch)

    @within_memory
    def tangent_project(self, p: Numbers, z: Numbers, *, dps: int | None = None) -> Array:
        """Return the orthogonal projection of z onto the tangent space at p.

        Parameters
        ----------
        p : array_like, shape (..., *shape)
            Points of the manifold.
        z : array_like, shape (..., *shape)
            Any vectors of the ambient space.
        dps : int, optional
            Work in mpmath, and return mpmath numbers with this many digits, up to 200.

        Returns
        -------
        ndarray, shape (..., *shape)
            Tangent vectors at p, with an estimated error of 1e-12 of the norm of z.

        Raises
        ------
        SymgeoError
            If p is not on the manifold.

        Examples
        --------
        >>> sg.Sphere(3).tangent_project([0, 0, 1], [1, 2, 3])
        array([1., 2., 0.])
        """
        ambient = self.backend.space.read(z, "z", precision.context(dps))
        (p, z), batch = broadcast(self.backend.read_points(p, "p", dps), ambient)
        return self.backend.write(self.backend.model(dps).tangent(p, z) if len(p) else z, batch)

    @within_memory
    def inner(self, p: Numbers, u: Numbers, v: Numbers, *, dps: int | None = None) -> Real:
        """Return the inner product Re tr(u*v) of two tangent vectors at p.

        Parameters
        ----------
        p : array_like, shape (..., *shape)
            Points of the manifold.
        u, v : array_like, shape (..., *shape)
            Tangent vectors at p.
        dps : int, optional
            Work in mpmath, and return mpmath numbers with this many digits, up to 200.

        Returns
        -------
        float or ndarray, shape (...)
            The inner products.

        Raises
        ------
        SymgeoError
            If p is not on the manifold, or a vector is not tangent there.

        Examples
        --------
        >>> sg.Sphere(3).inner([0, 0, 1], [1, 2, 0], [3, 4, 0])
        11.0
        """
        (_, u, v), batch = self.backend.read_with_tangents(p, {"u": u, "v": v}, dps)
        return precision.as_result(self.backend.space.inner(u, v).reshape(batch))

    @within_memory
    def exp(self, p: Numbers, v: Numbers, *, dps: int | None = None) -> Array:
        """Return the exponential map: the end of the geodesic that leaves p with velocity v.

        On a group that is p·expm(p*v). Where there is no closed form, the geodesic equation is
        integrated. The error is estimated at 1e-12 of a point's norm, for v of moderate length.

        Parameters
        ----------
        p : array_like, shape (..., *shape)
            Points of the manifold.
        v : array_like, shape (..., *shape)
            Tangent vectors at p. The geodesic is as long as v.
        dps : int, optional
            Work in mpmath, and return mpmath numbers with this many digits, up to 200.

        Returns
        -------
        ndarray, shape (..., *shape)
            Points of the manifold.

        Raises
        ------
        LimitExceeded
            If the geodesic is too long to follow. On an orbit the limit is 10⁶ times its least
            radius of curvature, or 2000 times if its logarithm has no closed form.
        SymgeoError
            If p is not on the manifold, v is not tangent there, or the geodesic leaves a chart.

        Examples
        --------
        >>> sg.Sphere(2).exp([1, 0], [0, np.pi / 3]).round(3)
        array([0.5  , 0.866])
        """
        return self.backend.accelerated("exp", self._exp, p, v, dps)

    @within_memory
    def transport(self, p: Numbers, v: Numbers, w: Numbers, *, dps: int | None = None) -> Array:
        """Return the parallel transport of w along the geodesic exp(p, tv), from t = 0 to 1.

        Parameters
        ----------
        p : array_like, shape (..., *shape)
            Points of the manifold.
        v : array_like, shape (..., *shape)
            The velocities of the geodesics, which are tangent at p.
        w : array_like, shape (..., *shape)
            The tangent vectors at p that are to be carried.
        dps : int, optional
            Work in mpmath, and return mpmath numbers with this many digits, up to 200.

        Returns
        -------
        ndarray, shape (..., *shape)
            Tangent vectors at exp(p, v). Their error is estimated at 1e-12 of the norm of w, for
            v of moderate length.

        Raises
        ------
        LimitExceeded
            If the geodesic is too long to follow, as in `exp`.
        SymgeoError
            If p is not on the manifold, v or w is not tangent, or the geodesic leaves a chart.

        Examples
        --------
        >>> sg.Sphere(2).transport([1, 0], [0, np.pi / 3], [0, 1]).round(3)
        array([-0.866,  0.5  ])
        """
        return self._along_geodesic("transport", p, {"v": v, "w": w}, dps)

    @within_memory
    def log(self, p: Numbers, q: Numbers, *, dps: int | None = None) -> Array:
        """Return the logarithm map: the velocity at p of the shortest geodesic to q.

        Where there is no closed form, the geodesic is found by shooting. It is proved to be the
        shortest if it is shorter than π times the least radius of curvature, and otherwise comes
        from a search over paths. The error is estimated at 1e-12 of a point's norm, and grows as
        one over the distance of q from the cut locus of p.

        Parameters
        ----------
        p, q : array_like, shape (..., *shape)
            Points of the manifold.
        dps : int, optional
            Work in mpmath, and return mpmath numbers with this many digits, up to 200.

        Returns
        -------
        ndarray, shape (..., *shape)
            The shortest tangent vectors v at p for which exp(p, v) is q.

        Raises
        ------
        NotUnique
            If several geodesics are equally short, as between the poles of a sphere.
        NotConverged
            If the search for the shortest does not settle.
        SymgeoError
            If a point is not on the manifold, or the two lie in different components.

        Examples
        --------
        >>> sg.Sphere(2).log([1, 0], [0, 1]).round(3)
        array([0.   , 1.571])
        """
        return self.backend.accelerated("log", self._log, p, q, dps)

    @within_memory
    def dist(self, p: Numbers, q: Numbers, *, dps: int | None = None) -> Real:
        """Return the geodesic distance: the length of a shortest path on the manifold.

        It is the norm of `log`, but is also defined where several paths tie. The error is
        estimated at 1e-12 of a point's norm, and points 1e-9 apart keep six digits.

        Parameters
        ----------
        p, q : array_like, shape (..., *shape)
            Points of the manifold.
        dps : int, optional
            Work in mpmath, and return mpmath numbers with this many digits, up to 200.

        Returns
        -------
        float or ndarray, shape (...)
            The distances, which are infinite between different components.

        Raises
        ------
        NotConverged
            If there is no closed form, and the search for the shortest path does not settle.
        SymgeoError
            If a point is not on the manifold.

        Examples
        --------
        >>> sg.Sphere(3).dist([0, 0, 1], [[1, 0, 0], [0, 0, -1]]).round(3)
        array([1.571, 3.142])
        """
        return self.backend.accelerated("dist", self._dist, p, q, dps)

    @within_memory
    def frechet_mean(
        self,
        points: Numbers,
        weights: Numbers | None = None,
        *,
        start: Numbers | None = None,
        dps: int | None = None,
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

        Returns
        -------
        ndarray, shape (..., *shape)
            The means.

        Raises
        ------
        NotUnique
            If several points tie.
        NotConverged
            If the data are so dispersed that the search does not settle on one minimum.
        SymgeoError
            If a point is not on the manifold, or the points lie in different components.

        Examples
        --------
        >>> points = [[1, 0], [0, 1], [-0.6, -0.8]]
        >>> sg.Sphere(2).frechet_mean(points).round(3)
        array([ 0.977, -0.213])
        >>> sg.Sphere(2).frechet_mean(points, start=[0, 1]).round(3)
        array([-0.304,  0.953])
        """
        data, batch = self.backend.read_points(points, "points", dps)
        if not batch or not batch[-1]:
            raise SymgeoError("points must have a batch axis with a point on it", argument="points")
        given = 1 if weights is None else weights
        given = shares(read_weights(given, "weights", precision.context(dps), batch))
        if not len(data):
            return self.backend.write(data, batch[:-1])
        given = given.reshape(-1, batch[-1])
        data = data.reshape(*given.shape, *data.shape[1:])
        if start is not None:
            starts = self.backend.read_points(start, "start", dps)
            (start, _), common = broadcast(starts, (given, batch[:-1]))
            if common != batch[:-1]:
                message = f"start must be one point for each mean, {batch[:-1]}, not {common}"
                raise SymgeoError(message, argument="start")
        means, outcome = frechet_mean(self.backend.model(dps), data, given, start)
        self.backend.require_found(
            outcome, batch[:-1], "the Fréchet mean of the points", argument="points"
        )
        return self.backend.write(means, batch[:-1])

    @within_memory
    def random_point(self, size: Size = None, *, rng: Seed = None) -> Array:
        """Draw points that are uniform in volume, over all components of the manifold.

        Parameters
        ----------
        size : int or tuple of int, optional
            The shape of the batch. By default there is one draw, without a batch axis.
        rng : numpy.random.Generator or int, optional
            The source of randomness, or a seed.

        Returns
        -------
        ndarray, shape (*size, *shape)
            Independent draws.

        Raises
        ------
        SymgeoError
            If the manifold has no uniform probability, as a Euclidean space has none.

        Examples
        --------
        >>> sg.SO(3).random_point(5, rng=0).shape
        (5, 3, 3)
        """
        model = self.backend.model()
        count, batch, rng = sampling(size, rng, model.space.entries)
        return self.backend.write(model.random(count, rng), batch)

    @within_memory
    def random_noise(self, size: Size = None, *, rng: Seed = None) -> Array:
        """Draw vectors that are standard normal in an orthonormal basis of the ambient space.

        They have the symmetry of that space: on a real Grassmannian they are symmetric matrices.

        Parameters
        ----------
        size : int or tuple of int, optional
            The shape of the batch. By default there is one draw, without a batch axis.
        rng : numpy.random.Generator or int, optional
            The source of randomness, or a seed.

        Returns
        -------
        ndarray, shape (*size, *shape)
            Independent draws.

        Examples
        --------
        >>> z = sg.Grassmannian(3, 1).random_noise(rng=0)
        >>> np.array_equal(z, z.T)
        True
        """
        space = self.backend.model().space
        count, batch, rng = sampling(size, rng, space.entries)
        return self.backend.write(space.noise(count, rng), batch)

    def _along_geodesic(
        self, operation: str, p: Numbers, vectors: dict[str, Numbers], dps: int | None
    ) -> Array:
        """Apply a method of the model's `Geodesics` to a point, a velocity and other vectors."""
        arrays, batch = self.backend.read_with_tangents(p, vectors, dps)
        self.backend.limit_length(arrays[1], batch, dps)
        method = getattr(self.backend.model(dps).geodesics, operation)
        try:
            return self.backend.write(method(*arrays) if len(arrays[0]) else arrays[0], batch)
        except SymgeoError as error:  # Turn a flat index into one of the caller's batch.
            good = np.arange(len(arrays[0])) != error.index
            require(good, batch, error.reason, type(error), error.argument)
            raise

    def _exp(self, p: Numbers, v: Numbers, dps: int | None) -> Array:
        return self._along_geodesic("exp", p, {"v": v}, dps)

    def _log(self, p: Numbers, q: Numbers, dps: int | None) -> Array:
        (velocity, _, outcome), batch = self._shortest(p, q, dps)
        self.backend.require_found(outcome, batch, _SHORTEST, "the cut locus")
        return self.backend.write(velocity, batch)

    def _dist(self, p: Numbers, q: Numbers, dps: int | None) -> Real:
        (_, length, outcome), batch = self._shortest(p, q, dps)
        known = np.where(outcome == Outcome.UNKNOWN, outcome, Outcome.FOUND)
        self.backend.require_found(known, batch, _SHORTEST)
        return precision.as_result(length.reshape(batch))

    def _shortest(self, p: Numbers, q: Numbers, dps: int | None) -> tuple[Shortest, Shape]:
        ends = self.backend.read_points(p, "p", dps), self.backend.read_points(q, "q", dps)
        (p, q), batch = broadcast(*ends)
        if not len(p):
            return Shortest(p, np.zeros(0), np.zeros(0, dtype=bool)), batch
        return self.backend.model(dps).geodesics.shortest(p, q), batch
