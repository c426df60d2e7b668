"""A group action given by generators: its Lie algebra, and whether the group is compact."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, Context, Space, linalg, precision, reals
from symgeo._solvers import lattice
from symgeo.errors import LimitExceeded, SymgeoError
from symgeo.formula import at_random_values

MAX_ALGEBRA = 200
"""The largest dimension of a group."""
MAX_DENOMINATOR = 1000
"""A ratio of frequencies that needs a larger denominator is taken to be irrational."""
RANK_TOLERANCE = 1e-9
"""A unit vector that is nearer than this to the span of others is taken to lie in it."""


def with_brackets(generators: Iterable[Any], brackets: Sequence[tuple[int, int]]) -> list[Any]:
    """Extend generators by the listed brackets, in any arithmetic."""
    algebra = list(generators)
    for i, j in brackets:
        algebra.append(algebra[i] @ algebra[j] - algebra[j] @ algebra[i])
    return algebra


class _Span:
    """A growing orthonormal set of real vectors."""

    def __init__(self, length: int) -> None:
        self.rows = np.empty((0, length))

    def remainder(self, vectors: Array) -> Array:
        for _ in range(2):
            vectors = vectors - (vectors @ self.rows.T) @ self.rows
        return vectors

    def take(self, vectors: Array, floor: float) -> list[int]:
        """Add the vectors that stand out by more than ``floor``, and return their indices."""
        taken = []
        rest = self.remainder(vectors)
        while (sizes := np.linalg.norm(rest, axis=1)).max(initial=0) > floor:
            # The first that is nearly the largest keeps a sparse basis in its order.
            taken.append(int((sizes >= sizes.max() / 10).argmax()))
            unit = self.remainder(rest[taken[-1]] / sizes[taken[-1]])
            self.rows = np.vstack([self.rows, unit])
            rest = rest - np.outer(rest @ unit, unit)
        return taken


class LieAlgebraAction:
    """Skew matrices that act from the left or, in a space with a symmetry, by commutators.

    ``generators`` and ``point`` hold SymPy entries, with quaternions as complex blocks. Ranks
    are decided in float64, at arbitrary values of any symbols in the point.
    """

    def __init__(
        self, space: Space, generators: Iterable[Array], point: Array, inexact: bool = False
    ) -> None:
        self.space, self.generators, self.point = space, list(generators), point
        self.mirrored, self.inexact = space.symmetry is not None, inexact
        algebra = list(self._scaled(None))
        span = _Span(2 * len(point) ** 2)
        self.spanning = span.take(reals(self._stack(algebra) + 0j), RANK_TOLERANCE)
        self.brackets: list[tuple[int, int]] = []
        for position, i in enumerate(self.spanning):  # The list grows as it is read.
            others = self._stack([algebra[j] for j in self.spanning[:position]])
            products = algebra[i] @ others - others @ algebra[i]
            for found in span.take(reals(products + 0j), RANK_TOLERANCE):
                self.brackets.append((i, self.spanning[found]))
                self.spanning.append(len(algebra))
                algebra.append(products[found] / linalg.norm(products[found]))
            if len(self.spanning) > MAX_ALGEBRA:
                reason = f"generators span more than the limit of {MAX_ALGEBRA} dimensions"
                raise LimitExceeded(reason, argument="generators")

    def _stack(self, matrices: Sequence[Array]) -> Array:
        return np.array(matrices).reshape(-1, len(self.point), len(self.point))

    def _scaled(self, ctx: Context) -> Array:
        given = precision.read(self._stack(self.generators), "generators", ctx)
        if not len(given):
            return given
        given = linalg.times(precision.ratio(1, abs(given).max(axis=(1, 2))), given)
        return linalg.times(precision.ratio(1, linalg.norm(given)), given)

    def _spanning_set(self, ctx: Context) -> Array:
        algebra = with_brackets(self._scaled(ctx), self.brackets)
        chosen = self._stack([algebra[i] for i in self.spanning])
        return linalg.times(1 / linalg.norm(chosen), chosen)

    def basis(self, ctx: Context = None) -> Array:
        """Return a basis of the Lie algebra that is orthonormal in the Frobenius norm."""
        chosen = self._spanning_set(ctx)
        if not len(chosen):
            return chosen
        u, s, _ = linalg.svd(reals(chosen)[None])
        return np.tensordot((u[0] / s[0]).T, chosen, 1)

    def apply(self, generators: Array, z: Array) -> Array:
        """Return the velocity of z under each generator."""
        return generators @ z - z @ generators if self.mirrored else generators @ z

    @cached_property
    def moving(self) -> list[int]:
        """The elements of the closed algebra whose velocities are a basis of the tangent space."""
        point = precision.read(at_random_values(self.point), "point")
        point = point / (abs(point).max() or 1)
        velocities = reals(self.apply(self._spanning_set(None), point))
        span, fastest = _Span(velocities.shape[1]), abs(velocities).max(initial=0)
        moving = span.take(velocities, max(RANK_TOLERANCE * fastest, 1e-14))
        leftover = abs(span.remainder(velocities)).max(initial=0)
        rounded = len(set(point.round(13).flat) | {0})
        merged = not self.inexact and rounded < len(set(map(sympy.expand, self.point.flat)) | {0})
        if merged or leftover > max(1e-12 * fastest, 1e-14):
            reason = "point is within 1e-9 of a smaller orbit, so its dimension cannot be decided"
            raise SymgeoError(reason, argument="point")
        return [self.spanning[i] for i in moving]

    @cached_property
    def _generic(self) -> Array:
        basis = self.basis()
        return np.tensordot(np.random.default_rng(0).standard_normal(len(basis)), basis, 1)

    @cached_property
    def torus(self) -> Array:
        """An orthonormal basis of a maximal commuting part of the algebra."""
        basis, generic = self.basis(), self._generic
        u, s, _ = np.linalg.svd(reals(generic @ basis - basis @ generic), full_matrices=False)
        return np.tensordot(u[:, s < RANK_TOLERANCE].T, basis, 1)

    @cached_property
    def weights(self) -> Array:
        """The frequencies of that torus, by eigenvector (rows) and by axis (columns)."""
        if not self.spanning:
            return np.zeros((1, 0))
        vectors = np.linalg.eigh(1j * self._generic)[1]
        return np.einsum("ij,aik,kj->ja", vectors.conj(), self.torus, vectors).imag

    @cached_property
    def diameter(self) -> float:
        """A bound on the group's diameter: the covering radius of the periods."""
        return float(np.linalg.norm(np.linalg.qr(self.periods.T)[1].diagonal()) / 2)

    @cached_property
    def periods(self) -> Array:
        """A basis, in rows, of the torus's lattice. Raises if the group is not compact.

        The group is compact when all frequencies are rational in a few of them.
        """
        weights = self.weights
        rank = weights.shape[1]
        if not rank:
            return np.zeros((0, 0))
        leading = weights[_Span(rank).take(weights, RANK_TOLERANCE)]
        frequencies = lattice.generated(weights, leading, MAX_DENOMINATOR, 1e-11)
        if frequencies.irrational is not None:
            raise SymgeoError(
                "generators do not generate a compact group: two of its frequencies are in the "
                f"ratio {abs(frequencies.irrational):.12g}, which is no fraction with a "
                f"denominator up to {MAX_DENOMINATOR}",
                argument="generators",
            )
        return 2 * np.pi * np.linalg.inv(frequencies.basis).T
