"""From blocks at the base point to matrix formulas that hold at every point X."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from itertools import product
from operator import itemgetter, mul
from typing import Any

import sympy

from symgeo._core import Space
from symgeo.formula import Number
from symgeo.manifolds.orbits.symbolic.blocks import BlockGeometry, Blocks
from symgeo.manifolds.orbits.symbolic.words import (
    ADJOINT,
    CONJUGATE,
    SCALAR,
    TRANSPOSE,
    Word,
    Words,
)

Factor = tuple[str, bool]
"""The name of a matrix, and whether its adjoint is meant."""
Product = tuple[Factor, ...]
Monomial = tuple[Product | None, tuple[Product, ...]]
"""A product of matrices (None in a scalar), times the real part of a product of traces."""

X: Factor = ("X", False)
X_STAR: Factor = ("X", True)


def is_short(space: Space, blocks: Blocks) -> bool:
    """Say whether the point alone, without its spectral parts, expresses the tensors."""
    return len(blocks.entries) <= (2 if space.conjugates else 1) or (0, 1) in blocks.entries


def matrix_formula(geometry: BlockGeometry, value: Words, scalar: bool) -> sympy.Expr:
    """Return a tensor as a SymPy expression in X and the tangent vectors."""
    value = geometry.with_sizes(value)
    terms = (_shortest if is_short(geometry.space, geometry.blocks) else _in_parts)(geometry, value)
    notation = _Notation(geometry)
    grouped: dict[Product | None, list[sympy.Expr]] = defaultdict(list)
    for monomial, c in terms:
        word, factor = notation.scalars(*monomial)
        grouped[word].append(geometry.numbers.to_sympy(c) * factor)
    sums = {word: sympy.Add(*parts) for word, parts in grouped.items()}
    if scalar:
        return sums.get(None, sympy.S.Zero).xreplace(notation.traces)
    return notation.nested({word: c for word, c in sums.items() if c != 0 and word is not None})


def spectral_parts(space: Space, blocks: Blocks) -> dict[str, sympy.Expr]:
    """Return the distinct values of X, by the name of the matrix that each multiplies."""
    letter = "P" if space.conjugates else "X"
    return {f"{letter}_{i}": value for i, value in enumerate(blocks.entries.values(), 1)}


def inner_product(geometry: BlockGeometry, a: str, b: str) -> sympy.Expr:
    """Return the inner product of two named vectors, as `matrix_formula` would write it."""
    if is_short(geometry.space, geometry.blocks):
        return matrix_formula(geometry, geometry.inner(*map(geometry.vector, (a, b))), scalar=True)
    notation = _Notation(geometry)
    return notation.traces[notation.trace(((a, not geometry.space.conjugates), (b, False)))]


def definitions(geometry: BlockGeometry) -> list[tuple[sympy.Expr, sympy.Expr]]:
    """Return the spectral parts of X that `matrix_formula` uses, as Lagrange polynomials."""
    if is_short(geometry.space, geometry.blocks):
        return []
    notation, blocks = _Notation(geometry), geometry.blocks
    x, values = notation.matrix(X), list(blocks.entries.values())
    rows, columns = map(sympy.Identity, geometry.space.sizes)
    found = []
    for i, value in enumerate(values, 1):
        others = [other for other in values if other != value]
        if geometry.space.conjugates:
            scale = math.prod(value - other for other in others)
            factors = [sympy.MatAdd(x, -other * rows) if other != 0 else x for other in others]
            found.append((f"P_{i}", sympy.MatMul(1 / scale, *factors)))
            continue
        scale = value * math.prod(value**2 - other**2 for other in others)
        factors = [
            sympy.MatAdd(notation.matrix(X_STAR) * x, -(other**2) * columns) for other in others
        ]
        part, star = (notation.matrix((f"X_{i}", flag)) for flag in (False, True))
        found.append((f"X_{i}", sympy.MatMul(1 / scale, x, *factors)))
        found += [(f"P_{i}", part * star), (f"Q_{i}", star * part)]
    for letter, whole in (("P", rows), ("Q", columns)):
        parts = (-notation.matrix((f"{letter}_{i + 1}", False)) for i in range(len(values)))
        found.append((f"{letter}_0", sympy.MatAdd(whole, *parts)))
    return [(notation.matrix((name, False)), expr) for name, expr in found]


def _shortest(geometry: BlockGeometry, target: Words) -> list[tuple[Monomial, Number]]:
    """Write a tensor in the shortest products of X and the vectors that span it.

    No relation such as X*X = I is declared: each candidate is expanded in blocks, where the
    relations hold by themselves, and elimination finds the combination.
    """
    alphabet = geometry.alphabet

    def names(word: Word) -> tuple[str, ...]:
        return tuple(alphabet.letters[letter >> 2].name for letter in word)

    @cache
    def expand(word: Product) -> Words:
        if not word:
            return geometry.matrix({(i, i): 1 for i in range(len(geometry.blocks.sizes))})
        if len(word) > 1:
            return expand(word[:-1]) @ expand(word[-1:])
        ((name, star),) = word
        matrix = geometry.point if name == "X" else geometry.vector(name)
        return matrix.flip(ADJOINT) if star else matrix

    def evaluate(word: Product | None, traces: tuple[Product, ...]) -> Words:
        factors = [expand(trace[:-1]).trace_with(expand(trace[-1:])) for trace in traces]
        scalar = [reduce(mul, factors).real_part()] if factors else []
        return geometry.with_sizes(reduce(mul, scalar if word is None else [expand(word), *scalar]))

    plain = geometry.space.conjugates
    skeletons = {
        (None if i == SCALAR else names(word), tuple(map(names, traces)))
        for i, _, word, traces in target.terms
    }
    candidates: set[Any] = {
        (word, tuple(traces))
        for opened, closed in skeletons
        for word, *traces in product(
            [None] if opened is None else _products(opened, plain, cyclic=False),
            *(_products(cycle, plain, cyclic=True) for cycle in closed),
        )
    }
    pivots: list[tuple[Any, Words, dict[Monomial, Number]]] = []
    found: dict[Monomial, Number] = defaultdict(int)
    for monomial in sorted(candidates, key=_simplicity):
        if not target:
            break
        row, recipe = evaluate(*monomial), defaultdict(int, {monomial: geometry.numbers(1)})
        for pivot in pivots:
            row = _eliminate(row, recipe, *pivot)
        if row:
            pivots.append((min(row.terms), row, recipe))
            target = _eliminate(target, found, *pivots[-1])
    assert not target, "every invariant tensor is a combination of the candidates"
    return [(monomial, -c) for monomial, c in found.items() if c]


def _eliminate(
    row: Words, recipe: dict[Any, Number], key: Any, pivot: Words, pivot_recipe: dict[Any, Number]
) -> Words:
    """Clear one term from a row, and record the same subtraction in the row's recipe."""
    if key not in row.terms:
        return row
    factor = row.terms[key] / pivot.terms[key]
    for monomial, c in pivot_recipe.items():
        recipe[monomial] -= c * factor
    return row - pivot * factor


