"""The tangent space at the mean shape: coordinates, principal components, and the mean's error."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from symgeo._core import Array, linalg, precision, stored_in
from symgeo.errors import SymgeoError, brief, whole_number, within_memory
from symgeo.shapes.geometry.configurations import (
    Configurations,
    centred,
    configurations,
    freedom,
    require_alike,
)
from symgeo.shapes.geometry.mean import unique_mean
from symgeo.shapes.geometry.procrustes import TIE, aligned, shape_distance


def tangents(fitted: Array, pole: Array) -> Array:
    """Return the parts of aligned pre-shapes that are orthogonal to the pole."""
    offsets = fitted - pole
    return offsets - linalg.times(linalg.dot(offsets, pole), pole)


def principal(v: Array, most: int) -> tuple[Array, Array, Array]:
    """Return the SVD of vectors, a row each, without the directions that hold only rounding."""
    rows = v.reshape(len(v), -1)
    tall = len(rows) > 2 * rows.shape[1]
    _, s, vh = np.linalg.svd(np.linalg.qr(rows, mode="r") if tall else rows, full_matrices=False)
    rank = min(most, np.count_nonzero(s > TIE * rows.size**0.5))
    return rows @ (vh[:rank].T / s[:rank]), s[:rank], vh[:rank]


def _registered(given: Configurations) -> tuple[Array, Array]:
    """Return a sample's pre-shapes aligned to their mean, and the mean."""
    z = given.preshapes()
    mean = unique_mean(z, given.name)
    return aligned(given, z, mean), mean


@within_memory
def tangent_coordinates(x: Any, pole: Any = None, kind: str = "partial") -> Array:
    """Return the shapes of x as displacements of the landmarks of a pole, by default their mean.

    ``"partial"`` gives v = zR − cos ρ·μ, of length sin ρ, with z and μ centred and of unit size
    (Dryden and Mardia, §4.4). ``"log"`` stretches v to length ρ, which inverts the exponential map.
    x has shape (..., k, m), or (n, k, m) with no pole, and the result has the same. The absolute
    error is about 1e-15 in the plane and 1e-12 in space.

    >>> a, b = [[0, 0], [2, 0], [1, 1]], [[0, 0], [2, 0], [1, 2]]
    >>> v = tangent_coordinates(a, b, "log")
    >>> bool(np.isclose(np.linalg.norm(v), shape_distance(a, b)))
    True
    """
    if not isinstance(kind, str) or kind not in ("partial", "log"):
        raise SymgeoError(f"kind must be 'partial' or 'log', not {brief(kind)}")
    if pole is None:
        fitted, pole = _registered(configurations(x, "x", axes="n"))
    else:
        x, pole = configurations(x, "x"), configurations(pole, "pole")
        require_alike(x, pole)
        pole = pole.preshapes()
        fitted = aligned(x, x.preshapes(), pole)
    v = tangents(fitted, pole)
    if kind == "log":
        rho = np.arctan2(linalg.norm(v), linalg.dot(fitted, pole))
        v = linalg.times(1 / np.sinc(rho / np.pi), v)
    return centred(v)


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class ShapePCA:
    """The principal components of a sample's shapes, the largest first."""

    mean: Array
    """The full Procrustes mean, of shape (k, m)."""
    aligned: Array
    """The specimens, centred, of unit size and rotated onto the mean, of shape (n, k, m)."""
    modes: Array
    """Orthonormal displacements of the landmarks, of shape (r, k, m). The largest entry is > 0."""
    deviations: Array
    """The standard deviation along each mode."""
    scores: Array
    """The centred coordinates of the specimens along the modes, of shape (n, r)."""

    @property
    def explained(self) -> Array:
        """Each mode's share of the variance."""
        return self.deviations**2 / (self.deviations**2).sum()

    def shape(self, mode: int, deviations: Any) -> Array:
        """Return the configurations some standard deviations from the mean, along a mode from 0."""
        mode = whole_number(mode, "mode", len(self.modes) - 1, least=0)
        sine = precision.read(deviations, "deviations") * self.deviations[mode]
        if sine.dtype != float or not (abs(sine) <= 1).all():
            raise SymgeoError(
                f"deviations must be real and within ±{1 / self.deviations[mode]:.4g}"
            )
        cosine = np.sqrt(1 - sine**2)
        return np.multiply.outer(cosine, self.mean) + np.multiply.outer(sine, self.modes[mode])


