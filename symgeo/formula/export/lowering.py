"""From SymPy expressions to trees of the operations that a language has."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import reduce
from math import inf

import numpy as np
import sympy
from sympy import Abs, Eq, Piecewise, S, exp, floor, gamma, log, pi, sqrt

from symgeo.formula.export.tree import MAX_UNITS, NAN, Node, StaticBound, call, name, number
from symgeo.formula.rewrites import IDENTITIES

CONSTANT_DIGITS = 1300
"""The digits of a constant such as Euler's, which match the usual limit of the precision."""
MAX_EXPONENT = 100_000
"""The binary exponent past which a constant is too long to write out."""
MAX_CONDITION = 100
"""The most by which a quadratic's coefficients may exceed its least curvature, to go unchecked."""

_series = sympy.Function("series")
"""Σ a(a + s)⋯(a + (k − 1)s)·zᵏ/((b)ₖ·k!), of (a, s, b, z): ₁F₁ if s = 1, ₀F₁ if (a, s) = (1, 0)."""
_HYPER = {(p, 1): sympy.Function(f"hyp{p}f1") for p in range(3)}
_hyp0f1, _hyp1f1 = _HYPER[0, 1], _HYPER[1, 1]
_OWN = {_series, *_HYPER.values()}
_COMPLEX = "a complex value inside a function"
_RELATIONS = {"<": "lt", "<=": "le", "==": "eq", "!=": "ne"}


def _bessel(order: sympy.Expr, x: sympy.Expr, sign: int) -> sympy.Expr:
    """DLMF 10.16.9 and 10.39.9, and 10.4.1 and 10.27.1 for a negative whole order."""
    flipped = Eq(order, floor(order)) & (order < 0)
    size = Piecewise((-order, flipped), (order, True))
    factor = Piecewise((sign**order, flipped), (1, True))
    return factor * (x / 2) ** size / gamma(size + 1) * _hyp0f1(size + 1, sign * x**2 / 4)


def _atan2(y: sympy.Expr, x: sympy.Expr) -> sympy.Expr:
    turn = Piecewise((0, x > 0), (pi, y >= 0), (-pi, True))
    return Piecewise((sympy.sign(y) * pi / 2, Eq(x, 0)), (sympy.atan(y / x) + turn, True))


_IDENTITIES: dict[str, Callable[..., sympy.Expr]] = {
    **{function.__name__: identity for function, identity in IDENTITIES.items()},
    "log of two arguments": lambda x, base: log(x) / log(base),
    "tan": lambda x: sympy.sin(x) / sympy.cos(x),
    "sinc": lambda x: Piecewise((1, Eq(x, 0)), (sympy.sin(x) / x, True)),
    "sinh": lambda x: (exp(x) - exp(-x)) / 2,
    "cosh": lambda x: (exp(x) + exp(-x)) / 2,
    "tanh": lambda x: sympy.sign(x) * (2 / (1 + exp(-2 * Abs(x))) - 1),
    "asin": lambda x: 2 * sympy.atan(x / (1 + sqrt((1 - x) * (1 + x)))),
    "acos": lambda x: pi / 2 - sympy.asin(x),
    "atan2": _atan2,
    "acot": lambda x: Piecewise((pi / 2, Eq(x, 0)), (sympy.atan(1 / x), True)),
    "asinh": lambda x: log(x + sqrt(x**2 + 1)),
    "acosh": lambda x: log(x + sqrt(x**2 - 1)),
    "atanh": lambda x: log((1 + x) / (1 - x)) / 2,
    "sign": lambda x: Piecewise((0, Eq(x, 0)), (x / Abs(x), True)),
    "Heaviside": lambda x, middle: Piecewise((0, x < 0), (1, x > 0), (middle, True)),
    "KroneckerDelta": lambda i, j: Piecewise((1, Eq(i, j)), (0, True)),
    "ceiling": lambda x: -floor(-x, evaluate=False),
    "binomial": lambda n, k: gamma(n + 1) / gamma(k + 1) / gamma(n - k + 1),
    "RisingFactorial": lambda x, k: gamma(x + k) / gamma(x),
    "FallingFactorial": lambda x, k: gamma(x + 1) / gamma(x - k + 1),
    "beta": lambda a, b: gamma(a) * gamma(b) / gamma(a + b),
    "loggamma": lambda x: Piecewise((log(gamma(x)), x > 0)),
    "arg": lambda x: Piecewise((0, x > 0), (pi, x < 0)),
    "erf": lambda x: 2 * x / sqrt(pi) * _hyp1f1(S.Half, 3 * S.Half, -(x**2)),
    "erfi": lambda x: 2 * x / sqrt(pi) * _hyp1f1(S.Half, 3 * S.Half, x**2),
    "besseli": lambda order, x: _bessel(order, x, S.One),
    "besselj": lambda order, x: _bessel(order, x, S.NegativeOne),
    "hyp0f1": lambda b, z: _series(1, 0, b, z),
    # Kummer's transformation keeps the terms from alternating.
    "hyp1f1": lambda a, b, z: (
        exp(sympy.Min(z, 0)) * _series(Piecewise((b - a, z < 0), (a, True)), 1, b, Abs(z))
    ),
}
"""Each function in simpler ones, for a language that lacks it."""


