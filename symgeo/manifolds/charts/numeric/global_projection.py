"""The nearest point of a chart, by branch and bound over the cells of its mesh.

A cell is dropped if its image is farther than a known point, or if the distance falls across it
towards a neighbour. It is halved until the squared distance is convex on it, so that it holds one
minimum at most. Newton's method then starts from each cell that is left.
"""

from __future__ import annotations

import numpy as np

from symgeo._core import EPSILON, Array, chunks
from symgeo._solvers import DROP, KEEP, Cells, Minima, Outcome, least, level, refine
from symgeo.manifolds.charts.numeric.chart_mesh import LENIENCE, Mesh
from symgeo.manifolds.charts.numeric.local_projection import (
    ARRIVED,
    LOST,
    Projection,
    project_locally,
)
from symgeo.manifolds.charts.numeric.patches import Patches
from symgeo.manifolds.charts.numeric.records import joined, take
from symgeo.manifolds.indices import components, lengths, norm2

MAX_SCORES = 400_000
"""The distances from points to centres that are held at once."""
CROWD = 256
"""With more cells than this the minimum is nearly flat or tied, and halving would not thin them.
Newton's method starts from all those that are resolved."""
MAX_CELLS = 400_000
"""The most cells that are examined for one point."""
GROUP = 20_000
"""About so many cells, of several points, are refined together."""
COPIES = 4
"""The ends that are finished at each point, since at a pole some of them may be stuck."""
FLAT = 1e-8
"""A minimum is not isolated if the Hessian of half the squared distance has a lesser eigenvalue."""


def nearest(mesh: Mesh, x: Array, known: Projection, curvature: float) -> tuple[Projection, Array]:
    """Return the points nearest to the columns of x and their outcomes, given points to beat."""
    best = Projection(*(part.copy() for part in known))
    outcome, first = np.empty(x.shape[1], dtype=int), 0
    with np.errstate(all="ignore"):
        upper = np.nan_to_num(lengths(known.x - x), nan=np.inf)
        pairs: list[Array] = []
        for part in chunks(x.shape[1], mesh.cells.size, MAX_SCORES):
            item, home = _candidates(mesh, x[:, part], upper[part])
            pairs.append(np.stack([item + part.start - first, home]))
            if part.stop == x.shape[1] or sum(pair.shape[1] for pair in pairs) > GROUP:
                group = slice(first, part.stop)
                search = _Search(mesh, x[:, group], upper[group], *np.concatenate(pairs, axis=1))
                found, outcome[group] = search.run(known.u[:, group], curvature)
                best.put(group, found)
                pairs, first = [], part.stop
    return best, outcome


def _rounding(mesh: Mesh, x: Array) -> Array:
    """Return how far a computed distance from each column to the manifold may be off."""
    return 16 * EPSILON * (mesh.chart.size_at(x) + lengths(x))


def _candidates(mesh: Mesh, x: Array, upper: Array) -> tuple[Array, Array]:
    """Return the pairs of a column and a cell that may hold its nearest point. Lower ``upper``."""
    middle = x[:, :1]
    centres, moved = mesh.images.x - middle, x - middle
    squares = norm2(centres) * (1 - 1e-14) - 2 * moved.T @ centres
    squares += norm2(moved)[:, None] * (1 - 1e-14)
    np.minimum(upper, lengths(x - mesh.images.x[:, squares.argmin(axis=1)]), out=upper)
    limit = upper + 2 * _rounding(mesh, x)
    item, home = np.nonzero(~(squares > (limit[:, None] + mesh.radius) ** 2))
    near = np.empty(len(item), dtype=bool)
    for part in mesh.parts(len(item)):
        bound = take(mesh.images, home[part]).distance(x[:, item[part]])
        near[part] = ~(bound > limit[item[part]])
    return item[near], home[near]


