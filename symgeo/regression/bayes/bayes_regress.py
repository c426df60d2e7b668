"""`bayes_regress`: the map of least posterior risk (Butler and Levit, §3.2)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from symgeo._core import (
    Array,
    Numbers,
    Rowwise,
    Seed,
    Shape,
    broadcast_batches,
    generator,
    read_level,
    read_progress,
    read_weights,
    stored_in,
)
from symgeo.distributions import MatrixFisher
from symgeo.errors import Progress, SymgeoError, brief, require, whole_number, within_memory
from symgeo.manifolds import SO
from symgeo.manifolds.interface import Submanifold
from symgeo.regression.bayes import conjugate, decisions
from symgeo.regression.bayes.pair_likelihood import PairLikelihood
from symgeo.regression.bayes.posterior import NormalPosterior, Posterior
from symgeo.regression.bayes.posterior_integration import PosteriorIntegration
from symgeo.regression.bayes.prior_terms import PriorLike, PriorTerms
from symgeo.regression.estimate import Estimate
from symgeo.regression.families.family import Family, LossName
from symgeo.regression.families.map_family import MapFamily
from symgeo.regression.families.matrices import Matrices
from symgeo.regression.least_squares.regress import family_of, is_geodesic, pair_function
from symgeo.regression.least_squares.solve import solve
from symgeo.regression.pairs import Pairs, read_pairs, read_shares
from symgeo.regression.region import Region, unbatched

MIN_SAMPLES, MAX_SAMPLES = 2**15, 2**23


@stored_in("symgeo.regression")
class BayesFit(Estimate):
    """A Bayes estimate of a map, with its posterior. `bayes_regress` returns it.

    The estimate is `matrix`, or `parameters` for a `MapFamily`. `covariance`, `standard_errors` and
    `region` describe the posterior, about the map nearest to its mean. Every array leads with the
    batch axes of the problems.

    Attributes
    ----------
    mean : ndarray, shape (..., rows, columns) or (..., parameters)
        The posterior mean γ̄ of the matrix or of the parameters. On an orbit it lies off the orbit.
    error : float or ndarray, shape (...)
        The estimated norm of what numerical integration has left in the estimate or in ``mean``,
        whichever is more: four standard errors after sampling, and zero for a closed form.
    resolution : float or None
        None unless the prior had to be searched, as a function must be. It is then the largest
        distance, in the coordinates of `basis`, from a map to one at which the prior was evaluated.
        A peak is found if the prior shows any trace of it at that distance.

    Examples
    --------
    >>> from symgeo.regression import bayes_regress
    >>> fit = bayes_regress(np.eye(3), np.eye(3), sg.SO(3), concentration=5000)
    >>> fit.standard_errors.round(4), fit.error
    (array([0.01, 0.01, 0.01]), 0.0)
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
        if self._exponents is None:
            return self._given
        return [*map(conjugate.FisherPosterior, self._exponents)]

    @property
    def posterior(self) -> MatrixFisher | Array | None:
        """The exact `MatrixFisher` posterior, or None if it is not one.

        It is one on SO(3), with a named likelihood and a flat or `MatrixFisher` prior. Then
        F = F₀ + Σκ·yxᵀ. A batch of problems has an array of objects.
        """
        if self._exponents is None:
            return None
        posteriors = np.array([*map(MatrixFisher, self._exponents)], dtype=object)
        return posteriors.reshape(self._batch)[()]

    @property
    def _origins(self) -> Array:
        return np.reshape([posterior.centre for posterior in self._posteriors], self._points.shape)

    @property
    def covariance(self) -> Array:
        """The posterior's second moment about the map nearest to ``mean``, in its `basis`.

        Its shape is (..., dim, dim), where dim is the dimension of the family.
        """
        moments = [posterior.covariance for posterior in self._posteriors]
        return np.reshape(moments, (*self._batch, self._family.dim, self._family.dim))

    def region(self, level: float = 0.95) -> Region:
        """Return a credible region: an ellipsoid with the shape of the posterior's `covariance`.

        Its centre is the map nearest to the posterior mean. Its radius is the quantile of the
        Mahalanobis distance under the posterior itself, with no normal approximation. Unless the
        posterior is in closed form, that is estimated from its nodes or samples.

        Parameters
        ----------
        level : float, default 0.95
            The posterior probability of the region, from 1e-6 to 1 − 1e-9.

        Returns
        -------
        Region
            One ellipsoid for each problem.

        Raises
        ------
        SymgeoError
            If ``level`` is out of range.

        Examples
        --------
        >>> from symgeo.regression import bayes_regress
        >>> region = bayes_regress(np.eye(3), np.eye(3), sg.SO(3), 5000).region(0.9)
        >>> round(region.radius, 3), region.contains(np.eye(3))
        (2.5, True)
        """
        level, dim = read_level(level), self._family.dim
        radii = np.array([posterior.radius(level) for posterior in self._posteriors])
        covariance = self.covariance.reshape(-1, dim, dim)
        return Region(self._family, self._origins, covariance, radii, level, self._batch)


