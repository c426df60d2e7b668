"""Orbits whose generators commute. These are the flat ones, and all those of dimension one."""

from __future__ import annotations

import numpy as np
import scipy

from symgeo._core import Array, linalg, precision, reals
from symgeo._solvers import lattice
from symgeo.manifolds.algorithms.torus import FlatTorus
from symgeo.manifolds.curvature import act
from symgeo.manifolds.model import Model

MAX_ENTRIES = 1024
NEGLIGIBLE = 1e-12
"""A part of a point this much smaller than the whole is rounding."""


def orbit_torus(model: Model, point: Array) -> OrbitTorus | None:
    """Return the component of a point as a torus, or None if its generators do not commute.

    The bracket of two generators vanishes on the orbit if it moves neither a point nor the tangent
    vectors there. It is multilinear, so one random choice decides that.
    """
    if model.space.entries > MAX_ENTRIES:  # Only small families have flat members.
        return None
    rng = np.random.default_rng(0)
    same = point is model.base or model.component(model.base) == model.component(point)
    origin = model.base if same else point
    here = model.at(origin)
    u, v, w = (here.tangent(z[None]) for z in model.space.noise(3, rng))
    if not (lengths := linalg.norm(np.concatenate([u, v, w]))).min() > NEGLIGIBLE:
        return None
    first, second = here.lift(u), here.lift(v)
    for z in origin / model.size, w / lengths[2]:
        bracket = act(first, act(second, z)) - act(second, act(first, z))
        if linalg.norm(bracket)[0] > NEGLIGIBLE * lengths[0] * lengths[1] * model.max_curvature**2:
            return None
    torus = OrbitTorus(model, origin)
    return torus if len(torus.periods) else None


class OrbitTorus(FlatTorus):
    """The points exp(Σ tⱼAⱼ)·origin. The Aⱼ turn some common planes, by angles ⟨ω, t⟩."""

    def __init__(self, model: Model, origin: Array) -> None:
        super().__init__(model)
        space, self.origin = model.space, origin
        self.axes = model.tangent_basis(origin) * space.block**0.5
        units, here = space.basis() / space.block**0.5, model.at(origin)
        self.units = reals(units + 0j)
        turns = np.array([self._parts(act(here.lift(axis[None]), units)).T for axis in self.axes])
        generic = np.tensordot(np.random.default_rng(0).uniform(1, 2, len(turns)), turns, 1)
        values, vectors = np.linalg.eigh(-1j * generic)
        # The origin's part in each eigenspace of a generic generator spans one of the planes.
        parts = vectors * (self._parts(origin) @ vectors.conj())
        firsts = np.flatnonzero(np.diff(values, prepend=-np.inf) > 1e-10 * values[-1])
        parts = np.add.reduceat(parts, firsts, axis=1)[:, values[firsts] > 1e-10 * values[-1]]
        self.planes = parts[:, np.linalg.norm(parts, axis=0) > NEGLIGIBLE * model.size]
        squares = np.linalg.norm(self.planes, axis=0) ** 2
        self.frequencies = ((turns @ self.planes) * self.planes.conj()).sum(axis=1).imag / squares
        """One row for each coordinate, and one column for each plane."""
        self.fit = np.linalg.pinv(self.frequencies * squares**0.5) * squares[:, None] ** 0.5
        """The least-squares fit of coordinates to the angles in all planes."""
        waves = self.frequencies.T
        order = scipy.linalg.qr(self.frequencies, mode="r", pivoting=True)[1]
        dual = lattice.generated(waves, waves[order[: len(turns)]], 100_000, 1e-11)
        self.periods, self.relations = dual.basis, dual.relations
        if dual.irrational is None:
            self.guess = dual.mix.T @ np.linalg.inv(dual.basis).T
            """Takes angles to coordinates, whichever whole turns the angles are off by."""
            self.periods = lattice.reduced(2 * np.pi * np.linalg.inv(dual.basis).T)

    def spacing(self) -> float:
        """Return a lower bound on the gap between sheets, in the product of the planes' circles.

        The sheets form a lattice across the orbit, whose dual is made of the relations between the
        frequencies. No vector is shorter than 2π over the longest Gram–Schmidt vector of the dual.
        """
        if not len(self.relations):
            return np.inf
        radii = 2**0.5 * np.linalg.norm(self.planes, axis=0)
        upper = np.linalg.qr(lattice.reduced(self.relations / radii).T)[1]
        return float(2 * np.pi / abs(upper.diagonal()).max())

    def _parts(self, x: Array) -> Array:
        """Return the components of points in an orthonormal basis of the ambient space."""
        return reals(x + 0j) @ self.units.T

    def coordinates(self, points: Array) -> Array:
        angles = np.angle(self._parts(points) @ self.planes.conj())
        turns = angles @ self.guess @ np.linalg.inv(self.periods)
        guess = (turns - np.rint(turns)) @ self.periods
        misses = angles - guess @ self.frequencies
        return guess + (misses - 2 * np.pi * np.rint(misses / (2 * np.pi))) @ self.fit

    def point(self, model: Model, coordinates: Array) -> Array:
        origin = self.origin
        if model is not self.model:
            origin = model.project(precision.constant(origin, model.base))[0]
        left, right = model.at(origin).lift(np.tensordot(coordinates, self.axes, 1))
        moved = linalg.expm(left) @ origin
        return moved if right is None else moved @ linalg.expm(right)
