"""From a family, data and a loss to the global minimum: by closed form, by proof or by search."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symgeo._algebra.precision import Array
from symgeo._algebra.space import Shape
from symgeo.errors import SymgeoError, require
from symgeo.manifolds.numeric.geodesics import Outcome
from symgeo.regression import closed, corners
from symgeo.regression.family import Family
from symgeo.regression.matrices import Matrices, Orbits
from symgeo.regression.newton import descend
from symgeo.regression.objective import Angles, Chordal, Differenced, Geodesic, Objective
from symgeo.regression.pairs import Pairs
from symgeo.regression.proofs import proved
from symgeo.regression.search import search

Loss = str | Callable[[Array, Array], Array]
Progress = Callable[[int, int], None] | None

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
            Outcome.UNKNOWN: "the least loss could not be established: it was still falling at the "
            "end of a bounded search, and the family may hold no map that attains it",
        }
        found = self.outcome == Outcome.FOUND
        require(found, batch, lambda i: reasons[Outcome(int(self.outcome[i]))])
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


def solve(
    family: Family,
    pairs: Pairs,
    nu: Array,
    loss: Loss,
    start: Array | None = None,
    progress: Progress = None,
) -> Solution:
    """Minimise the mean loss of each problem. ``nu`` is the `closed.correlation` of the pairs."""
    count = len(pairs)
    if not count:
        return Solution(family.centres(0), *np.ones((2, 0), dtype=bool))
    if isinstance(family, Orbits):
        points, outcome, delicate = closed.projection(family, nu)
        if loss == "chordal" and family.rigid:
            return Solution(_polished(family, pairs, loss, points, delicate), outcome, outcome > 0)
    elif isinstance(family, Matrices):
        points, outcome = closed.ordinary(family, pairs)
        require(np.isfinite(points).all(axis=(1, 2)), (), "the map from x to y overflows float64")
        if loss == "chordal" or not outcome.all():
            return Solution(points, outcome, outcome)
    else:
        points = family.centres(count) if start is None else start
    if isinstance(family, Orbits) and loss == "chordal":
        pairs = closed.balanced(pairs)
    objective = objective_of(family, pairs, loss, points)
    if isinstance(family, Orbits) and loss == "geodesic":
        objective = Angles(family, pairs, objective.units)
    solution = minimum(objective, points, start, progress)
    if isinstance(objective, Angles):
        return solution._replace(points=_polished(family, pairs, loss, solution.points, delicate))
    return solution


def _polished(family: Family, pairs: Pairs, loss: Loss, points: Array, chosen: Array) -> Array:
    """Descend on the residuals, which keep the digits that ν loses when the design is narrow."""
    if chosen.any():
        items = np.flatnonzero(chosen)
        descent = descend(objective_of(family, pairs, loss, points), items, points[items])
        points[items[descent.strict]] = descent.points[descent.strict]
    return points


def minimum(
    objective: Objective, guesses: Array, start: Array | None, progress: Progress
) -> Solution:
    """Descend from a start or a guess, and search wherever the end is not proved to be global."""
    count, anchors = len(guesses), guesses if start is None else start
    descent = descend(objective, np.arange(count), anchors)
    points, certified = descent.points, proved(objective, np.arange(count), descent)
    outcome, doubtful = np.full(count, Outcome.FOUND), np.flatnonzero(~certified)
    for first in range(0, len(doubtful), SEARCHED):
        if progress:
            progress(count - len(doubtful) + first, count)
        items = doubtful[first : first + SEARCHED]
        firsts = [points[items]] if start is None else [points[items], guesses[items]]
        points[items], outcome[items] = search(
            objective, items, firsts, anchors[items], start is not None
        )
        certified[items] = proved(objective, items, descend(objective, items, points[items]))
    if isinstance(objective, Differenced):
        for item in np.flatnonzero(corners.at_corner(objective, points)).tolist():
            points[item], outcome[item] = corners.sharpen(objective, item, points[item])
    outcome[doubtful[_unseen(objective, doubtful, points[doubtful])]] = Outcome.TIED
    outcome[_on_edge(objective, points) & (outcome == Outcome.FOUND)] = Outcome.APART
    return Solution(points, outcome, certified)


@np.errstate(all="ignore")
def _unseen(objective: Objective, items: Array, points: Array) -> Array:
    """Say where the map can move in some direction without moving any image."""
    if not len(items):
        return items > 0
    units = objective.units[items]
    gram = (
        objective.family.gram(objective.pairs.take(items), points)
        * units[..., None]
        * units[:, None]
    )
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
