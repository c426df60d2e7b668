"""The geometry of any orbit at concrete sizes, from its generators and one point."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations_with_replacement
from typing import Any

import flint
import numpy as np
import sympy

from symgeo._core import Array
from symgeo.formula import ArrayEntry, Number, RationalFunctions, real_and_imaginary
from symgeo.manifolds import real_coordinates
from symgeo.manifolds.curvature import LieGenerator, OrbitGeometry, act
from symgeo.manifolds.orbits.lie_algebra import LieAlgebraAction, with_brackets
from symgeo.manifolds.orbits.symbolic.words import SCALAR, Alphabet, Words


class ComponentGeometry(OrbitGeometry):
    """An orbit in an orthogonal tangent basis, which is not normalised and so needs no roots.

    Matrices are real and sparse: a complex entry a + ib is the block [[a, −b], [b, a]]. Vectors
    may depend on commuting variables, which `Words` carries in the place of traces.
    """

    def __init__(self, action: LieAlgebraAction) -> None:
        self.space = action.space
        self.inexact = action.inexact and not sympy.Tuple(*action.point.flat).free_symbols
        matrices = [self._real_form(x) for x in (action.point, *action.generators)]
        self.numbers = RationalFunctions(dict.fromkeys(entry for x in matrices for entry in x.flat))
        self.alphabet = Alphabet("real")
        self.variables: list[sympy.Symbol] = []
        self._variances: list[tuple[str, Number]] = []
        self.point, *given = map(self._sparse, matrices)
        self._repeats = len(matrices[0]) // self.space.rows
        self._mirrored = action.mirrored
        algebra = with_brackets(given, action.brackets)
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

    def _pair(self, left: Words) -> LieGenerator:
        return left, -left if self._mirrored else None

    def _combination(self, z: Words, matrices: Sequence[Words]) -> Words:
        """Weight one matrix for each basis vector by the component of z along that vector."""
        weights = (self.inner(vector, z) / norm2 for vector, _, norm2 in self.basis)
        return self._sum(x * weight for x, weight in zip(matrices, weights, strict=True) if weight)

    def _sum(self, parts: Iterable[Words]) -> Words:
        return Words(self.alphabet, (term for part in parts for term in part.terms.items()))

    def lift(self, z: Words) -> LieGenerator:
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

    def traces(self, quadratics: Callable[[Words], list[Words]]) -> list[Words]:
        """Return the traces of several quadratic functions that share their work."""
        rows = [[x / norm2 for x in quadratics(vector)] for vector, _, norm2 in self.basis]
        return list(map(self._sum, zip(*rows or [quadratics(self.point * 0)], strict=True)))

    def vector(self, name: str) -> Words:
        """Return the tangent vector whose components are the variables of `components`."""
        return self._generic(name, [vector for vector, _, _ in self.basis])

    def normal_vector(self, name: str) -> Words:
        """Return a generic normal vector, in the span of all values of B."""
        vectors = [vector for vector, _, _ in self.basis]
        found: list[Words] = []
        for u, v in combinations_with_replacement(vectors, 2):
            whole = act(self.lift(u), v)
            rest = whole - self.tangent(whole)
            for earlier in found:
                rest -= earlier * (rest.dot(earlier) / earlier.dot(earlier))
            if rest and not (self.inexact and rest.dot(rest) < 1e-20 * whole.dot(whole)):
                found.append(rest)
        return self._generic(name, found)

    def _generic(self, name: str, orthogonal: list[Words]) -> Words:
        parts = []
        for i, vector in enumerate(orthogonal):
            if (symbol := _component(name, i)) not in self.variables:
                self.variables.append(symbol)
                self._variances.append((name, self._repeats / vector.dot(vector)))
            key = (SCALAR, SCALAR, (), ((self.variables.index(symbol),),))
            parts.append(vector * Words(self.alphabet, [(key, 1)]))
        return self._sum(parts)

    def average(self, value: Words, name: str) -> Words:
        """Return the mean over a standard normal vector."""
        terms = []
        for (i, j, word, variables), c in value.terms.items():
            powers = Counter(v for v in variables if self._variances[v[0]][0] == name)
            if not any(power % 2 for power in powers.values()):
                for (v,), power in powers.items():
                    c = c * self._variances[v][1] ** (power // 2) * math.prod(range(1, power, 2))
                terms.append(((i, j, word, tuple(v for v in variables if v not in powers)), c))
        return Words(self.alphabet, terms)

    def components(self, name: str) -> tuple[dict[sympy.Symbol, ArrayEntry], list[tuple[Any, Any]]]:
        """Return symbols for an argument's entries, and its components in those symbols."""
        entries = real_coordinates.entry_symbols(self.space, name)
        forms = [
            sympy.Add(*map(sympy.Mul, self._reals(vector / norm2), entries))
            for vector, _, norm2 in self.basis
        ]
        return entries, [(_component(name, i), form) for i, form in enumerate(forms)]

    def _reals(self, vector: Words) -> list[sympy.Expr]:
        """Return the real coordinates of a vector, in the order of a caller's array."""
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
        return real_coordinates.as_array(self.space, self._reals(vector))


class PolynomialGeometry(ComponentGeometry):
    """An orbit with rational generators and point, with one tangent and one normal variable vector.

    The variables stand in the coefficients, which are FLINT polynomials. So a matrix has only one
    term for each entry, which is far faster at high order.
    """

    def __init__(self, action: LieAlgebraAction) -> None:
        super().__init__(action)
        self.ring = flint.fmpq_mpoly_ctx.get(("x", action.space.entries), "lex")
        self._unused = iter(range(action.space.entries))
        self._gaussians: dict[str, list[tuple[int, flint.fmpq]]] = {}

    def _generic(self, name: str, orthogonal: list[Words]) -> Words:
        if name not in self._gaussians:
            variances = (self._repeats / vector.dot(vector) for vector in orthogonal)
            self._gaussians[name] = [(next(self._unused), variance) for variance in variances]
        pairs = zip(orthogonal, self._gaussians[name], strict=True)
        return self._sum(vector * self.ring.gen(i) for vector, (i, _) in pairs)

    def average(self, value: Words, name: str) -> Words:
        """Return the mean over a standard normal vector: the heat flow's value at zero."""
        terms = []
        for key, polynomial in value.terms.items():
            polynomial = self.ring.constant(1) * polynomial
            for i, variance in self._gaussians[name]:
                term, polynomial, k = polynomial, 0 * polynomial, 0
                while not term.is_zero():
                    polynomial, k = polynomial + term.subs({i: 0}), k + 1
                    term = term.derivative(i).derivative(i) * (variance / (2 * k))
            terms.append((key, polynomial))
        return Words(self.alphabet, terms)

    def to_sympy(self, scalar: Words) -> sympy.Expr:
        """Return a scalar that holds no variables."""
        total = sum(scalar.terms.values(), self.ring.constant(0))
        return self.numbers.to_sympy(sum(total.coeffs()))


def _component(name: str, index: int) -> sympy.Symbol:
    return sympy.Symbol(f"{name}_{index + 1}", real=True)
