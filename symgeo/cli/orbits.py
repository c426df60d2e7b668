"""The arguments of ``symgeo derive``, ``verify`` and ``simulate``."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from symgeo.cli.output import AsJson, chosen_format

Format = Literal["text", "latex", "json", "python", "c", "julia", "mathematica"]
FamilyName = Annotated[str, typer.Argument(help="A family that symgeo derive lists.")]
Sizes = Annotated[
    list[str] | None,
    typer.Argument(help="The family's arguments: numbers, symbols, or lists such as 3,1,0."),
]
FieldName = Annotated[str | None, typer.Option("--field", help="real, complex or quaternion.")]
Multiplicities = Annotated[str | None, typer.Option(help="Of the eigenvalues, such as 2,m,1.")]
Order = Annotated[int, typer.Option(help="The highest power of eps.")]


def derive(
    family: Annotated[str | None, typer.Argument(help="Leave out to list the families.")] = None,
    sizes: Sizes = None,
    field: FieldName = None,
    multiplicities: Multiplicities = None,
    order: Order = 4,
    form: Annotated[Format | None, typer.Option("--format", help="By default, text.")] = None,
    as_json: AsJson = False,
) -> None:
    """Derive an orbit's curvature and Bayes risk, and check the risk numerically.

    Sizes that are left out stay symbolic: symgeo derive stiefel
    """
    from symgeo.cli import families, report

    if family is None:
        return report.overview(chosen_format(form, as_json))
    request = families.Request(family, sizes or [], field, multiplicities)
    return report.derivation(request, order, chosen_format(form, as_json))


def verify(
    family: FamilyName,
    sizes: Sizes = None,
    claim: Annotated[
        str | None, typer.Option(help="A polynomial in eps. By default, the derived risk.")
    ] = None,
    field: FieldName = None,
    multiplicities: Multiplicities = None,
    order: Order = 4,
    digits: Annotated[int | None, typer.Option(help="Work with this many digits.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure an orbit's Bayes risk and compare a claim with it. Exit with 1 if it is refuted.

    For example: symgeo verify sphere 4 --claim "3*eps**2 + 2*eps**4"
    """
    from symgeo.cli import families, report

    request = families.Request(family, sizes or [], field, multiplicities)
    report.verification(request, claim, order, digits, as_json)


def simulate(
    family: FamilyName,
    sizes: Sizes = None,
    eps: Annotated[str | None, typer.Option(help="The noise levels, such as 0.1,0.2.")] = None,
    samples: Annotated[int, typer.Option(help="The observations at each level.")] = 100_000,
    seed: Annotated[int, typer.Option(help="Of the random numbers.")] = 0,
    jobs: Annotated[int, typer.Option(help="The processes to use; -1 for all cores.")] = 1,
    plot: Annotated[Path | None, typer.Option(help="Draw the comparison in this file.")] = None,
    field: FieldName = None,
    multiplicities: Multiplicities = None,
    order: Order = 4,
    as_json: AsJson = False,
) -> None:
    """Simulate an orbit's risk at finite noise, to see how far its series can be trusted.

    For example: symgeo simulate sphere 3 --order 6 --plot risk.png
    """
    from symgeo.cli import families, report

    M = families.Request(family, sizes or [], field, multiplicities).concrete("simulate")
    report.simulation(M, eps, order, plot, as_json, samples=samples, rng=seed, n_jobs=jobs)
