"""What enclosures show of an embedding over cells of its box. Cells lie along the last axis."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from symgeo._core import EPSILON, Array
from symgeo._solvers import Cells
from symgeo.formula import Interval
from symgeo.manifolds.charts.numeric.chart_frame import Parametrisation, gram_schmidt
from symgeo.manifolds.indices import combine, components, lengths, norm2

MAX_TILT = 0.5
"""The part of their lengths by which the coordinate vectors may change in a resolved cell."""
BLIND_ZONE = 0.03
"""Within this part of the box from a removable singularity, enclosures are far too wide at any
affordable size of cell. There the corners of a cell show how much it varies."""


class Images(NamedTuple):
    """Enclosures of the images of cells: x + Σ δᵢ·first[i] ± rest with |δ| ≤ half, and x ± span.

    ``dual`` holds the gradients of the coordinates.
    """

    x: Array
    first: Array
    dual: Array
    half: Array
    rest: Array
    span: Array

    def distance(self, targets: Array) -> Array:
        """Return lower bounds on the distances from the images to their targets.

        Along any unit vector, the gap is at least that to the centre less the image's half-width.
        """
        gap = targets - self.x
        normal = gap - combine(self.first, components(self.dual, gap))
        directions = np.concatenate([[gap, normal], self.dual])
        widths = components(abs(directions), self.rest)
        widths += (abs(np.einsum("ktn,itn->kin", directions, self.first)) * self.half).sum(axis=1)
        bounds = (abs(components(directions, gap)) - widths) / lengths(directions)
        return np.fmax(np.fmax.reduce(bounds), lengths(np.maximum(abs(gap) - self.span, 0)))


class Patches:
    """An embedding's value and derivatives at the centres of cells, and how far they may stray.

    Use it inside ``np.errstate(all="ignore")``: a bound is infinite next to a singular face.
    ``tight`` asks for the mean value form, which is slower and also bounds third derivatives.
    """

    def __init__(self, chart: Parametrisation, cells: Cells, tight: bool = False) -> None:
        self.chart, self.half = chart, cells.width / 2
        self.x, self.first, self.second = centres = chart.embedding(cells.centre, 2)
        enclosure, rows = chart.enclosure
        # On a face itself, a root may have no value within rounding.
        edge = 8 * EPSILON * chart.grain
        low, high = (x.clip(chart.low + edge, chart.high - edge) for x in (cells.low, cells.high))
        if tight:
            bounds, slopes, _ = enclosure.jet(low, high)
            self._third = slopes.largest[:, rows[2]]
        else:
            bounds = enclosure(low, high)
        errors = [*map(_deviation, (bounds[row] for row in rows), centres)]
        gaps = np.stack([cells.low - chart.low, chart.high - cells.high]) / chart.width
        if (blind := (chart.removable & (gaps < BLIND_ZONE)).any(axis=(0, 1))).any():
            corners = (chart.embedding(chart.inside(z[:, blind], 1e-9), 2) for z in (low, high))
            for error, centre, *ends in zip(errors, centres, *corners, strict=True):
                sampled = 2 * abs(ends - centre[..., blind]).max(axis=0)
                error[..., blind] = np.minimum(error[..., blind], sampled)
        x, first, self.second_error = errors
        self.largest_second = abs(self.second) + self.second_error
        turning = np.einsum("ijtn,jn->itn", self.largest_second, self.half)
        self.first_error = np.minimum(first, turning)
        self.rest = combine(np.minimum(first, turning / 2), self.half)
        self.span = np.minimum(x, combine(abs(self.first), self.half) + self.rest)

    @cached_property
    def images(self) -> Images:
        """Enclosures of the images."""
        axes, mixing, _ = gram_schmidt(self.first)
        dual = np.einsum("ain,atn->itn", mixing, axes)
        return Images(self.x, self.first, dual, self.half, self.rest, self.span)

    @cached_property
    def _units(self) -> tuple[Array, Array]:
        """The length of a unit of each coordinate, and how much a change in each entry matters.

        The length is that part of a coordinate vector which the others do not span. An entry that
        is steep in all coordinates matters little, as its changes hardly turn the tangent space.
        """
        floors = np.diag(self.chart.least_speed)[..., None] + np.zeros(self.x.shape[1])
        axes, mixing, _ = gram_schmidt(np.concatenate([self.first, floors], axis=1))
        axes, speeds = axes[:, : len(self.x)], 1 / np.sqrt(norm2(mixing))
        tangential = abs(np.einsum("ain,atn->itn", mixing * speeds, axes)).max(axis=0)
        return speeds, np.hypot(np.sqrt(abs(1 - norm2(axes))), tangential)

    def _as_curvature(self, second: Array) -> Array:
        """Return the greatest of some second derivatives, in units of length."""
        speeds, weights = self._units
        return (lengths(second * weights) / (speeds * speeds[:, None])).max(axis=(-3, -2))

    @cached_property
    def acceleration(self) -> Array:
        """The size of the second derivatives at the centre, as a curvature."""
        return self._as_curvature(self.second)

    @cached_property
    def variation(self) -> Array:
        """By how much that may differ elsewhere in the cell."""
        return self._as_curvature(self.second_error)

    def roughness(self, scale: Array) -> Array:
        """Return a number that is below 1 where the centre stands for the whole cell.

        There the coordinate vectors change by less than `MAX_TILT`, and the second derivatives by
        less than their own size or ``scale``. So the cell can hide no bump and no sharp turn.
        """
        speeds, weights = self._units
        tilt = (lengths(self.first_error * weights) / speeds).max(axis=0) / MAX_TILT
        worst = np.maximum(tilt, self.variation / np.maximum(self.acceleration, scale))
        return np.where(np.isnan(worst), np.inf, worst)

    def shares(self, scale: Array) -> Array:
        """Return the share of each axis in the roughness of tight patches."""
        speeds, weights = self._units
        tilt = (lengths(self.largest_second * weights) / speeds).max(axis=1) / MAX_TILT
        variation = self._as_curvature(self._third) / np.maximum(self.acceleration, scale)
        return self.half * np.maximum(tilt, variation)


def _deviation(bounds: Interval, centre: Array) -> Array:
    deviation = np.maximum(bounds.high - centre, centre - bounds.low)
    return np.where(np.isnan(deviation), np.inf, deviation)
