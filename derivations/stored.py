"""The coefficients of ε⁶ that the package stores, because they take seconds to derive."""

import json
from collections.abc import Iterator

from derivations._page import Data
from symgeo.risk.symbolic import stored
from symgeo.risk.symbolic.jacobi_fields import RiskIntegrand


def pages() -> Iterator[Data]:
    """Yield the file of coefficients."""
    table = {}
    for M in stored.templates():
        assert M.group_action is not None
        geometry = M.group_action.geometry
        table[repr(M)] = str(geometry.to_sympy(RiskIntegrand(geometry, 4).risk(6)))
    yield Data(f"symgeo/risk/symbolic/{stored.FILE}", json.dumps(table, indent=2) + "\n")
