"""Measuring a risk expansion from the numerical projection and distance alone.

The coefficient of ε²ᵐ is the Gaussian mean of a polynomial of degree 2m. So a cubature rule of
that degree, applied to the loss at a few small ε, gives a function of ε² whose Taylor
coefficients are the risk's, and a polynomial fit reads them off.
"""

from __future__ import annotations

from functools import cached_property, reduce
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, linalg, precision, to_float64
from symgeo._solvers import Outcome
from symgeo.errors import SymgeoError
from symgeo.formula import Expansion, Formula, eps, parse, powers_of_eps, to_digits
from symgeo.manifolds import weighted_means
from symgeo.manifolds.interface import Model
from symgeo.risk.bayes import best_known_risk
from symgeo.risk.measured.coefficients import coefficient
from symgeo.risk.measured.gaussian_cubature import gaussian_rule, node_count
from symgeo.risk.problem import Problem
from symgeo.risk.projection import ProjectionRisk, check_order
from symgeo.risk.unevaluated import Risk
from symgeo.risk.verdict import Verdict

MAX_AMBIENT = 150
MAX_EVALUATIONS = 400_000
MAX_PRECISE_EVALUATIONS = 100_000
MAX_TOTAL = 20_000_000
"""The limit on evaluations over all the points of a map's or a prior's integral."""
WIDEST = 0.07
"""The largest noise level at order 4, as a part of the length on which the manifold bends."""
RESOLUTION = 2.5e-5
"""A claim is not said to hold if its uncertainty exceeds this, relative to max(1, |value|).

Each order past the fourth is allowed 30 times more.
"""
BLOCK = 4096
WIDENING = 3
"""Where rounding rules the error at a point, the noise levels are tried this many times wider."""


