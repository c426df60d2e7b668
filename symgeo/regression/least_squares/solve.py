"""From a family, data and a loss to the global minimum: by closed form, by proof or by search."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from symgeo._core import Array, Shape, chunks
from symgeo._solvers import Best, Outcome, require_found
from symgeo.errors import LimitExceeded, Progress, require
from symgeo.regression.families.family import Family, PairLoss
from symgeo.regression.families.matrices import Matrices, Orbits
from symgeo.regression.least_squares import closed_form
from symgeo.regression.least_squares.global_minimum import least_minimum
from symgeo.regression.least_squares.proofs import proved
from symgeo.regression.losses import Angles, Chordal, Differenced, Geodesic, Objective, in_units
from symgeo.regression.pairs import Pairs

SEARCHED = 32
"""The problems that are searched together."""
MAX_DIFFERENCED_DIM = 50
"""A Hessian by differences takes about dim² values of the loss."""


class Solution(NamedTuple):
    """The minimum of each problem, its `Outcome`, and whether it is proved to be global."""

    points: Array
    outcome: Array
    certified: Array

    def checked(self, batch: Shape) -> Solution:
        """Raise for the first problem that has no single answer."""
        reasons = {
            Outcome.TIED: "the pairs do not determine one map: several share the least loss, as "
            "when the design points are too few or collinear, the data are symmetric, or a "
            "parameter is redundant",
            Outcome.BOUNDARY: "the least loss is on an edge of the parameters' ranges; widen them",
            Outcome.UNKNOWN: "the least loss could not be established: a bounded search did not "
            "settle it, and the family may hold no map that attains it",
        }
        require_found(self.outcome, batch, reasons)
        return self


def objective_of(family: Family, pairs: Pairs, loss: PairLoss, points: Array | None) -> Objective:
    """Return the objective, with steps that suit one point a problem, if it is to take steps."""
    units = np.empty((len(pairs), 0)) if points is None else family.units(pairs, points)
    if isinstance(loss, str):
        return (Chordal if loss == "chordal" else Geodesic)(family, pairs, units)
    if family.dim > MAX_DIFFERENCED_DIM:
        raise LimitExceeded(
            f"over has dimension {family.dim}, past the limit of {MAX_DIFFERENCED_DIM} for a loss "
            "that is differentiated numerically",
            argument="over",
        )
    return Differenced(family, pairs, units, loss)


def fastest(objective: Objective) -> Objective:
    """Return an objective that has the same minima, and may have a less accurate value."""
    linear = isinstance(objective, Geodesic) and isinstance(objective.family, Orbits)
    return Angles(objective.family, objective.pairs, objective.units) if linear else objective


def solve(
    family: Family,
    pairs: Pairs,
    loss: PairLoss,
    start: Array | None = None,
    progress: Progress | None = None,
) -> Solution:
    """Minimise the mean loss of each problem."""
    count = len(pairs)
    if not count:
        return Solution(family.centres(0), np.full(0, Outcome.FOUND), np.full(0, True))
    planar = family.source.entries == family.target.entries == 2
    if isinstance(family, Orbits) and loss == "geodesic" and planar:
        best = closed_form.planar_minimum(family, pairs)
        if start is not None:
            best = _nearest(family, best, start, family.units(pairs, start))
        return Solution(best.points, best.outcome, np.ones(count, dtype=bool))
    if isinstance(family, Orbits):
        nu = closed_form.correlation(pairs)
        points, outcome, ill_conditioned = closed_form.projection(family, nu)
        if loss == "chordal" and family.rigid:
            solution = Solution(points, outcome, outcome == Outcome.FOUND)
            return _polished(family, pairs, loss, solution, ill_conditioned)
        pairs = closed_form.balanced(pairs) if loss == "chordal" else pairs
    elif isinstance(family, Matrices):
        points, outcome = closed_form.ordinary(family, pairs)
        require(np.isfinite(points).all(axis=(1, 2)), (), "the map from x to y overflows float64")
        if loss == "chordal" or Outcome.TIED in outcome:
            return Solution(points, outcome, outcome == Outcome.FOUND)
    else:
        points = family.centres(count) if start is None else start
    objective = fastest(objective_of(family, pairs, loss, points))
    solution = _minimum(objective, points, start, progress)
    if isinstance(objective, Angles):
        return _polished(family, pairs, loss, solution, ill_conditioned)
    return solution


def _polished(
    family: Family, pairs: Pairs, loss: PairLoss, solution: Solution, chosen: Array
) -> Solution:
    """Descend on the residuals, which keep the digits that ν loses when the design is narrow."""
    points, outcome, _ = solution
    if len(items := np.flatnonzero(chosen & (outcome == Outcome.FOUND))):
        descent = objective_of(family, pairs, loss, points).descend(items, points[items])
        points[items] = descent.points
        outcome[items[~descent.isolated]] = Outcome.TIED
    return solution


def _minimum(
    objective: Objective, guesses: Array, start: Array | None, progress: Progress | None
) -> Solution:
    """Descend from a start or a guess, and search wherever the end is not proved to be global."""
    count = len(guesses)
    points, certified = proved(objective, np.arange(count), guesses if start is None else start)
    outcome, doubtful = np.full(count, Outcome.FOUND), np.flatnonzero(~certified)
    firsts = np.stack([guesses] if start is None else [guesses, start], axis=1)
    for part in chunks(len(doubtful), 1, SEARCHED):
        if progress:
            progress(count - len(doubtful) + part.start, count)
        items = doubtful[part]
        best = least_minimum(objective, items, firsts[items])
        if start is not None:
            best = _nearest(objective.family, best, start[items], objective.units[items])
        refined, certified[items] = proved(objective, items, best.points)
        points[items] = np.where(certified[items], refined.T, best.points.T).T
        outcome[items] = np.where(certified[items], Outcome.FOUND, best.outcome)
    outcome[doubtful[_unidentified(objective, doubtful, points[doubtful])]] = Outcome.TIED
    outcome[_on_edge(objective, points) & (outcome == Outcome.FOUND)] = Outcome.BOUNDARY
    return Solution(points, outcome, certified)


def _nearest(family: Family, best: Best, start: Array, units: Array) -> Best:
    """Settle each tie between isolated minima in favour of the one nearest to the start."""
    rivals = best.lowest
    rivals = rivals.take(
        (best.outcome[rivals.problem] == Outcome.TIED) & (rivals.uncertainty < np.inf)
    )
    if len(rivals.problem):
        offsets = family.coordinates(start[rivals.problem], rivals.points) / units[rivals.problem]
        rivals = rivals._replace(value=np.linalg.norm(offsets, axis=1)).joined()
        settled, first = np.unique(rivals.problem, return_index=True)
        best.points[settled], best.outcome[settled] = rivals.points[first], Outcome.FOUND
    return best


@np.errstate(all="ignore")
def _unidentified(objective: Objective, items: Array, points: Array) -> Array:
    """Say where the map can move in some direction without moving any image.

    That is where the Gram matrix of the velocities is singular to rounding.
    """
    if not len(items):
        return items > 0
    units = objective.units[items]
    gram = in_units(objective.family.gram(objective.pairs.take(items), points), units)
    values = np.linalg.eigvalsh(np.nan_to_num(gram, posinf=0, neginf=0))
    return values[:, 0] <= 1e-14 * values[:, -1]


@np.errstate(all="ignore")
def _on_edge(objective: Objective, points: Array) -> Array:
    """Say where the loss would go on falling beyond the ranges of the parameters.

    A slope counts if Newton's step along it is more than 1e-9 units, the accuracy of a fit.
    """
    family, units = objective.family, objective.units
    if not (family.active_bounds(points, units) | family.active_bounds(points, -units)).any():
        return np.zeros(len(points), dtype=bool)
    jet = objective.jet(np.arange(len(points)), points, family.basis(points))
    steep = abs(jet.gradient) > 1e-9 * abs(np.diagonal(jet.hessian, axis1=1, axis2=2)) * units
    return np.max(family.active_bounds(points, jet.gradient * steep), axis=1)
