"""Orthonormal frames of a chart, and derivatives along them. Items lie along the last axis."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from symgeo._algebra import precision
from symgeo._algebra.precision import Array, Context, rough
from symgeo.errors import SymgeoError
from symgeo.formula.compiled import Compiled
from symgeo.manifolds.box import Limits, grid, spread
from symgeo.manifolds.indices import dot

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
        if not 1e-60 < self.size < 1e60:
            raise SymgeoError(
                "the embedding must be finite on the box, with a size of 1e-60 to 1e60"
            )
        self.speed = np.quantile(np.linalg.norm(first, axis=1), 0.9, axis=1)[:, None]
        turn = np.quantile(np.linalg.norm(np.einsum("iit...->it...", second), axis=1), 0.9, axis=1)
        self.stride = self.width / np.maximum(2, 2 * turn[:, None] * self.width / self.speed)
        """For each coordinate, a change over which the embedding is roughly linear."""
        self.periodic = np.zeros((self.dim, 1), dtype=bool)
        for i, shift in enumerate(np.diag(self.width[:, 0])):
            again = embedding(places + shift[:, None])[0]
            self.periodic[i] = abs(again - x).max() < 1e-13 * self.size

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
        wrapped = u - (high - low) * np.floor(rough((u - low) / self.width))
        return np.where(
            self.periodic, wrapped, np.minimum(np.maximum(u, low + margin), high - margin)
        )

    @cached_property
    def counts(self) -> list[int]:
        """The cells along each axis of a grid that resolves lengths and turns alike."""
        needs = (self.width / self.stride + self.width * self.speed / self.size)[:, 0]
        total = (1024, 6000)[self.dim - 1] if self.dim < 3 else 30_000
        return [max(3, round(n)) for n in needs * (total / needs.prod()) ** (1 / self.dim)]

    @cached_property
    def samples(self) -> Frame:
        """The frames at the centres of the cells."""
        return Frame(self, self.low + self.width * grid(self.counts))


class Frame:
    """At coordinates u: the point x, and orthonormal ``axes[a] = Σ mixing[a, i]·∂ᵢx``.

    Near a pole the division by a short vector loses digits, which `sharpen` restores.
    """

    def __init__(self, chart: Parametrisation, u: Array, order: int = 1) -> None:
        self.chart, self.u = chart, u
        self._jets = chart.embedding(u, order)
        self.x, self.partials = self._jets[:2]
        self.axes = np.empty_like(self.partials)
        self.mixing = np.zeros((chart.dim, *u.shape), dtype=u.dtype)
        self.volume: Any = 1
        """The volume element."""
        for a, axis in enumerate(self.partials):
            self.mixing[a, a] = 1
            for b in range(a):
                overlap = dot(self.axes[b], axis)
                axis = axis - overlap * self.axes[b]
                self.mixing[a] -= overlap * self.mixing[b]
            length = precision.sqrt(dot(axis, axis))
            self.volume = self.volume * length
            scale = 1 / (length + 1e-140 * (length == 0))
            self.axes[a], self.mixing[a] = axis * scale, self.mixing[a] * scale
        self._sharp: tuple[Array, Array, Frame] | None = None

    def sharpen(self, leverage: Any = 1, axes_only: bool = False) -> Frame:
        """Redo with more digits the items whose loss, times ``leverage``, is too great.

        The axes suffer only where vectors are nearly parallel, not where they are short.
        """
        chart = self.chart
        speed = abs(rough(self.partials)).max(axis=1) if axes_only else chart.speed
        loss = abs(rough(self.mixing) * speed).max(axis=(0, 1))
        if not (weak := loss * leverage > MAX_LOSS).any():
            return self
        place = (rough(self.u) - chart.low) / chart.width
        weak &= ((abs(place - 0.5) > 0.45) & ~chart.periodic).any(axis=0)
        if weak.any():
            columns = self.u[:, weak]
            _, distinct, copies = np.unique(
                rough(columns), axis=1, return_index=True, return_inverse=True
            )
            if columns.dtype == object:
                distinct = copies = np.arange(columns.shape[1])
            unit = precision.epsilon(self.u)
            ctx = precision.context(int(-np.log10(unit)) * (chart.dim + 2), limit=10_000)
            precise = chart.inside(precision.read(columns[:, distinct], "u", ctx), unit / 8)
            self._sharp = weak, copies.ravel(), Frame(chart, precise)
            self._patch(self.axes, self._sharp[2].axes)
            self._patch(self.mixing, self._sharp[2].mixing)
        return self

    def _patch(self, values: Array, precise: Array) -> None:
        assert self._sharp is not None
        weak, copies, _ = self._sharp
        values[..., weak] = precision.constant(precise, self.u)[..., copies]

    def along(self, z: Array) -> Array:
        """Return the components of ambient vectors along the axes."""
        return np.einsum("at...,t...->a...", self.axes, z)

    def vector(self, components: Array) -> Array:
        """Return the tangent vectors with these components."""
        return np.einsum("at...,a...->t...", self.axes, components)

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

    def gradient(self, function: Any) -> tuple[Array, Array]:
        """Return one function of the coordinates, and its gradient."""
        value, first = self.jets(function, 1)
        return value[0], self.vector(first[:, 0])

    def jets(self, function: Any, order: int) -> list[Array]:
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
