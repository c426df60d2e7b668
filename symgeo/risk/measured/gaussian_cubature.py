"""Rules that give the exact Gaussian mean of every polynomial up to a degree."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, product

import flint
import numpy as np

from symgeo._core import Array, Context, precision


def gaussian_rule(dimension: int, degree: int, ctx: Context = None) -> tuple[Array, Array]:
    """Return the nodes and weights of a fully symmetric rule for the standard normal distribution.

    This is the interpolatory rule of Genz (1986), for the Gaussian weight as in Genz and Keister
    (1996): Newton interpolation in the squared coordinates, at 0, 3, 1, 6, and so on. Its nodes
    have at most degree // 2 coordinates that are not zero.

    >>> nodes, weights = gaussian_rule(3, 5)
    >>> len(nodes), round(float(weights @ nodes[:, 0] ** 4), 12)
    (19, 3.0)
    """
    nodes, weights = [], []
    for pattern, weight in _patterns(dimension, degree // 2):
        values = precision.sqrt(precision.read([_square(i) for i in pattern], "nodes", ctx))
        signs = np.array(list(product((1, -1), repeat=len(pattern))), dtype=int)
        places = np.array(list(combinations(range(dimension), len(pattern))), dtype=int)
        block = np.full((len(places), len(signs), dimension), precision.read(0, "0", ctx))
        np.put_along_axis(block, places[:, None].repeat(len(signs), axis=1), signs * values, axis=2)
        nodes.append(block.reshape(-1, dimension))
        weights.append(np.full(len(nodes[-1]), precision.read(weight / len(signs), "weight", ctx)))
    return np.concatenate(nodes), np.concatenate(weights)


def node_count(dimension: int, degree: int) -> int:
    """Return the number of nodes of `gaussian_rule`, without building it."""
    patterns = _patterns(dimension, degree // 2)
    return sum(math.comb(dimension, len(p)) * 2 ** len(p) for p, _ in patterns)


def _square(index: int) -> int:
    """Return a squared abscissa. The first two are those of the three-point Gauss–Hermite rule."""
    return (0, 3, 1)[index] if index < 3 else 3 * (index - 1)


def _patterns(dimension: int, level: int) -> Iterator[tuple[tuple[int, ...], Fraction]]:
    """List the ordered non-zero levels that a node may have, with their total weight."""
    # means[j] is the Gaussian mean of the Newton polynomial ∏(x² − square(i)), over i < j.
    means, newton = [], flint.fmpq_poly([1])
    for j in range(level + 1):
        moments = (math.prod(range(1, 2 * power, 2)) for power in range(j + 1))
        means.append(sum(c * moment for c, moment in zip(newton.coeffs(), moments, strict=True)))
        newton *= flint.fmpq_poly([-_square(j), 1])

    def series(i: int) -> flint.fmpq_poly:
        """The weight of the i-th abscissa in each term of Newton's form, as a polynomial."""
        gaps = [_square(i) - _square(j) or 1 for j in range(level + 1)]
        terms = [means[j] / math.prod(gaps[: j + 1]) if j >= i else 0 for j in range(level + 1)]
        return flint.fmpq_poly(terms)

    for length in range(min(level, dimension) + 1):
        origin = flint.fmpq_poly((series(0) ** (dimension - length)).coeffs()[: level + 1])
        for pattern in product(range(1, level - length + 2), repeat=length):
            if sum(pattern) <= level:
                total = sum(math.prod(map(series, pattern), start=origin).coeffs()[: level + 1])
                if total:
                    yield pattern, Fraction(int(total.p), int(total.q))
