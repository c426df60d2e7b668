"""Writing expressions on an orbit as functions of a few linear and quadratic forms.

A von Mises–Fisher density has one such form, in any dimension and about any axis. That tells which
rotations leave it alone, and gives far tighter bounds than its separate entries would.
"""

from __future__ import annotations

from collections import defaultdict
from functools import reduce
from typing import NamedTuple

import numpy as np
import sympy

from symgeo._core import EPSILON, Array
from symgeo.errors import LimitExceeded
from symgeo.formula import Held
from symgeo.manifolds.interface import Submanifold

Polynomial = dict[tuple[int, ...], float]
"""Coefficients, by the places of the real entries that a monomial multiplies."""

MAX_ENTRIES = 10**8
"""The limit on the entries of all quadratic forms together: 800 MB."""
NEGLIGIBLE = 64 * EPSILON
"""A coefficient this small, beside a largest of one, is rounding."""


class Form(NamedTuple):
    """The function ⟨linear, x⟩ + ⟨x, quadratic·x⟩ of a point's real entries. None is zero."""

    linear: Array
    quadratic: Array | None

    def __call__(self, x: Array) -> Array:
        """Return the values at rows of real entries."""
        square = 0 if self.quadratic is None else np.einsum("ni,ni->n", x @ self.quadratic, x)
        return x @ self.linear + square

    def gradient(self, x: Array) -> Array:
        """Return the ambient gradients at rows of real entries."""
        return self.linear + (0 * x if self.quadratic is None else 2 * x @ self.quadratic)

    def times(self, scale: float) -> Form:
        """Return a multiple."""
        return Form(scale * self.linear, None if self.quadratic is None else scale * self.quadratic)

    def restricted(self, places: list[int]) -> Form:
        """Return the form of only those entries, which must be all that it holds."""
        square = None if self.quadratic is None else self.quadratic[np.ix_(places, places)]
        return Form(self.linear[places], square)

    def written(self, x: list[sympy.Expr]) -> sympy.Expr:
        """Return the form of some expressions, without the terms that are rounding."""

        def combined(row: Array) -> sympy.Expr:
            kept = np.flatnonzero(abs(row) > NEGLIGIBLE)
            return sympy.Add(*(sympy.Rational(row[i]) * x[i] for i in kept))

        rows = [] if self.quadratic is None else enumerate(self.quadratic)
        return sympy.Add(combined(self.linear), *(x[i] * combined(row) for i, row in rows))


class Reduction:
    """Rewrites expressions in a symbol for each distinct form. Those gather in ``forms``."""

    def __init__(self, M: Submanifold) -> None:
        self.size: int = M.backend.space.entries
        self._squared_norm = M.backend.model().size ** 2
        self.forms: dict[sympy.Symbol, Form] = {}
        self._known: dict[sympy.Basic, Polynomial | None] = {
            x: {(place,): 1.0} for x, place in zip(M.backend.symbols, M.backend.places, strict=True)
        }
        self._terms: dict[sympy.Symbol, Polynomial] = {}

    def __call__(self, expr: sympy.Basic) -> sympy.Basic:
        """Replace each largest part of degree one or two by a multiple of a symbol."""
        if not expr.free_symbols:
            return expr
        terms = expr.args if expr.is_Add else [expr]
        low = [x for term in terms if (x := self._polynomial(term)) is not None]
        rest = [term for term in terms if self._polynomial(term) is None]
        rest = [x.func(*map(self, x.args)) if x.free_symbols else x for x in rest]
        return sympy.Add(self._symbol(_sum(low)), *rest) if low or expr.is_Add else rest[0]

    def as_form(self, expr: sympy.Expr) -> Form | None:
        """Return an expression less its constant term as a form, if its degree is at most two."""
        polynomial = self._polynomial(expr)
        return None if polynomial is None else self._form(polynomial)

    def _form(self, polynomial: Polynomial) -> Form:
        linear = np.zeros(self.size)
        square = np.zeros((self.size, self.size)) if max(map(len, polynomial)) == 2 else linear
        for key in filter(None, polynomial):
            (linear, square)[len(key) - 1][key] = polynomial[key]
        return Form(linear, None if square is linear else (square + square.T) / 2)

    def _polynomial(self, expr: sympy.Basic) -> Polynomial | None:
        """Return an expression's coefficients, or None unless its degree is at most two."""
        if expr not in self._known:
            found: Polynomial | None = None
            if getattr(expr, "is_number", False):
                found = {(): float(expr)} if expr.is_real and abs(expr) < 1e300 else None
            elif expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp == 2):
                given = [expr.base] * 2 if expr.is_Pow else expr.args
                parts = [x for x in map(self._polynomial, given) if x is not None]
                if len(parts) == len(given) and expr.is_Add:
                    found = _sum(parts)
                elif len(parts) == len(given) and sum(max(map(len, x)) for x in parts) <= 2:
                    found = reduce(_product, parts)
            self._known[expr] = found
        return self._known[expr]

    def _symbol(self, polynomial: Polynomial) -> sympy.Expr:
        """Write a polynomial as scale·symbol + constant, with a new symbol only for a new form."""
        constant = sympy.Rational(polynomial.get((), 0))
        terms = {key: c for key, c in polynomial.items() if key and c}
        squares = {key: c for key, c in terms.items() if len(key) == 2}
        if len(set(squares.values())) == 1 and squares.keys() == {(i, i) for i in range(self.size)}:
            # All points of an orbit have one norm.
            constant += sympy.Rational(squares[0, 0] * self._squared_norm)
            terms = {key: c for key, c in terms.items() if key not in squares}
        if not terms:
            return constant
        largest = max(terms, key=lambda key: abs(terms[key]))
        for symbol, known in self._terms.items():
            if known.keys() == terms.keys():
                scale = terms[largest] / known[largest]
                if all(abs(c / scale - known[key]) <= 4 * EPSILON for key, c in terms.items()):
                    return Held(sympy.Rational(scale) * symbol + constant)
        symbol, scale = sympy.Dummy(real=True), abs(terms[largest])
        self._terms[symbol] = {key: c / scale for key, c in terms.items()}
        self.forms[symbol] = self._form(self._terms[symbol])
        if sum(x.quadratic is not None for x in self.forms.values()) * self.size**2 > MAX_ENTRIES:
            raise LimitExceeded("the map or the prior holds too many quadratic forms of this size")
        return Held(sympy.Rational(scale) * symbol + constant)


def _sum(parts: list[Polynomial]) -> Polynomial:
    total: Polynomial = defaultdict(float)
    for part in parts:
        for key, c in part.items():
            total[key] += c
    return total


def _product(first: Polynomial, second: Polynomial) -> Polynomial:
    rows = ({tuple(sorted(a + b)): c * d for b, d in second.items()} for a, c in first.items())
    return _sum(list(rows))


def total_degree(expr: sympy.Basic) -> float:
    """Return the degree of a polynomial as it is written, and infinity for anything else."""
    if expr.is_Symbol or not expr.free_symbols:
        return int(expr.is_Symbol)
    if expr.is_Add or expr.is_Mul:
        degrees = [*map(total_degree, expr.args)]
        return max(degrees) if expr.is_Add else sum(degrees)
    whole_power = expr.is_Pow and expr.exp.is_Integer and expr.exp > 0
    return int(expr.exp) * total_degree(expr.base) if whole_power else np.inf
