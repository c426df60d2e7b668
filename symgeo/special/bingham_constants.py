"""The constants of the real and complex Bingham and the Fisher–Bingham distributions."""

from __future__ import annotations

from functools import partial

from symgeo._core import Numbers, Real
from symgeo.errors import SymgeoError
from symgeo.special import unchecked
from symgeo.special.dispatch import Quantity, arrange, columns, evaluate, read_real
from symgeo.special.spectrum import spectrum_of

MAX_LINEAR = 1e18
"""The largest entry of a linear term b."""


def _bingham(multiplicity: int, order: int, eigenvalues: Numbers, dps: int | None) -> Real:
    x = read_real(eigenvalues, "eigenvalues", dps)
    if x.ndim == 1 and len(x) and not (order or dps):
        return float(unchecked.log_constant(multiplicity, x))
    quantity = Quantity(partial(spectrum_of, multiplicity), order)
    return evaluate(quantity, *columns(vectors=True, eigenvalues=x), dps)


def _fisher_bingham(order: int, eigenvalues: Numbers, linear: Numbers, dps: int | None) -> Real:
    x, b = read_real(eigenvalues, "eigenvalues", dps), read_real(linear, "linear", dps, MAX_LINEAR)
    arguments, batch = columns(vectors=True, eigenvalues=x, linear=b)
    if x.shape[-1] < 2:
        raise SymgeoError("eigenvalues must have shape (..., p) with p ≥ 2", argument="eigenvalues")
    return evaluate(Quantity(partial(spectrum_of, 1), order), arguments, batch, dps)


def saddlepoint_terms(multiplicity: int, eigenvalues: Numbers, linear: Numbers | None) -> Real:
    """Return `unchecked.saddlepoint` for a caller's batch, along a last axis of length 3."""
    given = {"eigenvalues": read_real(eigenvalues, "eigenvalues", None)}
    if linear is not None:
        given["linear"] = read_real(linear, "linear", None, MAX_LINEAR)
    arguments, batch = columns(vectors=True, **given)
    return arrange(unchecked.saddlepoint(spectrum_of(multiplicity, *arguments)), batch)


def log_bingham(eigenvalues: Numbers, *, dps: int | None = None) -> Real:
    """Return the log normalising constant of the Bingham distribution.

    The constant is the integral of exp(Σλᵢxᵢ²) over the unit sphere in ℝᵖ, for surface measure
    (Bingham 1974).

    Parameters
    ----------
    eigenvalues : array_like of shape (..., p)
        The λᵢ, in any order and with any ties, up to 1e300 in size.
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
        If an argument is past its limit, or p and ``dps`` together are too large.

    Examples
    --------
    >>> round(log_bingham([0, -5, -100]), 12)
    -1.198531962819
    >>> import mpmath
    >>> mpmath.nstr(log_bingham([1, 2, 3], dps=30), 30)
    '4.6619056474084460220119779366'
    """
    return _bingham(1, 0, eigenvalues, dps)


def bingham_moments(eigenvalues: Numbers, *, dps: int | None = None) -> Real:
    """Return the Bingham moments E[xᵢ²], the gradient of `log_bingham`.

    The distribution has the density ∝ exp(Σλᵢxᵢ²) on the unit sphere in ℝᵖ (Bingham 1974).

    Parameters
    ----------
    eigenvalues : array_like of shape (..., p)
        The λᵢ, in any order and with any ties, up to 1e300 in size.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    moments : ndarray of shape (..., p)
        They add up to 1. Each is within 1e-12 (estimated, relative), or has ``dps`` digits.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, or has the wrong shape.
    LimitExceeded
        If an argument is past its limit, or p and ``dps`` together are too large.

    Examples
    --------
    >>> bingham_moments([1, 2, 3])
    array([0.2166531 , 0.30966664, 0.47368026])
    """
    return _bingham(1, 1, eigenvalues, dps)


