"""The exact density on the 2-sphere, as a series of spherical harmonics.

The rotation (f₁, f₂, x) is a product of independent increments, so its mean in the representation
of degree l is exp(−H), with H = ½(aJ_y² + bJ_x²), a = σ₁² and b = σ₂². On the even orders m, H is
tridiagonal, and the first column of exp(−H) holds the coefficients of that degree.

The terms are of the size of the peak, so in the tails they cancel. There the same sum is taken
in Arb's numbers, with as many bits as the point needs. Only their midpoints are used: the
recurrences are stable, but the radii would grow exponentially along them.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from flint import acb, arb
from scipy.linalg.lapack import dstemr

from symgeo._core import EPSILON, Array, chunks, flint_precision

MAX_DEGREE = 1500
"""The longest series. It resolves a minor standard deviation of about 0.006."""
MAX_WORK = 3e7
"""The limit on steps of a recurrence in Arb. Each takes under a microsecond."""


def tridiagonal(degree: int, orders: int) -> tuple[Array, Array]:
    """Return integers D and T such that H has (a + b)D/4 on its diagonal and (b − a)√T/8 beside."""
    m = 2 * np.arange(orders)
    beside = (degree - m) * (degree - m - 1) * (degree + m + 1) * (degree + m + 2) * (1 + (m == 0))
    return degree * (degree + 1) - m * m, beside[:-1]


def degrees(a: float, b: float, nats: float) -> float:
    """Estimate the degree at which the coefficients fall below exp(−nats).

    They fall as those of the minor axis alone, until the slowest state of H takes over. That has
    m near l and the eigenvalue σ₁σ₂l/2, and it overlaps m = 0 by exp(−l·artanh(σ₂/σ₁)).
    """
    overlap = math.atanh(min((min(a, b) / max(a, b)) ** 0.5, 1 - EPSILON))
    return max(math.sqrt(2 * nats / min(a, b)), nats / (overlap + (a * b) ** 0.5 / 2))


def _orders(a: float, b: float, degree: int, nats: float) -> int:
    """Return how many orders can have a coefficient above exp(−nats).

    To reach the j-th, exp(−H) must take j steps beside the diagonal, each at most this large.
    """
    j, step = np.arange(1, degree // 2 + 1), abs(a - b) * (degree + 1) ** 2 / 8
    return 1 + int((np.cumsum(np.log((step + 1e-300) / j)) > -nats - 2).sum())


@lru_cache(maxsize=16)
def _coefficients(a: float, b: float) -> tuple[list[Array], float]:
    """Return the coefficients that matter in float64, by degree, and the error of their sum."""
    columns: list[Array] = []
    error, before = 0.0, 1.0
    while True:
        degree = len(columns)
        diagonal, beside = tridiagonal(degree, _orders(a, b, degree, 40))
        diagonal, beside = (a + b) / 4 * diagonal, (b - a) / 8 * np.sqrt(np.append(beside, 0))
        found, values, vectors, _ = dstemr(diagonal, beside, 1, -1.0, 60.0, 0, 0)
        decay = np.exp(-values[:found])
        columns.append(vectors[:, :found] @ (decay * vectors[0, :found]))
        size = (2 * degree + 1) * float(abs(columns[-1]).max())
        error += EPSILON * (8 + degree + (a + b) * degree**2) * size
        # Odd degrees can be far smaller than even ones, so it takes two to end the sum.
        if (before + size) * (1 + degree / 8) < error / 8:
            return columns, 2 * error
        before = size


def _talbot_rule(nats: float) -> Array:
    """Return complex nodes z and weights w, with e⁻ˣ = Im Σw/(z + x) within exp(−nats) for x ≥ 0.

    They are the midpoint rule on Talbot's contour z = N·(0.5017·t·cot 0.6407t − 0.6122 + 0.2645it),
    for which Trefethen, Weideman and Schmelzer found the error 3.89⁻ᴺ. Its upper half is enough.
    """
    size, rows = 2 * math.ceil(nats / 2.68 + 1), []
    for k in range(size // 2):
        t = (2 * k + 1) * arb.pi() / size
        cot = (0.6407 * t).cot()
        z = size * acb(0.5017 * t * cot - 0.6122, 0.2645 * t)
        slope = acb(0.5017 * (cot - 0.6407 * t * (1 + cot * cot)), 0.2645)
        rows.append([z, 2 * z.exp() * slope])
    return np.array(rows, dtype=object).T


def _bits(nats: float) -> int:
    """Return the precision for an error of exp(−nats). Talbot's weights reach exp(nats/8)."""
    return math.ceil(1.13 * nats / math.log(2)) + 30


@lru_cache(maxsize=4)
def _precise_coefficients(a: float, b: float, nats: float) -> tuple[list[Array], Array]:
    """Return the coefficients to within exp(−nats), by degree, and the log of each one's largest.

    Talbot's rule makes exp(−H) a sum of resolvents (z + H)⁻¹. As H is tridiagonal, the ratios of
    successive entries in a resolvent's first column obey a continued fraction, from the last up.
    """
    columns: list[Array] = []
    sizes: list[float] = []
    midpoints = np.frompyfunc(acb.mid, 1, 1)
    with flint_precision(_bits(nats)):
        (nodes, weights), total, gap = _talbot_rule(nats), arb(b) + a, arb(b) - a
        while not columns or max(sizes[-2:]) > -nats:
            diagonal, beside = tridiagonal(len(columns), _orders(a, b, len(columns), nats))
            # The right-hand side of the first row, 1, acts as an entry of −1 beside it.
            links = [-1, *(gap * arb(square).sqrt() / 8 for square in beside.tolist()), 0]
            ratios = [0 * nodes]
            for j, entry in reversed(list(enumerate(diagonal.tolist()))):
                pivot = nodes + acb(total * entry / 4) + ratios[-1] * acb(links[j + 1])
                ratios.append(np.divide(acb(-links[j]), midpoints(pivot)))
            terms = np.cumprod([weights, *ratios[:0:-1]], axis=0)[1:]
            columns.append(np.array([z.imag.mid() for z in terms.sum(axis=1)]))
            sizes.append(_log(abs(columns[-1]).max()))
    return columns, np.array(sizes)


