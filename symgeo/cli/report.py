"""What the commands print."""

from __future__ import annotations

import json
import math
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

import symgeo as sg
from symgeo.cli.families import FAMILIES, Request
from symgeo.errors import SymgeoError
from symgeo.formula import Formula, display, parse
from symgeo.manifolds.interface import Submanifold
from symgeo.risk import Verdict, best_known_risk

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
    rows = []
    for name, family in FAMILIES.items():
        manifold = Request(name, []).manifold
        listed = any(isinstance(argument, tuple) for argument in manifold.arguments)
        forms = (
            None if listed else (Formula(manifold.dim).expr, sg.bayes_risk(manifold).coefficient(4))
        )
        rows.append((name, family, forms))
    if form == "json":
        typer.echo(json.dumps({
            name: {"arguments": family.parameters, "points": family.points}
            | ({"dim": str(forms[0]), "a4": str(forms[1])} if forms else {})
            for name, family, forms in rows
        }, indent=2))  # fmt: skip
        return
    table = Table(box=box.HORIZONTALS, show_lines=True, pad_edge=False, show_edge=False)
    table.add_column("family and arguments", no_wrap=True)
    table.add_column("Bayes risk = dimension·ε² + a₄·ε⁴ + …", overflow="fold")
    for name, family, forms in rows:
        usage = Text.assemble(
            (name, "bold"), f" {' '.join(family.parameters).upper()}\n{family.points}"
        )
        lines = [
            f"{label} = {display.text(x)}"
            for label, x in zip(("dimension", "a₄"), forms or (), strict=False)
        ]
        table.add_row(usage, Text("\n".join(lines) or f"see: symgeo derive {name}"))
    Console().print(table)


def derivation(request: Request, order: int, form: str) -> bool:
    """Print a manifold's formulas and the check of its risk. Return whether the check holds."""
    manifold = request.manifold
    risk = best_known_risk(manifold, order)
    formulas: dict[str, Formula | str] = {"dim": Formula(manifold.dim, "dim")}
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
        typer.echo(json.dumps(_as_data(manifold, formulas, small, verdict), indent=2))
    elif form == "text":
        _print_text(manifold, formulas)
        _print_verdict(small, verdict, "derived")
    else:
        _print_code(manifold, formulas, form)
        summary = f"Checked on {small!r}: the risk {'holds' if verdict else 'is refuted'}."
        typer.echo(_COMMENTS[form].format(summary))
    return verdict.holds


def verification(request: Request, claim: str | None, order: int, digits: int | None) -> bool:
    """Print a claim beside the measurement. Return whether it holds."""
    manifold = request.concrete("verify")
    expr = None if claim is None else parse(claim, {"eps": sg.eps, "ε": sg.eps, **request.symbols})
    verdict = sg.verify_risk(manifold, claim=expr, order=order, dps=digits)
    _print_verdict(manifold, verdict, "claimed", digits)
    return verdict.holds


def _print_text(manifold: Submanifold, formulas: dict[str, Formula | str]) -> None:
    # The terminal wraps long lines itself, so that a formula can be copied whole.
    console = Console(soft_wrap=True)
    console.print(Text(f"{manifold!r}, at the point X with tangent vectors U, V, W\n", "bold"))
    definitions: dict[str, None] = {}
    for name, formula in formulas.items():
        first, *rest = str(formula).split("\n  ")
        if len(first) > _LONGEST_TEXT:
            first = f"({len(first)} characters: see it with --format latex or json)"
        console.print(Text.assemble((f"{_LABELS[name][0]:12}", "bold"), first))
        definitions |= dict.fromkeys(rest)
    for line in sorted(definitions, key=lambda line: not line.startswith("where")):
        console.print(Text(" " * 12 + line))
    console.print()


def _print_code(manifold: Submanifold, formulas: dict[str, Formula | str], form: str) -> None:
    from symgeo.formula import runtime

    shared = [*map(runtime, ["wide.c", "refine.py.txt", "refine.jl", "series.jl"])]
    printed: set[str] = set()
    comment = _COMMENTS[form].format
    headers: dict[str, None] = {}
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
            headers |= dict.fromkeys(
                x for x in lines if x.startswith(("import ", "#include", "using "))
            )
            parts.append("\n".join(line for line in lines if line not in headers).strip())
    gap = "\n" * {"latex": 1, "python": 3}.get(form, 2)
    typer.echo(
        gap.join(["\n".join([comment(repr(manifold)), *sorted(headers)]), *parts, ""]), nl=False
    )


def _print_verdict(
    manifold: Submanifold, verdict: Verdict, source: str, digits: int | None = None
) -> None:
    console = Console(width=1000)  # Digits are never folded or cut.
    title = f"{manifold!r}, measured by projection and distance alone"
    console.print(Text(title, "bold"))
    table = Table("term", source, "measured", "error", "", box=box.SIMPLE_HEAD, pad_edge=False)
    for power in verdict.measured:
        # Only the digits that the error leaves certain are shown.
        certainty = abs(float(verdict.measured[power])) / (verdict.error[power] or 1)
        shown = min(max(int(math.log10(1 + certainty)), 3), digits or 10)
        numbers = (display.number(x[power], shown) for x in (verdict.claimed, verdict.measured))
        mark = Text("agrees", "green") if verdict.agrees(power) else Text("differs", "red")
        table.add_row(display.text(sg.eps**power), *numbers, f"{verdict.error[power]:.1e}", mark)
    console.print(table)
    subject = "The claim" if source == "claimed" else "The derived risk"
    console.print(f"{subject} {'holds' if verdict else 'is refuted'}.")


def _as_data(
    manifold: Submanifold, formulas: dict[str, Formula | str], small: Submanifold, verdict: Verdict
) -> dict[str, Any]:
    data: dict[str, Any] = {"manifold": repr(manifold)}
    definitions: dict[str, str] = {}
    for name, formula in formulas.items():
        data[name] = None if isinstance(formula, str) else display.source(formula.expr)
        if not isinstance(formula, str):
            definitions |= {str(a): display.source(b) for a, b in formula.definitions.items()}
    *_, risk = formulas.values()
    assert isinstance(risk, sg.Expansion)
    measurements = {name: getattr(verdict, name) for name in ("claimed", "measured", "error")}
    return data | {
        "risk_coefficients": {p: str(risk.coefficient(p)) for p in range(2, risk.order + 1, 2)},
        "definitions": definitions,
        "left_out": {name: reason for name, reason in formulas.items() if isinstance(reason, str)},
        "check": {"manifold": repr(small), "holds": verdict.holds, **measurements},
    }