def bingham_hessian(eigenvalues: Numbers, *, dps: int | None = None) -> Real:
    """Return Cov(xᵢ², xⱼ²), the Hessian of `log_bingham`.

    The distribution has the density ∝ exp(Σλᵢxᵢ²) on the unit sphere in ℝᵖ (Bingham 1974). This is
    Fisher's information for the eigenvalues.

    Parameters
    ----------
    eigenvalues : array_like of shape (..., p)
        The λᵢ, in any order and with any ties, up to 1e300 in size.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    hessian : ndarray of shape (..., p, p)
        Each row adds up to 0. Each entry is within 1e-11·√(Hᵢᵢ·Hⱼⱼ), estimated, or has ``dps``
        digits. With ``dps``, an entry that is 10^(dps + 10) times smaller than that root is 0.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, or has the wrong shape.
    LimitExceeded
        If an argument is past its limit, or p and ``dps`` together are too large.

    Examples
    --------
    >>> 8 * bingham_hessian([0, 0])
    array([[ 1., -1.],
           [-1.,  1.]])
    """
    return _bingham(1, 2, eigenvalues, dps)


def log_complex_bingham(eigenvalues: Numbers, *, dps: int | None = None) -> Real:
    """Return the log normalising constant of the complex Bingham distribution.

    The constant is the integral of exp(Σλᵢ·abs(zᵢ)²) over the unit sphere in ℂᵖ, for surface
    measure. It equals 2πᵖ·Σⱼ exp(λⱼ)/∏(λⱼ − λᵢ), (10.5) of Dryden and Mardia (2016), or the limit
    of that at ties.

    Parameters
    ----------
    eigenvalues : array_like of shape (..., p)
        The λᵢ, in any order and with any ties, up to 1e300 in size.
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
        If an argument is past its limit, or p and ``dps`` together are too large.

    Examples
    --------
    >>> round(log_complex_bingham([10, 10, -5, -5, -5]), 12)
    8.069506164245
    """
    return _bingham(2, 0, eigenvalues, dps)


def complex_bingham_moments(eigenvalues: Numbers, *, dps: int | None = None) -> Real:
    """Return the complex Bingham moments E[abs(zᵢ)²], the gradient of `log_complex_bingham`.

    The distribution has the density ∝ exp(Σλᵢ·abs(zᵢ)²) on the unit sphere in ℂᵖ (Dryden and Mardia
    2016, Definition 10.1).

    Parameters
    ----------
    eigenvalues : array_like of shape (..., p)
        The λᵢ, in any order and with any ties, up to 1e300 in size.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    moments : ndarray of shape (..., p)
        They add up to 1. Each is within 1e-12 (estimated, relative), or has ``dps`` digits.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, or has the wrong shape.
    LimitExceeded
        If an argument is past its limit, or p and ``dps`` together are too large.

    See Also
    --------
    symgeo.closed_forms.complex_bingham_moments :
        The same moments as exact formulas, which may hold symbols. This function gives numbers, on
        batches.

    Examples
    --------
    >>> complex_bingham_moments([0, -1000])
    array([0.999, 0.001])
    """
    return _bingham(2, 1, eigenvalues, dps)


def complex_bingham_hessian(eigenvalues: Numbers, *, dps: int | None = None) -> Real:
    """Return Cov(abs(zᵢ)², abs(zⱼ)²), the Hessian of `log_complex_bingham`.

    The distribution has the density ∝ exp(Σλᵢ·abs(zᵢ)²) on the unit sphere in ℂᵖ (Dryden and Mardia
    2016, Definition 10.1). This is Fisher's information for the eigenvalues.

    Parameters
    ----------
    eigenvalues : array_like of shape (..., p)
        The λᵢ, in any order and with any ties, up to 1e300 in size.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    hessian : ndarray of shape (..., p, p)
        Each row adds up to 0. Each entry is within 1e-11·√(Hᵢᵢ·Hⱼⱼ), estimated, or has ``dps``
        digits. With ``dps``, an entry that is 10^(dps + 10) times smaller than that root is 0.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, or has the wrong shape.
    LimitExceeded
        If an argument is past its limit, or p and ``dps`` together are too large.

    Examples
    --------
    >>> 12 * complex_bingham_hessian([0, 0])
    array([[ 1., -1.],
           [-1.,  1.]])
    """
    return _bingham(2, 2, eigenvalues, dps)


