"""Maximum likelihood for the whole Fisher–Bingham family.

It is an exponential family, so the log likelihood is concave, and its maximum has the data's mean
and covariance. There is one unless the data lie in a plane: the sets on which a quadratic function
of the sphere is greatest are all sections by planes.

Newton's method runs on the coefficients of the products vᵢvⱼ, where v is the point in coordinates
that whiten the data, followed by a 1. These stay well scaled at any concentration, and the data's
mean of vvᵀ is the identity.
"""

from __future__ import annotations

import math
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

import symgeo.special.interface as special
from symgeo._core import Array, Context, Real, precision, to_float64
from symgeo.distributions import likelihood
from symgeo.distributions.likelihood import Variances
from symgeo.errors import LimitExceeded, NotConverged, SymgeoError

MAX_DIM = 30
MAX_PRECISE_DIM = 10
THIN = 1e-9
"""Data with a smaller variance in some direction need more digits than float64 has."""
THINNEST_START = 1e-14
"""Down to this variance, float64 still gives those a start that saves most of their steps."""
THINNEST = 1e-19
"""The least variance that the data may have. b is of the order of its reciprocal."""
MISMATCH = 1e-9
"""The error that a fit in float64 may leave in the whitened moments."""
MAX_STEPS = 300
FAR = 0.01
"""In more digits, a fit whose moments are this far off after `MAX_STEPS`/p steps is given up."""


class Exponent(NamedTuple):
    """Σλᵢyᵢ² + bᵢyᵢ + constant, where y is along axes that are given in those of the data."""

    values: Array
    axes: Array
    linear: Array
    constant: Real


class Likelihood:
    """The mean log likelihood of data with this mean and these deviations along their own axes."""

    def __init__(self, mean: Array, deviations: Array, ctx: Context) -> None:
        mean, deviations = (precision.read(x, "x", ctx) for x in (mean, deviations))
        self.matrix = np.vstack([np.diag(1 / deviations), 0 * deviations])
        self.shift = np.append(-mean / deviations, 1 + 0 * mean[0])
        self.pairs = i, j = np.triu_indices(len(self.shift))
        self.target = (i == j).astype(int)
        # The last product is constant, and so is ‖x‖², which makes its largest term redundant.
        norm = np.diag(np.append(to_float64(deviations) ** 2, 0))
        norm[:-1, -1] = 2 * to_float64(mean * deviations)
        self.free = np.delete(np.arange(len(i)), [int(abs(norm[i, j]).argmax()), -1])

    def normal(self) -> Array:
        """Return the coefficients of the normal density that has the data's mean and covariance."""
        return precision.constant(self.target / -2, self.shift)

    def form(self, coefficients: Array) -> Array:
        """Return the symmetric matrices of quadratic forms in v."""
        half = np.zeros((*coefficients.shape[:-1], *self.shift.shape * 2), coefficients.dtype)
        half[..., *self.pairs] = coefficients / 2
        return half + half.mT

    def exponent(self, coefficients: Array) -> Exponent:
        """Return the quadratic form with these coefficients, along its own axes."""
        form = self.form(coefficients)
        values, axes = likelihood.eigh(self.matrix.T @ form @ self.matrix)
        row = self.shift @ form
        return Exponent(values, axes, 2 * row @ self.matrix @ axes, row @ self.shift)

    def value(self, coefficients: Array) -> tuple[Real, Exponent]:
        """Return the mean log likelihood, and the exponent."""
        at = self.exponent(coefficients)
        log_c = special.log_constant(1, at.values, at.linear)
        return coefficients @ self.target - at.constant - log_c, at

    def score(self, at: Exponent) -> tuple[Array, Array]:
        """Return the gradient in the free coefficients, and the inverse of their information."""
        means, covariance = special.product_moments(
            at.values, at.linear, self.matrix @ at.axes, self.shift
        )
        if not np.isfinite(covariance).all():
            raise NotConverged(likelihood.NOT_FOUND)
        information = covariance[np.ix_(self.free, self.free)]
        return (self.target - means)[self.free], likelihood.inverse(information)

    def maximum(self, coefficients: Array, tolerance: Real) -> tuple[Array, Exponent, Array]:
        """Return the coefficients, the exponent and the inverse information at the maximum.

        The test is that the moments match. A small gain would not do: a far mode of negligible mass
        can hold much of a fourth moment.
        """
        (value, at), last = self.value(coefficients), np.inf
        limit = MAX_STEPS // len(at.values) if coefficients.dtype == object else MAX_STEPS
        for count in range(MAX_STEPS):
            gradient, inverse = self.score(at)
            # Within the tolerance, go on while a step still gains much.
            miss = abs(gradient).max()
            if miss < tolerance / 1e4 or last / 4 < miss < tolerance:
                return coefficients, at, inverse
            if count > limit and miss > FAR:
                break
            step, last = 0 * coefficients, miss
            step[self.free] = inverse @ gradient
            slack = (
                20
                * special.rounding_unit(step)
                * (10 + abs(at.values).max() + abs(at.linear).max())
            )
            # Each coefficient is of order 1, so a longer step comes from a flat direction.
            step /= max(1, abs(step).max() / (10 + abs(coefficients).max()))
            while (trial := self.value(coefficients + step))[0] < value - slack:
                step /= 4
            coefficients, (value, at) = coefficients + step, trial
        raise NotConverged(f"{likelihood.NOT_FOUND}. For one tight cluster, use Kent.fit")


