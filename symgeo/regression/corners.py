"""Minima at a corner of a caller's loss, such as that of |y − γx| where a pair fits exactly."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from symgeo._algebra import linalg
from symgeo._algebra.precision import Array
from symgeo.errors import SymgeoError
from symgeo.manifolds.numeric.geodesics import Outcome
from symgeo.regression.objective import Differenced, in_units

MAX_DIM = 6
"""Beyond this, the simplex method too often stops short of a corner."""


@np.errstate(all="ignore")
def at_corner(objective: Differenced, points: Array) -> Array:
    """Say where second differences grow as the step shrinks, for one point of each problem."""
    items, basis = np.arange(len(points)), objective.family.basis(points)
    jets = (replace(objective, step=objective.step * n).jet(items, points, basis) for n in (64, 4))
    wide, narrow = (linalg.trace(in_units(jet.hessian, objective.units)) for jet in jets)
    return narrow > 4 * abs(wide) + 1e-4 * abs(objective.value(items, points))


@np.errstate(all="ignore")
def sharpen(objective: Differenced, item: int, point: Array) -> tuple[Array, Outcome]:
    """Descend by Nelder and Mead's method, from turned simplices until three gain nothing."""
    from scipy.optimize import minimize

    family, items, rng = objective.family, np.array([item]), np.random.default_rng(0)
    point, units, idle = point[None], objective.units[item], 0
    if family.dim > MAX_DIM:
        raise SymgeoError(
            f"loss has a corner at its minimum, and over has dimension {family.dim}, past the "
            f"limit of {MAX_DIM} for that; round the corner, as Huber's loss does"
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
        idle = (
            idle + 1 if found.fun >= least - 1e-13 * abs(least) or abs(found.x).max() < 1e-12 else 0
        )
        point = moved(found.x)
        if idle == 3:
            return point[0], Outcome.FOUND
    return point[0], Outcome.UNKNOWN
