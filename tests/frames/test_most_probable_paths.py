"""Most probable paths, against reference energies and direct minimisation."""

import pickle

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

import symgeo as sg
from symgeo.frames import AnisotropicNormal, FrameBundle
from symgeo.frames.density import small_time
from symgeo.frames.paths import continuation
from symgeo.frames.paths.extremals import Extremals
from tests.frames.samples import (
    DENSITIES,
    ENERGIES,
    POLE,
    S2,
    ellipsoid,
    flat_torus,
    frame_at,
    polar,
    some_law,
)


@pytest.mark.parametrize("embedded", [False, True])
@pytest.mark.parametrize("case", ENERGIES)
def test_energies_match_the_reference(case, embedded):
    sigma, point, _ = DENSITIES[case]
    path = polar(sigma, ellipsoid() if embedded else S2).most_probable_path(point)
    assert_allclose(path.energy, ENERGIES[case], rtol=2e-8)


def least_energy(semiaxes, mean, frame, y, bend):
    """Minimise ∫|u⁻¹x′|² over polygons on an ellipsoid, with nothing from symgeo.

    At each side the frame turns by the least rotation between the normals. The error is of
    second order in the sides, and is extrapolated away.
    """
    plane = np.array([np.cross(mean, y), mean + y, y - mean])
    plane /= np.linalg.norm(plane, axis=1, keepdims=True)

    def onto(x):
        return x / np.linalg.norm(x / semiaxes, axis=-1, keepdims=True)

    def corners(start, moves):
        across = np.stack([plane[0] + 0 * start, np.cross(plane[0], start)], axis=1)
        moves = np.pad(moves.reshape(len(moves), -1, 2), [(0, 0), (1, 1), (0, 0)])
        return onto(start + np.einsum("bka,kai->bki", moves, across))

    def paces(x):
        normals = x / semiaxes**2
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
        rows, found = np.linalg.pinv(frame), []
        for k in range(x.shape[1] - 1):
            n, m = normals[:, k, None], normals[:, k + 1, None]
            before, rows = rows, rows - (rows @ m.mT) / (1 + n @ m.mT) * (n + m)
            found.append((before + rows) / 2 @ (x[:, k + 1] - x[:, k])[..., None])
        return np.hstack(found)[..., 0] * len(found) ** 0.5

    def tightened(start):
        def slopes(moves):
            values = paces(corners(start, moves + 1e-7 * np.eye(len(moves) + 1, len(moves), -1)))
            return (values[1:] - values[0]).T / 1e-7

        zeros = np.zeros(2 * len(start) - 4)
        fit = least_squares(lambda z: paces(corners(start, z[None]))[0], zeros, slopes, ftol=1e-10)
        return 2 * fit.cost, corners(start, fit.x[None])[0]

    x, energies = np.array([mean, onto(plane[1] + bend * plane[0]), y]), []
    while len(x) < 65:
        x = onto((np.repeat(x, 2, axis=0)[1:] + np.repeat(x, 2, axis=0)[:-1]) / 2)
        if len(x) > 16:
            energy, x = tightened(x)
            energies.append(energy)
    return np.dot([1, -20, 64], energies) / 45


@pytest.mark.parametrize("end", [(1.5, 0.7), (0.5, 2.0)])
def test_energies_on_an_ellipsoid_match_direct_minimisation(end):
    M = ellipsoid(2, 3, 4)
    mean, y = M.embedding(u=0.9, v=0.3), M.embedding(u=end[0], v=end[1])
    frame = frame_at(M, mean, [1.5, 0.6])
    energy = AnisotropicNormal(M, mean, frame).most_probable_path(y).energy
    assert_allclose(energy, least_energy(np.array([2, 3, 4]), mean, frame, y, 0), rtol=1e-6)


@pytest.mark.parametrize(("angle", "azimuth"), [(2.6, 0.7), (2.1, 1.45)])
def test_beyond_the_equator_the_path_is_the_least_of_several(angle, azimuth):
    law = polar([0.6, 0.25])
    y = np.r_[np.sin(angle) * np.array([np.cos(azimuth), np.sin(azimuth)]), np.cos(angle)]
    least = min(least_energy(np.ones(3), POLE, law.frame, y, bend) for bend in (-1, 1))
    assert_allclose(law.most_probable_path(y).energy, least, rtol=1e-5)


def test_on_a_flat_torus_the_best_winding_is_found():
    M, root, radii = flat_torus(), np.array([[1.5, 0.1], [2, -0.1]]), np.array([1, 2])
    angles = np.random.default_rng(0).uniform(-np.pi, np.pi, (12, 2))
    y = (np.stack([np.cos(angles), np.sin(angles)], axis=-1) * radii[:, None]).reshape(-1, 4)
    lifts = (angles[:, None] + 2 * np.pi * (np.indices((15, 15)).reshape(2, -1).T - 7)) * radii
    energies = np.square(lifts @ np.linalg.inv(root).T).sum(axis=-1).min(axis=1)
    law = AnisotropicNormal(M, M.base_point, np.eye(4)[:, 1::2] @ root)
    assert_allclose(law.most_probable_path(y).energy, energies, rtol=1e-9)


