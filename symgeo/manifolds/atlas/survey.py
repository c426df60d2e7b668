"""What a grid of samples shows of a parametrised manifold: its bends, faces and nearest points."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy

from symgeo._algebra.precision import EPSILON, Array
from symgeo.errors import SymgeoError
from symgeo.manifolds.atlas.descent import ARRIVED, BLOCKED, LOST, Descent, descend
from symgeo.manifolds.atlas.frame import Frame, Parametrisation
from symgeo.manifolds.box import dips, lowest
from symgeo.manifolds.indices import dot
from symgeo.manifolds.numeric.geodesics import Outcome

MAX_SCORES = 400_000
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


class Survey:
    """A parametrised manifold in float64."""

    def __init__(self, chart: Parametrisation) -> None:
        self.chart, self.samples = chart, chart.samples
        if not np.isfinite(self.samples.volume).all():
            raise SymgeoError(
                "the embedding or its derivative has no real value in part of the box"
            )
        self.tree = scipy.spatial.KDTree(self.samples.x.T)
        cells = self.samples.partials * (chart.width / np.c_[chart.counts])[:, None]
        self.spacing = float(np.linalg.norm(cells, axis=1).sum(axis=0).max())
        """Twice a bound on the distance from any point to a sample."""
        self.curvature = max(1.001 * self.greatest(_bend, margin=0.01), 0.01 / chart.size)

    def greatest(self, function: Any, margin: float) -> float:
        """Return the largest value that a search finds for a function of frames."""
        chart = self.chart
        counts = [max(3, count * 2 // 3) for count in chart.counts]

        def negated(places: Array) -> Array:
            return -function(Frame(chart, chart.low + chart.width * places, order=2))

        return -float(lowest(negated, counts, margin, steps=10)[1].min())

    def seeds(self, x: Array) -> Array:
        """Return the coordinates of the nearest samples."""
        return self.samples.u[:, self.tree.query(np.nan_to_num(x).T, eps=0.3)[1] % self.tree.n]

    @cached_property
    def reach(self) -> float:
        """An estimate of the radius within which a normal leads to the one nearest point.

        It is the least |q − p|²/(2·|normal part of q − p|), by Federer's formula. Pairs of
        samples for which that is small are drawn together, to find the narrowest neck.
        """
        chart, samples = self.chart, self.samples
        chosen = np.random.default_rng(0).permutation(self.tree.n)[: 3_000_000 // self.tree.n]
        x = samples.x - samples.x.mean(axis=1, keepdims=True)
        here, axes = x[:, chosen], samples.axes[..., chosen]
        square = dot(here, here)[:, None] - 2 * here.T @ x + dot(x, x)
        along = axes.transpose(0, 2, 1) @ x - np.einsum("atn,tn->an", axes, here)[..., None]
        ratios = self._ratio(square, square - dot(along, along), 1e-10)
        reach = min(1 / self.curvature, ratios.min())
        narrow = ratios.min(axis=1).argsort()[:32]
        narrow = narrow[ratios[narrow].min(axis=1) < 0.99 / self.curvature]
        p, q = samples.u[:, chosen[narrow]], samples.u[:, ratios[narrow].argmin(axis=1)]
        for _ in range(40 if len(narrow) else 0):
            target = chart.embedding(q)[0]
            frame = Frame(chart, descend(chart, p, target, self.curvature, steps=3).u)
            chord = target - frame.x
            normal = chord - frame.vector(frame.along(chord))
            reach = min(reach, self._ratio(dot(chord, chord), dot(normal, normal), 1e-22).min())
            p, q = q, frame.u
        return float(reach)

    def _ratio(self, square: Array, normal_square: Array, noise: float) -> Array:
        seen = normal_square > noise * self.chart.size**2
        return np.where(seen, square / (2 * np.sqrt(np.where(seen, normal_square, 1))), np.inf)

    @cached_property
    def crossings(self) -> Crossings:
        """Steps across each face that is not periodic. A closed one lands on the manifold again."""
        chart, rng = self.chart, np.random.default_rng(0)
        count = 1 if chart.dim == 1 else 96
        faces = [(i, side) for i in np.flatnonzero(~chart.periodic) for side in (0, 1)]
        axis, side = np.array(faces, dtype=int).reshape(-1, 2).T.repeat(count, axis=1)
        places, items = rng.uniform(0.02, 0.98, (chart.dim, len(axis))), np.arange(len(axis))
        places[axis, items] = side
        u = chart.inside(chart.low + chart.width * places)
        if not len(axis):
            return Crossings(u, self.samples.x[:, :0], u, side > 0, axis, side)
        frame = Frame(chart, chart.inside(u, gap=1e-7))
        outwards = frame.vector(frame.mixing[:, axis, items]) * (2 * side - 1)
        length = 1e-4 * min(chart.size, 1 / self.curvature)
        step = outwards * (length / np.linalg.norm(outwards, axis=0))
        targets = chart.embedding(u)[0] + step
        found = self.search(targets, near=1e-2 * length)[0]
        closed = np.linalg.norm(found.x - targets, axis=0) < 1e-2 * length
        landing = abs((found.u - chart.low) / chart.width - 0.5) > 0.48
        if (closed & ~(landing & ~chart.periodic).any(axis=0)).any():
            raise SymgeoError(
                "the chart overlaps itself: a face of the box lies inside the manifold"
            )
        return Crossings(u, step, found.u, closed, axis, side)

    @cached_property
    def closed(self) -> bool:
        """Whether the manifold goes on smoothly across every face."""
        return bool(self.crossings.closed.all())

    def on_boundary(self, u: Array) -> Array:
        """Say which coordinates lie on a face past which the manifold nowhere goes on."""
        crossings, place = self.crossings, (u - self.chart.low) / self.chart.width
        faces = np.zeros((2, self.chart.dim, 1))
        np.add.at(
            faces[..., 0], (crossings.side, crossings.axis), np.where(crossings.closed, 1e3, -1)
        )
        return ((faces < 0) & np.stack([place < 1e-9, place > 1 - 1e-9])).any(axis=(0, 1))

    def nearest(self, x: Array) -> tuple[Descent, Array]:
        """Return the nearest points and their outcomes."""
        chart, usable = self.chart, abs(x).max(axis=0) < FARTHEST * self.chart.size
        x = np.where(usable, x, self.samples.x[:, :1])
        found = descend(chart, self.seeds(x), x, self.curvature, steps=12)
        certain = (found.status == ARRIVED) & (np.linalg.norm(found.x - x, axis=0) < self.reach / 2)
        outcome = np.where(usable, Outcome.FOUND, Outcome.UNKNOWN)
        if not certain.all():
            again, tied = self.search(x[:, ~certain], near=self.reach / 2)
            for whole, part in zip(found, again, strict=True):
                whole[..., ~certain] = part
            settled = again.status == ARRIVED
            if not settled.all() and not self.closed:
                settled |= again.status == BLOCKED
            known = np.where(tied, Outcome.TIED, Outcome.FOUND)
            outcome[~certain] = np.where(settled, known, Outcome.UNKNOWN)
        return found, outcome

    def search(self, x: Array, near: float) -> tuple[Descent, Array]:
        """Descend from every dip of the distance on the grid. Return the best, and any ties.

        Where that ends against a face and not within ``near``, the nearest samples are tried too.
        """
        found, tied = self._from_grid(x, 12, dips_only=True)
        stuck = (found.status != ARRIVED) | (np.linalg.norm(found.x - x, axis=0) < 2 * self.spacing)
        stuck &= (found.status != ARRIVED) | (np.linalg.norm(found.x - x, axis=0) >= near)
        if stuck.any():
            again, tied[stuck] = self._from_grid(x[:, stuck], 8 * self.chart.dim, dips_only=False)
            for whole, part in zip(found, again, strict=True):
                whole[..., stuck] = part
        return found, tied

    def _from_grid(self, x: Array, count: int, dips_only: bool) -> tuple[Descent, Array]:
        samples, blocks = self.samples, []
        squares = dot(samples.x, samples.x)
        for block in np.array_split(x, -(-x.shape[1] * self.tree.n // MAX_SCORES), axis=1):
            scores = squares - 2 * block.T @ samples.x
            scores -= (least := scores.min(axis=1, keepdims=True))
            # No point of the manifold is nearer than its sample by more than half the spacing.
            distance = np.sqrt(np.maximum(least + dot(block, block)[:, None], 0))
            slack = self.spacing * (distance + self.spacing)
            ranks = np.where(scores > slack, np.inf, scores)
            ranks += np.where(dips(scores, self.chart.counts), 0, np.inf if dips_only else slack)
            rows, columns = np.nonzero(ranks < np.inf)
            order = np.lexsort((ranks[rows, columns], rows))
            firsts = np.searchsorted(rows, range(len(ranks)))
            lengths = np.diff(firsts, append=len(rows))[:, None]
            taken = np.arange(count) < lengths
            places = firsts[:, None] + np.arange(count) * taken
            blocks.append(np.where(taken, columns[order[places]], -1))
        starts = np.concatenate(blocks)
        item, slot = np.nonzero(starts >= 0)
        ends = descend(self.chart, samples.u[:, starts[item, slot]], x[:, item], self.curvature)
        distance = np.full(starts.shape, np.inf)
        distance[item, slot] = np.nan_to_num(
            np.linalg.norm(ends.x - x[:, item], axis=0), nan=np.inf
        )
        rounding = 32 * EPSILON * (self.chart.size + distance.min(axis=1, keepdims=True))
        ranks = distance.copy()
        ranks[item, slot] += rounding[item, 0] * (ends.status != ARRIVED)
        best = np.searchsorted(item, range(len(starts))) + ranks.argmin(axis=1)
        level = (distance <= distance.min(axis=1, keepdims=True) + rounding)[item, slot]
        apart = np.linalg.norm(ends.x - ends.x[:, best[item]], axis=0) > 1e-5 * self.chart.size
        rivals = np.bincount(item, level & apart & (ends.status != LOST), len(starts))
        return Descent(*(z[..., best] for z in ends)), (rivals > 0) | (ends.firmness[best] < 1e-8)


def _bend(frame: Frame) -> Array:
    """Return the root of the largest Σᵢ|B(u, eᵢ)|² over unit u, which bounds |B(u, u)|."""
    squares = np.einsum("actn,bctn->nab", frame.form, frame.form)
    return np.sqrt(np.linalg.eigvalsh(np.nan_to_num(squares))[:, -1])
