"""Rolling: moving a point and its frame along one geodesic step after another."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from symgeo._core import EPSILON, Array, chunks
from symgeo.manifolds.algorithms.moving_frames.chart_motion import ChartMotion
from symgeo.manifolds.algorithms.moving_frames.motion import FlatMotion, Motion
from symgeo.manifolds.algorithms.moving_frames.orbit_motion import OrbitMotion
from symgeo.manifolds.algorithms.moving_frames.real_vectors import Ambient, combine

MAX_INTEGRATED_DIM = 40


class Roller(ABC):
    """Rolls from given points, (D, starts), with frames, (rank, D, starts), of any shape."""

    def __init__(self, ambient: Ambient, x: Array, frames: Array) -> None:
        self.ambient, self.first = ambient, np.concatenate([x[None], frames])

    def start(self, count: int) -> Array:
        """Return the first state of that many paths."""
        return np.broadcast_to(self.first, (*self.first.shape[:-1], count))

    @abstractmethod
    def roll(self, state: Array, v: Array) -> Array:
        """Return the state after the geodesic whose velocity has the weights v in the frame."""

    def place(self, state: Array) -> tuple[Array, Array]:
        """Return the points and the frames."""
        return state[0], state[1:]

    def finish(self, state: Array) -> Array:
        """Return the points, on the manifold to rounding."""
        return self.place(state)[0]

    def walk(self, record: Array, side: Callable[[int], Array]) -> None:
        """Fill a record of shape (times, 1 + rank, D, paths) with points and their frames."""
        state, record[0] = self.start(record.shape[-1]), self.first
        for k, corner in enumerate(record[1:]):
            state = self.roll(state, side(k))
            corner[0], corner[1:] = self.place(state)


class GeodesicRoller(Roller):
    """Rolls with the manifold's own geodesics and transport."""

    def roll(self, state: Array, v: Array) -> Array:
        ambient, (x, frames) = self.ambient, self.place(state)
        p, w = ambient.batch(x), ambient.batch(combine(frames, v))
        q = ambient.model.geodesics.exp(p, w)
        x = ambient.vectors(ambient.model.toward(q, q))
        return np.concatenate([x[None], ambient.tangent(x, carry(ambient, p, w, frames))])


def carry(ambient: Ambient, p: Array, w: Array, frames: Array) -> Array:
    """Transport frames along the geodesics from a model's points p with velocities w."""
    vectors = ambient.batch(frames)
    p, w = (np.tile(z, (len(frames), 1, 1)) for z in (p, w))
    moved = ambient.model.geodesics.transport(p, w, vectors.reshape(p.shape))
    return ambient.vectors(moved.reshape(vectors.shape))


class Spherical(Roller):
    """On a sphere a step is one rotation, in the plane of the point and the velocity."""

    def __init__(self, ambient: Ambient, x: Array, frames: Array) -> None:
        super().__init__(ambient, x, frames)
        self.gram = np.einsum("ain,bin->abn", frames, frames) / (x * x).sum(axis=0)

    def roll(self, state: Array, v: Array) -> Array:
        (x, frames), gram = self.place(state), self.gram
        overlaps = gram[..., 0] @ v if gram.shape[-1] == 1 else combine(gram, v)
        squares, w = np.einsum("an,an->n", overlaps, v), combine(frames, v)
        sinc, sag = _sinc_and_sag(squares)
        change, result = w * sag, np.empty(state.shape)
        change -= x * sinc
        np.multiply(overlaps[:, None], change, out=result[1:])
        np.multiply(x, sag * squares, out=result[0])
        w *= sinc
        result[0] += w
        result += state
        return result

    def walk(self, record: Array, side: Callable[[int], Array]) -> None:
        """For few paths, find the rotations of many steps at once, by rolling a unit matrix."""
        times, size, _, count = record.shape
        if count * size**2 > 10_000 or self.gram.shape[-1] > 1 or size > 6:
            return super().walk(record, side)
        record[0] = self.first
        for steps in chunks(times - 1, count * size**2):
            v = np.hstack([side(k) for k in range(steps.start, steps.stop)])
            units = np.broadcast_to(np.eye(size)[..., None], (size, size, v.shape[1]))
            turns = np.moveaxis(self.roll(units, v).reshape(size, size, -1, count), 2, 0)
            for k, turn in enumerate(turns, steps.start):
                np.einsum("abn,bin->ain", turn, record[k], out=record[k + 1])
        return None


