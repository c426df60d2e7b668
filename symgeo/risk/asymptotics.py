"""Checking any asymptotic formula against a function that can be computed to many digits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import reduce
from typing import Any

import mpmath
import sympy

from symgeo.errors import SymgeoError
from symgeo.formula import Formula
from symgeo.formula.evaluate import to_digits
from symgeo.formula.parse import exact
from symgeo.risk.verdict import Verdict

BEFORE, BEYOND = 2, 8
"""How many powers are fitted ahead of the claim's first term, and past its last."""
MAX_UNKNOWNS = 80
RESOLUTION = 1e-8

Term = tuple[sympy.Rational, int]
"""The power of the small quantity t, which is x or 1/x, and the power of log x."""


def verify_expansion(
    function: Callable[[Any], Any] | sympy.Expr, claim: Any, variable: sympy.Symbol, at: Any
) -> Verdict:
    """Measure the asymptotic coefficients of a function, and compare a claim with them.

    ``function`` is a SymPy expression, or a callable that takes an mpmath number and is accurate
    to mpmath's working precision, which is raised while it runs. ``claim`` is a sum of rational
    powers of ``variable`` and whole powers of its logarithm, times any one common factor.
    ``at`` is 0, approached from above, or infinity.

    The verdict is keyed by the power of the variable, or by (power, power of the logarithm). Its
    error is estimated, from two fits a hundred times apart in scale.

    >>> x = sympy.Symbol("x")
    >>> claim = sympy.exp(x) / sympy.sqrt(2 * sympy.pi * x) * (1 + 1 / (8 * x) + 1 / (16 * x**2))
    >>> verdict = verify_expansion(lambda z: mpmath.besseli(0, z), claim, x, sympy.oo)
    >>> verdict.holds, verdict.first_wrong, verdict.remainder_order
    (False, -5/2, -5/2)
    """
    if not isinstance(variable, sympy.Symbol):
        raise SymgeoError(f"variable must be a SymPy symbol, not {variable!r}")
    if not any(at == end for end in (0, sympy.oo)):
        raise SymgeoError(f"at must be 0 or infinity, not {at!r}")
    sign, x = 1 if at == 0 else -1, sympy.Symbol(variable.name, positive=True)
    expr = _in_variable(claim, "claim", x)
    factor, claimed = _terms(exact(expr, "claim"), x, sign)
    powers = sorted({power for power, _ in claimed})
    step = reduce(sympy.gcd, (power - powers[0] for power in powers), sympy.S.One)
    count, logs = int((powers[-1] - powers[0]) / step), 1 + max(log for _, log in claimed)
    if (count + BEFORE + BEYOND + 1) * logs > MAX_UNKNOWNS:
        raise SymgeoError(f"claim needs more than the limit of {MAX_UNKNOWNS} fitted coefficients")
    basis = [
        (powers[0] + j * step, log)
        for j in range(-BEFORE, count + BEYOND + 1)
        for log in reversed(range(logs))
    ]
    sample = _sampler(function, factor, x)
    with mpmath.workdps(60 + 8 * len(basis)):
        coarse, fine = (_fit(sample, basis, step, sign, scale) for scale in (10**3, 10**5))
        exact_values = {
            t: to_digits(claimed.get(t, sympy.S.Zero), {}, mpmath.mp.dps) for t in basis
        }
        # A float in the claim is taken to be rounded.
        slack = 1e-14 if expr.has(sympy.Float) else 1e-40
        scale = max(map(abs, exact_values.values()))
        errors = {
            t: 4 * abs(coarse[t] - fine[t]) + slack * abs(exact_values[t]) + 1e-60 * scale
            for t in basis
        }
        wrong = [t for t in basis if abs(fine[t] - exact_values[t]) > errors[t]]
    listed = [t for t in basis if t[0] <= powers[-1] and (t[0] >= powers[0] or t in wrong)]
    if not set(wrong) & set(listed):
        for term in (t for t in basis if t[0] <= powers[-1]):
            if errors[term] > RESOLUTION * (abs(exact_values[term]) or scale):
                raise SymgeoError(
                    "the check is inconclusive: the function is not accurate to the working "
                    "precision, or has terms of another kind than the claim's"
                )

    def key(term: Term) -> Any:
        power = int(sign * term[0]) if term[0].is_Integer else sign * term[0]
        return (power, term[1]) if term[1] else power

    stated, measured, error = ({key(t): v[t] for t in listed} for v in (exact_values, fine, errors))
    return Verdict(stated, measured, error, key((wrong[0][0], 0)) if wrong else None)


