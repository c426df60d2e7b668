"""`AnisotropicNormal`: the law of the end point of a stochastic development."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from symgeo._core import Array, Seed, Shape, Size, chunks, generator, precision, sampling, stored_in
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
from symgeo.manifolds import Ambient, zigzag

TOLERANCE = 0.03
FLOOR = 1e-3
"""The error, relative to the peak, that `pdf` may leave in the tails of a large batch."""
MAX_RATIO = 1e6
"""The limit on the ratio of the largest standard deviation to the smallest, for a density."""


@stored_in("symgeo.frames")
class AnisotropicNormal:
    """The normal distribution with a full covariance on a manifold (Sommer 2016, §2.2).

    It is the law at time 1 of Brownian motion developed from ``mean`` with ``frame``, of shape
    (*M.shape, rank). The frame's last axis lists the principal axes times their standard
    deviations. Any other tangent vectors u stand for the covariance uuᵀ. A singular frame, or one
    of lower rank, can be sampled but has no density.

    >>> from symgeo import Sphere
    >>> law = AnisotropicNormal(Sphere(3), [0, 0, 1], [[0.6, 0], [0, 0.25], [0, 0]])
    >>> round(law.pdf([0.6, 0.48, 0.64]), 10)
    0.0524016269

    .. attribute:: sigma

       The standard deviations along the principal axes, descending.
    """

    def __init__(self, M: Any, mean: Any, frame: Any) -> None:
        ambient = Ambient(M)
        x, frames, batch = ambient.read_frame(M.backend.read_points(mean, "mean"), frame)
        if batch:
            raise SymgeoError(
                f"mean and frame must be one point and one frame, not a batch {batch}"
            )
        self.manifold, self._frame = M, frames[..., 0].copy()
        self.mean, self.frame = ambient.publish(x, ()), ambient.publish_frames(frames, ())
        largest = abs(frames).max() or 1
        sigma, axes = np.linalg.svd(frames[..., 0] / largest, full_matrices=False)[1:]
        sigma = np.where(sigma > 1e-14 * sigma[0], sigma * largest, 0)
        self.sigma, rank = sigma * ambient.unit, np.count_nonzero(sigma)
        self._law = Diffusion(ambient, x[:, 0].copy(), axes[:rank], np.diag(sigma[:rank]))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.manifold, self.mean, self.frame)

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
        """Return draws, of shape (*size, *M.shape).

        Each is a path of ``steps`` steps of a scheme of weak order two, and only its end is kept.
        By default there are enough steps for a bias of about 2e-4 in the means of smooth functions.

        >>> from symgeo import Sphere
        >>> law = AnisotropicNormal(Sphere(3), [0, 0, 1], [[0.6, 0], [0, 0.25], [0, 0]])
        >>> law.rvs(40_000, rng=0).mean(axis=0).round(2) + 0   # exp(−tr Σ/2) is 0.81
        array([0.  , 0.  , 0.81])
        """
        law, ambient = self._law, self._law.ambient
        count, batch, rng = sampling(size, rng, len(law.x))
        turn, rank = require_samplable(ambient, law.root[..., None]), len(law.root)
        if steps is None:  # Along one axis, or in a flat space, a path is a geodesic.
            steps = math.ceil(1 + 4 * turn**0.5 + 2 * turn) if rank > 1 else 1
        steps, x = whole_number(steps, "steps", 10**7), np.repeat(law.x[:, None], count, axis=1)
        with np.errstate(invalid="ignore"):
            for part in chunks(count if rank else 0, law.frame.size + len(law.x)):
                state = law.walker.start(part.stop - part.start)
                for _ in range(steps):
                    noise = rng.standard_normal((2, rank, part.stop - part.start))
                    state = zigzag(law.walker, state, *(law.root / steps**0.5 @ noise))
                x[:, part] = law.walker.finish(state)
                if progress:
                    progress(part.stop, count)
        require_inside(x, batch)
        return np.ascontiguousarray(ambient.publish(x, batch))

    def _targets(self, y: Any, what: str) -> tuple[Array, Shape]:
        """Read points, and raise unless the frame is regular."""
        law = self._law
        if len(law.root) < law.ambient.dim or self.sigma[0] / MAX_RATIO > self.sigma[-1]:
            raise SymgeoError(
                f"frame is singular, so there is no {what}: its standard deviations are "
                f"{self.sigma}, and it needs {law.ambient.dim} within a factor of {MAX_RATIO:g}"
            )
        require_samplable(law.ambient, law.root[..., None])
        points, batch = self.manifold.backend.read_points(y, "y")
        return law.ambient.vectors(points), batch

    def _density(
        self, y: Any, tolerance: float, rng: Seed, progress: Progress | None, floor: float = 0
    ) -> tuple[Density, Array]:
        targets, batch = self._targets(y, "density")
        if not isinstance(tolerance, float | int | np.floating) or not 1e-3 <= tolerance <= 1:
            raise SymgeoError(f"tolerance must be a number from 0.001 to 1, not {brief(tolerance)}")
        with np.errstate(all="ignore"):
            estimates = Estimates(self._law, targets, tolerance, floor)
            estimates.run(generator(rng), progress or (lambda done, total: None))
        found = estimates.found
        finite = np.isfinite(found.log) | (found.method == "apart") | (floor > 0)
        require(finite, batch, "y is too many standard deviations from the mean for float64")
        trusted = (found.error <= 3 * estimates.allowed).reshape(batch)
        return Density(*(precision.as_result(z.reshape(batch)) for z in found)), trusted

    @within_memory
    def density(
        self,
        y: Any,
        *,
        tolerance: float = TOLERANCE,
        rng: Seed = 0,
        progress: Progress | None = None,
    ) -> Density:
        """Return the log-density at points, with its estimated error and the method that gave it.

        The density is with respect to Riemannian volume. On a 2-sphere it is an exact series, right
        to 1e-9. Elsewhere it is the small-time formula where that formula's error is within
        ``tolerance``, and a guided bridge, which draws from ``rng``, where it is not. Past four
        standard deviations the tolerance grows in proportion to the energy. Unlike `logpdf`, this
        returns the best estimate however large its error is.

        >>> from symgeo import SO
        >>> turns = np.cross(np.eye(3)[:, None], np.eye(3)) / 2**0.5
        >>> found = AnisotropicNormal(SO(3), np.eye(3), turns * [0.5, 0.4, 0.2]).density(np.eye(3))
        >>> round(found.log, 4), found.method, found.error < 1e-4
        (0.4714, 'small-time', True)
        """
        return self._density(y, tolerance, rng, progress)[0]

    def _vouched(self, found: Density, trusted: Array) -> Any:
        require(
            trusted,
            trusted.shape,
            lambda i: (
                f"the density at y could not be established: the error of its logarithm is about "
                f"{np.ravel(found.error)[i]:.2g}; density(y) returns the estimate all the same"
            ),
            NotConverged,
            "y",
        )
        return found.log

    def logpdf(
        self,
        y: Any,
        *,
        tolerance: float = TOLERANCE,
        rng: Seed = 0,
        progress: Progress | None = None,
    ) -> Any:
        """Return the log-density of `density`, or raise if its error is thrice what was asked for.

        It is −∞ on another component of the manifold.

        >>> from symgeo import Sphere
        >>> round(AnisotropicNormal(Sphere(3), [0, 0, 1], np.eye(3, 2) / 4).logpdf([0, 0, -1]), 8)
        -74.56434827
        """
        return self._vouched(*self._density(y, tolerance, rng, progress))

    def pdf(
        self,
        y: Any,
        *,
        tolerance: float = TOLERANCE,
        rng: Seed = 0,
        progress: Progress | None = None,
    ) -> Any:
        """Return the density, as `logpdf` finds it.

        So that a grid is quick, if more than 32 points would need a slow method, the tails are held
        to an absolute error only: 1e-10 of the peak on a 2-sphere, and 1e-3 of it elsewhere.

        >>> from symgeo import Euclidean
        >>> round(AnisotropicNormal(Euclidean(2), [0, 0], np.eye(2)).pdf([0, 0]) * 2 * np.pi, 12)
        1.0
        """
        log = self._vouched(*self._density(y, tolerance, rng, progress, floor=FLOOR))
        require(np.ravel(log) < 709, np.shape(log), "the density overflows float64; use logpdf")
        return precision.as_result(np.asarray(np.exp(log)))

    def most_probable_path(self, y: Any) -> MostProbablePath:
        """Return the paths from the mean to points y that minimise the energy ∫|u⁻¹x′|²dt.

        The frame u is parallel, and its end is free (Grong and Sommer 2022). The energy is right to
        1e-9 (estimated, relative). Distant points are reached by continuation, and several
        independent starts must lead to their paths while further ones find none better. It raises
        `NotConverged` if they do not, and `NotUnique` if paths tie.

        >>> from symgeo import Sphere
        >>> law = AnisotropicNormal(Sphere(3), [0, 0, 1], [[0.6, 0], [0, 0.25], [0, 0]])
        >>> path = law.most_probable_path([0.6, 0.48, 0.64])
        >>> round(path.energy, 7), path.points.shape
        (6.0231435, (65, 3))
        """
        return MostProbablePath(self, *self._targets(y, "most probable path"))


def rough_log_density(law: AnisotropicNormal, points: Array, floor: float) -> Array:
    """Return the log-density to about 1, as a picture needs it, with no care below ``floor``."""
    return law._density(points, tolerance=1, rng=0, progress=None, floor=floor)[0].log
