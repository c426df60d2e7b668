"""Maximum likelihood for Kent's distribution.

Given the pole γ, along which b lies, the other axes are those of the scatter across it, and the
likelihood is concave in κ and the eigenvalues. What is left is a search for γ over the sphere.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from symgeo._algebra import precision
from symgeo._algebra.precision import EPSILON, Array, rough
from symgeo.distributions import arguments, constants, likelihood
from symgeo.errors import SymgeoError
from symgeo.special.bingham import MAX_LINEAR

NARROWEST = 1e-15
"""The least variance that the data may have in all but one direction."""
MAX_DIM = 30
LONGEST_TURN = 0.5


def directions(p: int, pole: int = 0) -> Array:
    """Return columns that span Kent's (λ, b): κ first, then the eigenvalues that add up to 0."""
    eye = np.eye(2 * p, dtype=int)
    across = np.delete(eye[:, :p], pole, axis=1)
    return np.column_stack([eye[:, p + pole], across[:, 1:] - across[:, :1]])


class Sample(NamedTuple):
    """The sufficient statistics."""

    mean: Array
    root: Array
    """A matrix whose rows have the covariance as the sum of their outer products."""


class Profile(NamedTuple):
    """The best distribution with a given pole, and how its likelihood changes as the pole turns."""

    axes: Array
    natural: Array
    """The eigenvalues, then b along the axes. The pole comes first in both."""
    value: float
    gradient: Array
    hessian: Array

    @property
    def slack(self) -> float:
        """How much of the value may be rounding."""
        return 100 * EPSILON * (10 + float(abs(self.natural).max()))

    def exponent(self) -> Array:
        """Return A with b as a further row."""
        values, linear = np.split(self.natural, 2)
        return np.vstack([likelihood.compose(self.axes, values), self.axes @ linear])


def _frame(sample: Sample, pole: Array) -> Array:
    """Return axes that start with ±pole, on the mean's side, and diagonalise the scatter."""
    pole = pole / arguments.length(pole) * (-1 if pole @ sample.mean < 0 else 1)
    mirror = pole.copy()
    mirror[0] += 1 if pole[0] > 0 else -1
    across = (np.eye(len(pole), dtype=int) - np.outer(mirror, mirror / abs(mirror[0])))[:, 1:]
    rows = np.vstack([sample.root, sample.mean]) @ across
    return np.column_stack([pole, across @ likelihood.scatter(rows, np.ones(len(rows)))[1]])


def _profile(sample: Sample, pole: Array, start: Array | None = None) -> Profile:
    axes, p = _frame(sample, pole), len(pole)
    mean, root, span = sample.mean @ axes, sample.root @ axes, directions(p)
    second = root.T @ root + np.outer(mean, mean)
    squares, statistics = second.diagonal(), np.concatenate([second.diagonal(), mean])
    # 1 − E[y] = (1 − E[y²] + Var y)/(1 + E[y]) keeps its digits as y nears 1.
    shortfall = (squares[1:].sum() + root[:, 0] @ root[:, 0]) / (1 + mean[0])
    moments = hessian = statistics

    def score(free: Array) -> tuple[Array, Array]:
        nonlocal moments, hessian
        natural = span @ free
        moments, hessian = constants.derivatives(1, natural[:p], natural[p:])
        miss = statistics - moments
        if moments[p] > 0.5:
            miss[p] = (moments[1:p].sum() + hessian[p, p]) / (1 + moments[p]) - shortfall
        return miss @ span, span.T @ hessian @ span

    def values(free: Array) -> Array:
        natural = rough(span @ free)
        return rough(statistics) @ natural - constants.log_constants(1, natural[:p], natural[p:])

    def search(free: Array, step: Array) -> Array:
        tried = free[:, None] + np.outer(step, 0.5 ** np.arange(64))
        tried = tried[:, abs(tried).max(axis=0) < MAX_LINEAR]
        return tried[:, values(tried).argmax()]

    if start is None:
        # Match independent normal coordinates, which is right at either end of concentration.
        rates = 0.5 / np.maximum(squares[1:], NARROWEST / 10)
        guess = np.append(2 * rates.mean() * mean[0], rates.mean() - rates[1:])
        start = search(0 * guess, guess)
    free = likelihood.newton(score, start, search)
    natural, cross = span @ free, second[0, 1:]
    kappa, eigenvalues = natural[p], natural[1:p]

    # Turning the pole moves the statistics, and the best parameters follow them.
    moved = np.zeros((2 * p, p - 1))
    moved[1:p], moved[p] = np.diag(-2 * rough(cross)), mean[1:]
    coupling = 1 / rough(hessian[1:p, 1:p] + np.outer(moments[1:p], moments[1:p]))
    np.fill_diagonal(coupling, 0)
    own = 2 * eigenvalues * (squares[0] - squares[1:]) - kappa * mean[0] + coupling @ cross**2
    curvature = rough(np.diag(own) + coupling * np.outer(cross, cross))
    curvature += moved.T @ likelihood.covariance(rough(hessian), span) @ moved
    gradient = kappa * mean[1:] - 2 * eigenvalues * cross
    return Profile(axes, natural, values(free[:, None])[0], gradient, curvature)


