"""What a manifold supplies to the numerical code that all manifolds share.

A `Model` computes on batches that are already checked: arrays of shape (items, rows, columns), in
float64 or in mpmath. It raises for no item, but gives an `Outcome` for each. Where an answer can
only be unique or tied, the outcomes are booleans, and True is equal to `Outcome.FOUND`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from symgeo._core import Array, Space, linalg, precision
from symgeo._solvers import Outcome
from symgeo.errors import LimitExceeded
from symgeo.manifolds.curvature import Geometry

MAX_TRACED_ENTRIES = 5000
"""A trace takes one pass for each real entry of a point."""
MODERATE = 1e-100, 1e100
"""Squared norms in this range need no rescaling: their products neither overflow nor vanish."""

Derivatives = Callable[[Array, int], list[Array]]
"""From columns of variables and an order, some functions and their partial derivatives up to it."""
Kernel = Callable[..., tuple[Array, Array]]
"""A fast path on batches in float64. It gives its results, and says which of them are good."""


class ArrayGeometry(Geometry):
    """A `Geometry` at each point of a batch."""

    def __init__(self, space: Space, point: Array) -> None:
        self.space, self.point = space, point

    def inner(self, y: Array, z: Array) -> Array:
        return self.space.inner(y, z)

    def trace(self, quadratic: Callable[[Array], Array]) -> Any:
        return sum(map(quadratic, self.axes))

    @property
    def axes(self) -> Iterable[Array]:
        """Tangent vectors that sum like an orthonormal basis: projections of an ambient one."""
        if self.space.entries > MAX_TRACED_ENTRIES:
            raise LimitExceeded(
                f"a point has more real entries than the limit of {MAX_TRACED_ENTRIES} for this"
            )
        basis = self.space.basis(precision.context_of(self.point))
        return (self.tangent(unit[None]) for unit in basis)


class Frame(Protocol):
    """Tangent axes at each point of a batch. Vectors are real columns, with the items last."""

    x: Array
    """The real coordinates of the points."""

    @property
    def variables(self) -> Array:
        """The values there of the manifold's variables."""

    @property
    def form(self) -> Array:
        """The second fundamental form on each pair of axes."""

    def along(self, z: Array) -> Array:
        """Return the components of ambient vectors along the axes."""

    def gradient(self, function: Derivatives) -> tuple[Array, Array]:
        """Return one function of the variables, and its gradient along the manifold."""

    def jets(self, function: Derivatives, order: int) -> list[Array]:
        """Return functions of the variables, and their covariant derivatives along the axes."""


class Torus(Protocol):
    """A component that is flat and closed, so that means and shortest paths are exact on it."""

    def means(
        self, model: Model, data: Array, weights: Array, starts: Array | None
    ) -> tuple[Array, Array]:
        """Return the Fréchet means and their outcomes, or the local ones that starts lead to."""

    def shortest(self, ends: Array) -> tuple[Array, Outcome]:
        """Return, to ten digits, the velocities with which two points reach their midpoint."""


