"""The risk at a finite noise level, by simulation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import joblib
import numpy as np

from symgeo._core import Array, Numbers, Real, Seed, generator, precision, read_progress, stored_in
from symgeo._solvers import Outcome
from symgeo.errors import NotConverged, Progress, SymgeoError, require, whole_number
from symgeo.manifolds import INTEGRATION_BUDGET, Map, uniform_points, weighted_means
from symgeo.manifolds.interface import ArrayGeometry, Submanifold
from symgeo.risk.measured.coefficients import BLOCK, Rows, coefficient
from symgeo.risk.priors import Prior
from symgeo.risk.problem import Problem

MAX_SAMPLES = 10**10
MAX_JOBS = 10_000
CHUNK_ENTRIES = 200_000
"""The real numbers in the observations of one task. It does not depend on the workers."""
LEAST_PAIRS = 30
"""The least effective sample size from which a standard error can be trusted."""
TOO_PEAKED = (
    f"the prior or the map is so peaked that under {LEAST_PAIRS} pairs count: take more samples"
)
ROUND = 64
"""The tasks of a round for each further worker: enough that little time is lost at its end."""


@stored_in("symgeo")
@dataclass(frozen=True)
class Simulation:
    """A risk at finite noise levels, as `simulate_risk` returns it.

    Attributes
    ----------
    eps : float or ndarray
        The noise levels.
    value : float or ndarray
        The mean squared geodesic distance from the truth, shaped like ``eps``.
    standard_error : float or ndarray
        The estimated standard error of each value.
    samples : int
        The number of observations at each level, rounded up to whole pairs.
    """

    eps: Real
    value: Real
    standard_error: Real
    samples: int


def simulate_risk(
    what: Submanifold | Map,
    eps: Numbers,
    prior: Prior | None = None,
    *,
    samples: int = 100_000,
    rng: Seed = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Simulation:
    """Return the mean loss of `bayes_estimator`, at one noise level or at each of an array.

    The observations come in antithetic pairs, and the linearised loss is a control variate.

    Parameters
    ----------
    what : Manifold or Map
        What is estimated: a point of the manifold, or its image under the map.
    eps : float or array_like
        The standard deviation of the noise in each ambient coordinate. All levels share one sample.
    prior : Prior, optional
        The distribution of the true point. By default it is uniform.
    samples : int, default 100000
        The number of observations, from 100 up. Memory does not grow with it.
    rng : Generator or int, optional
        A seed gives the same result for any ``n_jobs`` and any backend of joblib.
    n_jobs : int, optional
        As in joblib. No more workers are used than the backend has processors.
    progress : callable, optional
        Called with the observations done and their total.

    Returns
    -------
    Simulation
        The risk and its estimated standard error, each shaped like ``eps``.

    Raises
    ------
    NotConverged
        If fewer than 30 pairs would fall on the peaks of the prior or the map, or the search for
        a nearest point or a distance does not settle.
    SymgeoError
        If a symbol is left, ``eps`` is below 1e-7 of the manifold's size, or an estimate falls in
        another component than the truth.

    Examples
    --------
    >>> found = simulate_risk(sg.Sphere(3), 0.1, samples=20_000, rng=0)
    >>> abs(found.value - sg.bayes_risk(sg.Sphere(3), order=6)(0.1)) < 4 * found.standard_error
    True
    """
    problem, progress = Problem(what, prior), read_progress(progress)
    problem.require_numbers()
    model, levels = problem.source.backend.model(), precision.read(eps, "eps")
    usable = np.isreal(levels) & (levels.real > 1e-100) & (abs(levels) < 1e100)
    reason = "eps must be a positive number, from 1e-100 to 1e100"
    require(usable, levels.shape, reason, argument="eps")
    reason = "eps is below 1e-7 of the manifold's size, where rounding hides the noise"
    require(levels >= 1e-7 * model.size, levels.shape, reason, argument="eps")
    pairs = (whole_number(samples, "samples", MAX_SAMPLES, least=100) + 1) // 2
    if n_jobs is not None and not (n_jobs := whole_number(n_jobs, "n_jobs", MAX_JOBS, -MAX_JOBS)):
        raise SymgeoError("n_jobs must be a whole number other than 0", argument="n_jobs")
    entropy = generator(rng).integers(2**63, size=2).tolist()
    size = max(1, min(BLOCK, CHUNK_ENTRIES // model.space.entries // problem.cost))
    starts, shift = range(0, pairs, size), _log_scale(problem, pairs)
    task = joblib.delayed(partial(_moments, problem, levels.ravel(), shift))
    tasks = (task(min(size, pairs - start), [*entropy, start]) for start in starts)
    moments = np.zeros((levels.size, 4, 4))
    for done, part in enumerate(_in_order(tasks, len(starts), n_jobs), 1):
        moments += part
        progress(2 * min(done * size, pairs), 2 * pairs)
    if levels.size and moments[0, 0, 1] ** 2 < LEAST_PAIRS * moments[0, 1, 1]:
        raise NotConverged(TOO_PEAKED, argument="samples")
    energy = coefficient(problem, 2, None) if problem.map else (problem.source.dim, 0.0)
    found = np.reshape([_estimate(x / pairs, pairs, *energy) for x in moments], (-1, 2)).T
    value, error = (precision.as_result(x.reshape(levels.shape) * levels**2) for x in found)
    return Simulation(precision.as_result(levels), value, error, 2 * pairs)


def _log_scale(problem: Problem, pairs: int) -> float:
    """Return the size of the log prior. Raise if too few uniform points would fall on its peaks.

    The points themselves could all miss a peak. So the effective sample size, E[f]²/E[f²] for each
    point, is found by quadrature: for f the prior λ, and λ times the squared rates of the prior and
    the map.
    """
    if problem.symmetry:
        return 0.0
    landscape, M = problem.landscape, problem.source
    if M.group_action and landscape.diffuse:
        return landscape.log_scale
    mass = problem.prior._log_mass(M) if problem.prior else 0.0

    def integrand(geometry: ArrayGeometry) -> Rows:
        frame = M.backend.frame(geometry)
        log_weight, score = problem.log_density(frame)
        rates = 1 / M.backend.model().size ** 2 + (score**2).sum(axis=0)
        if problem.map:
            rates = rates * problem.map.backend.jets(frame, None, 1).energy_density
        weight = np.exp(np.minimum(log_weight - mass, 100))  # A greater one is refused as surely.
        rows = np.stack([weight, rates, weight * rates**2])
        return log_weight, rows, rows / 1000  # Three digits are enough.

    budget = INTEGRATION_BUDGET // problem.cost
    square, rate, rate_square = weighted_means(landscape, integrand, budget, BLOCK).value
    if pairs < LEAST_PAIRS * square or pairs * rate**2 < LEAST_PAIRS * rate_square:
        raise NotConverged(TOO_PEAKED, argument="samples")
    return mass


def _in_order(tasks: Iterator[object], count: int, n_jobs: int | None) -> Iterator[Array]:
    """Run tasks in rounds, since not all of joblib's backends can yield results as they come."""
    workers = min(joblib.effective_n_jobs(n_jobs), joblib.effective_n_jobs(-1), count)
    with joblib.Parallel(workers) as parallel:
        while results := parallel(islice(tasks, 1 + ROUND * (workers - 1))):
            yield from results


