"""The pairs of directions that the chosen columns of a table hold."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from symgeo._core import Array
from symgeo.cli.regress_columns import Columns
from symgeo.cli.regress_names import unit_of
from symgeo.errors import SymgeoError
from symgeo.tables import Table
from symgeo.tables.interface import mark_missing

_RADIANS = [1.5708, 6.2832] * 2
"""The most that latitudes and longitudes can be in radians, rounded up."""
_DEGREES_IN = {"degrees": 1.0, "radians": 180 / np.pi, "hours": 15.0}


def read(table: Table, columns: Columns, unit: str | None) -> tuple[Array, Array, Array | None]:
    """Return the numbers of the complete rows, their directions, and their weights.

    A row is complete if no cell that is needed is empty or a code for a missing value. The
    directions have the shape (2, rows, 3) as vectors, or (2, rows, 2) as angles in degrees.
    """
    chosen = columns.source + columns.target
    if len(columns.source) == 2:
        pairs = _degrees(table, chosen, unit)
    else:
        pairs = mark_missing(table.numbers(chosen, missing=True).reshape(-1, 2, 3))
    complete, weights = ~np.isnan(pairs).any(axis=(1, 2)), None
    if columns.weights is not None:
        weights = table.numbers([columns.weights], missing=True)[:, 0]
        complete &= ~np.isnan(weights)
    if not len(rows := np.flatnonzero(complete)):
        raise SymgeoError(f"{table.place(0)}: a value is missing, and no row is complete")
    return rows, pairs[rows].swapaxes(0, 1).copy(), None if weights is None else weights[rows]


def _degrees(table: Table, chosen: list[int], unit: str | None) -> Array:
    """Return angles in degrees, from the unit of the option, or else of the header or the cells."""
    try:
        numbers, marked = table.numbers(chosen, missing=True), False
    except SymgeoError:
        numbers, marked = _with_compass_points(table, chosen), True
    numbers = mark_missing(numbers.reshape(-1, 2, 2)).reshape(-1, 4)
    units = [unit or unit_of(table.names[j]) for j in chosen]
    if not (any(units) or marked or (abs(numbers) > _RADIANS).any() or np.isnan(numbers).all()):
        raise SymgeoError(
            f"the angles in {table.source} are all small enough to be radians; "
            "give --unit degrees or --unit radians"
        )
    # A unit that is stated once holds where none is stated, but hours are for longitudes.
    stated = set(units) - {None}
    usual = ["radians" if stated == {"radians"} else "degrees"] * 4
    if "hours" in units[1::2]:
        usual[1::2] = ["hours"] * 2
    factors = [_DEGREES_IN[own or other] for own, other in zip(units, usual, strict=True)]
    with np.errstate(over="ignore"):
        return (numbers * factors).reshape(-1, 2, 2)


def _with_compass_points(table: Table, chosen: list[int]) -> Array:
    """Read latitudes and longitudes that carry a degree sign or a compass point."""
    cells, signs = table.cells.copy(), np.ones((len(table), 4))
    for i, (j, compass) in enumerate(zip(chosen, ["NS", "EW"] * 2, strict=True)):
        pattern = re.compile(rf"([-+−]?[\d.,]+) ?[°º]?|([\d.,]+) ?[°º]? ?([{compass}])")
        for row, cell in enumerate(table.text(j)):
            if match := pattern.fullmatch(cell):
                cells[row, j] = match[1] or match[2]
                signs[row, i] = -1 if match[3] == compass[1] else 1
    return signs * replace(table, cells=cells).numbers(chosen, missing=True)
