"""`Euclidean`: all vectors or matrices of one shape."""

from __future__ import annotations

from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, Context, Field, Space, linalg, precision, stored_in
from symgeo._solvers import Outcome
from symgeo.errors import SymgeoError, whole_number
from symgeo.formula import Formula, Program
from symgeo.manifolds.backend import Backend
from symgeo.manifolds.flat import FlatModel
from symgeo.manifolds.manifold import Manifold
from symgeo.manifolds.model import Model
from symgeo.manifolds.orbits.homogeneous import MAX_SIZE, checked_field
from symgeo.manifolds.tensor_field import Signature, TensorField


@stored_in("symgeo")
class Euclidean(Manifold):
    """The vectors of n entries, or the n×k matrices. With no shape, the vectors of one entry.

    >>> Euclidean(2).dist([0, 0], [3, 4])
    5.0
    """

    def __init__(self, *shape: int, field: Field = "real") -> None:
        if len(shape) > 2:
            raise SymgeoError(f"shape must be one or two whole numbers, not {len(shape)}")
        rows, *columns = (whole_number(n, "shape", MAX_SIZE) for n in shape or [1])
        if checked_field(field) == "quaternion" and not columns:
            raise SymgeoError("quaternion points must be matrices: give two sizes")
        self._record(rows, *columns, **({} if field == "real" else {"field": field}))
        self._space = Space(rows, columns[0] if columns else None, field)
        self.backend = Backend(self, self._space, self._build_model, whole_space=True)

    @property
    def dim(self) -> int:
        """The dimension over the real numbers."""
        return self._space.dim

    def _build_model(self, ctx: Context) -> FlatModel:
        zeros = precision.read(np.zeros((1, self.dim)), "zero", ctx)
        return FlatModel(self._space, self._space.from_reals(zeros))

    def _formula(self, signature: Signature) -> Formula:
        return _Zero(self, signature)

    def _mean(
        self, model: Model, data: Array, weights: Array, starts: Array | None
    ) -> tuple[Array, Array]:
        return linalg.times(weights, data).sum(axis=1), np.full(len(data), Outcome.FOUND)


class _Zero(TensorField):
    """Any curvature of a flat space."""

    @property
    def expr(self) -> Any:
        return sympy.S.Zero if self._scalar else sympy.ZeroMatrix(*self._owner.backend.space.sizes)

    def _program(self) -> Program:
        space = self._owner.backend.space
        result = None if self._scalar else space
        return Program(self.name, self.expr, (), ("X", *self._vectors), space, result)

    def __call__(self, *arguments: Any, dps: int | None = None, **symbols: Any) -> Any:
        if self._scalar and not self._vectors:
            arguments = arguments or (self._owner.base_point,)
        return super().__call__(*arguments, dps=dps, **symbols)

    def _evaluate(
        self, owner: Any, arrays: list[Array], values: dict[Any, Any], dps: int | None
    ) -> Array:
        zeros = owner.backend.model(dps).base.repeat(len(arrays[0]), axis=0)
        return precision.real(zeros[:, 0, 0]) if self._scalar else zeros
