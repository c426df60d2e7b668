"""Rotations of ℝ³ and their unit quaternions (1, i, j, k), in either precision."""

from __future__ import annotations

import numpy as np

from symgeo._core import ROTATION_FORMS, Array, Shape, length, points, to_float64
from symgeo.special.interface import rounding_unit


def rotations(q: Array) -> Array:
    """Return the rotations of unit quaternions (1, i, j, k), given as rows."""
    products = (q.T[:, None] * q.T).reshape(16, -1)
    return (products.T @ ROTATION_FORMS.astype(q.dtype)).reshape(-1, 3, 3)


def quaternions(r: Array, batch: Shape, name: str = "x") -> Array:
    """Return the quaternions of the nearest rotations, or raise if they are not near."""
    bounded = np.clip(r, -2, 2).reshape(-1, 9)
    # At a rotation this is 4qqᵀ, and nearby q is its top eigenvector.
    outer = (bounded @ ROTATION_FORMS.T.astype(r.dtype)).reshape(-1, 4, 4) + np.eye(4, dtype=int)
    q = outer[np.arange(len(r)), to_float64(outer.diagonal(axis1=1, axis2=2)).argmax(axis=1)]
    q = q / length(q)[:, None]
    defect = to_float64(length(rotations(q).reshape(-1, 9) - bounded))
    points.require_near(defect, 2 * points.tolerance(9), batch, name, "a rotation")
    # Each step of the power method multiplies the error by less than half the defect.
    roundings = (worst := float(defect.max(initial=0))) / rounding_unit(r)
    while roundings > 16:
        roundings *= worst / 2
        q = (outer @ q[..., None])[..., 0]
        q = q / length(q)[:, None]
    return q
