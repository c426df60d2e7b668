"""Kent's likelihood as a function of the pole γ, along which b lies, for a batch of poles.

Given the pole, the other axes are those of the scatter across it, and the likelihood is concave in
κ and the eigenvalues.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symgeo._core import EPSILON, Array, length, linalg, to_float64
from symgeo.distributions import likelihood
from symgeo.special.interface import MAX_LINEAR, rounding_unit

NARROWEST = 1e-15
"""The least variance that the data may have in all but one direction."""

Jets = Callable[[Array, Array], tuple[Array, Array, Array]]
"""From rows of eigenvalues and of b to the log constants, their gradients and their Hessians."""


def directions(p: int, pole: int = 0) -> Array:
    """Return columns that span Kent's (λ, b): κ first, then the eigenvalues that add up to 0."""
    eye = np.eye(2 * p, dtype=int)
    across = np.delete(eye[:, :p], pole, axis=1)
    return np.column_stack([eye[:, p + pole], across[:, 1:] - across[:, :1]])


def rounding(free: Array) -> Array:
    """Return how much of the mean log likelihood may be rounding, at each row of parameters."""
    return 100 * EPSILON * (10 + to_float64(abs(free).max(axis=-1)))


class Moments(NamedTuple):
    """The sufficient statistics."""

    mean: Array
    root: Array
    """A matrix whose rows have the covariance as the sum of their outer products."""


class Profiles(NamedTuple):
    """The best distribution for each pole, and how its likelihood changes as the pole turns."""

    axes: Array
    """As columns, with the pole first."""
    free: Array
    """The parameters along `directions`."""
    value: Array
    """The mean log likelihood, or −∞ where its maximum was not found."""
    gradient: Array
    hessian: Array

    def take(self, index: Array | slice) -> Profiles:
        """Return some of the rows."""
        return Profiles(*(part[index] for part in self))

    def natural(self) -> list[Array]:
        """Return the eigenvalues, and b along the axes."""
        return np.split(self.free @ directions(self.axes.shape[-1]).T, 2, axis=-1)


def profiles(sample: Moments, poles: Array, jets: Jets, near: Array | None = None) -> Profiles:
    """Fit all but the poles. A row of ``near`` that is not 0 is known to be close to its answer."""
    axes, p = _frames(sample, poles), poles.shape[1]
    mean, root = sample.mean @ axes, sample.root @ axes
    second = root.mT @ root + mean[:, :, None] * mean[:, None]
    squares, cross = second.diagonal(axis1=1, axis2=2), second[:, 0, 1:]
    # Match independent normal coordinates, which is right at either end of concentration.
    rates = 0.5 / np.maximum(squares[:, 1:], NARROWEST / 10)
    average = rates.mean(axis=1, keepdims=True)
    start = np.hstack([2 * average * mean[:, :1], average - rates[:, 1:]])
    if near is not None:
        start = np.where((near != 0).any(axis=1, keepdims=True), near, start)
    along = (root[..., 0] ** 2).sum(axis=1)
    free, value, moments, hessian = _maximise(np.hstack([squares, mean]), along, start, jets)

    span, k = directions(p), np.arange(p - 1)
    kappa, eigenvalues = free[:, :1], free @ span[1:p].T
    gradient = kappa * mean[:, 1:] - 2 * eigenvalues * cross
    # Turning the pole moves the statistics, and the best parameters and other axes follow them.
    moved = np.zeros((len(poles), 2 * p, p - 1))
    moved[:, k + 1, k], moved[:, p] = -2 * cross, mean[:, 1:]
    moved = span.T @ moved
    coupling = 1 / to_float64(hessian[:, 1:p, 1:p] + moments[:, 1:p, None] * moments[:, None, 1:p])
    coupling[:, k, k], cross = 0, to_float64(cross)
    curvature = coupling * cross[:, :, None] * cross[:, None]
    own = 2 * eigenvalues * (squares[:, :1] - squares[:, 1:]) - kappa * mean[:, :1]
    curvature[:, k, k] = to_float64(own) + np.vecdot(coupling, cross[:, None] ** 2)
    curvature += moved.mT @ likelihood.inverse(span.T @ to_float64(hessian) @ span) @ moved
    return Profiles(axes, free, value, gradient, curvature)


