"""The log-likelihood of data near one law, as a smooth function that can be differenced."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from symgeo._core import Array
from symgeo.frames.density import bridge, harmonics, small_time
from symgeo.frames.density.estimates import Approach, by_series, has_series
from symgeo.frames.diffusion import Diffusion
from symgeo.frames.paths.extremals import Extremals, Paths

TOLERANCE = 0.06
"""The error allowed in the density of one point. A fit feels far less, as it averages them."""


class Local(ABC):
    """The log-density of each point of the data, for laws near a given one."""

    nudge: float
    """The step for differencing."""
    resolution: float
    """How near to the maximum it is worth going, in standard errors."""
    noise: float
    """How far the log-likelihood of a small sample differs between climbs to one maximum."""

    def __init__(self, law: Diffusion, data: Array) -> None:
        self.law, self.data = law, data

    @abstractmethod
    def __call__(self, law: Diffusion) -> Array:
        """Return the log-densities, with NaN for any that cannot be had."""


class _Series(Local):
    nudge, resolution, noise = 1e-6, 1e-3, 1e-5

    def __call__(self, law: Diffusion) -> Array:
        value, error = by_series(law, self.data, 1e-8, harmonics.MAX_WORK / 30)
        return np.where(error < 1e-6, value, np.nan)


class _General(Local):
    """Paths are followed as the law moves, and bridges keep their noise and their guides."""

    nudge = 1e-4

    def __init__(self, law: Diffusion, data: Array, seed: int) -> None:
        super().__init__(law, data)
        approach, self.seed = Approach(law, data), seed
        allowed = approach.allowed(TOLERANCE)
        self.easy = approach.error <= allowed
        pairs = zip(approach.found, approach.counted, strict=True)
        chosen = (paths[counted & self.easy[paths.owner]] for paths, counted in pairs)
        self.paths = [paths for paths in chosen if len(paths)]
        hard, rng = np.flatnonzero(~self.easy), np.random.default_rng(seed)
        self.pairs = int(np.clip(20_000 / data.shape[1], 48, 1024))
        self.plans = [
            (items, bridge.tuned(law, plan, self.pairs, rng))
            for items, plan in approach.plans(hard, allowed)
        ]
        self.resolution = self.noise = 0.3 if len(hard) else 0.05

    def _followed(self, solver: Extremals, paths: Paths) -> Array:
        targets = self.data[:, paths.owner]
        paths = paths.corrected(solver.shoot(paths.momenta, targets, paths.steps)[0])[0]
        return small_time.log_density(solver, solver.newton(paths, targets)[0])

    def __call__(self, law: Diffusion) -> Array:
        value, solver = np.where(self.easy, -np.inf, np.nan), Extremals(law)
        for paths in self.paths:
            np.logaddexp.at(value, paths.owner, self._followed(solver, paths))
        for index, (items, plan) in enumerate(self.plans):
            sums = bridge.weigh(law, plan, self.pairs, np.random.default_rng([self.seed, index]))
            kept = sums[2] < np.log(TOLERANCE * self.pairs)
            value[items] = np.where(kept, sums[0] - np.log(self.pairs), np.nan)
        return value


def _worth_series(law: Diffusion) -> bool:
    """The small-time formula moves a fit by about (σκ)⁴/40, and a thin law's series is long."""
    a, b = np.linalg.svd(law.root)[1] ** 2
    terms = harmonics.degrees(a, b, 36)
    return law.spread > (0.15 if terms < 400 else 0.6)


def local(law: Diffusion, data: Array, seed: int) -> tuple[Local, Array]:
    """Return the best local form of the likelihood, and its values at the law itself."""
    if has_series(law) and _worth_series(law):
        exact = _Series(law, data)
        if np.isfinite(values := exact(law)).all():
            return exact, values
    general = _General(law, data, seed)
    return general, general(law)
