"""A claimed asymptotic series, as a common factor and the coefficients of its terms."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import sympy
from flint import acb, arb, ctx

from symgeo._core import Real
from symgeo.errors import LimitExceeded, SymgeoError, require_numbers
from symgeo.formula import Exact, Formula, exact, from_mpmath, require_expandable, to_digits
from symgeo.risk.verdict import Power

MAX_TERMS = 72
"""The most coefficients from a claim's first term to its last, zeros included."""
HUGE = 1e100
"""A number with more decades than this, up or down, counts as infinite or as zero."""


class Monomial(NamedTuple):
    """tᵖ·(log x)ᵏ, where the small quantity t is x or 1/x."""

    power: sympy.Number
    log: int

    @property
    def rank(self) -> tuple[sympy.Number, int]:
        """A key that sorts the most significant term first."""
        return self.power, -self.log


Coefficients = dict[Monomial, sympy.Expr]


class Claim:
    """A sum of terms in x, times a common factor. ``sign`` is 1 at 0, and −1 at infinity."""

    def __init__(self, claim: Formula | Exact, x: sympy.Symbol, sign: int) -> None:
        expr = in_variable(claim, "claim", x)
        self.x, self.sign, self.rounded = x, sign, expr.has(sympy.Float)
        self.factor, self._coefficients = _split(exact(expr, "claim"), x, sign)
        self._known: dict[Monomial, tuple[int, acb]] = {}
        values = {term: self.coefficient(term) for term in self._coefficients}
        self._decades = {term: decades(c) for term, c in values.items() if not c.is_zero()}
        if not self._decades:
            raise SymgeoError("claim must not be zero", argument="claim")
        stated = sorted(self._decades, key=lambda term: term.rank)
        self.first, self.last = stated[0], stated[-1]
        self.step, self.logs = spacing(stated), max(term.log for term in stated)
        if ((self.last.power - self.first.power) / self.step + 1) * (self.logs + 1) > MAX_TERMS:
            reason = f"claim needs more than the limit of {MAX_TERMS} fitted coefficients"
            raise LimitExceeded(reason, argument="claim")
        self.terms = self.between(self.first.power, self.last.power, self.step)

    def between(
        self, first: sympy.Number, last: sympy.Number, step: sympy.Number
    ) -> list[Monomial]:
        """Return the terms with evenly spaced powers, each with the claim's logarithms."""
        powers = (first + j * step for j in range(int((last - first) / step) + 1))
        return [Monomial(power, log) for power in powers for log in range(self.logs, -1, -1)]

    def coefficient(self, term: Monomial) -> acb:
        """Return what is claimed for any term, to FLINT's current precision."""
        if term not in self._coefficients:
            return acb(0)
        if self._known.get(term, (0,))[0] < ctx.prec:
            digits = ctx.dps + 5
            value = to_digits(self._coefficients[term], {}, digits)
            self._known[term] = ctx.prec, ball(value, digits)
        return self._known[term][1]

    @property
    def scale(self) -> float:
        """The decades of 1/t past which the first term is the largest, if that is past t = 1."""
        first, size = self.first, self._decades[self.first]
        crossings = [
            (other - size) / float(term.power - first.power)
            for term, other in self._decades.items()
            if term.power > first.power
        ]
        return max([0.0, *crossings])

    def cancelled(self, depth: int) -> int:
        """Return the digits by which the last term lies below the largest, at t = 10^−depth."""
        sizes = (s + depth * float(self.last.power - t.power) for t, s in self._decades.items())
        return math.ceil(max(sizes) - self._decades[self.last])

    def value(self, term: Monomial, x: arb) -> arb:
        """Return a term without its coefficient."""
        power = sympy.Rational(term.power) * self.sign
        value = x**power.p if power.q == 1 else x ** (arb(power.p) / power.q)
        return value * x.log() ** term.log if term.log else value

    def key(self, term: Monomial) -> Power:
        """Return a term as a verdict names it: the power of x, with that of any logarithm."""
        power = self.sign * term.power
        power = int(power) if power.is_Integer else power if power.is_Rational else float(power)
        return (power, term.log) if term.log else power


def spacing(terms: Iterable[Monomial]) -> sympy.Rational:
    """Return the largest step, of the form 1/n, between rational powers that meets them all."""
    first, *others = (term.power for term in terms)
    return sympy.Rational(1, math.lcm(*((power - first).q for power in others)))


def ball(value: Real, digits: int) -> acb:
    """Return an mpmath number that is right to so many digits as a ball."""
    centre = from_mpmath(value)
    radius = arb(0, (abs(centre) * arb(10) ** -digits).upper())
    return centre + acb(radius, 0 if centre.imag.is_zero() else radius)


def decades(value: acb | arb) -> float:
    """Return the common logarithm of a size, within ±`HUGE`."""
    size = abs(value.mid())
    return -HUGE if size.is_zero() else max(-HUGE, min(float(size.log()) / math.log(10), HUGE))


def in_variable(value: Formula | Exact, name: str, x: sympy.Symbol) -> sympy.Expr:
    """Return an expression in x, which stands for any symbol of its name."""
    expr = Formula(value).expr
    require_numbers(value, {symbol.name for symbol in expr.free_symbols} - {x.name}, name)
    if expr.has(sympy.Order):
        raise SymgeoError(f"{name} must have no O-term; drop it with removeO()", argument=name)
    return expr.xreplace(dict.fromkeys(expr.free_symbols, x))


def _split(claim: sympy.Expr, x: sympy.Symbol, sign: int) -> tuple[sympy.Expr, Coefficients]:
    """Return a claim's common factor, and the coefficient of each term."""
    require_expandable(claim, "claim")
    factors = set()
    terms: Coefficients = defaultdict(lambda: sympy.S.Zero)
    for term in sympy.Add.make_args(sympy.expand(claim)):
        coefficient, rest = term.as_independent(x, as_Add=False)
        power, log, factor = sympy.S.Zero, 0, sympy.S.One
        for part in sympy.Mul.make_args(rest):
            base, exponent = part.as_base_exp()
            if base == x and exponent.is_Rational:
                power += exponent
            elif base == sympy.log(x) and exponent.is_Integer:
                log += int(exponent)
            else:
                factor *= part
        factors.add(factor)
        terms[Monomial(sign * power, log)] += coefficient
    if len(factors) > 1:
        reason = f"claim must be a sum of powers of {x} and log({x}), times one common factor"
        raise SymgeoError(reason, argument="claim")
    # The lowest power of 1/log x joins the common factor.
    lowest = min(0, *(term.log for term in terms))
    shifted = {term._replace(log=term.log - lowest): c for term, c in terms.items()}
    return factors.pop() * sympy.log(x) ** lowest, shifted
