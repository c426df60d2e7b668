"""What a formula computes, and the one walker that evaluates it or writes it as code."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, Space, linalg, precision


@dataclass(frozen=True)
class ArrayEntry:
    """One real number in an argument: an element, or the real or imaginary part of one."""

    array: str
    index: tuple[int, ...]
    imaginary: bool = False


@dataclass(frozen=True)
class Program:
    """An expression with its signature.

    The expression reads its ``arrays``, which lie in ``space``, either whole, as matrix symbols,
    or through the symbols in ``entries``. Its value is a scalar or lies in ``result``.
    """

    name: str
    expr: Any
    scalars: tuple[sympy.Symbol, ...] = ()
    arrays: tuple[str, ...] = ()
    space: Space = field(default_factory=lambda: Space(1, None))
    result: Space | None = None
    entries: Mapping[sympy.Symbol, ArrayEntry] | None = None
    definitions: tuple[tuple[Any, Any], ...] = ()
    note: str = ""
    shape: tuple[int, ...] | None = None
    """The shape of a result that is an array of components rather than a point."""
    spectrum: tuple[sympy.Expr, ...] = ()
    """The distinct values of X, if ``definitions`` holds its spectral parts."""
    planar: bool = False
    """Whether the value depends on U and V only through the plane that they span."""
    entire: bool = False
    """Whether the expression is an entire function, so that its value at 0/0 is its limit."""
    series: sympy.Symbol | None = None
    """The small parameter, if the expression is a truncated power series."""


def sizes_from_shape(space: Space) -> dict[sympy.Symbol, tuple[int, sympy.Expr, sympy.Expr]]:
    """Return (axis, a, b) for each symbol that equals a·(the length of that axis) + b."""
    found = {}
    for axis, size in reversed(list(enumerate(map(sympy.S, space.sizes)))):
        if len(size.free_symbols) == 1:
            (symbol,) = size.free_symbols
            if (slope := size.diff(symbol)).is_number:
                found[symbol] = axis, 1 / slope, -size.subs(symbol, 0) / slope
    return found


@lru_cache(maxsize=1024)
def _named_traces(expr: sympy.Expr, real: bool) -> tuple[sympy.Expr, list[tuple[Any, list[Any]]]]:
    """Put a symbol for each real product of traces. Also list the matrices in each product."""
    symbols, traces = {}, []
    for atom in sorted(expr.atoms(sympy.Trace if real else sympy.re), key=str):
        if atom.has(sympy.Trace):
            symbols[atom] = sympy.Symbol(f"trace of {atom}")
            powers = (x.as_base_exp() for x in sympy.Mul.make_args(atom if real else atom.args[0]))
            traces.append((symbols[atom], [x.arg for x, times in powers for _ in range(times)]))
    return expr.xreplace(symbols), traces


class Walker(ABC):
    """Turns a matrix expression into a few primitive steps.

    Products are taken from the right, so that a tall n×k formula never forms an n×n matrix.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self.values: dict[Any, Any] = {}

    def matrix(self, expr: Any) -> Any:
        """Return the value of a matrix expression."""
        if expr in self.values:
            return self.values[expr]
        if expr.is_Identity:
            return self.identity(0 if expr.rows == self.space.rows else 1)
        if isinstance(expr, sympy.Transpose | sympy.Adjoint):
            self.values[expr] = self.adjoint(self.matrix(expr.arg))
            return self.values[expr]
        if expr.is_ZeroMatrix:
            return self.combine([(sympy.S.Zero, self.matrix(sympy.MatrixSymbol("X", *expr.shape)))])
        terms = []
        for term in expr.args if expr.is_MatAdd else [expr]:
            coefficient, factors = term.as_coeff_matrices() if term.is_MatMul else (1, [term])
            values = map(self.matrix, reversed(factors))
            product = reduce(lambda right, left: self.product(left, right), values)
            terms.append((self.without_traces(sympy.S(coefficient)), product))
        return terms[0][1] if len(terms) == 1 and terms[0][0] == 1 else self.combine(terms)

    def without_traces(self, expr: sympy.Expr) -> sympy.Expr:
        """Give each real trace a value and a symbol, and return the expression in those."""
        plain, traces = _named_traces(expr, self.space.field == "real")
        for symbol, factors in traces:
            if symbol not in self.values:
                self.values[symbol] = self.real_trace(list(map(self.matrix, factors)))
        return plain

    @abstractmethod
    def identity(self, axis: int) -> Any:
        """Return the identity whose size is that axis of a point."""

    @abstractmethod
    def adjoint(self, matrix: Any) -> Any:
        """Return the conjugate transpose."""

    @abstractmethod
    def product(self, left: Any, right: Any) -> Any:
        """Return the matrix product."""

    @abstractmethod
    def combine(self, terms: list[tuple[sympy.Expr, Any]]) -> Any:
        """Return a sum of matrices with scalar coefficients."""

    @abstractmethod
    def real_trace(self, matrices: list[Any]) -> Any:
        """Return the real part of the product of the traces."""


class Evaluator(Walker):
    """Evaluates a matrix formula on batches, at exact values of its symbols."""

    def __init__(
        self, space: Space, arrays: Mapping[str, Array], symbols: Mapping[sympy.Symbol, Any]
    ) -> None:
        super().__init__(space)
        self.values |= {sympy.MatrixSymbol(name, *space.sizes): x for name, x in arrays.items()}
        self.like = next(iter(arrays.values()))
        self.symbols = symbols

    def run(self, expr: Any) -> Array:
        """Return a batch of matrices or of scalars."""
        if expr.is_Matrix:
            return np.broadcast_to(self.matrix(expr), self.like.shape).copy()
        return np.broadcast_to(self.scalar(self.without_traces(expr)), len(self.like)).copy()

    def scalar(self, expr: sympy.Expr) -> Any:
        """Evaluate a rational function of the traces."""
        if expr in self.values:
            return self.values[expr]
        if expr.free_symbols.isdisjoint(self.values):
            return precision.constant(expr.xreplace(self.symbols), self.like)
        if expr.is_Pow:
            return self.scalar(expr.base) ** int(expr.exp)
        return reduce(np.add if expr.is_Add else np.multiply, map(self.scalar, expr.args))

    def identity(self, axis: int) -> Array:
        return np.eye(self.like.shape[1 + axis], dtype=int)

    def adjoint(self, matrix: Array) -> Array:
        return linalg.adjoint(matrix)

    def product(self, left: Array, right: Array) -> Array:
        return left @ right

    def combine(self, terms: list[tuple[sympy.Expr, Array]]) -> Array:
        return reduce(np.add, (x if c == 1 else linalg.times(self.scalar(c), x) for c, x in terms))

    def real_trace(self, matrices: list[Array]) -> Array:
        return precision.real(reduce(np.multiply, map(linalg.trace, matrices))) / self.space.block
