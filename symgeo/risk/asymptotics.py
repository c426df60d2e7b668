"""Checking any asymptotic formula against a function that can be computed to many digits."""

from __future__ import annotations

import mpmath
import sympy
from flint import acb, arb
from mpmath.libmp import dps_to_prec

from symgeo._core import Real, flint_precision
from symgeo.errors import NotConverged, SymgeoError, brief
from symgeo.formula import Exact, Formula, to_binary
from symgeo.risk.measured import windows
from symgeo.risk.measured.claims import HUGE, Claim, Monomial, decades
from symgeo.risk.measured.quotient import Function, Quotient, Unavailable
from symgeo.risk.measured.samples import FAR, Samples
from symgeo.risk.measured.windows import Fitted
from symgeo.risk.verdict import Verdict

MAX_DEEPENING = 4
"""How many times deeper than planned the windows may move while they disagree."""


def verify_expansion(
    function: Function, claim: Formula | Exact, variable: sympy.Symbol, at: float | sympy.Expr
) -> Verdict:
    """Measure the asymptotic coefficients of a function, and compare a claim with them.

    The claim holds if function − claim is of smaller order than the claim's last term, whatever
    kind of term comes next. The function is followed 400 decades past every scale that shows in
    the claim or in its own expression, or as far as it works and is quick. The coefficients are
    fitted in the three outermost windows, which move further out until they agree.

    Parameters
    ----------
    function : SymPy expression or callable
        A callable takes an mpmath number, and is accurate to mpmath's working precision, which is
        raised while it runs. Digits that it loses to cancellation are made up for.
    claim : SymPy expression or Formula
        A sum of rational powers of ``variable`` and whole powers of its logarithm, times any one
        common factor. A float in it is taken to be rounded, by up to 1e-14.
    variable : sympy.Symbol
        The variable of the claim, and of the function if that is an expression.
    at : 0 or infinity
        The limit. 0 is approached from above.

    Returns
    -------
    Verdict
        Keyed by the power of the variable, or by (power, power of the logarithm). Its errors are
        estimated, and ``farthest`` is the last point at which the function was seen.

    Raises
    ------
    NotConverged
        If the windows do not agree, or the function cannot be followed far enough to decide.
    LimitExceeded
        If the claim spans more than 72 coefficients.

    Examples
    --------
    >>> import mpmath
    >>> x = sympy.Symbol("x")
    >>> claim = sympy.exp(x) / sympy.sqrt(2 * sympy.pi * x) * (1 + 1 / (8 * x) + 1 / (16 * x**2))
    >>> verdict = verify_expansion(lambda z: mpmath.besseli(0, z), claim, x, sympy.oo)
    >>> verdict.holds, verdict.first_wrong, verdict.remainder_order
    (False, -5/2, -5/2)
    """
    if not isinstance(variable, sympy.Symbol):
        reason = f"variable must be a SymPy symbol, not {brief(variable)}"
        raise SymgeoError(reason, argument="variable")
    if hasattr(at, "__len__") or not any(at == end for end in (0, 0.0, sympy.oo)):
        raise SymgeoError(f"at must be 0 or infinity, not {brief(at)}", argument="at")
    x, sign = sympy.Symbol(variable.name, positive=True), -1 if at == sympy.oo else 1
    with flint_precision(100):
        series = Claim(claim, x, sign)
        samples = Samples(Quotient(function, series), series)
        samples.advance_to(samples.goal)
        while len(depths := [*samples.precise]) >= 3:
            try:
                return _verdict(samples, _decided(samples))
            except Unavailable:
                if samples.precise == depths:
                    break
        raise _inconclusive(samples, "too few values were found")


def _is_decided(table: Fitted) -> bool:
    """Say whether the coefficients are all right, or right as far as one that is wrong."""
    return next((found.wrong for found in table.values() if not found.right), True)


def _first_wrong(table: Fitted) -> Monomial | None:
    return next((term for term, found in table.items() if found.wrong), None)


def _fitted(samples: Samples) -> Fitted:
    """Fit the claim's terms and, if that decides nothing, any that its remainder suggests."""
    terms = set(samples.claim.terms)
    table = windows.measure(samples, terms)
    if not _is_decided(table) and (missing := windows.missing_terms(samples, table) - terms):
        return windows.measure(samples, terms | missing)
    return table


