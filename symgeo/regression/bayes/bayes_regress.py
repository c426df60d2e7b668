"""`bayes_regress`: the map of least posterior risk (Butler and Levit, §3.2)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from symgeo._core import Array, Seed, Shape, generator, read_level, read_weights, stored_in
from symgeo.distributions import MatrixFisher
from symgeo.errors import Progress, SymgeoError, brief, require, whole_number, within_memory
from symgeo.regression.bayes import conjugate, decisions
from symgeo.regression.bayes.bayes_model import Model
from symgeo.regression.bayes.posterior import NormalPosterior, Posterior
from symgeo.regression.estimate import Estimate
from symgeo.regression.families.family import Family
from symgeo.regression.families.matrices import Matrices
from symgeo.regression.least_squares import closed_form
from symgeo.regression.least_squares.regress import family_of, is_geodesic, pair_function
from symgeo.regression.least_squares.solve import solve
from symgeo.regression.pairs import Pairs, read_pairs
from symgeo.regression.region import Region, unbatched

MIN_SAMPLES, MAX_SAMPLES = 2**15, 2**23


@stored_in("symgeo.regression")
class BayesFit(Estimate):
    """A Bayes estimate and its posterior. Each attribute leads with the batch axes of the problems.

    ``mean`` is the posterior mean γ̄ of the matrix or of the parameters. ``error`` estimates the
    norm of what numerical integration has left in the estimate or in ``mean``, whichever is more:
    four standard errors after sampling, and zero for a closed form.

    ``resolution`` is None unless the prior had to be searched, as a function must be. It is then
    the largest distance, in the coordinates of `basis`, from a map to one at which the prior was
    evaluated. A peak is found if the prior shows any trace of it at that distance.
    """

    resolution: float | None = None

    def __init__(
        self,
        family: Family,
        batch: Shape,
        points: Array,
        means: Array,
        errors: Array,
        posteriors: Sequence[Posterior] = (),
        exponents: Array | None = None,
        resolution: float | None = None,
    ) -> None:
        super().__init__(family, points, batch)
        self.mean, self.error = family.write(means, batch), unbatched(errors, batch)
        self._given, self._exponents, self.resolution = posteriors, exponents, resolution

    def __repr__(self) -> str:
        if self.resolution is None:
            return super().__repr__()
        return f"{super().__repr__()[:-1]}; prior searched at resolution {self.resolution:.2g}>"

    @cached_property
    def _posteriors(self) -> Sequence[Posterior]:
        return (
            self._given
            if self._exponents is None
            else [*map(conjugate.FisherPosterior, self._exponents)]
        )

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


@within_memory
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
    progress: Progress | None = None,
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
    ``design`` with ``design_weights``, or by default uniformly over the source. So does a function
    that sums over the last axis only, which is taken as a loss between images.

    The result is exact to rounding on SO(3) with a flat or `MatrixFisher` prior, and among all
    matrices with a flat one. Otherwise ``.error`` says how good it is. Where Gauss rules do not
    serve, about ``samples`` maps are drawn with ``rng``.

    Each term of a `Prior` is integrated about its own peak, however narrow, and one that jumps or
    is negative is refused. A function is searched for peaks at 4·``samples`` maps, and
    ``.resolution`` says how far apart those were.

    >>> from symgeo import SO
    >>> fit = bayes_regress(np.eye(3), np.eye(3), SO(3), concentration=10)
    >>> fit.posterior.singular_values, fit.mean.diagonal().round(6)
    (array([10., 10., 10.]), array([0.949322, 0.949322, 0.949322]))
    """
    family, geodesic = family_of(over), is_geodesic(loss)
    pairs, totals, batch = _read(x, y, concentration, family)
    pairs = family.admit(pairs, batch, geodesic=False)
    moments = closed_form.checked_moments(pairs, batch)
    pairs, function = _likelihood(likelihood, family, pairs, batch)
    samples = whole_number(samples, "samples", MAX_SAMPLES, MIN_SAMPLES)
    model, rng = Model(family, prior, function, samples), generator(rng)
    loss = decisions.read_loss(family, loss, pairs)
    measure = decisions.read_design(family, design, design_weights, loss)
    exponents = model.fisher(pairs, totals) if model.conjugate else None
    if exponents is not None:
        moderate = (abs(exponents) < 1e300).all(axis=(1, 2))
        require(moderate, batch, "concentration times the data overflows float64")
        # By its symmetries, the mode is the best estimate under any loss that grows with the angle.
        if loss == "chordal" or (geodesic and design is None):
            means = conjugate.means(exponents)
            points = decisions.from_means(family, means, measure).checked(batch).points
            return BayesFit(family, batch, points, means, 0 * totals, exponents=exponents)
    if model.normal and loss == "chordal":
        require(totals > 0, batch, "concentration must not be zero, as the prior is improper")
        points = solve(family, pairs, moments, loss).checked(batch).points
        with np.errstate(all="ignore"):
            covariances = np.linalg.inv(family.gram(pairs, points)) / totals[:, None, None]
        posteriors: list[Posterior] = [*map(NormalPosterior, points, covariances)]
        return BayesFit(family, batch, points, points, 0 * totals, posteriors)

    points, means = family.centres(len(pairs)), family.centres(len(pairs))
    errors, posteriors = np.zeros(len(pairs)), []
    for i, total in enumerate(totals):
        own = pairs.take(np.array([i]))
        try:
            cloud = model.cloud(own, total, decisions.is_slow(loss), rng)
            points[i], errors[i] = decisions.decide(cloud, loss, measure.at(own), rng)
        except SymgeoError as failure:
            kind, others = type(failure), np.arange(len(pairs)) != i
            require(others, batch, str(failure), kind, failure.argument)
        if exponents is None:
            means[i], errors[i] = cloud.nodes.mean, max(errors[i], cloud.mean_error)
            posteriors.append(cloud.summary())
        if progress:
            progress(i + 1, len(pairs))
    means = means if exponents is None else conjugate.means(exponents)
    return BayesFit(family, batch, points, means, errors, posteriors, exponents, model.resolution)


