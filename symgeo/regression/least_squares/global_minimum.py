"""The least of many local minima, for the problems on which no proof succeeds.

Each round descends from random maps, from the best of many more, and from around the best minimum
so far. With many pairs the rounds run on a sample of them, if that is enough to rank the minima.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from symgeo._core import Array
from symgeo._solvers import Best, Minima, Outcome, Round, least, level, multistart, newton
from symgeo.regression.least_squares import corners
from symgeo.regression.losses import Angles, Differenced, Objective

ROUNDS = (0, 12, 20, 40, 80, 160, 320)
"""The starts of each of the three kinds. The first round has only those that the caller brings."""
SCREENED = 16
"""The random maps that are tried for each one that is kept for its low loss."""
SAMPLE = 256
"""The pairs on which descents begin, where there are many more."""
RIVALS = 4
"""The minima that are followed up, from a sample to all pairs or into a corner."""
BASIN = 0.01
"""Ends within this part of the family's size are followed up as one."""
STANDARD_ERRORS = 5
"""A minimum that a sample puts so many standard errors above the best is no rival."""
DRIFT = 0.2
"""A sample whose minimum is further than this from that of all pairs says little about them."""


class _Problems:
    """Some of an objective's problems, numbered from 0. ``firsts`` holds starts for each."""

    def __init__(self, objective: Objective, items: Array, firsts: Array) -> None:
        self.objective, self.family, self.items = objective, objective.family, items
        self.firsts, self.units = firsts, objective.units[items]
        self.ends: list[Minima] = []

    def separation(self, problem: Array, a: Array, b: Array) -> Array:
        return self.family.separation(a, b, self.units[problem])

    def descend(self, problem: Array, starts: Array, votes: Array | int = 1) -> Minima:
        """Descend by Newton's method. The ends are also added to ``ends``."""
        objective, items = self.objective, self.items[problem]
        points, (value, _, hessian, *_), converged, uncertainty = objective.descend(items, starts)
        error = 2e-14 * newton.magnitude(value, hessian)
        if isinstance(objective, Differenced):  # Newton's method stalls next to a corner.
            depth = corners.depth(objective, items, points)
            error, converged = np.where(depth > 0, depth, error), converged | (depth > 0)
        value = objective.value(items, points)
        self.ends.append(Minima.of(problem, points, value, error, converged, votes, uncertainty))
        return self.ends[-1]

    def _starts(self, problem: int, best: Array, count: int, rng: np.random.Generator) -> Array:
        """Return ``count`` starts of each kind: random, screened, and about the best so far."""
        family, units, size = self.family, self.units[problem], SCREENED * count
        anchor = self.firsts[problem, -1]
        centres, steps = (np.broadcast_to(x, (size, *x.shape)) for x in (anchor, units))
        pool = family.scatter(centres, steps, rng)
        values = self.objective.value(np.full(size - count, self.items[problem]), pool[count:])
        steps = rng.standard_normal((count // 2, family.dim)) / family.dim**0.5
        steps *= units * np.geomspace(0.01, 1, count // 2)[:, None]
        basis = family.basis(best).repeat(count, axis=0)
        perturbed = family.move(best.repeat(count, axis=0), basis, np.concatenate([steps, -steps]))
        return np.concatenate([pool[:count], pool[count + values.argsort()[:count]], perturbed])

    def round(self, turn: Round) -> Minima:
        """Run one round of `multistart`. Starts about the best end are not independent."""
        if turn.best is None:
            problem = turn.problems.repeat(self.firsts.shape[1])
            return self.descend(problem, np.concatenate(self.firsts))
        pairs = zip(turn.problems, turn.best[:, None], strict=True)
        starts = np.concatenate([self._starts(*pair, turn.size, turn.rng) for pair in pairs])
        votes = np.tile(np.repeat([1, 1, 0], turn.size), len(turn.problems))
        return self.descend(turn.problems.repeat(3 * turn.size), starts, votes)

    def leaders(self, ends: Minima, problem: int) -> Array:
        """Return the lowest of the sorted ends in each basin, up to one more than `RIVALS`."""
        rest, kept = ends.points[ends.problem == problem], list[Array]()
        while len(rest) and len(kept) <= RIVALS:
            kept.append(rest[0])
            rest = rest[self.family.separation(rest[:1], rest, self.units[problem]) > BASIN]
        return np.array(kept)

    def outranks(self, problem: int, best: Array, other: Array) -> bool:
        """Say whether one map has the lower loss on this sample, beyond its sampling error."""
        block = self.objective.pairs.take(self.items[[problem]])
        gaps = self.objective.losses(block, other[None]) - self.objective.losses(block, best[None])
        return not gaps.mean() * gaps.size**0.5 <= STANDARD_ERRORS * gaps.std()

    def solve(self, sample: int, rng: np.random.Generator) -> Best:
        """Search on a sample and finish on all pairs. Where they disagree, take a larger sample."""
        objective, count = self.objective, len(self.items)
        # The minima of the geodesic loss differ by single antipodal pairs, which a sample misses.
        if objective.pairs.count < 2 * sample or isinstance(objective, Angles):
            return multistart(self.round, self.separation, ROUNDS, count)
        thinned = replace(objective, pairs=objective.pairs.thinned(sample, rng))
        trial = _Problems(thinned, self.items, self.firsts)
        sampled = multistart(trial.round, None, ROUNDS, count)
        ends = Minima.joined(*trial.ends)
        leaders = [trial.leaders(ends, i) for i in range(count)]
        starts = [np.vstack([x[:RIVALS], own]) for x, own in zip(leaders, self.firsts, strict=True)]
        found = self.descend(np.arange(count).repeat([*map(len, starts)]), np.vstack(starts))
        best = least(found, self.separation, count)
        # The map that is best on all pairs must be near one that the sample ranks first.
        heads = found.problem.searchsorted(np.arange(count))
        sure = sampled.outcome == Outcome.FOUND
        sure &= level(found.value[heads], best.value, found.error[heads])
        sure &= self.separation(np.arange(count), found.points[heads], sampled.points) < DRIFT
        for i, points in enumerate(leaders):
            sure[i] &= len(points) <= RIVALS or trial.outranks(i, points[0], points[-1])
        if not len(again := np.flatnonzero(~sure)):
            return best
        firsts = np.concatenate([best.points[again, None], self.firsts[again]], axis=1)
        more = _Problems(objective, self.items[again], firsts).solve(8 * sample, rng)
        return _revised(best, again, more)

    def sharpened(self, best: Best) -> Best:
        """Go into the corners next to the lowest ends, and rank those again."""
        if not isinstance(objective := self.objective, Differenced):
            return best
        for i in np.flatnonzero(corners.depth(objective, self.items, best.points)).tolist():
            if best.outcome[i] == Outcome.UNKNOWN:
                continue
            leaders = self.leaders(best.lowest, i)
            found = corners.sharpen(objective, self.items[i], leaders)
            own = least(found, _Problems(objective, self.items[[i]], self.firsts[[i]]).separation)
            # There may be more basins, unless these were all the sides of one.
            if len(own.lowest.value) < len(leaders) > RIVALS:
                own.outcome[0] = Outcome.UNKNOWN
            best = _revised(best, np.array([i]), own)
        return best


def _revised(best: Best, problems: Array, better: Best) -> Best:
    """Put in the results of a further search of some problems, which it numbered from 0."""
    for whole, part in zip(best[:3], better[:3], strict=True):
        whole[problems] = part
    kept = best.lowest.take(~np.isin(best.lowest.problem, problems))
    renumbered = better.lowest._replace(problem=problems[better.lowest.problem])
    return best._replace(lowest=kept.joined(renumbered))


@np.errstate(all="ignore")
def least_minimum(objective: Objective, items: Array, firsts: Array) -> Best:
    """Return the least minimum of each listed problem. The draws are the same on every call.

    ``firsts`` lists, for each problem, points to try before any other. Where the family has no
    uniform distribution, random maps are scattered about the last of them.
    """
    problems, sample = _Problems(objective, items, firsts), max(SAMPLE, 32 * objective.family.dim)
    return problems.sharpened(problems.solve(sample, np.random.default_rng(0)))
