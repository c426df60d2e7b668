"""The risk of the nearest point on an orbit, and how far each orbit can be taken."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import sympy

from symgeo._core import Space, stored_in
from symgeo.errors import LimitExceeded, SymgeoError, brief, whole_number
from symgeo.formula import Expansion, RationalFunctions
from symgeo.manifolds import Blocks, is_short
from symgeo.manifolds.interface import GroupAction, Submanifold, as_embedded
from symgeo.risk.symbolic import stored
from symgeo.risk.symbolic.jacobi_fields import Integrand
from symgeo.risk.symbolic.spheres import sphere_risk

MAX_ORDER = 1000
"""No orbit gets this far: each has its own limit below."""
_BY_WORDS = (1, 20), (2, 12), (3, 8), (10, 6), (20, 4)
_BY_POLYNOMIALS = (1, 60), (2, 36), (3, 20), (4, 14), (5, 12), (6, 10), (10, 8), (15, 6), (36, 4)
"""Up to each dimension, the order that takes seconds rather than minutes."""


@stored_in("symgeo")
class ProjectionRisk(Expansion):
    """The risk of the nearest point, which from ε⁶ on may exceed the Bayes risk."""


def projection_risk(M: Submanifold, order: int = 4) -> Expansion:
    """Return the mean squared distance from the truth to the point nearest the observation.

    >>> import symgeo as sg
    >>> projection_risk(sg.SO(3), order=8)
    3·ε² + 7/4·ε⁴ + 283/96·ε⁶ + 1035/128·ε⁸ + o(ε⁸)
    """
    order = check_order(order)
    if not (as_embedded(M) and (action := M.group_action)):
        raise SymgeoError(f"M must be an orbit, such as Sphere(3), not {brief(M)}")
    terms, name = projection_terms(M, action, order), "projection_risk"
    return ProjectionRisk(terms, order, name, conditions=M.conditions, symbols=M.free_symbols)


def projection_terms(M: Submanifold, action: GroupAction, order: int) -> dict[int, Any]:
    """Return the coefficients by power, or raise at once if they would take minutes."""
    own = _highest_order(M, action)
    if order > (limit := max(own, _up_to(_BY_POLYNOMIALS, M.dim) if action.is_rational else 2)):
        raise LimitExceeded(
            f"order {order} is past the limit of {limit} for {M!r}", argument="order"
        )
    if action.blocks and _is_sphere(M.backend.space, action.blocks):
        return sphere_risk(M.dim, action.blocks.entries[0, 0], order)
    if order == 6 and (known := stored.sixth_order(M)) is not None:
        return _integrated(action.geometry, 4) | {6: in_lowest_terms(action, known)}
    if order > own or (not action.blocks and action.is_rational):
        return _integrated(action.polynomial_geometry, order)
    return _integrated(action.geometry, order)


def _up_to(table: tuple[tuple[int, int], ...], dim: int) -> int:
    return next((order for most, order in table if dim <= most), 2)


def in_lowest_terms(action: GroupAction, expr: sympy.Expr) -> sympy.Expr:
    """Factor an expression, unless a long symbolic spectrum would make one fraction enormous."""
    values = action.blocks.entries.values() if action.blocks else ()
    if expr.has(sympy.Float) or (len(values) > 2 and any(x.free_symbols for x in values)):
        return expr
    field = RationalFunctions([expr])
    return field.to_sympy(field(expr))


@lru_cache(maxsize=8)
def _integrated(geometry: Any, order: int) -> dict[int, Any]:
    integrand = Integrand(geometry, order - 2)
    return {power: geometry.to_sympy(integrand.risk(power)) for power in range(2, order + 1, 2)}


def _is_sphere(space: Space, blocks: Blocks) -> bool:
    return bool(space.sizes[1] == 1 and not space.symmetry and blocks.entries)


def _highest_order(M: Submanifold, action: GroupAction) -> int:
    """Return the highest order that takes seconds in the arithmetic of ``action.geometry``.

    The work grows with the number of blocks in a tangent vector, here ``places``.
    """
    blocks, space = action.blocks, M.backend.space
    if blocks is None:
        return _up_to(_BY_WORDS, M.dim)
    if _is_sphere(space, blocks):
        return 60
    places = len(blocks.rows) * len(blocks.columns) * (1 if space.conjugates else 2)
    if not is_short(space, blocks):
        return 6 if places <= 25 else 4 if len(blocks.entries) <= 8 else 2
    if action.special:
        return 6 if space.symmetry else 8
    return 10 if places <= 4 and (0, 1) not in blocks.entries else 8


def check_order(order: Any) -> int:
    """Return an order, which must be even and positive, as an int."""
    order = whole_number(order, "order", MAX_ORDER, least=2)
    if order % 2:
        raise SymgeoError(f"order must be an even number from 2 up, not {order}", argument="order")
    return order
