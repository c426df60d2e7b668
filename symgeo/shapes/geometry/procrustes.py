"""Matching one configuration to another by a rotation, and the distances that are left."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from symgeo._core import EPSILON, Array, Real, linalg, one_of, precision, stored_in
from symgeo.errors import NotUnique, within_memory
from symgeo.manifolds import nearest_rotations
from symgeo.shapes.geometry.configurations import Configurations, Coordinates, require_alike
from symgeo.shapes.geometry.preshapes import as_complex, as_real, centred

TIE = 32 * EPSILON
"""A sine or a cosine between pre-shapes that is below this may be only rounding."""
_NEGLIGIBLE = 1e-6
"""A row that is so short beside the longest has too uncertain a direction to set an axis."""


def rotations(z: Array, target: Array) -> tuple[Array, Array]:
    """Return the proper rotations R that bring zR nearest to the target, and which are unique."""
    overlap = z.mT @ target
    m = overlap.shape[-1]
    rotation, unique = nearest_rotations(overlap.reshape(-1, m, m))
    rotation = rotation.reshape(overlap.shape)
    return rotation, unique.reshape(overlap.shape[:-2]) & (linalg.dot(rotation, overlap) > TIE)


def turned(z: Array, target: Array) -> Array:
    """Return z rotated to lie nearest to the target. Among equally near rotations, any will do."""
    if z.shape[-1] == 3:
        return z @ rotations(z, target)[0]
    z = as_complex(z)
    overlap = np.vecdot(z, as_complex(target))
    return as_real(z * precision.ratio(overlap, abs(overlap), limit=1)[..., None])


def aligned(given: Configurations, z: Array, target: Array) -> Array:
    """Return a caller's pre-shapes rotated onto the target, or raise if rotations tie."""
    if z.shape[-1] == 2:
        result = turned(z, target)
        unique = linalg.dot(result, target) > TIE
    else:
        rotation, unique = rotations(z, target)
        result = z @ rotation
        if not unique.all():  # A straight configuration can spin about itself unseen.
            straight = np.linalg.svd(result, compute_uv=False)[..., 1] < TIE
            unique = unique | (straight & (linalg.dot(result, target) > TIE))
    given.require(unique, "cannot be aligned: several rotations match equally well", NotUnique)
    return result


def angles(z: Array, target: Array) -> Array:
    """Return the Riemannian distance between pre-shapes, from the chord and not the cosine."""
    return np.minimum(2 * np.arcsin(linalg.norm(turned(z, target) - target) / 2), np.pi / 2)


def upright(z: Array) -> Array:
    """Rotate pre-shapes to the one position that results are given in.

    The first landmark that is apart from landmark 1 lies along +x from it. In space, the first that
    is off that line lies in the xy-plane, towards +y.
    """
    along = _first_direction(z)
    if z.shape[-1] == 2:
        return as_real(as_complex(z) * as_complex(along).conj())
    # If z is straight, the normal is rounding noise, and any completion of the frame will do.
    normal = _first_direction(np.cross(along, z))
    frame = np.concatenate([along, normal - (normal @ along.mT) * along], axis=-2)
    return z @ rotations(frame, np.eye(3)[::2])[0]


def _first_direction(rows: Array) -> Array:
    """Return the direction of the first row that is not negligible, as a matrix of one row."""
    lengths = np.sqrt(np.vecdot(rows, rows))[..., None]
    kept = lengths > _NEGLIGIBLE * lengths.max(axis=-2, keepdims=True)
    return ((kept & (kept.cumsum(axis=-2) == 1)) / (lengths + 1e-300)).mT @ rows


@within_memory
def shape_distance(
    a: Coordinates, b: Coordinates, kind: Literal["riemannian", "full", "partial"] = "riemannian"
) -> Real:
    """Return the distance between the shapes of configurations (Dryden and Mardia, §4.1).

    A mirror image is another shape. The absolute error is about 1e-15, however near the shapes are.

    Parameters
    ----------
    a, b : array_like or Landmarks, shape (..., k, m)
        Configurations of the same landmarks. Their batch axes broadcast.
    kind : {"riemannian", "full", "partial"}
        The angle ρ ≤ π/2 between the best-aligned pre-shapes, the full Procrustes distance sin ρ,
        or the partial one, 2 sin(ρ/2).

    Returns
    -------
    float or ndarray, shape (...)
        The distances.

    Raises
    ------
    SymgeoError
        If a landmark is missing or not finite, or all of a configuration's coincide; or if a and b
        differ in k or m.

    Examples
    --------
    >>> triangle, mirrored = [[0, 0], [2, 0], [1, 3**0.5]], [[0, 0], [2, 0], [1, -(3**0.5)]]
    >>> [round(shape_distance(triangle, mirrored, kind), 12) for kind in ("riemannian", "full")]
    [1.570796326795, 1.0]
    """
    given = Configurations(a, "a"), Configurations(b, "b")
    require_alike(*given)
    rho = angles(*(each.preshapes() for each in given))
    distances = {"riemannian": rho, "full": np.sin(rho), "partial": 2 * np.sin(rho / 2)}
    return precision.as_result(np.asarray(distances[one_of(kind, "kind", distances)]))


