"""``symgeo constant``: a normalising constant to any number of digits."""

from typing import Annotated, Any, Literal

import typer

from symgeo.cli.output import AsJson, chosen_format, print_json
from symgeo.errors import SymgeoError

FAMILIES = {
    "bingham": "EIGENVALUES",
    "complex-bingham": "EIGENVALUES",
    "watson": "DIM CONCENTRATION",
    "complex-watson": "DIM CONCENTRATION",
    "von-mises-fisher": "DIM CONCENTRATION",
    "fisher-bingham": "EIGENVALUES --linear B1,B2,...",
    "matrix-fisher-so3": "S1 S2 S3",
    "hyp1f1": "A B X",
}
Format = Literal["text", "json"]
ALIASES = {"matrix-fisher": "matrix-fisher-so3", "vmf": "von-mises-fisher"}


def constant(
    family: Annotated[str | None, typer.Argument(help="Leave out to list the families.")] = None,
    numbers: Annotated[
        list[str] | None, typer.Argument(help="Decimals or fractions, which are read exactly.")
    ] = None,
    digits: Annotated[int, typer.Option(min=1, max=5000, help="Significant digits.")] = 15,
    linear: Annotated[
        str | None, typer.Option(help="The linear term of fisher-bingham, such as 10,0,0.")
    ] = None,
    moments: Annotated[bool, typer.Option("--moments", help="Also print the gradient.")] = False,
    form: Annotated[Format | None, typer.Option("--format", help="By default, text.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a normalising constant c and its logarithm, with every digit correct.

    For example: symgeo constant bingham 0 -5 -100 --digits 100
    """
    printing = chosen_format(form, as_json)
    if family is None:
        results: dict[str, Any] = FAMILIES
        lines = [f"{name} {usage}" for name, usage in FAMILIES.items()]
    else:
        name = family.lower().replace("_", "-")
        if (name := ALIASES.get(name, name)) not in FAMILIES:
            raise SymgeoError(f"{family!r} is not one of the families: {', '.join(FAMILIES)}")
        results = _compute(name, _arguments(name, numbers or [], linear), digits, moments)
        lines = [f"log c = {results['log_c']}", f"c = {results['c']}"]
        lines += [f"moment {i} = {x}" for i, x in enumerate(results.get("moments", []), start=1)]
    if printing == "json":
        print_json(results)
    else:
        typer.echo("\n".join(lines))


def _split(*words: str) -> list[str]:
    return " ".join(words).replace(",", " ").replace("−", "-").split()


def _arguments(name: str, words: list[str], linear: str | None) -> list[Any]:
    usage, numbers = FAMILIES[name], _split(*words)
    if options := [word for word in numbers if word.startswith("--")]:
        raise SymgeoError(f"there is no option {options[0]}")
    counted = usage.startswith("EIGENVALUES") or len(numbers) == len(usage.split())
    if not (numbers and counted) or (linear is None) == ("--linear" in usage):
        raise SymgeoError(f"the usage is: symgeo constant {name} {usage}")
    if linear is not None:
        return [numbers, _split(linear)]
    return [numbers] if name.endswith(("bingham", "so3")) else numbers


def _compute(name: str, arguments: list[Any], digits: int, moments: bool) -> dict[str, Any]:
    import mpmath
    import numpy as np

    from symgeo import special
    from symgeo.special.interface import exponential

    def text(number: Any) -> str:
        return mpmath.nstr(number, digits, strip_zeros=False) if number else "0"

    stem = name.replace("-", "_")
    function = getattr(special, f"log_{stem}")
    log_c, c = exponential(lambda dps: function(*arguments, dps=dps), digits)
    results: dict[str, Any] = {"log_c": text(log_c), "c": text(c)}
    if moments:
        gradient = getattr(special, "hyp1f1_ratio" if stem == "hyp1f1" else f"{stem}_moments")
        results["moments"] = [text(x) for x in np.ravel(gradient(*arguments, dps=digits))]
    return results
