"""From a file to its text."""

from __future__ import annotations

import math
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

from charset_normalizer import from_bytes

from symgeo.errors import LimitExceeded, SymgeoError, brief

FilePath = str | os.PathLike[str]

MAX_BYTES = 400_000_000
"""Reading takes up to ten times a file's size in memory, and a device may never end."""
OPTIONS = "encoding", "mark", "dimension", "order", "curves"
"""The arguments that say how a file is to be read."""
_PIECE = 1 << 18
"""The characters that are split at once. As small strings they take far more memory."""
_ADVICE = "name its encoding (--encoding or encoding=), or save a workbook as CSV first"


@contextmanager
def content_of(argument: str) -> Iterator[None]:
    """Blame an argument for the errors of a reader, unless one of `OPTIONS` is at fault."""
    try:
        yield
    except SymgeoError as error:
        if error.argument not in OPTIONS:
            error.argument = argument
        raise


@content_of("path")
def read_text(path: FilePath, *, encoding: str | None = None) -> str:
    """Return the text of a file, however it ends its lines.

    Parameters
    ----------
    path : str or path
        A file of at most 400 MB.
    encoding : str, optional
        Such as ``"cp1251"``. Needed for text that is not in UTF-8, UTF-16 with a byte-order mark,
        or Windows' Latin-1.

    Returns
    -------
    str
        The text in Unicode's composed form, with newlines and with no byte-order mark.

    Raises
    ------
    LimitExceeded
        If the file is too large.
    SymgeoError
        If the file cannot be opened, or is not text in the encoding.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sites.csv")
    ...     _ = path.write_bytes("Москва\\r\\n".encode("cp1251"))
    ...     read_text(path, encoding="cp1251")
    'Москва\\n'
    """
    if not isinstance(path, str | os.PathLike):
        raise SymgeoError(f"path must name a file, not be {type(path).__name__}")
    text = _decoded(_read_bytes(path), encoding, path)
    if text is None or "\0" in text:
        tried = encoding or "UTF-8, UTF-16 or Latin-1"
        raise SymgeoError(f"{path} is not text in {tried}; {_ADVICE}")
    text = unicodedata.normalize("NFC", text.removeprefix("\ufeff"))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def pieces(text: str) -> Iterator[str]:
    """Cut a long text into runs of whole lines."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _PIECE) + 1 or len(text)
        yield text[start:end]
        start = end


def _read_bytes(path: FilePath) -> bytes:
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size  # A pipe or a device has none.
            data = b"" if size > MAX_BYTES else file.read(-1 if size else MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise SymgeoError(f"cannot read {path}: {cause}") from None
    if max(size, len(data)) > MAX_BYTES:
        raise LimitExceeded(f"{path} is past the limit of {MAX_BYTES // 10**6} MB")
    return data


def _decoded(data: bytes, encoding: str | None, path: FilePath) -> str | None:
    if encoding is None:
        # Numbers and symbols are no prose, so the text is not judged by how it looks.
        reading = from_bytes(
            data,
            cp_isolation=["utf_8", "utf_16", "cp1252"],
            steps=1,
            chunk_size=1,
            threshold=math.inf,
            preemptive_behaviour=False,
        ).best()
        return None if reading is None else str(reading)
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        raise SymgeoError(f"{path} is not in {encoding}: {error}", argument="encoding") from None
    except (LookupError, TypeError, ValueError):
        raise SymgeoError(
            f"{brief(encoding)} is not the name of an encoding, such as cp1251 or shift_jis",
            argument="encoding",
        ) from None
