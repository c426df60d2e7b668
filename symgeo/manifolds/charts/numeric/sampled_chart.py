"""What its mesh shows of a parametrised manifold: its bends, faces and nearest points."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy

from symgeo._core import EPSILON, Array, precision, to_float64
from symgeo._solvers import Outcome
from symgeo.errors import SymgeoError
from symgeo.manifolds.charts.numeric.arc_length import Arcs
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame, Parametrisation
from symgeo.manifolds.charts.numeric.chart_mesh import Clearance, Mesh, bend
from symgeo.manifolds.charts.numeric.global_projection import nearest
from symgeo.manifolds.charts.numeric.local_projection import (
    ARRIVED,
    BLOCKED,
    Projection,
    project_locally,
)
from symgeo.manifolds.charts.numeric.reach import reach
from symgeo.manifolds.charts.numeric.records import take
from symgeo.manifolds.indices import lengths

STARTS = 512
"""The centres from which the search for a maximum starts. A quarter of them survive each step."""
FACE_POINTS = 96
"""The random points at which each face is crossed, and the most that narrow features on it add."""
FARTHEST = 1e8
"""Beyond this many times the manifold's size, float64 cannot tell which point is nearest."""


class Crossings(NamedTuple):
    """Coordinates on the faces, short steps outwards, and the coordinates of where those lead."""

    u: Array
    step: Array
    beyond: Array
    closed: Array
    axis: Array
    side: Array


