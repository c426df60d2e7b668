"""The horizontal field of the frame bundle and the curvature that a moving frame feels.

A state is an array of shape (size, items) that stands for a point with an orthonormal frame.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from symgeo._core import Array
from symgeo._solvers import runge_kutta
from symgeo.manifolds.indices import matmul

STRIDE = 0.7
"""The radians of a fourth-order step of rolling, whose error is then below that of sampling."""


class FrameMotion(ABC):
    """How an orthonormal frame moves by parallel transport, from one start."""

    origin: Array
    """The state at the start, of shape (size,)."""
    rate: float
    """How fast a state turns, at most, at unit speed."""
    root_curvature: float = 1.0
    """The root of the largest curvature, roughly. It sets how fast errors in a path can grow."""
    uniform = False
    """Whether the curvature looks the same in every frame that can be reached."""
    homogeneous = True
    """Whether all points look alike, if not all frames."""

    @abstractmethod
    def field(self, state: Array, v: Array, chi: Array | None = None) -> tuple[Array, Any]:
        """Return the state's velocity when the point has the velocity v in its frame f.

        Given skew matrices χ, also return the force ½Σχᵢⱼ⟨R(v, fₖ)fⱼ, fᵢ⟩.
        """

    @abstractmethod
    def place(self, state: Array) -> tuple[Array, Array]:
        """Return the points and the frames."""

    @abstractmethod
    def settle(self, state: Array) -> Array:
        """Remove the drift that integration leaves."""

    @abstractmethod
    def curvature(self, state: Array) -> Array:
        """Return ⟨R(fₗ, fₖ)fⱼ, fᵢ⟩, indexed by [i, j, l, k, item]."""

    def start(self, count: int) -> Array:
        """Return copies of the first state."""
        return np.repeat(self.origin[:, None], count, axis=1)

    def roll(self, state: Array, v: Array) -> Array:
        """Move along geodesics, in fourth-order steps of at most `STRIDE` radians."""
        counts = np.ceil(np.nan_to_num(np.linalg.norm(v, axis=0)) * self.rate / STRIDE).clip(1)
        v, state = v / counts, state.copy()
        for done in range(int(counts.max(initial=0))):
            going = np.flatnonzero(counts > done) if done else slice(None)
            state[:, going] = self._step(state[:, going], v[:, going])
        return self.settle(state)

    def _step(self, state: Array, v: Array) -> Array:
        return runge_kutta(lambda y: self.field(y, v)[0], state, 1, 1, order=4)


class FlatMotion(FrameMotion):
    """In a Euclidean space the frame stays as it is, and the state is the point."""

    rate, root_curvature, uniform = 0.0, 0.0, True

    def __init__(self, x: Array, frame: Array) -> None:
        self.origin, self.frame = x, frame

    def field(self, state: Array, v: Array, chi: Array | None = None) -> tuple[Array, Any]:
        return self.frame.T @ v, 0 * v

    def place(self, state: Array) -> tuple[Array, Array]:
        return state, np.broadcast_to(self.frame[..., None], (len(self.frame), *state.shape))

    def settle(self, state: Array) -> Array:
        return state

    def curvature(self, state: Array) -> Array:
        return np.zeros((len(self.frame),) * 4 + (1,))


def polar_step(rows: Array) -> Array:
    """Take one Newton–Schulz step towards the nearest orthonormal rows, the polar factor."""
    return 1.5 * rows - 0.5 * matmul(matmul(rows, rows.swapaxes(0, 1)), rows)
