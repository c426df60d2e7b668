"""Fixed singular values (Butler and Levit, §2.3.4 to §2.3.6 and Remarks 2.5 to 2.7)."""

from __future__ import annotations

from typing import Any

import numpy as np
import sympy

from symgeo._core import Context, Field, Space, precision, stored_in
from symgeo.errors import SymgeoError, whole_number
from symgeo.formula import exact, read_list
from symgeo.manifolds.orbits.base_points import base_point, spectrum
from symgeo.manifolds.orbits.homogeneous import Homogeneous, checked_field
from symgeo.manifolds.orbits.numeric.spectra import TIE_WIDTH, SingularModel
from symgeo.manifolds.orbits.symbolic.blocks import Blocks
from symgeo.manifolds.orbits.unitary_action import UnitaryAction


class _Singular(Homogeneous):
    _action: UnitaryAction
    _two_sided = False

    def _values(self, values: Any) -> list[sympy.Expr]:
        checked = [
            self._real(value, "each singular value") for value in read_list(values, "values")
        ]
        for value in checked:
            if value.free_symbols:
                self._positive(value, f"the singular value {value}")
            else:
                message = f"singular values must not be negative, but one is {value}"
                self._require(value, ">=", 0, message)
        return self._distinct(checked, "singular values")

    def _declare(self, space: Space, values: list[Any], counts: list[Any]) -> None:
        self._space, self._diagonal = space, (values, counts)
        blocks = Blocks.diagonal(space, values, counts)
        self._action = UnitaryAction(self.backend, blocks, two_sided=self._two_sided)

    def _build_model(self, ctx: Context) -> SingularModel:
        base = base_point(self._space, *self._diagonal, ctx)
        return SingularModel(self._space, base, spectrum(base, self._action.blocks)[::-1])


@stored_in("symgeo")
class SingularValueOrbit(_Singular):
    """The real n×k matrices with given singular values. Values that are left out are zero.

    >>> SingularValueOrbit(2, 3, [2, 1]).second_fundamental_form_norm2
    125/36
    """

    _two_sided = True

    def __init__(self, n: Any, k: Any, values: Any) -> None:
        n, k, values = self._size(n, "n"), self._size(k, "k"), self._values(values)
        for size in (n, k):
            message = f"a {n}×{k} matrix cannot have {len(values)} singular values"
            self._require(size, ">=", len(values), message)
        self._record(n, k, tuple(values))
        self._declare(Space(n, k), values, [1] * len(values))

    @classmethod
    def nearest(cls, x: Any, rank: int) -> SingularValueOrbit:
        """Return the orbit of that rank which is nearest to the matrix x (Remark 2.5).

        Projecting x onto it truncates the singular value decomposition.

        >>> SingularValueOrbit.nearest([[3, 0, 0], [0, 1, 0]], rank=1)
        SingularValueOrbit(2, 3, [3])
        """
        shape = precision.read(x, "x").shape
        if len(shape) != 2:
            raise SymgeoError(f"x must be one matrix, not of shape {shape}")
        rank = whole_number(exact(rank, "rank"), "rank", min(shape))
        values = np.linalg.svd(Space(*shape).read(x, "x")[0][0], compute_uv=False)[:rank]
        if values[-1] <= TIE_WIDTH * precision.EPSILON * values[0]:
            raise SymgeoError(f"the rank of x is below {rank}, so no orbit of that rank is nearest")
        # Values that differ only by rounding are one value.
        for i in np.flatnonzero(-np.diff(values) <= TIE_WIDTH * precision.EPSILON * values[0]):
            values[i + 1] = values[i]
        return cls(*shape, values)


@stored_in("symgeo")
class TakagiOrbit(_Singular):
    """The complex symmetric matrices g·diag(values)·gᵀ, with g unitary.

    >>> TakagiOrbit([2, 1]).dim
    4
    """

    def __init__(self, values: Any) -> None:
        values = self._values(values)
        self._record(tuple(values))
        n = len(values)
        self._declare(Space(n, n, "complex", "symmetric"), values, [1] * n)


@stored_in("symgeo")
class IsotropicGrassmannian(_Singular):
    """The totally real k-planes in ℂⁿ, as the matrices ggᵀ with g an n×k unitary frame.

    >>> IsotropicGrassmannian(3, 2).scalar_curvature
    7
    """

    def __init__(self, n: Any, k: Any) -> None:
        n, k = self._sizes(n, k)
        self._record(n, k)
        self._declare(Space(n, n, "complex", "symmetric"), [1], [k])


@stored_in("symgeo")
class LagrangianGrassmannian(_Singular):
    """U(n)/O(n) as the symmetric unitary matrices, or over ℍ, Sp(n)/U(n) as the conjugates of i·I.

    >>> LagrangianGrassmannian(sympy.Symbol("n"), field="quaternion").dim
    n*(n + 1)
    """

    def __init__(self, n: Any, field: Field = "complex") -> None:
        n = self._size(n, "n")
        if checked_field(field, ("complex", "quaternion")) == "complex":
            self._record(n)
            self._declare(Space(n, n, "complex", "symmetric"), [1], [n])
            return
        self._record(n, field=field)
        self._space = Space(n, n, field, "skew-hermitian")
        # For even n the orbit holds a real point, and what is derived there is polynomial in n.
        blocks = Blocks.symplectic(sympy.S(n) / 2)
        self._action = UnitaryAction(
            self.backend, blocks, point=lambda: np.diag([sympy.I, -sympy.I] * n)
        )

    def _build_model(self, ctx: Context) -> SingularModel:
        if self._space.field == "complex":
            return super()._build_model(ctx)
        base = precision.read(self._action.point, "the base point", ctx)
        return SingularModel(self._space, base[None], abs(base.diagonal()))