def _simplicity(monomial: Monomial) -> tuple[Any, ...]:
    word, traces = monomial[0] or (), monomial[1]
    length = sum(map(len, (word, *traces)))
    return length, len(traces), [name != "X" for name, _ in word], word, traces


def _products(names: Sequence[str], plain: bool, cyclic: bool) -> Iterator[Product]:
    """List the ways to join vectors with X so that the shapes agree.

    If ``plain``, every matrix is its own adjoint up to sign.
    """
    for stars in product([False] if plain else [False, True], repeat=len(names)):
        if cyclic and not plain and not stars[0]:
            continue
        # A joint depends on whether its neighbours meet it with the columns of a point.
        ends = [not star for star in stars]
        sides = (ends, stars[1:] + stars[:1]) if cyclic else ([False, *ends], [*stars, True])
        choices = [[(), (X,)] if plain else _JOINTS[joint] for joint in zip(*sides, strict=True)]
        for links in product(*choices):
            word = () if cyclic else links[0]
            for name, star, link in zip(names, stars, links[not cyclic :], strict=True):
                word += ((name, star), *link)
            yield word


_JOINTS: dict[tuple[bool, bool], list[Product]] = {
    (False, False): [(), (X, X_STAR)],
    (False, True): [(X,)],
    (True, False): [(X_STAR,)],
    (True, True): [(), (X_STAR, X)],
}


