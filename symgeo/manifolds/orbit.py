"""`Homogeneous`: what every orbit derives from the few things that its family declares."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
import sympy

from symgeo._algebra.precision import Array
from symgeo._algebra.space import UNITS, Field
from symgeo.errors import LimitExceeded, SymgeoError, brief, whole_number
from symgeo.formula import Formula
from symgeo.formula.conditions import Condition, require_admitted, whole
from symgeo.formula.equality import unified
from symgeo.formula.growth import require_expandable, size_of
from symgeo.formula.parse import exact
from symgeo.manifolds.action import Action
from symgeo.manifolds.curvature import OrbitGeometry
from symgeo.manifolds.exact.blocks import BlockGeometry, Blocks
from symgeo.manifolds.exact.components import ComponentGeometry
from symgeo.manifolds.manifold import Manifold
from symgeo.manifolds.tensors import Invariant, Tensor

MAX_SIZE = 10**9
MAX_DISTINCT_VALUES = 128
MAX_CURVED_VALUES = 40
MAX_COMPONENT_DIM = 64
MAX_PARAMETER_TERMS, MAX_PARAMETER_ATOMS = 64, 12
"""Exact arithmetic on a longer parameter would take minutes."""
MAGNITUDES = (1e-100, 1e100)


class Homogeneous(Manifold):
    """The orbit of a point under a compact group of linear isometries.

    A family records its arguments with `_record`, and declares ``_space``, a numerical model,
    and its base point: as `Blocks` if the group is the full unitary one, else as an `Action`.
    """

    _blocks: Blocks | None = None
    _action: Action
    _two_sided = False
    _special = False

    @cached_property
    def _conditions(self) -> list[Condition]:
        return []

    @cached_property
    def _domain(self) -> tuple[Condition, ...]:
        """The conditions under which the closed forms hold."""
        if self._blocks is not None or not self.free_symbols:
            return tuple(self._conditions)
        # The dimension can drop only where a vector of the tangent basis vanishes.
        geometry = cast(ComponentGeometry, self._geometry)
        volume = sympy.Mul(*(geometry.numbers.to_sympy(norm2) for *_, norm2 in geometry.basis))
        message = f"the orbit has fewer than {self.dim} dimensions at these values"
        factors = sympy.Mul.make_args(sympy.numer(volume))
        bases = dict.fromkeys(factor.as_base_exp()[0] for factor in factors if factor.free_symbols)
        vanishing = (sympy.Ne(base, 0, evaluate=False) for base in bases)
        return *self._conditions, *(Condition(r, message, self._keeps_dim) for r in vanishing)

    def _keeps_dim(self, values: Mapping[sympy.Symbol, Any]) -> bool:
        return self._at(values).dim == self.dim

    def _require(self, lhs: Any, kind: str, rhs: Any, message: str) -> None:
        """Check a relation now if it is decided, and otherwise when a formula is evaluated.

        One that follows from a symbol's assumptions is kept too, as a positive symbol may reach 0.
        """
        relation = sympy.Rel(lhs, rhs, kind, evaluate=False)
        condition = Condition(relation, f"{type(self).__name__}: {message}")
        if not relation.free_symbols:
            require_admitted({}, [condition])
        elif sympy.Rel(lhs, rhs, kind) == sympy.false:
            raise condition.refusal()
        else:
            self._conditions.append(condition)

    def _real(self, value: Any, name: str) -> sympy.Expr:
        require_expandable(given := exact(value, name), name, MAX_PARAMETER_TERMS)
        if len(size_of(given).atoms) > MAX_PARAMETER_ATOMS:
            limit = f"the limit of {MAX_PARAMETER_ATOMS} distinct roots, denominators and symbols"
            raise LimitExceeded(f"{name} is past {limit}", argument=name)
        (number,) = unified([given], "values")
        if number.is_extended_real is False or (number.is_number and not number.is_real):
            raise SymgeoError(f"{name} must be real, not {value}")
        if number.is_number and number and not MAGNITUDES[0] <= abs(number) <= MAGNITUDES[1]:
            raise SymgeoError(f"{name} is {number.evalf(3)}, outside the limits of 1e-100 to 1e100")
        if not number.is_real:
            self._require(sympy.im(number, evaluate=False), "==", 0, f"{name} must be real")
        return number

    def _size(self, value: Any, name: str, least: int = 1) -> Any:
        size = exact(value, name)
        if size.is_number:
            return whole_number(size, name, MAX_SIZE, least)
        if size.is_integer is False or size.is_extended_real is False:
            raise SymgeoError(f"{name} must be a whole number, not {size}", argument=name)
        self._require(size, ">=", least, f"{name} must be at least {least}")
        self._conditions.append(whole(size, f"{name} must be a whole number"))
        return size

    def _sizes(self, n: Any, k: Any, least: int = 1) -> tuple[Any, Any]:
        n, k = self._size(n, "n"), self._size(k, "k", least)
        given = f", but k = {k} and n = {n}" if isinstance(n - k, int) else ""
        self._require(sympy.expand(n - k), ">=", 0, f"k must not exceed n{given}")
        return n, k

    def _positive(self, value: Any, name: str) -> sympy.Expr:
        number = self._real(value, name)
        given = f", not {value}" if number.is_number else ""
        self._require(number, ">", 0, f"{name} must be positive{given}")
        return number

    def _distinct(self, values: Sequence[sympy.Expr], name: str) -> list[sympy.Expr]:
        """Write equal values alike. The others must not coincide, as the dimension would drop."""
        values = unified(values, name)
        distinct = list(dict.fromkeys(map(sympy.expand, values)))
        for i, a in enumerate(distinct):
            for b in (
                distinct[:i] if a.free_symbols else (b for b in distinct[:i] if b.free_symbols)
            ):
                self._require(a, "!=", b, f"the {name} {b} and {a} must differ")
        return values

    @cached_property
    def _geometry(self) -> BlockGeometry | ComponentGeometry:
        if self._blocks is None:
            if len(self._action.moving) > MAX_COMPONENT_DIM:
                raise SymgeoError(
                    f"{type(self).__name__} has dimension {self.dim}, past the limit of "
                    f"{MAX_COMPONENT_DIM} for closed forms from generators"
                )
            return ComponentGeometry(self._action)
        self._limit_values(MAX_DISTINCT_VALUES)
        return BlockGeometry(self._space, self._blocks, self._two_sided, self._special)

    @property
    def _exact_point(self) -> Array:
        """The base point at concrete sizes, with quaternions as complex blocks."""
        if (blocks := self._blocks) is None:
            return self._action.point
        sizes = [int(size) * self._space.block for size in blocks.sizes]

        def block(i: int, j: int) -> Array:
            return np.eye(sizes[i], sizes[j], dtype=int) * blocks.entries.get((i, j), sympy.S.Zero)

        return np.block([[block(i, j) for j in blocks.columns] for i in blocks.rows])

    @property
    def _classical_group(self) -> tuple[int, Field, bool] | None:
        """The size and field of the group on the left, and whether its determinant is one."""
        return self._space.rows, self._space.field, self._special

    def _represented(self, generator: Array) -> Array:
        """Return a generator of that group as the matrix by which it acts."""
        return generator

    def _limit_values(self, limit: int) -> None:
        if self._blocks and len(self._blocks.entries) > limit:
            raise SymgeoError(
                f"{type(self).__name__} has {len(self._blocks.entries)} distinct values, past the "
                f"limit of {limit} for this closed form"
            )

    def _derive(self, scalar: Callable[[OrbitGeometry], Any]) -> sympy.Expr:
        """Return a scalar function of the geometry in closed form."""
        self._limit_values(MAX_CURVED_VALUES)
        return self._geometry.to_sympy(scalar(self._geometry))

    @cached_property
    def dim(self) -> Any:
        if self._blocks is None:
            return len(self._action.moving)
        sizes = [self._blocks.sizes[i] for i, _ in self._blocks.entries]
        if len(sizes) > 2 and all(size.is_Integer for size in self._blocks.sizes):
            return self._dim_from_multiplicities([*map(int, sizes)])
        dim = self._geometry.to_sympy(self._geometry.dim())
        return int(dim) if dim.is_Integer else dim

    def _dim_from_multiplicities(self, sizes: list[int]) -> int:
        """Return the dimension from two simpler orbits, without the geometry of many blocks.

        The stabiliser is a product of one group for each block, whose dimension is quadratic in its
        size. So splitting a block in two adds a fixed multiple of the product of their sizes.
        """

        def dim(*counts: int) -> int:
            blocks = Blocks.diagonal(self._space, [*map(sympy.S, (1, 2)[: len(counts)])], counts)
            geometry = BlockGeometry(self._space, blocks, self._two_sided, self._special)
            return int(geometry.to_sympy(geometry.dim()))

        self._limit_values(MAX_DISTINCT_VALUES)
        total = sum(sizes)
        pairs = (total**2 - sum(size**2 for size in sizes)) // 2
        return dim(total) + (dim(total - 1, 1) - dim(total)) // (total - 1) * pairs

    def _formula(self, name: str, vectors: str, scalar: bool) -> Formula:
        return (Invariant if scalar and not vectors else Tensor)(self, name, vectors, scalar)


def checked_field(field: Any, allowed: Sequence[Field] = tuple(UNITS)) -> Field:
    """Return the name of a field, or raise."""
    if not isinstance(field, str) or field not in allowed:
        raise SymgeoError(f"field must be one of {', '.join(allowed)}, not {brief(field)}")
    return field  # type: ignore[return-value]
