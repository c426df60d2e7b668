"""Sequential Monte Carlo on any family: from a broad distribution to the posterior, by tempering.

Independent islands of particles share a schedule, and their disagreement measures the error. On an
orbit the particles are moved by elements of its group, which keep volume, so no chart is needed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symgeo._algebra import linalg
from symgeo._algebra.precision import Array
from symgeo.errors import SymgeoError
from symgeo.regression.cloud import Cloud, Nodes
from symgeo.regression.family import Family
from symgeo.regression.matrices import Orbits

Density = Callable[[Array], Array]
"""The logarithm of a density at points, up to a constant."""

ISLANDS = 16
KEPT = 16
"""The states of each particle that are kept at the end."""
POOL = 512
MAX_STAGES = 500


class Broad(NamedTuple):
    """A distribution that can be drawn from, and that covers the posterior."""

    draw: Callable[[int, np.random.Generator], Array]
    density: Density


def _proposer(family: Family, points: Array, scale: float, rng: np.random.Generator) -> Density:
    """Return a symmetric proposal, whose steps are scaled differences of the present particles."""
    here, there = points[rng.integers(len(points), size=(2, POOL))]
    lengths = scale * np.exp(rng.uniform(-1.2, 0.4, POOL))
    steps = ((there - here).T * lengths).T
    if not isinstance(family, Orbits):
        steps = np.concatenate([steps, -steps])
        return lambda p: p + steps[rng.integers(2 * POOL, size=len(p))]
    generators = family.model.at(family.packed(here)).lift(family.packed(steps))
    turns = [None if g is None else linalg.expm(g) for g in generators]
    left, right = (None if g is None else np.concatenate([g, linalg.adjoint(g)]) for g in turns)

    def propose(p: Array) -> Array:
        chosen = rng.integers(2 * POOL, size=len(p))
        moved = left[chosen] @ family.packed(p)  # type: ignore[index]
        return family.real(moved if right is None else moved @ right[chosen])

    return propose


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
    """The islands, in one array, with the broad density of each and the posterior's gain on it."""

    def __init__(
        self, family: Family, broad: Broad, target: Density, count: int, rng: np.random.Generator
    ) -> None:
        self.family, self.broad, self.target, self.rng = family, broad, target, rng
        self.points = broad.draw(ISLANDS * count, rng)
        self.base, self.gain = self._densities(self.points)
        self.heat, self.scale = 0.0, 2.4 / family.dim**0.5

    def _densities(self, points: Array) -> tuple[Array, Array]:
        base = self.broad.density(points)
        inside, gain = base > -np.inf, np.full(len(points), -np.inf)
        gain[inside] = self.target(points[inside]) - base[inside]
        return base, gain

    def temper(self) -> None:
        """Raise the inverse temperature, and resample each island."""
        gains = self.gain.reshape(ISLANDS, -1)
        if not np.isfinite(highest := gains.max(axis=1, keepdims=True)).all():
            raise SymgeoError(
                "prior is zero nearly everywhere, so the samples cannot find its support"
            )
        step, count = _increment(gains - highest, 1 - self.heat), gains.shape[1]
        self.heat = 1.0 if step == 1 - self.heat else self.heat + step
        sums = np.exp(step * (gains - highest)).cumsum(axis=1)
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
    family: Family, broad: Broad, target: Density, samples: int, rng: np.random.Generator
) -> Cloud:
    """Return about that many draws from the target."""
    count = samples // (ISLANDS * KEPT)
    particles = _Particles(family, broad, target, count, rng)
    for _ in range(MAX_STAGES):
        particles.temper()
        particles.mix(4 + 2 * family.dim)
        if particles.heat == 1:
            break
    else:
        raise SymgeoError(
            f"the posterior was not reached in {MAX_STAGES} stages; it may be improper"
        )
    states = []
    for _ in range(KEPT):
        particles.mix(2 + family.dim)
        states.append(np.split(particles.points.copy(), ISLANDS))
    weights = np.full(count * KEPT, 1 / (count * KEPT))
    islands = [Nodes(np.concatenate(island), weights) for island in zip(*states, strict=True)]
    return Cloud(family, Nodes.pooled(islands), islands, random=True)
