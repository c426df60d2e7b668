"""What the text of a cell means: a number, a gap, or the name of a column."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

import numpy as np

from symgeo._core import Array, one_of
from symgeo.errors import SymgeoError
from symgeo.tables.text import content_of

GAPS = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "?", ".", "-"])
"""The ways to write a missing value, in lower case."""
MISSING_CODES = (-9999, -999, 9999)
"""The numbers that programs write for every coordinate of a point that is missing."""

_NUMBER = re.compile(r"[-+−]?(?:\d[\d.,'\xa0\u202f]*|[.,]\d+)(?:[eE][-+−]?\d+)?")
SPACED = re.compile(r"[-+]?\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?")
"""A number whose thousands are set apart by spaces or apostrophes."""
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}
"""For each decimal mark, the numbers in which the other mark separates thousands."""


def is_number(cell: str) -> bool:
    """Say whether a stripped cell looks like a number, in any of the notations that are read."""
    return bool(_NUMBER.fullmatch(cell) or SPACED.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Say whether a stripped cell is neither a number nor a gap."""
    return cell.lower() not in GAPS and not is_number(cell)


def plain_name(name: str) -> str:
    """Return a column's name without case, spaces, punctuation, or a unit in brackets.

    Parameters
    ----------
    name : str
        The name as a header has it.

    Returns
    -------
    str
        The form in which names are compared.

    Examples
    --------
    >>> plain_name(" Specimen_ID"), plain_name("X.1 (mm)")
    ('specimenid', 'x1')
    """
    folded = unicodedata.normalize("NFKC", name).casefold().strip()
    return re.sub(r"(?<=.)[(\[][^\d()\[\]]*[)\]]$|[\W_]", "", folded)


def quoted(cell: str) -> str:
    """Return a user's text as a message shows it: short, and with no control characters."""
    return repr(cell if len(cell) <= 40 else cell[:39] + "…")


def printable(text: str) -> str:
    """Return a user's text with its control characters escaped, so that it can only be read."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: repr(found[0])[1:-1], text)


@content_of("cells")
def parse_numbers(
    cells: Sequence[str] | Array,
    place: Callable[[int], str],
    *,
    missing: bool = False,
    mark: Literal[".", ","] | None = None,
) -> Array:
    """Return the numbers that a flat sequence of cells holds, each correctly rounded.

    The cells share one decimal mark, and may have thousands separators.

    Parameters
    ----------
    cells : sequence of str
        The text of each number.
    place : callable
        ``place(i)`` says where cell i is, for messages.
    missing : bool
        Whether an empty cell, ``NA`` or the like is NaN, and not an error.
    mark : {".", ","}, optional
        The decimal mark where the cells leave it open, as when each comma is followed by three
        digits.

    Returns
    -------
    ndarray, shape (len(cells),)
        The numbers.

    Raises
    ------
    SymgeoError
        If a cell is not a finite number, or its decimal mark is ambiguous.

    Examples
    --------
    >>> parse_numbers(["1.234,5", "−0,25", "NA"], str, missing=True).tolist()
    [1234.5, -0.25, nan]
    """
    if mark is not None:
        one_of(mark, "mark", _GROUPED)
    text = np.asarray(cells, dtype="T")
    values = None
    # Python reads 1_2 as twelve.
    if not (np.strings.find(text, "_") >= 0).any():
        with suppress(ValueError), np.errstate(over="ignore"):
            values = text.astype(float)
    if values is None:
        values = _parse_localised(text.tolist(), place, mark)
    if (bad := np.isinf(values) if missing else ~np.isfinite(values)).any():
        i = int(bad.argmax())
        cause = "is not finite" if np.isinf(values[i]) else "is missing, and a number is needed"
        raise SymgeoError(f"{place(i)}: the value {quoted(text[i])} {cause}")
    return values


def mark_missing(points: Array) -> Array:
    """Make a point all NaN, in place, if it lacks a coordinate or is a code for a missing one."""
    if (alike := points[..., 0] == points[..., 1]).any():
        alike &= points[..., 0] == points[..., -1]
        points[alike & np.isin(points[..., 0], MISSING_CODES)] = np.nan
    if (gaps := np.isnan(points)).any():
        points[gaps.any(axis=-1)] = np.nan
    return points


def _parse_localised(cells: list[str], place: Callable[[int], str], mark: str | None) -> Array:
    """Read cells that hold gaps, decimal commas, thousands separators or typographic signs."""
    plain = [cell.strip() if cell.isascii() else _ascii(cell) for cell in cells]
    mark = _decimal_mark(plain, place, mark)
    other, values = "," if mark == "." else ".", []
    for i, cell in enumerate(plain):
        if other in cell and _GROUPED[mark].fullmatch(cell):
            cell = cell.replace(other, "")
        elif (" " in cell or "'" in cell) and SPACED.fullmatch(cell):
            cell = cell.replace(" ", "").replace("'", "")
        try:
            values.append(float(cell.replace(mark, ".").replace("_", "!")))
        except ValueError:
            if cell.lower() not in GAPS:
                raise SymgeoError(f"{place(i)}: {quoted(cells[i])} is not a number") from None
            values.append(np.nan)
    return np.array(values)


def _ascii(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("−", "-").strip()


def _decimal_mark(cells: list[str], place: Callable[[int], str], usual: str | None) -> str:
    """Return the mark that some cell proves to be decimal, since it cannot separate thousands."""
    first: dict[str, int] = {}
    proof = {}
    for mark, other in (".,", ",."):
        marked = (i for i, cell in enumerate(cells) if mark in cell and is_number(cell))
        for i in marked:
            first.setdefault(mark, i)
            if not _GROUPED[other].fullmatch(cells[i]):
                proof[mark] = i
                break
    if len(proof) == 2:
        for i, cell in enumerate(cells):
            if any(grouped.fullmatch(cell) for grouped in _GROUPED.values()):
                raise SymgeoError(
                    f"{place(i)}: {quoted(cell)} is ambiguous, as other numbers have different "
                    "decimal marks; use one throughout"
                )
        return ","
    if proof or "," not in first:
        return next(iter(proof), ".")
    if usual is None:
        raise SymgeoError(
            f"{place(first[','])}: the comma in {quoted(cells[first[',']])} may mark decimals or "
            "thousands; save the file with decimal points and no thousands separators"
        )
    return usual
