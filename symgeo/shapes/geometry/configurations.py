"""A caller's landmark coordinates: their checks, and their factors of size and pre-shape."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np

from symgeo._core import Array, Numbers, Real, broadcast_batches, linalg, precision
from symgeo.errors import SymgeoError, require
from symgeo.shapes.geometry.preshapes import as_complex, as_real, centred, helmertize
from symgeo.shapes.landmarks import Landmarks, MixedUnits

Coordinates: TypeAlias = Numbers | Landmarks
"""Configurations as callers give them: an array of shape (..., k, m), or a file's specimens."""

LARGEST = 1e300
"""Differences and sums of coordinates up to this size do not overflow."""
_SQUARABLE = 1e140
"""Sizes up to this, and down to its reciprocal, have squares that keep all their digits."""


class Configurations:
    """A caller's coordinates, whose shape is checked, and what is needed to blame one of them.

    ``axes`` are the batch axes that they may have: any, ``"..., n"``, ``"n"`` or none. ``sized``
    says that their sizes will be compared. Messages call them by their file, or else by ``name``
    or ``argument``.
    """

    def __init__(
        self, x: Coordinates, argument: str, axes: str = "...", sized: bool = False, name: str = ""
    ) -> None:
        self.argument, self.name = argument, name or argument
        self.landmarks, notes = None, ""
        if isinstance(x, Landmarks):
            notes = "".join(f"; {note}" for note in x.notes)
            self.landmarks, self.name, x = x, x.source, x.coordinates
        if sized and isinstance(x, MixedUnits):
            raise SymgeoError(
                f"only some specimens of {self.name} have a scale, so their sizes cannot be "
                "compared; add the missing SCALE= lines, or take data[data.scaled]",
                argument=argument,
            )
        self.points = points = precision.read_with_gaps(x, argument)
        if points.dtype != float:
            raise self.error("must be real, with a last axis for x and y")
        least = 2 + axes.endswith("n")
        fits = points.ndim >= least if axes.startswith("...") else points.ndim == least
        if not fits or points.shape[-1] not in (2, 3):
            wanted = f"({axes}, k, m)" if axes else "(k, m)"
            raise self.error(f"must have shape {wanted} with m = 2 or 3, not {points.shape}")
        if (k := points.shape[-2]) < 3:
            raise self.error(f"has {k} landmarks, and a shape needs at least 3{notes}")
        if least == 3 and not points.shape[-3]:
            raise self.error("has no specimens")

    def error(self, cause: str) -> SymgeoError:
        """Return an error about the whole argument. The cause follows its name."""
        return SymgeoError(f"{self.name} {cause}", argument=self.argument)

    def planar(self, method: str, k: int | None = None) -> Self:
        """Return these, or raise if they are in space or lack the k landmarks of a model."""
        if self.points.shape[-1] != 2:
            raise self.error(f"is 3-D, and only planar (2-D) landmarks have {method}")
        if k not in (None, own := self.points.shape[-2]):
            raise self.error(f"has {own} landmarks, and the model has {k}")
        return self

    def require(
        self, good: Any, cause: str | Callable[[int], str], kind: type[SymgeoError] = SymgeoError
    ) -> None:
        """Raise for the first configuration that is not good. The cause follows its name."""
        say = (lambda _: cause) if isinstance(cause, str) else cause
        if self.landmarks is not None and good.shape == (len(self.landmarks),) and not good.all():
            first = int(good.argmin())
            raise kind(f"{self.landmarks.place(first)} {say(first)}", argument=self.argument)
        require(good, good.shape, lambda i: f"{self.name} {say(i)}", kind, self.argument)

    def require_finite(self) -> None:
        """Raise for a missing landmark, an infinity, or a number too large to subtract."""
        known = ~np.isnan(self.points).any(axis=-1)
        gaps = ~known.reshape(-1, known.shape[-1])
        self.require(known.all(axis=-1), lambda i: f"lacks landmark {gaps[i].argmax() + 1} (NaN)")
        moderate = (abs(self.points) <= LARGEST).all(axis=(-2, -1))
        self.require(moderate, f"has a coordinate that is infinite or past the limit of {LARGEST}")

    def factors(self) -> tuple[Array, Array]:
        """Return the pre-shapes and the centroid sizes."""
        with np.errstate(all="ignore"):
            z = helmertize(self.points)
            size, scale = np.asarray(linalg.norm(z)), 1.0
        if not ((size > 1 / _SQUARABLE) & (size < _SQUARABLE)).all():
            self.require_finite()
            offsets = self.points - self.points[..., :1, :]
            scale = abs(offsets).max(axis=(-2, -1))
            self.require(np.asarray(scale) > 0, "has no shape: all its landmarks coincide")
            z = helmertize(offsets / np.expand_dims(scale, (-2, -1)))
            size = np.asarray(linalg.norm(z))
        z *= (1 / size)[..., None, None]
        return z, size * scale

    def preshapes(self) -> Array:
        """Return the pre-shapes."""
        return self.factors()[0]


