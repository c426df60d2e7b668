"""The Fisher–Bingham distribution, whose exponent is any quadratic function on a sphere."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

import symgeo.special.interface as special
from symgeo._core import Array, Context, Numbers, Real, length, precision, stored_in
from symgeo._solvers import newton_root
from symgeo.distributions import fisher_bingham_fit, inputs, kent_errors, likelihood, samplers
from symgeo.distributions.bingham import TIE
from symgeo.distributions.distribution import Distribution, Parameters
from symgeo.distributions.inputs import floats
from symgeo.distributions.likelihood import Variances
from symgeo.errors import LimitExceeded, NotUnique, SymgeoError

MAX_CANCELLING = 30
"""Terms of the exponent up to this size may cancel in float64, within the stated accuracy."""


@stored_in("symgeo.distributions")
class FisherBingham(Distribution):
    """The Fisher–Bingham distribution of directions, whose exponent is any quadratic function.

    The density is exp(xᵀAx + bᵀx)/c(A, b) on the unit sphere in ℝᵖ, for surface measure (Mardia
    1975). The family holds clusters, girdles, small circles and unequal pairs of modes. For one
    oval cluster, `Kent` has fewer parameters.

    Parameters
    ----------
    A : array_like of shape (p, p)
        Symmetric, with p ≥ 2. Adding a multiple of I changes only c.
    b : array_like of shape (p,)
        The linear term, of a length up to 1e18.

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
        If A is not symmetric, an entry is not finite, or the shapes do not match.
    LimitExceeded
        If b is too long.

    Notes
    -----
    `fit` maximises over the whole family by Newton's method, and gives tr A = 0. The result has the
    data's mean and second moment, within max(1e-9, 1e-15/v) and at most 1e-6 (estimated), in
    coordinates that whiten the data, whose least variance is v. It takes p up to 30, and points
    that are at least about 1e-9 from any plane. Within 3e-5 of one, or with ``dps``, p is limited
    to 10.

    Examples
    --------
    >>> small_circle = FisherBingham(np.diag([0, 0, -50]), [0, 0, 60])
    >>> x = small_circle.rvs(2000, rng=1)
    >>> fitted = FisherBingham.fit(x)
    >>> np.allclose(fitted.mean, x.mean(axis=0)), fitted.axes[:, 0].round(1) + 0
    (True, array([0., 0., 1.]))
    """

    _arguments = ("A", "b")

    A: Array
    """The matrix in the exponent."""
    b: Array
    """The linear term in the exponent."""
    eigenvalues: Array
    """The eigenvalues of A, ascending."""
    axes: Array
    """The eigenvectors, as columns in the same order."""
    concentration: float
    """The length of b, which is Kent's κ."""
    ovalness: float
    """Half the range of the eigenvalues, which is Kent's β."""
    _linear: Array
    """b along the axes."""
    _model_spread: Variances | None = None
    """The model's variances after a fit of the whole family, and None after a fit of Kent's."""

    def __init__(self, A: Numbers, b: Numbers) -> None:
        super().__init__(A, b)

    @classmethod
    def _derive(cls, given: tuple[Numbers, ...], ctx: Context) -> Parameters:
        A = inputs.hermitian(given[0], "A", "real", ctx)
        b = inputs.parameter(given[1], "b", 1, "real", ctx)
        if len(b) != len(A) or len(b) < 2:
            raise SymgeoError(
                f"A and b must have shapes (p, p) and (p,) with p ≥ 2, not {A.shape} and {b.shape}"
            )
        if math.hypot(*floats(b)) > (limit := special.MAX_LINEAR):
            raise LimitExceeded(f"b is longer than the limit of {limit:g}", argument="b")
        values, axes = likelihood.eigh(A)
        return fisher_bingham_parameters(values, axes, b @ axes) | {"A": A, "b": b}

    @property
    def mode(self) -> Array:
        """The point of greatest density, of shape (p,).

        If there are several, as for Kent's distribution where 2β > κ, `NotUnique` is raised.
        """
        ctx = self._dps and special.working_context(self._dps)
        values, b, axes = (
            precision.read(x, "A", ctx) for x in (self.eigenvalues, self._linear, self.axes)
        )
        scale = max(abs(values).max(), abs(b).max())
        gaps, b = (precision.ratio(x, np.asarray(scale)) for x in (values[-1] - values, b / 2))
        # The mode is b/(s + gaps) for the s ≥ 0 that gives it length 1, if there is one.
        # Rounding turns the top axes by about TIE over the next gap, and so leaks some b into them.
        leak = TIE * min(1, abs(b).max() / gaps[gaps > TIE].min(initial=1))
        free = (gaps <= TIE) & (abs(b) <= leak)
        gaps, b, axes = gaps[~free], b[~free], axes[:, ~free]
        start = np.array([max((abs(b) - gaps).max(initial=0), 0)])
        if length(b / (start + gaps)) < 1 - 4 * TIE:
            raise NotUnique("the mode is not unique: b is too short to decide between several")

        def propose(s: Array) -> tuple[Array, Array]:
            """Newton's method on 1/‖y‖ = 1, the secular equation, rises to its root."""
            size = length(y := b / (s + gaps))
            step = max(size - 1, 0) * size**2 / (y * y / (s + gaps)).sum()
            return step, np.asarray(size - 1 <= 4 * special.rounding_unit(y))

        y = b / (newton_root(propose, start, "the mode") + gaps)
        return precision.as_result(axes @ y / length(y))

    @property
    def mean(self) -> Array:
        """The mean of x, of shape (p,). It lies inside the sphere."""
        return floats(self.axes) @ self._derivatives[0][self.dim :]

    @property
    def second_moment(self) -> Array:
        """The mean of xxᵀ, of shape (p, p)."""
        gradient, hessian = self._derivatives
        mean, axes = gradient[self.dim :], floats(self.axes)
        return axes @ (hessian[self.dim :, self.dim :] + np.outer(mean, mean)) @ axes.T

    def entropy(self) -> float:
        rates, centre = self._precise_normal()
        moments = special.moments(1, -rates, 2 * rates * centre)
        distance = moments[: self.dim] - 2 * centre * moments[self.dim :] + centre**2
        return float(rates @ distance) + self._reduced

    @property
    def _exponent(self) -> tuple[Array, Array]:
        return floats(self.eigenvalues), floats(self._linear)

    @cached_property
    def _derivatives(self) -> tuple[Array, Array]:
        return special.derivatives(1, *self._exponent)

    @cached_property
    def _normal(self) -> tuple[Array, Array]:
        """The d and μ for which the density is exp(−Σd(y − μ)²) times a moderate constant."""
        rates = special.normal_rates(1, *self._exponent, tolerance=1e-4)
        return rates, floats(self._linear) / (2 * rates)

    def _precise_normal(self) -> tuple[Array, Array]:
        """Return d and μ, in mpmath if terms as large as Σdμ² would cancel."""
        rates, centre = self._normal
        ctx = None if rates @ centre**2 < MAX_CANCELLING else special.working_context(20)
        return precision.read(rates, "A", ctx), precision.read(centre, "b", ctx)

    @cached_property
    def _reduced(self) -> float:
        """The log of the integral of exp(−Σd(y − μ)²)."""
        rates, centre = self._precise_normal()
        value = special.log_constant(1, -rates, 2 * rates * centre)
        return float(value - rates @ centre**2)

    @cached_property
    def _sampler(self) -> samplers.Sampler:
        rates, centre = self._normal
        return samplers.Completion(centre, 1 / np.sqrt(2 * rates))

    def _log_constant(self, ctx: Context) -> Real:
        if (values := inputs.diagonal(self._given[0], "real", ctx)) is not None:
            b = inputs.parameter(self._given[1], "b", 1, "real", ctx)
            return special.log_constant(1, values, b)
        get = self._parameters(ctx)
        return special.log_constant(1, get("eigenvalues"), get("_linear"))

    def _logpdf(self, points: Array) -> Array:
        rates, centre = self._normal
        return -((points @ floats(self.axes) - centre) ** 2) @ rates - self._reduced

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return self._sampler(count, rng).T @ floats(self.axes).T

    @classmethod
    def _estimate(cls, points: Array, w: Array) -> Parameters:
        values, axes, linear, model, sandwich = fisher_bingham_fit.estimate(points, w)
        parameters = fisher_bingham_parameters(values, axes, linear)
        return parameters | {"_model_spread": model, "_spread": sandwich}

    def _variances(self) -> Variances:
        return self._model_spread or kent_errors.model(*self._exponent)

    def _sandwich(self) -> Variances:
        return self._spread


def fisher_bingham_parameters(values: Array, axes: Array, linear: Array) -> Parameters:
    """Return the attributes for ascending eigenvalues, their axes, and b along those."""
    turned, size = inputs.canonical(axes), abs(linear).max(keepdims=True)
    return {
        "A": likelihood.compose(axes, values),
        "b": axes @ linear,
        "eigenvalues": values,
        "axes": turned,
        "concentration": np.asarray(size[0] * length(precision.ratio(linear, size))),
        "ovalness": np.asarray((values[-1] - values[0]) / 2),
        "_linear": np.where((turned * axes).sum(axis=0) > 0, linear, -linear),
    }
