"""`Embedded`: a manifold that the user parametrises."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
import sympy

from symgeo._algebra import precision
from symgeo._algebra.precision import Array, Context
from symgeo._algebra.space import Space
from symgeo.errors import SymgeoError
from symgeo.formula import Formula
from symgeo.formula.arrays import ArrayFormula
from symgeo.formula.compact import CompactFunctions
from symgeo.formula.compiled import Compiled, derivative
from symgeo.formula.functions import TooLarge
from symgeo.manifolds import entries
from symgeo.manifolds.atlas.frame import Parametrisation
from symgeo.manifolds.atlas.model import ChartModel
from symgeo.manifolds.atlas.survey import Survey
from symgeo.manifolds.box import linear_slopes, read_limits
from symgeo.manifolds.chart import Charted, as_sympy
from symgeo.manifolds.exact.charts import Extrinsic
from symgeo.manifolds.families.base_points import exact_array, frozen
from symgeo.manifolds.manifold import Manifold
from symgeo.manifolds.regularity import smooth_entries
from symgeo.manifolds.stable import stable_entries

MAX_ENTRIES = 200
MAX_TERMS = 40
"""A determinant with more terms, or a factor in two coordinates, cancels. Its minors are used."""
MAX_MINORS = 100


class Embedded(Charted, Manifold):
    """The image of a box of coordinates under a real vector or matrix of expressions.

    Each face of the box is glued to another, collapses to a pole, or is boundary. The embedding
    may hold further symbols, and must have full rank inside the box. Points and tangent vectors are
    ambient; a Formula also takes the coordinates by name.

    >>> from sympy import cos, pi, sin
    >>> u, v, R, r = sympy.symbols("u v R r")
    >>> ring = R + r * cos(u)
    >>> box = {u: (0, 2 * pi), v: (0, 2 * pi)}
    >>> torus = Embedded([ring * cos(v), ring * sin(v), r * sin(u)], box)
    >>> torus.scalar_curvature
    2·cos(u)/(r·(R + r·cos(u)))
    >>> torus.subs(R=2, r=1).project([4, 0, 0]).round(12) + 0
    array([3., 0., 0.])
    """

    def __init__(self, embedding: Any, box: Any) -> None:
        self._limits = read_limits(box)
        given = exact_array(embedding, "embedding")[0]
        given = given.ravel() if given.ndim == 2 and 1 in given.shape else given
        if given.ndim not in (1, 2) or given.size > MAX_ENTRIES:
            raise SymgeoError(
                f"embedding must be a vector or a matrix of at most {MAX_ENTRIES} expressions, "
                f"not of shape {given.shape}"
            )
        self._space = Space(len(given), given.shape[1] if given.ndim == 2 else None)
        spelling = entries.spelt(self._space, given, "embedding")
        self._spelling = smooth_entries(spelling, self._limits, "embedding")
        self._record(frozen(np.reshape(self._spelling, given.shape)), self._limits)
        self._check("embedding")

    @cached_property
    def embedding(self) -> Formula:
        """The point with given coordinates. Call it with those by name."""
        symbols = [*self._coordinates, *self.free_symbols]
        return ArrayFormula(sympy.Array(self._spelling, self.shape), "embedding", symbols=symbols)

    def coordinates(self, p: Any, *, dps: int | None = None) -> Array:
        """Return coordinates in the box for points, along the last axis.

        On a seam or at a pole, they are one choice among those that name the point.
        """
        return self._located(p, dps)

    def _located(self, p: Any, dps: int | None) -> Array:
        points, batch = self._points(p, "p", dps)
        model: Any = self._model(dps)
        columns = model.coordinates(points) if len(points) else np.zeros((self.dim, 0))
        return precision.publish(columns.T.reshape(*batch, self.dim))

    @cached_property
    def _tensors(self) -> Extrinsic:
        field = CompactFunctions(self._spelling, self._coordinates)
        return Extrinsic(field, self._coordinates, self._spelling)

    def _determinant(self) -> sympy.Expr:
        # A graph holds each coordinate alone in some entry, so its metric is never singular.
        if linear_slopes(self._spelling).keys() >= self._bound:
            return sympy.S.One
        few = self.dim <= 3 and comb(len(self._spelling), self.dim) <= MAX_MINORS
        try:
            field, exact = self._tensors.field, self._tensors.determinant
            if not few or self.free_symbols:
                return field.to_sympy(exact)
            if len(field.lift(exact).top) <= MAX_TERMS:
                factors = sympy.Mul.make_args(determinant := field.to_sympy(exact))
                if all(len(factor.free_symbols) <= 1 for factor in factors):
                    return determinant
        except TooLarge:
            if not few:
                raise
        # By Cauchy and Binet, it is the sum of the squared minors of the Jacobian matrix.
        rows = [[derivative(entry, u) for u in self._coordinates] for entry in self._spelling]
        return sympy.Add(*(_minor(part) ** 2 for part in combinations(rows, self.dim)))

    def _tensor(self, name: str) -> Any:
        tensor = getattr(self._tensors, name)
        if name == "riemann":
            tensor = np.moveaxis(tensor, 0, -1) @ self._tensors.tangents
        ambient = name in ("riemann", "second_fundamental_form", "tension")
        return tensor.reshape(tensor.shape[:-1] + self.shape) if ambient else tensor

    def _covectors(self) -> Array:
        return as_sympy(self._tensors.field, self._tensors.duals)

    @cached_property
    def _survey(self) -> Survey:
        if not all((hi - lo).is_finite for _, lo, hi in self._limits):
            raise SymgeoError(f"{self!r} needs a finite box to do this")
        embedding = Compiled(self._coordinates, stable_entries(self._spelling, self._limits))
        return Survey(Parametrisation(embedding, self._limits))

    def _frame(self, geometry: Any) -> Any:
        return geometry.frame

    def _build_model(self, ctx: Context) -> ChartModel:
        return ChartModel(self._space, self._survey, ctx)


def _minor(rows: Sequence[Sequence[sympy.Expr]]) -> sympy.Expr:
    """Return a determinant by Laplace's rule, without the expansion that SymPy's would make."""
    if not rows:
        return sympy.S.One
    rest = [row[1:] for row in rows]
    terms = ((-1) ** i * row[0] * _minor(rest[:i] + rest[i + 1 :]) for i, row in enumerate(rows))
    return sympy.Add(*terms)
