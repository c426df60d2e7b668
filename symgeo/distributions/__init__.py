"""Distributions of axes, directions, shapes and rotations, with exact samplers and fits."""

from symgeo.distributions.bingham import Bingham
from symgeo.distributions.complex_normal import ComplexBingham, ComplexNormal
from symgeo.distributions.distribution import Distribution
from symgeo.distributions.fisher_bingham import FisherBingham
from symgeo.distributions.kent import Kent
from symgeo.distributions.matrix_fisher import MatrixFisher
from symgeo.distributions.watson import ComplexWatson, Watson

__all__ = [
    "Bingham",
    "ComplexBingham",
    "ComplexNormal",
    "ComplexWatson",
    "Distribution",
    "FisherBingham",
    "Kent",
    "MatrixFisher",
    "Watson",
]