def log_fisher_bingham(eigenvalues: Numbers, linear: Numbers, *, dps: int | None = None) -> Real:
    """Return the log normalising constant of the Fisher–Bingham distribution.

    The constant is the integral of exp(Σλᵢxᵢ² + bᵢxᵢ) over the unit sphere in ℝᵖ, for surface
    measure (Kume and Wood 2005). Kent's (1982) constant has the eigenvalues (0, β, −β) and
    b = (κ, 0, 0), as in the example.

    Parameters
    ----------
    eigenvalues : array_like of shape (..., p)
        The λᵢ, with p ≥ 2, in any order and with any ties, up to 1e300 in size.
    linear : array_like of shape (..., p)
        The linear term b along the eigenvectors, up to 1e18 in size. Its batch axes broadcast with
        those of the eigenvalues.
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
        If an argument is not real and finite, or the shapes do not match.
    LimitExceeded
        If an argument is past its limit, or p and ``dps`` together are too large.

    Examples
    --------
    >>> round(log_fisher_bingham([0, 2, -2], [10, 0, 0]), 12)
    9.595417884036
    """
    return _fisher_bingham(0, eigenvalues, linear, dps)


def fisher_bingham_moments(
    eigenvalues: Numbers, linear: Numbers, *, dps: int | None = None
) -> Real:
    """Return the Fisher–Bingham moments, the gradient of `log_fisher_bingham` in (λ, b).

    The distribution has the density ∝ exp(Σλᵢxᵢ² + bᵢxᵢ) on the unit sphere in ℝᵖ (Mardia 1975).

    Parameters
    ----------
    eigenvalues : array_like of shape (..., p)
        The λᵢ, with p ≥ 2, in any order and with any ties, up to 1e300 in size.
    linear : array_like of shape (..., p)
        The linear term b along the eigenvectors, up to 1e18 in size. Its batch axes broadcast with
        those of the eigenvalues.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    moments : ndarray of shape (..., 2p)
        All the E[xᵢ²], and then all the E[xᵢ]. Each is within 1e-12 (estimated, relative), or has
        ``dps`` digits.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, or the shapes do not match.
    LimitExceeded
        If an argument is past its limit, or p and ``dps`` together are too large.

    Examples
    --------
    >>> fisher_bingham_moments([0, 0, 0], [100, 0, 0])
    array([0.9802, 0.0099, 0.0099, 0.99  , 0.    , 0.    ])
    """
    return _fisher_bingham(1, eigenvalues, linear, dps)


def fisher_bingham_hessian(
    eigenvalues: Numbers, linear: Numbers, *, dps: int | None = None
) -> Real:
    """Return the covariance of (x₁², …, xₚ², x₁, …, xₚ), the Hessian of `log_fisher_bingham`.

    The distribution has the density ∝ exp(Σλᵢxᵢ² + bᵢxᵢ) on the unit sphere in ℝᵖ (Mardia 1975).

    Parameters
    ----------
    eigenvalues : array_like of shape (..., p)
        The λᵢ, with p ≥ 2, in any order and with any ties, up to 1e300 in size.
    linear : array_like of shape (..., p)
        The linear term b along the eigenvectors, up to 1e18 in size. Its batch axes broadcast with
        those of the eigenvalues.
    dps : int, optional
        The digits wanted, up to 5000. The arguments are then read exactly, and the result is in
        mpmath. By default it is in float64.

    Returns
    -------
    hessian : ndarray of shape (..., 2p, 2p)
        Each entry is within 1e-11·√(Hᵢᵢ·Hⱼⱼ), estimated, or has ``dps`` digits. With ``dps``, an
        entry that is 10^(dps + 10) times smaller than that root is 0.

    Raises
    ------
    SymgeoError
        If an argument is not real and finite, or the shapes do not match.
    LimitExceeded
        If an argument is past its limit, or p and ``dps`` together are too large.

    Examples
    --------
    >>> fisher_bingham_hessian([0, 0], [0, 0]).diagonal()
    array([0.125, 0.125, 0.5  , 0.5  ])
    """
    return _fisher_bingham(2, eigenvalues, linear, dps)
