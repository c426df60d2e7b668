"""The orbit of any compact group, from its generators (Butler and Levit, §2)."""

from __future__ import annotations

import sympy

from symgeo._core import Array, Context, Field, Space, precision, stored_in
from symgeo.errors import SymgeoError, require
from symgeo.formula import Exacts, at_random_values, exact_array, frozen, unified_array
from symgeo.manifolds.model import Model
from symgeo.manifolds.orbits.generated_action import GeneratedAction
from symgeo.manifolds.orbits.homogeneous import Homogeneous
from symgeo.manifolds.orbits.numeric.nearest_search import GeneratedModel


@stored_in("symgeo")
class Orbit(Homogeneous):
    """The orbit of a vector or a matrix under the connected group that skew matrices generate.

    This is the general case of Butler and Levit (2009), §2, for a group that no family covers.
    Exact entries give exact formulas, and floats of more than ten digits give floats. Nearest
    points come from a search.

    Parameters
    ----------
    generators : array_like, shape (count, n, n)
        Real skew or complex skew-Hermitian matrices of numbers, which multiply the point from the
        left. They need not be closed under the bracket.
    point : array_like, shape (n,) or (n, k)
        One point of the orbit. It may hold symbols, which stand for real numbers.

    Raises
    ------
    LimitExceeded
        Past 64 rows, 1024 real entries of a point, or a group of dimension 200.
    SymgeoError
        If the generators are not skew, or their group is not compact.

    Examples
    --------
    >>> turn = [[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 0, -2], [0, 0, 2, 0]]
    >>> Orbit([turn], [1, 0, 1, 0]).second_fundamental_form_norm2
    17/25
    """

    _action: GeneratedAction

    def __init__(self, generators: Exacts, point: Exacts) -> None:
        given, rounded = exact_array(generators, "generators")
        start, point_rounded = unified_array(point, "point")
        if given.ndim != 3 or given.shape[1] != given.shape[2]:
            reason = f"generators must be a list of square matrices, not of shape {given.shape}"
            raise SymgeoError(reason, argument="generators")
        if start.ndim not in (1, 2) or len(start) != given.shape[1]:
            raise SymgeoError(
                f"point must be a vector or a matrix with {given.shape[1]} rows, as the generators "
                f"have, not of shape {start.shape}",
                argument="point",
            )
        if sympy.Tuple(*set(given.flat)).free_symbols:
            reason = "generators must hold numbers; only the point may hold symbols"
            raise SymgeoError(reason, argument="generators")
        self._record(frozen(given, rounded), frozen(start, point_rounded))
        imaginary = any(entry.has(sympy.I) for entry in {*given.flat, *start.flat})
        field: Field = "complex" if imaginary else "real"
        self._space = Space(len(start), start.shape[1] if start.ndim == 2 else None, field)
        require_skew(given, "generators", "are not skew", rounded)
        start = start.reshape(self._space.sizes)
        self._action = GeneratedAction(self.backend, given, lambda: start, rounded or point_rounded)
        self._action.algebra.diameter  # noqa: B018  This raises unless the group is compact.

    def _build_model(self, ctx: Context) -> Model:
        return GeneratedModel(self._action.algebra, ctx)


def require_skew(matrices: Array, name: str, complaint: str, rounded: bool) -> None:
    """Raise unless exact matrices are skew-Hermitian, to rounding if they came from floats."""
    numbers = precision.read(at_random_values(matrices), name)
    defect = abs(numbers + numbers.mT.conj()).max(axis=(-2, -1))
    tolerance = (1e-12 if rounded else 1e-15) * abs(numbers).max(axis=(-2, -1))
    message = f"{name} {complaint}: a + a* has an entry of size {{:.3g}}".format
    require(defect <= tolerance, defect.shape, lambda i: message(defect.flat[i]), argument=name)