def _sinc_and_sag(squares: Array) -> tuple[Array, Array]:
    """Return sin θ/θ and (cos θ − 1)/θ² from θ². For short steps a series is the faster way."""
    largest = squares.max(initial=0)
    if largest > 1 or len(squares) < 500:
        half = np.sqrt(abs(squares)) / 2
        ratio = np.sinc(half / np.pi)
        return ratio * np.cos(half), -0.5 * ratio * ratio
    terms = next(k for k in range(2, 12) if largest**k < EPSILON * math.factorial(2 * k + 2) / 4)
    sag = np.full_like(squares, (-1) ** terms / math.factorial(2 * terms))
    for k in range(terms - 1, 0, -1):
        sag *= squares
        sag += (-1) ** k / math.factorial(2 * k)
    return np.sqrt(-sag * (2 + sag * squares)), sag


class Integrated(Roller):
    """Rolls from one start by fourth-order steps, whose error is far below that of sampling."""

    def __init__(self, ambient: Ambient, x: Array, frames: Array) -> None:
        super().__init__(ambient, x, frames)
        basis = ambient.basis(x[:, 0])
        axes, self.shape = np.linalg.qr(basis @ frames[..., 0].T)
        self.motion = motion(ambient, x[:, 0], axes.T @ basis, tolerance=5e-3)

    def start(self, count: int) -> Array:
        return self.motion.start(count)

    def roll(self, state: Array, v: Array) -> Array:
        return self.motion.roll(state, self.shape @ v)

    def place(self, state: Array) -> tuple[Array, Array]:
        x, frames = self.motion.place(state)
        return x, np.tensordot(self.shape.T, frames, 1)

    def finish(self, state: Array) -> Array:
        x = self.motion.place(state)[0].copy()
        if (inside := np.isfinite(x).all(axis=0)).any():
            near = self.ambient.batch(x[:, inside])
            x[:, inside] = self.ambient.vectors(self.ambient.model.project(near)[0])
        return x


def motion(ambient: Ambient, x: Array, frame: Array, tolerance: float) -> Motion:
    """Return the motion from a point, (D,), with an orthonormal frame, (rank, D).

    In a chart, the geometry is taken within ``tolerance`` of where it is asked for.
    """
    if ambient.manifold.chart:
        return ChartMotion(ambient, x, frame, tolerance)
    return OrbitMotion(ambient, x, frame) if ambient.manifold.group_action else FlatMotion(x, frame)


def roller(ambient: Ambient, x: Array, frames: Array, exact: bool = False) -> Roller:
    """Return the fastest way to roll, or the fastest that is right to rounding."""
    if ambient.model.geodesics.great_circles:
        return Spherical(ambient, x, frames)
    quick = not exact and x.shape[1] == 1 and ambient.dim <= MAX_INTEGRATED_DIM and ambient.bends
    return (Integrated if quick else GeodesicRoller)(ambient, x, frames)


def zigzag(walker: Roller, state: Array, step: Array, swerve: Array) -> Array:
    """Roll through one step of a diffusion in two legs, which enclose an area.

    Straight steps miss the areas that a Brownian path encloses, and so the turning of its frame.
    If ``swerve`` is independent noise of the step's own variance, the legs have the right mean
    signature to level five, and the bias falls as 1/steps² (Ninomiya and Ninomiya's scheme).
    """
    half, aside = step / 2, swerve * 0.5**0.5
    return walker.roll(walker.roll(state, half + aside), half - aside)
