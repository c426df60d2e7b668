"""What `Embedded` and `Metric` share: coordinates on a box, and Formulas in those coordinates."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from symgeo._algebra.precision import Array
from symgeo._algebra.space import Space
from symgeo.errors import SymgeoError
from symgeo.formula import Formula, display
from symgeo.formula.arrays import ArrayFormula
from symgeo.formula.conditions import Condition
from symgeo.formula.functions import TooLarge
from symgeo.formula.program import Entry, Program
from symgeo.manifolds.box import Limits
from symgeo.manifolds.curved import Curved
from symgeo.manifolds.entries import abridged
from symgeo.manifolds.exact.charts import Intrinsic
from symgeo.manifolds.fields import Field
from symgeo.manifolds.regularity import interior_zero


class Charted(Curved):
    """A manifold that is given in one chart."""

    _limits: Limits
    _space: Space

    @property
    @abstractmethod
    def _tensors(self) -> Intrinsic:
        """The exact geometry."""

    @property
    def dim(self) -> int:
        """The number of coordinates."""
        return len(self._limits)

    @cached_property
    def _coordinates(self) -> tuple[sympy.Symbol, ...]:
        return tuple(u for u, _, _ in self._limits)

    @cached_property
    def variables(self) -> Any:
        """The coordinates, as a column. Maps and priors are written in them."""
        return sympy.ImmutableMatrix(self._coordinates)

    @property
    def _bound(self) -> set[sympy.Symbol]:
        return set(self._coordinates)

    def _take_coordinates(self, symbols: dict[str, Any]) -> dict[str, Any]:
        return {u.name: symbols.pop(u.name) for u in self._coordinates if u.name in symbols}

    @cached_property
    def metric(self) -> Formula:
        """The matrix gᵢⱼ. Call it as (p), or with the coordinates by name."""
        return ChartField(self, "metric", "", scalar=False)

    @cached_property
    def christoffel(self) -> Formula:
        """The array Γ[k, i, j] = Γᵏᵢⱼ. Call it as (p), or with the coordinates by name."""
        return ChartField(self, "christoffel", "", scalar=False)

    def _formula(self, name: str, vectors: str, scalar: bool) -> Formula:
        return ChartField(self, name, vectors, scalar)

    def __repr__(self) -> str:
        box = ", ".join(f"{u}: ({lo}, {hi})" for u, lo, hi in self._limits)
        return f"{type(self).__name__}({abridged(self._arguments[0])}, {{{box}}})"

    def _check(self, subject: str) -> None:
        """Raise if the metric is singular inside the box."""
        names = [symbol.name for symbol in (*self._coordinates, *self.free_symbols)]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise SymgeoError(
                f"two different symbols are called {min(repeated)}: check their assumptions"
            )
        if (determinant := self._determinant()) == 0:
            raise SymgeoError(f"the {subject} is degenerate: the metric is singular everywhere")
        if place := interior_zero(determinant, self._limits):
            raise SymgeoError(f"the {subject} is degenerate inside the box, at {place}")

    @abstractmethod
    def _determinant(self) -> sympy.Expr:
        """Return an expression, best factored, that vanishes where the metric is singular."""

    @abstractmethod
    def _tensor(self, name: str) -> Any:
        """Return the components of a Formula, with the indices of its arguments first."""

    @abstractmethod
    def _covectors(self) -> Array:
        """Return the rows that take a caller's tangent vector to its components."""

    @abstractmethod
    def _located(self, p: Any, dps: int | None) -> Array:
        """Return the coordinates of a caller's points, along the last axis."""


def as_sympy(field: Any, tensor: Any) -> Any:
    """Return exact components as an expression, or as an array of expressions."""
    return np.frompyfunc(field.to_sympy, 1, 1)(tensor)


def contracted(components: Array, vectors: Sequence[Sequence[sympy.Expr]]) -> Any:
    """Contract the leading indices with vectors, and keep each component as one factor."""
    total = np.zeros(components.shape[len(vectors) :], dtype=object)
    for index in np.ndindex(components.shape[: len(vectors)]):
        total = total + components[index] * sympy.Mul(*map(lambda v, i: v[i], vectors, index))
    return total


def entry_symbols(space: Space, name: str) -> dict[sympy.Symbol, Entry]:
    """Return a symbol for each real number in an argument."""
    parts = ("re ", "im ") if space.field == "complex" else ("",)
    return {
        sympy.Symbol(f"{part}{name}[{', '.join(map(str, index))}]", real=True): Entry(
            name, index, part == "im "
        )
        for index in np.ndindex(*space.shape)
        for part in parts
    }


