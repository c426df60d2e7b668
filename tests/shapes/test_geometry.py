"""Pre-shapes, coordinates, distances, Procrustes means and the tangent space."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from symgeo import SymgeoError, shapes
from tests.shapes.book_data import REAL, real, reference
from tests.shapes.samples import cosines, moved, sample, unit

DIMENSIONS = pytest.mark.parametrize("m", [2, 3])
EQUILATERAL = np.array([[0, 0], [2, 0], [1, 3**0.5]])


@pytest.mark.parametrize("k", [3, 7, 90])
def test_preshape_is_the_helmert_product(k):
    x, H = sample(4, k, 3), -scipy.linalg.helmert(k)
    assert_allclose(shapes.helmert(k), H, atol=1e-15)
    assert_allclose(shapes.preshape(x), H @ unit(x), atol=1e-15)
    plane = x[..., :2]
    assert_allclose(shapes.preshape(plane), H @ unit(plane) @ [1, 1j], atol=1e-15)
    assert_allclose(shapes.icon(shapes.preshape(plane)), unit(plane), atol=1e-15)
    assert_allclose(shapes.centroid_size(x), np.linalg.norm(H @ x, axis=(1, 2)), rtol=1e-15)


@DIMENSIONS
@pytest.mark.parametrize("scale", [2.0**-990, 1e-150, 1e150, 1e290])
def test_any_scale(m, scale):
    x = sample(6, 5, m)
    assert_allclose(shapes.procrustes_mean(scale * x), shapes.procrustes_mean(x), atol=1e-13)
    assert_allclose(shapes.centroid_size(scale * x), scale * shapes.centroid_size(x), rtol=1e-14)
    fit, plain = shapes.procrustes_fit(scale * x, scale * x[0]), shapes.procrustes_fit(x, x[0])
    assert_allclose(fit.residual / scale, plain.residual, atol=1e-13)
    distance = shapes.size_and_shape_distance
    assert_allclose(distance(scale * x, scale * x[0]) / scale, distance(x, x[0]), atol=1e-13)
    assert_allclose(shapes.bookstein(scale * x[..., :2]), shapes.bookstein(x[..., :2]), atol=1e-13)


def test_lists_integers_and_a_distant_origin():
    x = (100 * sample(5, 4, 2)).astype(int)
    expected = shapes.procrustes_mean(x.astype(float))
    frozen = np.asfortranarray(x + 2.0**50)
    frozen.flags.writeable = False
    for given in (x, x.tolist(), x.astype(np.float32), frozen):
        assert_array_equal(shapes.procrustes_mean(given), expected)
    assert shapes.shape_distance(x[:0], x[0]).shape == (0,)


@DIMENSIONS
@pytest.mark.parametrize("n", [5, 300])
def test_distances_against_singular_values(m, n):
    a, b = sample(n, 6, m, noise=2), sample(n, 6, m, seed=1)
    c, (s, t) = cosines(a, b), map(shapes.centroid_size, (a, b))
    assert_allclose(shapes.shape_distance(a, b), np.arccos(c), atol=1e-13)
    assert_allclose(shapes.shape_distance(a, b, "full") ** 2, 1 - c**2, atol=1e-13)
    assert_allclose(shapes.shape_distance(a, b, "partial") ** 2, 2 - 2 * c, atol=1e-13)
    assert_allclose(shapes.size_and_shape_distance(a, b) ** 2, s**2 + t**2 - 2 * s * t * c)


@DIMENSIONS
@pytest.mark.parametrize("rho", [0, 1e-12, 1e-8, 1e-4])
def test_near_shapes_keep_their_digits(m, rho):
    pca = shapes.shape_pca(sample(9, 5, m))
    near = np.cos(rho) * pca.mean + np.sin(rho) * pca.modes[0]
    copies = moved(np.array([near] * 200), np.random.default_rng(0))
    assert_allclose(shapes.shape_distance(copies, pca.mean), rho, rtol=0, atol=1e-14)


@DIMENSIONS
def test_reflections_are_not_rotations(m):
    x = sample(200, 6, m)
    mirrored = x * [-1, 1, 1][:m]
    assert shapes.shape_distance(x, mirrored).min() > 0.1
    fit = shapes.procrustes_fit(mirrored, x)
    assert_allclose(np.linalg.det(fit.rotation), 1)
    assert_allclose(fit.residual, shapes.centroid_size(x) * np.sqrt(1 - cosines(x, mirrored) ** 2))


@pytest.mark.parametrize("scale", [True, False])
def test_procrustes_fit_against_scipy(scale):
    x, target = sample(2, 7, 3, noise=0.4)
    fit = pickle.loads(pickle.dumps(shapes.procrustes_fit(x, target, scale=scale)))
    turn = Rotation.align_vectors(unit(target), unit(x))[0].as_matrix().T
    assert_allclose(fit.rotation, turn, atol=1e-13)
    assert_allclose(fit.fitted, fit.scale * x @ turn + fit.translation, atol=1e-13)
    assert_allclose(fit.residual, np.linalg.norm(fit.fitted - target))
    slope = np.linalg.lstsq(unit(x @ turn).reshape(-1, 1), (target - target.mean(0)).ravel())[0]
    assert_allclose(fit.scale, slope[0] / shapes.centroid_size(x) if scale else 1)


def test_coordinate_systems():
    x = sample(50, 3, 2, noise=3)
    u, v = shapes.bookstein(x)[:, 2].T
    assert_allclose(shapes.shape_distance(shapes.bookstein(x, (2, 0)), x), 0, atol=1e-14)
    w = 2 / 3**0.5 * (u + 1j * v)
    l = np.stack([(1 - abs(w) ** 2) / 2, w.real, w.imag], -1) / (1 + abs(w[:, None]) ** 2)
    assert_allclose(shapes.triangle_sphere(x), l, atol=1e-14)
    assert_allclose(np.arccos(4 * l[1:] @ l[0]) / 2, shapes.shape_distance(x[1:], x[0]))
    assert_allclose(shapes.shape_distance(shapes.triangle_from_sphere(l), x), 0, atol=1e-14)
    s, theta = shapes.kent_polar(x)
    z = np.sqrt(np.hstack([s, 1 - s])) * np.exp(1j * theta)
    assert_allclose(z, shapes.preshape(x), atol=1e-14)
    assert_allclose(shapes.triangle_sphere([[1, 1], [1, 1], [0, 2]]), [-0.5, 0, 0], atol=1e-15)


@DIMENSIONS
@pytest.mark.parametrize(("n", "k", "noise"), [(12, 4, 0.2), (3, 7, 0.3), (15, 4, 3)])
def test_mean_is_the_least_that_an_optimiser_finds(m, n, k, noise):
    x, weights = sample(n, k, m, noise), np.arange(n) / 3
    mean = shapes.procrustes_mean(x, weights)

    def loss(mu):
        return weights @ (1 - cosines(x, mu.reshape(k, m)) ** 2)

    found = min((scipy.optimize.minimize(loss, s.ravel()) for s in x[-2:]), key=lambda r: r.fun)
    assert found.fun - 1e-7 < loss(mean) < found.fun + 1e-12
    pulls = shapes.tangent_coordinates(x, mean).T @ (weights * cosines(x, mean))
    assert_allclose(pulls, 0, atol=1e-11)
    again = shapes.procrustes_mean(moved(x, np.random.default_rng(5))[::-1], weights[::-1])
    assert_allclose(again, mean, atol=1e-11)
    assert_allclose(mean, unit(mean), atol=1e-15)


@DIMENSIONS
def test_means_of_batches_single_specimens_and_straight_ones(m):
    x = sample(12, 5, m).reshape(3, 4, 5, m)
    assert_allclose(shapes.procrustes_mean(x)[2], shapes.procrustes_mean(x[2]), atol=1e-13)
    assert shapes.shape_distance(shapes.procrustes_mean(x[0, :1]), x[0, 0]) < 1e-14
    straight = moved(sample(5, 4, m) * np.eye(m)[0], np.random.default_rng(0))
    assert_allclose(shapes.shape_pca(straight).aligned[..., 1:], 0, atol=1e-14)


def test_flat_specimens_in_space_have_the_planar_mean():
    x = sample(20, 6, 2)
    lifted = moved(np.pad(x, [(0, 0), (0, 0), (0, 1)]), np.random.default_rng(1))
    mean, planar = shapes.procrustes_mean(lifted), shapes.procrustes_mean(x)
    assert_allclose(abs(mean), abs(np.pad(planar, [(0, 0), (0, 1)])), atol=1e-13)


@DIMENSIONS
def test_tangent_space_and_components(m):
    x = sample(40, 5, m, noise=0.3)
    pca, v = shapes.shape_pca(x), shapes.tangent_coordinates(x)
    c = cosines(x, pca.mean)[:, None, None]
    assert_allclose(v, pca.aligned - c * pca.mean, atol=1e-14)
    logs = shapes.tangent_coordinates(x, kind="log")
    assert_allclose(logs, v * np.arccos(c) / np.sqrt(1 - c**2), atol=1e-13)
    variances = np.linalg.eigvalsh(np.cov(v.reshape(40, -1).T))[::-1]
    assert_allclose(pca.deviations**2, variances[: {2: 6, 3: 8}[m]])
    assert_allclose(np.tensordot(pca.scores, pca.modes, 1), v - v.mean(axis=0), atol=1e-13)
    assert_allclose(
        shapes.shape_distance(pca.shape(1, [-2, 2]), pca.mean, "full"), 2 * pca.deviations[1]
    )
    assert shapes.shape_pca(moved(x[[0, 0, 0]], np.random.default_rng(0))).modes.shape == (0, 5, m)


@pytest.mark.parametrize(("m", "n", "noise"), [(2, 20, 0.05), (2, 150, 1.0), (3, 25, 0.15)])
def test_confidence_region_covers_under_anisotropy_and_dispersion(m, n, noise):
    rng = np.random.default_rng(m)
    truth, spread = rng.normal(size=(5, m)), noise * np.array([[2], [1], [0.3], [0.3], [0.3]])
    x = truth + spread * rng.normal(size=(300, n, 5, m))
    mean = shapes.procrustes_mean(x.reshape(-1, 5, m)[:8000] if m == 3 else x.reshape(-1, 5, m))
    covered = np.mean([shapes.confidence_region(each, 0.9).contains(mean) for each in x])
    assert abs(covered - 0.9) < 0.05


@pytest.mark.parametrize("name", REAL)
def test_against_r_shapes(name):
    x, theirs = real(name).coordinates, reference("r_shapes", "one_sample", name)
    mean = shapes.procrustes_mean(x)
    assert_allclose(mean, theirs["eigen2d"]["mshape"], rtol=0, atol=1e-13)
    for kind, key in ("riemannian", "rmsrho"), ("full", "rmsd1"):
        rms = np.mean(shapes.shape_distance(x, mean, kind) ** 2) ** 0.5
        assert_allclose(rms, theirs["eigen2d"][key], rtol=0, atol=1e-12)
    distances = shapes.shape_distance(x[[0, 0, 1]], x[[1, 2, -1]])
    assert_allclose(distances, list(theirs["riemdist"].values()), rtol=0, atol=1e-12)
    assert_allclose(shapes.centroid_size(x[0]), theirs["centroid_size_1"], rtol=1e-13)
    assert_allclose(shapes.bookstein(x).mean(axis=0), theirs["bookstein2d_mshape"], atol=1e-13)
    percent = theirs["eigen2d"]["pc_percent_partial_tangent"]
    assert_allclose(100 * shapes.shape_pca(x).explained[: len(percent)], percent, rtol=1e-10)


X = sample(4, 5, 2)
GAP = np.where(np.arange(40).reshape(4, 5, 2) == 27, np.nan, X)
OPPOSITE = [EQUILATERAL, EQUILATERAL * [1, -1]]
TETRAHEDRON = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
BAD = {
    "gap": (lambda: shapes.procrustes_mean(GAP), r"x lacks landmark 4 \(NaN\) \(at index 2\)"),
    "named": (lambda: shapes.shape_pca(shapes.Landmarks(GAP, list("abcd"))), "specimen 'c' lacks"),
    "masked": (lambda: shapes.preshape(np.ma.masked_equal(X, X[1, 2, 0])), "lacks landmark 3"),
    "infinite": (lambda: shapes.preshape(X[0] * np.inf), "infinite"),
    "coincident": (lambda: shapes.preshape([X[0], X[0] * 0 + 0.1]), "coincide .at index 1"),
    "two": (lambda: shapes.preshape(X[:, :2]), "2 landmarks, and a shape needs at least 3"),
    "layout": (lambda: shapes.procrustes_mean(X.T), "with m = 2 or 3"),
    "one": (lambda: shapes.procrustes_mean(X[0]), r"shape \(..., n, k, m\)"),
    "none": (lambda: shapes.procrustes_mean(X[:0]), "no specimens"),
    "ragged": (lambda: shapes.preshape([[0, 0], [1], [2, 2]]), "not an array"),
    "complex": (lambda: shapes.preshape(X * 1j), "must be real"),
    "space": (lambda: shapes.bookstein(TETRAHEDRON), "3-D, and only planar"),
    "baseline": (lambda: shapes.bookstein(X[:, [0, 0, 1]]), "landmarks 1 and 2 coincide"),
    "baseline-range": (lambda: shapes.bookstein(X, (0, 5)), "baseline must be"),
    "triangle": (lambda: shapes.triangle_sphere(X), "a triangle has 3"),
    "kind": (lambda: shapes.shape_distance(X, X, "geodesic"), "kind must be"),
    "unlike": (lambda: shapes.shape_distance(X, EQUILATERAL), "differ in their landmarks"),
    "batches": (lambda: shapes.shape_distance(X, X[:3]), "do not broadcast"),
    "weights": (lambda: shapes.procrustes_mean(X, [1, -1, 1, 1]), "not be negative"),
    "tied-mean": (lambda: shapes.procrustes_mean(OPPOSITE), "no one mean"),
    "tied-in-space": (lambda: shapes.procrustes_mean([TETRAHEDRON, -TETRAHEDRON]), "no one mean"),
    "tied-fit": (lambda: shapes.procrustes_fit(*OPPOSITE), "no one best rotation"),
    "cut-locus": (lambda: shapes.tangent_coordinates(*OPPOSITE), "cannot be aligned"),
    "level": (lambda: shapes.confidence_region(X, 95), "level must be"),
}


@pytest.mark.parametrize("fault", BAD)
def test_bad_input(fault):
    call, message = BAD[fault]
    with pytest.raises(SymgeoError, match=message):
        call()


def test_no_part_of_shapes_imports_sympy():
    script = "import sys; from symgeo.shapes import *; print('sympy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
