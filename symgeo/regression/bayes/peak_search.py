"""A dense search of a density for narrow peaks, dips and jumps.

The logarithm is taken along many short lines. Its eighth differences remove whatever is smooth, so
the far tail of a narrow peak shows even on a slope. Each such rise is followed to its top.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from symgeo._core import EPSILON, Array, chunks
from symgeo.distributions.interface import rotations
from symgeo.manifolds import SO
from symgeo.regression.bayes.peaks import (
    DEEPEST,
    TALL,
    Density,
    Guide,
    Peak,
    around,
    bisect,
    climb,
    directions,
    explained,
    guide_to,
    profiles,
    rows_of,
    strictly_inside,
)
from symgeo.regression.bayes.sequential_monte_carlo import mover
from symgeo.regression.families.family import Family

SO3 = SO(3)
ORDER = 8
LENGTH = 32
"""The points of a random line."""
CONTRAST = 100
"""How many times a line's largest difference must exceed its ordinary ones to be followed up."""
ALIKE = 0.1
"""Neighbouring differences whose ratio is above this come from a smooth stretch."""
FOLLOWED = 24
"""The rises that are followed in each round."""
MAX_PEAKS = 24

Draw = Callable[[int, np.random.Generator], tuple[Array, Array]]
"""Gives maps from all over the family, each with a long step in each coordinate."""


class Survey(NamedTuple):
    """What a search found of the logarithm of a density."""

    peaks: list[Peak]
    """The narrow peaks and dips."""
    guides: list[Guide]
    """One for each tall peak."""
    floor: float
    """The level from which the tall peaks rise."""
    highest: float
    smooth: bool
    """Whether it saw no jump."""
    crowded: float
    """If the tall peaks are too many for guides, as on a ridge, the share of the family in them."""
    resolution: float
    """The distance from a map to the nearest one that was tried, at its largest."""