def _log(value: arb) -> float:
    """Return the logarithm of a ball's midpoint, or −∞ if that is not positive."""
    return float(value.mid().log()) if value.mid() > 0 else -math.inf


def _sum(columns: list[Array], points: Array, root: Callable[..., Any]) -> Array:
    """Sum the series at unit vectors, with Schmidt's harmonics, which are stable upwards in l.

    ``root(p, q)`` is √(p/q) in the arithmetic of the points.
    """
    (x, y, z), most = points, max(map(len, columns))
    older, newer = np.zeros((2, most, len(z)), dtype=z.dtype)
    cos, sin = x * x - y * y, 2 * x * y
    re, im, total = 0 * z + 1, 0 * z, 0 * z
    for l, column in enumerate(columns):
        # Legendre's recurrence raises the degree of each order m below l.
        m = 2 * np.arange(min((l + 1) // 2, most))[:, None]
        ahead = root((2 * l - 1) ** 2, l * l - m * m)
        behind = root((l - 1) ** 2 - m * m, l * l - m * m)
        older[: len(m)] = ahead * z * newer[: len(m)] - behind * older[: len(m)]
        if l % 2 == 0 and l // 2 < most:  # The order m = l is a multiple of Re (x + iy)ˡ.
            older[l // 2] = re
            grow = root((2 * l + 1) * (2 * l + 3) * (1 + (l == 0)), 4 * (l + 1) * (l + 2))
            re, im = (re * cos - im * sin) * grow, (re * sin + im * cos) * grow
        older, newer = newer, older
        total = total + (2 * l + 1) * (column @ newer[: len(column)])
    return total


def _precise_log_sum(columns: list[Array], points: Array, nats: float) -> list[float]:
    """Return the logarithm of the sum at each point, or −∞ where it is not positive."""
    root = np.frompyfunc(lambda p, q: (arb(p) / q).sqrt(), 2, 1)
    with flint_precision(_bits(nats)):
        given = np.frompyfunc(arb, 1, 1)(points)
        return [*map(_log, _sum(columns, given / np.sqrt((given * given).sum(axis=0)), root))]


def _affordable(a: float, b: float, nats: Array, work: float) -> float:
    """Return the greatest depth down to which all points can be done within the work."""
    deepest = 0.0
    for level, count in zip(*np.unique(nats[nats < 1e4], return_counts=True), strict=True):
        last = int(min(degrees(a, b, level), 1e5)) + 1
        steps = last * min(_orders(a, b, last, level), last / 4 + 1) * (1 + level / 400)
        work -= steps * count / 2
        if work < steps * level:
            break
        deepest = level
    return deepest


def log_density(
    sigma: Array, points: Array, tolerance: float, work: float = MAX_WORK
) -> tuple[Array, Array]:
    """Return the log-density on the unit sphere, and the relative error of the density.

    ``points`` has shape (3, items), along the two principal axes and the mean. Where the series
    is too long, the error stays above the tolerance.
    """
    a, b = (float(s) ** 2 for s in sigma)
    value, error = np.zeros(points.shape[1]), np.full(points.shape[1], np.inf)
    if min(a, b) < 1e-12 or degrees(a, b, 36) > MAX_DEGREE:
        return value, error
    columns, noise = _coefficients(a, b)
    for block in chunks(len(value), len(columns) // 2):
        total = _sum(columns, points[:, block], lambda p, q: np.sqrt(p / q))
        value[block] = np.log(total.clip(noise / 100))
    error = noise * np.exp(-value)
    # Where the sum is lost, the energy of the geodesic bounds how small it can be.
    angle, azimuth = np.arctan2(np.hypot(*points[:2]), points[2]), np.arctan2(*points[1::-1])
    depth = angle**2 / 2 * (np.cos(azimuth) ** 2 / a + np.sin(azimuth) ** 2 / b)
    depth = np.minimum(depth, np.pi**2 / 2 * (1 / max(a, b) + 0.25 / min(a, b)))
    depth = np.where(error < 0.1, -value, depth) + math.log(len(columns) ** 2 / tolerance) + 6
    # Depths are rounded up to powers of 1.25, so that points share their sums.
    levels = np.ceil(1.25 ** np.ceil(np.log(depth) / math.log(1.25)))
    if deepest := _affordable(a, b, levels[error > tolerance], work):
        precise, sizes = _precise_coefficients(a, b, deepest)
        levels = np.where(error > tolerance, levels.clip(max=deepest), 0)
        # The bound may be far too deep, so a few points past the limit are worth a try.
        levels[(depth > deepest) & ((depth > deepest).sum() > 16)] = 0
        for level in np.unique(levels[levels > 0]):
            items = np.flatnonzero(levels == level)
            kept = precise[: np.flatnonzero(sizes > -level)[-1] + 1]
            for block in chunks(len(items), len(kept)):
                value[items[block]] = _precise_log_sum(kept, points[:, items[block]], level)
            error[items] = 8 * len(kept) ** 2 * np.exp((-level - value[items]).clip(max=99))
    return value - math.log(4 * math.pi), error + 4 * EPSILON * abs(value)
