"""Formulas as standalone functions in other languages."""

from __future__ import annotations

from collections.abc import Callable

from symgeo.errors import SymgeoError
from symgeo.formula.export.c import C
from symgeo.formula.export.julia import Julia
from symgeo.formula.export.mathematica import Mathematica
from symgeo.formula.export.python import Python
from symgeo.formula.export.source import Source
from symgeo.formula.program import Program

_LANGUAGES: dict[str, type[Source]] = {
    "numpy": Python,
    "python": Python,
    "c": C,
    "julia": Julia,
    "mathematica": Mathematica,
}


def write(program: Callable[[], Program], language: str) -> str:
    """Return the source of a function. The program is derived only for a known language."""
    writer = _LANGUAGES.get(str(language).lower())
    if writer is None:
        raise SymgeoError(f"language must be latex, {', '.join(_LANGUAGES)}, not {language!r}")
    try:
        return writer(program()).write()
    except NotImplementedError as error:
        raise SymgeoError(f"the formula uses {error}, which {language} lacks") from None
