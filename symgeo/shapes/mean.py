"""The full Procrustes mean: an eigenvector in the plane, and a fixed point in space."""

from __future__ import annotations

from typing import Any

import numpy as np

from symgeo._algebra import linalg, precision
from symgeo._algebra.precision import Array
from symgeo._algebra.weights import read_weights, shares
from symgeo.errors import SymgeoError, require
from symgeo.shapes.configurations import as_complex, as_real, centred, configurations
from symgeo.shapes.procrustes import TIE, angles, turned, upright

_STARTS = 12
_STEPS = 5000


def procrustes_mean(x: Any, weights: Any = None) -> Array:
    """Return the full Procrustes mean, the shape μ that minimises Σ wᵢ sin²ρ(xᵢ, μ).

    x has shape (..., n, k, m), and the weights (..., n). The mean, of shape (..., k, m), is centred
    and of unit size, with landmark 1 → 2 along +x and, in space, landmark 3 in the xy-plane.

    In the plane it is the top eigenvector of Σ wᵢzᵢzᵢ* (Dryden and Mardia, Result 8.2), with an
    error of 1e-16 over the relative gap below its eigenvalue. In space it is iterated to about
    1e-12, from 12 more starts if the sample is dispersed. If several shapes tie, it raises.

    >>> procrustes_mean([[[0, 0], [2, 0], [0, 2]], [[0, 0], [2, 0], [2, 2]]]).round(4) + 0
    array([[-0.425 , -0.3263],
           [ 0.425 , -0.3263],
           [ 0.    ,  0.6525]])
    """
    given = configurations(x, "x", axes="..., n")
    z = given.preshapes()
    if weights is not None:
        z = linalg.times(np.sqrt(shares(read_weights(weights, "weights", batch=z.shape[:-2]))), z)
    return centred(unique_mean(z, given.name))


def unique_mean(z: Array, name: str) -> Array:
    """Return the upright mean of a caller's pre-shapes, or raise if there are several."""
    mean, unique = means(z)
    message = f"{name} has no one mean shape: several shapes fit its specimens equally well"
    require(unique, unique.shape, message)
    return upright(mean)


def means(z: Array) -> tuple[Array, Array]:
    """Return the unit μ that maximise Σ ⟨zᵢRᵢ, μ⟩² over axis −3, and which are unique."""
    if not z.size:
        return z.sum(axis=-3), np.ones(z.shape[:-3], dtype=bool)
    samples = z.reshape(-1, *z.shape[-3:])
    mean, unique = (_planar if z.shape[-1] == 2 else _spatial)(samples)
    return mean.reshape(z.shape[:-3] + z.shape[-2:]), unique.reshape(z.shape[:-3])


def _planar(z: Array) -> tuple[Array, Array]:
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
        return _unit(z[:, 0]), np.ones(count, dtype=bool)
    return mean, values[:, -1] - values[:, -2] > TIE * p * values[:, -1]


def _unit(x: Array) -> Array:
    return linalg.times(1 / linalg.norm(x), x)


def safe_radius(mean: Array) -> Array:
    """Return a distance from a mean within which a sample is taken to have no other.

    It is a third of the sum of the two least singular values. A best rotation onto the mean turns
    ambiguous only when that sum is worn away.
    """
    return np.linalg.svd(mean, compute_uv=False)[..., -2:].sum(axis=-1) / 3


def nudges(shape: tuple[int, ...]) -> Array:
    """Return small fixed displacements, so that a search does not share the data's symmetries."""
    return _unit(np.random.default_rng(0).normal(size=(_STARTS, *shape))) / 10


def _spatial(z: Array) -> tuple[Array, Array]:
    """Climb from one specimen, and from others too wherever a second summit is conceivable."""
    lengths, unique = linalg.norm(z), np.ones(len(z), dtype=bool)
    mean, cosines = _climb(z, z[np.arange(len(z)), lengths.argmax(axis=1)])
    doubtful = np.flatnonzero((cosines < lengths * np.cos(safe_radius(mean))[:, None]).any(axis=1))
    z, lengths, nearest = z[doubtful], lengths[doubtful], cosines[doubtful]
    best = (nearest**2).sum(axis=1)
    for nudge in nudges(z.shape[2:]) if len(z) else ():
        farthest = precision.ratio(nearest, lengths, limit=2).argmin(axis=1)
        start = _unit(z[np.arange(len(z)), farthest])
        nearest = np.maximum(nearest, linalg.dot(turned(z, start[:, None]), start[:, None]))
        rival, cosines = _climb(z, start + nudge)
        gain = (cosines**2).sum(axis=1) / best - 1
        better, level = gain > TIE, abs(gain) <= TIE
        unique[doubtful[level & (angles(rival, mean[doubtful]) > 1e-6)]] = False
        unique[doubtful[better]], mean[doubtful[better]] = True, rival[better]
        best[better] *= 1 + gain[better]
    return mean, unique


def _climb(z: Array, start: Array) -> tuple[Array, Array]:
    """Iterate μ ← Σ ⟨zᵢRᵢ, μ⟩ zᵢRᵢ. Return μ and the inner products.

    A slow ascent gathers Nesterov's momentum, which is dropped whenever it overshoots.
    """
    mean, cosines = _unit(start), np.empty(z.shape[:2])
    active, trial = np.arange(len(z)), mean.copy()
    last, streak = np.full(len(z), np.inf), np.zeros(len(z))
    for _ in range(_STEPS):
        fitted = turned(z, trial[:, None]).reshape(*z.shape[:2], -1)
        overlaps = fitted @ trial.reshape(len(z), -1, 1)
        new = _unit((overlaps.mT @ fitted).reshape(trial.shape))
        step, travel = linalg.norm(new - trial), new - mean[active]
        mean[active], cosines[active] = new, overlaps[..., 0]
        # A small step that has stopped shrinking of its own accord is rounding noise.
        going = (step > 1e-14) & ((step > 1e-10) | (step < last) | ((streak > 3) & (step > 1e-13)))
        if not going.any():
            return mean, cosines
        streak = np.where(linalg.dot(new - trial, travel) > 0, streak + 1, 0)
        trial = _unit(new + linalg.times(1 - 3 / np.maximum(streak - 3, 3), travel))
        if not going.all():
            z, active, trial = z[going], active[going], trial[going]
        last, streak = step[going], streak[going]
    raise SymgeoError("the mean shape did not settle: the specimens are too dispersed to have one")
