"""Which columns of a table hold the two directions of a pair and the weight, and their values.

An option outranks the header, and the header outranks the layout.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from symgeo._core import Array
from symgeo.cli import regress_names as naming
from symgeo.cli.regress_names import GEOGRAPHIC, Direction
from symgeo.errors import SymgeoError
from symgeo.tables import Table
from symgeo.tables.interface import mark_missing, printable

_LABELS = "id|no|nr|num|number|n|i|index|idx|row|pair|point|site|station|sample|name|"
"""The names of columns that label the rows, among them the empty name."""
_LISTED = 8
"""The most directions that a message lists."""
_MAX_COLUMNS = 10_000
"""No wider header is searched for directions."""
_LONG_COUNT = 5
"""A column that counts so many rows is their number, even if the layout could use it."""
_RADIANS = [1.5708, 6.2832] * 2
"""The most that latitudes and longitudes can be in radians, rounded up."""
_DEGREES_IN = {"degrees": 1.0, "radians": 180 / np.pi, "hours": 15.0}


class Columns(NamedTuple):
    """Positions of columns. A direction is (x, y, z), or (latitude, longitude)."""

    source: list[int]
    target: list[int]
    weights: int | None
    terms: tuple[str, str]
    """What the header calls the latitude and the longitude."""
    doubtful: bool
    """Whether their names may mean something else, so that the numbers must bear them out."""


def choose(
    table: Table, source: str | None, target: str | None, weights: str | None, form: str | None
) -> Columns:
    """Return the columns that the options name, or else that the header or the layout shows."""
    if (source is None) != (target is None):
        raise SymgeoError("--from and --to go together; give both or neither")
    weight, doubtful = None if weights is None else _positions(table, [weights])[0], False
    if source is not None and target is not None:
        pair = _by_option(table, source.split(","), target.split(","))
        if weight is None and (weight := _weight_column(table)) in pair[0] + pair[1]:
            weight = None
    else:
        weight = _weight_column(table) if weight is None else weight
        free = [j for j in range(len(table.row_names), len(table.names)) if j != weight]
        if named := _by_name(table, free, form):
            pair = [_as_written(direction) for direction in named]
            doubtful = not form and any(direction.doubtful for direction in named)
        else:
            pair = _by_layout(table, free, form)
            names = [table.names[j] for j in pair[0] + pair[1]]
            doubtful = not (form or all(map(naming.is_placeholder, names)))
    if form and (form == "vectors") != (len(pair[0]) == 3):
        raise SymgeoError(f"--coordinates {form} does not fit directions of {len(pair[0])} columns")
    if len(pair[0]) == 3:
        return Columns(pair[0], pair[1], weight, GEOGRAPHIC.terms, doubtful)
    first, second = _latitude_first(table, pair, form)
    terms = first.system.terms if first.system.terms == second.system.terms else GEOGRAPHIC.terms
    return Columns(first.columns, second.columns, weight, terms, doubtful)


def _weight_column(table: Table) -> int | None:
    """Return the column named weight, or w where that is not the last of u, v and w."""
    found = table.find("weight", "weights", "wt")
    if found is None and not any(re.search("^v|v$", name) for name in table.plain_names):
        return table.find("w")
    return found


def _positions(table: Table, given: list[str]) -> list[int]:
    """Find columns by name, or by number from 1. Numbers are names only if all of them are."""
    given = [name.strip() for name in given]
    numbers = {name: int(name) - 1 for name in given if name.isdecimal() and len(name) < 10}
    if all(table.find(name) is not None for name in numbers):
        numbers = {}
    inside = range(len(table.names))
    return [numbers[n] if numbers.get(n, -1) in inside else table.position(n) for n in given]


def _by_option(table: Table, source: list[str], target: list[str]) -> list[list[int]]:
    columns = _positions(table, source + target)
    if (len(source), len(target)) not in ((2, 2), (3, 3)) or len(set(columns)) < len(columns):
        raise SymgeoError("--from and --to must name three different columns each, or two each")
    return [columns[: len(source)], columns[len(source) :]]


def _by_name(table: Table, free: list[int], form: str | None) -> list[Direction]:
    """Return the one pair of like directions that the header names, if it names any."""
    names = {j: table.names[j] for j in free} if len(free) <= _MAX_COLUMNS else {}
    systems = naming.named_directions(names)
    if form:
        systems = [each for each in systems if (len(each[0].columns) == 3) == (form == "vectors")]
    paired = [each for each in systems if len(each) > 1]
    if [*map(len, paired)] == [2]:
        return list(naming.source_first(*paired[0]))
    # A site's place and a direction that was measured there are no pair.
    kinds = {each[0].system.terms for each in systems if len(each[0].columns) == 2}
    if paired or (len(kinds) > 1 and not form):
        found = sorted(_as_written(direction) for each in systems for direction in each)
        listed = "; ".join(_listed(table, columns) for columns in found[:_LISTED])
        raise SymgeoError(
            f"{table.source} holds {len(found)} directions in each row ({listed}"
            f"{'; …' * (len(found) > _LISTED)}); choose two with --from and --to"
        )
    return []


def _as_written(direction: Direction) -> list[int]:
    """Return two angles in the file's order, to which --coordinates refers, or x, y and z."""
    return sorted(direction.columns) if len(direction.columns) == 2 else direction.columns


