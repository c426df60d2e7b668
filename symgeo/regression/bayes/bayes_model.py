"""`Model`: a family, a likelihood and a prior, from which each problem's posterior follows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from symgeo._core import Array
from symgeo.distributions import MatrixFisher
from symgeo.manifolds import SO
from symgeo.regression.bayes.conjugate import COARSE, FINE, MEDIUM
from symgeo.regression.bayes.pair_likelihood import Likelihood
from symgeo.regression.bayes.posterior import Cloud
from symgeo.regression.bayes.posterior_integration import Integration
from symgeo.regression.bayes.prior_terms import PriorTerms
from symgeo.regression.families.family import Family
from symgeo.regression.families.matrices import Matrices
from symgeo.regression.pairs import Pairs


@dataclass(frozen=True)
class Model:
    """The posterior is the prior times exp(total·the mean log-likelihood of the pairs)."""

    family: Family
    prior: Any
    likelihood: Callable[[Array, Array], Array] | None
    """The logarithm of a response's density given the image. None is −½|y − γx|²."""
    samples: int
    _readings: list[PriorTerms] = field(default_factory=list)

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

    @property
    def resolution(self) -> float | None:
        """That of the coarsest search of the prior so far, or None if it needed none."""
        return max(filter(None, (terms.resolution for terms in self._readings)), default=None)

    def cloud(self, pairs: Pairs, total: float, slow: bool, rng: np.random.Generator) -> Cloud:
        """Integrate one posterior, with fewer nodes if the loss is ``slow`` to evaluate."""
        likelihood = Likelihood(self.family, pairs, total, self.likelihood, self.prior is None)
        # Where the family has no bounds, the search of the prior depends on the data.
        if not self._readings or not likelihood.bounded:
            self._readings.append(
                PriorTerms(self.family, self.prior, likelihood.draw, self.samples)
            )
        prior, rule = self._readings[-1], FINE
        if slow:
            rule = COARSE if len(prior.terms) == 1 and prior.terms[0].plain else MEDIUM
        samples = self.samples // 8 if slow else self.samples
        return Integration(likelihood, prior, rule, samples, rng).cloud()
