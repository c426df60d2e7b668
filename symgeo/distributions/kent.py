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
    """The Fisher–Bingham density exp(xᵀAx + bᵀx)/c(A, b) with A·b = 0 and tr A = 0 (Kent 1982).

    For p = 3 the exponent is κy₁ + β(y₂² − y₃²) along three orthogonal axes, and `from_axes` takes
    those. It has one mode, with oval contours, if 2β ≤ κ, and otherwise two.

    Parameters
    ----------
    A : array_like of shape (p, p)
        Symmetric, with p ≥ 3.
    b : array_like of shape (p,)
        The mean direction times the concentration κ.

    Raises
    ------
    SymgeoError
        If A·b or tr A is not 0, within 1e-6 of the parameters' size.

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
        """Return the distribution in ℝ³ with the exponent κy₁ + β(y₂² − y₃²).

        y₁ is along the unit vector ``direction``, and y₂ along ``major``, which is orthogonal to
        it. ``concentration`` is κ ≥ 0, and ``ovalness`` is β ≥ 0.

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
