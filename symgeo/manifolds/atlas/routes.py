"""First guesses at long geodesics of a curve or surface: shortest paths through the grid."""

from __future__ import annotations

import math
from itertools import product

import numpy as np
import scipy

from symgeo._algebra.precision import Array
from symgeo.manifolds.atlas.survey import Survey

DETOUR = 1.2
"""How much longer than the shortest a path through the grid may be, and still be tried."""


class Routes:
    """The graph that joins each sample to its neighbours, across seams and poles too."""

    def __init__(self, survey: Survey) -> None:
        self.survey, counts, x = survey, survey.chart.counts, survey.samples.x.T
        cells, top = np.indices(counts).reshape(len(counts), -1), np.c_[counts] - 1
        pairs = []
        for move in product(range(-2, 3), repeat=len(counts)):
            if move > (0,) * len(counts) and math.gcd(*move) == 1:
                moved = cells + np.c_[list(move)]
                kept = ((moved >= 0) & (moved <= top) | survey.chart.periodic).all(axis=0)
                ends = np.ravel_multi_index(tuple(moved[:, kept]), counts, mode="wrap")
                pairs.append(np.stack([np.flatnonzero(kept), ends], axis=1))
        rim = np.flatnonzero((((cells == 0) | (cells == top)) & ~survey.chart.periodic).any(axis=0))
        radius = min(survey.spacing * 1.01, survey.reach)
        pairs.append(rim[scipy.spatial.KDTree(x[rim]).query_pairs(radius, output_type="ndarray")])
        a, b = np.unique(np.concatenate(pairs), axis=0).T
        lengths = np.linalg.norm(x[a] - x[b], axis=1) + 1e-12 * survey.spacing
        self.graph = scipy.sparse.coo_array(
            (lengths, (a.astype(np.int32), b.astype(np.int32))), (len(x),) * 2
        )

    def polygons(self, ends: Array, count: int, rng: np.random.Generator) -> Array:
        """Return ``count`` polygons between two rows, through random nearly halfway samples."""
        survey, x = self.survey, self.survey.samples.x.T
        nodes = survey.tree.query(ends)[1]
        far, before = scipy.sparse.csgraph.dijkstra(
            self.graph, False, nodes, return_predecessors=True
        )
        total = far.sum(axis=0)
        short = total <= DETOUR * total.min() + 2 * survey.spacing
        halfway = np.flatnonzero(short & (abs(far[0] - far[1]) <= 2 * survey.spacing))
        # Taken in the order of their lengths, the draws cover the short routes and the long.
        halfway = halfway[total[halfway].argsort()]
        waypoints = halfway[
            ((np.arange(count) + rng.random()) ** 2 / count**2 * len(halfway)).astype(int)
        ]
        sides = 2 ** math.ceil(math.log2(max(4, 2.5 * total.min() / survey.reach)))
        polygons = []
        for waypoint in waypoints:
            halves = [[waypoint], [waypoint]]
            for half, previous in zip(halves, before, strict=True):
                while previous[half[-1]] >= 0:
                    half.append(previous[half[-1]])
            corners = np.concatenate([ends[:1], x[halves[0][:0:-1] + halves[1]], ends[1:]])
            marks = np.append(0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum())
            even = np.linspace(0, marks[-1], min(sides, 256) + 1)
            polygons.append(np.stack([np.interp(even, marks, row) for row in corners.T], axis=1))
        return np.array(polygons)
