"""Exact integrals over (−1, 1) of tᵖ·(1 − t²)^(w/2), divided by powers of linear functions."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import sympy

from symgeo._core import Array
from symgeo.formula import Functions, RationalFunctions

MAX_POWER = 200
"""The highest degree that is reduced. The recursion is as deep as that."""


class NoClosedForm(Exception):
    """An integrand is of no kind whose integral is known."""


class Pole(NamedTuple):
    """The factor (a + bt)**−power, which must be finite on the closed interval."""

    a: sympy.Expr
    b: sympy.Expr
    power: int


def separable(
    terms: Mapping[tuple[tuple[int, int], ...], Any], poles: Sequence[Sequence[Pole]]
) -> sympy.Expr:
    """Integrate a sum of products over a cube. A key gives (p, w) for each axis, with w ≥ −1."""
    given = [x for axis in poles for pole in axis for x in pole[:2]]
    field = Functions([*terms.values(), *given, sympy.pi], [], work=3e7)
    axes = [_Interval(field, axis) for axis in poles]
    total: dict[sympy.Expr, Any] = defaultdict(int)
    for key, coefficient in terms.items():
        if coefficient != 0:
            parts = [axis.integral(*powers).items() for axis, powers in zip(axes, key, strict=True)]
            for choice in product(*parts):
                names, weights = zip(*choice, strict=True)
                total[sympy.Mul(*names)] += math.prod(weights, start=field.lift(field(coefficient)))
    return sympy.Add(*(name * field.to_sympy(weight) for name, weight in total.items()))


def collect_irrationals(expr: sympy.Expr) -> sympy.Expr:
    """Return a sum with one factored coefficient for each product of logarithms and roots."""
    groups: dict[sympy.Expr, sympy.Expr] = defaultdict(int)
    for term in sympy.Add.make_args(sympy.expand_mul(expr, deep=False)):
        factors = sympy.Mul.make_args(term)
        name = sympy.Mul(*(f for f in factors if f.has(sympy.log) or not f.is_rational_function()))
        groups[name] += term / name
    field = RationalFunctions(groups.values())
    return sympy.Add(*(name * field.to_sympy(field(c)) for name, c in groups.items()))


class _Interval:
    """Each integral is a combination, over the field, of 1 and the integrals of 1/(a + bt)."""

    def __init__(self, field: Functions, poles: Sequence[Pole]) -> None:
        self.field, self.poles = field, poles
        self.lines = [(field.lift(field(a)), field.lift(field(b))) for a, b, _ in poles]
        if any(not a or not a * a - b * b for a, b in self.lines):
            raise NoClosedForm
        self.units = np.eye(1 + len(poles), dtype=int).astype(object) * field.lift(1)
        self.reduced = cache(self._reduced)

    def integral(self, p: int, w: int) -> dict[sympy.Expr, Any]:
        """Return the integral, as the weight of each constant that the field lacks."""
        if p + w > MAX_POWER:
            raise NoClosedForm
        k, odd, powers = (w + 1) // 2, bool(w % 2), tuple(pole.power for pole in self.poles)
        terms = (
            self.reduced(p + 2 * j, powers, odd) * (math.comb(k, j) * (-1) ** j)
            for j in range(k + 1)
        )
        weights: Any = sum(terms) * (self.field(sympy.pi) if odd else 1)
        names = [sympy.S.One, *(_simple(a, b, odd) for a, b, _ in self.poles)]
        return {name: weight for name, weight in zip(names, weights, strict=True) if weight}

    def _reduced(self, p: int, powers: tuple[int, ...], odd: bool) -> Array:
        """Integrate tᵖ over the poles to these powers, with the weight 1 or 1/(π√(1 − t²))."""
        present = [i for i, power in enumerate(powers) if power]

        def lowered(i: int, p: int = p, by: int = 1) -> Array:
            return self.reduced(p, (*powers[:i], powers[i] - by, *powers[i + 1 :]), odd)

        if not present:
            moment = sympy.Rational(*((math.comb(p, p // 2), 2**p) if odd else (2, p + 1)))
            return self.units[0] * self.field(moment * (1 - p % 2))
        i = present[0]
        (a, b), m = self.lines[i], powers[i]
        if p:  # t = ((a + bt) − a)/b
            return (lowered(i, p - 1) - self.reduced(p - 1, powers, odd) * a) / b
        if len(present) > 1:
            c, d = self.lines[present[1]]
            return (lowered(i) * d - lowered(present[1]) * b) / (a * d - b * c)
        if m == 1:
            return self.units[1 + i] / (1 if odd else b)
        if odd:
            lower = lowered(i) * a * (2 * m - 3) - lowered(i, by=2) * (m - 2)
            return lower / ((a * a - b * b) * (m - 1))
        return self.units[0] * (((a - b) ** (1 - m) - (a + b) ** (1 - m)) / (b * (m - 1)))


def _simple(a: sympy.Expr, b: sympy.Expr, odd: bool) -> sympy.Expr:
    """Return the mean of 1/(a + bt) for an arcsine variable, or b times its plain integral."""
    if not odd:
        sign = -1 if a.could_extract_minus_sign() else 1
        return sympy.log((sign * (a + b)) / (sign * (a - b)))
    if a.is_positive or a.is_negative:
        return sympy.sign(a) / sympy.sqrt(a**2 - b**2)
    return 1 / (a * sympy.sqrt(1 - b**2 / a**2))
