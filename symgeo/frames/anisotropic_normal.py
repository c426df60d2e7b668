"""`AnisotropicNormal`: the distribution of the end point of a stochastic development."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from symgeo._core import (
    Array,
    Numbers,
    Real,
    Seed,
    Shape,
    Size,
    chunks,
    generator,
    precision,
    read_progress,
    sampling,
    stored_in,
)
from symgeo.errors import (
    NotConverged,
    Progress,
    SymgeoError,
    brief,
    require,
    whole_number,
    within_memory,
)
from symgeo.frames.bundle import require_inside, require_samplable
from symgeo.frames.density.estimates import Density, Estimates
from symgeo.frames.diffusion import Diffusion
from symgeo.frames.paths.most_probable import MostProbablePath
from symgeo.manifolds import ScaledManifold
from symgeo.manifolds.interface import Submanifold

TOLERANCE = 0.03
FLOOR = 1e-3
"""The error, relative to the peak, that `pdf` may leave in the tails of a large batch."""
MAX_RATIO = 1e6
"""The limit on the ratio of the largest standard deviation to the smallest, for a density."""


@stored_in("symgeo.frames")
class AnisotropicNormal:
    """The normal distribution with a full covariance on a manifold (Sommer 2016, §2.2).

    It is the distribution at time 1 of Brownian motion developed from ``mean`` with ``frame``. In a
    flat space that is the normal distribution with the covariance Σ = frame·frameᵀ.

    Parameters
    ----------
    M : Manifold
        An orbit, an `Embedded` or a `Euclidean` space, with numbers for its parameters.
    mean : array_like, shape M.shape
        The point at which the motion starts.
    frame : array_like, shape (*M.shape, rank)
        From 1 to ``M.dim`` tangent vectors at the mean, such as the principal axes times their
        standard deviations. A singular frame, or one of lower rank, can be sampled but has
        no density.

    Attributes
    ----------
    manifold : Manifold
        The manifold M.
    mean, frame : ndarray
        The arguments, without what rounding had moved off the manifold.
    sigma : ndarray, shape (rank,)
        The standard deviations along the principal axes, descending.
    standard_errors : dict or None
        In a fit by `diffusion_pca`, the large-sample errors of "sigma", and of the "mean" along
        each principal axis, both of shape (dim,). They come from Fisher's information, which is
        estimated by the outer product of the scores, and from Kish's effective number of points.

    Raises
    ------
    SymgeoError
        If the mean is not on M, the frame is not tangent there, or either is a batch.

    Examples
    --------
    >>> normal = AnisotropicNormal(sg.Sphere(3), [0, 0, 1], [[0.6, 0], [0, 0.25], [0, 0]])
    >>> round(normal.pdf([0.6, 0.48, 0.64]), 10)
    0.0524016269
    """

    standard_errors: dict[str, Array] | None = None

    def __init__(self, M: Submanifold, mean: Numbers, frame: Numbers) -> None:
        scaled = ScaledManifold(M)
        x, frames, batch = scaled.read_frame(M.backend.read_points(mean, "mean"), frame)
        if batch:
            reason = f"mean and frame must be one point and one frame, not a batch {batch}"
            raise SymgeoError(reason)
        self.manifold, self._frame = M, frames[..., 0].copy()
        self.mean, self.frame = scaled.write(x, ()), scaled.write_frames(frames, ())
        largest = abs(frames).max() or 1
        sigma, axes = np.linalg.svd(frames[..., 0] / largest, full_matrices=False)[1:]
        sigma = np.where(sigma > 1e-14 * sigma[0], sigma * largest, 0)
        self.sigma, rank = sigma * scaled.unit, np.count_nonzero(sigma)
        self._process = Diffusion(scaled, x[:, 0].copy(), axes[:rank], np.diag(sigma[:rank]))

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"standard_errors": self.standard_errors}
        return type(self), (self.manifold, self.mean, self.frame), state

    def __repr__(self) -> str:
        sigma = ", ".join(f"{s:.4g}" for s in self.sigma)
        return f"<AnisotropicNormal on {self.manifold!r} with sigma [{sigma}]>"

    @within_memory
    def rvs(
        self,
        size: Size = None,
        *,
        rng: Seed = None,
        steps: int | None = None,
        progress: Progress | None = None,
    ) -> Array:
        """Return random points.

        Each is the end of a path, by a scheme of weak order two. The paths are not kept.

        Parameters
        ----------
        size : int or tuple of int, optional
            The batch shape. By default there is one draw.
        rng : Generator or int, optional
            The source of randomness.
        steps : int, optional
            The steps of each path. The bias falls as 1/steps², and by default is an estimated
            2e-4 in the means of smooth functions.
        progress : callable, optional
            Called with the draws done and their total.

        Returns
        -------
        ndarray, shape (*size, *M.shape)
            The draws.

        Raises
        ------
        SymgeoError
            If a path leaves the manifold through its boundary.
        LimitExceeded
            If the draws are too many, or κ²·tr Σ exceeds 1000, for M's bound κ on its curvature.

        Examples
        --------
        >>> from symgeo.frames import AnisotropicNormal
        >>> normal = AnisotropicNormal(sg.Sphere(3), [0, 0, 1], [[0.6, 0], [0, 0.25], [0, 0]])
        >>> normal.rvs(40_000, rng=0).mean(axis=0).round(2) + 0   # exp(−tr Σ/2) is 0.81
        array([0.  , 0.  , 0.81])
        """
        process, scaled, progress = self._process, self._process.scaled, read_progress(progress)
        count, batch, rng = sampling(size, rng, len(process.x))
        turn, rank = require_samplable(scaled, process.root[..., None]), len(process.root)
        if steps is None:  # Along one axis, or in a flat space, a path is a geodesic.
            steps = math.ceil(1 + 4 * turn**0.5 + 2 * turn) if rank > 1 else 1
        steps, x = whole_number(steps, "steps", 10**7), np.repeat(process.x[:, None], count, axis=1)
        with np.errstate(invalid="ignore"):
            for part in chunks(count if rank else 0, process.frame.size + len(process.x)):
                state = process.roller.start(part.stop - part.start)
                for _ in range(steps):
                    noise = rng.standard_normal((2, rank, part.stop - part.start))
                    state = process.roller.diffuse(state, *(process.root / steps**0.5 @ noise))
                x[:, part] = process.roller.finish(state)
                progress(part.stop, count)
        require_inside(x, batch)
        return np.ascontiguousarray(scaled.write(x, batch))

    def _targets(self, y: Numbers, what: str) -> tuple[Array, Shape]:
        """Read points, and raise unless the frame is regular."""
        process = self._process
        if len(process.root) < process.scaled.dim or self.sigma[0] / MAX_RATIO > self.sigma[-1]:
            raise SymgeoError(
                f"frame is singular, so there is no {what}: its standard deviations are "
                f"{self.sigma}, and it needs {process.scaled.dim} within a factor of {MAX_RATIO:g}",
                argument="frame",
            )
        require_samplable(process.scaled, process.root[..., None])
        points, batch = self.manifold.backend.read_points(y, "y")
        return process.scaled.columns(points), batch

    def _density(
        self,
        y: Numbers,
        tolerance: float,
        rng: Seed,
        progress: Progress | None,
        floor: float = 0,
        strict: bool = False,
    ) -> Density:
        """Estimate the density. If ``strict``, raise where its error is far above the tolerance."""
        targets, batch = self._targets(y, "density")
        if not isinstance(tolerance, float | int | np.floating) or not 1e-3 <= tolerance <= 1:
            reason = f"tolerance must be a number from 0.001 to 1, not {brief(tolerance)}"
            raise SymgeoError(reason, argument="tolerance")
        with np.errstate(all="ignore"):
            estimates = Estimates(self._process, targets, tolerance, floor)
            estimates.run(generator(rng), read_progress(progress))
        log, error, method, _ = estimates.found
        reason = "y is too many standard deviations from the mean for float64"
        require(np.isfinite(log) | (method == "apart") | (floor > 0), batch, reason, argument="y")

        def unsettled(i: int) -> str:
            return (
                f"the density at y could not be established: the error of its logarithm is about "
                f"{error[i]:.2g}; density(y) returns the estimate all the same"
            )

        if strict:
            require(error <= 3 * estimates.allowed, batch, unsettled, NotConverged, "y")
        return Density(*(precision.as_result(z.reshape(batch)) for z in estimates.found))

    @within_memory
    def density(
        self,
        y: Numbers,
        *,
        tolerance: float = TOLERANCE,
        rng: Seed = 0,
        progress: Progress | None = None,
    ) -> Density:
        """Return the log-density at points, with its estimated error and the method that gave it.

        The density is with respect to Riemannian volume. On a 2-sphere it is an exact series, right
        to 1e-9. Elsewhere it is the small-time formula where that formula's error is within the
        tolerance, and a guided bridge where it is not. The best estimate is returned however large
        its error is.

        Parameters
        ----------
        y : array_like, shape (..., *M.shape)
            Points of the manifold.
        tolerance : float, default 0.03
            The error allowed in the log-density, from 0.001 to 1. Past four standard deviations it
            grows in proportion to the energy of the most probable path.
        rng : Generator or int, default 0
            The noise of the bridge, where that method is needed.
        progress : callable, optional
            Called with the points done and their total.

        Returns
        -------
        Density
            Its ``log``, ``error``, ``method`` and ``effective_samples`` have the batch shape of y.

        Raises
        ------
        SymgeoError
            If y is not on the manifold, the frame is singular, or the result is beyond float64.

        Examples
        --------
        >>> from symgeo.frames import AnisotropicNormal
        >>> turns = np.cross(np.eye(3)[:, None], np.eye(3)) / 2**0.5
        >>> normal = AnisotropicNormal(sg.SO(3), np.eye(3), turns * [0.5, 0.4, 0.2])
        >>> found = normal.density(np.eye(3))
        >>> round(found.log, 4), found.method, found.error < 1e-4
        (0.4714, 'small-time', True)
        """
        return self._density(y, tolerance, rng, progress)

    def logpdf(
        self,
        y: Numbers,
        *,
        tolerance: float = TOLERANCE,
        rng: Seed = 0,
        progress: Progress | None = None,
    ) -> Real:
        """Return the logarithm of the density with respect to Riemannian volume.

        On a 2-sphere it is right to 1e-9. Elsewhere it is estimated, and `density` says how well.

        Parameters
        ----------
        y : array_like, shape (..., *M.shape)
            Points of the manifold.
        tolerance : float, default 0.03
            The error allowed in the log-density, from 0.001 to 1. Past four standard deviations it
            grows in proportion to the energy of the most probable path.
        rng : Generator or int, default 0
            The noise of the bridge, where that method is needed.
        progress : callable, optional
            Called with the points done and their total.

        Returns
        -------
        float or ndarray, shape (...)
            The log-density, which is −∞ on another component of the manifold than the mean's.

        Raises
        ------
        SymgeoError
            If y is not on the manifold, the frame is singular, or the result is beyond float64.
        NotConverged
            If the estimated error is over three times the tolerance.

        Examples
        --------
        >>> from symgeo.frames import AnisotropicNormal
        >>> normal = AnisotropicNormal(sg.Sphere(3), [0, 0, 1], np.eye(3, 2) / 4)
        >>> round(normal.logpdf([0, 0, -1]), 8)
        -74.56434827
        """
        return self._density(y, tolerance, rng, progress, strict=True).log

    def pdf(
        self,
        y: Numbers,
        *,
        tolerance: float = TOLERANCE,
        rng: Seed = 0,
        progress: Progress | None = None,
    ) -> Real:
        """Return the density with respect to Riemannian volume.

        Its relative error is 1e-9 on a 2-sphere, and elsewhere is estimated to be within the
        tolerance. So that a grid is quick, if more than 32 points would need a slow method, the
        tails are held to an absolute error only: 1e-10 of the peak on a 2-sphere, and 1e-3 of it
        elsewhere.

        Parameters
        ----------
        y : array_like, shape (..., *M.shape)
            Points of the manifold.
        tolerance : float, default 0.03
            The error allowed in the log-density, from 0.001 to 1. Past four standard deviations it
            grows in proportion to the energy of the most probable path.
        rng : Generator or int, default 0
            The noise of the bridge, where that method is needed.
        progress : callable, optional
            Called with the points done and their total.

        Returns
        -------
        float or ndarray, shape (...)
            The density.

        Raises
        ------
        SymgeoError
            If y is not on the manifold, the frame is singular, or the result is beyond float64.
        NotConverged
            If the estimated error is over three times the tolerance.

        Examples
        --------
        >>> from symgeo.frames import AnisotropicNormal
        >>> normal = AnisotropicNormal(sg.Euclidean(2), [0, 0], np.eye(2))
        >>> round(normal.pdf([0, 0]) * 2 * np.pi, 12)
        1.0
        """
        log = self._density(y, tolerance, rng, progress, FLOOR, strict=True).log
        reason = "the density overflows float64; use logpdf"
        require(np.ravel(log) < 709, np.shape(log), reason, argument="y")
        return precision.as_result(np.asarray(np.exp(log)))

    def most_probable_path(self, y: Numbers) -> MostProbablePath:
        """Return the paths from the mean to points that minimise the energy ∫|u⁻¹x′|²dt.

        The frame u is parallel, and its end is free (Grong and Sommer 2022). The energy is right to
        1e-9 (estimated, relative). Distant points are reached by continuation, and several
        independent starts must lead to their paths while further ones find none better.

        Parameters
        ----------
        y : array_like, shape (..., *M.shape)
            The ends of the paths.

        Returns
        -------
        MostProbablePath
            The energies, and the points, frames and driving paths along the way.

        Raises
        ------
        SymgeoError
            If y is not on the mean's component of the manifold, or the frame is singular.
        NotUnique
            If several paths have the least energy.
        NotConverged
            If the search does not settle on a path.
        LimitExceeded
            If the manifold has more than 15 dimensions.

        Examples
        --------
        >>> from symgeo.frames import AnisotropicNormal
        >>> normal = AnisotropicNormal(sg.Sphere(3), [0, 0, 1], [[0.6, 0], [0, 0.25], [0, 0]])
        >>> path = normal.most_probable_path([0.6, 0.48, 0.64])
        >>> round(path.energy, 7), path.points.shape
        (6.0231435, (65, 3))
        """
        return MostProbablePath(self, *self._targets(y, "most probable path"))


def approximate_log_density(normal: AnisotropicNormal, points: Array, floor: float) -> Array:
    """Return the log-density to about 1, as a picture needs it, with no care below ``floor``."""
    return normal._density(points, tolerance=1, rng=0, progress=None, floor=floor).log
