"""Statistical shape analysis of landmarks, after Dryden and Mardia (2016).

A configuration is an array of shape (k, m): k landmarks in m = 2 or 3 dimensions. Batch axes lead.
"""

from symgeo.shapes.analysis import Analysis, Comparison, Summary, analyse, simulated_sample
from symgeo.shapes.files import read_landmarks
from symgeo.shapes.geometry.configurations import centroid_size, icon, preshape
from symgeo.shapes.geometry.coordinates import (
    bookstein,
    kent_polar,
    triangle_from_sphere,
    triangle_sphere,
)
from symgeo.shapes.geometry.mean import procrustes_mean
from symgeo.shapes.geometry.preshapes import helmert
from symgeo.shapes.geometry.procrustes import (
    ProcrustesFit,
    procrustes_fit,
    shape_distance,
    size_and_shape_distance,
)
from symgeo.shapes.geometry.robust import size_and_shape_mean
from symgeo.shapes.geometry.tangent import ShapePCA, shape_pca, tangent_coordinates
from symgeo.shapes.inference.isotropy import watson_test
from symgeo.shapes.inference.mean_region import ConfidenceRegion, confidence_region
from symgeo.shapes.inference.two_sample import (
    ShapeTest,
    goodall_anova,
    goodall_test,
    hotelling_test,
)
from symgeo.shapes.landmarks import Landmarks
from symgeo.shapes.models.shape_fits import (
    BinghamFit,
    FisherFit,
    GaussianFit,
    WatsonFit,
    fit_bingham,
    fit_complex_gaussian,
    fit_fisher,
    fit_watson,
)
from symgeo.shapes.models.shape_models import ShapeModel
from symgeo.shapes.models.size_and_shape import SizeAndShape

__all__ = [
    "Analysis",
    "BinghamFit",
    "Comparison",
    "ConfidenceRegion",
    "FisherFit",
    "GaussianFit",
    "Landmarks",
    "ProcrustesFit",
    "ShapeModel",
    "ShapePCA",
    "ShapeTest",
    "SizeAndShape",
    "Summary",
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
