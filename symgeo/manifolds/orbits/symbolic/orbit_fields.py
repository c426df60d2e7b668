"""The Formulas of an orbit, which take points and tangent vectors."""

from __future__ import annotations

from functools import cached_property
from operator import methodcaller
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, precision
from symgeo.errors import SymgeoError
from symgeo.formula import Evaluator, Formula, Program, RationalFunctions
from symgeo.manifolds.orbits.symbolic import matrix_formulas
from symgeo.manifolds.orbits.symbolic.components import ComponentGeometry
from symgeo.manifolds.tensor_field import TensorField

MAX_PARTS, MAX_COMPONENTS = 5, 10_000
"""The most spectral parts, and the most components, in a tensor that is written out."""


class Invariant(TensorField):
    """A scalar that is the same at every point. Points may be passed, and are only checked."""

    @cached_property
    def expr(self) -> sympy.Expr:
        return self._owner.group_action.derive(methodcaller(self.name))

    def __call__(self, *points: Any, dps: int | None = None, **symbols: Any) -> Any:
        if not points:
            return Formula.__call__(self, dps=dps, **symbols)
        if len(points) > 1:
            raise SymgeoError(f"{self.name} takes at most a point by position, and symbols by name")
        orbit, values = self._concrete(points[0], symbols)
        batch = orbit.backend.read_points(points[0], "p")[1]
        value = Formula.__call__(self, dps=dps, **{symbol.name: v for symbol, v in values.items()})
        return np.full(batch, value) if batch else value


class Tensor(TensorField):
    """A function of a point X and the tangent vectors named in ``vectors``.

    A short matrix formula is evaluated as it stands. The others use a frame at the point, which
    gives the spectral parts stably and carries components away from the base point.
    """

    @property
    def expr(self) -> Any:
        return self._derived.expr

    def _program(self) -> Program:
        return self._derived

    @cached_property
    def _derived(self) -> Program:
        orbit, geometry = self._owner, self._owner.group_action.geometry
        self._require_planes()
        arrays, note, pairs = ("X", *self._vectors), "", ("UU", "VV", "UV")
        entries: dict[Any, Any] | None = None
        purpose = f"writing {self.name} out; it can still be evaluated"
        derive = getattr(geometry, self._method)
        if isinstance(geometry, ComponentGeometry):
            count = orbit.dim ** (4 if self._planar else len(self._vectors))
            orbit.backend.limit(count, "components", MAX_COMPONENTS, purpose)
            arrays, entries, definitions, note = arrays[1:], {}, [], "At the base point only."
            for symbols, forms in map(geometry.components, self._vectors):
                entries |= symbols
                definitions += forms
            value = derive(*map(geometry.vector, self._vectors))
            expr = geometry.to_sympy(value) if self._scalar else geometry.to_array(value)
            products = (geometry.to_sympy(geometry.inner(*map(geometry.vector, p))) for p in pairs)
        else:
            orbit.backend.limit(len(geometry.blocks.entries), "distinct values", MAX_PARTS, purpose)
            definitions = matrix_formulas.definitions(geometry)
            value = derive(*map(geometry.vector, self._vectors))
            expr = matrix_formulas.matrix_formula(geometry, value, self._scalar)
            products = (matrix_formulas.inner_product(geometry, p[0], p[1]) for p in pairs)
        if self._planar:
            uu, vv, uv = products
            expr = _quotient(expr, uu * vv - uv**2, orbit.free_symbols)
        used = set(expr.free_symbols)
        needed: list[tuple[Any, Any]] = []
        for symbol, meaning in reversed(definitions):
            if symbol in used:
                needed.insert(0, (symbol, meaning))
                used |= meaning.free_symbols
        scalars = tuple(sorted(used & orbit.free_symbols, key=str))
        space = orbit.backend.space
        result = None if self._scalar else space
        spectrum = tuple(geometry.blocks.entries.values()) if needed and entries is None else ()
        return Program(
            self.name, expr, scalars, arrays, space, result, entries, tuple(needed), note,
            spectrum=spectrum, planar=self._planar,
        )  # fmt: skip

    def _evaluate(
        self, orbit: Any, arrays: list[Array], values: dict[Any, Any], dps: int | None
    ) -> Array:
        named = dict(zip("X" + self._vectors, arrays, strict=True))
        general = self._owner.backend.space, self._owner.group_action.blocks
        if general[1] and matrix_formulas.is_short(*general):
            return Evaluator(general[0], named, values).run(self.expr)
        frame, blocks = orbit.backend.model(dps).at(arrays[0]), orbit.group_action.blocks
        # In a frame, a trace costs one pass for each ambient dimension.
        if not self._signature.traced or not blocks or len(blocks.entries) > MAX_PARTS:
            return getattr(frame, self._method)(*arrays[1:])
        evaluator, formula = Evaluator(orbit.backend.space, named, {}), getattr(orbit, self.name)
        # Lagrange's polynomials define the parts, but the frame gives them without cancellation.
        parts = matrix_formulas.spectral_parts(orbit.backend.space, blocks)
        for symbol, meaning in formula.definitions.items():
            evaluator.values[symbol] = (
                frame.part(precision.constant(parts[symbol.name], frame.s))
                if symbol.name in parts
                else evaluator.matrix(meaning)
            )
        return evaluator.run(formula.expr)

    def __repr__(self) -> str:
        note = self._derived.note
        return super().__repr__() + (f"\n  {note}" if note else "")


def _quotient(top: sympy.Expr, bottom: sympy.Expr, constants: set[sympy.Symbol]) -> sympy.Expr:
    """Divide, and cancel where the curvature is constant."""
    if top.has(sympy.Float) or not top.atoms(sympy.Trace) <= bottom.atoms(sympy.Trace):
        return top / bottom
    field = RationalFunctions([top, bottom])
    quotient = field(top) / field(bottom)
    constant = all(atom.free_symbols <= constants for atom in field.atoms_of(quotient))
    return field.to_sympy(quotient) if constant else top / bottom
