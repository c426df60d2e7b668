"""Broken geodesics from which the search for paths to a distant point starts."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from symgeo._core import Array
from symgeo.frames.paths.extremals import Extremals
from symgeo.manifolds import aim, square

RAYS = 1024, 32_768
"""The fewest and the most first legs."""
DENSITY = 3.0
"""How many first legs should end in each unit of volume."""
MAX_RAY = 64.0


class Seeds(NamedTuple):
    """Legs of shape (2, dim, seeds), the target of each, and the targets that were cut short."""

    legs: Array
    owner: Array
    stinted: Array


def seeds(
    solver: Extremals,
    targets: Array,
    items: Array,
    longest: Array,
    rng: np.random.Generator,
    spare: int = 0,
) -> Seeds:
    """Return unlike broken geodesics to some targets, whose paces are not far above ``longest``.

    The first legs are random, and each second leg aims at the target. The ``spare`` cheapest of
    those that are left are added, however like the others they are.
    """
    law, dim, stiffness = solver.law, solver.dim, solver.motion.stiffness
    # Without curvature, paths are quick to solve, and their sum stays exact however many.
    flat, stinted = stiffness < 1e-6, np.zeros(len(longest), dtype=bool)
    axes, sigma, _ = np.linalg.svd(solver.shape)
    radii, most = 1.5 ** np.ceil(np.log(longest[items].clip(3)) / math.log(1.5)), 96 if flat else 12
    found, owners = [], []
    for radius in np.unique(radii):
        sizes = np.minimum(radius * sigma, MAX_RAY)
        wanted = DENSITY * math.pi ** (dim / 2) / math.gamma(dim / 2 + 1) * sizes.clip(0.5).prod()
        ball = rng.standard_normal((dim, int(np.clip(wanted, RAYS[0], RAYS[1] if flat else 4096))))
        ball *= rng.random(ball.shape[1]) ** (1 / dim) / np.linalg.norm(ball, axis=0)
        x, frames = law.rays(rays := axes * sizes @ ball)
        for item in items[radii == radius]:
            chords = targets[:, item, None] - x
            legs, misses = np.stack([rays, aim(frames, chords)]), square(chords)
            cost = np.linalg.norm(solver.whiten @ legs, axis=1).sum(axis=0) * (1 + misses / 30)
            if flat:  # The legs straighten into their sum.
                cost = np.linalg.norm(solver.whiten @ legs.sum(axis=0), axis=0) + misses
            # Unless it is short, the second leg may be far from right.
            cost[~(misses <= np.fmax(2, np.partition(misses, 20)[20]))] = np.inf
            order = cost.argsort()[: (cost < 1.25 * longest[item] + 0.3).sum()]
            chosen = order[_unlike(legs[..., order], stiffness, most)]
            others = cost.argsort()[: most + spare]
            found.append(legs[..., np.r_[chosen, others[~np.isin(others, chosen)][:spare]]])
            owners += [item] * found[-1].shape[-1]
            stinted[item] = flat and (wanted > RAYS[1] or len(chosen) == most)
    return Seeds(np.concatenate(found, axis=-1), np.array(owners, dtype=int), stinted)


def _unlike(legs: Array, stiffness: float, most: int) -> Array:
    """Return the indices of a few broken geodesics that differ widely. The best are given first.

    Two are alike if they develop to the same point, and enclose the same area on the way.
    """
    i, j = np.triu_indices(legs.shape[1], 1)
    areas = (legs[0, i] * legs[1, j] - legs[0, j] * legs[1, i]) * stiffness**2
    marks, free = np.vstack([legs.sum(axis=0), areas]), np.ones(legs.shape[-1], dtype=bool)
    chosen: list[int] = []
    while free.any() and len(chosen) < most:
        chosen.append(int(free.argmax()))
        free &= square(marks - marks[:, chosen[-1], None]) > 4
    return np.array(chosen, dtype=int)
