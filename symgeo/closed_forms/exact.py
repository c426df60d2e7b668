"""Constants and moments that have a finite closed form."""

from __future__ import annotations

import sympy

from symgeo.closed_forms.residues import MAX_DIM, Residues
from symgeo.closed_forms.singularities import (
    Weights,
    count_conditions,
    paired,
    read_count,
    read_exact,
    weigh,
)
from symgeo.formula import Exact, Exacts, Formula, read_list


def _constant(weights: Weights, name: str) -> Formula:
    return Residues(name, 2 * sympy.pi ** sum(weights.values()), weights)


def complex_bingham_constant(eigenvalues: Exacts, multiplicities: Exacts | None = None) -> Formula:
    """Return the normalising constant of the complex Bingham distribution, as a sum of residues.

    It is the integral of exp(Σλᵢ·abs(zᵢ)²) over the unit sphere in ℂᵖ. For distinct eigenvalues
    this is Kent's formula 2πᵖ·Σⱼ exp(λⱼ)/∏(λⱼ − λᵢ), (10.5) of Dryden and Mardia (2016).

    Parameters
    ----------
    eigenvalues : sequence of numbers or SymPy expressions
        The real λᵢ. They may be repeated, and up to 100 may be distinct.
    multiplicities : sequence of int, optional
        How many times each eigenvalue counts, by default once. They add up to p.

    Returns
    -------
    constant : Formula
        It is exact, and a call at values that tie gives the limit.

    Raises
    ------
    SymgeoError
        If an eigenvalue is not real, or the multiplicities are not a whole number for each.
    LimitExceeded
        If there are too many distinct eigenvalues or terms, or p is past 2000.

    See Also
    --------
    symgeo.special.log_complex_bingham : Its logarithm as a number, on batches.

    Examples
    --------
    >>> a = sympy.Symbol("a")
    >>> complex_bingham_constant([a, 0]).expr
    2*pi**2*(exp(a)/a - 1/a)
    >>> complex_bingham_constant([a, a, a]).expr
    pi**3*exp(a)
    """
    return _constant(weigh(eigenvalues, multiplicities, "complex"), "complex_bingham_constant")


def _moment(weights: Weights, powers: list[tuple[sympy.Expr, sympy.Expr]], name: str) -> Formula:
    """Each factor abs(zⱼ)² is a derivative in λⱼ, which raises the order of its pole."""
    raised, factor = dict(weights), sympy.S.One
    for value, power in powers:
        raised[value] += power
        factor *= sympy.factorial(power, evaluate=power.is_number and power <= MAX_DIM)
    return Residues(name, factor, raised, weights)


def complex_bingham_moment(eigenvalues: Exacts, powers: Exacts) -> Formula:
    """Return the complex Bingham moment E[∏abs(zⱼ)^(2kⱼ)], as a ratio of sums of residues.

    The complex Bingham distribution has the density ∝ exp(Σλⱼ·abs(zⱼ)²) on the unit sphere in ℂᵖ.
    Each factor abs(zⱼ)² is a derivative in λⱼ of its constant, (10.5) of Dryden and Mardia (2016).

    Parameters
    ----------
    eigenvalues : sequence of numbers or SymPy expressions
        The real λᵢ. They may be repeated, and up to 100 may be distinct.
    powers : sequence of int
        The kⱼ ≥ 0, one for each eigenvalue.

    Returns
    -------
    moment : Formula
        It is exact, and a call at values that tie gives the limit.

    Raises
    ------
    SymgeoError
        If an eigenvalue is not real, or the powers are not a whole number for each.
    LimitExceeded
        If there are too many distinct eigenvalues or terms, or p plus the powers is past 2000.

    Examples
    --------
    >>> complex_bingham_moment([0, 0, 0], [1, 1, 0]).expr
    1/12
    """
    pairs = paired(eigenvalues, read_list(powers, "powers"), "powers", 0)
    return _moment(weigh([x for x, _ in pairs], None, "complex"), pairs, "complex_bingham_moment")


def complex_bingham_moments(eigenvalues: Exacts) -> list[Formula]:
    """Return each complex Bingham moment E[abs(zⱼ)²] as an exact formula.

    The complex Bingham distribution has the density ∝ exp(Σλⱼ·abs(zⱼ)²) on the unit sphere in ℂᵖ.
    These are the derivatives of its log constant, as in Result 10.4 of Dryden and Mardia (2016).

    Parameters
    ----------
    eigenvalues : sequence of numbers or SymPy expressions
        The real λᵢ. They may be repeated, and up to 100 may be distinct.

    Returns
    -------
    moments : list of Formula
        One for each eigenvalue. A call at values that tie gives the limit.

    Raises
    ------
    SymgeoError
        If an eigenvalue is not real.
    LimitExceeded
        If there are too many distinct eigenvalues or terms, or p is 2000 or more.

    See Also
    --------
    symgeo.special.complex_bingham_moments :
        The same moments as an array of numbers, on batches and in any dimension. This function
        gives formulas, which may hold symbols.

    Examples
    --------
    >>> a = sympy.Symbol("a")
    >>> round(complex_bingham_moments([a, 0])[0](a=-1000), 12)
    0.001
    """
    p = len(read_list(eigenvalues, "eigenvalues"))
    return [complex_bingham_moment(eigenvalues, list(row)) for row in sympy.eye(p).tolist()]


