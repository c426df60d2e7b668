"""The shooting method that all manifolds without a closed-form logarithm share.

With κ a bound on |B(u, u)|, conjugate points lie at least π/κ apart (Rauch) and closed geodesics
are at least 2π/κ long (Fenchel). So a geodesic shorter than π/κ is the one shortest geodesic
(Klingenberg). Longer answers come from a search over paths.
"""

from __future__ import annotations

import math
from typing import cast

import numpy as np

from symgeo._core import Array, chunks, linalg, precision, ratio, times, to_float64
from symgeo._solvers import Outcome
from symgeo.manifolds.algorithms import shortest_paths
from symgeo.manifolds.algorithms.torus import DIFFERENCE
from symgeo.manifolds.model import Geodesics, Shortest

CHUNK_ENTRIES, LEAST_CHUNK = 10_000, 16
"""The entries of the points that are shot from at once, and the least number of those points."""
MAX_STEPS = 30
"""The most corrections of one shot."""
DEPTH = 6
"""The earlier iterates that Anderson's method combines."""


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
        difference = q - p
        chord, velocity = to_float64(space.norm(difference)), model.tangent(p, difference)
        outcome = np.full(len(p), Outcome.FOUND.value)
        # Between very near points the chord's tangential part is better than any iterate,
        # unless the chord leaves the surface for another sheet.
        rounding, height = model.epsilon * model.size, to_float64(space.norm(difference - velocity))
        apart = chord * (chord * model.max_curvature) ** 2 > rounding
        apart |= height > chord * (chord * model.max_curvature) + 1e4 * rounding
        if apart.any():
            ends = np.stack([p[apart], q[apart]], axis=1)
            coarse = cast(Shooting, model.coarse.geodesics)
            halves, found = coarse.halves(ends.astype(model.coarse.base.dtype))
            if ends.dtype == object:
                halves, met = self.polish(ends, halves)
                found[~met] = Outcome.UNKNOWN
            velocity[apart], outcome[apart] = 2 * halves[:, 0], found
        return Shortest(velocity, space.norm(velocity), outcome)

    def halves(self, ends: Array) -> tuple[Array, Array]:
        """Return the velocities with which the two ends reach the middle, and the outcomes.

        Like the result, ``ends`` has shape (items, 2, rows, columns).
        """
        radius = np.pi / self.model.max_curvature
        halves, certain = self.aim(ends, ends[:, ::-1]) / 2, np.zeros(len(ends), dtype=bool)
        near = self.space.norm(ends[:, 1] - ends[:, 0]) < radius
        count = max(LEAST_CHUNK, CHUNK_ENTRIES // ends[0, 0].size)
        for second_try in (False, True):
            pending = np.flatnonzero(near & ~certain)
            for block in (pending[part] for part in chunks(len(pending), budget=count)):
                if second_try:
                    middles = self.model.toward(ends[block, 0], ends[block].mean(axis=1))
                    halves[block] = self.aim(ends[block], middles[:, None])
                halves[block], met = self._shoot(ends[block], halves[block], radius)
                certain[block] = met & (2 * self.space.norm(halves[block, 0]) < radius * (1 - 1e-6))
        outcome = np.where(certain, Outcome.FOUND, Outcome.UNKNOWN)
        for i in np.flatnonzero(~certain):
            halves[i], outcome[i] = shortest_paths.shortest_geodesic(self, ends[i])
            if outcome[i] == Outcome.UNKNOWN:
                break
        return halves, outcome

    def polygons(self, ends: Array, count: int, rng: np.random.Generator) -> Array:
        """Return paths between two points, from which the search for the shortest starts.

        These have eight sides, and pass through random points.
        """
        model = self.model
        waypoints = model.random(3 * count, rng)
        waypoints = waypoints[model.component(waypoints) == model.component(ends[:1])][:count]
        paths = np.stack(np.broadcast_arrays(ends[0], waypoints, ends[1]), axis=1)
        return shortest_paths.subdivided(model, shortest_paths.subdivided(model, paths))

    def aim(self, starts: Array, targets: Array) -> Array:
        """Return the velocity of the circular arc that leaves tangentially towards a target."""
        chords = targets - starts
        along = self._tangent(starts, chords)
        angle = precision.atan2(linalg.norm(chords - along), linalg.norm(along))
        length = linalg.norm(chords) * ratio(angle, precision.sin(angle), limit=1)
        return times(ratio(length, linalg.norm(along)), along)

    def _tangent(self, points: Array, vectors: Array) -> Array:
        if self.space.field == "quaternion":  # Rounding must not lead out of the field.
            vectors = self.space.clean(vectors.reshape(-1, *points.shape[-2:]))
        return shortest_paths.pointwise(self.model.tangent, points, vectors)

    def _flow(self, ends: Array, halves: Array) -> tuple[Array, Array]:
        flat = (-1, *ends.shape[-2:])
        points, velocities = self.model.flow(ends.reshape(flat), halves.reshape(flat))
        return points.reshape(ends.shape), velocities.reshape(ends.shape)

    def _shoot(self, ends: Array, halves: Array, longest: float) -> tuple[Array, Array]:
        """Adjust two half-geodesics until they meet smoothly. Return them, and which met.

        Each step would close the gap in flat space. Meeting in the middle quarters the effect of
        curvature, and Anderson's method removes the rest.
        """
        rounding = self.model.epsilon * self.model.size
        results, met = halves.copy(), np.zeros(len(ends), dtype=bool)
        active, previous, anderson = np.arange(len(ends)), np.zeros(len(ends)), _Anderson()
        for _ in range(MAX_STEPS):
            points, velocities = self._flow(ends, halves)
            gap, kink = points[:, 1] - points[:, 0], velocities[:, 1] + velocities[:, 0]
            correction = self._tangent(points, np.stack([gap - kink, -gap - kink], axis=1) / 2)
            # Turning the part along the geodesic carries a vector back, exactly so on a sphere.
            along = ratio(linalg.dot(correction, velocities), linalg.dot(velocities, velocities))
            correction += times(along, halves - velocities)
            image = self._tangent(ends, halves + correction)
            miss = np.sqrt(linalg.dot(gap, gap) + linalg.dot(kink, kink)) / rounding
            # The miss is in rounding units. The step taken now gains as much again as the last.
            done = (miss < 32) | ((miss < 1e4) & (miss * miss < previous))
            # Ends that rounding has left off the manifold keep a gap that no step closes.
            change = linalg.norm(image - halves).max(axis=1)
            done |= (miss < 3e4) & (change < 8 * rounding)
            halves = anderson.advance(halves, image)
            if done.any():
                # Nothing checks the last step, so it must not be a leap.
                leaps = linalg.norm(halves[done] - image[done]).max(axis=1) > 30 * change[done]
                results[active[done]] = np.where(leaps, image[done].T, halves[done].T).T
            met[active[done]], previous = True, miss
            going = ~done & (self.space.norm(halves).max(axis=1) < longest)
            if not going.any():
                break
            if not going.all():
                active, ends, halves, previous = (x[going] for x in (active, ends, halves, miss))
                anderson.keep(going)
        return results, met

    def polish(self, ends: Array, halves: Array) -> tuple[Array, Array]:
        """Make half-geodesics meet by Newton's method, from a good guess in float64.

        Return them in the precision of the ends, and say which met. This converges near conjugate
        points too. The Jacobian is always taken in float64.
        """
        model = self.model
        coarse, lowered = Shooting(model.coarse), ends.astype(halves.dtype)
        halves, met = precision.constant(halves, ends) + 0 * ends, np.zeros(len(ends), dtype=bool)
        active = np.arange(len(ends))
        for count in range(math.ceil(-0.7 * math.log(model.epsilon))):
            here = ends[active]
            trial = self._tangent(here, halves[active])
            misses = self._mismatch(here, trial).sum(axis=1)
            sizes = to_float64(abs(misses).max(axis=1))
            linear = coarse._jacobians(lowered[active], trial.astype(lowered.dtype))
            for i, guess, miss, size, basis, jacobian in zip(
                active, trial, misses, sizes, *linear, strict=True
            ):
                scaled = to_float64(miss / (size or 1))  # The miss itself may underflow.
                weights = -size * np.linalg.lstsq(jacobian, scaled, rcond=1e-8)[0]
                weights /= max(1, 4 * np.linalg.norm(weights) * model.max_curvature)
                halves[i] = guess + (weights.reshape(2, -1, 1, 1) * basis).sum(axis=1)
            # Long geodesics gather more rounding, so the bar is lowered step by step.
            met[active] = sizes < 16 * (1 + count) ** 2 * model.epsilon * model.size
            if not len(active := active[~met[active]]):
                break
        return halves, met

    def _jacobians(self, ends: Array, halves: Array) -> tuple[Array, Array]:
        """Return tangent bases at both ends, and the mismatch's derivatives along them."""
        bases = np.array([[self.model.tangent_basis(end[None]) for end in pair] for pair in ends])
        step = DIFFERENCE / self.model.max_curvature
        trials = halves[:, None] + step * np.stack([bases, -bases]).swapaxes(2, 3)
        ahead, behind = self._mismatch(np.broadcast_to(ends[:, None], trials.shape), trials)
        slopes = (ahead - behind).transpose(0, 3, 2, 1) / (2 * step)
        return bases, slopes.reshape(*slopes.shape[:2], -1)

    def _mismatch(self, ends: Array, halves: Array) -> Array:
        """Return each half's share in the gap and the kink at the middle, as real vectors."""
        points, velocities = self._flow(ends, halves)
        shares = np.concatenate([np.array([-1, 1])[:, None, None] * points, velocities], axis=-1)
        return linalg.reals(shares + 0j)


class _Anderson:
    """Anderson's acceleration of the iteration x ← its image, for each item of a batch.

    The next x combines the last images with the weights that make their residuals least.
    """

    def __init__(self) -> None:
        self.count = 0
        self.state: list[Array] = []

    def keep(self, items: Array) -> None:
        self.state = [x[items] for x in self.state]

    def advance(self, x: Array, image: Array) -> Array:
        image, residual = (z.reshape(len(x), 1, -1).view(float) for z in (image, image - x))
        result = image
        if not self.state:
            images, changes = np.zeros((2, len(x), DEPTH, image.shape[2]))
            gram = np.zeros((len(x), DEPTH, DEPTH))
        else:
            last_image, last_residual, images, changes, gram = self.state
            slot, used = self.count % DEPTH, min(self.count + 1, DEPTH)
            images[:, slot] = (image - last_image)[:, 0]
            changes[:, slot] = (residual - last_residual)[:, 0]
            products = np.einsum("bki,bi->bk", changes[:, :used], changes[:, slot])
            gram[:, slot, :used] = gram[:, :used, slot] = products
            gram[:, slot, slot] = products[:, slot] * (1 + 1e-12) + 1e-300
            overlap = np.einsum("bki,bji->bkj", changes[:, :used], residual)
            result = image - np.linalg.solve(gram[:, :used, :used], overlap).mT @ images[:, :used]
            self.count += 1
        self.state = [image, residual, images, changes, gram]
        return result.view(x.dtype).reshape(x.shape)
