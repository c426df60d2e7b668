"""Circles and flat tori, recognised by their geometry, on which the Fréchet mean is exact."""

from __future__ import annotations

from symgeo._algebra.precision import Array
from symgeo.manifolds.atlas.model import ChartModel
from symgeo.manifolds.numeric.model import Model, OrbitModel
from symgeo.manifolds.tori.charts import developed_torus
from symgeo.manifolds.tori.curves import closed_curve
from symgeo.manifolds.tori.orbits import orbit_torus
from symgeo.manifolds.tori.torus import Torus


def torus_through(model: Model, point: Array) -> Torus | None:
    """Return the component of a point as a flat torus, or None if it is not one.

    The model and the point are in float64.
    """
    label = bool(model.component(point)[0])
    if label not in model.tori:
        torus: Torus | None = None
        if isinstance(model, OrbitModel):
            torus = orbit_torus(model, point)
        elif isinstance(model, ChartModel) and model.survey.closed:
            torus = (closed_curve if model.chart.dim == 1 else developed_torus)(model)
        model.tori[label] = torus
    return model.tori[label]
