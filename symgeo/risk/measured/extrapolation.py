"""Measuring a risk expansion from the numerical projection and distance alone.

The coefficient of ε²ᵐ is the Gaussian mean of a polynomial of degree 2m. So a cubature rule of
that degree, applied to the loss at a few small ε, gives a function of ε² whose Taylor
coefficients are the risk's, and a polynomial fit reads them off.
"""

from __future__ import annotations

from functools import cached_property, reduce

import numpy as np

from symgeo._core import Array, Real, chunks, linalg, precision, to_float64
from symgeo._solvers import Outcome
from symgeo.errors import LimitExceeded, NotConverged
from symgeo.manifolds import weighted_means
from symgeo.manifolds.interface import ArrayGeometry, Model
from symgeo.risk.measured.coefficients import BLOCK, Rows, coefficient
from symgeo.risk.measured.gaussian_cubature import gaussian_rule, node_count
from symgeo.risk.problem import Problem

MAX_AMBIENT, MAX_ORDER = 150, 20
MAX_EVALUATIONS, MAX_PRECISE_EVALUATIONS = 400_000, 100_000
"""The limits on evaluations of the loss at one point, in float64 and in mpmath."""
MAX_TOTAL, MAX_PRECISE_TOTAL = 20_000_000, 3_000_000
"""The limits on evaluations over all the points of a map's or a prior's integral."""
SHOOTING_COST = 30
"""What a distance adds to a point's cost where it has no closed form."""
WIDEST = 0.07
"""The largest noise level at order 4, as a part of the length on which the manifold bends."""
WIDENING = 3
"""Where rounding rules the error at a point, the noise levels are tried this many times wider."""


