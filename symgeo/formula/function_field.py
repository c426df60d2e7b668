"""Exact calculus on expressions, as FLINT polynomials in their sines, cosines and roots."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, reduce
from typing import Any

import sympy

from symgeo.errors import LimitExceeded
from symgeo.formula.compiled import derivative
from symgeo.formula.rational import (
    Factors,
    FlintPolynomial,
    Number,
    Ratio,
    RationalFunctions,
    indeterminates,
)

MAX_ROOT = 100
"""A root of a higher order, as in x^0.123456, is an indeterminate that obeys no relation."""
MAX_DEGREE = 20_000
"""The highest degree of a polynomial, beyond which FLINT's gcd takes seconds."""
MAX_FACTORED = 200, 2_000
"""The highest degree and the most terms of a polynomial that is split into irreducible factors."""
TERM_WORK = 10_000
"""Writing one term in SymPy takes as long as this many products of terms."""
FACTOR_WORK = 100
"""For each term, a factorisation is charged as this many products of terms."""
COMPACT_WORK = 8e7
"""The products of terms allowed: a few seconds, and eight times what Kerr's metric needs."""

_CIRCULAR, _HYPERBOLIC = (sympy.sin, sympy.cos), (sympy.sinh, sympy.cosh)
_QUOTIENTS: dict[Any, tuple[tuple[Any, ...], tuple[int, ...]]] = {
    getattr(sympy, name + suffix): (family, powers)
    for suffix, family in (("", _CIRCULAR), ("h", _HYPERBOLIC))
    for name, powers in zip(
        ("sin", "cos", "tan", "cot", "csc", "sec"),
        ((1, 0), (0, 1), (1, -1), (-1, 1), (-1, 0), (0, -1)),
        strict=True,
    )
} | {sympy.exp: ((sympy.exp,), (1,))}
"""For each function, its family of basic functions and the power of each in it."""
SplitAngles = dict[tuple[tuple[Any, ...], sympy.Expr], list[tuple[sympy.Rational, sympy.Expr]]]
"""For each family and angle, the multiples of terms whose sum the angle is."""


class TooLarge(LimitExceeded):
    """An exact computation has used up its allowance of work."""


