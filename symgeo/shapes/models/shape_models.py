"""`ShapeModel`: a complex distribution as a model of landmarks (Dryden and Mardia, chapter 10)."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from symgeo._core import Array, Real, Seed, Size, stored_in
from symgeo.distributions import ComplexBingham, ComplexNormal, ComplexWatson
from symgeo.errors import SymgeoError, within_memory
from symgeo.shapes.geometry.configurations import Configurations, Coordinates
from symgeo.shapes.geometry.mean import weighted
from symgeo.shapes.geometry.preshapes import as_complex, as_real, centred, normalised
from symgeo.shapes.geometry.procrustes import turned, upright
from symgeo.shapes.inference.mean_region import ConfidenceRegion, influences, sandwich_region

MAX_JACKKNIFE = 100
"""Up to this many specimens, where a sandwich estimate falls short, each is left out in turn."""
MAX_JACKKNIFE_POINTS = 30_000
"""The specimens times their landmarks, past which those refits would take seconds."""
NO_DATA = "the model holds no data, so it has no confidence region; fit it to a sample"


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class ShapeModel:
    """A distribution of pre-shapes, seen as one of planar configurations.

    The fits of `fit_watson` and its kin are such models. Make one directly to evaluate or draw from
    given parameters.

    Parameters
    ----------
    distribution : ComplexWatson or ComplexBingham
        A distribution on the unit sphere in ℂᵏ⁻¹, for k ≥ 3 landmarks.

    Raises
    ------
    SymgeoError
        If the distribution is not complex, or k < 3.

    Examples
    --------
    >>> from symgeo.shapes import preshape
    >>> from symgeo.distributions import ComplexWatson
    >>> square = [[0, 0], [1, 0], [1, 1], [0, 1]]
    >>> ShapeModel(ComplexWatson(preshape(square), 200)).rvs(30, rng=0).shape
    (30, 4, 2)
    """

    distribution: ComplexWatson | ComplexBingham | ComplexNormal

    def __post_init__(self) -> None:
        if getattr(self.distribution, "field", None) != "complex" or self.distribution.dim < 2:
            reason = "distribution must be a complex one, in 2 or more dimensions"
            raise SymgeoError(reason, argument="distribution")

    @property
    def mean(self) -> Array:
        """The modal configuration, centred, with landmark 1 → 2 along +x."""
        return centred(self._pole)

    @property
    def log_likelihood(self) -> float | None:
        """The weighted sum of the fitted data's log densities, or None if the model is no fit."""
        return self.distribution.log_likelihood

    def logpdf(self, x: Coordinates) -> Real:
        """Return the log density at configurations.

        It is that of the pre-shape, by surface measure on its sphere. For a `GaussianFit` it is
        that of the Helmertized landmarks, by Lebesgue measure.

        Parameters
        ----------
        x : array_like or Landmarks, shape (..., k, 2)
            Configurations of the model's landmarks.

        Returns
        -------
        float or ndarray, shape (...)
            The log densities.

        Raises
        ------
        SymgeoError
            If x has other landmarks, or lacks one.
        """
        return self.distribution.logpdf(as_complex(self._points(x)))

    @within_memory
    def rvs(self, size: Size = None, rng: Seed = None) -> Array:
        """Return exact, independent draws of configurations.

        Parameters
        ----------
        size : int or tuple of int, optional
            The batch shape. By default there is one draw, with no batch axis.
        rng : int or numpy.random.Generator, optional
            The source of randomness.

        Returns
        -------
        ndarray, shape (*size, k, 2)
            Centred configurations, each rotated onto the mean.
        """
        return centred(turned(as_real(self.distribution.rvs(size, rng=rng)), self._pole))

    @property
    def _pole(self) -> Array:
        return upright(as_real(self.distribution.mode))

    def _points(self, x: Coordinates) -> Array:
        """Return configurations as the points at which the distribution has its density."""
        return Configurations(x, "x").planar("this model", self.distribution.dim + 1).preshapes()


@dataclass(frozen=True, eq=False)
class ShapeFit(ShapeModel):
    """A model that was fitted to a sample, from which its errors come."""

    _sample: Array | None = field(default=None, kw_only=True, repr=False)
    """The complex pre-shapes that were fitted. A fit that was pickled by release 0.2 has none."""
    _weights: Array | None = field(default=None, kw_only=True, repr=False)
    """Their weights, if any were given."""

    def region(self, level: float = 0.95) -> ConfidenceRegion:
        """Return a fit's confidence region for the shape of its mean, with no model assumed.

        It is the region of `confidence_region`, from the sandwich covariance of the weighted
        Procrustes mean. The level is approximate.

        Parameters
        ----------
        level : float
            The probability that the region holds the true mean shape.

        Returns
        -------
        ConfidenceRegion
            A ball of shapes about the mean.

        Raises
        ------
        SymgeoError
            If the fit was pickled by release 0.2, and so holds no data.
        """
        if self._sample is None:
            raise SymgeoError(NO_DATA)
        pole = normalised(self._pole)
        fitted = weighted(turned(as_real(self._sample), pole), self._weights)
        return sandwich_region(pole, influences(fitted, pole), self._weights, level)

    def _standard_errors(self, name: str, **options: Any) -> Real:
        """Return a parameter's standard errors: the jackknife's, or else the sandwich estimate."""
        z, distribution, weights = self._sample, self.distribution, self._weights
        n = distribution.sample_size or 0
        whole = weights is None or not (weights % 1).any()
        if z is not None and whole and n <= min(MAX_JACKKNIFE, MAX_JACKKNIFE_POINTS / z.shape[1]):
            z = z if weights is None else z.repeat(weights.astype(int), axis=0)
            with suppress(SymgeoError):  # With one specimen fewer there may be no estimate.
                fits = (distribution.fit(np.delete(z, i, axis=0), **options) for i in range(len(z)))
                return np.std([getattr(fit, name) for fit in fits], axis=0) * (n - 1) ** 0.5
        return (distribution.standard_errors or {})[name]
