"""`Pairs`: the data of a batch of problems, checked once and then visited in small blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from symgeo._core import (
    ROUNDING,
    Array,
    Shape,
    Space,
    broadcast,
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

    def _blocks(self, items: Array | None, width: int) -> Iterator[tuple[slice, Iterator[Pairs]]]:
        length = max(32, BLOCK // width)
        height, w = max(1, length // self.count), self.w
        for first in range(0, len(self if items is None else items) or 1, height):
            rows = slice(first, first + height)
            chosen = rows if items is None else items[rows]
            parts = ((chosen, slice(i, i + length)) for i in range(0, self.count, length))
            yield rows, (Pairs(self.x[part], self.y[part], w[part]) for part in parts)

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
        results = []
        for rows, blocks in self._blocks(items, width):
            parts = [function(block, *(array[rows] for array in arrays)) for block in blocks]
            results.append(parts[0] if len(parts) == 1 else [*map(join, zip(*parts, strict=True))])
        if len(results) == 1:
            return list(results[0])
        return [np.concatenate(column) for column in zip(*results, strict=True)]

    def moments(self) -> list[Array]:
        """Return ν = Σw·yxᵀ, Σw|x|² and Σw|y|², which may have overflowed."""

        def sums(block: Pairs) -> list[Array]:
            x, y = (block.x, block.y) if self.weights is None else block.rooted()
            return [y.mT @ x, np.vecdot(flat(x), flat(x)), np.vecdot(flat(y), flat(y))]

        with np.errstate(all="ignore"):
            found = self.total(sums, width=6)
            return [value / self.count for value in found] if self.weights is None else found

    def rooted(self) -> tuple[Array, Array]:
        """Return x and y times the roots of the weights."""
        roots = np.sqrt(self.w)[..., None]
        return self.x * roots, self.y * roots

    def condensed(self) -> Pairs:
        """Return a few pairs of unit weight that have the same chordal loss under any matrix."""

        def triangle(parts: Sequence[Array], axis: int = 1) -> Array:
            return np.asarray(np.linalg.qr(np.concatenate(parts, axis=axis), mode="r"))

        (r,) = self.total(lambda block: [triangle(block.rooted(), axis=2)], join=triangle)
        x, y = np.split(r, [self.x.shape[2]], axis=2)
        return Pairs(x, y, np.ones(r.shape[:2]))

    def thinned(self, count: int, rng: np.random.Generator) -> Pairs:
        """Return that many pairs of each problem, drawn in proportion to their weights."""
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
    """Return vectors of a given length, to which rounding may have failed to bring them."""
    rows = vectors.reshape(-1, vectors.shape[-1])
    parts = np.array_split(rows, 1 + rows.size // BLOCK)
    with np.errstate(all="ignore"):
        slack = 8 * precision.EPSILON * radius**2
        if all(abs(squares(part) - radius**2).max(initial=0) <= slack for part in parts):
            return vectors
        lengths = np.sqrt(np.concatenate([*map(squares, parts)]))
    batch = (*batch, vectors.shape[-2])
    require_finite(vectors, name, batch)
    tolerance = min(ROUNDING * rows.shape[1] ** 0.5, radius / 20) + 2e-7 * radius
    wanted = "unit length" if radius == 1 else f"length {radius:.6g}"
    require(
        abs(lengths - radius) <= tolerance,
        batch,
        lambda i: (
            f"{name} must hold vectors of {wanted} for {purpose}, but one has length "
            f"{np.hypot.reduce(rows[i]):.6g}, and the tolerance is {tolerance:.3g}"
        ),
        argument=name,
    )
    return (rows * (radius / lengths)[:, None]).reshape(vectors.shape)


def read_vectors(value: Any, name: str, space: Space) -> Array:
    """Return a caller's vectors as real ones. Only their shape and type are checked."""
    plain = type(value) is np.ndarray and value.dtype == float and space.field == "real"
    if plain and value.shape[-1:] == space.shape:
        return value
    if np.ma.is_masked(value):
        raise SymgeoError(
            f"{name} has masked entries; give those pairs the weight zero instead", argument=name
        )
    vectors = precision.read(value, name)
    batch = space.batch_of(vectors.shape, name)
    if space.field == "complex":
        return (
            np.ascontiguousarray(vectors, dtype=complex).view(float).reshape(*batch, space.entries)
        )
    if vectors.dtype != float:
        raise SymgeoError(f"{name} must hold real numbers, as the field is {space.field}")
    return vectors.reshape(*batch, space.entries)


@stored_in("symgeo.storage")
def write_vectors(vectors: Array, space: Space) -> Array:
    """Return real vectors as callers write them."""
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
    require(
        np.isfinite(vectors).all(axis=-1), batch, f"{name} holds NaN or infinity", argument=name
    )


def read_shares(value: Any, name: str, count: int) -> Array:
    """Return weights that sum to one along a last axis of ``count`` entries."""
    weights = read_weights(value, name)
    if weights.shape[-1:] != (count,):
        raise SymgeoError(f"{name} must have shape (..., {count}), not {weights.shape}")
    return shares(weights, name)


def read_pairs(x: Any, y: Any, weights: Any, source: Space, target: Space) -> tuple[Pairs, Shape]:
    """Return a caller's data, and the shape of its batch of problems. Entries may be NaN."""
    arrays = [read_vectors(x, "x", source), read_vectors(y, "y", target)]
    for name, vectors in zip("xy", arrays, strict=True):
        if vectors.ndim < 2 or not vectors.shape[-2]:
            raise SymgeoError(f"{name} must hold at least one vector, on an axis of pairs")
    count, other = (vectors.shape[-2] for vectors in arrays)
    if count != other:
        raise SymgeoError(
            f"x and y must have equal lengths, but x has {count} vectors and y {other}"
        )
    if weights is not None:
        arrays.append(read_shares(weights, "weights", count)[..., None])
    batch = arrays[0].shape[:-2]
    rows = [array.reshape(-1, *array.shape[-2:]) for array in arrays]
    if any(array.shape[:-2] != batch for array in arrays):
        rows, batch = broadcast(*zip(rows, (array.shape[:-2] for array in arrays), strict=True))
    return Pairs(rows[0], rows[1], None if weights is None else rows[2][..., 0]), batch
