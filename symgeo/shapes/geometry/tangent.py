"""The tangent space at the mean shape: coordinates, and principal components."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from symgeo._core import Array, Numbers, linalg, one_of, precision, stored_in
from symgeo.errors import SymgeoError, whole_number, within_memory
from symgeo.shapes.geometry.configurations import Configurations, Coordinates, require_alike
from symgeo.shapes.geometry.mean import Sample
from symgeo.shapes.geometry.preshapes import centred, shape_dimension
from symgeo.shapes.geometry.procrustes import TIE, aligned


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


@within_memory
def tangent_coordinates(
    x: Coordinates, pole: Coordinates | None = None, kind: Literal["partial", "log"] = "partial"
) -> Array:
    """Return the shapes of x as displacements of the landmarks of a pole, by default their mean.

    The partial tangent coordinates are v = zR − cos ρ·μ, where z and the pole μ are centred and of
    unit size, and R rotates z onto μ (Dryden and Mardia, §4.4). The absolute error is about 1e-15
    in the plane and 1e-12 in space.

    Parameters
    ----------
    x : array_like or Landmarks, shape (..., k, m)
        Configurations. With no pole they are one sample, of shape (n, k, m).
    pole : array_like or Landmarks, shape (..., k, m), optional
        The shape at which the tangent space touches. Its batch axes broadcast with those of x.
    kind : {"partial", "log"}
        Whether v has the length sin ρ, or is stretched to ρ, which inverts the exponential map.

    Returns
    -------
    ndarray, shape (..., k, m)
        The displacements.

    Raises
    ------
    NotUnique
        If several rotations, or several means, fit equally well.
    NotConverged
        If the mean of a dispersed sample in space could not be established.
    SymgeoError
        If a landmark is missing or not finite, or all of a configuration's coincide.

    Examples
    --------
    >>> from symgeo.shapes import shape_distance
    >>> a, b = [[0, 0], [2, 0], [1, 1]], [[0, 0], [2, 0], [1, 2]]
    >>> v = tangent_coordinates(a, b, "log")
    >>> bool(np.isclose(np.linalg.norm(v), shape_distance(a, b)))
    True
    """
    one_of(kind, "kind", ("partial", "log"))
    if pole is None:
        sample = Sample(x, "x")
        fitted, pole = sample.aligned, sample.mean
    else:
        given, target = Configurations(x, "x"), Configurations(pole, "pole")
        require_alike(given, target)
        pole = target.preshapes()
        fitted = aligned(given, given.preshapes(), pole)
    v = tangents(fitted, pole)
    if kind == "log":
        rho = np.arctan2(linalg.norm(v), linalg.dot(fitted, pole))
        v = linalg.times(1 / np.sinc(rho / np.pi), v)
    return centred(v)


@stored_in("symgeo.shapes")
@dataclass(frozen=True, eq=False)
class ShapePCA:
    """The principal components of a sample's shapes, the largest first.

    `shape_pca` returns it. There are r modes.

    Attributes
    ----------
    mean : ndarray, shape (k, m)
        The full Procrustes mean.
    aligned : ndarray, shape (n, k, m)
        The specimens, centred, of unit size and rotated onto the mean.
    modes : ndarray, shape (r, k, m)
        Orthonormal displacements of the landmarks. The largest entry of each is positive.
    deviations : ndarray, shape (r,)
        The standard deviation along each mode.
    scores : ndarray, shape (n, r)
        The centred coordinates of the specimens along the modes.
    """

    mean: Array
    aligned: Array
    modes: Array
    deviations: Array
    scores: Array

    @property
    def explained(self) -> Array:
        """Each mode's share of the variance."""
        return self.deviations**2 / (self.deviations**2).sum()

    def shape(self, mode: int, deviations: Numbers) -> Array:
        """Return the configurations that lie some standard deviations from the mean along a mode.

        Parameters
        ----------
        mode : int
            Which mode, counted from 0.
        deviations : array_like, shape (...)
            How many standard deviations, with a sign.

        Returns
        -------
        ndarray, shape (..., k, m)
            Centred configurations of unit size.

        Raises
        ------
        SymgeoError
            If there is no such mode, or the displacement is longer than 1.
        """
        mode = whole_number(mode, "mode", len(self.modes) - 1, least=0)
        sine = precision.read(deviations, "deviations") * self.deviations[mode]
        if sine.dtype != float or not (abs(sine) <= 1).all():
            reason = f"deviations must be real and within ±{1 / self.deviations[mode]:.4g}"
            raise SymgeoError(reason, argument="deviations")
        cosine = np.sqrt(1 - sine**2)
        return np.multiply.outer(cosine, self.mean) + np.multiply.outer(sine, self.modes[mode])


@within_memory
def shape_pca(x: Coordinates) -> ShapePCA:
    """Return the principal components of the partial tangent coordinates (Dryden and Mardia, §7.7).

    There are at most n − 1 modes, and at most 2k − 4 in the plane or 3k − 7 in space. Those that
    hold only rounding are left out. They come from an SVD, so each deviation is good to 1e-15.

    Parameters
    ----------
    x : array_like or Landmarks, shape (n, k, m)
        A sample of n configurations, with k ≥ 3 landmarks in m = 2 or 3 dimensions.

    Returns
    -------
    ShapePCA
        The mean, the modes, their standard deviations and the specimens' scores.

    Raises
    ------
    NotUnique
        If several mean shapes fit equally well.
    NotConverged
        If the mean of a dispersed sample in space could not be established.
    SymgeoError
        If a landmark is missing or not finite, or all of a configuration's coincide.

    Examples
    --------
    >>> heights = [[[0, 0], [2, 0], [1, h]] for h in (1.0, 1.1, 1.3)]
    >>> pca = shape_pca(heights)
    >>> pca.modes.shape, pca.explained
    ((1, 3, 2), array([1.]))
    """
    return principal_components(Sample(x, "x"))


def principal_components(sample: Sample) -> ShapePCA:
    """Return the principal components of a sample's partial tangent coordinates at its mean."""
    fitted, mean = sample.aligned, sample.mean
    v = tangents(fitted, mean)
    u, s, vh = principal(v - v.mean(axis=0), shape_dimension(mean))
    modes = centred(vh.reshape(-1, *mean.shape))
    flat = modes.reshape(len(s), modes.shape[1] * modes.shape[2])
    # Entries that are equal by symmetry must not leave the sign to rounding.
    signs = np.sign(flat[np.arange(len(s)), abs(flat).round(9).argmax(axis=1)])
    deviations = s / max(len(v) - 1, 1) ** 0.5
    return ShapePCA(
        centred(mean), centred(fitted), linalg.times(signs, modes), deviations, u * (s * signs)
    )
