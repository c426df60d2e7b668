"""Kummer's function ₁F₁(a; b; x) for 0 < a < b: the mean of exp(xt) for t from Beta(a, b − a)."""

from __future__ import annotations

from typing import Any

import numpy as np

from symgeo._core import Array, Shape, precision
from symgeo.errors import SymgeoError, require, within_memory
from symgeo.special import convergence
from symgeo.special.contour import Integral
from symgeo.special.dispatch import Quantity, arrange, columns, compute_like, evaluate, real
from symgeo.special.spectrum import Spectrum, spectrum_of

MIN_PARAMETER, MAX_PARAMETER = 1e-100, 1e12
MAX_STEPS = 200
SERIES_TERMS = 54


def two_groups(first: Array, second: Array, x: Array) -> Spectrum:
    """Return the spectrum with the eigenvalues x and 0, of the given real multiplicities."""
    return spectrum_of(np.array([x, 0 * x]), np.array([first, second]))


def in_first(integral: Integral, *_: Array) -> Array:
    """Return the highest derivative at hand in the first eigenvalue."""
    if integral.hessian is not None:
        return integral.hessian[0, 0]
    return integral.value if integral.gradient is None else integral.gradient[0]


def _spectrum(a: Array, b: Array, x: Array) -> Spectrum:
    return two_groups(2 * a, 2 * (b - a), x)._replace(mass=0 * a)


def _value(integral: Integral, a: Array, b: Array, x: Array) -> Array:
    """The error in the log is absolute, so near x = 0 floats sum ₁F₁ − 1 instead."""
    value = np.where(x == 0, 0, integral.value)
    if x.dtype == float and (near := abs(x) <= b / np.maximum(2 * a, 2)).any():
        a, b, x, excess = a[near], b[near], x[near], np.zeros(near.sum())
        for k in reversed(range(SERIES_TERMS)):
            excess = (1 + excess) * ((a + k) / (b + k) * x / (k + 1))
        value[near] = np.log1p(excess)
    return value


def _arguments(a: Any, b: Any, dps: int | None, **last: Any) -> tuple[list[Array], Shape]:
    arguments, batch = columns(
        False,
        a=real(a, "a", dps, MAX_PARAMETER),
        b=real(b, "b", dps, MAX_PARAMETER),
        **{name: real(value, name, dps) for name, value in last.items()},
    )
    least = np.minimum(arguments[0], arguments[1] - arguments[0])
    require(least > 0, batch, "0 < a < b must hold")
    require(least >= MIN_PARAMETER, batch, f"a or b − a is below the limit of {MIN_PARAMETER:g}")
    return arguments, batch


def log_hyp1f1(a: Any, b: Any, x: Any, *, dps: int | None = None) -> Any:
    """Return log ₁F₁(a; b; x), for 0 < a < b ≤ 1e12 and any real x. It does not overflow.

    The arguments broadcast. The result is within 1e-13·max(1, abs(value)), estimated, and keeps
    its relative accuracy as x nears 0; with ``dps`` it has that many digits.

    >>> log_hyp1f1(1, 2, [1e-20, 1000])
    array([5.00000000e-21, 9.93092245e+02])
    """
    return evaluate(Quantity(_spectrum, 0, _value), *_arguments(a, b, dps, x=x), dps)


def hyp1f1_ratio(a: Any, b: Any, x: Any, *, dps: int | None = None) -> Any:
    """Return ₁F₁′/₁F₁, the derivative of `log_hyp1f1` in x. It rises from 0 through a/b to 1.

    The result is within 1e-12 (estimated, relative), or has ``dps`` digits.

    >>> hyp1f1_ratio(1, 2, [-1000, 0, 1000])
    array([0.001, 0.5  , 0.999])
    """
    return evaluate(Quantity(_spectrum, 1, in_first), *_arguments(a, b, dps, x=x), dps)


@within_memory
def hyp1f1_ratio_inverse(a: Any, b: Any, ratio: Any, *, dps: int | None = None) -> Any:
    """Return the x at which `hyp1f1_ratio` has a value between 0 and 1.

    The result is exact for a ratio r that is off by 2e-12·min(r, 1 − r) at most (estimated), or
    has ``dps`` digits. It comes from Newton's method within the bounds of Sra and Karp (2013).

    >>> hyp1f1_ratio_inverse(1, 2, [0.001, 0.5, 0.999])
    array([-1000.,     0.,  1000.])
    """
    (a, b, r), batch = _arguments(a, b, dps, ratio=ratio)
    require((r > 0) & (r < 1), batch, "ratio must lie strictly between 0 and 1")
    within = (r * 1e290 > a + a / (b - a)) & ((1 - r) * 1e290 > (b - a) + (b - a) / a)
    require(within, batch, "ratio is so near 0 or 1 that x may be past the limit of 1e290")
    parts = [a, b - a, r, 1 - r, r * (b - a) - (1 - r) * a]
    if dps is None or not len(r):
        return arrange(_invert(*parts) if len(r) else r, batch)

    def attempt(working: int) -> list[Array]:
        return [_invert(*(precision.read(x, "ratio", convergence.context(working)) for x in parts))]

    return arrange(convergence.settle(attempt, dps)[0], batch)


def first_guess(a: Any, c: Any, share: Any, rest: Any) -> Any:
    """Return about the x that tilts Beta(a, c) to the mean ``share``, with ``rest`` = 1 − share.

    This is the middle one of the bounds of Sra and Karp (2013).
    """
    root = (1 + 4 * (a + c + 1) * (share / a) * (rest / c)) ** 0.5
    return (share * c - rest * a) / (share * rest) * (1 + root) / 2


_SHARES = Quantity(two_groups, 2, lambda at, *_: np.array([*at.gradient, at.hessian[0, 0]]))


def _invert(a: Array, c: Array, share: Array, rest: Array, excess: Array) -> Array:
    """Refine `first_guess` in either precision. ``excess`` is share·c − rest·a."""
    slope = excess / (share * rest)
    low, high = slope * (1 + rest / c), slope * (1 + share / a)
    x = np.minimum(np.maximum(first_guess(a, c, share, rest), low), high)
    unit = convergence.unit(x)
    for _ in range(MAX_STEPS):
        mean, complement, variance = compute_like(_SHARES, [2 * a, 2 * c, x])
        miss = mean * rest - complement * share
        low, high = np.where(miss < 0, x, low), np.where(miss > 0, x, high)
        # Past 1e140 the variance underflows, and halving the bracket takes over.
        usable = (variance > 1e-280) | (x.dtype == object)
        newton = x - miss / np.where(usable, variance, 1)
        near = abs(miss) <= unit**0.5 / 10 * share * rest
        done = (usable & near) | (high - low <= 4 * unit * abs(x))
        if done.all():
            return np.minimum(np.maximum(newton, low), high)
        middle = np.where(slope < 0, -1, 1) * precision.sqrt(abs(low)) * precision.sqrt(abs(high))
        x = np.where(done, x, np.where(usable & (low < newton) & (newton < high), newton, middle))
    raise SymgeoError("the search for the concentration did not converge")