class ChartField(Field):
    """A Formula in the coordinates of a chart.

    In ``expr``, U₁, U₂, … are the components of the argument U along the coordinates.
    """

    @cached_property
    def components(self) -> Any:
        """The tensor as an Array, with the indices of its arguments first."""
        return sympy.Array(self._components)

    @cached_property
    def _components(self) -> Any:
        if self._planar:
            raise SymgeoError("sectional_curvature is no tensor; riemann has components")
        tensors, invariant = self._chart._tensors, self._scalar and not self._vectors
        with tensors.field.allowance():
            value = getattr(tensors, self.name)() if invariant else self._chart._tensor(self.name)
            return as_sympy(tensors.field, value)

    @property
    def _chart(self) -> Charted:
        return self._owner

    def _letters(self, name: str) -> list[sympy.Symbol]:
        return [sympy.Symbol(f"{name}_{i + 1}", real=True) for i in range(self._chart.dim)]

    @cached_property
    def expr(self) -> Any:
        vectors = [self._letters(name) for name in self._vectors]
        if self._planar:
            with self._chart._tensors.field.allowance():
                return self._sectional(*vectors)
        value = contracted(self._components, vectors) if vectors else self._components
        if self._scalar:
            return value
        return (sympy.ImmutableMatrix if self.name == "metric" else sympy.Array)(value.tolist())

    def _sectional(self, u: list[sympy.Symbol], v: list[sympy.Symbol]) -> sympy.Expr:
        """Write both ⟨R(u, v)v, u⟩ and the squared area as quadratic forms in u ∧ v."""
        self._require_planes()
        tensors = self._chart._tensors
        g, (i, j) = tensors.metric, np.triu_indices(len(u), 1)
        top = tensors.curvature[i[:, None], i, j, j[:, None]]
        bottom = g[i][:, i] * g[j][:, j] - g[i][:, j] * g[j][:, i]
        constant = top[0, 0] / bottom[0, 0]
        if not any((top - bottom * constant).flat):
            return tensors.field.to_sympy(constant)
        wedge = [u[a] * v[b] - u[b] * v[a] for a, b in zip(i, j, strict=True)]
        top, bottom = (contracted(as_sympy(tensors.field, x), [wedge] * 2) for x in (top, bottom))
        return top / bottom

    @property
    def definitions(self) -> dict[Any, Any]:
        return dict(self._program().definitions) if self._vectors else {}

    def _typeset(self, printer: Any, separator: str) -> str:
        return printer(self.expr)

    def _program(self) -> Program:
        chart = self._chart
        entries: dict[sympy.Symbol, Entry] = {}
        definitions: list[tuple[Any, Any]] = []
        for name in self._vectors:
            entries |= (symbols := entry_symbols(chart._space, name))
            rows = chart._covectors() @ np.array(list(symbols), dtype=object)
            definitions += zip(self._letters(name), rows, strict=True)
        others = self.expr.free_symbols - {*self._symbols, *chart._coordinates}
        others -= {letter for letter, _ in definitions}
        scalars = (*chart._coordinates, *sorted(self._symbols | others, key=str))
        shape = None if self._scalar else tuple(self.expr.shape)
        result = None if self._scalar else self._ends(self._owner)[1]._space
        arrays = tuple(self._vectors)
        return Program(
            self.name, self.expr, scalars, arrays, chart._space, result, entries,
            tuple(definitions), shape=shape,
        )  # fmt: skip

    @cached_property
    def _derivable(self) -> bool:
        """Whether there is a closed form. Without one, an embedding's frames give the values."""
        try:
            return self.expr is not None
        except TooLarge:
            return False

    def __call__(self, *arguments: Any, dps: int | None = None, **symbols: Any) -> Any:
        # Frames reach the poles of a chart, where its components have only a limit.
        framed = hasattr(self._chart, "_model") and self.name not in ("metric", "christoffel")
        if framed and (arguments or self._vectors or not self._derivable):
            return super().__call__(*arguments, dps=dps, **symbols)
        chart, names = self._chart, self._vectors.lower()
        if len(arguments) not in (len(names), len(names) + 1):
            raise SymgeoError(f"{self.name} takes ({', '.join('p' + names)}) by position")
        if len(arguments) > len(names):
            p, *arguments = arguments  # type: ignore[assignment]
            if chart._take_coordinates(symbols):
                raise SymgeoError("give either the point p or its coordinates by name, not both")
            holder = self._concrete(p, dict(symbols))[0] if hasattr(chart, "_model") else chart
            columns = np.moveaxis(holder._located(p, dps), -1, 0)
            symbols |= {u.name: x for u, x in zip(chart._coordinates, columns, strict=True)}
        letters = [letter for name in self._vectors for letter in self._letters(name)]
        for name, vector in zip(self._vectors, arguments, strict=True):
            columns = np.moveaxis(chart._located(vector, dps), -1, 0)
            symbols |= {u.name: x for u, x in zip(self._letters(name), columns, strict=True)}
        conditions = []
        if self._planar:
            u, v = sympy.Matrix(2, chart.dim, letters).tolist()
            area = sum((u[i] * v[j] - u[j] * v[i]) ** 2 for i in range(chart.dim) for j in range(i))
            message = "u and v do not span a plane: they are parallel, or one is zero"
            conditions.append(Condition(sympy.Ne(area, 0), message))
        known = [*self._symbols, *chart._coordinates, *letters]
        kind = Formula if self._scalar else ArrayFormula
        formula = kind(self.expr, self.name, conditions=conditions, symbols=known)
        return formula(dps=dps, **symbols)

    def __repr__(self) -> str:
        return display.text(self.expr)
