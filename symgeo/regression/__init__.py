"""Regression on manifolds: the map that best carries design points to responses."""

from symgeo.regression.bayes.bayes_regress import BayesFit, bayes_regress
from symgeo.regression.directions import axis_angle, from_latlon, to_latlon
from symgeo.regression.families.map_family import MapFamily
from symgeo.regression.least_squares.fit import Fit
from symgeo.regression.least_squares.regress import regress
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
