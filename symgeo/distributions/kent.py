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
from symgeo.special import digits
from symgeo.special.bingham import MAX_LINEAR

NARROWEST = 1e-15
"""The least variance that the data may have in all but one direction."""
MAX_DIM = 30
LONGEST_TURN = 0.5
FLATTEST = 1e-11
"""A curvature below this, against the largest, is that of a ridge."""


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

    @property
    def free(self) -> Array:
        """The coordinates of ``natural`` along `directions`."""
        return np.append(self.natural[len(self.axes)], self.natural[2 : len(self.axes)])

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
    """Fit all but the pole, from ``start`` if that is known to be near."""
    axes, p = _frame(sample, pole), len(pole)
    mean, root, span = sample.mean @ axes, sample.root @ axes, directions(p)
    second = root.T @ root + np.outer(mean, mean)
    squares, statistics = second.diagonal(), np.concatenate([second.diagonal(), mean])
    moments = hessian = statistics

    def score(free: Array) -> tuple[Array, Array]:
        nonlocal moments, hessian
        natural = span @ free
        moments, hessian = constants.derivatives(1, natural[:p], natural[p:])
        miss, total = statistics - moments, mean[0] + moments[p]
        # The misses in the pole's variance and squared mean, and in the other squares, add up to 0.
        # The largest of these quantities is the least accurate, so its miss comes from the rest.
        miss[0] = root[:, 0] @ root[:, 0] - hessian[p, p] + total * miss[p]
        largest = 1 + moments[1:p].argmax()
        if total**2 > 4 * moments[largest]:
            miss[p] -= miss[:p].sum() / total
        else:
            miss[largest] -= miss[:p].sum()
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


def _climb(sample: Sample, at: Profile, rival: float = -np.inf) -> Profile:
    """Follow Newton's steps, each made to lead uphill, to a critical point.

    A climb that has levelled off far below the value ``rival`` is given up.
    """
    unit = digits.unit(at.axes)
    for count in range(likelihood.MAX_STEPS):
        bends, turns = np.linalg.eigh(at.hessian)
        levelled = bends[-1] < 0 or count > 20
        bends = np.maximum(abs(bends), likelihood.FLAT + FLATTEST * abs(bends).max())
        step = turns @ (at.gradient @ turns / bends)
        gain = step @ at.gradient
        if levelled and at.value + 100 * gain < rival - 1e3 * at.slack:
            return at
        step = step * (LONGEST_TURN / max(LONGEST_TURN, float(arguments.length(step))))
        start, before = at.free if gain < 1e-3 else None, at
        for shrink in 0.25 ** np.arange(40):
            at = _profile(sample, before.axes @ np.append(1, shrink * step), start)
            if at.value >= before.value - before.slack:
                break
        if gain / unit < unit / FLATTEST * (1 + abs(at.natural).max()):
            return at
    raise SymgeoError(likelihood.LOST)


def _summit(sample: Sample) -> Profile:
    """Climb from the mean direction and from each axis of the scatter, and take the best."""
    rows = np.vstack([sample.root, sample.mean])
    poles = list(likelihood.eigh(rows.T @ rows)[1].T)
    if arguments.length(sample.mean) > 1e-14:
        poles.insert(0, sample.mean)
    found = [_climb(sample, _profile(sample, poles[0]))]
    found += [_climb(sample, _profile(sample, pole), found[0].value) for pole in poles[1:]]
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
        raise SymgeoError(f"{likelihood.TIED}: several poles tie")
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
        pole, start = (precision.constant(x, mean) for x in (best.axes[:, 0], best.free))
        best = _climb(sample, _profile(sample, pole, start))
    return best.natural[:p], best.axes, best.natural[p:]
