"""The pieces of a maximum-likelihood fit, in either precision."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from symgeo._algebra import linalg, precision
from symgeo._algebra.precision import Array, rough
from symgeo.errors import SymgeoError

FLAT = 1e-26
"""A mean square below this is taken for the rounding of a zero."""
MAX_STEPS = 100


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
    """Return the ascending eigenvalues and the eigenvectors of Σw·xx*."""
    values, axes = eigh((points.T * w) @ points.conj())
    if values.dtype == object or values[0] > 1e-4 * values[-1]:
        return abs(values), axes
    # Squaring the data costs a small eigenvalue twice the digits that a factorisation does.
    _, roots, rows = np.linalg.svd(np.linalg.qr(np.sqrt(w)[:, None] * points, mode="r"))
    return np.append(roots**2, np.zeros(len(rows) - len(roots)))[::-1], rows[::-1].T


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
    scale = 1 / np.sqrt(rough(information).diagonal())[:, None]
    unit = scale * rough(information) * scale.T
    if right.dtype == object:
        return (scale * np.linalg.inv(unit) * scale.T) @ right
    return (scale * np.linalg.solve(unit, scale * right.reshape(len(scale), -1))).reshape(
        right.shape
    )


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
    x, unit = start, precision.epsilon(start)
    for _ in range(MAX_STEPS):
        gradient, information = score(x)
        step = solve(information, gradient)
        gain = step @ gradient
        x = search(x, step) if search and gain > 0.1 else x + step
        # The error after a step is about its gain, plus what a float64 solve leaves.
        if gain < unit and gain / unit * precision.EPSILON**2 < 100 * unit:
            return x
    raise SymgeoError("the search for the maximum of the likelihood did not converge")


def axis_variances(values: Array, squares: Array, multiplicity: int, pull: Any = 0) -> Array:
    """Return the mean squared angle by which each axis is misplaced, times the sample's size.

    Turning axis i towards axis j has the information 2(λᵢ − λⱼ)(mᵢ − mⱼ), plus bᵢ·E[xᵢ] =
    ``pull`` for either axis that has a linear term.
    """
    information = 2 * np.subtract.outer(values, values) * np.subtract.outer(squares, squares)
    information += np.add.outer(pull, pull)
    np.fill_diagonal(information, np.inf)
    return precision.ratio(multiplicity, np.where(information > FLAT, information, 0), np.inf).sum(
        0
    )
