"""Fast exact arithmetic on SymPy expressions, as ratios of FLINT polynomials."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any, TypeAlias

import flint
import sympy

Number = Any
"""An element of a `RationalFunctions` field: a FLINT rational or a `Ratio`."""
FlintPolynomial: TypeAlias = flint.fmpq_mpoly
Factors: TypeAlias = tuple[flint.fmpq, list[tuple[FlintPolynomial, int]]]
"""A number, and polynomials with their powers."""

GCD_WORK = 30
"""For each term, a greatest common divisor is charged as this many products of terms."""


class RationalFunctions:
    """The field that some expressions generate over the rationals.

    Whatever is not a sum, product or whole power is an indeterminate. The square roots of
    primes also know their squares, and never stay in a denominator. In a factor, the
    indeterminate that was met first leads with a positive sign.

    >>> a = sympy.Symbol("a")
    >>> field = RationalFunctions([a, sympy.sqrt(6)])
    >>> field.to_sympy(field(a**2 - 1) / field(a + 1) * field(sympy.sqrt(6)) ** 2)
    6*(a - 1)
    """

    def __init__(self, expressions: Iterable[sympy.Expr]) -> None:
        found = (atom for expr in expressions for atom in indeterminates(sympy.S(expr)))
        self.atoms = list(dict.fromkeys(found))
        self.ring = flint.fmpq_mpoly_ctx.get(("x", len(self.atoms) or 1), "lex")
        self.one = self.ring.constant(1)
        self._generators = dict(zip(self.atoms, self.ring.gens(), strict=False))
        self._converted: dict[tuple[str, str], sympy.Expr] = {}
        self.relations = [
            (i, self.ring.gen(i) ** 2 - int(atom.base))
            for i, atom in enumerate(self.atoms)
            if _is_root(atom)
        ]
        """Polynomials that vanish, each with the indeterminate whose power it removes."""
        self.roots = {i for i, _ in self.relations}

    def reduce(self, polynomial: FlintPolynomial) -> FlintPolynomial:
        """Return the remainder of a polynomial under the relations."""
        for _, relation in self.relations:
            polynomial = polynomial % relation
        return polynomial

    def spend(self, work: int) -> None:
        """Note that this many products of terms are about to be formed."""

    def __call__(self, expr: Any) -> Number:
        """Return an expression as an element of the field."""
        expr = sympy.S(expr)
        if expr.is_Rational:
            return flint.fmpq(expr.p, expr.q)
        if expr in self._generators:
            return Ratio(self, self._generators[expr], self.one)
        if expr.is_Add:
            return reduce(add, map(self, expr.args))
        if expr.is_Mul:
            return math.prod(map(self, expr.args))
        if _is_root(expr):
            return math.prod(map(self, _prime_roots(expr)))
        return self(expr.base) ** int(expr.exp)

    def atoms_of(self, value: Number) -> list[sympy.Expr]:
        """Return the indeterminates on which an element depends."""
        if not isinstance(value, Ratio):
            return []
        degrees = map(max, value.top.degrees(), value.bottom.degrees())
        return [atom for atom, degree in zip(self.atoms, degrees, strict=False) if degree > 0]

    def to_sympy(self, value: Number) -> sympy.Expr:
        """Return an element as a factored expression."""
        if not isinstance(value, Ratio):
            value = flint.fmpq(value)
            return sympy.Rational(int(value.p), int(value.q))
        key = str(value.top), str(value.bottom)
        if key not in self._converted:
            content, factors = self.factors(value)
            powers = (self.written(base) ** power for base, power in factors)
            self._converted[key] = _with_coefficient(self.to_sympy(content), sympy.Mul(*powers))
        return self._converted[key]

    def written(self, factor: FlintPolynomial) -> sympy.Expr:
        """Return a factor in the form in which results show it."""
        return self.expanded(factor)

    def factors(self, value: Ratio) -> Factors:
        """Return a number, and irreducible polynomials with their signed powers."""
        (a, above), (b, below) = self._factor(value.top), self._factor(value.bottom)
        return a / b, [*above, *((base, -power) for base, power in below)]

    def _factor(self, polynomial: FlintPolynomial) -> Factors:
        return polynomial.factor()

    def expanded(self, polynomial: FlintPolynomial, atoms: Sequence[sympy.Expr] = ()) -> sympy.Expr:
        """Return a polynomial as a sum of its terms, in the field's indeterminates or in others."""
        return sympy.Add(
            *(
                sympy.Mul(self.to_sympy(number), *map(pow, atoms or self.atoms, map(int, powers)))
                for powers, number in polynomial.terms()
            )
        )