class SampledChart:
    """A parametrised manifold in float64."""

    def __init__(self, chart: Parametrisation) -> None:
        self.chart, self.mesh = chart, Mesh(chart)
        self.samples = self.mesh.frames
        """The frames at the centres of the cells."""
        if self.mesh.halved.any():  # A narrow feature need not repeat with the rest.
            chart.periodic &= chart.repeats(self.samples.u)
        self.tree = scipy.spatial.KDTree(self.samples.x.T)
        unresolved = self.mesh.unresolved_bends
        self.bounded = bool(np.isfinite(unresolved).all())
        """Whether the curvature bound is known to hold in every cell."""
        self.max_curvature = max(
            1.001 * self.greatest(bend, self.mesh.bends),
            float(unresolved[np.isfinite(unresolved)].max(initial=0)),
            0.01 / chart.extent,
        )

    def greatest(self, function: Callable[[ChartFrame], Array], values: Array) -> float:
        """Return the maximum of a function of frames, given its values at the centres.

        It varies little within a cell, so a pattern search from the best centres finds it.
        """
        chart, rng = self.chart, np.random.default_rng(0)
        cells = self.mesh.cells.take(values.argsort()[::-1][:STARTS])
        places, widths = cells.centre, cells.width
        # At a pole, rounding spoils the frames.
        margin = np.minimum(widths / 4, chart.width / 100) * (chart.least_speed.any() or 1e-3)
        low, high, best = chart.low + margin, chart.high - margin, values.max()
        for _ in range(12):
            moves = rng.uniform(-1, 1, (chart.dim, min(4096 // len(low.T), 16 * chart.dim), 1))
            moves[:, 0] = 0
            trials = (places[:, None] + moves * widths[:, None]).clip(low[:, None], high[:, None])
            values = function(ChartFrame(chart, trials.reshape(chart.dim, -1), order=2))
            values = np.nan_to_num(values, posinf=0).reshape(trials.shape[1:])
            kept = values.max(axis=0).argsort()[::-1][: max(8, len(low.T) // 4)]
            move, best = values.argmax(axis=0)[kept], max(best, values.max())
            places, low, high = trials[:, move, kept], low[:, kept], high[:, kept]
            widths = widths[:, kept] * np.where(move, 0.75, 0.4)
        return float(best)

    def seeds(self, x: Array) -> Array:
        """Return the coordinates of the nearest samples."""
        return self.samples.u[:, self.tree.query(np.nan_to_num(x).T, eps=0.3)[1] % self.tree.n]

    def project_locally(
        self, x: Array, steps: int, start: Array | None = None, sharp: bool = True
    ) -> Projection:
        """Return locally nearest points, from coordinates or else from the nearest samples."""
        start = precision.constant(self.seeds(to_float64(x)), x) if start is None else start
        return project_locally(self.chart, start, x, self.max_curvature, steps, sharp)

    @cached_property
    def reach(self) -> float:
        """An estimate of the radius within which a normal leads to the one nearest point."""
        return reach(self.mesh, self.max_curvature)

    @cached_property
    def clearance(self) -> Clearance:
        """The lengths on which the manifold bends, place by place."""
        return Clearance(self.mesh, self.max_curvature)

    @cached_property
    def arcs(self) -> Arcs | None:
        """The arc lengths of a curve that has two free ends, or is smoothly closed."""
        chart = self.chart
        if chart.dim > 1 or not self.mesh.resolved.all():
            return None
        ends = chart.embedding(chart.inside(np.hstack([chart.low, chart.high])))[0]
        meet = np.linalg.norm(ends[:, 0] - ends[:, 1]) < 1e-9 * chart.size_at(ends).min()
        usable = self.closed if meet else not self.crossings.closed.any()
        return Arcs(self.mesh, self.closed) if usable else None

    @cached_property
    def crossings(self) -> Crossings:
        """Steps across each face that is not periodic. A closed one lands on the manifold again."""
        chart, rng = self.chart, np.random.default_rng(0)
        count = 1 if chart.dim == 1 else FACE_POINTS
        cells, faces = self.mesh.cells, [np.zeros((chart.dim + 2, 0))]
        for i, end in product(np.flatnonzero(~chart.periodic), (0, 1)):
            on_face = (cells.low, cells.high)[end][i] == (chart.low, chart.high)[end][i]
            fine = np.flatnonzero(on_face & np.delete(self.mesh.halved, i, axis=0).any(axis=0))
            features = chart.fraction(cells.centre[:, rng.permutation(fine)[:count]])
            places = np.hstack([rng.uniform(0.02, 0.98, (chart.dim, count)), features])
            faces.append(np.vstack([places, np.full((len(places.T), 2), [i, end]).T]))
        table = np.hstack(faces)
        return self.cross(table[:-2], *table[-2:].astype(int))

    def cross(self, places: Array, axis: Array, side: Array) -> Crossings:
        """Move columns of the unit cube onto faces, given by axis and side, and step across."""
        chart, places, items = self.chart, places.copy(), np.arange(len(axis))
        places[axis, items] = side
        u = chart.inside(chart.low + chart.width * places)
        if not len(axis):
            return Crossings(u, self.samples.x[:, :0], u, side > 0, axis, side)
        frame = ChartFrame(chart, chart.inside(u, gap=1e-7))
        outwards = frame.vector(frame.mixing[:, axis, items]) * (2 * side - 1)
        length = 1e-4 * np.minimum(chart.extent, self.clearance(frame.x, 1))
        length = np.maximum(length, 1e4 * EPSILON * chart.size_at(frame.x))
        step = outwards * (length / np.linalg.norm(outwards, axis=0))
        targets = chart.embedding(u)[0] + step
        found, closed = self.search(targets, near=1e-2 * length)
        landing = abs(chart.fraction(found.u) - 0.5) > 0.48
        if (closed & ~(landing & ~chart.periodic).any(axis=0)).any():
            reason = "the chart overlaps itself: a face of the box lies inside the manifold"
            raise SymgeoError(reason, argument="box")
        return Crossings(u, step, found.u, closed, axis, side)

    @cached_property
    def closed(self) -> bool:
        """Whether the manifold goes on smoothly across every face."""
        return bool(self.crossings.closed.all())

    def on_boundary(self, u: Array) -> Array:
        """Say which coordinates lie on a face past which the manifold nowhere goes on."""
        crossings, place = self.crossings, self.chart.fraction(u)
        faces = np.zeros((2, self.chart.dim, 1), dtype=bool)
        faces[crossings.side, crossings.axis] = True
        faces[crossings.side[crossings.closed], crossings.axis[crossings.closed]] = False
        return np.asarray((faces & np.stack([place < 1e-9, place > 1 - 1e-9])).any(axis=(0, 1)))

    def nearest(self, x: Array) -> tuple[Projection, Array]:
        """Return the nearest points and their outcomes."""
        chart, usable = self.chart, abs(x).max(axis=0) < FARTHEST * self.chart.size
        x = np.where(usable, x, self.samples.x[:, :1])
        found = self.project_locally(x, 12)
        radius = np.maximum(self.bounded * self.reach / 2, 64 * EPSILON * chart.size_at(x))
        certain = (found.status == ARRIVED) & (lengths(found.x - x) < radius)
        outcome = np.where(usable, Outcome.FOUND, Outcome.UNKNOWN)
        if not certain.all():
            known = take(found, ~certain)
            again, ends = nearest(self.mesh, x[:, ~certain], known, self.max_curvature)
            found.put(~certain, self._onto_faces(again))
            blocked = (again.status == BLOCKED) & (ends == Outcome.FOUND)
            if blocked.any() and self.closed:  # A seam is no boundary, so it may stop nothing.
                ends[blocked] = Outcome.UNKNOWN
            outcome[~certain] = ends
        return found, outcome

    def _onto_faces(self, found: Projection) -> Projection:
        """Put blocked points right on their faces. With a root, one rounding unit is 1e-8 away."""
        chart, u = self.chart, found.u
        for face in (chart.low, chart.high):
            u = np.where(abs(u - face) <= 4 * EPSILON * chart.grain, face, u)
        points = chart.embedding(u)[0]
        close = lengths(points - found.x) < 1e-4 * chart.extent
        return found._replace(x=np.where((found.status == BLOCKED) & close, points, found.x))

    def search(self, x: Array, near: Array | float) -> tuple[Projection, Array]:
        """Return points within ``near`` of the columns, or else the nearest; and which are near."""
        count = min(8 * self.chart.dim, self.tree.n)
        starts = self.samples.u[:, self.tree.query(x.T, count)[1].ravel()]
        targets = x.repeat(count, axis=1)
        ends = self.project_locally(targets, 12, starts)
        gaps = np.nan_to_num(lengths(ends.x - targets), nan=np.inf)
        gaps += np.broadcast_to(near, x.shape[1]).repeat(count) * (ends.status != ARRIVED)
        best = gaps.reshape(-1, count).argmin(axis=1) + count * np.arange(x.shape[1])
        found = take(ends, best)
        if (far := gaps[best] >= near).any():
            known = take(found, far)
            found.put(far, nearest(self.mesh, x[:, far], known, self.max_curvature)[0])
        return found, lengths(found.x - x) < near
