"""The parts of a program that float64 alone may get wrong: coefficients, and spectral parts."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from itertools import combinations
from math import inf, prod

import sympy

from symgeo.formula.exact_arrays import real_and_imaginary
from symgeo.formula.export.lowering import Lowering
from symgeo.formula.program import Program

BASE_BITS = 4096
"""The precision at which code gives up. It tells a zero from 1e-300 even under a fourth root."""
NUDGE_BITS = 60
"""An entire function is evaluated 2**-NUDGE_BITS away from its arguments, to step off 0/0."""
MAX_GROWTH = 20_000
"""The factor by which Lagrange's polynomials may magnify rounding, for results within 1e-10."""
TOO_CLOSE = "the values of X are too close, beside their size, for float64 to separate its parts"

_COMPLEX_PARTS = sympy.re, sympy.im, sympy.arg, sympy.conjugate


class Guard:
    """Collects the coefficients that may cancel, overflow or jump.

    A coefficient is a largest part of an expression that depends on the ``inputs`` alone. The rest
    is linear algebra, whose error is small beside the norms of the vectors. With ``real_only``, a
    complex coefficient counts as two real ones.
    """

    def __init__(
        self,
        inputs: Mapping[sympy.Symbol, str],
        known: Collection[str],
        real_only: bool,
        largest_size: int,
    ) -> None:
        self.inputs, self.real_only = inputs, real_only
        self.coefficients: dict[sympy.Expr, sympy.Symbol] = {}
        self._lower = self.lowering(known, largest_size=largest_size)
        self.separate = cache(self._separate)

    def lowering(
        self, known: Collection[str], float64: bool = True, largest_size: float = inf
    ) -> Lowering:
        """Return what turns coefficients into trees of the operations ``known``."""
        known = {*known} - {"i"} if self.real_only else known
        return Lowering(self.inputs, known, float64, largest_size)

    def _separate(self, expr: sympy.Basic) -> sympy.Basic:
        """Return an expression with a new symbol in place of each doubtful coefficient."""
        if expr.is_Symbol or not (expr.args or expr.is_number):
            return expr
        if isinstance(expr, sympy.Expr) and self._is_coefficient(expr):
            return self._coefficient(expr)
        args = list(expr.args)
        if expr.is_Add or expr.is_Mul:
            fixed, varying = sympy.sift(args, self._is_coefficient, binary=True)
            args = [expr.func(*fixed), *varying] if fixed else varying
        found = list(map(self.separate, args))
        return expr if found == args else expr.func(*found)

    def _is_coefficient(self, expr: sympy.Expr) -> bool:
        return expr.free_symbols <= self.inputs.keys()

    def _coefficient(self, expr: sympy.Expr) -> sympy.Expr:
        if self.real_only and (is_complex(expr) or expr.has(*_COMPLEX_PARTS)):
            real, imaginary = real_and_imaginary(expr)
            return self._guarded(real) + sympy.I * self._guarded(imaginary)
        return self._guarded(expr)

    def _guarded(self, expr: sympy.Expr) -> sympy.Expr:
        try:
            tree = self._lower(expr)
            # A language with complex values must find them where a real function gives NaN.
            plain = tree.accurate_or_out_of_range and (tree.bound.real or self.real_only)
        except NotImplementedError:
            plain = False
        if plain or expr is sympy.I:
            return expr
        return self.coefficients.setdefault(expr, sympy.Dummy())

    @property
    def arguments(self) -> list[sympy.Symbol]:
        """The inputs on which the doubtful coefficients depend."""
        used = set().union(*(expr.free_symbols for expr in self.coefficients))
        return [symbol for symbol in self.inputs if symbol in used]

    @property
    def bits(self) -> int:
        """The precision at which code gives up: each order of a pole may cost a nudge's worth."""
        sums = (part for expr in self.coefficients for part in expr.atoms(sympy.Add))
        return BASE_BITS + (NUDGE_BITS + 16) * max(map(_degree, sums), default=0)


@lru_cache(maxsize=4096)
def _degree(expr: sympy.Basic) -> int:
    """Count the most factors, above or below the line, that one term has when multiplied out."""
    if expr.is_Pow and expr.exp.is_Integer:
        return abs(int(expr.exp)) * _degree(expr.base)
    if expr.is_Add or expr.is_Mul:
        return (max if expr.is_Add else sum)(map(_degree, expr.args))
    return 0 if expr.is_number else 1


def is_complex(expr: sympy.Basic) -> bool:
    """Say whether an expression holds a constant that is not real."""
    parts = expr.atoms(sympy.Pow, sympy.Function)
    return expr.has(sympy.I) or any(x.is_number and x.is_extended_real is False for x in parts)


def too_close(program: Program) -> sympy.Basic:
    """Return the condition on the program's symbols under which rounding grows too much.

    The spectral parts of X come from Lagrange's polynomials. Each of their factors
    (X − λⱼ)/(λᵢ − λⱼ) magnifies rounding by up to the spread of the values over their gap. For
    singular values the factors are in X*X, whose values are the squares and zero. In the
    curvature, terms cancel that are larger by one more such factor.
    """
    values = list(program.spectrum)
    largest = sympy.Max(*map(abs, values))
    distances = [abs(a - b) for a, b in combinations(values, 2)]
    if program.space.conjugates:
        spread = sympy.Max(*distances)
        top = largest * spread ** (len(values) - 2)
        gaps = [prod(abs(a - b) for b in values if b != a) for a in values]
    else:
        spread, top = largest, largest ** (2 * len(values) - 1)
        gaps = [abs(a) * prod(abs(a**2 - b**2) for b in values if b != a) for a in values]
        distances += map(abs, values)
    bottom = sympy.Min(*gaps)
    if program.planar or "W" in program.arrays:
        top, bottom = top * spread, bottom * sympy.Min(*distances)
    return top >= MAX_GROWTH * bottom
