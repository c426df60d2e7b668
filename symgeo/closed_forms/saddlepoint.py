"""The saddlepoint approximations of Kume and Wood (2005)."""

from __future__ import annotations

import math
from functools import cache
from typing import Literal

import numpy as np
import sympy

from symgeo._core import UNITS, Numbers, Real, one_of, precision
from symgeo.closed_forms.singularities import FIELDS
from symgeo.errors import SymgeoError, whole_number
from symgeo.formula import Formula
from symgeo.special.interface import saddlepoint_terms

RHO = {j: sympy.Symbol(f"rho{j}", real=True) for j in (3, 4)}


@cache
def saddlepoint_correction() -> Formula:
    """Return T, the first correction to the saddlepoint approximation (Kume and Wood 2005).

    Write the integrand of the constant's contour integral as exp(K(s)). T is the mean of
    exp(Σρⱼ(iu)ʲ/j!) for a standard normal u, to second order, where ρⱼ is of order j − 2.

    Returns
    -------
    correction : Formula
        It is exact. Its symbols ``rho3`` and ``rho4`` are the standardised cumulants
        ρⱼ = K⁽ʲ⁾/K″^(j/2) at the saddle point.

    Examples
    --------
    >>> saddlepoint_correction().expr
    -5*rho3**2/24 + rho4/8
    """
    u, small = sympy.symbols("u small")
    terms = (
        small ** (j - 2) * rho * (sympy.I * u) ** j / math.factorial(j) for j, rho in RHO.items()
    )
    second = sympy.exp(sum(terms)).diff(small, 2).subs(small, 0) / 2
    mean = sum(c * sympy.factorial2(k - 1) for (k,), c in sympy.Poly(second, u).terms())
    return Formula(sympy.expand(mean), "saddlepoint_correction")


def log_saddlepoint(
    eigenvalues: Numbers,
    linear: Numbers | None = None,
    *,
    order: int = 3,
    field: Literal["real", "complex"] = "real",
) -> Real:
    """Return a saddlepoint approximation to the log Bingham or Fisher–Bingham constant.

    The constant is the integral of exp(Σλᵢxᵢ² + bᵢxᵢ) over the unit sphere. The approximations are
    those of Kume and Wood (2005), for comparison with published work.

    Parameters
    ----------
    eigenvalues : array_like of shape (..., p)
        The λᵢ, in any order and with any ties, up to 1e300 in size.
    linear : array_like of shape (..., p), optional
        The linear term b along the eigenvectors, up to 1e18 in size. By default there is none.
    order : {1, 2, 3}, default 3
        Order 1 replaces the contour integral by a Gaussian one at its saddle point. Order 2
        multiplies that by 1 + T, and order 3 by exp(T), with T from `saddlepoint_correction`.
    field : {"real", "complex"}, default "real"
        Whether the sphere lies in ℝᵖ or in ℂᵖ. In ℂᵖ there is no linear term.

    Returns
    -------
    log_c : float or ndarray of shape (...)
        Its measured error reaches 0.15 at order 1, and about 0.1 at the others.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, the shapes do not match, or an option is unknown.
    LimitExceeded
        If an argument is past its limit.

    See Also
    --------
    symgeo.special.log_fisher_bingham : The constant itself, to 13 digits or more.

    Examples
    --------
    >>> [round(log_saddlepoint([1, 2, 3], order=order), 4) for order in (1, 2, 3)]
    [4.6824, 4.6593, 4.6596]
    """
    order = whole_number(order, "order", 3)
    units = UNITS[one_of(field, "field", FIELDS)]
    if field == "complex" and linear is not None:
        raise SymgeoError('field can be "complex" only with no linear term', argument="field")
    result, rho3, rho4 = np.moveaxis(saddlepoint_terms(units, eigenvalues, linear), -1, 0)
    if order > 1:
        correction = saddlepoint_correction()(rho3=rho3, rho4=rho4)
        result = result + (np.log1p(correction) if order == 2 else correction)
    return precision.as_result(np.asarray(result))
