"""The global minimum of a posterior risk, which is known only to the error of its integration."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from symgeo._core import Array
from symgeo._solvers import Minima, Outcome, Round, multistart, tied
from symgeo.errors import NotConverged, NotUnique
from symgeo.regression.bayes.peaks import around, directions, rows_of
from symgeo.regression.bayes.posterior import DiscretePosterior
from symgeo.regression.losses import Angles, Objective
from symgeo.regression.pairs import Pairs

ROUNDS = 16, 16, 32, 64
RIVALS = 4
"""The new minima on the sample that each round follows up."""
SAME = 1e-3
"""Minima that are closer than this, relative to the size of the family, count as one."""
PROBES, NEARBY = 4, 0.1
"""The maps at which two rules are compared, and their distance from the minimum, in spreads."""
ONE = np.zeros(1, dtype=int)


class PosteriorRisk(NamedTuple):
    """A posterior risk as a mean loss over pairs, with the pairs of the posterior's other rules."""

    objective: Objective
    checks: list[Pairs]
    posterior: DiscretePosterior


class _Descents:
    """Descents of a risk. They begin on a sample of its pairs, and new ends go on with all."""

    def __init__(self, risk: PosteriorRisk, sample: int, rng: np.random.Generator) -> None:
        self.risk, self.posterior = risk.objective, risk.posterior
        self.checks = [replace(self.risk, pairs=pairs) for pairs in risk.checks]
        self.thinned = replace(self.risk, pairs=self.risk.pairs.thinned(sample, rng))
        self.ends = [self._finished(self.posterior.centre[None])]
        self.seen = [self.thinned.descend(ONE, self.ends[0].points).points]
        """For each of those ends, the one on the sample that leads to it."""

    def _finished(self, start: Array) -> Minima:
        end = self.risk.descend(ONE, start)
        value = self.risk.value(ONE, end.points)
        error = 1e-13 * abs(value) + self.posterior.error(value, self.checked(end.points))
        uncertainty = np.where(end.isolated, 0, np.inf)
        return Minima.of(0, end.points, value, error, end.converged, 1, uncertainty)

    def checked(self, point: Array) -> Array:
        """Return the risk of one map by each of the other rules."""
        return np.array([check.value(ONE, point) for check in self.checks])

    def drift(self, point: Array, rng: np.random.Generator) -> float:
        """Return the most that the other Gauss rule's gradient, near a minimum, would move it.

        Where the loss has a corner, as the geodesic one has at antipodes, two rules can agree at
        one map by chance. They do not at several.
        """
        family, (check,) = self.risk.family, self.checks
        basis = family.basis(point)
        steps = NEARBY * self.posterior.nodes.spread * directions(PROBES, family.dim, rng)
        items, near = ONE.repeat(PROBES), around(family, point, steps[None])
        ours, theirs = (risk.jet(items, near, family.basis(near)) for risk in (self.risk, check))
        inverse = np.linalg.pinv(ours.hessian.mean(axis=0))
        moves = family.tangents(basis, (ours.gradient - theirs.gradient) @ inverse)
        return float(np.linalg.norm(rows_of(moves), axis=1).max())

    def apart(self, first: Array, second: Array) -> Array:
        """Return the separations of some maps from one other."""
        return self.risk.family.separation(first, second, self.risk.units[0])

    def _contends(self, point: Array) -> bool:
        """Say whether the sample leaves it open that a map is as good as the best so far."""
        best = min(self.ends, key=lambda end: end.value[0]).points
        excess = np.subtract(*(self.thinned.losses(self.thinned.pairs, p) for p in (point, best)))
        return not excess.mean() > 6 * excess.std() / excess.size**0.5

    def __call__(self, turn: Round) -> Minima:
        """Descend from maps of the posterior, where a narrow loss has minima, and from others."""
        nodes, count = self.posterior.nodes, turn.size // 2
        drawn = nodes.points[turn.rng.choice(len(nodes.points), count, p=nodes.weights)]
        wide = self.risk.family.scatter(drawn, self.risk.units.repeat(count, axis=0), turn.rng)
        ends = self.thinned.descend(ONE.repeat(2 * count), np.concatenate([drawn, wide]))
        found, limit = [], len(self.seen) + RIVALS
        for point in ends.points[ends.last[0].argsort(), None]:
            gaps = self.apart(np.concatenate(self.seen), point)
            if gaps.min() <= SAME:
                found.append(self.ends[gaps.argmin()])
            elif len(self.seen) < limit and self._contends(point):
                self.seen.append(point)
                self.ends.append(self._finished(point))
                found.append(self.ends[-1])
        return self.ends[0].take(slice(0)).joined(*found)


@np.errstate(all="ignore")
def least_risk(risk: PosteriorRisk, sample: int, rng: np.random.Generator) -> tuple[Array, float]:
    """Return the least minimum of a risk and its error, unless another ties with it.

    Descents begin on ``sample`` pairs.
    """
    minima, posterior = _Descents(risk, sample, rng), risk.posterior
    best = multistart(minima, None, ROUNDS, known=minima.ends[0])
    if best.outcome[0] != Outcome.FOUND:
        raise NotConverged("the least posterior risk could not be established by a bounded search")
    point = best.points
    others = np.concatenate([check.descend(ONE, point).points for check in minima.checks])
    error = posterior.error(point[0], others)
    # Only the maps that are past a quarter turn, a distance of 2, come near the corner of an angle.
    broad = np.linalg.norm(rows_of(posterior.nodes.points - point), axis=1).max() > 2
    if posterior.shares is None and isinstance(risk.objective, Angles) and broad:
        error = max(error, minima.drift(point, rng))
    if (best.lowest.uncertainty == np.inf).all():
        raise undetermined()
    least_gap = max(SAME, 2 * minima.apart(others, point).max())
    for end in minima.ends:
        gap = minima.apart(end.points, point)[0]
        if gap > least_gap:
            # The rules err alike at both maps, so the error of the difference is what counts.
            excess = end.value - best.value
            noise = posterior.error(excess, minima.checked(end.points) - minima.checked(point))
            if tied(excess, 0, noise + 1e-11 * abs(best.value), gap).any():
                raise undetermined()
    return point[0], error


def undetermined() -> NotUnique:
    """Return the error for a risk that has no single minimum."""
    return NotUnique(
        "the posterior does not determine one map: its risk has no single minimum, to within "
        "the error of the integration"
    )
