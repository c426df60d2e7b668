"""The exact density on the 2-sphere, as a series of spherical harmonics.

The rotation (f₁, f₂, x) is a product of independent increments, so its mean in the representation
of degree l is exp(−H), with H = ½(aJ_y² + bJ_x²), a = σ₁² and b = σ₂². On the even orders m, H is
tridiagonal, and the first column of exp(−H) holds the coefficients of that degree.

The terms are of the size of the peak, so in the tails they cancel. There the same sum is taken
in fixed point, with as many bits as the point needs.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import mpmath
import numpy as np
from flint import fmpz
from scipy.linalg.lapack import dstemr

from symgeo._core import EPSILON, Array, chunks

MAX_DEGREE = 1500
MAX_WORK = 3e7
"""The limit on steps of a recurrence in fixed point. Each takes under a microsecond."""
LOG2 = math.log(2)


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


def _fixed(value: Any, bits: int) -> Any:
    """Return a float or an mpmath number times 2^bits, as an integer."""
    return fmpz(int(mpmath.ldexp(value, bits)))


def _contour(nats: float, bits: int) -> list[Array]:
    """Return nodes z and weights w, in real and imaginary parts, with e⁻ˣ = Im Σw/(z + x), x ≥ 0.

    They are the midpoint rule on Talbot's contour, with the constants for which Trefethen,
    Weideman and Schmelzer found the error 3.89⁻ᴺ.
    """
    ctx, size, rows = mpmath.MPContext(), 2 * math.ceil(nats / 2.68 + 1), []
    ctx.prec = bits + 20
    bend, scale, shift, rise = map(ctx.mpf, (0.6407, 0.5017, 0.6122, 0.2645))
    for k in range(size // 2):
        t = (2 * k + 1) * ctx.pi / size
        z = size * ctx.mpc(scale * t * ctx.cot(bend * t) - shift, rise * t)
        slope = ctx.mpc(scale * (ctx.cot(bend * t) - bend * t / ctx.sin(bend * t) ** 2), rise)
        w = 2 * ctx.exp(z) * slope
        rows.append([_fixed(part, bits) for part in (z.real, z.imag, w.real, w.imag)])
    return list(np.array(rows, dtype=object).T)


@lru_cache(maxsize=4)
def _long_coefficients(a: float, b: float, nats: float) -> tuple[list[Array], int]:
    """Return the coefficients to within exp(−nats), times 2^bits, and the bits.

    At each node of the contour, the first column of the resolvent is a continued fraction.
    """
    bits = math.ceil(1.13 * nats / LOG2) + 30  # The weights reach exp(nats/8).
    zr, zi, *weights = _contour(nats, bits)
    total, gap = (_fixed(b, bits) + sign * _fixed(a, bits) for sign in (1, -1))
    columns: list[Array] = []
    while not columns or abs(np.concatenate(columns[-2:])).max() >> bits - int(nats / LOG2):
        diagonal, beside = tridiagonal(len(columns), _orders(a, b, len(columns), nats))
        links = [gap * (fmpz(t) << 2 * bits).isqrt() >> bits + 3 for t in beside.tolist()]
        ratios, re, im, below = [], 0 * zr, 0 * zi, 0
        for entry, above in zip(diagonal[::-1].tolist(), [*links[::-1], -1 << bits], strict=True):
            re, im = zr + (total * entry >> 2) + (re * below >> bits), zi + (im * below >> bits)
            share = np.floor_divide(above << 3 * bits, re * re + im * im)
            re, im, below = -(re * share >> 2 * bits), im * share >> 2 * bits, above
            ratios.append((re, im))
        column, (ur, ui) = [], weights
        for re, im in reversed(ratios):
            ur, ui = (ur * re - ui * im) >> bits, (ur * im + ui * re) >> bits
            column.append(ui.sum())
        columns.append(np.array(column, dtype=object))
    return columns, bits


def _harmonics(
    columns: list[Array], points: Array, root: Callable[..., Any], trim: Callable[[Any], Any]
) -> Array:
    """Sum the series at unit vectors, with Schmidt's harmonics, which are stable upwards in l.

    ``root(p, q)`` is √(p/q) in the arithmetic of the points, and ``trim`` rescales a product.
    """
    (x, y, z), most = points, max(map(len, columns))
    older, newer = np.zeros((2, most, len(z)), dtype=z.dtype)
    cos, sin = trim(x * x - y * y), trim(2 * x * y)
    re, im, total = 0 * z + root(1, 1), 0 * z, 0 * z
    for l, column in enumerate(columns):
        m = 2 * np.arange(min((l + 1) // 2, most))[:, None]
        ahead, behind = (
            root(top, l * l - m * m) for top in ((2 * l - 1) ** 2, (l - 1) ** 2 - m * m)
        )
        older[: len(m)] = trim(trim(ahead * z) * newer[: len(m)] - behind * older[: len(m)])
        if l % 2 == 0 and l // 2 < most:
            older[l // 2] = re
            grow = root((2 * l + 1) * (2 * l + 3) * (1 + (l == 0)), 4 * (l + 1) * (l + 2))
            re, im = (
                trim(trim(part) * grow) for part in (re * cos - im * sin, re * sin + im * cos)
            )
        older, newer = newer, older
        total = total + (2 * l + 1) * (column @ newer[: len(column)])
    return total


def _long_sum(columns: list[Array], bits: int, points: Array) -> Iterator[float]:
    """Yield the logarithm of the sum at each point, or −∞ where it is not positive."""
    # A harmonic of high order can start as small as exp(−l/e), and then grow.
    wide = bits + math.ceil(0.54 * min(len(columns), 6 * max(map(len, columns))))
    root = np.frompyfunc(lambda p, q: ((fmpz(p) << 2 * wide) // q).isqrt(), 2, 1)
    for block in chunks(points.shape[1], len(columns)):
        given = np.frompyfunc(_fixed, 2, 1)(points[:, block], wide)
        unit = (given << wide) // np.frompyfunc(fmpz.isqrt, 1, 1)((given * given).sum(axis=0))
        for total in _harmonics(columns, unit, root, lambda product: product >> wide):
            shift = total.bit_length()
            size = int(total) / 2**shift
            yield math.log(size) + (shift - wide - bits) * LOG2 if size > 0 else -math.inf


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
        total = _harmonics(columns, points[:, block], lambda p, q: np.sqrt(p / q), np.asarray)
        value[block] = np.log(total.clip(noise / 100))
    error = noise * np.exp(-value)
    # Where the sum is lost, the energy of the geodesic bounds how small it can be.
    angle, azimuth = np.arctan2(np.hypot(*points[:2]), points[2]), np.arctan2(*points[1::-1])
    depth = angle**2 / 2 * (np.cos(azimuth) ** 2 / a + np.sin(azimuth) ** 2 / b)
    depth = np.minimum(depth, np.pi**2 / 2 * (1 / max(a, b) + 0.25 / min(a, b)))
    depth = np.where(error < 0.1, -value, depth) + math.log(len(columns) ** 2 / tolerance) + 6
    levels = np.ceil(1.25 ** np.ceil(np.log(depth) / math.log(1.25)))
    if deepest := _affordable(a, b, levels[error > tolerance], work):
        long, bits = _long_coefficients(a, b, deepest)
        levels = np.where(error > tolerance, levels.clip(max=deepest), 0)
        # The bound may be far too deep, so a few points past the limit are worth a try.
        levels[(depth > deepest) & ((depth > deepest).sum() > 16)] = 0
        for level in np.unique(levels[levels > 0]):
            items = np.flatnonzero(levels == level)
            last = max(l for l, c in enumerate(long) if abs(c).max() >> bits - int(level / LOG2))
            kept = long[: last + 1]
            value[items] = list(_long_sum(kept, bits, points[:, items]))
            error[items] = 8 * len(kept) ** 2 * np.exp((-level - value[items]).clip(max=99))
    return value - math.log(4 * math.pi), error + 4 * EPSILON * abs(value)
