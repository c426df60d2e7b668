"""The bounded global search for a shortest geodesic between distant points.

Polygons through random waypoints are pulled tight, which leads them to local minima of length
only. Shooting then turns the shortest of them into exact geodesics. A flat torus needs no search.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

import numpy as np

from symgeo._core import Array, linalg, ratio
from symgeo._solvers import Minima, Outcome, Round, multistart
from symgeo.manifolds.model import Model

ROUNDS = (12, 12, 96)
"""The paths in each round. Those of the first two are pulled tight in one batch."""
ERROR = 5e-12
"""The relative error of a geodesic after shooting."""
MAX_POLISHED = 8
"""The most distinct paths of a round that are turned into geodesics."""
MAX_SEGMENTS = 128
"""The most sides of a polygon."""
MAX_ENTRIES = 1_000
"""The most real entries of a point for which a search is tried."""
TIGHTENING_STEPS, TIGHT = 60, 1e-6
"""A path is tight once a step would lower its energy by no more than this part."""


class Shooter(Protocol):
    """What the search asks of a solver for the geodesic between two points."""

    model: Model

    def polygons(self, ends: Array, count: int, rng: np.random.Generator) -> Array: ...
    def aim(self, starts: Array, targets: Array) -> Array: ...
    def polish(self, ends: Array, halves: Array) -> tuple[Array, Array]: ...


def shortest_geodesic(solver: Shooter, ends: Array) -> tuple[Array, Outcome]:
    """Return the two halves of the shortest geodesic between two points, and how sure that is."""
    model, held = solver.model, list[Minima]()
    if model.space.entries > MAX_ENTRIES:
        return 0 * ends, Outcome.UNKNOWN
    if torus := model.torus(ends[:1]):
        halves, outcome = torus.shortest(ends)
        halves, met = solver.polish(ends[None], halves[None])
        return halves[0], outcome if met[0] else Outcome.UNKNOWN

    def descend(turn: Round) -> Minima:
        if not held:
            sizes = ROUNDS[:2] if turn.number == 0 else (turn.size,)
            held.extend(_geodesics(solver, ends, sizes, turn.rng))
        return held.pop(0)

    def separation(_: Array, a: Array, b: Array) -> Array:
        return model.space.norm(a - b).max(axis=1) / model.space.norm(a[:, 0])

    best = multistart(descend, separation, ROUNDS, costly=True)
    outcome = Outcome(best.outcome[0])
    return 0 * ends if outcome == Outcome.UNKNOWN else best.points[0], outcome


def _geodesics(
    solver: Shooter, ends: Array, sizes: tuple[int, ...], rng: np.random.Generator
) -> list[Minima]:
    """Return the geodesics to which each of some rounds of random paths leads.

    A last row holds a length that some path is known to attain, so that a longer one cannot win.
    """
    model = solver.model
    paths, estimates, origins = _tight_paths(model, solver.polygons(ends, sum(sizes), rng))
    # The estimates of length are good to about a thousandth.
    bound = Minima.of(0, 0 * ends[None], estimates.min(initial=np.inf)[None] * 1.001, 0, False, 0)
    if not len(paths):
        return [bound] * len(sizes)
    order = estimates.argsort()
    paths, alike = _distinct(model, paths[order])
    tips, neighbours = paths[:, [0, -1]], paths[:, [1, -2]]
    halves, met = solver.polish(tips, solver.aim(tips, neighbours) * (paths.shape[1] - 1) / 2)
    lengths = np.where(met, 2 * model.space.norm(halves[:, 0]), np.inf)
    rounds = []
    for turn in range(len(sizes)):
        votes = alike[:, origins[order] % len(sizes) == turn].sum(axis=1)
        found = Minima.of(0, halves, lengths, ERROR * lengths, met, votes, uncertainty=ERROR)
        rounds.append(found.take(votes > 0).joined(bound))
    return rounds


def _distinct(model: Model, paths: Array) -> tuple[Array, Array]:
    """Return the first few paths that differ, and which of all the paths are copies of each."""
    free, leaders, copies = np.ones(len(paths), dtype=bool), list[Array](), []
    while free.any() and len(leaders) < MAX_POLISHED:
        leaders.append(paths[free.argmax()])
        gaps = model.space.norm(paths - leaders[-1]).max(axis=1)
        copies.append(free & (gaps * model.max_curvature < 0.05))
        free &= ~copies[-1]
    return np.array(leaders), np.array(copies)


def _tight_paths(model: Model, paths: Array) -> tuple[Array, Array, Array]:
    """Return the paths that are nearly the shortest, estimates of their lengths, and indices."""
    origins = np.arange(len(paths))
    while True:
        paths = _tightened(model, paths)
        sides = model.space.norm(np.diff(paths, axis=1))
        # A chord falls short of its arc by the square of its length: extrapolate that away.
        halved = model.space.norm(np.diff(paths[:, ::2], axis=1))
        lengths = (4 * sides.sum(axis=1) - halved.sum(axis=1)) / 3
        # A side is resolved if the manifold turns by less than half a radian along it.
        resolved = sides.max(axis=1) * model.max_curvature < 0.5
        best = lengths[resolved].min(initial=np.inf)
        waiting = ~resolved & (lengths < 1.1 * best)
        if not waiting.any() or sides.shape[1] >= MAX_SEGMENTS:
            # A side that never shrinks has jumped a gap; the others would have been too long.
            jumps = sides.max(axis=1) > 2 * sides.mean(axis=1)
            chosen = resolved & (lengths < 1.03 * best) & ~(waiting & ~jumps).any()
            return paths[chosen], lengths[chosen], origins[chosen]
        kept = lengths < 1.1 * best
        paths, origins = subdivided(model, paths[kept]), origins[kept]


def pointwise(function: Callable[[Array, Array], Array], points: Array, others: Array) -> Array:
    """Apply a model's function of two batches to arrays that have several leading axes."""
    flat = (-1, *points.shape[-2:])
    return function(points.reshape(flat), others.reshape(flat)).reshape(points.shape)


