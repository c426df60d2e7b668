"""Sequential Monte Carlo on any family: from a broad distribution to the posterior, by tempering.

Independent islands of particles share a schedule, and their disagreement measures the error. On an
orbit the particles are moved by elements of its group, which keep volume, so no chart is needed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symgeo._core import Array, linalg
from symgeo.errors import NotConverged
from symgeo.regression.bayes.peaks import Density
from symgeo.regression.bayes.posterior import Nodes, Part
from symgeo.regression.families.family import Family
from symgeo.regression.families.matrices import Orbits

ISLANDS = 16
KEPT = 16
"""The states of each particle that are kept at the end."""
POOL = 512
MAX_STAGES = 500


class Broad(NamedTuple):
    """A distribution that can be drawn from, and that covers the posterior."""

    draw: Callable[[int, np.random.Generator], Array]
    density: Density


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


def _proposer(family: Family, points: Array, scale: float, rng: np.random.Generator) -> Density:
    """Return a symmetric proposal, whose steps are scaled differences of the present particles."""
    here, there = points[rng.integers(len(points), size=(2, POOL))]
    lengths = scale * np.exp(rng.uniform(-1.2, 0.4, POOL))
    move = mover(family, here, ((there - here).T * lengths).T)
    return lambda p: move(p, rng.integers(2 * POOL, size=len(p)))


def _increment(gains: Array, room: float) -> float:
    """Return the rise in inverse temperature that leaves each island 70% of its effective size."""

    def keeps(step: float) -> bool:
        weights = np.exp(step * gains)
        return bool(np.mean(weights.sum(axis=1) ** 2 / np.vecdot(weights, weights) / alive) > 0.7)

    alive, low, high = (gains > -np.inf).sum(axis=1), 1e-300, room
    if keeps(room):
        return room
    for _ in range(16):
        middle = low**0.5 * high**0.5
        low, high = (middle, high) if keeps(middle) else (low, middle)
    return low


class _Particles:
    """The islands, in one array, on their way from one density to a target.

    Each particle has the first density's value and the target's gain on it. ``masses`` are the
    islands' estimates of the logarithm of the present density's integral, over the broad one's.
    """

    def __init__(self, family: Family, broad: Broad, count: int, rng: np.random.Generator) -> None:
        self.family, self.target, self.rng = family, broad.density, rng
        self.points, self.masses = broad.draw(ISLANDS * count, rng), np.zeros(ISLANDS)
        self.scale = 2.4 / family.dim**0.5

    def reach(self, target: Density) -> bool:
        """Go on to another density by tempering. Say whether every island finds its support."""
        self.start, self.target, self.heat = self.target, target, 0.0
        self.base, self.gain = self._densities(self.points)
        if not np.isfinite(self.gain.reshape(ISLANDS, -1).max(axis=1)).all():
            return False
        for _ in range(MAX_STAGES):
            self.temper()
            self.mix(4 + 2 * self.family.dim)
            if self.heat == 1:
                return True
        raise NotConverged(
            f"the posterior was not reached in {MAX_STAGES} stages; it may be improper"
        )

    def _densities(self, points: Array) -> tuple[Array, Array]:
        base = self.start(points)
        inside, gain = base > -np.inf, np.full(len(points), -np.inf)
        gain[inside] = self.target(points[inside]) - base[inside]
        return base, gain

    def temper(self) -> None:
        """Raise the inverse temperature, and resample each island."""
        gains = self.gain.reshape(ISLANDS, -1)
        highest = gains.max(axis=1, keepdims=True)
        step, count = _increment(gains - highest, 1 - self.heat), gains.shape[1]
        self.heat = 1.0 if step == 1 - self.heat else self.heat + step
        sums = np.exp(step * (gains - highest)).cumsum(axis=1)
        self.masses += step * highest[:, 0] + np.log(sums[:, -1] / count)
        sums = sums / sums[:, -1:] + np.arange(ISLANDS)[:, None]
        marks = np.arange(sums.size) + self.rng.uniform(1e-6, 1 - 1e-6, ISLANDS).repeat(count)
        chosen = np.searchsorted(sums.ravel(), marks / count)
        self.points, self.base, self.gain = (
            self.points[chosen],
            self.base[chosen],
            self.gain[chosen],
        )

    def mix(self, moves: int) -> None:
        """Take steps of Metropolis's rule, and then tune their length."""
        propose, accepted = _proposer(self.family, self.points, self.scale, self.rng), 0.0
        for _ in range(moves):
            base, gain = self._densities(trial := propose(self.points))
            odds = base - self.base + self.heat * (gain - self.gain)
            taken = np.flatnonzero(odds > -self.rng.standard_exponential(len(odds)))
            self.points[taken], self.base[taken], self.gain[taken] = (
                trial[taken],
                base[taken],
                gain[taken],
            )
            accepted += len(taken) / len(odds) / moves
        self.scale = min(self.scale * np.clip(accepted / 0.3, 0.3, 1.5), 2)


@np.errstate(all="ignore")
def sample(
    family: Family,
    broad: Broad,
    target: Density,
    guide: Density | None,
    samples: int,
    rng: np.random.Generator,
) -> Part | None:
    """Return about that many draws from the target, or None if they cannot find its support.

    With a guide, the way leads through the broad distribution times the guide.
    """
    count = samples // (ISLANDS * KEPT)
    particles = _Particles(family, broad, count, rng)
    if guide:
        particles.reach(lambda points: broad.density(points) + guide(points))
    if not particles.reach(target):
        return None
    states = []
    for _ in range(KEPT):
        particles.mix(2 + family.dim)
        states.append(np.split(particles.points.copy(), ISLANDS))
    weights = np.full(count * KEPT, 1 / (count * KEPT))
    islands = [Nodes(np.concatenate(island), weights) for island in zip(*states, strict=True)]
    return Part(islands, particles.masses, random=True)