def _listed(table: Table, columns: Iterable[int]) -> str:
    return ",".join(printable(table.names[j])[:40] or str(j + 1) for j in columns)


def _by_layout(table: Table, free: list[int], form: str | None) -> list[list[int]]:
    """Return the first and second halves of the columns of numbers, less those that label rows."""
    columns = sorted(set(free).intersection(table.numeric))
    if any(table.names):
        columns = [j for j in columns if not re.fullmatch(_LABELS, table.plain_names[j])]
    if len(columns) in (5, 7):
        counted = (np.diff(table.numbers(columns[:1], missing=True).T) == 1).all()
    else:
        counted = (
            columns and not form and len(table) >= _LONG_COUNT and table.counts_rows(columns[0])
        )
    columns = columns[1:] if counted else columns
    advice = f"{table.describe()}. Choose with --from, --to and --weights"
    if len(columns) not in (4, 6):
        raise SymgeoError(
            f"{table.source} has {len(columns)} columns of numbers, where two vectors take 6 and "
            f"two latitudes and longitudes take 4; {advice}"
        )
    if len(columns) == 6 and not form and any(naming.is_angle(table.names[j]) for j in columns):
        raise SymgeoError(f"{table.source} names angles, but no two directions; {advice}")
    return [columns[: len(columns) // 2], columns[len(columns) // 2 :]]


def _latitude_first(table: Table, pair: list[list[int]], form: str | None) -> list[Direction]:
    """Order two angles by the option, or else by their names, or else by values beyond 90."""
    named = [naming.angles_named(columns, table.names) for columns in pair]
    if form:
        told = [columns if form == "latlon" else columns[::-1] for columns in pair]
        return [
            own if own and own.columns == columns else Direction(columns, GEOGRAPHIC)
            for own, columns in zip(named, told, strict=True)
        ]
    if others := [j for j in pair[0] + pair[1] if naming.is_other_angle(table.names[j])]:
        raise SymgeoError(
            f"{table.source}: {_listed(table, others)} may be no latitude or longitude; convert "
            "the angles to those, or give --coordinates latlon or lonlat if they are"
        )
    if known := [(own, columns) for own, columns in zip(named, pair, strict=True) if own]:
        step, system = 1 if known[0][0].columns == known[0][1] else -1, known[0][0].system
        return [own or Direction(c[::step], system) for own, c in zip(named, pair, strict=True)]
    angles = mark_missing(table.numbers(pair[0] + pair[1], missing=True).reshape(-1, 2))
    wide = [(abs(column) > 90).any() for column in angles.T]
    if wide[0] == wide[1]:
        raise SymgeoError(
            f"{table.source} does not show which columns are latitudes: name them lat1, lon1, lat2 "
            "and lon2, or give --coordinates latlon or lonlat"
        )
    return [Direction(columns[::-1] if wide[0] else columns, GEOGRAPHIC) for columns in pair]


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
    units = [unit or naming.unit_of(table.names[j]) for j in chosen]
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
