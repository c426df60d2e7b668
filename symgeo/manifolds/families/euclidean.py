"""`Euclidean`: all vectors or matrices of one shape."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import sympy

from symgeo._core import UNITS, Array, Context, Field, Space, linalg, one_of, precision, stored_in
from symgeo.errors import SymgeoError, whole_number
from symgeo.formula import Formula, Program
from symgeo.manifolds.backend import Backend
from symgeo.manifolds.manifold import Manifold
from symgeo.manifolds.model import ArrayGeometry, Geodesics, Model, Shortest
from symgeo.manifolds.orbits.homogeneous import MAX_SIZE
from symgeo.manifolds.tensor_field import Signature, TensorField


@stored_in("symgeo")
class Euclidean(Manifold):
    """A whole space of vectors or matrices, in which geodesics are lines and curvatures are 0.

    It serves as the target of a `Map`, or as a family of linear maps in regression.

    Parameters
    ----------
    *shape : int
        One size n for vectors, or two for n×k matrices. With none, vectors have one entry.
    field : {"real", "complex", "quaternion"}
        The kind of entry. Quaternions need two sizes, and add a last axis of length 4.

    Raises
    ------
    SymgeoError
        If there are more than two sizes, or one is not a positive whole number.

    Examples
    --------
    >>> Euclidean(2).dist([0, 0], [3, 4])
    5.0
    """

    def __init__(self, *shape: int, field: Field = "real") -> None:
        if len(shape) > 2:
            raise SymgeoError(f"shape must be one or two sizes, not {len(shape)}", argument="shape")
        rows, *columns = (whole_number(n, "shape", MAX_SIZE) for n in shape or [1])
        if one_of(field, "field", UNITS) == "quaternion" and not columns:
            raise SymgeoError("quaternion points are matrices: give two sizes", argument="shape")
        self._record(rows, *columns, **({} if field == "real" else {"field": field}))
        self._space = Space(rows, columns[0] if columns else None, field)
        self.backend = Backend(self, self._space, self._build_model, whole_space=True)

    @property
    def dim(self) -> int:
        return self._space.dim

    def _build_model(self, ctx: Context) -> Model:
        zeros = precision.read(np.zeros((1, self.dim)), "zero", ctx)
        return _FlatModel(self._space, self._space.from_reals(zeros))

    def _formula(self, signature: Signature) -> Formula:
        return _Zero(self, signature)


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


class _FlatGeometry(ArrayGeometry):
    def tangent(self, z: Array) -> Array:
        return z + 0 * self.point

    def second_fundamental_form(self, u: Array, v: Array) -> Array:
        return 0 * (u + v)

    def shape_operator(self, normal: Array, u: Array) -> Array:
        return 0 * (normal + u)


class _Lines(Geodesics):
    def exp(self, p: Array, v: Array) -> Array:
        return p + v

    def transport(self, p: Array, v: Array, w: Array) -> Array:
        return w.copy()

    def connect(self, p: Array, q: Array) -> Shortest:
        largest = abs(q - p).max(axis=(1, 2))
        length = largest * self.space.norm(linalg.rescaled(q - p))
        return Shortest(q - p, length, np.ones(len(p), dtype=bool))


class _FlatModel(Model):
    """Every point is its own nearest, and geodesics are lines."""

    max_curvature = 0.0

    def nearest(self, x: Array) -> tuple[Array, Array]:
        return x.copy(), np.ones(len(x), dtype=bool)

    def at(self, p: Array) -> ArrayGeometry:
        return _FlatGeometry(self.space, p)

    def random(self, count: int, rng: np.random.Generator) -> Array:
        raise SymgeoError("Euclidean space has no uniform distribution; random_noise draws from it")

    def plainly_on(self, p: Array) -> Array:
        return np.ones(len(p), dtype=bool)

    @cached_property
    def geodesics(self) -> Geodesics:
        return _Lines(self)
