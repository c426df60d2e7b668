"""Finding the paths that matter: continuation to distant points, and a search for their rivals."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from symgeo._core import EPSILON, Array, chunks
from symgeo._solvers import Minima, Outcome, Round, multistart
from symgeo.errors import LimitExceeded
from symgeo.frames.paths.extremals import Extremals, Paths
from symgeo.frames.paths.seeds import seeds
from symgeo.manifolds import indices

MAX_DIM = 15
"""The limit on the dimension. A segment has dim·(dim + 1)/2 unknowns."""
SEGMENTS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32])
SEGMENT_GROWTH = 3.0
"""The logarithm of the factor by which errors may grow across one segment."""
STRIDE = 1.5
"""The radians of one eighth-order step, before it is refined."""
MAX_STEPS = 1024
MAX_ITERATIONS = 80
ROUNDS = (2, 2, 8, 16)
"""The spare seeds in each round of the search for the least path, beside those that differ."""
CLOSE = 1.01
"""The ratio of energies within which paths cannot be ranked before they are refined."""
LOOP = 6.0
"""A little less than the length of the shortest geodesic loop, 2π/κ."""


def require_dimension(dim: int, purpose: str) -> None:
    """Raise if a manifold has too many dimensions for its paths to be solved."""
    if dim > MAX_DIM:
        reason = f"M has dimension {dim}, past the limit of {MAX_DIM} for {purpose}"
        raise LimitExceeded(reason, argument="M")


def find(
    solver: Extremals, targets: Array, margin: float, tolerance: float, ceiling: float = np.inf
) -> tuple[list[Paths], Array, Array]:
    """Return paths to the targets, whose energies are right to a relative tolerance.

    Paths are sought up to ``margin`` above the least energy, but not above the ceiling. Also say
    which targets may have more paths that matter, and which have none near the ceiling.
    """
    count = targets.shape[1]
    found, tried, longest, distant = _direct(solver, targets, margin, tolerance, ceiling)
    if not len(distant):
        return found, np.zeros(count, dtype=bool), np.zeros(count, dtype=bool)
    legs, owner, truncated = seeds(solver, targets, distant, longest, np.random.default_rng(0))
    found += _rivals(solver, targets, (owner, legs), found, margin, tolerance)
    found, tried[owner] = _distinct(found, count), True
    # A search that was cut short matters only where it has found many paths.
    reached = np.bincount(np.concatenate([owner[:0], *(p.owner for p in found)]), None, count)
    return found, truncated & (reached > 24), ~tried


def find_least(solver: Extremals, targets: Array, tolerance: float) -> tuple[list[Paths], Array]:
    """Return paths among which is the least to each target, and the `Outcome` of its search."""
    count = targets.shape[1]
    found, _, longest, distant = _direct(solver, targets, 0, tolerance, np.inf)
    outcome = np.full(count, Outcome.FOUND)
    if not len(distant):
        return found, outcome

    def minima(batches: list[Paths]) -> Minima:
        width = solver.straight(np.zeros((solver.dim, 1)), 1).shape[2]
        none = np.full(len(distant), np.inf)
        rows = [Minima.of(np.arange(len(distant)), np.zeros((len(none), width)), none, 0, votes=0)]
        for paths in (batch[np.isin(batch.owner, distant)] for batch in batches):
            problem, energy = distant.searchsorted(paths.owner), solver.energy(paths)
            # A path that is plainly worse says nothing against the best, so it has no vote.
            votes = energy < CLOSE * least_energies(solver, found, count)[paths.owner]
            error = 5 * tolerance * (1 + energy)
            rows.append(Minima.of(problem, paths.momenta[:, 0], energy, error, True, votes, 1e-6))
        return Minima.joined(*rows)

    def descend(turn: Round) -> Minima:
        items = distant[turn.problems]
        legs, owner, _ = seeds(solver, targets, items, longest, turn.rng, turn.size)
        found.extend(new := _rivals(solver, targets, (owner, legs), found, 0, tolerance))
        return minima(new)

    def separation(_: Array, a: Array, b: Array) -> Array:
        return abs(a - b).max(axis=1) / (1 + abs(a).max(axis=1))

    best = multistart(descend, separation, ROUNDS, len(distant), minima(found), costly=True)
    outcome[distant] = best.outcome
    return found, outcome


def _direct(
    solver: Extremals, targets: Array, margin: float, tolerance: float, ceiling: float
) -> tuple[list[Paths], Array, Array, Array]:
    """Solve from the geodesics. Return the paths, and which targets were near enough to try.

    Also return how long a rival could be, and the targets that could have one. A path of energy E
    is at most σ√E long. It is taken as the only one if it is shorter than π/κ and no path that is
    sought can close a loop with it, for a geodesic loop is at least 2π/κ long (Fenchel).
    """
    process, count = solver.process, targets.shape[1]
    first, every = process.approximate_log(targets), np.arange(count)
    if not process.scaled.curved:
        momenta = solver.straight(first, 1)
        unit = np.broadcast_to(np.eye(momenta.shape[2]), (count, *momenta.shape[2:] * 2))
        return [Paths(every, momenta, 1, unit)], every >= 0, np.zeros(count), every[:0]
    tried = indices.norm2(process.inverse @ first) <= 1.5 * ceiling
    direct = _solve(solver, targets, every[tried], np.stack([first[:, tried] / 2] * 2))
    found = [fine for paths in direct for fine in _refine(solver, paths, targets, tolerance)]
    least = least_energies(solver, found, count)
    guess = np.where(least < np.inf, least, 2 * indices.norm2(first) * (process.inverse**2).sum())
    longest = process.spread * np.sqrt(np.minimum(guess + margin, ceiling))
    short = process.spread * np.sqrt(least) < np.pi
    alone = short & (longest + indices.lengths(first) < LOOP)
    return found, tried, longest, every[~alone]


def _rivals(
    solver: Extremals,
    targets: Array,
    starts: tuple[Array, Array],
    known: list[Paths],
    margin: float,
    tolerance: float,
) -> list[Paths]:
    """Solve from seeds, given as owners and legs. Refine the paths within a margin of the best."""
    rivals = list(_solve(solver, targets, *starts))
    worst = CLOSE * least_energies(solver, known + rivals, targets.shape[1]) + margin
    close = (paths[solver.energy(paths) <= worst[paths.owner]] for paths in rivals)
    return [fine for paths in close for fine in _refine(solver, paths, targets, tolerance)]


def least_energies(solver: Extremals, found: list[Paths], count: int) -> Array:
    """Return the least energy of the paths to each target, which is infinite if there are none."""
    least = np.full(count, np.inf)
    for paths in found:
        np.minimum.at(least, paths.owner, solver.energy(paths))
    return least


def _distinct(found: list[Paths], count: int) -> list[Paths]:
    """Drop each path that starts as an earlier one to the same target does."""
    known: list[list[Array]] = [[] for _ in range(count)]
    kept = []
    for paths in found:
        new = np.zeros(len(paths), dtype=bool)
        for i, (owner, start) in enumerate(zip(paths.owner, paths.momenta[:, 0], strict=True)):
            if all(abs(start - other).max() > 1e-3 for other in known[owner]):
                known[owner].append(start)
                new[i] = True
        kept += [paths[new]] * bool(new.any())
    return kept


def _solve(solver: Extremals, targets: Array, owner: Array, legs: Array) -> Iterator[Paths]:
    """Yield the paths that grow from broken geodesics, (2, dim, items), in like batches."""
    growth = np.linalg.norm(solver.whiten @ legs, axis=1).sum(axis=0) * solver.motion.root_curvature
    turn = np.maximum(growth, np.linalg.norm(legs, axis=1).sum(axis=0) * max(solver.motion.rate, 1))
    within = (growth < 2 * SEGMENT_GROWTH * SEGMENTS[-1]) & (turn < 1e3)
    segments = SEGMENTS[np.searchsorted(SEGMENTS[:-1], growth / SEGMENT_GROWTH)]
    steps = 2 ** np.ceil(np.log2((turn / (STRIDE * segments)).clip(1)))
    if 0 < within.sum() * solver.dim**2 <= 64 and growth[within].max() < 4 * SEGMENT_GROWTH:
        # For so few paths, the time goes into the number of batches and not their sizes.
        segments[:] = segments[within].max()
        steps[:] = np.ceil(turn[within].max() / (STRIDE * segments)).clip(1)
    for parts, count in sorted({*zip(segments[within], steps[within], strict=True)}):
        items = np.flatnonzero(within & (segments == parts) & (steps == count))
        size = parts * solver.dim * (solver.dim + 1) // 2
        for block in chunks(len(items), (1 + size) * solver.control.stop):
            chosen = items[block]
            momenta = solver.straight(legs[..., chosen].sum(axis=0), parts)
            paths = Paths(owner[chosen], momenta, int(count), np.empty((len(chosen), size, size)))
            first = 1 / (growth[chosen] / 2).clip(1)
            yield _continue(solver, paths, targets, legs[..., chosen], first)


def _continue(solver: Extremals, paths: Paths, targets: Array, legs: Array, tried: Array) -> Paths:
    """Move each target out along its seed, from the fraction ``tried``. Return what arrives.

    A stage that Newton's method does not promptly solve is halved, and one that it does doubles.
    """
    momenta, inverse, segments = paths.momenta.copy(), paths.inverse, paths.momenta.shape[1]
    done, last = np.zeros(len(paths)), np.full(len(paths), np.inf)
    solution, slope = np.zeros((2, *momenta.shape))
    arrived, active = np.zeros(len(paths), dtype=bool), np.arange(len(paths))
    fresh = np.flatnonzero(tried < 1)
    waypoints = targets[:, paths.owner]
    for _ in range(MAX_ITERATIONS):
        if len(fresh):
            ahead = solution[fresh] + (tried - done)[fresh, None, None] * slope[fresh]
            begun = legs[..., fresh] * np.clip(2 * tried[fresh] - [[[0]], [[1]]], 0, 1)
            straight = solver.straight(begun.sum(axis=0), segments)
            momenta[fresh] = np.where(done[fresh, None, None] > 0, ahead, straight)
            ends = solver.process.broken_geodesics(*np.dstack([begun, legs[..., fresh]]))[0]
            near, far = np.split(ends, 2, axis=1)
            waypoints[:, fresh] = near + tried[fresh] ** 3 * (targets[:, paths.owner[fresh]] - far)
            last[fresh] = np.inf
        trial = replace(paths, momenta=momenta)[active]
        trial, size, left = solver.newton(trial, waypoints[:, active])
        # A correction is measured by how far it moves the point, or bends the path.
        moved = abs((trial.momenta - momenta[active])[..., : solver.dim] @ solver.shape.T)
        correction = np.maximum(moved.max(axis=(1, 2)), size * solver.motion.root_curvature)
        momenta[active], inverse[active] = trial.momenta, trial.inverse
        final, scale = tried[active] == 1, 1 + abs(trial.momenta).max(axis=(1, 2)) / 100
        solved = np.where(final, size < 1e-4 * scale, correction < 0.1 * scale)
        failed = ~solved & ~(correction < np.minimum(0.8 * last[active], 1.5 * scale))
        arrived[active], last[active] = solved & final & (left < 0.01 * scale), correction
        onward, back = active[solved & ~final], active[failed]
        stage = (tried - done)[onward]
        slope[onward] = (momenta - solution)[onward] / stage[:, None, None]
        solution[onward], done[onward] = momenta[onward], tried[onward]
        tried[onward] = (done[onward] + 2 * stage).clip(max=1)
        tried[back] = (done + tried)[back] / 2
        hopeless = failed & ((tried - done)[active] < 5e-3)
        fresh, active = np.r_[onward, back], active[~(solved & final) & ~hopeless]
        if not len(active):
            break
    return replace(paths, momenta=momenta, inverse=inverse)[arrived]


def _refine(solver: Extremals, paths: Paths, targets: Array, tolerance: float) -> Iterator[Paths]:
    """Halve the steps until the energy is right to the tolerance, relative to one more than it."""
    process = solver.process
    floor = 64 * EPSILON * (1 + abs(process.x).max()) * np.linalg.norm(solver.whiten, 2)
    settled = np.zeros(len(paths), dtype=bool)
    active, steps = np.arange(len(paths)), paths.steps
    while len(active) and (steps := 2 * steps) <= MAX_STEPS:
        trial = paths[active]
        residual = solver.shoot(trial.momenta, targets[:, trial.owner], steps)[0]
        trial, size = trial.corrected(residual)
        paths.momenta[active] = trial.momenta
        control = process.spread * np.sqrt(1 + solver.energy(trial))
        # The eighth order leaves about 1/256 of the last change.
        settled[active] = size < 32 * tolerance * control + floor * (1 + control)
        if (coarse := size > 1e-3 * (1 + control)).any():  # The Jacobian is in doubt too.
            again = replace(trial[coarse], steps=steps)
            for _ in range(3):
                again = solver.newton(again, targets[:, again.owner])[0]
            yield from _refine(solver, again, targets, tolerance)
        active = active[~settled[active] & ~coarse & np.isfinite(size)]
    if settled.any():
        yield paths[settled]
