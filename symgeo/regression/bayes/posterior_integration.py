"""The posterior of one problem, term by term: by Gauss rules where they work, or by sampling.

`priors` splits the prior into terms, from their form (`expressions`) or by a search (`survey`).
Each term then takes the first method that suits it: one rule about a matrix Fisher mode (`fisher`),
rules on adaptive cells (`cubature`), or sampling (`tempering`). `cloud` adds up the parts.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from symgeo._core import EPSILON
from symgeo.errors import LimitExceeded, SymgeoError
from symgeo.manifolds import SO
from symgeo.regression.bayes import rotation_cubature
from symgeo.regression.bayes.conjugate import FisherPosterior, Rule
from symgeo.regression.bayes.pair_likelihood import Likelihood
from symgeo.regression.bayes.peak_search import MAX_PEAKS
from symgeo.regression.bayes.peaks import (
    Density,
    Guide,
    Peak,
    climb,
    explained,
    guide_to,
    profiles,
    rows_of,
    strictly_inside,
)
from symgeo.regression.bayes.posterior import Cloud, Nodes, Part
from symgeo.regression.bayes.prior_terms import PriorTerms
from symgeo.regression.bayes.sequential_monte_carlo import ISLANDS, KEPT, sample
from symgeo.regression.bayes.term import Term
from symgeo.regression.families.matrices import Matrices, Rotations

MAX_SAMPLED_DIM = 30
MAX_CONCENTRATION = 1e13
"""Beyond this, rounding in the logarithm of the likelihood would show."""
MAX_RISE = 12
"""How far the logarithm of a prior may rise beyond the end of a rule for the likelihood."""
NOTICED = 1e-3
"""A mode matters if it moves the mean by this many spreads, which is a tenth of the usual error."""
CANDIDATES = 1024
CLIMBS = 192
"""The starts from which the modes of a posterior are sought, times the dimension."""


@dataclass(frozen=True)
class Integration:
    """The likelihood of one problem, the prior, and how finely to integrate their product."""

    likelihood: Likelihood
    prior: PriorTerms
    rule: Rule
    samples: int
    rng: np.random.Generator

    def cloud(self) -> Cloud:
        """Return the posterior as weighted points."""
        likelihood, family = self.likelihood, self.likelihood.family
        parts = [part for term in self.prior.terms for part in self._parts(term)]
        if not any(part.mass > -np.inf for part in parts):
            raise _unsupported()
        cloud = Cloud.of(family, parts)
        guarded = likelihood.alone and not likelihood.function and not likelihood.bounded
        points = cloud.nodes.points
        if guarded and np.quantile(likelihood.broad.density(points), 0.001) < -8 - family.dim:
            raise SymgeoError(
                "the posterior spreads far beyond the fit, and under a flat prior it may be "
                "improper, as it is for an angle; give the parameters ranges, or give a prior"
            )
        return cloud

    def _parts(self, term: Term) -> list[Part]:
        """Integrate a term by the first method that suits it."""
        likelihood, family = self.likelihood, self.likelihood.family
        about_mode = term.plain and family.over == SO(3) and likelihood.slope is not None
        if about_mode and (part := self._about_mode(term)):
            return [part]
        if not likelihood.function and not self._moderate:
            raise LimitExceeded(
                f"concentration times |y|² sums to more than {MAX_CONCENTRATION:g}, the limit for "
                "sampling; the posterior is then as good as a point, which regress finds"
            )
        # Cells need a smooth integrand, which a caller's likelihood is taken to be beside a Prior.
        written = not (likelihood.alone or self.prior.opaque)
        smooth = term.smooth and (written or not likelihood.function)
        if smooth and family.over in (SO(2), SO(3)) and (part := self._on_cells(term)):
            return [part]
        if family.dim > MAX_SAMPLED_DIM:
            raise LimitExceeded(
                f"over has dimension {family.dim}, past the limit of {MAX_SAMPLED_DIM} for "
                "sampling",
                argument="over",
            )
        if term.expr is None:
            return self._sampled(term)
        return [part for own in self.prior.searched(term) for part in self._parts(own)]

    @property
    def _moderate(self) -> bool:
        return self.likelihood.total * self.likelihood.pairs.moments()[2][0] <= MAX_CONCENTRATION

    def _about_mode(self, term: Term) -> Part | None:
        """Use the rules of the matrix Fisher law that the likelihood and the term's slope make."""
        assert self.likelihood.slope is not None
        slope = np.zeros((3, 3)) if term.slope is None else term.slope
        fisher = FisherPosterior(self.likelihood.slope + slope)
        part = fisher.part(term.factor or term.density, self.rule)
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
        value = term.density(node)[0] - (term.factor or term.density)(node)[0]
        data = self.likelihood.density(fisher.centre[None])[0]
        level = value + np.sum(slope * (fisher.centre - node)) + data
        rounding = min(8 * EPSILON * (abs(data) + np.sum(abs(slope))), 1)
        return replace(part, masses=part.masses + level, rounding=rounding)

    def _frames(self, family: Rotations, term: Term) -> Iterator[rotation_cubature.Angles]:
        """Yield angles that suit the term, and then ones that suit the likelihood."""
        if (
            term.exponent
            and family.dim == 3
            and (own := rotation_cubature.along_axis(family, term.exponent))
        ):
            yield own
        if term.ridge is not None:
            yield rotation_cubature.along_ridge(term.ridge, self.rng.uniform(0, 2 * np.pi))
            return
        likelihood = self.likelihood
        slope = likelihood.total * likelihood.pairs.moments()[0][0]
        twist = self.rng.uniform(0, 2 * np.pi) if term.peaks or family.dim == 1 else 0
        yield rotation_cubature.along_ridge(
            slope if term.slope is None else slope + term.slope, twist
        )

    def _on_cells(self, term: Term) -> Part | None:
        likelihood, family = self.likelihood, self.likelihood.family
        assert isinstance(family, Rotations)
        if likelihood.function:
            term = replace(term, peaks=[*term.peaks, *self._modes(self._target(term))[:4]])
        for angles in self._frames(family, term):
            part = rotation_cubature.integrate(
                family, angles, term, likelihood.density, self.rule.cell_orders
            )
            if part:
                return part
        return None

    def _target(self, term: Term) -> Density:
        return lambda points: term.density(points) + self.likelihood.density(points)

    @np.errstate(all="ignore")
    def _modes(self, target: Density) -> list[Peak]:
        """Return local maxima of a posterior, from the best of many maps and from least squares."""
        likelihood, family = self.likelihood, self.likelihood.family
        points, scales = likelihood.draw(self.samples // 2, np.random.default_rng(0))
        values = np.nan_to_num(strictly_inside(family, target, np.nan)(points), nan=-np.inf)
        # The best starts are high points that are far from any higher one.
        best = np.argsort(-values)[:CANDIDATES]
        places = rows_of(points[best]) / (1 if isinstance(family, Matrices) else scales[1])
        gaps = cdist(places, places)
        gaps[np.triu_indices(len(best))] = np.inf
        best = best[np.argsort(-gaps.min(axis=1))[: max(CLIMBS // family.dim, 24)]]
        starts, scales = np.concatenate([likelihood.fit.points, points[best]]), scales[[1, *best]]
        ends = climb(family, target, starts, scales)
        own = np.unique((rows_of(ends) / scales.min()).round(5), axis=0, return_index=True)[1]
        return profiles(family, target, ends[own], scales[own])

    def _sampled(self, term: Term) -> list[Part]:
        """Sample a term. If that passes over a high mode, sample again with a guide to each."""
        likelihood, family, target = self.likelihood, self.likelihood.family, self._target(term)
        draw = (family, likelihood.broad)
        # Each island must start with some particles on the prior's ridges.
        samples = max(self.samples, int(2 * ISLANDS * KEPT / (term.crowded or 1)))
        if samples > 16 * self.samples:
            raise LimitExceeded(
                f"prior has more than {MAX_PEAKS} narrow peaks, or a ridge, that would take "
                f"samples={samples // 16 + 1} or more to find",
                argument="prior",
            )
        part = sample(*draw, target, term.guide, samples, self.rng)
        if part is None:
            if term.remainder:
                return []
            raise _unsupported()
        # The logarithm of a normal likelihood of a linear map is concave, or linear on an orbit.
        simple = likelihood.slope is not None or (
            type(family) is Matrices and not likelihood.function
        )
        if (
            term.guide
            or term.crowded
            or (simple and term.exponent is None and term.highest == -np.inf)
        ):
            return [part]
        guides, floor = self._missed(target, part)
        if not guides:
            return [part]
        terms = Term(target).split(guides, floor)
        parts = (sample(*draw, own.density, own.guide, self.samples, self.rng) for own in terms)
        return [part for part in parts if part]

    def _missed(self, target: Density, part: Part) -> tuple[list[Guide], float]:
        """Return guides to the modes that matter if some sample lacks one, and a level below."""
        family, modes = self.likelihood.family, self._modes(target)
        if not modes:
            return [], 0
        shares = softmax([mode.top + np.log(mode.widths).sum() for mode in modes])
        places = Nodes(np.array([mode.point for mode in modes]), shares)
        gaps = np.linalg.norm(rows_of(places.points - places.mean), axis=1)
        effects = shares * gaps / np.hypot(places.spread, part.rules[0].spread)
        effects[shares.argmax()] = np.inf
        islands = [rule.points[:: max(1, len(rule.points) // 512)] for rule in part.rules]
        guides: list[Guide] = []
        missed, floor = False, np.inf
        for i in np.argsort(-effects)[: (effects > NOTICED).sum()]:
            mode = modes[i]
            if len(guides) < MAX_PEAKS and not explained(guides, mode.point[None], mode.top - 1)[0]:
                guides.append(guide := guide_to(family, target, mode))
                # Of a normal law, nine tenths lie within this much of the top of the logarithm.
                near = mode.top - family.dim / 2 - family.dim**0.5
                missed |= any((guide.density(points) > near).mean() < 0.02 for points in islands)
                floor = min(floor, near - 4)
        return guides if missed else [], floor


def _unsupported() -> SymgeoError:
    return SymgeoError(
        "prior is zero nearly everywhere, so the samples cannot find its support", argument="prior"
    )
