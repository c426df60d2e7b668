"""Complex and quaternionic structures (Butler and Levit, §2.3.7 and Remark 2.8)."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
import sympy

from symgeo._algebra.precision import Context
from symgeo._algebra.space import Field, Space, Symmetry
from symgeo.manifolds.exact.blocks import Blocks
from symgeo.manifolds.families.base_points import base_point
from symgeo.manifolds.numeric.oriented import PfaffianModel, SpecialModel
from symgeo.manifolds.numeric.spectra import SingularModel
from symgeo.manifolds.orbit import Homogeneous


class _Structures(Homogeneous):
    _kind: ClassVar[tuple[Field, Symmetry, type[SingularModel]]]

    def __init__(self, n: Any) -> None:
        n = self._size(n, "n")
        self._record(n)
        self._space = Space(2 * n, 2 * n, *self._kind[:2])
        self._blocks = Blocks.symplectic(sympy.S(n))

    def _build_model(self, ctx: Context) -> SingularModel:
        (n,) = self._arguments
        signs = base_point(self._space, [1, -1], [n, n], ctx)
        return self._kind[2](self._space, np.roll(signs, n, axis=1), abs(signs[0].diagonal()))


class ComplexStructures(_Structures):
    """SO(2n)/U(n): the real skew orthogonal matrices with the Pfaffian of [[0, −I], [I, 0]].

    >>> ComplexStructures(sympy.Symbol("n")).second_fundamental_form
    X·(U·V + V·U)/2
    """

    _kind = "real", "skew-hermitian", PfaffianModel


class QuaternionicStructures(_Structures):
    """SU(2n)/Sp(n): the complex skew unitary matrices with the Pfaffian of [[0, −I], [I, 0]].

    >>> QuaternionicStructures(2).scalar_curvature
    5
    """

    _kind = "complex", "skew", SpecialModel
    _special = True
