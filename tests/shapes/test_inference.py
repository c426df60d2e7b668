"""Models of shape and of size-and-shape, and tests between samples."""

import itertools
import math
import pickle

import numpy as np
import pytest
import scipy.optimize
import scipy.stats
from numpy.testing import assert_allclose

from symgeo import SymgeoError, shapes
from symgeo.distributions import ComplexWatson
from tests.shapes.book_data import REAL, real, reference
from tests.shapes.samples import cosines, moved, sample, unit

BASE = sample(1, 5, 2)[0]


def watson_draws(kappa, size, mean=BASE):
    return shapes.ShapeModel(ComplexWatson(shapes.preshape(mean), 2 * kappa)).rvs(size, rng=0)


def huber(d):
    return np.where(d < 0.3, d**2 / 2, 0.3 * d - 0.045)


def test_example_10_1():
    fit = shapes.fit_bingham(real("mouse_small"))
    assert round(fit.scatter[-1], 1) == 22.9
    assert round(shapes.fit_watson(real("mouse_small")).kappa, 3) == 488.151


def test_example_10_2():
    fit = shapes.fit_fisher(real("microfossil"))
    assert shapes.bookstein(fit.mean)[2].round(3).tolist() == [-0.101, 0.632]
    # The book prints +0.076, which contradicts its own Bookstein coordinates.
    assert_allclose(fit.direction, [0.146, -0.076, 0.472], atol=1e-3)
    assert_allclose([fit.kappa, fit.resultant_length], [104.6332537070497, 0.9904428089104466])


@pytest.mark.parametrize("name", [name for name in REAL if name != "mouse_all"])
def test_fits_against_sixty_digits(name):
    exact, x = reference("computed_with_numpy_mpmath", name), real(name)
    watson, bingham = shapes.fit_watson(x), shapes.fit_bingham(x)
    for ours, theirs in (
        (watson.kappa, exact["complex_watson"]["kappa"]),
        (watson.approximate_kappa, exact["complex_watson"]["kappa_high_concentration"]),
        (bingham.eigenvalues, exact["complex_bingham"]["lambdas"]),
        (bingham.approximate_eigenvalues, exact["complex_bingham"]["lambdas_high_concentration"]),
        (bingham.scatter, exact["eigenvalues_of_S_ascending"]),
    ):
        assert_allclose(ours, theirs, rtol=1e-10)
    assert_allclose([watson.mean, bingham.mean], [exact["mean_shape_centred"]] * 2, atol=1e-13)


@pytest.mark.parametrize(
    "pair", ["gorilla_female_vs_male", "mouse_large_vs_small", "mouse_control_vs_large"]
)
def test_two_sample_tests_against_r_shapes(pair):
    study, first, _, second = pair.split("_")
    a, b = real(f"{study}_{first}"), real(f"{study}_{second}")
    for test, name in (shapes.goodall_test, "Goodall2D"), (shapes.hotelling_test, "Hotelling2D"):
        ours, theirs = test(a, b, permutations=0), reference("r_shapes", "two_sample", pair, name)
        assert_allclose(ours.statistic, theirs["F"], rtol=1e-11)
        assert_allclose(ours.pvalue, theirs["pval"], rtol=1e-9, atol=3e-16)
        assert ours.df == (theirs["df1"], theirs["df2"])


@pytest.mark.parametrize("noise", [0.05, 1.5])
def test_fisher_against_scipy(noise):
    x = sample(40, 3, 2, noise)
    fit, units = shapes.fit_fisher(x), 2 * shapes.triangle_sphere(x)
    direction, kappa = scipy.stats.vonmises_fisher.fit(units)
    assert_allclose([*2 * fit.direction, fit.kappa], [*direction, kappa], rtol=1e-9)
    by_area = 4 * scipy.stats.vonmises_fisher(direction, kappa).pdf(units)
    assert_allclose(2 * np.pi * np.exp(fit.logpdf(x)), by_area, rtol=1e-7)


@pytest.mark.parametrize(
    "fit", [shapes.fit_watson, shapes.fit_bingham, shapes.fit_complex_gaussian]
)
def test_a_fit_is_recovered_from_its_own_draws(fit):
    x = sample(12, 5, 2, noise=0.3)
    model = pickle.loads(pickle.dumps(fit(x)))
    assert_allclose(model.logpdf(x).sum(), model.log_likelihood)
    draws = model.rvs(20_000, rng=0)
    again = fit(moved(draws, np.random.default_rng(1), scale=False))
    assert shapes.shape_distance(again.mean, model.mean) < 0.01
    assert 0 < again.log_likelihood - model.logpdf(draws).sum() < 25
    assert (model.rvs(rng=0).shape, model.rvs((2, 0), rng=0).shape) == ((5, 2), (2, 0, 5, 2))


