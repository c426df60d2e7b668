"""`diffusion_pca`: the anisotropic normal distribution under which data are most likely."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from symgeo._core import Array, Numbers, Seed, generator, read_progress, read_weights, shares
from symgeo._solvers import RESOLUTION, Minima, Outcome, Round, multistart, require_found
from symgeo.errors import NotConverged, Progress, SymgeoError, require
from symgeo.frames.anisotropic_normal import MAX_RATIO, AnisotropicNormal
from symgeo.frames.density.local_likelihood import local_likelihood
from symgeo.frames.diffusion import Diffusion
from symgeo.frames.paths import continuation
from symgeo.manifolds import ScaledManifold, indices, is_cluster
from symgeo.manifolds.interface import Submanifold

ROUNDS = (1, 2, 4)
"""The further ascents in each round, for data that are not one cluster."""
STANDARD_ERRORS = 3
"""Fits within this many of each other are one maximum."""
MAX_ITERATIONS, MAX_HALVINGS = 60, 8
MAX_STEP = 0.5
"""The most that the mean moves in a step, in standard deviations, or that any log σ changes."""
MAX_SPREAD = 8.0
"""A fit whose σκ grows past this is taken to have no end."""


def diffusion_pca(
    M: Submanifold,
    data: Numbers,
    *,
    weights: Numbers | None = None,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> AnisotropicNormal:
    """Return the `AnisotropicNormal` of greatest likelihood (Sommer 2016, §2.2).

    Parameters
    ----------
    M : Manifold
        An orbit, an `Embedded` or a `Euclidean` space, of at most 15 dimensions.
    data : array_like, shape (n, *M.shape)
        Points of one component of M. More than ``M.dim`` of them must have a positive weight.
    weights : array_like, shape (n,), optional
        The share of each point in the log-likelihood. Only their ratios matter.
    rng : Generator or int, default 0
        The noise of the bridges, for the points whose density needs them.
    progress : callable, optional
        Called with ``(done, total)``. The total is an estimate, which may grow.

    Returns
    -------
    AnisotropicNormal
        Its ``sigma`` descends, and its ``frame`` lists the principal axes in that order, each with
        its largest entry positive. It has ``standard_errors``.

    Raises
    ------
    SymgeoError
        If the data are too few or are not on M, or lie in a subspace of fewer dimensions.
    NotUnique
        If several distributions are equally likely.
    NotConverged
        If the likelihood has no maximum, or ascents from different starts do not agree on it.
    LimitExceeded
        If M has more than 15 dimensions.

    Notes
    -----
    The fit ascends from tangent PCA. Unless the data are one cluster, three or more ascents from
    random starts must end at the same maximum, and none higher. On a 2-sphere it uses the exact
    density, and ends within an estimated 0.001 standard errors of the maximum. Elsewhere, and for
    narrow or very thin distributions, it uses the small-time formula and bridges, and ends within
    0.05 standard errors, or 0.3 with bridges.

    Examples
    --------
    >>> from symgeo.frames import AnisotropicNormal
    >>> truth = AnisotropicNormal(sg.Sphere(3), [0, 0, 1], [[0.6, 0], [0, 0.25], [0, 0]])
    >>> fit = diffusion_pca(sg.Sphere(3), truth.rvs(2000, rng=1))
    >>> fit.sigma.round(1), fit.standard_errors["sigma"].round(2)
    (array([0.6, 0.2]), array([0.01, 0.  ]))
    """
    scaled, progress = ScaledManifold(M), read_progress(progress)
    continuation.require_dimension(scaled.dim, "a fit")
    points, batch = M.backend.read_points(data, "data")
    if len(batch) != 1:
        reason = f"data must have one batch axis before {M.shape}, not {batch}"
        raise SymgeoError(reason, argument="data")
    weights = read_weights(1 if weights is None else weights, "weights", batch=batch)
    if (used := weights > 0).sum() <= scaled.dim:
        reason = f"data has too few points: {used.sum()} with weight, for {scaled.dim} dimensions"
        raise SymgeoError(f"{reason}, which need {scaled.dim + 1}", argument="data")
    label, reason = scaled.model.component(points), "data lie in different components of M"
    require((label == label[used][0]) | ~used, batch, reason, argument="data")
    seed = int(generator(rng).integers(2**62))
    sample = _Sample(scaled, scaled.columns(points[used]), shares(weights[used]), seed)
    with np.errstate(all="ignore"):
        centre = sample.points @ sample.weights
        if scaled.curved:  # The point nearest to the centroid is a start on the right sheet.
            centre = sample.points[:, indices.norm2(sample.points - centre[:, None]).argmin()]
            fit = sample.global_maximum(sample.tangent_pca(centre, 4), progress)
        else:
            fit = _Fit(sample.tangent_pca(centre, 0), _flat_information(scaled.dim))
    return fit.distribution(sample.count)


def _flat_information(dim: int) -> Array:
    """Return Fisher's information of a point in a flat space, along `Diffusion.moved`."""
    i, j = np.triu_indices(dim)
    return np.diag(np.r_[np.ones(dim), np.where(i == j, 2, 4)])


