"""Sampling exp(q) on an orbit of many dimensions, where q is a steep linear or quadratic form.

Particles follow exp(βq) from β = 0 to 1. They move by elements of the group, with steps scaled by
the Fisher information of its generators, so that they travel along a ridge as freely as across it.
The mass is log Z = ∫ E_β[q] dβ (thermodynamic integration).
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy

from symgeo._core import Array, chunks
from symgeo._solvers import monte_carlo, quadrature
from symgeo.errors import LimitExceeded
from symgeo.manifolds.algorithms.integration import sampling
from symgeo.manifolds.algorithms.integration.forms import Form
from symgeo.manifolds.algorithms.integration.sampling import REPLICATES, Integrand, WeightedMeans
from symgeo.manifolds.interface import Submanifold
from symgeo.manifolds.model import ArrayGeometry

PARTICLES = 256
"""Those of each replicate, which never mix with another's."""
MAX_GENERATOR_ENTRIES = 1_300_000
"""The limit on the group's dimension times the squared count of a point's real entries."""
ACCEPTANCE = 0.35
"""The share of Metropolis steps to be taken: between the best in one dimension and in many."""
MAX_BATCHES = 96
"""The most sets of particles that are kept for one peak."""


class Tempering:
    """Particles with the density exp(q − log_mass), for the uniform probability on an orbit."""

    def __init__(self, M: Submanifold, form: Form, seed: int) -> None:
        assert M.group_action
        space, self.form, self.dim = M.backend.space, form, M.dim
        group = max(space.rows * space.block, 2) ** 2 * (1 if space.field == "real" else 2) // 2
        if group * space.entries**2 > MAX_GENERATOR_ENTRIES:
            reason = f"the prior has sharp peaks, and {M!r} is too large to sample them"
            raise LimitExceeded(reason, argument="prior")
        # Scaled alike, so that a unit step is a turn of about a radian.
        spanning = M.group_action.real_matrices().reshape(-1, space.entries**2)
        _, sizes, rows = np.linalg.svd(spanning, full_matrices=False)
        generators = rows[sizes > 1e-9 * sizes[0]].reshape(-1, space.entries, space.entries)
        self.generators = generators / np.median(np.linalg.norm(generators, 2, axis=(1, 2)))
        self.rng, self.step = np.random.default_rng([1, seed]), 2.0
        uniform = sampling.uniform_points(M, REPLICATES * PARTICLES, self.rng)
        self.particles = space.to_reals(uniform)
        self.log_mass = self._anneal(M.backend.model().size)
        """An independent estimate from each replicate."""
        self._batches: list[tuple[Array, Array]] = []

    def _anneal(self, radius: float) -> Array:
        """Integrate by Gauss's rule in u = log(1 + β·steepness), in which the mean is smooth."""
        slopes = np.linalg.norm(self.form.gradient(self.particles), axis=1)
        steepness = radius * slopes.mean() / self.dim**0.5
        length = np.log1p(steepness)
        nodes, weights = quadrature.gauss_jacobi(int(12 + length * (1 + self.dim**0.5)))
        means, reached = [], 0.0
        for beta in [*(np.expm1(length * nodes) / steepness), 1.0]:
            gains = (beta - reached) * self.form(self.particles).reshape(REPLICATES, -1)
            chosen = monte_carlo.resample(scipy.special.softmax(gains, axis=1), self.rng)
            self.particles = self.particles[chosen]
            self._move(beta, self.dim + 4)
            seen = [(self._move(beta, self.dim + 4), self.form(self.particles)) for _ in range(3)]
            controls, values = map(np.hstack, zip(*seen, strict=True))
            means.append(controlled_means(values[None], controls)[:, 0])
            reached = beta
        final = np.mean(means[-1])
        jacobian = length * np.exp(length * nodes) / steepness
        rates = (np.array(means[:-1]) - final) * jacobian[:, None]
        # The rule's own error is below the integrand's last Legendre coefficients. Alternate
        # replicates are moved either way by so much that their stated error includes it.
        last = quadrature.legendre_tail(len(nodes))
        doubt = abs((weights * rates.mean(axis=1)) @ last).sum() * (REPLICATES - 1) ** 0.5
        shifts = doubt / monte_carlo.STANDARD_ERRORS * (-1) ** np.arange(REPLICATES)
        return final + weights @ rates + shifts

    def _scores(self, form: Form, generators: Array) -> Array:
        """Return the derivative of a form along each generator, at each particle."""
        x, flat = self.particles, generators.reshape(len(generators), -1)
        parts = chunks(len(x), flat.shape[1], 1_000_000)
        pairs = (form.gradient(x[part])[:, :, None] * x[part, None] for part in parts)
        return np.vstack([pair.reshape(len(pair), -1) @ flat.T for pair in pairs])

    def _move(self, beta: float, count: int) -> Array:
        """Take Metropolis steps under exp(βq). Return functions of the particles with mean zero."""
        form, x, rng = self.form.times(beta), self.particles, self.rng
        scores = self._scores(form, self.generators)
        information, axes = np.linalg.eigh(scores.T @ scores / len(x))
        information = information.clip(0)[::-1]
        scaled = np.tensordot((axes[:, ::-1] / np.sqrt(1 + information)).T, self.generators, 1)
        stiffness, logs = information / (1 + information), form(x)
        for turn in range(count):
            # Two steps in three use only the stiffest generators, which change the density most.
            amounts = rng.normal(size=len(scaled) if turn % 3 == 0 else min(self.dim, len(scaled)))
            amounts *= self.step / np.sqrt(1 + amounts**2 @ stiffness[: len(amounts)])
            element = scipy.linalg.expm(np.tensordot(amounts, scaled[: len(amounts)], 1))
            trials = np.where(rng.random((len(x), 1)) < 0.5, x @ element, x @ element.T)
            proposed = form(trials)
            taken = proposed - logs > -rng.exponential(size=len(x))
            x, logs = np.where(taken[:, None], trials, x), np.where(taken, proposed, logs)
            self.step = min(self.step * np.exp(0.2 * (taken.mean() - ACCEPTANCE)), 4)
        self.particles = x
        # Each of six groups of the stiff generators gives a control, and the rest give another.
        cuts = np.unique(np.linspace(0, self.dim, 7).astype(int))
        groups = np.split(scaled, cuts[(cuts > 0) & (cuts < len(scaled))])
        return np.array([self._control(form, group) for group in groups])

    def _control(self, form: Form, generators: Array) -> Array:
        """Return Σ ξ²ℓ + (ξℓ)² over generators ξ. By parts, its mean under exp(ℓ) is zero."""
        x = self.particles
        second = (form.gradient(x) @ (generators @ generators).sum(axis=0) * x).sum(axis=1)
        if form.quadratic is not None:
            turned = (generators.mT @ form.quadratic @ generators).sum(axis=0)
            second += 2 * (x @ turned * x).sum(axis=1)
        return second + (self._scores(form, generators) ** 2).sum(axis=1)

    def batches(self, count: int) -> list[tuple[Array, Array]]:
        """Return so many successive sets of particles, each with its control variates."""
        while len(self._batches) < count:
            controls = self._move(1.0, 2 * self.dim + 6)
            self._batches.append((self.particles, controls))
        return self._batches[:count]


