"""Measuring a risk expansion from the numerical projection and distance alone.

The coefficient of ε²ᵐ is the Gaussian mean of a polynomial of degree 2m. So a cubature rule of
that degree, applied to the loss at a few small ε, gives a function of ε² whose Taylor
coefficients are the risk's, and a polynomial fit reads them off.
"""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np
import sympy

from symgeo._algebra import linalg, precision
from symgeo._algebra.precision import Array
from symgeo.errors import SymgeoError
from symgeo.formula import Expansion, Formula, eps
from symgeo.formula.expansion import powers_of_eps
from symgeo.formula.parse import parse
from symgeo.manifolds.numeric.geodesics import Outcome
from symgeo.manifolds.numeric.model import Model
from symgeo.manifolds.orbit import Homogeneous
from symgeo.risk.bayes import best_known_risk, check_problem
from symgeo.risk.cubature import gaussian_rule, node_count
from symgeo.risk.verdict import Verdict

MAX_AMBIENT = 150
MAX_EVALUATIONS = 400_000
MAX_PRECISE_EVALUATIONS = 100_000
WIDEST = 0.07
"""The largest noise level at order 4, as a part of the length on which the manifold bends."""
RESOLUTION = 2.5e-5
"""A claim is not said to hold if its uncertainty exceeds this, relative to max(1, |value|).

Each order past the fourth is allowed 30 times more.
"""
BLOCK = 4096


def verify_risk(
    what: Homogeneous, prior: Any = None, claim: Any = None, order: int = 4, dps: int | None = None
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
    check_problem(what, prior, order)
    if not what.free_symbols and what._space.dim > MAX_AMBIENT:
        raise SymgeoError(
            f"{what!r} lies in {what._space.dim} dimensions, past the limit of {MAX_AMBIENT} for "
            "a numerical check"
        )
    model = what._model(dps)
    if dps is not None:
        # A fit to higher order loses more digits, so it is given more.
        extra = order * (1 + dps // 10) // 3
        model = what._model(min(dps + extra, precision.MAX_ARRAY_DIGITS))
    limit = MAX_EVALUATIONS if dps is None else MAX_PRECISE_EVALUATIONS
    if order > 20 or node_count(model.space.dim, order + 1) * _levels(order) > limit:
        raise SymgeoError(f"order {order} on {what!r} is past the limit of {limit} evaluations")
    claim = best_known_risk(what, order) if claim is None else claim
    claimed = _coefficients(claim, order, dps)
    bayes = order == 6 and getattr(claim, "name", "") != "projection_risk"
    measured, error = _measure(model, order, bayes)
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
    if not all(c.is_real for c in terms.values()):
        raise SymgeoError("claim must have real coefficients")
    ctx = precision.context(dps)
    return {p: precision.publish(precision.read(c, "claim", ctx)) for p, c in terms.items()}


def _levels(order: int) -> int:
    return 1 + 3 * max(order // 2, 2)


def _measure(model: Model, order: int, bayes: bool) -> tuple[dict[int, Any], dict[int, Any]]:
    """Return the measured coefficients and their estimated errors, by power."""
    ctx, count = precision.context_of(model.base), _levels(order)
    nodes, weights = gaussian_rule(model.space.dim, order + 1, ctx)
    basis = model.space.basis(ctx)
    # With more digits, the same few levels reach them by lying closer to zero.
    widest = WIDEST * model.reach * (1 if order <= 4 else 1.5)
    widest *= (model.epsilon / precision.EPSILON) ** (1 / (2 * count))
    squares = precision.constant((1 - np.cos(np.pi * (np.arange(count) + 1) / count)) / 2, basis)
    corrected = bayes and _tension_turns(model.coarse)
    risks, noise = [], []
    for level in precision.sqrt(squares) * widest:
        blocks = (
            np.tensordot(x * level, basis, 1)
            for x in np.array_split(nodes, 1 + len(nodes) // BLOCK)
        )
        distances = np.concatenate([_distances(model, x, level * corrected) for x in blocks])
        risks.append(weights @ (distances / level) ** 2)
        spread = abs(weights) * (2 * distances + model.epsilon * model.size) / level**2
        noise.append(model.epsilon * model.size * float(spread.sum()))
    fit, lower = _interpolation(squares), _interpolation(squares[:-1])
    measured, error = {}, {}
    for m in range(order // 2):
        value, scale = fit[m] @ risks, precision.constant(widest, basis) ** (2 * m)
        truncation = abs(value - lower[m] @ risks[:-1])
        rounding = abs(fit[m]) @ noise
        measured[2 * m + 2] = precision.publish(np.asarray(value / scale))
        error[2 * m + 2] = float((4 * truncation + rounding) / scale)
    return measured, error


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
        linalg.norm(here.tension_derivative(e[None]))[0] > 1e-9 * model.curvature**2
        for e in directions
    )


def _distances(model: Model, noise: Array, level: Any) -> Array:
    """Return each estimate's distance from the base point.

    A non-zero ``level`` adds the Bayes estimator's step ½ε²·Σ⟨x − p, ∇ᵢH⟩eᵢ to the projection p.
    """
    estimates, found = model.nearest(model.base + noise)
    if level:
        here, residual = model.at(estimates), model.base + noise - estimates
        step = here.trace(
            lambda e: linalg.times(here.inner(residual, here.tension_derivative(e)), e)
        )
        estimates = model.geodesics.exp(estimates, step * (level**2 / 2))
    _, lengths, joined = model.geodesics.shortest(np.repeat(model.base, len(noise), 0), estimates)
    if not ((found == Outcome.FOUND) & (joined == Outcome.FOUND)).all():
        raise SymgeoError("the check is inconclusive: a projection or a distance was not found")
    return lengths
