"""Functions written in simpler ones, for every evaluator or language that lacks them."""

from __future__ import annotations

from collections.abc import Callable

import sympy

Rewrites = dict[type, Callable[..., sympy.Expr]]

IDENTITIES: Rewrites = {
    sympy.cot: lambda x: sympy.cos(x) / sympy.sin(x),
    sympy.sec: lambda x: 1 / sympy.cos(x),
    sympy.csc: lambda x: 1 / sympy.sin(x),
    sympy.acot: lambda x: sympy.atan(1 / x),
    sympy.asec: lambda x: sympy.acos(1 / x),
    sympy.acsc: lambda x: sympy.asin(1 / x),
    sympy.coth: lambda x: 1 / sympy.tanh(x),
    sympy.sech: lambda x: 1 / sympy.cosh(x),
    sympy.csch: lambda x: 1 / sympy.sinh(x),
    sympy.acoth: lambda x: sympy.atanh(1 / x),
    sympy.asech: lambda x: sympy.acosh(1 / x),
    sympy.acsch: lambda x: sympy.asinh(1 / x),
    sympy.erfc: lambda x: 1 - sympy.erf(x),
    sympy.factorial: lambda x: sympy.gamma(x + 1),
    sympy.frac: lambda x: x - sympy.floor(x),
    sympy.Mod: lambda x, y: x - y * sympy.floor(x / y),
}
"""Each holds wherever its right side has a value."""

REAL_IDENTITIES: Rewrites = IDENTITIES | dict.fromkeys(
    [sympy.re, sympy.conjugate, sympy.UnevaluatedExpr], lambda x: x
)
"""`IDENTITIES`, and the functions that leave a real argument as it is."""
