"""Trace calculus: block matrices whose entries are words in noncommuting letters.

A letter stands for a block of unknown size. A term is a word times a product of traces of
words. Wick's theorem averages over Gaussian letters and leaves a polynomial in the sizes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from symgeo._core import UNITS, Field
from symgeo.formula import Number

TRANSPOSE, CONJUGATE, ADJOINT = 1, 2, 3
SCALAR = -1
"""The row and the column of a term that is a number rather than a block."""

Word = tuple[int, ...]
"""Letters, each 4·(its index) + the flips applied. As a trace, (~b,) is the size of block b."""
Traces = tuple[Word, ...]
Key = tuple[int, int, Word, Traces]
"""A term: the row and column of its block, its word, and the traces that multiply it."""
Combination = dict[int, Number]
"""The coefficient of each free letter in a linear combination."""


@dataclass(frozen=True)
class Letter:
    """The block (row, column) of the matrix called ``name``."""

    name: str
    row: int
    column: int
    combination: Combination
    """The letter as a combination of free letters, whose entries are independent."""


class Alphabet:
    """The letters in use over one field, their symmetries and their Gaussian averages.

    Over ℝ and ℍ the only flip is the adjoint, and a trace means its real part.
    """

    def __init__(self, field: Field) -> None:
        self.units = UNITS[field]
        self.flips = ADJOINT if field == "complex" else TRANSPOSE
        self.letters: list[Letter] = []
        self._normal: list[tuple[int, int]] = []
        self._cycles: dict[Word, tuple[int, Word]] = {}
        self._covariances: dict[tuple[int, int], list[tuple[bool, Number]]] = {}

    def add(self, name: str, row: int, column: int, combination: Combination | None = None) -> int:
        """Add a letter, free or a combination of others, and note which flips change its sign."""
        first = 4 * len(self.letters)
        self.letters.append(Letter(name, row, column, combination or {first: 1}))
        variants = [self.in_free_letters(first + flip) for flip in range(4)]
        for variant in variants:
            ratios = (proportion(variant, other) for other in variants)
            flip, sign = next((flip, sign) for flip, sign in enumerate(ratios) if sign)
            self._normal.append((-1 if sign - 1 else 1, first + flip))
        return first

    def in_free_letters(self, letter: int) -> Combination:
        """Return a letter, with its flips, in free letters."""
        flip = letter & self.flips
        return {free ^ flip: c for free, c in self.letters[letter >> 2].combination.items()}

    def flip(self, word: Word, flip: int) -> tuple[int, Word]:
        """Transpose or conjugate a word, or both. Return a sign and the new word."""
        flip &= self.flips
        sign, letters = 1, []
        for letter in reversed(word) if flip & TRANSPOSE else word:
            factor, letter = self._normal[letter ^ flip]
            sign *= factor
            letters.append(letter)
        return sign, tuple(letters)

    def cycle(self, word: Word, block: int) -> tuple[int, Word]:
        """Return the normal form of a trace, and its sign: 0 if the trace vanishes."""
        if not word:
            return 1, (~block,)
        if word not in self._cycles:
            forms = {
                (form[i:] + form[:i], sign)
                for sign, form in ((1, word), self.flip(word, TRANSPOSE))
                for i in range(len(word))
            }
            least, sign = min(forms)
            self._cycles[word] = (0 if (least, -sign) in forms else sign), least
        return self._cycles[word]

    def flip_term(self, word: Word, traces: Traces, flip: int) -> tuple[int, Word, Traces]:
        """Flip a word together with the traces that multiply it."""
        if not flip:
            return 1, word, traces
        sign, word = self.flip(word, flip)
        if not (traces and flip & self.flips & CONJUGATE):
            return sign, word, traces
        conjugates = []
        for trace in traces:
            if trace[0] >= 0:
                first, trace = self.flip(trace, CONJUGATE)
                second, trace = self.cycle(trace, SCALAR)
                sign *= first * second
            conjugates.append(trace)
        return sign, word, tuple(sorted(conjugates))

    def _covariance(self, a: int, b: int) -> list[tuple[bool, Number]]:
        """Return the weights with which two letters pair as G with Gᵀ (True) or G with G."""
        if (a, b) not in self._covariances:
            weights: dict[bool, Number] = defaultdict(int)
            for x, first in self.in_free_letters(a).items():
                for y, second in self.in_free_letters(b).items():
                    if (x ^ y) & ~TRANSPOSE == self.flips & CONJUGATE:
                        weights[bool((x ^ y) & TRANSPOSE)] += first * second
            self._covariances[a, b] = [item for item in weights.items() if item[1]]
        return self._covariances[a, b]

    def _block(self, letter: int, last: bool) -> int:
        found = self.letters[letter >> 2]
        return found.column if last != bool(letter & TRANSPOSE) else found.row

    def pairings(self, word: Word, traces: Traces, name: str) -> Iterator[tuple[Any, Word, Traces]]:
        """Average out the first letter called ``name``, against each of its partners in turn."""
        strands = [word, *traces]
        (s, i), *partners = (
            (s, i)
            for s, strand in enumerate(strands)
            for i, letter in enumerate(strand)
            if letter >= 0 and self.letters[letter >> 2].name == name
        )
        before, letter, after = strands[s][:i], strands[s][i], strands[s][i + 1 :]
        for t, j in partners:
            untouched = [strand for r, strand in enumerate(strands) if r and r not in (s, t)]
            for nested, weight in self._covariance(letter, strands[t][j]):
                loops = []
                if s == t:
                    middle, tail = strands[s][i + 1 : j], strands[s][j + 1 :]
                else:
                    middle, tail = strands[t][j + 1 :] + strands[t][:j], after
                # Over ℍ: E[G M G*] = 4 Re tr M, E[G M G] = −2M*, E[G Re tr(M G*)] = M.
                if s == t and nested:
                    weight *= self.units
                    loops.append((middle, self._block(letter, last=True)))
                    middle = ()
                elif self.units == 2:
                    weight *= 2
                elif s == t:
                    weight *= 2 - self.units
                if not nested:
                    sign, middle = self.flip(middle, TRANSPOSE)
                    weight *= sign
                joined = before + middle + tail
                if s:
                    loops.append((joined, self._block(letter, last=False)))
                cycles = [self.cycle(*loop) for loop in loops]
                for sign, _ in cycles:
                    weight *= sign
                if weight:
                    closed = tuple(sorted(untouched + [cycle for _, cycle in cycles]))
                    yield weight, (word if s else joined), closed


def proportion(a: Combination, b: Combination) -> Number:
    """Return c with a = c·b, or 0 if there is none."""
    if a.keys() != b.keys():
        return 0
    first = next(iter(a))
    if any(a[key] * b[first] - a[first] * b[key] for key in a):
        return 0
    return a[first] / b[first]


class Words:
    """A sparse block matrix of words, or a scalar made of traces. ``@`` multiplies matrices."""

    __slots__ = ("alphabet", "terms")

    def __init__(self, alphabet: Alphabet, terms: Iterable[tuple[Key, Number]] = ()) -> None:
        total: dict[Key, Number] = {}
        for key, c in terms:
            total[key] = total[key] + c if key in total else c
        self.alphabet = alphabet
        self.terms = {key: c for key, c in total.items() if c}

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Words) -> Words:
        return Words(self.alphabet, [*self.terms.items(), *other.terms.items()])

    def __neg__(self) -> Words:
        return self * -1

    def __sub__(self, other: Words) -> Words:
        return self + -other

    def __mul__(self, factor: Words | Number) -> Words:
        """Multiply by a number, or by a scalar on the right."""
        if not isinstance(factor, Words):
            return Words(self.alphabet, ((key, c * factor) for key, c in self.terms.items()))
        return Words(
            self.alphabet,
            (
                ((i, j, word, _merged(traces, more)), c * d)
                for (i, j, word, traces), c in self.terms.items()
                for (_, _, _, more), d in factor.terms.items()
            ),
        )

    def __truediv__(self, divisor: Number) -> Words:
        return Words(self.alphabet, ((key, c / divisor) for key, c in self.terms.items()))

    def __matmul__(self, other: Words) -> Words:
        rows = defaultdict(list)
        for (j, k, ending, more), d in other.terms.items():
            rows[j].append((k, ending, more, d))
        return Words(
            self.alphabet,
            (
                ((i, k, word + ending, _merged(traces, more)), c * d)
                for (i, j, word, traces), c in self.terms.items()
                for k, ending, more, d in rows.get(j, ())
            ),
        )

    def flip(self, flip: int) -> Words:
        """Return the transpose, the conjugate or the adjoint."""
        terms = []
        for (i, j, word, traces), c in self.terms.items():
            sign, word, traces = self.alphabet.flip_term(word, traces, flip)
            place = (j, i) if flip & TRANSPOSE else (i, j)
            terms.append(((*place, word, traces), c * sign))
        return Words(self.alphabet, terms)

    def trace_with(self, other: Words) -> Words:
        """Return tr(self·other), without forming the product."""
        blocks = defaultdict(list)
        for (j, i, ending, more), d in other.terms.items():
            blocks[i, j].append((ending, more, d))
        terms = []
        for (i, j, word, traces), c in self.terms.items():
            for ending, more, d in blocks.get((i, j), ()):
                sign, cycle = self.alphabet.cycle(word + ending, i)
                closed = tuple(sorted((*traces, *more, cycle)))
                terms.append(((SCALAR, SCALAR, (), closed), c * d * sign))
        return Words(self.alphabet, terms)

    def real_part(self) -> Words:
        """Return the real part of a scalar."""
        return (self + self.flip(CONJUGATE)) / 2 if self.alphabet.units == 2 else self

    def dot(self, other: Words) -> Number:
        """Return the sum of the products of like coefficients."""
        return sum(self.terms[key] * other.terms[key] for key in self.terms.keys() & other.terms)

    def average(self, name: str) -> Words:
        """Return the mean over the Gaussian letters called ``name``, by Wick's theorem."""
        alphabet = self.alphabet
        named = {i for i, letter in enumerate(alphabet.letters) if letter.name == name}
        done, pending = [], self
        while pending:
            paired = []
            for (i, j, word, traces), c in pending.terms.items():
                if named.isdisjoint(x >> 2 for strand in (word, *traces) for x in strand):
                    done.append(((i, j, word, traces), c))
                    continue
                for weight, rest, closed in alphabet.pairings(word, traces, name):
                    paired.append(((i, j, rest, closed), c * weight))
            pending = Words(alphabet, paired)
        return Words(alphabet, done)


def _merged(first: Traces, second: Traces) -> Traces:
    return tuple(sorted(first + second)) if first and second else first or second
