"""The Formulas of a map, in the variables of its source."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import mpmath
import numpy as np
import sympy

from symgeo._core import Array, precision
from symgeo.errors import SymgeoError
from symgeo.formula import Compiled, Formula, Program, trial_values
from symgeo.manifolds.charts.symbolic.chart_fields import ChartField
from symgeo.manifolds.charts.symbolic.tensors import as_sympy
from symgeo.manifolds.indices import contracted
from symgeo.manifolds.real_coordinates import as_array, entry_symbols
from symgeo.manifolds.tensor_field import TensorField


class _MapField(TensorField):
    """A Formula of a map. It is evaluated in tangent frames, and so needs no closed form."""

    def _ends(self, owner: Any) -> tuple[Any, Any]:
        return owner.source, owner.target

    def _evaluate(
        self, owner: Any, arrays: list[Array], values: dict[Any, Any], dps: int | None
    ) -> Array:
        source = owner.source
        frame = source.backend.frame_at(arrays[0], dps)
        value = getattr(owner.backend.jets(frame, dps, self._signature.order), self.name)
        for vector in arrays[1:]:
            parts = frame.along(source.backend.space.to_reals(vector).T)
            value = np.einsum("an,a...n->...n", parts, value)
        return value if self._scalar else owner.target.backend.space.from_reals(value.T)

    @cached_property
    def _components(self) -> Any:
        here, jets = self._owner.backend.shared_jets(self._signature.order)
        return as_sympy(here.field, getattr(jets, self.name))

    def _shaped(self, value: Any) -> Any:
        return value if self._scalar else as_array(self._owner.target.backend.space, value)

    def __call__(self, *arguments: Any, dps: int | None = None, **symbols: Any) -> Any:
        variables = {x.name for x in self._owner.source.backend.symbols}
        if self._scalar and not arguments and variables.isdisjoint(symbols):
            if self.expr.free_symbols - self._symbols:
                raise SymgeoError(f"{self.name} is not constant, so it takes (p) by position")
            return Formula.__call__(self, dps=dps, **symbols)
        return TensorField.__call__(self, *arguments, dps=dps, **symbols)


class ChartMapField(_MapField, ChartField):
    """A Formula of a map from a chart."""

    @cached_property
    def expr(self) -> Any:
        vectors = [self._letters(name) for name in self._vectors]
        return self._shaped(contracted(self._components, vectors) if vectors else self._components)


class OrbitMapField(_MapField):
    """A Formula of a map from an orbit or a Euclidean space, in the entries of its arguments."""

    @cached_property
    def expr(self) -> Any:
        source = self._owner.source
        vectors = [list(entry_symbols(source.backend.space, name)) for name in self._vectors]
        if vectors:
            return self._shaped(contracted(self._components, vectors))
        return self._shaped(np.frompyfunc(self._if_constant, 1, 1)(self._components))

    def _if_constant(self, expr: sympy.Expr) -> sympy.Expr:
        """Return the value at the base point, if forty digits of it recur at random points."""
        source = self._owner.source
        if not source.group_action or not expr.has(*source.backend.symbols):
            return expr
        base = np.array(source.group_action.real_point)[source.backend.places]
        value = expr.xreplace(dict(zip(source.backend.symbols, base, strict=True)))
        trial = next(trial_values(expr.free_symbols - set(source.backend.symbols) | self._symbols))
        concrete = source.xreplace(trial)
        if not value.xreplace(trial).is_finite:
            return expr
        near = concrete.backend.read_points(concrete.random_point(3, rng=0), "p", 45)[0]
        columns = concrete.backend.space.to_reals(near).T[source.backend.places]
        found = Compiled(source.backend.symbols, [(expr - value).xreplace(trial)])(columns)[0]
        scale = abs(precision.read(value.xreplace(trial), "value")) or 1
        return sympy.cancel(value) if abs(found).max() < mpmath.mpf(10) ** -40 * scale else expr

    def _program(self) -> Program:
        source, target = self._ends(self._owner)
        entries = list(entry_symbols(source.backend.space, "X").values())
        symbols = {source.backend.real_coordinates[i]: entries[i] for i in source.backend.places}
        for name in self._vectors:
            symbols |= entry_symbols(source.backend.space, name)
        scalars = tuple(sorted(self.expr.free_symbols - symbols.keys(), key=str))
        result = None if self._scalar else target.backend.space
        arrays = ("X", *self._vectors)
        return Program(self.name, self.expr, scalars, arrays, source.backend.space, result, symbols)
