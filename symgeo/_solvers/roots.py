"""Roots of monotone functions of one variable, for a whole batch at once, in either precision.

For one float at a time, where importing scipy.optimize costs nothing, its ``brentq`` serves too.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from symgeo._core import Array, precision
from symgeo.errors import NotConverged

MAX_STEPS = 200
"""Halving takes about 65 steps to bring any bracket of one sign down to float64's rounding."""


def newton_root(
    propose: Callable[[Array], tuple[Array, Array]],
    start: Array,
    subject: str,
    bracket: tuple[Array, Array] | None = None,
) -> Array:
    """Return the roots by Newton's method, or raise that ``subject`` was not found.

    ``propose(x)`` returns each item's step −f/f′, and whether that step is small enough to be its
    last. The function f is monotone, so the sign of a step tells on which side the root lies.

    With a ``bracket`` (low, high) that holds the roots, a step that would leave it gives way to
    bisection, so an infinite step may stand for one whose slope is unknown. With none, the steps
    must converge by themselves, as they do from the left of the root if f is concave and rises.
    """
    x = start
    for _ in range(MAX_STEPS):
        step, last = propose(x)
        reached = x + step
        if bracket is not None:
            low, high = np.where(step > 0, x, bracket[0]), np.where(step < 0, x, bracket[1])
            bracket = low, high
            last = last | (high - low <= 4 * precision.epsilon(x) * abs(x))
            inside = (low < reached) & (reached < high)
            reached = np.where(last | inside, np.clip(reached, low, high), _middle(low, high))
        if last.all():
            return reached
        x = reached
    raise NotConverged(f"{subject} was not found in {MAX_STEPS} steps")


def bisect(holds: Callable[[Array], Array], low: Array, high: Array, steps: int) -> Array:
    """Return the largest values found at which a condition holds, in so many bisections.

    It holds from ``low`` up to some point, and fails from there to ``high``. Where the two ends
    have one sign, each step halves the logarithm of their ratio, and else their difference.
    """
    for _ in range(steps):
        middle = _middle(low, high)
        below = holds(middle)
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return low


def _middle(low: Array, high: Array) -> Array:
    """Return the geometric mean of ends of one sign, and else the arithmetic mean."""
    geometric = precision.sqrt(abs(low)) * precision.sqrt(abs(high))
    return np.where(low > 0, geometric, np.where(high < 0, -geometric, low / 2 + high / 2))
