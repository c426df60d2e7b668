"""A closed curve is a circle, once it is measured by arc length."""

from __future__ import annotations

import numpy as np

from symgeo._algebra.precision import Array
from symgeo.manifolds.atlas.arcs import Arcs
from symgeo.manifolds.atlas.model import ChartModel
from symgeo.manifolds.numeric.model import Model
from symgeo.manifolds.tori.torus import Torus


def closed_curve(model: ChartModel) -> Torus | None:
    """Return a closed curve as a circle, or None if its speed cannot be resolved."""
    return None if model.survey.arcs is None else Curve(model, model.survey.arcs)


class Curve(Torus):
    """The arc length of a closed curve, as its flat coordinate."""

    model: ChartModel

    def __init__(self, model: ChartModel, arcs: Arcs) -> None:
        super().__init__(model)
        self.arcs, self.periods = arcs, np.reshape(arcs.period(), (1, 1))
        self.error *= 4  # The lengths of some thousand cells are added up.

    def coordinates(self, points: Array) -> Array:
        return self.arcs.length(self.model.coordinates(points)[0])[:, None]

    def point(self, model: Model, coordinates: Array) -> Array:
        u = self.arcs.parameter(coordinates[:, 0] + 0 * model.base.flat[0])
        return self.model.batch(self.model.chart.embedding(u[None])[0])
