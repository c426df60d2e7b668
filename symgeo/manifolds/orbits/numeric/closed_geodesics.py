"""Geodesics in closed form: on spheres, on Grassmannians and among unitary matrices."""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, Real, adjoint, compose, linalg, precision, ratio, times, to_float64
from symgeo.manifolds.model import Geodesics, Model, Shortest

CUT_WIDTH = 1e4
"""An angle within this many rounding units of π is on the cut locus."""
NEAR_HALF_TURN = 3
"""Past this angle a sine tells too little of it, and the rotation is diagonalised in full."""


class ConstantGeodesics(Geodesics):
    """A manifold of dimension zero."""

    def exp(self, p: Array, v: Array) -> Array:
        return p.copy()

    def transport(self, p: Array, v: Array, w: Array) -> Array:
        return 0 * w

    def connect(self, p: Array, q: Array) -> Shortest:
        return Shortest(0 * p, 0 * linalg.norm(p), np.ones(len(p), dtype=bool))


class SphereGeodesics(Geodesics):
    """A sphere about the origin that fills its ambient space."""

    great_circles = True

    def _turn(self, v: Array) -> tuple[Array, Array]:
        """Return the angle of a geodesic, and its direction with the length of a point."""
        angle = linalg.norm(v) / linalg.norm(self.model.base)
        return angle, times(ratio(1, angle), v)

    def exp(self, p: Array, v: Array) -> Array:
        angle, direction = self._turn(v)
        return times(precision.cos(angle), p) + times(precision.sin(angle), direction)

    def transport(self, p: Array, v: Array, w: Array) -> Array:
        angle, direction = self._turn(v)
        change = times(precision.cos(angle) - 1, direction) - times(precision.sin(angle), p)
        return w + times(linalg.dot(direction, w) / linalg.dot(p, p), change)

    def connect(self, p: Array, q: Array) -> Shortest:
        difference, total = q - p, q + p
        near, far = linalg.norm(difference), linalg.norm(total)
        length = 2 * precision.atan2(near, far) * self.space.norm(self.model.base)
        # Both chords have the same tangential part, and the shorter loses fewer digits.
        chord = np.where((near < far)[:, None, None], difference, total)
        chord = chord - times(linalg.dot(chord, p) / linalg.dot(p, p), p)
        velocity = times(ratio(length, self.space.norm(chord)), chord)
        return Shortest(velocity, length, far > CUT_WIDTH * self.model.epsilon * near)


class UnitaryGeodesics(Geodesics):
    """Points p for which p/scale is unitary, with the geodesics of U(n)."""

    def __init__(self, model: Model, scale: Real, special: bool) -> None:
        super().__init__(model)
        self.scale, self.special = scale, special

    def _unitary(self, p: Array) -> Array:
        return p if self.scale == 1 else p / self.scale

    def exp(self, p: Array, v: Array) -> Array:
        g = self._unitary(p)
        return p + g @ linalg.expm1(adjoint(g) @ v / self.scale) * self.scale

    def transport(self, p: Array, v: Array, w: Array) -> Array:
        g = self._unitary(p)
        half = linalg.expm(adjoint(g) @ v / (2 * self.scale))
        return g @ half @ adjoint(g) @ w @ half

    def connect(self, p: Array, q: Array) -> Shortest:
        g = self._unitary(p)
        # With W = g*h, W − I is formed from the difference, so near points keep their digits.
        change = adjoint(g) @ (q - p) / self.scale
        reverse = adjoint(change)
        # The eigenvalues are sin²(θ/2), and log W = (W − W*)·θ/(2 sin θ) on each eigenspace.
        squares, vectors = linalg.eigh(reverse @ change / 4)
        squares = np.clip(squares, 0 * squares, 0 * squares + 1)
        sines, cosines = precision.sqrt(squares), precision.sqrt(1 - squares)
        angles = 2 * precision.atan2(sines, cosines)
        stretch = ratio(angles, 4 * sines * cosines, limit=0.5)
        logarithm = (change - reverse) @ compose(vectors, stretch, adjoint(vectors))
        hard = angles[:, -1] > NEAR_HALF_TURN
        if self.special:
            hard |= abs(linalg.trace(logarithm)) > 1
        unique, length = ~hard, self.space.norm(logarithm) * self.scale
        if hard.any():
            rotation = change[hard] + linalg.identity(p)
            exact, unique[hard] = self._signed(rotation, to_float64(angles[hard]))
            logarithm[hard] = precision.real(exact) if self.space.field == "real" else exact
            length[hard] = self.space.norm(exact) * self.scale
        return Shortest(g @ logarithm * self.scale, length, unique)

    def _signed(self, rotation: Array, unsigned: Array) -> tuple[Array, Array]:
        """Return the shortest logarithm from a full diagonalisation, and whether it is unique.

        A Cayley transform makes the problem Hermitian. Its pole goes in the widest gap between
        the eigenvalues, which are known up to conjugation.
        """
        edges = np.hstack([-unsigned[:, :1], unsigned, 2 * np.pi - unsigned[:, -1:]])
        widest = np.diff(edges).argmax(axis=1)[:, None]
        pole = np.take_along_axis(edges[:, 1:] + edges[:, :-1], widest, axis=1)[:, 0] / 2
        turned = times(precision.phase(-precision.constant(pole, rotation)), rotation)
        resolvent = linalg.inverse(linalg.identity(turned) - turned)
        _, vectors = linalg.eigh(1j * (resolvent - adjoint(resolvent)))
        angles = precision.angle((vectors.conj() * (rotation @ vectors)).sum(axis=1))
        pi = precision.pi(rotation)
        if self.special:
            turns = np.rint(to_float64(angles.sum(axis=1) / (2 * pi)))[:, None]
            rank = to_float64(angles).argsort(axis=1).argsort(axis=1)
            shift = (rank < -turns).astype(int) - (rank >= angles.shape[1] - turns)
            angles = angles + shift * (2 * pi)
            widest_angle = (angles.max(axis=1) - angles.min(axis=1)) / 2
        else:
            widest_angle = abs(angles).max(axis=1)
        unique = -(widest_angle - pi) > CUT_WIDTH * self.model.epsilon
        return compose(vectors, 1j * angles, adjoint(vectors)), unique


