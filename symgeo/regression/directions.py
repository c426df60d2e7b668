"""Directions and rotations in three dimensions, in the terms that people quote them in."""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, Numbers, Real, Space, broadcast, precision
from symgeo.distributions.interface import quaternions
from symgeo.errors import require, within_memory
from symgeo.regression.region import unbatched


@within_memory
def from_latlon(latitude: Numbers, longitude: Numbers) -> Array:
    """Return the unit vectors at latitudes and longitudes.

    They are (cos φ·cos λ, cos φ·sin λ, sin φ), to rounding. So the first axis points to (0, 0), and
    the third to the north pole.

    Parameters
    ----------
    latitude : array_like
        φ in degrees, from −90 to 90.
    longitude : array_like
        λ in degrees east, from −720 to 720. It broadcasts with ``latitude``.

    Returns
    -------
    ndarray of shape (..., 3)
        The unit vectors.

    Raises
    ------
    SymgeoError
        If an angle is outside its range.

    Examples
    --------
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


def to_latlon(vectors: Numbers) -> tuple[Real, Real]:
    """Return the latitudes and longitudes to which vectors point.

    The first axis points to (0, 0), and the third to the north pole.

    Parameters
    ----------
    vectors : array_like of shape (..., 3)
        Vectors of any length but zero.

    Returns
    -------
    latitude : float or ndarray
        In degrees, from −90 to 90, to rounding.
    longitude : float or ndarray
        In degrees east, from −180 to 180, to rounding.

    Raises
    ------
    SymgeoError
        If a vector is zero or is not finite.

    Examples
    --------
    >>> to_latlon([0, -2, 2])
    (45.0, -90.0)
    """
    columns, batch = Space(3, None).read(vectors, "vectors")
    require(columns.any(axis=(1, 2)), batch, "vectors must not be zero", argument="vectors")
    x, y, z = columns[..., 0].T
    angles = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    return unbatched(angles[0], batch), unbatched(angles[1], batch)


def axis_angle(rotation: Numbers) -> tuple[Array, Real]:
    """Return the axes of rotations in three dimensions, and the angles about them.

    Parameters
    ----------
    rotation : array_like of shape (..., 3, 3)
        Rotation matrices. Those that have been rounded stand for the nearest rotation.

    Returns
    -------
    axis : ndarray of shape (..., 3)
        A unit vector, or zero for the identity. That of a half turn, which could have either sign,
        has its largest entry positive.
    angle : float or ndarray
        The right-handed angle in radians, from 0 to π. It is right to 1e-15 (estimated).

    Raises
    ------
    SymgeoError
        If a matrix is not a rotation.

    Examples
    --------
    >>> axis_angle([[-1, 0, 0], [0, 0, 1], [0, 1, 0]])
    (array([0.        , 0.70710678, 0.70710678]), 3.141592653589793)
    """
    matrices, batch = Space(3, 3).read(rotation, "rotation")
    q = quaternions(matrices, batch, "rotation")
    sine, cosine = np.hypot.reduce(q[:, 1:], axis=1), q[:, 0]
    # The largest entry of q is positive, so a half turn keeps its sign.
    axis = q[:, 1:] * precision.ratio(np.where(cosine < -1e-14, -1, 1), sine)[:, None] + 0
    return unbatched(axis, batch), unbatched(2 * np.arctan2(sine, abs(cosine)), batch)
