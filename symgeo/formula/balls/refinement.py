"""Raising the precision until a ball is tight, or a condition is decided."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import mpmath
import sympy
from flint import acb, arb
from mpmath.libmp import dps_to_prec

from symgeo._core import extra_digits, flint_precision
from symgeo.errors import NotConverged
from symgeo.formula.balls.ball_evaluator import BallEvaluator, NotReal, Values, difference
from symgeo.formula.balls.identities import proved
from symgeo.formula.balls.numbers import Ball, is_finite, to_binary

GUARD_DIGITS = 10
"""The digits added to the first try, which are enough unless something cancels."""
MAX_EXTRA = 20_480
"""The most digits that cancellation may cost in an elementary formula."""
MAX_EXTRA_SPECIAL = 2560
"""The most digits that it may cost with special functions, whose time grows faster with them."""
MAX_EXTRA_ESTIMATED = 40
"""The most digits that it may cost with what Arb lacks."""
PROOF_EXTRA = 640
"""A ball that is loose with so many more digits most likely holds an exact zero, pole or jump."""
FLOAT_DIGITS = 17
"""The digits that determine a float64."""
UNDERFLOW = arb((1, -1076))
"""Anything smaller rounds to the float zero."""

Result = TypeVar("Result")


def _refine(
    expr: sympy.Basic,
    values: Values,
    digits: int,
    read: Callable[[BallEvaluator, int], Result | None],
) -> Result | None:
    """Call ``read(evaluator, extra digits)`` at rising precisions, until it has a result.

    Return None if the expression is proved to have no finite value.
    """
    known: dict[sympy.Basic, Ball] = {}
    for extra in extra_digits(MAX_EXTRA):
        with flint_precision(dps_to_prec(digits + GUARD_DIGITS + extra)):
            evaluator = BallEvaluator(values, known, digits + 2 + extra)
            if (result := read(evaluator, extra)) is not None:
                return result
            most = _most_extra(evaluator)
            # One proof can open the way to the next, as when it decides a Piecewise.
            while (
                extra == min(most, PROOF_EXTRA) and (new := proved(evaluator)).keys() - known.keys()
            ):
                known |= new
                if expr in known and not is_finite(known[expr]):
                    return None
                evaluator = BallEvaluator(values, known, evaluator.digits)
                if (result := read(evaluator, extra)) is not None:
                    return result
        if extra >= most:
            break
    raise NotConverged(
        f"the formula cannot be evaluated here, even with {extra} more digits: it cancels too "
        "much, has a huge argument, or is at a zero, pole or jump that could not be proved"
    )


def _most_extra(evaluator: BallEvaluator) -> int:
    if evaluator.estimated:
        return MAX_EXTRA_ESTIMATED
    return MAX_EXTRA_SPECIAL if evaluator.special else MAX_EXTRA


def _parts(expr: sympy.Expr, values: Values, digits: int, floor: arb | None) -> list[arb] | None:
    """Return tight balls for the real and any imaginary part. Below ``floor`` a part is zero."""
    bits = dps_to_prec(digits)

    def read(evaluator: BallEvaluator, extra: int) -> list[arb] | None:
        value = acb(evaluator(expr))
        if not value.is_finite():
            return None
        # A part that is still lost beside the other one, with twice the digits, is taken for zero.
        may_improve = extra < min(digits, _most_extra(evaluator), PROOF_EXTRA)
        parts = []
        for part in (value.real, value.imag):
            if part.rel_accuracy_bits() >= bits:
                parts.append(part)
            elif (floor is not None and abs(part) < floor) or (
                not may_improve and value.rel_accuracy_bits() >= bits and part.contains(0)
            ):
                parts.append(arb(0))
            else:
                return None
        return parts[:1] if parts[1].is_zero() else parts

    return _refine(expr, values, digits, read)


def to_digits(expr: sympy.Expr, values: Values, digits: int) -> mpmath.mpf | mpmath.mpc:
    """Return an expression at exact values with every digit right, or NaN if it is not finite.

    Values are SymPy numbers, or Python's. mpmath's global precision plays no part.

    >>> x = sympy.Symbol("x")
    >>> mpmath.nstr(to_digits(sympy.log(1 + x) - x, {x: sympy.Rational(1, 10**40)}, 20), 20)
    '-5.0e-81'
    """
    parts = _parts(expr, values, digits, None)
    if parts is None:
        return mpmath.nan
    binary = tuple(to_binary(part, dps_to_prec(digits)) for part in parts)
    return mpmath.mp.make_mpc(binary) if parts[1:] else mpmath.mp.make_mpf(*binary)


def to_float(expr: sympy.Expr, values: Values) -> float | complex:
    """Return the float nearest an expression at exact values, or NaN if it is not finite."""
    parts = _parts(expr, values, FLOAT_DIGITS, UNDERFLOW)
    if parts is None:
        return math.nan
    return complex(*map(float, parts)) if parts[1:] else float(parts[0])


def to_vector(entries: Sequence[sympy.Expr], values: Values, digits: int) -> list[mpmath.mpf]:
    """Return real expressions to so many digits of the largest. One that has no real value is NaN.

    Entries that all stay within their radii of zero, with hundreds of digits more, are zeros.
    """
    bits = dps_to_prec(digits)

    def read(evaluator: BallEvaluator, extra: int) -> list[mpmath.mpf] | None:
        balls = [acb(evaluator(entry)) for entry in entries]
        real = [x.real if x.is_finite() and x.imag.contains(0) else None for x in balls]
        finite = [x for x in real if x is not None]
        scale = max((x.abs_lower() for x in finite), default=arb(0))
        tight = all(x.rad() * 2**bits <= scale for x in finite)
        zeros = all(0 in x and x.rad() < UNDERFLOW for x in finite)
        may_improve = extra < min(_most_extra(evaluator), PROOF_EXTRA)
        if (may_improve and len(finite) < len(real)) or not (tight or (not may_improve and zeros)):
            return None
        return [
            mpmath.nan
            if x is None
            else mpmath.mp.make_mpf(to_binary(arb(0) if 0 in x else x, bits))
            for x in real
        ]

    return _refine(sympy.Tuple(*entries), values, digits, read) or []


def holds(condition: sympy.Basic, values: Values) -> bool:
    """Decide a condition at exact values. One that has no meaning there does not hold."""
    subject = difference(condition) if condition.is_Relational else condition
    try:
        return bool(_refine(subject, values, FLOAT_DIGITS, lambda at, _: at.decide(condition)))
    except NotReal:
        return False
