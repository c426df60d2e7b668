"""`BallEvaluator`: one pass over an expression, at given values and FLINT's current precision."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache, partial, reduce
from typing import TypeAlias

import mpmath
import sympy
from flint import acb, arb, ctx, fmpq
from sympy.core.relational import Relational

from symgeo.errors import LimitExceeded, SymgeoError
from symgeo.formula.balls import ball_functions, estimated_balls, integrals
from symgeo.formula.balls.numbers import (
    UNKNOWN,
    Ball,
    from_binary,
    from_mpmath,
    is_finite,
    is_integer,
    power,
    sign,
    simplest,
)

MAX_TERMS = 100_000
"""The most terms of a finite sum or product."""

Value: TypeAlias = sympy.Expr | int | float | complex | mpmath.mpf
"""An exact number. A float means its binary value."""
Values: TypeAlias = Mapping[sympy.Symbol, Value]

SIGNS = {"==": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}
"""For each relation, the signs of its `difference` at which it holds."""


class NotReal(SymgeoError):
    """An inequality has a complex side."""


@lru_cache(maxsize=1024)
def difference(relation: Relational) -> sympy.Expr:
    """Return the expression whose sign decides a relation."""
    if relation.rhs is sympy.S.Zero:
        return relation.lhs
    return sympy.Add(relation.lhs, sympy.Mul(-1, relation.rhs, evaluate=False), evaluate=False)


class BallEvaluator:
    """Evaluates expressions at one point, and keeps the value of every subexpression.

    ``known`` holds subexpressions whose exact value has been proved. ``digits`` is the accuracy
    to ask of SymPy for what neither Arb nor mpmath has.
    """

    def __init__(self, values: Values, known: Mapping[sympy.Basic, Ball], digits: int) -> None:
        self.values, self.digits = values, digits
        self.found = dict(known)
        self.special = self.estimated = False

    def __call__(self, expr: sympy.Basic) -> Ball:
        """Return a rational that equals an expression, or a ball that holds it."""
        value = self.found.get(expr)
        if value is None:
            value = self.found[expr] = simplest(self._compute(expr))
        return value

    def _compute(self, expr: sympy.Basic) -> Ball:
        if expr.is_Rational:
            return fmpq(expr.p, expr.q)
        if expr.is_Symbol:
            return self._given(expr)
        if expr.is_Add:
            return reduce(operator.add, map(self, expr.args))
        if expr.is_Mul:
            return reduce(operator.mul, map(self, expr.args))
        if expr.is_Float:
            return from_binary(expr._mpf_)
        if expr in ball_functions.CONSTANTS:
            return ball_functions.CONSTANTS[expr]()
        if isinstance(expr, sympy.Piecewise):
            return UNKNOWN if (piece := self.piece(expr)) is None else self(piece)
        if expr.is_Pow or expr.is_Function or type(expr) in ball_functions.FUNCTIONS:
            return self._call(expr)
        if isinstance(expr, sympy.Sum | sympy.Product) and expr.limits[-1][1:]:
            ends = [*map(self, expr.limits[-1][1:])]
            if all(type(end) is fmpq and is_integer(end) for end in ends):
                return self._repeated(expr, *(int(end.p) for end in ends))
            closed = estimated_balls.closed_form(expr) if all(map(is_finite, ends)) else None
            if closed is not None:
                return self(closed)
        self.estimated = True
        if isinstance(expr, sympy.Integral) and [*map(len, expr.limits)] == [3]:
            ((x, *ends),) = expr.limits
            with suppress(integrals.Unbounded):
                entries = [expr.function, *integrals.branch_arguments(expr.function, x)]
                return integrals.integral(partial(self._with, entries, x), *map(self, ends))
        values = {symbol: self(symbol) for symbol in expr.free_symbols}
        return estimated_balls.of_expression(expr, values, self.digits)

    def _with(self, entries: list[sympy.Expr], symbol: sympy.Symbol, value: Ball) -> list[Ball]:
        """Return expressions in one more symbol."""
        return [*map(BallEvaluator(self.values, {symbol: simplest(value)}, self.digits), entries)]

    def _given(self, symbol: sympy.Symbol) -> Ball:
        if symbol not in self.values:
            raise SymgeoError(f"the formula needs a value for {symbol}")
        value = self.values[symbol]
        if isinstance(value, float) and math.isfinite(value):
            return fmpq(*value.as_integer_ratio())
        if isinstance(value, int):
            return fmpq(value)
        if isinstance(value, type(mpmath.pi)):
            return from_mpmath(value(prec=ctx.prec)) * arb(1, arb((1, 1 - ctx.prec)))
        if isinstance(value, sympy.Expr):
            return self(value)
        return acb(value) if isinstance(value, float | complex) else from_mpmath(value)

    def _call(self, expr: sympy.Basic) -> Ball:
        kind = type(expr)
        rule = power if expr.is_Pow else ball_functions.FUNCTIONS.get(kind)
        arguments = [*map(self, expr.args if rule else sympy.flatten(expr.args))]
        if not all(map(is_finite, arguments)):
            return UNKNOWN
        quick = kind is sympy.zeta and len(arguments) == 1 and sign(arguments[0]) == 1
        limit = None if quick else ball_functions.MAX_ORDERS.get(kind)
        if limit and abs(arguments[0]) > limit:
            raise LimitExceeded(f"the first argument of {kind} is past the limit of {limit}")
        self.special |= not expr.is_Pow and kind not in ball_functions.ELEMENTARY
        if kind is sympy.hyper:
            count = len(expr.args[0])
            value = ball_functions.hyper(arguments[:count], arguments[count:-1], arguments[-1])
        else:
            value = rule(*arguments) if rule else NotImplemented
        if value is not NotImplemented:
            return value
        self.estimated = True
        return estimated_balls.of_function(expr, arguments, self.digits)

    def _repeated(self, expr: sympy.Sum | sympy.Product, first: int, last: int) -> Ball:
        """Return a sum or product. As in SymPy, reversed ends give an inverse."""
        *inner, (index, _, _) = expr.limits
        term = expr.func(expr.function, *inner) if inner else expr.function
        indices = range(min(first, last + 1), max(first, last + 1))
        if indices.stop - indices.start > MAX_TERMS:
            if (closed := estimated_balls.closed_form(expr)) is not None:
                return self(closed)
            raise LimitExceeded(f"a sum or product is past the limit of {MAX_TERMS} terms")
        adding = isinstance(expr, sympy.Sum)
        total = fmpq(0 if adding else 1)
        for k in indices:
            evaluator = BallEvaluator({**self.values, index: k}, {}, self.digits)
            total = simplest(total + evaluator(term) if adding else total * evaluator(term))
        self.special = True
        return total if first <= last else -total if adding else power(total, fmpq(-1))

    def piece(self, expr: sympy.Piecewise) -> sympy.Expr | None:
        """Return the piece that applies, or None if this precision does not show which."""
        for piece, condition in expr.args:
            if (chosen := self.decide(condition)) is not False:
                return piece if chosen else None
        return sympy.nan

    def decide(self, condition: sympy.Basic) -> bool | None:
        """Return the truth of a condition, or None if this precision does not show it."""
        if isinstance(condition, Relational):
            gap = self(difference(condition))
            side = sign(gap)
            if type(gap) is acb and condition.rel_op in ("==", "!="):
                side = 1 if gap != 0 else None
            elif type(gap) is acb and gap.imag != 0:
                raise NotReal(f"{condition} compares numbers that are not real here")
            return None if side is None else side in SIGNS[condition.rel_op]
        if isinstance(condition, sympy.And | sympy.Or):
            parts, decisive = [*map(self.decide, condition.args)], isinstance(condition, sympy.Or)
            return decisive if decisive in parts else None if None in parts else not decisive
        if isinstance(condition, sympy.Not):
            return None if (part := self.decide(condition.args[0])) is None else not part
        if condition in (sympy.true, sympy.false):
            return bool(condition)
        if condition.is_Symbol:
            return bool(sign(self(condition)))
        if (plain := sympy.to_nnf(condition, simplify=False)) == condition:
            raise SymgeoError(f"the condition {condition} has no numerical value")
        return self.decide(plain)
