"""`OrbitAction`: what follows from a group's generators and one point, however it is given."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy

from symgeo._core import Array, Context, Field, linalg, precision
from symgeo.formula import at_random_values
from symgeo.manifolds import real_coordinates
from symgeo.manifolds.backend import Backend
from symgeo.manifolds.curvature import OrbitGeometry
from symgeo.manifolds.interface import GroupAction
from symgeo.manifolds.orbits.angles import Turn, exact_exponential, hurwitz_turns
from symgeo.manifolds.orbits.base_points import packed
from symgeo.manifolds.orbits.symbolic.blocks import Blocks


class ClassicalGroup(NamedTuple):
    """The unitary matrices of a size over a field, or those of determinant one."""

    size: int
    field: Field
    special: bool = False


class OrbitAction(GroupAction, ABC):
    """The connected group that sweeps the base point's component.

    ``classical`` is the group that acts from the left, if it is a classical one and so has
    Hurwitz's angles. ``represent`` turns its generators into the matrices by which they act.
    """

    blocks: Blocks | None = None
    special = two_sided = is_group = inexact = False

    def __init__(
        self,
        backend: Backend,
        classical: ClassicalGroup | None,
        represent: Callable[[Array], Array],
    ) -> None:
        self.backend, self.space = backend, backend.space
        self.classical, self._represent = classical, represent

    @property
    @abstractmethod
    def dim(self) -> int | sympy.Expr:
        """The dimension of the orbit."""

    @property
    @abstractmethod
    def generators(self) -> list[tuple[Array, bool]]:
        """An exact orthogonal basis of the Lie algebra, and which of it acts from the right."""

    def derive(self, scalar: Callable[[OrbitGeometry], Any]) -> sympy.Expr:
        return self.geometry.to_sympy(scalar(self.geometry))

    @property
    def is_rational(self) -> bool:
        symbolic = self.backend.manifold.free_symbols
        return not (symbolic or self.geometry.numbers.atoms or self.inexact)

    @cached_property
    def real_point(self) -> list[sympy.Expr]:
        return real_coordinates.of_packed(self.space, self.point)

    @cached_property
    def squared_radius(self) -> sympy.Expr | None:
        if self.space.symmetry or self.dim != self.space.entries - 1:
            return None
        return sympy.expand(sum(x**2 for x in self.real_point))

    def velocity(self, generator: Array, right: bool, z: Array) -> Array:
        """Return the velocity at which a generator moves z."""
        if right or not self.space.symmetry:
            return z @ generator if right else generator @ z
        return generator @ z + z @ (-generator if self.space.conjugates else generator.T)

    def real_matrix(self, generator: Array, right: bool) -> Array:
        units = self.space.from_reals(np.eye(self.space.entries))
        return self.space.to_reals(self.velocity(generator, right, units)).T

    @cached_property
    def killing_fields(self) -> list[tuple[sympy.Expr, list[sympy.Expr]]]:
        variables = real_coordinates.arranged(self.space, self.backend.real_coordinates)
        x = packed(self.space, np.array(variables.tolist(), dtype=object))
        return [
            (_inner(g, g), real_coordinates.of_packed(self.space, self.velocity(g, side, x)))
            for g, side in self.generators
        ]

    def turns(self, ctx: Context = None) -> list[Turn] | None:
        point, group = precision.read(self.point, "point"), self.classical
        assert group is not None
        turns = [
            Turn(precision.read(self._represent(turn.generator), "turn"), turn.powers, side > 0)
            for side, size in enumerate((group.size, self.space.columns)[: 1 + self.two_sided])
            for turn in hurwitz_turns(size, group.field, group.special)
        ]
        kept: list[Turn] = []
        # A turn is idle if it fixes the point and commutes with the turns that it would pass.
        for turn in reversed(turns):
            g = turn.generator
            passed = (t.generator for t in kept if t.right == turn.right)
            moves = self.velocity(g, turn.right, point).any()
            if moves or any((g @ h - h @ g).any() for h in passed):
                kept.insert(0, turn)
        return [t._replace(generator=precision.read(t.generator, "turn", ctx)) for t in kept]

    def sweep(self, turns: list[Turn], angles: Array) -> Array:
        z = precision.constant(self.point, angles)[None]
        for turn, angle in zip(reversed(turns), reversed(angles), strict=True):
            frequencies, axes = linalg.eigh(turn.generator[None] * -1j)
            phases = precision.phase(angle[:, None] * precision.real(frequencies))
            g = linalg.compose(axes, phases, linalg.adjoint(axes))
            g = precision.real(g) if self.space.field == "real" else g
            z = z @ linalg.adjoint(g) if turn.right else g @ z
            if self.space.symmetry:
                z = z @ (linalg.adjoint(g) if self.space.conjugates else g.mT)
        return z

    def exponential_chart(self, angles: Sequence[sympy.Symbol]) -> list[sympy.Expr]:
        generic = precision.read(at_random_values(self.point), "point")
        chosen, velocities = [], list[Array]()
        for generator, right in self.generators:
            velocity = self.velocity(precision.read(generator, "generator"), right, generic)
            trial = [*velocities, linalg.reals(velocity + 0j) / abs(generic).max()]
            if np.linalg.matrix_rank(trial, 1e-9) == len(trial):
                chosen.append((generator, right))
                velocities = trial
        z = self.point
        for (generator, right), angle in reversed([*zip(chosen, angles, strict=True)]):
            g = exact_exponential(generator, angle)
            z = z @ g if right else g @ z
            if self.space.symmetry:
                z = z @ (exact_exponential(generator, -angle) if self.space.conjugates else g.T)
            z = np.frompyfunc(sympy.expand_mul, 1, 1)(z)
        return real_coordinates.of_packed(self.space, z)


def _inner(a: Array, b: Array) -> sympy.Expr:
    pairs = zip(a.flat, b.flat, strict=True)
    return sympy.re(sympy.expand(sum(sympy.conjugate(x) * y for x, y in pairs if x and y)))


def orthogonalised(matrices: list[Array]) -> list[Array]:
    """Return exact matrices made orthogonal by Gram and Schmidt's method, but not normalised."""
    basis: list[Array] = []
    for x in matrices:
        for earlier in basis:
            if overlap := _inner(earlier, x):
                x = x - earlier * sympy.radsimp(overlap / _inner(earlier, earlier))
        basis.append(np.frompyfunc(sympy.expand, 1, 1)(x))
    return basis
