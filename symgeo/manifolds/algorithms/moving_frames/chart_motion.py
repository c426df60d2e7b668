"""The motion of a frame on a parametrised manifold, in ambient coordinates."""

from __future__ import annotations

from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from symgeo._core import Array
from symgeo.manifolds.algorithms.moving_frames.motion import Motion, orthonormal, product
from symgeo.manifolds.algorithms.moving_frames.real_vectors import Ambient, combine, components
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame
from symgeo.manifolds.curvature import Geometry


class _Framed(Geometry):
    """The geometry of vectors that are given by their components, with the items last."""

    def __init__(self, form: Array) -> None:
        self.form = form

    def inner(self, y: Array, z: Array) -> Array:
        return np.einsum("...tn,...tn->...n", y, z)

    def tangent(self, z: Array) -> Array:
        return z

    def second_fundamental_form(self, u: Array, v: Array) -> Array:
        return np.einsum("abtn,...an,...bn->...tn", self.form, u, v)

    def shape_operator(self, normal: Array, u: Array) -> Array:
        return np.einsum("abtn,...tn,...bn->...an", self.form, normal, u)

    def trace(self, quadratic: Any) -> Any:
        return sum(map(quadratic, np.eye(len(self.form))[..., None]))


@lru_cache(maxsize=8)
def _stiffness(model: Any) -> float:
    """Return the root of the largest curvature between two axes of the chart, over its grid."""
    geometry = _Framed(model.sampled.samples.form / model.max_curvature)
    pairs = combinations(np.eye(model.chart.dim)[..., None], 2)
    return max((abs(geometry.sectional_numerator(*pair)).max() for pair in pairs), default=0) ** 0.5


class ChartMotion(Motion):
    """The state is the point x and the frame f, and a parallel vector obeys f′ = B(x′, f).

    This is regular at the chart's poles and seams. An item that passes a boundary becomes NaN.
    """

    rate, homogeneous = 1.0, False

    def __init__(self, ambient: Ambient, x: Array, frame: Array, tolerance: float) -> None:
        self.model: Any = ambient.model
        self.unit, self.tolerance, self.x = ambient.unit, tolerance, x[:, None]
        self.origin, self.shape = np.vstack([x, frame]).ravel(), (len(frame) + 1, len(x), -1)
        self.stiffness = _stiffness(self.model)
        self.home: ChartFrame = self.model.at(ambient.batch(self.x)).frame
        self.recent: dict[int, ChartFrame] = {}
        """By the length of a batch, where it last was. That is where the next search starts."""
        self.settled = self.x, self.home

    def start(self, count: int) -> Array:
        # Results must not depend on earlier calls, even in their last digits.
        self.recent, self.settled = {}, (self.x, self.home)
        return super().start(count)

    def _chart(self, x: Array) -> tuple[ChartFrame, Array | float]:
        """Return the chart's frames at the nearest points, and 1, or NaN past a boundary."""
        if (x == self.x).all():
            return self.home, 1.0
        if np.array_equal(x, (settled := self.settled)[0]):
            return settled[1], 1.0
        count = x.shape[1]
        frame, inside = self.model.track(
            x * self.unit, self.recent.pop(count, None), self.tolerance
        )
        self.recent = dict([*self.recent.items(), (count, frame)][-4:])
        return frame, np.where(inside, 1, np.nan)

    def _local(self, state: Array) -> tuple[_Framed, Array, Array]:
        """Return the geometry in the chart's axes, the frames in those axes, and the frames."""
        x, frames = self.place(state)
        chart, inside = self._chart(x)
        parts = np.einsum("atn,ktn->kan", chart.axes, frames)
        return _Framed(chart.form * (self.unit * inside)), parts, frames

    def place(self, state: Array) -> tuple[Array, Array]:
        rows = state.reshape(self.shape)
        return rows[0], rows[1:]

    def field(self, state: Array, v: Array, chi: Array | None = None) -> tuple[Array, Any]:
        geometry, parts, frames = self._local(state)
        velocity = combine(parts, v)
        slope = np.concatenate(
            [combine(frames, v)[None], geometry.second_fundamental_form(velocity, parts)]
        ).reshape(state.shape)
        if chi is None:
            return slope, None
        # By the symmetries of R, the force is Σⱼ R(fⱼ, Σᵢ χᵢⱼfᵢ)v over i < j.
        partners = product(np.triu(chi.T.swapaxes(1, 2), 1).T[1:], parts)
        return slope, components(parts, geometry.riemann(parts[1:], partners, velocity).sum(axis=0))

    def settle(self, state: Array) -> Array:
        x, frames = self.place(state)
        chart, inside = self._chart(x)
        x = chart.x / self.unit + chart.vector(chart.along(x - chart.x / self.unit))
        self.settled = x, chart
        frames = product(orthonormal(np.einsum("atn,ktn->kan", chart.axes, frames)), chart.axes)
        return np.concatenate([x[None], frames]).reshape(state.shape) * inside

    def curvature(self, state: Array) -> Array:
        geometry, parts, _ = self._local(state)
        images = geometry.riemann(parts[:, None], parts, parts[:, None, None])
        return np.einsum("ian,jlkan->ijlkn", parts, images)
