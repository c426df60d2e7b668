"""The blank figure that every plot starts from, and the file that it ends in."""

import os
import shutil
from io import BytesIO
from pathlib import Path
from typing import Any

from symgeo.errors import SymgeoError

_LATEX_CODES = {ord(sign): rf"\symbol{{{ord(sign)}}}" for sign in "\\{}$&#^_~%"}


def figure(width: float, height: float) -> Any:
    """Return a matplotlib figure of this size in inches. It needs no screen and no pyplot."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise SymgeoError(
            "plots need matplotlib: run pip install matplotlib, or install symgeo's extra 'plot'"
        ) from None
    return Figure(figsize=(width, height), layout="constrained")


def save(picture: Any, path: str | Path) -> None:
    """Write a figure in the format that the file's suffix names. A failure changes no file."""
    formats = sorted(picture.canvas.get_supported_filetypes())
    if (form := Path(path).suffix[1:].lower()) not in formats:
        reason = f"{path} must end in the suffix of a format: {', '.join(formats)}"
        raise SymgeoError(reason, argument="path")
    if form == "pgf":
        _escape_labels(picture)
    content = BytesIO()
    picture.savefig(content, format=form, dpi=150)
    try:
        _write_whole(Path(os.path.realpath(path)), content.getvalue())
    except OSError as error:
        raise SymgeoError(f"cannot write {path}: {error.strerror}", argument="path") from None


def _escape_labels(picture: Any) -> None:
    """Write the special characters of users' labels by their codes, or LaTeX would run them."""
    from matplotlib.text import Text

    for label in picture.findobj(Text):
        if not label.get_parse_math():
            label.set_text(label.get_text().translate(_LATEX_CODES))


def _write_whole(path: Path, content: bytes) -> None:
    """Write beside a file, and take its place only once all is written."""
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        path.write_bytes(content)  # A pipe takes the bytes, and a read-only file refuses them.
        return
    draft = path.with_name(f".symgeo-{os.urandom(8).hex()}")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
