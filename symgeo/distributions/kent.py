"""Kent's distribution, the analogue on a sphere of a normal one with any covariance."""

from __future__ import annotations

from typing import Self

import numpy as np

from symgeo._core import ROUNDING, Array, Context, Numbers, stored_in
from symgeo.distributions import inputs, kent_errors, kent_fit
from symgeo.distributions.distribution import Parameters
from symgeo.distributions.fisher_bingham import FisherBingham, fisher_bingham_parameters
from symgeo.distributions.inputs import ASYMMETRY, floats
from symgeo.errors import SymgeoError


@stored_in("symgeo.distributions")
class Kent(FisherBingham):
    """Kent's distribution of directions, the analogue on a sphere of a correlated normal one.

    The density is exp(xᵀAx + bᵀx)/c(A, b) with A·b = 0 and tr A = 0, for surface measure (Kent
    1982). For p = 3 the exponent is κy₁ + β(y₂² − y₃²) along three orthogonal axes, and `from_axes`
    takes those. It has one mode, with oval contours, if 2β ≤ κ, and otherwise two.

    Parameters
    ----------
    A : array_like of shape (p, p)
        Symmetric, with p ≥ 3.
    b : array_like of shape (p,)
        The mean direction times the concentration κ, which may reach 1e18.

    Attributes
    ----------
    A, b : ndarray
        The parameters.
    eigenvalues : ndarray of shape (p,)
        Those of A, ascending.
    axes : ndarray of shape (p, p)
        The eigenvectors, as columns in the same order.
    concentration : float
        The length of b, which is Kent's κ.
    ovalness : float
        Half the range of the eigenvalues, which for p = 3 is Kent's β.

    Raises
    ------
    SymgeoError
        If A·b or tr A is not 0, within 1e-6 of the parameters' size.

    Notes
    -----
    `fit` searches the sphere for the direction of b, and returns a maximum that several starts
    reach and a further round does not better. It takes p from 3 to 30, and κ up to about 1e12. The
    points must span p − 1 dimensions about their mean. Its relative error is
    max(1e-9, 1e-15·concentration), estimated.

    Examples
    --------
    >>> model = Kent(np.diag([0, 20, -20]), [100, 0, 0])
    >>> fitted = Kent.fit(model.rvs(10_000, rng=1))
    >>> round(fitted.concentration, -1), round(fitted.ovalness, -1), fitted.mode.round(2) + 0
    (100.0, 20.0, array([1., 0., 0.]))
    """

    @classmethod
    def from_axes(
        cls, direction: Numbers, major: Numbers, concentration: float, ovalness: float
    ) -> Self:
        """Return the distribution in ℝ³ with the exponent κy₁ + β(y₂² − y₃²) (Kent 1982).

        Parameters
        ----------
        direction : array_like of shape (3,)
            The unit vector along which y₁ lies, which is the mean direction.
        major : array_like of shape (3,)
            The unit vector along which y₂ lies, orthogonal to ``direction``. The cluster is widest
            that way. Both may have been rounded to three decimals.
        concentration : float
            κ ≥ 0.
        ovalness : float
            β ≥ 0.

        Returns
        -------
        distribution : Kent
            With b = κ·direction.

        Raises
        ------
        SymgeoError
            If the vectors are not orthonormal, or κ or β is negative.

        Examples
        --------
        >>> Kent.from_axes([1, 0, 0], [0, 1, 0], 100, 20).A.diagonal()
        array([  0.,  20., -20.])
        """
        pole, across = (
            inputs.unit_vectors(inputs.parameter(x, name, 1, "real"), name, 3, "real", None)[0]
            for x, name in ((direction, "direction"), (major, "major"))
        )
        if abs(cosine := np.vdot(pole, across)) > 4 * ROUNDING:
            reason = f"major must be orthogonal to direction, but their cosine is {cosine:.3g}"
            raise SymgeoError(reason, argument="major")
        kappa, beta = _size(concentration, "concentration"), _size(ovalness, "ovalness")
        minor = np.cross(pole, across) / np.sqrt(1 - cosine**2)
        across = np.cross(minor, pole)
        return cls(beta * (across.T @ across - minor.T @ minor), kappa * pole[0])

    @classmethod
    def _derive(cls, given: tuple[Numbers, ...], ctx: Context) -> Parameters:
        parameters = super()._derive(given, ctx)
        values, linear = floats(parameters["eigenvalues"]), floats(parameters["_linear"])
        if len(values) < 3:
            raise SymgeoError("Kent's distribution needs p ≥ 3", argument="b")
        kappa = float(parameters["concentration"])
        # Where b is 0, any axis with the eigenvalue 0 may be the pole.
        along = abs(values * (linear / kappa)).max() if kappa else abs(values).min()
        defect, allowed = max(along, abs(values.sum())), ASYMMETRY * max(abs(values).max(), kappa)
        if defect > allowed:
            raise SymgeoError(
                f"Kent's distribution needs A·b = 0 and tr A = 0: A is off by {defect:.3g}, and "
                f"the tolerance is {allowed:.3g}. FisherBingham takes any A",
                argument="A",
            )
        return parameters

    @classmethod
    def _estimate(cls, points: Array, w: Array) -> Parameters:
        values, axes, linear = kent_fit.estimate(points, w)
        order = values.argsort()
        parameters = fisher_bingham_parameters(values[order], axes[:, order], linear[order])
        values, linear = floats(parameters["eigenvalues"]), floats(parameters["_linear"])
        y = floats(points @ parameters["axes"])
        return parameters | {"_spread": kent_errors.sandwich(values, linear, y, floats(w))}


def _size(value: float, name: str) -> float:
    if (size := inputs.parameter(value, name, 0, "real").item()) < 0:
        raise SymgeoError(f"{name} must not be negative, but is {size:g}", argument=name)
    return float(size)
