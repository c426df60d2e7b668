"""`TensorField`: a Formula that is called on points and tangent vectors."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import numpy as np

from symgeo._core import Array, Shape, Space, linalg, precision, ratio
from symgeo.errors import SymgeoError, require, within_memory
from symgeo.formula import Formula, sizes_from_shape
from symgeo.manifolds.interface import Chart, Submanifold


class Signature(NamedTuple):
    """What a geometric quantity takes and gives."""

    name: str
    """Its name on a manifold or a map, and on the geometry that computes it."""
    vectors: str = ""
    """A letter for each tangent vector that it takes after the point."""
    value: Literal["scalar", "tangent", "ambient", "components"] = "scalar"
    """A number, a tangent vector, any ambient vector, or an array in a chart's coordinates."""
    planar: bool = False
    """Whether it depends only on the plane of its two vectors, being divided by their area."""
    traced: bool = False
    """Whether it sums over a tangent basis."""
    order: int = 2
    """The derivatives of a map that it needs."""


class TensorField(Formula):
    """A function of a point X and of the tangent vectors named in ``vectors``.

    It belongs to a manifold or a map, and is derived when first needed and again after unpickling.
    """

    def __init__(self, owner: Any, signature: Signature) -> None:
        self._owner, self._signature = owner, signature
        self.name, self._vectors, self._planar = signature.name, signature.vectors, signature.planar
        self._scalar = signature.value == "scalar"
        self._conditions, self._symbols = owner.conditions, frozenset(owner.free_symbols)
        self._method = "sectional_numerator" if self._planar else self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._owner, self.name)

    def _ends(self, owner: Any) -> tuple[Submanifold, Submanifold]:
        """Return the manifolds in whose ambient spaces the arguments and the result lie."""
        return owner, owner

    def _concrete(self, p: Any, given: dict[str, Any]) -> tuple[Any, dict[Any, Any]]:
        """Return the owner with numbers for its symbols, and those. Sizes follow from p's shape."""
        owner = self._owner
        if not owner.free_symbols and not given:
            return owner, {}
        space = self._ends(owner)[0].backend.space
        if sizes := sizes_from_shape(space):
            shape, rank = precision.read(p, "p").shape, len(space.shape)
            if len(shape) < rank:
                raise SymgeoError(
                    f"p must have at least {rank} axes, not shape {shape}", argument="p"
                )
            for symbol, (axis, slope, offset) in sizes.items():
                given.setdefault(symbol.name, slope * shape[axis - rank] + offset)
        values = self._bind_numbers(given, owner.free_symbols)
        return owner.xreplace(values), values

    @within_memory
    def __call__(self, *arguments: Any, dps: int | None = None, **symbols: Any) -> Any:
        names = self._vectors.lower()
        chart = self._ends(self._owner)[0].chart
        if named := take_coordinates(chart, symbols):
            arguments = None, *arguments
        if len(arguments) != 1 + len(names):
            raise SymgeoError(f"{self.name} takes ({', '.join('p' + names)}) by position")
        owner, values = self._concrete(arguments[0], symbols)
        source, target = self._ends(owner)
        p = source.chart.embedding(**named, dps=dps) if source.chart and named else arguments[0]
        arrays, batch = source.backend.read_with_tangents(
            p, dict(zip(names, arguments[1:], strict=True)), dps
        )
        if not len(arrays[0]):
            return np.zeros(batch + (() if self._scalar else target.shape))
        with np.errstate(all="ignore"):
            if self._planar:
                arrays[1:] = _orthonormal(source.backend.space, arrays[1], arrays[2], batch)
            result = self._evaluate(owner, arrays, values, dps)
        finite = precision.finite(result).all(axis=tuple(range(1, result.ndim)))
        require(finite, batch, f"{self.name} overflows float64")
        if self._scalar:
            return precision.as_result(result.reshape(batch))
        return target.backend.write(result, batch)

    def _evaluate(
        self, owner: Any, arrays: list[Array], values: dict[Any, Any], dps: int | None
    ) -> Array:
        """Return the field at a checked batch of points and vectors."""
        return getattr(owner.backend.model(dps).at(arrays[0]), self._method)(*arrays[1:])

    def _require_planes(self) -> None:
        if self._planar and (dim := self._owner.dim) in (0, 1):
            raise SymgeoError(f"there are no tangent planes, as the dimension is {dim}")


def take_coordinates(chart: Chart | None, symbols: dict[str, Any]) -> dict[str, Any]:
    """Remove and return the arguments that name a point by its coordinates in a chart."""
    names = [u.name for u in chart.symbols] if chart else []
    return {name: symbols.pop(name) for name in names if name in symbols}


def _orthonormal(space: Space, u: Array, v: Array, batch: Shape) -> list[Array]:
    """Return an orthonormal basis of the plane, so that nothing cancels in its area."""

    def unit(z: Array) -> Array:
        z = linalg.rescaled(z)
        return linalg.times(ratio(1, space.norm(z)), z)

    u, v = unit(u), unit(v)
    v = v - linalg.times(space.inner(u, v), u)
    spanning = (space.norm(u) > 0) & (space.norm(v) > 1e6 * precision.epsilon(u))
    require(spanning, batch, "u and v do not span a plane: they are parallel, or one is zero")
    return [u, unit(v - linalg.times(space.inner(u, v), u))]
