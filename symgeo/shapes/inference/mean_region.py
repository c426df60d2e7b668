"""Confidence regions for a mean shape, from the sandwich estimate of its covariance."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import scipy

from symgeo._core import Array, linalg, read_level, stored_in
from symgeo.errors import SymgeoError, within_memory
from symgeo.shapes.geometry.configurations import Coordinates
from symgeo.shapes.geometry.mean import Sample
from symgeo.shapes.geometry.preshapes import centred, shape_dimension
from symgeo.shapes.geometry.procrustes import TIE, shape_distance
from symgeo.shapes.geometry.tangent import principal, tangents

_LARGE = 1e12
"""A sample size at which F has reached its limit. Far beyond it, scipy's quantile is NaN."""


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class ConfidenceRegion:
    """The shapes within a Riemannian distance of a sample's mean.

    `confidence_region` returns it, and so does the method ``region`` of every fit.

    Attributes
    ----------
    mean : ndarray, shape (k, m)
        The centre, as a centred configuration of unit size.
    radius : float
        In radians. It is π/2, and the region is all of shape space, if the data say too little.
    level : float
        The approximate probability that the region holds the true mean shape.
    """

    mean: Array
    radius: float
    level: float

    @classmethod
    def of_variance(
        cls, mean: Array, variance: float, effective: float, n: float, level: float
    ) -> ConfidenceRegion:
        """Return the region sin²ρ ≤ variance·F(level; ν, (n − 1)ν) about a mean.

        Parameters
        ----------
        mean : ndarray, shape (k, m)
            The centre.
        variance : float
            An estimate of E sin²ρ between the mean and the true one.
        effective : float
            ν, the number of dimensions among which that variance is shared.
        n : float
            The size of the sample.
        level : float
            The probability that the region holds the true mean shape.

        Returns
        -------
        ConfidenceRegion
            The region.
        """
        level = read_level(level)
        square = variance * scipy.special.fdtri(effective, min(n - 1, _LARGE) * effective, level)
        return cls(mean, float(np.arcsin(min(square, 1) ** 0.5)), level)

    def contains(self, x: Coordinates) -> bool | Array:
        """Say whether the shapes of configurations lie in the region.

        Parameters
        ----------
        x : array_like or Landmarks, shape (..., k, m)
            Configurations of the mean's landmarks, in any position and of any size.

        Returns
        -------
        bool or ndarray of bool, shape (...)
            Whether each is within the radius of the mean.
        """
        return shape_distance(x, self.mean) <= self.radius


@within_memory
def confidence_region(x: Coordinates, level: float = 0.95) -> ConfidenceRegion:
    """Return a confidence region for the mean shape that assumes no model.

    It is sin²ρ ≤ tr V·F(level; ν, (n − 1)ν), where V is the sandwich covariance of the Procrustes
    mean and ν = (tr V)²/tr V², with the correction of Huynh and Feldt (1976). Under isotropy and
    high concentration this is the region from (10.14) of Dryden and Mardia. The level is
    approximate: 0.95 covers about 94% at n = 20.

    Parameters
    ----------
    x : array_like or Landmarks, shape (n, k, m)
        A sample of n configurations, with k ≥ 3 landmarks in m = 2 or 3 dimensions.
    level : float
        The probability that the region holds the true mean shape.

    Returns
    -------
    ConfidenceRegion
        A ball of shapes about the full Procrustes mean.

    Raises
    ------
    NotUnique
        If several mean shapes fit equally well.
    NotConverged
        If the mean of a dispersed sample in space could not be established.
    SymgeoError
        If a landmark is missing or not finite, or all of a configuration's coincide; or if n < 3.

    Examples
    --------
    >>> square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    >>> sample = square + 0.05 * np.random.default_rng(0).normal(size=(40, 4, 2))
    >>> confidence_region(sample).contains([square, square * [1, 1.2]])
    array([ True, False])
    """
    return sample_region(Sample(x, "x"), level)


def sample_region(sample: Sample, level: float = 0.95) -> ConfidenceRegion:
    """Return the confidence region about the Procrustes mean of an unweighted sample."""
    if (n := len(sample.z)) < 3:
        reason = f"a confidence region needs 3 specimens, and {sample.name} has {n}"
        raise SymgeoError(reason, argument=sample.argument)
    return sandwich_region(sample.mean, influences(sample.aligned, sample.mean), None, level)


def sandwich_region(
    mean: Array, moves: Array, weights: Array | None, level: float
) -> ConfidenceRegion:
    """Return the region about a pre-shape, given its derivative by the log of each weight.

    Those ``moves`` are rows in an orthonormal basis. A specimen of weight w stands for w copies,
    each with 1/w of its move, so the covariance is V = Σ move·moveᵀ/w.
    """
    weights = np.ones(len(moves)) if weights is None else weights
    # As in `Distribution.standard_errors`, light weights do not make the sample count as smaller.
    n, heaviest = max(float(weights.sum()), len(weights)), float(weights.max())
    squares = np.linalg.svd(moves / np.sqrt(weights / heaviest)[:, None], compute_uv=False) ** 2
    effective = 1.0
    if n > 2 and squares.sum() > TIE**2:
        plain = squares.sum() ** 2 / (squares**2).sum()  # ν, before Huynh and Feldt's correction
        effective = min((n * plain - 2) / max(n - 1 - plain, 1e-9), shape_dimension(mean))
    variance = float(squares.sum()) / heaviest * n / (n - 1)
    return ConfidenceRegion.of_variance(centred(mean), variance, effective, n, level)


def influences(fitted: Array, mean: Array) -> Array:
    """Return how fast each aligned specimen's weight moves the mean, in an orthonormal basis.

    That is B⁻¹·cos ρ·v, where v is its tangent vector and B is the Hessian of ½ Σ sin²ρ. B is
    Σ cos²ρ·I less the squares of each specimen and of its spins, by which it follows μ. A
    specimen may be scaled by the root of its weight, to a size of at most 1.
    """
    n, _, m = fitted.shape
    units = np.eye(m)
    skew = np.array([np.outer(a, b) - np.outer(b, a) for a, b in combinations(units, 2)])
    cosines = linalg.dot(fitted, mean)
    pulls = linalg.times(cosines, tangents(fitted, mean)).reshape(n, -1)
    spins = (fitted[:, None] @ skew).reshape(n, len(skew), -1)
    vertical = (mean @ skew).reshape(len(skew), -1)
    # How sharply a specimen's match to μ worsens as it spins about each axis.
    stiffness, axes = np.linalg.eigh(spins @ vertical.T)
    ease = np.sqrt(np.where(stiffness > TIE, cosines[:, None] / np.maximum(stiffness, TIE), 0))
    rows = np.vstack([fitted.reshape(n, -1), *(ease[..., None] * (axes.mT @ spins)).swapaxes(0, 1)])
    fixed = principal(np.vstack([mean.ravel(), vertical]), mean.size)[2]
    rows -= (rows @ fixed.T) @ fixed
    if len(rows) < mean.size:  # With many landmarks, work in the span of the data.
        span = np.linalg.qr(rows.T)[0]
        rows, pulls = rows @ span, pulls @ span
    hessian = (cosines @ cosines) * np.eye(rows.shape[1]) - rows.T @ rows
    return pulls @ np.linalg.pinv(hessian, hermitian=True)