class GrassmannGeodesics(Geodesics):
    """A Grassmannian, whose points are low·I + gap·P for projectors P of one rank.

    The work is done on orthonormal frames of the planes, so it grows as n²·rank rather than n³.
    """

    def __init__(self, model: Model, low: Real, gap: Real, rank: int) -> None:
        super().__init__(model)
        self.low, self.gap, self.rank = low, gap, rank

    def _frame(self, p: Array) -> Array:
        """Return Y with YY* = P. For a projector, Cholesky's factor is orthonormal."""
        items, size = np.arange(len(p)), p.shape[1]
        frame = np.zeros((len(p), size, self.rank), dtype=p.dtype)
        rest = precision.real((p.diagonal(axis1=1, axis2=2) - self.low) / self.gap)
        for j in range(self.rank):
            pivot = to_float64(rest).argmax(axis=1)
            column = p[items, :, pivot]
            column[items, pivot] -= self.low
            column = column / self.gap
            if j:
                column -= np.einsum("bij,bj->bi", frame[..., :j], frame[items, pivot, :j].conj())
            frame[..., j] = column = column / precision.sqrt(rest[items, pivot])[:, None]
            rest = rest - precision.real(column * column.conj())
        return frame

    def _rotation(self, p: Array, v: Array) -> tuple[Array, Array]:
        """Return (a, b) such that the rotation along the geodesic is I + ab*.

        It turns each principal direction of the frame by its own angle θ towards the velocity.
        """
        frame = self._frame(p)
        rate = v @ frame / self.gap
        squares, axes = linalg.eigh(adjoint(rate) @ rate)
        angles, frame, rate = precision.sqrt(abs(squares))[:, None], frame @ axes, rate @ axes
        half = ratio(precision.sin(angles / 2), angles, limit=0.5)
        sinc, cosc = 2 * half * precision.cos(angles / 2), -2 * half * half  # cosc = (cos θ − 1)/θ²
        moved = [frame * (cosc * squares[:, None]) + rate * sinc, rate * cosc - frame * sinc]
        return np.concatenate(moved, axis=2), np.concatenate([frame, rate], axis=2)

    def _rotated(self, p: Array, v: Array, z: Array) -> Array:
        a, b = self._rotation(p, v)
        z = z + a @ (adjoint(b) @ z)
        return z + z @ b @ adjoint(a)

    def exp(self, p: Array, v: Array) -> Array:
        return self._rotated(p, v, p)

    def transport(self, p: Array, v: Array, w: Array) -> Array:
        return self._rotated(p, v, w)

    def connect(self, p: Array, q: Array) -> Shortest:
        start, end = self._frame(p), self._frame(q)
        u, cosines, vh = linalg.svd(adjoint(end) @ start)
        # The sines come from the difference of the points, so near points keep their digits.
        offsets = (q - p) @ (end @ u) / self.gap
        sines = precision.sqrt(precision.real(np.einsum("bij,bij->bj", offsets, offsets.conj())))
        stretch = ratio(precision.atan2(sines, cosines), sines, limit=1)
        velocity = compose(offsets, stretch, vh @ adjoint(start))
        velocity = (velocity + velocity.mT.conj()) * self.gap
        unique = cosines[:, -1] > CUT_WIDTH * self.model.epsilon
        return Shortest(velocity, self.space.norm(velocity), unique)
