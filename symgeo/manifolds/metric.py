"""`Metric`: the intrinsic geometry of a metric tensor."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import sympy

from symgeo._algebra import precision
from symgeo._algebra.precision import Array
from symgeo._algebra.space import Space
from symgeo.errors import SymgeoError
from symgeo.formula.compact import CompactFunctions
from symgeo.manifolds import entries
from symgeo.manifolds.box import read_limits
from symgeo.manifolds.chart import Charted
from symgeo.manifolds.exact.charts import Intrinsic, converted
from symgeo.manifolds.families.base_points import frozen
from symgeo.manifolds.regularity import smooth_entries


class Metric(Charted):
    """A box of coordinates with the metric tensor g, a symmetric matrix of expressions.

    It has the Formulas `metric`, `christoffel`, `riemann`, `sectional_curvature`, `ricci` and
    `scalar_curvature`. A point is a vector of coordinates, or is given by their names, and a
    tangent vector lists its components. The box may be infinite, and g may be indefinite.

    >>> import sympy
    >>> x, y = sympy.symbols("x y")
    >>> plane = Metric(sympy.eye(2) / y**2, {x: (-sympy.oo, sympy.oo), y: (0, sympy.oo)})
    >>> plane.scalar_curvature
    -2
    >>> plane.christoffel
    [[[0, -1/y], [-1/y, 0]], [[1/y, 0], [0, -1/y]]]
    """

    def __init__(self, g: Any, box: Any) -> None:
        self._limits = read_limits(box)
        self._space = Space(self.dim, None)
        given = entries.spelt(Space(self.dim, self.dim), g, "g")
        given = smooth_entries(given, self._limits, "metric")
        self._record(frozen(np.reshape(given, (self.dim, self.dim))), self._limits)
        if any((self._tensors.metric - self._tensors.metric.T).flat):
            raise SymgeoError("g must be a symmetric matrix")
        self._check("metric")

    @cached_property
    def _tensors(self) -> Intrinsic:
        g = np.array(self._arguments[0], dtype=object)
        field = CompactFunctions(g.flat, self._coordinates)
        return Intrinsic(field, self._coordinates, converted(field, g))

    def _determinant(self) -> sympy.Expr:
        return self._tensors.field.to_sympy(self._tensors.determinant)

    def _tensor(self, name: str) -> Any:
        tensor = getattr(self._tensors, name)
        return np.moveaxis(tensor, 0, -1) if name == "riemann" else tensor

    def _covectors(self) -> Array:
        return np.eye(self.dim, dtype=int)

    def _located(self, p: Any, dps: int | None) -> Array:
        self._space.batch_of(precision.read(p, "a point or vector").shape, "a point or vector")
        return np.asarray(p, dtype=None if dps is None else object)
