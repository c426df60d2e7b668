"""Formulas as standalone functions in other languages."""

from __future__ import annotations

from functools import cache
from importlib import import_module, resources

from symgeo.errors import SymgeoError
from symgeo.formula.program import Program

WRITERS = {
    "numpy": "Python",
    "python": "Python",
    "c": "C",
    "julia": "Julia",
    "mathematica": "Mathematica",
}
"""Each is in the module of its name, which is imported on first use to keep startup short."""


def write(program: Program, language: str) -> str:
    """Return the source of a function, in one of the languages of `WRITERS`."""
    name = WRITERS[language]
    writer = getattr(import_module(f"{__name__}.{name.lower()}"), name)
    try:
        return writer(program).write()
    except NotImplementedError as error:
        reason = f"the formula uses {error}, which {language} lacks"
        raise SymgeoError(reason, argument="language") from None


@cache
def runtime_source(name: str) -> str:
    """Return a piece of code that exported functions carry with them."""
    return (resources.files(__package__) / "runtime" / name).read_text(encoding="utf-8")
