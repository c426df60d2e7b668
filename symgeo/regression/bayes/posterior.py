"""Posteriors on a family of maps: as weighted points, and as what a fit keeps of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri, logsumexp

from symgeo._core import Array, stored_in
from symgeo._solvers import monte_carlo
from symgeo.errors import NotConverged
from symgeo.regression.families.family import Family
from symgeo.regression.families.matrices import Orbits

LEVELS = 0.5 + np.tanh(np.linspace(-10, 10, 1001)) / 2
"""The probabilities at which radii are tabulated: equal steps of the logit, from 2e-9 on."""
NEGLIGIBLE = 1e-30
"""The share of a part that is left out. Its effect on the covariance, too, is lost in rounding."""
ROUNDING = 2e-14
"""The relative error of a sum over the nodes."""
AGREEMENT = 0.5
"""Samples whose means are further apart than this many spreads have found different modes."""


class Posterior(ABC):
    """The posterior of one problem."""

    centre: Array
    """The map nearest to the posterior mean."""
    covariance: Array
    """The second moment of the coordinates about the centre."""

    @abstractmethod
    def radius(self, level: float) -> float:
        """Return the radius at which the covariance's ellipsoid has this probability."""


@stored_in("symgeo.storage")
@dataclass(frozen=True)
class NormalPosterior(Posterior):
    """The posterior among all matrices, with normal errors and a flat prior."""

    centre: Array
    covariance: Array

    def radius(self, level: float) -> float:
        return chdtri(len(self.covariance), 1 - level) ** 0.5


@stored_in("symgeo.storage")
@dataclass(frozen=True)
class TabulatedPosterior(Posterior):
    """A posterior that has been integrated numerically, with its radii at the `LEVELS`."""

    centre: Array
    covariance: Array
    radii: Array

    def radius(self, level: float) -> float:
        return float(np.interp(level, LEVELS, self.radii))


@dataclass(frozen=True)
class Nodes:
    """Points with weights that sum to one."""

    points: Array
    weights: Array

    @property
    def mean(self) -> Array:
        """Their mean in the ambient space."""
        return np.tensordot(self.weights, self.points, 1)

    @property
    def spread(self) -> float:
        """The root mean square of their distances from the mean."""
        gaps = (self.points - self.mean).reshape(len(self.points), -1)
        return float(self.weights @ np.vecdot(gaps, gaps)) ** 0.5

    @staticmethod
    def pooled(parts: Sequence[Nodes], shares: Array) -> Nodes:
        """Return the mixture whose weights are in proportion to the shares."""
        if len(parts) == 1:
            return parts[0]
        weights = [part.weights * x for part, x in zip(parts, shares / shares.sum(), strict=True)]
        return Nodes(np.concatenate([part.points for part in parts]), np.concatenate(weights))


@dataclass(frozen=True)
class TermIntegral:
    """The posterior's share from one term of the prior, by several rules of integration.

    If ``random`` those are independent samples. If not, they are a rule and a cruder one.
    """

    rules: Sequence[Nodes]
    masses: Array
    """The logarithm of the integral of the term times the likelihood, by each rule."""
    random: bool = False
    error: float = 0.0
    """An error, relative to the spread, that the two rules may share."""
    rounding: float = 0.0
    """The rounding error of the masses."""

    @staticmethod
    def of_rules(rules: Iterable[tuple[Array, Array]], depth: float = np.inf) -> TermIntegral:
        """Return it from each Gauss rule's maps and the logarithms of their masses.

        Maps that are ``depth`` below the heaviest are left out.
        """
        nodes, totals = [], []
        for points, logs in rules:
            top = logs.max()
            if not (kept := logs > top - depth).all():
                points, logs = points[kept], logs[kept]
            masses = np.exp(logs - top)
            nodes.append(Nodes(points, masses / masses.sum()))
            totals.append(top + np.log(masses.sum()))
        return TermIntegral(nodes, np.array(totals))

    @property
    def mass(self) -> float:
        """The best estimate of that logarithm."""
        return logsumexp(self.masses, b=1 / len(self.masses)) if self.random else self.masses[0]

    @property
    def gap(self) -> float:
        """The root mean square distance between the rules' means, over the spread of one rule."""
        means = np.array([rule.mean for rule in self.rules])
        with np.errstate(all="ignore"):
            spread = np.median([rule.spread for rule in self.rules[: 1 + 4 * self.random]])
            return np.sqrt(2 * means.var(axis=0, ddof=1).sum()) / spread


