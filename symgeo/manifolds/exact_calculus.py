"""Exact derivatives of a user's expressions along any manifold with concrete sizes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import accumulate, repeat
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array
from symgeo.formula import Functions, Number, TooLarge
from symgeo.manifolds.charts.symbolic.tensors import Extrinsic, converted, partials
from symgeo.manifolds.interface import Calculus, Submanifold

MAX_ENTRIES, MAX_SPHERE_ENTRIES = 50, 60
"""The most real entries of a point for exact calculus, on any orbit and on a sphere."""
WORK = 3e8
"""The default budget of a field of functions."""


def needs(M: Submanifold) -> list[sympy.Expr]:
    """Return the expressions that a field must hold for the geometry of an orbit."""
    if (group := M.group_action) is None:
        return []
    if group.squared_radius is not None and M.backend.space.entries <= MAX_SPHERE_ENTRIES:
        return [group.squared_radius]
    if M.backend.space.entries > MAX_ENTRIES or group.inexact:
        raise TooLarge(f"{M!r} is too large or inexact for this closed form; it can be evaluated")
    fields = (x for norm, velocity in group.killing_fields for x in (norm, *velocity))
    return [*group.real_point, *M.backend.symbols, *fields]


def minimal_polynomial(
    start: Any, apply: Callable[[Any], Any], pivot: Callable[[Any], Any]
) -> tuple[list[Any], list[Number]]:
    """Return the independent iterates of a linear map, and the first relation among all of them.

    ``pivot`` gives an index at which an item is not zero, or None.
    """
    iterates = [start]
    echelon: list[tuple[Any, Any, Array]] = []
    while True:
        rest = iterates[-1]
        weights: Array = np.array([0] * len(echelon) + [1], dtype=object)
        for index, row, combination in echelon:
            if factor := rest[index] / row[index]:
                rest = rest - row * factor
                weights[: len(combination)] -= combination * factor
        if (index := pivot(rest)) is None:
            return iterates[:-1], list(weights)
        echelon.append((index, rest, weights))
        iterates.append(apply(iterates[-1]))


def projector(field: Functions, M: Submanifold, point: Sequence[sympy.Expr]) -> Array:
    """Return the matrix of the tangent projection of an orbit or a Euclidean space, at a point."""
    identity = converted(field, np.eye(len(point), dtype=int).tolist())
    if (group := M.group_action) is None:
        return identity
    x = converted(field, point)
    if (radius := group.squared_radius) is not None:
        return identity - np.outer(x, x * (1 / field.lift(field(radius))))
    norms, velocities = (converted(field, part) for part in zip(*group.killing_fields, strict=True))
    linear = partials(field, M.backend.symbols, velocities)

    def velocity_squares(z: Array) -> Array:
        """Return Σ (ξz)(ξz)ᵀ over an orthonormal basis of generators ξ."""
        total = identity * 0
        for slopes, norm in zip(linear.swapaxes(0, 1), norms, strict=True):
            moved = z[M.backend.places] @ slopes
            used = np.flatnonzero(moved)
            total[np.ix_(used, used)] += np.outer(moved[used] / norm, moved[used])
        return total

    # This matrix has the tangent space for its range, and the same spectrum at every point.
    at_base = velocity_squares(converted(field, group.real_point))
    relation = minimal_polynomial(
        identity, at_base.__matmul__, lambda z: next((i for i, c in np.ndenumerate(z) if c), None)
    )[1]
    here = velocity_squares(x)
    # Its minimal polynomial is t·(c₁ + c₂t + …), so −(c₂t + …)/c₁ is 1 on the range and 0 off it.
    powers = accumulate(repeat(here), np.matmul)
    terms = (
        power * (-field.lift(c) / relation[1])
        for c, power in zip(relation[2:], powers, strict=False)
    )
    return sum(terms, identity * 0)


class OrbitCalculus:
    """Calculus on an orbit or a Euclidean space. An index runs over the entries of a point."""

    def __init__(self, field: Functions, M: Submanifold) -> None:
        self.field, self.manifold = field, M

    def partials(self, tensor: Array) -> Array:
        """Return the derivatives by the entries. An entry that repeats a variable has none."""
        M = self.manifold
        result = np.full((len(M.backend.real_coordinates), *tensor.shape), self.field.lift(0))
        result[M.backend.places] = partials(self.field, M.backend.symbols, tensor)
        return result

    @cached_property
    def cometric(self) -> Array:
        """The tangent projector."""
        return projector(self.field, self.manifold, self.manifold.backend.real_coordinates)

    @cached_property
    def second_fundamental_form(self) -> Array:
        """B, which on tangent vectors is the derivative of the projector."""
        if len(self.cometric) > MAX_ENTRIES:
            raise TooLarge(f"{self.manifold!r} is too large for this closed form")
        return self.partials(self.cometric)

    def hessian(self, first: Array) -> Array:
        """Return the covariant second derivatives of functions, from their first derivatives."""
        return self.partials(first) + self.second_fundamental_form @ first


def calculus(
    M: Submanifold,
    expressions: Iterable[sympy.Expr],
    more: Sequence[sympy.Symbol] = (),
    work: float = WORK,
) -> Calculus:
    """Return the calculus of a manifold, in a field that holds the expressions.

    It can also differentiate by the symbols in ``more``.
    """
    expressions = [*expressions, *needs(M)]
    if M.chart:
        symbols, point = M.backend.symbols, M.backend.real_coordinates
        return Extrinsic(Functions([*point, *expressions], [*symbols, *more], work), symbols, point)
    # On a sphere the square of one variable is removed: the one that is used the least.
    used = sympy.Tuple(*expressions)
    ordered = sorted(M.backend.symbols, key=used.count)
    radius = M.group_action.squared_radius if M.group_action else None
    sphere = None if radius is None else radius - sum(x**2 for x in ordered[1:])
    return OrbitCalculus(Functions(expressions, [*ordered, *more], work, sphere), M)
