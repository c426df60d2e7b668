"""Formulas as standalone functions in other languages."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module

from symgeo.errors import SymgeoError
from symgeo.formula.program import Program

_WRITERS = {
    "numpy": "Python",
    "python": "Python",
    "c": "C",
    "julia": "Julia",
    "mathematica": "Mathematica",
}
"""Each is in the module of its name, which is imported on first use to keep startup short."""


def write(program: Callable[[], Program], language: str) -> str:
    """Return the source of a function. The program is derived only for a known language."""
    name = _WRITERS.get(language.lower())
    if name is None:
        raise SymgeoError(f"language must be latex, {', '.join(_WRITERS)}, not {language!r}")
    writer = getattr(import_module(f"{__name__}.{name.lower()}"), name)
    try:
        return writer(program()).write()
    except NotImplementedError as error:
        raise SymgeoError(f"the formula uses {error}, which {language} lacks") from None
