"""Means over a closed manifold that miss no narrow peak, and checks of functions on all of it.

A `Landscape` learns from enclosures where some expressions have fine detail. `integrate` then takes
means by a method that resolves it, and `regularity` finds their jumps, poles and zeros.
"""

from symgeo.manifolds.algorithms.integration.extremes import Function
from symgeo.manifolds.algorithms.integration.integrate import BUDGET, integrate, log_mean, rounding
from symgeo.manifolds.algorithms.integration.landscape import Landscape, landscape
from symgeo.manifolds.algorithms.integration.regularity import find_break, find_nonpositive
from symgeo.manifolds.algorithms.integration.sampling import uniform_points
from symgeo.manifolds.algorithms.integration.weight import Weight

__all__ = [
    "BUDGET",
    "Function",
    "Landscape",
    "Weight",
    "find_break",
    "find_nonpositive",
    "integrate",
    "landscape",
    "log_mean",
    "rounding",
    "uniform_points",
]
