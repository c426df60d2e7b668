"""Priors with a flat part and a sharp one, and their risks by quadrature in eigen-coordinates."""

import numpy as np
import sympy
from scipy import special
from scipy.spatial.transform import Rotation

import symgeo as sg


def graded_rule(nodes, ratio=1.35, depth=38):
    """Return angles in (0, π/2) that crowd toward both ends, their cosines and log weights."""
    edges = np.r_[0, np.pi / 4 * ratio ** np.arange(-depth, 1.0)]
    x, w = np.polynomial.legendre.leggauss(nodes)
    half = np.diff(edges)[:, None] / 2
    t, logs = (edges[:-1, None] + half * (x + 1)).ravel(), np.log(half * w).ravel()
    return np.r_[np.sin(t), np.cos(t)], np.r_[np.cos(t), np.sin(t)], np.r_[logs, logs]


def dirichlet_rule(sizes):
    """Return the squared lengths of a uniform unit vector's blocks, in rows, and log weights."""
    sines, cosines, logs = graded_rule(12) if len(sizes) < 4 else graded_rule(20, 2, 2)
    squares, rest, total = [], np.ones(1), np.zeros(1)
    for i, size in enumerate(sizes[:-1]):
        own = logs + (size - 1) * np.log(cosines) + (sum(sizes[i + 1 :]) - 1) * np.log(sines)
        squares = [*(x.repeat(len(own)) for x in squares), np.outer(rest, cosines**2).ravel()]
        rest, total = np.outer(rest, sines**2).ravel(), np.add.outer(total, own).ravel()
    return np.array([*squares, rest]), total - special.logsumexp(total)


def mixture(q, gradient2, log_weights, share):
    """Return log A such that 1 + A·exp(q) has this share in its peak, and then E|∇ log λ|²."""
    log_height = round(special.logit(share) - special.logsumexp(q + log_weights))
    log_density = np.logaddexp(0, q + log_height)
    weights = special.softmax(log_density + log_weights)
    return log_height, weights @ (gradient2 * np.exp(2 * (q + log_height - log_density)))


def flat(M):
    return float(sg.bayes_risk(M).coefficient(4))


def von_mises_fisher(n, kappa, share, rng):
    """Return a sphere, a prior about a random axis, and the coefficient of ε⁴."""
    M, axis = sg.Sphere(n), rng.normal(size=n)
    axis /= np.linalg.norm(axis)
    sines, cosines, logs = graded_rule(40)
    logs = logs + (n - 2) * np.log(sines * cosines)
    q, gradient2 = -2 * kappa * sines**2, (2 * kappa * sines * cosines) ** 2
    log_height, information = mixture(q, gradient2, logs - special.logsumexp(logs), share)
    exponent = kappa * (M.variables.dot(axis.tolist()) - 1)
    return M, sg.Prior(1 + sympy.exp(log_height) * sympy.exp(exponent)), flat(M) - information


def _quadratic(values, sizes, share):
    squares, logs = dirichlet_rule(sizes)
    q = values @ squares
    return mixture(q, 4 * ((values[:, None] - q) ** 2 * squares).sum(axis=0), logs, share)


def bingham(values, sizes, share, rng):
    """The same for exp(xᵀAx), where A has these eigenvalues, at most 0, so many times each."""
    M = sg.Sphere(sum(sizes))
    axes = np.linalg.qr(rng.normal(size=M.shape * 2))[0]
    log_height, information = _quadratic(np.array(values), sizes, share)
    A = sympy.Matrix(axes * np.repeat(values, sizes) @ axes.T)
    exponent = M.variables.dot(A * M.variables)
    return M, sg.Prior(1 + sympy.exp(log_height + exponent)), flat(M) - information


def matrix_fisher(s, share, rng):
    """The same on SO(3), for signed singular values s₁ ≥ s₂ ≥ |s₃|."""
    M, (left, right) = sg.SO(3), Rotation.random(2, rng).as_matrix()
    # In the quaternion, the exponent is quadratic. Its unit sphere is SO(3) shrunk by √8.
    values, sizes = np.unique(np.r_[0, 2 * (np.array(s) - sum(s))], return_counts=True)
    log_height, information = _quadratic(values, sizes.tolist(), share)
    exponent = (sympy.Matrix((left * s @ right).T) * M.variables).trace() - sum(s)
    return M, sg.Prior(1 + sympy.exp(log_height + exponent)), flat(M) - information / 8
