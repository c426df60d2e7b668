"""The integral of `series` on a sphere, where it has one radial and one normal variable.

With s = |w|² and θ = ε√s, the tangential displacement is sin θ, the shape operator is a multiple of
the identity, and the integrand is s·exp(s/2 − sin²θ/2ε²)·(cos θ + εζ)ᵈ·(sin θ/θ)ᵈ⁻¹.
"""

from __future__ import annotations

import math
from typing import Any

import flint
import sympy

from symgeo.formula import RationalFunctions


def sphere_risk(dim: Any, radius: Any, order: int) -> dict[int, sympy.Expr]:
    """Return the coefficients of the projection's risk, by power. A series lists powers of ε²."""
    count, (chi, size) = order // 2, sympy.symbols("s d", cls=sympy.Dummy)
    field = RationalFunctions([chi, size, dim, radius])
    s, d = field(chi).top, field(size).top

    def alternating(offset: int) -> Any:
        """Return cos θ or sin θ/θ, as a polynomial in θ²."""
        terms = [flint.fmpq((-1) ** k, math.factorial(2 * k + offset)) for k in range(count + 1)]
        return flint.fmpq_poly(terms)

    cosine, sinc = alternating(0), alternating(1)
    secant = _inverse(cosine, count)
    # These are the series of the derivatives of the logarithms, by θ².
    slopes = cosine.derivative() * secant, sinc.derivative() * _inverse(sinc, count), sinc**2
    rates = [
        (d * slopes[0][k] + (d - 1) * slopes[1][k] - s * slopes[2][k + 1] * (k + 1) / 2)
        * s ** (k + 1)
        for k in range(count)
    ]
    common = [field.one]
    for k in range(1, count):
        common.append(sum(rates[j] * common[k - 1 - j] for j in range(k)) / k)
    # The mean over ζ of (1 + εζ/cos θ)ᵈ, by the binomial theorem.
    normal, weight, power = [0 * s] * count, field.one, flint.fmpq_poly([1])
    for j in range(count):
        for k in range(count - j):
            normal[j + k] = normal[j + k] + weight * power[k] * s**k
        weight *= (d - 2 * j) * (d - 2 * j - 1) / (2 * j + 2)
        power = flint.fmpq_poly((power * secant**2).coeffs()[:count])
    moments, terms = [d], {}
    for k in range(1, 2 * count):
        moments.append(moments[-1] * (d + 2 * k))
    for k in range(count):
        integrand, mean = sum(common[j] * normal[k - j] for j in range(k + 1)), 0 * s
        for moment in moments[: 2 * k + 1]:
            integrand, lowest = divmod(integrand, s)
            mean += lowest * moment
        value: Any = 0
        for degree in reversed(range(mean.degrees()[1] + 1)):
            value = value * field(dim) + mean[(0, degree) + (0,) * (len(field.atoms) - 2)]
        terms[2 * k + 2] = field.to_sympy(value / field(radius) ** (2 * k))
    return terms


def _inverse(series: Any, count: int) -> Any:
    terms = [flint.fmpq(1)]
    for k in range(1, count + 1):
        terms.append(-sum(series[j] * terms[k - j] for j in range(1, k + 1)))
    return flint.fmpq_poly(terms)
