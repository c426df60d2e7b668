"""Rules of quadrature in one variable, in float64 or in an mpmath context.

A rule is a pair of arrays, its nodes and its weights. They are cached, so callers must not write to
them. `gauss_legendre` gives integrals over (−1, 1), and the other rules give means over [0, 1].
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
import scipy
from numpy.polynomial import chebyshev, legendre

from symgeo._core import Array, Context, precision


@lru_cache(maxsize=256)
def trapezoid(count: int, ctx: Context = None) -> tuple[Array, Array]:
    """Return equally spaced nodes and their weights, for a periodic function.

    The nodes are shifted off the simple fractions, where functions tend to be special.
    """
    nodes = (precision.read(np.arange(count), "nodes", ctx) + 0.382) / count
    return nodes, (0 * nodes + 1) / count


@lru_cache(maxsize=256)
def gauss_jacobi(
    count: int, a: float = 0, b: float = 0, ctx: Context = None
) -> tuple[Array, Array]:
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
def gauss_legendre(count: int) -> tuple[Array, Array]:
    """Return Gauss's rule for ∫ f over (−1, 1). Its nodes rise, and are exactly symmetric."""
    nodes, weights = gauss_jacobi(count)
    return nodes - nodes[::-1], weights + weights[::-1]


def legendre_tail(count: int) -> Array:
    """Return, as two columns, the last Legendre polynomials that Gauss's nodes tell apart.

    A function's coefficients along them estimate the error of interpolating it at those nodes.
    """
    return legendre.legvander(gauss_legendre(count)[0], count - 1)[:, -2:]


@lru_cache(maxsize=128)
def chebyshev_nodes(count: int, ctx: Context) -> tuple[Array, Array]:
    """Return nodes in (−1, 1), and the matrix from values there to a Chebyshev series."""
    halves = precision.read(np.arange(count)[::-1] + 0.5, "nodes", ctx)
    nodes = precision.cos(halves * precision.pi(halves) / count)
    analysis = chebyshev.chebvander(nodes, count - 1).T * 2 / count
    analysis[0] /= 2
    return nodes, analysis


@lru_cache(maxsize=16)
def fejer(count: int, ctx: Context = None) -> tuple[Array, Array]:
    """Return Fejér's first rule, which in mpmath is far quicker to set up than Gauss's.

    It integrates the Chebyshev series, in which the mean of Tₖ is 1/(1 − k²) for even k.
    """
    nodes, analysis = chebyshev_nodes(count, ctx)
    return (nodes + 1) / 2, (analysis[::2] / (1 - np.arange(0, count, 2)[:, None] ** 2)).sum(axis=0)
