"""Draws and densities of the anisotropic normal law, against exact laws."""

import pickle
import tracemalloc

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm
from scipy.stats import multivariate_normal

import symgeo as sg
from symgeo.frames import AnisotropicNormal
from tests.frames.samples import (
    DENSITIES,
    POLE,
    S2,
    ellipsoid,
    flat_torus,
    frame_at,
    polar,
    ring,
    some_law,
    u,
    v,
)


def sphere_grid(size):
    """Return the nodes and weights of a product rule on the unit sphere."""
    z, weights = np.polynomial.legendre.leggauss(size)
    turn, across = (np.arange(size) + 0.5) * 2 * np.pi / size, np.sqrt(1 - z * z)[:, None]
    parts = np.broadcast_arrays(across * np.cos(turn), across * np.sin(turn), z[:, None])
    return np.stack(parts, axis=-1), weights[:, None] * 2 * np.pi / size


def second_moments(sigma):
    """Return E[X²] on a sphere, along each axis and the mean, from a linear equation."""
    rates = np.zeros((len(sigma) + 1,) * 2)
    rates[-1, :-1] = rates[:-1, -1] = np.square(sigma)
    return expm(rates - np.diag(rates.sum(axis=0)))[:, -1]


def assert_mean(samples, expected):
    errors = samples.std(axis=0) / len(samples) ** 0.5
    assert (abs(samples.mean(axis=0) - expected) < 4 * errors + 1e-12).all()


@pytest.mark.parametrize(("sigma", "point", "density"), DENSITIES)
def test_series_matches_the_reference(sigma, point, density):
    found = polar(sigma).density(point)
    assert_allclose(np.exp(found.log), density, rtol=1e-11)
    assert (found.method, found.error < 1e-9) == ("series", True)


@pytest.mark.parametrize("sigma", [(3.0, 0.3), (0.2, 0.1)])
def test_series_has_the_exact_mass_and_moments(sigma):
    points, weights = sphere_grid(100)
    mass = polar(sigma).pdf(points) * weights
    assert_allclose(mass.sum(), 1, rtol=1e-11)
    assert_allclose(np.tensordot(mass, points**2), second_moments(sigma), rtol=1e-10)


@pytest.mark.parametrize(("sigma", "angle"), [(0.25, 3.0), (0.1, 1.5)])
def test_far_tails_keep_their_digits(sigma, angle):
    with mpmath.workdps(80):
        t, z = mpmath.mpf(sigma) ** 2 / 2, mpmath.cos(angle)
        terms = (
            (2 * l + 1) * mpmath.exp(-l * (l + 1) * t) * mpmath.legendre(l, z) for l in range(190)
        )
        exact = float(mpmath.log(mpmath.fsum(terms) / (4 * mpmath.pi)))
    point = [np.sin(angle) * 0.6, np.sin(angle) * 0.8, np.cos(angle)]
    assert_allclose(polar([sigma, sigma]).logpdf(point), exact, atol=1e-10, rtol=0)


def test_an_anisotropic_tail_agrees_with_its_paths():
    y = [0.28, 0.96, 0]
    exact, general = polar([0.4, 0.22]).density(y), polar([0.4, 0.22], ellipsoid()).density(y)
    assert exact.method == "series" and exact.error < 1e-9 and exact.log < -20
    assert abs(general.log - exact.log) < general.error < 0.05


@pytest.mark.parametrize(("sigma", "point", "density"), DENSITIES)
def test_general_likelihood_is_within_its_stated_error(sigma, point, density):
    found = polar(sigma, ellipsoid()).density(point, tolerance=0.2)
    assert abs(found.log - np.log(density)) <= found.error <= 0.2
    assert (found.method == "bridge") == (found.effective_samples < np.inf)


@pytest.mark.parametrize("sigma", [0.2, 0.7])
@pytest.mark.parametrize("M", [sg.Sphere(4), sg.SO(3)], ids=repr)
def test_isotropic_law_is_the_heat_kernel(M, sigma):
    """Both are the 3-sphere: SO(3) is that of radius √8, with opposite points made one."""
    radius, sheets = (1, 1) if M.shape == (4,) else (8**0.5, 2)
    axes, angles = frame_at(M, M.base_point, np.ones(3)), np.array([0.1, 1, 2, 3]) / sheets
    law = AnisotropicNormal(M, M.base_point, axes * sigma * radius / sheets)
    found = law.density(M.exp(M.base_point, np.multiply.outer(angles * radius, axes[..., 0])))
    t, images = (sigma / sheets) ** 2, angles[:, None] + 2 * np.pi / sheets * np.arange(-9, 10)
    kernel = (images / np.sin(images) * np.exp(t / 2 - images**2 / (2 * t))).sum(axis=1)
    assert (
        abs(found.log - np.log(kernel / (2 * np.pi * t * radius**2) ** 1.5)) < found.error
    ).all()
    assert (found.error < 0.03 * np.maximum(1, angles**2 / t / 16) + 1e-3).all()


