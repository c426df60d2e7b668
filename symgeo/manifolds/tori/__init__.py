"""Circles and flat tori, recognised by their geometry, on which the Fréchet mean is exact."""

from __future__ import annotations

from symgeo._algebra.precision import Array
from symgeo.manifolds.numeric.model import Model, OrbitModel
from symgeo.manifolds.tori.orbits import orbit_torus
from symgeo.manifolds.tori.torus import Torus


def torus_through(model: Model, point: Array) -> Torus | None:
    """Return the component of a point as a flat torus, or None if it is not one.

    The model and the point are in float64.
    """
    if isinstance(model, OrbitModel):
        return orbit_torus(model, point)
    # An orbit need not wait for the numerics of charts to load.
    from symgeo.manifolds.atlas.model import ChartModel
    from symgeo.manifolds.tori.charts import developed_torus
    from symgeo.manifolds.tori.curves import closed_curve

    if isinstance(model, ChartModel) and model.survey.closed:
        return (closed_curve if model.chart.dim == 1 else developed_torus)(model)
    return None
