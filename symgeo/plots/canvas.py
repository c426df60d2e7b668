"""The blank figure that every plot starts from."""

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
