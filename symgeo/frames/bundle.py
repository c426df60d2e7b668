"""`FrameBundle`: lifts, developments and anti-developments of paths."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from symgeo._core import (
    MAX_ENTRIES,
    Array,
    Seed,
    Shape,
    Size,
    broadcast,
    chunks,
    precision,
    sampling,
    stored_in,
)
from symgeo.errors import SymgeoError, require, whole_number, within_memory
from symgeo.frames.bundle_formulas import BundleFormulas
from symgeo.manifolds import Ambient, Roller, carry, combine, product, roller, square

MAX_TURN = 1e3
"""The limit on κ²·tr Σ for a diffusion. By then any compact manifold is long since covered."""


@stored_in("symgeo.frames")
class Development(NamedTuple):
    """Horizontal paths in the frame bundle."""

    points: Array
    """The points, of shape (..., times, *M.shape)."""
    frames: Array
    """The frames, of shape (..., times, *M.shape, rank)."""


@stored_in("symgeo.frames")
class FrameBundle(BundleFormulas):
    """The bundle of frames of a manifold, with its Levi-Civita connection (Sommer 2016, §2).

    A frame is an array of shape (..., *M.shape, rank), whose last axis lists 1 to ``M.dim`` tangent
    vectors. The methods work on orbits and embedded manifolds, in ambient coordinates, and their
    batch axes lead and broadcast.

    The Formulas are for frames of ``rank`` vectors, by default ``M.dim``, in a chart: M's own, or
    the `Embedded` or `Metric` given as ``chart``, or on an orbit angles about the base point.

    >>> from symgeo import Sphere
    >>> bundle = FrameBundle(Sphere(3), rank=1)
    >>> bundle.embedding
    [cos(q₁)·cos(q₂), -sin(q₁)·cos(q₂), -sin(q₂)]
    >>> bundle.horizontal
    [[u₁₁], [u₂₁], [2·u₁₁·u₂₁·sin(q₂)/cos(q₂)], [-u₁₁²·sin(q₂)·cos(q₂)]]
    """

    @cached_property
    def _ambient(self) -> Ambient:
        return Ambient(self.manifold)

    @within_memory
    def develop(self, p: Any, frame: Any, driving: Any) -> Development:
        """Roll the manifold along a polygon in ℝʳ, from the point p with a frame of rank r.

        The development solves x′ = u·s′ with the frame u parallel (Sommer 2016, §2.2). Each side
        of the polygon becomes a geodesic, so the result is exact to the rounding of ``M.exp`` and
        ``M.transport``. ``driving`` holds the corners s, of shape (..., times, r); only their
        differences matter.

        >>> from symgeo import Sphere
        >>> corners = np.pi / 2 * np.array([[0, 0], [1, 0], [1, 1]])
        >>> path = FrameBundle(Sphere(3)).develop([0, 0, 1], np.eye(3, 2), corners)
        >>> path.points.round(12) + 0
        array([[0., 0., 1.],
               [1., 0., 0.],
               [0., 1., 0.]])
        """
        ambient = self._ambient
        x, frames, starts = ambient.read_frame(self.manifold.backend.read_points(p, "p"), frame)
        corners = precision.read(driving, "driving")
        if (
            corners.dtype != float
            or corners.shape[-1:] != (len(frames),)
            or not all(corners.shape[-2:-1] or [0])
        ):
            raise SymgeoError(
                f"driving must be real and have shape (..., times, {len(frames)}), with a column "
                f"for each vector of the frame and at least one time, not {corners.shape}"
            )
        require(np.isfinite(corners), corners.shape, "driving holds NaN or infinity")
        sides = np.diff(corners, axis=-2).reshape(
            math.prod(corners.shape[:-2]), *(corners.shape[-2] - 1, len(frames))
        )
        (index, sides), batch = broadcast(
            (np.arange(x.shape[1]), starts), (sides, corners.shape[:-2])
        )
        with np.errstate(all="ignore"):
            lengths = np.linalg.norm(np.einsum("ntr,rin->nti", sides, frames[..., index]), axis=2)
        limit = ambient.model.geodesics.max_turn if ambient.bends else 1e150
        message = f"a step of driving is longer than {limit * ambient.unit:.3g}, the limit"
        require(lengths <= limit, (*batch, sides.shape[1]), message)
        return self._roll(x, frames, index, batch, sides.shape[1], lambda part, k: sides[part, k].T)

    @within_memory
    def stochastic_develop(
        self, p: Any, frame: Any, size: Size = None, *, steps: int = 100, rng: Seed = None
    ) -> Development:
        """Develop Brownian paths over unit time, each as a polygon of ``steps`` sides.

        This is the Stratonovich equation dU = Σ Hᵢ(U)∘dWⁱ (Sommer 2016, §2.2), with a bias of
        about (κ²·tr Σ)²/(12·steps) in means. The paths have the batch shape (*size, ...), where
        the dots are the batch of p and the frame. For end points alone, `AnisotropicNormal.rvs`
        is more accurate and keeps no path.

        >>> from symgeo import Sphere
        >>> paths = FrameBundle(Sphere(3)).stochastic_develop([0, 0, 1], np.eye(3, 2), 5, rng=0)
        >>> paths.points.shape, paths.frames.shape
        ((5, 101, 3), (5, 101, 3, 2))
        """
        x, frames, starts = self._ambient.read_frame(
            self.manifold.backend.read_points(p, "p"), frame
        )
        count, batch, rng = sampling(size, rng, frames.size)
        steps = whole_number(steps, "steps", 10**7)
        require_samplable(self._ambient, frames)
        self._limit(count * frames.size * steps)

        def noise(part: slice, _: int) -> Array:
            sides = rng.standard_normal((len(frames), part.stop - part.start))
            sides *= steps**-0.5
            return sides

        index = np.tile(np.arange(x.shape[1]), count)
        return self._roll(x, frames, index, batch + starts, steps, noise, exact=False)

    @staticmethod
    def _limit(entries: int) -> None:
        if entries > MAX_ENTRIES:
            raise SymgeoError(f"the paths are past the limit of {MAX_ENTRIES} real entries")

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
        ambient, shape = self._ambient, (steps + 1, len(frames) + 1, len(x), len(index))
        self._limit(math.prod(shape))
        record = np.empty(shape)
        walker: Roller | None = None
        with np.errstate(invalid="ignore"):
            for part in chunks(len(index), shape[1] * shape[2]):
                if x.shape[1] > 1:
                    walker = roller(ambient, x[:, index[part]], frames[..., index[part]], True)
                walker = walker or roller(ambient, x, frames, exact)
                walker.walk(record[..., part], partial(side, part))
        require_inside(record[-1, 0], batch)
        return self._publish(record[:, 0], record[:, 1:], batch)

    def _publish(self, x: Array, frames: Array, batch: Shape) -> Development:
        ambient = self._ambient
        return Development(ambient.publish(x, batch), ambient.publish_frames(frames, batch))

    @within_memory
    def lift(self, path: Any, frame: Any) -> Array:
        """Return the horizontal lift of a path: its first frame, carried along it in parallel.

        ``path`` has shape (..., times, *M.shape), and its points are joined by shortest geodesics,
        for which the result is exact to rounding. On a smooth curve the error is of second order in
        the spacing. The frames have shape (..., times, *M.shape, rank).

        Round an octant of the sphere, the frame turns by the area, π/2:

        >>> from symgeo import Sphere
        >>> octant = [[0, 0, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
        >>> FrameBundle(Sphere(3)).lift(octant, [[1], [0], [0]])[-1].round(12) + 0
        array([[0.],
               [1.],
               [0.]])
        """
        frames, _, batch = self._lift(path, frame)
        return self._ambient.publish_frames(frames, batch)

    @within_memory
    def antidevelop(self, path: Any, frame: Any) -> Array:
        """Return the polygon in ℝʳ that starts at zero and develops into the path.

        It solves s′ = u⁻¹x′ along the lift u (Sommer 2016, §2.2), with the shapes and accuracy of
        `lift`, and has shape (..., times, rank). A frame of lower rank must span every step.

        >>> from symgeo import Sphere
        >>> FrameBundle(Sphere(3)).antidevelop([[0, 0, 1], [1, 0, 0], [0, 1, 0]], np.eye(3, 2))
        array([[0.        , 0.        ],
               [1.57079633, 0.        ],
               [1.57079633, 1.57079633]])
        """
        frames, steps, batch = self._lift(path, frame)
        left, sigma, _ = np.linalg.svd(frames[0].transpose(2, 0, 1), full_matrices=False)
        regular = sigma[:, -1] > 1e-12 * sigma[:, 0]
        require(regular, batch, "frame is singular: its vectors are not independent")
        whiten = (left / sigma[:, None]).transpose(2, 1, 0)
        axes = np.einsum("abn,tbin->aitn", whiten, frames[:-1])
        along = np.einsum("aitn,tin->atn", axes, steps)
        outside = np.sqrt(square(steps.swapaxes(0, 1) - combine(axes, along))).T
        allowed = (
            self.manifold.backend.tolerance() / self._ambient.unit * (1 + np.sqrt(square(along)).T)
        )
        message = "a step of path leaves the span of the frame, so nothing develops into it"
        require(outside <= allowed, (*batch, len(steps)), message)
        sides = np.einsum("abn,atn->ntb", whiten, along)
        corners = np.cumsum(np.pad(sides, [(0, 0), (1, 0), (0, 0)]), axis=1)
        return corners.reshape(*batch, *corners.shape[1:])

    def _lift(self, path: Any, frame: Any) -> tuple[Array, Array, Shape]:
        """Return the frames, (times, rank, D, paths), the steps between them, and the batch."""
        ambient = self._ambient
        points, shape = self.manifold.backend.read_points(path, "path")
        if not shape or not shape[-1]:
            raise SymgeoError("path must have an axis of times, with at least one point on it")
        points = points.reshape(-1, shape[-1], *points.shape[1:])
        _, first, batch = ambient.read_frame((points[:, 0], shape[:-1]), frame)
        points = broadcast((points, shape[:-1]), (first.T, batch))[0][0]
        starts = points[:, :-1].reshape(-1, *points.shape[2:])
        steps, (count, times) = starts, points.shape[:2]
        if len(starts):
            steps, _, outcome = ambient.model.geodesics.shortest(
                starts, points[:, 1:].reshape(starts.shape)
            )
            subject = "the shortest geodesic from a point of path to the next"
            self.manifold.backend.require_found(outcome, (*batch, times - 1), subject)
        frames, size = [first], first.shape[1]
        if times > 2 and 0 < count * size * size < 2000:
            # Few paths would be carried one step at a time. All steps' transports are one batch.
            units = np.broadcast_to(np.eye(size)[..., None], (size, size, len(starts)))
            maps = carry(ambient, starts, steps, ambient.tangent(ambient.vectors(starts), units))
            for transport in np.moveaxis(maps.reshape(size, size, count, -1), -1, 0):
                frames.append(product(frames[-1], transport))
        for k in range(len(frames) - 1, times - 1):
            moves = starts[k :: times - 1], steps[k :: times - 1]
            frames.append(carry(ambient, *moves, frames[-1]) if count else first)
        steps = ambient.vectors(steps).reshape(size, count, times - 1).transpose(2, 0, 1)
        return np.stack(frames), steps, batch


def require_samplable(ambient: Ambient, frames: Array) -> float:
    """Return κ²·tr Σ, the square of the angle through which a path turns, or raise."""
    with np.errstate(over="ignore"):
        turn = float((frames**2).sum(axis=(0, 1)).max(initial=0)) if ambient.bends else 0.0
    if turn > MAX_TURN:
        raise SymgeoError(
            f"frame is too long: its norm is past the limit of {MAX_TURN**0.5 * ambient.unit:.3g} "
            f"for a diffusion on {ambient.manifold!r}"
        )
    return turn


def require_inside(x: Array, batch: Shape) -> None:
    """Raise unless all paths have stayed on the manifold."""
    require(np.isfinite(x).all(axis=0), batch, "a path leaves the manifold through its boundary")
