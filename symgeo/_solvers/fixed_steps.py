"""Runge–Kutta methods with equal steps, for a batch whose items lie along the last axis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

import numpy as np
import scipy

from symgeo._core import Array

CLASSICAL = np.diag([0.5, 0.5, 1], -1), np.array([1, 2, 2, 1]) / 6
"""Butcher's tableau of the classical method of order four."""


def runge_kutta(
    field: Callable[[Array], Array],
    state: Array,
    time: Array | float,
    steps: int,
    order: Literal[4, 8],
) -> Array:
    """Follow a field for a time, which may differ by item. Order 8 is Dormand and Prince's method.

    Fixed steps make the result smooth in the state, so that it can be differenced.
    """
    stages, weights = (
        CLASSICAL if order == 4 else (scipy.integrate.DOP853.A, scipy.integrate.DOP853.B)
    )
    slopes = np.empty((len(weights), *state.shape))
    flat, step = slopes.reshape(len(weights), -1), time / steps
    for _ in range(steps):
        for i, row in enumerate(stages):
            trial = state + (row[:i] @ flat[:i]).reshape(state.shape) if i else state
            np.multiply(field(trial), step, out=slopes[i])
        state = state + (weights @ flat).reshape(state.shape)
    return state
