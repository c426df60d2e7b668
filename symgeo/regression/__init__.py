"""Regression on manifolds: the map that best carries design points to responses."""

from symgeo.regression.bayes import BayesFit, bayes_regress
from symgeo.regression.classical import regress
from symgeo.regression.directions import axis_angle, from_latlon, to_latlon
from symgeo.regression.fit import Fit
from symgeo.regression.maps import MapFamily
from symgeo.regression.region import Region

__all__ = [
    "BayesFit",
    "Fit",
    "MapFamily",
    "Region",
    "axis_angle",
    "bayes_regress",
    "from_latlon",
    "regress",
    "to_latlon",
]
