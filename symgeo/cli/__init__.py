"""The ``symgeo`` command. It imports the mathematics only once a command runs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated

import typer

from symgeo import __version__
from symgeo.errors import SymgeoError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

# Unknown options pass as arguments, so that negative numbers work as typed.
_NUMBERS = {"ignore_unknown_options": True}


class Format(StrEnum):
    """The ways to print formulas."""

    TEXT = "text"
    LATEX = "latex"
    JSON = "json"
    PYTHON = "python"
    C = "c"
    JULIA = "julia"
    MATHEMATICA = "mathematica"


Sizes = Annotated[
    list[str] | None,
    typer.Argument(help="The family's arguments: numbers, symbols, or lists such as 3,1,0."),
]
FieldName = Annotated[str | None, typer.Option("--field", help="real, complex or quaternion.")]
Multiplicities = Annotated[str | None, typer.Option(help="Of the eigenvalues, such as 2,m,1.")]
Order = Annotated[int, typer.Option(help="The highest power of eps.")]


@contextmanager
def _usage_errors() -> Iterator[None]:
    try:
        yield
    except SymgeoError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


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
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]


@app.command(context_settings=_NUMBERS)
def derive(
    family: Annotated[str | None, typer.Argument(help="Leave out to list the families.")] = None,
    sizes: Sizes = None,
    field: FieldName = None,
    multiplicities: Multiplicities = None,
    order: Order = 4,
    form: Annotated[Format, typer.Option("--format", help="How to print.")] = Format.TEXT,
) -> None:
    """Derive an orbit's curvature and Bayes risk, and check the risk numerically.

    Sizes that are left out stay symbolic: symgeo derive stiefel
    """
    from symgeo.cli import families, report

    with _usage_errors():
        if family is None:
            report.overview(form)
            return
        request = families.Request(family, sizes or [], field, multiplicities)
        if not report.derivation(request, order, form):
            raise typer.Exit(1)


@app.command(context_settings=_NUMBERS)
def verify(
    family: Annotated[str, typer.Argument(help="A family that symgeo derive lists.")],
    sizes: Sizes = None,
    claim: Annotated[
        str | None, typer.Option(help="A polynomial in eps. By default, the derived risk.")
    ] = None,
    field: FieldName = None,
    multiplicities: Multiplicities = None,
    order: Order = 4,
    digits: Annotated[int | None, typer.Option(help="Work with this many digits.")] = None,
) -> None:
    """Measure an orbit's Bayes risk and compare a claim with it. Exit with 1 if it is refuted.

    For example: symgeo verify sphere 4 --claim "3*eps**2 + 2*eps**4"
    """
    from symgeo.cli import families, report

    with _usage_errors():
        request = families.Request(family, sizes or [], field, multiplicities)
        if not report.verification(request, claim, order, digits):
            raise typer.Exit(1)
