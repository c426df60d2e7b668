"""Maximum likelihood: recovery from exact moments, optimality, standard errors and refusals."""

import pickle

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.spatial.transform import Rotation

from symgeo import SymgeoError, special
from symgeo.distributions import (
    Bingham,
    ComplexBingham,
    ComplexNormal,
    ComplexWatson,
    Kent,
    MatrixFisher,
    Watson,
)
from tests.distributions.test_distributions import LAWS, exponent, frame, turned

each_concentration = pytest.mark.parametrize("k", [1e-3, 0.5, 7, 300, 1e5, 1e8])
each_field = pytest.mark.parametrize("field", ["real", "complex"])
MP = mpmath.MPContext()
MP.dps = 60


def assert_recovered(found, truth, k):
    assert abs(found - truth).max() <= max(1e-9, 1e-15 * k) * abs(truth).max()


@each_concentration
@each_field
@pytest.mark.parametrize("p", [2, 3, 4, 9, 60])
def test_bingham_from_exact_moments(p, field, k):
    kind, stem = (Bingham, "bingham") if field == "real" else (ComplexBingham, "complex_bingham")
    values = -k * np.linspace(1, 0, p) ** 2 * max(1, p / 10)
    fitted = kind.fit(frame(p, field).T, getattr(special, f"{stem}_moments")(values))
    assert_recovered(fitted.eigenvalues, values, k)
    assert_recovered(fitted.A, turned(values, field), k)


@each_concentration
@each_field
@pytest.mark.parametrize(("p", "sign"), [(2, 1), (3, 1), (3, -1), (8, -1), (50, 1), (50, -1)])
def test_watson_from_exact_moments(p, sign, field, k):
    kind, stem = (Watson, "watson") if field == "real" else (ComplexWatson, "complex_watson")
    along = MP.mpf(getattr(special, f"{stem}_moments")(p, sign * k, dps=25))
    axes = frame(p, field).T
    fitted = kind.fit(axes, [float(along)] + [float(1 - along) / (p - 1)] * (p - 1))
    assert_recovered(fitted.concentration, np.array(sign * k), k)
    assert_recovered(
        np.outer(fitted.axis, fitted.axis.conj()), np.outer(axes[0], axes[0].conj()), k
    )


@each_concentration
@pytest.mark.parametrize("last", [0.3, -0.3])
def test_matrix_fisher_from_exact_moments(last, k):
    signs = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    s, (u, v) = k * np.array([1, 0.6, last]), Rotation.random(2, 0).as_matrix()
    weights = (1 + signs @ (MP.one * special.matrix_fisher_so3_moments(s, dps=30))) / 4
    fitted = MatrixFisher.fit(u * signs[:, None] @ v, weights.astype(float))
    assert_recovered(fitted.F, u * s @ v, k)
    assert_recovered(fitted.singular_values, s, k)
    assert_allclose(fitted.mode, u @ v, 0, 1e-9)


def kent_design(kappa, beta):
    """Return eight points and weights that have the mean and the scatter of Kent's distribution."""
    m = MP.one * special.fisher_bingham_moments([0, beta, -beta], [kappa, 0, 0], dps=50)
    variance, share = m[0] - m[3] ** 2, m[1] / (m[1] + m[2])
    high = m[3] + min(MP.sqrt(variance), (1 - m[3]) / 2)
    low = m[3] - variance / (high - m[3])
    points = [
        [c, s * MP.sqrt((1 - c * c) * share), t * MP.sqrt((1 - c * c) * (1 - share))]
        for c in (high, low)
        for s in (1, -1)
        for t in (1, -1)
    ]
    return np.array(points), np.repeat([m[3] - low, high - m[3]], 4)


@each_concentration
@pytest.mark.parametrize("ratio", [0, 0.3, 0.5, 2])
def test_kent_from_exact_moments(ratio, k):
    points, weights = kent_design(k, ratio * k)
    fitted = Kent.fit(points.astype(float) @ frame(3).T, weights.astype(float))
    truth = np.vstack([turned([0, ratio * k, -ratio * k]), k * frame(3)[:, 0]])
    assert_recovered(np.vstack([fitted.A, fitted.b]), truth, k)
    assert_recovered([fitted.concentration, fitted.ovalness], np.array([k, ratio * k]), k)


