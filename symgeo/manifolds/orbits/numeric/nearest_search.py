"""The models of orbits whose nearest point has no closed form, and the proof that it is nearest.

An ascent finds a local maximum of ⟨x, ·⟩. It is accepted if x lies within the orbit's reach, or
if no unitary matrix could do better. Otherwise branch and bound covers the whole group.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from symgeo._core import Array, adjoint, chunks, linalg, precision, ratio, reals, times
from symgeo._solvers import Outcome, level, tied
from symgeo.manifolds.orbits.numeric.flat_orbits import orbit_torus
from symgeo.manifolds.orbits.numeric.generated import GeneratedOrbit

SAMPLES = 2048
"""The points of the orbit that are kept as starts."""
STARTS = 16
"""The ascents for a point whose first one is not proved to be the highest."""
CAUTION = 0.6
"""The part of the estimated reach that is trusted."""
MAX_CELLS, MAX_CELL_ENTRIES = 300_000, 50_000_000
"""The most boxes in a branch and bound, and the most entries of their generators."""
CHUNK = 1024
"""The points that are moved at once."""


class NearestSearch:
    """Nearest points on a `GeneratedOrbit`, in float64 and under the Frobenius norm."""

    def __init__(self, model: GeneratedOrbit) -> None:
        self.model, self.here = model, model.at(model.base)
        self.axes = times(self.here.speeds[0], self.here.generators[0])
        """An orthonormal basis of the generators that move the base point."""
        rng = np.random.default_rng(0)
        directions = rng.standard_normal((SAMPLES, model.dim))
        radii = model.action.diameter * np.linspace(0, 1, SAMPLES) ** (1 / min(model.dim, 3))
        self.exponents = directions * (radii / np.linalg.norm(directions, axis=1))[:, None]
        self.samples = self._points(self.exponents)
        units = model.space.basis() / model.space.block**0.5
        act = model.action.apply
        # The vectors that the group fixes are the kernel of its Casimir operator Σ g².
        casimir = sum((act(g, act(g, units)) for g in model.algebra), start=0 * units)
        values, vectors = np.linalg.eigh(-reals(casimir) @ reals(units).T)
        self.fixed = np.tensordot(vectors[:, values < 1e-13 * values[-1]].T, units, 1)
        self.centre = self._fixed_part(model.base)
        self.budget = min(MAX_CELLS, MAX_CELL_ENTRIES // model.base.shape[1] ** 2)

    def _points(self, exponents: Array) -> Array:
        parts = [*chunks(len(exponents), budget=CHUNK)] or [slice(0)]
        generators = (np.tensordot(exponents[part], self.axes, 1) for part in parts)
        return np.concatenate([self.model.move(g, self.model.base) for g in generators])

    def _fixed_part(self, x: Array) -> Array:
        return np.tensordot(linalg.dot(x[:, None], self.fixed), self.fixed, 1)

    @cached_property
    def reach(self) -> float:
        """A cautious estimate of inf |q − p|²/(2·|normal part of q − p|) over points q.

        That ratio is the radius of a ball through q that touches the orbit at p. Moving q towards
        the ball's centre shrinks it. A torus may wind too tightly for samples to show its next
        sheet, so that is found from its frequencies.
        """
        base = self.model.base

        def balls(q: Array) -> tuple[Array, Array]:
            normal = q - base - self.here.tangent(q - base)
            height, chord = linalg.norm(normal), linalg.norm(q - base)
            clear = height > 1e-9 * self.model.size
            radii = np.where(clear, ratio(chord**2, 2 * height), np.inf)
            return radii, base + times(np.where(clear, ratio(chord**2, 2 * height**2), 0), normal)

        q = self.samples[np.r_[balls(self.samples)[0].argsort()[:64], 1 : SAMPLES : SAMPLES // 64]]
        least = float(linalg.norm(base - self.centre)[0])
        if torus := orbit_torus(self.model, base):
            least = min(least, torus.spacing() / 2)
        for _ in range(12):
            radii, centres = balls(q)
            least, q = min(least, radii.min()), self.model.toward(q, centres)
        return CAUTION * least

    def _best_ascent(self, x: Array, starts: int) -> tuple[Array, Array, Array]:
        """Ascend from the samples nearest to x. Return the best maximum, its margin and start."""
        overlaps = reals(x) @ reals(self.samples).T
        index = np.argpartition(-overlaps, starts, axis=1)[:, :starts].ravel()
        targets = np.repeat(x, starts, axis=0)
        p, margin = self.model.ascend(self.samples[index], targets)
        heights = linalg.dot(p, targets).reshape(-1, starts)
        best = heights.argmax(axis=1) + starts * np.arange(len(x))
        return p[best], margin[best], index[best]

    def route(self, points: Array) -> Array:
        """Return generators whose exponentials take the base to where ascents reach the points."""
        start = self._best_ascent(points - self.centre, STARTS)[2]
        return np.tensordot(self.exponents[start], self.axes, 1)

    def nearest(self, x: Array) -> tuple[Array, Array]:
        """Return the nearest points and their outcomes."""
        x, whole = self.model.space.symmetrise(x), linalg.norm(x)
        x = x - self._fixed_part(x)
        p, margin = np.repeat(self.model.base, len(x), axis=0), np.zeros(len(x))
        outcome = np.where(linalg.norm(x) > 1e-14 * whole, Outcome.UNKNOWN, Outcome.TIED)
        x = times(ratio(1, linalg.norm(x)), x)
        for starts in (1, STARTS):
            pending = np.flatnonzero(outcome == Outcome.UNKNOWN)
            for block in (pending[part] for part in chunks(len(pending), starts, CHUNK)):
                p[block], margin[block], _ = self._best_ascent(x[block], starts)
                certain = (margin[block] > 1e-13) & self._certain(x[block], p[block])
                outcome[block[certain]] = Outcome.FOUND
        for i in np.flatnonzero(outcome == Outcome.UNKNOWN):
            p[i], outcome[i] = self._branch_and_bound(x[i : i + 1], p[i : i + 1], margin[i])
            if outcome[i] == Outcome.UNKNOWN:
                break
        return p, outcome

    def _certain(self, x: Array, p: Array) -> Array:
        """Say which maxima are known to be the highest. Each x has norm 1 and no fixed part."""
        p = p - self.centre
        along = linalg.dot(x, p)
        certain = (along > 0) & (linalg.norm(p - times(along, x)) < self.reach)
        if self.model.action.mirrored or certain.all():
            return certain
        # If xp* is positive, with the rank of p, then p beats its images under all of U(n).
        product = x @ adjoint(p)
        values = np.linalg.eigvalsh(product + adjoint(product)) / linalg.norm(p)[:, None]
        rank = np.linalg.matrix_rank((self.model.base - self.centre)[0], rtol=1e-13)
        hermitian = linalg.norm(product - adjoint(product)) < 1e-13 * linalg.norm(p)
        return certain | (hermitian & (values[:, -rank] > 1e-9))

    def _split(self, cells: Array, half: Array) -> tuple[Array, Array]:
        """Halve boxes along their longest side, and drop those beyond the group's diameter."""
        shift = np.where(np.arange(len(half)) == half.argmax(), half / 2, 0)
        cells, half = np.concatenate([cells - shift, cells + shift]), half - shift
        distances = np.linalg.norm(np.maximum(abs(cells) - half, 0), axis=1)
        return cells[distances <= self.model.action.diameter], half

    @cached_property
    def _cover(self) -> tuple[Array, Array, Array] | None:
        """Boxes of exponents that reach every point, their half-widths, and their centres."""
        half = np.full(self.model.dim, self.model.action.diameter)
        cells = 0 * half[None]
        while np.linalg.norm(half) * self.model.frequency > 1:
            cells, half = self._split(cells, half)
            if len(cells) > self.budget:
                return None
        return cells, half, self._points(cells)

    def _branch_and_bound(self, x: Array, best: Array, margin: float) -> tuple[Array, Outcome]:
        """Discard boxes until none could hold a rival to the best maximum.

        The exponential shortens distances, and the slope is zero at a maximum. So a box of radius r
        that holds the highest maximum has its centre within ½Mr² of that height, where M bounds the
        second derivative. A bound on the third derivative clears the boxes next to the maximum.
        """
        model = self.model
        if self._cover is None:
            return best[0], Outcome.UNKNOWN
        cells, half, points = self._cover
        fastest, slowest = self.here.speeds[0, [0, -1]]
        bend = np.linalg.norm(reals(model.action.apply(model.algebra, x)), 2) * fastest
        slack, spent = 1e-14 * model.size, 0
        while spent < self.budget:
            radius, heights = np.linalg.norm(half), linalg.dot(points, x)
            chords = linalg.norm(points - best)
            cleared = (2 * chords / slowest + radius) * model.frequency < 3 * margin
            alive = heights + bend * radius**2 / 2 >= linalg.dot(best, x) - slack
            alive &= ~(cleared & (chords < self.reach))
            if not alive.any():
                return best[0], Outcome.FOUND
            if not spent or len(set(half)) == 1:
                starts = points[alive][[heights[alive].argmax(), chords[alive].argmax()]]
                rivals, margins = model.ascend(starts, x.repeat(2, axis=0))
                for rival, its_margin in zip(rivals, margins, strict=True):
                    gain, gap = linalg.dot(rival - best, x)[0], linalg.norm(rival - best)[0]
                    if not level(gain, 0, slack / 2):
                        best, margin = rival[None], its_margin
                    elif tied(-gain, 0, slack / 2, gap / model.size):
                        margin = 0
            if margin == 0 and radius * model.frequency < 0.02:
                break
            cells, half = self._split(cells[alive], half)
            points, spent = self._points(cells), spent + len(cells) + 100
        return best[0], Outcome.TIED if abs(margin) < 1e-10 else Outcome.UNKNOWN


