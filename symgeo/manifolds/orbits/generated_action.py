"""`GeneratedAction`: any compact group, from generators of concrete sizes."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from symgeo._core import Array, Context
from symgeo.manifolds.backend import Backend
from symgeo.manifolds.orbits.angles import Turn, torus_or_euler_turns
from symgeo.manifolds.orbits.base_points import unitary_algebra
from symgeo.manifolds.orbits.group_action import ClassicalGroup, OrbitAction, orthogonalised
from symgeo.manifolds.orbits.lie_algebra import LieAlgebraAction, with_brackets
from symgeo.manifolds.orbits.symbolic.components import ComponentGeometry, PolynomialGeometry

_PURPOSE = "an orbit that is computed from its generators"
MAX_ENTRIES, MAX_ROWS = 1024, 64
"""The most real entries and rows of a point."""
MAX_COMPONENT_DIM = 64
"""The largest orbit whose closed forms are derived in components."""


class GeneratedAction(OrbitAction):
    """A classical group, or the group that some exact matrices generate.

    ``point`` returns the exact base point, and is called only once the sizes are known to be small.
    It and the matrices are ``inexact`` if they came from rounded floats.
    """

    def __init__(
        self,
        backend: Backend,
        group: ClassicalGroup | Array,
        point: Callable[[], Array],
        inexact: bool = False,
        represent: Callable[[Array], Array] = np.asarray,
    ) -> None:
        super().__init__(backend, group if isinstance(group, ClassicalGroup) else None, represent)
        self._group, self._point, self.inexact = group, point, inexact

    @cached_property
    def algebra(self) -> LieAlgebraAction:
        """The generators, closed under the bracket, with the base point."""
        self.backend.limit(self.space.rows, "rows", MAX_ROWS, _PURPOSE)
        self.backend.limit(self.space.entries, "real entries", MAX_ENTRIES, _PURPOSE)
        group = self._group
        generators = unitary_algebra(*group) if isinstance(group, ClassicalGroup) else list(group)
        represented = map(self._represent, generators)
        return LieAlgebraAction(self.space, represented, self._point(), self.inexact)

    @property
    def dim(self) -> int:
        return len(self.algebra.moving)

    @property
    def point(self) -> Array:
        return self.algebra.point

    @cached_property
    def geometry(self) -> ComponentGeometry:
        self.backend.limit(self.dim, "dimensions", MAX_COMPONENT_DIM, f"closed forms of {_PURPOSE}")
        return ComponentGeometry(self.algebra)

    @cached_property
    def polynomial_geometry(self) -> PolynomialGeometry:
        return PolynomialGeometry(self.algebra)

    @cached_property
    def generators(self) -> list[tuple[Array, bool]]:
        closed = with_brackets(self.algebra.generators, self.algebra.brackets)
        return [(x, False) for x in orthogonalised([closed[i] for i in self.algebra.spanning])]

    def real_matrices(self) -> Array:
        return np.array([self.real_matrix(x, False) for x in self.algebra.basis(None)])

    def turns(self, ctx: Context = None) -> list[Turn] | None:
        return super().turns(ctx) if self.classical else torus_or_euler_turns(self.algebra, ctx)
