"""Tables with a row for each specimen, whose header may or may not name the axes."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from symgeo._core import Array
from symgeo.errors import SymgeoError
from symgeo.shapes.files.arrangement import Order, arrange
from symgeo.shapes.files.long import landmark_order
from symgeo.shapes.landmarks import ID_NAMES, Landmarks
from symgeo.tables import Table
from symgeo.tables.interface import is_word, mark_missing, quoted

_SCHEMES = (
    re.compile(r"(.*)([xyz])(\d*)"),  # x1, LM1x, nasion_x, coord_x_1
    re.compile(r"()([xyz])(.*)"),  # x_nasion
)
_LETTERS = str.maketrans("0123456789", "abcdefghij")
_NOT_LANDMARKS = "scale", "centroid", "box", "size", "offset", "resolution", "image", "pixel"
"""Pairs of columns, such as scale_x and scale_y, that describe the specimen."""
_FEWEST = 6
"""The coordinates of a triangle."""
_RISING = 5
"""So many coordinates seldom rise from row to row by chance."""
_MORPHOJ = "proccoord", "rawcoord"
"""MorphoJ's columns, which go landmark by landmark."""


def parse(table: Table, dimension: int | None, order: Order | None) -> Landmarks:
    """Return the specimens of a wide table."""
    notes: tuple[str, ...] = ()
    if named := _named_axes(table):
        columns, m = [j for landmark in named for j in landmark], len(named[0])
        if order and (np.diff(np.ravel(named, "C" if order == "xyxy" else "F")) < 0).any():
            notes = (f"the coordinates are read in the order {order}, against their names",)
            points = arrange(table.numbers(sorted(columns), missing=True), table.source, m, order)
        else:
            points = mark_missing(table.numbers(columns, missing=True).reshape(len(table), -1, m))
    else:
        columns, points = _unnamed_axes(table, dimension, order)
    others = sorted(set(range(len(table.names))) - set(columns))
    if (id_column := table.find(*ID_NAMES, "name")) is not None:
        others = [j for j in others if j != id_column]
    else:  # A column that only serves as the id may be a label too, such as a species.
        id_column = _id_column(table, others)
    stated = [""] * len(table) if id_column is None else table.text(id_column)
    labels = {
        table.names[j] or f"column {j + 1}": table.text(j)
        for j in others
        if j not in table.row_names and (table.names[j] or j != id_column)
    }
    ids = [name or str(i + 1) for i, name in enumerate(stated)]
    return Landmarks(points, ids, labels, table.source, notes=notes + _unread_axes(table, others))


def _id_column(table: Table, others: list[int]) -> int | None:
    """Return the first column, passing over row numbers if names follow them."""
    first = len(table.row_names)
    if not first:
        return next((j for j in others if j == 0 or not table.names[j]), None)
    if named := [j for j in table.row_names if not table.counts_rows(j)]:
        return named[-1]
    return first if first in others and len(set(table.text(first))) == len(table) else first - 1


def _unread_axes(table: Table, others: list[int]) -> tuple[str, ...]:
    """Return a note on columns that look like further coordinates, and are taken as labels."""
    unread = {j for j in others if j in table.numeric and "coord" in table.plain_names[j]}
    for scheme in _SCHEMES:
        for name, axes in _by_scheme(table, scheme, others).items():
            unread.update(axes.values() if len(axes) > 1 and name not in _NOT_LANDMARKS else ())
    if not unread:
        return ()
    return (f"{len(unread)} columns, from {quoted(table.names[min(unread)])}, are not landmarks",)


def _by_scheme(
    table: Table, scheme: re.Pattern[str], columns: Iterable[int]
) -> dict[str, dict[str, int]]:
    """Return the column of each axis of each landmark, if the names follow a scheme."""
    landmarks: dict[str, dict[str, int]] = defaultdict(dict)
    seen: Counter[str] = Counter()
    for j in columns:
        if found := scheme.fullmatch(name := table.plain_names[j]):
            seen[name] += 1
            landmarks[found[1] + found[3] + _repeat(seen[name])][found[2]] = j
    return landmarks


def _repeat(count: int) -> str:
    """Return what sets a name apart when it comes again: letters, as digits would order it."""
    return "" if count == 1 else "'" + str(count).translate(_LETTERS)


def _named_axes(table: Table) -> list[list[int]]:
    """Return each landmark's columns, if the header says which are x, y and z."""
    columns = range(len(table.row_names), len(table.names))
    readings = [_by_scheme(table, scheme, columns) for scheme in _SCHEMES]
    found = max(readings, key=lambda reading: sum(len(axes) > 1 for axes in reading.values()))
    paired = [name for name, axes in found.items() if len(axes) > 1]
    if len(paired) < 2:
        return []
    stems = Counter(re.sub(r"\d+", "#", name) for name in paired)
    series = {stem for stem, count in stems.items() if "#" in stem and count > 1}
    names = []
    for name, axes in found.items():
        stem, written = re.sub(r"\d+", "#", name), table.names[min(axes.values())]
        if stem in series:
            names.append(name)
        elif len(axes) > 1 or re.search(r"[\W_][xyz]$|^[xyz][\W_]", written.strip().lower()):
            names += [] if name in _NOT_LANDMARKS else [name]
    wanted = "xyz" if any("z" in found[name] for name in names) else "xy"
    for name in names:
        if absent := [axis for axis in wanted if axis not in found[name]]:
            written = table.names[min(found[name].values())]
            raise SymgeoError(f"{table.source}: no {absent[0]} column goes with {quoted(written)}")
    return [[found[name][axis] for axis in wanted] for name in landmark_order(names)]


def _unnamed_axes(
    table: Table, dimension: int | None, order: Order | None
) -> tuple[list[int], Array]:
    """Return the columns of coordinates and their landmarks, if they have numbers or no names."""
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
