"""Tables with a row for each specimen."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from symgeo.errors import SymgeoError
from symgeo.shapes.files import unnamed
from symgeo.shapes.files.arrangement import Order, arrange
from symgeo.shapes.files.long import landmark_order
from symgeo.shapes.landmarks import ID_NAMES, Landmarks
from symgeo.tables import Table
from symgeo.tables.interface import mark_missing, quoted

_SCHEMES = (
    re.compile(r"(.*)([xyz])(\d*)"),  # x1, LM1x, nasion_x, coord_x_1
    re.compile(r"()([xyz])(.*)"),  # x_nasion
)
_LETTERS = str.maketrans("0123456789", "abcdefghij")
_NOT_LANDMARKS = "scale", "centroid", "box", "size", "offset", "resolution", "image", "pixel"
"""Pairs of columns, such as scale_x and scale_y, that describe the specimen."""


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
        columns, points = unnamed.read(table, dimension, order)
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
