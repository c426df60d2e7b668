"""The constants as the distributions need them: for checked arrays, in the arrays' own precision.

An *exponent* is a vector of eigenvalues, perhaps followed by the linear term along their axes.
"""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from symgeo._core import Array, Real
from symgeo.special import contour, fixed, floats, series
from symgeo.special.contour import Integral
from symgeo.special.dispatch import Quantity, compute_like
from symgeo.special.spectrum import Multiplicity, Spectrum, saddle, spectrum_of

MAX_CANCELLATION = 50
"""A shortcut's log c − λmax is used if λmax is at most this many times max(1, abs(log c))."""


def log_constant(multiplicity: Multiplicity, *exponent: Array) -> Real:
    """Return log c for one exponent."""
    if quick := _shortcut(multiplicity, exponent, 0):
        top = max(exponent[0].tolist())
        if abs(top) < MAX_CANCELLATION * max(1, abs(top + quick.value)):
            return top + quick.value
    return _single(Quantity(partial(spectrum_of, multiplicity), 0), exponent)[()]


def moments(multiplicity: Multiplicity, *exponent: Array) -> Array:
    """Return the gradient of log c for one exponent."""
    return _single(Quantity(partial(spectrum_of, multiplicity), 1), exponent)


def derivatives(multiplicity: Multiplicity, *exponent: Array) -> tuple[Array, Array]:
    """Return the gradient and the Hessian of log c for one exponent."""
    if quick := _shortcut(multiplicity, exponent, 2):
        return quick.gradient, quick.hessian
    both = _single(Quantity(partial(spectrum_of, multiplicity), 2, _bordered), exponent)
    return both[0, 1:], both[1:, 1:]


def fisher_bingham_jets(values: Array, linear: Array) -> tuple[Array, Array, Array]:
    """Return Fisher–Bingham log constants, gradients and Hessians, with the items in rows."""
    spectrum, exponents = partial(spectrum_of, 1), [values.T, linear.T]
    both = compute_like(Quantity(spectrum, 2, _bordered), exponents).T
    return compute_like(Quantity(spectrum, 0), exponents), both[:, 0, 1:], both[:, 1:, 1:]


@np.errstate(all="ignore")
def quick_fisher_bingham_jets(values: Array, linear: Array) -> tuple[Array, Array, Array]:
    """Return `fisher_bingham_jets` from float64 alone, losing as many digits as λ and b have."""
    spectrum = spectrum_of(1, values.T, linear.T)
    rule, totals = floats.integrate(spectrum, 2)
    _, gradient, hessian = contour.derivatives(spectrum, rule.crossing, totals)
    terms = contour.leading(spectrum, rule.crossing, floats.FLOATS)
    return sum(terms, np.log(rule.scale * totals[0])), gradient.T, hessian.T


def normal_rates(multiplicity: Multiplicity, *exponent: Array, tolerance: float = 1e-2) -> Array:
    """Return each dᵢ = s − λᵢ at the `saddle` point, for one exponent in float64.

    On the sphere the exponent is that of the normal density ∝ exp(Σbᵢxᵢ − dᵢxᵢ²), and this choice
    of s gives that normal E‖x‖² = 1.
    """
    spectrum = spectrum_of(multiplicity, *(x[:, None] for x in exponent))
    return (saddle(spectrum, tolerance=tolerance)[0] + spectrum.gaps)[:, 0]


def saddlepoint(spectrum: Spectrum) -> Array:
    """Return the first-order approximation to log c, and the standardised cumulants ρ₃ and ρ₄.

    These are the ingredients of Kume and Wood (2005). Each is a row, with an entry for each item.
    """
    s = saddle(spectrum, tolerance=1e-6)[0]
    a, d = spectrum.multiplicity / 2, s + spectrum.gaps
    beta_over_d = 0 if spectrum.linear is None else spectrum.linear**2 / (4 * d)
    second, third, fourth = (
        math.factorial(j - 1) * ((a + j * beta_over_d) * (1 / d) ** j).sum(0) for j in (2, 3, 4)
    )
    value = sum(contour.leading(spectrum, s, floats.FLOATS), np.log(2 / (np.pi * second)) / 2)
    return np.array([value, third / second**1.5, fourth / second**2])


def _single(quantity: Quantity, exponent: tuple[Array, ...]) -> Array:
    return compute_like(quantity, [x[:, None] for x in exponent])[..., 0]


def _shortcut(sizes: Multiplicity, exponent: tuple[Array, ...], order: int) -> Integral | None:
    """Return log c − λmax and its derivatives by a fixed contour or a series, if either serves."""
    values = exponent[0]
    if len(exponent) > 1 or values.dtype != float:
        return None
    if isinstance(sizes, int):
        rule = fixed.rule_for(sizes * len(values), order)
        return rule and fixed.single(rule, max(values.tolist()) - values, sizes / 2, order)
    first, second = values.tolist()
    top_first = 1 if first >= second else -1
    a, c = map(float, sizes[::top_first])
    if not (found := series.single(a / 2, c / 2, abs(first - second))):
        return None
    value, *shares, variance = found
    hessian = np.array([[variance, -variance], [-variance, variance]])
    return Integral(value, np.array(shares[::top_first]), hessian)


def _bordered(integral: Integral, *_: Array) -> Array:
    """Return the Hessian, bordered by the gradient and a 1, so that one result holds both."""
    size, items = integral.gradient.shape
    both = np.ones((size + 1, size + 1, items), dtype=integral.gradient.dtype)
    both[0, 1:], both[1:, 0], both[1:, 1:] = integral.gradient, integral.gradient, integral.hessian
    return both
