"""The orbit of any compact group, from its generators (Butler and Levit, §2)."""

from __future__ import annotations

from typing import Any

import sympy

from symgeo._core import Array, Context, Field, Space, precision, stored_in
from symgeo.errors import SymgeoError, require
from symgeo.formula import at_random_values, exact_array, frozen, unified_array
from symgeo.manifolds.model import Model
from symgeo.manifolds.orbits.generated_action import GeneratedAction
from symgeo.manifolds.orbits.homogeneous import Homogeneous
from symgeo.manifolds.orbits.lie_algebra import LieAlgebraAction
from symgeo.manifolds.orbits.numeric.generated_model import GeneratedModel


@stored_in("symgeo")
class Orbit(Homogeneous):
    """The orbit of a vector or a matrix under the connected group that skew matrices generate.

    The generators are real skew or complex skew-Hermitian, and multiply the point from the left.
    They need not be closed under the bracket. The point may hold symbols. Exact entries give
    exact formulas; floats of more than ten digits give floats.

    >>> turn = [[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 0, -2], [0, 0, 2, 0]]
    >>> Orbit([turn], [1, 0, 1, 0]).second_fundamental_form_norm2
    17/25
    """

    _action: GeneratedAction

    def __init__(self, generators: Any, point: Any) -> None:
        (given, rounded), (start, also) = (
            exact_array(generators, "generators"),
            unified_array(point, "point"),
        )
        if given.ndim != 3 or given.shape[1] != given.shape[2]:
            raise SymgeoError(
                f"generators must be a list of square matrices, not of shape {given.shape}"
            )
        if start.ndim not in (1, 2) or len(start) != given.shape[1]:
            raise SymgeoError(
                f"point must be a vector or a matrix with {given.shape[1]} rows, as the generators "
                f"have, not of shape {start.shape}"
            )
        if sympy.Tuple(*set(given.flat)).free_symbols:
            raise SymgeoError("generators must hold numbers; only the point may hold symbols")
        self._record(frozen(given, rounded), frozen(start, also))
        field: Field = (
            "complex" if any(entry.has(sympy.I) for entry in {*given.flat, *start.flat}) else "real"
        )
        self._space = Space(len(start), start.shape[1] if start.ndim == 2 else None, field)
        LieAlgebraAction.check_size(self._space)
        require_skew(given, "generators are not skew", rounded, batch=(len(given),))
        algebra = LieAlgebraAction(
            self._space, given, start.reshape(self._space.sizes), inexact=rounded or also
        )
        algebra.diameter  # noqa: B018  This raises unless the group is compact.
        self._action = GeneratedAction(self.backend, lambda: algebra)

    def _build_model(self, ctx: Context) -> Model:
        return GeneratedModel(self._action.algebra, ctx)


def require_skew(
    matrices: Array, complaint: str, rounded: bool, batch: tuple[int, ...] = ()
) -> None:
    """Raise unless exact matrices are skew-Hermitian, to rounding if they came from floats."""
    numbers = precision.read(at_random_values(matrices), "the matrices")
    defect = abs(numbers + numbers.mT.conj()).max(axis=(1, 2))
    tolerance = (1e-12 if rounded else 1e-15) * abs(numbers).max(axis=(1, 2))
    require(
        defect <= tolerance,
        batch,
        lambda i: f"{complaint}: a + a* has an entry of size {defect[i]:.3g}",
    )
