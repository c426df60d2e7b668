"""Kummer's function ₁F₁(a; b; x) for 0 < a < b: the mean of exp(xt) for t from Beta(a, b − a)."""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, Numbers, Real, Shape, precision
from symgeo.errors import LimitExceeded, require, within_memory
from symgeo.special import convergence
from symgeo.special.contour import Integral
from symgeo.special.dispatch import Quantity, arrange, columns, compute_like, evaluate, read_real
from symgeo.special.spectrum import Spectrum, spectrum_of

MIN_PARAMETER, MAX_PARAMETER = 1e-100, 1e12
SERIES_TERMS = 54
"""Where `_value` sums Kummer's series each term is at most half the last, so these reach 2⁻⁵⁴."""


def two_groups(first: int | Array, second: Array, x: Array) -> Spectrum:
    """Return the spectrum with the eigenvalues x and 0, of the given real multiplicities."""
    return spectrum_of((first, second), np.array([x, 0 * x]))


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


def _arguments(
    a: Numbers, b: Numbers, last: Numbers, name: str, dps: int | None
) -> tuple[list[Array], Shape]:
    a, b = read_real(a, "a", dps, MAX_PARAMETER), read_real(b, "b", dps, MAX_PARAMETER)
    arguments, batch = columns(vectors=False, a=a, b=b, **{name: read_real(last, name, dps)})
    least = np.minimum(arguments[0], arguments[1] - arguments[0])
    require(least > 0, batch, "0 < a < b must hold")
    reason = f"a or b − a is below the limit of {MIN_PARAMETER:g}"
    require(least >= MIN_PARAMETER, batch, reason, LimitExceeded)
    return arguments, batch


def log_hyp1f1(a: Numbers, b: Numbers, x: Numbers, *, dps: int | None = None) -> Real:
    """Return the logarithm of Kummer's function ₁F₁(a; b; x), which does not overflow.

    ₁F₁(a; b; x) is the mean of exp(xt) for t from Beta(a, b − a).

    Parameters
    ----------
    a, b : float or array_like
        The parameters, with 0 < a < b ≤ 1e12. Both a and b − a must be at least 1e-100.
    x : float or array_like
        Of either sign, up to 1e300 in size. It broadcasts with a and b.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    value : float or ndarray of shape (...)
        The logarithm. It is within 1e-13·max(1, abs(value)), estimated, or has ``dps`` digits. It
        keeps its relative accuracy as x nears 0.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, the shapes do not broadcast, or 0 < a < b fails.
    LimitExceeded
        If an argument is past its limit.

    Examples
    --------
    >>> log_hyp1f1(1, 2, [1e-20, 1000])
    array([5.00000000e-21, 9.93092245e+02])
    """
    return evaluate(Quantity(_spectrum, 0, _value), *_arguments(a, b, x, "x", dps), dps)


def hyp1f1_ratio(a: Numbers, b: Numbers, x: Numbers, *, dps: int | None = None) -> Real:
    """Return ₁F₁′(a; b; x)/₁F₁(a; b; x), the derivative of `log_hyp1f1` in x.

    It is the mean of t under the density of Beta(a, b − a) tilted by exp(xt). As x runs over the
    real line, it rises from 0 through a/b to 1.

    Parameters
    ----------
    a, b : float or array_like
        The parameters, with 0 < a < b ≤ 1e12. Both a and b − a must be at least 1e-100.
    x : float or array_like
        Of either sign, up to 1e300 in size. It broadcasts with a and b.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    ratio : float or ndarray of shape (...)
        It is within 1e-12 (estimated, relative), or has ``dps`` digits.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, the shapes do not broadcast, or 0 < a < b fails.
    LimitExceeded
        If an argument is past its limit.

    Examples
    --------
    >>> hyp1f1_ratio(1, 2, [-1000, 0, 1000])
    array([0.001, 0.5  , 0.999])
    """
    return evaluate(Quantity(_spectrum, 1, in_first), *_arguments(a, b, x, "x", dps), dps)


