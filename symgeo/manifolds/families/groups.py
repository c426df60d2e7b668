"""The classical compact groups, as sets of matrices (Butler and Levit, §2.3.9)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from symgeo._core import Array, Context, Field, Space, broadcast_batches, stored_in
from symgeo.errors import within_memory
from symgeo.manifolds.model import Model
from symgeo.manifolds.orbits.base_points import base_point
from symgeo.manifolds.orbits.homogeneous import Homogeneous
from symgeo.manifolds.orbits.numeric import kernels, rodrigues
from symgeo.manifolds.orbits.numeric.oriented import SpecialModel
from symgeo.manifolds.orbits.numeric.polar_factor import RotationModel, StiefelModel
from symgeo.manifolds.orbits.symbolic.blocks import Blocks
from symgeo.manifolds.orbits.unitary_action import UnitaryAction


class Group(Homogeneous):
    """A group of n×n unitary matrices over a field, under the metric Re tr(u*v)."""

    _field: ClassVar[Field]
    _special = False

    def __init__(self, n: Any) -> None:
        n = self._size(n, "n")
        self._record(n)
        self._space = Space(n, n, self._field)
        identity = Blocks.diagonal(self._space, [1], [n])
        self._action = UnitaryAction(self.backend, identity, special=self._special, is_group=True)

    def _identity(self, ctx: Context) -> Array:
        return base_point(self._space, [1], [self._space.rows], ctx)

    def _build_model(self, ctx: Context) -> Model:
        return StiefelModel(self._space, self._identity(ctx))


@stored_in("symgeo")
class O(Group):
    """The orthogonal matrices. They form two components, an infinite distance apart.

    >>> O(2).dist([[1, 0], [0, 1]], [[1, 0], [0, -1]])
    inf
    """

    _field = "real"


@stored_in("symgeo")
class SO(Group):
    """The rotations. A rotation by the angle t lies at distance √2·t from the identity.

    >>> SO(3).scalar_curvature
    3/4
    """

    _field = "real"

    def _build_model(self, ctx: Context) -> Model:
        return RotationModel(self._space, self._identity(ctx))

    @within_memory
    def exp(self, p: Any, v: Any, *, dps: int | None = None) -> Array:
        """Return p·expm(pᵀv)."""
        return self._accelerated(rodrigues.rotation_exp, super().exp, p, v, dps)

    @within_memory
    def log(self, p: Any, q: Any, *, dps: int | None = None) -> Array:
        """Return p·logm(pᵀq), or raise if q is a half turn from p."""
        return self._accelerated(rodrigues.rotation_log, super().log, p, q, dps)

    @within_memory
    def dist(self, p: Any, q: Any, *, dps: int | None = None) -> Any:
        """Return the Frobenius norm of logm(pᵀq)."""
        return self._accelerated(rodrigues.rotation_dist, super().dist, p, q, dps)

    def _accelerated(
        self, kernel: kernels.Kernel, general: Callable[..., Any], a: Any, b: Any, dps: int | None
    ) -> Any:
        """Run a 3×3 kernel, which checks its input, and give what it declines to ``general``."""
        plain = all(
            type(x) is np.ndarray and x.dtype == float and x.shape[-2:] == (3, 3) for x in (a, b)
        )
        if plain and dps is None and self.shape == (3, 3) and max(a.size, b.size) > 9 * 20:
            broadcast_batches([a.shape[:-2], b.shape[:-2]], 9)
            try:
                pair = np.broadcast_arrays(a, b)
                first, second = (x.reshape(-1, 3, 3) for x in pair)
                with np.errstate(all="ignore"):
                    result, good = kernel(first, second)
                if not good.all():
                    result[~good] = general(first[~good], second[~good])
                return result.reshape(pair[0].shape[:-2] + result.shape[1:])
            except ValueError:
                pass  # The general path raises it again, with the index in the whole batch.
        return general(a, b, dps=dps)


@stored_in("symgeo")
class U(Group):
    """The unitary matrices.

    >>> U(2).scalar_curvature
    3
    """

    _field = "complex"


@stored_in("symgeo")
class SU(Group):
    """The unitary matrices of determinant one.

    >>> import sympy
    >>> SU(sympy.Symbol("n")).tension
    -(n - 1)·(n + 1)·X/n
    """

    _field = "complex"
    _special = True

    def _build_model(self, ctx: Context) -> Model:
        identity = self._identity(ctx)
        return SpecialModel(self._space, identity, abs(identity[0].diagonal()))


@stored_in("symgeo")
class Sp(Group):
    """The n×n quaternion unitary matrices, of shape (n, n, 4).

    >>> Sp(2).dim
    10
    """

    _field = "quaternion"
