"""The complex normal distribution, and the complex Bingham one that it gives on a sphere."""

from __future__ import annotations

import math
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from symgeo._core import Array, Context, Numbers, Real, Shape, length, linalg, precision, stored_in
from symgeo.distributions import inputs, likelihood
from symgeo.distributions.bingham import Bingham, BinghamFamily, bingham_parameters
from symgeo.distributions.distribution import Distribution, Parameters
from symgeo.distributions.inputs import floats
from symgeo.distributions.likelihood import Variances
from symgeo.errors import LimitExceeded, SymgeoError

SINGULAR = 1e-14
"""The least eigenvalue that a correlation matrix may have."""
WIDEST = 1e153
"""The largest number, and the reciprocal of the smallest, that may be squared."""


@stored_in("symgeo.distributions")
class ComplexBingham(BinghamFamily):
    """The complex Bingham distribution of unit vectors in ℂᵖ up to phase, such as planar shapes.

    The density is exp(z*Az)/c(A), for surface measure. This is Definition 10.1 of Dryden and Mardia
    (2016). Adding a multiple of I to A changes only c.

    Parameters
    ----------
    A : array_like of shape (p, p)
        Hermitian, within 1e-6 of its largest entry.

    Attributes
    ----------
    A : ndarray of shape (p, p)
        The matrix in the exponent.
    eigenvalues : ndarray of shape (p,)
        Those of A less the largest, so that they ascend to 0.
    axes : ndarray of shape (p, p)
        The eigenvectors, as columns in the same order.

    Raises
    ------
    SymgeoError
        If A is not a finite Hermitian matrix.

    Notes
    -----
    `fit` takes the axes of the data's scatter matrix, and matches its eigenvalues by Newton's
    method (Result 10.4). The points must span all p dimensions. Its relative error is
    max(1e-9, 1e-15·concentration), estimated. Draws use the envelope of Kent, Ganeiber and Mardia
    (2013).

    Examples
    --------
    >>> model = ComplexBingham([[-2, -2j], [2j, -2]])
    >>> model.eigenvalues.round(12), model.mode.round(4) + 0
    (array([-4.,  0.]), array([0.7071+0.j    , 0.    +0.7071j]))
    """

    field = "complex"

    def to_bingham(self) -> Bingham:
        """Return the distribution of (Re z₁, Im z₁, …, Re zₚ, Im zₚ).

        See §10.2.3 of Dryden and Mardia (2016).

        Returns
        -------
        distribution : Bingham
            On the sphere in ℝ²ᵖ, with each eigenvalue twice.

        Examples
        --------
        >>> ComplexBingham(np.diag([-3, 0])).to_bingham().eigenvalues
        array([-3., -3.,  0.,  0.])
        """

        def realified(matrix: Array) -> Array:
            return np.kron(matrix.real, np.eye(2)) + np.kron(matrix.imag, [[0, -1], [1, 0]])

        values, axes = floats(self.eigenvalues).repeat(2), realified(self._frame)
        A = realified(floats(self.A))
        return Bingham._from(bingham_parameters(values, axes, float(self._top), A))

    def to_complex_normal(self, variance: float = 1) -> ComplexNormal:
        """Return a central complex normal that gives this distribution where ‖z‖ = 1.

        Its inverse covariance is cI − A, for any large enough c (Dryden and Mardia 2016, §10.2.2).

        Parameters
        ----------
        variance : float, default 1
            The variance along the mode, which fixes c.

        Returns
        -------
        distribution : ComplexNormal
            With the mean 0.

        Raises
        ------
        SymgeoError
            If ``variance`` is not positive, or the covariance would be too near singular.

        Examples
        --------
        >>> ComplexBingham(np.diag([-3, 0])).to_complex_normal().covariance.diagonal().real
        array([0.25, 1.  ])
        """
        if not (variance := inputs.parameter(variance, "variance", 0, "real").item()) > 0:
            raise SymgeoError(f"variance must be positive, not {variance}", argument="variance")
        variances = 1 / (1 / variance - floats(self.eigenvalues))
        return ComplexNormal(np.zeros(self.dim), likelihood.compose(self._frame, variances))


