"""From a family, data and a loss to the global minimum: by closed form, by proof or by search."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symgeo._core import Array, Shape, chunks
from symgeo._solvers import Best, Outcome, require_found
from symgeo.errors import Progress, SymgeoError, require
from symgeo.regression.families.family import Family
from symgeo.regression.families.matrices import Matrices, Orbits
from symgeo.regression.least_squares import closed_form
from symgeo.regression.least_squares.global_minimum import least_minimum
from symgeo.regression.least_squares.planar import is_planar, planar_minimum
from symgeo.regression.least_squares.proofs import proved
from symgeo.regression.losses import Angles, Chordal, Differenced, Geodesic, Objective, in_units
from symgeo.regression.pairs import Pairs

Loss = str | Callable[[Array, Array], Array]

SEARCHED = 32
"""The problems that are searched together."""
MAX_DIFFERENCED_DIM = 50


class Solution(NamedTuple):
    """The minimum of each problem, its `Outcome`, and whether it is proved to be global."""

    points: Array
    outcome: Array
    certified: Array

    def checked(self, batch: Shape) -> Solution:
        """Raise for the first problem that has no single answer."""
        reasons = {
            Outcome.TIED: "x and y do not determine one map: several share the least loss, as when "
            "the design points are too few or collinear, the data are symmetric, or a parameter "
            "is redundant",
            Outcome.APART: "the least loss lies on an edge of the parameters' ranges; widen them",
            Outcome.UNKNOWN: "the least loss could not be established: a bounded search did not "
            "settle it, and the family may hold no map that attains it",
        }
        require_found(self.outcome, batch, reasons)
        return self


def objective_of(family: Family, pairs: Pairs, loss: Loss, points: Array | None) -> Objective:
    """Return the objective, with steps that suit one point a problem, if it is to take steps."""
    units = np.empty((len(pairs), 0)) if points is None else family.units(pairs, points)
    if isinstance(loss, str):
        return (Chordal if loss == "chordal" else Geodesic)(family, pairs, units)
    if family.dim > MAX_DIFFERENCED_DIM:
        raise SymgeoError(
            f"over has dimension {family.dim}, past the limit of {MAX_DIFFERENCED_DIM} for a loss "
            "that is differentiated numerically"
        )
    return Differenced(family, pairs, units, loss)


def fastest(objective: Objective) -> Objective:
    """Return an objective that has the same minima, and may have a less accurate value."""
    linear = isinstance(objective, Geodesic) and isinstance(objective.family, Orbits)
    return Angles(objective.family, objective.pairs, objective.units) if linear else objective


def solve(
    family: Family,
    pairs: Pairs,
    moments: list[Array],
    loss: Loss,
    start: Array | None = None,
    progress: Progress | None = None,
) -> Solution:
    """Minimise the mean loss of each problem. The pairs come with their `Pairs.moments`."""
    count = len(pairs)
    if not count:
        return Solution(family.centres(0), *np.ones((2, 0), dtype=bool))
    if isinstance(family, Orbits) and loss == "geodesic" and is_planar(family):
        best = planar_minimum(family, pairs)
        if start is not None:
            best = _nearest(family, best, start, family.units(pairs, start))
        return Solution(best.points, best.outcome, np.ones(count, dtype=bool))
    if isinstance(family, Orbits):
        points, outcome, delicate = closed_form.projection(
            family, closed_form.correlation(pairs, moments)
        )
        if loss == "chordal" and family.rigid:
            return _polished(family, pairs, loss, Solution(points, outcome, outcome > 0), delicate)
    elif isinstance(family, Matrices):
        points, outcome = closed_form.ordinary(family, pairs, moments[0])
        require(np.isfinite(points).all(axis=(1, 2)), (), "the map from x to y overflows float64")
        if loss == "chordal" or not outcome.all():
            return Solution(points, outcome, outcome)
    else:
        points = family.centres(count) if start is None else start
    if isinstance(family, Orbits) and loss == "chordal":
        pairs = closed_form.balanced(pairs)
    objective = fastest(objective_of(family, pairs, loss, points))
    solution = minimum(objective, points, start, progress)
    if isinstance(objective, Angles):
        return _polished(family, pairs, loss, solution, delicate)
    return solution


def _polished(
    family: Family, pairs: Pairs, loss: Loss, solution: Solution, chosen: Array
) -> Solution:
    """Descend on the residuals, which keep the digits that ν loses when the design is narrow."""
    points, outcome, _ = solution
    if len(items := np.flatnonzero(chosen & (outcome == Outcome.FOUND))):
        descent = objective_of(family, pairs, loss, points).descend(items, points[items])
        points[items], outcome[items] = descent.points, descent.isolated
    return solution


def minimum(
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
    outcome[doubtful[_unseen(objective, doubtful, points[doubtful])]] = Outcome.TIED
    outcome[_on_edge(objective, points) & (outcome == Outcome.FOUND)] = Outcome.APART
    return Solution(points, outcome, certified)


def _nearest(family: Family, best: Best, start: Array, units: Array) -> Best:
    """Settle each tie between isolated minima in favour of the one nearest to the start."""
    rivals = best.lowest
    rivals = rivals.take(
        (best.outcome[rivals.problem] == Outcome.TIED) & (rivals.uncertainty < np.inf)
    )
    if len(rivals.problem):
        ways = family.coordinates(start[rivals.problem], rivals.points) / units[rivals.problem]
        rivals = rivals._replace(value=np.linalg.norm(ways, axis=1)).joined()
        settled, first = np.unique(rivals.problem, return_index=True)
        best.points[settled], best.outcome[settled] = rivals.points[first], Outcome.FOUND
    return best


@np.errstate(all="ignore")
def _unseen(objective: Objective, items: Array, points: Array) -> Array:
    """Say where the map can move in some direction without moving any image."""
    if not len(items):
        return items > 0
    units = objective.units[items]
    gram = in_units(objective.family.gram(objective.pairs.take(items), points), units)
    values = np.linalg.eigvalsh(np.nan_to_num(gram, posinf=0, neginf=0))
    return values[:, 0] <= 1e-14 * values[:, -1]


@np.errstate(all="ignore")
def _on_edge(objective: Objective, points: Array) -> Array:
    """Say where the loss would go on falling beyond the ranges of the parameters."""
    family, units = objective.family, objective.units
    if not (family.blocked(points, units) | family.blocked(points, -units)).any():
        return np.zeros(len(points), dtype=bool)
    jet = objective.jet(np.arange(len(points)), points, family.basis(points))
    steep = abs(jet.gradient) > 1e-9 * abs(np.diagonal(jet.hessian, axis1=1, axis2=2)) * units
    return np.max(family.blocked(points, jet.gradient * steep), axis=1)