class Model(ABC):
    """A manifold with concrete sizes, in one precision."""

    max_curvature: float
    """An upper bound κ on |B(u, u)| over unit vectors u. It is 0 only for a whole space."""

    def __init__(self, space: Space, base: Array) -> None:
        self.space, self.base = space, base
        self.coarse: Model = self
        """The same manifold in float64, for searches."""
        self.epsilon = precision.epsilon(base)
        self.size = float(space.norm(base)[0])
        direct = base.dtype != object and space.field != "quaternion"
        self.plain = (space.shape, base.dtype) if direct else None
        """The shape and type of a caller's point that is already in the model's form."""
        self.kernels: Mapping[str, Kernel] = {}
        """Fast paths for "exp", "log" and "dist", which check a caller's batches themselves."""
        self._tori: dict[bool, Torus | None] = {}

    @property
    def reach(self) -> float:
        """About the distance from the manifold within which the nearest point is unique."""
        return 1 / self.max_curvature if self.max_curvature else np.inf

    @abstractmethod
    def nearest(self, x: Array) -> tuple[Array, Array]:
        """Return the nearest points, and an `Outcome` for each."""

    @abstractmethod
    def at(self, p: Array) -> Any:
        """Return the `ArrayGeometry` at points."""

    def flow(self, p: Array, v: Array, w: Array | None = None) -> tuple[Array, Array]:
        """Return exp(p, v) and the transport of w, or of v itself. Only shooting needs this."""
        raise NotImplementedError

    @abstractmethod
    def random(self, count: int, rng: np.random.Generator) -> Array:
        """Return points that are uniform in volume."""

    def project(self, x: Array) -> tuple[Array, Array]:
        """Return the nearest points and their outcomes, for input of any magnitude."""
        return self.nearest(x)

    def project_plain(self, x: Array) -> Array | None:
        """Return the nearest point to one `plain` array, or None if it needs the full checks."""
        if x.ndim != 2 or not MODERATE[0] < abs(np.vdot(x, x)) < MODERATE[1]:
            return None
        point, outcome = self.nearest(x[None])
        return point[0] if outcome.item() == Outcome.FOUND else None

    def tangent(self, p: Array, z: Array) -> Array:
        """Return the tangential part of z."""
        return self.at(p).tangent(z)

    def tangent_basis(self, p: Array) -> Array:
        """Return a tangent basis at one point, orthonormal under the Frobenius product."""
        units = self.space.basis() / self.space.block**0.5
        projector = linalg.reals(self.tangent(p, units)) @ linalg.reals(units).T
        return np.tensordot(linalg.projector_range(projector), units, 1)

    def toward(self, p: Array, x: Array) -> Array:
        """Return a point near x, cheaply and with no guarantee. The point p is a hint."""
        return self.nearest(x)[0]

    def plainly_on(self, p: Array) -> Array:
        """Say which points a quick test shows to be on the manifold, to rounding."""
        return np.zeros(len(p), dtype=bool)

    def component(self, p: Array) -> Array:
        """Return a label for the connected component of each point."""
        return np.zeros(len(p), dtype=bool)

    def torus(self, point: Array) -> Torus | None:
        """Return the component of a point as a circle or a flat torus, or None if it is not one."""
        model, point = self.coarse, point.astype(self.coarse.base.dtype)
        if (label := bool(model.component(point)[0])) not in model._tori:
            model._tori[label] = model._find_torus(point)
        return model._tori[label]

    def _find_torus(self, point: Array) -> Torus | None:
        return None

    @property
    @abstractmethod
    def geodesics(self) -> Geodesics:
        """The way in which this manifold's geodesics are found."""


class Shortest(NamedTuple):
    """Shortest geodesics. The length also holds where the outcome is TIED or APART."""

    velocity: Array
    length: Array
    outcome: Array


class Geodesics(ABC):
    """The geodesics of the induced metric."""

    max_turn = 1e6
    """The limit on κ times the length of a geodesic."""
    cheap = True
    """Whether a logarithm costs the same at any distance."""
    great_circles = False
    """Whether the manifold is a round sphere."""

    def __init__(self, model: Model) -> None:
        self.model, self.space = model, model.space

    @abstractmethod
    def exp(self, p: Array, v: Array) -> Array:
        """Return the end of the geodesic from p with velocity v."""

    @abstractmethod
    def transport(self, p: Array, v: Array, w: Array) -> Array:
        """Carry w along that geodesic."""

    @abstractmethod
    def connect(self, p: Array, q: Array) -> Shortest:
        """Return the shortest geodesics between points of one component."""

    def shortest(self, p: Array, q: Array) -> Shortest:
        """Return the shortest geodesics between any points."""
        apart = self.model.component(p) != self.model.component(q)
        if not apart.any():
            return self.connect(p, q)
        velocity, length, outcome = self.connect(p, np.where(apart[:, None, None], p, q))
        outcome = np.where(apart, Outcome.APART, outcome)
        return Shortest(velocity, np.where(apart, np.inf, length), outcome)
