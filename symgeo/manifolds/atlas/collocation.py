"""Geodesics of a parametrised manifold, by Picard iteration on Chebyshev nodes.

In ambient coordinates a geodesic obeys x″ = B(x′, x′), and a parallel vector w′ = B(x′, w). These
are regular at the poles and seams of the chart. All nodes of a step are evaluated as one batch.
"""

from __future__ import annotations

import math
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from symgeo._algebra import precision
from symgeo._algebra.precision import Array, Context, rough
from symgeo.errors import require
from symgeo.manifolds.atlas.frame import Frame
from symgeo.manifolds.atlas.routes import Routes
from symgeo.manifolds.indices import dot
from symgeo.manifolds.numeric.geodesics import Outcome, Shortest
from symgeo.manifolds.numeric.shooting import Shooting

if TYPE_CHECKING:
    from symgeo.manifolds.atlas.model import ChartModel

STEP = 0.5
"""The usual length of a step, in units of 1/κ."""
BLOCK = 512
MAX_STEPS = 20_000


class _Rule(NamedTuple):
    """Nodes in [0, 1], followed by 1, and the matrices that integrate once and twice up to each."""

    times: Array
    once: Array
    twice: Array
    tail: Array


@lru_cache(maxsize=128)
def _rule(count: int, ctx: Context) -> _Rule:
    halves = precision.read(np.arange(count)[::-1] + 0.5, "nodes", ctx)
    nodes = np.append(precision.cos(halves * precision.pi(halves) / count), halves[-1] * 2)
    analysis = chebyshev.chebvander(nodes[:-1], count - 1).T * 2 / count
    analysis[0] /= 2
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


def _node_count(model: ChartModel, turn: float) -> int:
    """Return the nodes that usually resolve an arc of length turn/κ."""
    return math.ceil(math.log(model.epsilon) / math.log(min(max(turn / 6, 1e-9), 0.3))) + 2


def _solve(
    model: ChartModel, x: Array, u: Array, vectors: Array, end: Array | None, count: int
) -> _Arc:
    """Follow ``vectors[0]`` for unit time, or find the velocity that reaches ``end``.

    The error is in units of the tolerance.
    """
    turn = float(rough(dot(vectors[0], vectors[0])).max()) ** 0.5 * model.curvature
    rule = _rule(count, precision.context_of(x))
    items, shape = x.shape[1], (count + 1, x.shape[1])
    frame = Frame(model.chart, np.tile(u, count + 1))
    rates = np.zeros((*vectors.shape[:2], count, items), dtype=x.dtype)
    sizes = rough(abs(vectors).max(axis=1)) + 1e-290
    # The position needs rounding relative to the manifold, and a vector relative to itself.
    tolerance = 8 * model.epsilon * (1 + turn * model.size * model.curvature)
    previous = np.full(items, np.inf)

    def relative(z: Array) -> Array:
        return (rough(abs(z)).max(axis=(1, 2)) / sizes).max(axis=0) / tolerance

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


