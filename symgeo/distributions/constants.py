"""The constants and their derivatives as the distributions need them: unchecked, in any precision.

``multiplicity`` is the real multiplicity of every eigenvalue, or a pair for two eigenvalues.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from symgeo._core import Array
from symgeo.special.interface import (
    Integral,
    Quantity,
    Spectrum,
    compute_like,
    contour,
    fixed,
    floats,
    series,
    spectrum_of,
)

Multiplicity = int | tuple[int, int]


def spectrum(multiplicity: Multiplicity, eigenvalues: Array, *linear: Array) -> Spectrum:
    """Return the spectrum of eigenvalues, and perhaps a linear term, with the items in columns."""
    if isinstance(multiplicity, int):
        return spectrum_of(eigenvalues, multiplicity, *linear)
    return spectrum_of(eigenvalues, 0 * eigenvalues + np.array(multiplicity)[:, None])


def log_constants(multiplicity: Multiplicity, *columns: Array) -> Array:
    """Return log c for each column of the eigenvalues and, if it is given, of the linear term."""
    return compute_like(Quantity(partial(spectrum, multiplicity), 0), list(columns))


def log_constant(multiplicity: Multiplicity, *exponent: Array) -> Any:
    """Return log c for one exponent."""
    if max(exponent[0].tolist()) == 0 and (quick := _quickly(multiplicity, exponent, 0)):
        return quick.value
    return log_constants(multiplicity, *(x[:, None] for x in exponent))[0]


def moments(multiplicity: Multiplicity, *exponent: Array) -> Array:
    """Return the gradient of log c for one exponent."""
    return _one(multiplicity, exponent, 1, None)


def derivatives(multiplicity: Multiplicity, *exponent: Array) -> tuple[Array, Array]:
    """Return the gradient and the Hessian of log c for one exponent."""
    if quick := _quickly(multiplicity, exponent, 2):
        return quick.gradient, quick.hessian
    both = _one(multiplicity, exponent, 2, _bordered)
    return both[0, 1:], both[1:, 1:]


def expansion(values: Array, linear: Array) -> tuple[Array, Array, Array]:
    """Return Fisher–Bingham log constants, gradients and Hessians, with the items in rows."""
    both = compute_like(Quantity(partial(spectrum, 1), 2, _bordered), [values.T, linear.T]).T
    return log_constants(1, values.T, linear.T), both[:, 0, 1:], both[:, 1:, 1:]


def quick_expansion(values: Array, linear: Array) -> tuple[Array, Array, Array]:
    """Return the same from float64 alone, which loses as many digits as the parameters have."""
    exponent = spectrum(1, values.T, linear.T)
    with np.errstate(all="ignore"):
        rule, totals = floats.integrate(exponent, 2)
        _, gradient, hessian = contour.derivatives(exponent, rule.crossing, totals)
        terms = contour.leading(exponent, rule.crossing, floats.FLOATS)
        return sum(terms, np.log(rule.scale * totals[0])), gradient.T, hessian.T


def _one(
    multiplicity: Multiplicity,
    exponent: tuple[Array, ...],
    order: int,
    finish: Callable[..., Array] | None,
) -> Array:
    quantity = Quantity(partial(spectrum, multiplicity), order, finish)
    return compute_like(quantity, [x[:, None] for x in exponent])[..., 0]


def _quickly(
    multiplicity: Multiplicity, exponent: tuple[Array, ...], order: int
) -> Integral | None:
    """Return log c − λmax and its derivatives by a shortcut, if there is one."""
    values = exponent[0]
    if len(exponent) > 1 or values.dtype != float:
        return None
    listed = values.tolist()
    if isinstance(multiplicity, int):
        rule = fixed.rule_for(multiplicity * len(values), order)
        return rule and fixed.one(rule, max(listed) - values, multiplicity / 2, order)
    top_first = 1 if listed[0] >= listed[1] else -1
    a, c = multiplicity[::top_first]
    if not (found := series.one(a / 2, c / 2, abs(listed[0] - listed[1]))):
        return None
    value, *shares, variance = found
    return Integral(
        value,
        np.array(shares[::top_first]),
        np.array([[variance, -variance], [-variance, variance]]),
    )


def _bordered(integral: Integral, *_: Array) -> Array:
    """Return the Hessian, bordered by the gradient and a 1."""
    size, items = integral.gradient.shape
    both = np.ones((size + 1, size + 1, items), dtype=integral.gradient.dtype)
    both[0, 1:], both[1:, 0], both[1:, 1:] = integral.gradient, integral.gradient, integral.hessian
    return both
