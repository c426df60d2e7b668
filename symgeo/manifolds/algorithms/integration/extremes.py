"""The least and greatest values of a function on an orbit."""

from __future__ import annotations

import numpy as np
import sympy

from symgeo._core import Array, linalg, ratio
from symgeo._solvers import Minima, Outcome, Round, Slope, gradient_descent, multistart
from symgeo.errors import NotConverged
from symgeo.manifolds.algorithms.integration.forms import Form
from symgeo.manifolds.algorithms.integration.sampling import uniform_points
from symgeo.manifolds.interface import Submanifold
from symgeo.manifolds.model import Derivatives

ROUNDS = (12, 12, 24, 48)
MAX_STEPS = 200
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


def searched_range(M: Submanifold, function: Derivatives) -> Array:
    """Return the least and greatest values that searches find, moved apart by their error."""
    low = least_value(M, function)
    high = -least_value(M, lambda values, order: [-x for x in function(values, order)])
    return np.array([low, high]) + np.array([-2, 2]) * AGREEMENT * (high - low)


def least_value(
    M: Submanifold, function: Derivatives, probes: Array | None = None, floor: float = -np.inf
) -> float:
    """Return a function's least value by descents from random points and the lowest probes.

    The first value that is NaN, or not above ``floor``, is returned at once.
    """
    model, space = M.backend.model(), M.backend.space

    def measured(points: Array) -> tuple[Array, Array]:
        value, slope = M.backend.frame(model.at(points)).gradient(function)
        if not value.min() > floor:
            raise _Reached(value.min())
        return np.nan_to_num(value), space.from_reals(np.nan_to_num(slope).T)

    def descend(turn: Round) -> Minima:
        points = uniform_points(M, min(1024, 64 + 200_000 // space.entries), turn.rng)
        points = points if probes is None or turn.number else np.concatenate([probes, points])
        values, slopes = measured(points)
        chosen, longest = values.argsort()[: turn.size], model.reach / 2
        spread = np.ptp(values.clip(-1e300, 1e300)) + 1e-10 * abs(values.max())

        def slope(points: Array, scale: Array) -> Slope:
            value, gradient = measured(points)
            size = space.norm(gradient)
            level = size * longest <= AGREEMENT / 10 * np.minimum(spread, value - floor)
            rate = ratio(longest, scale * size)
            return Slope(linalg.times(-scale, gradient), level, value, 0, 1e-9 * longest, rate)

        scales = ratio(longest, space.norm(slopes[chosen]))  # The first step is the longest.
        ends = gradient_descent(
            slope, points[chosen], MAX_STEPS, lambda p, step: model.toward(p, p + step), [scales]
        )
        return Minima.of(0, ends.points, measured(ends.points)[0], AGREEMENT * spread)

    try:
        found = multistart(descend, None, ROUNDS)
    except _Reached as reached:
        return float(reached.args[0]) if np.isfinite(reached.args[0]) else np.nan
    if found.outcome[0] == Outcome.UNKNOWN:
        raise NotConverged(f"searches of {M!r} disagree on the extremes of the map or the prior")
    return float(found.value[0])


class _Reached(Exception):
    """A descent came to the floor, so no more need be searched."""
