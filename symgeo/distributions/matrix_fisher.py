"""The matrix Fisher distribution on SO(3), which is a Bingham distribution of quaternions."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from symgeo._core import (
    Array,
    Context,
    Numbers,
    Real,
    Shape,
    Space,
    linalg,
    stored_in,
)
from symgeo.distributions import inputs
from symgeo.distributions.bingham import Bingham, bingham_parameters
from symgeo.distributions.distribution import Distribution, Parameters
from symgeo.distributions.inputs import floats
from symgeo.distributions.likelihood import Variances
from symgeo.distributions.unit_quaternions import quaternions, rotations
from symgeo.errors import NotUnique, SymgeoError
from symgeo.special import matrix_fisher_so3_moments
from symgeo.special.interface import SIGNS, log_so3_constant, quaternion_spectrum

LOG_AREA = math.log(2 * math.pi**2)
"""Of the sphere of unit quaternions."""
ASCENDING = SIGNS[::-1]
"""The Bingham eigenvalues, in ascending order, from the signed singular values."""


@stored_in("symgeo.distributions")
class MatrixFisher(Distribution):
    """The matrix Fisher distribution of rotations of ℝ³.

    The density is exp(tr(FᵀR))/c(F) on SO(3), for Haar probability (Khatri and Mardia 1977). Points
    have the shape (..., 3, 3).

    Parameters
    ----------
    F : array_like of shape (3, 3)
        Any real matrix. F = κM gives a cluster that is isotropic about the rotation M.

    Attributes
    ----------
    F : ndarray of shape (3, 3)
        The matrix in the exponent.
    singular_values : ndarray of shape (3,)
        Those of F, descending in size, the last with the sign of det F.

    Raises
    ------
    SymgeoError
        If F is not a finite real 3×3 matrix.

    Notes
    -----
    The rotation's quaternion has a `Bingham` distribution, through which draws and fits go. So
    `fit` needs rotations whose quaternions span four dimensions. Its relative error is
    max(1e-9, 1e-15·concentration), estimated.

    Examples
    --------
    >>> model = MatrixFisher(np.diag([30, 20, -10]))
    >>> model.singular_values, model.mode.diagonal(), model.rvs(5, rng=0).shape
    (array([ 30.,  20., -10.]), array([1., 1., 1.]), (5, 3, 3))
    """

    _arguments = ("F",)
    _axes_of_point = 2

    F: Array
    """The matrix in the exponent."""
    singular_values: Array
    """Those of F, descending in size, the last with the sign of det F."""
    _corners: Array
    """The four critical points of the density, from the least likely to the mode."""

    def __init__(self, F: Numbers) -> None:
        super().__init__(F)

    @classmethod
    def _derive(cls, given: tuple[Numbers, ...], ctx: Context) -> Parameters:
        F = inputs.parameter(given[0], "F", 2, "real", ctx)
        if len(F) != 3:
            raise SymgeoError(f"F must have shape (3, 3), not {F.shape}", argument="F")
        u, s, vh = (factor[0] for factor in linalg.signed_svd(F[None]))
        return {"F": F, "singular_values": s, "_corners": linalg.compose(u, ASCENDING, vh)}

    @cached_property
    def _bingham(self) -> Bingham:
        exponent = quaternion_spectrum(floats(self.singular_values)[:, None])
        axes = quaternions(floats(self._corners), (4,)).T
        fitted = Bingham._from(
            bingham_parameters(0 - exponent.gaps[::-1, 0], axes, exponent.top[0])
        )
        fitted.sample_size, fitted._count = self.sample_size, self._count
        fitted._spread = self._spread
        return fitted

    def to_bingham(self) -> Bingham:
        """Return the distribution of the rotation's unit quaternion, of either sign.

        Returns
        -------
        distribution : Bingham
            On the sphere in ℝ⁴, in the order (1, i, j, k). scipy's ``Rotation`` puts the scalar
            last.

        Examples
        --------
        >>> MatrixFisher(5 * np.eye(3)).to_bingham().mode
        array([1., 0., 0., 0.])
        """
        return self._bingham

    @property
    def mode(self) -> Array:
        """The rotation of greatest density, which is the nearest to F.

        If the signed singular values have s₂ + s₃ = 0 there are many, and `NotUnique` is raised.
        """
        try:
            _ = self._bingham.mode
        except SymgeoError:
            raise NotUnique("the mode is not unique: F has s₂ + s₃ = 0") from None
        return self._corners[-1]

    @property
    def mean(self) -> Array:
        """The mean matrix, which for F = U·diag(s)·Vᵀ is U·diag(∇log c)·Vᵀ."""
        gradient = matrix_fisher_so3_moments(floats(self.singular_values))
        return np.tensordot(ASCENDING @ gradient / 4, floats(self._corners), 1)

    def entropy(self) -> float:
        return self._bingham.entropy() - LOG_AREA

    @classmethod
    def _points(cls, x: Numbers, dim: int, ctx: Context) -> tuple[Array, Shape]:
        r, batch = Space(3, 3).read(x, "x", ctx)
        return quaternions(r, batch), batch

    def _log_constant(self, ctx: Context) -> Real:
        return log_so3_constant(self._parameters(ctx)("singular_values"))

    def _logpdf(self, q: Array) -> Array:
        return self._bingham._logpdf(q) + LOG_AREA

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return rotations(self._bingham._draw(count, rng))

    @classmethod
    def _estimate(cls, q: Array, w: Array) -> Parameters:
        fitted = Bingham._estimate(q, w)
        values, corners = fitted["eigenvalues"], rotations(fitted["axes"].T)
        F = np.tensordot(values / 4, corners, 1)
        return {
            "F": F,
            "singular_values": values @ ASCENDING / 4,
            "_corners": corners,
            "_spread": fitted["_spread"],
        }

    def _variances(self) -> Variances:
        return _of_rotations(self._bingham._covariance(), self._bingham._variances())

    def _sandwich(self) -> Variances:
        return _of_rotations(self._bingham._sandwich_covariance(), self._bingham._sandwich())


def _of_rotations(covariance: Array, variances: Variances) -> Variances:
    """Convert the variances for a quaternion's distribution. A rotation turns twice as far."""
    values = (ASCENDING.T @ covariance @ ASCENDING).diagonal() / 16
    return {"singular_values": values, "mode": 4 * variances["mode"]}
