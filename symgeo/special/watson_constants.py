"""The constants that are symmetric about an axis: Watson's, and von Mises and Fisher's."""

from __future__ import annotations

from functools import partial

import numpy as np

from symgeo._core import Array, Numbers, Real
from symgeo.errors import require
from symgeo.special.contour import Integral
from symgeo.special.dispatch import Quantity, columns, evaluate, read_real
from symgeo.special.hypergeometric import MAX_PARAMETER, in_first, two_groups
from symgeo.special.spectrum import Spectrum, spectrum_of


def _axial(quantity: Quantity, dim: Numbers, concentration: Numbers, dps: int | None) -> Real:
    dim = read_real(dim, "dim", dps, MAX_PARAMETER)
    whole = np.asarray((dim >= 2) & (dim % 1 == 0))
    require(whole, dim.shape, "dim must be a whole number, at least 2", argument="dim")
    arguments = columns(dim=dim, concentration=read_real(concentration, "concentration", dps))
    return evaluate(quantity, *arguments, dps)


def _watson_spectrum(units: int, dim: Array, concentration: Array) -> Spectrum:
    return two_groups(units, units * (dim - 1), concentration)


def _watson(units: int, order: int, dim: Numbers, concentration: Numbers, dps: int | None) -> Real:
    quantity = Quantity(partial(_watson_spectrum, units), order, in_first)
    return _axial(quantity, dim, concentration, dps)


def _fisher_spectrum(dim: Array, kappa: Array) -> Spectrum:
    """The cosine is distributed as u² − v² for a unit vector (u, v) in two copies of ℝᵖ⁻¹."""
    return spectrum_of((dim - 1, dim - 1), np.array([kappa, -kappa]))._replace(mass=dim)


def _mean_cosine(integral: Integral, dim: Array, kappa: Array) -> Array:
    # E[u² − v²] = 4κ·E[u²v²]/(p − 1), which does not cancel at small κ.
    u, v = integral.gradient
    product = integral.hessian[0, 1] + u * v
    return np.where(abs(kappa) > dim, u - v, product * 4 * kappa / (dim - 1))


def log_watson(dim: Numbers, concentration: Numbers, *, dps: int | None = None) -> Real:
    """Return the log normalising constant of the Watson distribution.

    The constant is the integral of exp(κ·x₁²) over the unit sphere in ℝᵖ, for surface measure. It
    equals the sphere's area times ₁F₁(½; p/2; κ) (Watson 1965).

    Parameters
    ----------
    dim : int or array_like of int
        The p of ℝᵖ, from 2 to 1e12.
    concentration : float or array_like
        κ, of either sign, up to 1e300 in size. It broadcasts with ``dim``.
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
        If an argument is not real and finite, the shapes do not broadcast, or ``dim`` is not a
        whole number from 2 up.
    LimitExceeded
        If an argument is past its limit.

    Examples
    --------
    >>> log_watson(3, [10, -1e8])
    array([ 9.59426971, -6.80009836])
    """
    return _watson(1, 0, dim, concentration, dps)


def watson_moments(dim: Numbers, concentration: Numbers, *, dps: int | None = None) -> Real:
    """Return the Watson moment E[x₁²], the derivative of `log_watson`.

    The distribution has the density ∝ exp(κ·x₁²) on the unit sphere in ℝᵖ (Watson 1965).

    Parameters
    ----------
    dim : int or array_like of int
        The p of ℝᵖ, from 2 to 1e12.
    concentration : float or array_like
        κ, of either sign, up to 1e300 in size. It broadcasts with ``dim``.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    moment : float or ndarray of shape (...)
        It rises with κ. It is within 1e-12 (estimated, relative), or has ``dps`` digits.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, the shapes do not broadcast, or ``dim`` is not a
        whole number from 2 up.
    LimitExceeded
        If an argument is past its limit.

    Examples
    --------
    >>> round(watson_moments(4, 0), 12)
    0.25
    """
    return _watson(1, 1, dim, concentration, dps)


def watson_hessian(dim: Numbers, concentration: Numbers, *, dps: int | None = None) -> Real:
    """Return Var(x₁²), the second derivative of `log_watson`.

    The distribution has the density ∝ exp(κ·x₁²) on the unit sphere in ℝᵖ (Watson 1965). This is
    Fisher's information for κ.

    Parameters
    ----------
    dim : int or array_like of int
        The p of ℝᵖ, from 2 to 1e12.
    concentration : float or array_like
        κ, of either sign, up to 1e300 in size. It broadcasts with ``dim``.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    variance : float or ndarray of shape (...)
        It is within 1e-11 (estimated, relative), or has ``dps`` digits.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, the shapes do not broadcast, or ``dim`` is not a
        whole number from 2 up.
    LimitExceeded
        If an argument is past its limit.

    Examples
    --------
    >>> round(watson_hessian(2, 0), 12)
    0.125
    """
    return _watson(1, 2, dim, concentration, dps)


def log_complex_watson(dim: Numbers, concentration: Numbers, *, dps: int | None = None) -> Real:
    """Return the log normalising constant of the complex Watson distribution.

    The constant is the integral of exp(ξ·abs(z₁)²) over the unit sphere in ℂᵖ, for surface measure.
    It equals 2πᵖ·₁F₁(1; p; ξ)/(p − 1)!, Result 10.6 of Dryden and Mardia (2016).

    Parameters
    ----------
    dim : int or array_like of int
        The p of ℂᵖ, from 2 to 1e12.
    concentration : float or array_like
        ξ, of either sign, up to 1e300 in size. It broadcasts with ``dim``. The κ of Dryden and
        Mardia is ξ/2.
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
        If an argument is not real and finite, the shapes do not broadcast, or ``dim`` is not a
        whole number from 2 up.
    LimitExceeded
        If an argument is past its limit.

    Examples
    --------
    >>> round(log_complex_watson(2, -3), 12)
    1.832925482648
    """
    return _watson(2, 0, dim, concentration, dps)


