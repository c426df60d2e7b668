"""Newton's method for local minima, on a batch, with a trust radius.

A step goes along each eigenvector of the Hessian by the slope over the absolute curvature, or by
the whole radius where the curvature is negative. So it descends from saddles and maxima too.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from symgeo._core import EPSILON, Array, ratio, to_float64

MAX_STEPS = 200
FIRST_RADIUS, LEAST_RADIUS = 0.5, 1e-12
"""The trust radius at the start, and that at which a descent is given up."""
DOMINANCE = 1e-3
"""A Hessian whose eigenvalues are surely above this, relative to its size, is simply inverted."""
NEGLIGIBLE, SHORT, TOLERANCE = 1e-11, 1e-5, 1e-14
"""In float64, a descent ends with a negligible step, or a short one that leaves this error."""
ROUNDING_OF_VALUES = 16 * EPSILON
"""The rise, relative to `magnitude`, that a step may bring and still be taken."""


class LocalMinima(NamedTuple):
    """Where descents ended, one a row."""

    points: Array
    last: list[Array]
    """What ``derivatives`` returned at the end or, if it converged, one short step before."""
    converged: Array
    """Whether no direction leads further down."""
    uncertainty: Array
    """The Hessian's error over its least eigenvalue, or infinity if the minimum is not isolated."""

    @property
    def isolated(self) -> Array:
        """Whether the descent converged, and every direction leads up."""
        return self.uncertainty < np.inf


def magnitude(value: Array, hessian: Array) -> Array:
    """Return the size of a function within a step of length 1, against which rounding is judged."""
    return abs(value) + abs(hessian).max(axis=(1, 2))


@np.errstate(all="ignore")
def minimise(
    derivatives: Callable[[Array, Array], Sequence[Array]],
    move: Callable[[Array, Array, list[Array], Array], Array],
    starts: Array,
    *,
    hessian_error: float = 1e-13,
    epsilon: float = EPSILON,
    max_steps: int = MAX_STEPS,
) -> LocalMinima:
    """Descend from each start to a local minimum of its own function.

    The coordinates are the caller's, and may differ from point to point. They are to be scaled so
    that a step of length 1 is a long one.

    Parameters
    ----------
    derivatives : callable
        ``derivatives(rows, points)`` returns the values (n,), gradients (n, dim) and Hessians
        (n, dim, dim), and then any other arrays that lead with n, such as tangent bases. ``rows``
        says from which starts the n points came. A point is refused if any of the first three is
        not finite.
    move : callable
        ``move(rows, points, local, steps)`` returns the points at the coordinates ``steps``, which
        are float64 of shape (n, dim). ``local`` is what ``derivatives`` returned for the points.
    starts : array of shape (items, ...)
        Points of any shape and type.
    hessian_error : float
        The error of a Hessian, relative to `magnitude`. A smaller curvature counts as none.
    epsilon : float
        The rounding unit of the points and gradients, if they are in mpmath. The steps are still
        found in float64, so each gains at most 16 digits.
    max_steps : int
        The most steps that are tried.

    Returns
    -------
    LocalMinima
        Nothing is raised for a descent that did not converge.
    """

    def evaluated(rows: Array, points: Array) -> list[Array]:
        local = list(derivatives(rows, points))
        value, gradient, hessian = map(to_float64, local[:3])
        finite = np.isfinite(value + gradient.sum(axis=1) + hessian.sum(axis=(1, 2)))
        if not finite.all():
            value[~finite], gradient[~finite], hessian[~finite] = np.inf, 0, 0
        return [value, gradient, hessian, *local[3:]]

    points, count = starts.copy(), len(starts)
    last = [part.copy() for part in evaluated(np.arange(count), points)]
    radius, previous = np.full(count, FIRST_RADIUS), np.zeros(count)
    converged, uncertainty = np.zeros(count, dtype=bool), np.full(count, np.inf)
    active = np.flatnonzero(last[0] < np.inf)
    for _ in range(max_steps):
        if not len(active):
            break
        local = [part[active] for part in last]
        size = magnitude(local[0], local[2]) + 1e-305
        gradient, hessian = local[1] / size[:, None], local[2] / size[:, None, None]
        step, least = _step(gradient, hessian, radius[active], hessian_error)
        length = np.hypot.reduce(step, axis=1, initial=0)
        done = _is_last(gradient, step, length, previous[active], epsilon) & (
            least >= -hessian_error
        )
        converged[active] = done
        isolated = done & (least > 4 * hessian_error)
        uncertainty[active] = np.where(isolated, hessian_error / least, np.inf)
        taken = np.minimum(length, radius[active])
        trial = move(active, points[active], local, step * ratio(taken, length)[:, None])
        points[active[done]] = trial[done]
        active, trial, size, taken = active[~done], trial[~done], size[~done], taken[~done]
        if not len(active):
            break
        there = evaluated(active, trial)
        good = there[0] <= last[0][active] + ROUNDING_OF_VALUES * size
        for old, new in zip((points, *last), (trial, *there), strict=True):
            old[active[good]] = new[good]
        radius[active] = np.where(good, np.maximum(radius[active], 2 * taken), taken / 4)
        previous[active] = np.where(good, taken, 0)
        active = active[radius[active] > LEAST_RADIUS]
    return LocalMinima(points, last, converged, uncertainty)


def _step(gradient: Array, hessian: Array, radius: Array, error: float) -> tuple[Array, Array]:
    """Return steps that descend, and the Hessians' least eigenvalues or lower bounds on them."""
    # By Gershgorin's theorem most Hessians are plainly positive, and need no eigenvectors.
    least = (2 * np.diagonal(hessian, axis1=1, axis2=2) - abs(hessian).sum(axis=2)).min(axis=1)
    plain, step = least > DOMINANCE, np.empty_like(gradient)
    step[plain] = -np.linalg.solve(hessian[plain], gradient[plain, :, None])[..., 0]
    if len(rest := np.flatnonzero(~plain)):
        values, axes = np.linalg.eigh(hessian[rest])
        slopes, longest = (gradient[rest, None] @ axes)[:, 0], radius[rest, None]
        lengths = abs(slopes) / np.maximum(abs(values), error)
        lengths = np.where(values < -error, longest, np.minimum(lengths, longest))
        step[rest] = (axes @ np.copysign(lengths, -slopes)[..., None])[..., 0]
        least[rest] = values[:, 0]
    return step, least


def _is_last(gradient: Array, step: Array, length: Array, before: Array, epsilon: float) -> Array:
    """Say which steps leave only rounding. ``before`` is the length of the step before, or 0."""
    finer = epsilon / EPSILON
    # Under quadratic convergence the next step would have the length ‖step‖³/before².
    predicted = (length < SHORT * finer) & (length * (length / before) ** 2 < TOLERANCE * finer)
    # Steps that gain only rounding and no longer shrink come from the error of the gradient.
    futile = -np.vecdot(gradient / finer, step) < 4 * epsilon
    return (
        (length < NEGLIGIBLE * finer) | predicted | (futile & (2 * length > before) & (before > 0))
    )
