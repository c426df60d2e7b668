"""Matching one configuration to another by a rotation, and the distances that are left."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from symgeo._core import EPSILON, Array, Space, linalg, precision, stored_in
from symgeo.errors import SymgeoError, brief, within_memory
from symgeo.manifolds import TIE_WIDTH, RotationModel
from symgeo.shapes.geometry.configurations import (
    Configurations,
    as_complex,
    as_real,
    centred,
    configurations,
    require_alike,
)

TIE = TIE_WIDTH * EPSILON
_ROTATIONS = {m: RotationModel(Space(m, m), np.eye(m)[None]) for m in (2, 3)}


def rotations(z: Array, target: Array) -> tuple[Array, Array]:
    """Return the proper rotations R that bring zR nearest to the target, and which are unique."""
    overlap = z.mT @ target
    m = overlap.shape[-1]
    rotation, unique = _ROTATIONS[m].polar(overlap.reshape(-1, m, m))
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
    """Return the same for a caller's pre-shapes, and raise if the result is not unique."""
    if z.shape[-1] == 2:
        result = turned(z, target)
        unique = linalg.dot(result, target) > TIE
    else:
        rotation, unique = rotations(z, target)
        result = z @ rotation
        if not unique.all():  # A straight configuration can spin about itself unseen.
            straight = np.linalg.svd(result, compute_uv=False)[..., 1] < TIE
            unique = unique | (straight & (linalg.dot(result, target) > TIE))
    given.require(np.asarray(unique), "cannot be aligned: several rotations match equally well")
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
    kept = lengths > 1e-6 * lengths.max(axis=-2, keepdims=True)
    return ((kept & (kept.cumsum(axis=-2) == 1)) / (lengths + 1e-300)).mT @ rows


@within_memory
def shape_distance(a: Any, b: Any, kind: str = "riemannian") -> Any:
    """Return the distance between the shapes of configurations (Dryden and Mardia, §4.1).

    ``"riemannian"`` is the angle ρ ≤ π/2 between the best-aligned pre-shapes, ``"full"`` is sin ρ
    and ``"partial"`` is 2 sin(ρ/2). A mirror image is another shape. a and b have shape
    (..., k, m) and broadcast. The absolute error is about 1e-15, however near the shapes are.

    >>> triangle, mirrored = [[0, 0], [2, 0], [1, 3**0.5]], [[0, 0], [2, 0], [1, -(3**0.5)]]
    >>> [round(shape_distance(triangle, mirrored, kind), 12) for kind in ("riemannian", "full")]
    [1.570796326795, 1.0]
    """
    if not isinstance(kind, str) or kind not in ("riemannian", "full", "partial"):
        raise SymgeoError(f"kind must be 'riemannian', 'full' or 'partial', not {brief(kind)}")
    a, b = configurations(a, "a"), configurations(b, "b")
    require_alike(a, b)
    rho = angles(a.preshapes(), b.preshapes())
    distances = {"riemannian": rho, "full": np.sin(rho), "partial": 2 * np.sin(rho / 2)}
    return precision.as_result(np.asarray(distances[kind]))


@within_memory
def size_and_shape_distance(a: Any, b: Any) -> Any:
    """Return d_S, the least ‖a − b‖ over translations and rotations (Dryden and Mardia, (5.5)).

    d_S² = S₁² + S₂² − 2S₁S₂ cos ρ is evaluated as (S₁ − S₂)² + 4S₁S₂ sin²(ρ/2), so the error is
    about 1e-15 times the size. a and b have shape (..., k, m) and broadcast.

    >>> square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    >>> round(size_and_shape_distance(square, 3 * square) ** 2, 12)
    8.0
    """
    a, b = configurations(a, "a", sized=True), configurations(b, "b", sized=True)
    require_alike(a, b)
    (z, s), (w, t) = a.factors(), b.factors()
    across = 2 * np.sqrt(s) * np.sqrt(t) * np.sin(angles(z, w) / 2)
    return precision.as_result(np.asarray(np.hypot(s - t, across)))


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class ProcrustesFit:
    """The match ``fitted = scale * x @ rotation + translation`` of x to a target."""

    fitted: Array
    scale: Any
    rotation: Array
    """Proper, of shape (..., m, m). It acts on rows."""
    translation: Array
    residual: Any
    """‖fitted − target‖."""


@within_memory
def procrustes_fit(x: Any, target: Any, *, scale: bool = True) -> ProcrustesFit:
    """Return the least-squares match of x to a target (Dryden and Mardia, §7.2).

    It translates, rotates and, unless ``scale=False``, scales; it never reflects. The rotation is
    the projection of xᵀ·target on SO(m), good to 1e-12, and a tie raises. The arguments have shape
    (..., k, m) and broadcast.

    >>> fit = procrustes_fit([[0, 0], [1, 0], [0, 1]], [[5, 5], [5, 7], [3, 5]])
    >>> round(fit.scale, 12), (fit.rotation.round(12) + 0).tolist(), fit.translation.round(12)
    (2.0, [[0.0, 1.0], [-1.0, 0.0]], array([5., 5.]))
    """
    x = configurations(x, "x", sized=not scale)
    target = configurations(target, "target", sized=not scale)
    require_alike(x, target)
    (z, s), (w, t) = x.factors(), target.factors()
    rotation, unique = rotations(z, w)
    x.require(np.asarray(unique), "has no one best rotation: several match the target equally well")
    z = z @ rotation
    size = np.asarray(t * linalg.dot(z, w) if scale else s + 0 * t)
    origin, goal = (each.points.mean(axis=-2, keepdims=True) for each in (x, target))
    with np.errstate(over="ignore", invalid="ignore"):
        factor = np.asarray(size / s)
        translation = (goal - linalg.times(factor, origin @ rotation))[..., 0, :]
    x.require(np.isfinite(translation).all(axis=-1), "differs too much in size from the target")
    unit = np.maximum(size, t)
    residual = unit * linalg.norm(linalg.times(size / unit, z) - linalg.times(t / unit, w))
    return ProcrustesFit(
        goal + linalg.times(size, centred(z)),
        precision.as_result(factor),
        rotation,
        translation,
        precision.as_result(np.asarray(residual)),
    )
