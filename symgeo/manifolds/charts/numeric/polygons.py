"""Long geodesics of a surface with sharp features, as polygons whose sides suit the curvature.

Random polygons of chords are pulled tight. Then the sides of the shortest become true geodesics,
and Newton's method moves the corners until no kink is left.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from symgeo._core import EPSILON, Array
from symgeo._solvers import Minima, Outcome, Round, multistart
from symgeo.manifolds import indices
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame
from symgeo.manifolds.charts.numeric.chart_points import ChartPoints
from symgeo.manifolds.charts.numeric.collocation import join
from symgeo.manifolds.charts.numeric.records import joined, take
from symgeo.manifolds.indices import combine, components, dot, lengths

ROUNDS = (6, 6, 12, 24)
"""The random polygons in each round of the search."""
TURN = 0.5
"""The angle through which the surface may turn along one side."""
MAX_WORK = 600_000
"""The most corners, summed over all steps, that one search may move: a few seconds."""
MAX_STEPS = 100
STRETCH = 0.1
"""A chord's stiffness along itself, over that across. Without any, corners could bunch."""
GAIN = 1e-5
"""A polygon is tight once a full step shortens it by less than this part."""
MAX_CORNERS = 40_000
RIVALS = 4
"""The most distinct polygons of a round that are made exact."""
SLACK = 1.005
"""Chords underrate a length by less than this factor, once corrected for their curvature."""


class Polygons(NamedTuple):
    """Corners, in order: their coordinates, points, longest allowed sides and polygons."""

    u: Array
    x: Array
    room: Array
    owner: Array

    @property
    def linked(self) -> Array:
        """Whether a side leads from each corner but the last to the next."""
        return self.owner[:-1] == self.owner[1:]

    @property
    def inner(self) -> Array:
        """Whether each corner lies between two sides."""
        return np.append(False, self.linked) & np.append(self.linked, False)


class _Exhausted(Exception):
    """The search needs more corners than it may use."""


