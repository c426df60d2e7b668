"""A dense search of a density for narrow peaks, dips and jumps.

The logarithm is taken along many short lines. Its eighth differences remove whatever is smooth, so
the far tail of a narrow peak shows even on a slope. Each such rise is followed to its top.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from symgeo._core import EPSILON, Array, chunks
from symgeo.distributions.interface import rotations
from symgeo.manifolds import SO
from symgeo.regression.bayes import peaks
from symgeo.regression.bayes.peaks import DEEPEST, Laplace, LogDensity, Peak, directions, rows_of
from symgeo.regression.bayes.sequential_monte_carlo import mover
from symgeo.regression.bayes.term import PriorTerm
from symgeo.regression.families.family import Family

ORDER = 8
"""That of the differences."""
LENGTH = 32
"""The points of a random line."""
CONTRAST = 100
"""How many times a line's largest difference must exceed its ordinary ones to be followed up."""
ALIKE = 0.1
"""Neighbouring differences whose ratio is above this come from a smooth stretch."""
FOLLOWED = 24
"""The rises that are followed in each round."""
MAX_PEAKS = 24
"""The most peaks that are split off and integrated apart."""

Draw = Callable[[int, np.random.Generator], tuple[Array, Array]]
"""Gives maps from all over the family, each with a long step in each coordinate."""


class _Rises(NamedTuple):
    """Places where a line is not smooth: the point, its neighbours, and the difference there."""

    points: Array
    before: Array
    after: Array
    steps: Array
    """The spacing of the line, as a step in each coordinate."""
    scales: Array
    size: Array

    def take(self, chosen: Array) -> _Rises:
        return _Rises(*(part[chosen] for part in self))

    def join(self, *others: _Rises) -> _Rises:
        return _Rises(*map(np.concatenate, zip(self, *others, strict=True)))


@lru_cache(maxsize=1)
def _lattice(side: int) -> Array:
    """Return lines of rotations that fill a quarter of SO(3), as a body-centred cubic lattice.

    The quarter is the cube of quaternions whose real part is the largest, in equal angles.
    """
    places = np.stack(np.meshgrid(*[np.arange(side)] * 3, indexing="ij"), axis=-1)
    angles = (np.stack([places + 0.25, places + 0.75]).reshape(-1, 3) / side - 0.5) * np.pi / 2
    q = np.column_stack([np.ones(len(angles)), np.tan(angles)])
    # A turn about no special axis keeps the lines from running along a ridge of the density.
    turn = rotations(directions(1, 4, np.random.default_rng(0)))[0]
    return (rotations(q / np.linalg.norm(q, axis=1, keepdims=True)) @ turn).reshape(-1, side, 3, 3)


