"""Statistical shape analysis of landmarks, after Dryden and Mardia (2016).

A configuration is an array of shape (k, m): k landmarks in m = 2 or 3 dimensions. Batch axes lead.
"""

from symgeo.shapes.configurations import centroid_size, helmert, icon, preshape
from symgeo.shapes.coordinates import bookstein, kent_polar, triangle_from_sphere, triangle_sphere
from symgeo.shapes.files import read_landmarks
from symgeo.shapes.landmarks import Landmarks
from symgeo.shapes.mean import procrustes_mean
from symgeo.shapes.procrustes import (
    ProcrustesFit,
    procrustes_fit,
    shape_distance,
    size_and_shape_distance,
)
from symgeo.shapes.tangent import (
    ConfidenceRegion,
    ShapePCA,
    confidence_region,
    shape_pca,
    tangent_coordinates,
)

__all__ = [
    "ConfidenceRegion",
    "Landmarks",
    "ProcrustesFit",
    "ShapePCA",
    "bookstein",
    "centroid_size",
    "confidence_region",
    "helmert",
    "icon",
    "kent_polar",
    "preshape",
    "procrustes_fit",
    "procrustes_mean",
    "read_landmarks",
    "shape_distance",
    "shape_pca",
    "size_and_shape_distance",
    "tangent_coordinates",
    "triangle_from_sphere",
    "triangle_sphere",
]
