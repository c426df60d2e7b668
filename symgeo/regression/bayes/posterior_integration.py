"""The posterior of one problem, term by term: by Gauss rules where they work, or by sampling.

Each term of the prior takes the first method that suits it: one rule about a matrix Fisher mode
(`conjugate`), rules on adaptive cells (`rotation_cubature`), or `sequential_monte_carlo`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import softmax

from symgeo._core import EPSILON
from symgeo.errors import LimitExceeded, SymgeoError
from symgeo.manifolds import SO
from symgeo.regression.bayes import peaks
from symgeo.regression.bayes.conjugate import COARSE, FINE, MEDIUM, FisherPosterior
from symgeo.regression.bayes.pair_likelihood import PairLikelihood
from symgeo.regression.bayes.peak_search import MAX_PEAKS
from symgeo.regression.bayes.peaks import Laplace, LogDensity, Peak, rows_of
from symgeo.regression.bayes.posterior import DiscretePosterior, Nodes, TermIntegral
from symgeo.regression.bayes.prior_terms import PriorTerms
from symgeo.regression.bayes.rotation_cubature import EulerAngles, RotationCubature
from symgeo.regression.bayes.sequential_monte_carlo import ISLANDS, KEPT, sample_by_tempering
from symgeo.regression.bayes.term import PriorTerm
from symgeo.regression.families.matrices import Matrices, Rotations

MAX_SAMPLED_DIM = 30
MAX_CONCENTRATION = 1e13
"""Beyond this, rounding in the logarithm of the likelihood would show."""
MAX_RISE = 12
"""How far the logarithm of a prior may rise beyond the end of a rule for the likelihood."""
NOTICED = 1e-3
"""A mode matters if it moves the mean by this many spreads, which is a tenth of the usual error."""
CANDIDATES = 1024
"""The highest random maps, among which starts are chosen."""
ASCENTS = 192
"""The starts from which the modes of a posterior are sought, times the dimension."""


class PosteriorIntegration:
    """The likelihood of one problem times the prior. For a ``slow`` loss it takes fewer nodes."""

    def __init__(
        self,
        likelihood: PairLikelihood,
        prior: PriorTerms,
        samples: int,
        slow: bool,
        rng: np.random.Generator,
    ) -> None:
        self.likelihood, self.family, self.prior = likelihood, likelihood.family, prior
        self.rule, self.samples, self.rng = FINE, samples, rng
        if slow:
            plain = len(prior.terms) == 1 and prior.terms[0].plain
            self.rule, self.samples = COARSE if plain else MEDIUM, samples // 8

    def posterior(self) -> DiscretePosterior:
        """Return the posterior as weighted points."""
        likelihood, family = self.likelihood, self.family
        parts = [part for term in self.prior.terms for part in self._parts(term)]
        if not any(part.mass > -np.inf for part in parts):
            raise _unsupported()
        posterior = DiscretePosterior.of(family, parts)
        # A flat prior on an unbounded family may leave the posterior improper.
        doubtful = likelihood.flat_prior and not likelihood.function and not likelihood.bounded
        points = posterior.nodes.points
        if doubtful and np.quantile(likelihood.reference.density(points), 0.001) < -8 - family.dim:
            raise SymgeoError(
                "the posterior spreads far beyond the fit, and under a flat prior it may be "
                "improper, as it is for an angle; give the parameters ranges, or give a prior",
                argument="prior",
            )
        return posterior

    def _parts(self, term: PriorTerm) -> list[TermIntegral]:
        """Integrate a term by the first method that suits it."""
        likelihood, family = self.likelihood, self.family
        about_mode = term.plain and family.over == SO(3) and likelihood.slope is not None
        if about_mode and (part := self._about_mode(term)):
            return [part]
        if not likelihood.function and not self._moderate:
            raise LimitExceeded(
                f"concentration times |y|² sums to more than {MAX_CONCENTRATION:g}, the limit for "
                "sampling; the posterior is then as good as a point, which regress finds",
                argument="concentration",
            )
        # Cells need a smooth integrand, which a caller's likelihood is taken to be beside a Prior.
        smooth = term.smooth and (self.prior.symbolic or not likelihood.function)
        if smooth and family.over in (SO(2), SO(3)) and (part := self._on_cells(term)):
            return [part]
        if family.dim > MAX_SAMPLED_DIM:
            limit = f"past the limit of {MAX_SAMPLED_DIM} for sampling"
            raise LimitExceeded(f"over has dimension {family.dim}, {limit}", argument="over")
        if term.expr is None:
            return self._sampled(term)
        return [part for own in self.prior.searched(term) for part in self._parts(own)]

    @property
    def _moderate(self) -> bool:
        return self.likelihood.total * self.likelihood.pairs.moments[2][0] <= MAX_CONCENTRATION

    def _about_mode(self, term: PriorTerm) -> TermIntegral | None:
        """Use the rules of the matrix Fisher density that the likelihood and the slope make."""
        assert self.likelihood.slope is not None
        slope = np.zeros((3, 3)) if term.slope is None else term.slope
        fisher = FisherPosterior(self.likelihood.slope + slope)
        factor = term.factor or term.density
        rules = map(partial(fisher.nodes, factor), self.rule.orders, self.rule.depths)
        with np.errstate(all="ignore"):
            part = TermIntegral.of_rules(rules)
        found = np.isfinite(part.masses).all()
        if not (found and (self.prior.conjugate or part.gap <= self.rule.tolerance)):
            return None
        nodes = part.rules[0]
        node = nodes.points[[nodes.weights.argmax()]]
        # The rules end where the likelihood is small, which a much higher prior could make up for.
        cut = fisher.stiffness.max() > self.rule.depths[1] and self._moderate
        if cut and term.highest > term.density(node)[0] + MAX_RISE:
            return None
        if len(self.prior.terms) == 1 and self.prior.terms[0] is term:
            return part
        # The factor may vanish at the mode, so the exponential is measured at the heaviest node.
        value = term.density(node)[0] - factor(node)[0]
        data = self.likelihood.density(fisher.centre[None])[0]
        level = value + np.sum(slope * (fisher.centre - node)) + data
        rounding = min(8 * EPSILON * (abs(data) + np.sum(abs(slope))), 1)
        return replace(part, masses=part.masses + level, rounding=rounding)

    def _angles(self, family: Rotations, term: PriorTerm) -> Iterator[EulerAngles]:
        """Yield angles that suit the term, and then ones that suit the likelihood."""
        if term.exponent and (own := EulerAngles.along_axis(family, term.exponent)):
            yield own
        if term.ridge is not None:
            yield EulerAngles.along_ridge(term.ridge, self.rng.uniform(0, 2 * np.pi))
            return
        slope = self.likelihood.total * self.likelihood.pairs.moments[0][0]
        twist = self.rng.uniform(0, 2 * np.pi) if term.peaks or family.dim == 1 else 0
        yield EulerAngles.along_ridge(slope if term.slope is None else slope + term.slope, twist)

    def _on_cells(self, term: PriorTerm) -> TermIntegral | None:
        """Use adaptive Gauss rules, in the first angles in which they converge."""
        assert isinstance(self.family, Rotations)
        if self.likelihood.function:
            term = replace(term, peaks=[*term.peaks, *self._modes(self._target(term))[:4]])
        for angles in self._angles(self.family, term):
            cubature = RotationCubature(self.family, angles, term, self.likelihood.density)
            if part := cubature.integral(self.rule.cell_orders):
                return part
        return None

    def _target(self, term: PriorTerm) -> LogDensity:
        return lambda points: term.density(points) + self.likelihood.density(points)

    @np.errstate(all="ignore")
    def _modes(self, target: LogDensity) -> list[Peak]:
        """Return local maxima of a posterior, from the best of many maps and from least squares."""
        likelihood, family = self.likelihood, self.family
        points, scales = likelihood.draw(self.samples // 2, np.random.default_rng(0))
        best = peaks.promising(family, target, points, scales[1], CANDIDATES)
        best = best[: max(ASCENTS // family.dim, 24)]
        starts, scales = np.concatenate([likelihood.fit.points, points[best]]), scales[[1, *best]]
        ends = peaks.maximise(family, target, starts, scales)
        own = np.unique((rows_of(ends) / scales.min()).round(5), axis=0, return_index=True)[1]
        return peaks.profiles(family, target, ends[own], scales[own])

    def _sampled(self, term: PriorTerm) -> list[TermIntegral]:
        """Sample a term. If that passes over a high mode, split it at its modes and start again."""
        likelihood, family, target = self.likelihood, self.family, self._target(term)
        sample = partial(sample_by_tempering, family, likelihood.reference)
        # Each island must start with some particles on the prior's ridges.
        samples = max(self.samples, int(2 * ISLANDS * KEPT / (term.crowded or 1)))
        if samples > 16 * self.samples:
            raise LimitExceeded(
                f"prior has more than {MAX_PEAKS} narrow peaks, or a ridge, that would take "
                f"samples={samples // 16 + 1} or more to find",
                argument="prior",
            )
        part = sample(target, term.bridge, samples, self.rng)
        if part is None:
            if term.remainder:
                return []
            raise _unsupported()
        # The logarithm of a normal likelihood of a linear map is concave, or linear on an orbit.
        concave = type(family) is Matrices and not likelihood.function
        unimodal = concave or likelihood.slope is not None
        simple = unimodal and term.exponent is None and term.highest == -np.inf
        if term.bridge or term.crowded or simple:
            return [part]
        fits, floor = self._missed(target, part)
        if not fits:
            return [part]
        terms = PriorTerm(target).split(fits, floor)
        parts = (sample(own.density, own.bridge, self.samples, self.rng) for own in terms)
        return [part for part in parts if part]

    def _missed(self, target: LogDensity, part: TermIntegral) -> tuple[list[Laplace], float]:
        """If some sample lacks a mode that matters, return their approximations and a floor."""
        family, modes = self.family, self._modes(target)
        if not modes:
            return [], 0
        shares = softmax([mode.top + np.log(mode.widths).sum() for mode in modes])
        places = Nodes(np.array([mode.point for mode in modes]), shares)
        gaps = np.linalg.norm(rows_of(places.points - places.mean), axis=1)
        effects = shares * gaps / np.hypot(places.spread, part.rules[0].spread)
        effects[shares.argmax()] = np.inf
        islands = [rule.points[:: max(1, len(rule.points) // 512)] for rule in part.rules]
        fits: list[Laplace] = []
        missed, floor = False, np.inf
        for i in np.argsort(-effects)[: (effects > NOTICED).sum()]:
            mode = modes[i]
            covered = peaks.explained(fits, mode.point[None], mode.top - 1)[0]
            if len(fits) < MAX_PEAKS and not covered:
                fits.append(fit := peaks.approximate(family, target, mode))
                # Nine tenths of a normal distribution lie above this level.
                near = mode.top - family.dim / 2 - family.dim**0.5
                missed |= any((fit.density(points) > near).mean() < 0.02 for points in islands)
                floor = min(floor, near - 4)
        return fits if missed else [], floor


def _unsupported() -> SymgeoError:
    return SymgeoError(
        "prior is zero nearly everywhere, so the samples cannot find its support", argument="prior"
    )
