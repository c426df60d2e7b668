"""Landmark files: TPS, NTS, and tables with a row for each landmark or for each specimen."""

from __future__ import annotations

from pathlib import Path

from symgeo.errors import SymgeoError
from symgeo.shapes.files import long, nts, tps, wide
from symgeo.shapes.landmarks import Landmarks
from symgeo.tables import parse_table, read_text
from symgeo.tables.table import FilePath


def read_landmarks(path: FilePath, *, dimension: int | None = None) -> Landmarks:
    """Read the specimens of a TPS file, an NTS file, or a long or wide table.

    The content decides the format. The result has ``.coordinates`` of shape (n, k, m), with NaN
    where a landmark is missing, ``.ids`` and ``.labels``. ``dimension`` is needed only if the file
    does not show whether it is 2-D or 3-D. Numbers are correctly rounded, and time and memory are
    linear in the file. A file that holds no such array raises, with the line and the cause.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "wing.tps")
    ...     _ = path.write_text("LM=3\\n0 0\\n4 2\\n-1 -1\\nID=left\\nSCALE=0.5\\n")
    ...     data = read_landmarks(path)
    >>> data.ids, data.coordinates.tolist()
    (['left'], [[[0.0, 0.0], [2.0, 1.0], [nan, nan]]])
    """
    if dimension not in (None, 2, 3):
        raise SymgeoError(f"dimension must be 2, 3 or None, not {dimension!r}")
    text, source, suffix = read_text(path), str(path), Path(path).suffix.lower()
    if suffix == ".tps" or tps.recognises(text):
        data = tps.parse(text, source)
    elif suffix == ".nts" or nts.recognises(text):
        data = nts.parse(text, source, dimension)
    else:
        table = parse_table(text, source)
        del text
        data = long.parse(table) if long.recognises(table) else wide.parse(table, dimension)
    if dimension not in (None, found := data.coordinates.shape[2]):
        raise SymgeoError(f"{source} holds {found}-D landmarks, not {dimension}-D")
    return data
