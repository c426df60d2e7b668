"""The exact mean of weighted points on a circle, and on a flat torus ℝᵈ/Λ.

Choose for each point one of its copies in ℝᵈ. The least variance over all choices is the least
mean squared distance, and the plain mean of the best choice is the Fréchet mean. Coordinates are in
turns, so that copies differ by whole numbers.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from symgeo._core import EPSILON, Array, chunks
from symgeo._solvers.global_search import Best, Minima, Round, least, level, multistart
from symgeo._solvers.lattice import shortest_offsets
from symgeo._solvers.outcome import Outcome

ROUNDING = 16 * EPSILON
"""The error, in turns, of a coordinate that a closed form has given."""
MAX_WORK = 200_000_000
"""The coordinates of offsets that branch and bound may find: about ten seconds' worth."""
ROUNDS = (16, 16, 32, 64)
"""The starts that take its place beyond that."""
MAX_STEPS = 1000


def circle_means(turns: Array, weights: Array, error: float = ROUNDING) -> Best:
    """Return the means of rows of points, in O(n log n). Each row of weights sums to one.

    The best copies lie within one turn of each other (Hotz and Huckemann 2015). So the n candidates
    come from sorting the points, and moving the first k of them on by a turn.
    """
    rows, count = np.arange(len(turns))[:, None], turns.shape[1]
    order = (turns := turns - np.floor(turns)).argsort(axis=1)
    turns, weights = turns[rows, order], weights[rows, order]
    means = (weights * turns).sum(axis=1, keepdims=True) + _sums_before(weights)
    changes = weights * (2 * (turns - means) + 1 - weights)  # Of the variance, from k to k + 1.
    # Summed again from the best, the shorter way round, near candidates keep their differences.
    order = (_sums_before(changes).argmin(axis=1)[:, None] + np.arange(count)) % count
    means, both = means[rows, order], np.stack([weights[rows, order], changes[rows, order]])
    ahead, behind = _sums_before(both), (_sums_before(both[..., ::-1])[..., ::-1] + both)
    moved, excess = np.where(ahead[0] < 0.5, ahead, behind * [[[1]], [[-1]]])
    best = rows, excess.argmin(axis=1)[:, None]
    problem, k = np.nonzero(level(excess, excess[best], 2 * error * (moved + moved[best])))
    ranks = np.lexsort([excess[problem, k], problem])
    offsets = turns - means[best]
    variance = (weights * (offsets - np.rint(offsets)) ** 2).sum(axis=1)
    found = Minima.of(problem, means[problem, k], variance[problem], error, uncertainty=error)
    return least(found.take(ranks), lambda _, a, b: abs(a - b - np.rint(a - b)), len(turns))


def _sums_before(x: Array) -> Array:
    """Return the sum of the entries before each, with the rounding of long sums put back."""
    sums = np.zeros_like(x)
    np.cumsum(x[..., :-1], axis=-1, out=sums[..., 1:])
    sums[..., 1:] += np.cumsum(x[..., :-1] - np.diff(sums), axis=-1)
    return sums


def torus_means(
    turns: Array, weights: Array, basis: Array, error: float = ROUNDING
) -> tuple[Array, Array]:
    """Return means and outcomes, for points of shape (items, points, d) in a reduced basis.

    A torus is the product of its orthogonal factors, and each of those has its own mean.
    """
    gram = basis @ basis.T
    lengths = np.sqrt(gram.diagonal())
    skew = abs(gram) > 8 * error * np.outer(lengths, lengths)
    count, factor = scipy.sparse.csgraph.connected_components(skew)
    means, outcomes = np.empty_like(turns[:, 0]), np.empty((count, len(turns)), dtype=int)
    for index, outcome in enumerate(outcomes):
        axes = np.flatnonzero(factor == index)
        if len(axes) == 1:
            means[:, axes[0]], _, outcome[:], _ = circle_means(turns[..., axes[0]], weights, error)
            continue
        lower = np.linalg.cholesky(gram[np.ix_(axes, axes)])
        for i, used in enumerate(weights > 0):
            best = Cloud(lower, lower.T @ turns[i, used][:, axes].T, weights[i, used]).mean(error)
            means[i, axes], outcome[i] = np.linalg.solve(lower.T, best.points[0]), best.outcome[0]
    tied = (outcomes == Outcome.TIED).any(axis=0)
    return means, np.where(tied, Outcome.TIED, outcomes.max(axis=0))


class Cloud(NamedTuple):
    """Weighted points, as columns, on the torus of a lower triangular basis."""

    lower: Array
    points: Array
    weights: Array

    def step(self, centres: Array) -> tuple[Array, Array]:
        """Return the mean and the variance of the copies that are nearest to each centre."""
        means, variances = np.empty_like(centres), np.empty(len(centres))
        for part in chunks(len(centres), self.points.size):
            gaps = self.points[:, None] - centres[part].T[..., None]
            gaps = shortest_offsets(self.lower, gaps.reshape(len(gaps), -1)).reshape(gaps.shape)
            shift = gaps @ self.weights
            means[part] = centres[part] + shift.T
            variances[part] = (gaps**2 @ self.weights - shift**2).sum(axis=0)
        return means, variances

    def descend(self, centres: Array) -> tuple[Array, Array, Array]:
        """Repeat that step until no copy changes. Return means, variances, and which settled."""
        means, variances, active = centres.copy(), np.empty(len(centres)), np.arange(len(centres))
        for _ in range(MAX_STEPS):
            before = means[active]
            means[active], variances[active] = self.step(before)
            moving = abs(means[active] - before).max(axis=1) > 4 * ROUNDING * self.lower.max()
            if not len(active := active[moving]):
                break
        return means, variances, ~np.isin(np.arange(len(means)), active)

    def _separation(self, _: Array, a: Array, b: Array) -> Array:
        return np.linalg.norm(shortest_offsets(self.lower, (a - b).T), axis=0) / self.lower.max()

    def mean(self, error: float) -> Best:
        """Find the mean by branch and bound over a box that tiles space.

        The mean squared distance F is at most F(m) + |c − m|² at any c, if m is a minimum. So a
        cell of radius r about c can hold the mean only if F(c) − r² is below the best variance. At
        the mean, no other copy of a point of weight w is nearly as near: it would lower the
        variance. So from within w/2 of the shortest period, one step lands on the mean.
        """
        sides, dim = self.lower.diagonal(), len(self.lower)
        slack, smallest = error * sides @ sides, max(self.weights.min() / 2, 1e-8) * sides.min()
        cells, half, best, work = self.points[:, :1].T, sides / 2, np.inf, 0
        while (work := work + len(cells) * (self.points.size + 10 * dim)) < MAX_WORK:
            means, variances = self.step(cells)
            best = min(best, variances.min())
            if half @ half < smallest**2:
                found = Minima.of(0, means, variances, slack, uncertainty=error)
                return least(found, self._separation)
            bounds = variances + ((means - cells) ** 2).sum(axis=1) - half @ half
            shift = np.where(np.arange(dim) == half.argmax(), half / 2, 0)
            cells = cells[level(bounds, best, slack)]
            cells, half = np.concatenate([cells - shift, cells + shift]), half - shift

        def descend(turn: Round) -> Minima:
            ends, values, settled = self.descend(turn.rng.random((turn.size, dim)) * sides)
            return Minima.of(0, ends, values, slack, settled, uncertainty=error)

        known = Minima.of(0, *self.descend(means[[variances.argmin()]])[:2], slack)
        return multistart(descend, self._separation, ROUNDS, known=known)
