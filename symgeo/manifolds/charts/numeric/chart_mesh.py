"""`Mesh`: cells that fill the box, halved until enclosures show that none hides a feature."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from symgeo._core import EPSILON, Array, chunks
from symgeo._solvers import Cells
from symgeo.errors import SymgeoError
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame, Parametrisation
from symgeo.manifolds.charts.numeric.patches import Images, Patches
from symgeo.manifolds.charts.numeric.records import joined, take
from symgeo.manifolds.indices import lengths

MAX_ADDED = 100_000
"""The most cells that halving adds to a surface in ℝ³. A larger chart gets fewer, in proportion."""
HELD_ENTRIES = 300_000
"""The second derivatives that are held at once."""
FACE_WIDTH = 1e-9
"""A cell on a face is not made thinner than this part of the box, as the face may be singular."""
LENIENCE = 1.8
"""Where the cells run out, one still counts as resolved if it is this much too rough."""
MEMORY = 0.7
"""A half is judged by this part of its parent's second derivatives, so inflections cost nothing."""
CELLS_IN_A_RADIAN = 16
"""An arc that crosses this many halved cells is as hard to integrate as one that turns a radian."""


class _Findings(NamedTuple):
    """For each cell: see `Patches`. ``axis`` is the one to halve, or −1 if none can be."""

    low: Array
    high: Array
    scale: Array
    roughness: Array
    axis: Array
    variation: Array
    graph_curvature: Array
    rest: Array
    span: Array


