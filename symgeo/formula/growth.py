"""How large an expression would become if it were multiplied out, found without doing that."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import sympy

from symgeo.errors import LimitExceeded

MAX_TERMS = 2000
"""The most terms that SymPy is asked to multiply out, which takes it about a second."""
MAX_BITS = 4_000_000
LARGE = 10**6
"""Exponents are counted as no more than this, which is past every limit."""


class ExpandedSize(NamedTuple):
    """Upper estimates for an expression, and for each part of it, once multiplied out."""

    bits: int
    """The length of its numbers."""
    degree: sympy.Rational
    terms: int
    atoms: frozenset[sympy.Basic]
    """The symbols, constants, roots and functions in which it is a rational function."""


@lru_cache(maxsize=4096)
def size_of(expr: sympy.Basic) -> ExpandedSize:
    """Return the size of an expression.

    >>> x, y = sympy.symbols("x y")
    >>> size_of((1 + x + y) ** 10).terms, size_of((1 + x) * (2 + x) * (3 + x)).terms
    (66, 4)
    """
    if expr.is_Rational:
        return ExpandedSize(max(abs(expr.p), expr.q).bit_length(), sympy.S.Zero, 1, frozenset())
    if not expr.args:
        return ExpandedSize(0, sympy.S.One, 1, frozenset([expr]))
    if expr.is_Pow:
        # x**(n + y) is multiplied out as x**n·x**y.
        base, exponent = size_of(expr.base), expr.exp.as_coeff_Add(rational=True)[0]
        whole = min(max(abs(exponent.p) // exponent.q, 1), LARGE)
        terms = max(_monomials(whole, base.terms - 1), size_of(expr.exp).terms)
        atoms = base.atoms if expr.exp.is_Integer and exponent > 0 else base.atoms | {expr}
        return ExpandedSize(
            base.bits * whole, max(base.degree, 1) * max(abs(exponent), 1), terms, atoms
        )
    bits, degrees, counts, each = zip(*map(size_of, expr.args), strict=True)
    if not (expr.is_Add or expr.is_Mul):
        return ExpandedSize(max(bits), sympy.S.One, max(counts), frozenset([expr]))
    atoms, degree = frozenset().union(*each), (max if expr.is_Add else sum)(degrees)
    terms = sum(counts) if expr.is_Add else math.prod(counts)
    terms = min(terms, _monomials(min(math.ceil(degree), LARGE), len(atoms)))
    return ExpandedSize((max if expr.is_Add else sum)(bits), degree, max(terms, *counts), atoms)


def require_expandable(expr: sympy.Expr, name: str, most: int = MAX_TERMS) -> None:
    """Raise if an expression, multiplied out, could have more terms than ``most``."""
    size = size_of(expr)
    if size.terms > most or size.bits > MAX_BITS:
        raise LimitExceeded(
            f"{name} is too large: multiplied out, it is past the limit of {most} terms, or of a "
            "million digits in a number",
            argument=name,
        )


def numbers_in(expr: sympy.Basic) -> Iterator[sympy.Expr]:
    """Yield the largest parts of an expression that hold no symbol."""
    if isinstance(expr, sympy.Expr) and expr.is_number:
        yield expr
    else:
        for part in expr.args:
            yield from numbers_in(part)


def _monomials(degree: int, variables: int) -> int:
    """Return how many monomials have at most a degree, or a lower bound that is still vast."""
    return math.comb(degree + variables, min(degree, variables, 30))
