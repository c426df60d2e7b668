"""`Manifold`: the numerical operations that callers see, with all checks of their input."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from symgeo._algebra import precision
from symgeo._algebra.precision import ROUNDING, Array, Context, rough
from symgeo._algebra.sampling import Seed as Seed
from symgeo._algebra.sampling import Size as Size
from symgeo._algebra.sampling import sampling
from symgeo._algebra.space import Shape, Space, broadcast
from symgeo._algebra.weights import read_weights, shares
from symgeo._solvers.outcome import Outcome, require_found
from symgeo.errors import SymgeoError, require, within_memory
from symgeo.manifolds import entries
from symgeo.manifolds.curved import Submanifold
from symgeo.manifolds.numeric.ambient import AmbientFrame
from symgeo.manifolds.numeric.geodesics import Shortest
from symgeo.manifolds.numeric.mean import frechet_mean
from symgeo.manifolds.numeric.model import Model

MAX_ENTRIES = 4_000_000


class Manifold(Submanifold):
    """A submanifold of a space of vectors or matrices, with the induced metric.

    Batch axes lead and broadcast. With ``dps``, an operation reads strings and fractions exactly
    and returns mpmath numbers. Points that were rounded, to float32 or to three decimals, are
    projected before use.
    """

    _space: Space
    dim: Any
    """The dimension: an int, or an expression in the symbolic sizes."""

    @abstractmethod
    def _build_model(self, ctx: Context) -> Model:
        """Return the numerical model in a working precision."""

    @property
    def shape(self) -> tuple[Any, ...]:
        """The shape of one point."""
        return self._space.shape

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
        return entries.arranged(self._space, self._spelling)

    @cached_property
    def _spelling(self) -> list[sympy.Expr]:
        """The real numbers that spell a point, in terms of the variables."""
        return entries.generic(self._space, repr(self))

    @cached_property
    def _coordinates(self) -> tuple[sympy.Symbol, ...]:
        """The distinct symbols in `variables`."""
        return tuple(dict.fromkeys(x for entry in self._spelling for x in entry.free_symbols))

    @cached_property
    def _free(self) -> list[int]:
        """The place in the spelling at which each of those first stands."""
        places = {entry: i for i, entry in reversed(list(enumerate(self._spelling)))}
        return [places[x] for x in self._coordinates]

    def _take_coordinates(self, symbols: dict[str, Any]) -> dict[str, Any]:
        """Remove and return the arguments that name a point by its coordinates in a chart."""
        return {}

    def _frame(self, geometry: Any) -> Any:
        """Return the axes of a numerical geometry, along which functions are differentiated."""
        return AmbientFrame(geometry, self.dim, self._free)

    @cached_property
    def _models(self) -> dict[Context, Model]:
        return {}

    def _model(self, dps: int | None = None) -> Model:
        ctx = None if dps is None else precision.context(dps)
        if ctx not in self._models:
            if symbols := sorted(map(str, self.free_symbols)):
                raise SymgeoError(f"{self!r} needs a number for {', '.join(symbols)} to do this")
            if self._space.entries > MAX_ENTRIES:
                raise SymgeoError(
                    f"a point of {self!r} has more real entries than the limit of {MAX_ENTRIES}"
                )
            model = self._build_model(ctx)
            model.coarse = model if ctx is None else self._model()
            self._models[ctx] = model
        return self._models[ctx]

    @property
    def base_point(self) -> Array:
        """The point at which the manifold is declared."""
        return self._space.unpack(self._model().base, ()).copy()

    @within_memory
    def project(self, x: Any, *, dps: int | None = None) -> Array:
        """Return the nearest point to x, or raise if there are several.

        >>> from symgeo import SO
        >>> SO(2).project([[2, 0], [0, -1]])
        array([[1., 0.],
               [0., 1.]])
        """
        model = self._model(dps)
        # One ordinary matrix needs no conversion, and its norm shows that it is finite.
        if (
            type(x) is np.ndarray
            and (x.shape, x.dtype) == model.plain
            and 1e-100 < abs(np.vdot(x, x)) < 1e100
        ):
            point, outcome = model.nearest(x[None])
            if outcome.item() == Outcome.FOUND:
                return point[0]
        x, batch = self._space.read(x, "x", precision.context(dps))
        if not len(x):
            return self._result(x, batch)
        point, outcome = model.project(x)
        self._settle(outcome, batch, "the nearest point to x", argument="x")
        return self._result(point, batch)

    @within_memory
    def tangent_project(self, p: Any, z: Any, *, dps: int | None = None) -> Array:
        """Return the part of z that is tangent at p."""
        ambient = self._space.read(z, "z", precision.context(dps))
        (p, z), batch = broadcast(self._points(p, "p", dps), ambient)
        return self._result(self._model(dps).tangent(p, z) if len(p) else z, batch)

    @within_memory
    def exp(self, p: Any, v: Any, *, dps: int | None = None) -> Array:
        """Return the end of the geodesic that leaves p with velocity v."""
        (p, v), batch = self._with_tangents(p, {"v": v}, dps)
        self._limit_length(v, batch, dps)
        with _indexed(batch):
            return self._result(self._model(dps).geodesics.exp(p, v) if len(p) else p, batch)

    @within_memory
    def transport(self, p: Any, v: Any, w: Any, *, dps: int | None = None) -> Array:
        """Return the parallel transport of w along exp(p, tv), from t = 0 to 1."""
        (p, v, w), batch = self._with_tangents(p, {"v": v, "w": w}, dps)
        self._limit_length(v, batch, dps)
        with _indexed(batch):
            carried = self._model(dps).geodesics.transport(p, v, w) if len(p) else w
        return self._result(carried, batch)

    @within_memory
    def log(self, p: Any, q: Any, *, dps: int | None = None) -> Array:
        """Return the velocity of the shortest geodesic from p to q. A tie raises."""
        shortest, batch = self._shortest(p, q, dps)
        self._settle(shortest.outcome, batch, "the shortest geodesic from p to q", "the cut locus")
        return self._result(shortest.velocity, batch)

    @within_memory
    def dist(self, p: Any, q: Any, *, dps: int | None = None) -> Any:
        """Return the geodesic distance, which is infinite between components."""
        (_, length, outcome), batch = self._shortest(p, q, dps)
        known = np.where(outcome == Outcome.UNKNOWN, outcome, Outcome.FOUND)
        self._settle(known, batch, "the shortest geodesic from p to q")
        return precision.publish(length.reshape(batch))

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
        data, batch = self._points(points, "points", dps)
        if not batch or not batch[-1]:
            raise SymgeoError("points must have a batch axis with at least one point on it")
        given = 1 if weights is None else weights
        given = shares(read_weights(given, "weights", precision.context(dps), batch))
        if not len(data):
            return self._result(data, batch[:-1])
        given = given.reshape(-1, batch[-1])
        data = data.reshape(*given.shape, *data.shape[1:])
        if start is not None:
            (start, _), common = broadcast(self._points(start, "start", dps), (given, batch[:-1]))
            if common != batch[:-1]:
                message = f"start must be one point for each mean, {batch[:-1]}, not {common}"
                raise SymgeoError(message, argument="start")
        means, outcome = self._mean(self._model(dps), data, given, start)
        self._settle(outcome, batch[:-1], "the Fréchet mean of the points", argument="points")
        return self._result(means, batch[:-1])

    def _mean(
        self, model: Model, data: Array, weights: Array, starts: Array | None
    ) -> tuple[Array, Array]:
        return frechet_mean(model, data, weights, starts)

    @within_memory
    def random_point(self, size: Size = None, *, rng: Seed = None) -> Array:
        """Return points that are uniform in volume."""
        model, (count, batch, rng) = self._model(), self._sampling(size, rng)
        return self._result(model.random(count, rng), batch)

    @within_memory
    def random_noise(self, size: Size = None, *, rng: Seed = None) -> Array:
        """Return vectors that are standard normal in an orthonormal basis of the ambient space."""
        model, (count, batch, rng) = self._model(), self._sampling(size, rng)
        return self._result(model.space.noise(count, rng), batch)

    def _sampling(self, size: Any, rng: Seed) -> tuple[int, Shape, np.random.Generator]:
        return sampling(size, rng, self._space.entries)

    def _result(self, x: Array, batch: Shape) -> Array:
        return precision.publish(self._space.unpack(self._space.symmetrise(x), batch))

    def _settle(
        self, outcome: Array, batch: Shape, subject: str, tie: str = "", argument: str | None = None
    ) -> None:
        """Raise for the first item whose search did not end with one certain answer."""
        reasons = {
            Outcome.TIED: f"{subject} is not unique" + (f": q is on {tie} of p" if tie else ""),
            Outcome.APART: f"{subject} does not exist: they lie in different components",
            Outcome.UNKNOWN: f"{subject} could not be established: the input is beyond the radius "
            "within which an answer is known to be right, and the bounded search did not settle it",
        }
        require_found(outcome, batch, reasons, argument)

    def _tolerance(self) -> float:
        """Return how far from the manifold rounding may have moved a point."""
        model = self._model()
        return min(ROUNDING * self._space.entries**0.5, model.reach / 20) + 2e-7 * model.size

    def _points(self, value: Any, name: str, dps: int | None) -> tuple[Array, Shape]:
        """Read points, and project those that rounding has moved."""
        model = self._model(dps)
        p, batch = self._space.read(value, name, precision.context(dps))
        with np.errstate(all="ignore"):
            if not len(p) or not len(doubtful := np.flatnonzero(~model.plainly_on(p))):
                return p, batch
            nearest, defect = model.project(p[doubtful])[0], np.zeros(len(p))
            defect[doubtful] = rough(self._space.norm(nearest - p[doubtful]))
        if (moved := ~(defect <= 4096 * model.epsilon * model.size)).any():
            tolerance = self._tolerance()
            require(
                defect <= tolerance,
                batch,
                lambda i: (
                    f"{name} is not on {self!r}: it lies {defect[i]:.3g} from the manifold, "
                    f"and the tolerance is {tolerance:.3g}"
                ),
            )
            p = p.copy()
            p[moved] = nearest[moved[doubtful]]
        return p, batch

    def _with_tangents(
        self, p: Any, vectors: Mapping[str, Any], dps: int | None
    ) -> tuple[list[Array], Shape]:
        """Read points and named tangent vectors at them, as batches of one length."""
        points, ctx = self._points(p, "p", dps), precision.context(dps)
        given = (self._space.read(v, name, ctx) for name, v in vectors.items())
        (p, *arrays), batch = broadcast(points, *given)
        if len(p):
            named = zip(arrays, vectors, strict=True)
            arrays = [self._tangents(p, v, name, batch, dps) for v, name in named]
        return [p, *arrays], batch

    def _tangents(self, p: Array, v: Array, name: str, batch: Shape, dps: int | None) -> Array:
        """Check that vectors are tangent, and remove the normal part that rounding has left."""
        model = self._model(dps)
        with np.errstate(all="ignore"):
            length = rough(self._space.norm(v))
        require(length < 1e150, batch, f"{name} is longer than the limit of 1e150")
        tangent = model.tangent(p, v)
        defect = rough(self._space.norm(v - tangent))
        if (defect > 1e-9 * length).any():
            tolerance = self._tolerance() * (1 + 2 * length * model.curvature)
            require(
                defect <= tolerance,
                batch,
                lambda i: (
                    f"{name} is not tangent at p: its normal part has norm {defect[i]:.3g}, "
                    f"and the tolerance is {tolerance[i]:.3g}"
                ),
            )
        return tangent

    def _limit_length(self, v: Array, batch: Shape, dps: int | None) -> None:
        model = self._model(dps)
        limit = model.geodesics.max_turn / model.curvature
        message = f"v is longer than {limit:.3g}, the limit for a geodesic of {self!r}"
        require(rough(self._space.norm(v)) <= limit, batch, message)

    def _shortest(self, p: Any, q: Any, dps: int | None) -> tuple[Shortest, Shape]:
        (p, q), batch = broadcast(self._points(p, "p", dps), self._points(q, "q", dps))
        if not len(p):
            return Shortest(p, np.zeros(0), np.zeros(0, dtype=bool)), batch
        return self._model(dps).geodesics.shortest(p, q), batch


@contextmanager
def _indexed(batch: Shape) -> Iterator[None]:
    """Turn the flat index of a model's error into an index of the caller's batch."""
    try:
        yield
    except SymgeoError as error:
        good = np.arange(np.prod(batch)) != error.index
        require(good, batch, error.reason, type(error), error.argument)
        raise
