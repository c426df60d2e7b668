"""Maximum likelihood for Kent's distribution: a search over the sphere for the direction of b."""

from __future__ import annotations

import numpy as np

from symgeo._core import EPSILON, Array, length, linalg, precision, to_float64
from symgeo._solvers import Minima, Outcome, Round, multistart, require_found
from symgeo.distributions import likelihood
from symgeo.distributions.kent_profile import (
    NARROWEST,
    Jets,
    Profiles,
    Sample,
    profiles,
    rounding,
)
from symgeo.errors import LimitExceeded, NotConverged, SymgeoError
from symgeo.special.interface import fisher_bingham_jets, quick_fisher_bingham_jets, rounding_unit

MAX_DIM = 30
ROUNDS = 24, 12, 24, 48, 96
"""The random poles in each round of the search."""
LONGEST_TURN = 0.5
PATIENCE = 10
"""The steps after which a slow climb may be given up, even where the likelihood is not concave."""
FLATTEST = 1e-11
"""A curvature below this, against the largest, is that of a ridge."""
_REASONS = {
    Outcome.TIED: f"{likelihood.TIED}: several poles tie",
    Outcome.UNKNOWN: "the maximum of the likelihood was not found: too few starts agree on a pole",
}


def estimate(points: Array, w: Array) -> tuple[Array, Array, Array]:
    """Return the eigenvalues, the axes and b along them, in the precision of the points."""
    mean, p = w @ points, points.shape[1]
    if not 3 <= p <= MAX_DIM:
        raise SymgeoError(f"x must have 3 to {MAX_DIM} columns for this fit, not {p}", argument="x")
    variances, axes = likelihood.scatter(points - mean, w)
    likelihood.require_rank(variances, len(w), p - 1, centred=True)
    if variances[1] < NARROWEST:
        raise LimitExceeded(
            f"κ may be past the limit of {1 / NARROWEST:g} for this x", argument="x"
        )
    sample = Sample(mean, (axes * precision.sqrt(variances)).T)
    best = _best_pole(Sample(*map(to_float64, sample)), to_float64(axes[:, 0]))
    pole, near = (precision.constant(x, mean) for x in (best.axes[..., 0], best.free))
    start = profiles(sample, pole, fisher_bingham_jets, near)
    best, settled = _climb(sample, start, fisher_bingham_jets)
    if not settled[0]:
        raise NotConverged(likelihood.NOT_FOUND)
    values, linear = best.natural()
    return values[0], best.axes[0], linear[0]


def _best_pole(sample: Sample, normal: Array) -> Profiles:
    """Climb from many poles, with quick constants, and return the best as a batch of one.

    The first round adds the mean direction, the axes of the scatter, and the ``normal`` to the
    plane nearest the data, which is the centre of a small circle through them.
    """
    rows, p, rival = np.vstack([sample.root, sample.mean]), len(normal), -np.inf

    def descend(turn: Round) -> Minima:
        nonlocal rival
        poles = turn.rng.standard_normal((turn.size, p))
        # Half of the poles are drawn about the mean, up to ten times as widely as the data.
        reach = 10 ** turn.rng.random((turn.size // 2, 1))
        poles[::2] = sample.mean + reach * poles[::2] @ sample.root
        if turn.number == 0:
            poles = np.vstack([poles, likelihood.eigh(rows.T @ rows)[1].T, normal, sample.mean])
        start = profiles(sample, poles[length(poles) > 1e-14], quick_fisher_bingham_jets)
        ends, settled = _climb(sample, start, quick_fisher_bingham_jets, rival)
        rival, records = max(rival, ends.value.max()), np.empty(len(settled), dtype=object)
        for i in range(len(records)):
            records[i] = ends.take(slice(i, i + 1))
        return Minima.of(0, records, -ends.value, rounding(ends.free), settled, uncertainty=1e-6)

    best = multistart(descend, lambda _, a, b: np.array(list(map(_separation, a, b))), ROUNDS)
    if best.outcome[0] == Outcome.TIED and rounding(best.points[0].free)[0] > 0.01:
        raise LimitExceeded("x is so concentrated that rounding hides the best pole", argument="x")
    require_found(best.outcome, (), _REASONS, "x")
    return best.points[0]


def _separation(a: Profiles, b: Profiles) -> float:
    """Return the relative difference in A and b. Distinct poles may give one distribution."""

    def exponent(at: Profiles) -> Array:
        values, linear = at.natural()
        return np.append(linalg.compose(at.axes, values, at.axes.mT), at.axes[0] @ linear[0])

    return abs(exponent(a) - exponent(b)).max() / (1 + abs(a.free).max())


def _climb(
    sample: Sample, start: Profiles, jets: Jets, rival: float = -np.inf
) -> tuple[Profiles, Array]:
    """Follow Newton's steps, each made to lead uphill. Return the ends, and which are critical.

    A climb that has levelled off far below another, or below the value ``rival``, is given up.
    """
    ends, unit = Profiles(*(part.copy() for part in start)), rounding_unit(start.axes)
    settled, stride = np.zeros(len(ends.value), dtype=bool), np.ones(len(ends.value))
    active = np.flatnonzero(ends.value > -np.inf)
    for count in range(likelihood.MAX_STEPS):
        at = ends.take(active)
        bends, turns = np.linalg.eigh(at.hessian)
        levelled = (bends[:, -1] < 0) | (count > PATIENCE)
        bends = np.maximum(
            abs(bends), likelihood.NEGLIGIBLE + FLATTEST * abs(bends).max(1, keepdims=True)
        )
        step = (linalg.compose(turns, 1 / bends, turns.mT) @ at.gradient[..., None])[..., 0]
        gain, error = (step * at.gradient).sum(axis=1), rounding(at.free)
        lead = max(rival, ends.value.max()) - at.value
        hopeful = ~levelled | (100 * gain + 1e3 * error > lead)
        if not hopeful.any():
            break
        active, step, gain, error = (x[hopeful] for x in (active, step, gain, error))
        at = at.take(hopeful)
        longest = LONGEST_TURN / np.maximum(LONGEST_TURN, to_float64(length(step)))
        step = step * (longest * stride[active])[:, None]
        poles = at.axes[..., 0] + (at.axes[..., 1:] @ step[..., None])[..., 0]
        trial = profiles(sample, poles, jets, at.free * (gain < 1e-3)[:, None])
        kept = trial.value >= at.value - error
        for whole, part in zip(ends, trial, strict=True):
            whole[active[kept]] = part[kept]
        stride[active] = np.where(kept, 1, stride[active] / 4)
        # Rounding leaves a gain of the square of the gradient's error over the least curvature.
        noise = error / (100 * EPSILON * FLATTEST) + (error / EPSILON) ** 2
        settled[active] = kept & (gain / unit < unit * noise)
        active = active[~settled[active]]
    return ends, settled