def estimate(points: Array, w: Array) -> tuple[Array, Array, Array, Variances, Variances]:
    """Return the eigenvalues, the axes and b along them, then model and sandwich variances."""
    mean, p, ctx = w @ points, points.shape[1], precision.context_of(points)
    if not 2 <= p <= MAX_DIM:
        raise SymgeoError(f"x must have 2 to {MAX_DIM} columns for this fit, not {p}", argument="x")
    variances, axes = likelihood.scatter(points - mean, w)
    advice = ". A density about one plane could be infinitely narrow"
    likelihood.require_rank(variances, len(w), p, centred=True, advice=advice)
    deviations = precision.sqrt(variances)
    problem, at, inverse = _solve(mean @ axes, deviations, ctx)
    white = to_float64((points - mean) @ (axes / deviations))
    v = np.column_stack([white, np.ones(len(w))])
    i, j, means = (x[problem.free] for x in (*problem.pairs, problem.target))
    meat = likelihood.mean_outer(lambda k: v[k, i] * v[k, j] - means, to_float64(w), len(i))
    values, turns, linear = (
        precision.read(x, "x", ctx) for x in (at.values - at.values.mean(), at.axes, at.linear)
    )
    if abs(linear).max() > special.MAX_LINEAR:
        raise _too_thin(variances[0])
    variances_from = partial(_variances, problem, at, to_float64(axes))
    model, sandwich = variances_from(inverse), variances_from(inverse @ meat @ inverse)
    return values, axes @ turns, linear, model, sandwich


def _too_thin(variance: Real) -> LimitExceeded:
    return LimitExceeded(
        f"x lies within {float(variance) ** 0.5:.1g} of a plane, so b would be past the limit of "
        f"{special.MAX_LINEAR:g}. For one tight cluster, Kent.fit goes further",
        argument="x",
    )


def _solve(mean: Array, deviations: Array, ctx: Context) -> tuple[Likelihood, Exponent, Array]:
    """Maximise in float64 where that is enough, and else go on in more digits."""
    if (least := float(deviations[0]) ** 2) < THINNEST:
        raise _too_thin(least)
    problem = Likelihood(mean, deviations, None)
    start = problem.normal()
    if least > THINNEST_START:
        with suppress(NotConverged):
            start, at, inverse = problem.maximum(start, max(MISMATCH, 1e-15 / least))
            if ctx is None and least > THIN:
                return problem, at, inverse
    if len(mean) > MAX_PRECISE_DIM:
        raise LimitExceeded(
            f"this fit needs more digits than float64 has, for dps or because x is near a plane, "
            f"and then x has the limit of {MAX_PRECISE_DIM} columns",
            argument="x",
        )
    # The exponent's terms are as large as 1/least, and cancel.
    wanted = ctx.dps - precision.GUARD_DIGITS if ctx else 12
    working = special.working_context(wanted + math.ceil(-math.log10(least)))
    problem = Likelihood(mean, deviations, working)
    tolerance = working.mpf(10) ** -wanted
    return problem, *problem.maximum(precision.read(start, "x", working), tolerance)[1:]


def _variances(problem: Likelihood, at: Exponent, frame: Array, covariance: Array) -> Variances:
    """Carry a covariance of the free coefficients to the attributes, by the delta method."""
    values, axes, linear = map(to_float64, at[:3])
    matrix, p = to_float64(problem.matrix) @ axes, len(values)
    # Each form is one standard deviation along a principal axis of the covariance.
    squares, principal = np.linalg.eigh(covariance)
    steps = np.zeros((len(squares), len(problem.target)))
    steps[:, problem.free] = (principal * np.sqrt(abs(squares))).T
    forms = problem.form(steps)
    A, b = matrix.T @ forms @ matrix, 2 * to_float64(problem.shift) @ forms @ matrix
    A -= np.multiply.outer(A.trace(axis1=1, axis2=2) / p, np.eye(p))
    entries, frame, size = (A**2).sum(axis=0), frame @ axes, np.linalg.norm(linear)
    return {
        "A": ((frame @ A @ frame.T) ** 2).sum(axis=0),
        "b": ((b @ frame.T) ** 2).sum(axis=0),
        "concentration": ((b @ linear / size if size else b) ** 2).sum(),
        "ovalness": ((A[:, -1, -1] - A[:, 0, 0]) ** 2).sum() / 4,
        "eigenvalues": entries.diagonal(),
        "axes": likelihood.eigenvector_variances(values, entries, scale=1),
    }
