"""Cutting boxes into cells until each is understood: the loop of every branch and bound."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from symgeo._core import Array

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
