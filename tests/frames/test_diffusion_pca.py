"""The fit, against a general optimiser on the exact likelihood, and its picture."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

import symgeo as sg
from symgeo.frames import AnisotropicNormal, diffusion_pca
from symgeo.plots.frames import plot_diffusion
from tests.frames.samples import POLE, S2, ellipsoid, flat_torus, frame_at, polar, ring, some_law


def test_on_the_sphere_the_fit_maximises_the_exact_likelihood():
    data, calls = polar([0.9, 0.5]).rvs(200, rng=0), []
    untouched = data.copy()

    def law(z):
        turn = Rotation.from_rotvec(z[:3]).as_matrix()
        return AnisotropicNormal(S2, turn[:, 2], turn[:, :2] * np.exp(z[3:]))

    start = np.r_[0, 0, 0, np.log([0.9, 0.5])]
    best = law(minimize(lambda z: -law(z).logpdf(data).mean(), start, options={"gtol": 1e-6}).x)
    fit = diffusion_pca(S2, data, progress=lambda *call: calls.append(call))
    assert_allclose(fit.sigma, best.sigma, rtol=2e-5)
    assert_allclose(fit.mean, best.mean, atol=2e-5)
    assert_allclose(abs(fit.frame), abs(best.frame), atol=5e-5)
    assert calls == sorted(calls) and calls[-1][0] == calls[-1][1]
    assert (data == untouched).all()


def test_general_fit_is_within_half_a_percent_of_the_exact_one():
    data = polar([0.6, 0.25]).rvs(500, rng=0)
    exact, general = diffusion_pca(S2, data), diffusion_pca(ellipsoid(), data)
    assert_allclose(general.sigma, exact.sigma, rtol=0.005)
    assert_allclose(general.frame, exact.frame, atol=0.003)
    assert_allclose(general.mean, exact.mean, atol=0.001)


@pytest.mark.parametrize(
    ("M", "sigma"),
    [(sg.SO(3), [0.9, 0.5, 0.1]), (sg.Sphere(2), [1.3]), (S2, [2e-3, 1e-3]), (S2, [0.4, 0.4])],
    ids=repr,
)
def test_fit_recovers_the_law(M, sigma):
    truth = some_law(M, np.array(sigma))
    data = truth.rvs(300, rng=0)
    fit = diffusion_pca(M, data)
    assert_allclose(fit.sigma, sigma, rtol=0.14)
    assert 0 < (fit.logpdf(data) - truth.logpdf(data)).sum() < 12


def test_a_wide_law_on_a_torus_is_fitted_through_its_windings():
    M = flat_torus()
    truth = AnisotropicNormal(M, M.base_point, np.eye(4)[:, 1::2] * [1.6, 0.7])
    assert_allclose(diffusion_pca(M, truth.rvs(100, rng=0)).sigma, [1.6, 0.7], rtol=0.2)


def test_in_a_flat_space_the_fit_is_pca():
    data = np.random.default_rng(0).normal(size=(20, 3)) * [3, 1, 2] + 5
    fit = diffusion_pca(sg.Euclidean(3), data)
    assert_allclose(fit.mean, data.mean(axis=0))
    assert_allclose(fit.frame @ fit.frame.T, np.cov(data.T, bias=True))


@pytest.mark.parametrize("embedded", [False, True])
def test_plot_shows_the_data_the_density_and_the_paths(embedded):
    law = some_law(ring() if embedded else S2, np.array([0.3, 0.15]))
    data = law.rvs(20, rng=0)
    axes = plot_diffusion(law, data, paths=3, resolution=16).axes[0]
    drawn = {artist.get_label(): artist for artist in axes.get_children()}
    assert len(drawn["data"].get_offsets()) == 20
    assert len(drawn["most probable paths"].get_segments()) == 3
    assert len(np.unique(drawn["density"].get_facecolor(), axis=0)) > 10


ARC = S2.exp(POLE, np.linspace(-1, 1, 9)[:, None] * [1, 0, 0])
BAD = {
    "too few points: 2": lambda: diffusion_pca(S2, ARC[:2]),
    "too few points: 0": lambda: diffusion_pca(S2, ARC[:0]),
    "weights must not be negative": lambda: diffusion_pca(S2, ARC, weights=-np.ones(9)),
    "do not fit": lambda: diffusion_pca(S2, ARC, weights=np.ones(3)),
    "too few points: 1": lambda: diffusion_pca(S2, ARC, weights=np.eye(9)[0]),
    "one batch axis": lambda: diffusion_pca(S2, POLE),
    r"data is not on Sphere.*index 9": lambda: diffusion_pca(S2, [*ARC, [1, 1, 1]]),
    "span fewer than 2 dimensions": lambda: diffusion_pca(S2, ARC),
    "likelihood has no maximum": lambda: diffusion_pca(S2, [POLE] * 5),
    "different components": lambda: diffusion_pca(sg.O(2), [np.eye(2), np.diag([1, -1])]),
    "past the limit of 15": lambda: diffusion_pca(sg.SO(7), np.eye(7)),
    "needs a surface in three dimensions": lambda: plot_diffusion(some_law(sg.SO(3), np.ones(3))),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input(message):
    with pytest.raises(sg.SymgeoError, match=message):
        BAD[message]()


def test_of_two_nearly_equal_maxima_the_higher_is_returned():
    # The other maximum has the deviations 1.469 and 1.128, and a log-likelihood of −371.3320.
    data = polar([1.5, 1.2]).rvs(150, rng=0)
    assert diffusion_pca(S2, data).logpdf(data).sum() > -371.331


@pytest.mark.parametrize("M", [S2, sg.Euclidean(3), sg.SO(3)], ids=repr)
def test_whole_weights_equal_repeated_points(M):
    sigma = np.array([0.5, 0.3, 0.2][: M.dim])
    p = M.base_point
    data = AnisotropicNormal(M, p, frame_at(M, p, sigma)).rvs(60, rng=0)
    copies = np.arange(60) % 4
    repeated = diffusion_pca(M, data.repeat(copies, axis=0))
    weighted, rescaled = (diffusion_pca(M, data, weights=copies * unit) for unit in (1, 1e-200))
    # Each ends within 0.001 standard errors of the maximum on the 2-sphere, and 0.05 elsewhere.
    allowed = 1e-3 if M.shape == (3, 3) else 2e-5
    assert_allclose(weighted.frame, repeated.frame, atol=allowed)
    assert_allclose(weighted.mean, repeated.mean, atol=allowed)
    assert abs(weighted.frame - diffusion_pca(M, data).frame).max() > 10 * allowed
    assert_allclose(rescaled.frame, weighted.frame, atol=1e-7)
    assert_allclose(rescaled.standard_errors["sigma"], weighted.standard_errors["sigma"], 1e-5)


def test_standard_errors_are_those_of_the_curvature_of_the_likelihood():
    data = polar([0.8, 0.4]).rvs(3000, rng=0)
    fit = pickle.loads(pickle.dumps(diffusion_pca(S2, data)))
    axes = fit.frame / fit.sigma

    def log_likelihood(z):
        move = axes @ z[:2]
        frame = S2.transport(fit.mean, move, axes.T).T * (fit.sigma + z[2:])
        return AnisotropicNormal(S2, S2.exp(fit.mean, move), frame).logpdf(data).sum()

    errors = np.r_[fit.standard_errors["mean"], fit.standard_errors["sigma"]]
    peak = log_likelihood(np.zeros(4))
    # One standard error either way costs a half in the log-likelihood.
    losses = [2 * peak - log_likelihood(z) - log_likelihood(-z) for z in np.diag(errors)]
    assert_allclose(losses, 1, rtol=0.15)
    flat = diffusion_pca(sg.Euclidean(3), data)
    assert_allclose(flat.standard_errors["mean"], flat.sigma / 3000**0.5)
    assert_allclose(flat.standard_errors["sigma"], flat.sigma / 6000**0.5)
    assert polar([1, 1]).standard_errors is None
