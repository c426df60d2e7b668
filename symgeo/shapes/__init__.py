"""Statistical shape analysis of landmarks, after Dryden and Mardia (2016).

A configuration is an array of shape (k, m): k landmarks in m = 2 or 3 dimensions. Batch axes lead.
"""

from symgeo.shapes.analysis import Analysis, analyse, simulated_sample
from symgeo.shapes.configurations import centroid_size, helmert, icon, preshape
from symgeo.shapes.coordinates import bookstein, kent_polar, triangle_from_sphere, triangle_sphere
from symgeo.shapes.files import read_landmarks
from symgeo.shapes.landmarks import Landmarks
from symgeo.shapes.mean import procrustes_mean
from symgeo.shapes.models import (
    BinghamFit,
    FisherFit,
    GaussianFit,
    ShapeModel,
    WatsonFit,
    fit_bingham,
    fit_complex_gaussian,
    fit_fisher,
    fit_watson,
    watson_test,
)
from symgeo.shapes.procrustes import (
    ProcrustesFit,
    procrustes_fit,
    shape_distance,
    size_and_shape_distance,
)
from symgeo.shapes.robust import size_and_shape_mean
from symgeo.shapes.size_and_shape import SizeAndShape
from symgeo.shapes.tangent import (
    ConfidenceRegion,
    ShapePCA,
    confidence_region,
    shape_pca,
    tangent_coordinates,
)
from symgeo.shapes.two_sample import ShapeTest, goodall_anova, goodall_test, hotelling_test

__all__ = [
    "Analysis",
    "BinghamFit",
    "ConfidenceRegion",
    "FisherFit",
    "GaussianFit",
    "Landmarks",
    "ProcrustesFit",
    "ShapeModel",
    "ShapePCA",
    "ShapeTest",
    "SizeAndShape",
    "WatsonFit",
    "analyse",
    "bookstein",
    "centroid_size",
    "confidence_region",
    "fit_bingham",
    "fit_complex_gaussian",
    "fit_fisher",
    "fit_watson",
    "goodall_anova",
    "goodall_test",
    "helmert",
    "hotelling_test",
    "icon",
    "kent_polar",
    "preshape",
    "procrustes_fit",
    "procrustes_mean",
    "read_landmarks",
    "shape_distance",
    "shape_pca",
    "simulated_sample",
    "size_and_shape_distance",
    "size_and_shape_mean",
    "tangent_coordinates",
    "triangle_from_sphere",
    "triangle_sphere",
    "watson_test",
]
