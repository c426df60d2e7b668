"""Newton's method for the coordinates of a locally nearest point, within the box."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from symgeo._core import Array, precision, to_float64
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame, Parametrisation
from symgeo.manifolds.indices import combine, components, lengths, norm2

ARRIVED, BLOCKED, LOST = 1, 2, 0
"""The residual is normal; or it is not, but only because a face is in the way; or neither."""
OVERSHOOT = 1e-10
"""A distance that grows by this part of the sizes involved has not done so by rounding."""


class Projection(NamedTuple):
    """Coordinates and points, how each search ended, and the least eigenvalue of its Hessian."""

    u: Array
    x: Array
    status: Array
    least_eigenvalue: Array

    def put(self, chosen: Array | slice, other: Projection) -> None:
        """Overwrite some of the items."""
        for whole, part in zip(self, other, strict=True):
            whole[..., chosen] = part


def project_locally(
    chart: Parametrisation,
    u: Array,
    targets: Array,
    curvature: float,
    steps: int = 50,
    sharp: bool = True,
) -> Projection:
    """Move coordinates until their points are locally nearest to the targets.

    Residuals are taken in the working precision, and steps in float64. Unless ``sharp`` is false,
    the items near a pole get more digits, which is slow.
    """
    count, unit = u.shape[1], precision.epsilon(u)
    end = Projection(u.copy(), targets.copy(), np.full(count, LOST), np.ones(count))
    active, least = np.arange(count), np.full(count, np.inf)
    origin, taken, pushed = u, *np.zeros((2, *u.shape))
    for step in range(math.ceil(steps * math.log(unit) / math.log(precision.EPSILON))):
        frame = ChartFrame(chart, u)
        residual = targets - frame.x
        distance, size = _norm(residual), chart.size_at(frame.x)
        gradient = components(to_float64(frame.partials), to_float64(residual))
        level = abs(gradient / chart.speed).max(axis=0) < 1e-8 * distance * sharp
        slope = to_float64(frame.sharpen(level * distance / size, axes_only=True).along(residual))
        place = chart.fraction(u)
        held = ~chart.periodic & np.where(gradient < 0, place < 1e-9, place > 1 - 1e-9)
        # Slow items are those that rounding troubles, so the bar is lowered step by step.
        tolerance = unit * (size + distance) * (4 + min(step / 3, 7) ** 4)
        if step > 2:  # Where the chart is steep or sharp, rounding the coordinates does more.
            tolerance = tolerance + 2 * unit * _leverage(frame, to_float64(residual), curvature)
        arrived, free = _norm(slope) <= tolerance, slope
        if (blocked := held.any(axis=0) & ~arrived).any():
            masked = components(to_float64(frame.mixing), gradient * ~held)
            free = np.where(blocked, masked, slope)
        touching = np.minimum(place, 1 - place) * chart.width <= 2 * precision.EPSILON * chart.grain
        along_face = _norm(gradient * ~held / (lengths(to_float64(frame.partials)) + 1e-300))
        done = arrived | (blocked & (along_face <= tolerance) & (touching | ~held).all(axis=0))
        gap = lengths(to_float64(residual))
        worse = gap > least + OVERSHOOT * (size + gap) + tolerance
        done &= ~worse
        hessian = np.eye(chart.dim)[..., None]
        normal = to_float64(residual) - to_float64(frame.vector(slope)) * ~blocked
        if (_norm(normal) * curvature > 1e-3).any() or blocked.any():
            # At a pole the form may be all rounding, and the true one is within the bound.
            bends = np.clip(to_float64(frame.form), -curvature, curvature)
            bends = np.where(blocked, to_float64(frame.accelerations), bends)
            hessian = hessian - np.einsum("abt...,t...->ab...", bends, normal)
        finished = done | ~np.isfinite(distance)
        end.u[:, active], end.x[:, active] = u, frame.x
        end.status[active[done]] = np.where(arrived, ARRIVED, BLOCKED)[done]
        if finished.all() and hessian.shape[-1] == 1 and not (hessian < 0.5).diagonal().any():
            break
        move, end.least_eigenvalue[active] = _step(frame, hessian, free, held & blocked)
        if finished.all():
            break
        # A step that has led away, as one across a narrow feature may, is taken again, shorter.
        origin, taken = np.where(worse, origin, u), np.where(worse, taken / 4, move)
        pushed = np.where(worse, pushed, held * blocked * np.sign(gradient))
        least = np.where(worse, least, gap)
        if finished.any():
            state = active, targets, origin, taken, pushed, least
            active, targets, origin, taken, pushed, least = (z[..., ~finished] for z in state)
        u = _advanced(chart, origin, taken, pushed)
    return end


def _norm(z: Array) -> Array:
    """Return the largest entry, which unlike a sum of squares does not underflow."""
    return abs(to_float64(z)).max(axis=0)


def _leverage(frame: ChartFrame, residual: Array, curvature: float) -> Array:
    """Return by how much the residual's tangential part changes as the coordinates double."""
    moved = combine(abs(to_float64(frame.partials)), abs(to_float64(frame.u))).max(axis=0)
    bend = _norm(np.einsum("abtn,tn->abn", to_float64(frame.accelerations), residual)).max(axis=0)
    return moved * (1 + np.fmin(bend, curvature * _norm(residual)))


def _step(frame: ChartFrame, hessian: Array, slope: Array, held: Array) -> tuple[Array, Any]:
    """Return a damped Newton step in the coordinates, and the Hessian's least eigenvalue."""
    chart, mixing = frame.chart, to_float64(frame.mixing)
    move = combine(mixing, slope)
    if hessian.shape[-1] == 1 < slope.shape[-1] and (abs(move) < chart.stride / 4).all():
        return move, 1.0

    def weighted(weights: Array) -> Array:
        return np.einsum("ain,bin->nab", mixing * weights, mixing)

    matrix = np.moveaxis(hessian, -1, 0) + np.zeros((slope.shape[-1], 1, 1))
    scale = np.maximum(np.linalg.norm(matrix, axis=(1, 2)), 1)
    if held.any():
        matrix += weighted(held * 1e8 * scale / (mixing**2).sum(axis=0))
    matrix, least = np.nan_to_num(matrix), np.ones(len(matrix))
    if (bent := np.linalg.norm(matrix - np.eye(chart.dim), axis=(1, 2)) > 0.5).any():
        least[bent] = np.linalg.eigvalsh(matrix[bent])[:, 0]
    matrix += np.maximum(1e-9 * scale - 2 * least, 0)[:, None, None] * np.eye(chart.dim)
    # This damping keeps each coordinate within its stride, however short its vector is.
    damping = np.nan_to_num(weighted(norm2(slope) / scale / (2 * chart.stride) ** 2))
    matrix += damping * (1 + 1e-14 * np.eye(chart.dim))
    solution = np.linalg.solve(matrix, slope.T[..., None])[..., 0].T
    return combine(mixing, solution) * ~held, least


def _advanced(chart: Parametrisation, u: Array, move: Array, pushed: Array) -> Array:
    """Take a step. It goes most of the way to a face that it would cross, as that may be a pole."""
    low, high = chart.ranges(precision.context_of(u))
    bounded = np.minimum(np.maximum(move, 0.999 * (low - u)), 0.999 * (high - u))
    return chart.inside(u + np.where(chart.periodic, move, bounded) + pushed * chart.width)
