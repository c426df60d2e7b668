"""Whether functions are smooth on all of a manifold, across the seams and poles of a chart too."""

from __future__ import annotations

from functools import lru_cache
from itertools import product

import numpy as np

from symgeo._core import Array
from symgeo.errors import SymgeoError
from symgeo.formula import Compiled
from symgeo.manifolds.algorithms.integration.extremes import Function
from symgeo.manifolds.algorithms.integration.landscape import Landscape
from symgeo.manifolds.algorithms.integration.regularity import find_break
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame
from symgeo.manifolds.charts.numeric.sampled_chart import SampledChart

FACE_PROBES = 64


@lru_cache(maxsize=64)
def require_smooth(scene: Landscape, name: str) -> None:
    """Raise if a prior jumps anywhere, or if a map jumps or has a kink."""
    if fault := find_break(scene):
        raise SymgeoError(f"the {name} is not a smooth function on the manifold: it {fault}")
    if chart := scene.manifold.chart:
        weight = scene.written.weight
        function = weight.log if weight else Compiled(chart.symbols, scene.entries)
        _require_smooth_seams(chart.sampled, function, scene, name)


def _require_smooth_seams(
    sampled: SampledChart, function: Function, scene: Landscape, name: str
) -> None:
    """Raise if functions of the coordinates jump or kink across a seam or a pole.

    They are tried beside the chart's samples, and beside the probes of their narrow features.
    """
    probes = scene.probe_variables()
    chart, places = sampled.chart, sampled.samples.u[:, :: 1 + sampled.samples.u.shape[1] // 200]
    places = places if probes is None else np.hstack([places, probes])
    value, first = ChartFrame(chart, places).jets(function, 1)
    size, slope = abs(value).max(), abs(first).max()
    defects = [0.0]
    for i in np.flatnonzero(chart.periodic):
        sides = [places.copy(), places.copy()]
        sides[0][i], sides[1][i] = chart.low[i], chart.high[i]
        a, b = (ChartFrame(chart, side).jets(function, 1) for side in sides)
        defects += [abs(a[0] - b[0]).max() / chart.size, abs(a[1] - b[1]).max()]
    if not chart.periodic.all():
        shares = (places - chart.low) / chart.width
        defects.append(1e-7 * _miss_across_faces(sampled, function, shares, scene.finest_rate))
    if not max(defects) <= 1e-9 * slope + 1e-11 * size / chart.size:
        raise SymgeoError(
            f"the {name} is not a smooth function on the manifold: it jumps or kinks across a "
            "seam or a pole of the chart"
        )


def _miss_across_faces(
    sampled: SampledChart, function: Function, shares: Array, rate: float
) -> float:
    """Return how far the slope across a face is from the slope just beyond it, at the worst place.

    The faces are crossed where the mesh does, and next to the nearest columns of the unit cube.
    The steps are short beside the length 1/``rate`` on which the functions bend.
    """
    chart, crossings = sampled.chart, [sampled.crossings]
    for axis, side in product(np.flatnonzero(~chart.periodic), (0, 1)):
        near = shares[:, abs(shares[axis] - side).argsort()[: 1 + FACE_PROBES * (chart.dim > 1)]]
        face = np.full((2, near.shape[1]), [[axis], [side]])
        crossings.append(sampled.cross(near.clip(0.001, 0.999), *face))
    u, step = (np.hstack(x) for x in zip(*((c.u, c.step) for c in crossings), strict=True))
    full = np.linalg.norm(step, axis=0)
    length = np.maximum(full / np.maximum(1, 1000 * rate * full), full / 1000)
    step, x = step * (length / full), chart.embedding(u)[0]
    # The same step taken inwards shows a kink, which the step outwards alone would not.
    beyond, inner = (sampled.search(x + way, length / 100)[0].u for way in (step, -step))
    there = ChartFrame(chart, beyond)
    value, first = there.jets(function, 1)
    change = np.einsum("an,atn->tn", there.along(step), first)
    return float(abs((value - function(inner, 0)[0] - 2 * change) / length).max())