def test_complex_gaussian_is_the_second_moment():
    x = sample(9, 4, 2)
    z, fit = x @ [1, 1j] @ shapes.helmert(4).T, shapes.fit_complex_gaussian(x)
    assert_allclose(fit.covariance, z.T @ z.conj() / 9)
    assert (
        shapes.shape_distance(fit.mean, shapes.procrustes_mean(x, shapes.centroid_size(x) ** 2))
        < 1e-14
    )


def test_chi_squared_and_the_noise_of_landmarks():
    x = unit(BASE) + 0.01 * np.random.default_rng(0).normal(size=(4000, 5, 2))
    fit = shapes.fit_watson(x)
    assert abs(fit.kappa - 1 / (4 * 0.01**2)) < 4 * fit.standard_error
    assert_allclose(fit.noise, 0.01, rtol=0.02)
    assert scipy.stats.kstest(fit.chi_squared(x).pvalue, "uniform").pvalue > 0.01


@pytest.mark.parametrize(("kappa", "n"), [(500, 4), (3, 80)])
def test_watson_region_and_model_check_hold_their_levels(kappa, n):
    samples = watson_draws(kappa, (150, n))
    covered = [shapes.fit_watson(x).confidence_region(0.8).contains(BASE) for x in samples]
    assert abs(np.mean(covered) - 0.8) < 0.09
    pvalues = [shapes.watson_test(x).pvalue for x in samples]
    assert scipy.stats.kstest(pvalues, "uniform").pvalue > 0.01


@pytest.mark.parametrize("m", [2, 3])
@pytest.mark.parametrize("test", [shapes.goodall_test, shapes.hotelling_test, shapes.goodall_anova])
def test_pvalues_are_uniform_when_the_means_agree(m, test):
    samples = sample(80 * 14, 4, m, noise=0.03).reshape(80, 14, 4, m)
    cuts = [4, 9] if test is shapes.goodall_anova else [5]
    pvalues = [test(*np.split(x, cuts), permutations=0).pvalue for x in samples]
    assert scipy.stats.kstest(pvalues, "uniform").pvalue > 0.01


@pytest.mark.parametrize("m", [2, 3])
@pytest.mark.parametrize("test", [shapes.goodall_test, shapes.hotelling_test])
def test_permutations_against_all_splits(m, test):
    x, seen = sample(8, 4, m), []
    x[:3, 0] += 0.2
    splits = map(list, itertools.combinations(range(8), 3))
    statistics = np.array(
        [test(x[i], np.delete(x, i, axis=0), permutations=0).statistic for i in splits]
    )
    exact = np.mean(statistics >= statistics[0])
    result = test(x[:3], x[3:], permutations=1200, rng=1, progress=lambda *done: seen.append(done))
    assert abs(result.pvalue - exact) < 4 * (exact * (1 - exact) / 1200) ** 0.5
    assert (result.statistic, seen[-1]) == (statistics[0], (1200, 1200))
    assert test(x[:3], x[3:], permutations=50, rng=2) == test(x[:3], x[3:], permutations=50, rng=2)


def test_hotelling_on_one_component_is_a_t_test():
    x = sample(7, 9, 3)
    scores = shapes.shape_pca(x).scores[:, 0]
    ours, theirs = (
        shapes.hotelling_test(x[:3], x[3:], components=1, permutations=0),
        scipy.stats.ttest_ind(scores[:3], scores[3:]),
    )
    assert_allclose([ours.statistic, ours.pvalue], [theirs.statistic**2, theirs.pvalue])


@pytest.mark.parametrize("m", [2, 3])
@pytest.mark.parametrize(
    "penalty",
    [None, abs, huber, math.log1p, lambda d: d**4],
    ids=["square", "abs", "huber", "log", "fourth"],
)
def test_size_and_shape_mean_against_an_optimiser(m, penalty):
    rng = np.random.default_rng(m)
    x = rng.normal(size=(4, m)) + 0.1 * rng.normal(size=(12, 4, m))
    x[0] *= 3
    x, sizes = moved(x, rng, scale=False), shapes.centroid_size(x)

    def loss(mu):
        size = shapes.centroid_size(mu := mu.reshape(4, m))
        squares = abs(sizes**2 + size**2 - 2 * sizes * size * cosines(x, mu))
        return sum(map(penalty or np.square, squares**0.5))

    mean = shapes.size_and_shape_mean(x, penalty)
    found = scipy.optimize.minimize(loss, x[1].ravel() + 0.05 * rng.normal(size=4 * m))
    assert loss(mean) < found.fun + 1e-10
    assert shapes.size_and_shape_distance(mean, found.x.reshape(4, m)) < 1e-4


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_size_and_shape_mean_at_any_scale(scale):
    x = sample(6, 4, 2)
    for penalty in None, abs:
        expected = shapes.size_and_shape_mean(x, penalty)
        assert_allclose(shapes.size_and_shape_mean(scale * x, penalty) / scale, expected, atol=1e-8)


