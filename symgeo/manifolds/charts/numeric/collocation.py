"""Geodesics of a parametrised manifold, by Picard iteration on Chebyshev nodes.

In ambient coordinates a geodesic obeys x″ = B(x′, x′), and a parallel vector w′ = B(x′, w). These
are regular at the poles and seams of the chart. All nodes of a step are evaluated as one batch.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from symgeo._core import EPSILON, Array, Context, chunks, precision, to_float64
from symgeo._solvers import chebyshev_nodes
from symgeo.errors import LimitExceeded
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame
from symgeo.manifolds.charts.numeric.chart_points import ChartPoints
from symgeo.manifolds.indices import lengths

STEP = 0.5
"""The usual length of a step, in units of 1/κ."""
BLOCK = 512
"""The geodesics that are solved at once."""
MAX_STEPS = 8_000


class _Rule(NamedTuple):
    """Nodes in [0, 1], followed by 1, and the matrices that integrate once and twice up to each."""

    times: Array
    once: Array
    twice: Array
    tail: Array


@lru_cache(maxsize=128)
def _rule(count: int, ctx: Context) -> _Rule:
    nodes, analysis = chebyshev_nodes(count, ctx)
    nodes = np.append(nodes, nodes[0] ** 0)
    once, twice = (
        chebyshev.chebvander(nodes, count + m - 1) @ chebyshev.chebint(analysis, m, lbnd=-1) / 2**m
        for m in (1, 2)
    )
    return _Rule((nodes + 1) / 2, once, twice, analysis[-2:])


class _Arc(NamedTuple):
    """A solved step: its end, the changes in its vectors, and how well it went."""

    x: Array
    u: Array
    start: Array
    change: Array
    error: Array
    inside: Array


def _alike(sizes: Array) -> list[Array]:
    """Split items into blocks of like size, as the largest of a block sets its number of nodes."""
    order = sizes.argsort()
    return [order[part] for part in chunks(len(order), 1, BLOCK)]


def _node_count(model: ChartPoints, turn: float) -> int:
    """Return the nodes that usually resolve an arc of length turn/κ."""
    return math.ceil(math.log(model.epsilon) / math.log(min(max(turn / 6, 1e-9), 0.3))) + 2


def _solve(
    model: ChartPoints,
    x: Array,
    u: Array,
    vectors: Array,
    end: Array | None,
    count: int,
    bends: Array,
) -> _Arc:
    """Follow ``vectors[0]`` for unit time, or find the velocity that reaches ``end``.

    ``bends`` bounds the curvature near each item. The error is in units of the tolerance.
    """
    turn = float((lengths(to_float64(vectors[0])) * bends).max())
    rule = _rule(count, precision.context_of(x))
    items, shape = x.shape[1], (count + 1, x.shape[1])
    frame = ChartFrame(model.chart, np.tile(u, count + 1))
    rates = np.zeros((*vectors.shape[:2], count, items), dtype=x.dtype)
    sizes = to_float64(abs(vectors).max(axis=1)) + 1e-290
    # The position needs rounding relative to the manifold, and a vector relative to itself.
    tolerance = 8 * model.epsilon * (1 + turn * model.chart.size_at(x) * bends)
    previous = np.full(items, np.inf)

    def relative(z: Array) -> Array:
        return (to_float64(abs(z)).max(axis=(1, 2)) / sizes).max(axis=0) / tolerance

    for iteration in range(3 * count):
        drift = rule.twice @ rates[0]
        if end is not None:
            vectors = (end - x - drift[:, -1])[None]
        targets = x[:, None] + rule.times[:, None] * vectors[0][:, None] + drift
        frame, inside = model.follow(frame, targets.reshape(len(x), -1), turn / 10)
        carried = vectors[:, :, None] + rule.once @ rates
        parts = np.einsum("atn,ktn->kan", frame.axes, carried.reshape(*vectors.shape[:2], -1))
        bent = np.einsum("kan,atn->ktn", parts, np.einsum("abtn,bn->atn", frame.form, parts[0]))
        before, rates = rates, bent.reshape(*vectors.shape[:2], *shape)[:, :, :-1]
        change = relative(rule.once @ (rates - before))
        # What remains to be gained is the last change times the rate of convergence, unless
        # rounding near a pole has stopped that.
        rate, previous = change / (previous + 1e-9), change
        change = np.where(rate > 0.3, change / 100, change * np.minimum(4 * rate, 1))
        waiting = (change > 1) & (inside.reshape(shape).all(axis=0) | (iteration < 3))
        if iteration and not waiting.any():
            break
    drift = rule.twice[-1] @ rates[0]
    start = vectors[0] if end is None else end - x - drift
    return _Arc(
        x + start + drift,
        frame.u.reshape(len(u), *shape)[:, -1],
        start,
        rule.once[-1] @ rates,
        np.maximum(relative(rule.tail @ rates) / 300, change / 3),
        np.asarray(inside.reshape(shape).all(axis=0)),
    )


def integrate(model: ChartPoints, x: Array, u: Array, vectors: Array) -> tuple[Array, Array, Array]:
    """Return the ends of geodesics, the vectors carried there, and which stayed on the manifold.

    A geodesic that leaves through a boundary goes on straight.
    """
    x, u, vectors = x.copy(), u.copy(), vectors.copy()
    speed, clearance = lengths(to_float64(vectors[0])) + 1e-300, model.sampled.clearance
    left, stayed = precision.constant(np.ones(len(speed)), x), np.isfinite(speed)
    for block in _alike(speed):
        active, share = block[stayed[block]], np.ones(len(speed))
        for step in range(MAX_STEPS + 1 if len(active) else 0):
            # A step takes a share of the time in which the surface near it may turn by STEP.
            room = clearance(to_float64(x[:, active]), STEP)
            if step == MAX_STEPS or (room < 8 * EPSILON * model.chart.size_at(x[:, active])).any():
                raise LimitExceeded(
                    f"the geodesic needs more than {MAX_STEPS} steps, or meets features too fine "
                    "to resolve"
                )
            usual, bends = room / speed[active], STEP / room
            count = _node_count(model, min((speed[active] * bends).max(), STEP))
            time = left[active] / np.ceil(to_float64(left[active]) / (share[active] * usual))
            scaled = vectors[..., active]
            scaled[0] *= time
            arc = _solve(model, x[:, active], u[:, active], scaled, None, count, bends)
            good = arc.inside & (arc.error <= 1)
            moved = active[good]
            arc.change[0] /= time
            x[:, moved], u[:, moved] = arc.x[:, good], arc.u[:, good]
            vectors[..., moved] += arc.change[..., good]
            left[moved] -= time[good]
            growth = np.where(good, np.where(arc.error < 0.1, 1.3, 1), 0.25 + arc.inside / 4)
            share[active] = np.minimum(to_float64(time) * growth / usual, 1)
            stayed[active] = good | (share[active] > np.where(arc.inside, 1e-7, 0.05))
            if not len(active := active[stayed[active] & (left[active] > 0)]):
                break
    return x + left * vectors[0], vectors, stayed & (left == 0)


def join(model: ChartPoints, x: Array, u: Array, end: Array) -> tuple[Array, Array, Array]:
    """Return the first and last velocities of short geodesics to ``end``, and which were solved."""
    first, last, solved = 0 * x, 0 * x, np.zeros(x.shape[1], dtype=bool)
    rates = 1 / model.sampled.clearance(to_float64(x), 1)
    turns = lengths(to_float64(end - x)) * rates
    for block in _alike(turns):
        count = _node_count(model, turns[block].max())
        for nodes in (count, 2 * count):
            if len(items := block[~solved[block]]):
                a, b = x[:, items], end[:, items]
                arc = _solve(model, a, u[:, items], (b - a)[None], b, nodes, rates[items])
                first[:, items], last[:, items] = arc.start, arc.start + arc.change[0]
                solved[items] = arc.inside & (arc.error <= 1)
    return first, last, solved
