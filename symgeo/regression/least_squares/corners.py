"""Minima at a corner of a caller's loss, such as that of |y − γx| where a pair fits exactly."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from symgeo._core import Array, linalg
from symgeo._solvers import Minima
from symgeo.errors import LimitExceeded
from symgeo.regression.losses import Differenced, in_units

MAX_DIM = 6
"""Beyond this, the simplex method too often stops short of a corner."""
ERROR = 1e-12
"""The error that it leaves in the loss, relative to the loss and its slope."""


@np.errstate(all="ignore")
def depth(objective: Differenced, items: Array, points: Array) -> Array:
    """Return how far the loss may yet fall into a corner next to each point, or 0 if it is smooth.

    At a corner, second differences grow as their step shrinks: sixteenfold between the two steps
    here, of which a fourfold growth is taken as the sign.
    """
    basis, steps = objective.family.basis(points), objective.step * np.array([64, 4])
    jets = (replace(objective, step=step).jet(items, points, basis) for step in steps)
    wide, narrow = (linalg.trace(in_units(jet.hessian, objective.units[items])) for jet in jets)
    sharp = narrow > 4 * abs(wide) + 1e-4 * abs(objective.value(items, points))
    return np.where(sharp, narrow * steps[1] ** 2, 0)


def sharpen(objective: Differenced, item: int, starts: Array) -> Minima:
    """Descend into the corners next to some points of one problem."""
    ends = (_simplex_descent(objective, item, start) for start in starts)
    points, settled = map(np.array, zip(*ends, strict=True))
    items = np.full(len(points), item)
    value = objective.value(items, points)
    error = ERROR * (abs(value) + depth(objective, items, points) / objective.step)
    return Minima.of(0, points, value, error, settled)


@np.errstate(all="ignore")
def _simplex_descent(objective: Differenced, item: int, point: Array) -> tuple[Array, bool]:
    """Descend by Nelder and Mead's method, until three simplices in a row gain nothing.

    Each is turned at random, and is a hundred times smaller than one that has just failed.
    """
    from scipy.optimize import minimize

    family, items, rng = objective.family, np.array([item]), np.random.default_rng(0)
    point, units, idle = point[None], objective.units[item], 0
    if family.dim > MAX_DIM:
        raise LimitExceeded(
            f"loss has a corner at its minimum, and over has dimension {family.dim}, past the "
            f"limit of {MAX_DIM} for that; round the corner, as Huber's loss does",
            argument="loss",
        )

    def moved(step: Array) -> Array:
        return family.move(point, basis, (units * step)[None])

    for _ in range(40):
        basis, least = family.basis(point), objective.value(items, point)[0]
        edges = np.linalg.qr(rng.standard_normal((family.dim,) * 2))[0] * 10.0 ** (-2 - 2 * idle)
        simplex = np.vstack([0 * units, edges])
        options = {"initial_simplex": simplex, "xatol": 1e-13, "fatol": np.inf, "maxfev": 4000}
        found = minimize(
            lambda step: objective.value(items, moved(step))[0],
            simplex[0],
            method="Nelder-Mead",
            options=options,
        )
        futile = found.fun >= least - 1e-13 * abs(least) or abs(found.x).max() < 1e-12
        point, idle = moved(found.x), idle + 1 if futile else 0
        if idle == 3:
            return point[0], True
    return point[0], False
