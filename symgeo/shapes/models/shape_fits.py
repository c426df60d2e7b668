"""The Watson, Fisher, Bingham and Gaussian models of planar landmarks: fits, and their tests."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from symgeo._core import Array, Numbers, linalg, precision, stored_in
from symgeo.distributions import ComplexBingham, ComplexNormal, ComplexWatson
from symgeo.errors import SymgeoError, within_memory
from symgeo.shapes.geometry.configurations import Configurations, Coordinates
from symgeo.shapes.geometry.coordinates import triangle_sphere
from symgeo.shapes.geometry.mean import Sample, unique_mean, weighted
from symgeo.shapes.geometry.preshapes import as_complex, as_real, helmertize, shape_dimension
from symgeo.shapes.geometry.procrustes import TIE, angles, upright
from symgeo.shapes.inference.mean_region import ConfidenceRegion
from symgeo.shapes.inference.two_sample import ShapeTest
from symgeo.shapes.models.shape_models import ShapeFit


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class WatsonFit(ShapeFit):
    """The density ∝ exp(−2κ sin²ρ) about a mean shape, fitted to a sample.

    `fit_watson` returns it. It has the methods of a `ShapeModel`.

    Attributes
    ----------
    distribution : ComplexWatson
        The distribution of the pre-shapes, whose concentration is 2κ.
    approximate_kappa : float
        The high-concentration estimate n(k − 2)/(2 Σ sin²ρ), (10.12) of Dryden and Mardia.
    """

    distribution: ComplexWatson
    approximate_kappa: float

    @property
    def kappa(self) -> float:
        """The concentration κ of Dryden and Mardia's (10.10), which is half the distribution's."""
        return self.distribution.concentration / 2

    @cached_property
    def standard_errors(self) -> float:
        """The standard error of κ, which does not assume the model.

        It is the jackknife's for up to 100 specimens, counted by their whole weights, with 30,000
        landmarks in all. Otherwise it is the sandwich estimate.
        """
        return float(self._standard_errors("concentration", kind="bipolar")) / 2

    @property
    def standard_error(self) -> float:
        """The standard error of κ, which is another name for `standard_errors`."""
        return self.standard_errors

    @property
    def noise(self) -> float:
        """The σ of isotropic landmark noise that gives this κ, as a fraction of centroid size."""
        return 0.5 / self.kappa**0.5

    def chi_squared(self, x: Coordinates) -> ShapeTest:
        """Test whether configurations are outliers, by the χ² tail probability of 4κ sin²ρ.

        At high concentration that statistic has 2k − 4 degrees of freedom (Dryden and Mardia,
        (10.14)).

        Parameters
        ----------
        x : array_like or Landmarks, shape (..., k, 2)
            Configurations of the model's landmarks.

        Returns
        -------
        ShapeTest
            With a statistic and a p-value for each. A small p-value marks one that is far from the
            mean.

        Raises
        ------
        SymgeoError
            If x has other landmarks, or lacks one.
        """
        statistic = np.asarray(4 * self.kappa * np.sin(angles(self._points(x), self._pole)) ** 2)
        df = 2 * self.distribution.dim - 2
        pvalue = np.asarray(scipy.special.chdtrc(df, statistic))
        return ShapeTest(precision.as_result(statistic), precision.as_result(pvalue), (df,))

    def region(self, level: float = 0.95) -> ConfidenceRegion:
        if self._sample is not None:
            return super().region(level)
        # A fit that release 0.2 pickled has no data, so its region rests on the model's isotropy.
        watson: Any = self.distribution
        n, angle = watson.sample_size, watson.model_standard_errors["axis"]
        return ConfidenceRegion.of_variance(
            self.mean, angle**2 * n / (n - 1), shape_dimension(self._pole), n, level
        )

    confidence_region = region


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class FisherFit(WatsonFit):
    """The Watson fit of triangles, which is the density ∝ exp(4κ l·ν) on their sphere (10.8).

    `fit_fisher` returns it. It has all that a `WatsonFit` has.

    Attributes
    ----------
    distribution : ComplexWatson
        The distribution of the pre-shapes, whose concentration is 2κ.
    approximate_kappa : float
        The high-concentration estimate n/(2 Σ sin²ρ), (10.12) of Dryden and Mardia.
    resultant_length : float
        The length of the mean of the unit vectors 2l.
    """

    resultant_length: float

    @property
    def direction(self) -> Array:
        """The mean direction ν, on the sphere of radius ½."""
        return triangle_sphere(self.mean)


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class BinghamFit(ShapeFit):
    """The density ∝ exp(z*Az) of pre-shapes, fitted to a sample.

    `fit_bingham` returns it. It has the methods of a `ShapeModel`.

    Attributes
    ----------
    distribution : ComplexBingham
        The distribution of the pre-shapes.
    scatter : ndarray, shape (k − 1,)
        The eigenvalues l of the weighted sum Σ zz*, ascending.
    """

    distribution: ComplexBingham
    scatter: Array

    @property
    def eigenvalues(self) -> Array:
        """The eigenvalues λ of A, ascending to 0."""
        return self.distribution.eigenvalues

    @property
    def approximate_eigenvalues(self) -> Array:
        """The high-concentration estimates −n/l of Result 10.4, and then 0."""
        return np.append(-self.scatter.sum() / self.scatter[:-1], 0)

    @cached_property
    def standard_errors(self) -> Array:
        """The standard error of each eigenvalue λ, which does not assume the model.

        It is the jackknife's for up to 100 specimens, counted by their whole weights, with 30,000
        landmarks in all. Otherwise it is the sandwich estimate.
        """
        return self._standard_errors("eigenvalues")


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class GaussianFit(ShapeFit):
    """The central complex normal distribution of Helmertized landmarks, fitted to a sample.

    `fit_complex_gaussian` returns it. It has the methods of a `ShapeModel`. Its draws have sizes,
    and `mean` is the top eigenvector of Σ times its standard deviation.

    Attributes
    ----------
    distribution : ComplexNormal
        The distribution of the Helmertized landmarks, whose mean is 0.
    """

    distribution: ComplexNormal

    @property
    def covariance(self) -> Array:
        """The Hermitian matrix Σ, with k − 1 rows."""
        return self.distribution.covariance

    @property
    def standard_errors(self) -> Array:
        """The root-mean-square error of each entry of Σ, which does not assume the model.

        An entry is a mean of products, so this is their standard deviation over √n. That is also
        the jackknife's estimate.
        """
        return (self.distribution.standard_errors or {})["covariance"]

    @property
    def _pole(self) -> Array:
        values, vectors = np.linalg.eigh(self.covariance)
        return upright(as_real(vectors[:, -1])) * values[-1] ** 0.5

    def _points(self, x: Coordinates) -> Array:
        given = Configurations(x, "x", sized=True).planar("this model", self.distribution.dim + 1)
        given.require_finite()
        return helmertize(given.points)


@within_memory
def fit_watson(x: Coordinates, *, weights: Numbers | None = None) -> WatsonFit:
    """Fit the complex Watson model of isotropic shape variation (Dryden and Mardia, Result 10.7).

    The density is ∝ exp(−2κ sin²ρ), where ρ is the distance from the full Procrustes mean. The
    estimate ξ = 2κ ≥ 0 solves d log ₁F₁(1; k − 1; ξ)/dξ = Σ cos²ρ/n, to about 1e-12.

    Parameters
    ----------
    x : array_like or Landmarks, shape (n, k, 2)
        A sample of n ≥ 2 planar configurations.
    weights : array_like, shape (n,), optional
        A weight counts as that many copies of its specimen. The estimates depend only on the ratios
        of the weights, and their errors on the total too.

    Returns
    -------
    WatsonFit
        The model, with ``.mean``, ``.kappa``, ``.standard_errors`` and ``.region(level)``.

    Raises
    ------
    NotUnique
        If several mean shapes fit equally well.
    SymgeoError
        If x is 3-D or lacks a landmark, or if there is no estimate: the specimens are too few, or
        all have one shape.

    Examples
    --------
    >>> noise = 0.05 * np.random.default_rng(0).normal(size=(500, 4, 2))
    >>> fit = fit_watson(noise + [[0, 0], [1, 0], [1, 1], [0, 1]])
    >>> round(fit.kappa, -1), round(fit.noise * 2**0.5, 2)
    (200.0, 0.05)
    """
    return watson_fit(Sample(x, "x", weights))


def watson_fit(sample: Sample) -> WatsonFit:
    """Return the Watson model of greatest likelihood for a sample."""
    _require_specimens(sample, "complex Watson")
    z, weights = as_complex(sample.z), sample.weights
    variance = np.average(_variation(sample, sample.mean, "complex Watson"), weights=weights)
    watson = ComplexWatson.fit(z, weights, kind="bipolar")
    return WatsonFit(watson, float((z.shape[1] - 1) / (2 * variance)), _sample=z, _weights=weights)


@within_memory
def fit_fisher(x: Coordinates, *, weights: Numbers | None = None) -> FisherFit:
    """Fit the Fisher distribution on the sphere of triangles (Dryden and Mardia, Result 10.5).

    κ solves coth κ − 1/κ = R, the resultant length, to about 1e-12. The density by area of the
    sphere of radius ½ is 2π times that of the pre-shape.

    Parameters
    ----------
    x : array_like or Landmarks, shape (n, 3, 2)
        A sample of n ≥ 2 planar triangles.
    weights : array_like, shape (n,), optional
        A weight counts as that many copies of its specimen. The estimates depend only on the ratios
        of the weights, and their errors on the total too.

    Returns
    -------
    FisherFit
        The model, with ``.direction``, ``.kappa``, ``.standard_errors`` and ``.region(level)``.

    Raises
    ------
    NotUnique
        If several mean shapes fit equally well.
    SymgeoError
        If x is 3-D or lacks a landmark, or if there is no estimate: the specimens are too few, or
        all have one shape.

    Examples
    --------
    >>> fit = fit_fisher([[[0, 0], [2, 0], [1, h]] for h in (1.5, 2)])
    >>> fit.direction.round(2) + 0, round(fit.resultant_length, 4)
    (array([0. , 0. , 0.5]), 0.9897)
    """
    triangle_sphere(x)  # This refuses all but planar triangles.
    watson = fit_watson(x, weights=weights)
    # R is the mean of cos 2ρ = 1 − 2 sin²ρ, and the approximate κ is 1/(2·mean sin²ρ).
    return FisherFit(**vars(watson), resultant_length=1 - 1 / watson.approximate_kappa)


@within_memory
def fit_bingham(x: Coordinates, *, weights: Numbers | None = None) -> BinghamFit:
    """Fit the complex Bingham model (Dryden and Mardia, Result 10.4).

    The density of a pre-shape z is exp(z*Az)/c. The axes of A are the eigenvectors of Σ zz*, whose
    eigenvalues are l. Those of A solve ∂ log c/∂λⱼ = lⱼ/n, to about 1e-10.

    Parameters
    ----------
    x : array_like or Landmarks, shape (n, k, 2)
        A sample of n ≥ k − 1 planar configurations.
    weights : array_like, shape (n,), optional
        A weight counts as that many copies of its specimen. The estimates depend only on the ratios
        of the weights, and their errors on the total too.

    Returns
    -------
    BinghamFit
        The model, with ``.mean``, ``.eigenvalues``, ``.standard_errors`` and ``.region(level)``.

    Raises
    ------
    NotUnique
        If several mean shapes fit equally well.
    SymgeoError
        If x is 3-D or lacks a landmark, or if there is no estimate: the specimens are too few, or
        do not span ℂᵏ⁻¹.

    Examples
    --------
    >>> noise = 0.05 * np.random.default_rng(0).normal(size=(500, 4, 2))
    >>> fit = fit_bingham(noise + [[0, 0], [1, 0], [1, 1], [0, 1]])
    >>> fit.eigenvalues.round(-2), fit.approximate_eigenvalues.round(-2)
    (array([-400., -400.,    0.]), array([-400., -400.,    0.]))
    """
    return bingham_fit(Sample(x, "x", weights))


def bingham_fit(sample: Sample) -> BinghamFit:
    """Return the Bingham model of greatest likelihood for a sample."""
    _require_specimens(sample, "complex Bingham", spanning=True)
    _variation(sample, sample.mean, "complex Bingham")
    z, weights = as_complex(sample.z), sample.weights
    bingham = ComplexBingham.fit(z, weights)
    squares = abs(z @ bingham.axes.conj()) ** 2
    scatter = squares.sum(axis=0) if weights is None else weights @ squares
    return BinghamFit(bingham, scatter, _sample=z, _weights=weights)


@within_memory
def fit_complex_gaussian(x: Coordinates, *, weights: Numbers | None = None) -> GaussianFit:
    """Fit the central complex Gaussian model of size-and-shape (Dryden and Mardia, §10.9.2).

    The Helmertized landmarks z = Hx have a density ∝ exp(−z*Σ⁻¹z). The estimate of Σ is the mean of
    zz*, exact to rounding.

    Parameters
    ----------
    x : array_like or Landmarks, shape (n, k, 2)
        A sample of n ≥ k − 1 planar configurations, in one unit of length.
    weights : array_like, shape (n,), optional
        A weight counts as that many copies of its specimen. The estimates depend only on the ratios
        of the weights, and their errors on the total too.

    Returns
    -------
    GaussianFit
        The model, with ``.mean``, ``.covariance``, ``.standard_errors`` and ``.region(level)``.

    Raises
    ------
    NotUnique
        If several mean shapes fit equally well.
    SymgeoError
        If x is 3-D or lacks a landmark, or if there is no estimate: the specimens are too few, or
        do not span ℂᵏ⁻¹.

    Examples
    --------
    >>> fit = fit_complex_gaussian([[[0, 0], [2, 0], [1, h]] for h in (1.5, 2)])
    >>> fit.covariance.round(3)
    array([[2.   +0.j   , 0.   -2.021j],
           [0.   +2.021j, 2.083+0.j   ]])
    """
    sample, model = Sample(x, "x", weights, sized=True), "central complex Gaussian"
    _require_specimens(sample, model, spanning=True)
    y = linalg.times(sample.sizes / sample.sizes.max(), sample.z)
    _variation(sample, unique_mean(weighted(y, sample.weights), sample.name, "x"), model)
    z = as_complex(sample.z) * sample.sizes[:, None]
    normal = ComplexNormal.fit(z, sample.weights, central=True)
    return GaussianFit(normal, _sample=as_complex(y), _weights=sample.weights)


def _require_specimens(sample: Sample, model: str, spanning: bool = False) -> None:
    """Raise unless a sample is planar and has two specimens, or enough to span ℂᵏ⁻¹."""
    n, p, _ = sample.planar(f"a {model} model").z.shape
    if n < (least := p if spanning else 2):
        needs = f"{least} specimens" + f" for {p + 1} landmarks" * spanning
        raise _no_estimate(model, f"it needs {needs}, and {sample.name} has {n}")


def _variation(sample: Sample, mean: Array, model: str) -> Array:
    """Return each specimen's sin²ρ from the mean, or raise if all are only rounding."""
    if (squares := np.sin(angles(sample.z, mean)) ** 2).max() < TIE**2:
        raise _no_estimate(model, f"the specimens of {sample.name} all have the same shape")
    return squares


