"""Grassmannians and flag manifolds (Butler and Levit, §2.3.3 and Remark 2.4)."""

from __future__ import annotations

from typing import Any

import sympy

from symgeo._core import Context, Field, Space, stored_in
from symgeo.errors import SymgeoError
from symgeo.formula import read_list
from symgeo.manifolds.orbits.base_points import base_point, spectrum
from symgeo.manifolds.orbits.homogeneous import Homogeneous, checked_field
from symgeo.manifolds.orbits.numeric.spectra import EigenModel
from symgeo.manifolds.orbits.symbolic.blocks import Blocks
from symgeo.manifolds.orbits.unitary_action import UnitaryAction


class _Hermitian(Homogeneous):
    _action: UnitaryAction

    def _declare(self, values: list[Any], counts: list[Any], field: Field) -> dict[str, Any]:
        n = sympy.expand(sum(counts))
        n = int(n) if n.is_Integer else n
        self._space = Space(n, n, checked_field(field), "hermitian")
        self._action = UnitaryAction(self.backend, Blocks.diagonal(self._space, values, counts))
        self._diagonal = values, counts
        return {} if field == "real" else {"field": field}

    def _build_model(self, ctx: Context) -> EigenModel:
        base = base_point(self._space, *self._diagonal, ctx)
        return EigenModel(self._space, base, spectrum(base, self._action.blocks))


@stored_in("symgeo")
class Isospectral(_Hermitian):
    """The Hermitian matrices with given eigenvalues: a flag manifold.

    Eigenvalues and multiplicities may both be symbols. Distinct symbols mean distinct values.

    >>> a, b, m = sympy.symbols("a b m")
    >>> Isospectral([a, b], [m, 1]).scalar_curvature
    m·(m - 1)/(2·(a - b)²)
    """

    def __init__(self, eigenvalues: Any, multiplicities: Any = None, field: Field = "real") -> None:
        values = [
            self._real(value, "each eigenvalue") for value in read_list(eigenvalues, "eigenvalues")
        ]
        values = self._distinct(values, "eigenvalues")
        counts = (
            [1] * len(values)
            if multiplicities is None
            else read_list(multiplicities, "multiplicities")
        )
        counts = [self._size(count, "each multiplicity") for count in counts]
        if len(counts) != len(values):
            raise SymgeoError(
                f"there are {len(values)} eigenvalues but {len(counts)} multiplicities"
            )
        given = [values] if multiplicities is None else [values, counts]
        self._record(*map(tuple, given), **self._declare(values, counts, field))


@stored_in("symgeo")
class Grassmannian(_Hermitian):
    """The k-planes in n-space, as the n×n orthogonal projectors of rank k.

    Distance is √2 times the norm of the principal angles.

    >>> n, k = sympy.symbols("n k", positive=True, integer=True)
    >>> Grassmannian(n, k).ricci
    (n - 2)·tr(U·V)/2
    """

    def __init__(self, n: Any, k: Any, field: Field = "real") -> None:
        n, k = self._sizes(n, k, least=0)
        self._record(n, k, **self._declare([1, 0], [k, n - k], field))