@pytest.mark.parametrize(
    "M", [sg.SO(3), sg.Stiefel(4, 2), sg.Isospectral([3, 1, 0]), sg.SU(2)], ids=repr
)
def test_a_path_is_stationary_among_its_neighbours(M):
    """Only the manifold's own logarithms and transport measure the energies here."""
    law = some_law(M, np.linspace(0.7, 0.2, M.dim))
    law = AnisotropicNormal(M, law.mean, law.frame @ (np.eye(M.dim) + np.tri(M.dim) / 5))
    y, bundle = law.rvs(rng=2), FrameBundle(M)
    path = pickle.loads(pickle.dumps(law.most_probable_path(y)))
    assert_allclose(path.points[[0, -1]], [law.mean, y], atol=1e-9)
    assert_allclose(path.at([0.5]).points[0], path.points[32], atol=1e-12)
    bump = np.multiply.outer(np.sin(np.pi * path.times), 1e-3 * M.random_noise(rng=3))
    curves = M.project(path.points + np.array([0 * bump, bump, -bump]))
    driving = bundle.antidevelop(curves, law.frame)
    assert_allclose(driving[0], path.driving, atol=1e-3)
    assert_allclose(bundle.lift(path.points, law.frame), path.frames, atol=1e-4)
    own, ahead, behind = 64 * np.square(np.diff(driving, axis=1)).sum(axis=(1, 2))
    assert_allclose(own, path.energy, rtol=1e-4)
    assert abs(ahead - behind) < 0.05 * (ahead + behind - 2 * own)


def test_an_isotropic_path_is_a_geodesic():
    M = sg.Stiefel(4, 2)
    law = some_law(M, np.full(5, 0.8))
    y = law.rvs((2, 2), rng=0)
    path = law.most_probable_path(y)
    assert_allclose(path.energy, (M.dist(law.mean, y) / 0.8) ** 2, rtol=1e-9)
    assert path.frames.shape == (2, 2, 65, 4, 2, 5)
    assert law.most_probable_path(law.mean).energy < 1e-25
    assert law.most_probable_path(y[:0]).points.shape == (0, 2, 65, 4, 2)


BAD = {
    r"not unique \(at index 1\)": lambda: polar([1, 0.7]).most_probable_path([POLE, -POLE]),
    "did not converge": lambda: polar([1, 1e-4]).most_probable_path([0, 1, 0]),
    "frame is singular": lambda: polar([1, 0]).most_probable_path([1, 0, 0]),
    "another component": lambda: some_law(sg.O(2), [1.0]).most_probable_path(
        [np.eye(2), np.diag([1, -1])]
    ),
    "past the limit of 15": lambda: some_law(sg.Sphere(17), np.ones(16)).most_probable_path(
        np.eye(17)[0]
    ),
    "times must lie between": lambda: polar([1, 1]).most_probable_path(POLE).at([2]),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input(message):
    with pytest.raises(sg.SymgeoError, match=message):
        BAD[message]()


def test_a_bump_beside_the_path_counts_in_the_error_of_the_small_time_formula():
    u, v = sympy.symbols("u v")
    height = sympy.Rational(2, 5) / (1 + 6 * (u - 0.85) ** 2 + 6 * (v - 0.85) ** 2) ** 4
    M = sg.Embedded([u, v, height], {u: (-5, 5), v: (-5, 5)})
    p = M.project([0, 0, 0])
    law = AnisotropicNormal(M, p, 1.2 * M.tangent_project(p, np.eye(2, 3)).T)._process
    solver = Extremals(law)
    with np.errstate(all="ignore"):
        (paths,) = continuation._direct(solver, law.x[:, None], 0, 1e-6, np.inf)[0]
        assert small_time.expand(solver, paths)[1] > 0.03


def test_a_chart_of_three_dimensions_gives_the_paths_of_its_orbit():
    a, b, c = sympy.symbols("a b c")
    ends = (-sympy.S.Half, sympy.S.Half)
    cap = sg.Embedded([a, b, c, sympy.sqrt(1 - a**2 - b**2 - c**2)], dict.fromkeys((a, b, c), ends))
    y, frame = cap.embedding(a=0.3, b=-0.2, c=0.1), np.eye(4, 3) * [0.3, 0.2, 0.1]
    chart, orbit = (AnisotropicNormal(M, [0, 0, 0, 1], frame) for M in (cap, sg.Sphere(4)))
    assert_allclose(chart.most_probable_path(y).energy, orbit.most_probable_path(y).energy, 1e-8)
    assert_allclose(chart.density(y).log, orbit.density(y).log, atol=1e-5)
