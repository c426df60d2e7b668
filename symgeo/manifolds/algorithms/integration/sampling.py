"""Means from random and quasi-random points, with errors from independent replicates."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import scipy

from symgeo._core import Array, chunks, precision
from symgeo._solvers import monte_carlo
from symgeo.errors import SymgeoError
from symgeo.manifolds.algorithms.integration.cubes import Cover
from symgeo.manifolds.interface import Submanifold
from symgeo.manifolds.model import ArrayGeometry

REPLICATES = 8
"""The independent estimates whose scatter gives the error."""

Integrand = Callable[[ArrayGeometry], tuple[Array, Array, Array]]
"""From a batch's geometry: the log weight, several functions in rows, and the noise in each."""


class WeightedMeans(NamedTuple):
    """Weighted means, their estimated errors, and whether those have come down to the noise."""

    value: Array
    error: Array
    converged: bool
    noise: Array
    """The part of the errors that the integrand itself declared."""
    log_mass: float
    """The logarithm of the weight's integral, which on an orbit is its uniform mean."""


@np.errstate(all="ignore")
def weighted_rows(function: Integrand, geometry: ArrayGeometry, log_factor: Array | float) -> Array:
    """Return, for each point, the weight times: one, the values, and their noise."""
    log_weight, values, noise = function(geometry)
    weight = precision.exp(log_weight + log_factor)
    rows = np.where(weight == 0, 0, np.concatenate([0 * weight[None] + 1, values, noise]) * weight)
    if not precision.finite(rows).all():
        raise SymgeoError("the map or the prior is not finite and smooth on the whole manifold")
    return rows


def from_replicates(sums: Array, log_scale: float) -> WeightedMeans:
    """Combine independent estimates of the integrals of `weighted_rows`, one a row.

    The means are ratios, so their errors are those of the delta method.
    """
    mass = sums[:, 0].mean()
    value, noise = np.split(sums[:, 1:].mean(axis=0) / mass, 2)
    misses = (sums[:, 1 : 1 + len(value)] - sums[:, :1] * value) / mass
    error = monte_carlo.STANDARD_ERRORS * monte_carlo.standard_error(misses) + abs(noise)
    return WeightedMeans(value, error, False, abs(noise), np.log(mass) + log_scale)


def uniform_points(M: Submanifold, count: int, rng: np.random.Generator) -> Array:
    """Return uniform points of the base point's component."""
    model = M.backend.model()
    points = model.base[:0]
    while len(points) < count:
        drawn = model.random(count, rng)
        own = model.component(drawn) == model.component(model.base)
        points = np.concatenate([points, drawn[own]])
    return points[:count]


def sampled_mean(
    M: Submanifold,
    cover: Cover | None,
    function: Integrand,
    log_scale: float,
    budget: int,
    block: int,
) -> WeightedMeans:
    """Average over scrambled Sobol' points, or over plain random ones where there is no cover."""
    count, rng = 2 ** int(math.log2(max(budget // REPLICATES, 2))), np.random.default_rng(0)

    def blocks() -> Iterator[tuple[ArrayGeometry, Array | float]]:
        """Yield the points of one replicate, with their log volume elements."""
        if cover is None:
            for part in chunks(count, 1, block):
                yield M.backend.model().at(uniform_points(M, part.stop - part.start, rng)), 0.0
            return
        levels = scipy.stats.qmc.Sobol(len(cover.axes), rng=rng).random(count).T.clip(1e-9)
        t = np.array([axis.quantile(row) for axis, row in zip(cover.axes, levels, strict=True)])
        for part in chunks(count, 1, block):
            yield cover.at(t[:, part], np.zeros(part.stop - part.start, dtype=int))

    def replicate() -> Array:
        rows = (weighted_rows(function, at, volume - log_scale) for at, volume in blocks())
        return np.sum([x.sum(axis=1) for x in rows], axis=0) / count

    return from_replicates(np.array([replicate() for _ in range(REPLICATES)]), log_scale)
