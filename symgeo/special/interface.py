"""What `symgeo.special` offers to the other packages, beside its public names."""

from symgeo.special.bingham_constants import MAX_LINEAR, saddlepoint_terms
from symgeo.special.convergence import exponential, rounding_unit, settle, working_context
from symgeo.special.fourth_moments import product_moments
from symgeo.special.hypergeometric import sra_karp_estimate
from symgeo.special.matrix_fisher_constant import SIGNS, log_so3_constant, quaternion_spectrum
from symgeo.special.series import log_area
from symgeo.special.unchecked import (
    derivatives,
    fisher_bingham_jets,
    log_constant,
    moments,
    normal_rates,
    quick_fisher_bingham_jets,
)

__all__ = [
    "MAX_LINEAR",
    "SIGNS",
    "derivatives",
    "exponential",
    "fisher_bingham_jets",
    "log_area",
    "log_constant",
    "log_so3_constant",
    "moments",
    "normal_rates",
    "product_moments",
    "quaternion_spectrum",
    "quick_fisher_bingham_jets",
    "rounding_unit",
    "saddlepoint_terms",
    "settle",
    "sra_karp_estimate",
    "working_context",
]
