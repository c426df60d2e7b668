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
from symgeo.manifolds import aim, components, square, zigzag

MAX_STEPS = 400
VIEW = 1.0
"""How far ahead along its path a guide looks, in units of 1/κ."""
PILOT, MAX_PAIRS = 256, 64_000
BLOCK = 4096
"""How many pairs of paths are rolled at once."""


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


def roughness(law: Diffusion, energy: Array) -> Array:
    """Return the bias of a bridge times the square of its steps, for paths of these energies."""
    turn = float((law.root**2).sum()) * law.ambient.bends
    return turn * (0.2 + 0.03 * turn + 0.1 * energy + 0.002 * energy**2)


def guides(
    law: Diffusion, targets: Array, followed: list[tuple[Paths, Array]], rough: Array, steps: int
) -> Guides:
    """Return the guides to targets, given paths to them and the place of each among its rivals."""
    # Steps are short at both ends, where the density changes fastest.
    left = np.append(np.cos(np.linspace(0, np.pi / 2, steps, endpoint=False)) ** 3, 0)
    count = 3 + 2 * max((int(rank.max()) for _, rank in followed), default=-1)
    anchors = np.tile(targets[:, None], (steps, 1, count, 1))
    offsets = np.zeros((steps, len(law.root), count, targets.shape[1]))
    shares, portion = np.zeros(offsets.shape[2:]), 1 - left[1:, None] / left[:-1, None]
    # While a path has room to go anywhere, steering it only adds variance.
    room = law.spread**2 * left[:-1, None] * law.ambient.bends
    firm = np.exp(-((room / 2.5) ** 2))
    gains, shares[0] = firm[..., None] + offsets[:, 0], 1
    for paths, rank in followed:
        x, frames, driving = Extremals(law).place(paths, 1 - left, paths.steps)
        travelled = np.cumsum(np.sqrt(square(np.diff(x, axis=1, prepend=x[:, :1]))), axis=0)
        ahead = (travelled[None] < travelled[:-1, None] + VIEW).sum(axis=1) - 1
        anchor = np.take_along_axis(x, ahead.clip(np.arange(1, steps + 1)[:, None])[None], axis=1)
        way = np.tensordot(law.inverse, aim(frames[:, :, :-1], anchor - x[:, :-1]), 1)
        drive = np.diff(driving, axis=1) * firm**0.25
        # Where geodesics converge, a stray path returns by itself, so a second guide is looser.
        loose = firm / (1 + 0.7 * ((travelled[-1] - travelled[:-1]) ** 2 + room))
        for slot, gain in enumerate([firm, loose], start=1):
            place = ..., slot + 2 * rank, paths.owner
            anchors[place], gains[place], shares[place] = anchor.swapaxes(0, 1), gain, 1
            offsets[place] = (drive - gain * portion * way).swapaxes(0, 1)
    shares /= shares.sum(axis=0)
    return Guides(left, targets, anchors, offsets, gains, shares, rough / steps**2)


def _weigh(law: Diffusion, plan: Guides, pairs: int, rng: np.random.Generator) -> Array:
    """Return log-weights, (guides, targets, 2, pairs), each split by the guides' parts in it."""
    walker, dim, count = law.walker, len(law.root), plan.targets.shape[1]
    edges, draws = np.cumsum(plan.shares[:-1], axis=0), rng.random((count, 1, pairs))
    chosen = (edges[..., None, None] <= draws).sum(axis=0)[None, None]
    state, weights = walker.start(2 * count * pairs), np.zeros((count, 2, pairs))
    proposals = np.log(plan.shares)[..., None, None] + weights

    def way(anchors: Array, left: float = 0) -> Array:
        x, frames = (z.reshape(*z.shape[:-1], 1, *weights.shape) for z in walker.place(state))
        chords = anchors[..., None, None] - x
        ways = np.tensordot(law.inverse, aim(frames, chords), 1)
        if left:  # Opposite the target all directions are alike, and their mean is short.
            level = ratio(square(components(frames, chords[:, :1])), square(chords[:, :1]), 1)
            lead = square(ways[:, :1]) * level**0.5 / (left * dim * np.pi / 2)
            ways[:, :1] *= 1 - (1 - level) ** 4 * (1 - lead / np.hypot(lead, 1))
        return ways

    for k, (before, after) in enumerate(pairwise(plan.left[:-1])):
        time = before - after
        noise, swerve = rng.standard_normal((2, dim, count, 1, pairs)) * [[1], [-1]] * time**0.5
        pull = plan.gains[k, ..., None, None] * (time / before)
        means = way(plan.anchors[k], before) * pull + plan.offsets[k, ..., None, None]
        mean, kept = (np.take_along_axis(z, chosen, axis=1)[:, 0] for z in (means, 1 - pull[None]))
        step = mean + noise * kept**0.5
        weights -= square(step) / (2 * time)
        proposals -= square(step[:, None] - means) / (2 * time * (1 - pull))
        proposals -= dim / 2 * np.log(1 - pull)
        state = zigzag(walker, state, *(law.root @ z.reshape(dim, -1) for z in (step, swerve)))
    time = plan.left[-2]
    weights -= square(way(plan.targets[:, None]))[0] / (2 * time) + dim / 2 * math.log(time)
    return law.log_peak + weights + proposals - 2 * np.logaddexp.reduce(proposals, axis=0)