class GeneratedModel(GeneratedOrbit):
    """An orbit whose nearest points come from a global search."""

    coarse: GeneratedModel

    @cached_property
    def nearest_search(self) -> NearestSearch:
        """The global search for nearest points, in float64."""
        return NearestSearch(self) if self is self.coarse else self.coarse.nearest_search

    @property
    def reach(self) -> float:
        return self.nearest_search.reach / self.space.block**0.5 if self.dim else super().reach

    def nearest(self, x: Array) -> tuple[Array, Array]:
        if not self.dim or not len(x):
            return np.repeat(self.base, len(x), axis=0), np.ones(len(x), dtype=bool)
        search = self.nearest_search
        if x.dtype != object:
            return search.nearest(x)
        estimate, outcome = search.nearest(x.astype(self.coarse.base.dtype))
        # The estimate is off the orbit by its rounding, so retrace the way to it from the base.
        generators = precision.constant(search.route(estimate), x)
        weights = linalg.dot(generators[:, None], self.algebra)
        start = self.move(np.tensordot(weights, self.algebra, 1), self.base)
        point, margin = self.ascend(self.ascend(start, precision.constant(estimate, x))[0], x)
        stayed = (margin > 0) & (linalg.norm(point - estimate) < 1e-3 * search.reach)
        return point, np.where(stayed | (outcome != Outcome.FOUND), outcome, Outcome.UNKNOWN)


