"""The geometry of an orbit whose base point is made of scalar blocks, in symbolic sizes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import sympy

from symgeo._core import Space
from symgeo.formula import Number, RationalFunctions
from symgeo.manifolds.curvature import LieGenerator, OrbitGeometry, act
from symgeo.manifolds.orbits.symbolic.words import ADJOINT, TRANSPOSE, Alphabet, Words, proportion

Template = dict[tuple[int, int], list[tuple[int, int, int, Number]]]
"""A linear map on block matrices: where each block goes, with what flips and what factor."""


@dataclass(frozen=True)
class Blocks:
    """A base point: the size of each block, and the multiples of I that it holds."""

    sizes: tuple[sympy.Expr, ...]
    rows: tuple[int, ...]
    columns: tuple[int, ...]
    entries: dict[tuple[int, int], sympy.Expr]

    @classmethod
    def diagonal(cls, space: Space, values: Sequence[Any], counts: Sequence[Any]) -> Blocks:
        """Return a diagonal point. Eigenvalues fill it; singular values may leave kernels."""
        groups: dict[sympy.Expr, sympy.Expr] = defaultdict(int)
        for value, count in zip(map(sympy.expand, values), counts, strict=True):
            if count != 0 and (space.conjugates or value != 0):
                groups[value] += count
        sizes = list(map(sympy.S, groups.values()))
        sides = []
        for length in space.sizes[: 1 if space.symmetry else 2]:
            sides.append(tuple(range(len(groups))))
            if (kernel := sympy.expand(length - sum(groups.values()))) != 0:
                sides[-1] += (len(sizes),)
                sizes.append(kernel)
        entries = {(i, i): value for i, value in enumerate(groups)}
        return cls(tuple(sizes), sides[0], sides[-1], entries)

    @classmethod
    def symplectic(cls, half: sympy.Expr) -> Blocks:
        """Return [[0, −I], [I, 0]]."""
        return cls((half, half), (0, 1), (0, 1), {(0, 1): -sympy.S.One, (1, 0): sympy.S.One})


class BlockGeometry(OrbitGeometry):
    """An orbit of the unitary group of a field, in trace calculus.

    The group acts by congruence where the space has a symmetry, and otherwise from the left or,
    if ``two_sided``, from both sides. If ``special``, the point is unitary and the group has
    determinant one.
    """

    def __init__(self, space: Space, blocks: Blocks, two_sided: bool, special: bool) -> None:
        self.space, self.blocks, self.two_sided, self.special = space, blocks, two_sided, special
        self.numbers = RationalFunctions([*space.sizes, *blocks.sizes, *blocks.entries.values()])
        self.alphabet = Alphabet(space.field)
        self.point = self.matrix(blocks.entries)
        self._mirror = ADJOINT if space.conjugates else TRANSPOSE
        self._places = list(product(blocks.rows, blocks.columns))
        templates: list[Template] = [{}, {}, {}]
        self._left, self._right, self._projector = templates
        for place in self._places:
            generator = self._solve(self._free("z", [place]))
            images = (*generator, act(generator, self.point))
            for template, image in zip(templates, images, strict=True):
                terms = image.terms.items() if image else ()
                template[place] = [(i, j, word[0] & 3, c) for (i, j, word, _), c in terms]
        self._vectors: dict[str, Words] = {}
        self._depth = 0

    def matrix(self, entries: dict[tuple[int, int], Any]) -> Words:
        """Return a matrix of scalar blocks."""
        terms = (((i, j, (), ()), self.numbers(value)) for (i, j), value in entries.items())
        return Words(self.alphabet, terms)

    def _free(self, name: str, places: list[tuple[int, int]]) -> Words:
        """Return an ambient vector with a new free letter in each of the given places."""
        one = self.numbers(1)
        letters = (((i, j, (self.alphabet.add(name, i, j),), ()), one) for i, j in places)
        z = Words(self.alphabet, letters)
        return (z + z.flip(self._mirror) * self.space.sign) / 2 if self.space.symmetry else z

    def _moment(self, z: Words) -> LieGenerator:
        """Apply the adjoint of the map from generators to velocities, up to a factor."""
        left = z @ self.point.flip(ADJOINT)
        left -= left.flip(ADJOINT)
        if self.space.symmetry:
            return left, left.flip(self._mirror)
        right = self.point.flip(ADJOINT) @ z
        return left, (right - right.flip(ADJOINT) if self.two_sided else None)

    def _solve(self, z: Words) -> LieGenerator:
        """Lift one block by conjugate residuals, which end within three exact steps."""
        solution, residual, direction, previous = z * 0, z, z * 0, 1
        while size := residual.dot(act(self._moment(residual), self.point)):
            direction = residual + direction * (size / previous)
            image = act(self._moment(direction), self.point)
            step = size / image.dot(image)
            solution += direction * step
            residual, previous = residual - image * step, size
        return self._moment(solution)

    def _apply(self, template: Template, z: Words) -> Words:
        terms = []
        for (row, column, word, traces), c in z.terms.items():
            for i, j, flip, factor in template[row, column]:
                sign, *flipped = self.alphabet.flip_term(word, traces, flip)
                terms.append(((i, j, *flipped), c * factor * sign))
        return Words(self.alphabet, terms)  # type: ignore[arg-type]

    def _without_phase(self, z: Words) -> Words:
        """Remove the direction in which only a change of determinant moves the point."""
        if not self.special:
            return z
        overlap = self.point.flip(ADJOINT).trace_with(z)
        return z - self.point * ((overlap - overlap.real_part()) / self.numbers(self.space.rows))

    def lift(self, z: Words) -> LieGenerator:
        z = self._without_phase(z)
        return self._apply(self._left, z), self._apply(self._right, z)

    def tangent(self, z: Words) -> Words:
        return self._apply(self._projector, self._without_phase(z))

    def inner(self, y: Words, z: Words) -> Words:
        return y.flip(ADJOINT).trace_with(z).real_part()

    def vector(self, name: str) -> Words:
        """Return a generic tangent vector, which is standard normal when averaged over."""
        if name not in self._vectors:
            generic = self._apply(self._projector, self._free("", self._places))
            self._vectors[name] = self._without_phase(self._relettered(name, generic))
        return self._vectors[name]

    def _relettered(self, name: str, generic: Words) -> Words:
        """Give each block one letter of its own, unless it is a flip of an earlier block."""
        combinations: dict[tuple[int, int], dict[int, Number]] = defaultdict(dict)
        for (i, j, word, _), c in generic.terms.items():
            combinations[i, j][word[0]] = c
        known: dict[frozenset[int], list[int]] = defaultdict(list)
        terms = []
        for place, combination in sorted(combinations.items(), key=lambda item: item[0][::-1]):
            if not self._survives(place, combination):
                continue
            variants = known[frozenset(free >> 2 for free in combination)]
            for letter in variants:
                if factor := proportion(combination, self.alphabet.in_free_letters(letter)):
                    break
            else:
                letter, factor = self.alphabet.add(name, *place, combination), self.numbers(1)
                variants += range(letter, letter + self.alphabet.flips + 1)
            terms.append(((*place, (letter,), ()), factor))
        return Words(self.alphabet, terms)

    def _survives(self, place: tuple[int, int], combination: dict[int, Number]) -> bool:
        """Say whether a block is non-zero. A skew one of size 1×1 is zero, except over ℍ."""
        if self.alphabet.units == 4 or any(self.blocks.sizes[i] != 1 for i in place):
            return True
        return any(c + combination.get(free ^ TRANSPOSE, 0) for free, c in combination.items())

    def normal_vector(self, name: str) -> Words:
        """Return a generic normal vector, which is standard normal when averaged over."""
        free = self._free("", self._places)
        normal = self._relettered(name, free - self._apply(self._projector, free))
        if not self.special:
            return normal
        tangent = self._relettered(name, self._apply(self._projector, free))
        return normal + tangent - self._without_phase(tangent)

    def average(self, value: Words, name: str) -> Words:
        """Return the mean over a standard normal vector."""
        return value.average(name)

    def trace(self, quadratic: Callable[[Words], Words]) -> Words:
        return self.traces(lambda e: [quadratic(e)])[0]

    def traces(self, quadratics: Callable[[Words], list[Words]]) -> list[Words]:
        """Return the traces of several quadratic functions that share their work."""
        name = f"e{self._depth}"
        self._depth += 1
        try:
            return [value.average(name) for value in quadratics(self.vector(name))]
        finally:
            self._depth -= 1

    def with_sizes(self, value: Words) -> Words:
        """Multiply the sizes of the blocks into the coefficients."""
        sizes = list(map(self.numbers, self.blocks.sizes))
        terms = []
        for (i, j, word, traces), c in value.terms.items():
            for trace in traces:
                c = c * sizes[~trace[0]] if trace[0] < 0 else c
            terms.append(((i, j, word, tuple(trace for trace in traces if trace[0] >= 0)), c))
        return Words(self.alphabet, terms)

    def to_sympy(self, scalar: Words) -> sympy.Expr:
        """Return a scalar without letters, factored.

        With three or more blocks and a symbolic spectrum it stays a sum over the blocks, as one
        fraction would be enormous.
        """
        values = self.blocks.entries.values()
        if len(values) <= 2 or not any(value.free_symbols for value in values):
            return self.numbers.to_sympy(sum(self.with_sizes(scalar).terms.values()))
        return sympy.Add(
            *(
                sympy.Mul(self.numbers.to_sympy(c), *(self.blocks.sizes[~b] for (b,) in traces))
                for (_, _, _, traces), c in scalar.terms.items()
            )
        )
