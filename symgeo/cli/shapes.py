"""The arguments of ``symgeo shapes``."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from symgeo.cli.output import AsJson, print_json
from symgeo.cli.terminal import Encoding, Plot, progress_bar, protect_inputs
from symgeo.errors import SymgeoError


def shapes(
    file: Annotated[
        Path | None,
        typer.Argument(help="A TPS, NTS or .fcsv file, or a table. By default, simulated data."),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Compare the groups in this column.")
    ] = None,
    groups: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Take more columns from this table, by specimen id."),
    ] = None,
    permutations: Annotated[
        int, typer.Option(help="For the groups' p-values. 0 gives the classical F tests.")
    ] = 9999,
    seed: Annotated[int, typer.Option(min=0, help="Of the permutations.")] = 0,
    dimension: Annotated[
        int | None, typer.Option(help="2 or 3, if the file leaves it open.")
    ] = None,
    order: Annotated[
        Literal["xyxy", "xxyy"] | None,
        typer.Option(help="Of unnamed coordinates, if the file leaves it open."),
    ] = None,
    curves: Annotated[
        bool, typer.Option("--curves", help="Take a TPS file's curve points as landmarks.")
    ] = False,
    encoding: Encoding = None,
    as_json: AsJson = False,
    plot: Plot = None,
) -> None:
    """Analyse landmarks: the mean shape, its models, and tests between groups.

    For example: symgeo shapes wings.tps --groups wings.csv --by sex --plot wings.png
    """
    from symgeo.cli import shapes_report
    from symgeo.shapes import analyse, read_landmarks, simulated_sample

    protect_inputs(plot, file, groups)
    if file is not None:
        data = read_landmarks(
            file, dimension=dimension, order=order, curves=curves, encoding=encoding
        )
    elif dimension not in (None, 2) or order or curves or (encoding and not groups):
        raise SymgeoError("--dimension, --order, --curves and --encoding need a FILE to read")
    else:
        data = simulated_sample()
    if groups is not None:
        own, data = data.labels, data.join(groups, encoding=encoding)
        added = [name for name, label in data.labels.items() if label is not own.get(name)]
        by = by or _only_column(groups, added)
    elif file is None:
        by = by or "habitat"
    with progress_bar("Comparing groups") as progress:
        analysis = analyse(data, by, permutations=permutations, rng=seed, progress=progress)
    if plot is not None:
        from symgeo.plots import plot_shapes
        from symgeo.plots.interface import save

        save(plot_shapes(analysis), plot)
    if as_json:
        print_json(shapes_report.record(analysis, simulated=file is None))
    else:
        shapes_report.show(analysis, simulated=file is None)


def _only_column(table: Path, columns: list[str]) -> str:
    """Return the column that must be meant, when ``--groups`` comes without ``--by``."""
    meant = [name for name in columns if name.lower() == "group"] or columns
    if len(meant) != 1:
        choice = f"name one of {columns} with --by" if meant else "it needs one beside the ids"
        raise SymgeoError(f"{table} has no one column of groups: {choice}")
    return meant[0]
