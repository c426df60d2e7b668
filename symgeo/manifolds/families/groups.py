"""The classical compact groups, as sets of matrices (Butler and Levit, §2.3.9)."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from symgeo._core import Array, Field, Space, stored_in
from symgeo.formula import Exact
from symgeo.manifolds.model import Model
from symgeo.manifolds.orbits.homogeneous import Homogeneous
from symgeo.manifolds.orbits.numeric.oriented import SpecialModel
from symgeo.manifolds.orbits.numeric.polar_factor import RotationModel, StiefelModel


class Group(Homogeneous):
    """A group of n×n unitary matrices over a field, under the metric Re tr(u*v)."""

    _field: ClassVar[Field]
    _special = False
    _model: Callable[[Space, Array], Model] = StiefelModel

    def __init__(self, n: Exact) -> None:
        n = self._size(n, "n")
        self._record(n)
        self._declare(Space(n, n, self._field), [1], [n], special=self._special, is_group=True)


@stored_in("symgeo")
class O(Group):
    """The orthogonal group: the real n×n matrices with xᵀx = I.

    Rotations and reflections form two components, an infinite distance apart. The nearest point to
    a matrix is its polar factor.

    The metric is Re tr(u*v), and exp(p, v) is p·expm(p*v) (Butler and Levit 2009, §2.3.9).

    Parameters
    ----------
    n : int or sympy.Expr
        The number of rows and of columns.

    Raises
    ------
    SymgeoError
        If n is not a positive whole number.

    Examples
    --------
    >>> O(2).dist([[1, 0], [0, 1]], [[1, 0], [0, -1]])
    inf
    """

    _field = "real"


@stored_in("symgeo")
class SO(Group):
    """The rotation group: the real n×n matrices with xᵀx = I and determinant one.

    A rotation by the angle t lies at distance √2·t from the identity. The nearest point to a matrix
    is its polar factor, with the weakest singular direction reversed if the determinant is
    negative.

    The metric is Re tr(u*v), and exp(p, v) is p·expm(p*v) (Butler and Levit 2009, §2.3.9).

    Parameters
    ----------
    n : int or sympy.Expr
        The number of rows and of columns.

    Raises
    ------
    SymgeoError
        If n is not a positive whole number.

    Examples
    --------
    >>> SO(3).scalar_curvature
    3/4
    """

    _field = "real"
    _model = RotationModel


@stored_in("symgeo")
class U(Group):
    """The unitary group: the complex n×n matrices with x*x = I.

    The metric is Re tr(u*v), and exp(p, v) is p·expm(p*v) (Butler and Levit 2009, §2.3.9).

    Parameters
    ----------
    n : int or sympy.Expr
        The number of rows and of columns.

    Raises
    ------
    SymgeoError
        If n is not a positive whole number.

    Examples
    --------
    >>> U(2).scalar_curvature
    3
    """

    _field = "complex"


@stored_in("symgeo")
class SU(Group):
    """The special unitary group: the complex n×n matrices with x*x = I and determinant one.

    The nearest point to a matrix turns each of its singular directions by a phase of its own.

    The metric is Re tr(u*v), and exp(p, v) is p·expm(p*v) (Butler and Levit 2009, §2.3.9).

    Parameters
    ----------
    n : int or sympy.Expr
        The number of rows and of columns.

    Raises
    ------
    SymgeoError
        If n is not a positive whole number.

    Examples
    --------
    >>> SU(sympy.Symbol("n")).tension
    -(n - 1)·(n + 1)·X/n
    """

    _field = "complex"
    _special = True
    _model = SpecialModel


@stored_in("symgeo")
class Sp(Group):
    """The compact symplectic group: the quaternion n×n matrices with x*x = I.

    Points have shape (n, n, 4), with the parts of 1, i, j and k along the last axis.

    The metric is Re tr(u*v), and exp(p, v) is p·expm(p*v) (Butler and Levit 2009, §2.3.9).

    Parameters
    ----------
    n : int or sympy.Expr
        The number of rows and of columns.

    Raises
    ------
    SymgeoError
        If n is not a positive whole number.

    Examples
    --------
    >>> Sp(2).dim
    10
    """

    _field = "quaternion"