def _frames(sample: Moments, poles: Array) -> Array:
    """Return axes that start with ±pole, on the mean's side, and diagonalise the scatter."""
    poles = poles * (np.where(poles @ sample.mean < 0, -1, 1) / length(poles))[:, None]
    # A Householder reflection gives a basis across each pole.
    mirrors = poles.copy()
    mirrors[:, 0] += np.where(poles[:, 0] > 0, 1, -1)
    folds = mirrors[:, :, None] * (mirrors / abs(mirrors[:, :1]))[:, None]
    across = (np.eye(poles.shape[1], dtype=int) - folds)[..., 1:]
    turns = linalg.svd(np.vstack([sample.root, sample.mean]) @ across)[2][:, ::-1].mT
    return np.concatenate([poles[..., None], across @ turns], axis=-1)


def _maximise(
    statistics: Array, along: Array, start: Array, jets: Jets
) -> tuple[Array, Array, Array, Array]:
    """Run Newton's method on each row, shortening any step that loses.

    The statistics are the data's mean squares and means, and ``along`` is their variance along the
    pole. Return the parameters, the value, and the moments and their covariance.
    """
    count, p, unit = len(start), statistics.shape[1] // 2, rounding_unit(start)
    span, free, step = directions(p), 0 * start, start.copy()
    value, active = np.full(count, -np.inf), np.arange(count)
    moments, hessian = np.ones((count, 2 * p)), np.tile(np.eye(2 * p), (count, 1, 1))
    for _ in range(likelihood.MAX_STEPS):
        trial = np.clip(free[active] + step[active], -MAX_LINEAR, MAX_LINEAR)
        natural = trial @ span.T
        log_constant, gradients, hessians = jets(natural[:, :p], natural[:, p:])
        reached = to_float64((statistics[active] * natural).sum(axis=1) - log_constant)
        finite = np.isfinite(to_float64(hessians)).all(axis=(1, 2))
        kept = finite & (reached >= value[active] - rounding(trial))
        step[active[~kept]] /= 4
        rows, gradients, hessians = active[kept], gradients[kept], hessians[kept]
        free[rows], value[rows] = trial[kept], reached[kept]
        moments[rows], hessian[rows] = gradients, hessians
        score = _residuals(statistics[rows], along[rows], gradients, hessians[:, p, p]) @ span
        step[rows] = (likelihood.inverse(span.T @ hessian[rows] @ span) @ score[..., None])[..., 0]
        gain = abs((step[rows] * score).sum(axis=1))
        # The error after a step is about its gain, plus what a float64 solve leaves.
        floor = (
            min(unit, 100 * (unit / EPSILON) ** 2) + (rounding(free[rows]) * (unit / EPSILON)) ** 2
        )
        free[done := rows[gain < floor]] += step[rows[gain < floor]]
        if not len(active := np.setdiff1d(active, done, assume_unique=True)):
            break
    value[active] = -np.inf
    return free, value, moments, hessian


def _residuals(statistics: Array, along: Array, moments: Array, variance: Array) -> Array:
    """Return the data's statistics less the model's, whose variance along the pole is given.

    The residuals in the pole's variance and squared mean, and in the other squares, add up to 0.
    The largest of these quantities is the least accurate, so its residual comes from the rest.
    """
    p, rows = statistics.shape[1] // 2, np.arange(len(statistics))
    miss, total = statistics - moments, statistics[:, p] + moments[:, p]
    miss[:, 0] = along - variance + total * miss[:, p]
    largest = 1 + moments[:, 1:p].argmax(axis=1)
    polar = total**2 > 4 * moments[rows, largest]
    miss[rows, np.where(polar, p, largest)] -= miss[:, :p].sum(axis=1) / np.where(polar, total, 1)
    return miss