class Lowering:
    """Turns expressions into trees, in which a repeated part is one node.

    ``names`` gives the variable for each symbol and ``known`` the language's functions. For
    float64, a constant that would cancel or overflow is worked out here. A function that cannot
    be had raises NotImplementedError. Symbols that are whole numbers stay below ``largest_size``.
    """

    def __init__(
        self,
        names: Mapping[sympy.Symbol, str],
        known: Collection[str],
        float64: bool = True,
        largest_size: float = inf,
    ) -> None:
        self.names, self.known, self.float64 = names, known, float64
        self.largest_size = largest_size
        self.nodes: dict[sympy.Basic, Node] = {}

    def __call__(self, expr: sympy.Basic) -> Node:
        if expr not in self.nodes:
            self.nodes[expr] = self._constant(expr) or self._lower(expr)
        return self.nodes[expr]

    def _constant(self, expr: sympy.Basic) -> Node | None:
        if not (self.float64 and expr.is_number) or expr.is_Number or expr is pi:
            return None
        value = expr.evalf(20, maxn=10 * CONSTANT_DIGITS)
        if not value.is_Float or value._prec < 60 or abs(value._mpf_[2]) > MAX_EXPONENT:
            return None
        node = number(sympy.Rational(value))
        return Node("number", value=node.value, given=node.bound._replace(units=1, whole=inf))

    def _lower(self, expr: sympy.Basic) -> Node:
        if expr.is_Symbol:
            low, high = 0 if expr.is_nonnegative else -inf, 0 if expr.is_nonpositive else inf
            whole = self.largest_size if expr.is_integer else inf
            return name(self.names[expr], StaticBound(0, low, high, 1, whole))
        if expr.is_Rational or expr.is_Float:
            return number(sympy.Rational(expr))
        if expr.is_Atom:
            return self._atom(expr)
        if expr.is_Add:
            # With its common denominator taken out, a polynomial in whole numbers is exact.
            content, rest = expr.primitive()
            if content.q > 1 and all(symbol.is_integer for symbol in expr.free_symbols):
                return self(content) * call("add", *map(self, rest.args))
            node = call("add", *map(self, expr.args))
            if node.bound.whole < inf == node.bound.units and _is_definite(expr):
                return replace(node, given=node.bound._replace(units=MAX_UNITS / 2))
            return node
        if expr.is_Mul:
            return call("mul", *map(self, expr.as_ordered_factors()))
        if expr.is_Pow:
            return self._power(*expr.args)
        if expr.is_Relational:
            expr = expr.reversed if ">" in expr.rel_op else expr
            return call(_RELATIONS[expr.rel_op], *map(self, expr.args))
        if isinstance(expr, sympy.And | sympy.Or | sympy.Max | sympy.Min):
            op = type(expr).__name__.lower() if expr.is_Boolean else type(expr).__name__
            return reduce(lambda a, b: call(op, a, b), map(self, expr.args))
        if expr.is_Not:
            return call("not", self(expr.args[0]))
        if expr.is_Boolean:
            return self(expr.to_nnf())
        if isinstance(expr, Piecewise):
            node = NAN
            for piece, condition in reversed(expr.args):
                always = condition is S.true
                node = self(piece) if always else call("where", self(condition), self(piece), node)
            return node
        return self._function(expr)

    def _atom(self, expr: sympy.Basic) -> Node:
        if expr is pi or (expr is sympy.I and "i" in self.known):
            return call("pi" if expr is pi else "i")
        if expr.is_Boolean:
            return call("eq" if expr else "ne", number(0), number(0))
        if expr is sympy.E:
            return call("exp", number(1))
        if expr.is_NumberSymbol:
            return number(sympy.Rational(expr.evalf(CONSTANT_DIGITS)))
        if expr in (S.NaN, S.ComplexInfinity, S.Infinity, S.NegativeInfinity):
            return NAN
        raise NotImplementedError(_COMPLEX if expr is sympy.I else expr)

    def _power(self, base: sympy.Expr, exponent: sympy.Expr) -> Node:
        if isinstance(base, gamma) and exponent.is_Integer and exponent < 0:
            (x,) = base.args
            pole = S.false if x.is_positive or x.has(sympy.I) else Eq(x, floor(x)) & (x <= 0)
            if pole is not S.false:
                return call("where", self(pole), number(0), self(base) ** int(exponent))
        if exponent.is_Integer:
            return self(base) ** int(exponent)
        if abs(exponent) is S.Half:
            return call("sqrt", self(base)) ** int(2 * exponent)
        return call("pow", self(base), self(exponent))

    def _function(self, expr: sympy.Basic) -> Node:
        op, args = type(expr).__name__, expr.args
        if isinstance(expr, sympy.hyper) and (shape := (len(expr.ap), len(expr.bq))) in _HYPER:
            return self(_HYPER[shape](*expr.ap, *expr.bq, expr.argument))
        if isinstance(expr, sympy.core.function.AppliedUndef) and expr.func not in _OWN:
            raise NotImplementedError(f"the undefined function {op}")
        if op in ("log", "LambertW", "zeta", "elliptic_e") and args[1:]:
            op += " of two arguments"
        if op == "polygamma" and not (args[0].is_integer and args[0].is_nonnegative):
            op += " of any order"
        if op in ("re", "im") and op not in self.known:
            if not args[0].is_Symbol:
                raise NotImplementedError(_COMPLEX)
            return self(args[0] if op == "re" else S.Zero)
        if op in self.known:
            node = call(op, *map(self, args))
            # Rounding could carry an argument across a jump, which a comparison makes visible.
            # A language without "round" evaluates doubtful parts exactly, and needs no such care.
            jumps = op in ("floor", "sign", "Mod") and "round" in self.known
            if not jumps or all(arg.bound.units == 0 for arg in node.args):
                return node
        if op == "floor":
            nearest = call("round", x := self(args[0]))
            return call("where", call("lt", x, nearest), nearest + number(-1), nearest)
        if op in _IDENTITIES:
            try:
                return self(_IDENTITIES[op](*args))
            except NotImplementedError as error:
                raise NotImplementedError(op if str(error) == "series" else error) from None
        expandable = op.isidentifier() and op != "Integral"
        if expandable and (plainer := sympy.expand_func(expr.doit(deep=False))) != expr:
            return self(plainer)
        raise NotImplementedError(op)


def _is_definite(expr: sympy.Expr) -> bool:
    """Tell a quadratic that its definite part outweighs wherever whole numbers are not exact."""
    symbols = [*expr.free_symbols]
    expanded = symbols and len(expr.atoms(sympy.Add)) == 1 and expr.is_polynomial()
    if not expanded or sympy.total_degree(expr) != 2:
        return False
    curvatures = np.linalg.eigvalsh(np.array(sympy.hessian(expr, symbols), dtype=float))
    weight = sum(map(abs, expr.as_coefficients_dict().values()))
    return bool(weight < MAX_CONDITION * max(curvatures[0], -curvatures[-1]) and weight < 10**6)