@pytest.mark.parametrize(
    "root", [[[0.3, 0.1], [0, 0.5]], [[1.5, 0.1], [2, -0.1]], [[3, 1], [0, 4]]]
)
def test_on_a_flat_torus_the_law_is_the_wrapped_normal(root):
    M, root, radii = flat_torus(), np.array(root), np.array([1, 2])
    law = AnisotropicNormal(M, M.base_point, np.eye(4)[:, 1::2] @ root)
    draws = law.rvs(2000, rng=0)
    angles = np.angle(draws[:, ::2] + 1j * draws[:, 1::2])
    for wave in [(1, 0), (0, 1), (1, -1), (1, 2)]:
        assert_mean(np.cos(angles @ wave), np.exp(-np.square(wave / radii @ root).sum() / 2))
    windings = 2 * np.pi * (np.indices((15, 15)).reshape(2, -1).T - 7)
    wrapped = multivariate_normal(cov=root @ root.T).pdf((angles[:8, None] + windings) * radii)
    found = law.density(draws[:8], tolerance=0.1)
    assert (abs(found.log - np.log(wrapped.sum(axis=1))) < found.error + 1e-3).all()
    assert found.error.max() < 0.1


@pytest.mark.parametrize("scale", [1e-140, 1, 1e140])
def test_in_a_flat_space_the_law_is_the_normal(scale):
    root, y = np.array([[2, 1, 0], [0, 1, 0], [1, 1, 3]]), np.arange(12).reshape(4, 3) * 5.0
    law = AnisotropicNormal(sg.Euclidean(3), np.ones(3) * scale, root * scale)
    exact = multivariate_normal(np.ones(3), root @ root.T).logpdf(y)
    assert_allclose(law.logpdf(y * scale), exact - 3 * np.log(scale))
    assert_allclose(np.cov(law.rvs(20_000, rng=0).T / scale), root @ root.T, atol=0.3)
    energies = np.square(np.linalg.solve(root, y.T - 1)).sum(axis=0)
    assert_allclose(law.most_probable_path(y * scale).energy, energies)


