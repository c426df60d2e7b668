"""Exact rotations and plain quadrature, for the derivations of Butler and Levit's section 3."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy
from scipy.spatial.transform import Rotation

from symgeo._core.precision import Array


def hat(vector: Any) -> Any:
    """Return the skew matrix of the cross product with a vector."""
    return sympy.Matrix.hstack(*(sympy.Matrix(vector).cross(e) for e in sympy.eye(3).columnspace()))


def euler(a: Any, b: Any, c: Any) -> Any:
    """Return the rotation with these 3-1-3 Euler angles."""
    return sympy.rot_ccw_axis3(a) * sympy.rot_ccw_axis1(b) * sympy.rot_ccw_axis3(c)


def unit(vectors: Array) -> Array:
    """Return vectors of length one."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def noisy_pairs(count: int, sigma: float, seed: int = 0) -> tuple[Array, Array]:
    """Return uniform directions, and their images under one rotation with the paper's noise."""
    x, noise = np.random.default_rng(seed).standard_normal((2, count, 3))
    return unit(x), unit(Rotation.from_rotvec([0.3, 0.5, -0.4]).apply(unit(x)) + sigma * noise)


def angles(gamma: Array, x: Array, y: Array) -> Array:
    """Return the angles between γx and y."""
    return np.arctan2(np.linalg.norm(np.cross(x @ gamma.T, y), axis=1), np.vecdot(x @ gamma.T, y))


def weighted_nu(gamma: Array, x: Array, y: Array) -> Array:
    """Return the matrix ν of (93)."""
    return (y.T / np.sinc(angles(gamma, x, y) / np.pi)) @ x / len(x)


def slope(function: Callable[[float], Any], step: float = 1e-5) -> Any:
    """Return a derivative at zero, by central differences."""
    return (function(step) - function(-step)) / (2 * step)


def _euler_rule(count: int, spins: int) -> tuple[Array, Array]:
    """Return Euler angles and the weights of Haar probability, with ``spins`` of the last angle."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    turns = [2 * np.pi * np.arange(n) / n for n in (count, spins)]
    grid = np.stack(np.meshgrid(turns[0], np.pi * (nodes + 1) / 2, turns[1], indexing="ij"), -1)
    masses = (weights[:, None] * np.sin(grid[..., 1])).ravel()
    return grid.reshape(-1, 3), masses / masses.sum()


def mean_logs(density: Callable[[Array], Array], estimate: Array) -> tuple[Array, Array, Array]:
    """Return points θ of the sphere, their weights, and the field w(θ) of (122) at each.

    Euler angles about θ make the logarithm smooth, so a product rule converges quickly.
    """
    (places, shares), (inner, masses) = _euler_rule(14, 1), _euler_rule(20, 16)
    frames, turns = (Rotation.from_euler("ZXZ", grid).as_matrix() for grid in (places, inner))
    a, b, _ = inner.T
    logs = np.stack([b * np.sin(a), -b * np.cos(a), 0 * a], axis=1)
    field = []
    for frame in frames:
        weights = masses * density(estimate @ frame @ turns @ frame.T)
        field.append(frame @ (weights @ logs) / weights.sum())
    return frames[..., 2], shares, np.array(field)


def small(value: Any, bound: float) -> str:
    """Check that a number is zero to within a bound, and return that for a table."""
    if not np.max(np.abs(value)) < bound:
        raise AssertionError(f"{value} is not below {bound}")
    return f"0 (below {bound:g})"
