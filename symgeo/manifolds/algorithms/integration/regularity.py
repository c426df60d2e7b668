"""Finding where a density is not positive, or where a function jumps, kinks or has no value.

Enclosures clear most cells. Those that they cannot clear are halved until they are tiny, and the
function's own values there decide.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from symgeo._core import Array
from symgeo._solvers import DROP, KEEP, Cells, refine
from symgeo.manifolds.algorithms.integration.cubes import Cube
from symgeo.manifolds.algorithms.integration.extremes import least_value
from symgeo.manifolds.algorithms.integration.forms import total_degree
from symgeo.manifolds.algorithms.integration.landscape import Landscape
from symgeo.manifolds.algorithms.integration.mesh import Expressions
from symgeo.manifolds.algorithms.integration.weight import ExponentialSum

BEAM = 1024
"""When more cells than this are in doubt, only those that are most so are followed."""
STEPS = np.array([1e-7, 1e-4])
"""Second differences on these scales differ by 1e6 if smooth, 1e3 at a kink, and 1 at a jump."""
TINY_WIDTH = STEPS[0] / 4
PLAIN_DEGREE = 8
"""With no more detail than this, one place in a cell shows whether it holds a break."""
OFF_CENTRE = 0.382
"""Where in a cell a function is tried, away from the simple fractions at which it may be 0/0."""

Suspicion = Callable[[Cells], tuple[Array, Array]]
"""Gives for some cells the axes along which each is in doubt, and how much it is."""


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


def find_nonpositive(scene: Landscape) -> float | None:
    """Return None if the density is positive, else a value that it takes: 0, negative or NaN."""
    M, weight = scene.manifold, scene.written.weight
    assert weight is not None
    if all(factor.is_positive for factor in weight.factors):
        return None
    if not scene.detail.variables:
        shift, (scaled,) = weight.scaled(M.backend.frame_at(M.backend.model().base).variables)
        return None if scaled.item() > 0 else float(scaled.item() * np.exp(min(shift.item(), 700)))
    for box, attained, _ in scene.boxes():
        assert box.weight is not None
        found, complete = _nonpositive_in_box(box.weight)
        if (found is None and complete) or (attained and (found is not None or M.chart)):
            return found
    # The forms do not take all their values independently, so the orbit itself is searched.
    typical = abs(weight.scaled(M.backend.frame_at(scene.probes).variables)[1][0]).mean()
    least = least_value(M, lambda *given: weight.scaled(*given)[1], scene.probes, 1e-10 * typical)
    return None if least > 1e-10 * typical else least * (not abs(least) <= 1e-10 * typical)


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


def find_break(scene: Landscape) -> str | None:
    """Return None if the density is Lipschitz and so are the entries' derivatives, else the fault.

    The seams and poles of a chart are not examined.
    """
    if not scene.detail.variables or all(total_degree(x) < np.inf for x in scene.written.parts):
        return None
    fault = None
    for box, attained, angular in scene.boxes():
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
    function = box.weight.log if box.weight else box.compiled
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
