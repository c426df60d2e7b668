"""`bayes_regress`: the map of least posterior risk (Butler and Levit, §3.2)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from symgeo._algebra import precision
from symgeo._algebra.precision import Array
from symgeo._algebra.space import Shape
from symgeo.distributions import MatrixFisher
from symgeo.distributions.arguments import sampling
from symgeo.errors import SymgeoError, require
from symgeo.manifolds.manifold import Seed
from symgeo.regression import closed, decisions, fisher
from symgeo.regression.classical import family_of, is_geodesic
from symgeo.regression.cloud import Normal, Posterior
from symgeo.regression.estimate import Estimate
from symgeo.regression.family import Family
from symgeo.regression.functions import Rowwise
from symgeo.regression.matrices import Matrices
from symgeo.regression.model import Model
from symgeo.regression.pairs import Pairs, read_pairs, read_weights, write_vectors
from symgeo.regression.region import Region, read_level, unbatched
from symgeo.regression.solve import Progress, solve

MIN_SAMPLES, MAX_SAMPLES = 2**15, 2**23


class BayesFit(Estimate):
    """A Bayes estimate and its posterior. Each attribute leads with the batch axes of the problems.

    ``mean`` is the posterior mean γ̄ of the matrix or of the parameters. ``error`` estimates the
    norm of what numerical integration has left in the estimate or in ``mean``, whichever is more:
    a standard error after sampling, and zero for a closed form.
    """

    def __init__(
        self,
        family: Family,
        batch: Shape,
        points: Array,
        means: Array,
        errors: Array,
        posteriors: Sequence[Posterior] = (),
        exponents: Array | None = None,
    ) -> None:
        super().__init__(family, points, batch)
        self.mean, self.error = family.write(means, batch), unbatched(errors, batch)
        self._given, self._exponents = posteriors, exponents

    @cached_property
    def _posteriors(self) -> Sequence[Posterior]:
        return self._given if self._exponents is None else [*map(fisher.Fisher, self._exponents)]

    @property
    def posterior(self) -> Any:
        """The exact `MatrixFisher` posterior, or None if it is not one. A batch has an array."""
        if self._exponents is None:
            return None
        return np.array([*map(MatrixFisher, self._exponents)], dtype=object).reshape(self._batch)[
            ()
        ]

    @property
    def _origins(self) -> Array:
        return np.reshape([posterior.centre for posterior in self._posteriors], self._points.shape)

    @property
    def covariance(self) -> Array:
        """The posterior's second moment about the map nearest to `mean`, in its `basis`."""
        moments = [posterior.covariance for posterior in self._posteriors]
        return np.reshape(moments, (*self._batch, self._family.dim, self._family.dim))

    def region(self, level: float = 0.95) -> Region:
        """Return the ellipsoid of that covariance whose posterior probability is ``level``."""
        level, dim = read_level(level), self._family.dim
        radii = np.array([posterior.radius(level) for posterior in self._posteriors])
        covariance = self.covariance.reshape(-1, dim, dim)
        return Region(self._family, self._origins, covariance, radii, level, self._batch)