@pytest.mark.parametrize(
    ("kappa", "penalty"), [(30, np.square), (0.4, np.square), (4, abs), (20, huber)]
)
def test_size_and_shape_constant_and_draws_against_the_cone(kappa, penalty):
    law = shapes.SizeAndShape(1.5 * unit(BASE[:4]), kappa, penalty)

    def integral(weight):
        """Size-and-shape space is a cone over ℂP², whose spheres have area 2π² sin³ρ cos ρ."""

        def density(rho, r):
            d = math.sqrt(abs(r * r + 2.25 - 3 * r * math.cos(rho)))
            return (
                weight(r) * r**4 * math.sin(rho) ** 3 * math.cos(rho) * np.exp(-kappa * penalty(d))
            )

        (rho, a), (r, b) = (np.polynomial.legendre.leggauss(n) for n in (60, 300))
        grid = np.vectorize(density)((rho + 1) * np.pi / 4, (r[:, None] + 1) * 7)
        return 2 * np.pi**2 * (b @ grid @ a) * 7 * np.pi / 4

    total = integral(lambda r: 1)
    assert_allclose(
        law.log_constant(), math.log(total), atol=1e-11 if penalty is np.square else 1e-5
    )
    draws = pickle.loads(pickle.dumps(law)).rvs(20_000, rng=0)
    sizes = shapes.centroid_size(draws)
    assert abs(sizes.mean() - integral(lambda r: r) / total) < 4 * sizes.std() / 20_000**0.5


@pytest.mark.parametrize("penalty", [None, abs, np.log1p], ids=["square", "abs", "log"])
def test_size_and_shape_concentration_is_the_likeliest(penalty):
    x = moved(
        BASE + 0.1 * np.random.default_rng(0).normal(size=(30, 5, 2)),
        np.random.default_rng(1),
        False,
    )
    fit = shapes.SizeAndShape.fit(x, penalty)
    low, best, high = (
        shapes.SizeAndShape(fit.mean, fit.concentration * factor, penalty).logpdf(x).sum()
        for factor in (0.9999, 1, 1.0001)
    )
    assert best > max(low, high)


X, SPACE = sample(6, 5, 2), sample(9, 4, 3)
SAME = moved(X[[0] * 6], np.random.default_rng(0))
BAD = {
    "space": (lambda: shapes.fit_watson(SPACE), "3-D, and only planar"),
    "space-bingham": (lambda: shapes.fit_bingham(SPACE), "3-D, and only planar"),
    "space-family": (lambda: shapes.SizeAndShape.fit(SPACE), "3-D, and only planar"),
    "few": (lambda: shapes.fit_bingham(X[:3]), "needs 4 specimens for 5 landmarks, and x has 3"),
    "repeats": (lambda: shapes.fit_bingham(X[[0, 1, 0, 1, 0]]), "span only 2 of the 4"),
    "same": (lambda: shapes.fit_watson(SAME), "all have the same shape"),
    "triangles": (lambda: shapes.watson_test(X[:, :3]), "for triangles"),
    "fisher": (lambda: shapes.fit_fisher(X), "a triangle has 3"),
    "fisher-empty": (lambda: shapes.fit_fisher(X[:0, :3]), "no specimens"),
    "other-landmarks": (lambda: shapes.fit_watson(X).logpdf(X[:, :4]), "the model has 5"),
    "unlike": (lambda: shapes.goodall_test(X, X[:, :4]), "differ in their landmarks"),
    "singles": (lambda: shapes.goodall_test(X[:1], X[1:2]), "more than one specimen"),
    "constant": (lambda: shapes.goodall_test(SAME, X[[1, 1]]), "no sample varies"),
    "constant-hotelling": (lambda: shapes.hotelling_test(SAME, X[[1, 1]]), "neither sample varies"),
    "small": (lambda: shapes.hotelling_test(X[:3], X[3:]), "needs 8 specimens, and there are 6"),
    "permutations": (lambda: shapes.goodall_test(X, X, permutations=10**9), "permutations must"),
    "rng": (lambda: shapes.goodall_test(X, X, permutations=9, rng="a"), "rng must"),
    "falling": (lambda: shapes.size_and_shape_mean(X, lambda d: 1 / (1 + d)), "must not fall"),
    "negative": (lambda: shapes.size_and_shape_mean(X, lambda d: -d), "not negative"),
    "tied-median": (lambda: shapes.size_and_shape_mean(X[:2], abs), "no one mean"),
    "flat": (lambda: shapes.size_and_shape_mean(X, np.ones_like), "no one mean"),
    "bounded": (lambda: shapes.SizeAndShape(BASE, 9, np.tanh).log_constant(), "normalised"),
    "bounded-fit": (lambda: shapes.SizeAndShape.fit(X, np.arctan), "no density"),
    "concentration": (lambda: shapes.SizeAndShape(BASE, -1), "concentration must"),
}


@pytest.mark.parametrize("fault", BAD)
def test_bad_input(fault):
    call, message = BAD[fault]
    with pytest.raises(SymgeoError, match=message):
        call()