@within_memory
def shape_pca(x: Any) -> ShapePCA:
    """Return the principal components of the partial tangent coordinates (Dryden and Mardia, §7.7).

    x has shape (n, k, m). There are at most n − 1 modes, and at most 2k − 4 or 3k − 7; those that
    hold only rounding are left out. They come from an SVD, so each deviation is good to 1e-15.

    >>> heights = [[[0, 0], [2, 0], [1, h]] for h in (1.0, 1.1, 1.3)]
    >>> pca = shape_pca(heights)
    >>> pca.modes.shape, pca.explained
    ((1, 3, 2), array([1.]))
    """
    fitted, mean = _registered(configurations(x, "x", axes="n"))
    v = tangents(fitted, mean)
    u, s, vh = principal(v - v.mean(axis=0), freedom(mean))
    modes = centred(vh.reshape(-1, *mean.shape))
    flat = modes.reshape(len(s), modes.shape[1] * modes.shape[2])
    # Entries that are equal by symmetry must not leave the sign to rounding.
    signs = np.sign(flat[np.arange(len(s)), abs(flat).round(9).argmax(axis=1)])
    deviations = s / max(len(v) - 1, 1) ** 0.5
    return ShapePCA(
        centred(mean), centred(fitted), linalg.times(signs, modes), deviations, u * (s * signs)
    )


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class ConfidenceRegion:
    """The shapes within a Riemannian distance of a sample's mean."""

    mean: Array
    radius: float
    """In radians. It is π/2, and the region is all of shape space, if the data say too little."""
    level: float

    @classmethod
    def of_variance(
        cls, mean: Array, variance: float, effective: float, n: float, level: float
    ) -> ConfidenceRegion:
        """Return the region for an estimate of E sin²ρ(mean, truth) in so many dimensions."""
        from scipy.special import fdtri

        if not isinstance(level, float | np.floating) or not 0 < level < 1:
            raise SymgeoError(f"level must be a number between 0 and 1, not {brief(level)}")
        square = variance * fdtri(effective, (n - 1) * effective, level)
        return cls(mean, float(np.arcsin(min(square, 1) ** 0.5)), float(level))

    def contains(self, x: Any) -> Any:
        """Say whether the shapes of x, of shape (..., k, m), lie in the region."""
        return shape_distance(x, self.mean) <= self.radius


@within_memory
def confidence_region(x: Any, level: float = 0.95) -> ConfidenceRegion:
    """Return a confidence region for the mean shape that assumes no model.

    It is sin²ρ ≤ tr V·F(level; ν, (n − 1)ν), where V is the sandwich covariance of the Procrustes
    mean and ν = (tr V)²/tr V², with the correction of Huynh and Feldt (1976). Under isotropy and
    high concentration this is the region from (10.14) of Dryden and Mardia. x has shape (n, k, m)
    with n ≥ 3. The level is approximate: 0.95 covers about 94% at n = 20.

    >>> square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    >>> sample = square + 0.05 * np.random.default_rng(0).normal(size=(40, 4, 2))
    >>> confidence_region(sample).contains([square, square * [1, 1.2]])
    array([ True, False])
    """
    given = configurations(x, "x", axes="n")
    if (n := len(given.points)) < 3:
        raise SymgeoError(f"a confidence region needs 3 specimens, and {given.name} has {n}")
    return sandwich_region(*_registered(given), level)


def sandwich_region(fitted: Array, mean: Array, level: float) -> ConfidenceRegion:
    """Return the region of `confidence_region`, for pre-shapes that are aligned to their mean."""
    n = len(fitted)
    squares = np.linalg.svd(influences(fitted, mean), compute_uv=False) ** 2
    effective = 1.0
    if n > 2 and squares.sum() > TIE**2:
        plain = squares.sum() ** 2 / (squares**2).sum()
        effective = min((n * plain - 2) / max(n - 1 - plain, 1e-9), freedom(mean))
    variance = squares.sum() * n / (n - 1)
    return ConfidenceRegion.of_variance(centred(mean), variance, effective, n, level)


def influences(fitted: Array, mean: Array) -> Array:
    """Return how fast each aligned specimen's weight moves the mean, in an orthonormal basis.

    That is B⁻¹·cos ρ·v, where v is its tangent vector and B is the Hessian of ½ Σ sin²ρ. B is
    Σ cos²ρ·I less the squares of each specimen and of its spins, by which it follows μ.
    """
    n, _, m = fitted.shape
    units = np.eye(m)
    skew = np.array([np.outer(a, b) - np.outer(b, a) for a, b in combinations(units, 2)])
    cosines = linalg.dot(fitted, mean)
    pulls = linalg.times(cosines, tangents(fitted, mean)).reshape(n, -1)
    spins = (fitted[:, None] @ skew).reshape(n, len(skew), -1)
    vertical = (mean @ skew).reshape(len(skew), -1)
    stiffness, axes = np.linalg.eigh(spins @ vertical.T)
    ease = np.sqrt(np.where(stiffness > TIE, cosines[:, None] / np.maximum(stiffness, TIE), 0))
    rows = np.vstack([fitted.reshape(n, -1), *(ease[..., None] * (axes.mT @ spins)).swapaxes(0, 1)])
    fixed = principal(np.vstack([mean.ravel(), vertical]), mean.size)[2]
    rows -= (rows @ fixed.T) @ fixed
    if len(rows) < mean.size:  # With many landmarks, work in the span of the data.
        span = np.linalg.qr(rows.T)[0]
        rows, pulls = rows @ span, pulls @ span
    hessian = (cosines @ cosines) * np.eye(rows.shape[1]) - rows.T @ rows
    return pulls @ np.linalg.pinv(hessian, hermitian=True)
