"""Local maxima of the logarithm of a density: how to find them, and what they look like."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from symgeo._core import Array, linalg
from symgeo.regression.families.family import Family
from symgeo.regression.families.matrices import Matrices, Orbits
from symgeo.regression.families.parametric import Parametric
from symgeo.regression.losses import Differenced
from symgeo.regression.pairs import Pairs

LogDensity = Callable[[Array], Array]
"""The logarithm of a density at points, up to a constant."""

LADDER = 2.0 ** -np.arange(30)
"""The distances at which a peak's profile is taken, in long steps of the family."""
NARROW = 0.2
"""The width of a narrow peak in long steps, up to dimension 3. In more, its volume is the same."""
MAX_STEPS = 40
"""Steps of Newton's method. An ascent that needs more is running off, or along a ridge."""
TALL = 2
"""A peak is integrated apart from the rest if its logarithm stands this high."""
DEEPEST = 50
"""A peak is followed this far down in the logarithm, beyond which its mass is lost in rounding."""


class Peak(NamedTuple):
    """A local maximum, or with a negative ``height`` a minimum, of the logarithm of a density."""

    point: Array
    top: float
    height: float
    """How far the top is above its surroundings."""
    widths: Array
    """The steps in the coordinates over which it falls by 1, or by half its height if less."""
    narrow: bool
    """Whether a rule or a sample over the whole family could miss it."""


def rows_of(points: Array) -> Array:
    """Return points as rows of real numbers."""
    return points.reshape(len(points), math.prod(points.shape[1:]))


def strictly_inside(family: Family, density: LogDensity, outside: float) -> LogDensity:
    """Return the density, with another value on the ends of ranges, where it may have a pole."""
    if not isinstance(family, Parametric):
        return density

    def guarded(points: Array) -> Array:
        inside = ((points > family.lo) & (points < family.hi)).all(axis=1)
        values = np.full(len(points), outside)
        values[inside] = density(points[inside])
        return values

    return guarded


def around(family: Family, points: Array, steps: Array) -> Array:
    """Return the points at the coordinates ``steps[i, j]`` about ``points[i]``, in one batch."""
    moves = steps @ family.basis(points).reshape(len(points), family.dim, -1)
    origins = points.repeat(steps.shape[1], axis=0)
    return family.retract(origins, moves.reshape(origins.shape))


def directions(count: int, dim: int, rng: np.random.Generator) -> Array:
    """Return random unit vectors."""
    vectors = rng.standard_normal((count, dim))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@dataclass(frozen=True)
class _Depth(Differenced):
    """Minus ``function(items, maps)``, as an objective that has no pairs."""

    def value(self, items: Array, points: Array) -> Array:
        values = -self.function(items, points)
        return np.where(np.isfinite(values), values, np.inf)


def maximise(family: Family, function: LogDensity, starts: Array, units: Array) -> Array:
    """Return the local maxima that Newton's method reaches. Each start has a row of long steps."""
    none, function = np.zeros((len(starts), 0, 0)), strictly_inside(family, function, -np.inf)
    depth = _Depth(family, Pairs(none, none), units, lambda _, points: function(points))
    return depth.descend(np.arange(len(starts)), starts, MAX_STEPS).points


def promising(
    family: Family, function: LogDensity, points: Array, scale: Array, candidates: int
) -> Array:
    """Return the indices of the highest points, first those farthest from any higher one.

    Those are likely to lie under different maxima (nearest-better clustering).
    """
    values = np.nan_to_num(strictly_inside(family, function, np.nan)(points), nan=-np.inf)
    best = np.argsort(-values)[:candidates]
    places = rows_of(points[best]) / (1 if isinstance(family, Matrices) else scale)
    gaps = cdist(places, places).min(1, where=np.tri(len(best), k=-1, dtype=bool), initial=np.inf)
    return best[np.argsort(-gaps)]


def close_in(
    family: Family, function: LogDensity, first: Array, second: Array
) -> tuple[Array, Array]:
    """Bring pairs of maps together by bisection, keeping the half with the greater change.

    Where the function jumps between a pair, the two end on either side of the jump.
    """
    ends, items = np.stack([first, second]), np.arange(len(first))
    values = np.nan_to_num([function(first), function(second)], neginf=-1e300)
    for _ in range(48):
        middle = family.retract(ends[0], (ends[1] - ends[0]) / 2)
        value = np.nan_to_num(function(middle), neginf=-1e300)
        nearer = abs(values - value).argmin(axis=0)
        ends[nearer, items], values[nearer, items] = middle, value
    return ends[0], ends[1]