def _in_variable(value: Any, name: str, x: sympy.Symbol) -> sympy.Expr:
    expr = Formula(value).expr
    if others := sorted(symbol.name for symbol in expr.free_symbols if symbol.name != x.name):
        raise SymgeoError(f"{name} needs a number for {', '.join(others)}")
    return expr.xreplace(dict.fromkeys(expr.free_symbols, x))


def _terms(claim: sympy.Expr, x: sympy.Symbol, sign: int) -> tuple[sympy.Expr, dict[Term, Any]]:
    """Return a claim's common factor, and the coefficient of each term."""
    if claim.has(sympy.Order):
        raise SymgeoError("claim must have no O-term; drop it with removeO()")
    factors = set()
    terms: dict[Term, Any] = defaultdict(lambda: sympy.S.Zero)
    for term in sympy.Add.make_args(sympy.expand(claim)):
        coefficient, rest = term.as_independent(x, as_Add=False)
        power, log, factor = sympy.S.Zero, 0, sympy.S.One
        for part in sympy.Mul.make_args(rest):
            base, exponent = part.as_base_exp()
            if base == x and exponent.is_Rational:
                power += exponent
            elif base == sympy.log(x) and exponent.is_Integer and exponent > 0:
                log += int(exponent)
            else:
                factor *= part
        factors.add(factor)
        terms[sign * power, log] += coefficient
    if len(factors) > 1 or claim == 0:
        raise SymgeoError(
            f"claim must be a non-zero sum of powers of {x} and log({x}), times one common factor"
        )
    return factors.pop(), terms


def _sampler(function: Any, factor: sympy.Expr, x: sympy.Symbol) -> Callable[[Any], Any]:
    """Return the function over the claim's common factor, as a callable on mpmath numbers."""
    symbolic = isinstance(function, sympy.Expr | Formula)
    if not symbolic and not callable(function):
        raise SymgeoError(f"function must be a callable or a SymPy expression, not {function!r}")
    expr = _in_variable(function, "function", x) if symbolic else None

    def sample(point: Any) -> Any:
        values, digits = {x: sympy.Float(point, 2 * mpmath.mp.dps)}, mpmath.mp.dps
        value = function(point) if expr is None else to_digits(expr, values, digits)
        if not isinstance(value, mpmath.mpf | mpmath.mpc | int) or not mpmath.isfinite(value):
            raise SymgeoError(
                f"function must return finite mpmath numbers, but at {mpmath.nstr(point)} it "
                f"returned {value!r}"
            )
        return value / to_digits(factor, values, digits)

    return sample


def _fit(
    sample: Callable[[Any], Any], basis: list[Term], step: sympy.Rational, sign: int, scale: int
) -> dict[Term, Any]:
    """Interpolate in the basis, at points where t**step is 1/scale and a little less."""
    rows, values = [], []
    for i in range(len(basis)):
        shrink = mpmath.mpf(len(basis)) / (len(basis) + 8 * i)
        point = (shrink / scale) ** (sign * step.q / mpmath.mpf(step.p))
        rows.append(
            [shrink ** int((p - basis[0][0]) / step) * mpmath.log(point) ** n for p, n in basis]
        )
        values.append(sample(point) / point ** (sign * basis[0][0].p / mpmath.mpf(basis[0][0].q)))
    solution = mpmath.lu_solve(mpmath.matrix(rows), mpmath.matrix(values))
    return {
        t: c * scale ** int((t[0] - basis[0][0]) / step)
        for t, c in zip(basis, solution, strict=True)
    }
