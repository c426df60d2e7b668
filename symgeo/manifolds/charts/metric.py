"""`Metric`: the intrinsic geometry of a metric tensor."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import sympy

from symgeo._core import Array, Numbers, Space, precision, stored_in
from symgeo.errors import SymgeoError
from symgeo.formula import CompactFunctions, Exacts, frozen
from symgeo.manifolds import real_coordinates
from symgeo.manifolds.charts.box import Box, Limits, read_limits
from symgeo.manifolds.charts.charted import Charted
from symgeo.manifolds.charts.symbolic.chart_fields import BoxChart
from symgeo.manifolds.charts.symbolic.degeneracy import smooth_entries
from symgeo.manifolds.charts.symbolic.tensors import Intrinsic, converted
from symgeo.manifolds.interface import Chart
from symgeo.manifolds.tensor_field import Signature


@stored_in("symgeo")
class Metric(Charted):
    """A box of coordinates with a metric tensor.

    It has the exact Formulas `metric`, `christoffel`, `riemann`, `sectional_curvature`, `ricci` and
    `scalar_curvature`, and no geodesics. A point is a vector of coordinates, or is given by their
    names, and a tangent vector lists its components.

    Parameters
    ----------
    g : array_like of expressions, shape (dim, dim)
        The symmetric matrix gᵢⱼ, which may be indefinite. Symbols other than the coordinates are
        parameters.
    box : dict
        Maps each coordinate, a Symbol, to the ends ``(lo, hi)`` of its range, which may be infinite
        or hold parameters. There are at most 8 coordinates.

    Raises
    ------
    SymgeoError
        If g is not symmetric, or is undefined, not smooth or singular somewhere inside the box.

    Examples
    --------
    >>> x, y = sympy.symbols("x y")
    >>> plane = Metric(sympy.eye(2) / y**2, {x: (-sympy.oo, sympy.oo), y: (0, sympy.oo)})
    >>> plane.scalar_curvature
    -2
    >>> plane.christoffel
    [[[0, -1/y], [-1/y, 0]], [[1/y, 0], [0, -1/y]]]
    """

    def __init__(self, g: Exacts, box: Box) -> None:
        limits = read_limits(box)
        size = len(limits)
        given = real_coordinates.of_point(Space(size, size), g, "g")
        given = smooth_entries(given, limits, "g")
        self._record(frozen(np.reshape(given, (size, size))), limits)
        self._chart = MetricChart(limits, np.array(self.arguments[0], dtype=object))
        if any((self._chart.tensors.metric - self._chart.tensors.metric.T).flat):
            raise SymgeoError("g must be a symmetric matrix", argument="g")
        self._check("g")

    @property
    def chart(self) -> Chart:
        """The box of coordinates on which the metric is given."""
        return self._chart


class MetricChart(BoxChart):
    """A chart with a metric tensor. A point is a vector of coordinates."""

    def __init__(self, limits: Limits, g: Array) -> None:
        super().__init__(limits, Space(len(limits), None))
        self.g = g

    @cached_property
    def tensors(self) -> Intrinsic:
        field = CompactFunctions(self.g.flat, self.symbols)
        return Intrinsic(field, self.symbols, converted(field, self.g))

    def determinant(self) -> sympy.Expr:
        return self.tensors.field.to_sympy(self.tensors.determinant)

    def components(self, signature: Signature) -> Array:
        tensor = getattr(self.tensors, signature.name)
        return np.moveaxis(tensor, 0, -1) if signature.value == "tangent" else tensor

    def covectors(self) -> Array:
        return np.eye(len(self.symbols), dtype=int)

    def locate(self, p: Numbers, dps: int | None = None) -> Array:
        self.space.batch_of(precision.read(p, "a point or vector").shape, "a point or vector")
        return np.asarray(p, dtype=None if dps is None else object)
