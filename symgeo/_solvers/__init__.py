"""Numerical methods that several packages share."""

from symgeo._solvers import lattice, monte_carlo, newton, periodic, quadrature
from symgeo._solvers.branch_and_bound import DROP, KEEP, Cells, refine
from symgeo._solvers.descent import Slope, gradient_descent
from symgeo._solvers.fixed_steps import runge_kutta
from symgeo._solvers.global_search import (
    RESOLUTION,
    Best,
    Minima,
    Round,
    least,
    level,
    multistart,
    tied,
)
from symgeo._solvers.outcome import Outcome, require_found
from symgeo._solvers.periodic import circle_means
from symgeo._solvers.quadrature import (
    chebyshev_nodes,
    fejer,
    gauss_jacobi,
    gauss_legendre,
    trapezoid,
)
from symgeo._solvers.roots import bisect, newton_root

__all__ = [
    "DROP",
    "KEEP",
    "RESOLUTION",
    "Best",
    "Cells",
    "Minima",
    "Outcome",
    "Round",
    "Slope",
    "bisect",
    "chebyshev_nodes",
    "circle_means",
    "fejer",
    "gauss_jacobi",
    "gauss_legendre",
    "gradient_descent",
    "lattice",
    "least",
    "level",
    "monte_carlo",
    "multistart",
    "newton",
    "newton_root",
    "periodic",
    "quadrature",
    "refine",
    "require_found",
    "runge_kutta",
    "tied",
    "trapezoid",
]
