"""The Bayes risk of estimating a point from the point plus Gaussian noise."""

from __future__ import annotations

from typing import Any

from symgeo.errors import SymgeoError
from symgeo.formula import Expansion
from symgeo.manifolds.curvature import Geometry
from symgeo.manifolds.orbit import Homogeneous


def bayes_risk(what: Homogeneous, prior: Any = None, order: int = 4) -> Expansion:
    """Return the Bayes risk under squared geodesic distance, as an expansion in the noise level.

    By Theorem 1.1 of Butler and Levit, with the flat prior it is
    dim·ε² + (|B|² − ⅔·scal)·ε⁴. Their (15) differs from this and is not right.

    >>> import sympy, symgeo as sg
    >>> bayes_risk(sg.Sphere(sympy.Symbol("n")))
    (n - 1)·ε² - (n - 1)·(2·n - 7)/3·ε⁴ + o(ε⁴)
    """
    check_problem(what, prior, order)
    terms = {2: what._derive(Geometry.dim)}
    if order == 4:
        terms[4] = what._derive(
            lambda g: g.second_fundamental_form_norm2() - g.scalar_curvature() * 2 / 3
        )
    return Expansion(
        terms, order, "bayes_risk", conditions=what._conditions, symbols=what.free_symbols
    )


def check_problem(what: Any, prior: Any, order: Any) -> None:
    """Raise unless the arguments name a risk that can be expanded."""
    if not isinstance(what, Homogeneous):
        raise SymgeoError(f"what must be a manifold, such as Sphere(3), not {what!r}")
    if prior is not None:
        raise SymgeoError("prior must be None, which means the flat prior")
    if not isinstance(order, int) or order not in (2, 4):
        raise SymgeoError(f"order must be 2 or 4, not {order!r}")