@dataclass(frozen=True)
class _Fit:
    """A maximum of the likelihood, and Fisher's information of one point there."""

    process: Diffusion
    information: Array

    def distribution(self, count: float) -> AnisotropicNormal:
        """Return the distribution on its principal axes, with the errors of so many points."""
        process, scaled = self.process, self.process.scaled
        axes, sigma, right = np.linalg.svd(process.root)
        frame = (axes * sigma).T @ process.frame
        frame *= np.sign(np.take_along_axis(frame, abs(frame).argmax(axis=1)[:, None], axis=1))
        mean = scaled.write(process.x[:, None], ())
        normal = AnisotropicNormal(scaled.manifold, mean, scaled.write_frames(frame[..., None], ()))
        # For a right singular vector v, a step (δ, S) moves the mean by σ·v·δ, and σ by σ·vᵀSv.
        i, j = np.triu_indices(scaled.dim)
        slopes = block_diag(right, right[:, i] * right[:, j] * np.where(i == j, 1, 2))
        variances = np.diag(slopes @ np.linalg.solve(self.information, slopes.T)) / count
        errors = normal.sigma * np.sqrt(variances).reshape(2, -1)
        normal.standard_errors = {"mean": errors[0], "sigma": errors[1]}
        return normal


class _Sample:
    """Columns of points, weights that sum to one, and the seed of the bridges to the points."""

    def __init__(self, scaled: ScaledManifold, points: Array, weights: Array, seed: int) -> None:
        self.scaled, self.points, self.weights, self.seed = scaled, points, weights, seed
        self.count = 1 / float(weights @ weights)
        """Kish's effective number of points."""

    def tangent_pca(self, x: Array, steps: int) -> Diffusion:
        """Return the normal fit to the approximate logarithms, after steps from x to their mean."""
        scaled, dim = self.scaled, self.scaled.dim
        process = Diffusion(scaled, x, scaled.basis(x), np.eye(dim))
        with suppress(SymgeoError):  # A boundary may be in the way.
            for _ in range(steps):
                shift = process.approximate_log(self.points) @ self.weights
                process = process.moved(np.r_[shift, np.zeros(dim * (dim + 1) // 2)])
        logs = process.approximate_log(self.points) * np.sqrt(self.weights)
        axes, sigma, _ = np.linalg.svd(logs, full_matrices=False)
        if not sigma[-1] > max(sigma[0] / MAX_RATIO, 1e-14 * abs(x).max()):
            raise SymgeoError(
                f"data span fewer than {dim} dimensions, so the likelihood has no maximum: "
                f"their standard deviations are {sigma * scaled.unit}",
                argument="data",
            )
        return Diffusion(scaled, process.x, axes.T @ process.frame, np.diag(sigma))

    def global_maximum(self, first: Diffusion, progress: Progress) -> _Fit:
        """Ascend from a start and, unless the data are one cluster, from random others."""
        finished, latest = 0, 0

        def report(done: int, total: int) -> None:
            nonlocal latest
            progress(finished + done, finished + (latest := total))

        def ascend(start: Diffusion) -> Minima:
            nonlocal finished
            try:
                return self.local_maximum(start, report)
            finally:
                finished += latest

        def from_random_starts(turn: Round) -> Minima:
            ends = [Minima.of(0, known.points, np.array([np.inf]), 0, votes=0)]
            for x in turn.rng.choice(self.points.T, turn.size):
                with suppress(SymgeoError):
                    ends.append(ascend(self.tangent_pca(x, 1)))
            return Minima.joined(*ends)

        def separation(_: Array, these: Array, those: Array) -> Array:
            # A fit is known to a part of its standard error, not to the digits of other searches.
            gaps = [_gap(a.process, b.process) for a, b in zip(these, those, strict=True)]
            return RESOLUTION[1] * np.array(gaps) * self.count**0.5 / STANDARD_ERRORS

        known = ascend(first)
        angles = indices.lengths(known.points[0].process.approximate_log(self.points))
        if is_cluster(angles, self.weights):
            return known.points[0]
        best = multistart(from_random_starts, separation, ROUNDS, known=known, costly=True)
        progress(finished, finished)
        reasons = {
            Outcome.TIED: "data have no one fit: several are equally likely, within their errors",
            Outcome.UNKNOWN: "the fit did not converge: data are so widely spread that ascents "
            "from different starts end at different maxima of the likelihood",
        }
        require_found(best.outcome, (), reasons, "data")
        return best.points[0]

    def local_maximum(self, process: Diffusion, progress: Progress) -> Minima:
        """Return a `_Fit` with its negative log-likelihood, by BFGS from the scores' outer product.

        Each step is in the coordinates of its own iterate, and is halved while it loses more than
        the noise of the bridges. With fixed coordinates, SciPy's BFGS is slower on wide data.
        """
        weights, count, flat = self.weights, self.count, _flat_information(self.scaled.dim)
        size, (near, values) = len(flat), local_likelihood(process, self.points, self.seed)
        reason = "the density of a point of data could not be established"
        require(np.isfinite(values), values.shape, reason, NotConverged, "data")
        hessian, step, gradient, planned = None, np.zeros(size), np.zeros(size), 3
        for iteration in range(MAX_ITERATIONS):
            planned, scores = max(planned, iteration + 2), np.empty((size, len(values)))
            for k, offset in enumerate(np.eye(size) * near.difference):
                progress(iteration * size + k, planned * size)
                scores[k] = (near.log_density(process.moved(offset)) - values) / near.difference
            # A bridge that grazes a cut locus can jump, and a jump is no slope.
            scores[~(abs(scores) < 100 * (1 + abs(process.log_peak - values)))] = 0
            change, gradient = gradient - scores @ weights, scores @ weights
            # Few points leave the outer product singular, so points of a flat space are added.
            products = count * (scores * weights) @ scores.T
            if hessian is None:
                hessian = (products + 10 * size * flat) / (count + 10 * size)
            elif change @ step > 0.1 * step @ hessian @ step:
                pushed = hessian @ step
                hessian += np.outer(change, change) / (change @ step)
                hessian -= np.outer(pushed, pushed) / (pushed @ step)
            else:
                hessian /= 2
            step = np.linalg.solve(hessian, gradient)
            if count * (step @ gradient) < near.resolution**2:
                progress(planned * size, planned * size)
                fit = _Fit(process.moved(step), (products + size * flat) / (count + size))
                value, error = -count * values @ weights, near.noise * (1 + count**0.5 / 5)
                return Minima.of(0, np.array([fit]), np.array([value]), error, uncertainty=1)
            step *= min(1, MAX_STEP / abs(step).max())
            least = values @ weights - near.resolution / count**0.5
            for _ in range(MAX_HALVINGS):
                trial = process.moved(step)
                near, values = local_likelihood(trial, self.points, self.seed)
                if values @ weights > least:
                    break
                step = step / 2
            else:
                raise NotConverged("the fit did not converge: no step gains", argument="data")
            process = trial
            if process.spread > MAX_SPREAD or np.linalg.cond(process.root) > MAX_RATIO:
                break
        raise NotConverged(
            "the fit did not converge: the data may be too widely spread, or lie too near a curve, "
            "for the likelihood to have a maximum; sigma had reached "
            f"{np.linalg.svd(process.root)[1] * self.scaled.unit}",
            argument="data",
        )


def _gap(a: Diffusion, b: Diffusion) -> float:
    """Return the change of the mean and covariance from a to b, in the deviations of a."""
    root = a.inverse @ a.frame @ b.frame.T @ b.root
    shift = a.mahalanobis(b.x[:, None])[0] ** 0.5
    return float(shift + np.linalg.norm(root @ root.T - np.eye(len(root))) / 2)
