"""The integral of `jacobi_fields` on a sphere, where it has one radial and one normal variable.

With s = |w|² and θ = ε√s, the tangential displacement is sin θ, the shape operator is a multiple of
the identity, and the integrand is s·exp(s/2 − sin²θ/2ε²)·(cos θ + εζ)ᵈ·(sin θ/θ)ᵈ⁻¹.
"""

from __future__ import annotations

import math
from typing import Any

import flint
import sympy

from symgeo.formula import RationalFunctions


def sphere_risk(dim: sympy.Expr | int, radius: sympy.Expr, order: int) -> dict[int, sympy.Expr]:
    """Return the coefficients of the projection's risk, by power. A series lists powers of ε²."""
    count, (chi, size) = order // 2, sympy.symbols("s d", cls=sympy.Dummy)
    field = RationalFunctions([chi, size, dim, radius])
    s, d = field(chi).top, field(size).top

    def alternating(offset: int) -> flint.fmpq_poly:
        """Return cos θ or sin θ/θ, as a polynomial in θ²."""
        terms = [flint.fmpq((-1) ** k, math.factorial(2 * k + offset)) for k in range(count + 1)]
        return flint.fmpq_poly(terms)

    cosine, sinc = alternating(0), alternating(1)
    # Series are polynomials modulo this power: fmpq_series would depend on FLINT's global cap.
    cutoff = flint.fmpq_poly([0, 1]) ** count
    secant, inverse_sinc = (series.xgcd(cutoff)[1] for series in (cosine, sinc))
    # These are the series of the derivatives of the logarithms, by θ².
    slopes = cosine.derivative() * secant, sinc.derivative() * inverse_sinc, sinc**2
    rates = [
        (d * slopes[0][k] + (d - 1) * slopes[1][k] - s * slopes[2][k + 1] * (k + 1) / 2)
        * s ** (k + 1)
        for k in range(count)
    ]
    common = [field.one]  # The factors without ζ, from the equation y′ = (log y)′·y.
    for k in range(1, count):
        common.append(sum(rates[j] * common[k - 1 - j] for j in range(k)) / k)
    # The mean over ζ of (1 + εζ/cos θ)ᵈ, by the binomial theorem.
    normal, weight, power = [0 * s] * count, field.one, flint.fmpq_poly([1])
    for j in range(count):
        for k in range(count - j):
            normal[j + k] = normal[j + k] + weight * power[k] * s**k
        weight *= (d - 2 * j) * (d - 2 * j - 1) / (2 * j + 2)
        power = power * secant**2 % cutoff
    moments, terms = [d], {}  # s is χ² on d degrees of freedom, and these are E[s], E[s²], …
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
