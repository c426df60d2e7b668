"""A caller's function over a claim's common factor: its values as balls, and what they cost."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

import mpmath
import sympy
from flint import acb, arb
from mpmath.libmp import dps_to_prec

from symgeo._core import Overdue, Real, Stopwatch, deadline, flint_precision
from symgeo.errors import NotConverged, SymgeoError, brief
from symgeo.formula import BallEvaluator, Formula, exact, to_binary
from symgeo.risk.measured.claims import Claim, ball, decades, in_variable

Function: TypeAlias = Callable[[Real], Real] | Formula | sympy.Expr

GRACE = 2.0
"""The seconds by which one evaluation may overrun, before it is interrupted."""
GUARD_DIGITS = 10
MAX_LOST = 30_000
"""The most digits that an expression may lose."""
DIGIT_STEP = 20
"""A callable runs at multiples of this precision, so that mpmath can use its caches again."""
ZERO_DIGITS = 450
"""A callable that gives 0 with so many more digits is taken to vanish."""


class Unavailable(Exception):
    """The function gives no value at a point: it fails, is too slow, or does not settle."""


class Quotient:
    """Evaluates a SymPy expression in balls, or a callable with mpmath's precision raised."""

    def __init__(self, function: Function, claim: Claim) -> None:
        self._claim, self.rounded = claim, claim.rounded
        self.expr: sympy.Expr | None = None
        self._callable: Callable[[Real], Real] = function
        if isinstance(function, sympy.Expr | Formula):
            expr = in_variable(function, "function", claim.x)
            self.rounded |= expr.has(sympy.Float)
            self.expr = expr.xreplace({f: exact(f, "function") for f in expr.atoms(sympy.Float)})
            self._quotient = self.expr / claim.factor
        elif not callable(function):
            reason = f"function must be a callable or a SymPy expression, not {brief(function)}"
            raise SymgeoError(reason, argument="function")
        self.failure: BaseException | None = None
        self.seconds = 0.0
        """The time that is left for evaluations."""
        self.costs: list[float] = []
        """The seconds that each has taken."""

    def __call__(self, x: arb, digits: int, lost: int) -> acb:
        """Return a value to so many digits, from a callable that loses ``lost`` of them."""
        if self.seconds <= 0:
            self.failure = TimeoutError("it is too slow")
            raise Unavailable
        spent = Stopwatch()
        try:
            with flint_precision(dps_to_prec(digits + GUARD_DIGITS)):
                return self._evaluate(x, digits, lost)
        except Overdue:
            self.failure, self.seconds = TimeoutError("it is too slow"), 0
        except Exception as error:
            self.failure = error
        finally:
            self.costs.append(spent())
            self.seconds -= self.costs[-1]
        raise Unavailable

    def _evaluate(self, x: arb, digits: int, lost: int) -> acb:
        point = mpmath.mp.make_mpf(to_binary(x, x.bits()))
        values = {self._claim.x: sympy.Float(point, precision=max(x.bits(), 53))}
        if self.expr is not None:
            with deadline(self.seconds + GRACE):
                return _enclosed(self._quotient, values, digits)
        working = DIGIT_STEP * math.ceil((digits + lost + GUARD_DIGITS) / DIGIT_STEP)
        with mpmath.workdps(working), deadline(self.seconds + GRACE):
            value = _finite(self._callable(point))
            factor = _enclosed(self._claim.factor, values, digits + GUARD_DIGITS)
        return ball(value, digits) / factor

    def confirmed(self, x: arb, digits: int, lost: int, more: int) -> tuple[acb, int]:
        """Return a value that stays with ``more`` digits, and the digits that its callable loses.

        One that cancels, as (exp(x) − 1)/x does near 0, is given more than ``lost`` until it does.
        """
        value = self(x, digits, lost)
        if self.expr is not None:
            return value, 0
        for _ in range(5):
            better = self(x, digits, lost + more)
            with flint_precision(dps_to_prec(digits + GUARD_DIGITS)):
                wrong = decades(better - value) - decades(better) + digits
            if value.is_zero() and better.is_zero() and lost > ZERO_DIGITS:
                return better, lost
            if wrong < 0:
                return better, lost
            lost += int(wrong) + GUARD_DIGITS if wrong < digits - 5 else lost + more + digits
            value = self(x, digits, lost)
        self.failure = NotConverged("its value does not settle as the precision is raised")
        raise Unavailable

    def is_stepped(self, x: arb, lost: int) -> bool:
        """Say whether a callable rounds to some fixed precision, such as a float's.

        Such a function has one slope over steps of 1e-5 and 1e-7, and another over tiny ones.
        """
        if self.expr is not None:
            return False

        def slope(h: arb) -> acb:
            ahead, behind = (self((x + side * x * h).mid(), 140, lost) for side in (1, -1))
            return (ahead - behind) / h

        with flint_precision(dps_to_prec(200) + x.bits()):
            wide, narrow, tiny = (slope(arb(10) ** -n) for n in (5, 7, 110))
            return bool(abs(tiny - narrow) > 100 * abs(wide - narrow))


def _enclosed(expr: sympy.Expr, values: dict[sympy.Symbol, sympy.Float], digits: int) -> acb:
    """Return a ball of so many digits. The points are generic, so no exact zero needs a proof."""
    extra = GUARD_DIGITS
    while extra < MAX_LOST:
        with flint_precision(dps_to_prec(digits + extra)):
            value = acb(BallEvaluator(values, {}, digits + extra)(expr))
        if value.is_finite() and value.rel_accuracy_bits() >= dps_to_prec(digits):
            return value
        extra = 2 * extra + digits // 4
    raise NotConverged("it has no finite value, or cancels too much")


def _finite(value: object) -> Real:
    numeric = isinstance(value, int) or hasattr(value, "_mpf_") or hasattr(value, "_mpc_")
    if not numeric or not mpmath.isfinite(value):
        raise SymgeoError(f"it must return finite mpmath numbers, not {brief(value)}")
    return mpmath.mpmathify(value)
