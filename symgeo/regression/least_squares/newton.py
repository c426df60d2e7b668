"""Newton's method on a batch, with a trust radius. It descends from saddles and maxima too."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from symgeo._core import EPSILON, Array, ratio
from symgeo.regression.losses import Jet, Objective, in_units

MAX_STEPS = 200


class Descent(NamedTuple):
    """Where descents ended."""

    points: Array
    last: Jet
    """The jet one short step before the end, in the objective's units."""
    arrived: Array
    """Whether no direction leads further down."""
    blur: Array
    """The Hessian's noise over its least eigenvalue, or infinity if some direction is level."""

    @property
    def strict(self) -> Array:
        """Whether every direction leads up."""
        return self.blur < np.inf


def _scaled(objective: Objective, items: Array, points: Array) -> tuple[Array, Jet]:
    """Return bases and jets in the objective's units, with the edges of the family as walls."""
    basis, units = objective.family.basis(points), objective.units[items]
    value, gradient, hessian, force = objective.jet(items, points, basis)
    gradient, hessian = gradient * units, in_units(hessian, units)
    if (blocked := objective.family.blocked(points, gradient)).any():
        walls = blocked[..., None] | blocked[:, None]
        firmness = size_of(Jet(value, gradient, hessian, force))[:, None, None]
        hessian = np.where(walls, firmness * np.eye(units.shape[1]), hessian)
        gradient = np.where(blocked, 0, gradient)
    if (bad := ~np.isfinite(value + gradient.sum(axis=1) + hessian.sum(axis=(1, 2)))).any():
        value[bad], gradient[bad], hessian[bad] = np.inf, 0, 0
    return basis, Jet(value, gradient, hessian, force)


def _step(gradient: Array, hessian: Array, radius: Array, noise: float) -> tuple[Array, Array]:
    """Return steps that descend, and the Hessians' least eigenvalues or lower bounds on them.

    Both arguments are relative to the size of the loss.
    """
    # By Gershgorin's theorem most Hessians are plainly positive, and need no eigenvectors.
    least = (2 * np.diagonal(hessian, axis1=1, axis2=2) - abs(hessian).sum(axis=2)).min(axis=1)
    plain, step = least > 1e-3, np.empty_like(gradient)
    step[plain] = -np.linalg.solve(hessian[plain], gradient[plain, :, None])[..., 0]
    if len(rest := np.flatnonzero(~plain)):
        values, axes = np.linalg.eigh(hessian[rest])
        slopes, reach = (gradient[rest, None] @ axes)[:, 0], radius[rest, None]
        lengths = abs(slopes) / np.maximum(abs(values), noise)
        lengths = np.where(values < -noise, reach, np.minimum(lengths, reach))
        step[rest] = (axes @ np.copysign(lengths, -slopes)[..., None])[..., 0]
        least[rest] = values[:, 0]
    return step, least


def size_of(jet: Jet) -> Array:
    """Return the size of the loss, against which its rounding is judged."""
    return abs(jet.value) + abs(jet.hessian).max(axis=(1, 2))


@np.errstate(all="ignore")
def descend(objective: Objective, items: Array, points: Array, steps: int = MAX_STEPS) -> Descent:
    """Descend from each point, on the problem that its item names."""
    family, noise, points = objective.family, objective.noise, points.copy()
    basis, jet = _scaled(objective, items, points)
    basis = basis.copy()
    radius, previous = np.full(len(points), 0.5), np.zeros(len(points))
    arrived, blur = np.zeros(len(points), dtype=bool), np.full(len(points), np.inf)
    active = np.flatnonzero(jet.value < np.inf)
    for _ in range(steps):
        if not len(active):
            break
        here = Jet(*(part[active] for part in jet))
        size = size_of(here) + 1e-305
        gradient = here.gradient / size[:, None]
        step, least = _step(gradient, here.hessian / size[:, None, None], radius[active], noise)
        length, before = np.linalg.norm(step, axis=1), previous[active]
        # The next error follows from quadratic convergence, until rounding ends it.
        quick = (length < 1e-11) | ((length < 1e-5) & (length**3 < 1e-14 * before**2))
        stalled = (-np.vecdot(gradient, step) < 4 * EPSILON) & (2 * length > before) & (before > 0)
        done = (quick | stalled) & (least >= -noise)
        arrived[active] = done
        blur[active] = np.where(done & (least > 4 * noise), noise / least, np.inf)
        taken = np.minimum(length, radius[active])
        step *= ratio(taken, length)[:, None] * objective.units[items[active]]
        trial = family.move(points[active], basis[active], step)
        points[active[done]] = trial[done]
        active, trial, size, taken = (part[~done] for part in (active, trial, size, taken))
        if not len(active):
            break
        new_basis, there = _scaled(objective, items[active], trial)
        good = there.value <= jet.value[active] + 16 * EPSILON * size
        for old, new in zip((points, basis, *jet), (trial, new_basis, *there), strict=True):
            old[active[good]] = new[good]
        radius[active] = np.where(good, np.maximum(radius[active], 2 * taken), taken / 4)
        previous[active] = np.where(good, taken, 0)
        active = active[radius[active] > 1e-12]
    return Descent(points, jet, arrived, blur)
