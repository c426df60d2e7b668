"""The guided bridge: the density as a mean weight of paths that are steered to the point.

In a flat space, a step of length τ with the time T to go has the mean rτ/T and the variance
τ(1 − τ/T), if r is the way that is left. Here such steps are only proposed, and weights correct
them, so the steering decides the variance but not the answer. A path follows one of several
guides, and is weighed against their mixture, which is robust when any one of them is good.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import logsumexp

from symgeo._core import Array, chunks, ratio
from symgeo.frames.diffusion import Diffusion
from symgeo.frames.paths.extremals import Extremals, Paths
from symgeo.manifolds import approximate_log, indices

MAX_STEPS = 400
PILOT, MAX_PAIRS = 256, 64_000
"""The antithetic pairs of paths in a first run, and the most at the default tolerance."""
BLOCK = 4096
"""How many pairs of paths are rolled at once."""

# These enter the error that is reported. `derivations/density_errors.py` checks them.
BIAS, BIAS_PER_TURN, BIAS_PER_ENERGY = 0.2, 0.03, (0.1, 0.002)
"""The coefficients of `bias_constant`, fitted to cover the bias on the sphere."""
HEAVY_TAILS = 12
"""The standard error is widened by the factor 1 + log²(pairs/effective pairs)/HEAVY_TAILS."""

# These shape the proposals, and so change the variance but not the mean.
VIEW = 1.0
"""How far ahead along its path a guide looks, in units of 1/κ."""
MIXED = 2.5
"""The variance to go, in units of 1/κ², beyond which a path forgets where it was steered."""
FOCUSING = 0.7
"""How fast the looser guide's gain falls with the squared distance to go, in the same units."""


@dataclass(frozen=True)
class Guides:
    """How to steer to each target. A step has the mean offset + gain·(τ/T)·(way to the anchor).

    The first guide heads straight for the target, and the others follow paths. The arrays by step
    and guide have the shape (steps, ..., guides, targets).
    """

    left: Array
    """The time to go before each step, and then zero."""
    targets: Array
    anchors: Array
    offsets: Array
    gains: Array
    shares: Array
    """The part of the paths that follows each guide, of shape (guides, targets)."""
    bias: Array
    """An estimate of the relative error that the steps leave."""

    def __getitem__(self, items: Array | slice) -> Guides:
        arrays = self.targets, self.anchors, self.offsets, self.gains, self.shares, self.bias
        return Guides(self.left, *(array[..., items] for array in arrays))


def bias_constant(process: Diffusion, energy: Array) -> Array:
    """Return the bias of a bridge times the square of its steps, for paths of these energies."""
    turn, (linear, quadratic) = process.squared_turn, BIAS_PER_ENERGY
    return turn * (BIAS + BIAS_PER_TURN * turn + linear * energy + quadratic * energy**2)


