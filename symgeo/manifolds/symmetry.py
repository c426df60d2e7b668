"""The group of an orbit with concrete sizes: its exact generators, and angles that sweep it."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import sympy

from symgeo._algebra import linalg, precision
from symgeo._algebra.precision import Array, Context
from symgeo._algebra.space import UNITS, Field, Space
from symgeo.manifolds.action import Action, close, real_and_imaginary
from symgeo.manifolds.families.base_points import packed, unitary_algebra

if TYPE_CHECKING:
    from symgeo.manifolds.orbit import Homogeneous

_UNITS: dict[str, list[Any]] = {
    "real": [[[1]]],
    "complex": [[[1]], [[1j]]],
    "quaternion": [[[1, 0], [0, 1]], [[1j, 0], [0, -1j]], [[0, 1], [-1, 0]]],
}


class Turn(NamedTuple):
    """A one-parameter subgroup, and the law of its angle under Haar measure.

    Without ``powers``, the angle is uniform on [0, 2π]. With them it lies in [0, π/2], and has the
    density sinᵃ·cosᵇ.
    """

    generator: Array
    powers: tuple[int, int] | None = None
    right: bool = False


class Symmetry:
    """The connected group that sweeps the base point's component."""

    def __init__(self, orbit: Homogeneous) -> None:
        self.orbit, self.space = orbit, orbit._space
        self.point: Array = orbit._exact_point
        """The base point, with quaternions as complex blocks."""

    def velocity(self, generator: Array, right: bool, z: Array) -> Array:
        """Return the velocity at which a generator moves z."""
        if right or not self.space.symmetry:
            return z @ generator if right else generator @ z
        return generator @ z + z @ (-generator if self.space.conjugates else generator.T)

    def real_matrix(self, generator: Array, right: bool) -> Array:
        """Return the matrix by which a numerical generator moves a point's real entries."""
        units = self.space.from_reals(np.eye(self.space.entries))
        return self.space.to_reals(self.velocity(generator, right, units)).T

    def real_matrices(self) -> Array:
        """Return those of generators that span the Lie algebra."""
        if self.orbit._blocks is None:
            return np.array([self.real_matrix(x, False) for x in self.orbit._action.basis(None)])
        return np.array(
            [
                self.real_matrix(precision.read(x, "a generator"), bool(side))
                for side, size in enumerate(self.space.sizes[: 1 + self.orbit._two_sided])
                for x in unitary_algebra(size, self.space.field, self.orbit._special)
            ]
        )

    @cached_property
    def generators(self) -> list[tuple[Array, bool]]:
        """An exact orthogonal basis of the Lie algebra, and which of it acts from the right."""
        orbit = self.orbit
        if orbit._blocks is None:
            algebra = close(orbit._action.generators, orbit._action.brackets)
            return [(x, False) for x in _orthogonal([algebra[i] for i in orbit._action.spanning])]
        return [
            (x, bool(side))
            for side, size in enumerate(self.space.sizes[: 1 + orbit._two_sided])
            for x in _orthogonal(unitary_algebra(size, self.space.field, orbit._special))
        ]

    def spelt(self, z: Array) -> list[sympy.Expr]:
        """Return the real expressions that spell an exact matrix."""
        if self.space.field == "quaternion":
            z = z[::2]
        parts = map(real_and_imaginary, z.flat)
        return [x for pair in parts for x in pair[: min(UNITS[self.space.field], 2)]]

    @cached_property
    def fields(self) -> list[tuple[sympy.Expr, list[sympy.Expr]]]:
        """For each generator, its squared norm and its velocity in the orbit's variables."""
        x = packed(self.space, np.array(self.orbit.variables.tolist(), dtype=object))
        return [
            (_inner(g, g), self.spelt(self.velocity(g, side, x))) for g, side in self.generators
        ]

    def real_action(self) -> Action:
        """Return the same action on the real vectors that spell the points."""
        spelling, size = self.orbit._spelling, self.space.entries
        matrices = np.zeros((len(self.fields), size, size), dtype=object) + sympy.S.Zero
        # An entry that repeats another shares the variable's coefficient with it.
        shares = {
            x: np.array([sympy.S(entry).coeff(x) for entry in spelling])
            for x in self.orbit._coordinates
        }
        for matrix, (_, velocity) in zip(matrices, self.fields, strict=True):
            for row, entry in zip(matrix, velocity, strict=True):
                for x in entry.free_symbols:
                    row += shares[x] * (entry.coeff(x) / (shares[x] @ shares[x]))
        return Action(Space(size, None), matrices, np.array(self.spelt(self.point))[:, None])

    def turns(self, ctx: Context = None) -> list[Turn] | None:
        """Return turns, outermost first, whose product is uniform on the orbit, or None."""
        orbit, point = self.orbit, precision.read(self.point, "point")
        if (group := orbit._classical_group) is None:
            return _few_turns(orbit._action, ctx)
        turns = [
            Turn(precision.read(orbit._represented(turn.generator), "turn"), turn.powers, side > 0)
            for side, size in enumerate((group[0], self.space.columns)[: 1 + orbit._two_sided])
            for turn in _hurwitz(size, *group[1:])
        ]
        kept: list[Turn] = []
        # A turn is idle if it fixes the point and commutes with the turns that it would pass.
        for turn in reversed(turns):
            g = turn.generator
            inner = (t.generator for t in kept if t.right == turn.right)
            if self.velocity(g, turn.right, point).any() or any(
                (g @ h - h @ g).any() for h in inner
            ):
                kept.insert(0, turn)
        return [t._replace(generator=precision.read(t.generator, "turn", ctx)) for t in kept]

    def sweep(self, turns: list[Turn], angles: Array) -> Array:
        """Return the points that angles, one row for each turn, give."""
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