def complex_watson_moments(dim: Numbers, concentration: Numbers, *, dps: int | None = None) -> Real:
    """Return the complex Watson moment E[abs(z₁)²], the derivative of `log_complex_watson`.

    The distribution has the density ∝ exp(ξ·abs(z₁)²) on the unit sphere in ℂᵖ (Dryden and Mardia
    2016, 10.9).

    Parameters
    ----------
    dim : int or array_like of int
        The p of ℂᵖ, from 2 to 1e12.
    concentration : float or array_like
        ξ, of either sign, up to 1e300 in size. It broadcasts with ``dim``. The κ of Dryden and
        Mardia is ξ/2.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    moment : float or ndarray of shape (...)
        It rises with ξ. It is within 1e-12 (estimated, relative), or has ``dps`` digits.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, the shapes do not broadcast, or ``dim`` is not a
        whole number from 2 up.
    LimitExceeded
        If an argument is past its limit.

    Examples
    --------
    >>> round(complex_watson_moments(5, 1000), 12)
    0.996
    """
    return _watson(2, 1, dim, concentration, dps)


def complex_watson_hessian(dim: Numbers, concentration: Numbers, *, dps: int | None = None) -> Real:
    """Return Var(abs(z₁)²), the second derivative of `log_complex_watson`.

    The distribution has the density ∝ exp(ξ·abs(z₁)²) on the unit sphere in ℂᵖ (Dryden and Mardia
    2016, 10.9). This is Fisher's information for ξ.

    Parameters
    ----------
    dim : int or array_like of int
        The p of ℂᵖ, from 2 to 1e12.
    concentration : float or array_like
        ξ, of either sign, up to 1e300 in size. It broadcasts with ``dim``. The κ of Dryden and
        Mardia is ξ/2.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    variance : float or ndarray of shape (...)
        It is within 1e-11 (estimated, relative), or has ``dps`` digits.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, the shapes do not broadcast, or ``dim`` is not a
        whole number from 2 up.
    LimitExceeded
        If an argument is past its limit.

    Examples
    --------
    >>> round(complex_watson_hessian(5, 100), 12)
    0.0004
    """
    return _watson(2, 2, dim, concentration, dps)


def log_von_mises_fisher(dim: Numbers, concentration: Numbers, *, dps: int | None = None) -> Real:
    """Return the log normalising constant of the von Mises–Fisher distribution.

    The constant is the integral of exp(κ·x₁) over the unit sphere in ℝᵖ, for surface measure. It
    equals (2π)^(p/2)·κ^(1 − p/2)·I(p/2 − 1, κ), with the modified Bessel function I (Fisher 1953
    for p = 3).

    Parameters
    ----------
    dim : int or array_like of int
        The p of ℝᵖ, from 2 to 1e12.
    concentration : float or array_like
        κ, of either sign, up to 1e300 in size. It broadcasts with ``dim``.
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
        If an argument is not real and finite, the shapes do not broadcast, or ``dim`` is not a
        whole number from 2 up.
    LimitExceeded
        If an argument is past its limit.

    Examples
    --------
    >>> round(log_von_mises_fisher(768, 50), 9)
    -1457.096968144
    """
    return _axial(Quantity(_fisher_spectrum, 0), dim, concentration, dps)


def von_mises_fisher_moments(
    dim: Numbers, concentration: Numbers, *, dps: int | None = None
) -> Real:
    """Return the von Mises–Fisher moment E[x₁], the derivative of `log_von_mises_fisher`.

    The distribution has the density ∝ exp(κ·x₁) on the unit sphere in ℝᵖ (Fisher 1953).

    Parameters
    ----------
    dim : int or array_like of int
        The p of ℝᵖ, from 2 to 1e12.
    concentration : float or array_like
        κ, of either sign, up to 1e300 in size. It broadcasts with ``dim``.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    moment : float or ndarray of shape (...)
        It rises with κ. It is within 1e-12 (estimated, relative), or has ``dps`` digits.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, the shapes do not broadcast, or ``dim`` is not a
        whole number from 2 up.
    LimitExceeded
        If an argument is past its limit.

    Examples
    --------
    >>> round(von_mises_fisher_moments(3, 100), 12)
    0.99
    """
    return _axial(Quantity(_fisher_spectrum, 2, _mean_cosine), dim, concentration, dps)


def von_mises_fisher_hessian(
    dim: Numbers, concentration: Numbers, *, dps: int | None = None
) -> Real:
    """Return Var(x₁), the second derivative of `log_von_mises_fisher`.

    The distribution has the density ∝ exp(κ·x₁) on the unit sphere in ℝᵖ (Fisher 1953). This is
    Fisher's information for κ.

    Parameters
    ----------
    dim : int or array_like of int
        The p of ℝᵖ, from 2 to 1e12.
    concentration : float or array_like
        κ, of either sign, up to 1e300 in size. It broadcasts with ``dim``.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    variance : float or ndarray of shape (...)
        It is within 1e-11 (estimated, relative), or has ``dps`` digits.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, the shapes do not broadcast, or ``dim`` is not a
        whole number from 2 up.
    LimitExceeded
        If an argument is past its limit.

    Examples
    --------
    >>> round(von_mises_fisher_hessian(3, 100), 12)
    0.0001
    """
    quantity = Quantity(_fisher_spectrum, 2, lambda integral, *_: 4 * in_first(integral))
    return _axial(quantity, dim, concentration, dps)
