"""`verify_risk`: a claimed expansion of the risk, against a measurement that uses no formula."""

from __future__ import annotations

import numpy as np
import sympy

from symgeo._core import Real, precision
from symgeo.errors import NotConverged, SymgeoError, require_numbers, whole_number
from symgeo.formula import (
    Exact,
    Expansion,
    Formula,
    eps,
    parse_expression,
    powers_of_eps,
    to_digits,
)
from symgeo.manifolds import Map
from symgeo.manifolds.interface import Submanifold
from symgeo.risk.bayes import best_known_risk
from symgeo.risk.measured.extrapolation import RiskMeasurement
from symgeo.risk.priors import Prior
from symgeo.risk.problem import Problem
from symgeo.risk.projection import ProjectionRisk, read_order
from symgeo.risk.unevaluated import Risk
from symgeo.risk.verdict import Power, Verdict

RESOLUTION = 2.5e-5
"""A claim is not said to hold if its uncertainty exceeds this, relative to max(1, |value|).

Each order past the fourth is allowed 30 times more.
"""


def verify_risk(
    what: Submanifold | Map,
    prior: Prior | None = None,
    claim: Formula | Exact | None = None,
    order: int = 4,
    dps: int | None = None,
) -> Verdict:
    """Measure the expansion of the risk without any formula, and compare a claim with it.

    The loss of the numerical estimator is averaged over the noise by the cubature rule of Genz
    (1986) and Genz and Keister (1996), at a few small ε, and is extrapolated to ε = 0. Float64
    gives about eight digits at ε⁴ and five at ε⁶.

    Parameters
    ----------
    what : Manifold or Map
        What is estimated: a point of a closed manifold, or its image under a map γ.
    prior : Prior, optional
        The density λ of the true point. By default it is uniform.
    claim : Expansion, SymPy expression or str, optional
        A polynomial in `eps`. By default it is `bayes_risk`, and above order 6 `projection_risk`.
        At order 6 the Bayes estimator is measured, unless the claim is a `ProjectionRisk`.
    order : int, default 4
        The highest power of ε, which is even. Above 4 it needs an orbit with the flat prior.
    dps : int, optional
        Measure in mpmath, with this many digits.

    Returns
    -------
    Verdict
        The claimed and the measured coefficients by power, with estimated errors.

    Raises
    ------
    NotConverged
        If the claim is not refuted, but an error exceeds 2.5e-5·max(1, |value|), or 30 times more
        for each order past the fourth. Also if the map or the prior may have a kink.
    LimitExceeded
        If the ambient space has more than 150 dimensions, or the rule needs too many evaluations.
    SymgeoError
        If a symbol is left, or the claim is no real polynomial of that order.

    Examples
    --------
    >>> verify_risk(sg.Sphere(4)).holds
    True
    >>> verify_risk(sg.Sphere(4), claim="3*eps**2 + 2*eps**4").holds
    False
    """
    order, problem = read_order(order), Problem(what, prior)
    problem.require_numbers()
    problem.require_known(order)
    dps = None if dps is None else whole_number(dps, "dps", precision.MAX_ARRAY_DIGITS)
    bayes = order == 6 and not isinstance(claim, ProjectionRisk)
    measurement = RiskMeasurement(problem, order, dps, bayes)
    claim = best_known_risk(what, order, prior) if claim is None else claim
    claimed = _coefficients(claim, order, dps)
    values, errors = measurement.mean()
    measured = {2 * m + 2: precision.as_result(np.asarray(x)) for m, x in enumerate(values)}
    error = {2 * m + 2: float(x) for m, x in enumerate(errors)}
    if isinstance(claim, Risk) and dps is None:
        error = {power: x + claim.error(power) for power, x in error.items()}
    zeros: dict[Power, Real] = dict.fromkeys(sorted(claimed.keys() | measured.keys()), 0.0)
    verdict = Verdict(*(zeros | table for table in (claimed, measured, error)))
    for power in measured if verdict.holds else ():
        if error[power] > RESOLUTION * 30 ** max(power // 2 - 2, 0) * max(1, abs(measured[power])):
            raise NotConverged(
                f"the check is inconclusive: the coefficient of eps**{power} measures "
                f"{float(measured[power]):.6g} ± {error[power]:.2g}; pass dps"
            )
    return verdict


def _coefficients(claim: Formula | Exact, order: int, dps: int | None) -> dict[int, Real]:
    """Return a claim as numbers, by power."""
    if isinstance(claim, Expansion):
        terms = {power: c for power in range(order + 1) if (c := claim.coefficient(power)) != 0}
    else:
        expr = parse_expression(claim, {"eps": eps, "ε": eps}) if isinstance(claim, str) else claim
        terms = powers_of_eps(Formula(expr).expr)
    if (highest := max(terms, default=0)) > order:
        reason = f"claim has a term in eps**{highest}, past the order {order} of the check"
        raise SymgeoError(reason, argument="claim")
    require_numbers(claim, sympy.Tuple(*terms.values()).free_symbols, "claim")
    if not isinstance(claim, Expansion):
        digits = (dps or 0) + 2 * precision.GUARD_DIGITS
        terms = {p: _as_float(c, digits) for p, c in terms.items()}
    if not all(c.is_real for c in terms.values()):
        raise SymgeoError("claim must have real coefficients", argument="claim")
    ctx = precision.context(dps)
    return {p: precision.as_result(precision.read(c, "claim", ctx)) for p, c in terms.items()}


def _as_float(number: sympy.Expr, digits: int) -> sympy.Expr:
    """Evaluate in balls: SymPy may take hours to tell whether a sum of roots is real."""
    value = to_digits(number, {}, digits)
    return sympy.nan if value.imag else sympy.Float(value, digits)
