"""The motion of a frame on a parametrised manifold, in ambient coordinates."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, cast

import numpy as np

from symgeo._core import Array
from symgeo.manifolds.algorithms.moving_frames.motion import FrameMotion, polar_step
from symgeo.manifolds.algorithms.moving_frames.scaled_manifold import ScaledManifold
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame
from symgeo.manifolds.charts.numeric.chart_points import ChartPoints
from symgeo.manifolds.charts.numeric.sampled_chart import SampledChart
from symgeo.manifolds.indices import combine, components, matmul


@lru_cache(maxsize=8)
def _root_curvature(sampled: SampledChart) -> float:
    """Return the root of the largest sectional curvature between two axes, over the mesh."""
    form = sampled.samples.form / sampled.max_curvature
    sectional = np.einsum("aatn,bbtn->abn", form, form) - np.einsum("abtn,abtn->abn", form, form)
    return float(abs(sectional).max()) ** 0.5


class ChartMotion(FrameMotion):
    """The state is the point x and the frame f, and a parallel vector obeys f′ = B(x′, f).

    This is regular at the chart's poles and seams. An item that passes a boundary becomes NaN.
    """

    rate, homogeneous = 1.0, False

    def __init__(self, scaled: ScaledManifold, x: Array, frame: Array, tolerance: float) -> None:
        self.model = cast(ChartPoints, scaled.model)
        self.unit, self.tolerance, self.x = scaled.unit, tolerance, x[:, None]
        self.origin, self.shape = np.vstack([x, frame]).ravel(), (len(frame) + 1, len(x), -1)
        self.root_curvature = _root_curvature(self.model.sampled)
        self.home = self.model.at(scaled.batch(self.x)).frame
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

    def _local(self, state: Array) -> tuple[Array, Array, Array]:
        """Return B on the chart's axes, the frames in those axes, and the frames."""
        x, frames = self.place(state)
        chart, inside = self._chart(x)
        parts = np.einsum("atn,ktn->kan", chart.axes, frames)
        return chart.form * (self.unit * inside), parts, frames

    def place(self, state: Array) -> tuple[Array, Array]:
        rows = state.reshape(self.shape)
        return rows[0], rows[1:]

    def field(self, state: Array, v: Array, chi: Array | None = None) -> tuple[Array, Any]:
        form, parts, frames = self._local(state)
        turning = matmul(parts, combine(form, combine(parts, v)))  # B(v, fᵢ)
        slope = np.concatenate([combine(frames, v)[None], turning]).reshape(state.shape)
        if chi is None:
            return slope, None
        # By Gauss's equation, and as χ is skew, the force is Σχᵢⱼ⟨B(v, fᵢ), B(fⱼ, fₖ)⟩.
        normals = matmul(matmul(chi, parts).swapaxes(0, 1), turning)
        return slope, components(parts, np.einsum("abtn,btn->an", form, normals))

    def settle(self, state: Array) -> Array:
        x, frames = self.place(state)
        chart, inside = self._chart(x)
        x = chart.x / self.unit + chart.vector(chart.along(x - chart.x / self.unit))
        self.settled = x, chart
        frames = matmul(polar_step(np.einsum("atn,ktn->kan", chart.axes, frames)), chart.axes)
        return np.concatenate([x[None], frames]).reshape(state.shape) * inside

    def curvature(self, state: Array) -> Array:
        form, parts, _ = self._local(state)
        form = np.einsum("ian,jatn->ijtn", parts, np.einsum("jbn,abtn->jatn", parts, form))
        products = np.einsum("iltn,jktn->ijlkn", form, form)
        return products - products.swapaxes(2, 3)  # Gauss's equation.
