"""SymPy's functions on intervals: each gives bounds on all its values between the ends."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

import numpy as np
import scipy
import sympy
from flint import acb, arb, fmpq
from sympy.printing.printer import Printer

from symgeo._core import EPSILON, Array, flint_precision
from symgeo.formula.balls.ball_functions import FUNCTIONS, BallFunction
from symgeo.formula.enclosure.interval import Interval
from symgeo.formula.rewrites import REAL_IDENTITIES, Rewrites

Operation = Callable[..., Interval]

ULPS = 4
"""The units in the last place within which numpy gives an elementary function."""
ANYTHING = Interval(-np.inf, np.inf)
ZERO = Interval(0.0)


class Held(sympy.Function):
    """A real expression that SymPy is not to look into, as it would to multiply out (c·x)**3000."""

    is_extended_real = True

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return sympy.S.One

    def _numpycode(self, printer: Printer) -> str:
        return f"({printer._print(self.args[0])})"


class Softplus(sympy.Function):
    """log(1 + eˣ), with a value and derivatives that do not overflow."""

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return (1 + sympy.tanh(self.args[0] / 2)) / 2

    def _numpycode(self, printer: Printer) -> str:
        return f"numpy.logaddexp(0, {printer._print(self.args[0])})"

    def _mpmathcode(self, printer: Printer) -> str:
        return f"mpmath.log1p(mpmath.exp({printer._print(self.args[0])}))"


class NormalisedBessel(sympy.Function):
    """``NormalisedBessel(n, r²)`` is ₀F₁(n + ½; −r²/4): cos r for n = 0, and sin(r)/r for n = 1."""

    def fdiff(self, argindex: int = 2) -> sympy.Expr:
        n, square = self.args
        return -NormalisedBessel(n + 1, square) / (4 * n + 2)

    def _numpycode(self, printer: Printer, module: str = "scipy.special") -> str:
        n, square = self.args
        return f"{module}.hyp0f1({n + 0.5}, {printer._print(-square / 4)})"

    def _mpmathcode(self, printer: Printer) -> str:
        return self._numpycode(printer, "mpmath")

    def _eval_evalf(self, precision: int) -> sympy.Expr:
        n, square = self.args
        return sympy.hyper([], [n + sympy.S.Half], -square / 4)._eval_evalf(precision)


class Choice(sympy.Function):
    """``Choice(s, a, b)`` is a where s > 0 and b where s < 0. At s = 0 it is one of the two."""

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        switch = self.args[0]
        slopes = sympy.DiracDelta(switch), sympy.Heaviside(switch), sympy.Heaviside(-switch)
        return slopes[argindex - 1]


class _Spike(sympy.Function):
    """A function that is zero but for a set where it is unbounded, as all its derivatives are."""

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return self


class Comb(_Spike):
    """Dirac's comb, with a spike at each whole number: the derivative of the floor."""


class Cut(_Spike):
    """``Cut(y, x)`` has a spike on the half-line y = 0, x ≤ 0, across which atan2 jumps."""


def _monotone(
    function: Callable[[Array], Array],
    rising: bool = True,
    units: float = ULPS,
    values: Interval = ANYTHING,
) -> Operation:
    """Enclose a monotone function, which gives NaN outside its domain, by its ends."""

    def operation(x: Interval) -> Interval:
        low, high = map(function, (x.low, x.high) if rising else (x.high, x.low))
        result = Interval.rounded(low, high, units) if units else Interval(low, high)
        result = result.intersect(values)
        return result.replaced(result.undefined, np.nan)

    return operation


def _passes(x: Interval, place: float, period: float) -> Array:
    """Say where an interval may hold a point place + k·period."""
    slack = 4 * EPSILON * (1 + x.largest / period)
    return np.floor((x.high - place) / period + slack) >= (x.low - place) / period - slack


