"""Adjoint orbits (Butler and Levit, §2.3.8)."""

from __future__ import annotations

import numpy as np
import sympy

from symgeo._core import UNITS, Array, Context, Field, Space, linalg, stored_in
from symgeo.errors import SymgeoError, brief
from symgeo.formula import Exacts, frozen, real_and_imaginary, unified_array
from symgeo.manifolds.families.generic import require_skew
from symgeo.manifolds.families.groups import SO, Group, O
from symgeo.manifolds.model import Model
from symgeo.manifolds.orbits.base_points import numerical_point, packed
from symgeo.manifolds.orbits.generated_action import GeneratedAction
from symgeo.manifolds.orbits.group_action import ClassicalGroup
from symgeo.manifolds.orbits.homogeneous import Homogeneous
from symgeo.manifolds.orbits.numeric.nearest_search import GeneratedModel, ReflectedModel
from symgeo.manifolds.orbits.numeric.oriented import PfaffianModel
from symgeo.manifolds.orbits.numeric.spectra import EigenModel, SingularModel, merged

SAME_VALUE = 1e4
"""Computed eigenvalues of the point that differ by this many rounding units are one value."""


@stored_in("symgeo")
class AdjointOrbit(Homogeneous):
    """The conjugates g·point·g* of a skew-Hermitian matrix under a classical group.

    The metric is Re tr(u*v). The Killing metric is n − 2 times that on so(n), and 2n times on su(n)
    (Butler and Levit 2009, §2.3.8).

    Parameters
    ----------
    group : O, SO, U, SU or Sp
        The group, whose size must be a number.
    point : array_like, shape (n, n), or (n, n, 4) for quaternions
        A skew-Hermitian matrix, whose symbols stand for real numbers. It may lie in a larger
        algebra than the group's: over a larger field, or with more rows, of which the group moves
        the leading ones.

    Raises
    ------
    SymgeoError
        If the point is not skew-Hermitian, or has fewer rows than the group.

    Examples
    --------
    >>> AdjointOrbit(sg.SO(3), [[0, -1, 0], [1, 0, 0], [0, 0, 0]]).scalar_curvature
    1
    """

    _action: GeneratedAction

    def __init__(self, group: Group, point: Exacts) -> None:
        if not isinstance(group, Group) or group.free_symbols:
            reason = f"group must be O, SO, U, SU or Sp of a concrete size, not {brief(group)}"
            raise SymgeoError(reason, argument="group")
        entries, self._rounded = unified_array(point, "point")
        self._record(group, frozen(entries, self._rounded))
        n, imaginary = len(entries), any(x.has(sympy.I) for x in entries.flat)
        square = entries.shape == (n, n) or (entries.shape == (n, n, 4) and not imaginary)
        if not square or n < group.shape[0]:
            raise SymgeoError(
                f"point must be a square matrix with at least {group.shape[0]} rows, and a last "
                f"axis of 4 real numbers if it holds quaternions, not of shape {entries.shape}",
                argument="point",
            )
        own: Field = "quaternion" if entries.ndim == 3 else "complex" if imaginary else "real"
        self._group = group
        self._space = Space(n, n, max(own, group._field, key=UNITS.__getitem__), "skew-hermitian")
        self._point = self._widened(entries, own)
        require_skew(self._point, "point", "is not skew-Hermitian", self._rounded)
        acting = ClassicalGroup(group.shape[0], group._field, group._special)
        self._action = GeneratedAction(
            self.backend, acting, lambda: self._point, self._rounded, self._represented
        )

    def _widened(self, entries: Array, field: Field) -> Array:
        """Return a matrix over a smaller field as a packed one over the orbit's field."""
        if self._space.field == "quaternion" and field != "quaternion":
            a, b = np.frompyfunc(real_and_imaginary, 1, 2)(entries)
            entries = np.stack([a, b, 0 * a, 0 * a], axis=-1)
        return packed(self._space, entries)

    def _represented(self, generator: Array) -> Array:
        block = self._group.backend.space.block
        padded = np.pad(generator, (0, self._space.rows * block - len(generator)))
        return padded if block == 2 else self._widened(padded, self._group._field)

    def _build_model(self, ctx: Context) -> Model:
        space, group = self._space, self._group
        if (space.rows, space.field) != (group.shape[0], group._field):
            kind = ReflectedModel if isinstance(group, O) else GeneratedModel
            return kind(self._action.algebra, ctx)
        base = space.symmetrise(numerical_point(space, self._point, ctx, self._rounded))
        if space.field == "complex":
            return EigenModel(space, base, merged(linalg.eigh(base * -1j)[0][0], SAME_VALUE))
        # A zero is put first, so that the singular values which are only rounding merge with it.
        ascending = np.append(0 * abs(base[0, 0, 0]), linalg.svd(base)[1][0, ::-1])
        values = merged(ascending, SAME_VALUE)[:0:-1]
        oriented = isinstance(group, SO) and values[-1] != 0
        return (PfaffianModel if oriented else SingularModel)(space, base, values)
