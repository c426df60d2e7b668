"""The least and greatest values of a function on an orbit."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import sympy

from symgeo._core import Array, linalg, precision
from symgeo._solvers import Minima, Outcome, Round, multistart
from symgeo.errors import NotConverged
from symgeo.manifolds.algorithms.integration.forms import Form
from symgeo.manifolds.algorithms.integration.sampling import uniform_points
from symgeo.manifolds.interface import Submanifold

Function = Callable[[Array, int], list[Array]]
"""Functions of a manifold's variables and their gradients, called as a `Compiled` is."""

ROUNDS = (12, 12, 24, 48)
AGREEMENT = 1e-3
"""Descents agree if their values do to this part of the function's spread."""


def form_range(M: Submanifold, form: Form, search: bool) -> tuple[sympy.Expr, sympy.Expr]:
    """Return bounds on a form over an orbit. They are attained by a linear one, as a rule.

    With ``search``, bounds that are not attained give way to the extremes that a search finds.
    """
    model, space = M.backend.model(), M.backend.space
    # All points have one norm, so ⟨b, x⟩ is greatest at the point nearest to b.
    signs = np.array([-1.0, 1.0])
    ends, attained = signs * np.linalg.norm(form.linear) * model.size, form.quadratic is None
    if form.linear.any():
        points, outcome = model.project(space.from_reals(np.outer(signs, form.linear)))
        ends = np.where(outcome == Outcome.UNKNOWN, ends, space.to_reals(points) @ form.linear)
        attained &= bool((outcome != Outcome.UNKNOWN).all())
        attained &= bool((model.component(points) == model.component(model.base)).all())
    if form.quadratic is not None:
        ends += np.linalg.eigvalsh(form.quadratic)[[0, -1]] * model.size**2
    if search and not attained:
        own = form.restricted(M.backend.places)

        def function(values: Array, order: int) -> list[Array]:
            return [own(values.T)[None], own.gradient(values.T).T[:, None]]

        ends = searched_range(M, function).clip(*ends)
    low, high = ends + signs * 1e-13 * abs(ends).max()
    return sympy.Rational(low), sympy.Rational(high)


def searched_range(M: Submanifold, function: Function) -> Array:
    """Return the least and greatest values that searches find, moved apart by their error."""
    low = least_value(M, function)
    high = -least_value(M, lambda values, order: [-x for x in function(values, order)])
    return np.array([low, high]) + np.array([-2, 2]) * AGREEMENT * (high - low)


def least_value(
    M: Submanifold, function: Function, probes: Array | None = None, floor: float = -np.inf
) -> float:
    """Return a function's least value by descents from random points and the lowest probes.

    The first value that is NaN, or not above ``floor``, is returned at once.
    """
    model, space = M.backend.model(), M.backend.space

    def measured(points: Array) -> tuple[Array, Array]:
        value, slope = M.backend.frame(model.at(points)).gradient(function)
        return np.nan_to_num(value, nan=-np.inf), space.from_reals(np.nan_to_num(slope).T)

    def descend(turn: Round) -> Minima:
        points = uniform_points(M, min(1024, 64 + 200_000 // space.entries), turn.rng)
        points = points if probes is None or turn.number else np.concatenate([probes, points])
        values, slopes = measured(points)
        chosen, ladder = values.argsort()[: turn.size], 2.0 ** np.arange(2, -5, -1)
        spread = np.ptp(values.clip(-1e300, 1e300)) + 1e-10 * abs(values.max())
        points, slopes, values = points[chosen], slopes[chosen], values[chosen]
        lengths, items = np.full(len(chosen), model.reach / 2), np.arange(len(chosen))
        for _ in range(200):
            if not values.min() > floor:
                raise _Reached(values.min())
            # Each point tries a ladder of steps down its gradient, and takes the best gain.
            steps = np.minimum(lengths[:, None] * ladder, model.reach / 2)
            unit = linalg.times(precision.ratio(1, space.norm(slopes)), slopes)
            targets = points[:, None] - linalg.times(steps, unit[:, None])
            trials = model.toward(points.repeat(len(ladder), 0), np.concatenate(targets))
            lower, gradients = measured(trials)
            best = items * len(ladder) + lower.reshape(len(items), -1).argmin(axis=1)
            gain = values - lower[best]
            moved, taken = gain > 0, best[gain > 0]
            points[moved], slopes[moved], values[moved] = (
                trials[taken],
                gradients[taken],
                lower[taken],
            )
            lengths = np.where(moved, steps.ravel()[best], lengths * ladder[-1] / 4)
            small = moved & (gain <= 1e-6 * np.minimum(spread, values - floor))
            if (small | (lengths < 1e-9 * model.reach)).all():
                break
        return Minima.of(0, points, values, AGREEMENT * spread)

    try:
        found = multistart(descend, None, ROUNDS)
    except _Reached as reached:
        return float(reached.args[0]) if np.isfinite(reached.args[0]) else np.nan
    if found.outcome[0] == Outcome.UNKNOWN:
        raise NotConverged(f"searches of {M!r} disagree on the extremes of the map or the prior")
    return float(found.value[0])


class _Reached(Exception):
    """A descent came to the floor, so no more need be searched."""
