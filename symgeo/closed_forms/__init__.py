"""The normalising constants as Formulas: exact, at high concentration, and by saddlepoint."""

from symgeo.closed_forms.exact import (
    complex_bingham_constant,
    complex_bingham_moment,
    complex_bingham_moments,
    complex_watson_constant,
    complex_watson_moment,
)
from symgeo.closed_forms.expansions import bingham_expansion, watson_expansion
from symgeo.closed_forms.saddlepoint import log_saddlepoint, saddlepoint_correction

__all__ = [
    "bingham_expansion",
    "complex_bingham_constant",
    "complex_bingham_moment",
    "complex_bingham_moments",
    "complex_watson_constant",
    "complex_watson_moment",
    "log_saddlepoint",
    "saddlepoint_correction",
    "watson_expansion",
]
