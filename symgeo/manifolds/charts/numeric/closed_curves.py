"""A closed curve is a circle, once it is measured by arc length."""

from __future__ import annotations

import numpy as np

from symgeo._core import Array
from symgeo.manifolds.algorithms.torus import FlatTorus
from symgeo.manifolds.charts.numeric.arc_length import Arcs
from symgeo.manifolds.charts.numeric.chart_points import ChartPoints
from symgeo.manifolds.model import Model


def closed_curve(model: ChartPoints) -> FlatTorus | None:
    """Return a closed curve as a circle, or None if its speed cannot be resolved."""
    return None if model.sampled.arcs is None else Curve(model, model.sampled.arcs)


class Curve(FlatTorus):
    """The arc length of a closed curve, as its flat coordinate."""

    model: ChartPoints

    def __init__(self, model: ChartPoints, arcs: Arcs) -> None:
        super().__init__(model)
        self.arcs, self.periods = arcs, np.reshape(arcs.period(), (1, 1))
        self.error *= 4  # The lengths of some thousand cells are added up.

    def coordinates(self, points: Array) -> Array:
        return self.arcs.length(self.model.coordinates(points)[0])[:, None]

    def point(self, model: Model, coordinates: Array) -> Array:
        u = self.arcs.parameter(coordinates[:, 0] + 0 * model.base.flat[0])
        return self.model.batch(self.model.chart.embedding(u[None])[0])