def require_alike(*given: Configurations, broadcast: bool = True) -> None:
    """Raise unless configurations have the same landmarks, and batch axes that broadcast."""
    shapes = [each.points.shape for each in given]
    names = " and ".join(each.name for each in given)
    if len({shape[-2:] for shape in shapes}) > 1:
        raise SymgeoError(f"{names} differ in their landmarks or dimension: shapes {shapes}")
    if broadcast:
        broadcast_batches([shape[:-2] for shape in shapes], shapes[0][-2] * shapes[0][-1])


def preshape(x: Coordinates) -> Array:
    """Return the pre-shape Hx/‖Hx‖, free of location and size (Dryden and Mardia, §10.2.1).

    H is the Helmert sub-matrix. The result is exact to rounding at any scale and distance from the
    origin.

    Parameters
    ----------
    x : array_like or Landmarks, shape (..., k, m)
        Configurations of k ≥ 3 landmarks in m = 2 or 3 dimensions.

    Returns
    -------
    ndarray
        In the plane it is complex, of shape (..., k − 1), ready for the complex distributions. In
        space it is real, of shape (..., k − 1, 3).

    Raises
    ------
    SymgeoError
        If a landmark is missing or not finite, or all of a configuration's coincide.

    Examples
    --------
    >>> preshape([[0, 0], [2, 0], [1, 3**0.5]]).round(4)
    array([0.7071+0.j    , 0.    +0.7071j])
    """
    z = Configurations(x, "x").preshapes()
    return as_complex(z) if z.shape[-1] == 2 else z


def icon(z: Numbers) -> Array:
    """Return the centred planar configuration Hᵀz that has the Helmertized coordinates z.

    H is the Helmert sub-matrix (Dryden and Mardia, (2.10)). The result is exact to rounding.

    Parameters
    ----------
    z : array_like, shape (..., k − 1)
        Complex vectors, such as planar pre-shapes, with k ≥ 3.

    Returns
    -------
    ndarray, shape (..., k, 2)
        The landmarks, whose centroid size is ‖z‖.

    Raises
    ------
    SymgeoError
        If z has fewer than two entries, or one that is not finite.

    Examples
    --------
    >>> from symgeo.shapes import preshape
    >>> icon(preshape([[0, 0], [2, 0], [1, 3**0.5]])).round(4) + 0
    array([[-0.5   , -0.2887],
           [ 0.5   , -0.2887],
           [ 0.    ,  0.5774]])
    """
    z = precision.read(z, "z")
    if not z.ndim or z.shape[-1] < 2:
        raise SymgeoError(f"z must have shape (..., k − 1) with k ≥ 3, not {z.shape}", argument="z")
    moderate = (abs(z) <= LARGEST).all(axis=-1)
    require(moderate, moderate.shape, "z holds NaN, infinity or a huge number", argument="z")
    return centred(as_real(z))


def centroid_size(x: Coordinates) -> Real:
    """Return ‖Hx‖, the root of the summed squared distances of the landmarks from their centroid.

    It is Definition 2.2 of Dryden and Mardia, and is exact to rounding.

    Parameters
    ----------
    x : array_like or Landmarks, shape (..., k, m)
        Configurations of k ≥ 3 landmarks in m = 2 or 3 dimensions.

    Returns
    -------
    float or ndarray, shape (...)
        The sizes, in the units of x.

    Raises
    ------
    SymgeoError
        If a landmark is missing or not finite, or all of a configuration's coincide; or if only
        some specimens of a file have a scale.

    Examples
    --------
    >>> round(centroid_size([[0, 0], [2, 0], [2, 2], [0, 2]]) ** 2, 12)
    8.0
    """
    return precision.as_result(np.asarray(Configurations(x, "x", sized=True).factors()[1]))
