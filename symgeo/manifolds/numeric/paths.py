"""The bounded global search for a shortest geodesic between distant points.

Polygons through random waypoints are pulled tight, which leads them to local minima of length
only. Shooting then turns the shortest of them into exact geodesics.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from symgeo._algebra import linalg
from symgeo._algebra.precision import Array, ratio
from symgeo.manifolds.numeric.geodesics import Outcome

if TYPE_CHECKING:
    from symgeo.manifolds.numeric.model import Model
    from symgeo.manifolds.numeric.shooting import Shooting

ROUNDS = (24, 96)
"""How many paths are tried at first, and how many more if those do not settle the matter."""
WITNESSES = 3
"""How many paths must lead to the shortest geodesic."""
MAX_POLISHED = 8
MAX_SEGMENTS = 128
MAX_ENTRIES = 1_000


def search(solver: Shooting, ends: Array) -> tuple[Array, Outcome]:
    """Return the two halves of the shortest geodesic between two points, and how sure that is."""
    model, rng = solver.model, np.random.default_rng(0)
    found, votes, bound = np.empty((0, *ends.shape), dtype=ends.dtype), np.empty(0), np.inf
    for count in ROUNDS if model.space.entries <= MAX_ENTRIES else ():
        paths, estimates = _tight_paths(model, solver.polygons(ends, count, rng))
        if not len(paths):
            continue
        bound = min(bound, estimates.min())
        paths, copies = _distinct(model, paths[estimates.argsort()])
        tips, neighbours = paths[:, [0, -1]], paths[:, [1, -2]]
        halves, met = solver.polish(tips, solver.aim(tips, neighbours) * (paths.shape[1] - 1) / 2)
        found, votes = np.concatenate([found, halves[met]]), np.concatenate([votes, copies[met]])
        lengths = 2 * model.space.norm(found[:, 0])
        if not len(found) or lengths.min() > bound * (1 + 1e-3):
            continue
        best, shortest = found[lengths.argmin()], lengths < lengths.min() * (1 + 1e-11)
        if votes[shortest].sum() >= WITNESSES:
            unique = model.space.norm(found[shortest] - best).max() < 1e-7 * lengths.min()
            return best, Outcome.FOUND if unique else Outcome.TIED
    return 0 * ends, Outcome.UNKNOWN


def _distinct(model: Model, paths: Array) -> tuple[Array, Array]:
    """Return the first few paths that differ, and how many copies of each there are."""
    leaders: list[Array] = []
    copies = []
    while len(paths) and len(leaders) < MAX_POLISHED:
        alike = model.space.norm(paths - paths[0]).max(axis=1) * model.curvature < 0.05
        leaders.append(paths[0])
        copies.append(alike.sum())
        paths = paths[~alike]
    return np.array(leaders), np.array(copies)


def through_waypoints(model: Model, ends: Array, count: int, rng: np.random.Generator) -> Array:
    """Return polygons of eight sides that join two points through random others."""
    waypoints = model.random(3 * count, rng)
    waypoints = waypoints[model.component(waypoints) == model.component(ends[:1])][:count]
    paths = np.stack(np.broadcast_arrays(ends[0], waypoints, ends[1]), axis=1)
    return _refined(model, _refined(model, paths))


def _tight_paths(model: Model, paths: Array) -> tuple[Array, Array]:
    """Return the paths that are nearly the shortest found, and estimates of their lengths."""
    while True:
        paths = _tightened(model, paths)
        sides = model.space.norm(np.diff(paths, axis=1))
        # A chord falls short of its arc by the square of its length: extrapolate that away.
        halved = model.space.norm(np.diff(paths[:, ::2], axis=1))
        lengths = (4 * sides.sum(axis=1) - halved.sum(axis=1)) / 3
        resolved = sides.max(axis=1) * model.curvature < 0.5
        best = lengths[resolved].min(initial=np.inf)
        waiting = ~resolved & (lengths < 1.1 * best)
        if not waiting.any() or sides.shape[1] >= MAX_SEGMENTS:
            # A side that never shrinks has jumped a gap; the others would have been too long.
            jumps = sides.max(axis=1) > 2 * sides.mean(axis=1)
            chosen = resolved & (lengths < 1.03 * best) & ~(waiting & ~jumps).any()
            return paths[chosen], lengths[chosen]
        paths = _refined(model, paths[lengths < 1.1 * best])


def _moved(model: Model, points: Array, targets: Array) -> Array:
    shape = (-1, *points.shape[2:])
    return model.toward(points.reshape(shape), targets.reshape(shape)).reshape(points.shape)


def _refined(model: Model, paths: Array) -> Array:
    """Halve every side."""
    result = np.repeat(paths, 2, axis=1)[:, :-1]
    result[:, 1::2] = _moved(model, paths[:, :-1], (paths[:, :-1] + paths[:, 1:]) / 2)
    return result


def _tightened(model: Model, paths: Array) -> Array:
    """Lower the sum of the squared sides, by gradient steps smoothed along the path."""
    inner = paths.shape[1] - 2
    smoothing = np.linalg.inv(2 * np.eye(inner) - np.eye(inner, k=1) - np.eye(inner, k=-1))

    def energy(x: Array) -> Array:
        sides = np.diff(x, axis=1)
        return linalg.dot(sides, sides).sum(axis=1)

    def dot(x: Array, y: Array) -> Array:
        return linalg.dot(x, y).sum(axis=1)

    paths = paths.copy()
    rates, energies, active = np.ones(len(paths)), energy(paths), np.arange(len(paths))
    for _ in range(60):
        trial = paths[active]
        points = trial[:, 1:-1].copy()
        flat = points.reshape(-1, *points.shape[2:])
        pull = np.diff(trial, n=2, axis=1).reshape(flat.shape)
        pull = model.tangent(flat, pull).reshape(points.shape)
        step = np.einsum("ij,bjrc->birc", smoothing, pull) * rates[active, None, None, None]
        step = model.tangent(flat, step.reshape(flat.shape)).reshape(points.shape)
        trial[:, 1:-1] = _moved(model, points, points + step)
        slope, gain = 2 * dot(pull, step), energies[active] - energy(trial)
        # The next rate is the one that a parabola through this trial would have chosen.
        rates[active] *= np.clip(ratio(slope, 2 * np.maximum(slope - gain, 0), 3), 0.2, 3)
        better = gain > 0
        paths[active[better]] = trial[better]
        energies[active[better]] -= gain[better]
        active = active[slope > 1e-6 * energies[active] * rates[active]]
        if not len(active):
            break
    return paths
