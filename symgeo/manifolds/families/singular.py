"""Fixed singular values (Butler and Levit, §2.3.4 to §2.3.6 and Remarks 2.5 to 2.7)."""

from __future__ import annotations

import numpy as np
import sympy

from symgeo._core import Context, Field, Numbers, Space, one_of, precision, stored_in
from symgeo.errors import SymgeoError, whole_number
from symgeo.formula import Exact, Exacts, exact, read_list
from symgeo.manifolds.model import Model
from symgeo.manifolds.orbits.base_points import numerical_point
from symgeo.manifolds.orbits.homogeneous import Homogeneous
from symgeo.manifolds.orbits.numeric.spectra import TIE_WIDTH, SingularModel, merged
from symgeo.manifolds.orbits.symbolic.blocks import Blocks
from symgeo.manifolds.orbits.unitary_action import UnitaryAction


class _Singular(Homogeneous):
    _model = SingularModel

    def _values(self, values: Exacts) -> list[sympy.Expr]:
        checked = [self._real(value, "values") for value in read_list(values, "values")]
        for value in checked:
            if value.free_symbols:
                self._positive(value, f"the singular value {value}")
            else:
                message = f"singular values must not be negative, but one is {value}"
                self._require(value, ">=", 0, message)
        return self._distinct(checked, "singular values")


@stored_in("symgeo")
class SingularValueOrbit(_Singular):
    """The real n×k matrices with given singular values.

    The nearest point to x has the singular vectors of x (Butler and Levit 2009, §2.3.4).

    Parameters
    ----------
    n, k : int or sympy.Expr
        The numbers of rows and of columns.
    values : sequence of numbers or sympy.Expr
        The singular values. Those left out are zero. Symbolic ones are taken to be positive, and
        to differ if they are written differently.

    Raises
    ------
    SymgeoError
        If a value is negative, or there are more values than rows or columns.

    Examples
    --------
    >>> SingularValueOrbit(2, 3, [2, 1]).second_fundamental_form_norm2
    125/36
    """

    def __init__(self, n: Exact, k: Exact, values: Exacts) -> None:
        n, k, values = self._size(n, "n"), self._size(k, "k"), self._values(values)
        for size in (n, k):
            message = f"a {n}×{k} matrix cannot have {len(values)} singular values"
            self._require(size, ">=", len(values), message)
        self._record(n, k, tuple(values))
        self._declare(Space(n, k), values, [1] * len(values), two_sided=True)

    @classmethod
    def nearest(cls, x: Numbers, rank: int) -> SingularValueOrbit:
        """Return the orbit of that rank which is nearest to the matrix x in the Frobenius norm.

        Its values are the largest singular values of x, and projecting x onto it truncates the
        singular value decomposition (Butler and Levit 2009, Remark 2.5).

        Parameters
        ----------
        x : array_like, shape (n, k)
            One real matrix.
        rank : int
            The number of singular values that are kept.

        Returns
        -------
        SingularValueOrbit
            The orbit. Values that differ only by rounding are made equal.

        Raises
        ------
        SymgeoError
            If x is not one real matrix, or has a lower rank.

        Examples
        --------
        >>> SingularValueOrbit.nearest([[3, 0, 0], [0, 1, 0]], rank=1)
        SingularValueOrbit(2, 3, [3])
        """
        shape = precision.read(x, "x").shape
        if len(shape) != 2:
            raise SymgeoError(f"x must be one matrix, not of shape {shape}", argument="x")
        rank = whole_number(exact(rank, "rank"), "rank", min(shape))
        values = np.linalg.svd(Space(*shape).read(x, "x")[0][0], compute_uv=False)[:rank]
        if values[-1] <= TIE_WIDTH * precision.EPSILON * values[0]:
            reason = f"the rank of x is below {rank}, so no orbit of that rank is nearest"
            raise SymgeoError(reason, argument="x")
        return cls(shape[0], shape[1], merged(values, TIE_WIDTH))


@stored_in("symgeo")
class TakagiOrbit(_Singular):
    """The complex symmetric matrices g·diag(values)·gᵀ, with g unitary.

    These are all the complex symmetric matrices with those singular values, by Takagi's
    factorisation (Butler and Levit 2009, §2.3.5).

    Parameters
    ----------
    values : sequence of numbers or sympy.Expr
        The n singular values. Symbolic ones are taken to be positive, and to differ if they are
        written differently.

    Raises
    ------
    SymgeoError
        If a value is negative.

    Examples
    --------
    >>> TakagiOrbit([2, 1]).dim
    4
    """

    def __init__(self, values: Exacts) -> None:
        values = self._values(values)
        self._record(tuple(values))
        n = len(values)
        self._declare(Space(n, n, "complex", "symmetric"), values, [1] * n)


@stored_in("symgeo")
class IsotropicGrassmannian(_Singular):
    """The totally real k-planes in ℂⁿ, as the matrices ggᵀ with g an n×k unitary frame.

    Points are complex symmetric n×n matrices, with k singular values 1 and the rest 0 (Butler and
    Levit 2009, §2.3.6).

    Parameters
    ----------
    n : int or sympy.Expr
        The complex dimension of the space.
    k : int or sympy.Expr
        The real dimension of the planes.

    Raises
    ------
    SymgeoError
        Unless n and k are whole numbers, with k from 1 to n.

    Examples
    --------
    >>> IsotropicGrassmannian(3, 2).scalar_curvature
    7
    """

    def __init__(self, n: Exact, k: Exact) -> None:
        n, k = self._sizes(n, k)
        self._record(n, k)
        self._declare(Space(n, n, "complex", "symmetric"), [1], [k])


@stored_in("symgeo")
class LagrangianGrassmannian(_Singular):
    """The Lagrangian planes: U(n)/O(n), or over the quaternions Sp(n)/U(n).

    The points of the first are the symmetric unitary n×n matrices (Butler and Levit 2009, §2.3.5).
    Those of the second are the conjugates of i·I, of shape (n, n, 4).

    Parameters
    ----------
    n : int or sympy.Expr
        The number of rows and of columns.
    field : {"complex", "quaternion"}
        The kind of entry.

    Raises
    ------
    SymgeoError
        If n is not a positive whole number.

    Examples
    --------
    >>> LagrangianGrassmannian(sympy.Symbol("n"), field="quaternion").dim
    n*(n + 1)
    """

    def __init__(self, n: Exact, field: Field = "complex") -> None:
        n = self._size(n, "n")
        if one_of(field, "field", ("complex", "quaternion")) == "complex":
            self._record(n)
            self._declare(Space(n, n, "complex", "symmetric"), [1], [n])
            return
        self._record(n, field=field)
        self._space = Space(n, n, field, "skew-hermitian")
        # For even n the orbit holds a real point, and what is derived there is polynomial in n.
        blocks = Blocks.symplectic(sympy.S(n) / 2)
        self._action = UnitaryAction(
            self.backend, blocks, point=lambda: np.diag([sympy.I, -sympy.I] * self._space.rows)
        )

    def _build_model(self, ctx: Context) -> Model:
        if self._space.field == "complex":
            return super()._build_model(ctx)
        return SingularModel(self._space, numerical_point(self._space, self._action.point, ctx))
