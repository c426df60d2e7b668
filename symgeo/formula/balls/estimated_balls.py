"""Balls for what Arb lacks. Their radii are estimates, from two precisions or from SymPy."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import mpmath
import sympy
from flint import acb, arb, ctx, fmpq

from symgeo._core import Overdue, deadline
from symgeo.errors import LimitExceeded, SymgeoError, brief
from symgeo.formula.balls.numbers import UNKNOWN, Ball, from_mpmath, to_binary
from symgeo.formula.compiled import function_of

CHECK_BITS = 32
"""How much more precise the second evaluation is, against which the first is measured."""
MAX_ARGUMENT = 10**6
"""mpmath takes time in proportion to a function's arguments, or worse."""
MAX_EXACT_ARGUMENT = 10**5
"""SymPy evaluates a function exactly at whole numbers, however long that takes."""
BITS_PER_DIGIT = 3.4
"""log₂10, rounded up."""
SECONDS = 4
"""The processor time that SymPy gets for one value, such as that of an infinite sum."""

_FAILURES = ArithmeticError, ValueError, mpmath.libmp.NoConvergence
_PRIVATE = mpmath.MPContext()
"""A context of our own, which the lock on FLINT's precision also guards."""


def _from_sympy(subject: sympy.Basic, compute: Callable[[], sympy.Expr]) -> sympy.Expr:
    """Return what SymPy computes, or NaN if it fails. Raise if it works too long."""
    try:
        with deadline(SECONDS):
            return compute()
    except Overdue:
        raise LimitExceeded(f"{brief(subject)} takes past the limit of {SECONDS} seconds") from None
    except SymgeoError:
        raise
    except _FAILURES:
        return sympy.nan


@lru_cache(maxsize=256)
def closed_form(expr: sympy.Sum | sympy.Product) -> sympy.Expr | None:
    """Return a sum or product in closed form, if SymPy finds one."""
    found = _from_sympy(expr, expr.doit)
    return None if found is sympy.nan or found.has(sympy.Sum, sympy.Product) else found


def _replaced(arguments: Sequence[Any], replace: Callable[[Any], Any]) -> list[Any]:
    return [
        sympy.Tuple(*_replaced(x, replace)) if isinstance(x, sympy.Tuple) else replace(x)
        for x in arguments
    ]


@lru_cache(maxsize=256)
def _in_mpmath(call: sympy.Function) -> Callable[..., Any] | None:
    """Return the function that is called, with one argument for each scalar in the call."""
    symbols = [sympy.Dummy() for _ in sympy.flatten(call.args)]
    unused = iter(symbols)
    try:
        general = call.func(*_replaced(call.args, lambda _: next(unused)))
        return function_of(symbols, [general], _PRIVATE)
    except NotImplementedError:
        return None


def _to_sympy(x: Ball) -> sympy.Expr:
    if type(x) is fmpq:
        return sympy.Rational(int(x.p), int(x.q))
    real, imaginary = (to_binary(part, ctx.prec) for part in (acb(x).real, acb(x).imag))
    return sympy.Float._new(real, ctx.prec) + sympy.I * sympy.Float._new(imaginary, ctx.prec)


def of_function(call: sympy.Function, arguments: Sequence[Ball], digits: int) -> Ball:
    """Return a function at finite arguments from mpmath or, failing that, from SymPy."""
    function = _in_mpmath(call)
    limit = MAX_ARGUMENT if function else MAX_EXACT_ARGUMENT
    if any(abs(acb(x)) > limit for x in arguments):
        raise LimitExceeded(f"an argument of {call.func} is past the limit of {limit}")
    if function is None:
        if any(
            type(x) is not fmpq and x.rel_accuracy_bits() < BITS_PER_DIGIT * digits
            for x in arguments
        ):
            return UNKNOWN
        values = map(_to_sympy, arguments)
        exact = _from_sympy(call, lambda: call.func(*_replaced(call.args, lambda _: next(values))))
        return of_expression(exact, {}, digits)
    results = []
    # The second evaluation is at the edge of each ball, so it shows the effect of their radii.
    for bits, edge in ((ctx.prec, 0), (ctx.prec + CHECK_BITS, 1)):
        _PRIVATE.prec = bits
        points = [
            [_PRIVATE.make_mpf(to_binary(p.mid() + edge * p.rad(), bits)) for p in (x.real, x.imag)]
            for x in map(acb, arguments)
        ]
        try:
            (value,) = function(*(_PRIVATE.mpc(a, b) if b else a for a, b in points))
        except _FAILURES:
            return UNKNOWN
        results.append(from_mpmath(_PRIVATE.convert(value)))
    first, second = results
    return _widened(first, 4 * abs(first - second) + abs(first) * arb(2) ** (4 - ctx.prec))


def of_expression(expr: sympy.Expr, values: Mapping[sympy.Symbol, Ball], digits: int) -> Ball:
    """Return an expression that only SymPy can evaluate, such as an integral."""
    exact = {symbol: _to_sympy(value) for symbol, value in values.items()}
    number = _from_sympy(expr, lambda: expr.subs(exact).evalf(digits))
    if number.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo):
        return UNKNOWN
    if number == 0 and expr.has(sympy.Integral):
        return UNKNOWN  # This is what a quadrature gives when all its nodes miss a peak.
    parts = sympy.core.evalf.pure_complex(number, or_real=True)
    if parts is None:
        raise SymgeoError(f"the formula holds {expr}, which has no numerical value")
    # SymPy marks a float with the bits that it trusts.
    balls = [
        _widened(x := from_mpmath(part), abs(x) * arb(2) ** -part._prec).real if part else 0
        for part in parts
    ]
    return acb(*balls)


def _widened(x: acb, radius: arb) -> acb:
    error = arb(0, radius.upper()) if radius.is_finite() else UNKNOWN
    return x + acb(error, 0 if x.imag.is_zero() else error)
