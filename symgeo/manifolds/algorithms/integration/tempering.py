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
from symgeo._solvers import quadrature
from symgeo.errors import LimitExceeded
from symgeo.manifolds.algorithms.integration.forms import Form
from symgeo.manifolds.algorithms.integration.sampling import (
    REPLICATES,
    STANDARD_ERRORS,
    Integrand,
    Mean,
    from_replicates,
    uniform_points,
    weighted_rows,
)
from symgeo.manifolds.interface import Submanifold
from symgeo.manifolds.model import ArrayGeometry

PARTICLES = 256
"""Those of each replicate, which never mix with another's."""
MAX_GENERATOR_ENTRIES = 1_300_000
"""The limit on the group's dimension times the squared count of a point's real entries."""
ACCEPTANCE = 0.35
MAX_BATCHES = 96


class Tempering:
    """Particles with the density exp(q − log_mass), for the uniform probability on an orbit."""

    def __init__(self, M: Submanifold, form: Form, seed: int) -> None:
        assert M.group_action
        space, self.form, self.dim = M.backend.space, form, M.dim
        group = max(space.rows * space.block, 2) ** 2 * (1 if space.field == "real" else 2) // 2
        if group * space.entries**2 > MAX_GENERATOR_ENTRIES:
            raise LimitExceeded(f"the prior has sharp peaks, and {M!r} is too large to sample them")
        # Scaled alike, so that a unit step is a turn of about a radian.
        _, sizes, rows = np.linalg.svd(
            M.group_action.real_matrices().reshape(-1, space.entries**2), False
        )
        generators = rows[sizes > 1e-9 * sizes[0]].reshape(-1, space.entries, space.entries)
        self.generators = generators / np.median(np.linalg.norm(generators, 2, axis=(1, 2)))
        self.rng, self.step = np.random.default_rng([1, seed]), 2.0
        self.particles = space.to_reals(uniform_points(M, REPLICATES * PARTICLES, self.rng))
        self.log_mass = self._cool(M.backend.model().size)
        """An independent estimate from each replicate."""
        self._batches: list[tuple[Array, Array]] = []

    def _cool(self, radius: float) -> Array:
        """Integrate by Gauss's rule in u = log(1 + β·steepness), in which the mean is smooth."""
        steepness = (
            radius
            * np.linalg.norm(self.form.gradient(self.particles), axis=1).mean()
            / self.dim**0.5
        )
        length = np.log1p(steepness)
        nodes, weights = quadrature.gauss_jacobi(int(12 + length * (1 + self.dim**0.5)))
        means, reached = [], 0.0
        for beta in [*(np.expm1(length * nodes) / steepness), 1.0]:
            self._resample((beta - reached) * self.form(self.particles))
            self._move(beta, self.dim + 4)
            seen = [(self._move(beta, self.dim + 4), self.form(self.particles)) for _ in range(3)]
            controls, values = map(np.hstack, zip(*seen, strict=True))
            means.append(controlled_means(values[None], controls)[:, 0])
            reached = beta
        final = np.mean(means[-1])
        rates = (np.array(means[:-1]) - final) * (length * np.exp(length * nodes) / steepness)[
            :, None
        ]
        # The rule's own error is below the integrand's last Legendre coefficients. Alternate
        # replicates are moved either way by so much that their stated error includes it.
        last = quadrature.legendre_tail(len(nodes))
        doubt = abs((weights * rates.mean(axis=1)) @ last).sum() * (REPLICATES - 1) ** 0.5
        return final + weights @ rates + doubt / STANDARD_ERRORS * (-1) ** np.arange(REPLICATES)

    def _resample(self, log_weights: Array) -> None:
        """Copy particles in proportion to weights, by systematic resampling in each replicate."""
        shares = scipy.special.softmax(log_weights.reshape(REPLICATES, -1), axis=1)
        marks = (np.arange(PARTICLES) + self.rng.random((REPLICATES, 1))) / PARTICLES
        chosen = [x.cumsum()[:-1].searchsorted(y) for x, y in zip(shares, marks, strict=True)]
        self.particles = self.particles[
            (chosen + PARTICLES * np.arange(REPLICATES)[:, None]).ravel()
        ]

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
        cuts = np.unique(
            np.r_[0, np.linspace(0, self.dim, 7).astype(int).clip(0, len(scaled)), len(scaled)]
        )
        return np.array([self._control(form, group) for group in np.split(scaled, cuts[1:-1])])

    def _control(self, form: Form, generators: Array) -> Array:
        """Return Σ ξ²ℓ + (ξℓ)² over generators ξ. By parts, its mean under exp(ℓ) is zero."""
        x = self.particles
        second = (form.gradient(x) @ (generators @ generators).sum(axis=0) * x).sum(axis=1)
        if form.quadratic is not None:
            second += 2 * (x @ (generators.mT @ form.quadratic @ generators).sum(axis=0) * x).sum(
                axis=1
            )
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
    return (
        (rows - slopes.T @ controls)
        .reshape(len(rows), -1, REPLICATES, PARTICLES)
        .mean(axis=(1, 3))
        .T
    )


def tempered_mean(
    M: Submanifold,
    temperings: Sequence[Tempering],
    function: Integrand,
    budget: int,
    block: int,
) -> Mean:
    """Average over draws from each peak and uniform ones, weighted by the mixture of them all."""
    model, size = M.backend.model(), REPLICATES * PARTICLES
    count = int(np.clip(budget // size // (1 + len(temperings)), 1, MAX_BATCHES))
    uniform = M.backend.space.to_reals(uniform_points(M, count * size, np.random.default_rng(0)))
    samples = [(uniform, np.zeros((1, len(uniform))))]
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
        rows = np.hstack([weighted_rows(function, at(x[part]), log_factor[part]) for part in parts])
        sums = sums + controlled_means(rows, controls)
    return from_replicates(sums, log_scale)
