"""Product rules of Gauss and of the trapezoid on the cells of a mesh, refined axis by axis."""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, chunks, precision, to_float64
from symgeo._solvers import Cells, gauss_jacobi
from symgeo.manifolds.algorithms.integration import sampling
from symgeo.manifolds.algorithms.integration.cubes import Cover
from symgeo.manifolds.algorithms.integration.mesh import MAX_DEGREE, Partition
from symgeo.manifolds.algorithms.integration.sampling import REPLICATES, Integrand, WeightedMeans

ORDERS = np.array([3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377, 610, 987, 1597])
"""Neighbours are coprime, so that no low frequency fools two rules alike."""
DEGREES_A_NODE = 7.5
"""The first rule has a node for each period or so, and the next more, so no detail is unseen."""
POLE_NOISE = 1e-6
"""The relative rounding next to a pole, of derivatives that come to 0/0 there."""


class ProductRule:
    """Integrals of `weighted_rows` over cells, each with its own order on each axis."""

    def __init__(self, cover: Cover, mesh: Partition, function: Integrand, block: int) -> None:
        self.cover, self.mesh, self.function, self.block = cover, mesh, function, block
        copy, own = np.divmod(np.arange(cover.copies * mesh.cells.size), mesh.cells.size)
        self.cells = mesh.cells.take(own)._replace(owner=mesh.cells.owner[own] + copy)
        self.degree, self.broken = mesh.degree[:, own], mesh.broken[own]
        self.at_pole = mesh.at_pole[own]
        self._known: dict[tuple[int, ...], Array] = {}

    def mean(
        self, budget: int, rounding: float, tolerance: float, least_points: int
    ) -> WeightedMeans | None:
        """Raise each order until that changes nothing beyond the noise, or the budget is spent.

        ``rounding`` is the weight's relative noise, and ``tolerance`` a relative error that is good
        enough. Returns None if the budget does not pay for a first estimate of the error.
        """
        count, dim = self.cells.size, len(self.cover.axes)
        degree = np.where(self.broken, 0, np.minimum(self.degree, 10 * MAX_DEGREE))
        levels = ORDERS.searchsorted(degree.T / DEGREES_A_NODE)
        levels = np.maximum(levels, (ORDERS[1:9] ** float(dim) * count <= least_points).sum())
        steps, best = np.vstack([np.zeros(dim, dtype=int), np.eye(dim, dtype=int)]), None
        while levels.max(initial=0) + 1 < len(ORDERS):
            rules = (levels[:, None] + steps).tolist()
            keys = [(cell, *rule) for cell, own in enumerate(rules) for rule in own]
            new = np.array([key for key in keys if key not in self._known])
            budget -= ORDERS[new[:, 1:]].prod(axis=1, dtype=float).sum()
            if budget < 0:
                break
            self._known.update(zip(map(tuple, new.tolist()), self._integrals(new), strict=True))
            table = np.reshape([self._known[key] for key in keys], (count, 1 + dim, -1))
            best, excess = self._judged(table, rounding, tolerance)
            if best.converged:
                break
            levels = levels + (excess > max(excess.max() / 1000, 1))
        return best

    def _judged(
        self, table: Array, rounding: float, tolerance: float
    ) -> tuple[WeightedMeans, Array]:
        """Return the mean, and by how many times each cell's change along each axis is too much."""
        changes = table[:, 1:] - table[:, :1]
        sums = table[:, 0] + changes.sum(axis=1)
        mass, size = sums[:, 0].sum(), table.shape[2] // 2
        value = sums[:, 1 : 1 + size].sum(axis=0) / mass

        def centred(rows: Array) -> Array:
            """Return the effect of integrals on the mass and on the means, which are ratios."""
            moved = rows[..., 1 : 1 + size] - rows[..., :1] * value
            return to_float64(abs(np.concatenate([rows[..., :1], moved], axis=-1) / mass))

        plain, scale = to_float64(abs(table[:, 0] / mass)), np.r_[1, to_float64(abs(value))]
        bulk = plain[:, : 1 + size] + plain[:, :1] * np.r_[0, scale[1:]]
        # Rules say little of a cell with a kink in it, so all that it holds is in doubt.
        noise = bulk * (rounding + self.broken + POLE_NOISE * self.at_pole)[:, None]
        noise[:, 1:] += plain[:, 1 + size :]
        share = (noise[~self.broken].sum(axis=0) + tolerance * scale) / len(table)
        excess = (centred(changes) / ((noise + share) / 2 + 1e-300)[:, None]).max(axis=2)
        error = (centred(changes).sum(axis=(0, 1)) + noise.sum(axis=0))[1:]
        if self.cover.copies > 1:
            frames = sums.reshape(REPLICATES, -1, sums.shape[1]).sum(axis=1)
            error += sampling.from_replicates(frames, 0).error
        declared = plain[:, 1 + size :].sum(axis=0)
        log_mass = float(np.log(float(mass) / self.cover.copies) + self.mesh.log_scale)
        return WeightedMeans(value, error, bool((excess <= 1).all()), declared, log_mass), excess

    def _integrals(self, requests: Array) -> Array:
        """Return a row of integrals for each row that holds a cell and its levels of order."""
        orders = ORDERS[requests[:, 1:]]
        firsts = np.r_[0, orders.prod(axis=1).cumsum()]
        sums = None
        for part in chunks(int(firsts[-1]), 1, self.block):
            items = np.arange(part.start, part.stop)
            request = firsts.searchsorted(items, side="right") - 1
            index, cells = items - firsts[request], self.cells.take(requests[request, 0])
            t = precision.read(cells.low, "nodes", self.cover.ctx).copy()
            log_factor = np.full(cells.size, -self.mesh.log_scale)
            for axis, order in enumerate(orders[request].T):
                index, node = np.divmod(index, order)
                t[axis], logs = self._nodes(axis, cells, order, node)
                log_factor = log_factor + logs
            geometry, log_volume = self.cover.at(t, cells.owner)
            rows = sampling.weighted_rows(self.function, geometry, log_factor + log_volume)
            if sums is None:
                sums = np.zeros((len(requests), len(rows)), dtype=rows.dtype)
            own, starts = np.unique(request, return_index=True)
            sums[own] += np.add.reduceat(rows, starts, axis=1).T
        assert sums is not None
        return sums

    @np.errstate(divide="ignore")
    def _nodes(self, i: int, cells: Cells, order: Array, node: Array) -> tuple[Array, Array]:
        """Return, for each item, that node of the rule of that order, and its log weight."""
        axis, ctx, whole = self.cover.axes[i], self.cover.ctx, self.mesh.whole
        t, weights = np.empty((2, cells.size), dtype=float if ctx is None else object)
        # An order is negated where the rule is that for a whole axis.
        kinds = order * np.where(whole | (axis.periodic & (cells.width[i] == 1)), -1, 1)
        for kind in np.unique(kinds).tolist():
            rule, own = axis.whole_rule if kind < 0 else gauss_jacobi, kinds == kind
            t[own], weights[own] = (x[node[own]] for x in rule(abs(kind), ctx=ctx))
        t = cells.low[i] + cells.width[i] * t
        logs = precision.log(weights * cells.width[i])
        return t, logs if whole else logs + axis.log_density(t)
