"""The risk of the nearest point on an orbit, and how far each orbit can be taken."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import sympy

from symgeo.errors import LimitExceeded, SymgeoError, brief, whole_number
from symgeo.formula import Expansion
from symgeo.formula.rational import RationalFunctions
from symgeo.manifolds.action import MAX_ROWS
from symgeo.manifolds.exact.polynomial import PolynomialGeometry
from symgeo.manifolds.exact.readable import is_short
from symgeo.manifolds.orbit import Homogeneous
from symgeo.manifolds.symmetry import symmetry
from symgeo.risk import stored
from symgeo.risk.round import sphere_risk
from symgeo.risk.series import Integrand

MAX_ORDER = 1000
"""No orbit gets this far: each has its own limit below."""
_BY_WORDS = (1, 20), (2, 12), (3, 8), (10, 6), (20, 4)
_BY_POLYNOMIALS = (1, 60), (2, 36), (3, 20), (4, 14), (5, 12), (6, 10), (10, 8), (15, 6), (36, 4)
"""Up to each dimension, the order that takes seconds rather than minutes."""


def projection_risk(M: Homogeneous, order: int = 4) -> Expansion:
    """Return the mean squared distance from the truth to the point nearest the observation.

    >>> import symgeo as sg
    >>> projection_risk(sg.SO(3), order=8)
    3·ε² + 7/4·ε⁴ + 283/96·ε⁶ + 1035/128·ε⁸ + o(ε⁸)
    """
    order = check_order(order)
    if not isinstance(M, Homogeneous):
        raise SymgeoError(f"M must be an orbit, such as Sphere(3), not {brief(M)}")
    return expansion_on(M, projection_terms(M, order), "projection_risk")


def expansion_on(M: Homogeneous, terms: dict[int, sympy.Expr], name: str) -> Expansion:
    """Return an expansion that keeps an orbit's conditions."""
    return Expansion(terms, max(terms), name, conditions=M._domain, symbols=M.free_symbols)


def projection_terms(M: Homogeneous, order: int) -> dict[int, Any]:
    """Return the coefficients by power, or raise at once if they would take minutes."""
    own = _highest_order(M)
    if order > (limit := max(own, _up_to(_BY_POLYNOMIALS, M.dim) if _is_rational(M) else 2)):
        raise LimitExceeded(
            f"order {order} is past the limit of {limit} for {M!r}", argument="order"
        )
    if M._blocks and _is_round(M):
        return sphere_risk(M.dim, M._blocks.entries[0, 0], order)
    if order == 6 and (known := stored.sixth_order(M)) is not None:
        return _integrated(M._geometry, 4) | {6: in_lowest_terms(M, known)}
    if order > own or (not M._blocks and _is_rational(M)):
        return _integrated(_in_polynomials(M), order)
    return _integrated(M._geometry, order)


def _is_rational(M: Homogeneous) -> bool:
    """Say whether an orbit is small, and all of its numbers are fractions."""
    if M.free_symbols or (M._blocks and M._space.entries > MAX_ROWS):
        return False
    return not M._geometry.numbers.atoms and not getattr(M._geometry, "inexact", False)


@lru_cache(maxsize=8)
def _in_polynomials(M: Homogeneous) -> PolynomialGeometry:
    return PolynomialGeometry(symmetry(M).real_action() if M._blocks else M._action)


def _up_to(table: tuple[tuple[int, int], ...], dim: int) -> int:
    return next((order for most, order in table if dim <= most), 2)


def in_lowest_terms(M: Homogeneous, expr: sympy.Expr) -> sympy.Expr:
    """Factor an expression, unless a long symbolic spectrum would make one fraction enormous."""
    values = M._blocks.entries.values() if M._blocks else ()
    if expr.has(sympy.Float) or (len(values) > 2 and any(x.free_symbols for x in values)):
        return expr
    field = RationalFunctions([expr])
    return field.to_sympy(field(expr))


@lru_cache(maxsize=8)
def _integrated(geometry: Any, order: int) -> dict[int, Any]:
    integrand = Integrand(geometry, order - 2)
    return {power: geometry.to_sympy(integrand.risk(power)) for power in range(2, order + 1, 2)}


def _is_round(M: Homogeneous) -> bool:
    return bool(
        M._blocks and M._space.sizes[1] == 1 and not M._space.symmetry and M._blocks.entries
    )


def _highest_order(M: Homogeneous) -> int:
    """Return that order in the arithmetic of the orbit's other closed forms."""
    blocks, space = M._blocks, M._space
    if blocks is None:
        return _up_to(_BY_WORDS, M.dim)
    if _is_round(M):
        return 60
    places = len(blocks.rows) * len(blocks.columns) * (1 if space.conjugates else 2)
    if not is_short(space, blocks):
        return 6 if places <= 25 else 4 if len(blocks.entries) <= 8 else 2
    if M._special:
        return 6 if space.symmetry else 8
    return 10 if places <= 4 and (0, 1) not in blocks.entries else 8


def check_order(order: Any) -> int:
    """Return an order, which must be even and positive, as an int."""
    order = whole_number(order, "order", MAX_ORDER, least=2)
    if order % 2:
        raise SymgeoError(f"order must be an even number from 2 up, not {order}", argument="order")
    return order
