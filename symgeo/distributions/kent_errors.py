"""The variances of a fit of Kent's distribution, for a sample of size 1.

Both take the ascending eigenvalues, and b along their axes.
"""

from __future__ import annotations

import numpy as np

from symgeo._core import Array
from symgeo.distributions import likelihood
from symgeo.distributions.kent_profile import directions
from symgeo.distributions.likelihood import Variances
from symgeo.special.interface import derivatives


def model(values: Array, linear: Array) -> Variances:
    """Return the variances from Fisher's information."""
    p, pole = len(values), _pole(values, linear)
    moments, hessian = derivatives(1, values, linear)
    turns = likelihood.axis_variances(values, moments[:p], 1, linear * moments[p:])
    return _named(likelihood.covariance(hessian, directions(p, pole)), pole, turns)


def sandwich(values: Array, linear: Array, y: Array, w: Array) -> Variances:
    """Return the variances H⁻¹VH⁻¹ for points y along the axes, which assume no model.

    V is the data's covariance of the scores, and −H is the Hessian of their log likelihood. The
    parameters are κ, the free eigenvalues, and the angles that turn each axis i towards another, j.
    """
    p, pole = len(values), _pole(values, linear)
    span, mean, second = directions(p, pole), w @ y, (y.T * w) @ y
    i, j = np.triu_indices(p, 1)
    # A turn between axes of one eigenvalue that are both across the pole changes nothing.
    matters = abs(values[i] - values[j]) + abs(linear[i] + linear[j]) > likelihood.NEGLIGIBLE**0.5
    i, j = i[matters], j[matters]
    spins = np.zeros((len(i), p, p))
    spins[np.arange(len(i)), i, j], spins[np.arange(len(i)), j, i] = 1, -1

    # As y moves by G·y, the scatter S moves by GS − SG and A in effect by AG − GA.
    moved, changed = spins @ second - second @ spins, spins * np.subtract.outer(values, values)
    turning = np.tensordot(changed, moved, ((1, 2), (1, 2))) + (linear @ spins) @ (spins @ mean).T
    cross = np.hstack([moved.diagonal(axis1=1, axis2=2), spins @ mean]) @ span
    own = span.T @ derivatives(1, values, linear)[1] @ span
    information = np.block([[own, -cross.T], [-cross, -(turning + turning.T) / 2]])

    def scores(part: slice) -> Array:
        a, b = y[part, i], y[part, j]
        turns = 2 * (values[i] - values[j]) * a * b + linear[i] * b - linear[j] * a
        statistics = np.hstack([y[part] ** 2, y[part]]) - np.append(second.diagonal(), mean)
        return np.hstack([statistics @ span, turns])

    meat = likelihood.mean_outer(scores, w, len(information))
    # A turn that the data do not resist leaves its axes free, and is set aside.
    kept = information.diagonal() > 0
    response = np.zeros(information.shape)
    response[np.ix_(kept, kept)] = likelihood.solve(information[kept][:, kept], np.eye(kept.sum()))
    covariance, angles = response @ meat @ response, np.full((p, p), np.inf)
    angles[i, j] = angles[j, i] = np.where(kept, abs(covariance.diagonal()), np.inf)[p - 1 :]
    np.fill_diagonal(angles, 0)
    return _named(span @ covariance[: p - 1, : p - 1] @ span.T, pole, angles.sum(axis=0))


def _pole(values: Array, linear: Array) -> int:
    return int(abs(linear).argmax() if linear.any() else abs(values).argmin())


def _named(covariance: Array, pole: int, axes: Array) -> Variances:
    """Return the attributes' variances from the covariance of the eigenvalues and b."""
    p = len(axes)
    return {
        "concentration": covariance[p + pole, p + pole],
        "ovalness": (covariance[0, 0] + covariance[p - 1, p - 1] - 2 * covariance[0, p - 1]) / 4,
        "eigenvalues": covariance.diagonal()[:p],
        "axes": axes,
    }
