"""Angles on a compact group: one-parameter subgroups whose product sweeps it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import sympy

from symgeo._core import UNITS, Array, Context, Field, linalg
from symgeo.errors import SymgeoError
from symgeo.manifolds.orbits.base_points import QUATERNION_UNITS
from symgeo.manifolds.orbits.lie_algebra import LieAlgebraAction


class Turn(NamedTuple):
    """A one-parameter subgroup, and the distribution of its angle under Haar measure.

    Without ``powers``, the angle is uniform on [0, 2π]. With them it lies in [0, π/2], and has the
    density sinᵃ·cosᵇ.
    """

    generator: Array
    powers: tuple[int, int] | None = None
    right: bool = False


def hurwitz_turns(size: int, field: Field, special: bool) -> list[Turn]:
    """Return Hurwitz's angles for a classical group: each column in turn is uniform on a sphere."""
    units, real, turns = UNITS[field], field == "real", []

    def generator(entries: dict[tuple[int, int], int], unit: int) -> Array:
        matrix = np.zeros((size, size))
        for place, value in entries.items():
            matrix[place] += value
        return np.kron(matrix, QUATERNION_UNITS[unit] if field == "quaternion" else (1, 1j)[unit])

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


def torus_or_euler_turns(action: LieAlgebraAction, ctx: Context) -> list[Turn] | None:
    """Return the angles of a torus, or Euler's angles for a group like SU(2)."""
    basis = action.basis(ctx)
    if action.weights.shape[1] == len(basis):
        if ctx is not None:
            return None
        return list(map(Turn, np.tensordot(action.periods, action.torus, 1) / (2 * np.pi)))
    if len(basis) != 3:
        return None
    first, second = basis[:2] * (2 / linalg.norm(basis[0] @ basis[1] - basis[1] @ basis[0]))
    return [Turn(first), Turn(second, (1, 1)), Turn(first)]


def exact_exponential(generator: Array, angle: sympy.Expr) -> Array:
    """Return exp(angle·generator). Where its square is −ω², that is a turn by ω·angle."""
    g = sympy.Matrix(generator)
    square, total, identity = (-g * g).expand(), sympy.zeros(g.rows), sympy.eye(g.rows)
    if square.has(sympy.Float):
        raise SymgeoError("an orbit given by rounded numbers has no exact chart; pass chart=")
    values = list(square.eigenvals())
    for value in values:
        # Lagrange's polynomial gives the projector on one eigenspace of the square.
        factors = ((square - x * identity) / (value - x) for x in values if x != value)
        part, frequency = sympy.prod(factors, identity), sympy.sqrt(value)
        sine = sympy.sin(frequency * angle) / frequency if value else 0
        total += part * sympy.cos(frequency * angle) + part * g * sine
    return np.array(total.expand().tolist(), dtype=object)
