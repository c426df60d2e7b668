"""Means of size-and-shape under a user's penalty."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from symgeo._core import Array, linalg, precision
from symgeo._solvers import Best, Minima, Outcome, Round, least, multistart, require_found
from symgeo.errors import SymgeoError, brief
from symgeo.shapes.geometry.configurations import centred, configurations
from symgeo.shapes.geometry.mean import means, nudged, safe_radius
from symgeo.shapes.geometry.procrustes import angles, turned, upright

Penalty = Callable[[Any], Any]
ROUNDS = (6, 6, 16, 32, 64)
"""The starts in each round of the search."""
CANDIDATES = 60
"""The most specimens that are ranked as starts."""
UNCERTAINTY = 1e-6
"""How far a minimum may be off in a shallow valley, relative to the sample's spread."""
_STEPS = 5000
_STENCIL = 1e-5


def penalties(penalty: Penalty, distances: Array) -> Array:
    """Apply a user's penalty, which may take arrays or only numbers, and check the result."""
    if not callable(penalty):
        raise SymgeoError(f"penalty must be a function of a distance, not {brief(penalty)}")
    with np.errstate(all="ignore"):
        try:
            given = penalty(distances)
        except (TypeError, ValueError):
            given = np.frompyfunc(partial(_singly, penalty), 1, 1)(distances)
    values = precision.read(given, "the penalty's value")
    if values.shape != distances.shape or values.dtype != float or not (values >= 0).all():
        raise SymgeoError("penalty must give a real number, not negative, for each distance")
    return values


def _singly(penalty: Penalty, distance: float) -> Any:
    try:
        return penalty(distance)
    except OverflowError:
        return np.inf


def size_and_shape_mean(x: Any, penalty: Penalty | None = None) -> Array:
    """Return the configuration μ that minimises Σ φ(d_S(xᵢ, μ)) (Dryden and Mardia, §10.9.1).

    The default φ(d) = d² gives the partial Procrustes mean. Any rising ``penalty`` of a distance,
    in the units of x, may replace it: ``abs`` gives a median. x has shape (n, k, m), and μ is
    centred and placed as by `procrustes_mean`. It is found by reweighted averages, to about 1e-9
    of the sample's spread. Several independent starts must reach it, and further ones find nothing
    better, or it raises `NotConverged`. A tie raises `NotUnique`.

    >>> squares = np.multiply.outer([1, 2, 9], [[0, 0], [1, 0], [1, 1], [0, 1]])
    >>> size_and_shape_mean(squares)[2].round(8), size_and_shape_mean(squares, abs)[2].round(8)
    (array([2., 2.]), array([1., 1.]))
    """
    given = configurations(x, "x", sized=True, axes="n")
    z, sizes = given.factors()
    unit = sizes.max()
    y = linalg.times(sizes / unit, z)
    loss = _Loss(y, np.square if penalty is None else lambda d: penalties(penalty, unit * d))
    if penalty is not None:
        penalties(penalty, sizes)
    pole = means(y)[0]
    first = loss.minima([pole * np.median(sizes / unit)])
    if penalty is None and angles(z, pole).max() <= safe_radius(pole):
        best = least(first, None)
    else:
        best = loss.search(first)
    reasons = {
        Outcome.TIED: f"{given.name} has no one mean under this penalty: several fit it "
        "equally well",
        Outcome.UNKNOWN: f"the mean of {given.name} did not settle under this penalty: it may be "
        "too rough, or have too many local minima",
    }
    require_found(best.outcome, (), reasons, given.name)
    return unit * centred(upright(best.points[0]))


@dataclass(frozen=True)
class _Loss:
    """The summed penalty of Helmertized configurations, as a function of their mean."""

    y: Array
    penalty: Penalty

    def distances(self, mean: Array) -> Array:
        return linalg.norm(turned(self.y, mean) - mean)

    def __call__(self, mean: Array) -> float:
        if (total := self.penalty(self.distances(mean)).sum()) == np.inf:
            raise SymgeoError("penalty is infinite, or overflows, at the distances of these data")
        return total

    def pull(self, mean: Array) -> tuple[Array, float]:
        """Return the step to the average with weights φ′(d)/d, and the mean distance."""
        offsets = turned(self.y, mean) - mean
        d = np.maximum(linalg.norm(offsets), 1e-16)
        below, above = (self.penalty(d * (1 + h)) for h in (-_STENCIL, _STENCIL))
        if (above < below * (1 - 1e-12)).any():
            raise SymgeoError("penalty must not fall as the distance grows")
        weights = precision.ratio(above - below, (above - below).max()) / d**2
        return np.tensordot(precision.ratio(weights, weights.sum()), offsets, 1), d.mean()

    def search(self, first: Minima) -> Best:
        """Descend from near the specimens, more often near those that are good means themselves.

        A penalty that levels off has a local minimum at each cluster, however small.
        """
        rng = np.random.default_rng(0)
        ranked = sorted(self.y[rng.permutation(len(self.y))[:CANDIDATES]], key=self)

        def descend(turn: Round) -> Minima:
            places = ((np.arange(turn.size) + turn.rng.random()) / turn.size) ** 2 * len(ranked)
            starts = np.array([ranked[int(place)] for place in places])
            sizes = np.array([np.quantile(self.distances(start), 0.25) for start in starts])
            return self.minima(nudged(starts, sizes * turn.rng.random(turn.size) / 5, turn.rng))

        def separation(_: Array, a: Array, b: Array) -> Array:
            return linalg.norm(turned(b, a) - a) / (self.distances(a[0]).mean() + 1e-8)

        return multistart(descend, separation, ROUNDS, known=first)

    def minima(self, starts: Iterable[Array]) -> Minima:
        points, settled = map(np.array, zip(*map(self.descend, starts), strict=True))
        values = np.array(list(map(self, points)))
        # At a corner of the penalty, the value is as uncertain as the place.
        shifted = (self.penalty(self.distances(point) * (1 + 1e-13) + 1e-14) for point in points)
        errors = abs(np.array(list(map(np.sum, shifted))) - values) + 5e-14 * values
        return Minima.of(0, points, values, errors, settled, uncertainty=UNCERTAINTY)

    def descend(self, mean: Array) -> tuple[Array, bool]:
        """Follow the pull, by steps whose length a secant sets. Say if that reached a minimum."""
        value, rate, last = self(mean), 1.0, None
        for _ in range(_STEPS):
            pull, spread = self.pull(mean)
            if linalg.norm(pull) < 3e-11 * spread + 1e-15:
                return mean, True
            if last is not None:
                bend = float(np.vdot(last, last - pull))
                rate = min(rate * (float(np.vdot(last, last)) / bend if bend > 0 else 2), 1e3)
            while (lower := self(mean + rate * pull)) > value * (1 + 1e-14) and rate > 1e-6:
                rate /= 2
            if lower >= value and linalg.norm(rate * pull) < 1e-9 * spread + 1e-14:
                return mean, True
            mean, value, last = mean + rate * pull, lower, pull
        return mean, False
