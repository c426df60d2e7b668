"""What ``symgeo derive``, ``verify`` and ``simulate`` print."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import typer
from rich.text import Text

import symgeo as sg
from symgeo._core import precision
from symgeo.cli.families import FAMILIES, Request
from symgeo.cli.output import print_json, print_line, print_table, table
from symgeo.cli.terminal import Refuted, progress_bar
from symgeo.errors import SymgeoError
from symgeo.formula import Formula, display, parse_expression
from symgeo.manifolds.interface import Submanifold
from symgeo.risk import Verdict, best_known_risk, verdict_rows

Formulas = dict[str, Formula | str]
"""By name, each formula or the reason why it cannot be written."""

_LABELS = {
    "dim": ("dimension", r"\dim"),
    "second_fundamental_form": ("B(U, V)", "B(U, V)"),
    "tension": ("H", "H"),
    "riemann": ("R(U, V)W", "R(U, V)W"),
    "sectional_curvature": ("K(U, V)", "K(U, V)"),
    "ricci": ("Ric(U, V)", r"\operatorname{Ric}(U, V)"),
    "second_fundamental_form_norm2": ("|B|²", "|B|^2"),
    "tension_norm2": ("|H|²", "|H|^2"),
    "scalar_curvature": ("scal", r"\operatorname{scal}"),
    "bayes_risk": ("Bayes risk", r"\operatorname{risk}"),
    "projection_risk": ("proj. risk", r"\operatorname{risk}_\pi"),
}
_COMMENTS = {
    "latex": "% {}",
    "python": "# {}",
    "julia": "# {}",
    "c": "/* {} */",
    "mathematica": "(* {} *)",
}
_LONGEST_TEXT = 1200


def overview(form: str) -> None:
    """Print every family with its arguments, dimension and coefficient of ε⁴."""
    if form not in ("text", "json"):
        raise SymgeoError(f"name a family to print it as {form}")
    record, rows = {}, []
    for name, family in FAMILIES.items():
        M, summary = Request(name, []).manifold, f"see: symgeo derive {name}"
        record[name] = {"arguments": family.parameters, "points": family.points}
        if not any(isinstance(argument, tuple) for argument in M.arguments):
            dim, a4 = Formula(M.dim).expr, sg.bayes_risk(M).coefficient(4)
            record[name] |= {"dim": str(dim), "a4": str(a4)}
            summary = f"dimension = {display.text(dim)}\na₄ = {display.text(a4)}"
        usage = f" {' '.join(family.parameters).upper()}\n{family.points}"
        rows.append([Text.assemble((name, "bold"), usage), Text(summary)])
    if form == "json":
        print_json(record)
        return
    families = table(["family and arguments", "Bayes risk = dimension·ε² + a₄·ε⁴ + …"], rows)
    families.show_lines = families.columns[0].no_wrap = True
    families.columns[1].justify = "left"
    print_table(families)


def derivation(request: Request, order: int, form: str) -> None:
    """Print a manifold's formulas and the check of its risk. Raise `Refuted` if that fails."""
    manifold = request.manifold
    risk = best_known_risk(manifold, order)
    formulas: Formulas = {"dim": Formula(manifold.dim, "dim")}
    for name in list(_LABELS)[1:-2]:
        try:
            formulas[name] = formula = getattr(manifold, name)
            formula.expr if form in ("text", "json", "latex") else formula.code(form)
        except SymgeoError as error:
            formulas[name] = str(error)
    formulas[risk.name] = risk
    small = request.small_case(order)
    # Beyond ε⁶ float64 has no digits to spare, so the check stops there.
    verdict = sg.verify_risk(small, order=min(order, 6))
    if form == "json":
        check = _verdict_record(small, verdict)
        print_json({"manifold": repr(manifold), **_record(formulas, risk), "check": check})
    elif form == "text":
        _print_text(manifold, formulas)
        _print_verdict(small, verdict, "derived")
    else:
        _print_code(manifold, formulas, form)
        summary = f"Checked on {small!r}: the risk {'holds' if verdict else 'is refuted'}."
        print_line(_COMMENTS[form].format(summary))
    if not verdict:
        raise Refuted


def verification(
    request: Request, claim: str | None, order: int, digits: int | None, as_json: bool
) -> None:
    """Print a claim beside the measurement. Raise `Refuted` if they differ."""
    manifold = request.concrete("verify")
    names = {"eps": sg.eps, "ε": sg.eps, **request.symbols}
    expr = None if claim is None else parse_expression(claim, names)
    verdict = sg.verify_risk(manifold, claim=expr, order=order, dps=digits)
    if as_json:
        print_json(_verdict_record(manifold, verdict))
    else:
        _print_verdict(manifold, verdict, "claimed", digits or 10)
    if not verdict:
        raise Refuted


