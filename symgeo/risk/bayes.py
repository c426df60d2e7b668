"""The Bayes risk of estimating a point from the point plus Gaussian noise."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import sympy

from symgeo.errors import SymgeoError
from symgeo.formula import Expansion
from symgeo.manifolds.curvature import Geometry
from symgeo.manifolds.exact.readable import is_short
from symgeo.manifolds.orbit import Homogeneous
from symgeo.risk.series import Integrand

_ORDER_BY_DIMENSION = (1, 20), (2, 12), (3, 8), (10, 6), (20, 4)


def bayes_risk(what: Homogeneous, prior: Any = None, order: int = 4) -> Expansion:
    """Return the Bayes risk under squared geodesic distance, as an expansion in the noise level.

    By Theorem 1.1 of Butler and Levit, with the flat prior it begins
    dim·ε² + (|B|² − ⅔·scal)·ε⁴. Their (15) differs from this and is not right. At ε⁶ it is less
    than `projection_risk` by a quarter of the squared normal derivative of H.

    >>> import symgeo as sg
    >>> bayes_risk(sg.Sphere(sympy.Symbol("n")))
    (n - 1)·ε² - (n - 1)·(2·n - 7)/3·ε⁴ + o(ε⁴)
    """
    check_problem(what, prior, order)
    if order > 6:
        raise SymgeoError(f"order must be at most 6, not {order}; projection_risk goes further")
    terms = {2: what._derive(Geometry.dim)}
    if order >= 4:
        terms[4] = what._derive(
            lambda g: g.second_fundamental_form_norm2() - g.scalar_curvature() * 2 / 3
        )
    if order == 6:
        projection = _projection_terms(what, 6)[6]
        terms[6] = what._derive(
            lambda g: projection - g.trace(lambda e: g.norm2(g.tension_derivative(e))) / 4
        )
    return _expansion(what, terms, "bayes_risk")


def projection_risk(M: Homogeneous, order: int = 4) -> Expansion:
    """Return the mean squared distance from the truth to the point nearest the observation.

    >>> import symgeo as sg
    >>> projection_risk(sg.SO(3), order=8)
    3·ε² + 7/4·ε⁴ + 283/96·ε⁶ + 1035/128·ε⁸ + o(ε⁸)
    """
    check_problem(M, None, order)
    terms = {p: M._geometry.to_sympy(c) for p, c in _projection_terms(M, order).items()}
    return _expansion(M, terms, "projection_risk")


def _expansion(M: Homogeneous, terms: dict[int, sympy.Expr], name: str) -> Expansion:
    return Expansion(terms, max(terms), name, conditions=M._domain, symbols=M.free_symbols)


def _projection_terms(M: Homogeneous, order: int) -> dict[int, Any]:
    if order > (limit := _highest_order(M)):
        raise SymgeoError(f"order {order} is past the limit of {limit} for {M!r}")
    return _integrated(M._geometry, order)


@lru_cache(maxsize=8)
def _integrated(geometry: Any, order: int) -> dict[int, Any]:
    integrand = Integrand(geometry, order - 2)
    return {power: integrand.risk(power) for power in range(2, order + 1, 2)}


def _highest_order(M: Homogeneous) -> int:
    """Return the order that takes seconds rather than minutes. The work grows exponentially."""
    blocks, space = M._blocks, M._space
    if blocks is None:
        return next((order for dim, order in _ORDER_BY_DIMENSION if M.dim <= dim), 2)
    if space.columns is None:
        return 14
    places = len(blocks.rows) * len(blocks.columns) * (1 if space.conjugates else 2)
    if not is_short(space, blocks):
        return 6 if places <= 25 else 4 if len(blocks.entries) <= 8 else 2
    if M._special:
        return 6 if space.symmetry else 8
    return 10 if places <= 4 and (0, 1) not in blocks.entries else 8


def check_problem(what: Any, prior: Any, order: Any) -> None:
    """Raise unless the arguments name a risk that can be expanded."""
    if not isinstance(what, Homogeneous):
        raise SymgeoError(f"what must be a manifold, such as Sphere(3), not {what!r}")
    if prior is not None:
        raise SymgeoError("prior must be None, which means the flat prior")
    if not isinstance(order, int) or order < 2 or order % 2:
        raise SymgeoError(f"order must be an even number from 2 up, not {order!r}")


def best_known_risk(M: Homogeneous, order: int) -> Expansion:
    """Return the Bayes risk as far as it is known, and beyond that the projection's."""
    return bayes_risk(M, order=order) if order <= 6 else projection_risk(M, order)
