"""The coefficients of ε⁶ that the package stores, because they take seconds to derive."""

import json
from collections.abc import Iterator

from derivations._page import Data
from symgeo.risk import stored
from symgeo.risk.series import Integrand


def pages() -> Iterator[Data]:
    """Yield the file of coefficients."""
    table = {
        repr(M): str(M._geometry.to_sympy(Integrand(M._geometry, 4).risk(6)))
        for M in stored.templates()
    }
    yield Data(f"symgeo/risk/{stored.FILE}", json.dumps(table, indent=2) + "\n")
