"""Directions and rotations in three dimensions, in the terms that people quote them in."""

from __future__ import annotations

from typing import Any

import numpy as np

from symgeo._core import Array, Space, broadcast, precision
from symgeo.distributions.interface import quaternions
from symgeo.errors import require, within_memory


@within_memory
def from_latlon(latitude: Any, longitude: Any) -> Array:
    """Return the unit vectors at latitudes and longitudes in degrees, on a last axis of 3.

    The first axis points to (0, 0), and the third to the north pole.

    >>> from_latlon([0, 90], 90).round(12)
    array([[0., 1., 0.],
           [0., 0., 1.]])
    """
    given = []
    for name, value, limit in (("latitude", latitude, 90), ("longitude", longitude, 720)):
        degrees = precision.read(value, name)
        inside = (abs(degrees) <= limit) & (degrees.imag == 0)
        message = f"{name} must be from −{limit} to {limit} degrees"
        require(inside, degrees.shape, message, argument=name)
        given.append((np.radians(degrees).ravel(), degrees.shape))
    (up, east), batch = broadcast(*given)
    vectors = [np.cos(up) * np.cos(east), np.cos(up) * np.sin(east), np.sin(up)]
    return np.stack(vectors, axis=-1).reshape(*batch, 3)


def to_latlon(vectors: Any) -> tuple[Any, Any]:
    """Return the latitudes and longitudes of vectors, in degrees. Their lengths do not matter.

    >>> to_latlon([0, -2, 2])
    (45.0, -90.0)
    """
    columns, batch = Space(3, None).read(vectors, "vectors")
    require(columns.any(axis=(1, 2)), batch, "vectors must not be zero", argument="vectors")
    x, y, z = columns[..., 0].T
    angles = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    return precision.as_result(angles[0].reshape(batch)), precision.as_result(
        angles[1].reshape(batch)
    )


def axis_angle(rotation: Any) -> tuple[Array, Any]:
    """Return the unit axis of 3×3 rotations, and the right-handed angle about it, from 0 to π.

    The identity has the zero vector as its axis. That of a half turn, which has either sign, is
    given with its largest entry positive. The angle is right to 1e-15 (estimated).

    >>> axis_angle([[-1, 0, 0], [0, 0, 1], [0, 1, 0]])
    (array([0.        , 0.70710678, 0.70710678]), 3.141592653589793)
    """
    matrices, batch = Space(3, 3).read(rotation, "rotation")
    q = quaternions(matrices, batch)
    sine, cosine = np.hypot.reduce(q[:, 1:], axis=1), q[:, 0]
    # The largest entry of q is positive, so a half turn keeps its sign.
    axis = q[:, 1:] * precision.ratio(np.where(cosine < -1e-14, -1, 1), sine)[:, None] + 0
    angle = 2 * np.arctan2(sine, abs(cosine))
    return axis.reshape(*batch, 3), precision.as_result(angle.reshape(batch))
