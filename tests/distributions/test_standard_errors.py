"""Standard errors of fits to data that do not follow the model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from symgeo import SymgeoError, distributions
from symgeo.distributions import FisherBingham, Kent, Watson
from symgeo.distributions.complex_normal import ComplexNormal
from tests.distributions.test_fisher_bingham import unit
from tests.distributions.test_fits import deviation


def skewed(n, p, scale=0.1):
    """Return noise that is skewed, of unequal variances, and with one scale for each row."""
    rng = np.random.default_rng(0)
    noise = rng.gamma(4, size=(n, p)) - 4
    return scale * noise * rng.uniform(0.2, 1, (n, 1)) * 0.6 ** np.arange(p)


def directions(n):
    return unit(skewed(n, 3, 0.3) + np.array([0, 0, 1]))


def complex_directions(n):
    return unit((skewed(n, 6) + np.eye(6)[4]).view(complex))


CASES = {
    "Watson": directions,
    "Bingham": directions,
    "ComplexWatson": complex_directions,
    "ComplexBingham": complex_directions,
    "ComplexNormal": lambda n: skewed(n, 4).view(complex),
    "MatrixFisher": lambda n: Rotation.from_rotvec(skewed(n, 3)).as_matrix(),
    "FisherBingham": directions,
    "Kent": directions,
}


@pytest.mark.parametrize("name", CASES)
def test_errors_are_those_of_the_infinitesimal_jackknife(name):
    """Σ(∂estimate/∂weight)², by differences of whole fits. Heavy weights leave no model term."""
    kind, x, heavy = getattr(distributions, name), CASES[name](7 if name == "Kent" else 12), 1e8
    fitted = kind.fit(x, np.full(len(x), heavy))
    nudged = [kind.fit(x, 1 + 1e-4 * row) for row in np.eye(len(x))]
    for key, error in fitted.standard_errors.items():
        truth = getattr(fitted, key)
        slopes = np.array([deviation(key, getattr(fit, key), truth) for fit in nudged]) / 1e-4
        assert_allclose(error * heavy**0.5, np.sqrt((slopes**2).sum(axis=0)), 5e-3, 1e-6)


@pytest.mark.parametrize("name", [name for name in CASES if name != "Kent"])
def test_errors_match_the_spread_of_estimates_under_a_wrong_model(name):
    kind, repeats = getattr(distributions, name), 40 if name == "FisherBingham" else 200
    x = CASES[name](1000 * repeats)
    truth, fits = kind.fit(x), list(map(kind.fit, np.split(x, repeats)))
    for key in truth.standard_errors:
        errors = np.array([deviation(key, getattr(f, key), getattr(truth, key)) for f in fits])
        claimed = np.mean([fit.standard_errors[key] for fit in fits[:30]], axis=0)
        assert_allclose(np.sqrt((errors**2).mean(axis=0)), claimed, 3 / repeats**0.5, 1e-12)


def test_the_model_s_error_is_too_small_there():
    fitted = distributions.ComplexWatson.fit(complex_directions(5000))
    ratio = fitted.standard_errors["concentration"] / fitted.model_standard_errors["concentration"]
    assert ratio > 1.5


def test_two_points_have_the_model_s_error():
    fitted = Watson.fit([[1, 0, 0], [0.96, 0.28, 0]], kind="bipolar")
    model = fitted.model_standard_errors["concentration"]
    assert_allclose(fitted.standard_errors["concentration"], model)


def test_a_quaternion_keeps_the_errors_of_its_rotation():
    fitted = distributions.MatrixFisher.fit(CASES["MatrixFisher"](50))
    assert_allclose(2 * fitted.to_bingham().standard_errors["mode"], fitted.standard_errors["mode"])


@pytest.mark.parametrize("kind", [Watson, FisherBingham, Kent])
@pytest.mark.parametrize("dps", [None, 20])
def test_masked_points_and_weights_are_refused(kind, dps):
    x, hidden = directions(9), np.arange(9) == 4
    with pytest.raises(SymgeoError, match="masked"):
        kind.fit(np.ma.array(x, mask=np.outer(hidden, [1, 1, 1])), dps=dps)
    with pytest.raises(SymgeoError, match="masked"):
        kind.fit(x, np.ma.array(np.ones(9), mask=hidden), dps=dps)


def test_masked_parameters_are_refused():
    with pytest.raises(SymgeoError, match="masked"):
        distributions.Bingham(np.ma.masked_equal(np.diag([3, 2, 1]), 3))
    with pytest.raises(SymgeoError, match="masked"):
        Watson([1, 0, 0], 5).logpdf(np.ma.masked_equal(np.eye(3), 1))


def test_a_central_normal_has_the_errors_of_an_average_far_from_its_model():
    """The moduli hardly vary, as in landmark data, where the model expects them to vary widely."""
    rng = np.random.default_rng(0)
    samples = [1, 2j] + rng.normal(0, 0.02, (400, 30, 2, 2)) @ [1, 1j]
    fits = [ComplexNormal.fit(x, central=True) for x in samples]
    spread = np.std([fit.covariance for fit in fits], axis=0)
    stated = np.mean([fit.standard_errors["covariance"] ** 2 for fit in fits], axis=0) ** 0.5
    assert_allclose(stated, spread, rtol=0.1)
