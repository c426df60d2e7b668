"""The horizontal field of the frame bundle and the curvature that a moving frame feels.

A state is an array of shape (size, items) that stands for a point with an orthonormal frame.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.integrate import DOP853

from symgeo._core import Array

Tableau = tuple[Array, Array]
FOURTH_ORDER: Tableau = np.diag([0.5, 0.5, 1], -1), np.array([1, 2, 2, 1]) / 6
EIGHTH_ORDER: Tableau = DOP853.A, DOP853.B


def runge_kutta(
    field: Callable[[Array], Array], state: Array, time: Any, steps: int, tableau: Tableau
) -> Array:
    """Follow a field for a time, which may differ by item, in equal steps.

    Fixed steps make the result smooth in the state, so that it can be differenced.
    """
    stages, weights = tableau
    slopes = np.empty((len(weights), *state.shape))
    flat, step = slopes.reshape(len(weights), -1), time / steps
    for _ in range(steps):
        for i, row in enumerate(stages):
            trial = state + (row[:i] @ flat[:i]).reshape(state.shape) if i else state
            np.multiply(field(trial), step, out=slopes[i])
        state = state + (weights @ flat).reshape(state.shape)
    return state


class Motion(ABC):
    """How an orthonormal frame moves by parallel transport, from one start."""

    origin: Array
    """The state at the start, of shape (size,)."""
    rate: float
    """How fast a state turns, at most, at unit speed."""
    stiffness: float = 1.0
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

    def roll(self, state: Array, v: Array, stride: float = 0.7) -> Array:
        """Move along geodesics, in fourth-order steps of at most ``stride`` radians."""
        counts = np.ceil(np.nan_to_num(np.linalg.norm(v, axis=0)) * self.rate / stride).clip(1)
        v, state = v / counts, state.copy()
        for done in range(int(counts.max(initial=0))):
            going = np.flatnonzero(counts > done) if done else slice(None)
            state[:, going] = self._stride(state[:, going], v[:, going])
        return self.settle(state)

    def _stride(self, state: Array, v: Array) -> Array:
        return runge_kutta(lambda y: self.field(y, v)[0], state, 1, 1, FOURTH_ORDER)


class FlatMotion(Motion):
    """In a Euclidean space the frame stays as it is, and the state is the point."""

    rate, stiffness, uniform = 0.0, 0.0, True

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


def product(a: Array, b: Array) -> Array:
    """Multiply matrices whose items come last."""
    return np.einsum("ij...,jk...->ik...", a, b)


def orthonormal(rows: Array) -> Array:
    """Take one Newton step towards the nearest orthonormal rows."""
    return 1.5 * rows - 0.5 * product(product(rows, rows.swapaxes(0, 1)), rows)
