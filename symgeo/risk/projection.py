"""The risk of the nearest point on an orbit, and how far each orbit can be taken."""

from __future__ import annotations

from functools import lru_cache

import sympy

from symgeo._core import Space, stored_in
from symgeo.errors import LimitExceeded, SymgeoError, brief, whole_number
from symgeo.formula import Expansion, RationalFunctions
from symgeo.manifolds import Blocks, is_short
from symgeo.manifolds.interface import GroupAction, Submanifold, as_embedded
from symgeo.risk.symbolic import stored
from symgeo.risk.symbolic.jacobi_fields import ExactGeometry, RiskIntegrand
from symgeo.risk.symbolic.spheres import sphere_risk

MAX_ORDER = 1000
"""No orbit gets this far: each has its own limit in `_general_limit` or `POLYNOMIAL_LIMITS`."""

# The work grows exponentially with the order. Each limit below is the highest order that takes
# seconds rather than minutes. They are policy, not mathematics, and docs/risk.md lists them.
SPHERE_LIMIT = 60
POLYNOMIAL_LIMITS = {1: 60, 2: 36, 3: 20, 4: 14, 5: 12, 6: 10, 10: 8, 15: 6, 36: 4}
"""Up to each dimension, the limit of an orbit with rational numbers, in FLINT's polynomials."""
GENERATOR_LIMITS = {1: 20, 2: 12, 3: 8, 10: 6, 20: 4}
"""Up to each dimension, the limit of any other orbit that is known only by its generators."""
FEWEST_BLOCKS, FEW_BLOCKS = 4, 25
"""The blocks in a tangent vector of a Grassmannian, and in one with five distinct eigenvalues."""
FEW_VALUES = 8
"""The most distinct eigenvalues or singular values with which the coefficient of ε⁴ is quick."""


@stored_in("symgeo")
class ProjectionRisk(Expansion):
    """The risk of the nearest point, as `projection_risk` returns it. It is an `Expansion`.

    From ε⁶ on it may exceed the Bayes risk. Given as a claim, it makes `verify_risk` measure the
    nearest point rather than the Bayes estimator.

    Attributes
    ----------
    order : int
        The highest power of ε that is known.
    """


def projection_risk(M: Submanifold, order: int = 4) -> ProjectionRisk:
    """Return the mean squared distance from the truth to the point nearest the observation.

    The risk is a Gaussian integral over the tangent space, whose integrand is expanded in ε along
    geodesics and their Jacobi fields. It equals `bayes_risk` through ε⁴, by another derivation.

    Parameters
    ----------
    M : Manifold
        An orbit, whose sizes may be symbols.
    order : int, default 4
        The highest power of ε, which is even.

    Returns
    -------
    ProjectionRisk
        An `Expansion` with exact coefficients.

    Raises
    ------
    LimitExceeded
        At once, if the order would take minutes. The limit is 60 for a sphere, and 10 for a
        Stiefel manifold or a Grassmannian.
    SymgeoError
        If ``M`` is no orbit.

    Examples
    --------
    >>> projection_risk(sg.SO(3), order=8)
    3·ε² + 7/4·ε⁴ + 283/96·ε⁶ + 1035/128·ε⁸ + o(ε⁸)
    """
    order = read_order(order)
    if not (as_embedded(M) and (action := M.group_action)):
        raise SymgeoError(f"M must be an orbit, such as Sphere(3), not {brief(M)}", argument="M")
    terms, name = projection_terms(M, action, order), "projection_risk"
    return ProjectionRisk(terms, order, name, conditions=M.conditions, symbols=M.free_symbols)


def projection_terms(M: Submanifold, action: GroupAction, order: int) -> dict[int, sympy.Expr]:
    """Return the coefficients by power, or raise at once if they would take minutes."""
    general = _general_limit(M, action)
    if order > (limit := max(general, _up_to(POLYNOMIAL_LIMITS, M) if action.is_rational else 2)):
        reason = f"order {order} is past the limit of {limit} for {M!r}"
        raise LimitExceeded(reason, argument="order")
    if action.blocks and _is_sphere(M.backend.space, action.blocks):
        return sphere_risk(M.dim, action.blocks.entries[0, 0], order)
    if order == 6 and (known := stored.sixth_order(M)) is not None:
        return _integrated(action.geometry, 4) | {6: in_lowest_terms(action, known)}
    if order > general or (not action.blocks and action.is_rational):
        return _integrated(action.polynomial_geometry, order)
    return _integrated(action.geometry, order)


def _up_to(limits: dict[int, int], M: Submanifold) -> int:
    return next((order for most, order in limits.items() if M.dim <= most), 2)


def in_lowest_terms(action: GroupAction, expr: sympy.Expr) -> sympy.Expr:
    """Factor an expression, unless a long symbolic spectrum would make one fraction enormous."""
    values = action.blocks.entries.values() if action.blocks else ()
    if expr.has(sympy.Float) or (len(values) > 2 and any(x.free_symbols for x in values)):
        return expr
    field = RationalFunctions([expr])
    return field.to_sympy(field(expr))


@lru_cache(maxsize=8)
def _integrated(geometry: ExactGeometry, order: int) -> dict[int, sympy.Expr]:
    integrand = RiskIntegrand(geometry, order - 2)
    return {power: geometry.to_sympy(integrand.risk(power)) for power in range(2, order + 1, 2)}


def _is_sphere(space: Space, blocks: Blocks) -> bool:
    return bool(space.sizes[1] == 1 and not space.symmetry and blocks.entries)


def _general_limit(M: Submanifold, action: GroupAction) -> int:
    """Return the highest order that takes seconds in the arithmetic of ``action.geometry``."""
    blocks, space = action.blocks, M.backend.space
    if blocks is None:
        return _up_to(GENERATOR_LIMITS, M)
    if _is_sphere(space, blocks):
        return SPHERE_LIMIT
    # The work grows with the number of blocks in a tangent vector.
    count = len(blocks.rows) * len(blocks.columns) * (1 if space.conjugates else 2)
    if not is_short(space, blocks):
        return 6 if count <= FEW_BLOCKS else 4 if len(blocks.entries) <= FEW_VALUES else 2
    if action.special:  # QuaternionicStructures, or else SU.
        return 6 if space.symmetry else 8
    diagonal = (0, 1) not in blocks.entries
    return 10 if count <= FEWEST_BLOCKS and diagonal else 8


def read_order(order: int) -> int:
    """Return an order, which must be even and positive, as an int."""
    order = whole_number(order, "order", MAX_ORDER, least=2)
    if order % 2:
        raise SymgeoError(f"order must be an even number from 2 up, not {order}", argument="order")
    return order
