"""The constant of the matrix Fisher distribution on SO(3), as a Bingham constant on quaternions."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from symgeo._core import Array, Numbers, Real
from symgeo.errors import SymgeoError
from symgeo.special.contour import Integral
from symgeo.special.dispatch import Quantity, columns, compute_like, evaluate, read_real
from symgeo.special.spectrum import Spectrum

SIGNS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
"""A rotation's diagonal is the squared entries of its quaternion times this matrix."""


def _differences(s: Array) -> Array:
    """Return λᵢ − λⱼ for λ = SIGNS·s. Each is twice a sum of two values, so it is rounded once."""
    return ((SIGNS[:, None] - SIGNS).astype(s.dtype)[..., None] * s).sum(axis=2)


def quaternion_spectrum(s: Array) -> Spectrum:
    """Return the Bingham exponent of the quaternion, for Haar probability."""
    gaps = _differences(s).max(axis=0)
    return Spectrum(gaps.sum(axis=0) / 4, gaps, 1, mass=0 * s[0])


def _vanish(result: Array, s: Array) -> Array:
    """Write the zeros that symmetry forces: c is even under a change of two signs at once."""
    indices = np.indices(result.shape[:-1])
    for i, j in combinations(range(3), 2):
        odd = ((indices == i) | (indices == j)).sum(axis=0) % 2 == 1
        result = np.where(odd[..., None] & (s[i] == 0) & (s[j] == 0), 0, result)
    return result


def _value(integral: Integral, s: Array) -> Array:
    return np.where((s == 0).all(axis=0), 0, integral.value)


_VALUE = Quantity(quaternion_spectrum, 0, _value)


def log_so3_constant(s: Array) -> Real:
    """Return `log_matrix_fisher_so3` for one unchecked triple, in its own precision."""
    return compute_like(_VALUE, [s[:, None]])[0]


def _gradient(integral: Integral, s: Array) -> Array:
    # E[qᵢ² − qⱼ²] = 2(λᵢ − λⱼ)·E[qᵢ²qⱼ²], which does not cancel when s is small.
    products = integral.hessian + integral.gradient * integral.gradient[:, None]
    excess = 2 * products * _differences(s)
    rows = []
    for i, j, k in ((1, 2, 3), (2, 3, 1), (3, 1, 2)):
        by_j, by_k = excess[0, k] + excess[i, j], excess[0, j] + excess[i, k]
        rows.append(np.where(abs(s[j - 1]) <= abs(s[k - 1]), by_j, by_k))
    direct = SIGNS.T.astype(s.dtype) @ integral.gradient
    return _vanish(np.where(abs(direct) * 2 > 1, direct, rows), s)


def _hessian(integral: Integral, s: Array) -> Array:
    # The squares add up to 1, so the largest can be left out. Its terms would cancel.
    largest = _differences(s).max(axis=0).argmin(axis=0)
    signs = (SIGNS - SIGNS[largest, None]).astype(s.dtype)
    hessian = signs.mT @ integral.hessian.transpose(2, 0, 1) @ signs
    return _vanish((hessian + hessian.mT).transpose(1, 2, 0) / 2, s)


def _evaluate(quantity: Quantity, singular_values: Numbers, dps: int | None) -> Real:
    s = read_real(singular_values, "singular_values", dps)
    if s.shape[-1:] != (3,):
        reason = f"singular_values must have shape (..., 3), not {s.shape}"
        raise SymgeoError(reason, argument="singular_values")
    return evaluate(quantity, *columns(vectors=True, singular_values=s), dps)


def log_matrix_fisher_so3(singular_values: Numbers, *, dps: int | None = None) -> Real:
    """Return the log normalising constant of the matrix Fisher distribution on SO(3).

    The constant is the mean of exp(tr(FᵀR)), or equally of exp(Σsᵢ·Rᵢᵢ), for a uniform rotation R
    (Khatri and Mardia 1977). So it is for Haar probability, and is 1 at F = 0.

    Parameters
    ----------
    singular_values : array_like of shape (..., 3)
        The sᵢ, in any order, up to 1e300 in size. They are signed, so that F = U·diag(s)·Vᵀ for
        rotations U and V.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    log_c : float or ndarray of shape (...)
        The logarithm. It is within 1e-13·max(1, abs(value)), estimated, or has ``dps`` digits.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, or has the wrong shape.
    LimitExceeded
        If an argument is past its limit.

    Examples
    --------
    >>> round(log_matrix_fisher_so3([25, 5, -1]), 11)
    23.45272204778
    """
    return _evaluate(_VALUE, singular_values, dps)


def matrix_fisher_so3_moments(singular_values: Numbers, *, dps: int | None = None) -> Real:
    """Return the matrix Fisher moments E[Rᵢᵢ], the gradient of `log_matrix_fisher_so3`.

    The distribution has the density ∝ exp(Σsᵢ·Rᵢᵢ) on the rotations R of ℝ³ (Khatri and Mardia
    1977).

    Parameters
    ----------
    singular_values : array_like of shape (..., 3)
        The sᵢ, in any order, up to 1e300 in size. They are signed, so that F = U·diag(s)·Vᵀ for
        rotations U and V.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    moments : ndarray of shape (..., 3)
        Each is within 1e-12 of the largest (estimated, relative), or has ``dps`` digits.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, or has the wrong shape.
    LimitExceeded
        If an argument is past its limit.

    Examples
    --------
    >>> matrix_fisher_so3_moments([100, 0, 0])
    array([0.99, 0.  , 0.  ])
    """
    return _evaluate(Quantity(quaternion_spectrum, 2, _gradient), singular_values, dps)


def matrix_fisher_so3_hessian(singular_values: Numbers, *, dps: int | None = None) -> Real:
    """Return Cov(Rᵢᵢ, Rⱼⱼ), the Hessian of `log_matrix_fisher_so3`.

    The distribution has the density ∝ exp(Σsᵢ·Rᵢᵢ) on the rotations R of ℝ³ (Khatri and Mardia
    1977).

    Parameters
    ----------
    singular_values : array_like of shape (..., 3)
        The sᵢ, in any order, up to 1e300 in size. They are signed, so that F = U·diag(s)·Vᵀ for
        rotations U and V.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    hessian : ndarray of shape (..., 3, 3)
        Each entry is within 1e-11·√(Hᵢᵢ·Hⱼⱼ), estimated, or has ``dps`` digits. With ``dps``, an
        entry that is 10^(dps + 10) times smaller than that root is 0.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, or has the wrong shape.
    LimitExceeded
        If an argument is past its limit.

    Examples
    --------
    >>> 3 * matrix_fisher_so3_hessian([0, 0, 0])
    array([[1., 0., 0.],
           [0., 1., 0.],
           [0., 0., 1.]])
    """
    return _evaluate(Quantity(quaternion_spectrum, 2, _hessian), singular_values, dps)
