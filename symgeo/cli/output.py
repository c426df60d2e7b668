"""How every command prints: lines, tables, numbers and JSON.

``symgeo --help`` imports this module, so it imports rich and numpy only once they are needed.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from symgeo.errors import SymgeoError

if TYPE_CHECKING:
    from rich.table import Table

AsJson = Annotated[bool, typer.Option("--json", help="Print every result as JSON.")]

UNLIMITED_WIDTH = 100_000
"""The columns of a console that folds nothing."""


def chosen_format(form: str | None, as_json: bool) -> str:
    """Return what ``--format`` and ``--json`` ask for together, which by default is text."""
    if as_json and form not in (None, "json"):
        raise SymgeoError(f"--json contradicts --format {form}; give only one", argument="form")
    return "json" if as_json else form or "text"


def print_json(record: Mapping[str, Any]) -> None:
    """Print one JSON object, which may hold numpy arrays and mpmath numbers.

    An mpmath number becomes a string, which keeps its digits. JSON has no NaN or infinity, so such
    a float becomes null.
    """
    typer.echo(json.dumps(_plain(record), indent=2, allow_nan=False))


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if hasattr(value, "_mpf_"):  # Its mantissa may be longer than its context would print.
        return value.context.nstr(value, max(17, round(value._mpf_[3] * math.log10(2)) - 1))
    return value


def _escaped(text: str) -> str:
    """Escape control characters. Text without any does not wait for `symgeo.tables` to load."""
    if text.isprintable():
        return text
    from symgeo.tables.interface import printable

    return printable(text)


def print_line(text: str = "", *, bold: bool = False, indent: int = 0) -> None:
    """Print one line, which is never folded. Control characters are escaped; there is no markup."""
    line = " " * indent + _escaped(text)
    typer.echo(typer.style(line, bold=True) if bold else line)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Return a table of labels, on the left, and values. Only a rich ``Text`` has a style."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    result = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for j, name in enumerate(columns):
        result.add_column(name, justify="right" if j else "left", overflow="fold")
    for row in rows:
        result.add_row(*(x if isinstance(x, Text) else Text(_escaped(str(x))) for x in row))
    return result


def print_table(content: Table, *, indent: int = 0, fold: bool = True) -> None:
    """Print a table. Unless ``fold`` is false, its cells are folded to fit the terminal."""
    from rich.console import Console
    from rich.padding import Padding

    Console(width=None if fold else UNLIMITED_WIDTH).print(Padding.indent(content, indent))


def figure(value: float) -> str:
    """Return four significant digits, or all the whole digits of a number below ten million."""
    return f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"


def listed(items: Iterable[object], most: int = 12) -> str:
    """Return the first items with commas between them, and the count of the rest."""
    texts = list(map(str, items))
    return ", ".join(texts[:most]) + f" and {len(texts) - most} more" * (len(texts) > most)