class _Search:
    """The search for some points. A cell's owner is its pair of a point and a cell of the mesh."""

    def __init__(self, mesh: Mesh, x: Array, upper: Array, item: Array, home: Array) -> None:
        self.mesh, self.x, self.upper, self.item, self.home = mesh, x, upper, item, home
        self.rounding, self.examined = _rounding(mesh, x), np.zeros(len(upper), dtype=int)

    def run(self, known: Array, curvature: float) -> tuple[Projection, Array]:
        """Return the best descents, from the cells left and known coordinates, and outcomes."""
        mesh, count = self.mesh, len(self.upper)
        cells, given_up = self._remaining()
        # Distances to within ε·size place a minimum to within √(ε·size·distance).
        size = mesh.chart.size_at(self.x)
        length = np.minimum(self.upper + np.sqrt(size * self.upper) / 100 + size / 1e8, mesh.extent)
        item = np.concatenate([np.arange(count), self.item[cells.owner]])
        within = [self._within(cells.take(part)) for part in mesh.parts(cells.size)]
        starts = np.concatenate([known, *within], axis=1)
        ends = self._project(item, starts, curvature, sharp=False)
        chosen = self._leaders(item, ends, length)
        item, ends = item[chosen], self._project(item[chosen], ends.u[:, chosen], curvature)
        # Of two ends that are level, one that a face has stopped is the worse.
        error = self.rounding[item]
        distance = lengths(ends.x - self.x[:, item]) + error * (ends.status != ARRIVED)
        # On a face, which may be one point, only rivals show that a minimum is not isolated.
        flat = (ends.least_eigenvalue < FLAT) & (ends.status == ARRIVED)
        uncertainty = np.where(flat, np.inf, 1e-7)
        converged = ends.status != LOST
        minima = Minima.of(item, np.arange(len(item)), distance, error, converged, 1, uncertainty)

        def separation(problem: Array, a: Array, b: Array) -> Array:
            return lengths(ends.x[:, a] - ends.x[:, b]) / length[problem]

        best = least(minima, separation, count)
        settled = level(best.value, self.upper, 2 * self.rounding) & ~given_up
        return take(ends, best.points), np.where(settled, best.outcome, Outcome.UNKNOWN)

    def _remaining(self) -> tuple[Cells, Array]:
        """Return the cells that may hold a nearest point, and the points that needed too many."""
        cells = self.mesh.cells.take(self.home)._replace(owner=np.arange(len(self.home)))
        kept, undecided = refine(cells, self._decide, 10 * MAX_CELLS)
        # Cells that float64 could still halve were left only for want of budget.
        wide = (undecided.width > 4 * EPSILON * abs(undecided.centre)).all(axis=0)
        given_up = self.examined > MAX_CELLS
        given_up[self.item[undecided.owner[wide]]] = True
        cells = Cells.join([kept, undecided])
        return cells.take(~given_up[self.item[cells.owner]]), given_up

    def _within(self, cells: Cells) -> Array:
        """Take Newton's first steps without leaving the cells, as a free one may leave a spike."""
        embedding, x = self.mesh.chart.embedding, self.x[:, self.item[cells.owner]]
        u, half = cells.centre, cells.width / 2
        for _ in range(3):
            point, first, second = embedding(u, 2)
            slope, hessian = _derivatives(point - x, first, second)
            values, vectors = np.linalg.eigh(np.nan_to_num(hessian * half * half[:, None]).T)
            parts = np.einsum("nia,in->na", vectors, slope * half) / abs(values)
            step = np.nan_to_num(np.einsum("nia,na->in", vectors, parts))
            trial = (u - half * step).clip(cells.low + half / 1000, cells.high - half / 1000)
            u = np.where(lengths(embedding(trial)[0] - x) < lengths(point - x), trial, u)
        return u

    def _project(
        self, item: Array, starts: Array, curvature: float, sharp: bool = True
    ) -> Projection:
        chart, x = self.mesh.chart, self.x[:, item]
        return joined(
            project_locally(chart, starts[:, part], x[:, part], curvature, 30, sharp)
            for part in self.mesh.parts(len(item))
        )

    def _leaders(self, item: Array, ends: Projection, length: Array) -> Array:
        """Return the indices of a few ends from each cluster of those that are nearly the best."""
        distance = np.nan_to_num(lengths(ends.x - self.x[:, item]), nan=np.inf)
        best = np.full(len(length), np.inf)
        np.minimum.at(best, item, distance)
        near = np.flatnonzero(distance <= (best + 1e-7 * length + 4 * self.rounding)[item])
        keys = np.vstack([np.round(ends.x[:, near] / (1e-6 * length[item[near]])), item[near]])
        order = np.lexsort([distance[near], ends.status[near] != ARRIVED, *keys])
        keys, leads = keys[:, order], np.ones(len(near), dtype=bool)
        leads[COPIES:] = (keys[:, COPIES:] != keys[:, :-COPIES]).any(axis=0)
        return near[order[leads]]

    def _decide(self, cells: Cells) -> Array:
        mesh, item = self.mesh, self.item[cells.owner]
        self.examined += np.bincount(item, minlength=len(self.upper))
        parts = [self._examine(cells.take(part)) for part in mesh.parts(cells.size)]
        lower, convex, resolved = map(np.concatenate, zip(*parts, strict=True))
        alive = ~(lower > (self.upper + 2 * self.rounding)[item])
        alive &= self.examined[item] <= MAX_CELLS
        crowded = np.bincount(item, alive)[item] > CROWD
        axes = (cells.width / mesh.cells.width[:, self.home[cells.owner]]).argmax(axis=0)
        return np.where(alive, np.where(convex | (crowded & resolved), KEEP, axes), DROP)

    def _examine(self, cells: Cells) -> tuple[Array, Array, Array]:
        """Return lower bounds on the distance, and which cells are convex, and which resolved."""
        mesh, item, home = self.mesh, self.item[cells.owner], self.home[cells.owner]
        patches, x = Patches(mesh.chart, cells), self.x[:, item]
        np.fmin.at(self.upper, item, lengths(x - patches.x))
        resolved = mesh.resolved[home]
        if not resolved.all():
            resolved |= patches.roughness(mesh.scale[home]) <= LENIENCE * mesh.tolerance
        slope, slope_error, hessian, hessian_error = _squared_distance(patches, x)
        slope_error += self.rounding[item] * lengths(patches.first)
        monotone = abs(slope) > slope_error
        stopped = np.where(slope > 0, cells.low == mesh.chart.low, cells.high == mesh.chart.high)
        lower = np.where((monotone & ~stopped).any(axis=0), np.inf, patches.images.distance(x))
        return lower, _convex(hessian, hessian_error, ~monotone), resolved


