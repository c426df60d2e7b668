"""Weights count as copies of specimens, and every fit has standard errors and a region."""

import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from symgeo import SymgeoError, shapes
from tests.shapes.samples import anisotropic, moved, sample

FITS = {
    "watson": (shapes.fit_watson, "kappa"),
    "fisher": (shapes.fit_fisher, "resultant_length"),
    "bingham": (shapes.fit_bingham, "approximate_eigenvalues"),
    "gaussian": (shapes.fit_complex_gaussian, "covariance"),
    "squares": (shapes.SizeAndShape.fit, "concentration"),
    "median": (partial(shapes.SizeAndShape.fit, penalty=abs), "concentration"),
}
each_fit = pytest.mark.parametrize("name", FITS)


def specimens(name, n=12):
    return sample(n, 3 if name == "fisher" else 5, 2)


@each_fit
@pytest.mark.parametrize("most", [4, 40], ids=["jackknife", "sandwich"])
def test_whole_weights_are_repeated_specimens(name, most):
    (fit, estimate), x = FITS[name], specimens(name)
    weights = np.append(0, np.random.default_rng(0).integers(1, most, 11))
    found = pickle.loads(pickle.dumps(fit(x, weights=weights)))
    expected = fit(x.repeat(weights, axis=0))
    for result in (
        lambda model: getattr(model, estimate),
        lambda model: getattr(model, "approximate_kappa", 0),
        lambda model: getattr(model, "log_likelihood", 0),
        lambda model: model.logpdf(x),
        lambda model: model.standard_errors,
        lambda model: model.region(0.9).radius,
    ):
        assert_allclose(result(found), result(expected), rtol=1e-7)
    assert shapes.shape_distance(found.region().mean, expected.mean) < 1e-9


@each_fit
@pytest.mark.parametrize("factor", [1e-200, 0.01, 1e200])
def test_only_the_errors_depend_on_the_total_weight(name, factor):
    (fit, estimate), x = FITS[name], specimens(name, 300)
    weights = np.linspace(0.5, 1.5, 300)
    plain, scaled = fit(x, weights=weights), fit(x, weights=factor * weights)
    assert_allclose(getattr(scaled, estimate), getattr(plain, estimate), rtol=1e-8)
    assert_allclose(scaled.standard_errors * factor**0.5, plain.standard_errors, rtol=0.02)
    expected = min(np.sin(plain.region().radius) / factor**0.5, 1)
    assert_allclose(np.sin(scaled.region().radius), expected, rtol=0.02)


@pytest.mark.parametrize("m", [2, 3])
@pytest.mark.parametrize("penalty", [None, abs], ids=["square", "abs"])
@pytest.mark.parametrize("first", [0, 2, 50], ids=["absent", "light", "the median itself"])
def test_a_weighted_mean_is_that_of_repeated_specimens(m, penalty, first):
    x, weights = sample(7, 4, m), [first, 1, 3, 2, 1, 2, 3]
    expected = shapes.size_and_shape_mean(x.repeat(weights, axis=0), penalty)
    assert_allclose(shapes.size_and_shape_mean(x, penalty, weights=weights), expected, atol=1e-8)


@each_fit
@pytest.mark.parametrize("weights", [[1, 2], [0] * 12, [-1] + [1] * 11, [np.nan] * 12, "a"])
def test_bad_weights_are_blamed(name, weights):
    with pytest.raises(SymgeoError) as caught:
        FITS[name][0](specimens(name), weights=weights)
    assert caught.value.argument == "weights"


def test_the_fits_of_pre_shapes_share_the_region_that_assumes_no_model():
    x = specimens("watson")
    watson, radius = shapes.fit_watson(x), shapes.confidence_region(x, 0.9).radius
    regions = watson.region(0.9), watson.confidence_region(0.9), shapes.fit_bingham(x).region(0.9)
    assert_allclose([region.radius for region in regions], radius)
    assert watson.standard_error == watson.standard_errors


@pytest.mark.parametrize("name", ["gaussian", "squares", "median"])
def test_the_errors_of_models_with_sizes_agree_with_the_spread_of_many_fits(name):
    (fit, estimate), (base, x), repeats = FITS[name], anisotropic((1800,), 4, 2), 60
    x = moved(
        x * np.random.default_rng(1).normal(3, 0.1, (1800, 1, 1)), np.random.default_rng(2), 0
    )
    fits = list(map(fit, np.split(x, repeats)))
    claimed = np.sqrt(np.mean([model.standard_errors**2 for model in fits], axis=0))
    assert_allclose(claimed, np.std([getattr(model, estimate) for model in fits], axis=0), 0.25)
    for level in 0.5, 0.95:
        covered = np.mean([model.region(level).contains(base) for model in fits])
        assert abs(covered - level) < 2.5 * (level * (1 - level) / repeats) ** 0.5


def test_a_model_that_is_no_fit_has_no_errors():
    model = shapes.SizeAndShape(specimens("median")[0], 2)
    assert model.standard_errors is None
    with pytest.raises(SymgeoError, match="holds no data"):
        model.region()
