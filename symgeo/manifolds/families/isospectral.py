"""Grassmannians and flag manifolds (Butler and Levit, §2.3.3 and Remark 2.4)."""

from __future__ import annotations

from typing import Any

import sympy

from symgeo._core import UNITS, Field, Space, one_of, stored_in
from symgeo.errors import SymgeoError
from symgeo.formula import Exact, Exacts, read_list
from symgeo.manifolds.orbits.homogeneous import Homogeneous
from symgeo.manifolds.orbits.numeric.spectra import EigenModel


class _Hermitian(Homogeneous):
    _model = EigenModel

    def _declare_spectrum(self, values: list[Any], counts: list[Any], field: Field) -> None:
        n = sympy.expand(sum(counts))
        n = int(n) if n.is_Integer else n
        self._declare(Space(n, n, one_of(field, "field", UNITS), "hermitian"), values, counts)


@stored_in("symgeo")
class Isospectral(_Hermitian):
    """The Hermitian matrices with given eigenvalues: a flag manifold.

    Points are n×n, where n is the sum of the multiplicities. The nearest point to x has the
    eigenvectors of x, in the same order (Butler and Levit 2009, §2.3.3 and Remark 2.4).

    Parameters
    ----------
    eigenvalues : sequence of numbers or sympy.Expr
        Real values. Symbolic ones that are written differently are taken to differ.
    multiplicities : sequence of int or sympy.Expr, optional
        How often each eigenvalue occurs. By default each occurs once.
    field : {"real", "complex", "quaternion"}
        The kind of entry. Quaternions add a last axis of length 4 to a point.

    Raises
    ------
    SymgeoError
        If an eigenvalue is not real, or the multiplicities are not as many positive whole numbers.

    Examples
    --------
    >>> a, b, m = sympy.symbols("a b m")
    >>> Isospectral([a, b], [m, 1]).scalar_curvature
    m·(m - 1)/(2·(a - b)²)
    """

    def __init__(
        self, eigenvalues: Exacts, multiplicities: Exacts | None = None, field: Field = "real"
    ) -> None:
        values = [self._real(x, "eigenvalues") for x in read_list(eigenvalues, "eigenvalues")]
        values, counts = self._distinct(values, "eigenvalues"), [1] * len(values)
        if multiplicities is not None:
            given = read_list(multiplicities, "multiplicities")
            counts = [self._size(count, "multiplicities") for count in given]
        if len(counts) != len(values):
            reason = f"there are {len(values)} eigenvalues but {len(counts)} multiplicities"
            raise SymgeoError(reason, argument="multiplicities")
        self._declare_spectrum(values, counts, field)
        arguments = [values] if multiplicities is None else [values, counts]
        self._record(*map(tuple, arguments), **({} if field == "real" else {"field": field}))


@stored_in("symgeo")
class Grassmannian(_Hermitian):
    """The k-planes in n-space, as the n×n orthogonal projectors of rank k.

    Distance is √2 times the norm of the principal angles. The nearest point to x projects on the k
    leading eigenvectors of its Hermitian part (Butler and Levit 2009, §2.3.3).

    Parameters
    ----------
    n : int or sympy.Expr
        The dimension of the space, over the field.
    k : int or sympy.Expr
        The dimension of the planes.
    field : {"real", "complex", "quaternion"}
        The kind of entry. Quaternions add a last axis of length 4 to a point.

    Raises
    ------
    SymgeoError
        Unless n and k are whole numbers, with n positive and k from 0 to n.

    Examples
    --------
    >>> n, k = sympy.symbols("n k", positive=True, integer=True)
    >>> Grassmannian(n, k).ricci
    (n - 2)·tr(U·V)/2
    """

    def __init__(self, n: Exact, k: Exact, field: Field = "real") -> None:
        n, k = self._sizes(n, k, least=0)
        self._declare_spectrum([1, 0], [k, n - k], field)
        self._record(n, k, **({} if field == "real" else {"field": field}))
