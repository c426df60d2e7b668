"""The NTSYS format: comments, a line that gives a matrix's size, then its labels and numbers."""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path

import numpy as np

from symgeo.errors import SymgeoError
from symgeo.shapes.files.arrangement import Order, arrange
from symgeo.shapes.landmarks import Landmarks
from symgeo.tables import parse_numbers
from symgeo.tables.interface import mark_missing, pieces, quoted

_HEADER = re.compile(
    r"^ *1 +(?P<n>\d{1,18})(?P<rows>[LBE]?) +(?P<count>\d{1,18})(?P<columns>[LBE]?) +(?P<flag>[01])"
    r"(?: +(?P<gap>[-+]?[\d.,]+|NA|NAN))?(?: +DIM *= *(?P<dimension>\d+))? *$".replace(
        " ", r"[ \t]"
    ),
    re.IGNORECASE | re.MULTILINE,
)
_COMMENT = re.compile(r"\n[ \t]*(?:[\"'#]|```).*")
_RUN_TOGETHER = re.compile(r"(?<!\S)-?\d*\.\d+(?:-\d*\.\d+)+(?!\S)")


def recognises(text: str) -> bool:
    """Say whether a text has a header that no row of a table could be."""
    found = _HEADER.search(text[:100_000])
    return bool(found and (found["rows"] or found["dimension"] or text.startswith('" ')))


def parse(text: str, source: str, dimension: int | None, order: Order | None) -> Landmarks:
    """Return the specimens of an NTS file. A matrix of 2 or 3 columns is one specimen."""
    if not (header := _HEADER.search(text)):
        raise SymgeoError(f"{source} has no NTS header, such as '1 30L 24 0 DIM=2'")
    first = text.count("\n", 0, header.end()) + 1
    body = _COMMENT.sub("\n", text[header.end() :])
    words = np.concatenate([np.array(piece.split(), dtype="T") for piece in pieces(body or " ")])

    def place(index: int) -> str:
        offset = next(islice(re.finditer(r"\S+", body), index, None)).start()
        return f"{source}, line {first + body.count(chr(10), 0, offset)}"

    n, count, labelled = int(header["n"]), int(header["count"]), header["rows"].upper()
    lead = n * (labelled == "L") + count * bool(header["columns"])
    width = count + (labelled in ("B", "E"))
    if not n * count or len(words) < lead + n * width:
        if joined := _RUN_TOGETHER.search(body):
            raise SymgeoError(
                f"{source}, line {first + body.count(chr(10), 0, joined.start())}: the numbers in "
                f"{quoted(joined[0])} run together; put a space before each minus sign"
            )
        raise SymgeoError(
            f"{source}, line {first}: the header promises {n} rows of {count} numbers, "
            f"and {len(words)} numbers and labels follow"
        )
    grid, skip = words[lead : lead + n * width].reshape(n, width), int(labelled == "B")
    rows = parse_numbers(
        grid[:, skip : skip + count].ravel(),
        lambda i: place(lead + i // count * width + i % count + skip),
        missing=True,
        mark=",",
    ).reshape(n, count)
    if len(words) > lead + n * width:
        raise SymgeoError(
            f"{place(lead + n * width)}: surplus values follow the {n} rows of {count} "
            "numbers that the header promises"
        )
    if header["flag"] == "1" and header["gap"]:
        code = parse_numbers([header["gap"]], lambda _: f"{source}, line {first}", missing=True)
        rows[rows == code] = np.nan
    if header["dimension"] not in (None, "2", "3"):
        raise SymgeoError(f"{source}, line {first}: DIM= must be 2 or 3")
    if count in (2, 3):
        if header["dimension"] not in (None, str(count)) or order == "xxyy":
            raise SymgeoError(
                f"{source}, line {first}: rows of {count} numbers are the {count}-D landmarks of "
                f"one specimen, which {'the order xxyy' if order == 'xxyy' else 'DIM='} contradicts"
            )
        return Landmarks(mark_missing(rows[None]), [Path(source).stem], {}, source)
    stated = int(header["dimension"] or 0)
    overruled = stated and dimension and dimension != stated
    notes = (f"the landmarks are read as {dimension}-D, against DIM={stated}",) if overruled else ()
    ids = {"L": words[:n], "B": grid[:, 0], "E": grid[:, -1], "": np.arange(1, n + 1)}[labelled]
    points = arrange(rows, source, dimension or stated or _by_line(body, count), order or "xyxy")
    return Landmarks(points, list(map(str, ids.tolist())), {}, source, notes=notes)


def _by_line(body: str, count: int) -> int | None:
    """Return the dimension, if the last specimen is written a landmark to a line."""
    lines = list(filter(None, map(str.split, body[-100 * count :].split("\n"))))
    widths = {len(line) for line in lines[-max(count // 3, 3) : -1]}
    return widths.pop() if widths in ({2}, {3}) else None