def guides(
    process: Diffusion, targets: Array, followed: list[tuple[Paths, Array]], bias: Array, steps: int
) -> Guides:
    """Return the guides to targets, given paths to them and the place of each among its rivals.

    ``bias`` is each target's `bias_constant`. Each path gives two guides, a firm and a loose one.
    """
    # Steps are short at both ends, where the density changes fastest.
    left = np.append(np.cos(np.linspace(0, np.pi / 2, steps, endpoint=False)) ** 3, 0)
    count = 3 + 2 * max((int(rank.max()) for _, rank in followed), default=-1)
    anchors = np.tile(targets[:, None], (steps, 1, count, 1))
    offsets = np.zeros((steps, len(process.root), count, targets.shape[1]))
    shares, portion = np.zeros(offsets.shape[2:]), 1 - left[1:, None] / left[:-1, None]
    # While a path has room to go anywhere, steering it only adds variance.
    room = process.spread**2 * left[:-1, None] * process.scaled.curved
    firm = np.exp(-((room / MIXED) ** 2))
    gains, shares[0] = firm[..., None] + offsets[:, 0], 1
    for paths, rank in followed:
        x, frames, driving = Extremals(process).place(paths, 1 - left, paths.steps)
        travelled = np.cumsum(np.linalg.norm(np.diff(x, axis=1, prepend=x[:, :1]), axis=0), axis=0)
        ahead = (travelled[None] < travelled[:-1, None] + VIEW).sum(axis=1) - 1
        anchor = np.take_along_axis(x, ahead.clip(np.arange(1, steps + 1)[:, None])[None], axis=1)
        logs = approximate_log(frames[:, :, :-1], anchor - x[:, :-1])
        way = np.tensordot(process.inverse, logs, 1)
        drive = np.diff(driving, axis=1) * firm**0.25
        # Where geodesics converge, a stray path returns by itself, so a second guide is looser.
        loose = firm / (1 + FOCUSING * ((travelled[-1] - travelled[:-1]) ** 2 + room))
        for slot, gain in enumerate([firm, loose], start=1):
            place = ..., slot + 2 * rank, paths.owner
            anchors[place], gains[place], shares[place] = anchor.swapaxes(0, 1), gain, 1
            offsets[place] = (drive - gain * portion * way).swapaxes(0, 1)
    shares /= shares.sum(axis=0)
    return Guides(left, targets, anchors, offsets, gains, shares, bias / steps**2)


def _antipodal_shrinkage(frames: Array, chords: Array, ways: Array, left: float) -> Array:
    """Return the factor by which the straight way to the target shortens, nearly opposite it.

    On a sphere, at a small angle δ from the antipode, all directions lead to the target in about π.
    Their weights exp(−length²/2σ²T) make a von Mises–Fisher distribution of concentration
    c = πδ/σ²T, whose mean has about the length c/√(c² + d²) in d dimensions. ``ways`` is in
    standard deviations, so its square is π²/σ², and ``left`` is the time T.
    """
    # The tangential share of the squared chord is sin²(δ/2), and reaches 1 at the target.
    tangential = ratio(indices.norm2(indices.components(frames, chords)), indices.norm2(chords), 1)
    concentration = indices.norm2(ways) * 2 * tangential**0.5 / (np.pi * left)
    mean_length = concentration / np.hypot(concentration, len(ways))
    # The fourth power fades the correction out away from the antipode.
    return 1 - (1 - tangential) ** 4 * (1 - mean_length)


def _log_weights(process: Diffusion, plan: Guides, pairs: int, rng: np.random.Generator) -> Array:
    """Return log-weights, (guides, targets, 2, pairs), each split by the guides' parts in it.

    A weight is the Brownian density of a path's steps over their density under the mixture of the
    guides. The last step is not drawn: it is the one that reaches the target.
    """
    roller, dim, count = process.roller, len(process.root), plan.targets.shape[1]
    edges, draws = np.cumsum(plan.shares[:-1], axis=0), rng.random((count, 1, pairs))
    chosen = (edges[..., None, None] <= draws).sum(axis=0)[None, None]
    state, brownian = roller.start(2 * count * pairs), np.zeros((count, 2, pairs))
    proposals = np.log(plan.shares)[..., None, None] + brownian

    def way(anchors: Array, left: float = 0) -> Array:
        """Return the ways from the paths to each guide's anchor, in standard deviations."""
        x, frames = (z.reshape(*z.shape[:-1], 1, *brownian.shape) for z in roller.place(state))
        chords = anchors[..., None, None] - x
        ways = np.tensordot(process.inverse, approximate_log(frames, chords), 1)
        if left:
            ways[:, :1] *= _antipodal_shrinkage(frames, chords[:, :1], ways[:, :1], left)
        return ways

    for k, (before, after) in enumerate(pairwise(plan.left[:-1])):
        time = before - after
        noise, sideways = rng.standard_normal((2, dim, count, 1, pairs)) * [[1], [-1]] * time**0.5
        pull = plan.gains[k, ..., None, None] * (time / before)
        means = way(plan.anchors[k], before) * pull + plan.offsets[k, ..., None, None]
        mean, kept = (np.take_along_axis(z, chosen, axis=1)[:, 0] for z in (means, 1 - pull[None]))
        step = mean + noise * kept**0.5
        brownian -= indices.norm2(step) / (2 * time)
        proposals -= indices.norm2(step[:, None] - means) / (2 * time * (1 - pull))
        proposals -= dim / 2 * np.log(1 - pull)
        legs = (process.root @ z.reshape(dim, -1) for z in (step, sideways))
        state = roller.diffuse(state, *legs)
    time = plan.left[-2]
    brownian -= indices.norm2(way(plan.targets[:, None]))[0] / (2 * time) + dim / 2 * math.log(time)
    return process.log_peak + brownian + proposals - 2 * np.logaddexp.reduce(proposals, axis=0)


