"""The least of many local minima, for the problems on which no proof succeeds.

Each round descends from random maps, from the best of many more, and from around the best minimum
so far. Rounds double until one brings no gain and the descents mostly repeat known minima.
"""

from __future__ import annotations

from collections.abc import Sequence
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
SAMPLE = 256
"""The pairs on which descents begin, where there are many more."""
RIVALS = 4
"""The minima on those that are followed up on all."""
APART = 1e-4
"""Minima further apart than this are different maps, however blurred each is."""


class Ends(NamedTuple):
    """The ends of descents, with the loss at each and the rounding that it has."""

    points: Array
    value: Array
    slack: Array
    arrived: Array
    blur: Array

    def take(self, index: Array) -> Ends:
        """Return some of them."""
        return Ends(*(part[index] for part in self))


def ends(objective: Objective, items: Array, starts: Array) -> Ends:
    """Descend, and record the ends."""
    points, last, arrived, blur = descend(objective, items, starts)
    value = objective.value(items, points)
    slack = np.where(value < np.inf, 1e-14 * size_of(last), 0)
    return Ends(points, value, slack, arrived, blur)


@dataclass
class Record:
    """All the descents on one problem, the lowest first."""

    objective: Objective
    item: int
    found: Ends
    gaining: bool = False
    """Whether the latest of them went lower than all before."""

    def add(self, more: Ends) -> None:
        """Record further descents."""
        self.gaining = bool(
            (more.value + more.slack < self.found.value[0] - self.found.slack[0]).any()
        )
        merged = Ends(*map(np.concatenate, zip(self.found, more, strict=True)))
        self.found = merged.take(merged.value.argsort(kind="stable"))

    def distinct(self) -> Array:
        """Return the lowest few ends that are different maps."""
        rest, units = self.found.points, self.objective.units[self.item]
        kept: list[Array] = []
        while len(rest) and len(kept) < RIVALS:
            kept.append(rest[0])
            first = np.broadcast_to(rest[0], rest.shape)
            rest = rest[self.objective.family.separation(first, rest, units) > 100 * APART]
        return np.array(kept)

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
        if self.gaining or not len(lowest.value):
            return found.points[0], Outcome.UNKNOWN
        if not (strict := lowest.blur < np.inf).any():
            return found.points[0], Outcome.TIED
        ways = family.coordinates(np.broadcast_to(anchor, lowest.points.shape), lowest.points)
        point = lowest.points[np.lexsort([np.linalg.norm(ways / units, axis=1), ~strict])[0]]
        gaps = family.separation(np.broadcast_to(point, lowest.points.shape), lowest.points, units)
        same = gaps < np.clip(100 * lowest.blur, APART / 1000, APART)
        return point, Outcome.FOUND if chooses or same.all() else Outcome.TIED


def _starts(record: Record, anchor: Array, count: int, rng: np.random.Generator) -> Array:
    objective = record.objective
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


def _record(objective: Objective, items: Array, starts: Sequence[Array]) -> list[Record]:
    """Descend from each problem's starts, all at once."""
    owners = items.repeat([*map(len, starts)])
    found = ends(objective, owners, np.concatenate(starts))
    order = found.value.argsort(kind="stable")
    return [Record(objective, item, found.take(order[owners[order] == item])) for item in items]


def _rounds(
    objective: Objective, items: Array, firsts: Array, rng: np.random.Generator
) -> list[Record]:
    records = pending = _record(objective, items, [*firsts])
    anchors = dict(zip(items, firsts[:, -1], strict=True))
    for count in ROUNDS:
        starts = [_starts(record, anchors[record.item], count, rng) for record in pending]
        more = _record(objective, np.array([record.item for record in pending]), starts)
        for record, new in zip(pending, more, strict=True):
            record.add(new.found)
        if not (pending := [r for r in pending if r.gaining or not r.repeats()]):
            break
    return records


def _explore(
    objective: Objective, items: Array, firsts: Array, sample: int, rng: np.random.Generator
) -> list[Record]:
    """Search on a sample of the pairs, and finish on all. If they disagree, take a larger one."""
    # The minima of the geodesic loss differ by single antipodal pairs, which a sample would miss.
    if objective.pairs.count < 2 * sample or isinstance(objective, Angles):
        return _rounds(objective, items, firsts, rng)
    rough = _rounds(
        replace(objective, pairs=objective.pairs.thinned(sample, rng)), items, firsts, rng
    )
    lowest = [record.distinct() for record in rough]
    records = _record(objective, items, [points[:1] for points in lowest])
    rivals = [np.concatenate([points[1:], own]) for points, own in zip(lowest, firsts, strict=True)]
    for record, new, trial in zip(records, _record(objective, items, rivals), rough, strict=True):
        record.add(new.found)
        record.gaining |= trial.gaining
    if again := [i for i, record in enumerate(records) if record.gaining]:
        for i, new in zip(
            again, _explore(objective, items[again], firsts[again], 8 * sample, rng), strict=True
        ):
            records[i].add(new.found)
            records[i].gaining = new.gaining
    return records


@np.errstate(all="ignore")
def search(objective: Objective, items: Array, firsts: Array, chooses: bool) -> tuple[Array, Array]:
    """Return the least minimum of each listed problem, and its `Outcome`.

    ``firsts`` lists, for each problem, points to try before any other. The last of them is the
    anchor of `Record.verdict`. The draws are the same on every call.
    """
    sample = max(SAMPLE, 32 * objective.family.dim)
    records = _explore(objective, items, firsts, sample, np.random.default_rng(0))
    verdicts = [r.verdict(own[-1], chooses) for r, own in zip(records, firsts, strict=True)]
    points, outcome = map(np.array, zip(*verdicts, strict=True))
    return points, outcome