def _lines(family: Family, draw: Draw, count: int) -> Iterator[tuple[Array, Array, Array]]:
    """Yield lines of about ``count`` maps in all, with the spacing and the long steps of each."""
    if family.over == SO(3):
        lattice = _lattice(side := round((count / 8) ** (1 / 3)))
        for part in chunks(len(lattice), 9 * side, 200_000):
            ones = np.ones((len(lattice[part]), 3))
            for signs in ([1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]):
                turned = lattice[part].reshape(-1, 9) * np.repeat(signs, 3).astype(float)
                yield turned.reshape(-1, side, 3, 3), ones * np.pi / side, ones
        return
    rng, finest = np.random.default_rng(0), min(0.05, 20 * count ** (-1 / family.dim))
    for part in chunks(count // LENGTH, LENGTH * family.centres(1).size, 2_000_000):
        starts, scales = draw(size := part.stop - part.start, rng)
        spacing = scales * np.geomspace(finest, 0.05, size)[:, None]
        steps = spacing * directions(size, family.dim, rng)
        move = mover(family, starts, family.tangents(family.basis(starts), steps))
        line = [starts]
        for _ in range(LENGTH - 1):
            line.append(move(line[-1], np.arange(size)))
        yield np.stack(line, axis=1), spacing, scales


def _rises(lines: Array, values: Array, steps: Array, scales: Array) -> _Rises:
    """Return the place of each line's largest difference, if that is far above its others."""
    if not (finite := np.isfinite(values)).all():
        values = np.where(values == -np.inf, values[finite].min(initial=0) - DEEPEST, values)
    differences = values @ np.diff(np.eye(values.shape[1]), ORDER)
    # A line that leaves the ranges of the parameters has NaN there, which the product spreads.
    broken = np.isnan(differences[:, 0])
    differences[broken] = np.nan_to_num(np.diff(values[broken], ORDER))
    sizes = np.sort(abs(differences))
    noise = 2**ORDER * EPSILON * (1 + np.fmax.reduce(abs(values), axis=1))
    (uneven,) = np.nonzero(sizes[:, -1] > CONTRAST * (sizes[:, sizes.shape[1] // 4] + noise))
    worst = abs(differences[uneven]).argmax(axis=1)
    padded = np.pad(differences[uneven], [(0, 0), (1, 1)])
    left, size, right = np.take_along_axis(padded, worst[:, None] + np.arange(3), axis=1).T
    # One high value enters with binomial coefficients of alternating sign, and their ratio tells
    # its place. Where the function is smooth, neighbouring differences are alike.
    ratio = np.where(abs(right) > abs(left), right, left) / size
    place = (ORDER + 1) * abs(ratio) / (1 + abs(ratio))
    forward = (abs(right) > abs(left)) | (worst == 0)
    place = worst + np.where(forward, place, ORDER - place).round().astype(int)
    near = np.clip(place[:, None] + [0, -1, 1], 0, values.shape[1] - 1)
    kept = ratio < ALIKE
    uneven = uneven[kept]
    at, before, after = lines[uneven, near[kept].T]
    return _Rises(at, before, after, steps[uneven], scales[uneven], abs(size[kept]))


def _confirmed(family: Family, density: LogDensity, rises: _Rises) -> _Rises:
    """Return the rises that still show at a quarter of the spacing, the largest first.

    The differences of a smooth function then fall by 4⁸.
    """
    if not len(rises.size):
        return rises
    moves = np.multiply.outer(np.linspace(0, 1, ORDER + 1), rises.after - rises.before)
    origins = np.concatenate([rises.before] * (ORDER + 1))
    values = density(family.retract(origins, moves.reshape(origins.shape))).reshape(ORDER + 1, -1)
    smooth = abs(np.diff(values, ORDER, axis=0)[0]) < CONTRAST * 4.0**-ORDER * rises.size
    order = np.argsort(-rises.size)
    return rises.take(order[~smooth[order]])


def _zoom(family: Family, density: LogDensity, points: Array, steps: Array) -> Array:
    """Move each point to the highest of many others about it, in ever smaller balls."""
    rng, count, items = np.random.default_rng(0), 192, np.arange(len(points))
    for radius in (1, 0.4, 0.1):
        ball = directions(count, family.dim, rng) * rng.random((count, 1)) ** (1 / family.dim)
        ball[0] = 0
        trials = peaks.around(family, points, radius * ball * steps[:, None])
        values = np.nan_to_num(density(trials), nan=-np.inf).reshape(len(points), count)
        points = trials[items * count + values.argmax(axis=1)]
    return points


def _followed(family: Family, density: LogDensity, rises: _Rises) -> list[Peak]:
    """Return the peaks, and then the dips, to which some rises lead."""
    found = []
    for sign in (1, -1):

        def signed(points: Array, sign: int = sign) -> Array:
            return np.minimum(sign * density(points), 1e6) if sign < 0 else density(points)

        near = _zoom(family, signed, rises.points, rises.steps)
        tops = peaks.maximise(family, signed, near, rises.steps)
        ends = peaks.profiles(family, signed, tops, rises.scales)
        found += [p._replace(top=sign * p.top, height=sign * p.height) for p in ends if p.narrow]
    return found


def _jumps(family: Family, density: LogDensity, rises: _Rises) -> bool:
    """Say whether the density jumps at any of some rises. To underflow is not to jump."""
    ends = np.array([*map(density, peaks.close_in(family, density, rises.before, rises.after))])
    return bool(((np.ptp(ends, axis=0) > 1e-5) & (ends.max(axis=0) > -700)).any())


def _distances(family: Family, probes: Array, lines: Array) -> Array:
    """Return the distance, in coordinates, from each of some maps to the nearest on the lines."""
    if family.over == SO(3):  # The lattice's covering radius is √5/4 of its side, and it is skewed.
        return np.full(len(probes), 1.1 * 5**0.5 / 4 * np.pi / lines.shape[1])
    rows = lines.reshape(-1, probes[0].size) - probes[0].ravel()
    probes = rows_of(probes - probes[0])
    squares = (np.vecdot(rows, rows) - 2 * probes @ rows.T).min(axis=1) + np.vecdot(probes, probes)
    return abs(squares) ** 0.5 / np.linalg.norm(family.basis(family.centres(1))[0, 0])


def _repeats(family: Family, peak: Peak, earlier: list[Peak]) -> bool:
    """Say whether a peak is within the width of an earlier one."""
    others = np.array([other.point for other in earlier])
    ways = family.coordinates(peak.point[None], others) / [other.widths for other in earlier]
    return bool((np.linalg.norm(ways, axis=1) < 1).any())


def _scan(
    family: Family, density: LogDensity, draw: Draw, count: int
) -> tuple[_Rises, Array, float]:
    """Return the rises on lines of about ``count`` maps, the values seen, and the resolution."""
    probes, distances = draw(32, np.random.default_rng(1))[0], np.full(32, np.inf)
    rises, seen = [], []
    for lines, steps, scales in _lines(family, draw, count):
        seen.append(density(lines.reshape(-1, *lines.shape[2:])))
        rises.append(_rises(lines, seen[-1].reshape(lines.shape[:2]), steps, scales))
        distances = np.minimum(distances, _distances(family, probes, lines))
    return _confirmed(family, density, _Rises.join(*rises)), np.concatenate(seen), distances.max()


@np.errstate(all="ignore")
def search(
    family: Family, term: PriorTerm, draw: Draw, count: int, hints: tuple[Array, Array] | None
) -> tuple[list[PriorTerm], float]:
    """Search a term at about ``count`` maps, and at any ``hints``: maps with their long steps.

    Returns
    -------
    parts : list of PriorTerm
        The term split at its tall peaks, the remainder first. If it has more than `MAX_PEAKS`, as
        on a ridge, it stays whole and is marked as ``crowded``.
    resolution : float
        The distance from a map to the nearest one that was tried, at its largest.
    """
    density = peaks.strictly_inside(family, term.density, np.nan)
    rises, seen, resolution = _scan(family, density, draw, count)
    ordinary, floor, jumps = np.nanmedian(seen[::61]), np.inf, False
    found: list[Peak] = []
    fits: list[Laplace] = []
    while len(rises.size) or hints:
        # Spread over all sizes, so that one strong feature does not hide a faint one.
        chosen = np.unique(np.linspace(0, len(rises.size) - 1, FOLLOWED).astype(int))
        chosen = chosen[: len(rises.size)]
        batch, known = rises.take(chosen), len(fits)
        jumps = jumps or (len(chosen) > 0 and _jumps(family, density, batch))
        if hints:
            points, scales = hints
            more = _Rises(points, points, points, scales / 100, scales, scales[:, 0])
            batch, hints = batch.join(more), None
        for peak in _followed(family, density, batch):
            covered = peaks.explained(fits, peak.point[None], peak.top - 1)[0]
            if covered or (found and _repeats(family, peak, found)):
                continue
            found.append(peak)
            if peak.height > peaks.TALL:
                fits.append(peaks.approximate(family, density, peak))
                floor = min(floor, peak.top - peak.height, max(ordinary, peak.top - DEEPEST))
        if len(fits) > MAX_PEAKS or len(fits) == known:
            break
        left = ~peaks.explained(fits, rises.points, floor - 40)
        left[chosen] = False
        rises = rises.take(left)
    top = max((peak.top for peak in found), default=-np.inf)
    term = replace(term, plain=not found, peaks=found, expr=None)
    if len(fits) > MAX_PEAKS:
        share = (1 + (seen > top - 1).sum()) / count
        return [replace(term, highest=top, smooth=False, crowded=share)], float(resolution)
    term = replace(term, highest=max(np.nanmax(seen), top), smooth=not jumps)
    return term.split(fits, floor), float(resolution)