def test_fits_to_many_digits():
    def assert_digits(found, truth):
        assert isinstance(found, mpmath.mpf)
        assert abs(MP.mpf(truth) - found) < 1e-30 * abs(MP.mpf(truth))

    axes = np.array([[MP.mpc(0, "0.6"), "0.8", 0], ["0.8", MP.mpc(0, "0.6"), 0], [0, 0, 1]], object)
    weights = special.complex_bingham_moments(["-1000000.1", "-0.3", 0], dps=45)
    assert_digits(ComplexBingham.fit(axes, weights, dps=30).eigenvalues[0], "-1000000.1")
    weights = special.complex_bingham_moments(["7.7", 0, 0], dps=45)
    fitted = pickle.loads(pickle.dumps(ComplexWatson.fit(axes, weights, dps=30)))
    assert_digits(fitted.concentration, "7.7")
    assert_digits(fitted.mode[0].imag, "0.6")
    fitted = Kent.fit(*kent_design("10.1", MP.mpf("2.2")), dps=30)
    assert_digits(fitted.ovalness, "2.2")
    assert_digits(fitted.mode[0], 1)
    assert_digits(ComplexNormal.fit([["0.1"], ["0.4"]], dps=30).covariance[0, 0].real, "0.0225")
    assert abs(Bingham.fit(np.eye(3), dps=30).A).max() < 1e-45


@pytest.mark.parametrize("name", ["bingham", "complex-bipolar", "matrix-fisher", "kent"])
def test_precise_fits_agree_with_float64_on_rounded_data(name):
    law = LAWS[name](4)
    x = law.rvs(9, rng=2).round(3)
    rough, precise = law.fit(x), law.fit(x, dps=18)
    assert_allclose(precise.logpdf(x), rough.logpdf(x), 1e-10)
    assert_allclose(precise.entropy(), rough.entropy(), 1e-10)
    for key, error in rough.standard_errors.items():
        assert_allclose(precise.standard_errors[key], error, 1e-8)


@pytest.mark.parametrize("name", ["bingham", "complex-bingham", "matrix-fisher"])
def test_a_full_family_reproduces_the_weighted_moments(name):
    law = LAWS[name](5)
    x, w = law.rvs(12, rng=0), np.arange(12)
    fitted = law.fit(x, w)
    if name == "matrix-fisher":
        assert_allclose(fitted.mean, np.average(x, 0, w), 0, 1e-13)
    else:
        assert_allclose(fitted.second_moment, x.T * w @ x.conj() / w.sum(), 0, 1e-13)
    assert_allclose(fitted.log_likelihood, w @ fitted.logpdf(x))
    for key, error in law.fit(x.repeat(w, axis=0)).standard_errors.items():
        assert_allclose(fitted.standard_errors[key], error, 1e-9)
    assert_allclose(law.fit(x, w * 1e-150).logpdf(x), fitted.logpdf(x), 1e-11)


@pytest.mark.parametrize("seed", range(12))
def test_watson_takes_the_likelier_case(seed):
    x = Bingham(turned([-4, -1.5, 0])).rvs(30, rng=seed)
    cases = [Watson.fit(x, kind=kind) for kind in ("girdle", "bipolar")]
    assert cases[0].concentration < 0 < cases[1].concentration
    assert_allclose(Watson.fit(x).log_likelihood, max(case.logpdf(x).sum() for case in cases))


@pytest.mark.parametrize("seed", range(5))
def test_no_search_finds_a_likelier_kent_distribution(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(1 + seed % 3, 3)).repeat(5, axis=0)[1:]
    x += 0.4 * rng.normal(size=x.shape)
    x /= np.linalg.norm(x, axis=1, keepdims=True)

    def loss(theta):
        kappa, beta = theta[3:]
        y = Rotation.from_rotvec(theta[:3]).apply(x)
        constant = special.log_fisher_bingham([0, beta, -beta], [kappa, 0, 0])
        return constant - (kappa * y[:, 0] + beta * (y[:, 1] ** 2 - y[:, 2] ** 2)).mean()

    best = min(optimize.minimize(loss, rng.normal(size=5), tol=1e-4).fun for _ in range(2))
    fitted = Kent.fit(x)
    assert_allclose(fitted.log_likelihood, (exponent(fitted, x) - fitted.log_constant()).sum())
    assert -fitted.log_likelihood / len(x) < best + 1e-10


def test_kent_in_more_dimensions():
    law = Kent(turned([0, 9, -2, 1, -8]), 40 * frame(5)[:, 0])
    fitted = law.fit(law.rvs(20_000, rng=0))
    assert (
        abs(fitted.eigenvalues - law.eigenvalues)
        <= 4 * fitted.standard_errors["eigenvalues"] + 1e-12
    ).all()
    assert abs(fitted.concentration - 40) < 4 * fitted.standard_errors["concentration"]


def deviation(key, found, truth):
    """Return the error that a standard error describes: an angle, or a difference."""
    if key == "mode" and truth.ndim == 2:
        return Rotation.from_matrix(found @ truth.T).magnitude()
    if key in ("axis", "axes", "mode"):
        return np.arccos(np.minimum(1, abs((found.conj() * truth).sum(axis=0))))
    return abs(found - truth)


