"""The pieces of a maximum-likelihood fit, in either precision."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from symgeo._core import Array, Real, chunks, linalg, precision, to_float64
from symgeo.errors import NotConverged, SymgeoError
from symgeo.special.interface import rounding_unit

Variances = dict[str, Real]
"""Variances by attribute, for a sample of size 1."""

NEGLIGIBLE = 1e-26
"""A mean square below this is taken for the rounding of a zero."""
LEAST_EIGENVALUE = 1e-15
"""An eigenvalue of a correlation matrix below this is lost to rounding."""
MAX_STEPS = 100
TIED = "the maximum-likelihood estimate is not unique"
NOT_FOUND = "the maximum of the likelihood was not found: x is too near a sample that has none"


def no_estimate(reason: str) -> NoReturn:
    """Raise, saying why the likelihood has no maximum."""
    raise SymgeoError(f"no maximum-likelihood estimate exists: {reason}", argument="x")


def eigh(matrix: Array) -> tuple[Array, Array]:
    """Return the ascending eigenvalues and the eigenvectors of one Hermitian matrix."""
    values, vectors = linalg.eigh(matrix[None])
    return values[0], vectors[0]


def compose(axes: Array, values: Array) -> Array:
    """Return the Hermitian matrix with these eigenvectors and eigenvalues."""
    matrix = (axes * values) @ axes.T.conj()
    return (matrix + matrix.T.conj()) / 2


def scatter(points: Array, w: Array) -> tuple[Array, Array]:
    """Return the ascending eigenvalues and the eigenvectors of Σw·xx*.

    If there are fewer points than dimensions, only as many of the last eigenvectors may come back.
    """
    if len(points) >= points.shape[1] or points.dtype == object:
        values, axes = eigh((points.T * w) @ points.conj())
        if values.dtype == object or values[0] > 1e-4 * values[-1]:
            return abs(values), axes
    # Squaring the data costs a small eigenvalue twice the digits that a factorisation does.
    triangle = np.linalg.qr(np.sqrt(w)[:, None] * points, mode="r")
    _, roots, rows = np.linalg.svd(triangle, full_matrices=False)
    return np.append(roots**2, np.zeros(points.shape[1] - len(roots)))[::-1], rows[::-1].T


def require_rank(
    values: Array, count: int, needed: int, centred: bool = False, advice: str = ""
) -> None:
    """Raise unless ``count`` points, whose scatter has these eigenvalues, span enough."""
    rank, least = int((values > NEGLIGIBLE).sum()), needed + centred
    if count < least:
        no_estimate(f"x has too few points: {count} that have weight, of {least} needed{advice}")
    if rank < needed and rank == (not centred):
        no_estimate("the points of x are all equal" + ("" if centred else ", as axes"))
    if rank < needed:
        no_estimate(f"the points of x span only {rank} of the {needed} dimensions needed{advice}")


def solve(information: Array, right: Array) -> Array:
    """Solve with a positive definite matrix whose diagonal may span many scales, to float64."""
    if len(information) == 1:
        return right / information[0, 0]
    diagonal = to_float64(information).diagonal()[:, None]
    if not (diagonal > 0).all():
        raise NotConverged(NOT_FOUND)
    scale = diagonal**-0.5
    try:
        inverted = np.linalg.inv(scale * to_float64(information) * scale.T)
    except np.linalg.LinAlgError:
        raise NotConverged(NOT_FOUND) from None
    return (scale * inverted * scale.T) @ right


def inverse(information: Array) -> Array:
    """Return positive definite inverses of matrices that rounding may have made singular."""
    diagonal = abs(information.diagonal(axis1=-2, axis2=-1))
    scale = np.where(diagonal > 0, diagonal, 1)[..., None] ** -0.5
    values, vectors = np.linalg.eigh(scale * information * scale.mT)
    vectors = scale * vectors
    return linalg.compose(vectors, 1 / np.maximum(abs(values), LEAST_EIGENVALUE), vectors.mT)


def covariance(information: Array, directions: Array) -> Array:
    """Return the covariance of natural parameters that vary only along the columns given."""
    return directions @ solve(directions.T @ information @ directions, directions.T)


def mean_outer(rows: Callable[[slice], Array], w: Array, width: int) -> Array:
    """Return Σw·ssᵀ over the points' scores s, which ``rows`` gives for a part at a time."""
    parts = (rows(part) * np.sqrt(w[part, None]) for part in chunks(len(w), width, 1_000_000))
    return sum((scores.T @ scores for scores in parts), np.zeros((width, width)))


def newton(score: Callable[[Array], tuple[Array, Array]], start: Array) -> Array:
    """Maximise a concave log likelihood from a good start, by its gradient and information.

    The steps are never shortened, so no value of the likelihood is needed.
    """
    x, unit = start, rounding_unit(start)
    for _ in range(MAX_STEPS):
        gradient, information = score(x)
        step = solve(information, gradient)
        gain = step @ gradient
        x = x + step
        # The error after a step is about its gain, plus what a float64 solve leaves.
        if abs(gain) < unit and abs(gain) / unit * precision.EPSILON**2 < 100 * unit:
            return x
    raise NotConverged(NOT_FOUND)


def axis_variances(values: Array, squares: Array, multiplicity: int, tilt: Real = 0) -> Array:
    """Return the mean square angle by which each axis is misplaced, for a sample of size 1.

    Turning axis i towards axis j has the information 2(λᵢ − λⱼ)(mᵢ − mⱼ), plus bᵢ·E[xᵢ] =
    ``tilt`` for either axis that has a linear term.
    """
    information = 2 * np.subtract.outer(values, values) * np.subtract.outer(squares, squares)
    information += np.add.outer(tilt, tilt)
    np.fill_diagonal(information, np.inf)
    variances = precision.ratio(
        multiplicity, np.where(information > NEGLIGIBLE, information, 0), np.inf
    )
    return variances.sum(axis=0)


def eigenvector_variances(values: Array, entries: Array, scale: float = 0) -> Array:
    """Return the mean square angle of each eigenvector's error, from the variances of the entries.

    The matrix is given along its own axes. To first order, the entry (i, j) turns axis i towards
    axis j by its error over λᵢ − λⱼ. A gap that is only rounding, of the eigenvalues or of terms of
    the size ``scale``, leaves the axes free.
    """
    gaps = np.subtract.outer(values, values)
    tied = abs(gaps) <= NEGLIGIBLE**0.5 * (scale + np.add.outer(abs(values), abs(values)))
    angles = precision.ratio(entries, np.where(tied, 0, gaps**2), np.inf)
    np.fill_diagonal(angles, 0)
    return angles.sum(axis=0)
