"""Finding the coordinates of ambient points, and the geometry there."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from symgeo._core import Array, Context, Space, chunks, precision, to_float64
from symgeo._solvers import Outcome
from symgeo.errors import SymgeoError
from symgeo.manifolds import indices
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame
from symgeo.manifolds.charts.numeric.local_projection import ARRIVED, LOST, Projection
from symgeo.manifolds.charts.numeric.records import joined
from symgeo.manifolds.charts.numeric.sampled_chart import SampledChart
from symgeo.manifolds.indices import combine, norm2
from symgeo.manifolds.model import ArrayGeometry, Model

BLOCK = 8192
"""The points that are projected, or drawn, at once."""


class ChartGeometry(ArrayGeometry):
    """The geometry in a `ChartFrame`. Vectors may have further axes before that of the items."""

    def __init__(self, space: Space, frame: ChartFrame) -> None:
        self.space, self.frame, self.point = space, frame, space.from_reals(frame.x.T.copy())

    def _parts(self, z: Array) -> Array:
        flat = z.reshape(*z.shape[:-2], -1)
        return np.einsum("atn,...nt->...an", self.frame.axes, flat)

    def _shaped(self, flat: Array) -> Array:
        return flat.reshape(*flat.shape[:-1], *self.point.shape[1:])

    def _vector(self, parts: Array) -> Array:
        return self._shaped(np.einsum("atn,...an->...nt", self.frame.axes, parts))

    def _bent(self, u: Array) -> Array:
        return np.einsum("abtn,...bn->...atn", self.frame.form, self._parts(u))

    def tangent(self, z: Array) -> Array:
        return self._vector(self._parts(z))

    def second_fundamental_form(self, u: Array, v: Array) -> Array:
        return self._shaped(np.einsum("...atn,...an->...nt", self._bent(u), self._parts(v)))

    def shape_operator(self, normal: Array, u: Array) -> Array:
        flat = normal.reshape(*normal.shape[:-2], -1)
        return self._vector(np.einsum("...atn,...nt->...an", self._bent(u), flat))

    def second_fundamental_form_norm2(self) -> Array:
        return indices.second_norm2(None, self.frame.form)

    def scalar_curvature(self) -> Array:
        return indices.gauss(None, self.frame.form)

    @property
    def axes(self) -> Array:
        return self._shaped(self.frame.axes.transpose(0, 2, 1))


class ChartPoints(Model):
    """Points are ambient. Their coordinates are found when they are needed."""

    def __init__(self, space: Space, sampled: SampledChart, ctx: Context) -> None:
        self.sampled, self.chart, self.space = sampled, sampled.chart, space
        low, high = self.chart.ranges(ctx)
        super().__init__(space, self.batch(self.chart.embedding((low + high) / 2)[0]))
        self.size, self.max_curvature, self.plain = self.chart.size, sampled.max_curvature, None
        self._recent: Projection | None = None
        if sampled.reach < 1e-6 / sampled.max_curvature:
            raise SymgeoError(
                "the manifold crosses itself, so an ambient point does not name a place on it; "
                "its scalar Formulas still take the coordinates by name"
            )

    @property
    def reach(self) -> float:
        return self.sampled.reach

    def columns(self, x: Array) -> Array:
        """Return a batch with its items along the last axis."""
        return np.ascontiguousarray(x.reshape(len(x), -1).T)

    def batch(self, columns: Array) -> Array:
        """Return columns of real coordinates as a batch of matrices."""
        return np.ascontiguousarray(columns.T).reshape(-1, *self.space.sizes)

    def locate(self, x: Array) -> tuple[Projection, Array]:
        """Return the points nearest to columns x, in their precision, and the outcomes."""
        blocks = (to_float64(x[:, block]) for block in chunks(x.shape[1], 1, BLOCK))
        parts, outcomes = zip(*map(self.sampled.nearest, blocks), strict=True)
        found, outcome = joined(parts), np.concatenate(outcomes)
        if x.dtype == object:
            found = self.sampled.project_locally(x, 50, precision.constant(found.u, x))
            outcome[found.status == LOST] = Outcome.UNKNOWN
        return found, outcome

    def follow(self, frame: ChartFrame, x: Array, leverage: float) -> tuple[ChartFrame, Array]:
        """Move frames most of the way to the points nearest to x. Say which x lie over those.

        One step of Newton's method serves, unless it gains less than a digit.
        """
        slope = frame.along(x - frame.x)
        move = combine(frame.mixing, slope)
        u = self.chart.inside(frame.u + np.clip(move, -self.chart.stride, self.chart.stride))
        frame = ChartFrame(self.chart, u, order=2)
        before, after = (to_float64(abs(z)).max(axis=0) for z in (slope, frame.along(x - frame.x)))
        inside = after <= before / 10 + 8 * self.epsilon * self.chart.size_at(x)
        if not (slow := ~inside).any():
            return frame.sharpen(leverage), inside
        found = self.sampled.project_locally(x[:, slow], 8, u[:, slow])
        if (astray := (found.status != ARRIVED) & ~self.sampled.on_boundary(found.u)).any():
            found.put(astray, self.locate(x[:, slow][:, astray])[0])
        u[:, slow], inside[slow] = found.u, found.status == ARRIVED
        return ChartFrame(self.chart, u, order=2).sharpen(leverage), inside

    def track(
        self, x: Array, near: ChartFrame | None, tolerance: float
    ) -> tuple[ChartFrame, Array]:
        """Return the frames at the points nearest to columns x, to ``tolerance``/κ, in float64.

        ``near`` holds frames close by, or is None. Also say which x lie over the manifold. This is
        Newton's method with none of the guards of `project_locally`, which is four times as slow
        and gets only what this does not settle.
        """
        chart, pending = self.chart, np.arange(x.shape[1])
        frame = near or ChartFrame(chart, self.sampled.seeds(x), order=2)
        u, target, inside = frame.u.copy(), x, np.array(np.isfinite(x).all(axis=0))
        for count in range(8):
            gap = target - frame.x
            bend = np.einsum("abtn,tn->abn", frame.form, gap).clip(-0.6, 0.6)
            step = _solve(np.eye(chart.dim)[..., None] - bend, frame.along(gap))
            move = combine(frame.mixing, step)
            turn = abs(move / chart.stride).max(axis=0)
            moved = frame.u + move
            done = norm2(step) * turn**2 < (tolerance / self.max_curvature) ** 2
            astray = ~((turn < 2) & (norm2(gap) < self.reach**2))
            astray |= chart.outside(moved)
            astray &= ~(done & (turn < 2))
            if astray.any():
                if count > 1:
                    inside[pending[astray]], done = False, done | astray
                    moved[:, astray] = frame.u[:, astray]
                else:
                    moved[:, astray] = self.sampled.seeds(target[:, astray])
            u[:, pending] = moved
            left = np.flatnonzero(~done)
            pending, target = pending[left], target.take(left, axis=1)
            if not len(left):
                break
            frame = ChartFrame(chart, moved.take(left, axis=1), order=2)
        inside[pending] = False
        if len(lost := np.flatnonzero(~inside & np.isfinite(x).all(axis=0))):
            found = self.sampled.project_locally(x[:, lost], 12)
            u[:, lost], inside[lost] = found.u, found.status == ARRIVED
        return ChartFrame(chart, chart.inside(u), order=2).sharpen(1e-11 / tolerance), inside

    def nearest(self, x: Array) -> tuple[Array, Array]:
        if not len(x):
            return x, np.ones(0, dtype=bool)
        found, outcome = self.locate(self.columns(x))
        self._recent = found
        return self.batch(found.x), outcome

    def coordinates(self, p: Array) -> Array:
        """Return the coordinates of points, as columns."""
        return self.at(p).frame.u

    def at(self, p: Array) -> ChartGeometry:
        x, found = self.columns(p), self._recent
        if found is None or not np.array_equal(found.x, x):
            found = self.locate(x)[0]
        return ChartGeometry(self.space, ChartFrame(self.chart, found.u).sharpen())

    def toward(self, p: Array, x: Array) -> Array:
        return self.batch(self.sampled.project_locally(self.columns(x), 5).x)

    @cached_property
    def _volumes(self) -> tuple[float, float]:
        """The mean of the volume element over the box, and a bound on it."""
        sampled = self.sampled
        mean = np.average(sampled.samples.volume, weights=sampled.mesh.cells.width.prod(axis=0))
        densest = 1.05 * sampled.greatest(lambda frame: frame.volume, sampled.samples.volume)
        if not densest < 1e3 * mean:
            raise SymgeoError("the volume element is unbounded or too uneven to draw points from")
        return mean, densest

    def random(self, count: int, rng: np.random.Generator) -> Array:
        chart, kept, missing = self.chart, [self.base[:0]], count
        mean, densest = self._volumes
        while missing > 0:
            tries = min(int(1.2 * missing / (mean / densest)) + 16, BLOCK)
            frame = ChartFrame(chart, chart.low + chart.width * rng.random((chart.dim, tries)))
            accepted = rng.random(tries) * densest < frame.volume
            kept.append(self.batch(frame.x[:, accepted][:, :missing]))
            missing -= len(kept[-1])
        return np.concatenate(kept)


def _solve(matrix: Array, load: Array) -> Array:
    """Solve small systems near the identity by Gauss–Jordan, which along a batch beats LAPACK."""
    for a in range(len(load)):
        factors = matrix[:, a] / matrix[a, a]
        factors[a] = 0
        load, matrix = load - factors * load[a], matrix - factors[:, None] * matrix[a]
    return load / np.einsum("aan->an", matrix)
