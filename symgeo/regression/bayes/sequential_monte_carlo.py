"""Sequential Monte Carlo on any family: from a broad reference to the posterior, by tempering.

The inverse temperature β rises from 0 to 1, with resampling and Metropolis steps at each stage.
Independent islands of particles share a schedule, and their disagreement measures the error. On an
orbit the particles are moved by elements of its group, which keep volume, so no chart is needed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symgeo._core import Array, linalg
from symgeo._solvers import bisect, monte_carlo
from symgeo.errors import NotConverged
from symgeo.regression.bayes.peaks import LogDensity
from symgeo.regression.bayes.posterior import Nodes, TermIntegral
from symgeo.regression.families.family import Family
from symgeo.regression.families.matrices import Orbits

ISLANDS = 16
KEPT = 16
"""The states of each particle that are kept at the end."""
POOL = 512
"""The random steps that all particles share in one stage, as each costs a matrix exponential."""
MAX_STAGES = 500
EFFECTIVE_SHARE = 0.7
"""The effective sample size that a stage leaves to an island, as a share of its particles."""


class Reference(NamedTuple):
    """A distribution that can be drawn from, and that covers the posterior."""

    draw: Callable[[int, np.random.Generator], Array]
    density: LogDensity


def mover(family: Family, here: Array, steps: Array) -> Callable[[Array, Array], Array]:
    """Return a function that moves any points by chosen ones of the steps that start from here.

    The steps are numbered from 0, and then their reverses. Each move keeps volume.
    """
    if not isinstance(family, Orbits):
        steps = np.concatenate([steps, -steps])
        return lambda points, chosen: points + steps[chosen]
    generators = family.model.at(family.packed(here)).lift(family.packed(steps))
    turns = [None if g is None else linalg.expm(g) for g in generators]
    left, right = (None if g is None else np.concatenate([g, linalg.adjoint(g)]) for g in turns)

    def move(points: Array, chosen: Array) -> Array:
        moved = left[chosen] @ family.packed(points)  # type: ignore[index]
        return family.real(moved if right is None else moved @ right[chosen])

    return move


def _proposer(family: Family, points: Array, scale: float, rng: np.random.Generator) -> LogDensity:
    """Return a symmetric proposal, whose steps are scaled differences of the present particles."""
    here, there = points[rng.integers(len(points), size=(2, POOL))]
    lengths = scale * np.exp(rng.uniform(-1.2, 0.4, POOL))
    move = mover(family, here, ((there - here).T * lengths).T)
    return lambda p: move(p, rng.integers(2 * POOL, size=len(p)))


def _increment(gains: Array, room: float) -> float:
    """Return the largest rise in β, up to ``room``, that keeps the `EFFECTIVE_SHARE`."""
    alive = (gains > -np.inf).sum(axis=1)

    def keeps(step: Array) -> Array:
        weights = np.exp(step * gains)
        sizes = weights.sum(axis=1) ** 2 / np.vecdot(weights, weights)
        return np.mean(sizes / alive) > EFFECTIVE_SHARE

    most = np.array(room)
    return room if keeps(most) else float(bisect(keeps, np.array(1e-300), most, 16))


class _Particles:
    """The islands, in one array, on their way from one density to a target.

    Each particle has the first density's value and the target's gain on it. ``masses`` are the
    islands' estimates of the logarithm of the present density's integral, over the first one's.
    """

    def __init__(
        self, family: Family, start: Reference, count: int, rng: np.random.Generator
    ) -> None:
        self.family, self.target, self.rng = family, start.density, rng
        self.points, self.masses = start.draw(ISLANDS * count, rng), np.zeros(ISLANDS)
        self.scale = 2.4 / family.dim**0.5

    def reach(self, target: LogDensity) -> bool:
        """Go on to another density by tempering. Say whether every island finds its support."""
        self.start, self.target, self.beta = self.target, target, 0.0
        self.base, self.gain = self._densities(self.points)
        if not np.isfinite(self.gain.reshape(ISLANDS, -1).max(axis=1)).all():
            return False
        for _ in range(MAX_STAGES):
            self.temper()
            self.mix(4 + 2 * self.family.dim)
            if self.beta == 1:
                return True
        reason = f"the posterior was not reached in {MAX_STAGES} stages; it may be improper"
        raise NotConverged(reason)

    def _densities(self, points: Array) -> tuple[Array, Array]:
        base = self.start(points)
        inside, gain = base > -np.inf, np.full(len(points), -np.inf)
        gain[inside] = self.target(points[inside]) - base[inside]
        return base, gain

    def temper(self) -> None:
        """Raise the inverse temperature, and resample each island."""
        gains = self.gain.reshape(ISLANDS, -1)
        highest = gains.max(axis=1, keepdims=True)
        step = _increment(gains - highest, 1 - self.beta)
        self.beta = 1.0 if step == 1 - self.beta else self.beta + step
        weights = np.exp(step * (gains - highest))
        self.masses += step * highest[:, 0] + np.log(weights.mean(axis=1))
        chosen = monte_carlo.resample(weights, self.rng)
        self.points, self.base, self.gain = (x[chosen] for x in (self.points, self.base, self.gain))

    def mix(self, moves: int) -> None:
        """Take Metropolis steps, and then tune their length so that about 30% are accepted."""
        propose, accepted = _proposer(self.family, self.points, self.scale, self.rng), 0.0
        for _ in range(moves):
            base, gain = self._densities(trial := propose(self.points))
            odds = base - self.base + self.beta * (gain - self.gain)
            taken = np.flatnonzero(odds > -self.rng.standard_exponential(len(odds)))
            self.points[taken] = trial[taken]
            self.base[taken], self.gain[taken] = base[taken], gain[taken]
            accepted += len(taken) / len(odds) / moves
        self.scale = min(self.scale * np.clip(accepted / 0.3, 0.3, 1.5), 2)


@np.errstate(all="ignore")
def sample_by_tempering(
    family: Family,
    reference: Reference,
    target: LogDensity,
    bridge: LogDensity | None,
    samples: int,
    rng: np.random.Generator,
) -> TermIntegral | None:
    """Return about that many draws from the target, or None if they cannot find its support.

    With a bridge, the way leads through the reference times the bridge.
    """
    count = samples // (ISLANDS * KEPT)
    particles = _Particles(family, reference, count, rng)
    if bridge:
        particles.reach(lambda points: reference.density(points) + bridge(points))
    if not particles.reach(target):
        return None
    states = []
    for _ in range(KEPT):
        particles.mix(2 + family.dim)
        states.append(np.split(particles.points.copy(), ISLANDS))
    weights = np.full(count * KEPT, 1 / (count * KEPT))
    islands = [Nodes(np.concatenate(island), weights) for island in zip(*states, strict=True)]
    return TermIntegral(islands, particles.masses, random=True)
