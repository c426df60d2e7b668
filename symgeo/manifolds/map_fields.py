"""The Formulas of a map, in the variables of its source."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import mpmath
import numpy as np
import sympy

from symgeo._algebra import precision
from symgeo._algebra.precision import Array
from symgeo.errors import SymgeoError
from symgeo.formula import Formula
from symgeo.formula.compiled import Compiled
from symgeo.formula.program import Program
from symgeo.manifolds import entries
from symgeo.manifolds.box import trial_values
from symgeo.manifolds.chart import ChartField, as_sympy, contracted, entry_symbols
from symgeo.manifolds.fields import Field
from symgeo.manifolds.orbit import Homogeneous
from symgeo.manifolds.symmetry import symmetry


class _MapField(Field):
    """It is evaluated in frames, so it needs no closed form for that."""

    @property
    def _order(self) -> int:
        return 1 if self.name in ("differential", "energy_density") else 2

    def _ends(self, owner: Any) -> tuple[Any, Any]:
        return owner.source, owner.target

    def _evaluate(
        self, owner: Any, arrays: list[Array], values: dict[Any, Any], dps: int | None
    ) -> Array:
        source = owner.source
        frame = source._frame(source._model(dps).at(arrays[0]))
        value = getattr(owner._jets(frame, dps, self._order), self.name)
        for vector in arrays[1:]:
            parts = frame.along(source._space.to_reals(vector).T)
            value = np.einsum("an,a...n->...n", parts, value)
        return value if self._scalar else owner.target._space.from_reals(value.T)

    @cached_property
    def _components(self) -> Any:
        here, jets = self._owner._derived(self._order)
        return as_sympy(here.field, getattr(jets, self.name))

    def _shaped(self, value: Any) -> Any:
        if self._scalar:
            return value
        target = self._owner.target
        return sympy.Array(sympy.flatten(entries.arranged(target._space, value)), target.shape)

    def __call__(self, *arguments: Any, dps: int | None = None, **symbols: Any) -> Any:
        variables = {x.name for x in self._owner.source._coordinates}
        if self._scalar and not arguments and variables.isdisjoint(symbols):
            if self.expr.free_symbols - self._symbols:
                raise SymgeoError(f"{self.name} is not constant, so it takes (p) by position")
            return Formula.__call__(self, dps=dps, **symbols)
        return Field.__call__(self, *arguments, dps=dps, **symbols)


class ChartMapField(_MapField, ChartField):
    """A Formula of a map from a chart."""

    @property
    def _chart(self) -> Any:
        return self._owner.source

    @cached_property
    def expr(self) -> Any:
        vectors = [self._letters(name) for name in self._vectors]
        return self._shaped(contracted(self._components, vectors) if vectors else self._components)


class OrbitMapField(_MapField):
    """A Formula of a map from an orbit or a Euclidean space, in the entries of its arguments."""

    @cached_property
    def expr(self) -> Any:
        source = self._owner.source
        vectors = [list(entry_symbols(source._space, name)) for name in self._vectors]
        if vectors:
            return self._shaped(contracted(self._components, vectors))
        return self._shaped(np.frompyfunc(self._if_constant, 1, 1)(self._components))

    def _if_constant(self, expr: sympy.Expr) -> sympy.Expr:
        """Return the value at the base point, if forty digits of it recur at random points."""
        source = self._owner.source
        if not isinstance(source, Homogeneous) or not expr.has(*source._coordinates):
            return expr
        base = np.array(symmetry(source).spelt(source._exact_point))[source._free]
        value = expr.xreplace(dict(zip(source._coordinates, base, strict=True)))
        trial = next(trial_values(expr.free_symbols - set(source._coordinates) | self._symbols))
        concrete = source._at(trial)
        if not value.xreplace(trial).is_finite:
            return expr
        near = concrete._points(concrete.random_point(3, rng=0), "p", 45)[0]
        columns = concrete._space.to_reals(near).T[source._free]
        found = Compiled(source._coordinates, [(expr - value).xreplace(trial)])(columns)[0]
        scale = abs(precision.read(value.xreplace(trial), "value")) or 1
        return sympy.cancel(value) if abs(found).max() < mpmath.mpf(10) ** -40 * scale else expr

    def _program(self) -> Program:
        source, target = self._ends(self._owner)
        places = list(entry_symbols(source._space, "X").values())
        symbols = {x: places[i] for x, i in zip(source._coordinates, source._free, strict=True)}
        for name in self._vectors:
            symbols |= entry_symbols(source._space, name)
        scalars = tuple(sorted(self.expr.free_symbols - symbols.keys(), key=str))
        result = None if self._scalar else target._space
        arrays = ("X", *self._vectors)
        return Program(self.name, self.expr, scalars, arrays, source._space, result, symbols)