def _climb(sample: Sample, at: Profile) -> Profile:
    """Follow Newton's steps, each made to lead uphill, to a critical point."""
    unit, p = precision.epsilon(at.axes), len(at.axes)
    for _ in range(likelihood.MAX_STEPS):
        bends, turns = np.linalg.eigh(at.hessian)
        bends = np.maximum(abs(bends), likelihood.FLAT + 16 * EPSILON * abs(bends).max())
        step = turns @ (at.gradient @ turns / bends)
        gain, length = step @ at.gradient, arguments.length(step)
        if gain / unit < 1e4 * unit or length < 4 * unit:
            return at
        step = step * min(1, LONGEST_TURN / length)
        start = np.append(at.natural[p], at.natural[2:p]) if gain < 1e-3 else None
        while (
            new := _profile(sample, at.axes @ np.append(1, step), start)
        ).value < at.value - at.slack:
            step = step / 4
        at = new
        if gain / unit < unit / EPSILON and length < 1e-7:
            return at
    raise SymgeoError("the search for the maximum of the likelihood did not converge")


def _summit(sample: Sample) -> Profile:
    """Climb from the mean direction and from each axis of the scatter, and take the best."""
    poles = list(
        likelihood.eigh(sample.root.T @ sample.root + np.outer(sample.mean, sample.mean))[1].T
    )
    if arguments.length(sample.mean) > 1e-14:
        poles.insert(0, sample.mean)
    found = [_climb(sample, _profile(sample, pole)) for pole in poles]
    best = max(found, key=lambda at: at.value)
    bends, turns = np.linalg.eigh(best.hessian)
    if bends[-1] > 1e4 * best.slack:
        # Symmetric data can hold a climb on a saddle.
        sides = (best.axes @ np.append(1, turn * turns[:, -1]) for turn in (0.1, -0.1))
        found += [_climb(sample, _profile(sample, pole)) for pole in sides]
        best = max(found, key=lambda at: at.value)
    first, *rivals = (at for at in found if at.value >= best.value - best.slack)
    size = 1 + abs(first.natural).max()
    if any(abs(at.exponent() - first.exponent()).max() > 1e-4 * size for at in rivals):
        raise SymgeoError("the maximum-likelihood estimate is not unique: several poles tie")
    return first


def estimate(points: Array, w: Array) -> tuple[Array, Array, Array]:
    """Return the eigenvalues, the axes and b along them, in the precision of the points."""
    mean, p = w @ points, points.shape[1]
    if not 3 <= p <= MAX_DIM:
        raise SymgeoError(f"x must have 3 to {MAX_DIM} columns for Kent's distribution, not {p}")
    variances, axes = likelihood.scatter(points - mean, w)
    likelihood.require_rank(variances, len(w), p - 1, centred=True)
    if variances[1] < NARROWEST:
        raise SymgeoError(f"x is so concentrated that κ may be past {1 / NARROWEST:g}, the limit")
    sample = Sample(mean, (axes * precision.sqrt(variances)).T)
    best = _summit(Sample(*map(rough, sample)))
    if points.dtype == object:
        pole, start = best.axes[:, 0], np.append(best.natural[p], best.natural[2:p])
        best = _climb(
            sample, _profile(sample, *(precision.constant(x, mean) for x in (pole, start)))
        )
    return best.natural[:p], best.axes, best.natural[p:]