@np.errstate(invalid="ignore")
def profiles(family: Family, density: LogDensity, points: Array, scales: Array) -> list[Peak]:
    """Return those of the points that stand out from their surroundings, the highest first.

    A direction counts as falling if both ways along it fall, so a slope or a cliff is no peak.
    """
    density, ways = strictly_inside(family, density, np.nan), 9
    rays = directions(ways, family.dim, np.random.default_rng(0))
    steps = (LADDER[:, None, None, None] * np.stack([rays, -rays])).reshape(-1, family.dim)
    tops, values = density(points), density(around(family, points, steps * scales[:, None]))
    drops = tops[:, None, None, None] - values.reshape(len(points), len(LADDER), 2, ways)
    drops = np.median(np.nan_to_num(np.fmin(drops[:, :, 0], drops[:, :, 1]), posinf=1e300), axis=2)
    peaks = []
    for i in np.argsort(-tops):
        # The heights are those reached before the density rises again above the top.
        rising = np.flatnonzero(drops[i] < -1e-9 * (1 + abs(tops[i])))
        falls = drops[i, rising.max(initial=-1) + 1 :]
        if np.isfinite(tops[i]) and (height := falls.max(initial=0)) > 1e-9 * (1 + abs(tops[i])):
            level = np.flatnonzero(falls > min(1, height / 2))[-1] - len(falls)
            width = LADDER[level] / 2**0.5
            narrow = width < max(NARROW, NARROW ** (3 / family.dim))
            peaks.append(Peak(points[i], tops[i], min(height, DEEPEST), width * scales[i], narrow))
    return peaks


class Laplace(NamedTuple):
    """The Laplace approximation of a peak, which has no other maximum and so leads to it.

    Its logarithm is ⟨slope, γ⟩ plus a constant on an orbit, and elsewhere it is quadratic.
    """

    density: LogDensity
    slope: Array | None

    @property
    def is_ridge(self) -> bool:
        """Whether, on SO(3), it is much longer about one axis than it is wide."""
        if self.slope is None or self.slope.shape != (3, 3):
            return False
        first, second, third = linalg.signed_svd(self.slope)[1]
        return bool(second + third < first / 30)


@np.errstate(all="ignore")
def approximate(family: Family, density: LogDensity, peak: Peak) -> Laplace:
    """Fit a `Laplace` by least squares, to the density at random points within a peak's widths.

    Where the fit has no peak there, an isotropic one of that width takes its place.
    """
    centre, dim = peak.point[None], family.dim
    count = 8 * (centre.size + dim**2)
    rng = np.random.default_rng(0)
    steps = directions(count, dim, rng) * rng.uniform(0.3, 1, (count, 1)) * peak.widths
    points = around(family, centre, steps[None])
    rises = strictly_inside(family, density, np.nan)(points) - peak.top
    if peak.height > TALL:  # The fit is to match what the peak adds to its surroundings.
        rises = np.log(np.exp(rises) - np.exp(-peak.height))
        peak = peak._replace(top=peak.top + (own := np.log1p(-np.exp(-peak.height))))
        rises -= own
    points, rises = points[np.isfinite(rises)], rises[np.isfinite(rises)]
    if isinstance(family, Orbits):
        # Directions in which the points differ only by rounding are left out.
        noise = 1e-13 * family.size / peak.widths.max()
        slope = np.linalg.lstsq(rows_of(points - centre), rises, noise)[0].reshape(centre.shape)
        mode = family.nearest(slope)[0]
        if not (np.sum(slope * (mode - centre)) < 1 and rises.min(initial=0) < -0.01):
            slope = centre / np.sum((points[:1] - centre) ** 2 if len(points) else 1)
        return Laplace(lambda p: peak.top + rows_of(p - centre) @ slope.ravel(), slope[0])
    steps = family.coordinates(centre, points) / peak.widths
    i, j = np.array([*combinations_with_replacement(range(dim), 2)]).T
    form = np.zeros((dim, dim))
    fit = np.linalg.lstsq(np.column_stack([steps[:, i] * steps[:, j], steps]), -rises)[0]
    form[i, j] = fit[: len(i)]
    values, axes = np.linalg.eigh((form + form.T) / 2)
    values = np.maximum(values, 1e-12 * values[-1]) if values[-1] > 0.01 else np.ones(dim)
    root = axes * np.sqrt(values) / peak.widths[:, None]
    return Laplace(lambda p: peak.top - ((family.coordinates(centre, p) @ root) ** 2).sum(1), None)


def explained(fits: Sequence[Laplace], points: Array, level: Array | float) -> Array:
    """Say at which points some approximation is as high as a level."""
    reached = [fit.density(points) >= level for fit in fits]
    return np.any([np.zeros(len(points), dtype=bool), *reached], axis=0)