def bayes_regress(
    x: Any,
    y: Any,
    over: Any,
    concentration: Any,
    prior: Any = None,
    loss: Any = "chordal",
    *,
    likelihood: Any = None,
    design: Any = None,
    design_weights: Any = None,
    samples: int = 2**16,
    rng: Seed = 0,
    progress: Progress = None,
) -> BayesFit:
    """Return the map in ``over`` of least posterior risk, (102) of Butler and Levit.

    ``x``, ``y`` and ``over`` are as for `regress`. A response has a density proportional to
    exp(κ·L(y, γx)), where κ is ``concentration``: one number, or an array that broadcasts to
    (..., pairs). ``likelihood`` gives L:

    - ``"fisher"``: ⟨y, γx⟩ on spheres. It is the default if the family's images lie on one.
    - ``"normal"``: minus half the squared length of y − γx, so that κ = 1/σ². Else the default.
    - a function ``L(y, fitted)``.

    ``prior`` is flat, or a `Prior`, a `LinearPrior`, a distribution with ``logpdf``, or a function
    that is proportional to a density. ``loss`` is ``"chordal"`` (107), ``"geodesic"`` (118), or a
    function ``loss(estimate, truth)`` of two maps. The first two integrate over the points
    ``design`` with ``design_weights``, or by default uniformly over the source.

    The result is exact to rounding on SO(3) with a flat or `MatrixFisher` prior, and among all
    matrices with a flat one. Otherwise ``.error`` says how good it is. Where Gauss rules do not
    serve, about ``samples`` maps are drawn with ``rng``.

    >>> from symgeo import SO
    >>> fit = bayes_regress(np.eye(3), np.eye(3), SO(3), concentration=10)
    >>> fit.posterior.singular_values, fit.mean.diagonal().round(6)
    (array([10., 10., 10.]), array([0.949322, 0.949322, 0.949322]))
    """
    family, geodesic = family_of(over), is_geodesic(loss)
    pairs, totals, batch = _read(x, y, concentration, family)
    pairs = family.admit(pairs, batch, geodesic=False)
    nu = closed.correlation(pairs, pairs.moments(), batch)
    pairs, function = _likelihood(likelihood, family, pairs, batch)
    model, rng = Model(family, prior, function), _generator(samples, rng)
    measure = decisions.read_design(family, design, design_weights, loss, pairs)
    exponents, errors = model.fisher(pairs, totals) if model.conjugate else None, 0 * totals
    if exponents is not None:
        moderate = (abs(exponents) < 1e300).all(axis=(1, 2))
        require(moderate, batch, "concentration times the data overflows float64")
        # By its symmetries, the mode is the best estimate under any loss that grows with the angle.
        if loss == "chordal" or (geodesic and design is None):
            means = fisher.means(exponents)
            points = decisions.from_means(family, means, measure).checked(batch).points
            return BayesFit(family, batch, points, means, errors, exponents=exponents)
    if model.normal and loss == "chordal":
        require(totals > 0, batch, "concentration must not be zero, as the prior is improper")
        points = solve(family, pairs, nu, loss).checked(batch).points
        with np.errstate(all="ignore"):
            covariances = np.linalg.inv(family.gram(pairs, points)) / totals[:, None, None]
        return BayesFit(family, batch, points, points, errors, [*map(Normal, points, covariances)])
    loss = decisions.map_loss(family, loss) if callable(loss) else loss
    slow = decisions.is_slow(loss)
    effort = (fisher.COARSE, samples // 8) if slow else (fisher.FINE, samples)
    points, means, posteriors = family.centres(len(pairs)), family.centres(len(pairs)), []
    for i in range(len(pairs)):
        try:
            cloud = model.cloud(pairs.take(np.array([i])), totals[i], *effort, rng)
            points[i], error = decisions.decide(cloud, loss, measure, rng)
        except SymgeoError as failure:
            require(np.arange(len(pairs)) != i, batch, str(failure))
        means[i], others = cloud.nodes.mean, np.array([part.mean for part in cloud.others])
        errors[i] = max(error, cloud.error(means[i], others))
        if exponents is None:
            posteriors.append(cloud.summary())
        if progress:
            progress(i + 1, len(pairs))
    means = means if exponents is None else fisher.means(exponents)
    return BayesFit(family, batch, points, means, errors, posteriors, exponents)


def _read(x: Any, y: Any, concentration: Any, family: Family) -> tuple[Pairs, Array, Shape]:
    """Return the pairs weighted by their concentrations, each problem's sum, and the batch."""
    pairs, batch = read_pairs(x, y, None, family.source, family.target)
    given = np.atleast_1d(precision.read(concentration, "concentration"))
    given = read_weights(given, "concentration", 1 if given.shape[-1] == 1 else pairs.count)
    require(
        given <= 1e300 / pairs.count, given.shape, "concentration is past the limit of 1e300 in all"
    )
    totals = given.mean(axis=-1) * pairs.count
    if given.size > 1:
        weights = np.where(totals[..., None] > 0, given, 1) * np.ones(pairs.count)
        pairs, batch = read_pairs(x, y, weights, family.source, family.target)
    return (
        pairs,
        np.broadcast_to(totals if given.size > 1 else totals.item(), batch).flatten(),
        batch,
    )


def _likelihood(likelihood: Any, family: Family, pairs: Pairs, batch: Shape) -> tuple[Pairs, Any]:
    """Return the pairs as the likelihood needs them, and the caller's function if there is one."""
    if callable(likelihood):
        return pairs, Rowwise(likelihood, "likelihood", partial(write_vectors, space=family.target))
    if likelihood is None:
        likelihood = "fisher" if family.radius else "normal"
    if not isinstance(likelihood, str) or likelihood not in ("fisher", "normal"):
        raise SymgeoError(
            f'likelihood must be "fisher", "normal" or a function, not {likelihood!r}'
        )
    if likelihood == "fisher" and isinstance(family, Matrices):
        return family.on_spheres(pairs, batch, 'likelihood="fisher" (or choose "normal")'), None
    if likelihood == "fisher" and not family.radius:
        raise SymgeoError('likelihood="fisher" needs a family whose target is a Sphere')
    return pairs, None


def _generator(samples: Any, rng: Seed) -> np.random.Generator:
    if not isinstance(samples, int | np.integer) or not MIN_SAMPLES <= samples <= MAX_SAMPLES:
        raise SymgeoError(
            f"samples must be a whole number from {MIN_SAMPLES} to {MAX_SAMPLES}, not {samples!r}"
        )
    return sampling(None, rng, 1)[2]