def _no_estimate(model: str, cause: str) -> SymgeoError:
    reason = f"the {model} model has no maximum-likelihood estimate: {cause}"
    return SymgeoError(reason, argument="x")


def compare_models(watson: WatsonFit, bingham: BinghamFit) -> ShapeTest:
    """Return the likelihood-ratio test between the two fits to one sample."""
    n, d = bingham.distribution.sample_size, len(bingham.eigenvalues) - 1
    assert n and bingham.log_likelihood is not None and watson.log_likelihood is not None
    if d == 1:
        raise SymgeoError("for triangles the Watson and Bingham models are the same", argument="x")
    statistic = max(2 * (bingham.log_likelihood - watson.log_likelihood), 0)
    # At high concentration exp(−statistic/2n) is a product of independent Beta(a, b − a).
    j = np.arange(1, d)
    a, b = n - 1 - j, n - 1 + j / d
    mean = 2 * n * (scipy.special.digamma(b) - scipy.special.digamma(a)).sum()
    scale = 2 * n**2 * (scipy.special.polygamma(1, a) - scipy.special.polygamma(1, b)).sum() / mean
    pvalue = scipy.special.chdtrc(mean / scale, statistic / scale)
    return ShapeTest(float(statistic), float(pvalue), (d**2 - 1,))


