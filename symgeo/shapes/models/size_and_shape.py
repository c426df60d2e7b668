"""The rotationally symmetric family of planar size-and-shape (Dryden and Mardia, §10.9.1).

Rotated onto the mean, a Helmertized configuration is a·μ/S + v, with a ≥ 0, v complex-orthogonal to
μ, and S the size of μ. Then d_S² = (a − S)² + |v|², and the Riemannian volume is cos ρ·da·dv. So
a − S and v are polar about the mean, and the constant is an integral over a radius and one angle.
"""

from __future__ import annotations

import math
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from symgeo._core import Array, linalg, precision, sampling, stored_in
from symgeo._solvers import gauss_legendre
from symgeo.errors import SymgeoError, brief, within_memory
from symgeo.shapes.geometry.configurations import centred, configurations
from symgeo.shapes.geometry.procrustes import TIE, size_and_shape_distance
from symgeo.shapes.geometry.robust import Penalty, penalties, size_and_shape_mean
from symgeo.shapes.models.shape_models import like_model
from symgeo.special.interface import log_area

_SCAN = np.linspace(-45, 45, 9001)
"""Where the mass is looked for, in the logarithm of d_S over the mean's size."""
_DEPTH = 40


@stored_in("symgeo.shapes")
class SizeAndShape:
    """The density exp(−κ φ(d_S(x, mean)))/c, by Riemannian volume of planar size-and-shape space.

    ``mean`` has shape (k, 2), ``concentration`` is κ > 0, and ``penalty`` is any rising φ ≥ 0 that
    makes c finite, by default d². With d², κ = 1/(2σ²) for small landmark noise σ. log c comes from
    quadrature, to about 1e-12, or 1e-8 if φ has corners.

    >>> law = SizeAndShape([[0, 0], [4, 0], [4, 3], [0, 3]], concentration=20, penalty=abs)
    >>> fitted = SizeAndShape.fit(law.rvs(400, rng=0), penalty=abs)
    >>> round(fitted.concentration), fitted.mean[2].round(1)
    (20, array([2. , 1.5]))
    """

    def __init__(self, mean: Any, concentration: float, penalty: Penalty | None = None) -> None:
        given = configurations(mean, "mean", planar="this model", axes="")
        self._pole, self._size = given.factors()
        kappa = precision.read(concentration, "concentration")
        if kappa.shape or kappa.dtype != float or not 0 < kappa < np.inf:
            raise SymgeoError(
                f"concentration must be a positive number, not {brief(concentration)}"
            )
        self.mean = self._size * centred(self._pole)
        self.concentration = float(kappa)
        self.penalty = np.square if penalty is None else penalty
        self._dimension = self._pole.size - 1

    def __repr__(self) -> str:
        return f"<SizeAndShape of {len(self.mean)} landmarks, concentration {self.concentration:g}>"

    def _log_radial(self, t: Any) -> Array:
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
        limit = np.arccos(-np.minimum(1 / d, 1))[:, None]
        angle = limit * (nodes + 1) / 2
        along, across = 1 + d[:, None] * np.cos(angle), d[:, None] * np.sin(angle)
        terms = limit * np.sin(angle) ** (self._dimension - 2) * along / np.hypot(along, across)
        return (
            terms @ weights / (np.pi * np.cos(np.pi * nodes / 2) ** (self._dimension - 2) @ weights)
        )

    @cached_property
    def _integrals(self) -> tuple[float, float]:
        """log c, and the mean of κφ."""
        low, _, high = self._bounds()
        nodes, weights = gauss_legendre(8)
        edges, width = np.linspace(low, high, 400, endpoint=False, retstep=True)
        t = (edges[:, None] + width * (nodes + 1) / 2).ravel()
        heights, q = self._log_radial(t), self._dimension
        mass = (
            np.exp(heights - heights.max()) * np.tile(weights, 400) * self._mean_cosine(np.exp(t))
        )
        sphere = sum(log_area(q))
        log_constant = math.log(mass.sum() * width / 2) + heights.max() + q * math.log(self._size)
        return log_constant + sphere, (q * t - heights)[mass > 0] @ mass[mass > 0] / mass.sum()

    def log_constant(self) -> float:
        """Return log c. It depends on the mean's size, and not on its shape."""
        return float(self._integrals[0])

    def logpdf(self, x: Any) -> Any:
        """Return the log density at configurations of shape (..., k, 2)."""
        points = like_model(x, len(self.mean), sized=True).points
        cost = penalties(self.penalty, np.asarray(size_and_shape_distance(points, self.mean)))
        return precision.as_result(np.asarray(-self.concentration * cost - self.log_constant()))

    @within_memory
    def rvs(self, size: Any = None, rng: Any = None) -> Array:
        """Return centred configurations, rotated onto the mean.

        Radii come from a numerical inverse of their distribution function, good to 1e-10, and a
        draw is kept with probability cos ρ.
        """
        from scipy.stats.sampling import NumericalInversePolynomial

        count, batch, rng = sampling(size, rng, self.mean.size)
        low, centre, high = self._bounds()
        top, pole = self._log_radial(centre), self._pole
        radial = SimpleNamespace(pdf=lambda t: math.exp(self._log_radial(t) - top))
        inverse = NumericalInversePolynomial(radial, center=centre, domain=(low, high))
        spin, draws = pole @ [[0, 1], [-1, 0]], [np.empty((0, *pole.shape))]
        while (short := count - sum(map(len, draws))) > 0:
            step = rng.standard_normal((short + 8, *pole.shape))
            step -= linalg.times(linalg.dot(step, spin), spin)
            y = pole + linalg.times(
                np.exp(inverse.ppf(rng.random(len(step)))) / linalg.norm(step), step
            )
            draws.append(y[rng.random(len(y)) * linalg.norm(y) < linalg.dot(y, pole)][:short])
        return self._size * centred(np.concatenate(draws)).reshape(batch + self.mean.shape)

    @classmethod
    def fit(cls, x: Any, penalty: Penalty | None = None) -> SizeAndShape:
        """Fit to x of shape (n, k, 2), with `size_and_shape_mean` and then the likeliest κ.

        As in the book, the mean ignores that c varies with its size. That effect is of the order
        of (d_S/S)² beside the spread.
        """
        from scipy.optimize import brentq

        points = configurations(x, "x", planar="this model", sized=True, axes="n").points
        mean = size_and_shape_mean(x, penalty)
        distances, rule = size_and_shape_distance(points, mean), penalty or np.square
        least, average = penalties(rule, np.zeros(1))[0], penalties(rule, distances).mean()
        if distances.max() < TIE * abs(mean).max() or not 1e-305 < average - least < np.inf:
            raise SymgeoError(
                "κ has no estimate: x does not vary, or its penalty is beyond float64"
            )

        def law(t: float) -> SizeAndShape:
            return cls(mean, mean.size * math.exp(t) / (average - least), penalty)

        def excess(t: float) -> float:
            trial = law(t)
            return (
                1
                if trial._window is None
                else trial._integrals[1] / trial.concentration / average - 1
            )

        low, high = -2.0, 0.0
        while excess(high) > 0 and high < 30:
            low, high = high, high + 2
        while excess(low) < 0 and low > -30:
            low, high = low - 2, low
        if (
            excess(low) < 0
            or excess(high) > 0
            or abs(excess(t := brentq(excess, low, high))) > 1e-6
        ):
            raise SymgeoError("κ has no estimate: this penalty gives no density that fits x")
        return law(t)
