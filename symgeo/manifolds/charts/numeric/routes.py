"""First guesses at long geodesics of a curve or surface: shortest paths through the grid."""

from __future__ import annotations

import math
from itertools import product

import numpy as np
import scipy

from symgeo._core import Array
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame
from symgeo.manifolds.charts.numeric.sampled_chart import SampledChart
from symgeo.manifolds.indices import lengths

DETOUR = 1.2
"""How much longer than the shortest a path through the grid may be, and still be tried."""


class Routes:
    """The graph that joins each sample to its neighbours, across seams and poles too."""

    def __init__(self, sampled: SampledChart) -> None:
        chart, counts = sampled.chart, sampled.chart.counts
        frames = ChartFrame(chart, chart.grid.centre)
        self.sampled, self.x = sampled, (x := frames.x.T)
        self.spacing = float((lengths(frames.partials) * chart.grid.width).sum(axis=0).max())
        self.tree = scipy.spatial.KDTree(x)
        cells, top = np.indices(counts).reshape(len(counts), -1), np.c_[counts] - 1
        pairs = []
        for move in product(range(-2, 3), repeat=len(counts)):
            if move > (0,) * len(counts) and math.gcd(*move) == 1:
                moved = cells + np.c_[list(move)]
                kept = ((moved >= 0) & (moved <= top) | chart.periodic).all(axis=0)
                ends = np.ravel_multi_index(tuple(moved[:, kept]), counts, mode="wrap")
                pairs.append(np.stack([np.flatnonzero(kept), ends], axis=1))
        rim = np.flatnonzero((((cells == 0) | (cells == top)) & ~chart.periodic).any(axis=0))
        radius = min(self.spacing * 1.01, sampled.reach)
        pairs.append(rim[scipy.spatial.KDTree(x[rim]).query_pairs(radius, output_type="ndarray")])
        a, b = np.unique(np.concatenate(pairs), axis=0).T.astype(np.int32)
        weights = np.linalg.norm(x[a] - x[b], axis=1) + 1e-12 * self.spacing
        self.graph = scipy.sparse.coo_array((weights, (a, b)), (len(x),) * 2)

    def through_waypoints(self, ends: Array, count: int, rng: np.random.Generator) -> list[Array]:
        """Return the nodes of ``count`` paths between two rows, through nearly halfway ones."""
        far, before = scipy.sparse.csgraph.dijkstra(
            self.graph, False, self.tree.query(ends)[1], return_predecessors=True
        )
        total = far.sum(axis=0)
        short = total <= DETOUR * total.min() + 2 * self.spacing
        halfway = np.flatnonzero(short & (abs(far[0] - far[1]) <= 2 * self.spacing))
        # Taken in the order of their lengths, the draws cover the short routes and the long.
        halfway = halfway[total[halfway].argsort()]
        shares = (np.arange(count) + rng.random()) ** 2 / count**2
        routes = []
        for waypoint in halfway[(shares * len(halfway)).astype(int)]:
            halves = [[waypoint], [waypoint]]
            for half, previous in zip(halves, before, strict=True):
                while previous[half[-1]] >= 0:
                    half.append(previous[half[-1]])
            routes.append(np.array(halves[0][:0:-1] + halves[1]))
        return routes

    def polygons(self, ends: Array, count: int, rng: np.random.Generator) -> Array:
        """Return such paths as polygons with even sides."""
        routes = self.through_waypoints(ends, count, rng)
        paths = [np.concatenate([ends[:1], self.x[route], ends[1:]]) for route in routes]
        marks = [np.append(0, lengths(np.diff(path.T)).cumsum()) for path in paths]
        sides = 2 ** math.ceil(math.log2(max(4, 2.5 * marks[0][-1] / self.sampled.reach)))
        even = np.linspace(0, 1, min(sides, 256) + 1)
        pairs = zip(paths, marks, strict=True)
        return np.array([[np.interp(even * s[-1], s, row) for row in x.T] for x, s in pairs]).mT
