"""Adjoint orbits (Butler and Levit, §2.3.8)."""

from __future__ import annotations

from typing import Any

import numpy as np
import sympy

from symgeo._core import UNITS, Array, Context, Field, Space, linalg, precision, stored_in
from symgeo.errors import SymgeoError, brief
from symgeo.formula import frozen, real_and_imaginary, unified_array
from symgeo.manifolds.families.generic import require_skew
from symgeo.manifolds.families.groups import SO, Group, O
from symgeo.manifolds.model import Model
from symgeo.manifolds.orbits.base_points import packed, unitary_algebra
from symgeo.manifolds.orbits.generated_action import GeneratedAction
from symgeo.manifolds.orbits.group_action import ClassicalGroup
from symgeo.manifolds.orbits.homogeneous import Homogeneous
from symgeo.manifolds.orbits.lie_algebra import LieAlgebraAction
from symgeo.manifolds.orbits.numeric.generated_model import GeneratedModel, ReflectedModel
from symgeo.manifolds.orbits.numeric.oriented import PfaffianModel
from symgeo.manifolds.orbits.numeric.spectra import EigenModel, SingularModel


@stored_in("symgeo")
class AdjointOrbit(Homogeneous):
    """The conjugates g·point·g* of a skew-Hermitian matrix under a classical group.

    The point may lie in a larger algebra: over a larger field, or with more rows, in which case
    the group acts on the leading ones. The metric is Re tr(u*v); the Killing metric is n − 2 times
    that on so(n), and 2n times on su(n).

    >>> AdjointOrbit(SO(3), [[0, -1, 0], [1, 0, 0], [0, 0, 0]]).scalar_curvature
    1
    """

    _action: GeneratedAction

    def __init__(self, group: Group, point: Any) -> None:
        if not isinstance(group, Group) or group.free_symbols:
            raise SymgeoError(
                f"group must be O, SO, U, SU or Sp of a concrete size, not {brief(group)}"
            )
        entries, self._rounded = unified_array(point, "point")
        self._record(group, frozen(entries, self._rounded))
        n, imaginary = (
            len(entries) if entries.ndim else 0,
            any(x.has(sympy.I) for x in entries.flat),
        )
        if (
            entries.shape not in ((n, n), (n, n, 4))
            or n < group.shape[0]
            or (entries.ndim == 3 and imaginary)
        ):
            raise SymgeoError(
                f"point must be a square matrix with at least {group.shape[0]} rows, and a last "
                f"axis of 4 real numbers if it holds quaternions, not of shape {entries.shape}"
            )
        own: Field = "quaternion" if entries.ndim == 3 else "complex" if imaginary else "real"
        self._group = group
        self._space = Space(n, n, max(own, group._field, key=UNITS.__getitem__), "skew-hermitian")
        self._point = self._widened(entries, own)
        require_skew(self._point[None], "point is not skew-Hermitian", self._rounded)
        self._classical = ClassicalGroup(group.shape[0], group._field, group._special)
        self._action = GeneratedAction(
            self.backend, self._algebra, self._classical, self._represented
        )

    def _widened(self, entries: Array, field: Field) -> Array:
        """Return a matrix over a smaller field as a packed one over the orbit's field."""
        if self._space.field == "quaternion" and field != "quaternion":
            a, b = np.frompyfunc(real_and_imaginary, 1, 2)(entries)
            entries = np.stack([a, b, 0 * a, 0 * a], axis=-1)
        return packed(self._space, entries)

    def _algebra(self) -> LieAlgebraAction:
        generators = map(self._represented, unitary_algebra(*self._classical))
        return LieAlgebraAction(
            self._space, generators, self._point, mirrored=True, inexact=self._rounded
        )

    def _represented(self, generator: Array) -> Array:
        block = self._group.backend.space.block
        padded = np.pad(generator, (0, self._space.rows * block - len(generator)))
        return padded if block == 2 else self._widened(padded, self._group._field)

    def _build_model(self, ctx: Context) -> Model:
        space, group = self._space, self._group
        if (space.rows, space.field) != (group.shape[0], group._field):
            kind = ReflectedModel if isinstance(group, O) else GeneratedModel
            return kind(self._action.algebra, ctx)
        LieAlgebraAction.check_digits(self._rounded, ctx)
        base = space.symmetrise(precision.read(self._point, "point", ctx)[None])
        if space.field != "real" and ctx is None:
            base = base.astype(complex)
        if space.field == "complex":
            return EigenModel(space, base, _merged(linalg.eigh(base * -1j)[0][0]))
        values = _merged(np.append(linalg.svd(base)[1][0], 0 * abs(base[0, 0, 0]))[::-1])[:0:-1]
        oriented = isinstance(group, SO) and values[-1] != 0
        return (PfaffianModel if oriented else SingularModel)(space, base, values)


def _merged(ascending: Array) -> Array:
    """Make values that differ only by rounding equal."""
    values = ascending.copy()
    floor = 1e4 * precision.epsilon(values) * abs(values).max()
    for i in np.flatnonzero(np.diff(ascending) <= floor):
        values[i + 1] = values[i]
    return values
