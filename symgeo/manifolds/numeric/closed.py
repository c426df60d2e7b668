"""Geodesics in closed form: on spheres, and on totally geodesic sets of unitary matrices."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from symgeo._algebra import linalg, precision
from symgeo._algebra.linalg import adjoint, times
from symgeo._algebra.precision import Array, ratio, rough
from symgeo.manifolds.numeric.geodesics import Geodesics, Shortest

if TYPE_CHECKING:
    from symgeo.manifolds.numeric.model import OrbitModel

CUT_WIDTH = 1e4
"""An angle within this many rounding units of π is on the cut locus."""


class Discrete(Geodesics):
    """A manifold of dimension zero."""

    def exp(self, p: Array, v: Array) -> Array:
        return p.copy()

    def transport(self, p: Array, v: Array, w: Array) -> Array:
        return 0 * w

    def connect(self, p: Array, q: Array) -> Shortest:
        return Shortest(0 * p, 0 * linalg.norm(p), np.ones(len(p), dtype=bool))


class Round(Geodesics):
    """A sphere about the origin that fills its ambient space."""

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


class Unitary(Geodesics):
    """Points p for which (p − shift·I)/scale is unitary, with the geodesics of U(n)."""

    model: OrbitModel

    def __init__(self, model: OrbitModel, shift: Any, scale: Any) -> None:
        super().__init__(model)
        self.shift, self.scale = shift, scale

    def _unitary(self, p: Array) -> Array:
        if self.shift != 0:
            p = p - linalg.identity(p) * self.shift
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
        squares, vectors = linalg.eigh(reverse @ change / 4)
        squares = np.clip(squares, 0 * squares, 0 * squares + 1)
        sines, cosines = precision.sqrt(squares), precision.sqrt(1 - squares)
        angles = 2 * precision.atan2(sines, cosines)
        stretch = ratio(angles, 4 * sines * cosines, limit=0.5)
        logarithm = (change - reverse) @ linalg.compose(vectors, stretch, adjoint(vectors))
        hard = angles[:, -1] > 3
        if self.model.special:
            hard |= abs(linalg.trace(logarithm)) > 1
        unique = ~hard
        if hard.any():
            rotation = change[hard] + linalg.identity(p)
            exact, unique[hard] = self._signed(rotation, rough(angles[hard]))
            lengths = linalg.norm(logarithm)
            lengths[hard] = linalg.norm(exact)
            logarithm[hard] = precision.real(exact) if self.space.field == "real" else exact
        else:
            lengths = linalg.norm(logarithm)
        length = lengths * self.scale / precision.sqrt(0 * lengths + self.space.block)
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
        if self.model.special:
            turns = np.rint(rough(angles.sum(axis=1) / (2 * pi)))[:, None]
            rank = rough(angles).argsort(axis=1).argsort(axis=1)
            shift = (rank < -turns).astype(int) - (rank >= angles.shape[1] - turns)
            angles = angles + shift * (2 * pi)
            widest_angle = (angles.max(axis=1) - angles.min(axis=1)) / 2
        else:
            widest_angle = abs(angles).max(axis=1)
        unique = -(widest_angle - pi) > CUT_WIDTH * self.model.epsilon
        return linalg.compose(vectors, 1j * angles, adjoint(vectors)), unique
