"""`FrameBundle`: lifts, developments and anti-developments of paths."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from symgeo._core import (
    Array,
    Numbers,
    Seed,
    Shape,
    Size,
    broadcast,
    chunks,
    precision,
    require_size,
    sampling,
    stored_in,
)
from symgeo.errors import LimitExceeded, SymgeoError, require, whole_number, within_memory
from symgeo.frames.bundle_formulas import BundleFormulas
from symgeo.manifolds import Roller, ScaledManifold, fastest_roller, indices

MAX_TURN = 1e3
"""The limit on κ²·tr Σ for a diffusion. By then any compact manifold is long since covered."""


@stored_in("symgeo.frames")
class Development(NamedTuple):
    """Horizontal paths in the frame bundle: points, with frames that move in parallel.

    Attributes
    ----------
    points : ndarray, shape (..., times, *M.shape)
        The points.
    frames : ndarray, shape (..., times, *M.shape, rank)
        The frame at each point.
    """

    points: Array
    frames: Array


@stored_in("symgeo.frames")
class FrameBundle(BundleFormulas):
    """The bundle of frames of a manifold, with its Levi-Civita connection (Sommer 2016, §2).

    A frame is an array of shape (..., *M.shape, rank), whose last axis lists 1 to ``M.dim`` tangent
    vectors. The methods work on orbits and embedded manifolds, in ambient coordinates, and their
    batch axes lead and broadcast.

    The properties are exact Formulas in a chart. There the bundle has the coordinates xⁱ and then
    uᵏₐ, the k-th component of the a-th vector, row by row. Their momenta are ξᵢ and ηₖᵃ.

    Parameters
    ----------
    M : Manifold or Metric
        The base. A `Metric` has only the Formulas, which need a dimension of at most 8.
    chart : Embedded or Metric, optional
        The chart of the Formulas. By default it is M's own, or on an orbit angles about
        the base point.
    rank : int, optional
        The number of vectors in the frames of the Formulas, by default ``M.dim``.

    Raises
    ------
    SymgeoError
        If M is no manifold, or the rank exceeds its dimension.

    Examples
    --------
    >>> bundle = FrameBundle(sg.Sphere(3), rank=1)
    >>> bundle.embedding
    [cos(q₁)·cos(q₂), -sin(q₁)·cos(q₂), -sin(q₂)]
    >>> bundle.horizontal
    [[u₁₁], [u₂₁], [2·u₁₁·u₂₁·sin(q₂)/cos(q₂)], [-u₁₁²·sin(q₂)·cos(q₂)]]
    """

    @cached_property
    def _scaled(self) -> ScaledManifold:
        return ScaledManifold(self.manifold)

    @within_memory
    def develop(self, p: Numbers, frame: Numbers, driving: Numbers) -> Development:
        """Roll the manifold along a polygon in a flat space, and return the path that it traces.

        The development solves x′ = u·s′ with the frame u parallel (Sommer 2016, §2.2). Each side
        of the polygon s becomes a geodesic, so the result is exact to the rounding of ``M.exp`` and
        ``M.transport``.

        Parameters
        ----------
        p : array_like, shape (..., *M.shape)
            The first point.
        frame : array_like, shape (..., *M.shape, rank)
            Tangent vectors at p.
        driving : array_like, shape (..., times, rank)
            The corners of the polygon. Only their differences matter.

        Returns
        -------
        Development
            The ``points`` and ``frames`` at the corners.

        Raises
        ------
        SymgeoError
            If p is not on M, the frame is not tangent, or the path passes a boundary.
        LimitExceeded
            If a side is too long to follow, or the result too large.

        Examples
        --------
        >>> from symgeo.frames import FrameBundle
        >>> corners = np.pi / 2 * np.array([[0, 0], [1, 0], [1, 1]])
        >>> path = FrameBundle(sg.Sphere(3)).develop([0, 0, 1], np.eye(3, 2), corners)
        >>> path.points.round(12) + 0
        array([[0., 0., 1.],
               [1., 0., 0.],
               [0., 1., 0.]])
        """
        scaled = self._scaled
        x, frames, starts = scaled.read_frame(scaled.backend.read_points(p, "p"), frame)
        corners = precision.read(driving, "driving")
        rank, times = len(frames), corners.shape[-2] if corners.ndim > 1 else 0
        if corners.dtype != float or not times or corners.shape[-1] != rank:
            raise SymgeoError(
                f"driving must be real and have shape (..., times, {rank}), with a column "
                f"for each vector of the frame and at least one time, not {corners.shape}",
                argument="driving",
            )
        message = "driving holds NaN or infinity"
        require(np.isfinite(corners), corners.shape, message, argument="driving")
        sides = np.diff(corners, axis=-2).reshape(math.prod(corners.shape[:-2]), times - 1, rank)
        paths = (np.arange(x.shape[1]), starts), (sides, corners.shape[:-2])
        (index, sides), batch = broadcast(*paths)
        with np.errstate(all="ignore"):
            lengths = np.linalg.norm(np.einsum("ntr,rin->nti", sides, frames[..., index]), axis=2)
        limit = scaled.model.geodesics.max_turn if scaled.curved else 1e150
        message = f"a step of driving is longer than {limit * scaled.unit:.3g}, the limit"
        require(lengths <= limit, (*batch, times - 1), message, LimitExceeded, "driving")
        return self._roll(x, frames, index, batch, times - 1, lambda part, k: sides[part, k].T)

    @within_memory
    def stochastic_develop(
        self, p: Numbers, frame: Numbers, size: Size = None, *, steps: int = 100, rng: Seed = None
    ) -> Development:
        """Develop Brownian paths over unit time.

        This is the Stratonovich equation dU = Σ Hᵢ(U)∘dWⁱ (Sommer 2016, §2.2). The bias in means is
        about (κ²·tr Σ)²/(12·steps), for Σ = frame·frameᵀ and M's bound κ on its curvature. For end
        points alone, `AnisotropicNormal.rvs` is more accurate and keeps no path.

        Parameters
        ----------
        p : array_like, shape (..., *M.shape)
            The first point.
        frame : array_like, shape (..., *M.shape, rank)
            Tangent vectors at p.
        size : int or tuple of int, optional
            The batch shape of the paths from each start. By default there is one.
        steps : int, default 100
            The sides of the polygon that stands for each Brownian path.
        rng : Generator or int, optional
            The source of randomness.

        Returns
        -------
        Development
            Its ``points`` have shape (*size, ..., steps + 1, *M.shape), and its ``frames`` one more
            axis, of the rank.

        Raises
        ------
        SymgeoError
            If p is not on M, the frame is not tangent, or a path passes a boundary.
        LimitExceeded
            If κ²·tr Σ exceeds 1000, or the result is too large.

        Examples
        --------
        >>> from symgeo.frames import FrameBundle
        >>> paths = FrameBundle(sg.Sphere(3)).stochastic_develop([0, 0, 1], np.eye(3, 2), 5, rng=0)
        >>> paths.points.shape, paths.frames.shape
        ((5, 101, 3), (5, 101, 3, 2))
        """
        x, frames, starts = self._scaled.read_frame(self._scaled.backend.read_points(p, "p"), frame)
        count, batch, rng = sampling(size, rng, frames.size)
        steps = whole_number(steps, "steps", 10**7)
        require_samplable(self._scaled, frames)
        require_size((count, steps), frames.size, "the size of the paths")

        def noise(part: slice, _: int) -> Array:
            sides = rng.standard_normal((len(frames), part.stop - part.start))
            sides *= steps**-0.5
            return sides

        index = np.tile(np.arange(x.shape[1]), count)
        return self._roll(x, frames, index, batch + starts, steps, noise, exact=False)

    def _roll(
        self,
        x: Array,
        frames: Array,
        index: Array,
        batch: Shape,
        steps: int,
        side: Callable[[slice, int], Array],
        exact: bool = True,
    ) -> Development:
        """Roll paths from the starts that ``index`` names, and record every corner."""
        scaled, shape = self._scaled, (steps + 1, len(frames) + 1, len(x), len(index))
        require_size(batch, math.prod(shape[:3]), "the size of the paths")
        record = np.empty(shape)
        roller: Roller | None = None
        with np.errstate(invalid="ignore"):
            for part in chunks(len(index), shape[1] * shape[2]):
                if x.shape[1] > 1:
                    own = index[part]
                    roller = fastest_roller(scaled, x[:, own], frames[..., own], exact=True)
                roller = roller or fastest_roller(scaled, x, frames, exact)
                roller.walk(record[..., part], partial(side, part))
        require_inside(record[-1, 0], batch)
        points = scaled.write(record[:, 0], batch)
        return Development(points, scaled.write_frames(record[:, 1:], batch))

    @within_memory
    def lift(self, path: Numbers, frame: Numbers) -> Array:
        """Return the horizontal lift of a path: its first frame, carried along it in parallel.

        The points are joined by shortest geodesics, for which the result is exact to rounding. On a
        smooth curve the error is of second order in the spacing.

        Parameters
        ----------
        path : array_like, shape (..., times, *M.shape)
            The points, in order.
        frame : array_like, shape (..., *M.shape, rank)
            Tangent vectors at the first point.

        Returns
        -------
        ndarray, shape (..., times, *M.shape, rank)
            The frame at each point.

        Raises
        ------
        SymgeoError
            If the path is not on one component of M, or the frame is not tangent.
        NotUnique
            If two successive points have several shortest geodesics.

        Examples
        --------
        Round an octant of the sphere, the frame turns by the area, π/2:

        >>> from symgeo.frames import FrameBundle
        >>> octant = [[0, 0, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
        >>> FrameBundle(sg.Sphere(3)).lift(octant, [[1], [0], [0]])[-1].round(12) + 0
        array([[0.],
               [1.],
               [0.]])
        """
        frames, _, batch = self._lift(path, frame)
        return self._scaled.write_frames(frames, batch)

    @within_memory
    def antidevelop(self, path: Numbers, frame: Numbers) -> Array:
        """Return the polygon in a flat space that starts at zero and develops into a path.

        It solves s′ = u⁻¹x′ along the horizontal lift u (Sommer 2016, §2.2).
        The points are joined by shortest geodesics, for which the result is exact to rounding. On a
        smooth curve the error is of second order in the spacing.

        Parameters
        ----------
        path : array_like, shape (..., times, *M.shape)
            The points, in order.
        frame : array_like, shape (..., *M.shape, rank)
            Tangent vectors at the first point.

        Returns
        -------
        ndarray, shape (..., times, rank)
            The corners of the polygon.

        Raises
        ------
        SymgeoError
            If the path is not on one component of M, or the frame is not tangent, is singular, or
            does not span every step.
        NotUnique
            If two successive points have several shortest geodesics.

        Examples
        --------
        >>> from symgeo.frames import FrameBundle
        >>> FrameBundle(sg.Sphere(3)).antidevelop([[0, 0, 1], [1, 0, 0], [0, 1, 0]], np.eye(3, 2))
        array([[0.        , 0.        ],
               [1.57079633, 0.        ],
               [1.57079633, 1.57079633]])
        """
        frames, steps, batch = self._lift(path, frame)
        left, sigma, _ = np.linalg.svd(frames[0].transpose(2, 0, 1), full_matrices=False)
        regular = sigma[:, -1] > 1e-12 * sigma[:, 0]
        message = "frame is singular: its vectors are not independent"
        require(regular, batch, message, argument="frame")
        # The combinations of the frame's vectors that are orthonormal.
        whiten = (left / sigma[:, None]).transpose(2, 1, 0)
        axes = np.einsum("abn,tbin->aitn", whiten, frames[:-1])
        along = np.einsum("aitn,tin->atn", axes, steps)
        outside = np.linalg.norm(steps.swapaxes(0, 1) - indices.combine(axes, along), axis=0).T
        tolerance = self._scaled.backend.tolerance() / self._scaled.unit
        allowed = tolerance * (1 + np.linalg.norm(along, axis=0).T)
        message = "a step of path leaves the span of the frame, so nothing develops into it"
        require(outside <= allowed, (*batch, len(steps)), message, argument="path")
        sides = np.einsum("abn,atn->ntb", whiten, along)
        corners = np.cumsum(np.pad(sides, [(0, 0), (1, 0), (0, 0)]), axis=1)
        return corners.reshape(*batch, *corners.shape[1:])

    def _lift(self, path: Numbers, frame: Numbers) -> tuple[Array, Array, Shape]:
        """Return the frames, (times, rank, D, paths), the steps between them, and the batch."""
        scaled = self._scaled
        points, shape = scaled.backend.read_points(path, "path")
        if not shape or not shape[-1]:
            reason = "path must have an axis of times, with at least one point on it"
            raise SymgeoError(reason, argument="path")
        points = points.reshape(-1, shape[-1], *points.shape[1:])
        _, first, batch = scaled.read_frame((points[:, 0], shape[:-1]), frame)
        points = broadcast((points, shape[:-1]), (first.T, batch))[0][0]
        starts = points[:, :-1].reshape(-1, *points.shape[2:])
        steps, (count, times) = starts, points.shape[:2]
        if len(starts):
            ends = points[:, 1:].reshape(starts.shape)
            steps, _, outcome = scaled.model.geodesics.shortest(starts, ends)
            subject = "the shortest geodesic from a point of path to the next"
            scaled.backend.require_found(outcome, (*batch, times - 1), subject, argument="path")
        frames, size = [first], first.shape[1]
        if times > 2 and 0 < count * size * size < 2000:
            # Few paths would be carried one step at a time. All steps' transports are one batch.
            units = np.broadcast_to(np.eye(size)[..., None], (size, size, len(starts)))
            maps = scaled.transport(starts, steps, scaled.tangent(scaled.columns(starts), units))
            for transport in np.moveaxis(maps.reshape(size, size, count, -1), -1, 0):
                frames.append(indices.matmul(frames[-1], transport))
        for k in range(len(frames) - 1, times - 1):
            moves = starts[k :: times - 1], steps[k :: times - 1]
            frames.append(scaled.transport(*moves, frames[-1]) if count else first)
        steps = scaled.columns(steps).reshape(size, count, times - 1).transpose(2, 0, 1)
        return np.stack(frames), steps, batch


def require_samplable(scaled: ScaledManifold, frames: Array) -> float:
    """Return κ²·tr Σ, the square of the angle through which a path turns, or raise."""
    with np.errstate(over="ignore"):
        turn = float((frames**2).sum(axis=(0, 1)).max(initial=0)) if scaled.curved else 0.0
    if turn > MAX_TURN:
        raise LimitExceeded(
            f"frame is too long: its norm is past the limit of {MAX_TURN**0.5 * scaled.unit:.3g} "
            f"for a diffusion on {scaled.manifold!r}",
            argument="frame",
        )
    return turn


def require_inside(x: Array, batch: Shape) -> None:
    """Raise unless all paths have stayed on the manifold."""
    require(np.isfinite(x).all(axis=0), batch, "a path leaves the manifold through its boundary")
