"""Stiefel manifolds (Butler and Levit, §2.3.2)."""

from __future__ import annotations

import numpy as np
import sympy

from symgeo._core import UNITS, Array, Context, Field, Space, one_of, precision, stored_in
from symgeo.errors import SymgeoError
from symgeo.formula import Exact, Exacts, frozen, unified_array
from symgeo.manifolds.orbits.base_points import numerical_point
from symgeo.manifolds.orbits.generated_action import GeneratedAction
from symgeo.manifolds.orbits.group_action import ClassicalGroup
from symgeo.manifolds.orbits.homogeneous import Homogeneous
from symgeo.manifolds.orbits.numeric.polar_factor import StiefelModel


@stored_in("symgeo")
class Stiefel(Homogeneous):
    """The orthonormal frames: the n×k matrices with x*x = I, under the Euclidean metric.

    The nearest point to a matrix is its polar factor (Butler and Levit 2009, §2.3.2). Geodesics
    follow Lippert's closed form, as reported by Edelman, Arias and Smith (1998, §2.2.2). The
    logarithm has in general none, and is found by shooting.

    Parameters
    ----------
    n : int or sympy.Expr
        The number of rows.
    k : int or sympy.Expr
        The number of orthonormal columns.
    field : {"real", "complex", "quaternion"}
        The kind of entry. Quaternions add a last axis of length 4 to a point.

    Raises
    ------
    SymgeoError
        Unless n and k are whole numbers, with k from 1 to n.

    Examples
    --------
    >>> n, k = sympy.symbols("n k", positive=True, integer=True)
    >>> Stiefel(n, k).second_fundamental_form
    -X·(Uᵀ·V + Vᵀ·U)/2
    """

    _model = StiefelModel

    def __init__(self, n: Exact, k: Exact, field: Field = "real") -> None:
        n, k = self._sizes(n, k)
        self._declare(Space(n, k, one_of(field, "field", UNITS)), [1], [k])
        self._record(n, k, **({} if field == "real" else {"field": field}))


@stored_in("symgeo")
class ScaledStiefel(Homogeneous):
    """The real n×k matrices with xᵀx = τ²: frames whose lengths and angles are fixed.

    The nearest point to x is polar(xτ)·τ, which corrects (24) of Butler and Levit (2009).

    Parameters
    ----------
    n : int or sympy.Expr
        The number of rows. It must be a number unless τ is diagonal.
    scales : array_like, shape (k,) or (k, k)
        The diagonal of τ, or τ itself. The entries may be SymPy expressions.

    Raises
    ------
    SymgeoError
        If τ is not symmetric and positive definite, or k exceeds n.

    Examples
    --------
    >>> ScaledStiefel(3, [2, 1]).scalar_curvature
    2/5
    """

    def __init__(self, n: Exact, scales: Exacts) -> None:
        tau = unified_array(scales, "scales")[0]
        if isinstance(scales, sympy.MatrixBase) and 1 in tau.shape:
            tau = tau.ravel()
        if tau.ndim == 2 and tau.shape[0] == tau.shape[1] and sympy.Matrix(tau).is_diagonal():
            tau = tau.diagonal()
        if tau.shape not in (tau.shape[:1], tau.shape[:1] * 2) or not tau.ndim:
            reason = f"scales must be a list or a square matrix, not of shape {tau.shape}"
            raise SymgeoError(reason, argument="scales")
        n, k = self._sizes(n, len(tau))
        self._record(n, frozen(tau))
        if tau.ndim == 1:
            values = [self._positive(value, "scales") for value in tau]
            self._tau = np.diag(values)
            self._declare(Space(n, k), values, [1] * k)
            return
        self._space = Space(n, k)
        self._tau, matrix = tau, sympy.Matrix(k, k, [self._real(x, "scales") for x in tau.flat])
        if isinstance(n, sympy.Expr):
            raise SymgeoError("n must be a number where scales is not diagonal", argument="n")
        if not matrix.free_symbols:
            # A matrix from eigh or sqrtm is symmetric only to rounding.
            skew = abs(precision.read(matrix - matrix.T, "scales")).max()
            if skew <= 1e-14 * abs(precision.read(matrix, "scales")).max():
                self._tau, matrix = (tau + tau.T) / 2, (matrix + matrix.T) / 2
        if not matrix.is_symmetric():
            raise SymgeoError("ScaledStiefel: scales must be a symmetric matrix", argument="scales")
        for size in range(1, k + 1):
            self._require(matrix[:size, :size].det(), ">", 0, "scales must be positive definite")
        self._action = GeneratedAction(self.backend, ClassicalGroup(n, "real"), self._point)

    def _point(self) -> Array:
        rows, columns = self._space.sizes
        return np.vstack([self._tau, np.zeros((rows - columns, columns), dtype=int)])

    def _build_model(self, ctx: Context) -> StiefelModel:
        return StiefelModel(self._space, numerical_point(self._space, self._point(), ctx))
