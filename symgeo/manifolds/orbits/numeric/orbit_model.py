"""What the numerical models of all orbits share."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from symgeo._core import Array, Real, linalg, precision
from symgeo.manifolds.algorithms.shooting import Shooting
from symgeo.manifolds.curvature import OrbitGeometry
from symgeo.manifolds.model import MODERATE, ArrayGeometry, Geodesics, Model, Torus
from symgeo.manifolds.orbits.numeric import closed_geodesics, taylor
from symgeo.manifolds.orbits.numeric.flat_orbits import NEGLIGIBLE, orbit_torus


class OrbitModel(Model):
    """An orbit of a group of linear isometries."""

    unitary_scale: Real = None
    """The number s, if p/s sweeps a totally geodesic set of unitary matrices."""
    special = False
    """Whether those unitary matrices all have the same determinant."""

    def project(self, x: Array) -> tuple[Array, Array]:
        # All points of an orbit have one norm, so the nearest does not depend on the scale of x.
        if x.dtype != object:
            with np.errstate(all="ignore"):
                squares = linalg.dot(x, x)
            if MODERATE[0] < squares.min() <= squares.max() < MODERATE[1]:
                return self.nearest(x)
        return self.nearest(linalg.rescaled(x))

    def flow(self, p: Array, v: Array, w: Array | None = None) -> tuple[Array, Array]:
        return taylor.follow_geodesics(self.at, p, v, w)

    def random(self, count: int, rng: np.random.Generator) -> Array:
        # The noise is invariant under the group, and the projection commutes with it.
        return self.nearest(self.space.noise(count, rng))[0]

    def _find_torus(self, point: Array) -> Torus | None:
        return orbit_torus(self, point)

    @cached_property
    def geodesics(self) -> Geodesics:
        coarse = self.coarse
        # Random vectors show whether the orbit is a point, or a sphere that fills the space.
        # One probe could be the caller's own point, drawn from the same seed.
        probe = self.space.noise(2, np.random.default_rng(0))
        tangential = coarse.tangent(coarse.base, probe)
        if linalg.norm(tangential).max() < NEGLIGIBLE:
            return closed_geodesics.ConstantGeodesics(self)
        radial = precision.ratio(coarse.base, linalg.norm(coarse.base)[:, None, None])
        rest = probe - tangential - linalg.times(linalg.dot(probe, radial), radial)
        if linalg.norm(rest).max() < NEGLIGIBLE:
            return closed_geodesics.SphereGeodesics(self)
        return self._family_geodesics()

    def _family_geodesics(self) -> Geodesics:
        if self.unitary_scale is None:
            return Shooting(self)
        return closed_geodesics.UnitaryGeodesics(self, self.unitary_scale, self.special)


class OrbitArrays(ArrayGeometry, OrbitGeometry):
    """The geometry of an orbit at each point of a batch."""
