"""Wide tables whose columns have numbers or no names, so that the axes are not stated."""

from __future__ import annotations

import re
from collections import defaultdict

import numpy as np

from symgeo._core import Array
from symgeo.errors import SymgeoError
from symgeo.shapes.files.arrangement import Order, arrange
from symgeo.tables import Table
from symgeo.tables.interface import is_word

_FEWEST = 6
"""The coordinates of a triangle."""
_RISING = 5
"""So many coordinates seldom rise from row to row by chance."""
_MORPHOJ = "proccoord", "rawcoord"
"""MorphoJ's columns, which go landmark by landmark."""


def read(table: Table, dimension: int | None, order: Order | None) -> tuple[list[int], Array]:
    """Return the columns that hold coordinates, and the landmarks that they make."""
    stem, columns = _numbered(table) if any(table.names) else ("", _between_numbers(table))
    if len(columns) < _FEWEST and not (stem and dimension):
        raise SymgeoError(
            f"{table.source} has no columns of coordinates: name them x and y, or x1, y1, x2, …; "
            f"{table.describe()}"
        )
    if "coord" in stem:
        order = order or ("xyxy" if stem in _MORPHOJ else None)
        return columns, arrange(
            table.numbers(columns, missing=True), table.source, dimension, order
        )
    if columns[0] not in table.numeric and any(map(is_word, table.text(columns[0]))):
        columns = columns[1:]
    values = table.numbers(columns, missing=True)
    _refuse_merged_header(table, values[0])
    skipped = _labelling_columns(table, columns[0], values, dimension)
    ids = not skipped and len(table) > 1 and _could_be_ids(values[:, 0])
    return columns[skipped:], arrange(values[:, skipped:], table.source, dimension, order, ids=ids)


def _numbered(table: Table) -> tuple[str, list[int]]:
    """Return the longest series of columns such as ProcCoord1, ProcCoord2, …, and its stem."""
    series: dict[str, dict[int, int]] = defaultdict(dict)
    for j, name in enumerate(table.plain_names):
        found = re.fullmatch(r"(\D*coord\D*|[vx]?)(\d{1,9})", name)
        if found and j not in table.row_names:
            series[found[1]][int(found[2])] = j
    if not series:
        return "", []
    stem = max(series, key=lambda stem: len(series[stem]))
    numbers = sorted(series[stem])
    if absent := [n for n, own in enumerate(numbers, min(numbers[0], 1)) if n != own]:
        raise SymgeoError(f"{table.source}: coordinate {absent[0]} has no column")
    return stem, [series[stem][number] for number in numbers]


def _between_numbers(table: Table) -> list[int]:
    """Return the columns of numbers, which no words may interrupt but those after a numeric id."""
    numeric, columns = set(table.numeric), list[int]()
    labelled = len(table.names) > 1 and 1 not in numeric and any(map(is_word, table.text(1)))
    for j in range(labelled, len(table.names)):
        cells = [] if j in numeric else table.text(j)
        # A column that starts with gaps is a coordinate all the same. An empty one is a spacer.
        if j in numeric or (any(cells) and not any(map(is_word, cells))):
            columns.append(j)
        elif any(cells) and columns and j < max(table.numeric[-1:], default=0):
            raise SymgeoError(
                f"{table.place(0, j)}: words stand between the numbers, so the coordinates cannot "
                "be told from the rest; name the columns id, x1, y1, …"
            )
    return columns


def _refuse_merged_header(table: Table, first: Array) -> None:
    """Raise if the first row is 1, 2, 3, … with gaps between, which is no specimen."""
    given = first[~np.isnan(first)]
    if 1 < len(given) <= (len(first) + 1) / 2 and (np.diff(given) == 1).all():
        raise SymgeoError(
            f"{table.place(0)}: a header of merged cells is not read; name the columns x1, y1, …"
        )


def _could_be_ids(column: Array) -> bool:
    return bool((column % 1 == 0).all()) and len(np.unique(column)) == len(column)


def _labelling_columns(table: Table, first: int, values: Array, dimension: int | None) -> int:
    """Return how many leading columns are ids or codes of groups, as no coordinate could be."""
    n, count = values.shape
    rising = n >= 3 and _could_be_ids(values[:, 0]) and (np.diff(values[:, 0]) > 0).all()
    counted = n > 1 and table.counts_rows(first)
    decimal = np.asarray((values[:100] % 1 > 0).any(axis=0))
    whole = ~decimal & (values[:100] != values[0]).any(axis=0)
    # One column of whole numbers before decimals is no landmark. Two are one, unless they start
    # with numbers that rise.
    for leading in (1, 2) if counted or (rising and n >= _RISING) else (1,):
        if n >= 3 and whole[:leading].all() and decimal[leading : leading + _FEWEST].all():
            return leading
    surplus = all(count % m for m in ([dimension] if dimension else [2, 3]))
    return int(counted or (rising and surplus))
