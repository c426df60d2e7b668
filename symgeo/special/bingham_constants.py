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
    """Return log ∫ exp(Σλᵢxᵢ²) dx over the unit sphere in ℝᵖ (Bingham 1974).

    ``eigenvalues`` has shape (..., p), in any order and with any ties. The result has shape
    (...), and is within 1e-13·max(1, abs(value)), estimated, or has ``dps`` digits.

    >>> round(log_bingham([0, -5, -100]), 12)
    -1.198531962819
    >>> import mpmath
    >>> mpmath.nstr(log_bingham([1, 2, 3], dps=30), 30)
    '4.6619056474084460220119779366'
    """
    return _bingham(1, 0, eigenvalues, dps)


def bingham_moments(eigenvalues: Numbers, *, dps: int | None = None) -> Real:
    """Return the gradient of `log_bingham`, which is E[xᵢ²], of shape (..., p).

    Each entry is within 1e-12 (estimated, relative), or has ``dps`` digits.

    >>> bingham_moments([1, 2, 3])
    array([0.2166531 , 0.30966664, 0.47368026])
    """
    return _bingham(1, 1, eigenvalues, dps)


def bingham_hessian(eigenvalues: Numbers, *, dps: int | None = None) -> Real:
    """Return the Hessian of `log_bingham`, which is Cov(xᵢ², xⱼ²), of shape (..., p, p).

    Each entry is within 1e-11·√(Hᵢᵢ·Hⱼⱼ), estimated, or has ``dps`` digits. An entry that is
    10^(dps + 10) times smaller than that root is then 0.

    >>> 8 * bingham_hessian([0, 0])
    array([[ 1., -1.],
           [-1.,  1.]])
    """
    return _bingham(1, 2, eigenvalues, dps)


def log_complex_bingham(eigenvalues: Numbers, *, dps: int | None = None) -> Real:
    """Return log ∫ exp(Σλᵢ·abs(zᵢ)²) dz over the unit sphere in ℂᵖ.

    The integral is 2πᵖ Σⱼ exp(λⱼ)/∏(λⱼ − λᵢ), equation (10.5) of Dryden and Mardia (2016), or
    its limit at ties. Shapes and accuracy are those of `log_bingham`.

    >>> round(log_complex_bingham([10, 10, -5, -5, -5]), 12)
    8.069506164245
    """
    return _bingham(2, 0, eigenvalues, dps)


def complex_bingham_moments(eigenvalues: Numbers, *, dps: int | None = None) -> Real:
    """Return the gradient of `log_complex_bingham`, E[abs(zᵢ)²], as `bingham_moments` does.

    >>> complex_bingham_moments([0, -1000])
    array([0.999, 0.001])
    """
    return _bingham(2, 1, eigenvalues, dps)


def complex_bingham_hessian(eigenvalues: Numbers, *, dps: int | None = None) -> Real:
    """Return the Hessian of `log_complex_bingham`, as `bingham_hessian` does.

    >>> 12 * complex_bingham_hessian([0, 0])
    array([[ 1., -1.],
           [-1.,  1.]])
    """
    return _bingham(2, 2, eigenvalues, dps)


def log_fisher_bingham(eigenvalues: Numbers, linear: Numbers, *, dps: int | None = None) -> Real:
    """Return log ∫ exp(Σλᵢxᵢ² + bᵢxᵢ) dx over the unit sphere in ℝᵖ (Kume and Wood 2005).

    ``eigenvalues`` and ``linear``, which is b in the basis of eigenvectors, have shapes (..., p)
    that broadcast. No entry of b may exceed 1e18. Accuracy is that of `log_bingham`. Kent's
    (1982) constant has the eigenvalues (0, β, −β) and b = (κ, 0, 0):

    >>> round(log_fisher_bingham([0, 2, -2], [10, 0, 0]), 12)
    9.595417884036
    """
    return _fisher_bingham(0, eigenvalues, linear, dps)


def fisher_bingham_moments(
    eigenvalues: Numbers, linear: Numbers, *, dps: int | None = None
) -> Real:
    """Return the gradient of `log_fisher_bingham`, of shape (..., 2p): all E[xᵢ²], then all E[xᵢ].

    Each entry is within 1e-12 (estimated, relative), or has ``dps`` digits.

    >>> fisher_bingham_moments([0, 0, 0], [100, 0, 0])
    array([0.9802, 0.0099, 0.0099, 0.99  , 0.    , 0.    ])
    """
    return _fisher_bingham(1, eigenvalues, linear, dps)


def fisher_bingham_hessian(
    eigenvalues: Numbers, linear: Numbers, *, dps: int | None = None
) -> Real:
    """Return the Hessian of `log_fisher_bingham`, of shape (..., 2p, 2p).

    It is the covariance of (x₁², …, xₚ², x₁, …, xₚ). Accuracy is that of `bingham_hessian`.

    >>> fisher_bingham_hessian([0, 0], [0, 0]).diagonal()
    array([0.125, 0.125, 0.5  , 0.5  ])
    """
    return _fisher_bingham(2, eigenvalues, linear, dps)
