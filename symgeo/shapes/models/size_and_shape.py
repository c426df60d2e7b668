"""The rotationally symmetric family of planar size-and-shape (Dryden and Mardia, §10.9.1).

Rotated onto the mean, a Helmertized configuration is a·μ/S + v, with a ≥ 0, v complex-orthogonal to
μ, and S the size of μ. Then d_S² = (a − S)² + |v|², and the Riemannian volume is cos ρ·da·dv. So
a − S and v are polar about the mean, and the constant is an integral over a radius and one angle.
"""

from __future__ import annotations

import math
from functools import cached_property
from types import SimpleNamespace

import numpy as np

from symgeo._core import Array, Numbers, Real, Seed, Size, linalg, precision, sampling, stored_in
from symgeo._solvers import gauss_legendre, newton_root
from symgeo.errors import SymgeoError, brief, within_memory
from symgeo.shapes.geometry.configurations import Configurations, Coordinates
from symgeo.shapes.geometry.mean import Sample
from symgeo.shapes.geometry.preshapes import centred
from symgeo.shapes.geometry.procrustes import TIE, sized_distances
from symgeo.shapes.geometry.robust import PenalisedLoss, Penalty, penalised_mean, penalties
from symgeo.shapes.inference.mean_region import ConfidenceRegion, sandwich_region
from symgeo.shapes.models.shape_models import NO_DATA
from symgeo.special.interface import log_area

_SCAN = np.linspace(-45, 45, 9001)
"""Where the mass is looked for, in the logarithm of d_S over the mean's size."""
_DEPTH = 40
"""Where the log density is so far below its greatest value, the mass is beneath rounding."""
_PANELS = 400
"""Of the radial quadrature. So many leave an error near 1e-8 from a corner of the penalty."""
_SEARCH = 32.0
"""The farthest that log κ is sought from its first guess."""
_LONGEST_STEP = 2
"""A longer step in log κ could pass over the range in which the mass can be found."""
_LAST_STEP = 1e-7
"""Newton's method has converged after a step in log κ that is this small."""
_SMOOTHING = 0.1
"""The step, over the mean distance, by which the loss is differenced: wide, to average corners."""
_QUARTER_TURN = np.array([[0, 1], [-1, 0]])


