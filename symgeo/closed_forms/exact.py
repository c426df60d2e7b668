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
    """Return ∫ exp(Σλᵢ·abs(zᵢ)²) dz over the unit sphere in ℂᵖ, as a sum of residues.

    For distinct eigenvalues this is Kent's formula, (10.5) of Dryden and Mardia (2016). They may
    be numbers or symbols. To tie some, repeat them or give ``multiplicities``. It is exact, and
    a call at values that tie gives the limit.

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
    """Return E[∏abs(zⱼ)^(2kⱼ)] in the eigenbasis, for whole ``powers`` kⱼ. It is exact.

    >>> complex_bingham_moment([0, 0, 0], [1, 1, 0]).expr
    1/12
    """
    pairs = paired(eigenvalues, read_list(powers, "powers"), "powers", 0)
    return _moment(weigh([x for x, _ in pairs], None, "complex"), pairs, "complex_bingham_moment")


def complex_bingham_moments(eigenvalues: Exacts) -> list[Formula]:
    """Return E[abs(zⱼ)²] for each eigenvalue, the derivatives in Result 10.4. They are exact.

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
    """Return ∫ exp(ξ·abs(z₁)²) dz over the unit sphere in ℂᵖ, with p = ``dim``. It is exact.

    This is Result 10.6 of Dryden and Mardia (2016), whose κ is half of ξ = ``concentration``. For
    a given p it is elementary, as in their (10.11), and for a symbolic p it holds ₁F₁.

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
    """Return E[abs(μ*z)^(2k)] for k = ``power``, in the terms of `complex_watson_constant`.

    For k = 1 it is the function that the estimate of Result 10.7 inverts.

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
