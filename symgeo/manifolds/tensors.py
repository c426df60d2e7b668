"""The Formulas of an orbit, which take points and tangent vectors."""

from __future__ import annotations

from functools import cached_property, lru_cache
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from symgeo._algebra import linalg, precision
from symgeo._algebra.precision import Array, ratio
from symgeo._algebra.space import Shape
from symgeo.errors import SymgeoError, require
from symgeo.formula import Formula
from symgeo.formula.parse import exact
from symgeo.formula.program import Evaluator, Program, sizes_from_shape
from symgeo.formula.rational import RationalFunctions
from symgeo.manifolds.exact import readable
from symgeo.manifolds.exact.components import ComponentGeometry

if TYPE_CHECKING:
    from symgeo.manifolds.orbit import Homogeneous

MAX_PARTS = 5
MAX_COMPONENTS = 10_000


class _OrbitFormula(Formula):
    """A Formula that is derived when it is first needed, and again after unpickling."""

    def __init__(self, orbit: Homogeneous, name: str) -> None:
        self._orbit, self.name = orbit, name
        self._conditions, self._symbols = orbit._domain, frozenset(orbit.free_symbols)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._orbit, self.name)

    def _concrete(self, p: Any, given: dict[str, Any]) -> tuple[Homogeneous, dict[Any, Any]]:
        """Return the orbit that holds p, and its symbols' values. Sizes follow from p's shape."""
        orbit = self._orbit
        if not orbit.free_symbols and not given:
            return orbit, {}
        shape, rank = precision.read(p, "p").shape, len(orbit.shape)
        if len(shape) < rank:
            raise SymgeoError(f"p must have at least {rank} axes, not shape {shape}")
        for symbol, (axis, slope, offset) in sizes_from_shape(orbit._space).items():
            given.setdefault(symbol.name, slope * shape[axis - rank] + offset)
        bound = self._bind(given, orbit.free_symbols)
        values = {symbol: exact(value, symbol.name, binary=True) for symbol, value in bound.items()}
        if any(value.free_symbols for value in values.values()):
            raise SymgeoError(f"{self.name} needs numbers for its symbols")
        for condition in self._conditions:
            if not condition.admits(values):
                raise SymgeoError(condition.message)
        return _substituted(orbit, tuple(values.items())), values


@lru_cache(maxsize=64)
def _substituted(orbit: Homogeneous, values: tuple[tuple[Any, Any], ...]) -> Homogeneous:
    return orbit.subs(**{symbol.name: value for symbol, value in values})


class Invariant(_OrbitFormula):
    """A scalar that is the same at every point. Points may be passed, and are only checked."""

    @cached_property
    def expr(self) -> sympy.Expr:
        return self._orbit._derive(methodcaller(self.name))

    def __call__(self, *points: Any, dps: int | None = None, **symbols: Any) -> Any:
        if not points:
            return super().__call__(dps=dps, **symbols)
        if len(points) > 1:
            raise SymgeoError(f"{self.name} takes at most a point by position, and symbols by name")
        orbit, values = self._concrete(points[0], symbols)
        batch = orbit._points(points[0], "p", None)[1]
        value = super().__call__(dps=dps, **{symbol.name: v for symbol, v in values.items()})
        return np.full(batch, value) if batch else value


