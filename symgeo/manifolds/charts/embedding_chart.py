"""The chart and the backend of a manifold that is the image of a box."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from math import comb
from typing import cast

import numpy as np
import sympy

from symgeo._core import Array, Numbers, Space, precision
from symgeo.errors import SymgeoError
from symgeo.formula import ArrayFormula, CompactFunctions, Compiled, Formula, TooLarge, derivative
from symgeo.manifolds.backend import Backend, Sized
from symgeo.manifolds.charts.box import Limits, linear_slopes
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame, Parametrisation
from symgeo.manifolds.charts.numeric.chart_model import ChartModel
from symgeo.manifolds.charts.numeric.chart_points import ChartGeometry
from symgeo.manifolds.charts.numeric.sampled_chart import SampledChart
from symgeo.manifolds.charts.symbolic.chart_fields import BoxChart
from symgeo.manifolds.charts.symbolic.stable_forms import stable_entries
from symgeo.manifolds.charts.symbolic.tensors import Extrinsic, as_sympy
from symgeo.manifolds.tensor_field import Signature

MAX_TERMS = 40
"""A determinant with more terms, or a factor in two coordinates, cancels. Its minors are used."""
MAX_MINORS = 100


class ChartBackend(Backend):
    """A backend whose variables are the coordinates of a chart."""

    def __init__(self, manifold: Sized, chart: EmbeddingChart) -> None:
        super().__init__(
            manifold, chart.space, lambda ctx: ChartModel(chart.space, chart.sampled, ctx)
        )
        self.real_coordinates, self.symbols = chart.entries, chart.symbols

    def frame(self, geometry: ChartGeometry) -> ChartFrame:
        return geometry.frame


class EmbeddingChart(BoxChart):
    """A box, and the real coordinates of its image as expressions."""

    def __init__(
        self, manifold: Sized, limits: Limits, space: Space, entries: list[sympy.Expr]
    ) -> None:
        super().__init__(limits, space)
        self.manifold, self.entries = manifold, entries
        self.backend = ChartBackend(manifold, self)
        self.finite = not sympy.Tuple(*limits).has(sympy.oo, -sympy.oo)

    @cached_property
    def embedding(self) -> Formula:
        """The point with given coordinates."""
        point, symbols = sympy.Array(self.entries, self.space.shape), self.manifold.free_symbols
        return ArrayFormula(point, "embedding", symbols=[*self.symbols, *symbols])

    @cached_property
    def tensors(self) -> Extrinsic:
        return Extrinsic(CompactFunctions(self.entries, self.symbols), self.symbols, self.entries)

    @cached_property
    def sampled(self) -> SampledChart:
        """What a mesh of the box shows of the manifold."""
        if not self.finite:
            raise SymgeoError(f"{self.manifold!r} needs a finite box to do this")
        embedding = Compiled(self.symbols, stable_entries(self.entries, self.limits))
        return SampledChart(Parametrisation(embedding, self.limits))

    def locate(self, p: Numbers, dps: int | None = None) -> Array:
        points, batch = self.backend.read_points(p, "p", dps)
        model, dim = cast(ChartModel, self.backend.model(dps)), len(self.symbols)
        columns = model.coordinates(points) if len(points) else np.zeros((dim, 0))
        return precision.as_result(columns.T.reshape(*batch, dim))

    def determinant(self) -> sympy.Expr:
        # A graph holds each coordinate alone in some entry, so its metric is never singular.
        if linear_slopes(self.entries).keys() >= set(self.symbols):
            return sympy.S.One
        few = len(self.symbols) <= 3 and comb(len(self.entries), len(self.symbols)) <= MAX_MINORS
        try:
            field, exact = self.tensors.field, self.tensors.determinant
            if not few or self.manifold.free_symbols:
                return field.to_sympy(exact)
            if len(field.lift(exact).top) <= MAX_TERMS:
                factors = sympy.Mul.make_args(determinant := field.to_sympy(exact))
                if all(len(factor.free_symbols) <= 1 for factor in factors):
                    return determinant
        except TooLarge:
            if not few:
                raise
        # By Cauchy and Binet, it is the sum of the squared minors of the Jacobian matrix.
        rows = [[derivative(entry, u) for u in self.symbols] for entry in self.entries]
        return sympy.Add(*(_minor(part) ** 2 for part in combinations(rows, len(self.symbols))))

    def components(self, signature: Signature) -> Array:
        tensor = getattr(self.tensors, signature.name)
        if signature.value == "tangent":
            tensor = np.moveaxis(tensor, 0, -1) @ self.tensors.tangents
        if signature.value in ("tangent", "ambient"):
            return tensor.reshape(tensor.shape[:-1] + self.space.shape)
        return tensor

    def covectors(self) -> Array:
        return as_sympy(self.tensors.field, self.tensors.duals)


def _minor(rows: Sequence[Sequence[sympy.Expr]]) -> sympy.Expr:
    """Return a determinant by Laplace's rule, without the expansion that SymPy's would make."""
    if not rows:
        return sympy.S.One
    rest = [row[1:] for row in rows]
    terms = ((-1) ** i * row[0] * _minor(rest[:i] + rest[i + 1 :]) for i, row in enumerate(rows))
    return sympy.Add(*terms)