def _tilted(dim: sympy.Expr, xi: sympy.Expr, power: sympy.Expr) -> sympy.Expr:
    """Return ∫ tᵏ·exp(ξt) dz over 2πᵖ, with t = abs(z₁)², by the moments of the uniform density."""
    j = sympy.Dummy("j", integer=True, nonnegative=True)
    term = sympy.gamma(power + j + 1) / sympy.gamma(dim + power + j) / sympy.factorial(j)
    # A series is hypergeometric by the zeros and poles of the ratio of its terms.
    above, below = sympy.fraction(sympy.cancel((j + 1) * sympy.hypersimp(term, j)))
    upper, lower = ([-root for root in sympy.roots(x, j, multiple=True)] for x in (above, below))
    return term.subs(j, 0) * sympy.hyper(upper, lower, xi)


def complex_watson_constant(dim: Exact, concentration: Exact) -> Formula:
    """Return the normalising constant of the complex Watson distribution, in closed form.

    It is the integral of exp(ξ·abs(z₁)²) over the unit sphere in ℂᵖ, which is
    2πᵖ·₁F₁(1; p; ξ)/(p − 1)!. See Result 10.6 and (10.11) of Dryden and Mardia (2016).

    Parameters
    ----------
    dim : int or SymPy expression
        The p of ℂᵖ, at least 2.
    concentration : number or SymPy expression
        The real ξ. The κ of Dryden and Mardia is ξ/2.

    Returns
    -------
    constant : Formula
        It is exact. For a given p it is elementary, and for a symbolic p it holds ₁F₁.

    Raises
    ------
    SymgeoError
        If ``dim`` cannot be a whole number from 2 up, or ξ cannot be real.
    LimitExceeded
        If ``dim`` is a number past 2000.

    See Also
    --------
    symgeo.special.log_complex_watson : Its logarithm as a number, on batches.

    Examples
    --------
    >>> p, xi = sympy.symbols("p xi")
    >>> complex_watson_constant(p, xi).expr
    2*pi**p*hyper((1,), (p,), xi)/gamma(p)
    >>> sympy.factor(complex_watson_constant(3, xi).expr)
    2*pi**3*(-xi + exp(xi) - 1)/xi**2
    """
    p, xi = read_count(dim, "dim", 2), read_exact(concentration, "concentration")
    if p.is_number:
        return _constant(weigh([xi, 0], [1, p - 1], "complex"), "complex_watson_constant")
    integral = 2 * sympy.pi**p * _tilted(p, xi, sympy.S.Zero)
    return Formula(integral, "complex_watson_constant", conditions=count_conditions(p, 2))


def complex_watson_moment(dim: Exact, concentration: Exact, power: Exact = 1) -> Formula:
    """Return the complex Watson moment E[abs(z₁)^(2k)], in closed form.

    The distribution has the density ∝ exp(ξ·abs(z₁)²) on the unit sphere in ℂᵖ. For k = 1 this is
    the function that the estimate in Result 10.7 of Dryden and Mardia (2016) inverts.

    Parameters
    ----------
    dim : int or SymPy expression
        The p of ℂᵖ, at least 2.
    concentration : number or SymPy expression
        The real ξ. The κ of Dryden and Mardia is ξ/2.
    power : int or SymPy expression, default 1
        k ≥ 0. It may be a symbol only if ``dim`` is one.

    Returns
    -------
    moment : Formula
        It is exact. For a given p it is elementary, and for a symbolic p it holds ₁F₁.

    Raises
    ------
    SymgeoError
        If ``dim`` or ``power`` cannot be such a whole number, or ξ cannot be real.
    LimitExceeded
        If ``dim`` is a number, and with ``power`` is past 2000.

    Examples
    --------
    >>> xi = sympy.Symbol("xi")
    >>> round(complex_watson_moment(5, xi)(xi=1000), 12)
    0.996
    """
    p, xi = read_count(dim, "dim", 2), read_exact(concentration, "concentration")
    power = read_count(power, "power", 0)
    if p.is_number:
        weights = weigh([xi, 0], [1, p - 1], "complex")
        return _moment(weights, [(next(iter(weights)), power)], "complex_watson_moment")
    return Formula(
        sympy.gammasimp(_tilted(p, xi, power) / _tilted(p, xi, sympy.S.Zero)),
        "complex_watson_moment",
        conditions=[*count_conditions(p, 2), *count_conditions(power, 0)],
        symbols=p.free_symbols | xi.free_symbols,
    )
