"""The pieces of a maximum-likelihood fit, in either precision."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from symgeo._algebra import linalg, precision
from symgeo._algebra.precision import Array, rough
from symgeo.errors import SymgeoError
from symgeo.special import digits

FLAT = 1e-26
"""A mean square below this is taken for the rounding of a zero."""
MAX_STEPS = 100
TIED = "the maximum-likelihood estimate is not unique"
LOST = "the maximum of the likelihood was not found: x is too near a sample that has none"


def no_estimate(reason: str) -> NoReturn:
    """Raise, saying why the likelihood has no maximum."""
    raise SymgeoError(f"no maximum-likelihood estimate exists: {reason}")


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
    rank, least = int((values > FLAT).sum()), needed + centred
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
    diagonal = rough(information).diagonal()[:, None]
    if not (diagonal > 0).all():
        raise SymgeoError(LOST)
    scale = diagonal**-0.5
    try:
        inverse = np.linalg.inv(scale * rough(information) * scale.T)
    except np.linalg.LinAlgError:
        raise SymgeoError(LOST) from None
    return (scale * inverse * scale.T) @ right


def covariance(information: Array, directions: Array) -> Array:
    """Return the covariance of natural parameters that vary only along the columns given."""
    return directions @ solve(directions.T @ information @ directions, directions.T)


def newton(
    score: Callable[[Array], tuple[Array, Array]],
    start: Array,
    search: Callable[[Array, Array], Array] | None = None,
) -> Array:
    """Maximise a concave log likelihood, from its gradient and its information matrix.

    ``search(x, step)`` picks a point along a step that is too long to be trusted.
    """
    x, unit = start, digits.unit(start)
    for _ in range(MAX_STEPS):
        gradient, information = score(x)
        step = solve(information, gradient)
        gain = step @ gradient
        x = search(x, step) if search and gain > 0.1 else x + step
        # The error after a step is about its gain, plus what a float64 solve leaves.
        if abs(gain) < unit and abs(gain) / unit * precision.EPSILON**2 < 100 * unit:
            return x
    raise SymgeoError(LOST)


def axis_errors(values: Array, squares: Array, multiplicity: int, pull: Any = 0) -> Array:
    """Return the root-mean-square angle by which each axis is misplaced, for a sample of size 1.

    Turning axis i towards axis j has the information 2(λᵢ − λⱼ)(mᵢ − mⱼ), plus bᵢ·E[xᵢ] =
    ``pull`` for either axis that has a linear term.
    """
    information = 2 * np.subtract.outer(values, values) * np.subtract.outer(squares, squares)
    information += np.add.outer(pull, pull)
    np.fill_diagonal(information, np.inf)
    variances = precision.ratio(multiplicity, np.where(information > FLAT, information, 0), np.inf)
    return np.sqrt(variances.sum(axis=0))
