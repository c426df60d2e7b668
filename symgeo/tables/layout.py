"""Where a table lies in a text: its delimiter, its header and its first row of data."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, chain, islice, pairwise
from statistics import multimode
from typing import NamedTuple

from symgeo.errors import LimitExceeded, SymgeoError
from symgeo.tables.cells import SPACED, is_number, is_word, quoted
from symgeo.tables.text import pieces

Row = tuple[int, list[str]]
"""The number of a line, and its cells."""

MAX_COLUMNS = 300_000
"""Enough for 100,000 landmarks in space."""
_SAMPLE = 60
"""The first rows, from which the layout is judged."""
_TITLES = 2
"""So many lines of prose may split into as many words as the table has columns, by chance."""
_LONG_COUNT = 6
"""A row that counts this far from 0 is a header, even above whole numbers."""
_RULE = re.compile(r"\s*(?:[-=_*`]{3,}|\x1a)?\s*")
_DECLARED = re.compile(r"\s*\"?sep=([\t;|,])", re.IGNORECASE)
_SPACED_DECIMALS = re.compile(r"^(?:.* )?[-+]?\d+,[-+\deE]+ +[-+]?\d+,[-+\deE]+(?: .*)?$", re.M)
_UNIT = re.compile(
    r"[(\[].*[)\]]|[mcµμunk]?m|px|pixels?|in|deg(?:rees?)?|rad(?:ians?)?|°|units?|kg|%|-|",
    re.IGNORECASE,
)


class Layout(NamedTuple):
    """The names of the columns, the line of the first data, and the columns that hold numbers."""

    names: tuple[str, ...]
    start: int
    numeric: tuple[int, ...]


def _lines(text: str) -> Iterator[str]:
    return chain.from_iterable(re.findall(r".*\n|.+", piece) for piece in pieces(text))


def rows(text: str, delimiter: str, source: str) -> Iterator[Row]:
    """Yield the rows that are not blank or ruled lines. The delimiter " " means any whitespace."""
    lines: Iterable[str] = _lines(text)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if len(cells) > MAX_COLUMNS:
                raise LimitExceeded(
                    f"{source}, line {line}: the row is past the limit of {MAX_COLUMNS} cells"
                )
            if reader.line_num > line:
                _require_closed(cells, delimiter)
            if cells and (cells[0][:1].isalnum() or not all(map(_RULE.fullmatch, cells))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise SymgeoError(f"{source}, line {line}: {error}") from None


def _require_closed(cells: list[str], delimiter: str) -> None:
    """Raise if a quoted cell has swallowed a line that looks like a row."""
    swallowed = (line for cell in cells for line in cell.split("\n")[1:])
    if any(line.count(delimiter) >= len(cells) - 1 > 0 for line in swallowed):
        raise csv.Error("a quotation mark is not closed")


def find_delimiter(text: str, source: str) -> str:
    """Return the delimiter that splits the most of the first rows into equally many cells."""
    if declared := _DECLARED.match(text):
        return declared[1]
    head = "\n".join(line.rstrip("\n")[:100_000] for line in islice(_lines(text), 2 * _SAMPLE))

    def agreement(delimiter: str) -> int:
        # In "1,5 2,5" the commas are decimal marks.
        return _agreement(_SPACED_DECIMALS.sub("", head) if delimiter == "," else head, delimiter)

    best, filled = max("\t;|,", key=agreement), len(re.findall(r"\S.*", head))
    if agreement(best) < min(agreement(" "), filled / 2):
        return " "
    return " " if best == "\t" and _tabs_are_spacing(head, source) else best


def _agreement(sample: str, delimiter: str) -> int:
    """Return how many rows have the commonest number of cells, other than one."""
    widths: Counter[int] = Counter()
    with suppress(SymgeoError):
        widths.update(len(cells) for _, cells in rows(sample, delimiter, "the sample"))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _tabs_are_spacing(head: str, source: str) -> bool:
    """Say whether tabs and spaces alike part the cells, as in a table that was aligned by hand."""
    head = "\n".join(map(str.rstrip, head.split("\n")))
    gain = _agreement(head, " ") - _agreement(head, "\t")
    if gain < 0:
        return False
    spaced = (cell for cell in map(str.strip, re.split("[\t\n]", head)) if " " in cell)
    several = [cell for cell in spaced if all(map(is_number, cell.split()))]
    if not all(map(SPACED.fullmatch, several)):
        return True
    if doubtful := next((cell for cell in several if re.match(r"-?\d{3} ", cell)), None):
        raise SymgeoError(
            f"{source}: {quoted(doubtful)} may be one number or two; part the columns with tabs "
            "alone, and write no spaces within a number"
        )
    return gain > (0 if "\t\t" in head else _TITLES)


def find_layout(body: Iterable[Row], delimiter: str) -> Layout | None:
    """Return the layout that the first rows show, or None if there are none.

    The data start at the first row that is mostly numbers, unless a header stands further up.
    """
    sample = [(line, [cell.strip() for cell in cells]) for line, cells in islice(body, _SAMPLE)]
    if not sample:
        return None
    counts = [sum(map(is_number, cells)) for _, cells in sample]
    widths = (len(row[1]) for row, n in zip(sample, counts, strict=True) if 2 * n >= max(counts))
    width = max(multimode(widths))
    full = [row for row in sample if len(row[1]) == width]
    data = [row for row in full if 2 * sum(map(is_number, row[1])) > max(counts)] or full
    numeric = tuple(
        j
        for j in range(width)
        if sum(
            is_number(cells[j]) - is_word(cells[j]) for line, cells in full if line >= data[0][0]
        )
        > 0
    )
    used = max(_filled(cells) for _, cells in data)
    above = [row for row in sample if row[0] < data[0][0] or not numeric]
    following = [row for row in full if row[0] > data[0][0]]
    if following and _counts_columns(data[0][1], following[0][1]):
        return Layout(tuple(data[0][1]), following[0][0], numeric)
    padded = ["", *above[-1][1]] if above else []  # R's header has no cell for the row names.
    if len(padded) == width > 4 and _counts_columns(padded, data[0][1]):
        return Layout(tuple(padded), data[0][0], numeric)
    if not numeric and (short := _above_row_names(sample, full)):
        return Layout(short, full[0][0], numeric)
    if header := _header(above, numeric, width, used, delimiter):
        line, names = header
        below = (n for n, cells in above if n > line and not _gives_units(cells, numeric))
        start = next(below, data[0][0] if numeric else line + 1)
        return Layout(tuple(names), start, tuple(j for j in numeric if j < len(names)))
    # With no header, a line above the data is a title only if it is mostly words.
    doubtful = (n for n, cells in above if 2 * sum(map(is_word, cells)) <= _filled(cells))
    return Layout(("",) * used, next(doubtful, data[0][0]), numeric)


def _filled(cells: list[str]) -> int:
    """Return the length of a row without the empty cells at its end."""
    return max((j + 1 for j, cell in enumerate(cells) if cell), default=0)


def _counts_columns(cells: list[str], below: list[str]) -> bool:
    """Say whether a row is a header that numbers the columns, as pandas gives to a bare array."""
    numbers = list(filter(is_number, cells))
    start = int(numbers[:1] == ["1"])
    counted = numbers == list(map(str, range(start, start + len(numbers))))
    if not (numbers and counted and all(cells[1:])):
        return False
    if cells[0].lower() in ("", "id", "specimen") and len(numbers) == len(cells) - 1:
        return len(numbers) > 3 or (not cells[0] and not start and bool(below[0]))
    whole = all(cell.isdigit() for cell in below if is_number(cell))
    if len(numbers) >= _LONG_COUNT:
        return not (start and whole)
    return len(numbers) > 3 and not start and not whole


def _above_row_names(sample: list[Row], full: list[Row]) -> tuple[str, ...] | None:
    """Return the header of a table of words, if it is R's, which has no cell for the row names.

    It is told from a title by the row below it, which is like the later rows and so no header.
    """
    if not (index := sample.index(full[0])) or len(sample[index - 1][1]) != len(full[0][1]) - 1:
        return None
    first, *later = ([re.sub(r"\d+", "0", cell) for cell in cells] for _, cells in full)
    others = (row for row, (_, cells) in zip(later, full[1:], strict=True) if cells != full[0][1])
    alike = any(a == b != "" for row in others for a, b in zip(first, row, strict=True))
    return ("", *sample[index - 1][1]) if alike else None


def _gives_units(cells: list[str], numeric: tuple[int, ...]) -> bool:
    entries = [cells[j] for j in numeric if j < len(cells)]
    judged = entries if any(map(is_word, entries)) else cells
    return bool(entries) and all(map(_UNIT.fullmatch, judged))


def _header(
    above: list[Row], numeric: tuple[int, ...], width: int, used: int, delimiter: str
) -> Row | None:
    """Return the row that names the columns of numbers, or two such rows joined."""
    wordy: list[tuple[int, list[str], bool]] = []
    for line, cells in above:
        if cells[0].startswith("#") and cells[0][1:2] in ("", " "):  # as numpy's savetxt writes
            cells = [cells[0][2:]] * (delimiter != " ") + cells[1:]
        # R leaves out the cell above the row names.
        short = len(cells) == width - 1 == used - 1 and (len(cells) > 1 or len(numeric) == 1)
        if numeric and line == above[-1][0] and short:
            cells = ["", *cells]
        cells = cells[: max(used, _filled(cells))]
        entries = [cells[j] for j in numeric or range(used) if j < len(cells)]
        if numeric == (0,) and not cells[0]:  # Only the row names are numbers.
            entries = cells[1:]
        named = sum(map(is_word, entries))
        fits = len(cells) == used or (len(cells) > used and delimiter != " ")
        if fits and (2 * named >= len(entries) if numeric else 2 * named > used - 1):
            # The cell above the row names may be empty.
            spare = 0 in numeric or not (numeric or cells[0])
            wordy.append((line, cells, len(set(entries) - {""}) >= len(entries) - spare))
    complete = [(line, cells) for line, cells, distinct in wordy if distinct and any(cells[1:])]
    if complete:
        # Titles split by whitespace can look like a header, and so can notes above a blank line.
        later = [b for a, b in pairwise(complete) if delimiter == " " or b[0] > a[0] + 1]
        later = [row for row in later if numeric and not _gives_units(row[1], numeric)]
        return (later or complete[:1])[-1]
    if len(wordy) > 1 and len(wordy[-2][1]) == len(wordy[-1][1]):
        # A merged cell is saved in its first column only.
        groups: Iterator[str] = accumulate(wordy[-2][1], lambda last, cell: cell or last)
        return wordy[-1][0], [f"{a} {b}".strip() for a, b in zip(groups, wordy[-1][1], strict=True)]
    return wordy[-1][:2] if wordy else None
