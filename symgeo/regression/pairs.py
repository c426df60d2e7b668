"""`Pairs`: the data of a batch of problems, checked once and then visited in small blocks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from symgeo._core import (
    Array,
    Numbers,
    Shape,
    Space,
    broadcast,
    chunks,
    points,
    precision,
    read_weights,
    shares,
    stored_in,
)
from symgeo.errors import SymgeoError, require
from symgeo.manifolds.interface import Submanifold

BLOCK = 150_000
"""The numbers that a block may put into one temporary, so that it stays in the cache."""
SMALL = 1_000_000
"""The most entries of x and y that are cheap to copy."""


@stored_in("symgeo.storage")
@dataclass(frozen=True)
class Pairs:
    """Design points and responses as real vectors, of shapes (problems, pairs, entries).

    Each row of ``weights`` sums to one. None stands for equal weights.
    """

    x: Array
    y: Array
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.x)

    @property
    def count(self) -> int:
        """The number of pairs in each problem."""
        return self.x.shape[1]

    @property
    def small(self) -> bool:
        """Whether the data are cheap to copy."""
        return self.x.size + self.y.size <= SMALL

    @cached_property
    def w(self) -> Array:
        """The weights, written out."""
        if self.weights is None:
            return np.broadcast_to(1 / self.count, self.x.shape[:2])
        return self.weights

    def copy(self) -> Pairs:
        """Return pairs that share no memory with the caller's."""
        return Pairs(self.x.copy(), self.y.copy(), self.weights)

    def take(self, items: Array) -> Pairs:
        """Return some of the problems."""
        return Pairs(self.x[items], self.y[items], None if self.weights is None else self.w[items])

    def total(
        self,
        function: Callable[..., Sequence[Array]],
        *arrays: Array,
        items: Array | None = None,
        width: int = 9,
        join: Callable[[Sequence[Array]], Any] = sum,
    ) -> list[Array]:
        """Apply a function to each block, and ``join`` its results over the pairs of a problem.

        ``items`` selects and repeats problems. The function also receives the block's rows of the
        ``arrays``, and ``width`` is about how many numbers it holds for each pair.
        """
        results, w, budget = [], self.w, max(32, BLOCK // width)
        problems = len(self if items is None else items)
        for rows in chunks(problems or 1, self.count, budget):
            chosen, own = rows if items is None else items[rows], [x[rows] for x in arrays]
            blocks = ((chosen, part) for part in chunks(self.count, 1, budget))
            parts = [function(Pairs(self.x[b], self.y[b], w[b]), *own) for b in blocks]
            results.append(parts[0] if len(parts) == 1 else [*map(join, zip(*parts, strict=True))])
        if len(results) == 1:
            return list(results[0])
        return [np.concatenate(column) for column in zip(*results, strict=True)]

    @cached_property
    def moments(self) -> list[Array]:
        """The sums ν = Σw·yxᵀ, Σw|x|² and Σw|y|², which may have overflowed."""

        def sums(block: Pairs) -> list[Array]:
            x, y = (block.x, block.y) if self.weights is None else block.rooted()
            return [y.mT @ x, np.vecdot(flat(x), flat(x)), np.vecdot(flat(y), flat(y))]

        with np.errstate(all="ignore"):
            found = self.total(sums, width=6)
            return [value / self.count for value in found] if self.weights is None else found

    def require_finite(self, batch: Shape) -> None:
        """Raise for NaN or infinity, which the sums of squares show at no cost."""
        for name, vectors, sums in zip("xy", (self.x, self.y), self.moments[1:], strict=True):
            if not np.isfinite(sums).all():
                require_finite(vectors, name, (*batch, self.count))

    def rooted(self) -> tuple[Array, Array]:
        """Return x and y times the roots of the weights."""
        roots = np.sqrt(self.w)[..., None]
        return self.x * roots, self.y * roots

    def condensed(self) -> Pairs:
        """Return a few pairs of unit weight that have the same chordal loss under any matrix.

        They are the rows of the triangular factor in the QR decomposition of √w·[x, y].
        """

        def triangle(parts: Sequence[Array], axis: int = 1) -> Array:
            return np.asarray(np.linalg.qr(np.concatenate(parts, axis=axis), mode="r"))

        (r,) = self.total(lambda block: [triangle(block.rooted(), axis=2)], join=triangle)
        x, y = np.split(r, [self.x.shape[2]], axis=2)
        return Pairs(x, y, np.ones(r.shape[:2]))

    def thinned(self, count: int, rng: np.random.Generator) -> Pairs:
        """Return that many pairs of each problem, by systematic sampling with their weights."""
        marks = (np.arange(count) + rng.random(count)) / count
        drawn = np.array([np.searchsorted(row / row[-1], marks) for row in self.w.cumsum(axis=1)])
        return Pairs(*(np.take_along_axis(v, drawn[..., None], 1) for v in (self.x, self.y)))


def flat(matrices: Array) -> Array:
    """Return matrices as vectors."""
    return matrices.reshape(*matrices.shape[:-2], matrices.shape[-2] * matrices.shape[-1])


def squares(vectors: Array) -> Array:
    """Return squared lengths along the last axis."""
    # For short vectors, a matrix product sums several times faster than a reduction.
    rows = np.square(vectors).reshape(-1, vectors.shape[-1])
    return (rows @ np.ones(vectors.shape[-1])).reshape(vectors.shape[:-1])


def with_length(vectors: Array, radius: float, name: str, batch: Shape, purpose: str) -> Array:
    """Return vectors scaled to a length that they miss only by rounding, or raise.

    Those that have it to float64 are not copied, so that large data take no further memory.
    """
    rows, batch = vectors.reshape(-1, vectors.shape[-1]), (*batch, vectors.shape[-2])
    with np.errstate(all="ignore"):
        misses = (squares(rows[part]) - radius**2 for part in chunks(*rows.shape, BLOCK))
        if all(abs(miss).max() <= 8 * precision.EPSILON * radius**2 for miss in misses):
            return vectors
    require_finite(vectors, name, batch)
    wanted = "unit length" if radius == 1 else f"length {radius:.6g}"
    complaint = f"{name} must hold vectors of {wanted} for {purpose}"
    return points.with_length(rows, batch, name, complaint, radius).reshape(vectors.shape)


def read_vectors(value: Numbers, name: str, space: Space) -> Array:
    """Return a caller's points in real coordinates. Only their shape and type are checked.

    The coordinates are those of `Space.to_reals`, but here they are a view of the caller's array.
    """
    vectors = precision.read(value, name)
    if space.field == "real" and vectors.dtype == float and vectors.shape[-1:] == space.shape:
        return vectors
    batch = space.batch_of(vectors.shape, name)
    if space.field == "complex":
        vectors = np.ascontiguousarray(vectors, dtype=complex).view(float)
    elif vectors.dtype != float:
        reason = f"{name} must hold real numbers, as the field is {space.field}"
        raise SymgeoError(reason, argument=name)
    return vectors.reshape(*batch, space.entries)


@stored_in("symgeo.storage")
def write_vectors(vectors: Array, space: Space) -> Array:
    """Return the points that have these real coordinates, as callers write them."""
    if space.field == "complex":
        vectors = np.ascontiguousarray(vectors).view(complex)
    return vectors.reshape(vectors.shape[:-1] + space.shape)


def variables_of(manifold: Submanifold, vectors: Array) -> Array:
    """Return the values of a manifold's variables, at points that are given as real vectors."""
    if manifold.chart:
        return manifold.chart.locate(write_vectors(vectors, manifold.backend.space), None)
    return vectors[..., manifold.backend.places]


def require_finite(vectors: Array, name: str, batch: Shape) -> None:
    """Raise for the first vector that holds NaN or infinity."""
    finite = np.isfinite(vectors).all(axis=-1)
    require(finite, batch, f"{name} holds NaN or infinity", argument=name)


def read_shares(value: Numbers, name: str, count: int) -> Array:
    """Return weights that sum to one along a last axis of ``count`` entries."""
    weights = read_weights(value, name)
    if weights.shape[-1:] != (count,):
        reason = f"{name} must have shape (..., {count}), not {weights.shape}"
        raise SymgeoError(reason, argument=name)
    return shares(weights, name)


def read_pairs(
    x: Numbers, y: Numbers, weights: Numbers | None, source: Space, target: Space
) -> tuple[Pairs, Shape]:
    """Return a caller's data, and the shape of its batch of problems. Entries may be NaN."""
    arrays = [read_vectors(x, "x", source), read_vectors(y, "y", target)]
    for name, vectors in zip("xy", arrays, strict=True):
        if vectors.ndim < 2 or not vectors.shape[-2]:
            raise SymgeoError(
                f"{name} needs at least one vector, on an axis of pairs", argument=name
            )
    count, other = (vectors.shape[-2] for vectors in arrays)
    if count != other:
        raise SymgeoError(f"x and y must have equal lengths, not {count} and {other} vectors")
    if weights is not None:
        arrays.append(read_shares(weights, "weights", count)[..., None])
    rows, batch = [array.reshape(-1, *array.shape[-2:]) for array in arrays], arrays[0].shape[:-2]
    if any(array.shape[:-2] != batch for array in arrays):
        rows, batch = broadcast(*zip(rows, (array.shape[:-2] for array in arrays), strict=True))
    return Pairs(rows[0], rows[1], None if weights is None else rows[2][..., 0]), batch
