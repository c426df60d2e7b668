"""Angles on a compact group: one-parameter subgroups whose product sweeps it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import sympy

from symgeo._core import UNITS, Array, Context, Field, linalg
from symgeo.errors import SymgeoError
from symgeo.manifolds.orbits.lie_algebra import LieAlgebraAction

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


def hurwitz_turns(size: int, field: Field, special: bool) -> list[Turn]:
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


def few_turns(action: LieAlgebraAction, ctx: Context) -> list[Turn] | None:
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


def exact_exponential(generator: Array, angle: sympy.Expr) -> Array:
    """Return exp(angle·generator). Where its square is −ω², that is a turn by ω·angle."""
    g = sympy.Matrix(generator)
    square, total = (-g * g).expand(), sympy.zeros(g.rows)
    if square.has(sympy.Float):
        raise SymgeoError("an orbit given by rounded numbers has no exact chart; pass chart=")
    values = list(square.eigenvals())
    for value in values:
        others = (
            (square - other * sympy.eye(g.rows)) / (value - other)
            for other in values
            if other != value
        )
        part, turn = sympy.prod(others, sympy.eye(g.rows)), sympy.sqrt(value)
        total += part * sympy.cos(turn * angle) + (
            part * g * sympy.sin(turn * angle) / turn if value else 0 * g
        )
    return np.array(total.expand().tolist(), dtype=object)