@pytest.mark.parametrize(
    "name",
    ["bingham", "complex-bingham", "bipolar", "complex-girdle", "matrix-fisher", "kent", "normal"],
)
def test_standard_errors_match_the_spread_of_estimates(name):
    law = LAWS[name](8) if name in LAWS else ComplexNormal([1, 1j], turned([1, 3], "complex"))
    repeats = 40 if name == "kent" else 300
    fits = [law.fit(x) for x in law.rvs((repeats, 1000), rng=0)]
    for key in fits[0].standard_errors:
        errors = np.array([deviation(key, getattr(fit, key), getattr(law, key)) for fit in fits])
        claimed = np.mean([fit.standard_errors[key] for fit in fits[:10]], axis=0)
        assert_allclose(np.sqrt((errors**2).mean(axis=0)), claimed, 3 / np.sqrt(repeats), 1e-12)


@pytest.mark.parametrize("scale", [1e-150, 1, 1e150])
def test_the_complex_normal(scale):
    z, w = ComplexNormal([1, 1j], turned([1, 3], "complex")).rvs(9, rng=0), np.arange(9)
    fitted = ComplexNormal.fit(scale * z, w)
    assert_allclose(fitted.mean / scale, np.average(z, 0, w))
    assert_allclose(fitted.covariance / scale**2, np.cov(z.T, fweights=w, bias=True), 0, 1e-13)
    assert_allclose(fitted.log_likelihood, w @ fitted.logpdf(scale * z))
    assert_allclose(
        fitted.model_standard_errors["covariance"].diagonal(), fitted.covariance.diagonal().real / 6
    )
    central = ComplexNormal.fit(scale * z[:2], central=True)
    assert_allclose(central.covariance / scale**2, z[:2].T @ z[:2].conj() / 2)


def test_uniform_data_and_few_points():
    uniform = Watson.fit(frame(4))
    assert uniform.concentration == 0
    assert uniform.standard_errors["axis"] == np.inf
    with pytest.raises(SymgeoError, match="not unique"):
        _ = Bingham.fit(frame(4)).mode
    z = ComplexWatson(frame(20, "complex")[0], 1e4).rvs(5, rng=0)
    assert 8e3 < ComplexWatson.fit(z, kind="bipolar").concentration < 2e4


EYE, PHASES = np.eye(3), np.exp(1j * np.arange(9))[:, None]
ROOTS = np.exp(2j * np.pi * np.arange(7) / 7)
BAD = {
    "Bingham.fit(EYE[:2])": "too few points: 2",
    "Bingham.fit(EYE, [1, 1, 0])": "too few points: 2",
    "Bingham.fit(np.empty((0, 3)))": "no points",
    "Bingham.fit([frame(3)[0]] * 5000)": "all equal",
    "Bingham.fit(frame(3)[[0, 1, 0, 1]], dps=20)": "span only 2",
    "ComplexBingham.fit(PHASES * frame(3, 'complex')[0])": "all equal",
    "ComplexWatson.fit(PHASES * frame(3, 'complex')[0], kind='bipolar')": "all equal",
    "Watson.fit(EYE[:2])": 'too few points.*kind="bipolar"',
    "Watson.fit(np.eye(4), [2, 2, 1, 1])": "not unique",
    "Watson.fit(EYE, kind='ring')": "kind must be",
    "Kent.fit(EYE[[0, 1, 0, 1]])": "span only 1",
    "Kent.fit(EYE[[0, 0, 0]])": "all equal",
    "Kent.fit(np.c_[ROOTS.real, ROOTS.imag, 0 * ROOTS.real])": "not unique",
    "Kent.fit(np.eye(2))": "3 to 30 columns",
    "MatrixFisher.fit([EYE] * 9)": "all equal",
    "MatrixFisher.fit(Rotation.random(3, 0).as_matrix())": "too few points: 3",
    "MatrixFisher.fit([EYE, 2 * EYE])": "not a rotation.*index 1",
    "ComplexNormal.fit(EYE)": "too few points",
    "ComplexNormal.fit([[0.1 + 0.3j]] * 7)": "all equal",
    "Bingham.fit(EYE[0])": r"shape \(n, p\)",
    "Bingham.fit(2 * EYE)": "not a unit vector",
    "Bingham.fit(1j * EYE)": "real numbers",
    "Bingham.fit(EYE * np.nan)": "NaN",
    "Bingham.fit(EYE, [1, -1, 1])": "weights must not be negative.*index 1",
    "Bingham.fit(EYE, [1, np.nan, 1])": "weights must be real and finite",
    "Bingham.fit(EYE, [0, 0, 0])": "all be zero",
    "Bingham.fit(EYE, [1, 1])": "one for each point",
    "Bingham.fit(EYE, dps=1000)": "dps must be",
}


@pytest.mark.parametrize("call", BAD)
def test_bad_samples(call):
    with pytest.raises(SymgeoError, match=BAD[call]):
        eval(call)
