"""The integral in float64, on batches, with an estimate of where rounding has spoilt it."""

from __future__ import annotations

import math

import numpy as np

from symgeo._core import EPSILON, Array, chunks
from symgeo.special import contour, fixed
from symgeo.special.contour import Arithmetic, Contour, Integral
from symgeo.special.spectrum import Spectrum, saddle

# These were tuned on samples of every family, and derivations/constants_tuning.py checks them.
# They give no proved bound.
EXTRA_WEIGHT, WIDTH, SLANT = 3.2, 5.6, 0.68
"""What `saddle` adds to the top weight, the hyperbola's scale in saddle widths, and its slant."""
TOLERANCE = 5e-14
"""The rounding that a log constant may hold, relative to max(1, abs(value)): half its accuracy."""
LEAST_MULTIPLICITY = 0.5
"""On a lower multiplicity the integral is far smaller than the integrand."""
BLOCK = 16_384
"""How many complex numbers are worked on at once, to stay in the cache."""
MAX_FOLDS = 7
"""A factor is below 25 in modulus, so the product of 2⁷ of them is finite."""


SIZES = (32, 0.076), (44, 0.056)
"""The count of nodes and their step, for two rules. Second derivatives need the finer."""
_COARSE, _FINE = (contour.midpoint_rule(count, step, SLANT) for count, step in SIZES)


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
        # On few numbers, the further calls to numpy would cost more than the logarithms.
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


def integrate(spectrum: Spectrum, order: int) -> tuple[Contour, list[Array]]:
    """Return a contour for each item, and the sums over it."""
    plain = spectrum.linear is None and isinstance(spectrum.multiplicity, int)
    few = order == 0 and plain and len(spectrum.gaps) <= fixed.MAX_DEGREE
    if few and (short := fixed.rule_for(spectrum.dim)):
        ones = np.ones(len(spectrum.top))
        total = fixed.totals(short, spectrum.gaps, spectrum.multiplicity)
        return Contour(short.crossing * ones, ones, short.nodes, short.weights), [total]
    crossing, curvature = saddle(spectrum, EXTRA_WEIGHT)
    rule = Contour(crossing, WIDTH / np.sqrt(curvature), *(_FINE if order == 2 else _COARSE))
    if spectrum.gaps.size * len(rule.nodes) <= BLOCK:
        return rule, contour.sums(spectrum, rule, order, FLOATS)
    blocks = []
    for items in chunks(len(spectrum.top), len(spectrum.gaps) * len(rule.nodes), BLOCK):
        part = Contour(rule.crossing[items], rule.scale[items], rule.nodes, rule.weights)
        blocks.append(contour.sums(spectrum.take(items), part, order, FLOATS))
    return rule, [np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True)]


def inaccurate(spectrum: Spectrum, rule: Contour, integral: Integral) -> Array:
    """Say of each item whether rounding along the contour may exceed the stated accuracy."""
    if integral.value is not None:
        # The terms of the exponent are as large as z, and cancel.
        spoilt = EPSILON * rule.scale > 4 * TOLERANCE * np.maximum(1, abs(integral.value))
    else:
        # One rounding in the slope shifts the mean of z by its variance, against the crossing.
        spoilt = EPSILON * rule.scale**2 > 80 * TOLERANCE * rule.crossing
    if not isinstance(spectrum.multiplicity, int):
        spoilt |= spectrum.multiplicity.min(axis=0) < LEAST_MULTIPLICITY
    if integral.hessian is not None and spectrum.linear is not None:
        # The variance of xᵢ is a difference of terms of the size 1/dᵢ.
        variance = integral.hessian.diagonal().T[len(spectrum.gaps) :]
        spoilt |= (variance * (rule.crossing + spectrum.gaps) < 1e-3).any(axis=0)
    return spoilt