@dataclass(frozen=True)
class DiscretePosterior:
    """A posterior as weighted maps, with cruder versions that measure the error of that.

    If there are ``shares``, the others are independent samples, of which it is that mixture. If
    not, there is one, of a lower order.
    """

    family: Family
    nodes: Nodes
    others: Sequence[Nodes]
    shares: Array | None = None
    floor: float = 0.0
    """An error that the others do not show, such as rounding."""

    @staticmethod
    def of(family: Family, parts: Sequence[TermIntegral]) -> DiscretePosterior:
        """Return the sum of the parts."""
        top = max(part.mass for part in parts)
        parts = [part for part in parts if part.masses.max() > top + np.log(NEGLIGIBLE)]
        count = max(len(part.rules) for part in parts)
        random = any(part.random for part in parts)
        # Beside samples, a Gauss rule stands as it is in each of them.
        chosen = [np.arange(count) * (part.random == random) for part in parts]
        masses = np.exp([part.masses[own] - top for part, own in zip(parts, chosen, strict=True)])
        if not random:  # The cruder rule is made to show what rounding does to the shares.
            masses[:, 1] *= np.exp([p.rounding * np.cos(2.4 * i) for i, p in enumerate(parts)])
        rules = [
            Nodes.pooled([p.rules[own[i]] for p, own in zip(parts, chosen, strict=True)], column)
            for i, column in enumerate(masses.T)
        ]
        unseen = [p.error + (p.gap if random and not p.random else 0) for p in parts]
        floor = ROUNDING * abs(rules[0].points).max()
        if any(unseen):
            floor += np.average(unseen, weights=masses.sum(axis=1)) * rules[0].spread
        if not random:
            return DiscretePosterior(family, rules[0], rules[1:], None, floor)
        # Samples of one mode count alike. Otherwise each counts by the mass that it has found.
        alike = len(parts) == 1 and parts[0].gap < AGREEMENT
        shares = np.full(count, 1 / count) if alike else masses.sum(axis=0) / masses.sum()
        if shares.max() > 0.6:
            reason = (
                "independent samples disagree on where the posterior's mass lies; raise samples"
            )
            raise NotConverged(reason, argument="samples")
        return DiscretePosterior(family, Nodes.pooled(rules, shares), rules, shares, floor)

    def error(self, result: Array, others: Array) -> float:
        """Return the error of a result, given what the other rules make of it.

        For samples it is the jackknife's standard error.
        """
        gaps = (others - result).reshape(len(others), -1)
        if (shares := self.shares) is not None:
            # To leave out a sample would move the result by its gap times share/(1 − share).
            gaps = monte_carlo.standard_error((gaps.T * (len(gaps) - 1) * shares / (1 - shares)).T)
        return float(np.hypot.reduce(abs(gaps).ravel()))

    def stated(self, error: float) -> float:
        """Return the distance within which a result is said to be right, given its `error`."""
        return error * (1 if self.shares is None else monte_carlo.STANDARD_ERRORS) + self.floor

    @property
    def mean_error(self) -> float:
        """The stated error of the mean."""
        means = np.array([part.mean for part in self.others])
        return self.stated(self.error(self.nodes.mean, means))

    @cached_property
    def centre(self) -> Array:
        """The map nearest to the mean."""
        mean = self.nodes.mean
        return self.family.nearest(mean[None])[0][0] if isinstance(self.family, Orbits) else mean

    def summary(self) -> TabulatedPosterior:
        """Return the covariance and the quantiles of the Mahalanobis distance."""
        weights = self.nodes.weights
        ways = self.family.coordinates(self.centre[None], self.nodes.points)
        covariance = (ways.T * weights) @ ways
        scaled = ways / np.sqrt(covariance.diagonal())
        white = np.linalg.solve((scaled.T * weights) @ scaled, scaled.T)
        lengths = np.sqrt(np.vecdot(scaled, white.T))
        order = lengths.argsort()
        radii = np.interp(LEVELS, weights[order].cumsum() - weights[order] / 2, lengths[order])
        return TabulatedPosterior(self.centre, covariance, radii)
