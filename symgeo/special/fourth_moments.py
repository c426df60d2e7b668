"""The moments of a Fisher–Bingham vector up to the fourth, in any affine coordinates.

The constant is an integral over s along a contour (`symgeo.special.spectrum`). At each s the
integrand is the mass of a normal vector whose coordinates, along the axes of A, are independent,
with the variances uᵢ = 1/(2(s − λᵢ)) and the means bᵢuᵢ. So a moment on the sphere is the average
of that normal's moment over the contour, with complex weights.
"""

from __future__ import annotations

import sys

import flint
import numpy as np

from symgeo._core import Array, precision
from symgeo.special import balls, contour, convergence, floats
from symgeo.special.contour import Arithmetic, Contour
from symgeo.special.spectrum import Spectrum, spectrum_of


def product_moments(
    values: Array, linear: Array, matrix: Array, shift: Array
) -> tuple[Array, Array]:
    """Return the means and the covariance of the products vᵢvⱼ, i ≤ j, of v = matrix·y + shift.

    y has the exponent Σλᵢyᵢ² + bᵢyᵢ. The means are in the precision of the arguments, and the
    covariance in float64.
    """
    ctx = precision.context_of(values)
    if ctx is None:
        spectrum = spectrum_of(1, values[:, None], linear[:, None])
        return _products(spectrum, floats.integrate(spectrum, 2)[0], matrix, shift, floats.FLOATS)
    values, linear, matrix, shift = (
        balls.rational(convergence.exact(x, "a parameter", ctx.dps))
        for x in (values, linear, matrix, shift)
    )
    exact = spectrum_of(1, values[:, None], linear[:, None])
    with balls.working(exact, ctx.dps) as needed:
        spectrum, matrix, shift = exact.map(balls.ball), balls.ball(matrix), balls.ball(shift)
        (rule,) = balls.contours(spectrum, needed, budget=sys.maxsize)
        means, covariance = _products(spectrum, rule, matrix, shift, balls.BALLS)
        return balls.to_mpmath(means, ctx), covariance


def _products(
    spectrum: Spectrum, rule: Contour, matrix: Array, shift: Array, using: Arithmetic
) -> tuple[Array, Array]:
    x, w = contour.exponent(spectrum, rule)
    weights = using.damped(x, w, 1)[0] * rule.weights
    weights = weights / using.real(weights).sum()
    variances = 1 / (2 * (rule.crossing + spectrum.gaps) * (1 + w[:, 0]))
    centres = _product(matrix, spectrum.linear * variances) + shift[:, None]
    i, j = np.triu_indices(len(shift))
    outer = centres[i] * centres[j]
    second = outer + _product(matrix[i] * matrix[j], variances)
    means = using.real(second * weights).sum(axis=1)
    paired, central = (using.real(_product(m * weights, m.T)) for m in (second, outer))
    # For a normal v with mean c and M = E[vvᵀ], Isserlis's theorem gives
    # E[vᵢvⱼvₖvₗ] = MᵢⱼMₖₗ + MᵢₖMⱼₗ + MᵢₗMⱼₖ − 2cᵢcⱼcₖcₗ.
    place = np.empty((len(shift),) * 2, dtype=int)
    place[i, j] = place[j, i] = np.arange(len(i))
    crossed = paired[place[i][:, i], place[j][:, j]] + paired[place[i][:, j], place[j][:, i]]
    return means, (paired + crossed - 2 * central - np.outer(means, means)).astype(float)


def _product(left: Array, right: Array) -> Array:
    """Return a matrix product. FLINT's own is many times faster than numpy's loop over balls."""
    if left.dtype != object:
        return left @ right
    return np.array((flint.acb_mat(left.tolist()) * flint.acb_mat(right.tolist())).tolist())
