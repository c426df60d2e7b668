"""Gradient descent on a batch of problems, for functions whose Hessian is not at hand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from symgeo._core import Array, linalg, ratio, to_float64

GROWTH = 4
"""The factor by which the rate grows after a step along which the function is not convex."""


class Slope(NamedTuple):
    """What a function reports at each of some points. A single number stands for all of them."""

    direction: Array
    """Minus the gradient, shaped like the points, and scaled so that a rate of 1 is a fair step."""
    done: Array | bool = False
    """Where the descent is to end."""
    value: Array | float = 0.0
    """The function. Without it every step is taken, which is safe if it is nearly convex."""
    error: Array | float = 0.0
    """The rise in the value that rounding may explain."""
    resolution: Array | float = 0.0
    """The descent ends at a step that is shorter than this and does not lower the value."""
    max_rate: Array | float = 1e3
    """The largest multiple of the direction that the next step may be."""


class Descent(NamedTuple):
    """Where descents ended."""

    points: Array
    steps: Array
    """The step that would have come next, which estimates the way to the minimum."""
    converged: Array
    """False where the steps ran out."""


def gradient_descent(
    slope: Callable[..., Slope],
    starts: Array,
    max_steps: int,
    move: Callable[[Array, Array], Array] = np.add,
    data: Sequence[Array] = (),
) -> Descent:
    """Minimise functions by the gradient method of Barzilai and Borwein (1988).

    A step is a *rate* times the direction. The first rate is 1. After a step s, over which the
    gradient changed by y, it is ⟨s, s⟩/⟨s, y⟩: the inverse of the curvature along s. A step that
    raises the value is not taken, and is tried again at half the rate.

    Parameters
    ----------
    slope : callable
        ``slope(points, *data)`` gives a `Slope`. It sees only the problems that have not ended.
    starts : ndarray, shape (problems, ...)
        Real or complex, in float64 or mpmath.
    max_steps : int
        The most steps to try, whether they are taken or not.
    move : callable
        ``move(points, steps)`` gives the points reached: on a manifold, a retraction.
    data : sequence of ndarray
        Arrays with one row for each problem.
    """
    ends = Descent(starts.copy(), 0 * starts, np.zeros(len(starts), dtype=bool))
    active, rate = np.arange(len(starts)), np.ones(len(starts))
    points, here = starts, slope(starts, *data)
    done = here.done | np.zeros(len(starts), dtype=bool)
    for count in range(max_steps + 1):
        rate = np.minimum(rate, here.max_rate)
        step = (here.direction.T * rate).T
        if count == max_steps or done.any():
            ends.points[active], ends.steps[active], ends.converged[active] = points, step, done
            if count == max_steps or done.all():
                break
            active, rate, points, step, *data = (
                x[~done] for x in (active, rate, points, step, *data)
            )
            here = Slope(*(x[~done] if np.ndim(x) else x for x in here))
        trial = move(points, step)
        there = slope(trial, *data)
        square, change = _dot(step, step), _dot(step, here.direction - there.direction)
        curvature = to_float64(ratio(change, square))
        stalled = (there.value >= here.value) & (to_float64(square) < here.resolution**2)
        taken = np.asarray(there.value <= here.value + here.error)
        rate = np.where(
            taken, 1 / np.where(curvature > 0, curvature, 1 / (GROWTH * rate)), rate / 2
        )
        if not taken.all():
            trial = np.where(taken, trial.T, points.T).T
            there = Slope(
                *(np.where(taken, *map(np.transpose, x)).T for x in zip(there, here, strict=True))
            )
        points, here, done = trial, there, there.done | stalled
    return ends


def _dot(a: Array, b: Array) -> Array:
    """Return the real inner product of each item, whatever its shape."""
    return linalg.dot(a.reshape(len(a), 1, -1), b.reshape(len(b), 1, -1))
