"""Maximum likelihood for Kent's distribution: a search over the sphere for the direction of b."""

from __future__ import annotations

import numpy as np

from symgeo._core import EPSILON, Array, length, linalg, precision, to_float64
from symgeo._solvers import Minima, Outcome, Round, multistart, require_found
from symgeo.distributions import likelihood
from symgeo.distributions.kent_profile import NARROWEST, Jets, Moments, Profiles, profiles, rounding
from symgeo.errors import LimitExceeded, NotConverged, SymgeoError
from symgeo.special.interface import fisher_bingham_jets, quick_fisher_bingham_jets, rounding_unit

MAX_DIM = 30
ROUNDS = 24, 12, 24, 48, 96
"""The random poles in each round of the search."""
LONGEST_TURN = 0.5
"""The longest step of a pole, in radians."""
PATIENCE = 10
"""The steps after which a slow ascent may be given up, even where the likelihood is not concave."""
RIDGE = 1e-11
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
        reason = f"x is so concentrated that κ may be past {1 / NARROWEST:g}, the limit"
        raise LimitExceeded(reason, argument="x")
    sample = Moments(mean, (axes * precision.sqrt(variances)).T)
    best = _best_pole(Moments(*map(to_float64, sample)), to_float64(axes[:, 0]))
    pole, near = (precision.constant(x, mean) for x in (best.axes[..., 0], best.free))
    best, converged = _ascend(sample, pole, fisher_bingham_jets, near)
    if not converged[0]:
        raise NotConverged(likelihood.NOT_FOUND)
    values, linear = best.natural()
    return values[0], best.axes[0], linear[0]


def _best_pole(sample: Moments, normal: Array) -> Profiles:
    """Ascend from many poles, with quick constants, and return the best as a batch of one.

    The first round adds the mean direction, the axes of the scatter, and the ``normal`` to the
    plane nearest the data, which is the centre of a small circle through them.
    """
    rows, p, rival = np.vstack([sample.root, sample.mean]), len(normal), -np.inf

    def descend(turn: Round) -> Minima:
        nonlocal rival
        poles = turn.rng.standard_normal((turn.size, p))
        # Half of the poles are drawn about the mean, up to ten times as widely as the data.
        widths = 10 ** turn.rng.random((turn.size // 2, 1))
        poles[::2] = sample.mean + widths * poles[::2] @ sample.root
        if turn.number == 0:
            poles = np.vstack([poles, likelihood.eigh(rows.T @ rows)[1].T, normal, sample.mean])
        poles = poles[length(poles) > 1e-14]
        ends, converged = _ascend(sample, poles, quick_fisher_bingham_jets, rival=rival)
        rival, records = max(rival, ends.value.max()), np.empty(len(converged), dtype=object)
        for i in range(len(records)):
            records[i] = ends.take(slice(i, i + 1))
        return Minima.of(0, records, -ends.value, rounding(ends.free), converged, uncertainty=1e-6)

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


def _ascend(
    sample: Moments, poles: Array, jets: Jets, near: Array | None = None, rival: float = -np.inf
) -> tuple[Profiles, Array]:
    """Follow Newton's steps, each made to lead uphill. Return the ends, and which are critical.

    An ascent that has levelled off far below another, or below the value ``rival``, is given up.
    That makes a concentrated fit up to three times as fast as with `_solvers.newton`.
    """
    ends, unit = profiles(sample, poles, jets, near), rounding_unit(poles)
    converged, damping = np.zeros(len(ends.value), dtype=bool), np.ones(len(ends.value))
    active = np.flatnonzero(ends.value > -np.inf)
    for count in range(likelihood.MAX_STEPS):
        at = ends.take(active)
        curvatures, axes = np.linalg.eigh(at.hessian)
        slow = (curvatures[:, -1] < 0) | (count > PATIENCE)
        least = likelihood.NEGLIGIBLE + RIDGE * abs(curvatures).max(axis=1, keepdims=True)
        inverse = linalg.compose(axes, 1 / np.maximum(abs(curvatures), least), axes.mT)
        step = (inverse @ at.gradient[..., None])[..., 0]
        gain, error = (step * at.gradient).sum(axis=1), rounding(at.free)
        lead = max(rival, ends.value.max()) - at.value
        hopeful = ~slow | (100 * gain + 1e3 * error > lead)
        if not hopeful.any():
            break
        active, step, gain, error = (x[hopeful] for x in (active, step, gain, error))
        at = at.take(hopeful)
        longest = LONGEST_TURN / np.maximum(LONGEST_TURN, to_float64(length(step)))
        step = step * (longest * damping[active])[:, None]
        poles = at.axes[..., 0] + (at.axes[..., 1:] @ step[..., None])[..., 0]
        # After a small gain the old parameters are a good start.
        trial = profiles(sample, poles, jets, at.free * (gain < 1e-3)[:, None])
        kept = trial.value >= at.value - error
        for whole, part in zip(ends, trial, strict=True):
            whole[active[kept]] = part[kept]
        damping[active] = np.where(kept, 1, damping[active] / 4)
        # Rounding leaves a gain of the square of the gradient's error over the least curvature.
        noise = error / (100 * EPSILON * RIDGE) + (error / EPSILON) ** 2
        converged[active] = kept & (gain / unit < unit * noise)
        active = active[~converged[active]]
    return ends, converged
