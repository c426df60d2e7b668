"""Data for the regression tests, and references that share no code with the package."""

from itertools import product

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

TRUTH = Rotation.from_rotvec([0.4, -1.1, 0.8]).as_matrix()
CUBE = np.array([*product([1, -1], repeat=3)]) / 3**0.5


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def directions(shape, sigma, seed=0, truth=TRUTH):
    """Return uniform design points and their images, with the noise of the paper's study."""
    x, noise = np.random.default_rng(seed).standard_normal((2, *np.atleast_1d(shape), len(truth)))
    return unit(x), unit(unit(x) @ truth.T + sigma * noise)


def angles(a, b):
    return np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), np.vecdot(a, b))


def logs(a, b):
    """Return the tangent vectors at a that lead to b."""
    return unit(np.cross(np.cross(a, b), a)) * angles(a, b)[..., None]


def turned(vector, matrix):
    return Rotation.from_rotvec(vector).as_matrix() @ matrix


def derivatives(function, dim, step=1e-3):
    """Return the gradient and Hessian at zero by differences, the first of the fourth order."""
    axes = step * np.eye(dim)
    gradient = [8 * (function(a) - function(-a)) - function(2 * a) + function(-2 * a) for a in axes]
    hessian = [
        [function(a + b) - function(a - b) - function(b - a) + function(-a - b) for a in axes]
        for b in axes
    ]
    return np.array(gradient) / (12 * step), np.array(hessian) / (4 * step**2)


def geodesic_fit(x, y, start, weights=1):
    """Descend with scipy's Levenberg–Marquardt, and finish with differenced Newton steps."""
    roots = np.sqrt(weights * np.ones(len(x)))[:, None]

    def residuals(vector):
        return (roots * logs(y, x @ turned(vector, start).T)).ravel()

    start = turned(least_squares(residuals, np.zeros(3), method="lm", ftol=1e-12).x, start)
    for _ in range(2):
        gradient, hessian = derivatives(lambda v: np.sum(residuals(v) ** 2), 3, 1e-4)
        start = turned(-np.linalg.solve(hessian, gradient), start)
    return start
