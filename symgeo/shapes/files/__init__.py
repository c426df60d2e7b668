"""Landmark files: TPS, NTS, Slicer's .fcsv, and tables with a row for each landmark or specimen."""

from __future__ import annotations

import re
from pathlib import Path

from symgeo._core import one_of
from symgeo.errors import SymgeoError, whole_number, within_memory
from symgeo.shapes.files import fcsv, long, nts, tps, wide
from symgeo.shapes.files.arrangement import ORDERS, Order
from symgeo.shapes.landmarks import Landmarks
from symgeo.tables import parse_table, read_text
from symgeo.tables.interface import FilePath, content_of

_NOT_READ = {
    "JSON, such as Slicer's .mrk.json": re.compile(r'\A\s*\{\s*"'),
    "Morphologika's format": re.compile(r"^\[individuals\]", re.IGNORECASE | re.MULTILINE),
    "StereoMorph's format": re.compile(r"\A\s*<shapes "),
}
"""Formats that would make no sense as a table."""


@within_memory
@content_of("path")
def read_landmarks(
    path: FilePath,
    *,
    dimension: int | None = None,
    order: Order | None = None,
    curves: bool = False,
    encoding: str | None = None,
) -> Landmarks:
    """Read the specimens of a TPS, NTS or .fcsv file, or of a long or wide table.

    The content decides the format. Numbers are correctly rounded, and time and memory are linear
    in the file.

    Parameters
    ----------
    path : str or path
        A file of at most 400 MB.
    dimension : 2 or 3, optional
        Needed only if the file does not show it.
    order : "xyxy" or "xxyy", optional
        Whether unnamed coordinates go landmark by landmark, or all the x come first. Needed only
        if the file does not show it.
    curves : bool
        Whether the points of a TPS file's curves follow its landmarks, as further landmarks.
    encoding : str, optional
        Such as ``"cp1251"``. Needed for text that is not in UTF-8, UTF-16 or Latin-1.

    Returns
    -------
    Landmarks
        With ``.coordinates`` of shape (n, k, m), which are NaN where a landmark is missing,
        ``.ids``, ``.labels``, and ``.notes`` on what was left out.

    Raises
    ------
    LimitExceeded
        If the file is too large, or a row has more than 300,000 cells.
    SymgeoError
        If the file holds no such array, or can be read in several ways, with the line and cause.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "wing.tps")
    ...     _ = path.write_text("LM=3\\n0 0\\n4 2\\n-1 -1\\nID=left\\nSCALE=0.5\\n")
    ...     data = read_landmarks(path)
    >>> data.ids, data.coordinates.tolist()
    (['left'], [[[0.0, 0.0], [2.0, 1.0], [nan, nan]]])
    """
    if dimension is not None:
        dimension = whole_number(dimension, "dimension", 3, least=2)
    if order is not None:
        one_of(order, "order", ORDERS)
    text, source, suffix = read_text(path, encoding=encoding), str(path), Path(path).suffix.lower()
    is_tps = suffix == ".tps" or tps.recognises(text)
    if curves and not is_tps:
        raise SymgeoError(f"{source} is no TPS file, so it has no curves", argument="curves")
    by_landmark = True
    if is_tps:
        data = tps.parse(text, source, curves)
    elif suffix == ".fcsv" or fcsv.recognises(text):
        data = fcsv.parse(text, source)
    elif suffix == ".nts" or nts.recognises(text):
        data, by_landmark = nts.parse(text, source, dimension, order), False
    else:
        for name, sign in _NOT_READ.items():
            if sign.search(text[:10_000]):
                raise SymgeoError(f"{source} is in {name}, which is not read; save it as a table")
        table = parse_table(text, source)
        del text
        by_landmark = long.recognises(table)
        data = long.parse(table) if by_landmark else wide.parse(table, dimension, order)
    if by_landmark and order == "xxyy":
        reason = f"{source} has a row for each landmark, so its order is not xxyy"
        raise SymgeoError(reason, argument="order")
    if dimension not in (None, found := data.coordinates.shape[2]):
        raise SymgeoError(
            f"{source} holds {found}-D landmarks, not {dimension}-D", argument="dimension"
        )
    return data
