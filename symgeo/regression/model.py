"""`Model`: a family, a likelihood and a prior, from which each problem's posterior follows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from symgeo._algebra.precision import Array
from symgeo.distributions import MatrixFisher
from symgeo.errors import SymgeoError
from symgeo.manifolds.families.groups import SO
from symgeo.manifolds.numeric.geodesics import Outcome
from symgeo.regression.cloud import Cloud
from symgeo.regression.family import Family
from symgeo.regression.fisher import Fisher, Rule
from symgeo.regression.matrices import Matrices, Orbits
from symgeo.regression.objective import Chordal, Differenced
from symgeo.regression.pairs import Pairs
from symgeo.regression.parametric import Parametric
from symgeo.regression.priors import log_prior
from symgeo.regression.solve import solve
from symgeo.regression.tempering import Broad, Density, sample

MAX_SAMPLED_DIM = 30
MAX_SAMPLED_CONCENTRATION = 1e13
"""Beyond this, rounding in the logarithm of the likelihood would show."""


@dataclass(frozen=True)
class Model:
    """The posterior is the prior times exp(total·the mean log-likelihood of the pairs)."""

    family: Family
    prior: Any
    likelihood: Callable[[Array, Array], Array] | None
    """The logarithm of a response's density given the image. None is −½|y − γx|²."""

    @property
    def conjugate(self) -> bool:
        """Whether the posterior is exactly matrix Fisher."""
        known = self.prior is None or isinstance(self.prior, MatrixFisher)
        return known and self.likelihood is None and self.family.over == SO(3)

    @property
    def normal(self) -> bool:
        """Whether the posterior is exactly normal."""
        return type(self.family) is Matrices and self.prior is None and self.likelihood is None

    def fisher(self, pairs: Pairs, totals: Array) -> Array:
        """Return F = F₀ + κν for each problem."""
        known = self.prior.F.astype(float) if isinstance(self.prior, MatrixFisher) else 0
        return known + totals[:, None, None] * pairs.moments()[0]

    def cloud(
        self, pairs: Pairs, total: float, rule: Rule, samples: int, rng: np.random.Generator
    ) -> Cloud:
        """Integrate one posterior: by Gauss rules where they work, or by sampling."""
        family = self.family
        prior = log_prior(family, None if self.conjugate else self.prior)
        if self.likelihood is None and family.over == SO(3):
            cloud = Fisher(self.fisher(pairs, np.array([total]))[0]).cloud(family, prior, rule)
            if self.conjugate or _settled(cloud, rule):
                return cloud
        if family.dim > MAX_SAMPLED_DIM:
            raise SymgeoError(
                f"over has dimension {family.dim}, past the limit of {MAX_SAMPLED_DIM} for sampling"
            )
        likelihood = self._log_likelihood(pairs, total)
        broad = self._broad(pairs, total)
        cloud = sample(family, broad, lambda p: prior(p) + likelihood(p), samples, rng)
        guarded = self.prior is None and self.likelihood is None
        if guarded and np.quantile(broad.density(cloud.nodes.points), 0.001) < -8 - family.dim:
            raise SymgeoError(
                "the posterior spreads far beyond the fit, and under a flat prior it may be "
                "improper, as it is for an angle; give the parameters ranges, or give a prior"
            )
        return cloud

    def _log_likelihood(self, pairs: Pairs, total: float) -> Density:
        family, likelihood, units = self.family, self.likelihood, np.ones((1, self.family.dim))
        if likelihood:
            surprise = Differenced(family, pairs, units, lambda y, z: -likelihood(y, z))
            return lambda points: -total * surprise.value(np.zeros(len(points), int), points)
        if not total * pairs.moments()[2][0] <= MAX_SAMPLED_CONCENTRATION:
            raise SymgeoError(
                f"concentration times |y|² sums to more than {MAX_SAMPLED_CONCENTRATION:g}, the "
                "limit for sampling; the posterior is then as good as a point, which regress finds"
            )
        if isinstance(family, Matrices):
            few = pairs.condensed()
            return partial(_quadratic, total, few.x[0].T, few.y[0].T)
        chordal = Chordal(family, pairs, units)
        return lambda points: -total / 2 * chordal.value(np.zeros(len(points), int), points)

    def _broad(self, pairs: Pairs, total: float) -> Broad:
        """Return the uniform distribution or, in unbounded coordinates, a wide Student's t."""
        family = self.family
        if isinstance(family, Orbits):
            return Broad(family.random, lambda points: np.zeros(len(points)))
        endless = np.full(family.dim, np.inf)
        lo, hi = (family.lo, family.hi) if isinstance(family, Parametric) else (-endless, endless)
        free, centre = np.isinf(hi - lo), family.centres(1)
        scales = family.units(pairs, centre)[0]
        if free.any():
            fit = solve(family, pairs, pairs.moments(), "chordal")
            if self.prior is None:
                fit.checked(())
            if found := fit.outcome[0] == Outcome.FOUND:
                centre = fit.points
            if found and total and self.likelihood is None:
                information = total * family.gram(pairs, centre)[0]
                scales = 3 * np.sqrt(np.linalg.inv(information).diagonal())
        if isinstance(family, Parametric):
            lo, hi = lo - centre, hi - centre

        def draw(count: int, rng: np.random.Generator) -> Array:
            wide = scales * rng.standard_t(3, (count, family.dim))
            steps = np.where(free, wide, lo + (hi - lo) * rng.random(wide.shape))
            return centre + family.tangents(family.basis(centre), steps)

        def density(points: Array) -> Array:
            steps = family.coordinates(centre, points)
            logs = -2 * np.log1p((steps / scales)[:, free] ** 2 / 3).sum(axis=1)
            return np.where(((steps >= lo) & (steps <= hi)).all(axis=1), logs, -np.inf)

        return Broad(draw, density)


def _quadratic(total: float, x: Array, y: Array, points: Array) -> Array:
    """Return −½·total·|γx − y|², with the vectors as columns."""
    gaps = (points.reshape(-1, len(x)) @ x).reshape(len(points), y.size) - y.ravel()
    return -total / 2 * np.vecdot(gaps, gaps)


def _settled(cloud: Cloud, rule: Rule) -> bool:
    """Say whether the two Gauss rules agree, relative to the posterior's spread."""
    nodes = cloud.nodes
    spread = np.sqrt(nodes.weights @ ((nodes.points - nodes.mean) ** 2).sum(axis=(1, 2)))
    return bool(cloud.mean_error <= rule.tolerance * spread)
