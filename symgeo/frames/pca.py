"""`diffusion_pca`: the anisotropic normal law under which data are most likely."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

import numpy as np

from symgeo._core import Array, Seed, generator
from symgeo._solvers import RESOLUTION, Minima, Outcome, Round, multistart, require_found
from symgeo.errors import NotConverged, Progress, SymgeoError, require
from symgeo.frames.anisotropic_normal import MAX_RATIO, AnisotropicNormal
from symgeo.frames.density import scores
from symgeo.frames.diffusion import Diffusion
from symgeo.frames.paths import continuation
from symgeo.manifolds import Ambient, is_cluster, square

ROUNDS = (1, 2, 4)
"""The further climbs in each round, for data that are not one cluster."""
STANDARD_ERRORS = 3
"""Fits within this many of each other are one maximum."""
MAX_ITERATIONS = 60
MAX_STEP = 0.5
"""The most that the mean moves in a step, in standard deviations, or that any log σ changes."""
MAX_SPREAD = 8.0
"""A fit whose σκ grows past this is taken to have no end."""


def diffusion_pca(
    M: Any, data: Any, *, rng: Seed = 0, progress: Progress | None = None
) -> AnisotropicNormal:
    """Return the `AnisotropicNormal` of greatest likelihood (Sommer 2016, §2.2).

    ``data`` has shape (n, *M.shape), with n above the dimension. The result's ``sigma`` descends,
    and its ``frame`` lists the principal axes in that order, each with its largest entry positive.

    The fit climbs from tangent PCA to a maximum. Unless the data are one cluster, three or more
    climbs from random starts must end there too and none higher, or it raises `NotConverged` or
    `NotUnique`. On a 2-sphere it uses the exact density, and ends within 0.001 standard errors.
    Elsewhere, and for narrow or very thin laws, it uses the small-time formula, and bridges with
    fixed noise from ``rng`` for the points that need them.
    ``progress(done, total)`` is called as it goes; the total is an estimate, which may grow.

    >>> from symgeo import Sphere
    >>> truth = AnisotropicNormal(Sphere(3), [0, 0, 1], [[0.6, 0], [0, 0.25], [0, 0]])
    >>> diffusion_pca(Sphere(3), truth.rvs(2000, rng=1)).sigma.round(1)
    array([0.6, 0.2])
    """
    ambient = Ambient(M)
    if ambient.dim > continuation.MAX_DIM:
        raise SymgeoError(
            f"M has dimension {ambient.dim}, past the limit of {continuation.MAX_DIM} for a fit"
        )
    points, batch = M.backend.read_points(data, "data")
    if len(batch) != 1:
        raise SymgeoError(f"data must have one batch axis before {M.shape}, not {batch}")
    if len(points) <= ambient.dim:
        raise SymgeoError(
            f"data has too few points: {len(points)}, where {ambient.dim} dimensions need at "
            f"least {ambient.dim + 1}"
        )
    label = ambient.model.component(points)
    require(label == label[0], batch, "data lie in different components of the manifold")
    seed, targets = int(generator(rng).integers(2**62)), ambient.vectors(points)
    with np.errstate(all="ignore"):
        centre = targets.mean(axis=1)
        if ambient.bends:  # The point nearest to the centroid is a start on the right sheet.
            centre = targets[:, square(targets - centre[:, None]).argmin()]
        law = _tangent_pca(ambient, targets, centre, 4 * ambient.bends)
        if ambient.bends:
            law = _maximum(law, targets, seed, progress or (lambda done, total: None))
    axes, sigma, _ = np.linalg.svd(law.root)
    frame = (axes * sigma).T @ law.frame
    frame *= np.sign(np.take_along_axis(frame, abs(frame).argmax(axis=1)[:, None], axis=1))
    mean = ambient.publish(law.x[:, None], ())
    return AnisotropicNormal(M, mean, ambient.publish_frames(frame[..., None], ()))


def _tangent_pca(ambient: Ambient, data: Array, x: Array, steps: int) -> Diffusion:
    """Return the normal law of the data's rough logarithms, after steps from x to their mean."""
    law = Diffusion(ambient, x, ambient.basis(x), np.eye(ambient.dim))
    for _ in range(steps):
        shift = np.r_[law.aim(data).mean(axis=1), np.zeros(ambient.dim * (ambient.dim + 1) // 2)]
        try:
            law = law.moved(shift)
        except SymgeoError:  # A boundary is in the way.
            break
    axes, sigma, _ = np.linalg.svd(law.aim(data) / math.sqrt(data.shape[1]), full_matrices=False)
    if not sigma[-1] > max(sigma[0] / MAX_RATIO, 1e-14 * abs(x).max()):
        raise SymgeoError(
            f"data span fewer than {ambient.dim} dimensions, so the likelihood has no maximum: "
            f"their standard deviations are {sigma * ambient.unit}"
        )
    return Diffusion(ambient, law.x, axes.T @ law.frame, np.diag(sigma))


def _maximum(law: Diffusion, data: Array, seed: int, progress: Progress) -> Diffusion:
    """Climb from a law and, unless the data are one cluster about its end, from random others."""
    count, finished, latest = data.shape[1], 0, 0

    def report(done: int, total: int) -> None:
        nonlocal latest
        progress(finished + done, finished + (latest := total))

    def climb(start: Diffusion) -> Minima:
        nonlocal finished
        try:
            end, value, error = _climb(start, data, seed, report)
        finally:
            finished += latest
        return Minima.of(0, np.array([end]), np.array([-value]), error, uncertainty=1)

    def descend(turn: Round) -> Minima:
        ends = [Minima.of(0, np.array([law]), np.array([np.inf]), 0, votes=0)]
        for x in turn.rng.choice(data.T, turn.size):
            with suppress(SymgeoError):
                ends.append(climb(_tangent_pca(law.ambient, data, x, 1)))
        return Minima.joined(*ends)

    def separation(_: Array, first: Array, second: Array) -> Array:
        # A fit is known to a part of its standard error, and not to the digits of other searches.
        gaps = [_gap(a, b) for a, b in zip(first, second, strict=True)]
        return RESOLUTION[1] * np.array(gaps) * count**0.5 / STANDARD_ERRORS

    known = climb(law)
    angles = square(known.points[0].aim(data)) ** 0.5
    if is_cluster(angles, np.full(count, 1 / count)):
        return known.points[0]
    best = multistart(descend, separation, ROUNDS, known=known, costly=True)
    progress(finished, finished)
    reasons = {
        Outcome.TIED: "data have no one fit: several laws are equally likely, within their errors",
        Outcome.UNKNOWN: "the fit did not converge: data are so widely spread that climbs from "
        "different starts end at different maxima of the likelihood",
    }
    require_found(best.outcome, (), reasons, "data")
    return best.points[0]


def _gap(a: Diffusion, b: Diffusion) -> float:
    """Return the change of the mean and covariance from one law to another, in its deviations."""
    whiten = a.inverse @ a.frame
    root = whiten @ b.frame.T @ b.root
    shift = np.linalg.norm(a.inverse @ a.aim(b.x[:, None]))
    return float(shift + np.linalg.norm(root @ root.T - np.eye(len(root))) / 2)


def _climb(
    law: Diffusion, data: Array, seed: int, progress: Progress
) -> tuple[Diffusion, float, float]:
    """Maximise the likelihood by quasi-Newton steps, from the outer product of the scores.

    Return the law, its log-likelihood, and the noise in that.
    """
    dim, count = law.ambient.dim, data.shape[1]
    i, j = np.triu_indices(dim)
    flat = np.diag(np.r_[np.ones(dim), np.where(i == j, 2, 4)])  # Fisher's information, if flat.
    size, (near, values) = len(flat), scores.local(law, data, seed)
    require(
        np.isfinite(values), (count,), "the density of a point of data could not be established"
    )
    information, step, gradient, planned = None, np.zeros(size), np.zeros(size), 3
    for iteration in range(MAX_ITERATIONS):
        planned, slopes = max(planned, iteration + 2), np.empty((size, count))
        for k, nudge in enumerate(np.eye(size) * near.nudge):
            progress(iteration * size + k, planned * size)
            slopes[k] = (near(law.moved(nudge)) - values) / near.nudge
        # A bridge that grazes a cut locus can jump, and a jump is no slope.
        slopes[~(abs(slopes) < 100 * (1 + abs(law.log_peak - values)))] = 0
        change, gradient = gradient - slopes.mean(axis=1), slopes.mean(axis=1)
        if information is None:
            information = (slopes @ slopes.T + 10 * size * flat) / (count + 10 * size)
        elif change @ step > 0.1 * step @ information @ step:
            pushed = information @ step
            information += np.outer(change, change) / (change @ step)
            information -= np.outer(pushed, pushed) / (pushed @ step)
        else:
            information /= 2
        step = np.linalg.solve(information, gradient)
        if count * (step @ gradient) < near.resolution**2:
            progress(planned * size, planned * size)
            return law.moved(step), values.sum(), near.noise * (1 + count**0.5 / 5)
        step *= min(1, MAX_STEP / abs(step).max())
        near, values, step = _advance(near, values, step, seed)
        law = near.law
        if law.spread > MAX_SPREAD or np.linalg.cond(law.root) > MAX_RATIO:
            break
    raise NotConverged(
        "the fit did not converge: the data may be too widely spread, or lie too near a curve, for "
        f"the likelihood to have a maximum; sigma had reached "
        f"{np.linalg.svd(law.root)[1] * law.ambient.unit}"
    )


def _advance(
    near: scores.Local, values: Array, step: Array, seed: int
) -> tuple[scores.Local, Array, Array]:
    """Halve a step until the likelihood has not fallen, beyond the noise of its methods."""
    for _ in range(8):
        there, found = scores.local(near.law.moved(step), near.data, seed)
        if found.sum() > values.sum() - near.resolution * len(values) ** 0.5:
            return there, found, step
        step = step / 2
    raise NotConverged("the fit did not converge: no step from its last law is more likely")
