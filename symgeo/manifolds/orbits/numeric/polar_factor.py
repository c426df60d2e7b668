"""Frames x with x*x = τ², on which the unitary group acts from the left."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from symgeo._core import Array, Space, adjoint, linalg, precision, ratio, times
from symgeo._solvers import Outcome
from symgeo.manifolds.algorithms.shooting import Shooting
from symgeo.manifolds.model import MODERATE, Geodesics, Shortest
from symgeo.manifolds.orbits.numeric import kernels, rodrigues
from symgeo.manifolds.orbits.numeric.closed_geodesics import UnitaryGeodesics
from symgeo.manifolds.orbits.numeric.orbit_model import OrbitModel
from symgeo.manifolds.orbits.numeric.spectra import TIE_WIDTH, Diagonalised


def nearest_frames(x: Array) -> tuple[Array, Array]:
    """Return the nearest orthonormal frames, which are the polar factors, and which are unique."""
    return kernels.with_fallback(kernels.polar_kernel(x), _frames_by_svd, x)


def nearest_rotations(x: Array) -> tuple[Array, Array]:
    """Return the nearest rotations to a batch of real square matrices, and which are unique."""
    kernel = kernels.nearest_rotation if x.shape[1] == 3 and kernels.worthwhile(x) else None
    return kernels.with_fallback(kernel, _rotations_by_svd, x)


def _frames_by_svd(x: Array) -> tuple[Array, Array]:
    u, s, vh = linalg.svd(x)
    return u @ vh, s[:, -1] > TIE_WIDTH * precision.epsilon(x) * s[:, 0]


def _rotations_by_svd(x: Array) -> tuple[Array, Array]:
    u, s, vh = linalg.signed_svd(x)
    if s.shape[1] == 1:
        return u @ vh, np.ones(len(x), dtype=bool)
    return u @ vh, s[:, -2] + s[:, -1] > TIE_WIDTH * precision.epsilon(x) * s[:, 0]


class StiefelModel(OrbitModel):
    """The orbit of [τ; 0]. The nearest point to x is polar(xτ)·τ."""

    polar = staticmethod(nearest_frames)

    def __init__(self, space: Space, base: Array) -> None:
        super().__init__(space, base)
        rows, columns = base.shape[1:]
        self.tau = base[0, :columns]
        self.radius = precision.real(self.tau)[0, 0]
        self.isotropic = bool((self.tau == linalg.identity(base) * self.radius).all())
        """Whether τ is a multiple of the identity."""
        if self.isotropic:
            self.scales, self.axes = np.full(columns, self.radius), linalg.identity(base)
        else:
            self.scales, self.axes = (factor[0] for factor in linalg.eigh(self.tau[None]))
        self.max_curvature = 1 / float(self.scales[0])
        if self.isotropic and rows == columns:
            self.unitary_scale = self.radius

    def project(self, x: Array) -> tuple[Array, Array]:
        # The kernels decline extreme scales, and the SVD copes with them.
        return self.nearest(x) if self.isotropic and x.dtype != object else super().project(x)

    def nearest(self, x: Array) -> tuple[Array, Array]:
        if not self.isotropic:
            frame, unique = self.polar(x @ (self.tau / self.scales[-1]))
            return frame @ self.tau, unique
        frame, unique = self.polar(x)
        return frame if self.radius == 1 else frame * self.radius, unique

    def at(self, p: Array) -> Diagonalised:
        u = p @ (self.axes / self.scales)
        return Diagonalised(self.space, p, u, self.scales, adjoint(self.axes), two_sided=False)

    def tangent(self, p: Array, z: Array) -> Array:
        if not self.isotropic:
            return super().tangent(p, z)
        overlap = adjoint(p) @ z
        return z - p @ ((overlap + adjoint(overlap)) / (2 * self.radius**2))

    def plainly_on(self, p: Array) -> Array:
        unit = p / self.radius if self.isotropic else p @ linalg.inverse(self.tau[None])
        defect = linalg.norm(adjoint(unit) @ unit - linalg.identity(p))
        return defect < 64 * self.epsilon * p.shape[2]

    def component(self, p: Array) -> Array:
        if self.space.field != "real" or p.shape[1] != p.shape[2]:
            return super().component(p)
        return linalg.det(p @ (self.axes / self.scales)) > 0

    def _family_geodesics(self) -> Geodesics:
        rows, columns = self.space.sizes
        if self.plain == ((3, 3), np.dtype(float)) and self.unitary_scale == 1:
            return _RodriguesGeodesics(self, 1, False)
        if rows < 3 * columns or self.space.field == "quaternion":
            return super()._family_geodesics()
        space = Space(2 * columns, columns, self.space.field)
        return _TallShooting(self, StiefelModel(space, self.coarse.base[:, : 2 * columns]))

    def flow(self, p: Array, v: Array, w: Array | None = None) -> tuple[Array, Array]:
        if self.isotropic and w is None:
            return self._geodesic(p, v)
        vectors = [p, v] if w is None else [p, v, w]
        if p.dtype == object or p.shape[1] <= len(vectors) * p.shape[2]:
            return super().flow(p, v, w)
        # Nothing leaves the span of the columns, so a tall problem is solved there.
        span, small = np.linalg.qr(np.concatenate(vectors, axis=2))
        point, moved = super().flow(*np.split(small, len(vectors), axis=2))
        return span @ point, span @ moved

    def _geodesic(self, p: Array, v: Array) -> tuple[Array, Array]:
        """Return the end point and velocity, by Lippert's solution of the geodesic equation.

        Edelman, Arias and Smith (1998, §2.2.2) report it. With A = pᵀv and S = vᵀv, the two are
        [p, v]·expm([[A, −S], [I, A]]) times expm(−A). Here v is first scaled to the length of a
        column of p, which balances the matrix.
        """
        k = p.shape[2]
        speed = linalg.norm(v) / self.radius
        frame = np.concatenate([p, times(ratio(1, speed), v)], axis=2)
        overlaps = adjoint(frame) @ v / self.radius**2
        generator = np.empty((len(p), 2 * k, 2 * k), dtype=overlaps.dtype)
        generator[:, :k, :k] = generator[:, k:, k:] = overlaps[:, :k]
        generator[:, :k, k:] = -overlaps[:, k:]
        generator[:, k:, :k] = times(speed, linalg.identity(p))
        moved, spin = frame @ linalg.expm(generator), linalg.expm(-overlaps[:, :k])
        return moved[..., :k] @ spin, times(speed, moved[..., k:] @ spin)


class SphereModel(StiefelModel):
    """The frames of one column."""

    def tangent(self, p: Array, z: Array) -> Array:
        return z - times(linalg.dot(p, z) / self.radius**2, p)

    def project_plain(self, x: Array) -> Array | None:
        # For a short vector, the call of a numpy function costs more than the sum itself.
        length = math.hypot(*x.tolist()) if len(x) < 10 else math.sqrt(np.vdot(x, x))
        return x * (self.size / length) if MODERATE[0] < length * length < MODERATE[1] else None


class _TallShooting(Shooting):
    """A geodesic between n×k frames stays in 2k dimensions, so it is sought there."""

    def __init__(self, model: StiefelModel, small: StiefelModel) -> None:
        super().__init__(model)
        self.small = Shooting(small)

    def halves(self, ends: Array) -> tuple[Array, Array]:
        span = np.linalg.qr(np.concatenate([ends[:, 0], ends[:, 1]], axis=2))[0][:, None]
        halves, outcome = self.small.halves(adjoint(span) @ ends)
        return span @ halves, outcome


class RotationModel(StiefelModel):
    """SO(n). If det x < 0, the nearest rotation reverses the weakest singular direction."""

    polar = staticmethod(nearest_rotations)

    def __init__(self, space: Space, base: Array) -> None:
        super().__init__(space, base)
        if self.plain and space.rows == 3:
            self.kernels = rodrigues.KERNELS

    def plainly_on(self, p: Array) -> Array:
        return super().plainly_on(p) & (linalg.det(p) > 0)

    def component(self, p: Array) -> Array:
        return np.ones(len(p), dtype=bool)


class _RodriguesGeodesics(UnitaryGeodesics):
    """The geodesics of O(3) and SO(3), with a fast kernel for large batches of rotations."""

    def connect(self, p: Array, q: Array) -> Shortest:
        return _by_kernel(super().connect, p, q)

    def shortest(self, p: Array, q: Array) -> Shortest:
        # The kernel takes only rotations, so their components need no test.
        return _by_kernel(super().shortest, p, q)


def _by_kernel(general: Callable[[Array, Array], Shortest], p: Array, q: Array) -> Shortest:
    """Join 3×3 matrices by Rodrigues's formula, and leave what it declines to ``general``."""
    if not kernels.worthwhile(p):
        return general(p, q)
    with np.errstate(all="ignore"):
        velocity, easy = rodrigues.rotation_log(p, q)
    length, outcome = linalg.norm(velocity), np.full(len(p), Outcome.FOUND)
    if len(hard := np.flatnonzero(~easy)):
        velocity[hard], length[hard], outcome[hard] = general(p[hard], q[hard])
    return Shortest(velocity, length, outcome)