def _in_parts(geometry: BlockGeometry, value: Words) -> list[tuple[Monomial, Number]]:
    """Write each block by flanking its vector with the spectral parts of X."""
    space, count = geometry.space, len(geometry.blocks.entries)

    def link(block: int, before: bool, after: bool) -> Factor:
        index = block + 1 if block < count else 0
        if space.conjugates or before == after:
            return f"{'Q' if after and not space.conjugates else 'P'}_{index}", False
        return f"X_{index}", before

    def flanked(word: Word, last: int | None) -> Product:
        factors: list[Factor] = []
        blocks, stars = [], []
        for code in word:
            letter = geometry.alphabet.letters[code >> 2]
            blocks.append(letter.column if code & TRANSPOSE else letter.row)
            flip = CONJUGATE if space.symmetry == "symmetric" else TRANSPOSE
            stars.append(bool(code & flip) and not space.conjugates)
            factors.append((letter.name, stars[-1]))
        ends = [not stars[-1] if last is None else False, *(not star for star in stars)]
        joined: list[Factor] = []
        for block, end, factor in zip(blocks, ends, factors, strict=False):
            joined += [link(block, end, factor[1]), factor]
        return tuple(joined if last is None else [*joined, link(last, ends[-1], True)])

    return [
        ((None if i == SCALAR else flanked(word, j), tuple(flanked(t, None) for t in traces)), c)
        for (i, j, word, traces), c in value.terms.items()
    ]


class _Notation:
    """SymPy's side of a formula. Traces stay plain symbols until the algebra is done."""

    def __init__(self, geometry: BlockGeometry) -> None:
        self.space = geometry.space
        self.traces: dict[sympy.Symbol, sympy.Expr] = {}
        self._known: dict[Factor, sympy.Expr] = {}
        self._radius2 = sum(value**2 for value in geometry.blocks.entries.values())

    def matrix(self, factor: Factor) -> sympy.Expr:
        if factor not in self._known:
            name, star = factor
            rows, columns = self.space.sizes
            shape = {"P": (rows, rows), "Q": (columns, columns)}.get(name[0], (rows, columns))
            symbol = sympy.MatrixSymbol(name, *shape)
            flipped = sympy.Transpose if self.space.field == "real" else sympy.Adjoint
            self._known[factor] = flipped(symbol) if star else symbol
        return self._known[factor]

    def trace(self, *words: Product) -> sympy.Symbol:
        symbol = sympy.Symbol(f"tr{words}")
        if symbol not in self.traces:
            trace = sympy.Mul(*(sympy.Trace(sympy.MatMul(*map(self.matrix, w))) for w in words))
            real = self.space.field == "real"
            self.traces[symbol] = trace if real else sympy.re(trace, evaluate=False)
        return symbol

    def scalars(
        self, word: Product | None, traces: tuple[Product, ...]
    ) -> tuple[Product | None, sympy.Expr]:
        """Split off a monomial's scalar factor. Between vectors, each aᵀb is a scalar too."""
        if self.space.field == "complex" and traces:
            return word, self.trace(*traces)
        if self.space.columns is not None:
            return word, math.prod(map(self.trace, traces))
        names = [name for strand in (word[1:] if word else (), *traces) for name, _ in strand]
        factor = sympy.S.One
        for a, b in map(sorted, zip(names[::2], names[1::2], strict=True)):
            factor *= (
                self.trace(((a, True), (b, False))) if b != "X" else self._radius2 * int(a == b)
            )
        return word and word[:1], factor

    def nested(self, terms: dict[Product, sympy.Expr]) -> sympy.Expr:
        """Return a sum of products, with common leading factors taken out."""
        if not terms:
            return sympy.ZeroMatrix(*self.space.sizes)
        branches: dict[Product, dict[Product, sympy.Expr]] = defaultdict(dict)
        for word, c in sorted(terms.items(), key=itemgetter(0)):
            branches[word[:1] if len(word) > 1 else word + word][word] = c
        summands = []
        for branch in branches.values():
            (word, c), *others = branch.items()
            if others:
                c = _common_factor(list(branch.values()))
                rest = self.nested({word[1:]: d / c for word, d in branch.items()})
                rest_factors = rest.args if rest.is_MatMul else (rest,)
                factors = [self.matrix(word[0]), *rest_factors]
            else:
                factors = list(map(self.matrix, word)) or [sympy.Identity(self.space.rows)]
            factors = [c.xreplace(self.traces), *factors] if c != 1 else factors
            summands.append(sympy.MatMul(*factors) if len(factors) > 1 else factors[0])
        return sympy.MatAdd(*summands) if len(summands) > 1 else summands[0]


def _common_factor(coefficients: list[sympy.Expr]) -> sympy.Expr:
    """Return what the coefficients share if they differ only by numbers, and otherwise 1."""
    numbers, rests = zip(*(c.as_coeff_Mul() for c in coefficients), strict=True)
    if len(set(rests)) > 1:
        return sympy.S.One
    return sympy.sign(numbers[0]) * reduce(sympy.Rational.gcd, numbers) * rests[0]
