"""Complex and quaternionic structures (Butler and Levit, §2.3.7 and Remark 2.8)."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
import sympy

from symgeo._core import Context, Field, Space, Symmetry, stored_in
from symgeo.manifolds.orbits.base_points import base_point
from symgeo.manifolds.orbits.homogeneous import Homogeneous
from symgeo.manifolds.orbits.numeric.oriented import PfaffianModel, SpecialModel
from symgeo.manifolds.orbits.numeric.spectra import SingularModel
from symgeo.manifolds.orbits.symbolic.blocks import Blocks
from symgeo.manifolds.orbits.unitary_action import UnitaryAction


class _Structures(Homogeneous):
    _kind: ClassVar[tuple[Field, Symmetry, type[SingularModel]]]
    _special = False

    def __init__(self, n: Any) -> None:
        n = self._size(n, "n")
        self._record(n)
        self._space = Space(2 * n, 2 * n, *self._kind[:2])
        blocks = Blocks.symplectic(sympy.S(n))
        self._action = UnitaryAction(self.backend, blocks, special=self._special)

    def _build_model(self, ctx: Context) -> SingularModel:
        (n,) = self.arguments
        signs = base_point(self._space, [1, -1], [n, n], ctx)
        return self._kind[2](self._space, np.roll(signs, n, axis=1), abs(signs[0].diagonal()))


@stored_in("symgeo")
class ComplexStructures(_Structures):
    """SO(2n)/U(n): the real skew orthogonal matrices with the Pfaffian of [[0, −I], [I, 0]].

    >>> ComplexStructures(sympy.Symbol("n")).second_fundamental_form
    X·(U·V + V·U)/2
    """

    _kind = "real", "skew-hermitian", PfaffianModel


@stored_in("symgeo")
class QuaternionicStructures(_Structures):
    """SU(2n)/Sp(n): the complex skew unitary matrices with the Pfaffian of [[0, −I], [I, 0]].

    >>> QuaternionicStructures(2).scalar_curvature
    5
    """

    _kind = "complex", "skew", SpecialModel
    _special = True
