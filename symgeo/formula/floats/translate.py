"""`Translation`: SymPy expressions and conditions as code with running error bounds."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import sympy
from sympy.core.relational import Relational

from symgeo.errors import SymgeoError
from symgeo.formula.balls.ball_evaluator import difference
from symgeo.formula.balls.refinement import to_digits
from symgeo.formula.floats.arithmetic import RunningError, Tracked
from symgeo.formula.rewrites import REAL_IDENTITIES, Rewrites

MAX_SQUARED = 16
"""The largest power taken by squaring, which is faster than ``pow`` but rounds more often."""

_REWRITES: Rewrites = REAL_IDENTITIES | {
    sympy.sinc: lambda x: sympy.sin(x) / x,
    sympy.arg: lambda x: sympy.atan2(
        sympy.im(x, evaluate=False), sympy.re(x, evaluate=False), evaluate=False
    ),
    sympy.Heaviside: lambda x, at_zero: sympy.Piecewise(
        (1, sympy.Gt(x, 0, evaluate=False)), (0, sympy.Lt(x, 0, evaluate=False)), (at_zero, True)
    ),
}


class Input(NamedTuple):
    """A symbol, and whether its floats are complex, are rounded or are known not to be negative."""

    symbol: sympy.Symbol
    complex: bool = False
    rounded: bool = False
    nonnegative: bool = False


class Translation:
    """Writes expressions in some inputs. What it cannot bound is given an error that is NaN."""

    def __init__(self, inputs: Sequence[Input], code: RunningError) -> None:
        self.code, self.arguments = code, [f"x{i}" for i in range(len(inputs))]
        self.complete = True
        """Whether every function so far has an error model."""
        self.terms: dict[sympy.Basic, Tracked] = {}
        for name, x in zip(self.arguments, inputs, strict=True):
            term = Tracked(name, 2 * x.rounded, None, x.complex, x.nonnegative)
            self.terms[x.symbol] = code.in_range(term, always=True) if x.rounded else term

    def __call__(self, expr: sympy.Basic) -> Tracked:
        """Return the term for an expression."""
        if expr not in self.terms:
            self.terms[expr] = self._translated(expr)
        return self.terms[expr]

    def _translated(self, expr: sympy.Basic) -> Tracked:
        if expr.is_number:
            return self._constant(expr)
        if expr.is_Add:
            return self.code.add([*map(self, expr.args)])
        if expr.is_Mul or (expr.is_Pow and expr.exp.is_Rational and expr.exp < 0):
            return self._product(expr)
        if expr.is_Pow:
            return self._power(expr.base, expr.exp)
        if isinstance(expr, sympy.Piecewise):
            return self._piecewise(expr)
        return self._call(expr)

    def _constant(self, expr: sympy.Expr) -> Tracked:
        code, info = self.code, np.finfo(self.code.dtype)
        if expr.is_Integer and abs(expr.p) <= 2**53:
            return Tracked(code.name(code.dtype(expr.p)), nonnegative=expr.p >= 0)
        try:
            number = to_digits(expr, {}, info.precision + 4)
        except SymgeoError:
            return code.unknown  # It may lie in a branch that is not taken.
        parts = []
        for sign, mantissa, exponent, bits in getattr(number, "_mpc_", None) or [number._mpf_]:
            if bits < 0 or not info.minexp < exponent + bits < info.maxexp:
                return code.unknown
            parts.append(np.ldexp(code.dtype((-1) ** sign * int(mantissa)), exponent))
        if len(parts) == 2:
            return Tracked(code.name(parts[0] + 1j * parts[1]), int(expr != sympy.I), complex=True)
        exact = expr.is_Number and sympy.Rational(expr) == Fraction(*parts[0].as_integer_ratio())
        return Tracked(code.name(parts[0]), int(not exact), nonnegative=bool(parts[0] >= 0))

    def _product(self, expr: sympy.Expr) -> Tracked:
        """Divide once, at the end, so that whole numbers give a whole quotient exactly."""
        code, coefficient = self.code, sympy.S.One
        above: list[Tracked] = []
        below: list[Tracked] = []
        for factor in sympy.Mul.make_args(expr):
            if factor.is_Rational and max(abs(factor.p), factor.q) <= 2**53 and coefficient == 1:
                coefficient = factor
            elif factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
                below.append(self._power(factor.base, -factor.exp))
            else:
                above.append(self(factor))
        if coefficient.q.bit_count() > 1:
            below.append(self(sympy.Integer(coefficient.q)))
            coefficient = sympy.Integer(coefficient.p)
        if not above:
            result = self(coefficient)
        else:
            result = reduce(code.multiply, above)
            if coefficient != 1:
                result = code.multiply(self(coefficient), result, coefficient.p.bit_count() == 1)
        return code.divide(result, reduce(code.multiply, below)) if below else result

    def _power(self, base: sympy.Expr, exponent: sympy.Expr) -> Tracked:
        code, x = self.code, self(base)
        if exponent.is_Integer and 0 < exponent.p <= MAX_SQUARED:
            return code.whole_power(x, exponent.p)
        p = self(exponent)
        if x.complex or p.complex:
            logarithm = code.apply(sympy.log, x)
            return code.apply(sympy.exp, code.multiply(p, logarithm))
        known = float(code.names[p.value]) if exponent.is_number and not p.error else None
        return code.power(x, p, known)

    def _call(self, expr: sympy.Basic) -> Tracked:
        code, kind = self.code, type(expr)
        if not all(isinstance(x, sympy.Expr) for x in expr.args) or not expr.args:
            self.complete = False
            return code.unknown
        arguments = [*map(self, expr.args)]
        x, real = arguments[-1], not any(x.complex for x in arguments)
        if real and kind in (sympy.Max, sympy.Min):
            pick = "maximum" if kind is sympy.Max else "minimum"
            return reduce(partial(code.extreme, pick), arguments)
        if real and kind is sympy.atan2:
            return code.angle(*arguments)
        if real and kind is sympy.im:
            return Tracked(self(sympy.S.Zero).value, error=x.error and code.emit(f"0 * {x.error}"))
        if (result := code.apply(kind, x, expr.args[:-1])) is not code.unknown:
            return result
        if kind in _REWRITES and (real or kind is sympy.arg):
            # Rewritten in stand-ins for the arguments, nothing is evaluated or simplified.
            stand_ins = [sympy.Dummy() for _ in arguments]
            self.terms.update(zip(stand_ins, arguments, strict=True))
            return self(_REWRITES[kind](*stand_ins))
        self.complete = False
        return code.unknown

    def _piecewise(self, expr: sympy.Piecewise) -> Tracked:
        result = self.code.unknown
        for piece, condition in reversed(expr.args):
            if condition is sympy.true:
                result = self(piece)
            else:
                result = self.code.choose(*self.condition(condition), self(piece), result)
        return result

    def condition(self, condition: sympy.Basic) -> tuple[str, str | None]:
        """Return where a condition seems true, and where that is sure. None means everywhere."""
        code = self.code
        if isinstance(condition, Relational):
            gap = self(difference(condition))
            if not gap.complex or condition.rel_op in ("==", "!="):
                return code.emit(f"{gap.value} {condition.rel_op} 0"), code.sure_of_sign(gap)
        if isinstance(condition, sympy.And | sympy.Or):
            truths, sures = zip(*map(self.condition, condition.args), strict=True)
            truth = code.emit((" & " if isinstance(condition, sympy.And) else " | ").join(truths))
            return truth, code.emit(" & ".join(filter(None, sures))) if any(sures) else None
        never = code.name(np.False_)
        return (code.name(np.True_), None) if condition is sympy.true else (never, never)