@pytest.mark.parametrize("sigma", [(1.2, 1.2), (1.0, 0.6, 0.1), (0.9, 0.4, 0, 0), (0.4,) * 9])
def test_draws_on_spheres_have_the_exact_moments(sigma):
    n = len(sigma) + 1
    law = AnisotropicNormal(sg.Sphere(n), np.eye(n)[-1], np.eye(n, n - 1) * sigma)
    draws = law.rvs(400_000 // n**2, rng=0)
    assert_mean(draws, np.exp(-np.square(sigma).sum() / 2) * law.mean)
    assert_mean(draws**2, second_moments(sigma))


def test_the_bias_of_draws_is_of_second_order():
    """Eight straight steps would miss the mean by 0.012, or ten standard errors."""
    assert_mean(polar([1.2, 1.2]).rvs(200_000, rng=0, steps=4)[:, 2], np.exp(-1.44))


def test_draws_on_a_chart_have_the_exact_moments():
    draws = polar([0.8, 0.4], ellipsoid()).rvs(4000, rng=0)
    assert_allclose(np.linalg.norm(draws, axis=1), 1, rtol=1e-14)
    assert_mean(draws**2, second_moments([0.8, 0.4]))


@pytest.mark.parametrize("name", ["ring", "frames"])
def test_draws_and_densities_agree(name):
    """Under one law, the ratio of another's density to its own has the mean one."""
    M, sigma = (ring(), [0.5, 0.3]) if name == "ring" else (sg.Stiefel(3, 2), [0.7, 0.5, 0.3])
    law = some_law(M, np.array(sigma))
    other = AnisotropicNormal(
        M,
        M.exp(law.mean, law.frame[..., 0] / 8),
        0.9
        * M.transport(law.mean, law.frame[..., 0] / 8, np.moveaxis(law.frame, -1, 0)).transpose(
            *range(1, law.frame.ndim), 0
        ),
    )
    draws = law.rvs(600, rng=0)
    assert_mean(np.exp(other.logpdf(draws, tolerance=0.1) - law.logpdf(draws, tolerance=0.1)), 1)


def test_small_time_formula_agrees_with_the_bridge_where_curvature_varies():
    law = some_law(ring(), np.array([0.7, 0.4]))
    y = law.rvs(2, rng=1)
    quick, slow = law.density(y), law.density(y, tolerance=0.006)
    assert set(quick.method) == {"small-time"} and "bridge" in slow.method
    assert (abs(quick.log - slow.log) < quick.error + slow.error).all()


def test_pdf_of_a_large_batch_is_right_to_a_part_of_the_peak():
    law, y = polar([0.25, 0.12], ellipsoid()), S2.random_point(400, rng=0)
    exact = polar([0.25, 0.12]).pdf(y)
    assert_allclose(law.pdf(y), exact, rtol=2e-3, atol=1e-3 * law.pdf(POLE))
    assert exact.max() > 1


def test_memory_of_sampling_does_not_grow_with_the_steps():
    def peak(steps):
        tracemalloc.start()
        polar([0.6, 0.25]).rvs(2000, rng=0, steps=steps)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(200) < 1.1 * peak(2)


@pytest.mark.parametrize("radius", [1e-90, 3, 1e90])
def test_radius_only_scales_the_law(radius):
    sigma, point, density = DENSITIES[2]
    law = AnisotropicNormal(sg.Sphere(3, radius), POLE * radius, np.eye(3, 2) * sigma * radius)
    assert_allclose(law.pdf(np.multiply(point, radius)) * radius**2, density, rtol=1e-10)
    assert_allclose(law.rvs(3, rng=0) / radius, polar(sigma).rvs(3, rng=0))


@pytest.mark.parametrize("scale", [1e-150, 1e-9, 1e-3])
def test_a_narrow_law_is_the_normal_in_the_tangent_plane(scale):
    law, y = polar([2 * scale, scale]), S2.exp(POLE, [scale, 2 * scale, 0])
    assert_allclose(law.logpdf(y), -2.125 - np.log(4 * np.pi) - 2 * np.log(scale), atol=1e-5)


def test_only_the_covariance_matters_and_rounded_input_is_accepted():
    law = some_law(S2, np.array([0.3, 0.6]))
    assert_allclose(law.sigma, [0.6, 0.3])
    y, mixed = law.rvs(5, rng=0), law.frame @ [[0.6, 0.8], [0.8, -0.6]]
    assert_allclose(AnisotropicNormal(S2, law.mean, mixed).pdf(y), law.pdf(y), rtol=1e-12)
    rounded = AnisotropicNormal(S2, law.mean.round(3).tolist(), mixed.astype(np.float32))
    assert_allclose(rounded.pdf(y.round(3)), law.pdf(y), rtol=0.02)


def test_shapes_pickling_progress_and_repeats():
    law, calls = some_law(ring(), np.array([0.5, 0.2])), []
    draws = law.rvs((2, 3), rng=0, progress=lambda *call: calls.append(call))
    assert law.logpdf(draws, progress=lambda *call: calls.append(call)).shape == (2, 3)
    assert calls == [(6, 6), (6, 6)]
    assert_array_equal(law.rvs((2, 3), rng=0), draws)
    assert_allclose(pickle.loads(pickle.dumps(law)).rvs((2, 3), rng=0), draws, atol=1e-9)
    assert (law.rvs().shape, law.rvs(0).shape, law.pdf(draws[:0]).shape) == ((3,), (0, 3), (0, 3))
    assert isinstance(law.pdf(law.mean), float)


def test_singular_frames_are_sampled_and_other_components_have_no_mass():
    assert not polar([0.5, 0]).rvs(9, rng=0)[:, 1].any()
    assert_array_equal(polar([0, 0]).rvs(2), [POLE, POLE])
    law = AnisotropicNormal(sg.O(2), np.eye(2), [[[0], [-1]], [[1], [0]]])
    assert (law.pdf(np.diag([1, -1])), law.logpdf(np.diag([1, -1]))) == (0, -np.inf)


def patch():
    return sg.Embedded([u, v, u * v], {u: (-1, 1), v: (-1, 1)})


BAD = {
    r"frame\[..., 0\] is not tangent": lambda: AnisotropicNormal(S2, POLE, np.ones((3, 2))),
    "mean is not on Sphere": lambda: AnisotropicNormal(S2, 2 * POLE, np.eye(3, 2)),
    "not a batch": lambda: AnisotropicNormal(S2, [POLE, POLE], np.eye(3, 2)),
    "M must be an orbit": lambda: AnisotropicNormal(3, POLE, np.eye(3, 2)),
    "has dimension 0": lambda: AnisotropicNormal(sg.Sphere(1), [1], [[0]]),
    "frame is singular, so there is no density": lambda: polar([1, 0]).pdf(POLE),
    "needs 2 within a factor": lambda: AnisotropicNormal(S2, POLE, np.eye(3, 1)).logpdf(POLE),
    r"y is not on Sphere.*index 1": lambda: polar([1, 1]).pdf([POLE, [1, 1, 1]]),
    "y holds NaN": lambda: polar([1, 1]).pdf([np.nan, 0, 0]),
    "tolerance must be a number": lambda: polar([1, 1]).pdf(POLE, tolerance=0),
    "size must be a whole number": lambda: polar([1, 1]).rvs(-1),
    "frame is too long": lambda: polar([1e9, 1]).rvs(),
    "overflows float64": lambda: some_law(sg.SO(3), np.full(3, 1e-120)).pdf(
        sg.SO(3).random_point(rng=1)
    ),
    "through its boundary": lambda: AnisotropicNormal(patch(), 0 * POLE, np.eye(3, 2)).rvs(
        50, rng=0
    ),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input(message):
    with pytest.raises(sg.SymgeoError, match=message):
        BAD[message]()
