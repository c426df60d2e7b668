"""The Fréchet mean: the point with the least weighted sum of squared distances to the data.

With κ a bound on |B(u, u)|, distances are at least those on the sphere of curvature κ² that has the
same logarithms at m. There the squared distance is convex in the ambient point. So if m is a
critical point, and θᵢ = κ·d(m, xᵢ) < π, then at the distance ρ/κ from m the mean squared distance
is higher by at least 2(1 − cos ρ)·Σ wᵢθᵢ cot θᵢ/κ². A positive sum proves that m is the one mean.
Otherwise circles and flat tori are solved exactly, and other manifolds are searched.
"""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from symgeo._core import Array, chunks, linalg, precision, ratio, to_float64
from symgeo._solvers import Minima, Outcome, Round, Slope, gradient_descent, least, multistart
from symgeo.manifolds.model import Model

ROUNDS = (8, 8, 16, 32, 64, 128, 256)
"""The independent starts in each round, where a logarithm has a closed form."""
SLOW_ROUNDS = (1, 2, 4, 8, 16)
"""The same where it needs iteration."""
MAX_WORK = 400_000
"""Past the fourth, a round is left out if its starts times the entries of the data pass this."""
SCREENED = 4
"""The candidates that are tried for each start that is chosen for its low cost."""
ERROR = 1e-12
"""The relative error of a mean squared distance. Those near a cut locus lose a few digits."""
REPROJECT = 8
"""A descent is put back on the manifold after this many steps, lest its rounding grow."""
MARGIN = 1e-3
"""The least Σ wθ cot θ that counts as a proof."""
MAX_RATE = 50
"""A step is at most this many times the gradient, and also no longer than half of 1/κ."""


def frechet_mean(
    model: Model, data: Array, weights: Array, starts: Array | None = None
) -> tuple[Array, Array]:
    """Return means and outcomes for data of shape (items, points, rows, columns).

    Each row of ``weights`` sums to one. With ``starts``, the means are the local ones they lead to.
    """
    if not model.max_curvature:
        return linalg.times(weights, data).sum(axis=1), np.full(len(data), Outcome.FOUND)
    labels = model.component(data.reshape(-1, *data.shape[2:])).reshape(weights.shape)
    heaviest = np.arange(len(data)), to_float64(weights).argmax(axis=1)
    # A point without weight has no say, so it is moved to one that has.
    anchors, unused, label = data[heaviest], weights == 0, labels[heaviest]
    if unused.any():
        data = np.where(unused[..., None, None], anchors[:, None], data)
    apart = ((labels != label[:, None]) & ~unused).any(axis=1)
    if starts is not None:
        apart |= model.component(starts) != label
    if apart.any():
        return anchors, np.where(apart, Outcome.APART, Outcome.FOUND)
    if starts is None:
        means = model.toward(anchors, linalg.times(weights, data).sum(axis=1))
        means = np.where((model.component(means) == label)[:, None, None], means, anchors)
    else:
        means = starts.copy()
    outcome, pending = np.full(len(data), Outcome.UNKNOWN), np.ones(len(data), dtype=bool)

    def solve_exactly(wanted: Array) -> None:
        for side in set(label[wanted]):
            items = np.flatnonzero(wanted & (label == side))
            if torus := model.torus(anchors[items[:1]]):
                own = None if starts is None else starts[items]
                means[items], outcome[items] = torus.means(model, data[items], weights[items], own)
                pending[items] = False

    # On a torus, the distant logarithms of a descent would cost more than the exact answer.
    chords = linalg.dot(data, data) - 2 * linalg.dot(data, means[:, None])
    solve_exactly(
        to_float64(chords.max(axis=1) + linalg.dot(means, means)) * model.max_curvature**2 > 1
    )
    if len(items := np.flatnonzero(pending)):
        part = slice(None) if pending.all() else items
        means[items], distances, settled = _descend(model, means[part], data[part], weights[part])
        angles = to_float64(distances) * model.max_curvature
        proved = items[settled & is_cluster(angles, to_float64(weights[part]))]
        outcome[proved], pending[proved] = Outcome.FOUND, False
        solve_exactly(pending)
    for i in np.flatnonzero(pending):
        place = items.searchsorted(i)
        first = means[i : i + 1], distances[place : place + 1], settled[place : place + 1]
        means[i], outcome[i] = _least_minimum(model, first, data[i], weights[i], starts is not None)
        if outcome[i] != Outcome.FOUND:
            break
    return means, outcome


def is_cluster(angles: Array, weights: Array) -> Array:
    """Say where data at the distances angles/κ from a critical point can have no other mean."""
    angles = np.minimum(angles + 1e-100, np.pi)
    convexity = np.vecdot(weights, angles / np.tan(angles))
    return (convexity > MARGIN) & (angles.max(axis=-1) < np.pi)


