"""Complex and quaternionic structures (Butler and Levit, §2.3.7 and Remark 2.8)."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
import sympy

from symgeo._core import Context, Field, Space, Symmetry, stored_in
from symgeo.formula import Exact
from symgeo.manifolds.model import Model
from symgeo.manifolds.orbits.base_points import base_point
from symgeo.manifolds.orbits.homogeneous import Homogeneous
from symgeo.manifolds.orbits.numeric.oriented import PfaffianModel, SpecialModel
from symgeo.manifolds.orbits.symbolic.blocks import Blocks
from symgeo.manifolds.orbits.unitary_action import UnitaryAction


class _Structures(Homogeneous):
    _kind: ClassVar[tuple[Field, Symmetry]]
    _special = False

    def __init__(self, n: Exact) -> None:
        n = self._size(n, "n")
        self._record(n)
        self._space = Space(2 * n, 2 * n, *self._kind)
        blocks = Blocks.symplectic(sympy.S(n))
        self._action = UnitaryAction(self.backend, blocks, special=self._special)

    def _build_model(self, ctx: Context) -> Model:
        (n,) = self.arguments
        signs = base_point(self._space, [1, -1], [n, n], ctx)
        return self._model(self._space, np.roll(signs, n, axis=1))


@stored_in("symgeo")
class ComplexStructures(_Structures):
    """The complex structures on ℝ²ⁿ of one orientation: SO(2n)/U(n).

    Points are the real, skew, orthogonal 2n×2n matrices with the Pfaffian of [[0, −I], [I, 0]]
    (Butler and Levit 2009, §2.3.7).

    Parameters
    ----------
    n : int or sympy.Expr
        Half the number of rows and of columns.

    Raises
    ------
    SymgeoError
        If n is not a positive whole number.

    Examples
    --------
    >>> ComplexStructures(sympy.Symbol("n")).second_fundamental_form
    X·(U·V + V·U)/2
    """

    _kind = "real", "skew-hermitian"
    _model = PfaffianModel


@stored_in("symgeo")
class QuaternionicStructures(_Structures):
    """The quaternionic structures on ℂ²ⁿ with a fixed Pfaffian: SU(2n)/Sp(n).

    Points are the complex, skew, unitary 2n×2n matrices with the Pfaffian of [[0, −I], [I, 0]]
    (Butler and Levit 2009, §2.3.7 and Remark 2.8).

    Parameters
    ----------
    n : int or sympy.Expr
        Half the number of rows and of columns.

    Raises
    ------
    SymgeoError
        If n is not a positive whole number.

    Examples
    --------
    >>> QuaternionicStructures(2).scalar_curvature
    5
    """

    _kind = "complex", "skew"
    _model = SpecialModel
    _special = True