class Mesh:
    """The cells, with the frames at their centres and enclosures of their images."""

    def __init__(self, chart: Parametrisation) -> None:
        self.chart, self.extent = chart, chart.extent
        grid = chart.grid
        few = grid.take(np.random.default_rng(0).permutation(grid.size)[self.parts(255)[0]])
        with np.errstate(all="ignore"):
            patches = Patches(chart, few)
            usual = np.fmax(np.median(patches.acceleration), 1 / self.extent)
            typical = np.sort(patches.roughness(usual))[int(0.95 * few.size)]
            most = 1 if chart.graph_speed.all() else max(1, (chart.dim - 1) ** 2)
            self.tolerance = float(np.clip(typical * max(1.5, chart.dim - 2), 1, most))
            """The roughness of a resolved cell. Beyond surfaces, it follows the coarser grid."""
            self._found = found = self._refined(usual)
        self.cells, self.scale = Cells.of(found.low, found.high), found.scale
        self.resolved = found.roughness <= LENIENCE * self.tolerance
        self.halved = self.cells.width < 0.75 * chart.width / np.c_[chart.counts]
        """Along which axes each cell is finer than the first grid."""
        self.frames = frames = ChartFrame(chart, self.cells.centre)
        dual = np.einsum("ain,atn->itn", frames.mixing, frames.axes)
        half = self.cells.width / 2
        self.images = Images(frames.x, frames.partials, dual, half, found.rest, found.span)
        linear = (lengths(frames.partials) * half).sum(axis=0)
        self.radius = np.fmin(lengths(found.span), linear + lengths(found.rest))
        """A bound on the distance from the centre to the rest of each image."""

    def parts(self, count: int) -> list[slice]:
        """Split so many cells into parts whose `Patches` take little memory."""
        return list(chunks(count, self.chart.dim**2 * self.chart.entries, HELD_ENTRIES))

    def _refined(self, usual: float) -> _Findings:
        """Halve the rough cells of the grid, the roughest first. ``usual`` is the least scale."""
        chart, grid = self.chart, self.chart.grid
        cells, scale = grid, np.full(grid.size, usual)
        spare = MAX_ADDED * 12 // max(12, chart.dim**2 * chart.entries)
        settled: list[_Findings] = []
        waiting: list[_Findings] = []
        while cells.size:
            found = joined([*waiting, *self._examine(cells, scale)])
            rough = (found.roughness > self.tolerance) & (found.axis >= 0)
            settled.append(take(found, ~rough))
            order = np.flatnonzero(rough)[(-found.roughness[rough]).argsort(kind="stable")]
            found, waiting = take(found, order[: spare // 4]), [take(found, order[spare // 4 :])]
            spare -= len(found.axis)
            cells = Cells.of(found.low, found.high).halved(found.axis)
            scale = np.tile(np.maximum(MEMORY * found.scale, usual), 2)
        return joined(settled + waiting)

    def _examine(self, cells: Cells, scale: Array) -> Iterator[_Findings]:
        """Examine cells by plain bounds, and those that then seem rough by tight ones."""
        for part in self.parts(cells.size):
            some, scales = cells.take(part), scale[part]
            found = self._findings(some, scales, tight=False)
            yield take(found, ~(rough := found.roughness > self.tolerance))
            if rough.any():
                yield self._findings(some.take(rough), scales[rough], tight=True)

    def _findings(self, cells: Cells, scale: Array, tight: bool) -> _Findings:
        chart, patches = self.chart, Patches(self.chart, cells, tight)
        if not (np.isfinite(patches.x).all() and np.isfinite(patches.second).all()):
            reason = "has no real value in part of the box, or overflows"
            raise SymgeoError(f"the embedding or a derivative {reason}", argument="embedding")
        roughness, axis = patches.roughness(scale), np.zeros(cells.size, dtype=int)
        if tight:
            shares, relative = patches.shares(scale), cells.width / chart.width
            face = (cells.low == chart.low) | (cells.high == chart.high)
            # Without a bound, the cause is a singular face, or else the cell's size.
            blamed = relative * np.where(face.any(axis=0), face & ~np.isfinite(shares), True)
            shares = np.where(np.isfinite(shares).all(axis=0), shares, blamed + 1e-20 * relative)
            axis, items = shares.argmax(axis=0), np.arange(cells.size)
            thinnest = np.maximum(FACE_WIDTH * chart.width, 1e3 * EPSILON * chart.grain)
            roughness[(face & (cells.width < thinnest))[axis, items]] = 0
            axis[(cells.width < 16 * EPSILON * abs(cells.centre))[axis, items]] = -1
        # On a graph no direction is shorter than in the coordinates, which bounds the curvature.
        bends = lengths(patches.largest_second) / (chart.graph_speed * chart.graph_speed[:, None])
        return _Findings(
            cells.low, cells.high, np.maximum(scale, patches.acceleration), roughness, axis,
            patches.variation, np.sqrt((bends**2).sum(axis=(0, 1))), patches.rest, patches.span,
        )  # fmt: skip

    @cached_property
    def bends(self) -> Array:
        """The `bend` at each centre."""
        centres = self.frames.u
        parts = self.parts(self.cells.size)
        return np.concatenate([bend(ChartFrame(self.chart, centres[:, part], 2)) for part in parts])

    @cached_property
    def unresolved_bends(self) -> Array:
        """A bound on the curvature in each unresolved cell, which may be infinite; else zero."""
        bound = self._found.graph_curvature
        return np.where(self.resolved, 0, np.where(np.isnan(bound), np.inf, bound))

    def rates(self, curvature: float) -> Array:
        """Return for each cell the greater of its curvature and one over its features' size."""
        sides = np.where(self.halved, self.cells.width * lengths(self.frames.partials), np.inf)
        rates = np.fmin(2 * (self.bends + self._found.variation), curvature)
        rates = np.maximum(rates, 1 / (CELLS_IN_A_RADIAN * sides.min(axis=0)))
        return np.maximum(rates, self.unresolved_bends)


class Clearance:
    """How far one may go from a point before the manifold can have turned by a given angle."""

    def __init__(self, mesh: Mesh, curvature: float) -> None:
        rates = mesh.rates(curvature) if mesh.halved.any() else np.array([curvature])
        least = max(min(rates.min(), curvature), min(curvature, 1 / mesh.extent))
        # Cells are grouped by their rates, to within a factor of 4.
        groups = np.floor(np.log2(np.maximum(rates / least, 1)) / 2)
        self.rate = float(max(rates[groups == 0].max(initial=0), least))
        """A bound on the rates of all the cells but those of the sharper features."""
        self._features = []
        for group in np.unique(groups[groups > 0]):
            chosen = np.flatnonzero(groups == group)
            images = take(mesh.images, chosen)
            tree = scipy.spatial.KDTree(images.x.T)
            self._features.append((rates[chosen].max(), tree, images, mesh.radius[chosen].max()))

    def __call__(self, x: Array, turn: float) -> Array:
        """Return for each column the greatest R with R·κ ≤ turn, for the rates κ within R of it."""
        radius = np.full(x.shape[1], turn / self.rate)
        for rate, tree, images, extent in self._features:
            near = np.flatnonzero(turn / rate < radius)
            near = near[tree.query(x[:, near].T, eps=0.2)[0] < 1.2 * (radius[near] + extent)]
            if not len(near):
                continue
            cells = tree.query(x[:, near].T, range(1, 1 + min(tree.n, 2 * len(images.half))))[1]
            with np.errstate(all="ignore"):
                gaps = take(images, cells.ravel()).distance(x[:, near].repeat(len(cells.T), axis=1))
            radius[near] = gaps.reshape(cells.shape).min(axis=1).clip(turn / rate, radius[near])
        return radius


def bend(frame: ChartFrame) -> Array:
    """Return the root of the largest Σᵢ|B(u, eᵢ)|² over unit u, which bounds |B(u, u)|."""
    squares = np.einsum("actn,bctn->nab", frame.form, frame.form)
    return np.sqrt(np.linalg.eigvalsh(np.nan_to_num(squares))[:, -1])
