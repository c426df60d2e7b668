"""Cutting boxes into cells until each is understood, and branch and bound."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from symgeo._algebra.precision import Array

KEEP, DROP = -1, -2
"""What may be decided of a cell, other than an axis along which to halve it."""


class Cells(NamedTuple):
    """Boxes, with corners of shape (axes, cells), and the problem of a batch that owns each."""

    low: Array
    high: Array
    owner: Array

    @classmethod
    def of(cls, low: Array, high: Array) -> Cells:
        """Return one cell for each column of the corners, each with an owner of its own."""
        low, high = (np.asarray(x, dtype=float) for x in (low, high))
        return cls(low, high, np.arange(low.shape[1]))

    @classmethod
    def join(cls, parts: Sequence[Cells]) -> Cells:
        """Return the cells of all the parts."""
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        """The number of cells."""
        return len(self.owner)

    @property
    def centre(self) -> Array:
        """The middle of each cell."""
        return self.low / 2 + self.high / 2

    @property
    def width(self) -> Array:
        """The length of each side."""
        return self.high - self.low

    def take(self, chosen: Array | slice) -> Cells:
        """Return the cells that a mask, indices or a slice choose."""
        return Cells(self.low[:, chosen], self.high[:, chosen], self.owner[chosen])

    def halved(self, axes: Array) -> Cells:
        """Cut each cell in two along its own axis. All the lower halves come first."""
        cut, centre = np.arange(len(self.low))[:, None] == axes, self.centre
        lower = self._replace(high=np.where(cut, centre, self.high))
        return Cells.join([lower, self._replace(low=np.where(cut, centre, self.low))])


def refine(cells: Cells, decide: Callable[[Cells], Array], budget: int) -> tuple[Cells, Cells]:
    """Halve cells until each is kept or dropped.

    Parameters
    ----------
    cells : Cells
    decide : callable
        Gives for each of some cells `KEEP`, `DROP`, or the axis along which to halve it.
    budget : int
        The most cells to examine.

    Returns
    -------
    kept, undecided : Cells
        A cell is undecided if the budget ran out, or if float64 could not halve it.
    """
    kept, undecided = [cells.take(slice(0))], []
    while 0 < cells.size <= budget:
        budget -= cells.size
        decision = decide(cells)
        kept.append(cells.take(decision == KEEP))
        cells, axes = cells.take(decision >= 0), decision[decision >= 0]
        room = ((cells.low < cells.centre) & (cells.centre < cells.high))[axes, range(cells.size)]
        undecided.append(cells.take(~room))
        cells = cells.take(room).halved(axes[room])
    return Cells.join(kept), Cells.join([*undecided, cells])


class Minimum(NamedTuple):
    """For each problem: a lower bound, the least value found, and its place as a column."""

    bound: Array
    value: Array
    place: Array


def minimise(
    cells: Cells,
    examine: Callable[[Cells], tuple[Array, Array, Array]],
    enough: Callable[[Array], Array],
    budget: int,
) -> Minimum:
    """Bound the least value of a function on each owner's cells, by branch and bound.

    Parameters
    ----------
    cells : Cells
    examine : callable
        Gives for each of some cells a lower bound (NaN for none), the value at its centre, and the
        axis along which to halve it.
    enough : callable
        Gives, from the least values so far, the lower bounds at which a cell is left alone. To find
        the minimum, return a little less than the values; to prove a sign, return zeros.
    budget : int
        The most cells to examine. If it runs out, the bound is still true, but less than enough.
    """
    count = int(cells.owner.max()) + 1
    bound, value = np.full((2, count), np.inf)
    place, pending = np.zeros((len(cells.low), count)), np.full(count, -np.inf)

    def decide(cells: Cells) -> Array:
        lower, central, axes = examine(cells)
        lower = np.where(np.isnan(lower), -np.inf, lower)
        np.fmin.at(value, cells.owner, central)
        best = central == value[cells.owner]
        place[:, cells.owner[best]] = cells.centre[:, best]
        centre, items = cells.centre, range(cells.size)
        room = ((cells.low < centre) & (centre < cells.high))[axes, items]
        halve = room & (lower < enough(value)[cells.owner])
        np.minimum.at(bound, cells.owner[~halve], lower[~halve])
        pending[:] = np.inf
        np.minimum.at(pending, cells.owner[halve], lower[halve])
        return np.where(halve, axes, DROP)

    refine(cells, decide, budget)
    return Minimum(np.minimum(bound, pending), value, place)
