"""Coefficients of ε⁶ that take seconds to derive. ``python -m derivations stored`` writes them."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import cache
from importlib import resources

import sympy

from symgeo._core import UNITS
from symgeo.errors import SymgeoError
from symgeo.formula import parse_expression
from symgeo.manifolds import Isospectral, QuaternionicStructures, SingularValueOrbit, TakagiOrbit
from symgeo.manifolds.interface import Submanifold

FILE = "sixth_order.json"
_SYMBOLS = sympy.symbols("n k m a b c", positive=True)


@cache
def templates() -> list[Submanifold]:
    """Return the orbits whose coefficient is stored. Each argument is a symbol of its own."""
    n, k, m, a, b, c = _SYMBOLS
    flags = [Isospectral([a, b, c], [n, k, m], field) for field in UNITS]
    with_two_values = [SingularValueOrbit(n, k, [a, b]), TakagiOrbit([a, b])]
    return [QuaternionicStructures(n), *with_two_values, *flags]


def sixth_order(M: Submanifold) -> sympy.Expr | None:
    """Return the projection's coefficient of ε⁶, if the orbit is a case of a stored one."""
    for template in templates():
        symbols, values = (sympy.flatten(orbit.arguments) for orbit in (template, M))
        if len(symbols) != len(values) or _layout(template) != _layout(M):
            continue
        case = dict(zip(symbols, map(sympy.S, values), strict=True))
        with suppress(SymgeoError):  # The arguments of another family may not suit the template.
            if template.xreplace(case) == M:
                text = resources.files(__package__).joinpath(FILE).read_text(encoding="utf-8")
                names = {symbol.name: symbol for symbol in _SYMBOLS}
                return parse_expression(json.loads(text)[repr(template)], names).xreplace(case)
    return None


def _layout(M: Submanifold) -> tuple[object, ...]:
    """Return the kind of ambient space, and the places of the base point's non-zero blocks."""
    space, blocks = M.backend.space, M.group_action and M.group_action.blocks
    return space.field, space.symmetry, blocks and blocks.entries.keys()
