"""`GeneratedAction`: any compact group, from generators of concrete sizes."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from symgeo._core import Array, Context
from symgeo.errors import LimitExceeded
from symgeo.manifolds.backend import Backend
from symgeo.manifolds.orbits.angles import Turn, few_turns
from symgeo.manifolds.orbits.group_action import ClassicalGroup, OrbitAction, orthogonalised
from symgeo.manifolds.orbits.lie_algebra import LieAlgebraAction, close
from symgeo.manifolds.orbits.symbolic.components import ComponentGeometry
from symgeo.manifolds.orbits.symbolic.polynomial import PolynomialGeometry

MAX_COMPONENT_DIM = 64


class GeneratedAction(OrbitAction):
    """The group whose Lie algebra ``algebra`` returns, which it does only when that is needed.

    A ``classical`` group has Hurwitz's angles. ``represent`` turns its generators into the matrices
    by which they act.
    """

    def __init__(
        self,
        backend: Backend,
        algebra: Callable[[], LieAlgebraAction],
        classical: ClassicalGroup | None = None,
        represent: Callable[[Array], Array] | None = None,
    ) -> None:
        super().__init__(backend)
        self._algebra, self.classical, self._represent = algebra, classical, represent

    @cached_property
    def algebra(self) -> LieAlgebraAction:
        """The generators, closed under the bracket, with the base point."""
        LieAlgebraAction.check_size(self.space)
        return self._algebra()

    @property
    def dim(self) -> int:
        return len(self.algebra.moving)

    @property
    def point(self) -> Array:
        return self.algebra.point

    @cached_property
    def geometry(self) -> ComponentGeometry:
        if self.dim > MAX_COMPONENT_DIM:
            raise LimitExceeded(
                f"{type(self.backend.manifold).__name__} has dimension {self.dim}, past the limit "
                f"of {MAX_COMPONENT_DIM} for closed forms from generators"
            )
        return ComponentGeometry(self.algebra)

    @property
    def inexact(self) -> bool:
        return self.algebra.inexact

    @cached_property
    def polynomial_geometry(self) -> PolynomialGeometry:
        return PolynomialGeometry(self.algebra)

    @cached_property
    def generators(self) -> list[tuple[Array, bool]]:
        closed = close(self.algebra.generators, self.algebra.brackets)
        return [(x, False) for x in orthogonalised([closed[i] for i in self.algebra.spanning])]

    def real_matrices(self) -> Array:
        return np.array([self.real_matrix(x, False) for x in self.algebra.basis(None)])

    def represented(self, generator: Array) -> Array:
        return self._represent(generator) if self._represent else generator

    def turns(self, ctx: Context = None) -> list[Turn] | None:
        return super().turns(ctx) if self.classical else few_turns(self.algebra, ctx)
