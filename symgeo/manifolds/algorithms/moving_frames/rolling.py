"""Rolling: moving a point and its frame along one geodesic step after another."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from symgeo._core import EPSILON, Array, chunks
from symgeo.manifolds.algorithms.moving_frames.chart_motion import ChartMotion
from symgeo.manifolds.algorithms.moving_frames.motion import FlatMotion, FrameMotion
from symgeo.manifolds.algorithms.moving_frames.orbit_motion import OrbitMotion
from symgeo.manifolds.algorithms.moving_frames.scaled_manifold import ScaledManifold
from symgeo.manifolds.indices import combine

MAX_INTEGRATED_DIM = 40
"""Above this dimension, geodesics roll a frame, since `OrbitMotion` holds dim³ numbers."""


class Roller(ABC):
    """Rolls from given points, (D, starts), with frames, (rank, D, starts), of any shape."""

    def __init__(self, scaled: ScaledManifold, x: Array, frames: Array) -> None:
        self.scaled, self.first = scaled, np.concatenate([x[None], frames])

    def start(self, count: int) -> Array:
        """Return the first state of that many paths."""
        return np.broadcast_to(self.first, (*self.first.shape[:-1], count))

    @abstractmethod
    def roll(self, state: Array, v: Array) -> Array:
        """Return the state after the geodesic whose velocity has the weights v in the frame."""

    def diffuse(self, state: Array, step: Array, sideways: Array) -> Array:
        """Roll through one step of a diffusion in two legs, which enclose an area.

        Straight steps miss the Lévy areas of a Brownian path, and so the turning of its frame. If
        ``sideways`` is independent noise of the step's own variance, the legs have the right mean
        signature to level five, and the bias falls as 1/steps² (Ninomiya and Ninomiya's scheme).
        """
        half, aside = step / 2, sideways * 0.5**0.5
        return self.roll(self.roll(state, half + aside), half - aside)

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
        scaled, (x, frames) = self.scaled, self.place(state)
        p, w = scaled.batch(x), scaled.batch(combine(frames, v))
        q = scaled.model.geodesics.exp(p, w)
        x = scaled.columns(scaled.model.toward(q, q))
        return np.concatenate([x[None], scaled.tangent(x, scaled.transport(p, w, frames))])


class SphereRoller(Roller):
    """On a sphere a step is one rotation, in the plane of the point and the velocity."""

    def __init__(self, scaled: ScaledManifold, x: Array, frames: Array) -> None:
        super().__init__(scaled, x, frames)
        self.gram = np.einsum("ain,bin->abn", frames, frames) / (x * x).sum(axis=0)

    def roll(self, state: Array, v: Array) -> Array:
        (x, frames), gram = self.place(state), self.gram
        overlaps = gram[..., 0] @ v if gram.shape[-1] == 1 else combine(gram, v)
        squares, w = np.einsum("an,an->n", overlaps, v), combine(frames, v)
        sinc, cosc = _rotation_factors(squares)
        change, result = w * cosc, np.empty(state.shape)
        change -= x * sinc
        np.multiply(overlaps[:, None], change, out=result[1:])
        np.multiply(x, cosc * squares, out=result[0])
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


def _rotation_factors(squares: Array) -> tuple[Array, Array]:
    """Return sin θ/θ and (cos θ − 1)/θ² from θ². For short steps a series is the faster way."""
    largest = squares.max(initial=0)
    if largest > 1 or len(squares) < 500:
        half = np.sqrt(abs(squares)) / 2
        ratio = np.sinc(half / np.pi)
        return ratio * np.cos(half), -0.5 * ratio * ratio
    terms = next(k for k in range(2, 12) if largest**k < EPSILON * math.factorial(2 * k + 2) / 4)
    cosc = np.full_like(squares, (-1) ** terms / math.factorial(2 * terms))
    for k in range(terms - 1, 0, -1):
        cosc *= squares
        cosc += (-1) ** k / math.factorial(2 * k)
    return np.sqrt(-cosc * (2 + cosc * squares)), cosc


class RungeKuttaRoller(Roller):
    """Rolls from one start by fourth-order steps, whose error is far below that of sampling."""

    def __init__(self, scaled: ScaledManifold, x: Array, frames: Array) -> None:
        super().__init__(scaled, x, frames)
        basis = scaled.basis(x[:, 0])
        axes, self.shape = np.linalg.qr(basis @ frames[..., 0].T)
        self.motion = frame_motion(scaled, x[:, 0], axes.T @ basis, tolerance=5e-3)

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
            near = self.scaled.batch(x[:, inside])
            x[:, inside] = self.scaled.columns(self.scaled.model.project(near)[0])
        return x


def frame_motion(scaled: ScaledManifold, x: Array, frame: Array, tolerance: float) -> FrameMotion:
    """Return the motion from a point, (D,), with an orthonormal frame, (rank, D).

    In a chart, the geometry is taken within ``tolerance`` of where it is asked for.
    """
    if scaled.manifold.chart:
        return ChartMotion(scaled, x, frame, tolerance)
    return OrbitMotion(scaled, x, frame) if scaled.manifold.group_action else FlatMotion(x, frame)


def fastest_roller(scaled: ScaledManifold, x: Array, frames: Array, exact: bool = False) -> Roller:
    """Return the fastest way to roll, or if ``exact`` the fastest that is right to rounding."""
    if scaled.model.geodesics.great_circles:
        return SphereRoller(scaled, x, frames)
    quick = not exact and x.shape[1] == 1 and scaled.dim <= MAX_INTEGRATED_DIM and scaled.curved
    return (RungeKuttaRoller if quick else GeodesicRoller)(scaled, x, frames)