def _descend(
    model: Model, starts: Array, data: Array, weights: Array
) -> tuple[Array, Array, Array]:
    """Return the local means that descents reach, their distances to the data, and which settled.

    Minus the gradient of ½ Σ wᵢ d(m, xᵢ)² is Σ wᵢ log(m, xᵢ).
    """
    distances, settled = 0 * weights, np.zeros(len(starts), dtype=bool)
    rounding = (16 if model.geodesics.cheap else 256) * model.epsilon * model.size
    moves = itertools.count(1)

    def slope(means: Array, items: Array, data: Array, weights: Array) -> Slope:
        origins = means.repeat(data.shape[1], axis=0)
        logs, lengths, outcome = model.geodesics.connect(origins, data.reshape(origins.shape))
        lengths, outcome = lengths.reshape(weights.shape), outcome.reshape(weights.shape)
        direction = (weights[:, None] @ logs.reshape(*weights.shape, -1)).reshape(means.shape)
        size = to_float64(model.space.norm(direction))
        critical = size <= rounding * (1 + to_float64(lengths).max(axis=1) * model.max_curvature)
        lost = (outcome == Outcome.UNKNOWN.value).any(axis=1)
        distances[items] = lengths
        if (done := critical | lost).any():
            distances[items[lost]] = np.inf
            settled[items] = critical & (outcome == Outcome.FOUND.value).all(axis=1)
        max_rate = 1 / np.maximum(2 * size * model.max_curvature, 1 / MAX_RATE)
        return Slope(model.tangent(means, direction), done, max_rate=max_rate)

    def move(means: Array, steps: Array) -> Array:
        ends = model.geodesics.exp(means, steps)
        return ends if next(moves) % REPROJECT else model.toward(ends, ends)

    max_steps = math.ceil(-8 * math.log(model.epsilon))
    ends = gradient_descent(slope, starts, max_steps, move, (np.arange(len(starts)), data, weights))
    return ends.points + linalg.times(settled, ends.steps), distances, settled


class _Sample(NamedTuple):
    """The data of one mean, in float64."""

    model: Model
    data: Array
    weights: Array

    def minima(self, means: Array, distances: Array, settled: Array, votes: Array | int) -> Minima:
        values = distances**2 @ self.weights
        return Minima.of(0, means, values, ERROR * values, settled, votes)

    def descend(self, starts: Array, votes: Array | int) -> Minima:
        ends = []
        for part in chunks(len(starts), self.data.size):
            stacked = (np.broadcast_to(x, (len(starts[part]), *x.shape)) for x in self[1:])
            ends.append(_descend(self.model, starts[part], *stacked))
        means, distances, settled = map(np.concatenate, zip(*ends, strict=True))
        return self.minima(means, distances, settled, votes)

    def perturbed(self, points: Array, sizes: Array, rng: np.random.Generator) -> Array:
        """Move points by sizes/κ. Each second one goes opposite to the one before."""
        model, noise = self.model, self.model.space.noise(len(points), rng)
        noise[1::2] = -noise[: len(noise) - 1 : 2]
        noise = model.tangent(points, noise)
        steps = linalg.times(ratio(sizes / model.max_curvature, model.space.norm(noise)), noise)
        return model.geodesics.exp(points, steps)

    def independent_starts(self, count: int, rng: np.random.Generator) -> Array:
        """Return starts that owe nothing to earlier ones, and share no symmetry of the data."""
        model, size = self.model, SCREENED * count
        pool = self.data[rng.choice(len(self.data), size, p=self.weights)]
        if model.geodesics.cheap:
            extra = model.random(size, rng)
            extra = extra[model.component(extra) == model.component(pool[:1])]
            pool = rng.permutation(np.concatenate([pool[: size // 4], extra]))
        # Half are taken as they come, and half for their small chords to the data.
        free, pool = np.split(pool, [count // 2 * model.geodesics.cheap])
        chords = linalg.norm(pool - np.tensordot(self.weights, self.data, 1))
        starts = np.concatenate([free, pool[chords.argsort()]])[:count]
        return self.perturbed(starts, rng.uniform(0.05, 0.3, len(starts)), rng)

    def descend_round(self, turn: Round) -> Minima:
        """Descend from independent starts, and from around the best minimum at several scales.

        Moving one point across its cut locus moves a minimum by about its weight times 2π/κ.
        """
        assert turn.best is not None
        pairs = turn.size // 4 if self.model.geodesics.cheap else (turn.number + 1) % 2
        sizes = np.geomspace(min(1 / len(self.data), 0.1), 1, 64)
        starts = self.independent_starts(turn.size, turn.rng)
        if pairs:
            near, scales = turn.best.repeat(2 * pairs, axis=0), turn.rng.choice(sizes, pairs)
            starts = np.concatenate([starts, self.perturbed(near, scales.repeat(2), turn.rng)])
        return self.descend(starts, np.arange(len(starts)) < len(starts) - 2 * pairs)

    def separation(self, _: Array, a: Array, b: Array) -> Array:
        return self.model.space.norm(a - b) * self.model.max_curvature


def _least_minimum(
    model: Model, first: tuple[Array, Array, Array], data: Array, weights: Array, local: bool
) -> tuple[Array, Outcome]:
    """Search for a lower minimum than the first, in float64, and refine the least one."""
    coarse = model.coarse
    sample = _Sample(coarse, data.astype(coarse.base.dtype), to_float64(weights))
    known = sample.minima(first[0].astype(coarse.base.dtype), to_float64(first[1]), first[2], 1)
    if local:  # Symmetric data can hold a descent on a saddle, from which a nudge leads down.
        nudged = sample.perturbed(known.points[[0, 0]], np.full(2, 1e-4), np.random.default_rng(0))
        best = least(known.joined(sample.descend(nudged, 0)), sample.separation)
    else:
        costly = not coarse.geodesics.cheap
        sizes = SLOW_ROUNDS if costly else ROUNDS
        rounds = [*sizes[:4], *(size for size in sizes[4:] if size * data.size <= MAX_WORK)]
        best = multistart(
            sample.descend_round, sample.separation, rounds, known=known, costly=costly
        )
    mean, outcome = best.points, Outcome(best.outcome[0])
    if model is not coarse and outcome == Outcome.FOUND:
        start = model.project(precision.constant(mean, data))[0]
        mean, _, settled = _descend(model, start, data[None], weights[None])
        outcome = Outcome.FOUND if settled[0] else Outcome.UNKNOWN
    return mean[0], outcome