def subdivided(model: Model, paths: Array) -> Array:
    """Halve every side."""
    result = np.repeat(paths, 2, axis=1)[:, :-1]
    result[:, 1::2] = pointwise(model.toward, paths[:, :-1], (paths[:, :-1] + paths[:, 1:]) / 2)
    return result


def _tightened(model: Model, paths: Array) -> Array:
    """Lower each path's energy, the sum of its squared sides, with its ends held.

    The gradient is smoothed by the inverse of the second difference along the path. In a flat
    space, one such step would make the path straight. The rate of each step comes from a parabola
    through the last one, which is faster here than the rule of `gradient_descent`.
    """
    inner = paths.shape[1] - 2
    smoothing = np.linalg.inv(2 * np.eye(inner) - np.eye(inner, k=1) - np.eye(inner, k=-1))

    def energy(x: Array) -> Array:
        sides = np.diff(x, axis=1)
        return linalg.dot(sides, sides).sum(axis=1)

    paths = paths.copy()
    rates, energies, active = np.ones(len(paths)), energy(paths), np.arange(len(paths))
    for _ in range(TIGHTENING_STEPS):
        trial = paths[active]
        points = trial[:, 1:-1].copy()
        bends = pointwise(model.tangent, points, np.diff(trial, n=2, axis=1))
        step = np.einsum("ij,bjrc->birc", smoothing, bends) * rates[active, None, None, None]
        step = pointwise(model.tangent, points, step)
        trial[:, 1:-1] = pointwise(model.toward, points, points + step)
        slope, gain = 2 * linalg.dot(bends, step).sum(axis=1), energies[active] - energy(trial)
        rates[active] *= np.clip(ratio(slope, 2 * np.maximum(slope - gain, 0), 3), 0.2, 3)
        better = gain > 0
        paths[active[better]] = trial[better]
        energies[active[better]] -= gain[better]
        active = active[slope > TIGHT * energies[active] * rates[active]]
        if not len(active):
            break
    return paths
