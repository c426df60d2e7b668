"""The density on any manifold: by the series, the small-time formula or the bridge."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from symgeo._core import Array, Real, chunks, stored_in
from symgeo.errors import Progress
from symgeo.frames.density import bridge, harmonics, small_time
from symgeo.frames.diffusion import Diffusion
from symgeo.frames.paths import continuation
from symgeo.frames.paths.extremals import Extremals, Paths
from symgeo.manifolds import indices

SERIES_TOLERANCE, ENERGY_TOLERANCE = 1e-10, 1e-6
"""The relative errors that are asked of the series, and of a path for the small-time formula."""
SERIES_DEPTH = 16.0
"""How much lower, in its logarithm, the floor lies where there is a series."""
MARGIN = 16.0
"""A path with this much more energy than the best adds about 0.03% to the density."""
TAIL = 16.0
"""The energy, four standard deviations out, past which the tolerance grows in proportion."""
MAX_GUIDES = 4
"""The most paths to one target that a bridge follows."""
FEW = 32
"""Up to this many points get a slow method, however little their density is."""
MANY = 256
"""From this many points on, even the search for their paths counts as slow."""


@stored_in("symgeo.frames")
class Density(NamedTuple):
    """The density at points, with how it was found and how far it can be trusted.

    `AnisotropicNormal.density` returns it. Each attribute has the batch shape of the points, and is
    a scalar for one point.

    Attributes
    ----------
    log : float or ndarray
        The logarithm of the density with respect to Riemannian volume.
    error : float or ndarray
        An estimate of the error of ``log``, which is the relative error of the density.
    method : str or ndarray of str
        "series", "small-time" or "bridge"; "apart" on another component than the mean's; or "none"
        where every method failed, and ``log`` is that of a normal in the tangent space.
    effective_samples : float or ndarray
        The bridge's effective number of pairs of paths, and infinity for the other methods.
    """

    log: Real
    error: Real
    method: str | Array
    effective_samples: Real


def has_series(process: Diffusion) -> bool:
    """Say whether the manifold is a 2-sphere."""
    return process.scaled.dim == 2 and process.scaled.model.geodesics.great_circles


def by_series(
    process: Diffusion, targets: Array, tolerance: float, work: float
) -> tuple[Array, Array]:
    """Return the log-densities on a 2-sphere, and their errors."""
    axes, sigma, _ = np.linalg.svd(process.root)
    radius = math.hypot(*process.x)
    points = np.vstack([axes.T @ process.frame, process.x / radius]) @ targets / radius
    value, error = harmonics.log_density(sigma / radius, points, tolerance, work)
    return value - 2 * math.log(radius * process.scaled.unit), error


class SmallTimeDensity:
    """The paths to some targets, and the density that the small-time formula makes of them."""

    def __init__(self, process: Diffusion, targets: Array, ceiling: float = np.inf) -> None:
        self.process, self.targets, count = process, targets, targets.shape[1]
        self.energy = process.mahalanobis(targets)
        self.value, self.error = process.log_peak - self.energy / 2, np.full(count, np.inf)
        self.remote = np.zeros(count, dtype=bool)
        """Which targets have no path of an energy near the ceiling."""
        self.found: list[Paths] = []
        self.counted: list[Array] = []
        """For each batch of paths, which are minima, whose densities add."""
        self.ranks: list[Array] = []
        """For each batch, the places among the guides to a target, or −1."""
        if not process.scaled.curved:
            self.error[:] = 1e-15 * (1 + self.energy)
        elif process.scaled.dim <= continuation.MAX_DIM:
            solver = Extremals(process)
            search = continuation.find(solver, targets, MARGIN, ENERGY_TOLERANCE, ceiling)
            self.found, crowded, self.remote = search
            if self.found:
                self._expand(solver)
            # Paths that were not sought, or not kept, have at least this much more energy.
            distance = indices.lengths(process.approximate_log(targets))
            detour = (continuation.LOOP - distance).clip(0) / process.spread
            self.error += 4 * np.exp(-np.maximum(detour**2 - self.energy, MARGIN) / 2)
            self.error += np.exp((self.energy - ceiling) / 2)
            self.error[crowded] = np.inf

    def _expand(self, solver: Extremals) -> None:
        """Add up the densities of the paths to each target, and rank the paths by their energy."""
        owner = np.concatenate([paths.owner for paths in self.found])
        energy = np.concatenate([solver.energy(paths) for paths in self.found])
        value, error = np.hstack([small_time.expand(solver, paths) for paths in self.found])
        order, rank = np.lexsort((energy, owner)), np.empty_like(owner)
        rank[order] = np.arange(len(order)) - np.searchsorted(owner[order], owner[order])
        best, count = rank == 0, len(self.value)
        self.energy[owner[best]], self.value[owner[best]] = energy[best], value[best]
        share, least = np.exp(value - self.value[owner]), best | (error < 1)
        total = np.bincount(owner, share * least, count)
        doubt = np.bincount(owner, share * np.where(best, error, error.clip(max=3)), count)
        reached = total > 0
        self.value[reached] += np.log(total[reached])
        self.error[reached] = (doubt / total)[reached]
        rank[(energy > self.energy[owner] + MARGIN) | (rank >= MAX_GUIDES)] = -1
        ends = np.cumsum([len(paths) for paths in self.found])[:-1]
        self.counted, self.ranks = np.split(least & (share > 1e-6), ends), np.split(rank, ends)

    def allowed(self, tolerance: float) -> Array:
        """Return the error that each log-density may have."""
        return tolerance * np.maximum(1, self.energy / TAIL)

    def plans(self, items: Array, allowed: Array) -> Iterator[tuple[Array, bridge.Guides]]:
        """Yield groups of the items, with bridges whose bias is a small part of what is allowed."""
        process = self.process
        bias = bridge.bias_constant(process, self.energy[items])
        steps = np.sqrt(4 * bias / allowed[items]).clip(4 + 1.5 * process.squared_turn)
        # Steps are rounded up to powers of 1.4, so that targets share their batches.
        steps = np.ceil(1.4 ** np.ceil(np.log(steps) / math.log(1.4)))
        for count in np.unique(steps[steps <= bridge.MAX_STEPS]):
            alike = np.flatnonzero(steps == count)
            for block in chunks(len(alike), 1, 32):
                group, place = items[alike[block]], np.full(len(self.value), -1)
                place[group] = np.arange(len(group))
                followed = []
                for paths, rank in zip(self.found, self.ranks, strict=True):
                    if (used := (place[paths.owner] >= 0) & (rank >= 0)).any():
                        renumbered = replace(paths, owner=place[paths.owner])
                        followed.append((renumbered[used], rank[used]))
                targets, own = self.targets[:, group], bias[alike[block]]
                yield group, bridge.guides(process, targets, followed, own, int(count))


class Estimates:
    """The best that is known of the density at each target, as better methods are tried.

    If many points would need a slow method, an error of ``floor`` times the peak will do.
    """

    def __init__(self, process: Diffusion, targets: Array, tolerance: float, floor: float) -> None:
        self.process, self.targets, self.tolerance = process, targets, tolerance
        count = targets.shape[1]
        # With each dimension, the density of a typical point falls further below the peak.
        self.floor = process.log_peak + np.log(floor) - max(len(process.root) - 2, 0)
        reached = process.reaches(targets)
        guess = process.log_peak - process.mahalanobis(targets) / 2
        self.found = (
            np.where(reached, guess, -np.inf),
            np.where(reached, np.inf, 0),
            np.where(reached, "none", "apart").astype("U10"),
            np.full(count, np.inf),
        )
        """The fields of a `Density`."""
        self.allowed = np.full(count, tolerance, dtype=float)

    def _offer(self, items: Array, *found: Any) -> None:
        """Take the fields of a `Density` for the items whose error they lessen."""
        better = found[1] < self.found[1][items]
        for known, new in zip(self.found, found, strict=False):
            known[items[better]] = np.broadcast_to(new, len(items))[better]

    def _drop_negligible(self, items: Array, bound: Array) -> Array:
        """Return the items without those whose log-density is bounded below the floor."""
        negligible = (bound < self.floor) & (len(items) > FEW)
        self.allowed[items[negligible]] = np.inf
        return items[~negligible]

    def run(self, rng: np.random.Generator, progress: Progress) -> None:
        """Try each method on the points that the quicker ones have left."""
        process, (value, error, *_) = self.process, self.found
        pending = np.flatnonzero(error)
        if len(pending) and has_series(process):
            large_batch = self.floor > -np.inf and len(pending) > FEW
            work = harmonics.MAX_WORK / (30 if large_batch else 1)
            found = by_series(process, self.targets[:, pending], SERIES_TOLERANCE, work)
            self._offer(pending, *found, "series")
            pending = pending[error[pending] > 1e-9]
            bound = (value + np.log(error))[pending]
            pending = self._drop_negligible(pending, bound + SERIES_DEPTH)
        # A path is no shorter than its chord, and no cheaper than along the major axis.
        least = indices.norm2(self.targets[:, pending] - process.x[:, None]) / process.spread**2
        margin = 5 + SERIES_DEPTH * has_series(process)
        pending = self._drop_negligible(pending, process.log_peak - least / 2 + margin)
        done = len(value) - len(pending)
        for block in chunks(len(pending), 1, 2000):
            for count in self._refine(pending[block], rng):
                progress(done := done + count, len(value))
        if not len(pending) or done < len(value):
            progress(len(value), len(value))

    def _refine(self, items: Array, rng: np.random.Generator) -> Iterator[int]:
        """Use paths, and then bridges. Yield the number of items that each part has finished."""
        process, (value, error, *_) = self.process, self.found
        large_batch = len(items) > MANY and not has_series(process)
        ceiling = 2 * (process.log_peak - self.floor + 3) if large_batch else np.inf
        small = SmallTimeDensity(process, self.targets[:, items], ceiling)
        self._offer(items, small.value, small.error, "small-time")
        allowed = small.allowed(self.tolerance)
        if large_batch or (error[items] > allowed).sum() > FEW:
            bound = np.where(error[items] < np.inf, value[items] + error[items].clip(max=3), np.inf)
            allowed = np.fmax(allowed, np.exp(self.floor - bound))
            allowed[(bound < self.floor) | small.remote] = np.inf
            remote = items[small.remote]
            value[remote] = value[remote].clip(max=self.floor - 3)
        self.allowed[items], hard = allowed, np.flatnonzero(error[items] > allowed)
        yield len(items) - len(hard)
        for group, plan in small.plans(hard, allowed.clip(max=1 + small.energy / 100)):
            plan = bridge.tuned(process, plan, bridge.PILOT, rng)
            *found, effective = bridge.estimate(process, plan, allowed[group], rng)
            self._offer(items[group], *found, "bridge", effective)
            yield len(group)
