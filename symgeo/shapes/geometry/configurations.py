"""Landmark coordinates, checked and freed of location and size.

Inside the package a batch of pre-shapes is real, of shape (..., k − 1, m), in two dimensions as
in three. `as_complex` views a planar one as the book's complex vectors.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from symgeo._core import Array, broadcast_batches, linalg, precision
from symgeo.errors import SymgeoError, require, whole_number, within_memory
from symgeo.shapes.landmarks import Landmarks, MixedUnits

LARGEST = 1e300
_DENSE = 64
"""Up to this many landmarks, a product with the Helmert matrix is faster than running sums."""


class Configurations(NamedTuple):
    """A caller's coordinates, of shape (..., k, m), and what is needed to blame one of them."""

    points: Array
    name: str
    landmarks: Landmarks | None

    def require(self, good: Any, cause: str | Callable[[int], str]) -> None:
        """Raise for the first configuration that is not good. The cause follows its name."""
        say = (lambda _: cause) if isinstance(cause, str) else cause
        if self.landmarks is not None and good.shape == (len(self.landmarks),) and not good.all():
            first = int(good.argmin())
            raise SymgeoError(f"{self.landmarks.place(first)} {say(first)}")
        require(good, good.shape, lambda i: f"{self.name} {say(i)}")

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
            size, unit = np.asarray(linalg.norm(z)), 1.0
        if not ((size > 1e-140) & (size < 1e140)).all():
            self.require_finite()
            unit = abs(self.points - self.points[..., :1, :]).max(axis=(-2, -1))
            self.require(np.asarray(unit) > 0, "has no shape: all its landmarks coincide")
            z = helmertize((self.points - self.points[..., :1, :]) / np.expand_dims(unit, (-2, -1)))
            size = np.asarray(linalg.norm(z))
        z *= (1 / size)[..., None, None]
        return z, size * unit

    def preshapes(self) -> Array:
        """Return the pre-shapes."""
        return self.factors()[0]


def configurations(
    x: Any, name: str, *, planar: str = "", sized: bool = False, axes: str = "..."
) -> Configurations:
    """Check the shape of a caller's coordinates.

    ``planar`` names a method that needs two dimensions, and ``sized`` says that sizes will be
    compared. ``axes`` are the batch axes: any, ``"..., n"``, ``"n"`` or none.
    """
    landmarks = x if isinstance(x, Landmarks) else None
    if landmarks is not None:
        x, name = landmarks.coordinates, landmarks.source
    if sized and isinstance(x, MixedUnits):
        raise SymgeoError(
            f"only some specimens of {name} have a scale, so their sizes cannot be compared; "
            "add the missing SCALE= lines, or take data[data.scaled]"
        )
    points = precision.read_with_gaps(x, name)
    if points.dtype != float:
        raise SymgeoError(f"{name} must be real, with a last axis for x and y")
    least = 2 + axes.endswith("n")
    fits = points.ndim >= least if axes.startswith("...") else points.ndim == least
    if not fits or points.shape[-1] not in (2, 3):
        wanted = f"({axes}, k, m)" if axes else "(k, m)"
        raise SymgeoError(f"{name} must have shape {wanted} with m = 2 or 3, not {points.shape}")
    if points.shape[-2] < 3:
        notes = "".join(f"; {note}" for note in landmarks.notes) if landmarks is not None else ""
        raise SymgeoError(
            f"{name} has {points.shape[-2]} landmarks, and a shape needs at least 3{notes}"
        )
    if planar and points.shape[-1] != 2:
        raise SymgeoError(f"{name} is 3-D, and only planar (2-D) landmarks have {planar}")
    if least == 3 and not points.shape[-3]:
        raise SymgeoError(f"{name} has no specimens")
    return Configurations(points, name, landmarks)


def require_alike(*given: Configurations, broadcast: bool = True) -> None:
    """Raise unless configurations have the same landmarks, and batch axes that broadcast."""
    shapes = [each.points.shape for each in given]
    names = " and ".join(each.name for each in given)
    if len({shape[-2:] for shape in shapes}) > 1:
        raise SymgeoError(f"{names} differ in their landmarks or dimension: shapes {shapes}")
    if broadcast:
        broadcast_batches([shape[:-2] for shape in shapes], shapes[0][-2] * shapes[0][-1])


