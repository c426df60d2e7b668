"""The complex distributions as models of planar landmarks (Dryden and Mardia, chapter 10)."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from symgeo._core import Array, linalg, precision, stored_in
from symgeo.distributions import ComplexBingham, ComplexNormal, ComplexWatson
from symgeo.errors import SymgeoError, within_memory
from symgeo.shapes.geometry.configurations import (
    Configurations,
    as_complex,
    as_real,
    centred,
    configurations,
    helmertize,
)
from symgeo.shapes.geometry.coordinates import triangle_sphere
from symgeo.shapes.geometry.mean import unique_mean
from symgeo.shapes.geometry.procrustes import TIE, angles, turned, upright
from symgeo.shapes.geometry.tangent import ConfidenceRegion, sandwich_region
from symgeo.shapes.inference.two_sample import ShapeTest

MAX_JACKKNIFE = 100
"""Up to this many specimens, where a sandwich estimate falls short, each is left out in turn."""
MAX_JACKKNIFE_POINTS = 30_000
"""The specimens times their landmarks, past which those refits would take seconds."""


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class ShapeModel:
    """A distribution of pre-shapes, seen as one of planar configurations.

    >>> square = [[0, 0], [1, 0], [1, 1], [0, 1]]
    >>> from symgeo.shapes import preshape
    >>> ShapeModel(ComplexWatson(preshape(square), 200)).rvs(30, rng=0).shape
    (30, 4, 2)
    """

    distribution: Any
    """A `ComplexWatson` or `ComplexBingham` on the sphere in ℂᵏ⁻¹."""
    _sample: Array | None = field(default=None, kw_only=True, repr=False)
    """The complex pre-shapes that were fitted. A fit that was pickled by release 0.2 has none."""

    def __post_init__(self) -> None:
        if getattr(self.distribution, "field", None) != "complex" or self.distribution.dim < 2:
            raise SymgeoError("distribution must be a complex one, in 2 or more dimensions")

    @property
    def mean(self) -> Array:
        """The modal configuration, centred, with landmark 1 → 2 along +x."""
        return centred(self._pole)

    @property
    def log_likelihood(self) -> float:
        """The sum of the log densities of the data that were fitted."""
        return self.distribution.log_likelihood

    def logpdf(self, x: Any) -> Any:
        """Return the distribution's log density at configurations of shape (..., k, 2)."""
        return self.distribution.logpdf(as_complex(self._points(x)))

    @within_memory
    def rvs(self, size: Any = None, rng: Any = None) -> Array:
        """Return exact draws of centred configurations, each rotated onto the mean."""
        return centred(turned(as_real(self.distribution.rvs(size, rng=rng)), self._pole))

    @property
    def _pole(self) -> Array:
        return upright(as_real(self.distribution.mode))

    def _points(self, x: Any) -> Array:
        return like_model(x, self.distribution.dim + 1).preshapes()

    def _error(self, name: str, **options: str) -> Any:
        """Return an estimate's standard error: the jackknife's, or else the sandwich estimate."""
        z, law = self._sample, self.distribution
        if z is not None and (n := len(z)) <= MAX_JACKKNIFE and z.size <= MAX_JACKKNIFE_POINTS:
            with suppress(SymgeoError):  # With one specimen fewer there may be no estimate.
                fits = (law.fit(np.delete(z, i, axis=0), **options) for i in range(n))
                return np.std([getattr(fit, name) for fit in fits], axis=0) * (n - 1) ** 0.5
        return law.standard_errors[name]


