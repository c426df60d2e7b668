"""A shortcut for two distinct eigenvalues: Kummer's series, and its expansion for a large gap.

With the weights a on top and c at the gap g, the constant is exp(λmax) times the total mass times
E[exp(−g(1 − t))], for t from Beta(a, c). Between the two series' ranges the contour takes over.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from symgeo._core import EPSILON, Array
from symgeo.special.contour import Integral
from symgeo.special.floats import LEAST_MULTIPLICITY, TOLERANCE
from symgeo.special.spectrum import Spectrum

MAX_GAP = 256.0
"""The longest gap for the power series. It is a power of 2, so dividing by it is exact."""
GROUP = 16
"""The terms that one matrix product sums."""
FAR_TERMS = 3 * GROUP


class Coefficients(NamedTuple):
    """Coefficients whose rows give the mean of exp(−g(1 − t)) times 1, t, 1 − t and (1 − t)²."""

    near: Array
    """Of the powers of g/MAX_GAP, without the factor exp(−g)."""
    far: Array
    """Of the powers of ``far_from``/g, without the factor g^(−c)·Γ(a + c)/Γ(a)."""
    near_to: float
    far_from: float


def _products(first: Array, ratios: Array) -> Array:
    return np.concatenate([first + 0 * ratios[..., :1], ratios], axis=-1).cumprod(axis=-1)


@lru_cache(maxsize=256)
def table(a: float, c: float) -> Coefficients:
    """Return the coefficients, with the ranges of gaps in which they give float64's accuracy."""
    b, k = a + c, np.arange(FAR_TERMS - 1)
    i, j = np.array([[0, 1, 0, 0], [0, 0, 1, 2]])[..., None]
    rising = np.array([[1], [1], [c], [c * (c + 1)]])
    gaps = np.geomspace(40, 1e30, 700)[:, None, None]
    with np.errstate(over="ignore", invalid="ignore"):
        terms = _products(rising / gaps**j, (c + j + k) * (1 - a - i + k) / (k + 1) / gaps)
        sums, sizes = terms.sum(axis=-1), abs(terms)
        converged = (sizes[..., -3:].sum(-1) < sums * EPSILON / 8) & (sizes.sum(-1) < 8 * sums)
    # The lower eigenvalue adds a term that the expansion leaves out. e⁻³⁹ is below rounding.
    missed = math.lgamma(a) - math.lgamma(c) + (c + 2 - a) * np.log(gaps) - gaps
    first = np.flatnonzero(~converged.all(axis=-1) | (missed.ravel() > -39)).max(initial=-1) + 1
    far_from = float(gaps[first, 0, 0])
    far = np.array([np.roll(row, shift) for row, shift in zip(terms[first], j.flat, strict=True)])
    far[np.arange(FAR_TERMS) < j] = 0

    near_to = min(far_from, MAX_GAP)
    # The terms fall off at least as a Poisson distribution does: go nine deviations past its mean.
    k = np.arange(GROUP * math.ceil((near_to + 9 * near_to**0.5 + 9) / GROUP) - 1)
    means = rising * [[1], [a / b], [1 / b], [1 / (b * (b + 1))]]
    near = _products(means, (a + i + k) / (b + i + j + k) * MAX_GAP / (k + 1))
    return Coefficients(near, far, near_to, far_from)


def _polynomials(coefficients: Array, y: Array) -> Array:
    """Evaluate each row at each y, a group of terms at a time (Paterson and Stockmeyer)."""
    powers = np.ones((GROUP + 1, len(y)))
    powers[1] = y
    for done in (1, 2, 4, 8):
        np.multiply(powers[1 : done + 1], powers[done], out=powers[done + 1 : 2 * done + 1])
    groups = coefficients.reshape(len(coefficients), -1, GROUP).transpose(1, 0, 2)
    result = groups[-1] @ powers[:-1]
    for group in groups[-2::-1]:
        result *= powers[-1]
        result += group @ powers[:-1]
    return result


def log_area(dim: float) -> list[float]:
    """Return the terms of the log area of the sphere in ℝ^dim, and none for dim = 0."""
    return [math.log(2), dim / 2 * math.log(math.pi), -math.lgamma(dim / 2)] if dim else []


def single(a: float, c: float, gap: float) -> tuple[float, float, float, float] | None:
    """Return log c − λmax, E[t], E[1 − t] and Var t for one gap, if a series reaches it."""
    found = table(a, c)
    if gap <= found.near_to:
        coefficients, y = found.near, gap / MAX_GAP
        factor = sum(log_area(2 * (a + c))) - gap
    elif gap >= found.far_from:
        coefficients, y = found.far, found.far_from / gap
        factor = sum(log_area(2 * a)) - c * math.log(gap / math.pi)
    else:
        return None
    total, upper, lower, square = (coefficients @ y ** np.arange(coefficients.shape[1])).tolist()
    upper, lower = upper / (upper + lower), lower / (upper + lower)
    return factor + math.log(total), upper, lower, square / total - lower**2


def integrate(spectrum: Spectrum, order: int) -> tuple[Integral, Array] | None:
    """Return the value or the gradient, and which items they are right for, if the batch suits."""
    sizes = spectrum.multiplicity
    alike = order < 2 and not isinstance(sizes, int) and (sizes == sizes[:, :1]).all()
    if not alike or sizes.min() < LEAST_MULTIPLICITY:
        return None
    gaps, weights = spectrum.gaps, (sizes[:, 0] / 2).tolist()
    area = log_area(2 * sum(weights) if spectrum.mass is None else spectrum.mass[0])
    gap, upper = gaps[0] + gaps[1], gaps[0] > 0
    # The rows are the two moments, or the log of the mean and the size of its terms.
    result = np.full((2, len(gap)), np.nan)
    for top, side in enumerate((~upper, upper)):
        if not side.any():
            continue
        a, c = weights[top], weights[1 - top]
        found, rows = table(a, c), slice(1, 3) if order else slice(1)
        for far in (False, True):
            items = (side & (gap >= found.far_from if far else gap <= found.near_to)).nonzero()[0]
            if not len(g := gap[items]):
                continue
            coefficients, y = (found.far, found.far_from / g) if far else (found.near, g / MAX_GAP)
            means = _polynomials(coefficients[rows], y)
            if order:
                result[top, items], result[1 - top, items] = means / means.sum(axis=0)
            elif far:
                terms = [math.lgamma(a + c), -math.lgamma(a), np.log(means[0]) - c * np.log(g)]
                result[0, items], result[1, items] = sum(terms), sum(map(abs, terms))
            else:
                result[0, items] = logarithm = np.log(means[0] * np.exp(-g))
                result[1, items] = -logarithm
    if order:
        return Integral(gradient=result), result[0] >= 0
    value = spectrum.top + result[0] + sum(area)
    size = abs(spectrum.top) + result[1] + sum(map(abs, area))
    return Integral(value), EPSILON * size <= TOLERANCE * np.maximum(1, abs(value))