class Functions(RationalFunctions):
    """The field that expressions generate with their first two derivatives.

    The addition theorems reduce sines, cosines and exponentials to those of a few base angles.
    Every numerator is reduced modulo sin² + cos² = 1 and the powers of roots, so zero is
    recognised without ``simplify``. ``work`` limits the products of terms that may be formed.

    >>> t = sympy.Symbol("t")
    >>> field = Functions([sympy.sin(2 * t), sympy.tan(t)], [t])
    >>> field.to_sympy(field.derivative(field(sympy.sin(2 * t) * sympy.tan(t)), t))
    4*sin(t)*cos(t)
    """

    max_multiple = 100
    """An angle that is a higher multiple of another than this counts as an angle of its own."""

    def __init__(
        self,
        expressions: Iterable[sympy.Expr],
        variables: Sequence[sympy.Symbol],
        work: float = 3e8,
        sphere: sympy.Expr | None = None,
    ) -> None:
        """``sphere`` is the square of the first variable, if the later ones determine it."""
        self._work = self._allowance = work
        self._known: dict[Any, Number] = {}
        self._slope = cache(lambda i, variable: self(derivative(self.atoms[i], variable)))
        leaves = dict.fromkeys(_leaves([*variables, *expressions, sphere or 0]))
        for _ in range(2):
            inner = (term for leaf in leaves for _, term in _terms(leaf))
            leaves |= dict.fromkeys(_leaves([derivative(f, v) for f in inner for v in variables]))
        self._angles = self._split_angles([leaf for leaf in leaves if leaf.func in _QUOTIENTS])
        self._steps = _base_angles(self._angles, self.max_multiple)
        angles = {(family, step * term): None for (family, term, _), step in self._steps.items()}
        waves = [function(angle) for family, angle in angles for function in family]
        others = [leaf for leaf in [*leaves, *_leaves(waves)] if leaf.func not in _QUOTIENTS]
        # A relation removes the first indeterminate in it, so outer roots come first.
        roots = list(dict.fromkeys(filter(None, map(_root_in, others))))
        roots.sort(key=sympy.count_ops, reverse=True)
        super().__init__([*roots, *waves, *(leaf for leaf in others if not _root_in(leaf))])
        self._circles = []
        for family, angle in angles:
            if len(family) == 2 and all(f(angle).func is f for f in family):
                s, c = (self.atoms.index(function(angle)) for function in family)
                sign = 1 if family is _CIRCULAR else -1
                self._circles.append((s, c, sign))
                pythagoras = self.ring.gen(s) ** 2 + sign * (self.ring.gen(c) ** 2 - 1)
                self.relations.append((s, pythagoras))
        if sphere is not None:
            self._relate(variables[0], 2, sphere)
        for root in reversed(roots):
            self._relate(root, root.exp.q, root.base)

    def _split_angles(self, waves: Sequence[sympy.Expr]) -> SplitAngles:
        """Return the angle of each sine or the like as a sum of multiples of terms."""
        return {(_QUOTIENTS[wave.func][0], wave.args[0]): _terms(wave) for wave in waves}

    def _relate(self, atom: sympy.Expr, power: int, value: sympy.Expr) -> None:
        """Note that a power of an indeterminate equals a polynomial in later ones."""
        known, index = self.lift(self(value)), self.atoms.index(atom)
        if known.bottom.is_one() and not any(known.top.degrees()[: index + 1]):
            self.relations.insert(0, (index, self.ring.gen(index) ** power - known.top))

    def lift(self, value: Number) -> Ratio:
        """Return any element, even a plain number, as a ratio of polynomials."""
        return value if isinstance(value, Ratio) else Ratio(self, self.one * value, self.one)

    @contextmanager
    def allowance(self) -> Iterator[None]:
        """Give one derivation the whole allowance of work, and the next one as much."""
        self._work = self._allowance
        try:
            yield
        finally:
            self._work = self._allowance

    def spend(self, work: int) -> None:
        self._work -= work
        if self._work < 0:
            raise TooLarge("the closed form is too large to derive")

    def reduce(self, polynomial: FlintPolynomial) -> FlintPolynomial:
        degree = int(polynomial.total_degree())
        if degree > MAX_DEGREE:
            raise TooLarge(f"the closed form is too large to derive: it has degree {degree}")
        # Coefficients lengthen with the degree, and so does the division by a relation.
        self.spend(len(polynomial) * (degree**2 // 200))
        return super().reduce(polynomial)

    def expanded(self, polynomial: FlintPolynomial, atoms: Sequence[sympy.Expr] = ()) -> sympy.Expr:
        self.spend(TERM_WORK * len(polynomial))
        return super().expanded(polynomial, atoms)

    def _factor(self, polynomial: FlintPolynomial) -> Factors:
        """Factor a polynomial. In a large one, where that has no time limit, find only powers."""
        if _is_small(polynomial):
            return polynomial.factor()
        content, parts = polynomial.factor_squarefree()
        factors = []
        for part, power in parts:
            number, bases = part.factor() if _is_small(part) else (1, [(part, 1)])
            content *= number**power
            factors += [(base, power * times) for base, times in bases]
        return content, factors

    def __call__(self, expr: Any) -> Number:
        if expr not in self._known:
            self._known[expr] = self._convert(sympy.S(expr))
        return self._known[expr]

    def _convert(self, expr: sympy.Expr) -> Number:
        if expr in self._generators:
            return super().__call__(expr)
        if root := _root_in(expr):
            return self(root) ** expr.exp.p
        if power := _fractional_power(expr):
            return self(expr.base) ** int(expr.exp - power.exp) * self(power)
        if expr.func not in _QUOTIENTS:
            return super().__call__(expr)
        family, powers = _QUOTIENTS[expr.func]
        parts = []
        for multiple, term in self._angles.get((family, expr.args[0])) or _terms(expr):
            step = self._steps[family, term, abs(multiple)]
            unit = [super(Functions, self).__call__(f(step * term)) for f in family]
            if multiple < 0:
                unit[0] = -unit[0] if len(family) == 2 else 1 / unit[0]
            parts += [unit] * int(abs(multiple) / step)
        if len(family) == 1:
            return math.prod(part[0] for part in parts)
        sign = -1 if family is _CIRCULAR else 1
        # The addition theorems, on pairs (sine, cosine).
        s, c = reduce(
            lambda a, b: [a[0] * b[1] + a[1] * b[0], a[1] * b[1] + a[0] * b[0] * sign], parts
        )
        return self.lift(s) ** powers[0] * self.lift(c) ** powers[1]

    def derivative(self, value: Number, variable: sympy.Symbol) -> Number:
        """Return the partial derivative of an element."""
        if not isinstance(value, Ratio) or not value:
            return 0 * value

        def slope(polynomial: FlintPolynomial) -> Number:
            total = self.lift(0)
            for i, degree in enumerate(polynomial.degrees()):
                if degree > 0 and (inner := self._slope(i, variable)):
                    total += Ratio(self, polynomial.derivative(i), self.one) * inner
            return total

        if value.bottom.is_one():
            return slope(value.top)
        reciprocal = Ratio(self, self.one, value.bottom)
        return (slope(value.top) - value * slope(value.bottom)) * reciprocal

    def as_fraction(self, value: Number) -> sympy.Expr:
        """Return an element as it stands, without the cost of factoring it."""
        value = self.lift(value)
        return self.expanded(value.top) / self.expanded(value.bottom)

    def factors(self, value: Ratio) -> Factors:
        """Factor the shortest form. For each angle, either sin² or cos² may be removed."""
        top, bottom = self.reduce(value.top), self.reduce(value.bottom)
        best = min((self._cancelled(top, b) for b in (value.bottom, bottom)), key=_length)
        for s, c, sign in self._circles:
            if any(x.degrees()[c] > 1 for x in (top, bottom)):
                self.spend(sum(len(x) * int(x.degrees()[c]) ** 2 for x in (top, bottom)))
                swap = list(self.ring.gens())
                swap[s], swap[c] = swap[c], swap[s]
                relation = swap[c] ** 2 + sign * swap[s] ** 2 - 1
                turned = [(x.compose(*swap) % relation).compose(*swap) for x in (top, bottom)]
                if _length(trial := self._cancelled(*turned)) < _length(best):
                    best, (top, bottom) = trial, turned
        return best

    def _cancelled(self, top: FlintPolynomial, bottom: FlintPolynomial) -> Factors:
        """Factor a ratio, and write (cos − 1)(cos + 1) and its like as one square."""
        self.spend(FACTOR_WORK * (len(top) + len(bottom)))
        common = top.gcd(bottom)
        content, factors = super().factors(Ratio(self, top / common, bottom / common))
        powers = {str(base): power for base, power in factors}
        bases = {str(base): base for base, _ in factors}
        for s, c, sign in self._circles:
            for this, other in ((c, s), (s, c))[: 2 if sign > 0 else 1]:
                pair = [str(self.ring.gen(this) + k) for k in (-1, 1)]
                a, b = (powers.get(key, 0) for key in pair)
                if a * b > 0:
                    shared, root = min(a, b, key=abs), self.ring.gen(other)
                    powers |= {key: powers[key] - shared for key in pair}
                    powers[str(root)] = powers.get(str(root), 0) + 2 * shared
                    bases[str(root)], content = root, content * (-sign) ** abs(shared)
        return content, [(bases[key], power) for key, power in powers.items() if power]


class CompactFunctions(Functions):
    """A field for results that are read and evaluated, and need not be integrated term by term.

    Expanded, (u − 1000)⁶ and cos(20u) are long sums that cancel, and sin(au + v) doubles every
    product that it enters. This field leaves them as they are.

    >>> u = sympy.Symbol("u")
    >>> field = CompactFunctions([(u - 1000) ** 6], [u])
    >>> field.to_sympy(field.derivative(field((u - 1000) ** 6), u) + 1)
    6*(u - 1000)**5 + 1
    """

    max_multiple = 8

    def __init__(
        self, expressions: Iterable[sympy.Expr], variables: Sequence[sympy.Symbol]
    ) -> None:
        given, self._variables = sympy.Tuple(*expressions), variables
        super().__init__(given, variables, COMPACT_WORK)
        self._centres: list[tuple[int, sympy.Expr]] = []
        """Each variable's index, with a value about which the input takes powers of it."""
        for power in sympy.ordered(given.atoms(sympy.Pow)):
            shift, rest = power.base.as_coeff_Add()
            slope, variable = rest.as_coeff_Mul()
            if shift and variable in variables and power.exp.is_Integer and power.exp > 1:
                self._centres.append((self.atoms.index(variable), -shift / slope))

    def _split_angles(self, waves: Sequence[sympy.Expr]) -> SplitAngles:
        """Keep an angle whole if it has a term of its own: no identity ties it to others."""
        angles = super()._split_angles(waves)
        while True:
            uses = Counter((key[0], term) for key, terms in angles.items() for _, term in terms)
            independent = [
                key
                for key, terms in angles.items()
                if len(terms) > 1
                and any(uses[key[0], term] == 1 and term.has(*self._variables) for _, term in terms)
            ]
            if not independent:
                return angles
            angles |= {key: [(sympy.S.One, key[1])] for key in independent}

    def written(self, factor: FlintPolynomial) -> sympy.Expr:
        """Write a factor in powers of u − c for each centre c that makes it shorter."""
        atoms = list(self.atoms)
        for index, centre in self._centres:
            offset = centre + atoms[index] - self.atoms[index]
            shifted = list(self.ring.gens())
            shifted[index] += self(offset)
            self.spend(len(factor) * int(factor.degrees()[index]) ** 2)
            if len(trial := factor.compose(*shifted)) < len(factor):
                factor, atoms[index] = trial, self.atoms[index] - centre
        return self.expanded(factor, atoms)


def _is_small(polynomial: FlintPolynomial) -> bool:
    return polynomial.total_degree() <= MAX_FACTORED[0] and len(polynomial) <= MAX_FACTORED[1]


def _length(factored: Factors) -> int:
    return sum(len(base) for base, _ in factored[1])


def _root_in(leaf: sympy.Expr) -> sympy.Expr | None:
    """Return the root of which a leaf is a power, unless it is the square root of a prime."""
    fractional = leaf.is_Pow and leaf.exp.is_Rational and leaf.exp.q > 1
    if fractional and leaf.exp.q <= MAX_ROOT and not (leaf.base.is_Integer and leaf.exp.q == 2):
        return sympy.Pow(leaf.base, sympy.Rational(1, leaf.exp.q), evaluate=False)
    return None


def _fractional_power(leaf: sympy.Expr) -> sympy.Expr | None:
    """Return what remains of a power with a long fraction for its exponent, less whole powers."""
    if leaf.is_Pow and leaf.exp.is_Rational and leaf.exp.q > MAX_ROOT:
        return sympy.Pow(leaf.base, leaf.exp % 1, evaluate=False)
    return None


def _terms(leaf: sympy.Expr) -> list[tuple[sympy.Rational, sympy.Expr]]:
    """Split the angle of a sine or the like into multiples of terms. Other leaves stay whole."""
    if leaf.func not in _QUOTIENTS:
        return [(sympy.S.One, leaf)]
    terms = sympy.Add.make_args(sympy.expand_mul(leaf.args[0]))
    return [
        (sympy.sign(term), abs(term)) if term.is_number and term.is_real else term.as_coeff_Mul()
        for term in terms
    ]


def _leaves(expressions: Iterable[sympy.Expr]) -> Iterator[sympy.Expr]:
    """List the indeterminates, with those that lie under their roots."""
    for leaf in (leaf for expr in expressions for leaf in indeterminates(sympy.S(expr))):
        power = _fractional_power(leaf)
        yield power or leaf
        if power or _root_in(leaf):
            yield from _leaves([leaf.base])


def _base_angles(angles: SplitAngles, most: int) -> dict[tuple[Any, ...], sympy.Rational]:
    """Return, by family, term and multiple, the largest step that divides all the multiples."""
    multiples = defaultdict(set)
    for (family, _), terms in angles.items():
        for multiple, term in terms:
            multiples[family, term].add(abs(multiple))
    steps: dict[tuple[Any, ...], sympy.Rational] = {}
    for key, found in multiples.items():
        step = reduce(sympy.Rational.gcd, found)
        steps |= {(*key, m): step if max(found) <= most * step else m for m in sorted(found)}
    return steps
