"""The ``symgeo`` command. It imports the mathematics only once a command runs."""

import sys
from typing import Annotated

import typer

from symgeo import __version__
from symgeo.cli import constant, orbits, regress, shapes
from symgeo.cli.terminal import Command, CommandGroup, progress_bar
from symgeo.errors import SymgeoError

__all__ = ["app", "progress_bar"]

app = typer.Typer(
    cls=CommandGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)

# Unknown options pass as arguments, so that negative numbers work as typed.
_NUMBERS = {"ignore_unknown_options": True}

for _command in orbits.derive, orbits.verify, orbits.simulate, constant.constant:
    app.command(cls=Command, context_settings=_NUMBERS)(_command)
app.command(cls=Command)(shapes.shapes)
app.command(cls=Command)(regress.regress)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"symgeo {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Closed forms for statistics on curved spaces, checked by numbers that do not use them."""
    if sys.stdout is None:
        raise SymgeoError("the standard output is closed")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