def weigh(law: Diffusion, plan: Guides, pairs: int, rng: np.random.Generator) -> Array:
    """Return the logarithms of sums over antithetic pairs of paths, by target on the last axis.

    The rows hold the weights, their squares, the paths lost to a boundary, and each guide's part.
    """
    sums = np.full((3 + len(plan.shares), len(plan.bias)), -np.inf)
    size = max(1, min(BLOCK, 200_000 // (len(law.root) * len(law.x))))
    for block in chunks(len(plan.bias), pairs, size):
        for some in chunks(pairs, 1, size):
            parts = _weigh(law, plan[block], some.stop - some.start, rng)
            lost = np.isnan(parts).any(axis=0)
            parts = np.logaddexp.reduce(np.where(lost, -np.inf, parts), axis=2) - math.log(2)
            weights = np.logaddexp.reduce(parts, axis=0)
            terms = np.stack([weights, 2 * weights, np.log(lost.mean(axis=1)), *parts])
            sums[:, block] = np.logaddexp(sums[:, block], logsumexp(terms, axis=-1))
    return sums


def tuned(law: Diffusion, plan: Guides, pairs: int, rng: np.random.Generator) -> Guides:
    """Give each guide the share of the paths that a pilot run finds it to deserve."""
    if len(plan.shares) == 1:
        return plan
    sums = weigh(law, plan, pairs, rng)
    shares = np.nan_to_num(np.exp(sums[3:] - sums[0])) + plan.shares / 4
    return replace(plan, shares=shares / shares.sum(axis=0))


def estimate(
    law: Diffusion, plan: Guides, tolerance: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return log-densities, their errors and the effective numbers of pairs of paths.

    Paths are added until the error is within the tolerance, or up to a limit. The error is three
    standard errors and the bias. Few effective pairs are a sign of heavy tails, and count too.
    """
    sums, pairs = np.full((3, len(tolerance)), -np.inf), np.zeros(len(tolerance))
    active, more = np.arange(len(tolerance)), PILOT
    most = MAX_PAIRS * max(1, (0.03 / tolerance.min()) ** 2)
    while len(active):
        sums[:, active] = np.logaddexp(sums[:, active], weigh(law, plan[active], more, rng)[:3])
        pairs[active] += more
        effective = np.nan_to_num(np.exp(2 * sums[0] - sums[1]))
        noise = 3 * np.sqrt(abs(1 / effective - 1 / pairs))
        fixed = plan.bias + np.exp(sums[2]) / pairs
        error = noise * (1 + np.log(pairs / effective) ** 2 / 12) + fixed
        goal = np.maximum(tolerance - fixed, fixed / 2)
        shortfall = np.nan_to_num(((error - fixed) / goal) ** 2, nan=2) - 1
        active = active[(shortfall[active] > 0) & (pairs[active] < most)]
        more = int(PILOT + pairs.max() * shortfall[active].clip(0.1, 1.5).min(initial=2))
    return sums[0] - np.log(pairs), np.nan_to_num(error, nan=np.inf), effective