def weigh(process: Diffusion, plan: Guides, pairs: int, rng: np.random.Generator) -> Array:
    """Return the logarithms of sums over antithetic pairs of paths, by target on the last axis.

    The rows hold the weights, their squares, the paths lost to a boundary, and each guide's part.
    """
    sums = np.full((3 + len(plan.shares), len(plan.bias)), -np.inf)
    size = max(1, min(BLOCK, 200_000 // (len(process.root) * len(process.x))))
    for block in chunks(len(plan.bias), pairs, size):
        for some in chunks(pairs, 1, size):
            parts = _log_weights(process, plan[block], some.stop - some.start, rng)
            lost = np.isnan(parts).any(axis=0)
            parts = np.logaddexp.reduce(np.where(lost, -np.inf, parts), axis=2) - math.log(2)
            weights = np.logaddexp.reduce(parts, axis=0)
            terms = np.stack([weights, 2 * weights, np.log(lost.mean(axis=1)), *parts])
            sums[:, block] = np.logaddexp(sums[:, block], logsumexp(terms, axis=-1))
    return sums


def tuned(process: Diffusion, plan: Guides, pairs: int, rng: np.random.Generator) -> Guides:
    """Give each guide the share of the paths that a pilot run finds it to deserve."""
    if len(plan.shares) == 1:
        return plan
    sums = weigh(process, plan, pairs, rng)
    shares = np.nan_to_num(np.exp(sums[3:] - sums[0])) + plan.shares / 4
    return replace(plan, shares=shares / shares.sum(axis=0))


def estimate(
    process: Diffusion, plan: Guides, tolerance: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return log-densities, their errors and the effective numbers of pairs of paths.

    Paths are added until the error is within the tolerance, or up to a limit. The error is three
    standard errors and the bias. Few effective pairs are a sign of heavy tails, and count too.
    """
    sums, pairs = np.full((3, len(tolerance)), -np.inf), np.zeros(len(tolerance))
    active, more = np.arange(len(tolerance)), PILOT
    most = MAX_PAIRS * max(1, (0.03 / tolerance.min()) ** 2)
    while len(active):
        sums[:, active] = np.logaddexp(sums[:, active], weigh(process, plan[active], more, rng)[:3])
        pairs[active] += more
        # Kish's effective number, (Σw)²/Σw², gives the relative variance of the mean weight.
        effective = np.nan_to_num(np.exp(2 * sums[0] - sums[1]))
        noise = 3 * np.sqrt(abs(1 / effective - 1 / pairs))
        fixed = plan.bias + np.exp(sums[2]) / pairs
        error = noise * (1 + np.log(pairs / effective) ** 2 / HEAVY_TAILS) + fixed
        goal = np.maximum(tolerance - fixed, fixed / 2)
        shortfall = np.nan_to_num(((error - fixed) / goal) ** 2, nan=2) - 1
        active = active[(shortfall[active] > 0) & (pairs[active] < most)]
        more = int(PILOT + pairs.max() * shortfall[active].clip(0.1, 1.5).min(initial=2))
    return sums[0] - np.log(pairs), np.nan_to_num(error, nan=np.inf), effective