def as_complex(x: Array) -> Array:
    """View planar points, of shape (..., k, 2), as complex vectors."""
    return np.ascontiguousarray(x).view(complex)[..., 0]


def as_real(z: Array) -> Array:
    """Undo `as_complex`."""
    return np.ascontiguousarray(z, dtype=complex)[..., None].view(float)


def freedom(z: Array) -> int:
    """Return the dimension of the shape space of these pre-shapes: 2k − 4, or 3k − 7."""
    p, m = z.shape[-2:]
    return p * m - 1 - m * (m - 1) // 2


def helmertize(x: Array) -> Array:
    """Return Hx. The first landmark is subtracted first, so a distant origin costs no digits."""
    k, m = x.shape[-2:]
    flat = x.reshape(-1, k * m)
    if k <= _DENSE:
        offsets = flat[:, m:] - np.tile(flat[:, :m], k - 1)
        return (offsets @ _rows(k, m)).reshape(*x.shape[:-2], k - 1, m)
    offsets, j = x[..., 1:, :] - x[..., :1, :], np.arange(1.0, k)[:, None]
    return ((j + 1) * offsets - offsets.cumsum(axis=-2)) / np.sqrt(j * (j + 1))


@cache
def _rows(k: int, m: int) -> Array:
    return np.kron(helmert(k)[:, 1:].T, np.eye(m))


def centred(z: Array) -> Array:
    """Return Hᵀz, the centred configuration with these Helmertized coordinates."""
    j = np.arange(1.0, z.shape[-2] + 1)[:, None]
    terms = z / np.sqrt(j * (j + 1))
    x = np.zeros((*z.shape[:-2], len(j) + 1, z.shape[-1]))
    x[..., 1:, :] = j * terms
    x[..., :-1, :] -= terms[..., ::-1, :].cumsum(axis=-2)[..., ::-1, :]
    return x


@within_memory
def helmert(k: int) -> Array:
    """Return the (k − 1) × k Helmert sub-matrix H, whose orthonormal rows are orthogonal to 1.

    Row j has j entries −1/√(j(j+1)), then j/√(j(j+1)), then zeros (Dryden and Mardia, (2.10)).

    >>> helmert(3).round(4).tolist()
    [[-0.7071, 0.7071, 0.0], [-0.4082, -0.4082, 0.8165]]
    """
    return centred(np.eye(whole_number(k, "k", 10_000, least=2) - 1)).T + 0.0


def preshape(x: Any) -> Array:
    """Return the pre-shape Hx/‖Hx‖, free of location and size (Dryden and Mardia, §10.2.1).

    For planar x of shape (..., k, 2) it is complex, of shape (..., k − 1), ready for the complex
    distributions. For (..., k, 3) it is real, of shape (..., k − 1, 3). It is exact to rounding at
    any scale and distance from the origin. The landmarks must not all coincide.

    >>> preshape([[0, 0], [2, 0], [1, 3**0.5]]).round(4)
    array([0.7071+0.j    , 0.    +0.7071j])
    """
    z = configurations(x, "x").preshapes()
    return as_complex(z) if z.shape[-1] == 2 else z


def icon(z: Any) -> Array:
    """Return the centred planar configuration Hᵀz. z has shape (..., k − 1), and Hᵀz (..., k, 2).

    >>> icon(preshape([[0, 0], [2, 0], [1, 3**0.5]])).round(4) + 0
    array([[-0.5   , -0.2887],
           [ 0.5   , -0.2887],
           [ 0.    ,  0.5774]])
    """
    z = precision.read(z, "z")
    if not z.ndim or z.shape[-1] < 2:
        raise SymgeoError(f"z must have shape (..., k − 1) with k ≥ 3, not {z.shape}")
    require(
        (abs(z) <= LARGEST).all(axis=-1), z.shape[:-1], "z holds NaN, infinity or a huge number"
    )
    return centred(as_real(z))


def centroid_size(x: Any) -> Any:
    """Return ‖Hx‖, the root of the summed squared distances of the landmarks from their centroid.

    x has shape (..., k, m). It is exact to rounding (Dryden and Mardia, Definition 2.2). A file in
    which only some specimens have a scale is refused.

    >>> round(centroid_size([[0, 0], [2, 0], [2, 2], [0, 2]]) ** 2, 12)
    8.0
    """
    return precision.as_result(np.asarray(configurations(x, "x", sized=True).factors()[1]))
