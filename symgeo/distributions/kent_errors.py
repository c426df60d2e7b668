"""The variances of a fit of Kent's distribution, for a sample of size 1.

Both take the ascending eigenvalues, and b along their axes.
"""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, chunks
from symgeo.distributions import constants, likelihood
from symgeo.distributions.kent_profile import directions
from symgeo.distributions.likelihood import Spread


def model(values: Array, linear: Array) -> Spread:
    """Return the variances from Fisher's information."""
    p, pole = len(values), _pole(values, linear)
    moments, hessian = constants.derivatives(1, values, linear)
    turns = likelihood.axis_variances(values, moments[:p], 1, linear * moments[p:])
    return _named(likelihood.covariance(hessian, directions(p, pole)), pole, turns)


def sandwich(values: Array, linear: Array, y: Array, w: Array) -> Spread:
    """Return the variances H⁻¹VH⁻¹ for points y along the axes, which assume no model.

    V is the data's covariance of the scores, and −H is the Hessian of their log likelihood. The
    parameters are κ, the free eigenvalues, and the angles that turn each axis i towards another, j.
    """
    p, pole = len(values), _pole(values, linear)
    span, mean, second = directions(p, pole), w @ y, (y.T * w) @ y
    i, j = np.triu_indices(p, 1)
    # A turn between axes of one eigenvalue that are both across the pole changes nothing.
    felt = abs(values[i] - values[j]) + abs(linear[i] + linear[j]) > likelihood.FLAT**0.5
    i, j = i[felt], j[felt]
    spins = np.zeros((len(i), p, p))
    spins[np.arange(len(i)), i, j], spins[np.arange(len(i)), j, i] = 1, -1

    # As y moves by G·y, the scatter S moves by GS − SG and A is felt as AG − GA.
    moved, felt_as = spins @ second - second @ spins, spins * np.subtract.outer(values, values)
    bend = np.tensordot(felt_as, moved, ((1, 2), (1, 2))) + (linear @ spins) @ (spins @ mean).T
    cross = np.hstack([moved.diagonal(axis1=1, axis2=2), spins @ mean]) @ span
    own = span.T @ constants.derivatives(1, values, linear)[1] @ span
    information = np.block([[own, -cross.T], [-cross, -(bend + bend.T) / 2]])

    meat, centre = np.zeros(information.shape), np.append(second.diagonal(), mean)
    for part in chunks(len(y), len(meat), 1_000_000):
        a, b = y[part, i], y[part, j]
        turns = 2 * (values[i] - values[j]) * a * b + linear[i] * b - linear[j] * a
        scores = np.hstack([(np.hstack([y[part] ** 2, y[part]]) - centre) @ span, turns])
        meat += (scores.T * w[part]) @ scores
    # A turn that the data do not resist leaves its axes free, and is set aside.
    firm = information.diagonal() > 0
    response = np.zeros(information.shape)
    response[np.ix_(firm, firm)] = likelihood.solve(information[firm][:, firm], np.eye(firm.sum()))
    covariance, angles = response @ meat @ response, np.full((p, p), np.inf)
    angles[i, j] = angles[j, i] = np.where(firm, abs(covariance.diagonal()), np.inf)[p - 1 :]
    np.fill_diagonal(angles, 0)
    return _named(span @ covariance[: p - 1, : p - 1] @ span.T, pole, angles.sum(axis=0))


def _pole(values: Array, linear: Array) -> int:
    return int(abs(linear).argmax() if linear.any() else abs(values).argmin())


def _named(covariance: Array, pole: int, axes: Array) -> Spread:
    """Return the attributes' variances from the covariance of the eigenvalues and b."""
    p = len(axes)
    return {
        "concentration": covariance[p + pole, p + pole],
        "ovalness": (covariance[0, 0] + covariance[p - 1, p - 1] - 2 * covariance[0, p - 1]) / 4,
        "eigenvalues": covariance.diagonal()[:p],
        "axes": axes,
    }
