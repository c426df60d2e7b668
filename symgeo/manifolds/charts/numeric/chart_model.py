"""The numerical model of a parametrised manifold, which chooses a method for each geodesic."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from symgeo._core import Array, precision, to_float64
from symgeo._solvers import Outcome, Round
from symgeo.errors import SymgeoError
from symgeo.manifolds.algorithms.shooting import Shooting
from symgeo.manifolds.charts.numeric import collocation
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame
from symgeo.manifolds.charts.numeric.chart_points import ChartPoints
from symgeo.manifolds.charts.numeric.flat_charts import find_torus
from symgeo.manifolds.charts.numeric.polygons import PolygonSearch
from symgeo.manifolds.charts.numeric.routes import Routes
from symgeo.manifolds.indices import lengths
from symgeo.manifolds.model import Geodesics, Shortest, Torus

LONG_TURN = 8
"""A geodesic of a curve that may turn through more radians than this is found by arc length."""
MAX_EVEN_TURN = 15
"""Up to this product of curvature and chord, polygons with even sides serve the search."""


class ChartModel(ChartPoints):
    """A chart's points with their geodesics."""

    @cached_property
    def geodesics(self) -> ChartGeodesics:
        return ChartGeodesics(self)

    def flow(self, p: Array, v: Array, w: Array | None = None) -> tuple[Array, Array]:
        return self.geodesics.travel(p, v, w)[:2]

    def _find_torus(self, point: Array) -> Torus | None:
        return find_torus(self)


