"""`Backend`: the way from callers' arrays to a manifold's numerical model, and back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import sympy

from symgeo._core import (
    Array,
    Context,
    Numbers,
    Shape,
    Space,
    broadcast,
    points,
    precision,
    to_float64,
)
from symgeo._solvers import Outcome, require_found
from symgeo.errors import LimitExceeded, SymgeoError, require, require_numbers
from symgeo.manifolds import real_coordinates
from symgeo.manifolds.ambient_frame import AmbientFrame
from symgeo.manifolds.model import Frame, Model

MAX_ENTRIES = 4_000_000
"""The most real entries of a point in numerical work."""
MAX_VARIABLES = 2500
"""The most real entries of a point that is written in symbols."""
MAX_LENGTH = 1e150
"""The longest tangent vector. Its square must not overflow."""
EXACTLY_ON = 4096
"""A point within this many rounding units of the manifold is used as it is."""
KERNEL_ITEMS = 20
"""A batch of more items than this repays the many numpy calls of a model's kernel."""


class Sized(Protocol):
    """What a backend needs to know of its manifold."""

    @property
    def dim(self) -> int | sympy.Expr: ...
    @property
    def free_symbols(self) -> set[sympy.Symbol]: ...


class Backend:
    """A manifold's ambient space, its symbolic point, its models, and the checks of their input.

    A *batch* is an array of shape (items, rows, columns). It travels with the shape of the batch
    axes that the caller gave.
    """

    def __init__(
        self,
        manifold: Sized,
        space: Space,
        build_model: Callable[[Context], Model],
        whole_space: bool = False,
    ) -> None:
        self.manifold, self.space, self._build_model = manifold, space, build_model
        self.whole_space = whole_space
        """Whether every point of the ambient space is on the manifold."""
        self._models: dict[Context, Model] = {}

    @cached_property
    def real_coordinates(self) -> list[sympy.Expr]:
        """The real coordinates of a general point, as expressions in `symbols`."""
        if sympy.Tuple(*self.space.sizes).free_symbols:
            raise SymgeoError(f"{self.manifold!r} needs numbers for its sizes to have variables")
        self.limit(self.space.entries, "real entries", MAX_VARIABLES, "variables")
        return real_coordinates.generic(self.space)

    @cached_property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        """The distinct symbols among the manifold's variables."""
        return tuple(dict.fromkeys(x for y in self.real_coordinates for x in y.free_symbols))

    @cached_property
    def places(self) -> list[int]:
        """The index of the real coordinate at which each of the `symbols` first stands."""
        places = {entry: i for i, entry in reversed(list(enumerate(self.real_coordinates)))}
        return [places[x] for x in self.symbols]

    def in_variables(self, expr: Any) -> Any:
        """Read the symbols that are named like the manifold's own as those."""
        known = {symbol.name: symbol for symbol in (*self.symbols, *self.manifold.free_symbols)}

        def renamed(x: sympy.Expr) -> sympy.Expr:
            return x.xreplace({s: known[s.name] for s in x.free_symbols if s.name in known})

        return np.frompyfunc(renamed, 1, 1)(expr)

    def frame(self, geometry: Any) -> Frame:
        """Return the axes of a model's geometry, along which functions are differentiated."""
        return AmbientFrame(geometry, self.manifold.dim, self.places)

    def frame_at(self, points: Array, dps: int | None = None) -> Frame:
        """Return the axes at a batch of points."""
        return self.frame(self.model(dps).at(points))

    def model(self, dps: int | None = None) -> Model:
        """Return the numerical model, in float64 or with so many digits."""
        ctx = None if dps is None else precision.context(dps)
        if ctx not in self._models:
            require_numbers(self.manifold, self.manifold.free_symbols)
            self.limit(self.space.entries, "real entries", MAX_ENTRIES, "numerical work")
            model = self._build_model(ctx)
            model.coarse = model if ctx is None else self.model()
            self._models[ctx] = model
        return self._models[ctx]

    def write(self, x: Array, batch: Shape) -> Array:
        """Return a model's batch as a caller's array."""
        return precision.as_result(self.space.unpack(self.space.symmetrise(x), batch))

    def require_found(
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

    def limit(self, count: int, what: str, most: int, purpose: str) -> None:
        """Raise if the manifold has too many of something for a purpose."""
        if count > most:
            name = type(self.manifold).__name__
            raise LimitExceeded(
                f"{name} has {count} {what}, past the limit of {most} for {purpose}"
            )

    def tolerance(self) -> float:
        """Return how far from the manifold rounding may have moved a point."""
        model = self.model()
        return points.tolerance(self.space.entries, model.reach, model.size)

    def read_points(self, value: Numbers, name: str, dps: int | None = None) -> tuple[Array, Shape]:
        """Read points, and project those that rounding has moved."""
        model = self.model(dps)
        p, batch = self.space.read(value, name, precision.context(dps))
        with np.errstate(all="ignore"):
            if not len(p) or not len(doubtful := np.flatnonzero(~model.plainly_on(p))):
                return p, batch
            nearest, defect = model.project(p[doubtful])[0], np.zeros(len(p))
            defect[doubtful] = to_float64(self.space.norm(nearest - p[doubtful]))
        if (moved := ~(defect <= EXACTLY_ON * model.epsilon * model.size)).any():
            points.require_near(defect, self.tolerance(), batch, name, f"on {self.manifold!r}")
            p = p.copy()
            p[moved] = nearest[moved[doubtful]]
        return p, batch

    def read_with_tangents(
        self, p: Numbers, vectors: Mapping[str, Numbers], dps: int | None
    ) -> tuple[list[Array], Shape]:
        """Read points and named tangent vectors at them, as batches of one length."""
        given = (self.space.read(v, name, precision.context(dps)) for name, v in vectors.items())
        arrays, batch = broadcast(self.read_points(p, "p", dps), *given)
        for i, name in enumerate(vectors if len(arrays[0]) else (), 1):
            arrays[i] = self.tangents(arrays[0], arrays[i], name, batch, dps)
        return arrays, batch

    def tangents(
        self, p: Array, v: Array, name: str, batch: Shape, dps: int | None = None
    ) -> Array:
        """Check that vectors are tangent, and remove the normal part that rounding has left."""
        model = self.model(dps)
        with np.errstate(all="ignore"):
            length = to_float64(self.space.norm(v))
        too_long = f"{name} is longer than the limit of 1e150"
        require(length < MAX_LENGTH, batch, too_long, LimitExceeded, name)
        tangent = model.tangent(p, v)
        defect = to_float64(self.space.norm(v - tangent))
        if (defect > 1e-9 * length).any():  # A smaller normal part is within any tolerance.
            # An error δ in the point tilts its tangent space by up to 2κδ.
            tolerance = self.tolerance() * (1 + 2 * length * model.max_curvature)
            require(
                defect <= tolerance,
                batch,
                lambda i: (
                    f"{name} is not tangent at p: its normal part has norm {defect[i]:.3g}, "
                    f"and the tolerance is {tolerance[i]:.3g}"
                ),
                argument=name,
            )
        return tangent

    def limit_length(self, v: Array, batch: Shape, dps: int | None = None) -> None:
        """Raise for a velocity whose geodesic is too long to follow."""
        model = self.model(dps)
        limit = model.geodesics.max_turn / model.max_curvature if model.max_curvature else np.inf
        message = f"v is longer than {limit:.3g}, the limit for a geodesic of {self.manifold!r}"
        require(to_float64(self.space.norm(v)) <= limit, batch, message, LimitExceeded, "v")

    def accelerated(
        self, name: str, general: Callable[..., Array], a: Any, b: Any, dps: int | None
    ) -> Array:
        """Return ``general(a, b, dps)``, but use the model's kernel of that name where it can."""
        model, shape = self.model(dps), self.space.shape
        if (
            name in model.kernels
            and all(
                type(x) is np.ndarray and (x.shape[-2:], x.dtype) == model.plain for x in (a, b)
            )
            and max(a.size, b.size) > KERNEL_ITEMS * self.space.entries
        ):
            (first, second), batch = broadcast(
                *((x.reshape(-1, *shape), x.shape[:-2]) for x in (a, b))
            )
            with np.errstate(all="ignore"):
                result, good = model.kernels[name](first, second)
            # An error is raised again below, with its index in the whole batch.
            with suppress(SymgeoError):
                if not good.all():
                    result[~good] = general(first[~good], second[~good], dps)
                return result.reshape(batch + result.shape[1:])
        return general(a, b, dps)
