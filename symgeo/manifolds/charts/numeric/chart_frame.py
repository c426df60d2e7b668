"""Orthonormal frames of a chart, and derivatives along them. Items lie along the last axis."""

from __future__ import annotations

from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np
import sympy

from symgeo._core import EPSILON, Array, Context, precision, to_float64
from symgeo._solvers import Cells
from symgeo.errors import SymgeoError
from symgeo.formula import Checked, Compiled, Enclosure, derivative
from symgeo.manifolds.charts.box import Limits, cells_between, linear_slopes, spread
from symgeo.manifolds.indices import combine, components, dot, lengths, norm2
from symgeo.manifolds.model import Derivatives

MAX_ERROR = 1e-11
"""A relative bound on rounding beyond which an embedding is evaluated in more digits, slowly."""
MAX_LOSS = 1e3
"""The factor by which a pole may magnify rounding before more digits are taken."""


class Parametrisation:
    """An embedding of a finite box, with the scales on which it varies."""

    def __init__(self, embedding: Compiled, limits: Limits) -> None:
        self.embedding, self.limits, self.dim = embedding, limits, len(limits)
        self._ranges: dict[Context, Array] = {}
        self.low, self.high = self.ranges(None)
        self.width = self.high - self.low
        self.grain = np.maximum(abs(self.low), abs(self.high))
        """Rounding moves a coordinate by less than this many units."""
        places = spread(limits, np.random.default_rng(0).random((self.dim, 256)))
        x, first, second = embedding(places, 2)
        self.size = float(np.linalg.norm(x, axis=0).max())
        if not (1e-60 < self.size < 1e60 and np.isfinite(second).all()):
            raise SymgeoError(
                "the embedding must have a size of 1e-60 to 1e60, and no part of it or of its "
                "derivatives may overflow float64 on the box",
                argument="embedding",
            )
        self._least_size = min(self.size, 100 * np.quantile(np.linalg.norm(x, axis=0), 0.02))
        self.speed = np.quantile(np.linalg.norm(first, axis=1), 0.9, axis=1)[:, None]
        turn = np.quantile(np.linalg.norm(np.einsum("iit...->it...", second), axis=1), 0.9, axis=1)
        self.stride = self.width / np.maximum(2, 2 * turn[:, None] * self.width / self.speed)
        """For each coordinate, a change over which the embedding is roughly linear."""
        self.entries, self.extent = len(x), float(np.linalg.norm(np.ptp(x, axis=1)))
        """The number of ambient entries, and about the manifold's diameter."""
        self._places = places
        slope, bend = _largest(first).max(), _largest(second).max()
        self._usual = self.size, slope, bend + slope / self.width.max()
        faces = [self._on_face(i, side, 1e-9) for side in (0, 1) for i in range(self.dim)]
        lost = self._rounding(np.hstack(faces))[2] > 1e-3
        self.removable = lost.reshape(2, self.dim, 1, -1).any(axis=-1)
        """By side and axis, the faces on which the derivatives cancel, as those of sin(u)/u do."""
        if self.removable.any() or self._rounding(places)[0].max() > MAX_ERROR:
            self.embedding = Checked(embedding.variables, embedding.entries)
        self.periodic = self.repeats(places)

    def _on_face(self, axis: int, side: int, gap: float) -> Array:
        """Return a few coordinates that lie a part ``gap`` of the box's width inside a face."""
        u = self._places[:, :8].copy()
        u[axis] = (self.low + gap * self.width, self.high - gap * self.width)[side][axis]
        return u

    def _rounding(self, u: Array) -> Array:
        """Bound the relative rounding of plain float64 at each column, for each order."""
        enclosure, rows = self.enclosure
        with np.errstate(all="ignore"):
            errors = enclosure(u, u).width
            ratios = [
                errors[row].reshape(-1, len(u.T)).max(axis=0) / (_largest(values) + usual)
                for values, row, usual in zip(self.embedding(u, 2), rows, self._usual, strict=True)
            ]
        return np.nan_to_num(ratios)

    def size_at(self, x: Array) -> Array:
        """Return the size to which rounding is relative near points: less on a very steep chart."""
        return np.maximum(self._least_size, to_float64(abs(x)).max(axis=0))

    def difference(self, a: Array, b: Array) -> Array:
        """Return b − a for coordinates, the shorter way round along periodic axes."""
        return b - a - self.periodic * self.width * np.round((b - a) / self.width)

    def fraction(self, u: Array) -> Array:
        """Return coordinates as parts of the box, from 0 to 1, in float64."""
        return (to_float64(u) - self.low) / self.width

    def outside(self, u: Array) -> Array:
        """Say which columns of coordinates lie past a face that is not periodic."""
        return np.asarray((~self.periodic & ((u < self.low) | (u > self.high))).any(axis=0))

    def repeats(self, u: Array) -> Array:
        """Say along which axes the embedding repeats, a width of the box on from all columns u."""
        x, first = self.embedding(u, 1)
        rounding = 1e-13 * self.size_at(x) + 16 * EPSILON * dot(abs(first), self.grain[..., None])
        shifts = np.diag(self.width[:, 0])[..., None]
        gaps = (abs(self.embedding(u + shift)[0] - x) for shift in shifts)
        return np.array([[(gap <= rounding).all()] for gap in gaps])

    @cached_property
    def enclosure(self) -> tuple[Enclosure, list[Array]]:
        """Bounds on the distinct entries and derivatives, and the rows of those of each order."""
        variables = self.embedding.variables
        rows: dict[sympy.Expr, int] = {}
        entries = np.array(self.embedding.entries, dtype=object)
        differentiate = np.frompyfunc(derivative, 2, 1)
        first = np.stack([differentiate(entries, u) for u in variables])
        second = np.empty((self.dim, *first.shape), dtype=object)
        for i, j in combinations_with_replacement(range(self.dim), 2):
            second[i, j] = second[j, i] = differentiate(first[i], variables[j])
        row = np.vectorize(lambda entry: rows.setdefault(entry, len(rows)), otypes=[int])
        layout = [row(entries), row(first), row(second)]
        return Enclosure(variables, list(rows)), layout

    @cached_property
    def graph_speed(self) -> Array:
        """For each coordinate, the slope of an entry that is linear in it alone, or else zero."""
        slopes = linear_slopes(self.embedding.entries)
        return np.array([[abs(float(slopes.get(u, 0)))] for u in self.embedding.variables])

    @cached_property
    def least_speed(self) -> Array:
        """The speed below which a coordinate counts as near a pole. Without poles it is zero."""
        for i, side in product(range(self.dim), (0, 1)):
            near, far = (ChartFrame(self, self._on_face(i, side, z)).volume for z in (1e-12, 1e-8))
            if not self.periodic[i] and (near < far / 20).any():
                return np.median(lengths(ChartFrame(self, self._places).partials), axis=1) / 2
        return np.zeros(self.dim)

    def ranges(self, ctx: Context) -> Array:
        """Return the lower and the upper ends, as columns."""
        if ctx not in self._ranges:
            ends = [limit[1:] for limit in self.limits]
            self._ranges[ctx] = precision.read(ends, "the box", ctx).T[..., None]
        return self._ranges[ctx]

    def inside(self, u: Array, gap: float | None = None) -> Array:
        """Wrap periodic coordinates, and keep the others just off the faces."""
        low, high = self.ranges(precision.context_of(u))
        margin = self.grain * precision.epsilon(u) if gap is None else self.width * gap
        wrapped = u - (high - low) * np.floor(to_float64((u - low) / self.width))
        clipped = np.minimum(np.maximum(u, low + margin), high - margin)
        return np.where(self.periodic, wrapped, clipped)

    @cached_property
    def counts(self) -> list[int]:
        """The cells along each axis of a grid that resolves lengths and turns alike."""
        needs = (self.width / self.stride + self.width * self.speed / self.size)[:, 0]
        total = (1024, 6000)[self.dim - 1] if self.dim < 3 else 16_000
        return [max(3, round(n)) for n in needs * (total / needs.prod()) ** (1 / self.dim)]

    @cached_property
    def grid(self) -> Cells:
        """The cells of that grid."""
        ends = zip(self.low[:, 0], self.high[:, 0], self.counts, strict=True)
        return cells_between([np.linspace(low, high, count + 1) for low, high, count in ends])


