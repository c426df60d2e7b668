"""Exact values that no ball can show: sin(πx) = 0 at x = 1, or a floor at its jump.

SymPy proves them, but it evaluates whatever it is given exactly, at any cost. So a part that could
be costly reaches it as an unknown, and what it proves holds whatever that part's value.
"""

from __future__ import annotations

import math
from collections import defaultdict
from contextlib import suppress

import sympy
from flint import acb, fmpq

from symgeo._core import PRECISION_LOCK, Overdue, deadline
from symgeo.formula.balls import ball_functions
from symgeo.formula.balls.ball_evaluator import BallEvaluator
from symgeo.formula.balls.numbers import UNKNOWN, Ball, is_finite

MAX_ARGUMENT = 200
"""The largest numerator or denominator in an exponent, or in a special function's argument."""
MAX_BITS = 4096
"""The longest number that a power may produce."""
MAX_OPERATIONS = 150
"""The size of expression that SymPy simplifies within a second or so."""
MAX_NUMBER = 10**6
MAX_POWER = 24
MAX_DEGREE = 256
"""The largest number, power and algebraic degree in an expression that SymPy is to simplify."""
MAX_PROOFS = 8
PROOF_SECONDS = 2.0
"""SymPy is interrupted if it takes longer all the same."""
LARGEST = 1e308
"""Far past this, the numerical checks that SymPy makes of a sign run out of memory."""

_PERIODIC = (sympy.sin, sympy.cos, sympy.tan, sympy.cot, sympy.sec, sympy.csc)


def _height(expr: sympy.Basic) -> int:
    return max((max(abs(x.p), x.q) for x in expr.atoms(sympy.Rational)), default=1)


class _Substitution:
    """Puts an evaluator's values into expressions, short of anything costly."""

    def __init__(self, evaluator: BallEvaluator) -> None:
        self.evaluator = evaluator
        self.done: dict[sympy.Basic, sympy.Basic] = {}
        self.unknowns: dict[object, sympy.Dummy] = defaultdict(sympy.Dummy)

    def __call__(self, expr: sympy.Basic) -> sympy.Basic:
        if expr not in self.done:
            self.done[expr] = self._substituted(expr)
        return self.done[expr]

    def _substituted(self, expr: sympy.Basic) -> sympy.Basic:
        value = self.evaluator.found.get(expr, UNKNOWN)
        if type(value) is fmpq:
            return sympy.Rational(int(value.p), int(value.q))
        if expr.is_Symbol and isinstance(given := self.evaluator.values.get(expr), sympy.Expr):
            return self(given)
        if expr.is_Symbol and isinstance(given, complex):
            return sympy.Rational(given.real) + sympy.I * sympy.Rational(given.imag)
        if expr.is_Atom and not expr.is_Float:
            return expr
        if isinstance(expr, sympy.Piecewise):
            piece = self.evaluator.piece(expr)
            return self.unknowns[expr] if piece is None else self(piece)
        if not (
            expr.is_Add or expr.is_Mul or expr.is_Pow or type(expr) in ball_functions.FUNCTIONS
        ):
            return self.unknowns[expr]
        arguments = [*map(self, expr.args)]
        if expr.is_Add or expr.is_Mul:
            return expr.func(*arguments)
        if expr.is_Pow and arguments[0] == 0 and arguments[1].is_negative:
            # A pole that can be neared from one side only has a sign, so exp(−1/x²) is 0 at 0.
            even = arguments[1].is_even and not expr.base.has(sympy.I)
            return sympy.oo if even or expr.base.is_nonnegative else sympy.zoo
        if self._is_cheap(expr, arguments):
            try:
                return expr.func(*arguments)
            except (ArithmeticError, TypeError, ValueError):  # As for Mod(1, 0) or Max(I, 1).
                return sympy.nan
        if expr.func in _PERIODIC:
            return expr.func(self.unknowns[arguments[0]])
        return self.unknowns[expr.func, *arguments]

    def _is_cheap(self, expr: sympy.Basic, arguments: list[sympy.Basic]) -> bool:
        values = [self.evaluator.found.get(x, UNKNOWN) for x in expr.args]
        if any(is_finite(x) and abs(acb(x)) > LARGEST for x in values):
            return False
        if expr.is_Pow:
            base, exponent = map(_height, arguments)
            return base.bit_length() * exponent <= MAX_BITS
        if expr.func in ball_functions.ELEMENTARY and expr.func is not sympy.exp:
            return True
        return max(map(_height, arguments)) <= MAX_ARGUMENT


