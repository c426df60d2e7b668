"""Points that rounding has moved off their manifold: how far is allowed, and the check of that."""

from __future__ import annotations

import numpy as np

from symgeo._core import precision
from symgeo._core.precision import ROUNDING, Array
from symgeo._core.sizes import Shape
from symgeo._core.space import UNITS, Field
from symgeo.errors import require

REACH_SHARE = 0.05
"""The most of the reach by which a point may be off, so that its projection is well conditioned."""
FLOAT32_ERROR = 2e-7
"""The relative error of a point that was computed in float32, which is a few roundings."""


def tolerance(entries: int, reach: float = 1, size: float = 1) -> float:
    """Return how far three decimals or float32 may move a point of so many real entries.

    ``reach`` is the distance from the manifold within which the nearest point is unique, and
    ``size`` is the norm of its points. The defaults are those of the unit sphere.
    """
    return min(ROUNDING * entries**0.5, REACH_SHARE * reach) + FLOAT32_ERROR * size


def require_near(distance: Array, allowed: float, batch: Shape, name: str, place: str) -> None:
    """Raise "``name`` is not ``place``" for the first point that is farther off than allowed."""
    require(
        distance <= allowed,
        batch,
        lambda i: (
            f"{name} is not {place}: it lies {distance[i]:.3g} from the manifold, and the "
            f"tolerance is {allowed:.3g}"
        ),
        argument=name,
    )


def length(x: Array) -> Array:
    """Return the norm along the last axis, of real or complex vectors in either precision."""
    if x.dtype == object:
        return precision.sqrt(precision.real(x * x.conj()).sum(axis=-1, keepdims=True))[..., 0]
    parts = np.ascontiguousarray(x).view(float)
    return np.sqrt(np.einsum("...i,...i->...", parts, parts))


def with_length(
    rows: Array, batch: Shape, name: str, complaint: str, radius: float = 1, field: Field = "real"
) -> Array:
    """Scale finite rows to a length that they miss only by rounding, or raise the complaint."""
    with np.errstate(over="ignore"):
        lengths = length(rows)
    allowed = tolerance(rows.shape[1] * UNITS[field], radius, radius)

    def message(i: int) -> str:
        found = np.hypot.reduce(precision.to_float64(abs(rows[i])))  # Its square may overflow.
        return f"{complaint}: a length is {found:.6g}, and the tolerance is {allowed:.3g}"

    require(abs(precision.to_float64(lengths) - radius) <= allowed, batch, message, argument=name)
    return rows * (radius / lengths)[:, None]