def _decided(samples: Samples) -> Fitted:
    """Return coefficients that are all right, or right as far as one that is wrong."""
    if max(samples.coarse) < samples.scale:
        raise _inconclusive(samples, "the function cannot be followed past its own constants")
    claim, table = samples.claim, _fitted(samples)
    while (
        not _is_decided(table)
        and samples.goal <= samples.precise[-1] < MAX_DEEPENING * samples.goal
    ):
        reached = samples.precise[-1]
        samples.advance_to(2 * reached)
        if len(samples.precise) < 3:
            raise Unavailable
        table = _fitted(samples)
        if samples.precise[-1] <= reached:
            break
    far_enough = samples.precise[-1] >= max(FAR, min(samples.goal, max(samples.coarse)))
    one_power = claim.first.power == claim.last.power
    unsettled = None
    if not _is_decided(table) and far_enough:
        unsettled = windows.first_without_limit(samples, table)
        if not unsettled and one_power and samples.advance_in_logarithm():
            table = windows.measure(samples, set(claim.terms))
    if _is_decided(table):
        wrong = _first_wrong(table) or claim.last
        if not windows.persists(samples, {t: c for t, c in table.items() if t.rank <= wrong.rank}):
            raise _inconclusive(samples, "further out, the function leaves the measured series")
        return table
    if unsettled and unsettled[1].wrong:
        return table | dict([unsettled])
    raise _inconclusive(samples, "the coefficients do not settle")


def _require_refutable(samples: Samples, table: Fitted, wrong: Monomial) -> None:
    """Raise if the function, and not the claim, may be to blame for a wrong coefficient."""
    if samples.is_stepped():
        raise _inconclusive(samples, "the function is not accurate to the working precision")
    if wrong.rank <= samples.claim.first.rank and max(samples.coarse) < FAR:
        measured = mpmath.nstr(_number(table[wrong].value), 10)
        raise _inconclusive(
            samples,
            f"the leading term, of power {samples.claim.key(wrong)}, measures {measured} against "
            "the claim, but the function's own scale may lie further out",
        )


def _inconclusive(samples: Samples, reason: str) -> NotConverged:
    reason = f"the check is inconclusive: {reason}"
    if samples.precise:
        point = mpmath.nstr(_number(samples.point(samples.precise[-1])), 1)
        reason += f"; the last window is at {samples.claim.x} = {point}"
    if (failure := samples.quotient.failure) is not None:
        reason += f"; the function failed: {str(failure)[:200] or brief(failure)}"
    error = NotConverged(reason, argument="function")
    error.__cause__ = failure
    return error


def _verdict(samples: Samples, table: Fitted) -> Verdict:
    claim = samples.claim
    if (wrong := _first_wrong(table)) is not None:
        _require_refutable(samples, table, wrong)
        order = wrong.power
    elif (leading := windows.leading_power(samples, table)) and leading[0] >= claim.last.power:
        order = leading[0]
    else:
        order = None
    claimed, measured, error = {}, {}, {}
    for term, found in table.items():
        if found.wrong or term in claim.terms:
            # Only a coefficient that has settled can be said to disagree.
            spread = found.error if found.wrong else found.error.max(2 * found.distance)
            key = claim.key(term)
            claimed[key], measured[key] = _number(found.claimed), _number(found.value)
            infinite = found.wrong and mpmath.isinf(measured[key])
            error[key] = _number(arb(0) if infinite else spread + found.slack)
    farthest = _number(samples.point(max(samples.coarse)))
    power = None if order is None else claim.key(Monomial(order, 0))
    return Verdict(claimed, measured, error, power, farthest)


def _number(value: acb | arb) -> Real:
    """Return the centre of a ball in mpmath, whatever its precision is."""
    if not value.is_finite() or decades(value) == HUGE:
        return -mpmath.inf if value.real < 0 else mpmath.inf
    if decades(value) == -HUGE:
        return mpmath.mpf(0)
    real, imaginary = (
        to_binary(part, dps_to_prec(windows.VERDICT_DIGITS))
        for part in (acb(value).real, acb(value).imag)
    )
    return mpmath.mp.make_mpc((real, imaginary)) if imaginary[1] else mpmath.mp.make_mpf(real)