@lru_cache(maxsize=32)
def symmetry(orbit: Homogeneous) -> Symmetry:
    """Return the symmetry of an orbit with concrete sizes."""
    return Symmetry(orbit)


def _inner(a: Array, b: Array) -> sympy.Expr:
    pairs = zip(a.flat, b.flat, strict=True)
    return sympy.re(sympy.expand(sum(sympy.conjugate(x) * y for x, y in pairs if x and y)))


def _orthogonal(matrices: list[Array]) -> list[Array]:
    basis: list[Array] = []
    for x in matrices:
        for earlier in basis:
            if overlap := _inner(earlier, x):
                x = x - earlier * sympy.radsimp(overlap / _inner(earlier, earlier))
        basis.append(np.frompyfunc(sympy.expand, 1, 1)(x))
    return basis


def _hurwitz(size: int, field: Field, special: bool) -> list[Turn]:
    """Return Hurwitz's angles for a classical group: each column in turn is uniform on a sphere."""
    units, real, turns = UNITS[field], field == "real", []

    def generator(entries: dict[tuple[int, int], int], unit: int) -> Array:
        matrix = np.zeros((size, size))
        for place, value in entries.items():
            matrix[place] += value
        return np.kron(matrix, _UNITS[field][unit])

    def scalars(i: int) -> list[Turn]:
        """Multiply coordinate i by a uniform unit of the field."""
        if field == "quaternion":
            first = Turn(generator({(i, i): 1}, 1))
            return [first, Turn(generator({(i, i): 1}, 2), (1, 1)), first]
        if special:  # A neighbour takes the opposite phase.
            i = min(i, size - 2)
            return [Turn(generator({(i, i): 1, (i + 1, i + 1): -1}, 1))]
        return [] if real else [Turn(generator({(i, i): 1}, 1))]

    for column in range(size - special):
        turns += scalars(size - 1)
        for i in reversed(range(column, size - 1)):
            rest, plane = units * (size - 1 - i) - 1, generator({(i + 1, i): 1, (i, i + 1): -1}, 0)
            if real:
                turns.append(Turn(2 * plane, (rest, rest)) if rest else Turn(plane))
            else:
                turns += [Turn(plane, (rest, units - 1)), *scalars(i)]
    return turns


def _few_turns(action: Any, ctx: Context) -> list[Turn] | None:
    """Return the angles of a torus, or Euler's angles for a group like SU(2)."""
    basis = action.basis(ctx)
    if action.weights.shape[1] == len(basis):
        if ctx is not None:
            return None
        return [
            Turn(np.tensordot(period, action.torus, 1) / (2 * np.pi)) for period in action.periods
        ]
    if len(basis) != 3:
        return None
    first, second = basis[:2] * (2 / linalg.norm(basis[0] @ basis[1] - basis[1] @ basis[0]))
    return [Turn(first), Turn(second, (1, 1)), Turn(first)]
