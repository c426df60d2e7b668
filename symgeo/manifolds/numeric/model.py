"""What a manifold supplies to the numerical code that all manifolds share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from symgeo._algebra import linalg, precision
from symgeo._algebra.precision import Array
from symgeo._algebra.space import Space
from symgeo.errors import SymgeoError
from symgeo.manifolds.curvature import Geometry, OrbitGeometry
from symgeo.manifolds.numeric import closed, taylor
from symgeo.manifolds.numeric.geodesics import Geodesics
from symgeo.manifolds.numeric.shooting import Shooting

if TYPE_CHECKING:
    from symgeo.manifolds.tori.torus import Torus

MAX_TRACED_ENTRIES = 5000


class ArrayGeometry(Geometry):
    """A `Geometry` at each point of a batch."""

    space: Space
    point: Array

    def inner(self, y: Array, z: Array) -> Array:
        return self.space.inner(y, z)

    def trace(self, quadratic: Callable[[Array], Any]) -> Any:
        return sum(map(quadratic, self.axes))

    @property
    def axes(self) -> Any:
        """Tangent vectors that sum like an orthonormal basis: the shadows of an ambient one."""
        if self.space.entries > MAX_TRACED_ENTRIES:
            raise SymgeoError(
                f"a point has more real entries than the limit of {MAX_TRACED_ENTRIES} for this"
            )
        basis = self.space.basis(precision.context_of(self.point))
        return (self.tangent(unit[None]) for unit in basis)


class Model(ABC):
    """A manifold with concrete sizes, in one precision."""

    curvature: float
    """An upper bound κ on |B(u, u)| over unit vectors u."""

    def __init__(self, space: Space, base: Array) -> None:
        self.space, self.base = space, base
        self.coarse: Model = self
        """The same manifold in float64, for searches."""
        self.epsilon = precision.epsilon(base)
        self.size = float(space.norm(base)[0])
        self.plain = (
            (space.shape, base.dtype) if base.dtype != object and len(space.shape) == 2 else None
        )
        """The shape and type of a caller's matrix that is already in the model's form."""
        self._tori: dict[bool, Torus | None] = {}

    @property
    def reach(self) -> float:
        """The length on which the manifold bends."""
        return 1 / self.curvature

    @abstractmethod
    def nearest(self, x: Array) -> tuple[Array, Array]:
        """Return the nearest points, and an `Outcome` for each (True counts as FOUND)."""

    @abstractmethod
    def at(self, p: Array) -> Any:
        """Return the `ArrayGeometry` at points."""

    @abstractmethod
    def flow(self, p: Array, v: Array, w: Array | None = None) -> tuple[Array, Array]:
        """Return exp(p, v) and the transport of w, or of v itself, by integration."""

    @abstractmethod
    def random(self, count: int, rng: np.random.Generator) -> Array:
        """Return points that are uniform in volume."""

    def project(self, x: Array) -> tuple[Array, Array]:
        """Like `nearest`, for input of any magnitude."""
        return self.nearest(x)

    def tangent(self, p: Array, z: Array) -> Array:
        """Return the tangential part of z."""
        return self.at(p).tangent(z)

    def tangent_basis(self, p: Array) -> Array:
        """Return a tangent basis at one point, orthonormal under the Frobenius product."""
        units = self.space.basis() / self.space.block**0.5
        projector = linalg.reals(self.tangent(p, units)) @ linalg.reals(units).T
        values, vectors = np.linalg.eigh(projector)
        return np.tensordot(vectors[:, values > 0.5].T, units, 1)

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
        from symgeo.manifolds.tori import torus_through  # It imports the models.

        model, point = self.coarse, point.astype(self.coarse.base.dtype)
        if (label := bool(model.component(point)[0])) not in model._tori:
            model._tori[label] = torus_through(model, point)
        return model._tori[label]

    @cached_property
    def geodesics(self) -> Geodesics:
        """The way in which this manifold's geodesics are found."""
        return Shooting(self)


class OrbitModel(Model):
    """An orbit of a group of linear isometries."""

    unitary_scale: Any = None
    """The number s, if p/s sweeps a totally geodesic set of unitary matrices."""
    special = False
    """Whether those unitary matrices all have the same determinant."""

    def project(self, x: Array) -> tuple[Array, Array]:
        # All points of an orbit have one norm, so the nearest does not depend on the scale of x.
        if x.dtype != object:
            with np.errstate(all="ignore"):
                squares = linalg.dot(x, x)
            if 1e-100 < squares.min() <= squares.max() < 1e100:
                return self.nearest(x)
        return self.nearest(linalg.rescaled(x))

    def flow(self, p: Array, v: Array, w: Array | None = None) -> tuple[Array, Array]:
        return taylor.integrate(self.at, p, v, w)

    def random(self, count: int, rng: np.random.Generator) -> Array:
        # The noise is invariant under the group, and the projection commutes with it.
        return self.nearest(self.space.noise(count, rng))[0]

    @cached_property
    def geodesics(self) -> Geodesics:
        coarse = self.coarse
        # One probe could be the caller's own point, drawn from the same seed.
        probe = self.space.noise(2, np.random.default_rng(0))
        tangential = coarse.tangent(coarse.base, probe)
        if linalg.norm(tangential).max() < 1e-12:
            return closed.Discrete(self)
        radial = precision.ratio(coarse.base, linalg.norm(coarse.base)[:, None, None])
        rest = probe - tangential - linalg.times(linalg.dot(probe, radial), radial)
        if linalg.norm(rest).max() < 1e-12:
            return closed.Round(self)
        return self._family_geodesics()

    def _family_geodesics(self) -> Geodesics:
        scale = self.unitary_scale
        return Shooting(self) if scale is None else closed.Unitary(self, scale)


class OrbitArrays(ArrayGeometry, OrbitGeometry):
    """The geometry of an orbit at each point of a batch."""
