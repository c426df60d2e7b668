"""Means of size-and-shape under a user's penalty."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from symgeo._core import Array, Numbers, chunks, linalg, precision, shares
from symgeo._solvers import (
    Best,
    Minima,
    Outcome,
    Round,
    Slope,
    gradient_descent,
    least,
    multistart,
    require_found,
)
from symgeo.errors import SymgeoError, brief
from symgeo.shapes.geometry.configurations import Coordinates
from symgeo.shapes.geometry.mean import MAX_STEPS, Sample, means, nudged, safe_radius, weighted
from symgeo.shapes.geometry.preshapes import centred
from symgeo.shapes.geometry.procrustes import angles, turned, upright

Penalty = Callable[[Any], Numbers]
"""A function of a distance. It is given an array of them if it takes one, and else floats."""

ROUNDS = (6, 6, 16, 32, 64)
"""The starts in each round of the search."""
CANDIDATES = 60
"""The most specimens that are ranked as starts."""
UNCERTAINTY = 1e-6
"""How far a minimum may be off in a shallow valley, relative to the sample's spread."""
_STENCIL = 1e-5
"""The relative step of the central difference for φ′, near the cube root of the rounding unit."""
_SETTLED = 3e-11
"""A step that is so short beside the spread is within the error of that difference."""
_CORNER = 1e-9
"""How closely, beside the spread, a minimum at a corner of the penalty is sought."""
_NOISE = 1e-14
"""The rounding of a distance in units of the largest size, and the relative one of the loss."""


def penalties(penalty: Penalty, distances: Array) -> Array:
    """Apply a user's penalty, which may take arrays or only numbers, and check the result."""
    if not callable(penalty):
        raise _bad_penalty(f"must be a function of a distance, not {brief(penalty)}")
    with np.errstate(all="ignore"):
        try:
            given = penalty(distances)
        except (TypeError, ValueError):
            given = np.frompyfunc(partial(_singly, penalty), 1, 1)(distances)
    values = precision.read(given, "penalty")
    if values.shape != distances.shape or values.dtype != float or not (values >= 0).all():
        raise _bad_penalty("must give a real number, not negative, for each distance")
    return values


def _singly(penalty: Penalty, distance: float) -> Numbers:
    try:
        return penalty(distance)
    except OverflowError:
        return np.inf


def _bad_penalty(cause: str) -> SymgeoError:
    return SymgeoError(f"penalty {cause}", argument="penalty")


def size_and_shape_mean(
    x: Coordinates, penalty: Penalty | None = None, *, weights: Numbers | None = None
) -> Array:
    """Return the configuration μ that minimises Σ φ(d_S(xᵢ, μ)) (Dryden and Mardia, §10.9.1).

    d_S is the size-and-shape distance. The default φ(d) = d² gives the partial Procrustes mean, and
    ``abs`` gives a median. It is found by reweighted averages, to about 1e-9 of the sample's
    spread, or 1e-14 of its size if that is more. Several independent starts must reach it, and
    further ones find nothing better.

    Parameters
    ----------
    x : array_like or Landmarks, shape (n, k, m)
        A sample of n configurations, with k ≥ 3 landmarks in m = 2 or 3 dimensions.
    penalty : callable, optional
        φ, a rising function of a distance in the units of the coordinates, which is never negative.
        It may take arrays, or only floats. By default φ(d) = d².
    weights : array_like, shape (n,), optional
        The factors of the terms, as if each specimen had that many copies. Only their ratios count.

    Returns
    -------
    ndarray, shape (k, m)
        μ, centred, with landmark 1 → 2 along +x and, in space, landmark 3 in the xy-plane.

    Raises
    ------
    NotUnique
        If several means fit equally well.
    NotConverged
        If the penalty is too far from smooth, or has too many local minima.
    SymgeoError
        If a landmark is missing or not finite, or all of a configuration's coincide; or if the
        penalty falls, or is negative or infinite at the data.

    Examples
    --------
    >>> squares = np.multiply.outer([1, 2, 9], [[0, 0], [1, 0], [1, 1], [0, 1]])
    >>> size_and_shape_mean(squares)[2].round(8), size_and_shape_mean(squares, abs)[2].round(8)
    (array([2., 2.]), array([1., 1.]))
    """
    return centred(penalised_mean(Sample(x, "x", weights, sized=True), penalty))


