"""Integrals by Arb's quadrature, which bounds the integrand between its nodes and misses no peak.

The bounds come from complex ellipses around the path, on which the integrand must be holomorphic
(Johansson 2018, "Numerical integration in arbitrary-precision ball arithmetic").
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import count

import sympy
from flint import acb, arb, ctx

from symgeo.formula.balls.numbers import UNKNOWN, Ball, is_finite

MAX_EVALUATIONS = 20_000
"""They take a few seconds."""
FARTHEST = 800
"""An infinite range is followed at least to exp(FARTHEST), which is past every float."""

_MEROMORPHIC = "exp sin cos tan cot sec csc sinh cosh tanh coth sech csch sinc gamma erf erfc erfi"
_MEROMORPHIC += " Si Shi airyai airybi"
_CUT_ON_NEGATIVE_AXIS = "log loggamma Ei Ci besseli besselj besselk bessely"
_FUNCTIONS = {*_MEROMORPHIC.split(), *_CUT_ON_NEGATIVE_AXIS.split()}


class Unbounded(Exception):
    """Balls do not bound an integrand well enough, or its branch cuts are not known."""


def branch_arguments(integrand: sympy.Expr, x: sympy.Symbol) -> list[sympy.Expr]:
    """List what must avoid the negative axis for an integrand to be holomorphic in x."""
    found = []
    for part in sympy.preorder_traversal(integrand):
        if part.is_Atom or part.is_Add or part.is_Mul or not part.has(x):
            continue
        if part.is_Pow:
            found += [part.base] * (part.base.has(x) and not part.exp.is_integer)
        elif type(part) in (sympy.atan, sympy.asinh):
            found.append(1 + part.args[0] ** 2)
        elif type(part) in (sympy.asin, sympy.acos, sympy.atanh):
            found.append(1 - part.args[0] ** 2)
        elif (name := type(part).__name__) not in _FUNCTIONS:
            raise Unbounded
        elif name in _CUT_ON_NEGATIVE_AXIS.split():
            found.append(part.args[-1])
    return found


def integral(f: Callable[[acb], list[Ball]], a: Ball, b: Ball) -> acb:
    """Integrate from a to b. ``f`` gives the integrand, and then its `branch_arguments`.

    At an infinite or singular end, a substitution makes the integrand decay exponentially. Only
    the tail that is then cut off is estimated, and not bounded.
    """
    evaluations = count()

    def value(x: acb, holomorphic: bool = False) -> acb:
        if next(evaluations) > MAX_EVALUATIONS:
            raise Unbounded
        result, *arguments = map(acb, f(x))
        on_cut = holomorphic and not all(z.real > 0 or z.imag != 0 for z in arguments)
        return acb(UNKNOWN, UNKNOWN) if on_cut else result

    def between(g: Callable[[acb, bool], acb], low: Ball, high: Ball) -> acb:
        raised: list[BaseException] = []

        def quiet(x: acb, holomorphic: bool) -> acb:
            try:
                return acb(0) if raised else g(x, holomorphic)
            except BaseException as error:  # python-flint would turn it into a SystemError.
                raised.append(error)
                return acb(0)

        limits = {"eval_limit": MAX_EVALUATIONS, "depth_limit": MAX_EVALUATIONS}
        result = acb.integral(quiet, low, high, abs_tol=arb(0), use_heap=True, **limits)
        if raised:
            raise raised[0]
        return result

    def is_regular(end: Ball) -> bool:
        return is_finite(end) and value(acb(end)).is_finite()

    def outward(start: Ball, end: Ball) -> acb:
        """Integrate from a regular point to an end."""
        if is_regular(end):
            return between(value, start, end)

        def substituted(s: acb, holomorphic: bool = False) -> acb:
            if is_finite(end):
                gap = (end - start) * (-s).exp()
                return value(end - gap, holomorphic) * gap
            side = 1 if end > 0 else -1
            return value(start + side * s.expm1(), holomorphic) * side * s.exp()

        # A finite end can be neared only as far as the precision tells it apart.
        for length in (max(FARTHEST, ctx.prec), 0.6 * ctx.prec)[: 1 + is_finite(end)]:
            tail = length * abs(substituted(acb(arb(length, 0.1))))
            if tail.is_finite():
                return between(substituted, arb(0), arb(length)) + arb(0, tail.upper())
        raise Unbounded

    if is_regular(a):
        return outward(a, b)
    if is_regular(b):
        return -outward(b, a)
    if is_finite(a) == is_finite(b):
        middle = (a + b) / 2 if is_finite(a) else arb(0)
    else:
        middle = a + arb(b).sgn() if is_finite(a) else b + arb(a).sgn()
    return outward(middle, b) - outward(middle, a)
