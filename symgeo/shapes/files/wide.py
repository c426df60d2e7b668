"""Tables with a row for each specimen."""

from __future__ import annotations

import re
from collections import Counter, defaultdict

import numpy as np

from symgeo.errors import SymgeoError
from symgeo.shapes.files.arrangement import arrange, whole_landmarks
from symgeo.shapes.files.long import landmark_order
from symgeo.shapes.landmarks import ID_NAMES, Landmarks
from symgeo.tables import Table, plain_name
from symgeo.tables.cells import quoted

_SCHEMES = (
    re.compile(r"(.*)([xyz])(\d*)"),  # x1, LM1x, nasion_x, coord_x_1
    re.compile(r"()([xyz])(.*)"),  # x_nasion
)
_NOT_LANDMARKS = "scale", "centroid", "box", "size", "offset", "resolution", "image", "pixel"
"""Pairs of columns, such as scale_x and scale_y, that describe the specimen."""
_MORPHOJ_GAP = 9999


def parse(table: Table, dimension: int | None) -> Landmarks:
    """Return the specimens of a wide table."""
    if named := _named_axes(table):
        columns = [j for landmark in named for j in landmark]
        values = table.numbers(columns, missing=True)
        points = values.reshape(len(table), len(named), -1)
    else:
        columns, interleaved = _numbered_columns(table)
        values = table.numbers(columns, missing=True)
        points = arrange(values, table.source, dimension, interleaved)
    points[(points == _MORPHOJ_GAP).all(axis=-1)] = np.nan
    others = sorted(set(range(len(table.names))) - set(columns))
    if (id_column := table.find(*ID_NAMES, "name")) is not None:
        others = [j for j in others if j != id_column]
    else:  # A column that only serves as the id may be a label too, such as a species.
        id_column = next((j for j in others if j == 0 or not table.names[j]), None)
    stated = [""] * len(table) if id_column is None else table.text(id_column)
    labels = {
        table.names[j] or f"column {j + 1}": table.text(j)
        for j in others
        if table.names[j] or j != id_column
    }
    ids = [name or str(i + 1) for i, name in enumerate(stated)]
    return Landmarks(whole_landmarks(points), ids, labels, table.source)


def _by_scheme(names: tuple[str, ...], scheme: re.Pattern[str]) -> dict[str, dict[str, int]]:
    """Return the column of each axis of each landmark, if the names follow a scheme."""
    landmarks: dict[str, dict[str, int]] = defaultdict(dict)
    seen: Counter[str] = Counter()
    for j, name in enumerate(map(plain_name, names)):
        if found := scheme.fullmatch(name):
            seen[name] += 1
            landmarks[found[1] + found[3] + "'" * (seen[name] - 1)][found[2]] = j
    return landmarks


def _named_axes(table: Table) -> list[list[int]]:
    """Return each landmark's columns, if the header says which are x, y and z."""
    readings = [_by_scheme(table.names, scheme) for scheme in _SCHEMES]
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


def _numbered_columns(table: Table) -> tuple[list[int], bool]:
    """Return columns such as ProcCoord1, ProcCoord2, …, and whether MorphoJ's order is promised."""
    if not any(table.names):
        columns = list(table.numeric)
        if columns[:1] == [0] and table.text(0) in (
            [str(i + start) for i in range(len(table))] for start in (0, 1)
        ):
            columns = columns[len(table) > 1 :]
        if len(columns) >= 6:
            return columns, False
    series: dict[str, dict[int, int]] = defaultdict(dict)
    for j, name in enumerate(map(plain_name, table.names)):
        if found := re.fullmatch(r"(\D*coord\D*|[vx]?)(\d{1,9})", name):
            series[found[1]][int(found[2])] = j
    if not series:
        raise SymgeoError(
            f"{table.source} has no columns of coordinates: name them x and y, or x1, y1, x2, …; "
            f"{table.describe()}"
        )
    stem = max(series, key=lambda stem: len(series[stem]))
    numbers = sorted(series[stem])
    if absent := [n for n, own in enumerate(numbers, min(numbers[0], 1)) if n != own]:
        raise SymgeoError(f"{table.source}: coordinate {absent[0]} has no column")
    return [series[stem][number] for number in numbers], "coord" in stem