class _Rises(NamedTuple):
    """Places where a line is rough: the point, its neighbours, and how rough it is."""

    points: Array
    before: Array
    after: Array
    steps: Array
    """The spacing of the line, as a step in each coordinate."""
    scales: Array
    size: Array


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
    if family.over == SO3:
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
    """Return the roughest place of each line that is much rougher there than elsewhere."""
    if not (finite := np.isfinite(values)).all():
        values = np.where(values == -np.inf, values[finite].min(initial=0) - DEEPEST, values)
    differences = values @ np.diff(np.eye(values.shape[1]), ORDER)
    # A line that leaves the ranges of the parameters has NaN there, which the product spreads.
    broken = np.isnan(differences[:, 0])
    differences[broken] = np.nan_to_num(np.diff(values[broken], ORDER))
    sizes = np.sort(abs(differences))
    noise = 2**ORDER * EPSILON * (1 + np.fmax.reduce(abs(values), axis=1))
    (rough,) = np.nonzero(sizes[:, -1] > CONTRAST * (sizes[:, sizes.shape[1] // 4] + noise))
    worst = abs(differences[rough]).argmax(axis=1)
    padded = np.pad(differences[rough], [(0, 0), (1, 1)])
    left, size, right = np.take_along_axis(padded, worst[:, None] + np.arange(3), axis=1).T
    # One high value enters with binomial coefficients of alternating sign, and their ratio tells
    # its place. Where the function is smooth, neighbouring differences are alike.
    ratio = np.where(abs(right) > abs(left), right, left) / size
    place = (ORDER + 1) * abs(ratio) / (1 + abs(ratio))
    forward = (abs(right) > abs(left)) | (worst == 0)
    place = worst + np.where(forward, place, ORDER - place).round().astype(int)
    near = np.clip(place[:, None] + [0, -1, 1], 0, values.shape[1] - 1)
    kept = ratio < ALIKE
    rough = rough[kept]
    at, before, after = lines[rough, near[kept].T]
    return _Rises(at, before, after, steps[rough], scales[rough], abs(size[kept]))


def _confirmed(family: Family, density: Density, rises: _Rises) -> _Rises:
    """Return the rises that are still rough at a quarter of the spacing, the roughest first.

    The differences of a smooth function then fall by 4⁸.
    """
    if not len(rises.size):
        return rises
    moves = np.multiply.outer(np.linspace(0, 1, ORDER + 1), rises.after - rises.before)
    origins = np.concatenate([rises.before] * (ORDER + 1))
    values = density(family.retract(origins, moves.reshape(origins.shape))).reshape(ORDER + 1, -1)
    smooth = abs(np.diff(values, ORDER, axis=0)[0]) < CONTRAST * 4.0**-ORDER * rises.size
    order = np.argsort(-rises.size)
    return _Rises(*(part[order[~smooth[order]]] for part in rises))


def _zoom(family: Family, density: Density, points: Array, steps: Array) -> Array:
    """Move each point to the highest of many others about it, in ever smaller balls."""
    rng, count, items = np.random.default_rng(0), 192, np.arange(len(points))
    for radius in (1, 0.4, 0.1):
        ball = directions(count, family.dim, rng) * rng.random((count, 1)) ** (1 / family.dim)
        ball[0] = 0
        trials = around(family, points, radius * ball * steps[:, None])
        values = np.nan_to_num(density(trials), nan=-np.inf).reshape(len(points), count)
        points = trials[items * count + values.argmax(axis=1)]
    return points


def _followed(family: Family, density: Density, rises: _Rises) -> list[Peak]:
    """Return the peaks, and then the dips, to which some rises lead."""
    peaks = []
    for sign in (1, -1):

        def signed(points: Array, sign: int = sign) -> Array:
            return np.minimum(sign * density(points), 1e6) if sign < 0 else density(points)

        near = _zoom(family, signed, rises.points, rises.steps)
        found = profiles(family, signed, climb(family, signed, near, rises.steps), rises.scales)
        peaks += [p._replace(top=sign * p.top, height=sign * p.height) for p in found if p.narrow]
    return peaks


def _jumps(family: Family, density: Density, rises: _Rises) -> bool:
    """Say whether the density jumps at any of some rises. To underflow is not to jump."""
    ends = np.array([*map(density, bisect(family, density, rises.before, rises.after))])
    return bool(((np.ptp(ends, axis=0) > 1e-5) & (ends.max(axis=0) > -700)).any())


def _distances(family: Family, probes: Array, lines: Array) -> Array:
    """Return the distance, in coordinates, from each of some maps to the nearest on the lines."""
    if family.over == SO3:  # The lattice's covering radius is √5/4 of its side, and it is skewed.
        return np.full(len(probes), 1.1 * 5**0.5 / 4 * np.pi / lines.shape[1])
    rows = lines.reshape(-1, probes[0].size) - probes[0].ravel()
    probes = rows_of(probes - probes[0])
    squares = (np.vecdot(rows, rows) - 2 * probes @ rows.T).min(axis=1) + np.vecdot(probes, probes)
    return abs(squares) ** 0.5 / np.linalg.norm(family.basis(family.centres(1))[0, 0])


@np.errstate(all="ignore")
def survey(
    family: Family, density: Density, draw: Draw, count: int, hints: tuple[Array, Array] | None
) -> Survey:
    """Search about ``count`` maps. ``hints`` are more places to look, with their long steps."""
    density, found, levels = strictly_inside(family, density, np.nan), [], []
    probes, distances = draw(32, np.random.default_rng(1))[0], np.full(32, np.inf)
    for lines, steps, scales in _lines(family, draw, count):
        values = density(lines.reshape(-1, *lines.shape[2:])).reshape(lines.shape[:2])
        found.append(_rises(lines, values, steps, scales))
        distances = np.minimum(distances, _distances(family, probes, lines))
        levels.append(values.ravel())
    seen = np.concatenate(levels)
    highest, ordinary = np.nanmax(seen), np.nanmedian(seen[::61])
    rises = _Rises(*map(np.concatenate, zip(*found, strict=True)))
    rises = _confirmed(family, density, rises)
    peaks: list[Peak] = []
    guides: list[Guide] = []
    floor, jumps = np.inf, False
    while len(rises.size) or hints:
        # Spread over all sizes, so that one strong feature does not hide a faint one.
        chosen = np.unique(np.linspace(0, len(rises.size) - 1, FOLLOWED).astype(int))
        chosen = chosen[: len(rises.size)]
        batch, known = _Rises(*(part[chosen] for part in rises)), len(guides)
        jumps = jumps or (len(chosen) > 0 and _jumps(family, density, batch))
        if hints:
            points, scales = hints
            more = _Rises(points, points, points, scales / 100, scales, scales[:, 0])
            batch, hints = _Rises(*map(np.concatenate, zip(batch, more, strict=True))), None
        for peak in _followed(family, density, batch):
            point = peak.point[None]
            if explained(guides, point, peak.top - 1)[0] or _repeats(family, peak, peaks):
                continue
            peaks.append(peak)
            if peak.height > TALL:
                guides.append(guide_to(family, density, peak))
                floor = min(floor, peak.top - peak.height, max(ordinary, peak.top - DEEPEST))
        if len(guides) > MAX_PEAKS:
            top = max(peak.top for peak in peaks)
            share = (1 + (seen > top - 1).sum()) / count
            return Survey(peaks, [], floor, top, False, share, float(distances.max()))
        if len(guides) == known:
            break
        left = ~explained(guides, rises.points, floor - 40)
        left[chosen] = False
        rises = _Rises(*(part[left] for part in rises))
    highest = max([highest, *(peak.top for peak in peaks)])
    return Survey(peaks, guides, floor, highest, not jumps, 0, float(distances.max()))


def _repeats(family: Family, peak: Peak, peaks: list[Peak]) -> bool:
    """Say whether a peak is within the width of an earlier one."""
    if not peaks:
        return False
    others = np.array([other.point for other in peaks])
    ways = family.coordinates(peak.point[None], others) / [other.widths for other in peaks]
    return bool((np.linalg.norm(ways, axis=1) < 1).any())