def _sinusoid(function: Callable[[Array], Array], maximum: float) -> Operation:
    """Enclose sin or cos, given the place of one maximum."""

    def operation(x: Interval) -> Interval:
        a, b = function(x.low), function(x.high)
        ends = Interval.rounded(np.minimum(a, b), np.maximum(a, b), ULPS)
        spread = x.low < x.high
        low = np.where(spread & _passes(x, maximum + np.pi, 2 * np.pi), -1, ends.low)
        high = np.where(spread & _passes(x, maximum, 2 * np.pi), 1, ends.high)
        return Interval(np.maximum(low, -1), np.minimum(high, 1))

    return operation


def _tangent(x: Interval) -> Interval:
    pole = (x.low < x.high) & _passes(x, np.pi / 2, np.pi)
    return _monotone(np.tan)(x).replaced(pole, np.nan)


def _on_cut(y: Interval, x: Interval) -> Array:
    return y.may_be(0) & ~(x.low > 0)


def _atan2(y: Interval, x: Interval) -> Interval:
    corners = [np.arctan2(b + 0, a) for b in (y.low, y.high) for a in (x.low, x.high)]
    angle = Interval.rounded(reduce(np.minimum, corners), reduce(np.maximum, corners), ULPS)
    half_turn = np.nextafter(np.pi, 4)
    crossed = _on_cut(y, x) & ((y.low < 0) | x.may_be(0)) & ~angle.undefined
    return angle.replaced(crossed, Interval(-half_turn, half_turn))


def _choice(switch: Interval, a: Interval, b: Interval) -> Interval:
    either = a.hull(b).replaced(switch.undefined, np.nan)
    return either.replaced(switch.low > 0, a).replaced(switch.high < 0, b)


def _normalised_bessel(order: Interval, square: Interval) -> Interval:
    """Bound by the slope, which is a multiple of (2n + 1)!!·jₙ(r)/rⁿ. For small n, r·|jₙ| < 2."""
    n, low = order.low, np.maximum(square.low, 0)
    envelope = np.fmin(1, 2 * scipy.special.factorial2(2 * int(n) + 1) / low ** ((n + 1) / 2))
    value = scipy.special.hyp0f1(n + 0.5, -square.middle / 4)
    error = envelope * square.width / (8 * n + 4) + 16 * EPSILON * (1 + square.largest**0.5)
    return Interval(value - error, value + error).intersect(Interval(-1, 1))


def _extreme(pick: Callable[[Array, Array], Array]) -> Operation:
    return lambda *x: Interval(reduce(pick, [a.low for a in x]), reduce(pick, [a.high for a in x]))


_exp = _monotone(np.exp, values=Interval(0, np.inf))
_cosh = _monotone(np.cosh, values=Interval(1, np.inf))
_log = _monotone(np.log)


def _power(base: Interval, exponent: Interval) -> Interval:
    if exponent.low is exponent.high and not exponent.low.ndim:
        return base ** float(exponent.low)
    return _exp(exponent * _log(base))


