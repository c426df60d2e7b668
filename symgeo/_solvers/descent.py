"""Gradient descent on a batch of problems, for functions whose Hessian is not at hand."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from symgeo._core import Array, precision

GROWTH = 4
"""The factor by which the rate grows after a step along which the function is not convex."""


class Slope(NamedTuple):
    """What a function reports at each of some points. A single number stands for all of them."""

    direction: Array
    """Minus the gradient, shaped like the points, and scaled so that a rate of 1 is a fair step."""
    done: Array | bool = False
    """Where the descent is to end."""
    value: Array | None = None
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
    done = np.asarray(here.done)
    for count in range(max_steps + 1):
        rate = np.minimum(rate, here.max_rate)
        step = (here.direction.T * rate).T
        if count == max_steps or done.any():
            ends.points[active], ends.steps[active], ends.converged[active] = points, step, done
            if count == max_steps or done.all():
                break
            going = np.flatnonzero(~done)
            active, rate, points, step = _rows((active, rate, points, step), going)
            here, data = Slope(*_rows(here, going)), _rows(data, going)
        trial = move(points, step)
        there = slope(trial, *data)
        square, change = _inner(step, step), _inner(step, here.direction - there.direction)
        next_rate, convex, done = GROWTH * rate, change > 0, np.asarray(there.done)
        next_rate[convex] = square[convex] / change[convex]
        if here.value is not None and there.value is not None:
            stalled = (there.value >= here.value) & (square < here.resolution**2)
            taken = there.value <= here.value + here.error
            done = stalled | (done & taken)
            if not taken.all():
                next_rate[~taken] = rate[~taken] / 2
                trial = _chosen(taken, trial, points)
                there = Slope(*map(partial(_chosen, taken), there, here))
        points, here, rate = trial, there, next_rate
    return ends


def _inner(a: Array, b: Array) -> Array:
    """Return the real inner product of each item, whatever its shape."""
    return precision.real(np.vecdot(a.reshape(len(a), -1), b.reshape(len(b), -1)))


def _rows(parts: Iterable[Any], index: Array) -> list[Any]:
    """Return some rows of each array. A single number stands for all rows, and stays."""
    return [x.take(index, axis=0) if isinstance(x, np.ndarray) else x for x in parts]


def _chosen(taken: Array, new: Any, old: Any) -> Any:
    """Return the new rows where a step was taken, and the old ones elsewhere."""
    return np.where(taken, new.T, old.T).T if isinstance(new, np.ndarray) else new
