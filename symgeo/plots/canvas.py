"""The blank figure that every plot starts from, and the file that it ends in."""

from pathlib import Path
from typing import Any

from symgeo.errors import SymgeoError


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
    """Write a figure in the format that the file's suffix names."""
    formats = sorted(picture.canvas.get_supported_filetypes())
    if Path(path).suffix[1:].lower() not in formats:
        raise SymgeoError(f"{path} must end in the suffix of a format: {', '.join(formats)}")
    picture.savefig(path, dpi=150)
