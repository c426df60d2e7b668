"""The numerical model of a parametrised manifold."""

from __future__ import annotations

from functools import cached_property

from symgeo._core import Array
from symgeo.manifolds.charts.numeric.chart_geodesics import ChartGeodesics
from symgeo.manifolds.charts.numeric.chart_points import ChartPoints
from symgeo.manifolds.charts.numeric.closed_curves import closed_curve
from symgeo.manifolds.charts.numeric.flat_charts import developed_torus
from symgeo.manifolds.model import Torus


class ChartModel(ChartPoints):
    """A chart's points with their geodesics."""

    @cached_property
    def geodesics(self) -> ChartGeodesics:
        return ChartGeodesics(self)

    def flow(self, p: Array, v: Array, w: Array | None = None) -> tuple[Array, Array]:
        return self.geodesics.travel(p, v, w)[:2]

    def _find_torus(self, point: Array) -> Torus | None:
        if not self.sampled.closed:
            return None
        return (closed_curve if self.chart.dim == 1 else developed_torus)(self)
