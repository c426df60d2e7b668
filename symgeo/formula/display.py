"""Expressions as one line of mathematics, for a terminal and for LaTeX."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

import mpmath
import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.pretty.pretty_symbology import greek_unicode
from sympy.printing.printer import Printer
from sympy.printing.str import StrPrinter

from symgeo.formula import latex as typesetting

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_GREEK = greek_unicode | {"eps": "ε", "lambda": "λ"}
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")


def text(expr: sympy.Basic) -> str:
    """Return an expression as one line of Unicode."""
    return _Text().doprint(expr).replace("*", "·")


def latex(expr: sympy.Basic) -> str:
    """Return an expression as LaTeX, on one line, in which an odd name stays text."""
    return _Latex().doprint(expr)


def source(expr: sympy.Basic) -> str:
    """Return an expression in SymPy's own syntax."""
    return _Source().doprint(expr)


def decimal(whole: int) -> str:
    """Return a whole number in decimal, where `str` stops at 4300 digits."""
    return str(Decimal(whole))


def number(value: Any, digits: int) -> str:
    """Return a float or an mpmath number with that many significant digits."""
    return mpmath.nstr(mpmath.mpmathify(value), digits, strip_zeros=False)


class _PositiveFirst(Printer):
    """Writes n - k rather than -k + n, and keeps a sum of matrices in its order."""

    def _print_MatAdd(self, expr: sympy.MatAdd) -> str:
        return signed_sum(list(map(self._print, expr.args)))

    def _as_ordered_terms(self, expr: sympy.Add, order: Any = None) -> list[sympy.Expr]:
        terms = super()._as_ordered_terms(expr, order)
        first = next((t for t in terms if not t.could_extract_minus_sign()), terms[0])
        return [first, *(term for term in terms if term is not first)]


class _Source(_PositiveFirst, StrPrinter):
    def _print_Rational(self, expr: sympy.Rational) -> str:
        return decimal(expr.p) + (f"/{decimal(expr.q)}" if expr.q > 1 else "")

    _print_Integer = _print_Rational

    def _print_MatMul(self, expr: sympy.MatMul) -> str:
        coefficient, matrices = expr.as_coeff_matrices()
        product = "*".join(self.parenthesize(m, PRECEDENCE["Add"]) for m in matrices)
        top, bottom = sympy.fraction(coefficient)
        sign, top = ("-", -top) if top.could_extract_minus_sign() else ("", top)
        before = "" if top == 1 else self.parenthesize(top, PRECEDENCE["Add"]) + "*"
        after = "" if bottom == 1 else "/" + self.parenthesize(bottom, PRECEDENCE["Mul"])
        return sign + before + product + after


class _Text(_Source):
    printmethod = "_text"

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        if _PLAIN_NAME.fullmatch(symbol.name):
            stem, index = symbol.name, ""
            if indexed := re.fullmatch(r"([A-Za-z]+)_?(\d+)", stem):
                stem, index = indexed.groups()
            return _GREEK.get(stem, stem) + index.translate(_SUBSCRIPTS)
        return _printable(symbol.name)

    _print_MatrixSymbol = _print_Symbol

    def _print_AppliedUndef(self, expr: sympy.Function) -> str:
        return f"{_printable(expr.name)}({self.stringify(expr.args, ', ')})"

    def _print_Pow(self, expr: sympy.Pow, rational: bool = False) -> str:
        if not expr.exp.is_Integer:
            return super()._print_Pow(expr).replace("**", "^").replace("sqrt(", "√(")
        base = self.parenthesize(expr.base, PRECEDENCE["Pow"])
        power = str(abs(expr.exp)).translate(_SUPERSCRIPTS) if abs(expr.exp) > 1 else ""
        return f"1/{base}{power}" if expr.exp < 0 else base + power

    def _print_Pi(self, expr: Any) -> str:
        return "π"

    def _print_ImaginaryUnit(self, expr: Any) -> str:
        return "i"

    def _print_Transpose(self, expr: sympy.Transpose) -> str:
        return self._print(expr.arg) + "ᵀ"

    def _print_Adjoint(self, expr: sympy.Adjoint) -> str:
        return self._print(expr.arg) + "ᴴ"

    def _print_Trace(self, expr: sympy.Trace) -> str:
        return f"tr({self._print(expr.arg)})"

    def _print_re(self, expr: sympy.re) -> str:
        (argument,) = expr.args
        printed = self._print(argument)
        return f"Re {printed}" if isinstance(argument, sympy.Trace) else f"Re({printed})"

    def _print_NDimArray(self, expr: Any) -> str:
        return self._print(expr.tolist())

    _print_MatrixBase = _print_NDimArray


class _Latex(_PositiveFirst, LatexPrinter):
    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        return typesetting.name_as_latex(symbol.name)

    def _print_AppliedUndef(self, expr: sympy.Function, exp: str | None = None) -> str:
        name, power = typesetting.name_as_latex(expr.name), "" if exp is None else f"^{{{exp}}}"
        name = rf"\operatorname{{{name}}}" if name.isalpha() and name[1:] else name
        return rf"{name}{power}{{\left({','.join(map(self._print, expr.args))} \right)}}"

    def _print_Rational(self, expr: sympy.Rational) -> str:
        if expr.q == 1:
            return decimal(expr.p)
        return "- " * (expr.p < 0) + rf"\frac{{{decimal(abs(expr.p))}}}{{{decimal(expr.q)}}}"

    def _print_MatMul(self, expr: sympy.MatMul) -> str:
        c, matrices = expr.as_coeff_matrices()
        sign, c = ("- ", -c) if c.could_extract_minus_sign() else ("", c)
        factors = matrices if c == 1 else [c, *matrices]
        return sign + " ".join(self.parenthesize(x, PRECEDENCE["Add"]) for x in factors)

    def _print_Identity(self, expr: sympy.Identity) -> str:
        return "I"

    def _print_Adjoint(self, expr: sympy.Adjoint) -> str:
        return self._print(expr.arg) + "^{*}"


def _printable(name: str) -> str:
    return "".join(c if c.isprintable() else "?" for c in name).replace("*", "∗")


def signed_sum(terms: list[str]) -> str:
    """Join printed terms, turning a leading minus into a subtraction."""
    first, *rest = terms or ["0"]
    return first + "".join(f" - {t[1:].lstrip()}" if t[0] == "-" else f" + {t}" for t in rest)
