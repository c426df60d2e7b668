"""Bayes estimates: the maps of least posterior risk (Butler and Levit, §3.2).

The risk under (107) or (118) is a mean loss over pairs (θ, γθ), with θ from the design measure and
γ from the posterior. So each estimate is one more regression.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from symgeo._core import Array, Numbers, Rowwise
from symgeo._solvers import Outcome, gauss_legendre
from symgeo.errors import SymgeoError
from symgeo.manifolds import SO
from symgeo.regression.bayes.least_risk import PosteriorRisk, least_risk, undetermined
from symgeo.regression.bayes.posterior import DiscretePosterior, Nodes
from symgeo.regression.families.family import Family
from symgeo.regression.families.matrices import Matrices, Orbits
from symgeo.regression.families.parametric import Parametric
from symgeo.regression.least_squares.regress import pair_function
from symgeo.regression.least_squares.solve import Solution, fastest, objective_of, solve
from symgeo.regression.losses import Angles, Differenced, squared_angle
from symgeo.regression.pairs import (
    Pairs,
    flat,
    read_shares,
    read_vectors,
    require_finite,
    with_length,
)

Loss = str | Rowwise
"""A loss once it is read: "chordal", "geodesic", or a caller's function."""

POOL = 4096
"""The sets of uniform design points that are drawn, for the maps of the posterior to share."""
MAX_PAIRS = 2_000_000
"""Beyond this, each map of the posterior meets only a few of the design points."""
SAMPLE = 256
"""The pairs on which descents of the risk begin."""


def _draw_design(
    family: Family, design: Nodes | None, count: int, rng: np.random.Generator
) -> Array:
    """Return a few design points for each of that many maps."""
    if design:
        marks = (np.arange(4) + rng.random((count, 1))) / 4
        return design.points[design.weights.cumsum()[:-1].searchsorted(marks, "right")]
    if isinstance(family, Parametric):
        pool = family.uniform(4 * POOL, rng).reshape(POOL, 4, -1)
    else:  # Over an orthonormal frame, the mean of a quadratic is exact.
        pool = np.linalg.qr(rng.standard_normal((POOL, *[family.source.entries] * 2)))[0]
    return pool[rng.integers(POOL, size=count)]


def read_design(
    family: Family, points: Numbers | None, weights: Numbers | None, loss: Loss
) -> Nodes | None:
    """Return the design measure dθ of (106), or None if it is to be uniform on the source."""
    if points is None and weights is not None:
        reason = "design_weights needs design, the points that they belong to"
        raise SymgeoError(reason, argument="design_weights")
    if points is not None and isinstance(loss, MapLoss):
        reason = "design has no part in a loss that is a function of two maps"
        raise SymgeoError(reason, argument="design")
    if loss == "geodesic" and isinstance(family, Matrices):
        family.require_spheres("the geodesic loss")
    if points is None:
        return None
    x = read_vectors(points, "design", family.source)
    if x.ndim != 2 or not len(x):
        reason = f"design must list one or more points, not have shape {np.asarray(points).shape}"
        raise SymgeoError(reason, argument="design")
    require_finite(x, "design", (len(x),))
    given = read_shares(np.ones(len(x)) if weights is None else weights, "design_weights", len(x))
    if given.ndim != 1:
        reason = f"design_weights must have shape ({len(x)},), not {given.shape}"
        raise SymgeoError(reason, argument="design_weights")
    if loss == "geodesic" and isinstance(family, Matrices):
        x = with_length(x, 1, "design", (), "the geodesic loss")
    return Nodes(family.designs(x[None], (), "design")[0], given)


def from_means(family: Family, means: Array, design: Nodes | None) -> Solution:
    """Return the estimates under the loss (107), which solve (113) for each posterior mean."""
    if not isinstance(family, Orbits):
        return Solution(means, *np.ones((2, len(means)), dtype=bool))
    theta = np.eye(means.shape[2])
    if design:
        x = design.points[None]
        theta = Pairs(x, x[..., :0], design.weights[None]).condensed().x[0]
        theta = theta / (abs(theta).max() or 1)
    pairs = Pairs(np.broadcast_to(theta, (len(means), *theta.shape)), theta @ means.mT)
    return solve(family, pairs, "chordal")


class MapLoss(Rowwise):
    """A caller's loss whose arguments are maps."""


class _BetweenMaps(Differenced):
    """A caller's loss between maps. The responses are the posterior's points."""

    def losses(self, block: Pairs, points: Array) -> Array:
        return self.function(points.reshape(len(points), 1, -1), block.y)


class _MeanSquaredAngle(Angles):
    """The loss (118) on SO(3), with dθ uniform. The responses are the posterior's points.

    Two rotations put θ at the squared chord (3 − tr γ̂ᵀγ)(1 − t²), where t, the height of θ along
    the axis between them, is uniform. So the mean over θ is a function of the trace alone.
    """

    def slopes(self, block: Pairs) -> Array:
        return block.y.mT / 2

    def profile(self, chords: Array) -> tuple[Array, Any, Any]:
        # Near a half turn the angle has a corner at t = 0, so the rule is in √t.
        nodes, weights = gauss_legendre(14)
        roots = (nodes + 1) / 2
        rings, weights = 1 - roots**4, weights * roots
        terms = enumerate(squared_angle((chords + 1)[..., None] * rings))
        value, first, second = (term @ (weights * rings**order) for order, term in terms)
        return value, first, second

    def losses(self, block: Pairs, points: Array) -> Array:
        return self.profile(2 - np.vecdot(block.y, flat(points)[:, None]))[0]