@within_memory
def watson_test(x: Coordinates) -> ShapeTest:
    """Test whether planar shapes vary isotropically: the Watson model against the Bingham.

    Under the Watson model the eigenvalues l₁ … lₖ₋₂ of the scatter estimate one value (Dryden and
    Mardia, §10.3.2). The statistic is twice the exact log likelihood ratio, which tends to χ² on (k
    − 2)² − 1 degrees of freedom. That limit rejects far too often at usual n, so the p-value is
    from the scaled χ² with the statistic's mean and variance at this n.

    Parameters
    ----------
    x : array_like or Landmarks, shape (n, k, 2)
        A sample of n ≥ k − 1 planar configurations, with k ≥ 4.

    Returns
    -------
    ShapeTest
        A small p-value says that the variation is not isotropic.

    Raises
    ------
    SymgeoError
        If x holds triangles, for which the models are the same, or if either has no estimate.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(40, 4, 2))
    >>> square = [[0, 0], [1, 0], [1, 1], [0, 1]]
    >>> watson_test(square + 0.05 * noise).pvalue > 0.05
    True
    >>> watson_test(square + [[0.1], [0.01], [0.01], [0.01]] * noise).pvalue < 1e-9
    True
    """
    bingham = bingham_fit(sample := Sample(x, "x"))
    return compare_models(watson_fit(sample), bingham)
