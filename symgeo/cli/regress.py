"""The arguments of ``symgeo regress``."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from symgeo.cli.output import AsJson, print_json
from symgeo.cli.terminal import Encoding, Plot, protect_inputs

Coordinates = Literal["vectors", "latlon", "lonlat"]
Unit = Literal["degrees", "radians"]
LossName = Literal["chordal", "geodesic"]


def regress(
    file: Annotated[Path, typer.Argument(help="A table with a pair of directions on each row.")],
    loss: Annotated[LossName, typer.Option(help="Square the chord, or the angle.")] = "chordal",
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
    as_json: AsJson = False,
    plot: Plot = None,
) -> None:
    """Fit the rotation that carries each first direction to its second, with a confidence region.

    For example: symgeo regress crossings.csv --loss geodesic --plot fit.png
    """
    from symgeo.cli import regress_columns, regress_report
    from symgeo.tables import read_table

    protect_inputs(plot, file)
    table = read_table(file, encoding=encoding)
    columns = regress_columns.choose(table, source, target, weights, coordinates)
    report = regress_report.RotationReport(table, columns, loss, level, unit)
    if plot is not None:
        from symgeo.plots import plot_rotation
        from symgeo.plots.interface import save

        save(plot_rotation(report.fit, report.x, report.y, level), plot)
    if as_json:
        print_json(report.record())
    else:
        report.print()
