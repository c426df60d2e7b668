"""What `symgeo.special` offers to the other packages, beside its public names."""

from symgeo.special import balls, contour, convergence, fixed, floats, series
from symgeo.special.bingham_constants import MAX_LINEAR
from symgeo.special.contour import Arithmetic, Contour, Integral
from symgeo.special.convergence import exponential
from symgeo.special.dispatch import Quantity, arrange, columns, compute_like, real
from symgeo.special.hypergeometric import first_guess
from symgeo.special.matrix_fisher_constant import SIGNS, VALUE, spectrum
from symgeo.special.series import log_area
from symgeo.special.spectrum import Spectrum, saddle, spectrum_of

__all__ = [
    "MAX_LINEAR",
    "SIGNS",
    "VALUE",
    "Arithmetic",
    "Contour",
    "Integral",
    "Quantity",
    "Spectrum",
    "arrange",
    "balls",
    "columns",
    "compute_like",
    "contour",
    "convergence",
    "exponential",
    "first_guess",
    "fixed",
    "floats",
    "log_area",
    "real",
    "saddle",
    "series",
    "spectrum",
    "spectrum_of",
]