def like_model(x: Any, k: int, sized: bool = False) -> Configurations:
    """Check that a caller's configurations have the landmarks of a planar model."""
    given = configurations(x, "x", planar="this model", sized=sized)
    if (own := given.points.shape[-2]) != k:
        raise SymgeoError(f"{given.name} has {own} landmarks, and the model has {k}")
    given.require_finite()
    return given


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class WatsonFit(ShapeModel):
    """The density ∝ exp(−2κ sin²ρ) about a mean shape, fitted to a sample."""

    approximate_kappa: float
    """The high-concentration estimate n(k − 2)/(2 Σ sin²ρ) of (10.12)."""

    @property
    def kappa(self) -> float:
        """The book's concentration, which is half the distribution's ξ."""
        return self.distribution.concentration / 2

    @cached_property
    def standard_error(self) -> float:
        """The jackknife's standard error of κ, or in a large sample the sandwich estimate."""
        return float(self._error("concentration", kind="bipolar")) / 2

    @property
    def noise(self) -> float:
        """The σ of isotropic landmark noise that gives this κ, as a fraction of centroid size."""
        return 0.5 / self.kappa**0.5

    def chi_squared(self, x: Any) -> ShapeTest:
        """Return 4κ sin²ρ for configurations of shape (..., k, 2), and its χ² tail probability.

        At high concentration it has 2k − 4 degrees of freedom, by (10.14). A small p-value marks a
        specimen that is far from the mean.
        """
        from scipy.special import chdtrc

        statistic = np.asarray(4 * self.kappa * np.sin(angles(self._points(x), self._pole)) ** 2)
        df = 2 * self.distribution.dim - 2
        pvalue = np.asarray(chdtrc(df, statistic))
        return ShapeTest(precision.as_result(statistic), precision.as_result(pvalue), (df,))

    def confidence_region(self, level: float = 0.95) -> ConfidenceRegion:
        """Return the region of `confidence_region` for the mean shape. It needs no isotropy."""
        if self._sample is not None:
            return sandwich_region(turned(as_real(self._sample), self._pole), self._pole, level)
        law, n = self.distribution, self.distribution.sample_size
        variance = law.model_standard_errors["axis"] ** 2 * n / (n - 1)
        return ConfidenceRegion.of_variance(self.mean, variance, 2 * law.dim - 2, n, level)


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class FisherFit(WatsonFit):
    """The Watson fit of triangles, which is the density ∝ exp(4κ l·ν) on their sphere (10.8)."""

    resultant_length: float
    """The length of the mean of the unit vectors 2l."""

    @property
    def direction(self) -> Array:
        """The mean direction ν, on the sphere of radius ½."""
        return triangle_sphere(self.mean)


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class BinghamFit(ShapeModel):
    """The density ∝ exp(z*Az) of pre-shapes, fitted to a sample."""

    scatter: Array
    """The eigenvalues l of Σ zz*, ascending."""

    @property
    def eigenvalues(self) -> Array:
        """The eigenvalues λ of A, ascending to 0."""
        return self.distribution.eigenvalues

    @property
    def approximate_eigenvalues(self) -> Array:
        """The high-concentration estimates −n/l of Result 10.4, and then 0."""
        return np.append(-self.distribution.sample_size / self.scatter[:-1], 0)

    @cached_property
    def standard_errors(self) -> Array:
        """The jackknife's standard errors of λ, or in a large sample the sandwich estimates."""
        return self._error("eigenvalues")


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class GaussianFit(ShapeModel):
    """The central complex normal distribution of Helmertized landmarks, fitted to a sample.

    Its draws have sizes, and `mean` is the top eigenvector of Σ times its standard deviation.
    """

    @property
    def covariance(self) -> Array:
        """The Hermitian matrix Σ, with k − 1 rows."""
        return self.distribution.covariance

    @property
    def _pole(self) -> Array:
        values, vectors = np.linalg.eigh(self.covariance)
        return upright(as_real(vectors[:, -1])) * values[-1] ** 0.5

    def _points(self, x: Any) -> Array:
        return helmertize(like_model(x, self.distribution.dim + 1, sized=True).points)


def _read_sample(
    x: Any, model: str, *, full: bool, sized: bool = False
) -> tuple[Array, Array, Array]:
    """Return the pre-shapes, the sizes and each sin²ρ from the mean, if the model has an MLE."""
    given = configurations(x, "x", planar=f"a {model} model", sized=sized, axes="n")
    (z, sizes), (n, k, _) = given.factors(), given.points.shape
    if n < (least := k - 1 if full else 2):
        raise SymgeoError(
            f"the {model} model has no maximum-likelihood estimate: it needs {least} specimens"
            f"{f' for {k} landmarks' * full}, and {given.name} has {n}"
        )
    mean = unique_mean(linalg.times(sizes / sizes.max(), z) if sized else z, given.name)
    if (squares := np.sin(angles(z, mean)) ** 2).max() < TIE**2:
        raise SymgeoError(
            f"the {model} model has no maximum-likelihood estimate: the specimens of {given.name} "
            "all have the same shape"
        )
    return as_complex(z), sizes, squares


@within_memory
def fit_watson(x: Any) -> WatsonFit:
    """Fit the complex Watson model of isotropic shape variation (Dryden and Mardia, Result 10.7).

    x has shape (n, k, 2) with n ≥ 2. The mean is the full Procrustes mean, and ξ = 2κ ≥ 0 solves
    d log ₁F₁(1; k − 1; ξ)/dξ = Σ cos²ρ/n, to about 1e-12.

    >>> noise = 0.05 * np.random.default_rng(0).normal(size=(500, 4, 2))
    >>> fit = fit_watson(noise + [[0, 0], [1, 0], [1, 1], [0, 1]])
    >>> round(fit.kappa, -1), round(fit.noise * 2**0.5, 2)
    (200.0, 0.05)
    """
    z, _, squares = _read_sample(x, "complex Watson", full=False)
    approximate = float((z.shape[1] - 1) / (2 * squares.mean()))
    return WatsonFit(ComplexWatson.fit(z, kind="bipolar"), approximate, _sample=z)


