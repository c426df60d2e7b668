"""The geometry of any orbit at concrete sizes, from its generators and one point."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy

from symgeo._algebra.precision import Array
from symgeo.formula.program import Entry
from symgeo.formula.rational import Number, RationalFunctions
from symgeo.manifolds.action import Action, close, real_and_imaginary
from symgeo.manifolds.curvature import Generator, OrbitGeometry, act
from symgeo.manifolds.exact.words import SCALAR, Alphabet, Words


class ComponentGeometry(OrbitGeometry):
    """An orbit in an orthogonal tangent basis, which is not normalised and so needs no roots.

    Matrices are real and sparse: a complex entry a + ib is the block [[a, −b], [b, a]]. Vectors
    may depend on commuting variables, which `Words` carries in the place of traces.
    """

    def __init__(self, action: Action) -> None:
        self.space = action.space
        self.inexact = action.inexact and not sympy.Tuple(*action.point.flat).free_symbols
        matrices = [self._real_form(x) for x in (action.point, *action.generators)]
        self.numbers = RationalFunctions(dict.fromkeys(entry for x in matrices for entry in x.flat))
        self.alphabet = Alphabet("real")
        self.variables: list[sympy.Symbol] = []
        self.point, *given = map(self._sparse, matrices)
        self._repeats = len(matrices[0]) // self.space.rows
        self._mirrored = action.mirrored
        algebra = close(given, action.brackets)
        self.basis: list[tuple[Words, Words, Number]] = []
        """Each tangent vector, a generator that gives it, and its squared norm."""
        for index in action.moving:
            generator = algebra[index]
            vector = act(self._pair(generator), self.point)
            for earlier, its_generator, norm2 in self.basis:
                overlap = vector.dot(earlier) / (norm2 * self._repeats)
                vector, generator = vector - earlier * overlap, generator - its_generator * overlap
            self.basis.append((vector, generator, vector.dot(vector) / self._repeats))

    def _real_form(self, x: Array) -> Array:
        if self.space.field == "real":
            return x
        a, b = np.frompyfunc(real_and_imaginary, 1, 2)(x)
        return np.kron(a, np.eye(2, dtype=int)) + np.kron(b, np.array([[0, -1], [1, 0]]))

    def _sparse(self, x: Array) -> Words:
        convert = float if self.inexact else self.numbers
        terms = (((i, j, (), ()), convert(entry)) for (i, j), entry in np.ndenumerate(x) if entry)
        return Words(self.alphabet, terms)

    def _pair(self, left: Words) -> Generator:
        return left, -left if self._mirrored else None

    def _combination(self, z: Words, matrices: Sequence[Words]) -> Words:
        """Weight one matrix for each basis vector by the component of z along that vector."""
        weights = (self.inner(vector, z) / norm2 for vector, _, norm2 in self.basis)
        return self._sum(x * weight for x, weight in zip(matrices, weights, strict=True) if weight)

    def _sum(self, parts: Any) -> Words:
        return Words(self.alphabet, (term for part in parts for term in part.terms.items()))

    def lift(self, z: Words) -> Generator:
        return self._pair(self._combination(z, [generator for _, generator, _ in self.basis]))

    def tangent(self, z: Words) -> Words:
        return self._combination(z, [vector for vector, _, _ in self.basis])

    def inner(self, y: Words, z: Words) -> Words:
        entries = defaultdict(list)
        for (i, j, _, variables), c in y.terms.items():
            entries[i, j].append((variables, c))
        terms = (
            ((SCALAR, SCALAR, (), tuple(sorted(variables + more))), c * d)
            for (i, j, _, more), d in z.terms.items()
            for variables, c in entries.get((i, j), ())
        )
        return Words(self.alphabet, terms) / self._repeats

    def trace(self, quadratic: Callable[[Words], Words]) -> Words:
        return self._sum(quadratic(vector) / norm2 for vector, _, norm2 in self.basis)

    def vector(self, name: str) -> Words:
        """Return the tangent vector whose components are the variables of `components`."""
        parts = []
        for (vector, _, _), symbol in zip(self.basis, self._symbols(name), strict=True):
            if symbol not in self.variables:
                self.variables.append(symbol)
            key = (SCALAR, SCALAR, (), ((self.variables.index(symbol),),))
            parts.append(vector * Words(self.alphabet, [(key, 1)]))
        return self._sum(parts)

    def _symbols(self, name: str) -> list[sympy.Symbol]:
        return [sympy.Symbol(f"{name}_{a + 1}", real=True) for a in range(len(self.basis))]

    def components(self, name: str) -> tuple[dict[sympy.Symbol, Entry], list[tuple[Any, Any]]]:
        """Return symbols for an argument's entries, and its components in those symbols."""
        entries = {}
        for index in np.ndindex(*self.space.shape):
            for part in ("re", "im") if self.space.field == "complex" else ("",):
                label = f"{part} {name}[{', '.join(map(str, index))}]".strip()
                entries[sympy.Symbol(label, real=True)] = Entry(name, index, part == "im")
        forms = [
            sympy.Add(*map(sympy.Mul, self._reals(vector / norm2), entries))
            for vector, _, norm2 in self.basis
        ]
        return entries, list(zip(self._symbols(name), forms, strict=True))

    def _reals(self, vector: Words) -> list[sympy.Expr]:
        """Return the real numbers that spell a vector, in the order of a caller's array."""
        places = defaultdict(list)
        for key, c in self._significant(vector):
            places[key[:2]].append((key, c))
        size = self._repeats
        offsets = [(row, column) for column in (0, 2) for row in (0, 1)][:size]
        return [
            self.to_sympy(Words(self.alphabet, places[size * i + row, size * j + column]))
            for i, j in np.ndindex(*self.space.sizes)
            for row, column in offsets
        ]

    def _significant(self, value: Words) -> list[tuple[Any, Number]]:
        """Return the terms, less those that are only the rounding of inexact generators."""
        if not self.inexact:
            return list(value.terms.items())
        floor = 1e-14 * max(map(abs, value.terms.values()), default=0)
        return [(key, c) for key, c in value.terms.items() if abs(c) > floor]

    def to_sympy(self, scalar: Words) -> sympy.Expr:
        """Return a scalar as a polynomial in the components."""
        convert = sympy.Float if self.inexact else self.numbers.to_sympy
        return sympy.Add(
            *(
                sympy.Mul(convert(c), *(self.variables[i] for (i,) in variables))
                for (_, _, _, variables), c in self._significant(scalar)
            )
        )

    def to_array(self, vector: Words) -> sympy.Array:
        """Return a vector shaped like a point."""
        numbers = self._reals(vector)
        if self.space.field == "complex":
            numbers = [a + sympy.I * b for a, b in zip(numbers[::2], numbers[1::2], strict=True)]
        return sympy.Array(numbers, self.space.shape)
