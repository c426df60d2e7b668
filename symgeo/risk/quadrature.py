"""Means over a closed manifold, by product rules where those converge and by sampling elsewhere."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy

from symgeo._algebra import precision
from symgeo._algebra.precision import Array, Context, rough
from symgeo.errors import SymgeoError
from symgeo.manifolds.atlas.frame import Frame
from symgeo.manifolds.atlas.model import ChartGeometry
from symgeo.manifolds.embedded import Embedded
from symgeo.manifolds.manifold import Manifold
from symgeo.manifolds.symmetry import symmetry

ORDERS = (3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377, 610, 987, 1597, 2584, 4181, 6765)
"""Neighbours are coprime, so that no low frequency fools two rules alike."""
BUDGET = 1_500_000
"""The points at which the simplest integrand may be taken. Costlier ones get fewer."""
MAX_ANGLES = 16
REPLICATES = 8

Integrand = Callable[[Any], tuple[Array, Array]]
"""From a batch's geometry: the values of several functions in rows, and the noise in each."""


class Mean(NamedTuple):
    """Several means, their estimated errors, and whether those have come down to the noise."""

    value: Array
    error: Array
    converged: bool


def rounding(dps: int | None) -> float:
    """Return the relative noise of an integrand, or with ``dps`` the error that is good enough."""
    return 100 * precision.EPSILON if dps is None else 10.0 ** -(dps + 4)


def uniform_points(M: Manifold, count: int, rng: np.random.Generator) -> Array:
    """Return uniform points of the base point's component."""
    model = M._model()
    points = model.base[:0]
    while len(points) < count:
        drawn = model.random(count, rng)
        points = np.concatenate(
            [points, drawn[model.component(drawn) == model.component(model.base)]]
        )
    return points[:count]


class _Cube:
    """The unit cube as coordinates. An axis is periodic, or has the weight tᵃ(1 − t)ᵇ."""

    def __init__(self, M: Any, dps: int | None) -> None:
        self.manifold, self.model, self.ctx = M, M._model(dps), precision.context(dps)
        self.axes: list[tuple[float, float] | None] | None = None
        if isinstance(M, Embedded):
            self.axes = [None if periodic else (0, 0) for periodic in self.model.chart.periodic]
        elif M.dim <= MAX_ANGLES and (turns := symmetry(M).turns(self.ctx)) is not None:
            self.turns = turns
            self.axes = [t.powers and ((t.powers[0] - 1) / 2, (t.powers[1] - 1) / 2) for t in turns]

    def at(self, t: Array) -> tuple[Any, Any]:
        """Return the geometry at columns of the cube, and the volume element."""
        if isinstance(self.manifold, Embedded):
            low, high = self.model.chart.ranges(self.ctx)
            frame = Frame(self.model.chart, low + (high - low) * t, order=2)
            return ChartGeometry(self.model, frame), frame.volume
        angles = 2 * precision.pi(t) * t
        for i in (i for i, turn in enumerate(self.turns) if turn.powers):
            angles[i] = precision.atan2(precision.sqrt(t[i]), precision.sqrt(1 - t[i]))
        points = symmetry(self.manifold).sweep(self.turns, angles)
        return self.model.at(points if self.ctx else points.astype(self.model.base.dtype)), 1


@lru_cache(maxsize=256)
def _rule(axis: tuple[float, float] | None, count: int, ctx: Context) -> tuple[Array, Array]:
    if axis is None:
        nodes = (precision.read(np.arange(count), "nodes", ctx) + 0.382) / count
        return nodes, 0 * nodes + 1
    if ctx is None:
        nodes, weights = scipy.special.roots_jacobi(count, axis[1], axis[0])
    else:
        nodes, weights = map(
            np.ravel, map(list, ctx.gauss_quadrature(count, "jacobi", *axis[::-1]))
        )
    return (nodes + 1) / 2, weights