def _largest(values: Array) -> Array:
    return abs(values).reshape(-1, values.shape[-1]).max(axis=0)


def gram_schmidt(partials: Array) -> tuple[Array, Array, Any]:
    """Return Gram–Schmidt's ``axes[a] = Σ mixing[a, i]·partials[i]``, and the volume element."""
    axes = np.empty_like(partials)
    mixing = np.zeros((len(partials), len(partials), partials.shape[-1]), dtype=partials.dtype)
    volume: Any = 1
    for a, axis in enumerate(partials):
        mixing[a, a] = 1
        for b in range(a):
            overlap = dot(axes[b], axis)
            axis = axis - overlap * axes[b]
            mixing[a] -= overlap * mixing[b]
        length = precision.sqrt(norm2(axis))
        volume = volume * length
        scale = 1 / (length + 1e-140 * (length == 0))
        axes[a], mixing[a] = axis * scale, mixing[a] * scale
    return axes, mixing, volume


class ChartFrame:
    """At coordinates u: the point x, and orthonormal ``axes[a] = Σ mixing[a, i]·∂ᵢx``.

    Near a pole the division by a short vector loses digits, which `sharpen` restores.
    """

    def __init__(self, chart: Parametrisation, u: Array, order: int = 1) -> None:
        self.chart, self.u = chart, u
        self.variables = u
        """The coordinates, under the name that every `Frame` has for them."""
        self._jets = chart.embedding(u, order)
        self.x, self.partials = self._jets[:2]
        self.axes, self.mixing, self.volume = gram_schmidt(self.partials)
        self._sharp: tuple[Array, Array, ChartFrame] | None = None

    def sharpen(self, leverage: Any = 1, axes_only: bool = False) -> ChartFrame:
        """Redo with more digits the items whose loss, times ``leverage``, is too great.

        The axes suffer only where vectors are nearly parallel, not where they are short.
        """
        chart = self.chart
        speed = abs(to_float64(self.partials)).max(axis=1) if axes_only else chart.speed
        loss = abs(to_float64(self.mixing) * speed).max(axis=(0, 1))
        if not (weak := loss * leverage > MAX_LOSS).any():
            return self
        place = chart.fraction(self.u)
        weak &= ((abs(place - 0.5) > 0.45) & ~chart.periodic).any(axis=0)
        if weak.any():
            columns = self.u[:, weak]
            _, distinct, copies = np.unique(
                to_float64(columns), axis=1, return_index=True, return_inverse=True
            )
            if columns.dtype == object:
                distinct = copies = np.arange(columns.shape[1])
            unit = precision.epsilon(self.u)
            ctx = precision.context(int(-np.log10(unit)) * (chart.dim + 2), limit=10_000)
            precise = chart.inside(precision.read(columns[:, distinct], "u", ctx), unit / 8)
            self._sharp = weak, copies.ravel(), ChartFrame(chart, precise)
            self._patch(self.axes, self._sharp[2].axes)
            self._patch(self.mixing, self._sharp[2].mixing)
        return self

    def _patch(self, values: Array, precise: Array) -> None:
        assert self._sharp is not None
        weak, copies, _ = self._sharp
        values[..., weak] = precision.constant(precise, self.u)[..., copies]

    def along(self, z: Array) -> Array:
        """Return the components of ambient vectors along the axes."""
        return components(self.axes, z)

    def vector(self, parts: Array) -> Array:
        """Return the tangent vectors with these components."""
        return combine(self.axes, parts)

    def _in_frame(self, second: Array) -> Array:
        half = np.einsum("bj...,ijt...->ibt...", self.mixing, second)
        return np.einsum("ai...,ibt...->abt...", self.mixing, half)

    @cached_property
    def accelerations(self) -> Array:
        """The second partial derivatives of x, with both indices in the frame."""
        second = self._jets[2] if len(self._jets) > 2 else self.chart.embedding(self.u, 2)[2]
        return self._in_frame(second)

    @cached_property
    def _connection(self) -> Array:
        return np.einsum("abt...,ct...->abc...", self.accelerations, self.axes)

    def _hessian(self, first: Array, second: Array) -> Array:
        return second - np.einsum("abc...,ct...->abt...", self._connection, first)

    @cached_property
    def form(self) -> Array:
        """The second fundamental form, B(eₐ, e_b)."""
        form = self._hessian(self.axes, self.accelerations)
        if self._sharp:
            self._patch(form, self._sharp[2].form)
        return form

    def gradient(self, function: Derivatives) -> tuple[Array, Array]:
        """Return one function of the coordinates, and its gradient."""
        value, first = self.jets(function, 1)
        return value[0], self.vector(first[:, 0])

    def jets(self, function: Derivatives, order: int) -> list[Array]:
        """Return functions of the coordinates, and their covariant derivatives along the axes."""
        jets = function(self.u, order)
        if order > 0:
            jets[1] = np.einsum("ai...,it...->at...", self.mixing, jets[1])
        if order > 1:
            jets[2] = self._hessian(jets[1], self._in_frame(jets[2]))
        if self._sharp:
            for values, precise in zip(jets, self._sharp[2].jets(function, order), strict=True):
                self._patch(values, precise)
        return jets