def _with_coefficient(number: sympy.Expr, expr: sympy.Expr) -> sympy.Expr:
    """Multiply without letting SymPy spread the number over a sum."""
    if expr.is_Add and number.is_Rational and abs(number) not in (0, 1):
        return sympy.Mul(number, expr, evaluate=False)
    return number * expr


def _is_root(expr: sympy.Expr) -> bool:
    return expr.is_Pow and expr.base.is_Integer and expr.exp == sympy.S.Half


def _prime_roots(root: sympy.Expr) -> list[sympy.Expr]:
    factors = sympy.factorint(root.base, limit=10_000, multiple=True)
    return [sympy.sqrt(factor) for factor in factors]


def indeterminates(expr: sympy.Expr) -> Iterator[sympy.Expr]:
    """List the parts of an expression that are not sums, products, whole powers or fractions."""
    if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
        for argument in expr.args:
            yield from indeterminates(argument)
    elif _is_root(expr):
        yield from _prime_roots(expr)
    elif not expr.is_Rational:
        yield expr


class Ratio:
    """A ratio of polynomials in lowest terms."""

    __slots__ = ("bottom", "field", "top")

    def __init__(
        self, field: RationalFunctions, top: FlintPolynomial, bottom: FlintPolynomial
    ) -> None:
        self.field, self.top, self.bottom = field, top, bottom

    def _reduced(self, top: FlintPolynomial, bottom: FlintPolynomial) -> Ratio:
        top = self.field.reduce(top)
        if not bottom.is_one():
            self.field.spend(GCD_WORK * (len(top) + len(bottom)))
            common = top.gcd(bottom) * bottom.leading_coefficient()
            top, bottom = top / common, bottom / common
        return Ratio(self.field, top, bottom)

    def __bool__(self) -> bool:
        return not self.top.is_zero()

    def __neg__(self) -> Ratio:
        return Ratio(self.field, -self.top, self.bottom)

    def __add__(self, other: Number) -> Ratio:
        if not isinstance(other, Ratio):
            return Ratio(self.field, self.top + self.bottom * other, self.bottom)
        if self.top.is_zero() or other.top.is_zero():
            return self or other
        if self.bottom == other.bottom:
            return self._reduced(self.top + other.top, self.bottom)
        common = self.bottom.gcd(other.bottom)
        mine, theirs = self.bottom / common, other.bottom / common
        self.field.spend(len(self.top) * len(theirs) + len(other.top) * len(mine))
        return self._reduced(self.top * theirs + other.top * mine, self.bottom * theirs)

    def __mul__(self, other: Number) -> Ratio:
        if not isinstance(other, Ratio):
            return Ratio(self.field, self.top * other, self.bottom)
        if self.top.is_zero() or other.top.is_zero():
            return other if self else self
        self.field.spend(len(self.top) * len(other.top) + len(self.bottom) * len(other.bottom))
        return self._reduced(self.top * other.top, self.bottom * other.bottom)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Number) -> Ratio:
        return self + -other

    def __rsub__(self, other: Number) -> Ratio:
        return -self + other

    def __truediv__(self, other: Number) -> Ratio:
        return self * (1 / other if isinstance(other, Ratio) else 1 / flint.fmpq(other))

    def __rtruediv__(self, other: Number) -> Ratio:
        if not self:
            raise ZeroDivisionError
        result = self._reduced(self.bottom * other, self.top)
        # A denominator without the removed indeterminates cancels completely. To clear it of any
        # but a root of a prime or a lone factor would make it longer.
        for i, relation in self.field.relations:
            if result.bottom.degrees()[i] > 0:
                rest, atom = result.bottom.subs({i: 0}), self.field.ring.gen(i)
                if rest.is_zero():
                    partner = atom ** (relation.degrees()[i] - 1)
                elif i in self.field.roots:
                    partner = 2 * rest - result.bottom
                else:
                    continue
                cleared = self.field.reduce(result.bottom * partner)
                result = self._reduced(result.top * partner, cleared)
        return result

    def __pow__(self, exponent: int) -> Ratio:
        if exponent < 0:
            return (1 / self) ** -exponent
        if exponent < 2:
            return self if exponent else Ratio(self.field, self.field.one, self.field.one)
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half