class ChartGeodesics(Shooting):
    """Short geodesics are solved between their two ends at once, and long ones by shooting."""

    model: ChartPoints

    def __init__(self, model: ChartPoints) -> None:
        super().__init__(model)
        # The limit on a length follows the usual curvature, and not that of a narrow feature.
        usual = model.sampled.clearance.rate if model.chart.dim > 1 else 1 / model.chart.extent
        turns = self.max_turn if model.chart.dim > 1 else Geodesics.max_turn
        self.max_turn = turns * max(1, model.max_curvature / usual)

    def exp(self, p: Array, v: Array) -> Array:
        return self._on_manifold(p, v, None)[0]

    def transport(self, p: Array, v: Array, w: Array) -> Array:
        return self._on_manifold(p, v, w)[1]

    def travel(self, p: Array, v: Array, w: Array | None) -> tuple[Array, Array, Array]:
        """Return exp(p, v), the transport of w or v, and which geodesics stayed on the manifold."""
        model = self.model
        vectors = np.stack([model.columns(z) for z in ([v] if w is None else [v, w])])
        x, u = model.columns(p), model.coordinates(p)
        long = np.zeros(len(p), dtype=bool)
        if model.chart.dim == 1:
            longest = model.sampled.clearance(to_float64(x), LONG_TURN)
            long = lengths(to_float64(vectors[0])) > longest
        arcs = model.sampled.arcs if long.any() else None
        long &= arcs is not None
        start, vectors[0][:, long] = vectors[..., long], 0 * vectors[0][:, long]
        x, moved, stayed = collocation.integrate(model, x, u, vectors)
        if arcs is not None:
            speeds = np.einsum("tn,ktn->kn", ChartFrame(model.chart, u[:, long]).axes[0], start)
            ends, stayed[long] = arcs.advance(u[0, long], speeds[0])
            there = ChartFrame(model.chart, model.chart.inside(ends[None]))
            x[:, long], moved[..., long] = there.x, there.axes * speeds[:, None]
        return model.batch(x), model.batch(moved[-1]), stayed

    def _on_manifold(self, p: Array, v: Array, w: Array | None) -> tuple[Array, Array]:
        point, carried, stayed = self.travel(p, v, w)
        if not stayed.all():
            reason = "the geodesic leaves the manifold, through a boundary or a singular point"
            raise SymgeoError(reason, index=int(stayed.argmin()) if len(p) > 1 else None)
        return point, carried

    @cached_property
    def _routes(self) -> Routes:
        return Routes(self.model.sampled)

    def polygons(self, ends: Array, count: int, rng: np.random.Generator) -> Array:
        if self.model.chart.dim > 2:
            return super().polygons(ends, count, rng)
        rows = self._routes.polygons(ends.reshape(2, -1), count, rng)
        corners = rows.reshape(-1, *ends.shape[1:])
        return self.model.toward(corners, corners).reshape(count, -1, *ends.shape[1:])

    def polish(self, ends: Array, halves: Array) -> tuple[Array, Array]:
        polished, met = precision.constant(halves, ends).copy(), np.ones(len(ends), dtype=bool)
        if not self.model.sampled.closed:  # A path that hugs the boundary is no geodesic.
            p, v = (z.reshape(-1, *ends.shape[2:]) for z in (ends, polished))
            met &= self.travel(p, v, None)[2].reshape(-1, 2).all(axis=1)
        if met.any():
            polished[met], met[met] = super().polish(ends[met], halves[met])
        return polished, met

    def connect(self, p: Array, q: Array) -> Shortest:
        model = self.model
        x, end, here = model.columns(p), model.columns(q), model.at(p)
        clearance, velocity = model.sampled.clearance, 0 * x
        solved = lengths(to_float64(end - x)) < clearance(to_float64(x), 1.3)
        near = np.flatnonzero(solved)
        ends = x[:, near], here.frame.u[:, near], end[:, near]
        velocity[:, near], _, solved[near] = collocation.join(model, *ends)
        tangent = here.tangent(model.batch(velocity))
        # A chord to another sheet is no geodesic, though nothing bends it.
        normal = lengths(to_float64(velocity - model.columns(tangent)))
        solved &= normal <= 1e4 * model.epsilon * model.chart.size_at(x)
        # Klingenberg's theorem needs the curvature only within the geodesic's length of p.
        solved &= to_float64(self.space.norm(tangent)) < clearance(to_float64(x), 3)
        outcome = np.full(len(p), Outcome.FOUND.value)
        if not solved.all():
            tangent[~solved], outcome[~solved] = self._far(p[~solved], q[~solved])
        return Shortest(tangent, self.space.norm(tangent), outcome)

    def _far(self, p: Array, q: Array) -> tuple[Array, Array]:
        """Return the velocities and outcomes of geodesics that are not known to be short.

        Each method takes what the last one left: chords that lie in the manifold, polygons with
        even sides, and on a surface polygons whose sides follow the curvature.
        """
        model, sampled = self.model, self.model.sampled
        if sampled.arcs is not None:
            start, end = model.at(p).frame, model.at(q).frame
            arc, outcome = sampled.arcs.between(start.u[0], end.u[0])
            # On a steep curve, rounded coordinates miss their points by a little.
            miss = end.along(model.columns(q) - end.x) - start.along(model.columns(p) - start.x)
            return model.batch(start.axes[0] * (arc + miss[0])), outcome
        velocity, straight = q - p, self._straight(p, q)
        outcome = np.where(straight, Outcome.FOUND, Outcome.UNKNOWN)
        even, adaptive = ~straight & sampled.bounded, model.chart.dim == 2 and p.dtype != object
        if adaptive:
            even &= self.space.norm(q - p) * model.max_curvature < MAX_EVEN_TURN
            even &= sampled.clearance.rate > model.max_curvature / 8
        if even.any():
            velocity[even], _, found = super().connect(p[even], q[even])
            stayed = sampled.closed or self.travel(p[even], velocity[even], None)[2]
            outcome[even] = np.where(stayed, found, Outcome.UNKNOWN)
        for i in np.flatnonzero(adaptive & (outcome == Outcome.UNKNOWN)):
            velocity[i].flat, outcome[i] = self._over_features(np.stack([p[i], q[i]]))
            if outcome[i] == Outcome.UNKNOWN:
                break
        return velocity * (outcome != Outcome.UNKNOWN)[:, None, None], outcome

    def _straight(self, p: Array, q: Array) -> Array:
        """Say which chords lie in the manifold. Nothing is shorter than those."""
        model, chord = self.model, q - p
        slack = 64 * model.epsilon * model.chart.size_at(model.columns(abs(p) + abs(q)))
        straight = to_float64(self.space.norm(chord - model.tangent(p, chord))) <= slack
        if straight.any():
            ends, _, stayed = self.travel(p[straight], chord[straight], None)
            met = to_float64(self.space.norm(ends - q[straight])) <= slack[straight]
            straight[straight] = stayed & met
        return straight

    def _over_features(self, ends: Array) -> tuple[Array, Outcome]:
        """Search among polygons whose sides shrink where the surface bends sharply."""
        model, chart = self.model, self.model.chart
        a, b = model.coordinates(ends).T[..., None]
        move = chart.difference(a, b)

        def starts(turn: Round) -> list[Array]:
            if (abs(move) > 8 * chart.grid.width[:, :1]).any():
                routes = self._routes.through_waypoints(ends.reshape(2, -1), turn.size, turn.rng)
                middles = [chart.grid.centre[:, route[1:-1]] for route in routes]
            else:  # The grid is too coarse to suggest routes.
                span = np.linalg.norm(move / chart.width) * chart.width
                middles = list(a + move / 2 + turn.rng.normal(size=(turn.size, 2, 1)) * span / 4)
            return [np.hstack([a, chart.inside(corners), b]) for corners in middles]

        return PolygonSearch(model).shortest(starts)
