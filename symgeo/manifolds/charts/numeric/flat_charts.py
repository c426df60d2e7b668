"""Closed charts that are flat: curves by their arc length, and tori by developing onto a plane."""

from __future__ import annotations

import numpy as np
import scipy

from symgeo._core import Array, chunks, precision
from symgeo.errors import NotConverged
from symgeo.manifolds.algorithms.torus import FlatTorus
from symgeo.manifolds.charts.numeric.arc_length import Arcs
from symgeo.manifolds.charts.numeric.chart_points import ChartPoints
from symgeo.manifolds.model import Model

PROBES = 16, 4096
"""The points at which curvature is looked for: a few, which dismiss most manifolds, then many."""
FLAT = 1e-11
"""A sectional curvature below this many times κ² is rounding."""
GEODESICS = 24
"""For each dimension, the long geodesics from which the periods are found."""


def find_torus(model: ChartPoints) -> FlatTorus | None:
    """Return the manifold as a circle or a flat torus, or None if it is not known to be one.

    Flatness at samples is only a first test. The second is that long geodesics in random
    directions, which cross all of the manifold, end where straight lines on one lattice would.
    """
    chart, rng = model.chart, np.random.default_rng(0)
    if not model.sampled.closed:
        return None
    if chart.dim == 1:
        return None if model.sampled.arcs is None else Curve(model, model.sampled.arcs)
    for count in PROBES:
        places = chart.low + chart.width * rng.random((chart.dim, count))
        here = model.at(model.batch(chart.embedding(places)[0]))
        u, v = (here.tangent(model.space.noise(count, rng)) for _ in range(2))
        gauss, scale = here.sectional_numerator(u, v), here.norm2(u) * here.norm2(v)
        if not (abs(gauss) <= FLAT * model.max_curvature**2 * scale).all():
            return None
    torus = Developed(model)
    trials = 3 * torus.develop(places[:, : GEODESICS * chart.dim])
    return torus if torus._find_periods(trials) else None


class Curve(FlatTorus):
    """The arc length of a closed curve, as its flat coordinate."""

    model: ChartPoints

    def __init__(self, model: ChartPoints, arcs: Arcs) -> None:
        super().__init__(model)
        self.arcs, self.periods = arcs, np.reshape(arcs.period(), (1, 1))
        self.error *= 4  # The lengths of some thousand cells are added up.

    def coordinates(self, points: Array) -> Array:
        return self.arcs.length(self.model.coordinates(points)[0])[:, None]

    def point(self, model: Model, coordinates: Array) -> Array:
        u = self.arcs.parameter(coordinates[:, 0] + 0 * model.base.flat[0])
        return self.model.batch(self.model.chart.embedding(u[None])[0])


class Developed(FlatTorus):
    """Normal coordinates about the centre of the box, which on a flat manifold are isometric."""

    model: ChartPoints
    error = 1e-13

    def __init__(self, model: ChartPoints) -> None:
        super().__init__(model)
        self.centre = model.chart.ranges(None).mean(axis=0)
        x, partials = model.chart.embedding(self.centre, 1)
        axes, self.jacobian = np.linalg.qr(partials[..., 0].T)
        self.origin, self.axes = model.batch(x), model.batch(axes)

    def develop(self, u: Array) -> Array:
        """Return the flat coordinates of columns of the box, along lines from its centre."""
        return self._trace((u - self.centre).T, in_plane=False)[..., 1]

    def _trace(self, ways: Array, in_plane: bool) -> Array:
        """Follow rows from the centre, straight in the box or in the plane. Return u and s there.

        Flat coordinates s have no covariant second derivative, so J = ∂s/∂u obeys ∂ᵢJₐⱼ = JₐₖΓᵏᵢⱼ.
        """
        count, dim = ways.shape

        def rates(time: float, state: Array) -> Array:
            u, _, jacobian = np.split(state.reshape(count, dim, dim + 2), [1, 2], axis=2)
            move = np.linalg.solve(jacobian, ways[..., None]) if in_plane else ways[..., None]
            _, first, second = self.model.chart.embedding(self.centre + u[..., 0].T, 2)
            metric = np.einsum("itn,jtn->nij", first, first)
            bent = np.einsum("ijtn,ni->jtn", second, move[..., 0])
            connection = np.linalg.solve(metric, np.einsum("ktn,jtn->nkj", first, bent))
            return np.dstack([move, jacobian @ move, jacobian @ connection]).ravel()

        start = np.tile(np.c_[np.zeros((dim, 2)), self.jacobian], (count, 1, 1))
        widths, speeds = self.model.chart.width[:, 0], abs(self.jacobian).max(axis=0)
        sizes = np.c_[widths, np.full(dim, speeds @ widths), np.tile(speeds, (dim, 1))]
        floor = np.broadcast_to(1e-15 * sizes, start.shape).ravel()
        solved = scipy.integrate.solve_ivp(
            rates, (0, 1), start.ravel(), "DOP853", [1], rtol=self.error / 4, atol=floor
        )
        if not solved.success:
            raise NotConverged("the chart could not be developed onto a plane: it is too uneven")
        return solved.y.reshape(start.shape)[..., :2]

    def coordinates(self, points: Array) -> Array:
        u = self.model.coordinates(points)
        return np.concatenate([self.develop(u[:, part]) for part in chunks(len(points), 1, 512)])

    def point(self, model: Model, coordinates: Array) -> Array:
        chart, even = self.model.chart, not self.model.sampled.mesh.halved.any()
        # On a thin torus a geodesic needs many more steps in space than in the coordinates.
        if model is self.model and even and chart.periodic.all():
            u = self.centre + self._trace(coordinates, in_plane=True)[..., 0].T
            return self.model.batch(chart.embedding(u)[0])
        origin = model.project(precision.constant(self.origin, model.base))[0]
        origins = origin.repeat(len(coordinates), axis=0)
        velocity = model.tangent(origins, np.tensordot(coordinates, self.axes, 1))
        return model.geodesics.exp(origins, velocity)