@within_memory
def size_and_shape_distance(a: Coordinates, b: Coordinates) -> Real:
    """Return d_S, the least ‖a − b‖ over translations and rotations (Dryden and Mardia, (5.5)).

    With centroid sizes S and the shape distance ρ, d_S² = S₁² + S₂² − 2S₁S₂ cos ρ. It is evaluated
    as (S₁ − S₂)² + 4S₁S₂ sin²(ρ/2), so the error is about 1e-15 times the size.

    Parameters
    ----------
    a, b : array_like or Landmarks, shape (..., k, m)
        Configurations of the same landmarks. Their batch axes broadcast.

    Returns
    -------
    float or ndarray, shape (...)
        The distances, in the units of the coordinates.

    Raises
    ------
    SymgeoError
        If a landmark is missing or not finite, or all of a configuration's coincide; or if a and b
        differ in k or m, or only some specimens of a file have a scale.

    Examples
    --------
    >>> square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    >>> round(size_and_shape_distance(square, 3 * square) ** 2, 12)
    8.0
    """
    given = Configurations(a, "a", sized=True), Configurations(b, "b", sized=True)
    require_alike(*given)
    return precision.as_result(sized_distances(*given[0].factors(), *given[1].factors()))


def sized_distances(z: Array, s: Array, w: Array, t: Array) -> Array:
    """Return d_S between pre-shapes z of sizes s and pre-shapes w of sizes t."""
    across = 2 * np.sqrt(s) * np.sqrt(t) * np.sin(angles(z, w) / 2)
    return np.asarray(np.hypot(s - t, across))


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class ProcrustesFit:
    """The match ``fitted = scale * x @ rotation + translation`` of x to a target.

    `procrustes_fit` returns it.

    Attributes
    ----------
    fitted : ndarray, shape (..., k, m)
        x after the match.
    scale : float or ndarray, shape (...)
        The factor, which is positive.
    rotation : ndarray, shape (..., m, m)
        A proper rotation, which acts on rows.
    translation : ndarray, shape (..., m)
        The shift that follows them.
    residual : float or ndarray, shape (...)
        ‖fitted − target‖.
    """

    fitted: Array
    scale: float | Array
    rotation: Array
    translation: Array
    residual: float | Array


@within_memory
def procrustes_fit(x: Coordinates, target: Coordinates, *, scale: bool = True) -> ProcrustesFit:
    """Return the least-squares match of x to a target (Dryden and Mardia, §7.2).

    It translates, rotates and scales, and never reflects. The rotation is the projection on SO(m)
    of xᵀ·target, once both are centred. It is good to 1e-12.

    Parameters
    ----------
    x, target : array_like or Landmarks, shape (..., k, m)
        Configurations of the same landmarks. Their batch axes broadcast.
    scale : bool
        Whether x may change its size.

    Returns
    -------
    ProcrustesFit
        The matched configurations, and the transformation that gives them.

    Raises
    ------
    NotUnique
        If several rotations match equally well.
    SymgeoError
        If a landmark is missing or not finite, or all of a configuration's coincide; or if x and
        the target differ in k or m.

    Examples
    --------
    >>> fit = procrustes_fit([[0, 0], [1, 0], [0, 1]], [[5, 5], [5, 7], [3, 5]])
    >>> round(fit.scale, 12), (fit.rotation.round(12) + 0).tolist(), fit.translation.round(12)
    (2.0, [[0.0, 1.0], [-1.0, 0.0]], array([5., 5.]))
    """
    moving = Configurations(x, "x", sized=not scale)
    fixed = Configurations(target, "target", sized=not scale)
    require_alike(moving, fixed)
    (z, s), (w, t) = moving.factors(), fixed.factors()
    rotation, unique = rotations(z, w)
    moving.require(
        unique, "has no one best rotation: several match the target equally well", NotUnique
    )
    z = z @ rotation
    size = np.asarray(t * linalg.dot(z, w) if scale else s + 0 * t)
    origin, goal = (each.points.mean(axis=-2, keepdims=True) for each in (moving, fixed))
    with np.errstate(over="ignore", invalid="ignore"):
        factor = np.asarray(size / s)
        translation = (goal - linalg.times(factor, origin @ rotation))[..., 0, :]
    moving.require(
        np.isfinite(translation).all(axis=-1), "differs too much in size from the target"
    )
    unit = np.maximum(size, t)  # In this unit the squares cannot overflow.
    residual = unit * linalg.norm(linalg.times(size / unit, z) - linalg.times(t / unit, w))
    return ProcrustesFit(
        goal + linalg.times(size, centred(z)),
        precision.as_result(factor),
        rotation,
        translation,
        precision.as_result(np.asarray(residual)),
    )
