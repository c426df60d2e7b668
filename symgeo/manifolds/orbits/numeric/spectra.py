"""Orbits with fixed eigenvalues or fixed singular values."""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, Space, adjoint, compose, linalg, precision, ratio
from symgeo.manifolds.curvature import LieGenerator
from symgeo.manifolds.model import Geodesics
from symgeo.manifolds.orbits.numeric.closed_geodesics import GrassmannGeodesics
from symgeo.manifolds.orbits.numeric.orbit_model import OrbitArrays, OrbitModel

TIE_WIDTH = 32
"""Singular values or eigenvalues that differ by this many rounding units are taken as tied."""


class Diagonalised(OrbitArrays):
    """The geometry at p = u·diag(s)·v*, in whose frame a lift is found entry by entry.

    The Hermitian part of an entry (i, j) is divided by sⱼ − sᵢ, and the skew part by sⱼ + sᵢ. If
    the group acts only from the left, the entry is fitted by least squares.
    """

    def __init__(
        self, space: Space, p: Array, u: Array, s: Array, vh: Array, two_sided: bool = True
    ) -> None:
        self.space, self.point, self.two_sided = space, p, two_sided
        self.u, self.uh, self.v, self.vh = u, adjoint(u), adjoint(vh), vh
        self.s, row, column = s, s[:, None], s[None, :]
        if two_sided:
            self.stretching = ratio(1, 2 * (column - row))
            self.turning = ratio(1, 2 * (column + row))
        else:
            self.stretching = (column - row) / (2 * (column**2 + row**2))
            self.turning = (column + row) / (2 * (column**2 + row**2))

    def part(self, value: Array) -> Array:
        """Return the partial isometry that one of the values multiplies in p."""
        distances = abs(self.s - value)
        return compose(self.u, (distances == distances.min()).astype(int), self.vh)

    def _split(self, z: Array) -> tuple[Array, Array, Array]:
        """Return z in the frame, and the lift of that block on the left and on the right."""
        core = self.uh @ z @ self.v
        mirrored = core.mT.conj()
        stretch, turn = (core + mirrored) * self.stretching, (core - mirrored) * self.turning
        return core, turn + stretch, (turn - stretch) * self.two_sided

    def lift(self, z: Array) -> LieGenerator:
        z = self.space.symmetrise(z)
        core, left, right = self._split(z)
        left, inverse = self.u @ left @ self.uh, ratio(1, self.s)
        if z.shape[1] > len(self.s):
            outside = compose(z @ self.v - self.u @ core, inverse, self.uh)
            left = left + outside - adjoint(outside)
        if not self.two_sided:
            return left, None
        right = self.v @ right @ self.vh
        if z.shape[2] > len(self.s):
            outside = compose(self.v, inverse, self.uh @ z - core @ self.vh)
            right = right + outside - adjoint(outside)
        return left, right

    def tangent(self, z: Array) -> Array:
        z = self.space.symmetrise(z)
        core, left, right = self._split(z)
        result = self.u @ (left * self.s + self.s[:, None] * right) @ self.vh
        moving = (self.s != 0).astype(int)
        if z.shape[1] > len(self.s):
            result += compose(z @ self.v - self.u @ core, moving, self.vh)
        if z.shape[2] > len(self.s):
            result += compose(self.u, moving, self.uh @ z - core @ self.vh)
        return result


