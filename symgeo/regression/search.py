"""The least of many local minima, for the problems on which no proof succeeds.

Each round descends from random maps, from the best of many more, and from around the best minimum
so far. Rounds double until one brings no gain and the descents mostly repeat known minima.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from symgeo._algebra.precision import Array
from symgeo.manifolds.numeric.geodesics import Outcome
from symgeo.regression.newton import descend, size_of
from symgeo.regression.objective import Angles, Objective

ROUNDS = (10, 20, 40, 80, 160, 320)
"""The starts of each of the three kinds."""
SCREENED = 16
"""The random maps that are tried for each one that is kept for its low loss."""
SAMPLE = 1024
"""The pairs on which descents begin, where there are many more."""
APART = 1e-4
"""Minima nearer than this are one."""


class Ends(NamedTuple):
    """The ends of descents, with the loss at each and the rounding that it has."""

    points: Array
    value: Array
    slack: Array
    arrived: Array
    strict: Array

    def take(self, index: Array) -> Ends:
        """Return some of them."""
        return Ends(*(part[index] for part in self))


def ends(objective: Objective, items: Array, starts: Array) -> Ends:
    """Descend, and record the ends."""
    points, last, arrived, strict = descend(objective, items, starts)
    value = objective.value(items, points)
    slack = np.where(value < np.inf, 1e-14 * size_of(last), 0)
    return Ends(points, value, slack, arrived, strict)


@dataclass
class Record:
    """All the descents on one problem, the lowest first."""

    objective: Objective
    item: int
    found: Ends

    def add(self, more: Ends) -> bool:
        """Record further descents, and say whether one of them went lower."""
        gain = (more.value + more.slack < self.found.value[0] - self.found.slack[0]).any()
        merged = Ends(*map(np.concatenate, zip(self.found, more, strict=True)))
        self.found = merged.take(merged.value.argsort(kind="stable"))
        return bool(gain)

    def repeats(self) -> bool:
        """Say whether most descents have ended at a height that another has reached too."""
        found = self.found.take(self.found.arrived & (self.found.value < np.inf))
        levels = 1 + (np.diff(found.value) > 100 * found.slack[1:]).sum()
        return bool(4 * levels <= len(self.found.value))

    def verdict(self, anchor: Array, chooses: bool) -> tuple[Array, Outcome]:
        """Return the lowest minimum. Among equal ones take the nearest to the anchor.

        Unless the anchor ``chooses``, equal minima must be the same map.
        """
        family, found, units = self.objective.family, self.found, self.objective.units[self.item]
        level = found.value <= found.value[0] + 4 * np.minimum(found.slack, found.slack[0])
        lowest = found.take(level & found.arrived & (found.value < np.inf))
        if not len(lowest.value):
            return found.points[0], Outcome.UNKNOWN
        if not lowest.strict.any():
            return found.points[0], Outcome.TIED
        ways = family.coordinates(np.broadcast_to(anchor, lowest.points.shape), lowest.points)
        point = lowest.points[np.lexsort([np.linalg.norm(ways / units, axis=1), ~lowest.strict])[0]]
        gaps = family.separation(np.broadcast_to(point, lowest.points.shape), lowest.points, units)
        return point, Outcome.FOUND if chooses or gaps.max() < APART else Outcome.TIED


def _starts(
    objective: Objective, record: Record, anchor: Array, count: int, rng: np.random.Generator
) -> Array:
    family, units = objective.family, objective.units[record.item]
    size = SCREENED * count
    centres, long = (np.broadcast_to(x, (size, *x.shape)) for x in (anchor, units))
    pool = family.scatter(centres, long, rng)
    order = objective.value(np.full(size - count, record.item), pool[count:]).argsort()
    best = record.found.points[:1]
    steps = rng.standard_normal((count // 2, family.dim)) / family.dim**0.5
    steps *= units * np.geomspace(0.03, 1, count // 2)[:, None]
    basis = np.repeat(family.basis(best), count, axis=0)
    shaken = family.move(best.repeat(count, axis=0), basis, np.concatenate([steps, -steps]))
    return np.concatenate([pool[:count], pool[count + order[:count]], shaken])


def _distinct(objective: Objective, items: Array, starts: Array) -> tuple[Array, Array]:
    """Descend on a sample of the pairs, and keep the lowest few ends of each problem."""
    found, kept = ends(objective, items, starts), []
    for item in np.unique(items):
        rest = np.flatnonzero(items == item)
        rest = rest[found.value[rest].argsort()]
        for _ in range(len(rest) // 6):
            if len(rest):
                kept.append(rest[0])
                points = found.points[rest]
                first = np.broadcast_to(points[0], points.shape)
                rest = rest[
                    objective.family.separation(first, points, objective.units[item]) > 0.01
                ]
    return items[kept], found.points[kept]


@np.errstate(all="ignore")
def search(
    objective: Objective, items: Array, firsts: list[Array], anchors: Array, chooses: bool
) -> tuple[Array, Array]:
    """Return the least minimum of each listed problem, and its `Outcome`.

    ``firsts`` hold points to try first, one a problem. The draws are the same on every call.
    """
    rng, owners = np.random.default_rng(0), np.tile(items, len(firsts))
    found = ends(objective, owners, np.concatenate(firsts))
    rough = objective
    # The minima of the geodesic loss differ by single antipodal pairs, which a sample would miss.
    if objective.pairs.count > 4 * SAMPLE and not isinstance(objective, Angles):
        rough = replace(objective, pairs=objective.pairs.thinned(SAMPLE, rng))
    order = found.value.argsort()
    records = [Record(objective, item, found.take(order[owners[order] == item])) for item in items]
    pending, gaining = list(range(len(items))), []
    for count in ROUNDS:
        starts = np.concatenate(
            [_starts(rough, records[i], anchors[i], count, rng) for i in pending]
        )
        owners = items[pending].repeat(3 * count)
        if rough is not objective:
            owners, starts = _distinct(rough, owners, starts)
        found = ends(objective, owners, starts)
        gaining = [i for i in pending if records[i].add(found.take(owners == items[i]))]
        unsure = rough is objective
        pending = [i for i in pending if i in gaining or (unsure and not records[i].repeats())]
        if not pending:
            break
    verdicts = [
        record.verdict(anchor, chooses) for record, anchor in zip(records, anchors, strict=True)
    ]
    points, outcome = map(np.array, zip(*verdicts, strict=True))
    outcome[gaining] = Outcome.UNKNOWN
    return points, outcome
