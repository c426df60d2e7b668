"""Rohlf's TPS format: for each specimen ``LM=``, its rows of coordinates, and then other keys."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise

import numpy as np

from symgeo._core import Array
from symgeo.errors import SymgeoError, brief
from symgeo.shapes.landmarks import Landmarks
from symgeo.tables import parse_numbers
from symgeo.tables.interface import is_number, mark_missing, quoted

_KEY = re.compile(r"\n[^\S\n]*([A-Za-z]\w{0,30})[^\S\n]*=(.*)")
_COUNT = re.compile(r"(\d{1,18})(?:\s+(.*))?")
_OUTLINES = frozenset(["CHAIN", "RADII", "RADIIXY"])
"""The keys of outlines that are not given as points."""
_FREE = _OUTLINES | {"VARIABLES"}
"""The keys that any lines may follow."""
_BLOCK = 50_000
"""The rows of coordinates that are held as Python strings at once."""
_SPARSEST = 1000
"""The result may be so many times as large as the points that are given, and no larger."""


def recognises(text: str) -> bool:
    """Say whether a text has an ``LM=`` line near its start."""
    return bool(re.search(r"^[^\S\n]*LM3?[^\S\n]*=", text[:100_000], re.IGNORECASE | re.MULTILINE))


def parse(text: str, source: str, curves: bool) -> Landmarks:
    """Return the specimens of a TPS file, with the points of their curves if asked."""
    reader = _Reader("\n" + text, source, curves)
    reader.scan()
    return reader.result()


def _is_point(line: str) -> bool:
    return len(line.split()) > 1 and all(map(is_number, line.split()))


class _Reader:
    """One pass over the keys. Lines are counted only when there is something to blame."""

    def __init__(self, text: str, source: str, with_curves: bool) -> None:
        self.text, self.source, self.with_curves = text, source, with_curves
        self.starts: list[int] = []
        """Where each specimen's ``LM=`` line ends."""
        self.keys: dict[str, dict[int, str]] = {}
        self.continued: dict[tuple[str, int], list[str]] = {}
        """The further values of a key that a specimen repeats, such as ``COMMENT=``."""
        self.names: dict[int, str] = {}
        self.scale_at: list[int] = []
        self.count = self.dimension = 0
        self.empty: list[int] = []
        """The specimens with ``LM=0``."""
        self.curves: dict[int, list[int]] = {}
        """The number of points on each curve, by specimen."""
        self.run_starts: list[int] = []
        self.run_rows = [0]
        """Where each run of coordinates starts in the text, and among all the rows."""
        self.commas = False
        """Whether commas separate the coordinates."""
        self.pending: list[str] = []
        self.blocks: list[Array] = []

    def place(self, offset: int, row: int | None = None) -> str:
        """Name the line that ends at an offset, or a row of coordinates below it."""
        if row is not None:
            rows = re.compile(r"\S.*").finditer(self.text, offset)
            offset = next(islice(rows, row, None)).end()
        line = self.text.count("\n", 0, offset)
        return f"{self.source}, line {line}"

    def entries(self) -> Iterator[tuple[str, str, int, list[str]]]:
        """Yield each key and its value, where its line ends, and the rows below it."""
        for found, following in pairwise(chain(_KEY.finditer(self.text), [None])):
            assert found is not None
            end = found.end()
            below = self.text[end : following.start() if following else None]
            rows = list(filter(str.strip, below.split("\n"))) if below else []
            yield found[1].upper(), found[2].strip(), end, rows

    def scan(self) -> None:
        """Check the structure, and gather the landmarks and the keys."""
        title = self.text[: first.start() if (first := _KEY.search(self.text)) else None]
        for row, line in enumerate(filter(str.strip, title.split("\n"))):
            if _is_point(line):
                raise SymgeoError(f"{self.place(0, row)}: coordinates come before any LM= line")
        for key, value, end, rows in self.entries():
            if key in ("LM", "LM3"):
                self.begin(key, value, end, rows)
            elif self.starts:
                (self.curve if key == "POINTS" else self.record)(key, value, end, rows)
            elif key in ("ID", "IMAGE", "SCALE", "POINTS"):
                raise SymgeoError(f"{self.place(end)}: {key}= must follow its specimen's LM= line")

    def counted(self, key: str, value: str, end: int, rows: list[str]) -> tuple[int, str]:
        """Check the rows below a key against its count. Return that, and the rest of the line."""
        if not (found := _COUNT.fullmatch(value)):
            raise SymgeoError(f"{self.place(end)}: {key}= needs a count, not {quoted(value)}")
        count = int(found[1])
        if len(rows) < count:
            raise SymgeoError(
                f"{self.place(end)}: {key}={count} promises {count} rows of coordinates, "
                f"and only {len(rows)} follow"
            )
        if len(rows) > count:
            self.refuse_surplus(end, rows, count, f"{key}={count}")
        return count, found[2] or ""

    def refuse_surplus(self, end: int, rows: list[str], count: int, promise: str) -> None:
        """Raise for the first row past a count that is not a remark."""
        for row in range(count, len(rows)):
            if not (line := rows[row].strip()).startswith(("#", "```", "\x1a")):
                raise SymgeoError(
                    f"{self.place(end, row)}: {quoted(line)} is a surplus row after {promise}"
                )

    def begin(self, key: str, value: str, end: int, rows: list[str]) -> None:
        """Start a specimen."""
        count, name = self.counted(key, value, end, rows)
        self.count = self.count or count
        if not count:
            self.empty.append(len(self.starts))
        elif count != self.count:
            raise SymgeoError(
                f"{self.place(end)}: the counts of landmarks are unequal: specimen "
                f"{len(self.starts) + 1} has {count}, and those before it have {self.count}"
            )
        if name:
            self.names[len(self.starts)] = name
        self.starts.append(end)
        self.gather(key, end, rows[:count])

    def curve(self, key: str, value: str, end: int, rows: list[str]) -> None:
        """Count the points of one of the current specimen's curves, and keep them if asked to."""
        if count := self.counted(key, value, end, rows)[0]:
            self.curves.setdefault(len(self.starts) - 1, []).append(count)
        if self.with_curves:
            self.gather(key, end, rows[:count])

    def gather(self, key: str, end: int, rows: list[str]) -> None:
        """Keep a run of coordinates. The first shows how all are written."""
        if not rows:
            return
        if not self.dimension:
            self.commas = bool(re.search(r",\s|^\s*[^\s;]+\s*$", rows[0]))
            self.dimension = 3 if key == "LM3" else len(self.cells(rows[0]))
            if self.dimension not in (2, 3):
                raise SymgeoError(f"{self.place(end, 0)}: a landmark needs 2 or 3 coordinates")
        self.run_starts.append(end)
        self.run_rows.append(self.run_rows[-1] + len(rows))
        self.pending += rows
        if len(self.pending) > _BLOCK:
            self.convert()

    def record(self, key: str, value: str, end: int, rows: list[str]) -> None:
        """Keep a key of the current specimen."""
        if rows and key not in _FREE and (key != "COMMENT" or any(map(_is_point, rows))):
            self.refuse_surplus(end, rows, 0, f"{key}=")
        values, index = self.keys.setdefault(key, {}), len(self.starts) - 1
        if index not in values:
            values[index] = value
            if key == "SCALE":
                self.scale_at.append(end)
        elif key not in ("ID", "IMAGE", "SCALE"):
            self.continued.setdefault((key, index), []).append(value)
        elif value != values[index]:
            raise SymgeoError(f"{self.place(end)}: specimen {index + 1} has a second {key}=")

    def cells(self, row: str) -> list[str]:
        """Split a row of coordinates."""
        return row.replace("," if self.commas else ";", " ").split()

    def convert(self) -> None:
        """Turn the pending rows into numbers, at once if they are plain."""
        rows, self.pending = self.pending, []
        with suppress(ValueError):
            plain = [row.replace(",", ".") for row in rows] if "," in rows[0] else rows
            values = np.loadtxt(plain, comments=None, ndmin=2)
            if values.shape == (len(rows), self.dimension) and not np.isinf(values).any():
                self.blocks.append(values)
                return
        done = sum(map(len, self.blocks))

        def place(row: int) -> str:
            run = bisect(self.run_rows, done + row) - 1
            return self.place(self.run_starts[run], done + row - self.run_rows[run])

        cells = list(map(self.cells, rows))
        for row, found in enumerate(cells):
            if len(found) != self.dimension:
                raise SymgeoError(
                    f"{place(row)}: {quoted(rows[row].strip())} is not a row of "
                    f"{self.dimension} coordinates"
                )
        flat = list(chain.from_iterable(cells))
        values = parse_numbers(flat, lambda i: place(i // self.dimension), missing=True, mark=",")
        self.blocks.append(values.reshape(-1, self.dimension))

    def scales(self) -> Array:
        """Return each specimen's scale, or NaN."""
        given, scales = self.keys.get("SCALE", {}), np.full(len(self.starts), np.nan)
        given.update({index: value.replace(",", ".") for index, value in given.items()})
        cells = list(given.values())
        values = parse_numbers(cells, lambda i: self.place(self.scale_at[i]), missing=True)
        if not (values > 0).all():
            i = int((values > 0).argmin())
            cause = f"must be a positive number, not {quoted(cells[i])}" if cells[i] else "is empty"
            raise SymgeoError(f"{self.place(self.scale_at[i])}: SCALE= {cause}")
        scales[list(given)] = values
        return scales

    def curve_points(self) -> int:
        """Return the number of points on the curves of a specimen, which all must share."""
        usual = next(iter(self.curves.values()), [])
        for index, counts in self.curves.items():
            if counts != usual:
                raise SymgeoError(
                    f"{self.place(self.starts[index])}: the curves of specimen {index + 1} have "
                    f"{brief(counts)} points, and those before it have {brief(usual)}; resample "
                    "them to equal counts"
                )
        return sum(usual)

    def points(self) -> Array:
        """Return the coordinates, with NaN for a specimen's absent landmarks or curves."""
        if self.pending:
            self.convert()
        rows, self.blocks = np.concatenate(self.blocks), []
        n, k = len(self.starts), self.count + (self.curve_points() if self.with_curves else 0)
        if len(rows) == n * k:
            return rows.reshape(n, k, -1)
        if n * k > _SPARSEST * len(rows):
            raise SymgeoError(f"{self.source}: nearly all of the {n} specimens have no points")
        given = np.zeros((n, k), dtype=bool)
        given[:, : self.count] = True
        given[self.empty] = False
        given[list(self.curves), self.count :] = True
        points = np.full((n, k, self.dimension), np.nan)
        points[given] = rows
        return points

    def notes(self) -> Iterator[str]:
        """Say which of the file's points are not in the result."""
        if self.curves and not self.with_curves:
            yield (
                f"{sum(map(sum, self.curves.values()))} points on curves are left out, which "
                "--curves or curves=True takes as landmarks"
            )
        for key in sorted(_OUTLINES.intersection(self.keys)):
            yield f"the outlines under {key}= are left out"

    def result(self) -> Landmarks:
        """Return the specimens, with missing landmarks marked and then the scales applied."""
        if not self.starts:
            raise SymgeoError(f"{self.source} has no LM= line, so it holds no TPS specimens")
        notes = tuple(self.notes())
        if not self.dimension:
            cause = ", only outlines or curves" if notes else ""
            raise SymgeoError("; ".join([f"{self.source} has no landmarks (LM=0){cause}", *notes]))
        n, scales, points = len(self.starts), self.scales(), self.points()
        points[(points == -1).all(axis=-1)] = np.nan
        mark_missing(points)
        with np.errstate(over="ignore"):
            points *= np.nan_to_num(scales, nan=1)[:, None, None]
        if np.isinf(points).any():
            place = self.place(self.starts[np.isinf(points).any(axis=(1, 2)).argmax()])
            raise SymgeoError(f"{place}: the coordinates overflow when SCALE= is applied")
        for (key, index), further in self.continued.items():
            self.keys[key][index] = " ".join([self.keys[key][index], *further])
        stated, images = self.keys.get("ID", {}), self.keys.get("IMAGE", {})
        ids = [stated.get(i) or self.names.get(i) or images.get(i) or str(i + 1) for i in range(n)]
        labels = {key: [values.get(i, "") for i in range(n)] for key, values in self.keys.items()}
        return Landmarks(points, ids, labels, self.source, ~np.isnan(scales), notes=notes)