OPERATIONS: dict[type, Operation] = {
    sympy.Add: Interval.__add__,
    sympy.Mul: Interval.__mul__,
    sympy.Pow: _power,
    sympy.exp: _exp,
    sympy.log: _log,
    sympy.sin: _sinusoid(np.sin, np.pi / 2),
    sympy.cos: _sinusoid(np.cos, 0),
    sympy.tan: _tangent,
    sympy.asin: _monotone(np.arcsin),
    sympy.acos: _monotone(np.arccos, rising=False),
    sympy.atan: _monotone(np.arctan),
    sympy.atan2: _atan2,
    sympy.sinh: _monotone(np.sinh),
    sympy.cosh: lambda x: _cosh(abs(x)),
    sympy.tanh: _monotone(np.tanh, values=Interval(-1, 1)),
    sympy.asinh: _monotone(np.arcsinh),
    sympy.acosh: _monotone(np.arccosh),
    sympy.atanh: _monotone(np.arctanh),
    sympy.erf: _monotone(lambda x: scipy.special.erf(x), values=Interval(-1, 1), units=16),
    sympy.Abs: abs,
    sympy.sign: _monotone(np.sign, units=0),
    sympy.floor: _monotone(np.floor, units=0),
    sympy.ceiling: _monotone(np.ceil, units=0),
    sympy.Max: _extreme(np.maximum),
    sympy.Min: _extreme(np.minimum),
    sympy.Heaviside: lambda x, *at_zero: _choice(x, Interval(1.0), ZERO),
    sympy.DiracDelta: lambda x, *order: ZERO.replaced(x.may_be(0), ANYTHING),
    Softplus: _monotone(lambda x: np.logaddexp(0, x), values=Interval(0, np.inf)),
    NormalisedBessel: _normalised_bessel,
    Choice: _choice,
    Comb: lambda x: ZERO.replaced(~(np.floor(x.high) < x.low), ANYTHING),
    Cut: lambda y, x: ZERO.replaced(_on_cut(y, x), ANYTHING),
}


def _on_balls(rule: BallFunction) -> Operation:
    """Enclose a special function by Arb, one interval at a time."""

    def ball(low: float, high: float) -> arb | fmpq:
        exact = low == high and np.isfinite(low)
        return fmpq(*low.as_integer_ratio()) if exact else arb(low).union(arb(high))

    def ends(*given: float) -> tuple[float, float]:
        finite = np.isfinite(given).all()
        value = rule(*map(ball, given[::2], given[1::2])) if finite else NotImplemented
        value = acb(np.nan if value is NotImplemented else value)
        if not (value.imag.is_zero() and value.is_finite()):
            return np.nan, np.nan
        return float(value.real.lower()), float(value.real.upper())

    def operation(*arguments: Interval) -> Interval:
        given = [end for x in arguments for end in (x.low, x.high)]
        with flint_precision(64):
            low, high = np.frompyfunc(ends, len(given), 2)(*given)
        return Interval.rounded(np.array(low, dtype=float), np.array(high, dtype=float))

    return operation


REWRITES: Rewrites = REAL_IDENTITIES | {
    # An enclosure is of real values only: where x has none, it is NaN already.
    sympy.im: lambda x: Choice(x, 0, 0),
    sympy.arg: lambda x: Choice(x, 0, sympy.pi),
    Held: lambda x: x,
    sympy.Piecewise: lambda *branches: reduce(
        lambda rest, branch: Choice(_switch(branch[1]), branch[0], rest), branches[::-1], sympy.nan
    ),
}
"""Functions that are enclosed through others."""

OPERATIONS |= {
    f: _on_balls(rule) for f, rule in FUNCTIONS.items() if f not in OPERATIONS | REWRITES
}


def _switch(condition: sympy.Basic) -> sympy.Expr:
    """Return an expression that is positive where a condition holds, and negative where not."""
    if condition in (sympy.true, sympy.false):
        return sympy.S(1 if condition else -1)
    if isinstance(condition, sympy.And | sympy.Or):
        pick = sympy.Min if isinstance(condition, sympy.And) else sympy.Max
        return pick(*map(_switch, condition.args), evaluate=False)
    if isinstance(condition, sympy.Eq | sympy.Ne):
        gap = sympy.Abs(condition.lhs - condition.rhs, evaluate=False)
        return gap if isinstance(condition, sympy.Ne) else -gap
    if condition.is_Relational:
        return condition.gts - condition.lts
    return _switch(sympy.to_nnf(condition))


def slope(call: sympy.Expr, argument: sympy.Symbol) -> sympy.Expr:
    """Differentiate a function of bare symbols. A jump gives a spike, where SymPy may give none."""
    if isinstance(call, sympy.floor | sympy.ceiling):
        return Comb(argument)
    spike = Cut(*call.args) if isinstance(call, sympy.atan2) else 0
    return call.diff(argument) + spike
