"""The reach of a chart: the radius within which a normal leads to the one nearest point.

By Federer's formula it is the least |q − p|²/(2·|normal part of q − p|) over pairs of points. Near
pairs give the radius of curvature, and the others half the width of the narrowest neck.
"""

from __future__ import annotations

import numpy as np
import scipy

from symgeo._core import Array
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame
from symgeo.manifolds.charts.numeric.chart_mesh import Mesh
from symgeo.manifolds.charts.numeric.local_projection import project_locally
from symgeo.manifolds.indices import combine, components, lengths, norm2

NEIGHBOURS = 8
"""The nearest centres, for each coordinate, with which a centre is paired."""
MAX_PAIRED = 20_000
"""The most centres of a surface that seek neighbours. Beyond surfaces it is a tenth of that."""
NECKS = 32
"""How many of the narrowest necks are followed to their narrowest place."""
NOISE = 1e-12
"""A chord's normal part is rounding if it is below this part of the manifold's size."""


def reach(mesh: Mesh, curvature: float) -> float:
    """Estimate the reach, by drawing together the pairs of centres that may lie across a neck."""
    p, q = (mesh.frames.u[:, ends] for ends in _across_necks(mesh, curvature))
    least = 1 / curvature
    for _ in range(40 if p.size else 0):
        target = mesh.chart.embedding(q)[0]
        frame = ChartFrame(mesh.chart, project_locally(mesh.chart, p, target, curvature, steps=3).u)
        ratios = _ratio(frame.axes, target - frame.x, mesh.chart.size_at(target))
        narrow = ratios.argsort()[:NECKS]
        least, narrow = min(least, ratios.min()), narrow[ratios[narrow] < 0.99 / curvature]
        if not len(narrow):
            break
        p, q = q[:, narrow], frame.u[:, narrow]
    return float(least)


def _ratio(axes: Array, chord: Array, size: Array) -> Array:
    normal = lengths(chord - combine(axes, components(axes, chord)))
    seen = normal > NOISE * (size + lengths(chord))
    return np.where(seen, norm2(chord) / (2 * np.where(seen, normal, 1)), np.inf)


def _across_necks(mesh: Mesh, curvature: float) -> Array:
    """Return pairs of centres that are near in space, though not along the manifold.

    The nearest neighbours of a centre show the necks about as wide as its cell. Each sparser
    subset of the centres shows wider ones.
    """
    chart, frames, pairs = mesh.chart, mesh.frames, [np.zeros((2, 0), dtype=int)]
    sizes = chart.size_at(frames.x)
    subset = np.random.default_rng(0).permutation(mesh.cells.size)
    while len(subset) > 1:
        count = min(len(subset), NEIGHBOURS * chart.dim)
        own = subset[: MAX_PAIRED // (1 if chart.dim <= 2 else 10)]
        points = frames.x[:, subset].T
        others = subset[scipy.spatial.KDTree(points).query(points[: len(own)], count)[1]]
        for part in mesh.parts(len(own)):
            p, q = own[part].repeat(count), others[part].ravel()
            chord = frames.x.take(q, axis=1) - frames.x.take(p, axis=1)
            ranks = _ratio(frames.axes.take(p, axis=2), chord, sizes[p])
            suspect = ranks < 0.99 / curvature
            if len(subset) == mesh.cells.size:
                suspect |= _on_other_sheet(mesh, p, q, chord)
            ranks = np.where(suspect, np.minimum(ranks, 1e300), np.inf).reshape(-1, count)
            best = ranks.argmin(axis=1) + count * np.arange(len(ranks))
            pairs.append(np.stack([p, q])[:, best[suspect[best]]])
        subset = subset[: len(subset) // 2**chart.dim]
    return np.concatenate(pairs, axis=1)


def _on_other_sheet(mesh: Mesh, p: Array, q: Array, chord: Array) -> Array:
    """Say where a chord is far from the one that the coordinates of its ends would lead to expect.

    This finds two sheets that are much closer together than their cells are wide.
    """
    chart, frames = mesh.chart, mesh.frames
    move = chart.difference(frames.u.take(p, axis=1), frames.u.take(q, axis=1))
    expected = combine(frames.partials.take(p, axis=2), move)
    return lengths(expected - chord) > lengths(chord)
