"""The parts of a program that float64 alone may get wrong, set aside for checked evaluation."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from math import inf

import sympy

from symgeo.formula.exact_arrays import real_and_imaginary
from symgeo.formula.export.lowering import Lowering

LARGEST_SIZE = 10**12
"""Up to this size, a polynomial in whole numbers must be accurate in float64 to go unchecked."""
LARGEST_SIZE_IN_SERIES = 10**7
"""That size in a two-term series. Past it, the second's rounding shows only if ε²·size > 1e5."""
BASE_BITS = 4096
"""The precision at which code gives up. It tells a zero from 1e-300 even under a fourth root."""
NUDGE_BITS = 60
"""An entire function is evaluated 2**-NUDGE_BITS away from its arguments, to step off 0/0."""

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
