"""Exact draws by rejection. Neither envelope loses efficiency as the concentration grows."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from symgeo._core import Array, stored_in
from symgeo.special.interface import normal_rates

BLOCK = 65_536
"""How many numbers are proposed at once, to stay in the cache."""

Sampler = Callable[[int, np.random.Generator], Array]


def _collect(accepted: Sampler, width: int, count: int, rng: np.random.Generator) -> Array:
    """Gather ``count`` columns from a function that returns those it accepts of so many tries."""
    result, done, tried = np.empty((width, count)), 0, 0
    while done < count:
        # Go by the rate of acceptance so far, with a tenth to spare.
        wanted = math.ceil((count - done + 4) * 1.1 * (tried + 2) / (done + 1))
        tries = min(wanted, max(16, BLOCK // width))
        found = accepted(tries, rng)[:, : count - done]
        result[:, done : done + found.shape[1]] = found
        done, tried = done + found.shape[1], tried + tries
    return result


@stored_in("symgeo.storage")
class AngularGaussian:
    """The squared lengths of a Bingham vector in its eigenspaces.

    The envelope is the direction of a Gaussian vector (Kent, Ganeiber and Mardia 2013). In n real
    dimensions at least 0.85/√n of the proposals are accepted.
    """

    def __init__(self, sizes: int | tuple[int, int], eigenvalues: Array) -> None:
        self.multiplicity = sizes if isinstance(sizes, int) else np.array(sizes)[:, None]
        self.rates = normal_rates(sizes, eigenvalues)[:, None]
        self.half_dim = np.broadcast_to(self.multiplicity, self.rates.shape).sum() / 2

    def __call__(self, count: int, rng: np.random.Generator) -> Array:
        """Return draws as columns."""
        return _collect(self._accepted, len(self.rates), count, rng)

    def _accepted(self, tries: int, rng: np.random.Generator) -> Array:
        shape = len(self.rates), tries
        if not isinstance(self.multiplicity, int):
            gamma = rng.standard_gamma(self.multiplicity / 2, shape)
        elif self.multiplicity == 1:
            gamma = rng.standard_normal(shape) ** 2
        else:
            gamma = rng.standard_exponential(shape)
        parts = gamma / self.rates
        total = parts.sum(axis=0)
        # The density over the envelope is (v·e^(1 − v))^(n/2), at most 1.
        v = gamma.sum(axis=0) / (total * self.half_dim)
        keep = (rng.standard_exponential(tries) > self.half_dim * (v - 1 - np.log(v))).nonzero()[0]
        return parts.take(keep, axis=1) / total[keep]


def phases(shape: tuple[int, ...], multiplicity: int, rng: np.random.Generator) -> Array:
    """Return uniform signs, or for the multiplicity 2 uniform phases."""
    uniform = rng.random(shape)
    return np.copysign(1, uniform - 0.5) if multiplicity == 1 else np.exp(2j * np.pi * uniform)


@stored_in("symgeo.storage")
class Completion:
    """Independent normal coordinates with means μₖ and deviations σₖ, given that ‖x‖ = 1.

    That is a Fisher–Bingham vector in its eigenbasis. Let fₖ be the density of uₖ = abs(xₖ). A
    proposal picks a coordinate k with odds πₖ, draws the others, and completes uₖ to a unit vector.
    Its density is the target's times h = Σπₖuₖ/fₖ(uₖ). With πₖ ≥ (u − τₖ/u)·fₖ(u) for all u,
    h ≥ Σ(uₖ² − τₖ) = 1 − Στₖ, so a proposal is accepted with probability (1 − Στₖ)/h.
    """

    def __init__(self, means: Array, deviations: Array) -> None:
        self.means, self.deviations = means[:, None], deviations[:, None]
        log_odds, thresholds = self._envelopes(abs(self.means) / self.deviations, self.deviations)
        floors = 1 - thresholds.sum(axis=0)
        best = (floors / np.exp(log_odds).sum(axis=0)).argmax()
        self.log_odds, self.floor = log_odds[:, best, None], floors[best]
        self.cumulative = np.exp(self.log_odds[:, 0]).cumsum()

    @staticmethod
    def _envelopes(m: Array, sigma: Array) -> tuple[Array, Array]:
        """Return log π and τ, for the standardised means m, in a column for each of many envelopes.

        All are valid. The best one touches each fₖ(u)/u at one level, which is what varies.
        Densities are taken without their factor 1/√(2π).
        """
        least = 2 / (m + np.sqrt(m * m + 4))
        width = np.sqrt((sigma**4 * (2 + 4 * m * m)).sum())
        log_levels = np.append(np.linspace(0, 12, 97), np.inf) - np.log(width)
        excess = -2 * (log_levels + 2 * np.log(sigma) + np.log(m + least))
        # (v − τ/(σ²v))·exp(−(v − m)²/2) is log-concave, and this τ puts its peak at v = m + e.
        e = np.maximum(least, np.sqrt(np.maximum(excess, 0)))
        v = m + e
        root = np.where(e > least, v * np.sqrt(abs(v * e - 1) / (v * e + 1)), 0)
        near = np.log(2 * v / (v * e + 1)) - e * e / 2
        # The density's other half, from x < 0, has two bounds.
        far = np.minimum(near - 2 * m * root, np.log(least) - (m + least) ** 2 / 2)
        return np.logaddexp(near, far), (sigma * root) ** 2

    def __call__(self, count: int, rng: np.random.Generator) -> Array:
        """Return draws as columns."""
        u = _collect(self._accepted, len(self.means), count, rng)
        log_odds = 2 * (u / self.deviations) * (self.means / self.deviations)
        return np.where(rng.logistic(size=u.shape) < log_odds, u, -u)

    def _accepted(self, tries: int, rng: np.random.Generator) -> Array:
        u = abs(self.means + self.deviations * rng.standard_normal((len(self.means), tries)))
        picked = self.cumulative[:-1].searchsorted(rng.random(tries) * self.cumulative[-1], "right")
        u[picked, np.arange(tries)] = 0
        rest = 1 - (u * u).sum(axis=0)
        u[picked, np.arange(tries)] = np.sqrt(np.maximum(rest, 0))
        u = u[:, rest > 0]
        v, e = u / self.deviations, (u - abs(self.means)) / self.deviations
        with np.errstate(over="ignore"):
            mirrored = 1 + np.exp(-2 * v * (v - e))
            h = (np.exp(self.log_odds + e * e / 2) * v * self.deviations**2 / mirrored).sum(axis=0)
        return u[:, rng.random(len(h)) < self.floor / h]