def integrate(
    M: Manifold,
    function: Integrand,
    budget: int,
    block: int,
    dps: int | None = None,
    tolerance: float | None = None,
) -> Mean:
    """Return the means of functions, from about ``budget`` values taken ``block`` at a time.

    Each axis of a product rule is refined until that changes nothing beyond the noise. If the
    budget does not allow that, random points are used. A relative ``tolerance`` is for costly
    functions: the rule starts from the fewest points, stops earlier, and is never replaced.
    """
    cube = _Cube(M, dps)

    def total(places: Callable[[Array], tuple[Array, Any]], count: int) -> tuple[Array, Array]:
        sums: Any = 0
        for indices in np.array_split(np.arange(count), -(-count // block)):
            t, weights = places(indices)
            geometry, volume = cube.at(t)
            with np.errstate(all="ignore"):
                values, noise = function(geometry)
                rows = np.concatenate([values, noise, 0 * values[:1] + 1])
                sums = sums + (rows * (weights * volume)).sum(axis=1)
        if not precision.finite(sums).all():
            raise SymgeoError("the map or the prior is not finite and smooth on the whole manifold")
        value, noise = np.split(sums[:-1] / sums[-1], 2)
        return value, rough(noise)

    best = None if cube.axes is None else _product(cube, total, budget, tolerance)
    settled = best is not None and (best.error < 1e-9 * rough(abs(best.value)).max()).all()
    if best and (best.converged or ((tolerance or settled) and not dps)):
        return best
    if dps or tolerance:
        precise = f" for dps={dps}" if dps else ""
        raise SymgeoError(f"the integral over {M!r} is past the limit of {budget} points{precise}")
    sampled = _sampled(cube, total, function, budget // 4, block)
    return best if best and (best.error <= sampled.error).all() else sampled


def _product(cube: _Cube, total: Any, budget: int, tolerance: float | None) -> Mean | None:
    axes, known = cube.axes or [], {}

    def estimate(levels: tuple[int, ...]) -> tuple[Array, Array]:
        counts = [ORDERS[level] for level in levels]
        rules = [_rule(axis, count, cube.ctx) for axis, count in zip(axes, counts, strict=True)]

        def places(indices: Array) -> tuple[Array, Any]:
            chosen = list(zip(rules, np.unravel_index(indices, counts or [1]), strict=False))
            t = np.array([nodes[i] for (nodes, _), i in chosen]).reshape(len(axes), len(indices))
            return t, math.prod(weights[i] for (_, weights), i in chosen)

        if levels not in known:
            known[levels] = total(places, math.prod(counts))
        return known[levels]

    least = 1 if tolerance else budget // 300
    start = max(sum(count ** len(axes) <= least for count in ORDERS[:9]) - 1, 0)
    levels, best = (start,) * len(axes), None
    while max(levels, default=0) + 1 < len(ORDERS):
        finer = [(*levels[:i], n + 1, *levels[i + 1 :]) for i, n in enumerate(levels)]
        budget -= sum(math.prod(ORDERS[n] for n in x) for x in {levels, *finer} - known.keys())
        if budget < 0:
            break
        value, noise = estimate(levels)
        changes = np.array([estimate(x)[0] - value for x in finer]).reshape(len(axes), len(value))
        rising = (rough(abs(changes)) > noise + (tolerance or 0) * rough(abs(value))).any(axis=1)
        best = Mean(
            value + changes.sum(axis=0), rough(abs(changes)).sum(axis=0) + noise, not rising.any()
        )
        if best.converged:
            break
        levels = tuple(int(n) for n in np.add(levels, rising))
    return best


def _sampled(cube: _Cube, total: Any, function: Integrand, budget: int, block: int) -> Mean:
    """Average over scrambled Sobol' points, or over plain random ones where there is no cube."""
    count, rng = 2 ** int(math.log2(max(budget // REPLICATES, 2))), np.random.default_rng(0)
    means = []
    for _ in range(REPLICATES):
        if cube.axes is None:
            sizes = map(len, np.array_split(np.arange(count), -(-count // block)))
            drawn = (cube.model.at(uniform_points(cube.manifold, size, rng)) for size in sizes)
            means.append(sum(function(geometry)[0].sum(axis=1) for geometry in drawn) / count)
            continue
        t = scipy.stats.qmc.Sobol(len(cube.axes), rng=rng).random(count).T.clip(1e-9)
        for i, axis in enumerate(cube.axes):
            t[i] = scipy.special.betaincinv(axis[0] + 1, axis[1] + 1, t[i]) if axis else t[i]
        means.append(total(lambda indices, t=t: (t[:, indices], 1), count)[0])
    return Mean(
        np.mean(means, axis=0),
        4
        * np.hypot.reduce(means - np.mean(means, axis=0))
        / math.sqrt(REPLICATES * (REPLICATES - 1)),
        False,
    )