@within_memory
def hyp1f1_ratio_inverse(a: Numbers, b: Numbers, ratio: Numbers, *, dps: int | None = None) -> Real:
    """Return the x at which ₁F₁′(a; b; x)/₁F₁(a; b; x) has a given value.

    This gives the Watson concentration of greatest likelihood, with a = ½ and b = p/2. It comes
    from Newton's method within the bounds of Sra and Karp (2013).

    Parameters
    ----------
    a, b : float or array_like
        The parameters, with 0 < a < b ≤ 1e12. Both a and b − a must be at least 1e-100.
    ratio : float or array_like
        Strictly between 0 and 1. It broadcasts with a and b.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    x : float or ndarray of shape (...)
        It is exact for a ratio r that is off by 2e-12·min(r, 1 − r) at most (estimated), or has
        ``dps`` digits.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, the shapes do not broadcast, or 0 < a < b or
        0 < ratio < 1 fails.
    LimitExceeded
        If a or b is past its limit, or x may be past 1e290.

    Examples
    --------
    >>> hyp1f1_ratio_inverse(1, 2, [0.001, 0.5, 0.999])
    array([-1000.,     0.,  1000.])
    """
    (a, b, r), batch = _arguments(a, b, ratio, "ratio", dps)
    require((r > 0) & (r < 1), batch, "ratio must lie strictly between 0 and 1", argument="ratio")
    within = (r * 1e290 > a + a / (b - a)) & ((1 - r) * 1e290 > (b - a) + (b - a) / a)
    reason = "ratio is so near 0 or 1 that x may be past the limit of 1e290"
    require(within, batch, reason, LimitExceeded, "ratio")
    parts = [a, b - a, r, 1 - r, r * (b - a) - (1 - r) * a]
    if dps is None or not len(r):
        return arrange(_invert(*parts) if len(r) else r, batch)

    def attempt(working: int) -> list[Array]:
        ctx = convergence.working_context(working)
        return [_invert(*(precision.read(x, "ratio", ctx) for x in parts))]

    return arrange(convergence.settle(attempt, dps)[0], batch)


def sra_karp_estimate(a: Real, c: Real, share: Real, rest: Real) -> Real:
    """Return about the x that tilts Beta(a, c) to the mean ``share``, with ``rest`` = 1 − share.

    This is the middle one of the bounds of Sra and Karp (2013).
    """
    root = (1 + 4 * (a + c + 1) * (share / a) * (rest / c)) ** 0.5
    return (share * c - rest * a) / (share * rest) * (1 + root) / 2


_SHARES = Quantity(two_groups, 2, lambda at, *_: np.array([*at.gradient, at.hessian[0, 0]]))


def _invert(a: Array, c: Array, share: Array, rest: Array, excess: Array) -> Array:
    """Refine `sra_karp_estimate` in either precision. ``excess`` is share·c − rest·a."""
    from symgeo._solvers import newton_root  # It brings scipy, which the constants do not need.

    def propose(x: Array) -> tuple[Array, Array]:
        mean, complement, variance = compute_like(_SHARES, [2 * a, 2 * c, x])
        miss = complement * share - mean * rest
        # Past 1e140 the variance underflows, and an infinite step asks for bisection.
        usable = (variance > 1e-280) | (x.dtype == object)
        step = np.where(usable, miss, np.where(miss > 0, np.inf, -np.inf))
        near = abs(miss) <= convergence.rounding_unit(x) ** 0.5 / 10 * share * rest
        return step / np.where(usable, variance, 1), usable & near

    slope = excess / (share * rest)
    bounds = slope * (1 + rest / c), slope * (1 + share / a)
    start = np.clip(sra_karp_estimate(a, c, share, rest), *bounds)
    return newton_root(propose, start, "the concentration", bounds)