class Tensor(_OrbitFormula):
    """A function of a point X and the tangent vectors named in ``vectors``.

    A short matrix formula is evaluated as it stands. The others use a frame at the point, which
    gives the spectral parts stably and carries components away from the base point.
    """

    def __init__(self, orbit: Homogeneous, name: str, vectors: str, scalar: bool) -> None:
        super().__init__(orbit, name)
        self._vectors, self._scalar = vectors, scalar
        self._planar = name == "sectional_curvature"
        self._method = "sectional_numerator" if self._planar else name

    @property
    def expr(self) -> Any:
        return self._derived.expr

    def _program(self) -> Program:
        return self._derived

    @cached_property
    def _derived(self) -> Program:
        orbit, geometry = self._orbit, self._orbit._geometry
        if self._planar and orbit.dim in (0, 1):
            raise SymgeoError(f"there are no tangent planes, as the dimension is {orbit.dim}")
        arrays, note, pairs = ("X", *self._vectors), "", ("UU", "VV", "UV")
        entries: dict[Any, Any] | None = None
        derive = getattr(geometry, self._method)
        if isinstance(geometry, ComponentGeometry):
            count = orbit.dim ** (4 if self._planar else len(self._vectors))
            self._refuse_past(count, MAX_COMPONENTS, "components")
            arrays, entries, definitions, note = arrays[1:], {}, [], "At the base point only."
            for symbols, forms in map(geometry.components, self._vectors):
                entries |= symbols
                definitions += forms
            value = derive(*map(geometry.vector, self._vectors))
            expr = geometry.to_sympy(value) if self._scalar else geometry.to_array(value)
            products = (geometry.to_sympy(geometry.inner(*map(geometry.vector, p))) for p in pairs)
        else:
            self._refuse_past(len(geometry.blocks.entries), MAX_PARTS, "distinct values")
            definitions = readable.definitions(geometry)
            value = derive(*map(geometry.vector, self._vectors))
            expr = readable.matrix_formula(geometry, value, self._scalar)
            products = (readable.inner_product(geometry, p[0], p[1]) for p in pairs)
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
        result = None if self._scalar else orbit._space
        return Program(
            self.name, expr, scalars, arrays, orbit._space, result, entries, tuple(needed), note
        )

    def _refuse_past(self, count: int, limit: int, what: str) -> None:
        if count > limit:
            raise SymgeoError(
                f"{self.name} of {type(self._orbit).__name__} has {count} {what}, past the limit "
                f"of {limit} for writing it out; it can still be evaluated"
            )

    def __call__(self, *arguments: Any, dps: int | None = None, **symbols: Any) -> Any:
        names = self._vectors.lower()
        if len(arguments) != 1 + len(names):
            raise SymgeoError(f"{self.name} takes ({', '.join('p' + names)}) by position")
        orbit, values = self._concrete(arguments[0], symbols)
        arrays, batch = orbit._with_tangents(
            arguments[0], dict(zip(names, arguments[1:], strict=True)), dps
        )
        with np.errstate(all="ignore"):
            if self._planar:
                arrays[1:] = _orthonormal(orbit, arrays[1], arrays[2], batch)
            result = self._evaluate(orbit, arrays, values, dps)
        finite = precision.finite(result).all(axis=tuple(range(1, result.ndim)))
        require(finite, batch, f"{self.name} overflows float64")
        return (
            precision.publish(result.reshape(batch))
            if self._scalar
            else orbit._result(result, batch)
        )

    def _evaluate(
        self, orbit: Homogeneous, arrays: list[Array], values: dict[Any, Any], dps: int | None
    ) -> Array:
        if not len(arrays[0]):
            return np.zeros(0) if self._scalar else arrays[0]
        named = dict(zip("X" + self._vectors, arrays, strict=True))
        if self._orbit._blocks and readable.is_short(self._orbit._space, self._orbit._blocks):
            return Evaluator(self._orbit._space, named, values).run(self.expr)
        frame, blocks = orbit._model(dps).at(arrays[0]), orbit._blocks
        # In a frame, a trace costs one pass for each ambient dimension.
        if self.name not in ("tension", "ricci") or not blocks or len(blocks.entries) > MAX_PARTS:
            return getattr(frame, self._method)(*arrays[1:])
        evaluator, formula = Evaluator(orbit._space, named, {}), getattr(orbit, self.name)
        # Lagrange's polynomials define the parts, but the frame gives them without cancellation.
        parts = dict(
            zip(readable.part_names(orbit._space, blocks), blocks.entries.values(), strict=True)
        )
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


def _orthonormal(orbit: Homogeneous, u: Array, v: Array, batch: Shape) -> list[Array]:
    """Return an orthonormal basis of the plane, so that nothing cancels in its area."""
    space = orbit._space

    def unit(z: Array) -> Array:
        z = linalg.rescaled(z)
        return linalg.times(ratio(1, space.norm(z)), z)

    u, v = unit(u), unit(v)
    v = v - linalg.times(space.inner(u, v), u)
    spanning = (space.norm(u) > 0) & (space.norm(v) > 1e6 * precision.epsilon(u))
    require(spanning, batch, "u and v do not span a plane: they are parallel, or one is zero")
    return [u, unit(v - linalg.times(space.inner(u, v), u))]
