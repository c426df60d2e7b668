"""Which columns of a table hold the two directions of a pair, and the weight."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from symgeo.errors import SymgeoError
from symgeo.tables import Table, plain_name

_LATLON = "lat(?:itude)?|decl(?:ination)?|dec", "lon(?:g(?:itude)?)?|lng|^ra|ra$"
_AXES = [_LATLON, *([f"^{a}|{a}$" for a in axes] for axes in ("xyz", "uvw", "123", "012"))]
"""The ways to name the coordinates of a direction. The rest of each name says which direction."""
_FIRST = "from|source|src|before|old|start|initial|original|input|pre|^[ax]$"
_SECOND = "^to|to$|target|dest|dst|after|new|end|final|rotated|output|post|^[by]$"
_LABELS = "id|no|nr|num|number|n|i|index|idx|row|pair|point|site|station|sample|name|unnamed0|"


class Columns(NamedTuple):
    """Positions of columns. A direction is (x, y, z), or (latitude, longitude)."""

    source: list[int]
    target: list[int]
    weights: int | None


def choose(
    table: Table, source: str | None, target: str | None, weights: str | None, form: str | None
) -> Columns:
    """Return the columns that the options name, or else that the header or the layout shows."""
    weight = _position(table, weights) if weights else table.find("weight", "weights", "wt")
    if weight is None and not any(re.search("^v|v$", plain_name(name)) for name in table.names):
        weight = table.find("w")
    if (source is None) != (target is None):
        raise SymgeoError("--from and --to go together; give both or neither")
    if source is not None and target is not None:
        pair = [[_position(table, name) for name in names.split(",")] for names in (source, target)]
        if {*map(len, pair)} not in ({2}, {3}) or len({*pair[0], *pair[1]}) != 2 * len(pair[0]):
            raise SymgeoError("--from and --to must name three different columns each, or two each")
    else:
        free = [j for j in range(len(table.names)) if j != weight]
        pair = _by_name(table, free, form) or _by_layout(table, free, form)
    if form and (form == "vectors") != (len(pair[0]) == 3):
        raise SymgeoError(f"--coordinates {form} does not fit directions of {len(pair[0])} columns")
    if len(pair[0]) == 2 and _longitude_first(table, pair, form):
        pair = [columns[::-1] for columns in pair]
    return Columns(pair[0], pair[1], weight)


def _position(table: Table, name: str) -> int:
    """Find a column by its name, or else by its number from 1."""
    name = name.strip()
    if table.find(name) is None and name.isdecimal() and 1 <= int(name) <= len(table.names):
        return int(name) - 1
    return table.position(name)


def _by_name(table: Table, free: list[int], form: str | None) -> list[list[int]] | None:
    """Return two sets of columns whose names differ only in the coordinate, if there are such."""
    for axes in _AXES[form == "vectors" : 1 if form in ("latlon", "lonlat") else None]:
        sets: dict[str, list[list[int]]] = defaultdict(lambda: [[] for _ in axes])  # noqa: B023
        for j in free:
            for axis, pattern in enumerate(axes):
                name = plain_name(table.names[j])
                for match in re.finditer(pattern, name):
                    sets[name[: match.start()] + name[match.end() :]][axis].append(j)
        # A name that comes twice belongs to the first direction, and then to the second.
        found = [
            (label, [*each]) for label, lists in sets.items() for each in zip(*lists, strict=False)
        ]
        if len(found) > 2:
            raise SymgeoError(
                f"{table.source} holds {len(found)} directions in each row; "
                "choose two with --from and --to"
            )
        if len(found) == 2 and not {*found[0][1]} & {*found[1][1]}:
            (a, first), (b, second) = sorted(found, key=lambda each: min(each[1]))
            return [second, first] if _precedes(b, a) and not _precedes(a, b) else [first, second]
    return None


def _precedes(a: str, b: str) -> bool:
    """Say whether two labels show that the first names the source."""
    if a.isdecimal() and b.isdecimal():
        return int(a) < int(b)
    return not a or bool(re.search(_FIRST, a) or re.search(_SECOND, b))


def _by_layout(table: Table, free: list[int], form: str | None) -> list[list[int]]:
    """Return the first and second halves of the columns of numbers, less those that label rows."""
    columns = [j for j in free if j in table.numeric]
    if any(table.names):
        columns = [j for j in columns if not re.fullmatch(_LABELS, plain_name(table.names[j]))]
    if len(columns) in (5, 7) and (np.diff(table.numbers(columns[:1])[:, 0]) == 1).all():
        columns = columns[1:]
    if len(columns) not in (4, 6):
        raise SymgeoError(
            f"{table.source} has {len(columns)} columns of numbers, where two vectors take 6 and "
            f"two latitudes and longitudes take 4; {table.describe()}. "
            "Choose with --from, --to and --weights"
        )
    return [columns[: len(columns) // 2], columns[len(columns) // 2 :]]


def _longitude_first(table: Table, pair: list[list[int]], form: str | None) -> bool:
    """Decide from the names, or else from the option, or else from values that exceed 90."""
    names = [[plain_name(table.names[j]) for j in columns] for columns in zip(*pair, strict=True)]
    named = [all(re.search(_LATLON[0], name) for name in column) for column in names]
    if named[0] != named[1]:
        return named[1]
    if form:
        return form == "lonlat"
    wide = abs(table.numbers(pair[0] + pair[1])).reshape(-1, 2).max(axis=0) > 90
    if wide[0] == wide[1]:
        raise SymgeoError(
            f"{table.source} does not show which columns are latitudes: name them lat1, lon1, lat2 "
            "and lon2, or give --coordinates latlon or lonlat"
        )
    return bool(wide[0])
