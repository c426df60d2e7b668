"""The log-likelihood of data near one distribution, as a smooth function to be differenced.

Its scores have no closed form, since a series, a path or a bridge defines each density.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symgeo._core import Array
from symgeo.frames.density import bridge, harmonics, small_time
from symgeo.frames.density.estimates import SmallTimeDensity, by_series, has_series
from symgeo.frames.diffusion import Diffusion
from symgeo.frames.paths.extremals import Extremals

TOLERANCE = 0.06
"""The error allowed in the density of one point. A fit feels far less, as it averages them."""


class LocalLikelihood(NamedTuple):
    """The log-density of each point of the data, for processes near a given one."""

    log_density: Callable[[Diffusion], Array]
    """Gives NaN for any point whose density cannot be had."""
    difference: float
    """The step for differencing."""
    resolution: float
    """How near to the maximum it is worth going, in standard errors."""
    noise: float
    """How far the log-likelihood of a small sample differs between ascents to one maximum."""


def local_likelihood(process: Diffusion, data: Array, seed: int) -> tuple[LocalLikelihood, Array]:
    """Return the best local form of the likelihood, and its values at the process itself."""

    def series(near: Diffusion) -> Array:
        value, error = by_series(near, data, 1e-8, harmonics.MAX_WORK / 30)
        return np.where(error < 1e-6, value, np.nan)

    if _worth_series(process) and np.isfinite(values := series(process)).all():
        return LocalLikelihood(series, difference=1e-6, resolution=1e-3, noise=1e-5), values
    general = _by_paths(process, data, seed)
    return general, general.log_density(process)


def _worth_series(process: Diffusion) -> bool:
    """Weigh the small-time formula, which moves a fit by (σκ)⁴/40, against the series' length."""
    if not has_series(process):
        return False
    a, b = np.linalg.svd(process.root)[1] ** 2
    return process.spread > (0.15 if harmonics.degrees(a, b, 36) < 400 else 0.6)


def _by_paths(process: Diffusion, data: Array, seed: int) -> LocalLikelihood:
    """Follow the paths as the process moves, and let bridges keep their noise and their guides."""
    small, rng = SmallTimeDensity(process, data), np.random.default_rng(seed)
    allowed, pairs = small.allowed(TOLERANCE), int(np.clip(20_000 / data.shape[1], 48, 1024))
    easy = small.error <= allowed
    batches = zip(small.found, small.counted, strict=True)
    followed = [paths[counted & easy[paths.owner]] for paths, counted in batches]
    groups = small.plans(np.flatnonzero(~easy), allowed)
    plans = [(items, bridge.tuned(process, plan, pairs, rng)) for items, plan in groups]

    def log_density(near: Diffusion) -> Array:
        value, solver = np.where(easy, -np.inf, np.nan), Extremals(near)
        for paths in filter(len, followed):
            # One step with the old Jacobian, and one that also renews it.
            targets = data[:, paths.owner]
            moved = paths.corrected(solver.shoot(paths.momenta, targets, paths.steps)[0])[0]
            moved = solver.newton(moved, targets)[0]
            np.logaddexp.at(value, paths.owner, small_time.log_density(solver, moved))
        for index, (items, plan) in enumerate(plans):
            sums = bridge.weigh(near, plan, pairs, np.random.default_rng([seed, index]))
            kept = sums[2] < np.log(TOLERANCE * pairs)
            value[items] = np.where(kept, sums[0] - np.log(pairs), np.nan)
        return value

    noise = 0.05 if easy.all() else 0.3
    return LocalLikelihood(log_density, difference=1e-4, resolution=noise, noise=noise)
