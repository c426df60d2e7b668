"""Finding where a density is not positive, or where a function jumps, kinks or has no value.

Enclosures clear most cells. Those that they cannot clear are halved until they are tiny, and the
function's own values there decide. The seams and poles of a chart are tried apart.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import product

import numpy as np

from symgeo._core import Array
from symgeo._solvers import DROP, KEEP, Cells, refine
from symgeo.errors import SymgeoError
from symgeo.formula import Compiled
from symgeo.manifolds.algorithms.integration.cubes import Cube
from symgeo.manifolds.algorithms.integration.extremes import least_value
from symgeo.manifolds.algorithms.integration.forms import total_degree
from symgeo.manifolds.algorithms.integration.landscape import MAX_MESHED_AXES, Landscape
from symgeo.manifolds.algorithms.integration.mesh import Expressions
from symgeo.manifolds.algorithms.integration.polar import PolarCover, UnitSphere
from symgeo.manifolds.algorithms.integration.weight import ExponentialSum
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame
from symgeo.manifolds.charts.numeric.sampled_chart import SampledChart
from symgeo.manifolds.interface import EmbeddedChart
from symgeo.manifolds.model import Derivatives

BEAM = 1024
"""When more cells than this are in doubt, only those that are most so are followed."""
STEPS = np.array([1e-7, 1e-4])
"""Second differences on these scales differ by 1e6 if smooth, 1e3 at a kink, and 1 at a jump."""
TINY_WIDTH = STEPS[0] / 4
PLAIN_DEGREE = 8
"""With no more detail than this, one place in a cell shows whether it holds a break."""
OFF_CENTRE = 0.382
"""Where in a cell a function is tried, away from the simple fractions at which it may be 0/0."""
FACE_PROBES = 64
"""The places next to each face of a chart at which it is crossed."""

Suspicion = Callable[[Cells], tuple[Array, Array]]
"""Gives for some cells the axes along which each is in doubt, and how much it is."""


def _boxes(landscape: Landscape) -> Iterator[tuple[Expressions, bool, bool]]:
    """List the functions on unit cubes that hold all their values, the quickest to search first.

    With each comes whether the manifold takes all the values in the cube, and whether the axes are
    angles, which go on past the faces.
    """
    M, forms = landscape.manifold, landscape.forms.values()
    yield landscape.on_box(landscape.ranges), not M.group_action, False
    if not M.group_action:
        return
    sphere = UnitSphere.of(M, forms)
    cover = PolarCover(sphere, sphere.directions(forms)) if sphere else landscape.cover
    if cover and len(cover.axes) <= MAX_MESHED_AXES:
        yield landscape.on_cover(cover), True, True
    else:
        yield landscape.on_box(landscape.searched_ranges), len(forms) == 1, False


def _follow(dimension: int, suspicion: Suspicion) -> tuple[Cells, bool]:
    """Return the tiny cells that stay in doubt, and whether every cell in doubt was followed."""
    complete, rng = True, np.random.default_rng(0)

    @np.errstate(all="ignore")
    def decide(cells: Cells) -> Array:
        nonlocal complete
        axes, rank = suspicion(cells)
        doubted, widths = np.asarray(axes.any(axis=0)), cells.width * axes
        order = np.lexsort([rng.random(cells.size), np.nan_to_num(rank, nan=np.inf), doubted])
        complete &= doubted.sum() <= BEAM
        doubted[order[:-BEAM]] = False
        halved = np.where(widths.max(axis=0) > TINY_WIDTH, widths.argmax(axis=0), KEEP)
        return np.where(doubted, halved, DROP)

    return refine(Cube.plain(dimension).root, decide, 10**9)[0], complete


def find_nonpositive(landscape: Landscape) -> float | None:
    """Return None if the density is positive, else a value that it takes: 0, negative or NaN."""
    M, weight = landscape.manifold, landscape.written.weight
    assert weight is not None
    if all(factor.is_positive for factor in weight.factors):
        return None
    if not landscape.reduced.variables:
        shift, (scaled,) = weight.scaled(M.backend.frame_at(M.backend.model().base).variables)
        return None if scaled.item() > 0 else float(scaled.item() * np.exp(min(shift.item(), 700)))
    for box, attained, _ in _boxes(landscape):
        assert box.weight is not None
        found, complete = _nonpositive_in_box(box.weight)
        if (found is None and complete) or (attained and (found is not None or M.chart)):
            return found
    # The forms do not take all their values independently, so the orbit itself is searched.
    typical = abs(weight.scaled(M.backend.frame_at(landscape.probes).variables)[1][0]).mean()
    zero = 1e-10 * typical  # Values within this of zero count as zero.
    least = least_value(M, lambda *given: weight.scaled(*given)[1], landscape.probes, zero)
    return None if least > zero else least * (not abs(least) <= zero)


def _nonpositive_in_box(weight: ExponentialSum) -> tuple[float | None, bool]:
    found: list[float] = []

    def suspicion(cells: Cells) -> tuple[Array, Array]:
        shift, (scaled,) = weight.scaled(cells.low + OFF_CENTRE * cells.width)
        # At the very edge of its domain, rounding alone can leave a root without a value.
        wrong = (scaled[0] <= 0) | (np.isnan(scaled[0]) & (cells.width.min(axis=0) > 1e-6))
        found.extend((scaled[0] * np.exp(shift))[wrong])
        _, bounds, degree, reciprocal = weight.enclose(cells.low, cells.high)
        varying = degree + reciprocal > 0
        return (varying | ~varying.any(axis=0)) & ~(bounds.low > 0) & (not found), -bounds.low

    tiny, complete = _follow(len(weight.variables), suspicion)
    if found:
        return float(np.min(found)), complete
    # Bounds that stay infinite belong to a break, not to a zero.
    touches = tiny.size and weight.enclose(tiny.low, tiny.high)[1].bounded.any()
    return (0.0 if touches else None), complete


def _find_break(landscape: Landscape) -> str | None:
    """Return None if the density is Lipschitz and so are the entries' derivatives, else the fault.

    The seams and poles of a chart are not examined.
    """
    polynomial = all(total_degree(x) < np.inf for x in landscape.written.parts)
    if polynomial or not landscape.reduced.variables:
        return None
    fault = None
    for box, attained, angular in _boxes(landscape):
        tiny, complete = _follow(len(box.variables), _may_break(box))
        fault = _break_at(box, tiny, angular)
        if tiny.size and not fault and box.entries:
            slopes = Expressions(box.variables, None, box.enclosure.derivatives.entries)
            tiny, complete = _follow(len(box.variables), _may_break(slopes))
            fault = _break_at(slopes, tiny, angular) and "has a kink"
        if attained or (complete and not fault):
            break
    return fault


def _may_break(box: Expressions) -> Suspicion:
    def suspicion(cells: Cells) -> tuple[Array, Array]:
        if box.weight:
            _, bounds, degree, _ = box.weight.enclose(cells.low, cells.high)
            rank = bounds.width / bounds.largest
        else:
            jet = box.enclosure.jet(cells.low, cells.high)
            degree, rank = jet.degree.max(axis=1), jet.value.width.max(axis=0)
        # Along a break its height may vary, so that detail is resolved too.
        return (degree == np.inf).any(axis=0) & (degree > PLAIN_DEGREE), rank

    return suspicion


@np.errstate(all="ignore")
def _break_at(box: Expressions, tiny: Cells, angular: bool) -> str | None:
    """Compare second differences about tiny cells on two scales. Say what is wrong, if anything."""
    if not tiny.size:
        return None
    function = box.weight.log if box.weight else Compiled(box.variables, box.entries)
    dim, centre = len(box.variables), tiny.low + OFF_CENTRE * tiny.width
    moves = np.einsum("ia,s,k->iask", np.eye(dim), STEPS, [-1, 0, 1])[..., None]
    places = centre[:, None, None, None] + moves
    if not angular:  # Only angles go on past the faces.
        places += np.maximum(1e-12 - places.min(axis=3, keepdims=True), 0)
        places -= np.maximum(places.max(axis=3, keepdims=True) - 1 + 1e-12, 0)
    values = function(places.reshape(dim, -1))[0].reshape(-1, *places.shape[1:])
    if not np.isfinite(values[:, :, 1, ::2]).any(axis=2).all():
        return "has no finite real value in places"
    typical = np.nan_to_num(abs(function(np.random.default_rng(0).random((dim, 64)))[0]))
    noise = 1e-9 + box.rounding() if box.weight else 1e-9 * np.median(typical, axis=1).max()
    fine, coarse = np.fmax.reduce(abs(np.diff(values, 2, axis=3))[..., 0, :], axis=1).swapaxes(0, 1)
    return "jumps, or has a pole or a cusp" if (fine > noise + 0.01 * coarse).any() else None


@lru_cache(maxsize=64)
def require_smooth(landscape: Landscape, name: str) -> None:
    """Raise if a prior jumps anywhere, or if a map jumps or has a kink."""
    fault, chart = _find_break(landscape), landscape.manifold.chart
    if not fault and chart and _breaks_at_seams(landscape, chart):
        fault = "jumps or kinks across a seam or a pole of the chart"
    if fault:
        reason = f"the {name} is not a smooth function on the manifold: it {fault}"
        raise SymgeoError(reason, argument="prior" if landscape.written.weight else None)


def _breaks_at_seams(landscape: Landscape, embedded: EmbeddedChart) -> bool:
    """Say whether functions of the coordinates jump or kink across a seam or a pole.

    They are tried beside the chart's samples, and beside the probes of their narrow features.
    """
    sampled, weight = embedded.sampled, landscape.written.weight
    probes = landscape.probe_variables()
    function = weight.log if weight else Compiled(embedded.symbols, landscape.entries)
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
        defects.append(1e-7 * _miss_across_faces(sampled, function, shares, landscape.finest_rate))
    return not max(defects) <= 1e-9 * slope + 1e-11 * size / chart.size


def _miss_across_faces(
    sampled: SampledChart, function: Derivatives, shares: Array, rate: float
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
