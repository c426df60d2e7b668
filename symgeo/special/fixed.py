"""Shortcuts in few dimensions, where one contour serves every spectrum, with no saddle point."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from symgeo._core import Array, chunks
from symgeo.special import contour
from symgeo.special.contour import Integral

BLOCK = 8192
"""How many numbers are worked on at once, to stay in the cache."""
MAX_DEGREE = 11
"""The most factors that `totals` can multiply out before their polynomial cancels."""


class FixedRule(NamedTuple):
    """A contour for the real dimensions up to ``dim``, where each derivative counts as two more."""

    dim: int
    crossing: float
    nodes: Array
    weights: Array
    """Those of `Contour`, times exp(z)."""
    powers: Array
    """The real and the imaginary parts of zʲ, of shape (2, nodes, MAX_DEGREE + 1)."""


def _rule(dim: int, n: int, crossing: float, scale: float, step: float, slant: float) -> FixedRule:
    """Return the midpoint rule of n nodes on a `contour.hyperbola`."""
    nodes, weights = contour.midpoint_rule(n, step, slant)
    powers = np.vander(z := scale * nodes, MAX_DEGREE + 1, increasing=True)
    weights = scale * weights * np.exp(z)
    return FixedRule(dim, crossing, z, weights, np.array([powers.real, powers.imag]))


TUNINGS = (
    (4, 18, 3.3042, 9.4743, 0.1173, 1.2709),
    (12, 24, 3.5481, 9.2632, 0.0876, 1.2523),
    (20, 32, 3.4518, 7.2764, 0.0780, 1.0005),
)
"""The arguments of `_rule`, tuned for the least error. See derivations/constants_tuning.py."""
RULES = [_rule(*tuning) for tuning in TUNINGS]


def rule_for(dim: float, order: int = 0) -> FixedRule | None:
    """Return the shortest rule that serves, if any does."""
    for rule in RULES:
        if dim + 2 * order <= rule.dim:
            return rule
    return None


def single(rule: FixedRule, gaps: Array, a: float, order: int = 0) -> Integral:
    """Return log c − λmax and its derivatives, for one set of gaps with the weight a each.

    This takes few calls to numpy. An entry of the Hessian is accurate against its diagonal only.
    """
    d = rule.crossing + gaps
    inverse = 1 / np.add.outer(d, rule.nodes)
    values = rule.weights * np.multiply.reduce((inverse * d[:, None]) ** a)
    total = sum(values.real.tolist())
    value = rule.crossing + math.log(total) - a * sum(math.log(x / math.pi) for x in d.tolist())
    if not order:
        return Integral(value)
    slopes = a * inverse
    weighted = slopes * (values / total)
    gradient = np.add.reduce(weighted.real, axis=1)
    hessian = (weighted @ slopes.T).real
    hessian.flat[:: len(d) + 1] *= 1 + 1 / a
    hessian -= gradient * gradient[:, None]
    # The top eigenvalue's entries cancel, but each row adds up to 0.
    top = gaps.argmin()
    hessian[top] = hessian[:, top] = 0
    hessian[top] = hessian[:, top] = column = -np.add.reduce(hessian)
    hessian[top, top] = -np.add.reduce(column)
    return Integral(value, gradient, hessian)


def totals(rule: FixedRule, gaps: Array, multiplicity: int) -> Array:
    """Return the sum over the contour for each column of gaps, with no logarithm or exponential.

    ∏(1 + z/dᵢ) is multiplied out, so that one matrix product evaluates it at every node.
    """
    inverses, result = 1 / (rule.crossing + gaps), np.empty(gaps.shape[1])
    coefficients = np.zeros((len(gaps) + 1, len(result)))
    coefficients[0] = 1
    for j, inverse in enumerate(inverses):
        coefficients[1 : j + 2] += inverse * coefficients[: j + 1]
    for part in chunks(len(result), len(rule.nodes), BLOCK):
        x, y = rule.powers[..., : len(coefficients)] @ coefficients[:, part]
        divisor = x * x + y * y
        if multiplicity == 1:
            divisor = np.sqrt(divisor)
            x, y = _continued_root(x, y, divisor)
        result[part] = rule.weights.real @ (x / divisor) + rule.weights.imag @ (y / divisor)
    return result


def _continued_root(x: Array, y: Array, modulus: Array) -> tuple[Array, Array]:
    """Return the root of x + iy, which turns anticlockwise by less than π from row to row."""
    larger = np.sqrt((modulus + abs(x)) / 2)
    smaller, right, below = abs(y) / (2 * larger), x > 0, np.signbit(y)
    # The signs of the root's parts change in turn, each time the number crosses the real axis.
    crossed = np.zeros_like(below)
    np.greater(below[1:], below[:-1], out=crossed[1:])
    sign = np.where(np.logical_xor.accumulate(crossed), -1.0, 1.0)
    real, imaginary = np.where(right, larger, smaller), np.where(right, smaller, larger)
    return sign * real, sign * np.copysign(imaginary, y)
