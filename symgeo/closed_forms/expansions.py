"""The constants at high concentration, to any order."""

from __future__ import annotations

from typing import Literal

import sympy

from symgeo.closed_forms.singularities import (
    contribution,
    count_conditions,
    read_count,
    read_exact,
    weigh,
)
from symgeo.errors import SymgeoError, whole_number
from symgeo.formula import Condition, Exact, Exacts, Formula, read_list

MAX_ORDER, MAX_SYMBOLIC_ORDER = 1000, 100


def bingham_expansion(
    eigenvalues: Exacts,
    concentration: Exact,
    order: int = 2,
    *,
    multiplicities: Exacts | None = None,
    field: Literal["real", "complex"] = "real",
) -> Formula:
    """Return the asymptotic expansion of the Bingham constant at high concentration.

    The constant is the integral of exp(κ·Σλᵢ·abs(xᵢ)²) over the unit sphere. As κ grows, it is
    exp(κ·λmax), times a power of κ, times a series in 1/κ. For the complex field, order 0 is (10.6)
    of Dryden and Mardia (2016).

    Parameters
    ----------
    eigenvalues : sequence of numbers or SymPy expressions
        The real λᵢ, which may be tied. Where their assumptions do not settle which is largest, it
        is the last.
    concentration : number or SymPy expression
        κ > 0.
    order : int, default 2
        The last power of 1/κ in the series. It may reach 1000, or 100 if a multiplicity is a
        symbol.
    multiplicities : sequence of int or SymPy expressions, optional
        How many times each eigenvalue counts, by default once.
    field : {"real", "complex"}, default "real"
        Whether the sphere lies in ℝᵖ or in ℂᵖ.

    Returns
    -------
    expansion : Formula
        Its coefficients are exact, and the series is asymptotic. A call raises unless κ > 0 and the
        eigenvalue that was taken as the largest is so.

    Raises
    ------
    SymgeoError
        If an argument cannot be as described.
    LimitExceeded
        If the formula would have more than 20 000 terms.

    Examples
    --------
    >>> kappa = sympy.Symbol("kappa", positive=True)
    >>> bingham_expansion([-4, -1, 0], kappa, order=1).expr
    pi*(1 + 5/(16*kappa))/kappa
    """
    weights = weigh(eigenvalues, multiplicities, field)
    kappa = read_exact(concentration, "concentration")
    symbolic = not all(weight.is_number for weight in weights.values())
    limit = MAX_SYMBOLIC_ORDER if symbolic else MAX_ORDER
    order = whole_number(order, "order", limit, least=0)
    if kappa.is_positive is False:
        raise SymgeoError(f"concentration must be positive, not {kappa}", argument="concentration")
    top = [a for a in weights if not any((b - a).is_positive for b in weights)][-1]
    factor, coefficients = contribution(weights, top, order + 1)
    if symbolic and len(weights) == 2:
        coefficients = [sympy.factor(coefficient) for coefficient in coefficients]
    total = sum(weights.values())
    front = 2 * sympy.pi ** sympy.expand(total) * sympy.exp(kappa * top) * factor
    series = sympy.Add(*(coefficient / kappa**k for k, coefficient in enumerate(coefficients)))
    conditions = [
        Condition(sympy.Gt(gap, 0, evaluate=False), f"this expansion needs {gap} > 0")
        for gap in (kappa, *(top - value for value in weights))
        if not gap.is_Rational
    ]
    for size in [] if multiplicities is None else read_list(multiplicities, "multiplicities"):
        conditions += count_conditions(read_exact(size, "multiplicities"), 1)
    expr = sympy.Mul(front, kappa ** sympy.expand(weights[top] - total), series)
    symbols = sympy.Tuple(kappa, *weights, *weights.values()).free_symbols
    return Formula(expr, "bingham_expansion", conditions=conditions, symbols=symbols)


def watson_expansion(
    dim: Exact, concentration: Exact, order: int = 2, *, field: Literal["real", "complex"] = "real"
) -> Formula:
    """Return the asymptotic expansion of the Watson constant at high concentration.

    The constant is the integral of exp(κ·abs(x₁)²) over the unit sphere, which is the sphere's area
    times ₁F₁(½; p/2; κ) in ℝᵖ (Watson 1965), or times ₁F₁(1; p; κ) in ℂᵖ. The result is exp(κ) if
    κ > 0, times a power of abs(κ), times a series in 1/κ.

    Parameters
    ----------
    dim : int or SymPy expression
        p, at least 2.
    concentration : number or SymPy expression
        κ. One that is known to be negative, such as −k for a positive symbol k, gives the girdle's
        series. Any other is taken to be positive.
    order : int, default 2
        The last power of 1/κ in the series. It may reach 1000, or 100 if ``dim`` is a symbol.
    field : {"real", "complex"}, default "real"
        Whether the sphere lies in ℝᵖ or in ℂᵖ.

    Returns
    -------
    expansion : Formula
        Its coefficients are exact, and the series is asymptotic.

    Raises
    ------
    SymgeoError
        If an argument cannot be as described, or κ is 0.

    Examples
    --------
    >>> k = sympy.Symbol("k", positive=True)
    >>> watson_expansion(3, k).expr
    2*pi*(1 + 1/(2*k) + 3/(4*k**2))*exp(k)/k
    >>> watson_expansion(3, -k).expr
    2*pi**(3/2)/sqrt(k)
    """
    p, kappa = read_count(dim, "dim", 2), read_exact(concentration, "concentration")
    sign = -1 if kappa.is_negative else 1
    formula = bingham_expansion(
        [sign, 0], sign * kappa, order, multiplicities=[1, p - 1], field=field
    )
    formula.name = "watson_expansion"
    return formula
