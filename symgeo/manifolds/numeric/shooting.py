"""The shooting method that all manifolds without a closed-form logarithm share.

With κ a bound on |B(u, u)|, conjugate points lie at least π/κ apart (Rauch) and closed geodesics
are at least 2π/κ long (Fenchel). So a geodesic shorter than π/κ is the one shortest geodesic
(Klingenberg). Longer answers come from a search over paths.
"""

from __future__ import annotations

import math

import numpy as np

from symgeo._algebra import linalg, precision
from symgeo._algebra.linalg import times
from symgeo._algebra.precision import Array, ratio, rough
from symgeo.manifolds.numeric import paths
from symgeo.manifolds.numeric.geodesics import Geodesics, Outcome, Shortest

BLOCK_ENTRIES = 20_000


class Shooting(Geodesics):
    """Geodesics from the model's `flow`."""

    max_turn = 2e3
    cheap = False

    def exp(self, p: Array, v: Array) -> Array:
        return self.model.flow(p, v)[0]

    def transport(self, p: Array, v: Array, w: Array) -> Array:
        return self.model.flow(p, v, w)[1]

    def connect(self, p: Array, q: Array) -> Shortest:
        model, space = self.model, self.space
        radius = np.pi / model.curvature
        chord = rough(space.norm(q - p))
        velocity = model.tangent(p, q - p)
        outcome = np.full(len(p), Outcome.FOUND.value)
        # Between very near points the chord's tangential part is better than any iterate.
        pending = chord * (chord * model.curvature) ** 2 > model.epsilon * model.size
        if (near := pending & (chord < radius)).any():
            ends = np.stack([p[near], q[near]], axis=1)
            velocity[near], met = self.shoot(ends, self.aim(ends, ends[:, ::-1]) / 2, 2 * radius)
            pending[near] = ~met | (rough(space.norm(velocity[near])) > radius * (1 - 1e-6))
        for i in np.flatnonzero(pending):
            ends = np.stack([p[i], q[i]])
            velocity[i], outcome[i] = self._search(ends)
            if outcome[i] == Outcome.UNKNOWN:
                outcome[i:][pending[i:]] = Outcome.UNKNOWN
                break
        return Shortest(velocity, space.norm(velocity), outcome)

    def _search(self, ends: Array) -> tuple[Array, Outcome]:
        coarse = Shooting(self.model.coarse)
        lowered = ends.astype(coarse.model.base.dtype) if ends.dtype == object else ends
        velocity, outcome = paths.search(coarse, lowered)
        if ends.dtype != object or outcome == Outcome.UNKNOWN:
            return velocity, outcome
        arrival = coarse.model.flow(lowered[:1], velocity[None])[1][0]
        halves = self.model.tangent(ends, precision.constant([velocity / 2, -arrival / 2], ends))
        velocities, met = self.shoot(ends[None], halves[None], np.inf)
        return velocities[0], outcome if met[0] else Outcome.UNKNOWN

    def aim(self, starts: Array, targets: Array) -> Array:
        """Return the velocity of the circular arc that leaves tangentially towards a target."""
        shape = starts.shape
        starts, chords = starts.reshape(-1, *shape[-2:]), (targets - starts).reshape(-1, *shape[-2:])
        along = self.model.tangent(starts, chords)
        angle = precision.atan2(linalg.norm(chords - along), linalg.norm(along))
        length = linalg.norm(chords) * ratio(angle, precision.sin(angle), limit=1)
        return times(ratio(length, linalg.norm(along)), along).reshape(shape)

    def shoot(self, ends: Array, halves: Array, longest: float, depth: int = 6) -> tuple[Array, Array]:
        """Adjust two half-geodesics until they meet smoothly. Return log(p, q), and which met.

        ``ends`` and ``halves`` have shape (items, 2, rows, columns). Meeting in the middle
        quarters the effect of curvature, and Anderson's method of that ``depth`` removes the rest.
        """
        count = max(16, BLOCK_ENTRIES // ends[0, 0].size)
        blocks = [
            self._shoot(ends[i : i + count], halves[i : i + count], longest, depth)
            for i in range(0, len(ends), count)
        ]
        velocities, met = zip(*blocks, strict=True)
        return np.concatenate(velocities), np.concatenate(met)

    def _shoot(self, ends: Array, halves: Array, longest: float, depth: int) -> tuple[Array, Array]:
        model = self.model
        velocities, met = 2 * halves[:, 0], np.zeros(len(ends), dtype=bool)
        active = np.arange(len(ends))
        anderson = _Anderson(depth)
        rounds = depth * math.ceil(-0.2 * math.log(model.epsilon))
        for count in range(rounds):
            step, miss = self._correction(ends, halves)
            # Long geodesics gather more rounding, so the bar is lowered slowly, to 4000 units.
            done = miss < 20 * 200 ** (count / rounds) * model.epsilon * model.size
            velocities[active[done]], met[active[done]] = 2 * (halves + step)[done, 0], True
            halves = anderson.advance(halves, step)
            going = ~done & (2 * rough(self.space.norm(halves)).max(axis=1) < longest)
            if not going.any():
                break
            if not going.all():
                active, ends, halves = active[going], ends[going], halves[going]
                anderson.keep(going)
        return velocities, met

    def _correction(self, ends: Array, halves: Array) -> tuple[Array, Array]:
        """Return the change that would close the gap in flat space, and the size of the gap."""
        starts = ends.reshape(-1, *ends.shape[2:])
        points, velocities = self.model.flow(starts, halves.reshape(starts.shape))
        gap, kink = points[1::2] - points[::2], velocities[1::2] + velocities[::2]
        wish = np.stack([gap - kink, -gap - kink], axis=1).reshape(starts.shape) / 2
        # Reflection in the chord's bisector carries vectors back, exactly so on a sphere.
        chords = points - starts
        wish = wish - times(2 * ratio(linalg.dot(wish, chords), linalg.dot(chords, chords)), chords)
        miss = rough(linalg.norm(gap) + linalg.norm(kink))
        return self.model.tangent(starts, wish).reshape(ends.shape), miss


class _Anderson:
    """Anderson's acceleration of the iteration x ← x + step, for each item of a batch."""

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.history: list[tuple[Array, Array]] = []
        self.last: tuple[Array, Array] | None = None

    def keep(self, items: Array) -> None:
        self.history = [(a[items], b[items]) for a, b in self.history]
        self.last = self.last and (self.last[0][items], self.last[1][items])

    def advance(self, x: Array, step: Array) -> Array:
        image, residual = (x + step).reshape(len(x), -1), step.reshape(len(x), -1)
        last, self.last = self.last, (image, residual)
        if last is None:
            return image.reshape(x.shape)
        change = residual - last[1]
        scale = ratio(1, linalg.norm(change[:, None]))[:, None]
        self.history = [*self.history[1 - self.depth :], ((image - last[0]) * scale, change * scale)]
        images, changes = (np.stack(part, axis=1) for part in zip(*self.history, strict=True))
        gram = rough(precision.real(changes @ linalg.adjoint(changes)))
        overlap = rough(precision.real(changes.conj() @ residual[..., None]))
        weights = np.linalg.solve(gram + 1e-13 * linalg.identity(gram), overlap)
        return (image - (weights.mT @ images)[:, 0]).reshape(x.shape)
