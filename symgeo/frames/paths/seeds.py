"""Broken geodesics from which the search for paths to a distant point starts."""

from __future__ import annotations

import math

import numpy as np

from symgeo._core import Array
from symgeo.frames.paths.extremals import Extremals
from symgeo.manifolds import approximate_log, indices

RAYS = 1024, 32_768
"""The fewest and the most first legs."""
DENSITY = 3.0
"""How many first legs should end in each unit of volume."""
MAX_RAY = 64.0
"""The longest first leg, in radians."""


def seeds(
    solver: Extremals,
    targets: Array,
    items: Array,
    longest: Array,
    rng: np.random.Generator,
    spare: int = 0,
) -> tuple[Array, Array, Array]:
    """Return unlike broken geodesics to some targets, whose controls are not far above ``longest``.

    The first legs are random, and each second leg aims at the target. The ``spare`` cheapest of
    those that are left are added, however like the others they are. The result is their legs, of
    shape (2, dim, seeds), the target of each, and which targets have more than were returned.
    """
    process, dim, root_curvature = solver.process, solver.dim, solver.motion.root_curvature
    # Without curvature, paths are quick to solve, and their sum stays exact however many.
    flat, truncated = root_curvature < 1e-6, np.zeros(len(longest), dtype=bool)
    axes, sigma, _ = np.linalg.svd(solver.shape)
    radii, most = 1.5 ** np.ceil(np.log(longest[items].clip(3)) / math.log(1.5)), 96 if flat else 12
    found, owners = [], []
    for radius in np.unique(radii):
        sizes = np.minimum(radius * sigma, MAX_RAY)
        wanted = DENSITY * math.pi ** (dim / 2) / math.gamma(dim / 2 + 1) * sizes.clip(0.5).prod()
        # The first legs are uniform in an ellipsoid, whose volume sets their number.
        ball = rng.standard_normal((dim, int(np.clip(wanted, RAYS[0], RAYS[1] if flat else 4096))))
        ball *= rng.random(ball.shape[1]) ** (1 / dim) / np.linalg.norm(ball, axis=0)
        x, frames = process.broken_geodesics(rays := axes * sizes @ ball)
        for item in items[radii == radius]:
            chords = targets[:, item, None] - x
            legs, misses = np.stack([rays, approximate_log(frames, chords)]), indices.norm2(chords)
            cost = np.linalg.norm(solver.whiten @ legs, axis=1).sum(axis=0) * (1 + misses / 30)
            if flat:  # The legs straighten into their sum.
                cost = np.linalg.norm(solver.whiten @ legs.sum(axis=0), axis=0) + misses
            # Unless it is short, the second leg may be far from right.
            cost[~(misses <= np.fmax(2, np.partition(misses, 20)[20]))] = np.inf
            order = cost.argsort()[: (cost < 1.25 * longest[item] + 0.3).sum()]
            chosen = order[_unlike(legs[..., order], root_curvature, most)]
            others = cost.argsort()[: most + spare]
            found.append(legs[..., np.r_[chosen, others[~np.isin(others, chosen)][:spare]]])
            owners += [item] * found[-1].shape[-1]
            truncated[item] = flat and (wanted > RAYS[1] or len(chosen) == most)
    return np.concatenate(found, axis=-1), np.array(owners, dtype=int), truncated


def _unlike(legs: Array, root_curvature: float, most: int) -> Array:
    """Return the indices of a few broken geodesics that differ widely. The best are given first.

    Two are alike if they develop to the same point, and enclose the same area on the way.
    """
    i, j = np.triu_indices(legs.shape[1], 1)
    areas = (legs[0, i] * legs[1, j] - legs[0, j] * legs[1, i]) * root_curvature**2
    marks, free = np.vstack([legs.sum(axis=0), areas]), np.ones(legs.shape[-1], dtype=bool)
    chosen: list[int] = []
    while free.any() and len(chosen) < most:
        chosen.append(int(free.argmax()))
        free &= indices.norm2(marks - marks[:, chosen[-1], None]) > 4
    return np.array(chosen, dtype=int)
