"""The Formulas of a manifold that is given in a chart, and what they need from that chart."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import Any, cast

import numpy as np
import sympy

from symgeo._core import Array, Space
from symgeo.errors import SymgeoError
from symgeo.formula import ArrayEntry, ArrayFormula, Condition, Formula, Program, TooLarge, display
from symgeo.manifolds.charts.box import Limits
from symgeo.manifolds.charts.symbolic.tensors import as_sympy
from symgeo.manifolds.indices import contracted
from symgeo.manifolds.interface import Chart
from symgeo.manifolds.real_coordinates import entry_symbols
from symgeo.manifolds.tensor_field import Signature, TensorField, take_coordinates


class BoxChart(Chart):
    """Coordinates on a box. ``space`` holds the points and vectors that callers give."""

    def __init__(self, limits: Limits, space: Space) -> None:
        self.limits, self.space = limits, space
        self.symbols = tuple(u for u, _, _ in limits)

    @abstractmethod
    def determinant(self) -> sympy.Expr:
        """Return an expression, best factored, that vanishes where the metric is singular."""

    @abstractmethod
    def components(self, signature: Signature) -> Array:
        """Return the components of a quantity, with the indices of its arguments first."""

    @abstractmethod
    def covectors(self) -> Array:
        """Return the rows that take a caller's tangent vector to its components."""


class ChartField(TensorField):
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
        tensors = self._chart.tensors
        with tensors.field.allowance():
            if self._scalar and not self._vectors:
                return as_sympy(tensors.field, getattr(tensors, self.name)())
            return as_sympy(tensors.field, self._chart.components(self._signature))

    @property
    def _chart(self) -> BoxChart:
        return cast(BoxChart, self._ends(self._owner)[0].chart)

    def _letters(self, name: str) -> list[sympy.Symbol]:
        return [sympy.Symbol(f"{name}_{i + 1}", real=True) for i in range(len(self._chart.symbols))]

    @cached_property
    def expr(self) -> Any:
        vectors = [self._letters(name) for name in self._vectors]
        if self._planar:
            with self._chart.tensors.field.allowance():
                return self._sectional(*vectors)
        value = contracted(self._components, vectors) if vectors else self._components
        if self._scalar:
            return value
        is_matrix = self._signature.value == "components" and value.ndim == 2
        return (sympy.ImmutableMatrix if is_matrix else sympy.Array)(value.tolist())

    def _sectional(self, u: list[sympy.Symbol], v: list[sympy.Symbol]) -> sympy.Expr:
        """Write both ⟨R(u, v)v, u⟩ and the squared area as quadratic forms in u ∧ v."""
        self._require_planes()
        tensors = self._chart.tensors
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
        entries: dict[sympy.Symbol, ArrayEntry] = {}
        definitions: list[tuple[Any, Any]] = []
        for name in self._vectors:
            entries |= (symbols := entry_symbols(chart.space, name))
            rows = chart.covectors() @ np.array(list(symbols), dtype=object)
            definitions += zip(self._letters(name), rows, strict=True)
        others = self.expr.free_symbols - {*self._symbols, *chart.symbols}
        others -= {letter for letter, _ in definitions}
        scalars = (*chart.symbols, *sorted(self._symbols | others, key=str))
        shape = None if self._scalar else tuple(self.expr.shape)
        target = self._ends(self._owner)[1].embedded
        result = None if self._scalar else target.backend.space if target else chart.space
        arrays = tuple(self._vectors)
        return Program(
            self.name, self.expr, scalars, arrays, chart.space, result, entries,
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
        framed = self._owner.embedded and self._signature.value != "components"
        if framed and (arguments or self._vectors or not self._derivable):
            return super().__call__(*arguments, dps=dps, **symbols)
        chart, names = self._chart, self._vectors.lower()
        if len(arguments) not in (len(names), len(names) + 1):
            raise SymgeoError(f"{self.name} takes ({', '.join('p' + names)}) by position")
        if len(arguments) > len(names):
            p, *arguments = arguments  # type: ignore[assignment]
            if take_coordinates(chart, symbols):
                raise SymgeoError("give either the point p or its coordinates by name, not both")
            holder = self._concrete(p, dict(symbols))[0].chart if self._owner.embedded else chart
            columns = np.moveaxis(holder.locate(p, dps), -1, 0)
            symbols |= {u.name: x for u, x in zip(chart.symbols, columns, strict=True)}
        letters = [letter for name in self._vectors for letter in self._letters(name)]
        for name, vector in zip(self._vectors, arguments, strict=True):
            columns = np.moveaxis(chart.locate(vector, dps), -1, 0)
            symbols |= {u.name: x for u, x in zip(self._letters(name), columns, strict=True)}
        conditions = []
        if self._planar:
            u, v = sympy.Matrix(2, len(chart.symbols), letters).tolist()
            area = sum((u[i] * v[j] - u[j] * v[i]) ** 2 for i in range(len(u)) for j in range(i))
            message = "u and v do not span a plane: they are parallel, or one is zero"
            conditions.append(Condition(sympy.Ne(area, 0), message))
        known = [*self._symbols, *chart.symbols, *letters]
        kind = Formula if self._scalar else ArrayFormula
        formula = kind(self.expr, self.name, conditions=conditions, symbols=known)
        return formula(dps=dps, **symbols)

    def __repr__(self) -> str:
        return display.text(self.expr)
