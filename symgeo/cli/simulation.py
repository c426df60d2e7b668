"""What ``symgeo simulate`` prints and draws."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from symgeo._core import precision
from symgeo.cli.families import Request
from symgeo.cli.terminal import progress_bar
from symgeo.formula import parse
from symgeo.plots import plot_risk
from symgeo.plots.interface import save
from symgeo.risk import best_known_risk, simulate_risk


def report(
    request: Request, eps: str | None, order: int, plot: Path | None, **options: Any
) -> None:
    """Print the simulated risk and the series at each noise level."""
    M = request.concrete("simulate")
    series = best_known_risk(M, order)
    levels = np.arange(1, 9) / 16 * M.backend.model().reach if eps is None else parse(eps)
    with progress_bar("Simulating") as progress:
        found = simulate_risk(
            M, precision.read(levels, "eps").ravel(), progress=progress, **options
        )
    table = Table("ε", "simulated", "standard error", "series", "off by", box=box.SIMPLE_HEAD)
    columns = found.eps, found.value, found.standard_error, series(found.eps)
    for level, value, error, predicted in zip(*columns, strict=True):
        numbers = f"{level:.4g}", f"{value:.6g}", f"{error:.1e}", f"{predicted:.6g}"
        table.add_row(*numbers, f"{predicted / value - 1:+.2%}")
    title = Text(f"{M!r}: {found.samples} observations at each level, against {series}", "bold")
    Console(soft_wrap=True).print(title)
    Console().print(table)
    if plot:
        save(plot_risk(found, series), plot)
