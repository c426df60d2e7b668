"""Coordinate systems for planar shapes: Bookstein's, Kent's, and the sphere of triangles."""

from __future__ import annotations

import numpy as np

from symgeo._core import EPSILON, Array, Numbers, precision
from symgeo.errors import SymgeoError, brief, require
from symgeo.shapes.geometry.configurations import Configurations, Coordinates
from symgeo.shapes.geometry.preshapes import as_complex, as_real, centred
from symgeo.shapes.geometry.procrustes import upright


def bookstein(x: Coordinates, baseline: tuple[int, int] = (0, 1)) -> Array:
    """Return x moved, turned and scaled to put two landmarks at (−½, 0) and (½, 0).

    With complex landmarks, u + iv = (x − x₁)/(x₂ − x₁) − ½ (Dryden and Mardia, §2.4). It is exact
    to rounding.

    Parameters
    ----------
    x : array_like or Landmarks, shape (..., k, 2)
        Planar configurations of k ≥ 3 landmarks.
    baseline : pair of int
        The positions of those two landmarks, counted from 0.

    Returns
    -------
    ndarray, shape (..., k, 2)
        Bookstein's coordinates (u, v), with the baseline's rows kept.

    Raises
    ------
    SymgeoError
        If x is 3-D, a landmark is missing or not finite, or the baseline's two coincide.

    Examples
    --------
    >>> bookstein([[1, 1], [1, 3], [0, 2]]).tolist()
    [[-0.5, 0.0], [0.5, 0.0], [0.0, 0.5]]
    """
    given = Configurations(x, "x").planar("Bookstein coordinates")
    given.require_finite()
    z = as_complex(given.points)
    try:
        start, end = (range(z.shape[-1])[end] for end in baseline)
    except (IndexError, TypeError, ValueError):
        message = f"baseline must be two positions below {z.shape[-1]}, not {brief(baseline)}"
        raise SymgeoError(message, argument="baseline") from None
    offsets = z - z[..., start, None]
    base = offsets[..., end, None]
    given.require(
        abs(base[..., 0]) > EPSILON * abs(offsets).max(axis=-1) + 1e-300,
        f"has no Bookstein coordinates: landmarks {start + 1} and {end + 1} coincide",
    )
    w = offsets / base - 0.5
    w[..., end] = 0.5
    return as_real(w) + 0.0


def kent_polar(x: Coordinates) -> tuple[Array, Array]:
    """Return Kent's (1994) polar coordinates of the pre-shape z: sⱼ = zⱼ*zⱼ and θⱼ = arg zⱼ.

    A uniform pre-shape has s uniform on the simplex. The shape fixes s and the differences of θ.
    They are exact to rounding.

    Parameters
    ----------
    x : array_like or Landmarks, shape (..., k, 2)
        Planar configurations of k ≥ 3 landmarks.

    Returns
    -------
    s : ndarray, shape (..., k − 2)
        The squared moduli without the last, which is one minus the others.
    theta : ndarray, shape (..., k − 1)
        The arguments, in [0, 2π]. Where zⱼ = 0, θⱼ means nothing.

    Raises
    ------
    SymgeoError
        If a landmark is missing or not finite, or all of a configuration's coincide; or if x is
        3-D.

    Examples
    --------
    >>> s, theta = kent_polar([[0, 0], [2, 0], [1, 3**0.5]])
    >>> s.round(12), np.degrees(theta).round(10)
    (array([0.5]), array([ 0., 90.]))
    """
    z = as_complex(Configurations(x, "x").planar("Kent's polar coordinates").preshapes())
    return abs(z[..., :-1]) ** 2, np.angle(z) % (2 * np.pi)


def triangle_sphere(x: Coordinates) -> Array:
    """Return the point of a triangle's shape on Kendall's sphere, of radius ½.

    With w = (2/√3)(u + iv) from Bookstein's coordinates, l = ((1 − w*w)/2, Re w, Im w)/(1 + w*w)
    (Dryden and Mardia, §10.2.8). Arcs on the sphere are Riemannian shape distances. It is exact to
    rounding, even if the baseline vanishes.

    Parameters
    ----------
    x : array_like or Landmarks, shape (..., 3, 2)
        Planar triangles.

    Returns
    -------
    ndarray, shape (..., 3)
        The points l, of length ½.

    Raises
    ------
    SymgeoError
        If a landmark is missing or not finite, or all of a configuration's coincide; or if x holds
        no planar triangles.

    Examples
    --------
    >>> triangle_sphere([[0, 0], [2, 0], [1, 3**0.5]]).round(12) + 0
    array([0. , 0. , 0.5])
    """
    given = Configurations(x, "x").planar("a sphere of triangles")
    if (k := given.points.shape[-2]) != 3:
        raise given.error(f"has {k} landmarks, and a triangle has 3")
    a, b = np.moveaxis(as_complex(given.preshapes()), -1, 0)
    w = b * a.conj()
    return np.stack([(abs(a) ** 2 - abs(b) ** 2) / 2, w.real, w.imag], axis=-1)


def triangle_from_sphere(l: Numbers) -> Array:
    """Return the triangle whose shape lies in a direction on Kendall's sphere.

    This inverts `triangle_sphere` (Dryden and Mardia, §10.2.8), and is exact to rounding.

    Parameters
    ----------
    l : array_like, shape (..., 3)
        Directions, of any length but zero.

    Returns
    -------
    ndarray, shape (..., 3, 2)
        Centred triangles of unit size.

    Raises
    ------
    SymgeoError
        If l has another shape, or is zero or not finite.

    Examples
    --------
    >>> from symgeo.shapes import bookstein
    >>> bookstein(triangle_from_sphere([0, 0, 1]))[2].round(4) + 0
    array([0.   , 0.866])
    """
    l = precision.read(l, "l")
    if l.shape[-1:] != (3,) or l.dtype != float:
        raise SymgeoError(f"l must be real and have shape (..., 3), not {l.shape}", argument="l")
    largest = abs(l).max(axis=-1)
    usable = (largest > 0) & (largest < np.inf)
    require(usable, usable.shape, "l must be finite and not zero", argument="l")
    height, real, imaginary = np.moveaxis(l / largest[..., None], -1, 0)
    w = real + 1j * imaginary
    half_angle = np.arctan2(abs(w), height) / 2
    z = np.stack([np.cos(half_angle), np.sin(half_angle) * np.exp(1j * np.angle(w))], axis=-1)
    return centred(upright(as_real(z)))