@stored_in("symgeo.shapes")
class SizeAndShape:
    """The density exp(−κ φ(d_S(x, mean)))/c, by Riemannian volume of planar size-and-shape space.

    d_S is the size-and-shape distance (Dryden and Mardia, §10.9.1). With φ(d) = d², κ = 1/(2σ²) for
    small landmark noise σ.

    Parameters
    ----------
    mean : array_like, shape (k, 2)
        The configuration at the mode.
    concentration : float
        κ > 0.
    penalty : callable, optional
        φ, a rising function of a distance in the units of the coordinates, which is never negative.
        It may take arrays, or only floats. By default φ(d) = d². It must grow fast enough to make c
        finite.

    Attributes
    ----------
    mean : ndarray, shape (k, 2)
        The mean, centred.
    concentration : float
        κ.
    penalty : callable
        φ.

    Raises
    ------
    SymgeoError
        If the mean is no planar configuration, or κ is not positive.

    Examples
    --------
    >>> model = SizeAndShape([[0, 0], [4, 0], [4, 3], [0, 3]], concentration=20, penalty=abs)
    >>> fitted = SizeAndShape.fit(model.rvs(400, rng=0), penalty=abs)
    >>> round(fitted.concentration), fitted.mean[2].round(1)
    (20, array([2. , 1.5]))
    """

    _sample: tuple[Array, Array, Array | None] | None = None
    """The pre-shapes, sizes and weights that were fitted."""

    def __init__(
        self, mean: Coordinates, concentration: float, penalty: Penalty | None = None
    ) -> None:
        given = Configurations(mean, "mean", axes="").planar("this model")
        self._pole, self._size = given.factors()
        kappa = precision.read(concentration, "concentration")
        if kappa.shape or kappa.dtype != float or not 0 < kappa < np.inf:
            reason = f"concentration must be a positive number, not {brief(concentration)}"
            raise SymgeoError(reason, argument="concentration")
        self.mean = self._size * centred(self._pole)
        self.concentration = float(kappa)
        self.penalty = np.square if penalty is None else penalty
        self._dimension = self._pole.size - 1

    def __repr__(self) -> str:
        return f"<SizeAndShape of {len(self.mean)} landmarks, concentration {self.concentration:g}>"

    def _distances(self, z: Array, sizes: Array) -> Array:
        """Return d_S from the mean, for pre-shapes with sizes."""
        return sized_distances(z, sizes, self._pole, self._size)

    def _log_radial(self, t: Array | float) -> Array:
        """Return the log density of t = log(d/S), up to a constant, if cos ρ were 1."""
        with np.errstate(over="ignore"):
            cost = self.concentration * penalties(self.penalty, np.asarray(self._size * np.exp(t)))
        return self._dimension * t - cost

    @cached_property
    def _window(self) -> Array | None:
        """The least, likeliest and greatest t that matter, or None if the mass is out of reach."""
        heights = self._log_radial(_SCAN)
        kept = np.flatnonzero(heights >= heights.max() - _DEPTH)
        if kept[0] == 0 or kept[-1] == len(_SCAN) - 1:
            return None
        return _SCAN[[kept[0] - 1, heights.argmax(), kept[-1] + 1]]

    def _bounds(self) -> Array:
        if self._window is None:
            raise SymgeoError(
                "the density cannot be normalised: its mass does not lie between 1e-19 and 1e19 "
                "times the mean's size, so the penalty grows too slowly or κ is too extreme"
            )
        return self._window

    def _mean_cosine(self, d: Array) -> Array:
        """Return the mean of max(cos ρ, 0) over the directions at distance d·S."""
        nodes, weights = gauss_legendre(48 + 6 * math.isqrt(self._dimension))
        # The angle is taken from the direction of growing size, up to where a = 0.
        limit = np.arccos(-np.minimum(1 / d, 1))[:, None]
        angle = limit * (nodes + 1) / 2
        along, across = 1 + d[:, None] * np.cos(angle), d[:, None] * np.sin(angle)
        terms = limit * np.sin(angle) ** (self._dimension - 2) * along / np.hypot(along, across)
        whole_sphere = np.pi * np.cos(np.pi * nodes / 2) ** (self._dimension - 2) @ weights
        return terms @ weights / whole_sphere

    @cached_property
    def _moments(self) -> tuple[float, float, float]:
        """log c, and the mean and the variance of κφ."""
        low, _, high = self._bounds()
        nodes, weights = gauss_legendre(8)
        edges, width = np.linspace(low, high, _PANELS, endpoint=False, retstep=True)
        t = (edges[:, None] + width * (nodes + 1) / 2).ravel()
        heights, q = self._log_radial(t), self._dimension
        mass = np.exp(heights - heights.max()) * np.tile(weights, _PANELS)
        mass *= self._mean_cosine(np.exp(t))
        log_constant = math.log(mass.sum() * width / 2) + heights.max() + q * math.log(self._size)
        costs, chances = (q * t - heights)[mass > 0], mass[mass > 0] / mass.sum()
        mean = costs @ chances
        return log_constant + sum(log_area(q)), mean, (costs - mean) ** 2 @ chances

    def log_constant(self) -> float:
        """Return log c. It depends on the mean's size, and not on its shape.

        Returns
        -------
        float
            An estimate by quadrature, good to about 1e-12, or to 1e-8 if φ has corners.

        Raises
        ------
        SymgeoError
            If the penalty grows too slowly, or κ is too extreme, for c to be found.
        """
        return float(self._moments[0])

    def logpdf(self, x: Coordinates) -> Real:
        """Return the log density −κφ(d_S) − log c at configurations.

        Parameters
        ----------
        x : array_like or Landmarks, shape (..., k, 2)
            Configurations of the mean's landmarks, in any position.

        Returns
        -------
        float or ndarray, shape (...)
            The log densities.

        Raises
        ------
        SymgeoError
            If x has other landmarks or lacks one, or if c cannot be found.
        """
        given = Configurations(x, "x", sized=True).planar("this model", len(self.mean))
        cost = penalties(self.penalty, self._distances(*given.factors()))
        return precision.as_result(np.asarray(-self.concentration * cost - self.log_constant()))

    @within_memory
    def rvs(self, size: Size = None, rng: Seed = None) -> Array:
        """Return independent draws of configurations.

        Radii come from a numerical inverse of their distribution function, good to 1e-10, and a
        draw is kept with probability cos ρ.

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

        Raises
        ------
        SymgeoError
            If the penalty grows too slowly, or κ is too extreme, for c to be found.
        """
        from scipy.stats.sampling import NumericalInversePolynomial

        count, batch, rng = sampling(size, rng, self.mean.size)
        low, centre, high = self._bounds()
        top, pole = self._log_radial(centre), self._pole
        radial = SimpleNamespace(pdf=lambda t: math.exp(self._log_radial(t) - top))
        inverse = NumericalInversePolynomial(radial, center=centre, domain=(low, high))
        spin, draws = pole @ _QUARTER_TURN, [np.empty((0, *pole.shape))]
        while (short := count - sum(map(len, draws))) > 0:
            step = rng.standard_normal((short + 8, *pole.shape))
            step -= linalg.times(linalg.dot(step, spin), spin)
            radii = np.exp(inverse.ppf(rng.random(len(step))))
            y = pole + linalg.times(radii / linalg.norm(step), step)
            draws.append(y[rng.random(len(y)) * linalg.norm(y) < linalg.dot(y, pole)][:short])
        return self._size * centred(np.concatenate(draws)).reshape(batch + self.mean.shape)

    @classmethod
    def fit(
        cls, x: Coordinates, penalty: Penalty | None = None, *, weights: Numbers | None = None
    ) -> SizeAndShape:
        """Return the model with the mean of `size_and_shape_mean`, and then the likeliest κ.

        As in §10.9.1 of Dryden and Mardia, the mean ignores that c varies with its size. That
        effect is of the order of (d_S/S)² beside the spread. κ makes E φ(d_S) the sample's average.

        Parameters
        ----------
        x : array_like or Landmarks, shape (n, k, 2)
            A sample of planar configurations, in one unit of length.
        penalty : callable, optional
            φ, a rising function of a distance in the units of the coordinates, which is never
            negative. It may take arrays, or only floats. By default φ(d) = d².
        weights : array_like, shape (n,), optional
            A weight counts as that many copies of its specimen. The estimates depend only on the
            ratios of the weights, and their errors on the total too.

        Returns
        -------
        SizeAndShape
            The model, with ``.standard_errors`` and ``.region(level)``. It holds the sample.

        Raises
        ------
        NotUnique
            If several means fit equally well.
        NotConverged
            If the penalty is too far from smooth, or has too many local minima.
        SymgeoError
            If x is 3-D, lacks a landmark or does not vary, or if no κ fits it under this penalty.
        """
        sample = Sample(x, "x", weights, sized=True).planar("this model")
        mean = centred(penalised_mean(sample, penalty))
        distances = cls(mean, 1)._distances(sample.z, sample.sizes)
        costs = penalties(penalty or np.square, np.append(0, distances))
        least, average = costs[0], np.average(costs[1:], weights=sample.weights)
        if distances.max() < TIE * abs(mean).max() or not 1e-305 < average - least < np.inf:
            reason = "κ has no estimate: x does not vary, or its penalty is beyond float64"
            raise SymgeoError(reason, argument="x")

        def model(t: Array) -> SizeAndShape:
            """Return the model whose κ is exp(t) times a first guess."""
            return cls(mean, mean.size * math.exp(t) / (average - least), penalty)

        def propose(t: Array) -> tuple[Array, Array]:
            step = np.asarray(model(t)._newton_step(average))
            return step.clip(-_LONGEST_STEP, _LONGEST_STEP), abs(step) < _LAST_STEP

        bracket = np.array(-_SEARCH), np.array(_SEARCH)
        fitted = model(newton_root(propose, np.array(0.0), "κ", bracket))
        if abs(fitted._newton_step(average)) > 10 * _LAST_STEP:
            reason = "κ has no estimate: this penalty gives no density that fits x"
            raise SymgeoError(reason, argument="penalty")
        fitted._sample = sample.z, sample.sizes, sample.weights
        return fitted

    def _newton_step(self, average: float) -> float:
        """Return Newton's step in log κ on the likelihood equation, log E φ = log average.

        The derivative of log E φ is −Var κφ / E κφ. If the mass is out of reach, κ is too small.
        """
        if self._window is None:
            return np.inf
        _, mean, variance = self._moments
        if min(mean, variance) <= 0:  # All the mass is where φ is least.
            return -np.inf
        return math.log(mean / self.concentration / average) * mean / variance

    @cached_property
    def standard_errors(self) -> float | None:
        """After `fit`, the standard error of κ, even if the model is wrong. Otherwise None.

        It is the sandwich estimate κ·s/(√n·Var κφ), where s is the standard deviation of κφ in the
        data and n is the total weight. The mean minimises Σφ, so its error has no first-order part.
        """
        if self._sample is None:
            return None
        z, sizes, weights = self._sample
        costs = self.concentration * penalties(self.penalty, self._distances(z, sizes))
        n = len(z) if weights is None else weights.sum()
        spread = np.cov(costs, aweights=weights, ddof=0) / (1 - 1 / max(n, len(z)))
        return float(self.concentration * np.sqrt(spread / n) / self._moments[2])

    def region(self, level: float = 0.95) -> ConfidenceRegion:
        """Return a fit's confidence region for the shape of its mean, with no model assumed.

        It has the form of `confidence_region`, with the sandwich covariance of the minimiser of
        Σφ(d_S). The Hessian of that sum comes from central differences. The level is approximate,
        and the region says nothing of the mean's size.

        Parameters
        ----------
        level : float
            The probability that the region holds the true mean shape.

        Returns
        -------
        ConfidenceRegion
            A ball of shapes about that of the mean.

        Raises
        ------
        SymgeoError
            If the model was not fitted to data.
        """
        if self._sample is None:
            raise SymgeoError(NO_DATA)
        loss = PenalisedLoss(*self._sample, self.penalty)
        pole, size = self._pole, self._size / loss.unit
        d = loss.offsets(size * pole)[1]
        scale, step = loss.value(d), _SMOOTHING * d @ loss.shares
        # A turn changes nothing. Of the other directions, all but the first are changes of shape.
        turn_and_growth = np.stack([pole @ _QUARTER_TURN, pole], axis=-1).reshape(-1, 2)
        basis = np.vstack([pole.ravel(), linalg.complement(turn_and_growth).T])

        def scores(shift: Array) -> Array:
            """Return minus the gradient of each specimen's term of the loss, up to a factor."""
            offsets, d = loss.offsets(size * pole + shift.reshape(pole.shape))
            return (loss.rises(d) / scale / d**2)[:, None] * offsets.reshape(len(d), -1)

        changes = [(scores(-axis) - scores(axis)).sum(axis=0) for axis in step * basis]
        hessian = np.array(changes) @ basis.T / (2 * step)
        moves = scores(0 * pole) @ basis.T @ np.linalg.pinv(hessian)
        return sandwich_region(pole, moves[:, 1:] / size, self._sample[2], level)
