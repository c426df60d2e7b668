"""Rules for the mean of a function over [0, 1], in float64 or in an mpmath context."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
import scipy
from numpy.polynomial import chebyshev

from symgeo._core import Array, Context, precision


@lru_cache(maxsize=256)
def trapezoid(count: int, ctx: Context = None) -> tuple[Array, Array]:
    """Return equally spaced nodes and their weights, for a periodic function.

    The nodes are shifted off the simple fractions, where functions tend to be special.
    """
    nodes = (precision.read(np.arange(count), "nodes", ctx) + 0.382) / count
    return nodes, (0 * nodes + 1) / count


@lru_cache(maxsize=256)
def gauss(count: int, a: float = 0, b: float = 0, ctx: Context = None) -> tuple[Array, Array]:
    """Return Gauss's nodes and weights for the probability density ∝ tᵃ(1 − t)ᵇ.

    The nodes are the eigenvalues of Jacobi's matrix (Golub and Welsch, 1969). Each weight is one
    over the sum of the squared orthonormal polynomials at its node, which is right to a few units
    even where it is tiny. Those of ``scipy.special.roots_jacobi`` are off by 1e-11 at 89 nodes.
    """
    if ctx is not None:
        x, weights = (np.ravel(list(z)) for z in ctx.gauss_quadrature(count, "jacobi", b, a))
        return (x + 1) / 2, weights / weights.sum()
    # The recurrence of Jacobi's polynomials on [−1, 1]. Its first terms are limits.
    n = np.arange(1.0, count)
    s = 2 * n + a + b
    diagonal = np.r_[(a - b) / (a + b + 2), (a**2 - b**2) / (s * (s + 2))]
    ratio = np.r_[1.0, (n + a + b)[1:] / (s[1:] - 1)][: count - 1]
    beside = 2 / s * np.sqrt(n * (n + a) * (n + b) * ratio / (s + 1))
    x = scipy.linalg.eigvalsh_tridiagonal(diagonal, beside)
    previous, current, squares = np.zeros(count), np.ones(count), np.ones(count)
    with np.errstate(all="ignore"):  # A sum that overflows belongs to a weight of zero.
        for k in range(count - 1):
            previous, current = (
                beside[k] * current,
                ((x - diagonal[k]) * current - previous) / beside[k],
            )
            squares += current**2
        weights = np.nan_to_num(1 / squares)
    return (x + 1) / 2, weights / weights.sum()


@lru_cache(maxsize=128)
def chebyshev_nodes(count: int, ctx: Context) -> tuple[Array, Array]:
    """Return nodes in (−1, 1), and the matrix from values there to a Chebyshev series."""
    halves = precision.read(np.arange(count)[::-1] + 0.5, "nodes", ctx)
    nodes = precision.cos(halves * precision.pi(halves) / count)
    analysis = chebyshev.chebvander(nodes, count - 1).T * 2 / count
    analysis[0] /= 2
    return nodes, analysis
