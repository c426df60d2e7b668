"""Manifolds, frames and reference values for the tests of the frame bundle."""

from functools import cache

import numpy as np
import sympy
from sympy import cos, pi, sin

import symgeo as sg
from symgeo.frames import AnisotropicNormal
from tests.manifolds.catalogue import turns

u, v = sympy.symbols("u v")
S2, POLE = sg.Sphere(3), np.array([0.0, 0.0, 1.0])

# Standard deviations, point and density on the unit sphere, about the pole with the axes x and y.
DENSITIES = [
    ([0.1, 0.1], [0.0768, 0.12032, 0.98976], 5.72543758046),
    ([0.6, 0.25], [0.0, 0.0, 1.0], 1.09892928277),
    ([0.6, 0.25], [0.6, 0.48, 0.64], 0.0524016268787),
    ([0.6, 0.25], [0.0, 0.6, 0.8], 0.0355381839855),
    ([0.2, 0.1], [0.2688, 0.16032, 0.94976], 0.83618822903),
    ([0.5, 0.1], [-0.63136, 0.10752, 0.768], 0.676044602859),
    ([0.3, 0.9], [0.4096, -0.78336, 0.46752], 0.0916495300866),
    ([1.2, 0.4], [0.76544, 0.40608, -0.4992], 0.0323063971138),
    ([1.2, 0.1], [0.83328, -0.12896, 0.5376], 0.302986073376),
    ([1.0, 0.7], [0.0, 0.0, -1.0], 0.00574747448444),
    ([0.8, 0.5], [0.8, -0.6, 0.0], 0.0282235719951),
    ([1.2, 1.2], [-0.2304, 0.56448, -0.79264], 0.0370794870816),
]
ENERGIES = {2: 6.0231435, 5: 3.2286871, 6: 3.8073222, 7: 5.4974458}


@cache
def ellipsoid(a=1, b=1, c=1):
    embedding = [a * sin(u) * cos(v), b * sin(u) * sin(v), c * cos(u)]
    return sg.Embedded(embedding, {u: (0, pi), v: (0, 2 * pi)})


@cache
def ring():
    embedding = [(2 + cos(u)) * cos(v), (2 + cos(u)) * sin(v), sin(u)]
    return sg.Embedded(embedding, {u: (0, 2 * pi), v: (0, 2 * pi)})


@cache
def flat_torus():
    """Return the product of circles of radii 1 and 2."""
    return sg.Orbit([turns(1, 0), turns(0, 1)], [1, 0, 2, 0])


def polar(sigma, manifold=S2):
    """Return the law about the pole, with the axes x and y."""
    return AnisotropicNormal(manifold, POLE, np.eye(3, 2) * sigma)


def frame_at(manifold, p, sigma, seed=11):
    """Return random orthogonal tangent vectors of the given lengths, along the last axis."""
    vectors = manifold.tangent_project(p, manifold.random_noise(len(sigma), rng=seed))
    rows = vectors.reshape(len(sigma), -1)
    rows = np.linalg.solve(np.linalg.cholesky((rows.conj() @ rows.T).real), rows)
    return np.moveaxis(rows.reshape(vectors.shape), 0, -1) * sigma


def some_law(manifold, sigma, seed=1):
    p = manifold.random_point(rng=seed)
    return AnisotropicNormal(manifold, p, frame_at(manifold, p, sigma))