def _listed(nodes: Nodes) -> Pairs:
    """Return pairs that have the maps as their responses, and no design points."""
    rows = nodes.points.reshape(1, len(nodes.points), -1)
    return Pairs(rows[..., :0], rows, nodes.weights[None])


def _paired(family: Family, nodes: Nodes, theta: Array, weights: Array | float) -> Pairs:
    """Return the pairs (θ, γθ), where ``theta`` has a row of design points for each map."""
    theta = np.broadcast_to(theta, (len(nodes.points), *theta.shape[1:]))
    images = family.images(nodes.points, theta)
    masses = np.broadcast_to(nodes.weights[:, None] * weights, images.shape[:2])
    x, y = (v.reshape(1, -1, v.shape[2]) for v in (theta, images))
    return Pairs(x, y, masses.reshape(1, -1) / masses.sum())


def _joined(parts: Sequence[Pairs], shares: Array) -> Pairs:
    weighted = zip(parts, shares, strict=True)
    columns = zip(*((part.x, part.y, part.w * share) for part, share in weighted), strict=True)
    return Pairs(*(np.concatenate(column, axis=1) for column in columns))


def read_loss(family: Family, loss: str | Callable[..., Any], pairs: Pairs) -> Loss:
    """Return a caller's loss: between maps, unless it gives no one number for two matrices."""
    if not callable(loss):
        return loss
    rng = np.random.default_rng(0)
    maps = family.scatter(family.centres(16), np.ones((16, family.dim)), rng).reshape(16, -1)
    with np.errstate(all="ignore"):
        if np.size(loss(*family.write_rows(maps[:2]))) == 1:
            return MapLoss(loss, "loss", family.write_rows).tried(maps)
    return pair_function(family, loss, "loss", pairs)


def is_slow(loss: Loss) -> bool:
    """Say whether a loss has to be called on one pair of maps at a time."""
    return isinstance(loss, Rowwise) and not loss.whole


def _risk(
    posterior: DiscretePosterior, loss: Loss, design: Nodes | None, rng: np.random.Generator
) -> PosteriorRisk:
    """Write the posterior risk as a mean loss over pairs."""
    family, centre = posterior.family, posterior.centre[None]
    rules = [posterior.nodes, *posterior.others]
    if isinstance(loss, MapLoss):
        whole, *others = map(_listed, rules)
        if isinstance(family, Orbits):
            units = family.units(whole, centre)
        else:  # A long step is ten standard deviations.
            ways = family.coordinates(centre, posterior.nodes.points)
            units = 10 * np.sqrt(posterior.nodes.weights @ ways**2)[None]
        return PosteriorRisk(_BetweenMaps(family, whole, units, loss), others, posterior)
    if loss == "geodesic" and not design and family.over == SO(3):
        whole, *others = map(_listed, rules)
        return PosteriorRisk(_MeanSquaredAngle(family, whole, np.ones((1, 3))), others, posterior)
    if loss == "geodesic" and not design and family.over == SO(2):
        design = Nodes(np.eye(2)[:1], np.ones(1))  # All design points turn alike.
    if design and len(design.points) * len(posterior.nodes.points) <= MAX_PAIRS:
        whole, *others = (_paired(family, n, design.points[None], design.weights) for n in rules)
    else:  # Each replicate draws its own design points. A Gauss rule is replicated eight times.
        rules = [posterior.nodes] * 8 if posterior.shares is None else rules[1:]
        shares = np.full(8, 1 / 8) if posterior.shares is None else posterior.shares
        drawn = (_draw_design(family, design, len(n.points), rng) for n in rules)
        others = [_paired(family, n, theta, 1) for n, theta in zip(rules, drawn, strict=True)]
        whole, posterior = _joined(others, shares), replace(posterior, shares=shares)
    kind = family.geodesic_loss() if loss == "geodesic" else loss
    return PosteriorRisk(fastest(objective_of(family, whole, kind, centre)), others, posterior)


def decide(
    posterior: DiscretePosterior,
    loss: Loss,
    design: Nodes | None,
    pairs: Pairs,
    rng: np.random.Generator,
) -> tuple[Array, float]:
    """Return the Bayes estimate, and the error that integration has left in it.

    A Euclidean source has no uniform measure, so there the problem's own x are the default design.
    """
    family = posterior.family
    if not design and isinstance(family, Parametric) and family.over.source.backend.whole_space:
        design = Nodes(pairs.x[0], pairs.w[0])
    if loss == "chordal" and isinstance(family, Matrices):
        means = np.array([part.mean for part in [posterior.nodes, *posterior.others]])
        points, outcome, _ = from_means(family, means, design)
        if outcome[0] != Outcome.FOUND:
            raise undetermined()
        best, error = points[0], posterior.error(points[0], points[1:])
    else:
        risk = _risk(posterior, loss, design, rng)
        best, error = least_risk(risk, SAMPLE // 8 if is_slow(loss) else SAMPLE, rng)
        posterior = risk.posterior
    if isinstance(family, Orbits) and error > 0.1 * family.size:
        raise undetermined()
    return best, posterior.stated(error)