def controlled_means(rows: Array, controls: Array) -> Array:
    """Return each replicate's mean of each row, less its regression on controls of mean zero."""
    centred = [x - x.mean(axis=1, keepdims=True) for x in (controls, rows)]
    slopes = np.linalg.lstsq(centred[0].T, centred[1].T, rcond=1e-8)[0]
    residuals = (rows - slopes.T @ controls).reshape(len(rows), -1, REPLICATES, PARTICLES)
    return residuals.mean(axis=(1, 3)).T


def tempered_mean(
    M: Submanifold,
    temperings: Sequence[Tempering],
    function: Integrand,
    budget: int,
    block: int,
) -> WeightedMeans:
    """Average over draws from each peak and uniform ones, weighted by the mixture of them all."""
    model, size = M.backend.model(), REPLICATES * PARTICLES
    count = int(np.clip(budget // size // (1 + len(temperings)), 1, MAX_BATCHES))
    uniform = sampling.uniform_points(M, count * size, np.random.default_rng(0))
    samples = [(M.backend.space.to_reals(uniform), np.zeros((1, len(uniform))))]
    for tempering in temperings:
        particles, variates = zip(*tempering.batches(count), strict=True)
        samples.append((np.vstack(particles), np.hstack(variates)))

    def log_mixture(x: Array) -> Array:
        replicate = np.arange(len(x)) // PARTICLES % REPLICATES
        logs = [one.form(x) - one.log_mass[replicate] for one in temperings]
        return np.logaddexp.reduce(logs, axis=0, initial=0)

    def at(x: Array) -> ArrayGeometry:
        return model.at(M.backend.space.from_reals(x))

    with np.errstate(all="ignore"):
        log_scale = max((function(at(x[:8]))[0] - log_mixture(x[:8])).max() for x, _ in samples)
    sums = np.zeros(())
    for x, controls in samples:
        log_factor = -log_mixture(x) - log_scale
        parts = chunks(len(x), 1, block)
        rows = [sampling.weighted_rows(function, at(x[part]), log_factor[part]) for part in parts]
        sums = sums + controlled_means(np.hstack(rows), controls)
    return sampling.from_replicates(sums, log_scale)