class RiskMeasurement:
    """The risk's coefficients at given points, and their mean under the prior.

    With ``bayes`` the estimator has the step that makes it Bayes through ε⁶.
    """

    def __init__(self, problem: Problem, order: int, dps: int | None, bayes: bool) -> None:
        M, count = problem.source, 1 + 3 * max(order // 2, 2)
        if (ambient := M.backend.space.dim) > MAX_AMBIENT:
            reason = f"{M!r} lies in {ambient} dimensions, past the limit of {MAX_AMBIENT}"
            raise LimitExceeded(f"{reason} for a numerical check", argument="what")
        limit = MAX_EVALUATIONS if dps is None else MAX_PRECISE_EVALUATIONS
        if order > MAX_ORDER or node_count(ambient, order + 1) * count > limit:
            reason = f"order {order} on {M!r} is past the limit of {limit} evaluations"
            raise LimitExceeded(reason, argument="order")
        if dps is not None:  # A fit to higher order loses more digits, so it is given more.
            dps = min(dps + order * (1 + dps // 10) // 3, precision.MAX_ARRAY_DIGITS)
        self.problem, self.order, self.dps, ctx = problem, order, dps, precision.context(dps)
        self.model = model = M.backend.model(dps)
        self.target = problem.target.backend.model(dps)
        self.nodes, self.weights = gaussian_rule(ambient, order + 1, ctx)
        self.basis = model.space.basis(ctx)
        self.tolerance = model.epsilon**0.45
        """A relative error that is enough at one point: a little under half of the digits."""
        # With more digits, the same few levels reach them by lying closer to zero.
        share = WIDEST * (1 if order <= 4 else 1.5)
        share *= (model.epsilon / precision.EPSILON) ** (1 / (2 * count))
        self.finest, self.widest = share * _finest_length(problem), share * model.coarse.reach
        angles = np.pi * (np.arange(count) + 1) / count
        self.squares = precision.constant((1 - np.cos(angles)) / 2, self.basis)
        """The squared noise levels over the largest: the Chebyshev points of (0, 1]."""
        self.corrected = bayes and _tension_turns(model.coarse)

    @cached_property
    def size(self) -> float:
        """The size of the last coefficient, which only sets how many digits a point needs."""
        expected = coefficient(self.problem, 4)[0] if self.problem.prior and self.order == 4 else 0
        return float(max(abs(expected), min(1, self.model.size**-2)))

    def mean(self) -> tuple[Array, Array]:
        """Return the coefficients and their estimated errors."""
        problem, model = self.problem, self.model
        if problem.symmetry:
            values, errors = self._at(model.base, model.base)
            return values[:, 0], errors[:, 0]

        def integrand(geometry: ArrayGeometry) -> Rows:
            frame = problem.source.backend.frame(geometry)
            return problem.log_density(frame)[0], *self._at(geometry.point, problem.truth(frame))

        landscape = problem.landscape
        if (meshed := landscape.mesh()) and meshed[1].broken.any():
            raise NotConverged(
                "the check is inconclusive: it needs a map and a prior that are smooth, and one of "
                "them may have a kink in some derivative"
            )
        # A map that commutes with a large group has one risk everywhere, and needs no integral.
        if not problem.prior and problem.source.group_action and not self.dps and landscape.diffuse:
            _, values, errors = integrand(model.at(landscape.probes[:24]))
            constant = (np.ptp(values, axis=1) <= errors.min(axis=1)).all()
            if constant and (not meshed or meshed[1].whole):
                return values.mean(axis=1), errors.max(axis=1)
        cheap = self.target.coarse.geodesics.cheap and model.coarse.geodesics.cheap
        cost = problem.cost + (0 if cheap else SHOOTING_COST)
        total, tolerance = (MAX_PRECISE_TOTAL, self.tolerance) if self.dps else (MAX_TOTAL, 2e-6)
        budget = total // (cost * len(self.nodes) * len(self.squares))
        block = max(1, BLOCK // len(self.nodes))
        return weighted_means(landscape, integrand, budget, block, self.dps, tolerance)[:2]

    def _at(self, points: Array, truths: Array) -> tuple[Array, Array]:
        """Return the coefficients at each point, in rows by power, and their errors.

        The first noise levels suit the finest detail anywhere. Each point then moves to wider ones,
        which suffer less from rounding, for as long as its results agree and improve.
        """
        values, errors = self._fitted(points, truths, widest := self.finest)
        unsure = np.arange(len(points))
        while (widest := widest * WIDENING) < self.widest:
            enough = self.tolerance * np.maximum(abs(values[-1, unsure]), self.size)
            if not len(unsure := unsure[errors[-1, unsure] > enough]):
                break
            wider, wider_errors = self._fitted(points[unsure], truths[unsure], widest)
            agree = abs(wider - values[:, unsure]) <= wider_errors + errors[:, unsure]
            better = agree.all(axis=0) & (wider_errors[-1] < errors[-1, unsure])
            unsure = unsure[better]
            values[:, unsure], errors[:, unsure] = wider[:, better], wider_errors[:, better]
        return values, errors

    def _fitted(self, points: Array, truths: Array, widest: float) -> tuple[Array, Array]:
        """Return the coefficients and their errors from noise levels up to ``widest``."""
        model, target = self.model, self.target
        size = max(target.size, float(target.space.norm(truths).max()))
        risks, noise = [], []
        for level in precision.sqrt(self.squares) * widest:
            blocks = (self.nodes[part] for part in chunks(len(self.nodes), budget=BLOCK))
            distances = np.concatenate([self._distances(points, truths, x, level) for x in blocks])
            risks.append(self.weights @ (distances / level) ** 2)
            # Rounding in the source is carried over at the rate at which the map stretches.
            stretch = to_float64(distances).max(axis=0) / float(level) / 3
            rounding = model.epsilon * np.maximum(size, stretch * model.size)
            spread = to_float64(abs(self.weights)) @ (2 * to_float64(distances) + rounding)
            noise.append(rounding * spread / float(level) ** 2)
        count = self.order // 2
        fit, lower = (_interpolation(x)[:count] for x in (self.squares, self.squares[:-1]))
        scales = precision.constant(widest, self.basis) ** (2 * np.arange(count))[:, None]
        values = fit @ risks
        # The truncation error is taken as four times the change from dropping the last level.
        errors = 4 * abs(values - lower @ risks[:-1]) + abs(fit) @ noise
        return values / scales, errors / scales

    def _distances(self, points: Array, truths: Array, nodes: Array, level: Real) -> Array:
        """Return each estimate's distance from the truth, by node and then by point.

        At order 6 the Bayes estimator adds the step ½ε²·Σ⟨x − p, ∇ᵢH⟩eᵢ to the projection p.
        """
        model, problem = self.model, self.problem
        x = np.tensordot(nodes * level, self.basis, 1)[:, None] + points
        x = x.reshape(-1, *points.shape[1:])
        estimates, found = problem.estimate(x, level**2, self.dps)
        if self.corrected:
            here, residual = model.at(estimates), x - estimates
            step = here.trace(
                lambda e: linalg.times(here.inner(residual, here.tension_derivative(e)), e)
            )
            estimates = model.geodesics.exp(estimates, step * (level**2 / 2))
        truths = np.tile(truths, (len(nodes), 1, 1))
        _, lengths, joined = self.target.geodesics.shortest(truths, estimates)
        if not ((found == Outcome.FOUND) & (joined == Outcome.FOUND)).all():
            raise NotConverged("the check is inconclusive: a projection or distance was not found")
        return lengths.reshape(len(nodes), -1)


def _finest_length(problem: Problem) -> float:
    """Return the least length on which the source, the prior or the map bends."""
    M = problem.source
    rates = [1 / M.backend.model().reach]
    if problem.prior or problem.map:
        frame = M.backend.frame_at(problem.landscape.probes)
        rates.append(problem.landscape.finest_rate)
        rates.append(np.linalg.norm(problem.log_density(frame)[1], axis=0).max())
        if problem.map:
            _, first, second = frame.jets(problem.map.backend.compiled, 2)
            stretch = np.linalg.norm(first, axis=1).max()
            rates.append(np.linalg.norm(second, axis=2).max() / (stretch or 1))
            rates.append(stretch * problem.target.backend.model().max_curvature / 2)
    return float(1 / max(rates))


def _interpolation(abscissae: Array) -> Array:
    """Return the matrix that takes values to the coefficients of their polynomial.

    Lagrange's products add terms of one sign only, where inverting would lose digits.
    """
    columns = []
    for i, node in enumerate(abscissae):
        others = np.delete(abscissae, i)
        factors = (np.array([-other, 1]) / (node - other) for other in others)
        columns.append(reduce(np.convolve, factors))
    return np.stack(columns, axis=1)


def _tension_turns(model: Model) -> bool:
    """Say whether H has a normal derivative, without which the projection is Bayes through ε⁶."""
    here = model.at(model.base)
    directions = model.tangent_basis(model.base)
    return any(
        linalg.norm(here.tension_derivative(e[None]))[0] > 1e-9 * model.max_curvature**2
        for e in directions
    )