class PolygonSearch:
    """The search for the shortest geodesic between two points."""

    def __init__(self, model: ChartPoints) -> None:
        self.model, self.chart, self.sampled, self.work = model, model.chart, model.sampled, 0

    def shortest(self, starts: Callable[[Round], list[Array]]) -> tuple[Array, Outcome]:
        """Return the velocity and the outcome. ``starts`` draws the corners of random polygons."""

        def separation(_: Array, a: Array, b: Array) -> Array:
            return np.linalg.norm(a - b, axis=1) / np.linalg.norm(a, axis=1)

        try:
            with np.errstate(all="ignore"):
                best = multistart(lambda turn: self._minima(starts(turn)), separation, ROUNDS)
        except _Exhausted:
            return np.zeros(self.chart.entries), Outcome.UNKNOWN
        return best.points[0], Outcome(best.outcome[0])

    def _minima(self, starts: list[Array]) -> Minima:
        """Return the geodesics to which polygons lead, and a length that some path attains."""
        owner = np.arange(len(starts)).repeat([start.shape[1] for start in starts])
        polygons = self._tightened(self._placed(np.hstack(starts), owner))
        (_, x, room, _), estimates = polygons, self._lengths(polygons, len(starts))
        free = [i for i in estimates.argsort() if estimates[i] <= SLACK * estimates.min()]
        attained = SLACK * estimates.min(keepdims=True)
        found = [Minima.of(0, np.ones((1, len(x))), attained, 0, False, 0)]
        while free and len(found) <= RIVALS:
            leader = polygons.owner == free[0]
            gaps = scipy.spatial.KDTree(x[:, leader].T).query(x.T)[0]
            strays = np.bincount(polygons.owner, gaps > 0.6 * room)
            votes, estimate = sum(not strays[i] for i in free), estimates[free[0]]
            free = [i for i in free if strays[i]]
            velocity, error = self._exact(take(polygons._replace(owner=0 * polygons.owner), leader))
            good = error < np.inf
            value, error = (lengths(velocity[:, None]), error) if good else (estimate[None], 0)
            error = min(error, estimate)
            found.append(Minima.of(0, velocity[None], value, error, good, votes, 1e-9))
        if free:  # These may be shorter than any that was made exact.
            found[0] = found[0]._replace(value=estimates[free[:1]] / SLACK)
        return found[0].joined(*found[1:])

    def _tightened(self, polygons: Polygons) -> Polygons:
        """Shorten polygons of chords until they hardly gain. A step that loses is cut back."""
        polygons, done, count = self._spaced(polygons), [], polygons.owner[-1] + 1
        share, total = np.full(count, 1 / 8), self._lengths(polygons, count)
        for _ in range(MAX_STEPS):
            frame, owner = ChartFrame(self.chart, polygons.u, 2), polygons.owner
            u = self._moved(polygons, frame, share[owner] * _pull(polygons, frame))
            trial = self._spaced(self._placed(u, owner), longest=1.01 * total)
            gain = (total - self._lengths(trial, count)) * np.isin(np.arange(count), owner)
            better = gain > 0
            moving = (abs(gain) > GAIN * share * total) & (share > 0.01)
            polygons = _merged([take(polygons, ~better[owner]), take(trial, better[trial.owner])])
            total, share = total - gain * better, np.where(better, 2 * share, share / 4).clip(max=1)
            done.append(take(polygons, ~moving[polygons.owner]))
            if not (polygons := take(polygons, moving[polygons.owner])).u.size:
                break
        return _merged([*done, polygons])

    def _lengths(self, polygons: Polygons, count: int) -> Array:
        """Estimate the lengths of polygons on the surface."""
        frame, chords = ChartFrame(self.chart, polygons.u), np.diff(polygons.x, append=0)
        sides = lengths(chords)
        # An arc that leaves its chord at the angle θ is longer by the factor 1 + sin²θ/6.
        sides = np.nan_to_num(sides * (7 - (lengths(frame.along(chords)) / sides) ** 2) / 6)
        return np.bincount(polygons.owner, sides * np.append(polygons.linked, 0), count)

    def _placed(self, u: Array, owner: Array) -> Polygons:
        x = self.chart.embedding(u)[0]
        return Polygons(u, x, self.sampled.clearance(x, TURN), owner)

    def _exact(self, polygon: Polygons) -> tuple[Array, float]:
        """Return the velocity of the geodesic near one polygon, and the error of its length.

        The error is infinite if there is no such geodesic that is locally the shortest.
        """
        previous = np.inf
        for _ in range(30):
            polygon = self._spaced(polygon, prune=False)
            frame = ChartFrame(self.chart, polygon.u, 2)
            self._spend(6 * len(polygon.room))
            first, last, good = join(self.model, frame.x[:, :-1], frame.u[:, :-1], frame.x[:, 1:])
            step, stable = _straighten(frame, first, last)
            u = self._moved(polygon, frame, step)
            rounding = EPSILON * self.chart.size_at(frame.x).max()
            move = lengths(self.chart.embedding(u)[0] - frame.x).max() / rounding
            if not good.all() or not stable:
                break
            # A corner that the boundary holds does not move, though it has a kink.
            if move < 16 or previous / 2 < move < 1e4:
                kinks = lengths(_unit(last[:, :-1]) - _unit(first[:, 1:]))
                if (kinks * lengths(first).min() > 1e5 * rounding).any():
                    break
                total = lengths(first).sum()
                velocity = first[:, 0] * total / np.linalg.norm(first[:, 0])
                return velocity, 16 * (rounding + EPSILON * total) * len(polygon.room) ** 0.5
            polygon, previous = self._placed(u, polygon.owner), move
        return np.ones(self.chart.entries), np.inf

    def _spend(self, corners: int) -> None:
        self.work += corners
        if self.work > MAX_WORK:
            raise _Exhausted

    def _spaced(
        self, polygons: Polygons, prune: bool = True, longest: Array | None = None
    ) -> Polygons:
        """Add and drop corners until the sides are about as long as they may be.

        A polygon gets no more corners once it exceeds its entry in ``longest``.
        """
        self._spend(len(polygons.room))
        for parity in (0, 1) * prune:
            _, x, room, _ = polygons
            shortcut = lengths(x[:, 2:] - x[:, :-2]) < np.minimum(room[:-2], room[2:])
            spare = polygons.inner & np.pad(shortcut, 1) & (np.arange(len(room)) % 2 == parity)
            polygons = take(polygons, ~spare)
        while True:
            u, x, room, owner = polygons
            sides = polygons.linked * lengths(np.diff(x))
            long = sides > np.minimum(room[:-1], room[1:])
            if longest is not None:
                long &= (np.bincount(owner[1:], sides, len(longest)) < longest)[owner[1:]]
            if not len(i := np.flatnonzero(long)):
                return polygons
            self._spend(len(i) + 100)
            if len(room) > MAX_CORNERS or not room.all():
                raise _Exhausted
            middles = self._middles(u[:, i], u[:, i + 1], x[:, i], x[:, i + 1])
            pairs = zip(polygons, self._placed(middles, owner[i]), strict=True)
            polygons = Polygons(*(np.insert(old, i + 1, new, axis=-1) for old, new in pairs))

    def _middles(self, a: Array, b: Array, start: Array, end: Array) -> Array:
        """Return the coordinates of the middles of sides, given their ends' and the ends."""
        chart, move = self.chart, self.chart.difference(a, b)
        u = self._toward(a, move / 2, halfway := (start + end) / 2)
        # A side that cuts through a ridge has its middle on top, far from that of its chord.
        over = lengths(chart.embedding(u)[0] - halfway) > lengths(end - start) / 6
        u = np.where(over, chart.inside(a + move / 2), u)
        glued = self.sampled.crossings.closed.any()
        if (across := glued & (abs(move) > chart.width / 4).any(axis=0)).any():
            u[:, across] = self.sampled.project_locally(halfway[:, across], 8, sharp=False).u
        return u

    def _toward(self, start: Array, move: Array, targets: Array) -> Array:
        """Move coordinates, and correct them by less than the move to come nearer to targets.

        On a steep chart, a straight line of coordinates leads far aside.
        """
        chart, share = self.chart, np.ones(start.shape[1])
        guess = u = chart.inside(start + move)
        for _ in range(3):
            frame = ChartFrame(chart, u)
            step = combine(frame.mixing, frame.along(targets - frame.x))
            trial = chart.inside(u + share * step)
            good = lengths(chart.embedding(trial)[0] - targets) < lengths(frame.x - targets)
            correction = chart.difference(guess, trial)
            good &= lengths(correction / chart.width) < 0.7 * lengths(move / chart.width)
            u, share = np.where(good, trial, u), np.where(good, share, share / 3)
        return u

    def _moved(self, polygons: Polygons, frame: ChartFrame, move: Array) -> Array:
        """Return the coordinates of the corners after a move, which is given along the axes."""
        chart, targets = self.chart, frame.x + frame.vector(move)
        change = combine(frame.mixing, move)
        u = polygons.u + change
        astray = chart.outside(u)
        u = np.where(polygons.inner, self._toward(polygons.u, change, targets), polygons.u)
        if chart.least_speed.any():  # Near a pole the coordinates do not follow the step.
            astray |= lengths(chart.embedding(u)[0] - targets) > lengths(move) / 2
        if (astray := astray & polygons.inner & self.sampled.crossings.closed.any()).any():
            u[:, astray] = self.sampled.project_locally(targets[:, astray], 8, sharp=False).u
        return u


