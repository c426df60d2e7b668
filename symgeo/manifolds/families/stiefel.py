"""Stiefel manifolds (Butler and Levit, §2.3.2)."""

from __future__ import annotations

from typing import Any

import numpy as np
import sympy

from symgeo._core import Context, Field, Space, precision, stored_in
from symgeo.errors import SymgeoError
from symgeo.formula import frozen, unified_array
from symgeo.manifolds.orbits.base_points import base_point, unitary_algebra
from symgeo.manifolds.orbits.generated_action import GeneratedAction
from symgeo.manifolds.orbits.group_action import ClassicalGroup
from symgeo.manifolds.orbits.homogeneous import Homogeneous, checked_field
from symgeo.manifolds.orbits.lie_algebra import LieAlgebraAction
from symgeo.manifolds.orbits.numeric.polar_factor import StiefelModel
from symgeo.manifolds.orbits.symbolic.blocks import Blocks
from symgeo.manifolds.orbits.unitary_action import UnitaryAction


@stored_in("symgeo")
class Stiefel(Homogeneous):
    """The n×k matrices with x*x = I, under the Euclidean metric.

    >>> import sympy
    >>> n, k = sympy.symbols("n k", positive=True, integer=True)
    >>> Stiefel(n, k).second_fundamental_form
    -X·(Uᵀ·V + Vᵀ·U)/2
    """

    def __init__(self, n: Any, k: Any, field: Field = "real") -> None:
        n, k = self._sizes(n, k)
        self._space = Space(n, k, checked_field(field))
        self._record(n, k, **({} if field == "real" else {"field": field}))
        self._action = UnitaryAction(self.backend, Blocks.diagonal(self._space, [1], [k]))

    def _build_model(self, ctx: Context) -> StiefelModel:
        return StiefelModel(self._space, base_point(self._space, [1], [self._space.columns], ctx))


@stored_in("symgeo")
class ScaledStiefel(Homogeneous):
    """The real n×k matrices with xᵀx = τ². ``scales`` is the diagonal of τ, or τ itself.

    The nearest point to x is polar(xτ)·τ, which corrects (24) of Butler and Levit.

    >>> ScaledStiefel(3, [2, 1]).scalar_curvature
    2/5
    """

    def __init__(self, n: Any, scales: Any) -> None:
        tau = unified_array(scales, "scales")[0]
        if isinstance(scales, sympy.MatrixBase) and 1 in tau.shape:
            tau = tau.ravel()
        if tau.ndim == 2 and tau.shape[0] == tau.shape[1] and sympy.Matrix(tau).is_diagonal():
            tau = tau.diagonal()
        if tau.shape not in (tau.shape[:1], tau.shape[:1] * 2) or not tau.ndim:
            raise SymgeoError(f"scales must be a list or a square matrix, not of shape {tau.shape}")
        n, k = self._sizes(n, len(tau))
        self._record(n, frozen(tau))
        self._space = Space(n, k)
        if tau.ndim == 1:
            values = [self._positive(value, "each scale") for value in tau]
            self._tau, blocks = np.diag(values), Blocks.diagonal(self._space, values, [1] * k)
            self._action = UnitaryAction(self.backend, blocks)
            return
        self._tau, matrix = tau, sympy.Matrix(k, k, [self._real(x, "scales") for x in tau.flat])
        if isinstance(n, sympy.Expr):
            raise SymgeoError("n must be a number where scales is not diagonal")
        if not matrix.free_symbols:
            # A matrix from eigh or sqrtm is symmetric only to rounding.
            skew = abs(precision.read(matrix - matrix.T, "scales")).max()
            if skew <= 1e-14 * abs(precision.read(matrix, "scales")).max():
                self._tau, matrix = (tau + tau.T) / 2, (matrix + matrix.T) / 2
        if not matrix.is_symmetric():
            raise SymgeoError("ScaledStiefel: scales must be a symmetric matrix", argument="scales")
        for size in range(1, k + 1):
            self._require(matrix[:size, :size].det(), ">", 0, "scales must be positive definite")
        self._action = GeneratedAction(self.backend, self._algebra, ClassicalGroup(n, "real"))

    def _algebra(self) -> LieAlgebraAction:
        return LieAlgebraAction(self._space, unitary_algebra(self._space.rows, "real"), self._point)

    @property
    def _point(self) -> precision.Array:
        rows, columns = self._space.sizes
        return np.vstack([self._tau, np.zeros((rows - columns, columns), dtype=int)])

    def _build_model(self, ctx: Context) -> StiefelModel:
        return StiefelModel(self._space, precision.read(self._point, "scales", ctx)[None])