def _moments(problem: Problem, levels: Array, shift: float, count: int, seed: list[int]) -> Array:
    """Return, by level, the summed products of 1, λ, λ·control and λ·(loss − control)."""
    M, rng = problem.source, np.random.default_rng(seed)
    model, geodesics = M.backend.model(), problem.target.backend.model().geodesics
    points = model.base.repeat(count, 0) if problem.symmetry else uniform_points(M, count, rng)
    geometry, noise = model.at(points), model.space.noise(count, rng)
    frame = M.backend.frame(geometry)
    weight = np.exp(problem.log_density(frame)[0] - shift)
    truths = np.tile(problem.truth(frame), (2, 1, 1))
    if problem.map:
        tangential = frame.along(model.space.to_reals(noise).T)
        control = (problem.map.backend.jets(frame, None, 1).push(tangential) ** 2).sum(axis=0)
    else:
        control = geometry.norm2(geometry.tangent(noise))
    sums = np.empty((len(levels), 4, 4))
    for table, level in zip(sums, levels, strict=True):
        x = np.concatenate([points + level * noise, points - level * noise])
        estimates, found = problem.estimate(x, level**2, None)
        _, lengths, joined = geodesics.shortest(truths, estimates)
        if (joined == Outcome.APART).any():
            raise SymgeoError(
                f"at eps = {level:g} an estimate fell in another component, infinitely far away; "
                "simulate on a connected manifold, such as SO(n) for O(n)"
            )
        if (found == Outcome.UNKNOWN).any() or (joined == Outcome.UNKNOWN).any():
            raise NotConverged(f"at eps = {level:g} a nearest point or a distance was not found")
        loss = ((lengths / level) ** 2).reshape(2, count).mean(axis=0)
        rows = np.stack([np.ones(count), weight, weight * control, weight * (loss - control)])
        table[...] = np.einsum("in,jn->ij", rows, rows)
    return sums


def _estimate(moments: Array, count: int, energy: float, bound: float) -> tuple[float, float]:
    """Return the risk over ε² and its standard error. The control's mean is ``energy ± bound``.

    This is the regression estimator with one control variate. ``bound`` is four standard errors.
    """
    means = moments[0] / moments[0, 1]
    # Both are weighted deviations with mean zero: the control's, and that of the rest of the loss.
    deviations = np.array([[0, -means[2], 1, 0], [0, -means[3], 0, 1]]) / moments[0, 1]
    (spread, shared), (_, rest) = deviations @ moments @ deviations.T
    slope = shared / spread if spread > 0 else 0.0
    value = energy + means[3] - slope * (means[2] - energy)
    variance = max(rest - slope * shared, 0) / (count - 2)
    return float(value), float(np.hypot(variance**0.5, (1 + slope) * bound / 4))
