"""The arguments of ``symgeo derive``, ``verify`` and ``simulate``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from symgeo.cli.terminal import Refuted, usage_errors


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

    with usage_errors():
        if family is None:
            report.overview(form)
            return
        request = families.Request(family, sizes or [], field, multiplicities)
        if not report.derivation(request, order, form):
            raise Refuted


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

    with usage_errors():
        request = families.Request(family, sizes or [], field, multiplicities)
        if not report.verification(request, claim, order, digits):
            raise Refuted


def simulate(
    family: Annotated[str, typer.Argument(help="A family that symgeo derive lists.")],
    sizes: Sizes = None,
    eps: Annotated[str | None, typer.Option(help="The noise levels, such as 0.1,0.2.")] = None,
    samples: Annotated[int, typer.Option(help="The observations at each level.")] = 100_000,
    seed: Annotated[int, typer.Option(help="Of the random numbers.")] = 0,
    jobs: Annotated[int, typer.Option(help="The processes to use; -1 for all cores.")] = 1,
    plot: Annotated[Path | None, typer.Option(help="Draw the comparison in this file.")] = None,
    field: FieldName = None,
    multiplicities: Multiplicities = None,
    order: Order = 4,
) -> None:
    """Simulate an orbit's risk at finite noise, to see how far its series can be trusted.

    For example: symgeo simulate sphere 3 --order 6 --plot risk.png
    """
    from symgeo.cli import families, simulation

    with usage_errors():
        request = families.Request(family, sizes or [], field, multiplicities)
        simulation.report(request, eps, order, plot, samples=samples, rng=seed, n_jobs=jobs)
