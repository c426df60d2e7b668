"""The full Procrustes mean: an eigenvector in the plane, and a fixed point in space."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from symgeo._core import Array, Numbers, chunks, linalg, read_weights, shares
from symgeo._solvers import (
    Best,
    Minima,
    Outcome,
    Round,
    Slope,
    gradient_descent,
    level,
    multistart,
    require_found,
)
from symgeo.errors import within_memory
from symgeo.shapes.geometry.configurations import Configurations, Coordinates
from symgeo.shapes.geometry.preshapes import as_complex, as_real, centred, normalised
from symgeo.shapes.geometry.procrustes import TIE, aligned, angles, turned, upright

ROUNDS = (6, 6, 16, 32, 64, 128)
"""The independent starts in each round of the search for a mean in space."""
ERROR = 5e-14
"""The relative error of Σ cos²ρ at the end of a descent."""
BATCH = 500_000
"""The entries of the specimens that are turned at once."""
MAX_STEPS = 5000
"""A concentrated sample needs about ten steps of descent, and a dispersed one a few hundred."""
_SETTLED = 1e-14
"""A step of the mean that is this short is rounding."""
_NUDGE = 0.1
"""Starts are displaced by random powers of this, so by lengths between it and 1."""


@within_memory
def procrustes_mean(x: Coordinates, weights: Numbers | None = None) -> Array:
    """Return the full Procrustes mean, the shape μ that minimises Σ wᵢ sin²ρ(xᵢ, μ).

    In the plane it is the top eigenvector of Σ wᵢzᵢzᵢ* for the pre-shapes z (Dryden and Mardia,
    Result 8.2), with an error of 1e-16 over the relative gap below its eigenvalue. In space it is
    iterated to about 1e-12. The mean of a dispersed sample must then be reached from several
    independent starts, and not be bettered by further ones.

    Parameters
    ----------
    x : array_like or Landmarks, shape (..., n, k, m)
        Samples of n configurations, with k ≥ 3 landmarks in m = 2 or 3 dimensions.
    weights : array_like, shape (..., n), optional
        The w, which are not negative. Only their ratios count.

    Returns
    -------
    ndarray, shape (..., k, m)
        The means, centred and of unit size, with landmark 1 → 2 along +x and, in space, landmark 3
        in the xy-plane.

    Raises
    ------
    NotUnique
        If several mean shapes fit equally well.
    NotConverged
        If the mean of a dispersed sample in space could not be established.
    SymgeoError
        If a landmark is missing or not finite, or all of a configuration's coincide.

    Examples
    --------
    >>> procrustes_mean([[[0, 0], [2, 0], [0, 2]], [[0, 0], [2, 0], [2, 2]]]).round(4) + 0
    array([[-0.425 , -0.3263],
           [ 0.425 , -0.3263],
           [ 0.    ,  0.6525]])
    """
    given = Configurations(x, "x", axes="..., n")
    z = given.preshapes()
    if weights is not None:
        weights = read_weights(weights, "weights", batch=z.shape[:-2])
    return centred(unique_mean(weighted(z, weights), given.name, "x"))


class Sample(Configurations):
    """Configurations of shape (n, k, m), as pre-shapes ``z`` and centroid ``sizes``.

    ``weights`` is None if none were given. Specimens of no weight are checked, and then left out.
    The options are those of `Configurations`.
    """

    def __init__(
        self, x: Coordinates, argument: str, weights: Numbers | None = None, **options: Any
    ) -> None:
        super().__init__(x, argument, axes="n", **options)
        self.z, self.sizes = self.factors()
        self.weights: Array | None = None
        if weights is not None:
            weights = read_weights(weights, "weights", batch=self.sizes.shape)
            used = shares(weights) > 0
            self.z, self.sizes, self.weights = self.z[used], self.sizes[used], weights[used]

    @cached_property
    def mean(self) -> Array:
        """The pre-shape of the full Procrustes mean."""
        return unique_mean(weighted(self.z, self.weights), self.name, self.argument)

    @cached_property
    def aligned(self) -> Array:
        """The pre-shapes, rotated onto their mean."""
        return aligned(self, self.z, self.mean)


def weighted(z: Array, weights: Array | None) -> Array:
    """Scale specimens by the roots of their shares, so that a plain sum of squares is weighted."""
    return z if weights is None else linalg.times(np.sqrt(shares(weights)), z)


def unique_mean(z: Array, name: str, argument: str | None = None) -> Array:
    """Return the upright mean of a caller's pre-shapes, or raise if there are several."""
    mean, outcome = means(z)
    reasons = {
        Outcome.TIED: f"{name} has no one mean shape: several fit its specimens equally well",
        Outcome.UNKNOWN: f"the mean shape of {name} could not be established: the specimens are so "
        "dispersed that a bounded search did not settle it",
    }
    require_found(outcome, outcome.shape, reasons, argument)
    return upright(mean)


def means(z: Array) -> tuple[Array, Array]:
    """Return the unit μ that maximise Σ ⟨zᵢRᵢ, μ⟩² over axis −3, and the `Outcome` of each."""
    if not z.size:
        return z.sum(axis=-3), np.ones(z.shape[:-3], dtype=bool)
    samples = z.reshape(-1, *z.shape[-3:])
    mean, outcome = (_planar if z.shape[-1] == 2 else _spatial)(samples)
    return mean.reshape(z.shape[:-3] + z.shape[-2:]), outcome.reshape(z.shape[:-3])


