"""A closed curve is a circle, once it is measured by arc length."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
from numpy.polynomial import chebyshev

from symgeo._algebra import precision
from symgeo._algebra.precision import EPSILON, Array, Context, rough
from symgeo.manifolds.atlas.model import ChartModel
from symgeo.manifolds.numeric.model import Model
from symgeo.manifolds.tori.torus import Torus

NODES = 20
"""The Chebyshev nodes on each piece, in float64. They grow in proportion to the digits."""
PIECES = 32, 100_000
"""The pieces at first, and the most that there may be."""
MAX_HALVINGS = 50
MAX_TURN = 4.0
"""The most that the tangent may turn along a piece, if it turned at the curve's greatest rate."""


def closed_curve(model: ChartModel) -> Torus | None:
    """Return a closed curve as a circle, or None if its speed cannot be resolved."""
    curve = Curve(model)
    if not len(curve.edges):
        return None
    # The box may go round more than once, so the period is found and not assumed.
    trials = np.random.default_rng(0).uniform(-1, 1, (64, 1)) * curve.lengths(None)[1][-1]
    return curve if curve._find_periods(trials) else None


@lru_cache(maxsize=16)
def _rule(ctx: Context) -> tuple[Array, Array]:
    """Return Chebyshev's nodes, and the matrix that takes values there to coefficients."""
    count = NODES if ctx is None else math.ceil(NODES * ctx.dps / 14)
    halves = precision.read(np.arange(count) + 0.5, "nodes", ctx)
    nodes = precision.cos(halves * precision.pi(halves) / count)
    analysis = chebyshev.chebvander(nodes, count - 1).T * 2 / count
    analysis[0] /= 2
    return nodes, analysis


class Curve(Torus):
    """Arc length, as a Chebyshev series on each of some pieces of the box."""

    model: ChartModel

    def __init__(self, model: ChartModel) -> None:
        super().__init__(model)
        self._lengths: dict[Context, tuple[Array, Array]] = {}
        self.edges = np.linspace(0, 1, PIECES[0] + 1)
        """The ends of the pieces, as parts of the box. There are none if they do not suffice."""
        for _ in range(MAX_HALVINGS):
            speeds = self._speeds(None)
            total, widths = speeds[0].sum(), np.diff(self.edges)
            # Rounding moves the nodes, which gives a steep speed a tail that no halving removes.
            noise = EPSILON * (total * widths + abs(speeds[1:3]).sum(axis=0) / widths)
            coarse = ~(abs(speeds[-2:]).max(axis=0) <= 16 * noise + EPSILON * total / 64)
            # A bump between the nodes shows in the bound on the curvature.
            coarse |= (2 * speeds[0] * model.curvature > MAX_TURN) & (widths > 8 / PIECES[1])
            if not coarse.any():
                self.error *= (len(widths) / 8) ** 0.5
                return
            if len(self.edges) > PIECES[1]:
                break
            self.edges = np.union1d(self.edges, (self.edges[:-1] + widths / 2)[coarse])
        self.edges = self.edges[:0]

    def _parameter(self, piece: Array, place: Array) -> Array:
        """Return the coordinate in the box, for places from −1 to 1 along pieces."""
        low, high = self.model.chart.ranges(precision.context_of(place))[:, 0]
        return low + (high - low) * (self.edges[piece] + (place + 1) * self._halves(piece))

    def _halves(self, piece: Array) -> Array:
        return (self.edges[piece + 1] - self.edges[piece]) / 2

    def _speeds(self, ctx: Context) -> Array:
        """Return the coefficients of the speed, with each piece as a column."""
        chart, (nodes, analysis), piece = (
            self.model.chart,
            _rule(ctx),
            np.arange(len(self.edges) - 1),
        )
        u, (low, high) = self._parameter(piece, nodes[:, None]), chart.ranges(ctx)[:, 0]
        velocity = chart.embedding(u.reshape(1, -1), 1)[1][0]
        speed = precision.sqrt((velocity**2).sum(axis=0)).reshape(u.shape)
        return analysis @ speed * ((high - low) * self._halves(piece))

    def lengths(self, ctx: Context) -> tuple[Array, Array]:
        """Return the series for the length along each piece, and the lengths up to the edges."""
        if ctx not in self._lengths:
            series = chebyshev.chebint(self._speeds(ctx), lbnd=-1)
            self._lengths[ctx] = series, np.append(0, series.sum(axis=0).cumsum())
        return self._lengths[ctx]

    def coordinates(self, points: Array) -> Array:
        (low, high), (series, before) = self.model.chart.ranges(None)[:, 0], self.lengths(None)
        part = (self.model.coordinates(points)[0] - low) / (high - low)
        piece = self.edges[1:-1].searchsorted(part)
        place = (part - self.edges[piece]) / self._halves(piece) - 1
        return (before[piece] + chebyshev.chebval(place, series[:, piece], tensor=False))[:, None]

    def point(self, model: Model, coordinates: Array) -> Array:
        series, before = self.lengths(precision.context_of(model.base))
        length = coordinates[:, 0] - before[-1] * np.floor(rough(coordinates[:, 0] / before[-1]))
        piece = rough(before[1:-1]).searchsorted(rough(length))
        series, length = series[:, piece], length - before[piece]
        place, slopes = 2 * length / series.sum(axis=0) - 1, chebyshev.chebder(series)
        for _ in range(100):  # Newton's method, kept on the piece.
            miss = chebyshev.chebval(place, series, tensor=False) - length
            step = precision.ratio(miss, chebyshev.chebval(place, slopes, tensor=False))
            place = np.clip(place - step, (place - 1.01) / 2, (place + 1.01) / 2)
            if abs(miss).max() < 4 * model.epsilon * before[-1]:
                break
        return self.model.batch(self.model.chart.embedding(self._parameter(piece, place)[None])[0])
