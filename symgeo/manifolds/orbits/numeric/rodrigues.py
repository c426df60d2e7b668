"""Kernels for the geodesics of SO(3). They check their own input, and decline what fails."""

from __future__ import annotations

import numpy as np

from symgeo._core import Array
from symgeo.manifolds.orbits.numeric.kernels import (
    CYCLE,
    Matrix,
    Vector,
    by_entries,
    cross,
    dot,
    entries,
)

TOLERANCE = 1e-13
"""An item that is further than this from being a rotation, or tangent, is declined."""


def _small(errors: Vector) -> Array | bool:
    """Say where all the errors are at the level of rounding."""
    if all(error @ error < TOLERANCE**2 for error in errors):
        return True
    return dot(errors, errors) < TOLERANCE**2


def _is_rotation(p: Matrix) -> Array | bool:
    errors = [dot(p[0], p[0]), dot(p[1], p[1]), *cross(p[0], p[1])]
    for error, expected in zip(errors, [1, 1, *p[2]], strict=True):
        error -= expected
    return _small([*errors, dot(p[0], p[1])])


def _twice_axis(p: Matrix, v: Matrix) -> Vector:
    """Return twice the axial vector of the skew part of pᵀv."""
    return [dot(p[k], v[j]) - dot(p[j], v[k]) for j, k in CYCLE]


def _turned(p: Matrix, axis: Vector) -> Matrix:
    """Return p times the skew matrix of an axis."""
    rows = (cross(list(row), axis) for row in zip(*p, strict=True))
    return list(map(list, zip(*rows, strict=True)))


@by_entries
def rotation_exp(p: Matrix, v: Matrix) -> tuple[Matrix, Array]:
    """Return exp(p, v), by Rodrigues's formula."""
    # The vector is tangent if pᵀv is skew.
    axis = [dot(p[k], v[j]) for j, k in CYCLE]
    errors = [dot(p[j], v[k]) for j, k in CYCLE]
    for error, entry in zip(errors, axis, strict=True):
        error += entry
    angle = np.sqrt(dot(axis, axis))
    angle += 1e-300
    good = (angle < 200) & _is_rotation(p) & _small([*errors, *map(dot, p, v)])
    tangent = np.tan(0.5 * angle)
    slope = tangent / angle
    sinc = slope / (0.5 + 0.5 * tangent * tangent)
    for entry in axis:
        entry *= slope
    result = []
    for i, (j, k) in enumerate(CYCLE):
        result.append([a * axis[k] for a in v[j]])
        for total, other, velocity, start in zip(result[i], v[k], v[i], p[i], strict=True):
            total -= other * axis[j]
            total += velocity
            total *= sinc
            total += start
    return result, good


def _chord(p: Matrix, q: Matrix) -> tuple[Array, Array | bool]:
    """Turn q into q − p. Return its squared norm, 4·(1 − cos), and where both are rotations."""
    good = _is_rotation(p) & _is_rotation(q)
    for end, start in zip(entries(q), entries(p), strict=True):
        end -= start
    return dot(entries(q), entries(q)), good


def _subset(x: Matrix, items: Array) -> Matrix:
    return [[entry[items] for entry in column] for column in x]


@by_entries
def rotation_log(p: Matrix, q: Matrix) -> tuple[Matrix, Array]:
    """Return log(p, q) = p·logm(pᵀq), from the axis and the angle of pᵀq."""
    squares, good = _chord(p, q)
    axis = _twice_axis(p, q)
    sine = np.sqrt(dot(axis, axis)) + 1e-300
    stretch = np.arctan2(sine, 2 - 0.5 * squares) / sine
    # Near a half turn the skew part is small. The chord annihilates the axis, which restores it.
    if len(far := np.flatnonzero(stretch > 10)):
        chord, (estimate,) = _subset(q, far), _subset([axis], far)
        image = [dot(row, estimate) for row in zip(*chord, strict=True)]
        for entry, column in zip(axis, chord, strict=True):
            entry[far] -= dot(column, image) * 2 / squares[far]
    return _turned(p, [entry * stretch for entry in axis]), (stretch < 1e6) & good


@by_entries
def rotation_dist(p: Matrix, q: Matrix) -> tuple[Array, Array | bool]:
    """Return dist(p, q), which is √2 times the angle of pᵀq."""
    squares, good = _chord(p, q)
    half = np.arctan(np.sqrt(squares / (8 - squares)))
    # Near a half turn the chord barely changes, and the skew part tells the angle.
    if len(far := np.flatnonzero(squares > 7.99)):
        axis = _twice_axis(_subset(p, far), _subset(q, far))
        half[far] = np.arctan2(np.sqrt(dot(axis, axis)), 2 - 0.5 * squares[far]) / 2
    return 8**0.5 * half, good


KERNELS = {"exp": rotation_exp, "log": rotation_log, "dist": rotation_dist}