def _planar(z: Array) -> tuple[Array, Array]:
    """Return the top eigenvector of each Σ zz*, and whether its eigenvalue is simple."""
    count, n, p, _ = z.shape
    if 1 < n < p:  # The n × n Gram matrix is smaller, and has the same eigenvalues.
        rows = as_complex(z)
        values, vectors = np.linalg.eigh(rows.conj() @ rows.mT)
        mean = as_real((vectors[:, None, :, -1] @ rows)[:, 0] / np.sqrt(values[:, -1:]))
    elif n > 1:
        # A real matrix times its own transpose takes half the work of the complex product.
        flat = z.reshape(count, n, 2 * p)
        products = (flat.mT @ flat).view(complex)
        values, vectors = np.linalg.eigh((products[:, ::2] - 1j * products[:, 1::2]).conj())
        mean = as_real(vectors[..., -1])
    else:
        return normalised(z[:, 0]), np.ones(count, dtype=bool)
    return mean, ~level(values[:, -1], values[:, -2], TIE * p / 2 * values[:, -1])


def safe_radius(mean: Array) -> Array:
    """Return a distance from a mean within which a sample is taken to have no other.

    It is a third of the sum of the two least singular values. A best rotation onto the mean turns
    ambiguous only when that sum is worn away.
    """
    return np.linalg.svd(mean, compute_uv=False)[..., -2:].sum(axis=-1) / 3


def nudged(starts: Array, sizes: Array | float, rng: np.random.Generator) -> Array:
    """Displace starts at random, so that a search does not share the data's symmetries."""
    return starts + linalg.times(np.asarray(sizes), normalised(rng.normal(size=starts.shape)))


def _spatial(z: Array) -> tuple[Array, Array]:
    """Descend from one specimen, and search wherever a second minimum is conceivable."""
    lengths, outcome = linalg.norm(z), np.full(len(z), Outcome.FOUND)
    mean, cosines, settled = _descend(z, z[np.arange(len(z)), lengths.argmax(axis=1)])
    wide = (cosines < lengths * np.cos(safe_radius(mean))[:, None]).any(axis=1)
    if len(items := np.flatnonzero(wide | ~settled)):
        first = mean[items], cosines[items], settled[items]
        mean[items], _, outcome[items], _ = _search(z[items], first)
    return mean, outcome


def _search(z: Array, first: tuple[Array, Array, Array]) -> Best:
    """Descend from random specimens and random shapes, and from around the best mean so far."""
    n, odds = z.shape[1], linalg.dot(z, z).cumsum(axis=1)

    def minima(problem: Array, ends: Sequence[Array], votes: Array | int) -> Minima:
        value = -(ends[1] ** 2).sum(axis=1)
        return Minima.of(problem, ends[0], value, -ERROR * value, ends[2], votes)

    def descend(turn: Round) -> Minima:
        assert turn.best is not None
        count, rng = turn.size + turn.size // 2 * (turn.number > 1), turn.rng
        problem = turn.problems.repeat(count)
        fresh = np.arange(len(problem)) % count < turn.size
        draws = rng.random((len(problem), 1)) * odds[problem, -1:]
        specimens = normalised(z[problem, (odds[problem] < draws).sum(axis=1)])
        starts = np.where(fresh[:, None, None], specimens, turn.best.repeat(count, axis=0))
        sizes = np.where(fresh, _NUDGE, min(1 / n, _NUDGE)) ** rng.random(len(problem))
        starts = nudged(starts, sizes, rng)
        parts = (_descend(z[problem[i]], starts[i]) for i in chunks(len(starts), z[0].size, BATCH))
        return minima(problem, [*map(np.concatenate, zip(*parts, strict=True))], fresh)

    known = minima(np.arange(len(z)), first, 1)
    return multistart(descend, lambda _, a, b: angles(a, b), ROUNDS, len(z), known)


def _descend(z: Array, starts: Array) -> tuple[Array, Array, Array]:
    """Return local minima μ of −Σ ⟨zᵢRᵢ, μ⟩², those inner products, and which converged.

    At the rate 1 a step is that of generalised Procrustes analysis: μ ← Σ ⟨zᵢRᵢ, μ⟩ zᵢRᵢ, scaled.
    """
    cosines = np.empty(z.shape[:2])

    def slope(mean: Array, z: Array, items: Array) -> Slope:
        fitted = turned(z, mean[:, None]).reshape(*z.shape[:2], -1)
        cosines[items] = overlaps = np.vecdot(fitted, mean.reshape(len(z), 1, -1))
        step = normalised((overlaps[:, None] @ fitted).reshape(mean.shape)) - mean
        value = -np.vecdot(overlaps, overlaps)
        return Slope(step, linalg.norm(step) < _SETTLED, value, -ERROR * value, _SETTLED)

    data = z, np.arange(len(z))
    ends = gradient_descent(
        slope, normalised(starts), MAX_STEPS, lambda mean, step: normalised(mean + step), data
    )
    return ends.points, cosines, ends.converged
