"""`Arcs`: the length along a curve, which is all that its geodesics need."""

from __future__ import annotations

import math

import numpy as np

from symgeo._core import EPSILON, Array, Context, chunks, precision, to_float64
from symgeo._solvers import Outcome, chebyshev_nodes, fejer, level, newton_root
from symgeo.manifolds.charts.numeric.chart_mesh import FACE_WIDTH, Mesh
from symgeo.manifolds.indices import lengths, norm2

NODES = 24
"""The Chebyshev nodes on a cell, in float64. The speed varies by half at most across it."""
RUN = 16
"""The cells of the mesh that are integrated as one, where the speed is plain."""
MAX_COVERS = 1000
"""The most times that the box may go round a closed curve."""


class Arcs:
    """Arc length, integrated over the cells of a resolved mesh. Arguments are flat arrays."""

    def __init__(self, mesh: Mesh, closed: bool) -> None:
        self.chart = mesh.chart
        order = mesh.cells.low[0].argsort()
        # The first grid is far finer than a rule needs, which costs much in many digits.
        order = order[self._needed(mesh.cells.low[0, order], mesh.halved[0, order])]
        self._starts = mesh.cells.low[0, order]
        # Lengths count from the cell nearest to the origin, where the points have most decimals.
        self._origin = int(lengths(mesh.frames.x)[order].argmin())
        self._singular = np.zeros(len(order), dtype=bool)
        ends = mesh.cells.width[0, order[[0, -1]]]
        self._singular[[0, -1]] = ends < FACE_WIDTH * self.chart.width[0]
        self._tables: dict[Context, tuple[Array, Array]] = {}
        self.covers = 0
        """How often the box goes round the curve, if that is closed."""
        if closed:
            before = self._table(None)[1]
            shares = np.append(0, 1 / np.arange(1, MAX_COVERS + 1)[1:]) + 0.382
            x = self.chart.embedding(self.parameter(before[0] + np.ptp(before) * shares)[None])[0]
            returns = lengths(x - x[:, :1]) < 1e-11 * (np.ptp(before) + self.chart.size)
            self.covers = int(np.flatnonzero(returns)[-1]) + 1

    def _needed(self, starts: Array, fine: Array) -> Array:
        """Say which cells start a piece. A run is one piece if half the nodes would do for it."""
        edges, runs = np.append(starts, self.chart.high), np.arange(0, len(starts), RUN)
        low, widths = edges[runs], np.diff(edges[np.append(runs, len(starts))])
        nodes, analysis = chebyshev_nodes(NODES // 2, None)
        speeds = self._speed(low + (nodes[:, None] + 1) / 2 * widths)
        plain = abs(analysis[-2:] @ speeds).max(axis=0) < 64 * EPSILON * speeds.max(axis=0)
        needed = ~(plain & ~np.logical_or.reduceat(fine, runs)).repeat(RUN)[: len(starts)]
        needed[runs] = True
        return needed

    def period(self, ctx: Context = None) -> Array:
        """Return the length of a closed curve."""
        before = self._table(ctx)[1]
        return (before[-1] - before[0]) / self.covers

    def _table(self, ctx: Context) -> tuple[Array, Array]:
        """Return the edges of the cells, and the lengths up to them."""
        if ctx not in self._tables:
            low, high = self.chart.ranges(ctx)[:, 0]
            edges = np.concatenate([low, precision.constant(self._starts[1:], low), high])
            pieces = self._within(np.arange(len(self._starts)), edges[:-1], edges[1:])
            behind, ahead = pieces[: self._origin], pieces[self._origin :]
            before = np.concatenate([-_running(behind[::-1])[::-1], 0 * low, _running(ahead)])
            self._tables[ctx] = edges, before
        return self._tables[ctx]

    def _speed(self, u: Array) -> Array:
        velocity = self.chart.embedding(self.chart.inside(u.reshape(1, -1)), 1)[1][0]
        return precision.sqrt(norm2(velocity)).reshape(u.shape)

    def _within(self, cell: Array, start: Array, end: Array) -> Array:
        """Return the lengths between coordinates that share a cell."""
        ctx, result = precision.context_of(start), 0 * start
        nodes, weights = fejer(NODES if ctx is None else math.ceil(NODES * ctx.dps / 15), ctx)
        for part in chunks(len(start), len(nodes)):
            widths = end[part] - start[part]
            result[part] = weights @ self._speed(start[part] + nodes[:, None] * widths) * widths
        if (tip := self._singular[cell]).any():  # The speed may be infinite, but the cell is tiny.
            a, b = (self.chart.embedding(u[None, tip])[0] for u in (start, end))
            result[tip] = precision.sqrt(norm2(b - a))
        return result

    def length(self, u: Array) -> Array:
        """Return the signed length from a fixed point to the given coordinates."""
        edges, before = self._table(precision.context_of(u))
        cell = self._starts[1:].searchsorted(to_float64(u))
        return before[cell] + self._within(cell, edges[cell], u)

    def parameter(self, length: Array) -> Array:
        """Return the coordinates at signed lengths, or the end of an open curve that they pass."""
        edges, before = self._table(precision.context_of(length))
        if self.covers:
            total = before[-1] - before[0]
            turns = (length - before[0]) / total
            length = length - total * (turns - turns % 1)
        cell = before[1:-1].searchsorted(length)
        low, high, wanted = edges[cell], edges[cell + 1], length - before[cell]
        unit = precision.epsilon(length)

        def propose(u: Array) -> tuple[Array, Array]:
            ahead = u - (self._within(cell, low, u) - wanted) / self._speed(u)
            step = np.minimum(np.maximum(ahead, low), high) - u
            return step, to_float64(abs(step)) <= 4 * unit * to_float64(abs(u) + high - low)

        return newton_root(propose, low / 2 + high / 2, "the point at that arc length")

    def advance(self, u: Array, distance: Array) -> tuple[Array, Array]:
        """Return the coordinates at signed distances from u, and which are on the curve."""
        before, length = self._table(precision.context_of(u))[1], self.length(u) + distance
        slack = 16 * precision.epsilon(u) * (abs(length) + abs(distance))
        inside = (before[0] - slack <= length) & (length <= before[-1] + slack)
        return self.parameter(length), inside.astype(bool) | bool(self.covers)

    def between(self, start: Array, end: Array) -> tuple[Array, Array]:
        """Return the signed lengths of the shortest arcs, and their outcomes."""
        arc = self.length(end) - self.length(start)
        if not self.covers:
            return arc, np.full(len(arc), Outcome.FOUND)
        period = self.period(precision.context_of(arc))
        arc = arc - period * np.round(to_float64(arc / period))
        error = 64 * precision.epsilon(arc) * (period + self.chart.size)
        return arc, np.where(level(period - abs(arc), abs(arc), error), Outcome.TIED, Outcome.FOUND)


def _running(terms: Array) -> Array:
    """Return cumulative sums, formed pairwise so that their rounding does not pile up."""
    sums, step = terms.copy(), 1
    while step < len(sums):
        sums[step:], step = sums[step:] + sums[:-step], 2 * step
    return sums