def simulation(
    M: Submanifold, eps: str | None, order: int, plot: Path | None, as_json: bool, **options: Any
) -> None:
    """Print the simulated risk and the series at each noise level."""
    series = best_known_risk(M, order)
    given = np.arange(1, 9) / 16 * M.backend.model().reach if eps is None else parse_expression(eps)
    levels = precision.read(given, "eps").ravel()
    with progress_bar("Simulating") as progress:
        found = sg.simulate_risk(M, levels, progress=progress, **options)
    predicted = series(levels)
    if as_json:
        formula = {"series": display.source(series.expr), "series_value": predicted}
        print_json({"manifold": repr(M), **asdict(found), **formula})
    else:
        off_by = predicted / found.value - 1
        numbers = np.column_stack([levels, found.value, found.standard_error, predicted, off_by])
        styles = ".4g", ".6g", ".1e", ".6g", "+.2%"
        rows = [list(map(format, row, styles)) for row in numbers]
        title = f"{M!r}: {found.samples} observations at each level, against {series}"
        print_line(title, bold=True)
        print_table(table(["ε", "simulated", "standard error", "series", "off by"], rows), indent=2)
    if plot:
        from symgeo.plots import plot_risk
        from symgeo.plots.interface import save

        save(plot_risk(found, series), plot)


def _print_text(manifold: Submanifold, formulas: Formulas) -> None:
    print_line(f"{manifold!r}, at the point X with tangent vectors U, V, W", bold=True)
    print_line()
    definitions: dict[str, None] = {}
    for name, formula in formulas.items():
        first, *rest = str(formula).split("\n  ")
        if len(first) > _LONGEST_TEXT:
            first = f"({len(first)} characters: see it with --format latex or json)"
        typer.echo(typer.style(f"{_LABELS[name][0]:12}", bold=True) + first)
        definitions |= dict.fromkeys(rest)
    for line in sorted(definitions, key=lambda line: not line.startswith("where")):
        print_line(line, indent=12)
    print_line()


def _print_code(manifold: Submanifold, formulas: Formulas, form: str) -> None:
    """Print one source file, in which each import and each shared routine appears once."""
    # This loads the code printers, for which text need not wait.
    from symgeo.formula import runtime_source

    shared = [*map(runtime_source, ["wide.c", "refine.py.txt", "refine.jl", "series.jl"])]
    printed: set[str] = set()
    comment = _COMMENTS[form].format
    headers: set[str] = set()
    parts = []
    for name, formula in formulas.items():
        if isinstance(formula, str):
            parts.append(comment(f"{name} is left out: {formula}"))
        elif form == "latex":
            parts.append(rf"\[ {_LABELS[name][1]} = {formula.code(form)} \]")
        else:
            code = formula.code(form)
            # The routines that several functions call are printed with the first of them only.
            for routines in (text for text in shared if text in code):
                code = code.replace(routines, "") if routines in printed else code
                printed.add(routines)
            lines = code.splitlines()
            headers |= {x for x in lines if x.startswith(("import ", "#include", "using "))}
            parts.append("\n".join(line for line in lines if line not in headers).strip())
    gap = "\n" * {"latex": 1, "python": 3}.get(form, 2)
    opening = "\n".join([comment(repr(manifold)), *sorted(headers)])
    typer.echo(gap.join([opening, *parts, ""]), nl=False)


def _print_verdict(manifold: Submanifold, verdict: Verdict, source: str, digits: int = 10) -> None:
    marks = {True: Text("agrees", "green"), False: Text("differs", "red")}
    rows = [
        [display.text(sg.eps**power), *numbers, marks[verdict.agrees(power)]]
        for power, *numbers in verdict_rows(verdict, digits)
    ]
    print_line(f"{manifold!r}, measured by projection and distance alone", bold=True)
    print_table(table(["term", source, "measured", "error", ""], rows), indent=2, fold=False)
    subject = "The claim" if source == "claimed" else "The derived risk"
    print_line(f"{subject} {'holds' if verdict else 'is refuted'}.")


def _verdict_record(manifold: Submanifold, verdict: Verdict) -> dict[str, object]:
    measurements = {name: getattr(verdict, name) for name in ("claimed", "measured", "error")}
    return {"manifold": repr(manifold), "holds": verdict.holds, **measurements}


def _record(formulas: Formulas, risk: sg.Expansion) -> dict[str, object]:
    """Return the formulas in SymPy's syntax. One that is left out is None."""
    written = {name: x for name, x in formulas.items() if isinstance(x, Formula)}
    definitions = {a: b for formula in written.values() for a, b in formula.definitions.items()}
    return {
        **dict.fromkeys(formulas),
        **{name: display.source(formula.expr) for name, formula in written.items()},
        "risk_coefficients": {p: str(risk.coefficient(p)) for p in range(2, risk.order + 1, 2)},
        "definitions": {symbol: display.source(expr) for symbol, expr in definitions.items()},
        "left_out": {name: reason for name, reason in formulas.items() if name not in written},
    }
