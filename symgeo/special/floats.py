"""The integral in float64, on batches, with an estimate of where rounding has spoilt it."""

from __future__ import annotations

import math

import numpy as np

from symgeo._algebra.precision import EPSILON, Array
from symgeo.special import contour
from symgeo.special.contour import Arithmetic, Contour, Integral
from symgeo.special.spectrum import Spectrum, saddle

# These were tuned on samples of every family. They give no proved bound.
PUSH, WIDTH, SLANT, STEP, NODES = 3.2, 5.6, 0.68, 0.076, 32
TOLERANCE = 5e-14
BLOCK = 16_384
"""How many complex numbers are worked on at once, to stay in the cache."""
MAX_FOLDS = 7
"""A factor is below 25 in modulus, so the product of 2⁷ of them is finite."""


def _talbot() -> tuple[float, Array, Array]:
    """Return the crossing, nodes and weights of Trefethen, Weideman and Schmelzer's contour."""
    theta = (np.arange(14) + 0.5) * np.pi / 14
    cot = 1 / np.tan(0.6407 * theta)
    s = 28 * (-0.6122 + 0.5017 * theta * cot + 0.2645j * theta)
    slope = 28 * (0.5017 * (cot - 0.6407 * theta * (1 + cot**2)) + 0.2645j)
    crossing = 28 * (-0.6122 + 0.5017 / 0.6407)
    return crossing, s - crossing, slope / 7j


_TALBOT = _talbot()
_NODES, _STEPS = contour.hyperbola((np.arange(NODES) + 0.5) * STEP, STEP, SLANT)
_WEIGHTS = _STEPS / np.pi


def log_product(w: Array, multiplicity: int | Array) -> tuple[Array, Array]:
    """Return the real and imaginary parts of Σaᵢ·log(1 + wᵢ), for w above the real axis."""
    if not isinstance(multiplicity, int):
        # A large multiplicity magnifies the rounding of 1 + w.
        a, x, y = multiplicity[..., None] / 2, w.real, w.imag
        modulus, angle = np.log1p(x * (2 + x) + y * y), np.arctan2(y, 1 + x)
        return (a * modulus).sum(axis=0) / 2, (a * angle).sum(axis=0)
    # Products are cheaper than logarithms. Each holds a whole number of half turns, which is odd
    # if it lies below the axis, so a change of parity shows that one more was carried.
    factors, half_turns = 1 + w, None
    for _ in range(MAX_FOLDS):
        if len(factors) == 1 or factors.size < 512:
            break
        if half_turns is None:
            half_turns = np.zeros(w.shape, dtype=np.uint8)
        kept = (len(factors) + 1) // 2
        paired = len(factors) - kept
        factors[:paired] *= factors[kept:]
        half_turns[:paired] += half_turns[kept:]
        half_turns[:paired] += (half_turns[:paired] & 1) ^ (factors[:paired].imag < 0)
        factors, half_turns = factors[:kept], half_turns[:kept]
    angle = np.arctan2(factors.imag, factors.real)
    if half_turns is not None:
        angle += 2 * np.pi * ((half_turns + 1) >> 1)
    weight = multiplicity / 2
    return weight * np.add.reduce(np.log(abs(factors))), weight * np.add.reduce(angle)


def _damped(x: Array, w: Array, multiplicity: int | Array) -> Array:
    modulus, angle = log_product(w, multiplicity)
    return np.exp(x - modulus - 1j * angle)


def _log_gamma(x: Array) -> Array:
    if len(x) > 1 and (x == x[0]).all():
        x = x[:1]
    return np.array([math.lgamma(entry) for entry in x.tolist()])


FLOATS = Arithmetic(lambda: math.log(math.pi), _log_gamma, np.real, _damped)


def path(spectrum: Spectrum, order: int) -> Contour:
    """Return the contour. In up to four dimensions a fixed one gives the value, with no saddle."""
    if order == 0 and spectrum.linear is None and np.max(spectrum.dim) <= 4:
        ones = np.ones(len(spectrum.top))
        return Contour(_TALBOT[0] * ones, ones, *_TALBOT[1:])
    crossing, curvature = saddle(spectrum, PUSH)
    return Contour(crossing, WIDTH / np.sqrt(curvature), _NODES, _WEIGHTS)


def integrate(spectrum: Spectrum, rule: Contour, order: int) -> list[Array]:
    """Return the sums over the contour, a block of items at a time."""
    count = max(1, BLOCK // (len(spectrum.gaps) * len(rule.nodes)))
    if len(spectrum.top) <= count:
        return contour.sums(spectrum, rule, order, FLOATS)
    blocks = []
    for start in range(0, len(spectrum.top), count):
        items = slice(start, start + count)
        part = Contour(rule.crossing[items], rule.scale[items], rule.nodes, rule.weights)
        blocks.append(contour.sums(spectrum.take(items), part, order, FLOATS))
    return [np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True)]


def unsound(spectrum: Spectrum, rule: Contour, integral: Integral) -> Array:
    """Say of each item whether rounding along the contour may exceed the stated accuracy."""
    if integral.value is not None:
        # The terms of the exponent are as large as z, and cancel.
        doubt = EPSILON * rule.scale > 4 * TOLERANCE * np.maximum(1, abs(integral.value))
    else:
        # One rounding in the slope shifts the mean of z by its variance, against the crossing.
        doubt = EPSILON * rule.scale**2 > 80 * TOLERANCE * rule.crossing
    if not isinstance(spectrum.multiplicity, int):
        # A faint singularity on top leaves the integral far smaller than the integrand.
        doubt |= spectrum.multiplicity.min(axis=0) < 0.5
    if integral.hessian is not None and spectrum.linear is not None:
        variance = integral.hessian.diagonal().T[len(spectrum.gaps) :]
        doubt |= (variance * (rule.crossing + spectrum.gaps) < 1e-3).any(axis=0)
    return doubt