def proved(evaluator: BallEvaluator) -> dict[sympy.Basic, Ball]:
    """Return the exact values of those subexpressions whose balls hold a whole number or a pole.

    A subexpression that has no finite value is given as a ball that is not finite.
    """
    substitute, proofs = _Substitution(evaluator), 0
    known: dict[sympy.Basic, Ball] = {}
    # Subexpressions come before the expressions that hold them.
    for expr, value in list(evaluator.found.items()):
        if type(value) is fmpq or expr in ball_functions.CONSTANTS:
            continue
        if is_finite(value) and not _near_whole(acb(value)):
            continue
        exact = substitute(expr)
        if exact.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.AccumBounds):
            known[expr] = UNKNOWN
            continue
        if not exact.is_Rational and is_finite(value) and proofs < MAX_PROOFS:
            proofs += 1
            whole = sympy.Integer(int(acb(value).real.unique_fmpz()))
            if is_zero(exact - whole) or is_zero(expr - whole):
                exact = substitute.done[expr] = whole
        if exact.is_Rational:
            known[expr] = fmpq(exact.p, exact.q)
        elif not is_finite(value) and exact.is_number and is_finite(limit := evaluator(exact)):
            known[expr] = limit
    return known


def _near_whole(x: acb) -> bool:
    return x.rad() < 0.25 and abs(x) < LARGEST and x.contains_integer()


def is_zero(expr: sympy.Expr) -> bool:
    """Say whether SymPy can prove, quickly, that an expression is zero."""
    if sympy.count_ops(expr) > MAX_OPERATIONS:
        return False
    # SymPy's own numerical checks set mpmath's global precision.
    with PRECISION_LOCK, suppress(Overdue), deadline(PROOF_SECONDS):
        expr = sympy.simplify(_masked(expr, defaultdict(sympy.Dummy)))
        roots = (x.exp.q for x in expr.atoms(sympy.Pow) if x.exp.is_Rational)
        algebraic = expr.is_number and expr.is_algebraic and math.prod(roots) <= MAX_DEGREE
        return expr == 0 or bool(algebraic and expr.equals(0))
    return False


def _masked(expr: sympy.Basic, unknowns: dict[object, sympy.Dummy]) -> sympy.Basic:
    """Put unknowns for what ``simplify`` may blow up: long numbers, high powers and logarithms.

    It would turn n·log(x) into log(xⁿ), so a logarithm is first split into those of its factors.
    """
    if isinstance(expr, sympy.log) and expr.args[0].is_Rational and expr.args[0] > 0:
        factors = sympy.factorrat(expr.args[0], limit=MAX_ARGUMENT)
        return sympy.Add(*(times * unknowns[sympy.log, x] for x, times in factors.items()))
    if isinstance(expr, sympy.log):
        parts = sympy.expand_log(expr, deep=False)
        return unknowns[expr] if parts == expr else _masked(parts, unknowns)
    if expr.is_Rational and _height(expr) > MAX_NUMBER:
        return sympy.sign(expr) * unknowns[abs(expr)]
    if expr.is_Pow and expr.base.is_Rational and expr.base > 0 and not expr.exp.is_Rational:
        return _masked(sympy.exp(expr.exp * sympy.log(expr.base), evaluate=False), unknowns)
    if expr.is_Pow and expr.base.args and _height(expr.exp) > MAX_POWER:
        return unknowns[expr]
    if expr.is_Add or expr.is_Mul or expr.is_Pow:
        return expr.func(*(_masked(x, unknowns) for x in expr.args))
    if type(expr) not in ball_functions.FUNCTIONS:
        return unknowns[expr] if expr.args else expr
    # A large multiple of an angle would be expanded.
    arguments = zip(expr.args, (_masked(x, unknowns) for x in expr.args), strict=True)
    return expr.func(*(new if _height(new) <= MAX_POWER else unknowns[x] for x, new in arguments))
