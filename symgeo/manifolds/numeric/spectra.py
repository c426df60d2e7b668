"""Orbits with fixed eigenvalues or fixed singular values."""

from __future__ import annotations

import numpy as np

from symgeo._algebra import linalg, precision
from symgeo._algebra.linalg import adjoint, compose
from symgeo._algebra.precision import Array, ratio
from symgeo._algebra.space import Space
from symgeo.manifolds.curvature import Generator
from symgeo.manifolds.numeric.model import OrbitArrays, OrbitModel

TIE_WIDTH = 32
"""Singular values or eigenvalues that differ by this many rounding units are taken as tied."""


class Diagonalised(OrbitArrays):
    """The geometry at p = u·diag(s)·v*, in whose frame a lift is found entry by entry."""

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

    def _parts(self, z: Array) -> tuple[Array, Array, Array]:
        """Return z in the frame, and the lift of that block on the left and on the right."""
        core = self.uh @ z @ self.v
        mirrored = core.mT.conj()
        stretch, turn = (core + mirrored) * self.stretching, (core - mirrored) * self.turning
        return core, turn + stretch, (turn - stretch) * self.two_sided

    def lift(self, z: Array) -> Generator:
        z = self.space.symmetrise(z)
        core, left, right = self._parts(z)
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
        core, left, right = self._parts(z)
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

    def __init__(self, space: Space, base: Array, ascending: Array) -> None:
        super().__init__(space, base)
        self.values = ascending
        self.steps = np.flatnonzero(np.diff(ascending) != 0)
        # The values are measured from the most frequent one, so that few eigenvectors are needed.
        groups = np.split(np.arange(len(ascending)), self.steps + 1)
        bulk = max(groups[0], groups[-1], key=len)
        self.rest = slice(len(bulk), None) if bulk[0] == 0 else slice(bulk[0])
        self.unit = 1 if space.sign > 0 else 1j
        self.weights = (ascending[self.rest] - ascending[bulk[0]]) * self.unit
        self.offset = linalg.identity(base) * ascending[bulk[0]] * self.unit
        gaps = precision.rough(np.diff(ascending)[self.steps])
        self.curvature = 2**0.5 / (gaps.min() if len(gaps) else self.size or 1)
        if len(gaps) == 1:
            low, high = ascending[[0, -1]]
            self.unitary = (high + low) / 2 * self.unit, (high - low) / 2

    def _eigh(self, x: Array) -> tuple[Array, Array]:
        total = x + x.mT.conj() if self.unit == 1 else (x - x.mT.conj()) * -1j
        return linalg.eigh(total)

    def nearest(self, x: Array) -> tuple[Array, Array]:
        values, vectors = self._eigh(x)
        vectors = vectors[..., self.rest]
        floor = TIE_WIDTH * self.epsilon * abs(values).max(axis=1, keepdims=True)
        unique = (values.take(self.steps + 1, 1) - values.take(self.steps, 1) > floor).all(axis=1)
        return compose(vectors, self.weights, adjoint(vectors)) + self.offset, unique

    def at(self, p: Array) -> Diagonalised:
        vectors = self._eigh(p)[1]
        return Diagonalised(self.space, p, vectors, self.values, adjoint(vectors) * self.unit)

    def _reflection(self, p: Array) -> Array:
        assert self.unitary
        shift, scale = self.unitary
        return (p - linalg.identity(p) * shift) / (scale * self.unit)

    def tangent(self, p: Array, z: Array) -> Array:
        if not self.unitary:
            return super().tangent(p, z)
        reflection, z = self._reflection(p), self.space.symmetrise(z)
        return (z - reflection @ z @ reflection) / 2

    def plainly_on(self, p: Array) -> Array:
        if not self.unitary:
            return super().plainly_on(p)
        reflection = self._reflection(p)
        defect = linalg.norm(reflection @ reflection - linalg.identity(p))
        defect += linalg.norm(reflection - reflection.mT.conj())
        defect += abs(linalg.trace(reflection - self._reflection(self.base)))
        return defect < 64 * self.epsilon * p.shape[1]


class SingularModel(OrbitModel):
    """Matrices with given singular values, in a space that may impose a symmetry.

    The nearest point has the singular vectors of x. It is a function of x alone, whichever
    vectors are chosen within a tie, so it keeps the symmetry and no Takagi factors are needed.
    """

    def __init__(self, space: Space, base: Array, descending: Array) -> None:
        super().__init__(space, base)
        self.values = descending
        self.steps = np.flatnonzero(np.diff(descending) != 0)
        self.rank = int((descending != 0).sum())
        gaps = precision.rough(-np.diff(descending)[self.steps]) / 2**0.5
        self.curvature = 1 / min([*gaps, float(descending[self.rank - 1]) or 1])
        self.invertible = self.rank == base.shape[1] == base.shape[2]
        if self.invertible and not len(self.steps):
            self.unitary = 0, descending[0]

    def nearest(self, x: Array) -> tuple[Array, Array]:
        u, s, vh = linalg.svd(self.space.symmetrise(x))
        floor = TIE_WIDTH * self.epsilon * s[:, :1]
        gaps = s.take(self.steps, 1) - s.take(self.steps + 1, 1)
        unique = (gaps > floor).all(axis=1)
        if self.rank == len(self.values):
            unique &= s[:, -1] > floor[:, 0]
        return compose(u, self.values, vh), unique

    def at(self, p: Array) -> Diagonalised:
        u, _, vh = linalg.svd(p)
        return Diagonalised(self.space, p, u, self.values, vh)

    def component(self, p: Array) -> Array:
        if not (self.invertible and self.space.field == "real"):
            return super().component(p)
        p = p / self.values[0]
        return (linalg.pfaffian(p) if self.space.symmetry else linalg.det(p)) > 0