def integrate(model: ChartModel, x: Array, u: Array, vectors: Array) -> tuple[Array, Array, Array]:
    """Return the ends of geodesics, the vectors carried there, and which stayed on the manifold.

    A geodesic that leaves through a boundary goes on straight.
    """
    x, u, vectors = x.copy(), u.copy(), vectors.copy()
    speed = np.sqrt(rough(dot(vectors[0], vectors[0]))) * model.curvature
    usual = STEP / (speed + 1e-300)
    left, stayed = precision.constant(np.ones(len(speed)), x), np.isfinite(speed)
    for block in np.array_split(speed.argsort(), 1 + len(speed) // BLOCK):
        active, limit = block[stayed[block]], usual.copy()
        count = _node_count(model, min(speed[active].max(initial=0), STEP))
        for _ in range(MAX_STEPS if len(active) else 0):
            time = left[active] / np.ceil(rough(left[active]) / limit[active])
            scaled = vectors[..., active]
            scaled[0] *= time
            arc = _solve(model, x[:, active], u[:, active], scaled, None, count)
            good = arc.inside & (arc.error <= 1)
            moved = active[good]
            arc.change[0] /= time
            x[:, moved], u[:, moved] = arc.x[:, good], arc.u[:, good]
            vectors[..., moved] += arc.change[..., good]
            left[moved] -= time[good]
            growth = np.where(good, np.where(arc.error < 0.1, 1.3, 1), 0.25 + arc.inside / 4)
            limit[active] = np.minimum(rough(time) * growth, usual[active])
            stayed[active] = good | (
                limit[active] > np.where(arc.inside, 1e-7, 0.05) * usual[active]
            )
            if not len(active := active[stayed[active] & (left[active] > 0)]):
                break
    return x + left * vectors[0], vectors, stayed & (left == 0)


class ChartGeodesics(Shooting):
    """Short geodesics are solved between their two ends at once, and long ones by shooting."""

    model: ChartModel

    def exp(self, p: Array, v: Array) -> Array:
        return self._on_manifold(p, v, None)[0]

    def transport(self, p: Array, v: Array, w: Array) -> Array:
        return self._on_manifold(p, v, w)[1]

    def _on_manifold(self, p: Array, v: Array, w: Array | None) -> tuple[Array, Array]:
        point, carried, stayed = self.model.travel(p, v, w)
        require(
            stayed, (), "the geodesic leaves the manifold, through a boundary or a singular point"
        )
        return point, carried

    @cached_property
    def _routes(self) -> Routes:
        return Routes(self.model.survey)

    def polygons(self, ends: Array, count: int, rng: np.random.Generator) -> Array:
        if self.model.chart.dim > 2:
            return super().polygons(ends, count, rng)
        rows = self._routes.polygons(ends.reshape(2, -1), count, rng)
        corners = rows.reshape(-1, *ends.shape[1:])
        return self.model.toward(corners, corners).reshape(count, -1, *ends.shape[1:])

    def polish(self, ends: Array, halves: Array) -> tuple[Array, Array]:
        polished, met = precision.constant(halves, ends).copy(), np.ones(len(ends), dtype=bool)
        if not self.model.survey.closed:  # A path that hugs the boundary is no geodesic.
            p, v = (z.reshape(-1, *ends.shape[2:]) for z in (ends, polished))
            met &= self.model.travel(p, v, None)[2].reshape(-1, 2).all(axis=1)
        if met.any():
            polished[met], met[met] = super().polish(ends[met], halves[met])
        return polished, met

    def connect(self, p: Array, q: Array) -> Shortest:
        model = self.model
        chord = rough(self.space.norm(q - p)) * model.curvature
        velocity, solved = 0 * p, np.zeros(len(p), dtype=bool)
        near = chord.argsort()[: (chord < 1.3).sum()]
        here = model.at(p)
        for block in np.array_split(near, 1 + len(near) // BLOCK) if len(near) else ():
            x, end = model.columns(p[block]), model.columns(q[block])
            count, left = _node_count(model, chord[block].max()), np.ones(len(block), dtype=bool)
            for nodes in (count, 2 * count):
                a, b, items = x[:, left], end[:, left], block[left]
                arc = _solve(model, a, here.frame.u[:, items], (b - a)[None], b, nodes)
                velocity[items] = model.batch(arc.start)
                solved[items] = arc.inside & (arc.error <= 1)
                if not (left := ~solved[block]).any():
                    break
        normal = velocity - (velocity := here.tangent(velocity))
        # A chord to another sheet is no geodesic, though nothing bends it.
        slack = 1e4 * model.epsilon * model.size
        solved &= rough(self.space.norm(normal)) <= slack
        solved &= rough(self.space.norm(velocity)) * model.curvature < 3
        outcome = np.full(len(p), Outcome.FOUND.value)
        if not solved.all():
            far = super().connect(p[~solved], q[~solved])
            stayed = model.survey.closed or model.travel(p[~solved], far.velocity, None)[2]
            velocity[~solved] = far.velocity
            outcome[~solved] = np.where(stayed, far.outcome, Outcome.UNKNOWN)
        return Shortest(velocity, self.space.norm(velocity), outcome)