def _derivatives(gap: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """Return the gradient and Hessian of half the squared length of the gap."""
    hessian = np.einsum("itn,jtn->ijn", first, first) + np.einsum("ijtn,tn->ijn", second, gap)
    return components(first, gap), hessian


def _squared_distance(patches: Patches, x: Array) -> tuple[Array, Array, Array, Array]:
    """Return the gradient and Hessian of half the squared distance, each with how far it strays."""
    gap, first, error = patches.x - x, patches.first, patches.first_error
    slope, hessian = _derivatives(gap, first, patches.second)
    products = np.einsum("itn,jtn->ijn", abs(first) + error / 2, error)
    hessian_error = products + products.swapaxes(0, 1)
    hessian_error += np.einsum("ijtn,tn->ijn", patches.second_error, abs(gap))
    hessian_error += np.einsum("ijtn,tn->ijn", patches.largest_second, patches.span)
    slope_error = components(abs(hessian) + hessian_error, patches.half)
    return slope, slope_error, hessian, hessian_error


def _convex(hessian: Array, error: Array, free: Array) -> Array:
    """Say where a Hessian exceeds twice its error on the free axes, as Newton's method needs."""
    scale = free / np.sqrt(abs(np.einsum("iin->in", hessian)))
    scale = scale * scale[:, None]
    hessian, error = (np.where(free & free[:, None], z * scale, 0) for z in (hessian, error))
    matrix = hessian + np.eye(len(free))[..., None] * (~free - 2 * error.sum(axis=1))
    finite = np.isfinite(matrix).all(axis=(0, 1))
    return finite & (np.linalg.eigvalsh(np.where(finite, matrix, 0).T)[:, 0] > 0)
