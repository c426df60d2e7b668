"""The fit of the whole Fisher–Bingham family, and Kent's distribution as a class."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import lebedev_rule

from symgeo import LimitExceeded, SymgeoError
from symgeo.distributions import FisherBingham, Kent, kent_profile
from symgeo.special.interface import product_moments, quick_fisher_bingham_jets
from tests.distributions.test_distributions import fisher_bingham, frame, turned


def unit(x):
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def cluster(n, p, concentration, tails=np.inf):
    rng = np.random.default_rng(p)
    noise = rng.normal(size=(n, p)) if tails == np.inf else rng.standard_t(tails, (n, p))
    return unit(frame(p)[0] + noise / concentration**0.5)


def test_fourth_moments_against_a_rule_on_the_sphere():
    rng = np.random.default_rng(0)
    values, linear = np.array([-3.0, 1, 1]), np.array([2.0, 0, -1])
    matrix, shift = rng.normal(size=(4, 3)), rng.normal(size=4)
    y, w = lebedev_rule(65)
    w = w * np.exp(values @ y**2 + linear @ y)
    v, (i, j) = matrix @ y + shift[:, None], np.triu_indices(4)
    means, covariance = product_moments(values, linear, matrix, shift)
    assert_allclose(means, np.average(v[i] * v[j], 1, w), 1e-11)
    assert_allclose(covariance, np.cov(v[i] * v[j], aweights=w, bias=True), 1e-9)


@pytest.mark.parametrize("k", [5, 100, 1e4, 1e8])
def test_a_small_circle_is_at_least_as_likely_as_the_truth(k):
    law = fisher_bingham([0, 0, -k], [0, 0, 1.2 * k])
    x = law.rvs(2000, rng=0)
    fitted = FisherBingham.fit(x)
    # Twice the gain is χ² on the 8 parameters.
    assert 0 < fitted.logpdf(x).sum() - law.logpdf(x).sum() < 15
    assert_allclose(fitted.log_likelihood, fitted.logpdf(x).sum(), 1e-9)
    assert abs(np.trace(fitted.A)) < 1e-14 * k


def test_exact_moments_give_back_the_parameters():
    A, b = turned([-7, 2, 5]), np.array([3, -4, 1])
    x, w = lebedev_rule(65)
    fitted = FisherBingham.fit(x.T, w * np.exp(((A @ x) * x).sum(axis=0) + b @ x))
    assert_allclose(np.vstack([fitted.A, fitted.b]), np.vstack([A, b]), 0, 1e-10)
    for key, error in fitted.model_standard_errors.items():
        assert_allclose(fitted.standard_errors[key], error, 1e-2)
    assert abs(FisherBingham.fit(np.vstack([frame(3), -frame(3)])).A).max() < 1e-12


SAMPLES = {
    "circle": lambda: cluster(30, 2, 50),
    "four points": lambda: cluster(4, 3, 100),
    "dispersed": lambda: cluster(200, 12, 1),
    "cluster": lambda: cluster(200, 5, 1e3),
    "heavy tails": lambda: cluster(500, 3, 1e4, tails=4),
    "one outlier": lambda: np.vstack([cluster(200, 3, 1e8), [[0, 0, 1]]]),
    "past float64": lambda: cluster(200, 3, 1e7),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_fit_has_the_weighted_moments(name):
    x = SAMPLES[name]()
    w = 1 + np.arange(len(x)) % 3
    fitted = FisherBingham.fit(x, w)
    assert_allclose(fitted.mean, np.average(x, 0, w), 0, 1e-10)
    assert_allclose(fitted.second_moment, x.T * w @ x / w.sum(), 0, 1e-10)
    # The exponent has the same mean in both only if the narrowest direction matches too.
    assert_allclose(fitted.log_likelihood, w @ fitted.logpdf(x), 1e-8)
    assert_allclose(FisherBingham.fit(x.repeat(w, axis=0)).logpdf(x), fitted.logpdf(x), 0, 1e-5)


def test_the_whole_family_is_likelier_than_kent_s():
    x = cluster(300, 3, 1e6)
    assert 0 < FisherBingham.fit(x).log_likelihood - Kent.fit(x).log_likelihood < 10


def test_many_digits_against_quadrature_on_the_circle():
    x = np.array([["0.6", "0.8"], [1, 0], ["-0.28", "0.96"], ["0.8", "0.6"]], dtype=object)
    fitted = FisherBingham.fit(x, dps=30)
    with mpmath.workdps(40):
        turns = [mpmath.expjpi(mpmath.mpf(k) / 100) for k in range(200)]
        y = np.array([[z.real, z.imag] for z in turns])
        w = np.array([mpmath.exp(row @ fitted.A @ row + fitted.b @ row) for row in y])
        data = np.frompyfunc(mpmath.mpf, 1, 1)(x)
        assert abs(w @ y / w.sum() - data.sum(axis=0) / 4).max() < 1e-29
        assert abs(y.T * w @ y / w.sum() - data.T @ data / 4).max() < 1e-29


def test_kent_from_axes_is_the_textbook_density():
    pole, major, minor = frame(3)
    law, x = Kent.from_axes(pole, major, 30, 9), cluster(5, 3, 1)
    exponent = 30 * x @ pole + 9 * ((x @ major) ** 2 - (x @ minor) ** 2)
    assert_allclose(law.logpdf(x), exponent - law.log_constant())
    assert_allclose([law.concentration, law.ovalness, *law.mode], [30, 9, *pole])
    assert Kent.from_axes(pole.round(3), major.round(3), 0, 2).ovalness == pytest.approx(2)


@pytest.mark.parametrize("seed", range(3))
def test_no_pole_of_a_fine_grid_beats_kent_s_fit(seed):
    rng = np.random.default_rng(seed)
    x = unit(rng.normal(size=(3, 3)).repeat([9, 5, 2], axis=0) + rng.normal(0, 0.1, (16, 3)))
    sample = kent_profile.Moments(x.mean(axis=0), (x - x.mean(axis=0)) / 4)
    grid = kent_profile.profiles(sample, lebedev_rule(47)[0].T, quick_fisher_bingham_jets)
    fitted = Kent.fit(x)
    assert 0 <= fitted.logpdf(x).mean() - grid.value.max() < 0.05
    assert type(Kent(fitted.A, fitted.b)) is type(fitted) is Kent


RING = np.column_stack([np.cos(np.arange(9)), np.sin(np.arange(9)), np.ones(9)]) / 2**0.5
BAD = {
    "few": (lambda: FisherBingham.fit(np.eye(3)), "too few points: 3"),
    "plane": (lambda: FisherBingham.fit(RING @ frame(3)), "span only 2 of the 3"),
    "equal": (lambda: FisherBingham.fit(RING[[0] * 5]), "all equal"),
    "wide": (lambda: FisherBingham.fit(cluster(40, 31, 1)), "2 to 30 columns"),
    "trace": (lambda: Kent(np.diag([0, 2, -1]), [5, 0, 0]), "tr A = 0"),
    "tilted": (lambda: Kent(np.diag([0, 2, -2]), [5, 1, 0]), "A·b = 0"),
    "no pole": (lambda: Kent(np.diag([1, 1, -2]), [0, 0, 0]), "A·b = 0"),
    "circle": (lambda: Kent(np.zeros((2, 2)), [5, 0]), "p ≥ 3"),
    "oblique": (lambda: Kent.from_axes([1, 0, 0], [0.6, 0.8, 0], 5, 1), "orthogonal"),
    "negative": (lambda: Kent.from_axes([1, 0, 0], [0, 1, 0], -5, 1), "not be negative"),
}


@pytest.mark.parametrize("fault", BAD)
def test_bad_input(fault):
    call, message = BAD[fault]
    with pytest.raises(SymgeoError, match=message):
        call()


@pytest.mark.parametrize(
    ("kind", "p", "k"), [(FisherBingham, 3, 1e11), (FisherBingham, 12, 1e7), (Kent, 3, 1e14)]
)
def test_past_the_limit_of_concentration(kind, p, k):
    with pytest.raises(LimitExceeded):
        kind.fit(cluster(50, p, k))