def verify_risk(
    what: Any, prior: Any = None, claim: Any = None, order: int = 4, dps: int | None = None
) -> Verdict:
    """Measure the risk without any formula, and compare it with a claim.

    ``claim`` is an Expansion, a polynomial in `eps` or the text of one; by default it is
    `bayes_risk`, and above order 6 `projection_risk`. It is measured on the estimator that attains
    it. The error is estimated. If it is too large to decide, the call raises.

    >>> import symgeo as sg
    >>> verify_risk(sg.Sphere(4)).holds
    True
    >>> verify_risk(sg.Sphere(4), claim="3*eps**2 + 2*eps**4").holds
    False
    """
    order = check_order(order)
    problem = Problem(what, prior)
    problem.require_numbers()
    M = problem.source
    if M.backend.space.dim > MAX_AMBIENT:
        raise SymgeoError(
            f"{M!r} lies in {M.backend.space.dim} dimensions, past the limit of {MAX_AMBIENT} for "
            "a numerical check"
        )
    if order > 4 and not problem.homogeneous:
        raise SymgeoError("order must be at most 4, except on an orbit with the flat prior")
    digits = dps
    if dps is not None and precision.context(dps):
        # A fit to higher order loses more digits, so it is given more.
        digits = min(dps + order * (1 + dps // 10) // 3, precision.MAX_ARRAY_DIGITS)
    limit = MAX_EVALUATIONS if dps is None else MAX_PRECISE_EVALUATIONS
    if order > 20 or node_count(M.backend.space.dim, order + 1) * _levels(order) > limit:
        raise SymgeoError(f"order {order} on {M!r} is past the limit of {limit} evaluations")
    claim = best_known_risk(what, order, prior) if claim is None else claim
    claimed = _coefficients(claim, order, dps)
    bayes = order == 6 and not isinstance(claim, ProjectionRisk)
    values, errors = _Measurement(problem, order, digits, bayes).mean()
    measured = {2 * m + 2: precision.as_result(np.asarray(x)) for m, x in enumerate(values)}
    error = {2 * m + 2: float(x) for m, x in enumerate(errors)}
    for power in error if isinstance(claim, Risk) and dps is None else ():
        error[power] += claim.error(power)
    powers = sorted(claimed.keys() | measured.keys())
    verdict = Verdict(*({p: d.get(p, 0.0) for p in powers} for d in (claimed, measured, error)))
    for power in measured if verdict.holds else ():
        if error[power] > RESOLUTION * 30 ** max(power // 2 - 2, 0) * max(1, abs(measured[power])):
            raise SymgeoError(
                f"the check is inconclusive: the coefficient of eps**{power} measures "
                f"{float(measured[power]):.6g} ± {float(error[power]):.2g}; pass dps"
            )
    return verdict


def _coefficients(claim: Any, order: int, dps: int | None) -> dict[int, Any]:
    """Return a claim as numbers, by power."""
    if isinstance(claim, Expansion):
        terms = {power: c for power in range(order + 1) if (c := claim.coefficient(power)) != 0}
    else:
        expr = parse(claim, {"eps": eps, "ε": eps}) if isinstance(claim, str) else claim
        terms = powers_of_eps(Formula(expr).expr)
    if (highest := max(terms, default=0)) > order:
        raise SymgeoError(
            f"claim has a term in eps**{highest}, past the order {order} of the check"
        )
    if symbols := sorted(map(str, sympy.Tuple(*terms.values()).free_symbols)):
        raise SymgeoError(f"claim needs a number for {', '.join(symbols)}")
    if not isinstance(claim, Expansion):
        digits = (dps or 0) + 2 * precision.GUARD_DIGITS
        terms = {p: _as_float(c, digits) for p, c in terms.items()}
    if not all(c.is_real for c in terms.values()):
        raise SymgeoError("claim must have real coefficients")
    ctx = precision.context(dps)
    return {p: precision.as_result(precision.read(c, "claim", ctx)) for p, c in terms.items()}


def _as_float(number: sympy.Expr, digits: int) -> sympy.Expr:
    """Evaluate in balls: SymPy may take hours to tell whether a sum of roots is real."""
    value = to_digits(number, {}, digits)
    return sympy.nan if value.imag else sympy.Float(value, digits)


def _levels(order: int) -> int:
    return 1 + 3 * max(order // 2, 2)


class _Measurement:
    """The risk's coefficients at given points, and their mean under the prior."""

    def __init__(self, problem: Problem, order: int, dps: int | None, bayes: bool) -> None:
        self.problem, self.order, self.dps = problem, order, dps
        self.model = model = problem.source.backend.model(dps)
        ctx, count = precision.context(dps), _levels(order)
        nodes, self.weights = gaussian_rule(model.space.dim, order + 1, ctx)
        self.nodes, self.basis = nodes, model.space.basis(ctx)
        # With more digits, the same few levels reach them by lying closer to zero.
        share = WIDEST * (1 if order <= 4 else 1.5)
        share *= (model.epsilon / precision.EPSILON) ** (1 / (2 * count))
        self.finest, self.widest = share * _finest_length(problem), share * model.coarse.reach
        angles = np.pi * (np.arange(count) + 1) / count
        self.squares = precision.constant((1 - np.cos(angles)) / 2, self.basis)
        self.corrected = bayes and _tension_turns(model.coarse)

    @cached_property
    def size(self) -> float:
        """The rough size of the last coefficient, which only sets how many digits a point needs."""
        expected = coefficient(self.problem, 4)[0] if self.problem.prior and self.order == 4 else 0
        return float(max(abs(expected), min(1, self.model.size**-2)))

    def mean(self) -> tuple[Array, Array]:
        """Return the coefficients and their estimated errors."""
        problem, model = self.problem, self.model
        if problem.homogeneous:
            values, errors = self._at(model.base, model.base)
            return values[:, 0], errors[:, 0]

        def integrand(geometry: Any) -> tuple[Array, Array, Array]:
            frame = problem.source.backend.frame(geometry)
            return problem.log_density(frame)[0], *self._at(geometry.point, problem.truth(frame))

        scene = problem.landscape
        if (meshed := scene.mesh()) and meshed[1].broken.any():
            raise SymgeoError(
                "the check is inconclusive: it needs a map and a prior that are smooth, and one of "
                "them may have a kink in some derivative"
            )
        # A map that commutes with a large group has one risk everywhere, and needs no integral.
        if not problem.prior and problem.source.group_action and not self.dps and scene.diffuse:
            _, values, errors = integrand(model.at(scene.probes[:24]))
            if (np.ptp(values, axis=1) <= errors.min(axis=1)).all() and (
                not meshed or meshed[1].whole
            ):
                return values.mean(axis=1), errors.max(axis=1)
        cheap = problem.target.backend.model().geodesics.cheap and model.coarse.geodesics.cheap
        cost = len(self.nodes) * len(self.squares) * (problem.cost + (0 if cheap else 30))
        budget = (MAX_PRECISE_EVALUATIONS * 30 if self.dps else MAX_TOTAL) // cost
        block = max(1, BLOCK // len(self.nodes))
        tolerance = model.epsilon**0.45 if self.dps else 2e-6
        return weighted_means(scene, integrand, budget, block, self.dps, tolerance)[:2]

    def _at(self, points: Array, truths: Array) -> tuple[Array, Array]:
        """Return the coefficients at each point, in rows by power, and their errors.

        The first noise levels suit the finest detail anywhere. Each point then moves to wider ones,
        which suffer less from rounding, for as long as its results agree and improve.
        """
        values, errors = self._fitted(points, truths, widest := self.finest)
        unsure = np.arange(len(points))
        while (widest := widest * WIDENING) < self.widest:
            enough = self.model.epsilon**0.45 * np.maximum(abs(values[-1, unsure]), self.size)
            if not len(unsure := unsure[errors[-1, unsure] > enough]):
                break
            wider, doubts = self._fitted(points[unsure], truths[unsure], widest)
            agree = abs(wider - values[:, unsure]) <= doubts + errors[:, unsure]
            better = agree.all(axis=0) & (doubts[-1] < errors[-1, unsure])
            unsure = unsure[better]
            values[:, unsure], errors[:, unsure] = wider[:, better], doubts[:, better]
        return values, errors

    def _fitted(self, points: Array, truths: Array, widest: float) -> tuple[Array, Array]:
        """Return the coefficients and their errors from noise levels up to ``widest``."""
        model, target = self.model, self.problem.target.backend.model(self.dps)
        size = max(target.size, float(target.space.norm(truths).max()))
        risks, noise = [], []
        for level in precision.sqrt(self.squares) * widest:
            blocks = np.array_split(self.nodes, 1 + len(self.nodes) // BLOCK)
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
        errors = 4 * abs(values - lower @ risks[:-1]) + abs(fit) @ noise
        return values / scales, errors / scales

    def _distances(self, points: Array, truths: Array, nodes: Array, level: Any) -> Array:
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
        geodesics = problem.target.backend.model(self.dps).geodesics
        _, lengths, joined = geodesics.shortest(np.tile(truths, (len(nodes), 1, 1)), estimates)
        if not ((found == Outcome.FOUND) & (joined == Outcome.FOUND)).all():
            raise SymgeoError("the check is inconclusive: a projection or a distance was not found")
        return lengths.reshape(len(nodes), -1)


def _finest_length(problem: Problem) -> float:
    """Return the least length on which the source, the prior or the map bends."""
    M = problem.source
    rates = [1 / M.backend.model().reach]
    if problem.prior or problem.map:
        frame = M.backend.frame_at(problem.landscape.probes)
        rates.append(problem.landscape.finest_rate)
        if (score := problem.log_density(frame)[1]) is not None:
            rates.append(np.linalg.norm(score, axis=0).max())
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