class EigenModel(OrbitModel):
    """Hermitian matrices with given eigenvalues, or i times such matrices.

    The nearest point has the eigenvectors of x, in the same order (von Neumann's inequality).
    """

    def __init__(self, space: Space, base: Array, ascending: Array | None = None) -> None:
        """The eigenvalues may be left out if the base point is diagonal."""
        super().__init__(space, base)
        ascending = np.sort(precision.real(base[0].diagonal())) if ascending is None else ascending
        self.values, self.unit = ascending, 1 if space.sign > 0 else 1j
        steps = np.flatnonzero(np.diff(ascending) != 0)
        gaps = precision.to_float64(np.diff(ascending)[steps])
        self.max_curvature = 2**0.5 / (gaps.min() if len(gaps) else self.size or 1)
        self.grassmannian = len(steps) == 1
        self.margins = margins(np.diff(np.eye(len(ascending)), axis=0)[steps], base)
        # Values are measured from the more frequent end, so that few eigenvectors are needed.
        groups = np.split(np.arange(len(ascending)), steps + 1)
        bulk = max(groups[0], groups[-1], key=len)
        self.rest = slice(len(bulk), None) if bulk[0] == 0 else slice(bulk[0])
        self.low = ascending[bulk[0]] * self.unit
        self.shifted = bool(self.low)
        self.heights = (ascending[self.rest] - ascending[bulk[0]]) * self.unit
        self.unit_heights = bool((self.heights == 1).all())

    def _eigh(self, x: Array) -> tuple[Array, Array]:
        return linalg.eigh(x + x.mT.conj() if self.unit == 1 else (x - x.mT.conj()) * -1j)

    def nearest(self, x: Array) -> tuple[Array, Array]:
        values, vectors = self._eigh(x)
        vectors = vectors[..., self.rest]
        point = (vectors if self.unit_heights else vectors * self.heights) @ vectors.mT.conj()
        if self.shifted:
            point += linalg.identity(x) * self.low
        return point, separated(values, self.margins)

    def at(self, p: Array) -> Diagonalised:
        vectors = self._eigh(p)[1]
        return Diagonalised(self.space, p, vectors, self.values, adjoint(vectors) * self.unit)

    def _projector(self, p: Array) -> Array:
        p = p - linalg.identity(p) * self.low if self.shifted else p
        return p if self.unit_heights else p / self.heights[0]

    def _family_geodesics(self) -> Geodesics:
        if not self.grassmannian:
            return super()._family_geodesics()
        return GrassmannGeodesics(self, self.low, self.heights[0], len(self.heights))

    def tangent(self, p: Array, z: Array) -> Array:
        if not self.grassmannian:
            return super().tangent(p, z)
        projector = self._projector(p)
        half = projector @ self.space.symmetrise(z)
        return self.space.symmetrise(2 * (half - half @ projector))

    def plainly_on(self, p: Array) -> Array:
        if not self.grassmannian:
            return super().plainly_on(p)
        projector = self._projector(p)
        defect = linalg.norm(projector @ adjoint(projector) - projector)
        defect += abs(linalg.trace(projector) - len(self.heights))
        return defect < 64 * self.epsilon * p.shape[1]


def separated(values: Array, margins: Array) -> Array:
    """Say where sorted values are positive under all of the linear forms in ``margins``."""
    return np.minimum.reduce(values.dot(margins), axis=1, initial=1) > 0


def margins(gaps: Array, like: Array) -> Array:
    """Return forms that ask each gap, itself a linear form, to exceed the values' rounding."""
    ends = np.eye(gaps.shape[1])[[0, -1]]
    floors = (
        precision.constant(np.vstack([ends, -ends]), like) * TIE_WIDTH * precision.epsilon(like)
    )
    return (gaps[:, None] - floors).reshape(-1, gaps.shape[1]).T


class SingularModel(OrbitModel):
    """Matrices with given singular values, in a space that may impose a symmetry.

    The nearest point has the singular vectors of x. It is a function of x alone, whichever
    vectors are chosen within a tie, so it keeps the symmetry and no Takagi factors are needed.
    """

    def __init__(self, space: Space, base: Array, descending: Array | None = None) -> None:
        """The values may be left out if no row or column of the base point has two entries."""
        super().__init__(space, base)
        if descending is None:
            descending = np.sort(abs(base[0]).max(axis=0))[::-1][: base.shape[1]]
        self.values = descending
        self.margins = margins(self._gaps(), base)
        rank = int((descending != 0).sum())
        gaps = [float(gap) / 2**0.5 for gap in -np.diff(descending) if gap]
        self.max_curvature = 1 / min([*gaps, float(descending[rank - 1]) or 1])
        self.invertible = rank == base.shape[1] == base.shape[2]
        if self.invertible and not gaps:
            self.unitary_scale = descending[0]

    def nearest(self, x: Array) -> tuple[Array, Array]:
        u, s, vh = linalg.svd(self.space.symmetrise(x))
        return compose(u, self.values, vh), separated(s, self.margins)

    def _gaps(self) -> Array:
        """Return the differences of singular values that must be positive, as linear forms."""
        drops = np.eye(len(self.values)) - np.eye(len(self.values), k=1)
        return drops[np.diff(self.values, append=0) != 0]

    def at(self, p: Array) -> Diagonalised:
        u, _, vh = linalg.svd(p)
        return Diagonalised(self.space, p, u, self.values, vh)

    def component(self, p: Array) -> Array:
        if not (self.invertible and self.space.field == "real"):
            return super().component(p)
        p = p / self.values[0]
        return (linalg.pfaffian(p) if self.space.symmetry else linalg.det(p)) > 0


def merged(values: Array, width: float) -> Array:
    """Make neighbours among sorted values equal if they differ by at most ``width`` roundings."""
    result, floor = values.copy(), width * precision.epsilon(values) * abs(values).max()
    for i in np.flatnonzero(abs(np.diff(values)) <= floor):
        result[i + 1] = result[i]
    return result
