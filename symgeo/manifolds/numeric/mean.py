"""The Fréchet mean: the point with the least weighted sum of squared distances to the data.

Data within π/(2κ) of some point have one mean, which is the only critical point that near
(Afsari 2011). Wider data may have several local minima, so other starts are tried as well.
"""

from __future__ import annotations

import math

import numpy as np

from symgeo._algebra import linalg, precision
from symgeo._algebra.precision import Array, ratio, rough
from symgeo.manifolds.numeric.geodesics import Outcome
from symgeo.manifolds.numeric.model import Model

CANDIDATES = 256


def frechet_mean(model: Model, data: Array, weights: Array) -> tuple[Array, Array]:
    """Return means and outcomes for data of shape (items, points, rows, columns).

    Each row of ``weights`` sums to one.
    """
    labels = model.component(data.reshape(-1, *data.shape[2:])).reshape(weights.shape)
    heaviest = np.arange(len(data)), rough(weights).argmax(axis=1)
    # A point without weight has no say, so it is moved to one that has.
    anchors, unused = data[heaviest], weights == 0
    data = np.where(unused[..., None, None], anchors[:, None], data)
    if (apart := ((labels != labels[heaviest][:, None]) & ~unused).any(axis=1)).any():
        return anchors, np.where(apart, Outcome.APART, Outcome.FOUND)
    starts = model.toward(anchors, linalg.times(weights, data).sum(axis=1))
    starts = np.where((model.component(starts) == labels[heaviest])[:, None, None], starts, anchors)
    means, distances, settled = _descend(model, starts, data, weights)
    outcome = np.where(settled, Outcome.FOUND, Outcome.UNKNOWN)
    wide = rough(distances).max(axis=1) * model.curvature > np.pi / 2 * (1 - 1e-6)
    for i in np.flatnonzero(wide | ~settled):
        means[i], outcome[i] = _search(model, means[i], data[i], weights[i])
    return means, outcome


def _logs(model: Model, means: Array, data: Array) -> tuple[Array, Array, Array]:
    starts = np.repeat(means, data.shape[1], axis=0)
    velocity, length, outcome = model.geodesics.connect(starts, data.reshape(starts.shape))
    return (
        velocity.reshape(data.shape),
        length.reshape(len(data), -1),
        outcome.reshape(len(data), -1),
    )


def _descend(model: Model, means: Array, data: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Follow the gradient with Barzilai and Borwein's steps. Return means, distances, success."""
    means, distances = means.copy(), 0 * weights
    settled, active = np.zeros(len(means), dtype=bool), np.arange(len(means))
    last_step, last_pull = 0 * means, 0 * means
    floor = (16 if model.geodesics.cheap else 256) * model.epsilon * model.size
    for _ in range(math.ceil(-8 * math.log(model.epsilon))):
        logs, distances[active], outcome = _logs(model, means[active], data[active])
        pull = linalg.times(weights[active], logs).sum(axis=1)
        step = last_step[active]
        stiffness = ratio(linalg.dot(step, last_pull[active] - pull), linalg.dot(step, step), 1)
        step = linalg.times(1 / np.clip(rough(stiffness), 0.02, 20), pull)
        length = rough(model.space.norm(step))
        step = linalg.times(1 / np.maximum(2 * length * model.curvature, 1), step)
        still = rough(linalg.norm(pull)) <= floor * (
            1 + rough(distances[active]).max(axis=1) * model.curvature
        )
        settled[active] = still & (outcome == Outcome.FOUND).all(axis=1)
        means[active] = model.geodesics.exp(means[active], model.tangent(means[active], step))
        last_step[active], last_pull[active] = step, pull
        if not len(active := active[~still & (outcome != Outcome.UNKNOWN).all(axis=1)]):
            break
    return means, distances, settled


def _search(model: Model, first: Array, data: Array, weights: Array) -> tuple[Array, Outcome]:
    """Descend from several starts, shaken off any symmetry of the data, and compare the minima."""
    rng, cheap = np.random.default_rng(0), model.geodesics.cheap and data.dtype != object
    pool = data[rng.permutation(len(data))[:CANDIDATES]]
    if cheap:
        extra = model.random(CANDIDATES, rng)
        pool = np.concatenate([pool, extra[model.component(extra) == model.component(pool[:1])]])
        costs = [_logs(model, start[None], data[None])[1][0] ** 2 @ weights for start in pool]
    else:
        costs = [rough(model.space.norm(data - start) ** 2 @ weights) for start in pool[:, None]]
    starts = np.concatenate([[first, first], pool[np.argsort(costs)[: 14 if cheap else 3]]])
    shake = model.tangent(starts, precision.constant(model.space.noise(len(starts), rng), starts))
    shake[1] = -shake[0]
    shake = linalg.times(ratio(0.01 / model.curvature, model.space.norm(shake)), shake)
    stacked = (np.broadcast_to(x, (len(starts), *x.shape)) for x in (data, weights))
    means, distances, settled = _descend(model, model.geodesics.exp(starts, shake), *stacked)
    values = distances**2 @ weights
    lowest = values <= values.min() * (1 + 1e3 * model.epsilon)
    if not settled[lowest].any() or not (cheap or settled.all()):
        return first, Outcome.UNKNOWN
    rivals = means[lowest & settled]
    tied = rough(model.space.norm(rivals - rivals[0])).max() * model.curvature > 1e-5
    return rivals[0], Outcome.TIED if tied else Outcome.FOUND