@stored_in("symgeo.distributions")
class ComplexNormal(Distribution):
    """The circularly symmetric complex normal distribution on ℂᵖ.

    The density is exp(−(z − μ)*Σ⁻¹(z − μ))/(πᵖ·det Σ), which is (10.4) of Dryden and Mardia (2016).

    Parameters
    ----------
    mean : array_like of shape (p,)
        μ.
    covariance : array_like of shape (p, p)
        Σ, the mean of (z − μ)(z − μ)*. It is Hermitian and positive definite.

    Attributes
    ----------
    mean, covariance : ndarray
        The parameters, as complex arrays.

    Raises
    ------
    SymgeoError
        If the shapes do not match, Σ is not Hermitian, or its correlation matrix has an eigenvalue
        below 1e-14.

    Examples
    --------
    >>> model = ComplexNormal([0, 0], [[2, 1j], [-1j, 1]])
    >>> round(model.pdf([0, 0]) * np.pi**2, 12)
    1.0
    """

    field = "complex"
    _arguments = ("mean", "covariance")

    mean: Array
    covariance: Array
    _central = False
    """Whether a fit held the mean at 0."""

    def __init__(self, mean: Numbers, covariance: Numbers) -> None:
        super().__init__(mean, covariance)

    @classmethod
    def _derive(cls, given: tuple[Numbers, ...], ctx: Context) -> Parameters:
        mean = inputs.parameter(given[0], "mean", 1, "complex", ctx)
        covariance = inputs.hermitian(given[1], "covariance", "complex", ctx)
        if len(covariance) != len(mean):
            reason = f"mean has {len(mean)} entries, but covariance has shape {covariance.shape}"
            raise SymgeoError(reason)
        if not _least_correlation(covariance) > SINGULAR:
            reason = "covariance is not positive definite, or is too near singular"
            raise SymgeoError(reason, argument="covariance")
        return {"mean": mean, "covariance": covariance}

    @property
    def mode(self) -> Array:
        """The point of greatest density, which is the mean."""
        return self.mean

    @property
    def second_moment(self) -> Array:
        """The mean of zz*, which is Σ + μμ*."""
        if abs(mean := floats(self.mean)).max() > WIDEST:
            raise LimitExceeded("mean is so large that the second moment is beyond float64")
        return floats(self.covariance) + np.outer(mean, mean.conj())

    def entropy(self) -> float:
        return self.log_constant() + self.dim

    def to_complex_bingham(self) -> ComplexBingham:
        """Return the distribution of z given that ‖z‖ = 1.

        See §10.2.2 of Dryden and Mardia (2016).

        Returns
        -------
        distribution : ComplexBingham
            With A = −Σ⁻¹.

        Raises
        ------
        SymgeoError
            If the mean is not 0.

        Examples
        --------
        >>> ComplexNormal([0, 0], np.diag([0.25, 1])).to_complex_bingham().eigenvalues
        array([-3.,  0.])
        """
        if floats(self.mean).any():
            raise SymgeoError("mean must be 0 for a complex Bingham distribution to result")
        return ComplexBingham(-likelihood.compose(self._whitener.T.conj(), np.ones(self.dim)))

    def to_real(self) -> Any:
        """Return the real normal distribution of (Re z, Im z).

        This is (10.3) of Dryden and Mardia (2016).

        Returns
        -------
        distribution : frozen scipy.stats.multivariate_normal
            On ℝ²ᵖ, with all the real parts first.

        Examples
        --------
        >>> ComplexNormal([1 + 2j], [[4]]).to_real().cov + 0
        array([[2., 0.],
               [0., 2.]])
        """
        from scipy.stats import multivariate_normal

        mean, half = floats(self.mean), floats(self.covariance) / 2
        covariance = np.block([[half.real, -half.imag], [half.imag, half.real]])
        return multivariate_normal(np.concatenate([mean.real, mean.imag]), covariance)

    @cached_property
    def _root(self) -> Array:
        return np.linalg.cholesky(floats(self.covariance))

    @cached_property
    def _whitener(self) -> Array:
        scale = self._root.diagonal().real
        return np.linalg.inv(self._root / scale[:, None]) / scale

    @classmethod
    def _points(cls, x: Numbers, dim: int, ctx: Context) -> tuple[Array, Shape]:
        return inputs.vectors(x, "x", dim, "complex", ctx)

    def _log_constant(self, ctx: Context) -> Real:
        if ctx is None:
            return self.dim * math.log(math.pi) + 2 * np.log(self._root.diagonal().real).sum()
        correlation, deviations = _correlation(self._parameters(ctx)("covariance"))
        determinant = linalg.det(correlation[None])[0].real * deviations.prod() ** 2
        return ctx.log(ctx.pi**self.dim * determinant)

    def _logpdf(self, points: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            distance = length((points - floats(self.mean)) @ self._whitener.T) ** 2
        return -distance - self.log_constant()

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((count, 2 * self.dim)).view(complex)
        return floats(self.mean) + noise @ (self._root.T / math.sqrt(2))

    @classmethod
    def fit(
        cls,
        x: Numbers,
        weights: Numbers | None = None,
        dps: int | None = None,
        *,
        central: bool = False,
    ) -> Self:
        """Return the complex normal distribution of greatest likelihood for a sample.

        It has the data's mean, and their covariance with the divisor n. Both are exact to rounding.

        Parameters
        ----------
        x : array_like of shape (n, p)
            The points. About their mean they must span all p complex dimensions.
        weights : array_like of shape (n,), optional
            None may be negative. The estimate depends only on their ratios, but in
            `standard_errors` and `log_likelihood` a weight counts as that many copies of its point.
        dps : int, optional
            The digits wanted, up to 200. The data are then read exactly, and the parameters are
            mpmath numbers with that many digits, relative to their largest entry.
        central : bool, default False
            Whether to hold the mean at 0, as in §10.9.2 of Dryden and Mardia (2016).

        Returns
        -------
        fitted : ComplexNormal
            It also has `standard_errors`, `log_likelihood` and ``sample_size``.

        Raises
        ------
        SymgeoError
            If x or the weights are not valid, or if no maximum exists because the points span too
            few dimensions.
        LimitExceeded
            If the covariance is beyond float64, or ``dps`` is given and p is past 100.

        Examples
        --------
        >>> ComplexNormal.fit([[1], [1j], [-2]], central=True).covariance.round(12)
        array([[2.+0.j]])
        """
        return cls._fit(partial(cls._estimate, central=central), x, weights, dps)

    @classmethod
    def _estimate(cls, points: Array, w: Array, central: bool = False) -> Parameters:
        mean, size = 0 * points[0] if central else w @ points, abs(points).max(axis=0)
        if not all(entry == 0 or 1 / WIDEST < entry < WIDEST for entry in size):
            reason = "x is so large or so small that its covariance is beyond float64"
            raise LimitExceeded(reason, argument="x")
        scaled = precision.ratio(points - mean, size)
        values = likelihood.scatter(scaled, w)[0]
        likelihood.require_rank(values, len(w), len(values), centred=not central)
        covariance = likelihood.compose(scaled.T, w) * np.outer(size, size)
        if not _least_correlation(covariance) > SINGULAR:
            likelihood.no_estimate("the points of x are too near a plane for float64")
        correlation, deviations = _correlation(floats(covariance))
        squares = inputs.squares(floats(points - mean) / deviations)
        spread = (squares.T * floats(w)) @ squares - abs(correlation) ** 2
        return {"mean": mean, "covariance": covariance, "_spread": spread, "_central": central}

    def _variances(self) -> Variances:
        """Return the variances for standardised coordinates, lest fourth powers overflow."""
        ones = np.ones((self.dim, self.dim))
        return {"mean": ones[0] * (not self._central), "covariance": ones}

    def _sandwich(self) -> Variances:
        return self._variances() | {"covariance": self._spread}

    def _absorbed(self, count: float) -> Variances:
        if not self._central or count < 2:
            return super()._absorbed(count)
        # About a known mean the covariance is a plain average, so Bessel's correction is exact.
        return {name: x / (count - 1) for name, x in self._sandwich().items()}

    def _errors(self, variances: Variances) -> dict[str, Real]:
        errors, units = super()._errors(variances), _correlation(floats(self.covariance))[1]
        return {
            "mean": errors["mean"] * units,
            "covariance": errors["covariance"] * np.outer(units, units),
        }


def _correlation(covariance: Array) -> tuple[Array, Array]:
    deviations = precision.sqrt(precision.real(covariance.diagonal()))
    return covariance / deviations / deviations[:, None], deviations


def _least_correlation(covariance: Array) -> float:
    """Return the least eigenvalue of the correlation matrix, or 0 if there is none."""
    covariance = floats(covariance)
    if not (covariance.diagonal().real >= np.finfo(float).tiny).all():
        return 0
    with np.errstate(over="ignore", invalid="ignore"):
        correlation = _correlation(covariance)[0]
    return np.linalg.eigvalsh(correlation)[0] if (abs(correlation) < 2).all() else 0
