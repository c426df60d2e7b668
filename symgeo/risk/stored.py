"""Coefficients of ε⁶ that take seconds to derive. ``python -m derivations stored`` writes them."""

from __future__ import annotations

import json
from functools import cache
from importlib import resources

import sympy

from symgeo._algebra.space import UNITS
from symgeo.formula.parse import parse
from symgeo.manifolds.families.isospectral import Isospectral
from symgeo.manifolds.families.singular import SingularValueOrbit, TakagiOrbit
from symgeo.manifolds.families.structures import QuaternionicStructures
from symgeo.manifolds.orbit import Homogeneous

FILE = "sixth_order.json"
_SYMBOLS = sympy.symbols("n k m a b c", positive=True)


@cache
def templates() -> list[Homogeneous]:
    """Return the orbits whose coefficient is stored. Each argument is a symbol of its own."""
    n, k, m, a, b, c = _SYMBOLS
    flags = [Isospectral([a, b, c], [n, k, m], field) for field in UNITS]
    return [
        QuaternionicStructures(n),
        SingularValueOrbit(n, k, [a, b]),
        TakagiOrbit([a, b]),
        *flags,
    ]


def sixth_order(M: Homogeneous) -> sympy.Expr | None:
    """Return the projection's coefficient of ε⁶, if the orbit is a case of a stored one."""
    for template in templates() if M._blocks else ():
        if type(template) is not type(M) or template._options != M._options:
            continue
        symbols, values = (sympy.flatten(orbit._arguments) for orbit in (template, M))
        places = [orbit._blocks and orbit._blocks.entries.keys() for orbit in (template, M)]
        if len(symbols) == len(values) and places[0] == places[1]:
            text = resources.files(__package__).joinpath(FILE).read_text(encoding="utf-8")
            expr = parse(json.loads(text)[repr(template)], {x.name: x for x in _SYMBOLS})
            return expr.xreplace(dict(zip(symbols, map(sympy.S, values), strict=True)))
    return None