def _pull(polygons: Polygons, frame: ChartFrame) -> Array:
    """Return a Gauss–Newton step for the length of the chords, along the axes at each corner.

    It keeps neighbouring corners moving alike in space, so those on a ridge slide along it.
    """
    chords, axes, inner = np.diff(polygons.x), frame.axes, polygons.inner
    stiffness, heading = 1 / np.maximum(lengths(chords), 1e-6 * polygons.room[1:]), _unit(chords)

    def products(a: Array, b: Array) -> Array:
        """The Hessian of each chord's length, between vectors at its ends."""
        along_a, along_b = (components(z, heading) for z in (a, b))
        plain = np.einsum("atn,btn->abn", a, b)
        return stiffness * (plain - (1 - STRETCH) * along_a[:, None] * along_b)

    start, end = axes[..., :-1], axes[..., 1:]
    kinks = np.diff(heading, prepend=0, append=0) * inner
    # The surface's own bending is counted only where it lengthens the path.
    values, vectors = np.linalg.eigh(np.nan_to_num(np.einsum("abtn,tn->nab", frame.form, -kinks)))
    diagonal = np.einsum("nak,nk,nbk->abn", vectors, values.clip(0), vectors)
    diagonal[..., :-1] += products(start, start)
    diagonal[..., 1:] += products(end, end)
    coupling = np.pad(-products(end, start) * (inner[:-1] & inner[1:]), ((0, 0), (0, 0), (0, 1)))
    # The matrix is block tridiagonal. Its lower bands are the columns of the blocks, moved up.
    blocks, dim = np.concatenate([diagonal, coupling]), len(axes)
    bands = np.zeros((2 * dim, len(inner), dim))
    for a in range(dim):
        bands[: 2 * dim - a, :, a] = blocks[a:, a]
    load = frame.along(kinks).T.ravel()
    step = scipy.linalg.lapack.dpbsv(bands.reshape(2 * dim, -1), load, lower=True)[1]
    return np.nan_to_num(step.reshape(-1, dim).T)


def _straighten(frame: ChartFrame, first: Array, last: Array) -> tuple[Array, bool]:
    """Return Newton's step for one polygon, given each side's first and last velocity.

    Corners move sideways, and the matrix is that of Jacobi's equation, w″ + Kw = 0. Also say
    whether it is positive definite, as it is near a shortest geodesic.
    """
    sides = lengths(first)
    leaving = frame.along(np.pad(_unit(first), ((0, 0), (0, 1))))
    arriving = frame.along(np.pad(_unit(last), ((0, 0), (1, 0))))
    across = _unit(np.array([[0, -1], [1, 0]]) @ (leaving + arriving))
    normal, gauss = frame.vector(across), indices.gauss(None, frame.form)[1:-1] / 2
    diagonal = 1 / sides[:-1] + 1 / sides[1:] - gauss * (sides[:-1] + sides[1:]) / 2
    coupling = -np.sign(dot(normal[:, 1:-2], normal[:, 2:-1])) / sides[1:-1]
    kinks = dot(leaving - arriving, across)[1:-1]
    *_, shift, failed = scipy.linalg.lapack.dptsv(
        np.pad(diagonal, 1, constant_values=1), np.pad(coupling, 1)[: len(sides)], np.pad(kinks, 1)
    )
    return across * np.nan_to_num(shift), not failed


def _unit(vectors: Array) -> Array:
    return vectors / (lengths(vectors) + 1e-300)


def _merged(parts: list[Polygons]) -> Polygons:
    whole = joined(parts)
    return take(whole, whole.owner.argsort(kind="stable"))
