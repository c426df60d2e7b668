"""Tables with a row for each landmark."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np

from symgeo._core import Array
from symgeo.errors import SymgeoError
from symgeo.shapes.landmarks import ID_NAMES, Landmarks, canonical
from symgeo.tables import Table
from symgeo.tables.interface import mark_missing, quoted

_LANDMARK_NAMES = "landmark", "landmark id", "landmark number", "lm", "point"


def _axes(table: Table) -> list[int]:
    """Return the columns named x, y and perhaps z, if each name occurs once."""
    stems = [re.sub(r"coord(inate)?|pos(ition)?", "", name) for name in table.plain_names]
    stems[: len(table.row_names)] = [""] * len(table.row_names)
    if stems.count("x") != 1 or stems.count("y") != 1:
        return []
    return [j for axis in "xyz" for j, name in enumerate(stems) if name == axis][:3]


def recognises(table: Table) -> bool:
    """Say whether a table has one column for x and one for y, and no numbered ones."""
    return bool(_axes(table)) and "y1" not in table.plain_names


def landmark_order(names: Iterable[str]) -> list[str]:
    """Sort names that differ only in a number by that number, and leave others as they come."""
    names = list(names)
    parts = [re.fullmatch(r"(\D*)(\d{1,18})(\.0*|\D*)", name) for name in names]
    numbered = [part for part in parts if part]
    if len(numbered) < len(names) or len({(part[1], part[3]) for part in numbered}) > 1:
        return names
    return [part[0] for part in sorted(numbered, key=lambda part: int(part[2]))]


def _coded(cells: Array) -> tuple[list[str], Array]:
    """Return a column's distinct values as they first appear, and each cell's place among them."""
    changes = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))
    codes: dict[str, int] = {}
    runs = [codes.setdefault(cell.strip(), len(codes)) for cell in cells[changes].tolist()]
    return list(codes), np.repeat(runs, np.diff(changes, append=len(cells)))


def parse(table: Table) -> Landmarks:
    """Return the specimens of a long table, whose rows may come in any order."""
    axes = _axes(table)
    others = {j: _coded(table.cells[:, j]) for j in range(len(table.names)) if j not in axes}
    landmark_column = table.find(*_LANDMARK_NAMES)
    id_column = table.find(*ID_NAMES)
    # Ids or row names that never repeat are those of the rows, and not of the specimens.
    for j in list(others):
        if (j == id_column or j in table.row_names) and len(others[j][0]) == len(table):
            del others[j]
    if id_column not in others:
        id_column = _id_column(table, {j: others[j] for j in others if j != landmark_column})
    ids, specimen = ["1"], np.zeros(len(table), dtype=int)
    if id_column is not None:
        ids, specimen = _filled_down(table, id_column, *others.pop(id_column))
    if landmark_column is None:
        fitting = (
            j for j, (names, codes) in others.items() if _numbers_rows(names, codes, specimen)
        )
        landmark_column = next(fitting, None)
    if landmark_column is None:
        k, slot = _common_count(table, ids, specimen), np.arange(len(table))
    else:
        k, slot = _slots(table, ids, specimen, *others.pop(landmark_column))
    points = np.full((len(ids) * k, len(axes)), np.nan)
    points[slot] = table.numbers(axes, missing=True)
    labels, refused = _labels(table, ids, specimen, others)
    points = mark_missing(points.reshape(len(ids), k, -1))
    return Landmarks(points, ids, labels, table.source, _refused=refused)


def _id_column(table: Table, coded: dict[int, tuple[list[str], Array]]) -> int | None:
    """Return the column that cuts the rows into the most blocks, of about three rows or more."""
    blocks = {}
    for j, (values, codes) in coded.items():
        filled = codes[codes != values.index("")] if "" in values else codes
        if len(filled) and (np.diff(filled) >= 0).all() and 3 * filled.max() <= len(table):
            blocks[j] = len(set(values) - {""})
    if coded and not blocks:
        raise SymgeoError(f"{table.source} needs a column named specimen; {table.describe()}")
    return max(blocks, key=blocks.__getitem__, default=None)


def _filled_down(
    table: Table, column: int, ids: list[str], codes: Array
) -> tuple[list[str], Array]:
    """Give a row with no id that of the row above, as merged cells in a spreadsheet mean."""
    if "" not in ids:
        return ids, codes
    if not ids[0]:
        raise SymgeoError(f"{table.place(0, column)}: the specimen has no id")
    blank = ids.index("")
    codes = codes[np.maximum.accumulate(np.where(codes == blank, 0, np.arange(len(codes))))]
    return ids[:blank] + ids[blank + 1 :], codes - (codes > blank)


def _numbers_rows(names: list[str], codes: Array, specimen: Array) -> bool:
    """Say whether a column has the same distinct values in every specimen."""
    slots = specimen * len(names) + codes
    return len(names) * (specimen.max() + 1) == len(codes) and np.bincount(slots).max() == 1


def _common_count(table: Table, ids: list[str], specimen: Array) -> int:
    """Return the count of rows that every specimen has, in one block."""
    if (back := np.diff(specimen, prepend=0) < 0).any():
        row = int(back.argmax())
        raise SymgeoError(
            f"{table.place(row)}: specimen {quoted(ids[specimen[row]])} starts again; give each "
            "specimen its own id, or add a column named landmark"
        )
    counts = np.bincount(specimen)
    usual = int(counts[np.bincount(counts)[counts].argmax()])
    if (counts != usual).any():
        odd = int((counts != usual).argmax())
        raise SymgeoError(
            f"{table.place(int((specimen == odd).argmax()))}: the counts of landmarks are unequal: "
            f"specimen {quoted(ids[odd])} has {counts[odd]}, and others have {usual}"
        )
    return usual


def _slots(
    table: Table, ids: list[str], specimen: Array, names: list[str], codes: Array
) -> tuple[int, Array]:
    """Return the count of landmarks and each row's place in the array. An absent row is a gap."""
    k, ranks = len(names), {name: i for i, name in enumerate(landmark_order(names))}
    if "" in ranks:
        row = int((codes == names.index("")).argmax())
        raise SymgeoError(f"{table.place(row)}: the landmark has no name")
    if k * len(ids) > 2 * len(table):
        raise SymgeoError(
            f"{table.source}: the specimens do not share their landmarks: {len(ids)} specimens and "
            f"{k} names of landmarks have only {len(table)} rows"
        )
    slot = specimen * k + np.array([ranks[name] for name in names])[codes]
    if (taken := np.bincount(slot)).max() > 1:
        first, second = np.flatnonzero(slot == taken.argmax())[:2]
        raise SymgeoError(
            f"{table.place(second)}: specimen {quoted(ids[specimen[first]])} has landmark "
            f"{quoted(names[codes[first]])} already, on line {table.lines[first]}"
        )
    return k, slot


def _labels(
    table: Table, ids: list[str], specimen: Array, columns: dict[int, tuple[list[str], Array]]
) -> tuple[dict[str, Array], dict[str, str]]:
    """Return the columns with one value for each specimen, and why the others are not labels."""
    labels, refused = {}, {}
    for j, (values, codes) in columns.items():
        name, own = table.names[j] or f"column {j + 1}", np.full(len(ids), -1)
        given = np.flatnonzero(codes != (values.index("") if "" in values else -1))
        own[specimen[given[::-1]]] = codes[given[::-1]]
        clashes = given[codes[given] != own[specimen[given]]]
        unlike = (
            i for i in clashes if canonical(values[codes[i]]) != canonical(values[own[specimen[i]]])
        )
        if (row := next(unlike, None)) is not None:
            refused[name] = (
                f"{table.place(row, j)}: specimen {quoted(ids[specimen[row]])} has both "
                f"{quoted(values[own[specimen[row]]])} and {quoted(values[codes[row]])}"
            )
        elif table.names[j] or len(given):
            labels[name] = np.array([*values, ""], dtype=object)[own]
    return labels, refused
