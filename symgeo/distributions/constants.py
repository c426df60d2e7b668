"""The constants and their derivatives as the distributions need them: unchecked, in any precision.

``multiplicity`` is the real multiplicity of every eigenvalue, or a tuple with that of each.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from symgeo._algebra.precision import Array
from symgeo.special import fixed
from symgeo.special.contour import Integral
from symgeo.special.evaluate import Quantity, compute_like
from symgeo.special.spectrum import Spectrum, spectrum_of

Multiplicity = int | tuple[int, ...]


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
    if exponent[0].max() == 0 and (quick := _quickly(multiplicity, exponent, 0)):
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
    values = exponent[0]
    sizes = (multiplicity,) * len(values) if isinstance(multiplicity, int) else multiplicity
    if (
        len(exponent) > 1
        or values.dtype != float
        or not (rule := fixed.rule_for(sum(sizes), order))
    ):
        return None
    return fixed.one(rule, max(values.tolist()) - values, np.array(sizes) / 2, order)


def _bordered(integral: Integral, *_: Array) -> Array:
    """Return the Hessian, bordered by the gradient and a 1."""
    size, items = integral.gradient.shape
    both = np.ones((size + 1, size + 1, items), dtype=integral.gradient.dtype)
    both[0, 1:], both[1:, 0], both[1:, 1:] = integral.gradient, integral.gradient, integral.hessian
    return both
