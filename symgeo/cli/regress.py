"""The arguments of ``symgeo regress``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from symgeo.cli.terminal import Encoding, protect_inputs, usage_errors


class Coordinates(StrEnum):
    """The ways in which a table can give a direction."""

    VECTORS = "vectors"
    LATLON = "latlon"
    LONLAT = "lonlat"


class Unit(StrEnum):
    """The units of latitudes and longitudes."""

    DEGREES = "degrees"
    RADIANS = "radians"


class Loss(StrEnum):
    """The losses that have names."""

    CHORDAL = "chordal"
    GEODESIC = "geodesic"


def regress(
    file: Annotated[Path, typer.Argument(help="A table with a pair of directions on each row.")],
    loss: Annotated[Loss, typer.Option(help="Square the chord, or the angle.")] = Loss.CHORDAL,
    level: Annotated[float, typer.Option(help="The confidence of the region.")] = 0.95,
    source: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="COLUMNS", help="Names or numbers, such as x1,y1,z1 or 2,3."
        ),
    ] = None,
    target: Annotated[
        str | None, typer.Option("--to", metavar="COLUMNS", help="The same for the images.")
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="By default, a column named weight.")
    ] = None,
    coordinates: Annotated[
        Coordinates | None, typer.Option(help="What the columns hold, whatever their names.")
    ] = None,
    unit: Annotated[Unit | None, typer.Option(help="Of latitudes and longitudes.")] = None,
    encoding: Encoding = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every result as JSON.")] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Draw to this PNG, PDF or SVG file.")
    ] = None,
) -> None:
    """Fit the rotation that carries each first direction to its second, with a confidence region.

    For example: symgeo regress crossings.csv --loss geodesic --plot fit.png
    """
    from symgeo.cli import regress_columns, regress_report
    from symgeo.tables import read_table

    with usage_errors():
        protect_inputs(plot, file)
        table = read_table(file, encoding=encoding)
        columns = regress_columns.choose(table, source, target, weights, coordinates)
        report = regress_report.Report(table, columns, loss.value, level, unit)
        if plot is not None:
            from symgeo.plots import plot_rotation
            from symgeo.plots.interface import save

            save(plot_rotation(report.fit, report.x, report.y, level), plot)
        typer.echo(report.json() if as_json else report.text())