def _read(x: Any, y: Any, concentration: Any, family: Family) -> tuple[Pairs, Array, Shape]:
    """Return the pairs weighted by their concentrations, each problem's sum, and the batch."""
    pairs, batch = read_pairs(x, y, None, family.source, family.target)
    given = read_weights(concentration, "concentration")
    if given.shape[-1:] not in ((), (1,), (pairs.count,)):
        raise SymgeoError(
            f"concentration must have shape (..., {pairs.count}) or (..., 1), not {given.shape}"
        )
    require(given <= 1e307 / pairs.count, given.shape, "concentration overflows in its sum")
    if not given.ndim:
        return pairs, np.full(len(pairs), given * pairs.count), batch
    given = given * np.ones(pairs.count)
    totals = given.sum(axis=-1)
    weights = np.where(totals[..., None] > 0, given, 1)
    pairs, batch = read_pairs(x, y, weights, family.source, family.target)
    return pairs, np.broadcast_to(totals, batch).flatten(), batch


def _likelihood(likelihood: Any, family: Family, pairs: Pairs, batch: Shape) -> tuple[Pairs, Any]:
    """Return the pairs as the likelihood needs them, and the caller's function if there is one."""
    if callable(likelihood):
        return pairs, pair_function(family, likelihood, "likelihood", pairs)
    if likelihood is None:
        likelihood = "fisher" if family.radius else "normal"
    if not isinstance(likelihood, str) or likelihood not in ("fisher", "normal"):
        raise SymgeoError(
            f'likelihood must be "fisher", "normal" or a function, not {brief(likelihood)}'
        )
    if likelihood == "fisher" and isinstance(family, Matrices):
        return family.on_spheres(pairs, batch, 'likelihood="fisher" (or choose "normal")'), None
    if likelihood == "fisher" and not family.radius:
        raise SymgeoError('likelihood="fisher" needs a family whose target is a Sphere')
    return pairs, None
