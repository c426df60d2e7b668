"""Normalising constants on spheres and rotations, and ₁F₁, in float64 or to any number of digits.

Each family has ``log_<family>``, its gradient ``<family>_moments`` and ``<family>_hessian``. Batch
axes lead. With ``dps`` the results are mpmath numbers, and strings, fractions and mpmath numbers
are read exactly.
"""

from symgeo.special.bingham_constants import (
    bingham_hessian,
    bingham_moments,
    complex_bingham_hessian,
    complex_bingham_moments,
    fisher_bingham_hessian,
    fisher_bingham_moments,
    log_bingham,
    log_complex_bingham,
    log_fisher_bingham,
)
from symgeo.special.hypergeometric import hyp1f1_ratio, hyp1f1_ratio_inverse, log_hyp1f1
from symgeo.special.matrix_fisher_constant import (
    log_matrix_fisher_so3,
    matrix_fisher_so3_hessian,
    matrix_fisher_so3_moments,
)
from symgeo.special.watson_constants import (
    complex_watson_hessian,
    complex_watson_moments,
    log_complex_watson,
    log_von_mises_fisher,
    log_watson,
    von_mises_fisher_hessian,
    von_mises_fisher_moments,
    watson_hessian,
    watson_moments,
)

__all__ = [
    "bingham_hessian",
    "bingham_moments",
    "complex_bingham_hessian",
    "complex_bingham_moments",
    "complex_watson_hessian",
    "complex_watson_moments",
    "fisher_bingham_hessian",
    "fisher_bingham_moments",
    "hyp1f1_ratio",
    "hyp1f1_ratio_inverse",
    "log_bingham",
    "log_complex_bingham",
    "log_complex_watson",
    "log_fisher_bingham",
    "log_hyp1f1",
    "log_matrix_fisher_so3",
    "log_von_mises_fisher",
    "log_watson",
    "matrix_fisher_so3_hessian",
    "matrix_fisher_so3_moments",
    "von_mises_fisher_hessian",
    "von_mises_fisher_moments",
    "watson_hessian",
    "watson_moments",
]