class ReflectedModel(GeneratedModel):
    """A conjugation orbit of O(n): that of SO(n), with its image under one reflection."""

    def _reflect(self, x: Array) -> Array:
        signs = np.where(np.arange(x.shape[1]) < self.space.block, -1, 1)
        return x * np.outer(signs, signs)

    @cached_property
    def connected(self) -> bool:
        """Whether the image is the same set."""
        image = self._reflect(self.coarse.base)
        nearest = GeneratedModel.nearest(self.coarse, image)[0]
        return bool(linalg.norm(nearest - image)[0] <= 1e-10 * self.size)

    def _nearest_sheet(self, x: Array) -> tuple[Array, Array, Array]:
        """Return the nearest points, their outcomes, and which lie on the image."""
        point, outcome = super().nearest(x)
        if self.connected:
            return point, outcome, np.zeros(len(x), dtype=bool)
        other, other_outcome = super().nearest(self._reflect(x))
        other = self._reflect(other)
        gain = linalg.dot(other - point, x)
        image = gain > 0
        unknown = (outcome == Outcome.UNKNOWN) | (other_outcome == Outcome.UNKNOWN)
        outcome = np.where(unknown, Outcome.UNKNOWN, np.where(image, other_outcome, outcome))
        outcome[abs(gain) <= 64 * self.epsilon * self.size * linalg.norm(x)] = Outcome.TIED
        return np.where(image[:, None, None], other, point), outcome, image

    def nearest(self, x: Array) -> tuple[Array, Array]:
        return self._nearest_sheet(x)[:2]

    def component(self, p: Array) -> Array:
        return super().component(p) if self.connected else self._nearest_sheet(p)[2]

    def random(self, count: int, rng: np.random.Generator) -> Array:
        p = super().random(count, rng)
        return np.where(rng.random((count, 1, 1)) < 0.5, self._reflect(p), p)