def fit_fisher(x: Any) -> FisherFit:
    """Fit the Fisher distribution on the sphere of triangles (Dryden and Mardia, Result 10.5).

    x has shape (n, 3, 2). κ solves coth κ − 1/κ = R, the resultant length, to about 1e-12. The
    density by area of the sphere of radius ½ is 2π times that of the pre-shape.

    >>> fit = fit_fisher([[[0, 0], [2, 0], [1, h]] for h in (1.5, 2)])
    >>> fit.direction.round(2) + 0, round(fit.resultant_length, 4)
    (array([0. , 0. , 0.5]), 0.9897)
    """
    directions, watson = 2 * triangle_sphere(x), fit_watson(x)
    resultant = np.linalg.norm(directions.mean(axis=0))
    return FisherFit(
        watson.distribution, watson.approximate_kappa, float(resultant), _sample=watson._sample
    )


@within_memory
def fit_bingham(x: Any) -> BinghamFit:
    """Fit the complex Bingham model (Dryden and Mardia, Result 10.4).

    x has shape (n, k, 2) with n ≥ k − 1. The axes are the eigenvectors of Σ zz*, and the
    eigenvalues solve ∂ log c/∂λⱼ = lⱼ/n, to about 1e-10.

    >>> noise = 0.05 * np.random.default_rng(0).normal(size=(500, 4, 2))
    >>> fit = fit_bingham(noise + [[0, 0], [1, 0], [1, 1], [0, 1]])
    >>> fit.eigenvalues.round(-2), fit.approximate_eigenvalues.round(-2)
    (array([-400., -400.,    0.]), array([-400., -400.,    0.]))
    """
    z = _read_sample(x, "complex Bingham", full=True)[0]
    law = ComplexBingham.fit(z)
    return BinghamFit(law, (abs(z @ law.axes.conj()) ** 2).sum(axis=0), _sample=z)


@within_memory
def fit_complex_gaussian(x: Any) -> GaussianFit:
    """Fit the central complex Gaussian model of size-and-shape (Dryden and Mardia, §10.9.2).

    x has shape (n, k, 2) with n ≥ k − 1. The estimate is Σ = Σ (Hx)(Hx)*/n, exact to rounding.

    >>> fit = fit_complex_gaussian([[[0, 0], [2, 0], [1, h]] for h in (1.5, 2)])
    >>> fit.covariance.round(3)
    array([[2.   +0.j   , 0.   -2.021j],
           [0.   +2.021j, 2.083+0.j   ]])
    """
    z, sizes, _ = _read_sample(x, "central complex Gaussian", full=True, sized=True)
    return GaussianFit(ComplexNormal.fit(z * sizes[:, None], central=True))


def compare_models(watson: WatsonFit, bingham: BinghamFit) -> ShapeTest:
    """Return the test of `watson_test` from the two fits to one sample."""
    from scipy.special import chdtrc, digamma, polygamma

    n, d = bingham.distribution.sample_size, len(bingham.eigenvalues) - 1
    if d == 1:
        raise SymgeoError("for triangles the Watson and Bingham models are the same")
    statistic = max(2 * (bingham.log_likelihood - watson.log_likelihood), 0)
    # At high concentration exp(−statistic/2n) is a product of independent Beta(a, b − a).
    j = np.arange(1, d)
    a, b = n - 1 - j, n - 1 + j / d
    mean = 2 * n * (digamma(b) - digamma(a)).sum()
    scale = 2 * n**2 * (polygamma(1, a) - polygamma(1, b)).sum() / mean
    return ShapeTest(float(statistic), float(chdtrc(mean / scale, statistic / scale)), (d**2 - 1,))


def watson_test(x: Any) -> ShapeTest:
    """Test the Watson model against the Bingham, in which l₁ … lₖ₋₂ may differ (§10.3.2).

    x has shape (n, k, 2) with k ≥ 4 and n ≥ k − 1. The statistic is twice the exact log likelihood
    ratio, which tends to χ² on (k − 2)² − 1 degrees of freedom. That limit rejects far too often at
    usual n, so the p-value is from the scaled χ² with the statistic's mean and variance at this n.

    >>> noise = np.random.default_rng(0).normal(size=(40, 4, 2))
    >>> square = [[0, 0], [1, 0], [1, 1], [0, 1]]
    >>> watson_test(square + 0.05 * noise).pvalue > 0.05
    True
    >>> watson_test(square + [[0.1], [0.01], [0.01], [0.01]] * noise).pvalue < 1e-9
    True
    """
    bingham = fit_bingham(x)
    return compare_models(fit_watson(x), bingham)
