"""The density from the paths of least energy, by Laplace's method on the space of paths.

    log p = −E/2 − (d/2) log 2π − ½ log|det J| + tr(Σ Ric)/12,

with J the shooting Jacobian. Development needs only the connection, so the term of first order in
R and Σ can only be a multiple of tr(Σ Ric), and the heat kernel fixes the multiple. Where several
paths are locally least, their densities add.
"""

from __future__ import annotations

import math

import numpy as np

from symgeo._core import Array, chunks
from symgeo.frames.paths.extremals import Extremals, Paths

WEIGHTS = np.array([0.1, 0.8, 0.1])
"""On the start, middle and end of a path, the rule for a mean with the weight 6t(1 − t)."""
PROBED_TIMES, MAX_PROBES = 8, 1024
"""The places along a path about which `_bump_error` probes the curvature, and the most probes."""

# The model of the error, which is fitted. `derivations/density_errors.py` checks it.
AT_MEAN, PER_ENERGY, SATURATION = 0.005, 0.027, 12
"""With K the whitened curvature, the error is K·(AT_MEAN·K + PER_ENERGY·min(K·E, SATURATION))."""
PER_SECOND_DIFFERENCE, PER_SQUARED_SLOPE, PER_CHANGE = 0.2, 0.05, 0.03
"""What the variation of K adds: its two differences across the path, and its change along it."""
LEAST_ERROR = 1e-5
"""What the tolerances of the paths and of their differenced Jacobians leave."""


def _whitened(solver: Extremals, states: Array) -> Array:
    """Return the curvature Rⁱⱼₗₖ in frames of standard deviations, with the items flat and last."""
    process, result = solver.process, solver.motion.curvature(states.reshape(len(states), -1))
    for matrix in (process.inverse, process.root.T, process.root.T, process.root.T):
        result = np.moveaxis(np.tensordot(matrix, result, 1), 0, 3)
    return result


def _along(solver: Extremals, paths: Paths) -> tuple[Array, Array]:
    """Return the whitened curvature at the start, middle and end, and the states in the middle."""
    first = solver.motion.start(1)
    start = _whitened(solver, first)[..., None]
    if solver.motion.uniform:
        return start.repeat(3, axis=-2), first
    states = solver.trace(paths, np.array([0.5, 1]), paths.steps)[0]
    later = _whitened(solver, states).reshape(*start.shape[:4], 2, -1)
    return np.concatenate([start.repeat(len(paths), axis=-1), later], axis=-2), states[:, 0]


def _log_density(solver: Extremals, paths: Paths, curvature: Array) -> Array:
    spread = np.linalg.slogdet(paths.inverse)[1] - solver.energy(paths)
    return solver.process.log_peak + spread / 2 + WEIGHTS @ np.einsum("ijijtn->tn", curvature) / 12


def log_density(solver: Extremals, paths: Paths) -> Array:
    """Return the logarithm of each path's share of the density."""
    return _log_density(solver, paths, _along(solver, paths)[0])


def _size(tensor: Array) -> Array:
    """Return the norm of curvatures. On a surface it is |K|·√(σ₁⁴ + σ₂⁴)."""
    return np.sqrt((tensor**2).sum(axis=(0, 1, 2, 3)) / 2)


def _variation_error(solver: Extremals, middle: Array, curvature: Array) -> Array:
    """Return the error that is owed to changes of the curvature, along the path and beside it."""
    process, count = solver.process, middle.shape[1]
    steps = np.repeat(np.c_[process.root, -process.root], count, axis=1) / 2
    beside = _whitened(solver, solver.motion.roll(np.tile(middle, 2 * solver.dim), steps))
    start, centre, end = np.moveaxis(curvature, -2, 0)
    ahead, behind = np.moveaxis(beside.reshape(*centre.shape[:4], 2, solver.dim, -1), 4, 0)
    bends = _size(ahead + behind - 2 * centre[..., None, :]).sum(axis=0)
    slopes = (_size(ahead - behind) ** 2).sum(axis=0)
    change = _size(start - centre) + _size(end - centre)
    return PER_SECOND_DIFFERENCE * bends + PER_SQUARED_SLOPE * slopes + PER_CHANGE * change


def _bump_error(solver: Extremals, paths: Paths) -> Array:
    """Return the error from the curvature all around the paths, if they stray further than 1/κ.

    Between a few probes a whole bump can then hide, so these are as dense as the curvature asks.
    """
    process, dim, rng = solver.process, solver.dim, np.random.default_rng(0)
    times = (np.arange(PROBED_TIMES) + 0.5) / PROBED_TIMES
    pairs = math.ceil(min(process.spread**2, MAX_PROBES / (2 * PROBED_TIMES)))
    # A Brownian bridge has the deviation √(t(1 − t)) about its path.
    offsets = rng.standard_normal((dim, 1, pairs, len(times))) * np.sqrt(times * (1 - times))
    steps = np.tensordot(process.root, offsets * np.array([1, -1])[:, None, None], 1)
    states, error = solver.trace(paths, times, paths.steps)[0], np.empty(len(paths))
    for block in chunks(len(paths), steps.size * dim**3):
        here = states[..., block]
        centre = _whitened(solver, here).reshape(*(dim,) * 4, 1, *here.shape[1:])
        ways = np.broadcast_to(steps[..., None], (*steps.shape, here.shape[2]))
        starts = np.tile(here.reshape(len(here), -1), 2 * pairs)
        ends = _whitened(solver, solver.motion.roll(starts, ways.reshape(dim, -1)))
        bends = _size(ends.reshape(*(dim,) * 4, *ways.shape[1:]).sum(axis=4) - 2 * centre)
        # Probes that pass a boundary count as a part of the density that may be lost.
        error[block] = np.nan_to_num(PER_SECOND_DIFFERENCE * bends, nan=1).mean(axis=(0, 1))
    return error


def expand(solver: Extremals, paths: Paths) -> tuple[Array, Array]:
    """Return the log of each path's share of the density, and its error, which is 1 for a saddle.

    The next term is quadratic in the curvature. It grows with the energy while the path is short
    beside the manifold's bends, and without bound near a conjugate point.
    """
    process, dim = solver.process, solver.dim
    value, error = np.empty((2, len(paths)))
    for block in chunks(len(paths), 1 if solver.motion.uniform else dim**5):
        part = paths[block]
        curvature, middle = _along(solver, part)
        value[block], size = _log_density(solver, part, curvature), _size(curvature).max(axis=0)
        energy, misses = solver.energy(part), part.inverse.shape[1] - part.momenta.shape[2]
        # The response of the control to a miss of the target diverges at a conjugate point.
        focus = np.linalg.norm(part.inverse[:, :dim, misses : misses + dim], 2, axis=(1, 2))
        focus = (focus**2 / (1 + energy * process.spread**2 * process.scaled.curved) - 1).clip(0)
        growth = np.minimum(size * energy, SATURATION) + focus
        error[block] = size * (AT_MEAN * size + PER_ENERGY * growth)
        if not solver.motion.uniform:
            uneven = _variation_error(solver, middle, curvature)
            if process.spread > 1 and not solver.motion.homogeneous:
                uneven = np.maximum(uneven, _bump_error(solver, part))
            error[block] += uneven
    saddle = np.linalg.slogdet(paths.inverse)[0] < 0
    return value, np.where(saddle | ~(error < 1), np.fmax(error, 1), error) + LEAST_ERROR
