"""3D Slicer's lists of points: a header of comments, then a row for each landmark."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from symgeo.errors import SymgeoError
from symgeo.shapes.landmarks import Landmarks
from symgeo.tables import parse_numbers
from symgeo.tables.interface import Row, mark_missing, quoted, rows

_TITLE = re.compile(r'^[ "]*# *(Markups fiducial|Fiducial List) file', re.IGNORECASE | re.MULTILINE)
_DELIMITER = re.compile(r'columns *= *\w+"?([,;\t])', re.IGNORECASE)
_SETTING = re.compile(r"#\s*(\w+)\s*=\s*(.*)", re.DOTALL)
_FRAMES = {"0": "RAS", "RAS": "RAS", "1": "LPS", "LPS": "LPS"}
_STATUS = 14
"""From Slicer 5 on, two cells follow the 14 named ones. The first says if the point was placed."""
_UNPLACED = "0", "1", "3"
"""Undefined, still being placed, and skipped. Such a point's coordinates mean nothing."""


def recognises(text: str) -> bool:
    """Say whether a text has Slicer's title near its start."""
    return bool(_TITLE.search(text[:10_000]))


def parse(text: str, source: str) -> Landmarks:
    """Return the one specimen of an .fcsv file, in the frame LPS, with the file's name as id."""
    settings, points = _split(text, source)
    # Before Slicer 4.11 the frame was RAS, and before Slicer 4 no file named it.
    stated = settings.get("coordinatesystem", ["RAS"])[0]
    if (frame := _FRAMES.get(stated.upper())) is None:
        raise SymgeoError(f"{source}: the coordinate system {quoted(stated)} is not LPS or RAS")
    names = [name.lower() for name in settings.get("columns", ["label", *"xyz"])]
    if not {*"xyz"} <= {*names}:
        raise SymgeoError(f"{source}: the line '# columns = …' does not name x, y and z")
    axes = list(map(names.index, "xyz"))
    least = max(max(axes) + 1, min(len(points[0][1]), len(names)))
    for line, cells in points:
        if len(cells) < least:
            raise SymgeoError(f"{source}, line {line}: the row has {len(cells)} of {least} cells")
    coordinates = parse_numbers(
        [cells[j] for _, cells in points for j in axes],
        lambda i: f"{source}, line {points[i // 3][0]}",
        missing=True,
        mark=",",
    ).reshape(1, -1, 3)
    unplaced = [len(cells) == _STATUS + 2 and cells[_STATUS] in _UNPLACED for _, cells in points]
    coordinates[0, unplaced] = np.nan
    mark_missing(coordinates)
    if frame == "LPS":
        return Landmarks(coordinates, [Path(source).stem], {}, source)
    note = "x and y are negated, to take the file's frame RAS to LPS"
    return Landmarks(coordinates * [-1, -1, 1] + 0, [Path(source).stem], {}, source, notes=(note,))


def _split(text: str, source: str) -> tuple[dict[str, list[str]], list[Row]]:
    """Return the header's settings by name, and the rows of points."""
    declared = _DELIMITER.search(text[:10_000])
    settings: dict[str, list[str]] = {}
    points: list[Row] = []
    for line, row in rows(text, declared[1] if declared else ",", source):
        cells = list(map(str.strip, row))
        if _TITLE.match(cells[0]) and points:
            raise SymgeoError(f"{source}, line {line}: a second list starts; give each its file")
        if setting := _SETTING.fullmatch(cells[0]):
            settings[setting[1].lower()] = [setting[2], *filter(None, cells[1:])]
        elif not cells[0].startswith("#"):
            points.append((line, cells))
    if not points:
        raise SymgeoError(f"{source} has no points")
    return settings, points
