"""`UnitaryAction`: a whole unitary group, acting on a point that is made of scalar blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, Space, precision
from symgeo.manifolds.backend import Backend
from symgeo.manifolds.curvature import OrbitGeometry
from symgeo.manifolds.orbits.base_points import unitary_algebra
from symgeo.manifolds.orbits.group_action import ClassicalGroup, OrbitAction, orthogonalised
from symgeo.manifolds.orbits.lie_algebra import LieAlgebraAction
from symgeo.manifolds.orbits.symbolic.blocks import BlockGeometry, Blocks
from symgeo.manifolds.orbits.symbolic.components import PolynomialGeometry

MAX_DISTINCT_VALUES, MAX_CURVED_VALUES = 128, 40
"""The most distinct values in a base point for its dimension, and for its curvatures."""
MAX_POLYNOMIAL_ENTRIES = 64
"""The most real entries of a point in `polynomial_geometry`."""


class UnitaryAction(OrbitAction):
    """The unitary group of the space's field, in sizes that may be symbols.

    It acts from the left, and also from the right if the space has a symmetry. If ``two_sided``,
    a second group acts from the right. ``point`` gives the base point where the blocks do not.
    """

    blocks: Blocks

    def __init__(
        self,
        backend: Backend,
        blocks: Blocks,
        *,
        two_sided: bool = False,
        special: bool = False,
        is_group: bool = False,
        point: Callable[[], Array] | None = None,
    ) -> None:
        space = backend.space
        super().__init__(backend, ClassicalGroup(space.rows, space.field, special), np.asarray)
        self.blocks, self.two_sided, self.special = blocks, two_sided, special
        self.is_group, self._point = is_group, point

    def _limit_values(self, most: int) -> None:
        self.backend.limit(len(self.blocks.entries), "distinct values", most, "this closed form")

    @cached_property
    def geometry(self) -> BlockGeometry:
        self._limit_values(MAX_DISTINCT_VALUES)
        return BlockGeometry(self.space, self.blocks, self.two_sided, self.special)

    def derive(self, scalar: Callable[[OrbitGeometry], Any]) -> sympy.Expr:
        self._limit_values(MAX_CURVED_VALUES)
        return super().derive(scalar)

    @cached_property
    def dim(self) -> int | sympy.Expr:
        sizes = [self.blocks.sizes[i] for i, _ in self.blocks.entries]
        if len(sizes) > 2 and all(size.is_Integer for size in self.blocks.sizes):
            return self._dim_from_multiplicities([*map(int, sizes)])
        dim = self.geometry.to_sympy(self.geometry.dim())
        return int(dim) if dim.is_Integer else dim

    def _dim_from_multiplicities(self, sizes: list[int]) -> int:
        """Return the dimension from two simpler orbits, without the geometry of many blocks.

        The stabiliser is a product of one group for each block, whose dimension is quadratic in its
        size. So splitting a block in two adds a fixed multiple of the product of their sizes.
        """

        def dim(*counts: int) -> int:
            blocks = Blocks.diagonal(self.space, [*map(sympy.S, (1, 2)[: len(counts)])], counts)
            geometry = BlockGeometry(self.space, blocks, self.two_sided, self.special)
            return int(geometry.to_sympy(geometry.dim()))

        self._limit_values(MAX_DISTINCT_VALUES)
        total = sum(sizes)
        pairs = (total**2 - sum(size**2 for size in sizes)) // 2
        return dim(total) + (dim(total - 1, 1) - dim(total)) // (total - 1) * pairs

    @cached_property
    def point(self) -> Array:
        if self._point:
            return self._point()
        blocks = self.blocks
        sizes = [int(size) * self.space.block for size in blocks.sizes]

        def block(i: int, j: int) -> Array:
            return np.eye(sizes[i], sizes[j], dtype=int) * blocks.entries.get((i, j), sympy.S.Zero)

        return np.block([[block(i, j) for j in blocks.columns] for i in blocks.rows])

    def _algebras(self) -> Iterator[tuple[list[Array], bool]]:
        """List the Lie algebra on each side that acts, and whether that side is the right."""
        for side, size in enumerate(self.space.sizes[: 1 + self.two_sided]):
            yield unitary_algebra(size, self.space.field, self.special), bool(side)

    @cached_property
    def generators(self) -> list[tuple[Array, bool]]:
        return [(x, right) for algebra, right in self._algebras() for x in orthogonalised(algebra)]

    def real_matrices(self) -> Array:
        sides = ((precision.read(x, "a generator"), right) for x, right in self._algebras())
        return np.array([self.real_matrix(x, right) for algebra, right in sides for x in algebra])

    @property
    def is_rational(self) -> bool:
        if self.backend.manifold.free_symbols or self.space.entries > MAX_POLYNOMIAL_ENTRIES:
            return False
        return super().is_rational

    @cached_property
    def polynomial_geometry(self) -> PolynomialGeometry:
        """The geometry of the orbit as one of vectors, which hold a point's real coordinates."""
        entries, size = self.backend.real_coordinates, self.space.entries
        matrices = np.zeros((len(self.killing_fields), size, size), dtype=object) + sympy.S.Zero
        # An entry that repeats another shares the variable's coefficient with it.
        shares = {x: np.array([sympy.S(y).coeff(x) for y in entries]) for x in self.backend.symbols}
        for matrix, (_, velocity) in zip(matrices, self.killing_fields, strict=True):
            for row, entry in zip(matrix, velocity, strict=True):
                for x in entry.free_symbols:
                    row += shares[x] * (entry.coeff(x) / (shares[x] @ shares[x]))
        point = np.array(self.real_point)[:, None]
        return PolynomialGeometry(LieAlgebraAction(Space(size, None), matrices, point))