@within_memory
def bayes_regress(
    x: Numbers,
    y: Numbers,
    over: Submanifold | MapFamily,
    concentration: Numbers,
    prior: PriorLike | None = None,
    loss: LossName | Callable[[Array, Array], Numbers] = "chordal",
    *,
    likelihood: Literal["fisher", "normal"] | Callable[[Array, Array], Numbers] | None = None,
    weights: Numbers | None = None,
    design: Numbers | None = None,
    design_weights: Numbers | None = None,
    samples: int = 2**16,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> BayesFit:
    """Return the map of least posterior risk, given pairs with y ≈ γ(x).

    The posterior density of γ is the prior times exp Σ w·κ·L(y, γx), summed over the pairs. The
    estimate minimises the posterior mean of the loss: (102) of Butler and Levit.

    Parameters
    ----------
    x : array_like, shape (..., pairs, columns)
        The points that the map is applied to. Leading axes list problems, and broadcast.
    y : array_like, shape (..., pairs, rows)
        The responses.
    over : Manifold or MapFamily
        The maps to choose among: a manifold of matrices, such as ``SO(3)``, or a family in SymPy.
    concentration : float or array_like, shape (..., pairs) or (..., 1)
        κ, which is known and not negative. A response has a density proportional to exp(κ·L).
    prior : Prior, distribution or callable, optional
        A `Prior` or `LinearPrior` in ``over.variables`` or in the parameters, anything with
        ``logpdf``, or a function of a map that is proportional to a density. The default is flat.
    loss : {"chordal", "geodesic"} or callable, default "chordal"
        The squared distance between images, as a chord (107) or as an arc (118), averaged over the
        design. Or a function ``loss(estimate, truth)`` of two maps. A function that sums over the
        last axis only is taken as a loss between images, and is averaged over the design too.
    likelihood : {"fisher", "normal"} or callable, optional
        L. ``"fisher"`` is ⟨y, γx⟩ on spheres, and is the default if the family's images lie on one.
        Else the default is ``"normal"``, −½‖y − γx‖², so that κ = 1/σ². Or a function
        ``L(y, fitted)``.
    weights : array_like, shape (..., pairs), optional
        w, the number of times that each pair counts: a weight of 2 is the same as listing the pair
        twice. So, unlike in `regress`, their scale matters.
    design : array_like, shape (points, columns), optional
        The points over which a loss between images is averaged. By default they are uniform on the
        source, or are x for a `MapFamily` on a Euclidean source.
    design_weights : array_like, shape (points,), optional
        The weights of those points. Only their ratios matter.
    samples : int, default 65536
        About how many maps are drawn where Gauss rules do not serve, from 2¹⁵ to 2²³. A prior that
        must be searched for peaks is tried at four times as many, up to 2²³.
    rng : int, Generator or None, default 0
        The source of those draws.
    progress : callable, optional
        Called as ``progress(done, total)`` after each problem that is integrated numerically.

    Returns
    -------
    BayesFit
        The estimate, the posterior's mean and covariance, and the ``error`` of integration.

    Raises
    ------
    NotUnique
        If the risk has no single minimum, to within the error of integration.
    NotConverged
        If independent samples, or searches for the least risk, disagree.
    LimitExceeded
        If sampling is needed in more than 30 dimensions or where Σw·κ‖y‖² is above 1e13, or if the
        prior has peaks too narrow or too many to find.
    SymgeoError
        If the input is bad, the prior is negative, a `Prior` jumps, or the posterior is improper.

    Notes
    -----
    Accuracy: exact to rounding, with an ``error`` of 0, for a named likelihood and the chordal loss
    on SO(3) with a flat or `MatrixFisher` prior, and among all matrices with a flat one. On SO(3)
    that holds for the geodesic loss too, unless a design is given. Otherwise ``error`` estimates
    the accuracy. Each term of a `Prior` is integrated about its own peak, however narrow. A
    function is searched for peaks, and ``resolution`` says how finely.

    Examples
    --------
    >>> fit = bayes_regress(np.eye(3), np.eye(3), sg.SO(3), concentration=10)
    >>> fit.posterior.singular_values, fit.mean.diagonal().round(6)
    (array([10., 10., 10.]), array([0.949322, 0.949322, 0.949322]))
    """
    family, geodesic = family_of(over), is_geodesic(loss)
    pairs, totals, batch = _read(x, y, concentration, weights, family)
    pairs = family.admit(pairs, batch, geodesic=False)
    pairs.require_finite(batch)
    pairs, function = _likelihood(likelihood, family, pairs, batch)
    samples = whole_number(samples, "samples", MAX_SAMPLES, MIN_SAMPLES)
    rng, report = generator(rng), read_progress(progress)
    chosen = decisions.read_loss(family, loss, pairs)
    measure = decisions.read_design(family, design, design_weights, chosen)
    exponents = None
    if family.over == SO(3) and not function and (prior is None or isinstance(prior, MatrixFisher)):
        known = 0 if prior is None else prior.F.astype(float)
        exponents = known + totals[:, None, None] * pairs.moments[0]
        reason = "concentration times the data overflows float64"
        require((abs(exponents) < 1e300).all(axis=(1, 2)), batch, reason, argument="concentration")
        # By its symmetries, the mode is the best estimate under any loss that grows with the angle.
        if chosen == "chordal" or (geodesic and design is None):
            means = conjugate.means(exponents)
            points = decisions.from_means(family, means, measure).checked(batch).points
            return BayesFit(family, batch, points, means, 0 * totals, exponents=exponents)
    if type(family) is Matrices and not function and prior is None and chosen == "chordal":
        reason = "concentration must not be zero, as the prior is improper"
        require(totals > 0, batch, reason, argument="concentration")
        points = solve(family, pairs, chosen).checked(batch).points
        with np.errstate(all="ignore"):
            covariances = np.linalg.inv(family.gram(pairs, points)) / totals[:, None, None]
        kept: list[Posterior] = [*map(NormalPosterior, points, covariances)]
        return BayesFit(family, batch, points, points, 0 * totals, kept)

    points, means = family.centres(len(pairs)), family.centres(len(pairs))
    errors, kept, priors = np.zeros(len(pairs)), [], list[PriorTerms]()
    slow = decisions.is_slow(chosen)
    for i, total in enumerate(totals):
        own = PairLikelihood(family, pairs.take(np.array([i])), total, function, prior is None)
        try:
            # Where the family has no bounds, the search of the prior depends on the data.
            if not priors or not own.bounded:
                priors.append(PriorTerms(family, prior, own.draw, samples))
            posterior = PosteriorIntegration(own, priors[-1], samples, slow, rng).posterior()
            points[i], errors[i] = decisions.decide(posterior, chosen, measure, own.pairs, rng)
        except SymgeoError as failure:
            require(
                np.arange(len(pairs)) != i, batch, str(failure), type(failure), failure.argument
            )
        if exponents is None:
            means[i], errors[i] = posterior.nodes.mean, max(errors[i], posterior.mean_error)
            kept.append(posterior.summary())
        report(i + 1, len(pairs))
    means = means if exponents is None else conjugate.means(exponents)
    resolution = max(filter(None, (terms.resolution for terms in priors)), default=None)
    return BayesFit(family, batch, points, means, errors, kept, exponents, resolution)


def _read(
    x: Numbers, y: Numbers, concentration: Numbers, weights: Numbers | None, family: Family
) -> tuple[Pairs, Array, Shape]:
    """Return the pairs weighted by w·κ, each problem's sum of those, and the batch."""
    pairs, batch = read_pairs(x, y, None, family.source, family.target)
    given, count = read_weights(concentration, "concentration"), pairs.count
    if given.shape[-1:] not in ((), (1,), (count,)):
        reason = f"concentration must have shape (..., {count}) or (..., 1), not {given.shape}"
        raise SymgeoError(reason, argument="concentration")
    if weights is not None:
        copies = read_weights(weights, "weights")
        read_shares(copies, "weights", count)  # For its checks of the shape and of the sum.
        broadcast_batches({"concentration": given.shape[:-1], "weights": copies.shape[:-1]})
        with np.errstate(over="ignore"):
            given = given * copies
    reason = "concentration overflows in its sum"
    require(given <= 1e307 / count, given.shape, reason, argument="concentration")
    if not given.ndim:
        return pairs, np.full(len(pairs), given * count), batch
    given = given * np.ones(count)
    totals = given.sum(axis=-1)
    relative = np.where(totals[..., None] > 0, given, 1)
    pairs, batch = read_pairs(x, y, relative, family.source, family.target)
    return pairs, np.broadcast_to(totals, batch).flatten(), batch


def _likelihood(
    likelihood: object, family: Family, pairs: Pairs, batch: Shape
) -> tuple[Pairs, Rowwise | None]:
    """Return the pairs as the likelihood needs them, and the caller's function if there is one."""
    if callable(likelihood):
        return pairs, pair_function(family, likelihood, "likelihood", pairs)
    if likelihood is None:
        likelihood = "fisher" if family.radius else "normal"
    if not isinstance(likelihood, str) or likelihood not in ("fisher", "normal"):
        reason = f'likelihood must be "fisher", "normal" or a function, not {brief(likelihood)}'
        raise SymgeoError(reason, argument="likelihood")
    if likelihood == "fisher" and isinstance(family, Matrices):
        return family.on_spheres(pairs, batch, 'likelihood="fisher" (or choose "normal")'), None
    if likelihood == "fisher" and not family.radius:
        reason = 'likelihood="fisher" needs a family whose target is a Sphere'
        raise SymgeoError(reason, argument="likelihood")
    return pairs, None