def penalised_mean(sample: Sample, penalty: Penalty | None) -> Array:
    """Return the Helmertized mean of a sample under a penalty, in the sample's units."""
    loss = PenalisedLoss(sample.z, sample.sizes, sample.weights, penalty)
    pole = means(weighted(loss.y, sample.weights))[0]
    first = loss.minima(pole[None] * np.median(sample.sizes / loss.unit))
    if penalty is None and angles(sample.z, pole).max() <= safe_radius(pole):
        best = least(first, None)
    else:
        best = loss.search(first)
    reasons = {
        Outcome.TIED: f"{sample.name} has no one mean under this penalty: several fit it "
        "equally well",
        Outcome.UNKNOWN: f"the mean of {sample.name} did not settle under this penalty: it may be "
        "too far from smooth, or have too many local minima",
    }
    require_found(best.outcome, (), reasons, sample.argument)
    return loss.unit * upright(best.points[0])


class PenalisedLoss:
    """The average penalty of pre-shapes with sizes, as a function of their Helmertized mean.

    The ``unit`` of length is the largest size. Means have shape (..., k − 1, m).
    """

    def __init__(
        self, z: Array, sizes: Array, weights: Array | None, penalty: Penalty | None
    ) -> None:
        self.unit, self.penalty = sizes.max(), penalty
        self.y = linalg.times(sizes / self.unit, z)
        self.shares = shares(np.ones(len(z)) if weights is None else weights)

    def costs(self, d: Array) -> Array:
        """Return φ at distances that are given in the unit."""
        return d**2 if self.penalty is None else penalties(self.penalty, self.unit * d)

    def offsets(self, mean: Array) -> tuple[Array, Array]:
        """Return each specimen, rotated onto a mean, less that mean, and its length d_S > 0."""
        offsets = turned(self.y, mean[..., None, :, :]) - mean[..., None, :, :]
        return offsets, np.maximum(linalg.norm(offsets), _NOISE / 100)

    def value(self, d: Array) -> Array:
        """Return the loss, from the distances of the specimens."""
        if np.isinf(total := self.costs(d) @ self.shares).any():
            raise _bad_penalty("is infinite, or overflows, at the distances of these data")
        return total

    def rises(self, d: Array) -> Array:
        """Return w·d·φ′(d) by central differences, times a small constant."""
        below, above = (self.costs(d * (1 + h)) for h in (-_STENCIL, _STENCIL))
        if (above < below * (1 - 100 * _NOISE)).any():
            raise _bad_penalty("must not fall as the distance grows")
        return self.shares * (above - below)

    def slope(self, mean: Array) -> Slope:
        """Return the step of reweighted least squares: to the average with weights wφ′(d)/d."""
        offsets, d = self.offsets(mean)
        value, spread, rises = self.value(d), d @ self.shares, self.rises(d)
        pulls = precision.ratio(rises, rises.max(axis=1, keepdims=True)) / d**2
        pulls = precision.ratio(pulls, pulls.sum(axis=1, keepdims=True))
        step = (pulls[:, None] @ offsets.reshape(*d.shape, -1)).reshape(mean.shape)
        done = linalg.norm(step) < _SETTLED * spread + _NOISE / 10
        # In a tight sample, the rounding of the distances outweighs that of the sum.
        error = _NOISE * (value + (rises / d).sum(axis=1) / (20 * _STENCIL))
        return Slope(step, done, value, error, _CORNER * spread + _NOISE)

    def minima(self, starts: Array) -> Minima:
        """Return the local minima that descents from some starts reach."""
        found = []
        for part in chunks(len(starts), self.y.size):
            points, _, converged = gradient_descent(self.slope, starts[part], MAX_STEPS)
            values = self.value(d := self.offsets(points)[1])
            # At a corner of the penalty, the value is as uncertain as the place.
            errors = abs(self.value(d * (1 + 10 * _NOISE) + _NOISE) - values) + 5 * _NOISE * values
            found.append(Minima.of(0, points, values, errors, converged, uncertainty=UNCERTAINTY))
        return Minima.joined(*found)

    def search(self, first: Minima) -> Best:
        """Descend from near the specimens, more often near those that are good means themselves.

        A penalty that levels off has a local minimum at each cluster, however small.
        """
        count = min(len(self.y), CANDIDATES)
        drawn = np.random.default_rng(0).choice(self.y, count, replace=False, p=self.shares)
        ranked = sorted(drawn, key=lambda y: float(self.value(self.offsets(y)[1])))

        def descend(turn: Round) -> Minima:
            places = ((np.arange(turn.size) + turn.rng.random()) / turn.size) ** 2 * len(ranked)
            starts = np.array([ranked[int(place)] for place in places])
            sizes = np.array([np.quantile(self.offsets(start)[1], 0.25) for start in starts])
            return self.minima(nudged(starts, sizes * turn.rng.random(turn.size) / 5, turn.rng))

        def separation(_: Array, a: Array, b: Array) -> Array:
            return linalg.norm(turned(b, a) - a) / (self.offsets(a[0])[1] @ self.shares + 1e-8)

        return multistart(descend, separation, ROUNDS, known=first)
