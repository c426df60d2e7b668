"""Densities, moments, modes and samplers."""

import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.transform import Rotation

from symgeo import LimitExceeded, SymgeoError, distributions, special
from symgeo.distributions import (
    Bingham,
    ComplexBingham,
    ComplexNormal,
    ComplexWatson,
    FisherBingham,
    Kent,
    MatrixFisher,
    Watson,
)


def frame(p, field="real", seed=0):
    """Return an orthogonal matrix, or a unitary one with no real column."""
    return (stats.ortho_group if field == "real" else stats.unitary_group).rvs(p, random_state=seed)


def turned(values, field="real"):
    axes = frame(len(values), field)
    return axes * values @ axes.conj().T


def fisher_bingham(values, linear, kind=FisherBingham):
    return kind(turned(values), frame(len(values)) @ linear)


LAWS = {
    "bingham": lambda k: Bingham(turned(k * np.array([1, 0.2, -0.5]))),
    "bingham-tied": lambda k: Bingham(turned(-k * (np.arange(25) // 3))),
    "complex-bingham": lambda k: ComplexBingham(turned(-k * np.array([1, 0.3, 0]), "complex")),
    "bipolar": lambda k: Watson(frame(3)[0], k),
    "girdle": lambda k: Watson(frame(40)[0], -k),
    "complex-bipolar": lambda k: ComplexWatson(frame(6, "complex")[0], k),
    "complex-girdle": lambda k: ComplexWatson(frame(3, "complex")[0], -k),
    "matrix-fisher": lambda k: MatrixFisher(k * frame(3) * [1, 0.5, 0.2] @ frame(3, seed=1)),
    "kent": lambda k: fisher_bingham([0, 0.3 * k, -0.3 * k], [k, 0, 0], Kent),
    "kent-critical": lambda k: fisher_bingham([0, k / 2, -k / 2], [k, 0, 0], Kent),
    "kent-bimodal": lambda k: fisher_bingham([0, k, -k], [k, 0, 0], Kent),
    "small-circle": lambda k: fisher_bingham([0, 0, -k], [0, 1, k]),
    "fisher-bingham": lambda k: fisher_bingham(-k * np.arange(12), k * np.cos(np.arange(12))),
}
CONCENTRATIONS = [0, 2, 60, 1e4, 1e8]
each_law = pytest.mark.parametrize("name", LAWS)


def as_real(law, x):
    """Return A, b and the points, for the same distribution on a real sphere."""
    if isinstance(law, MatrixFisher):
        return law.to_bingham().A, np.zeros(4), Rotation.from_matrix(x).as_quat()[:, [3, 0, 1, 2]]
    if isinstance(law, FisherBingham):
        return law.A, law.b, x
    law = law.to_complex_bingham() if isinstance(law, ComplexWatson) else law
    A = law.A if isinstance(law, Bingham) else law.to_bingham().A
    return A, np.zeros(len(A)), np.ascontiguousarray(x).view(float)


def marginal_probabilities(values, linear, i, edges):
    """Integrate the density of arcsin(abs(xᵢ)) over bins, by the other coordinates' constant."""
    nodes, weights = np.polynomial.legendre.leggauss(6)
    half = np.diff(edges)[:, None] / 2
    angle = edges[:-1, None] + half * (1 + nodes)
    y, r = np.sin(angle), np.cos(angle)[..., None]
    rest = special.log_fisher_bingham(r * r * np.delete(values, i), r * np.delete(linear, i))
    own = values[i] * y * y + np.logaddexp(linear[i] * y, -linear[i] * y)
    density = np.exp(rest + own - special.log_fisher_bingham(values, linear))
    return (density * r[..., 0] ** (len(values) - 2) * half) @ weights


@each_law
@pytest.mark.parametrize("k", CONCENTRATIONS)
def test_draws_fit_their_marginals_and_moments(name, k):
    law, n = LAWS[name](k), 20_000
    x = law.rvs(n, rng=1)
    A, b, real = as_real(law, x)
    assert_allclose(np.linalg.norm(real, axis=1), 1, 1e-14)
    values, axes = np.linalg.eigh(A)
    for i in (0, len(A) // 2, len(A) - 1):
        angles = np.arcsin(np.minimum(1, abs(real @ axes[:, i])))
        edges = np.quantile(angles[:2000], np.linspace(0.01, 0.99, 16))
        inner, counts = (
            marginal_probabilities(values, b @ axes, i, edges),
            np.histogram(angles[2000:], edges)[0],
        )
        observed, expected = (
            np.append(counts, n - 2000 - counts.sum()),
            np.append(inner, 1 - inner.sum()),
        )
        assert stats.chisquare(observed, (n - 2000) * expected).pvalue > 1e-4

    def assert_mean(sample, truth):
        assert (abs(sample.mean(0) - truth) <= 5 * sample.std(0) / n**0.5 + 1e-13).all()

    assert_mean(-law.logpdf(x), law.entropy())
    assert_mean(x, getattr(law, "mean", 0))
    if x.ndim == 2:
        assert_mean(x[:, :4, None] * x[:, None, :4].conj(), law.second_moment[:4, :4])
    if np.iscomplexobj(x):
        assert_mean(x * x[:, :1], 0)


@each_law
def test_samplers_stay_efficient(name):
    for k in [0, *10.0 ** np.arange(-1, 9)]:
        law = LAWS[name](k)
        law = law.to_bingham() if isinstance(law, MatrixFisher) else law
        rate = law._sampler._accepted(2000, np.random.default_rng(0)).shape[1] / 2000
        assert rate > (0.25 if isinstance(law, FisherBingham) else 0.5) / np.sqrt(law.dim)


def exponent(law, x):
    if isinstance(law, MatrixFisher):
        return (law.F * x).sum(axis=(1, 2))
    if hasattr(law, "axis"):
        return law.concentration * abs(x @ law.axis.conj()) ** 2
    return np.einsum("ni,ij,nj->n", x.conj(), law.A, x).real + x.real @ getattr(
        law, "b", 0 * x[0].real
    )


@each_law
@pytest.mark.parametrize("k", [3, 1e5])
def test_the_density_is_the_exponent_less_the_constant(name, k):
    law = LAWS[name](k)
    x = np.concatenate([law.rvs(5, rng=0), LAWS[name](0).rvs(5, rng=0)])
    assert_allclose(law.logpdf(x), exponent(law, x) - law.log_constant(), 0, 1e-13 * max(k, 10))
    assert_allclose(law.pdf(x[0]), np.exp(law.logpdf(x[0])))
    if law.dim < 7:
        assert abs(law.log_constant(dps=20) - law.log_constant()) < 1e-13 * k


def test_the_matrix_fisher_density_has_mean_one_over_haar_measure():
    density = LAWS["matrix-fisher"](1).pdf(Rotation.random(50_000, 0).as_matrix())
    assert abs(density.mean() - 1) < 4 * density.std() / 50_000**0.5


@pytest.mark.parametrize("k", [1e8, 1e15])
def test_densities_keep_their_digits_at_high_concentration(k):
    x = [np.sqrt(1 - 2 / k), np.sqrt(2 / k), 0]
    assert_allclose(Watson([1, 0, 0], k).logpdf(x), np.log(k / (2 * np.pi)) - 2 - 0.5 / k, 1e-13)
    fisher = FisherBingham(np.zeros((3, 3)), [k, 0, 0])
    assert_allclose(fisher.logpdf(x), np.log(k / (2 * np.pi)) - 1 - 0.5 / k, 1e-13)
    assert_allclose(fisher.entropy(), 1 - np.log(k / (2 * np.pi)), 1e-13)


@pytest.mark.parametrize("k", [1e-150, 1e150])
@pytest.mark.parametrize("name", ["bingham", "complex-girdle", "bipolar", "matrix-fisher"])
def test_extreme_scales(name, k):
    law = LAWS[name](k)
    x = law.rvs(50, rng=0)
    assert np.isfinite([law.entropy(), law.log_constant(), *law.logpdf(x)]).all()
    if k > 1 and name != "complex-girdle":
        assert_allclose(abs(x), np.broadcast_to(abs(law.mode), x.shape), 0, 1e-14)


@pytest.mark.parametrize(
    "name",
    [
        "bingham",
        "complex-bingham",
        "complex-bipolar",
        "matrix-fisher",
        "kent",
        "kent-critical",
        "small-circle",
        "fisher-bingham",
    ],
)
def test_no_draw_beats_the_mode(name):
    law = LAWS[name](300)
    assert law.logpdf(law.rvs(5000, rng=0)).max() < law.logpdf(law.mode)


def test_axes_and_eigenvalues_follow_the_conventions():
    law = ComplexBingham(turned([5, -1, 2], "complex"))
    assert_allclose(law.eigenvalues, [-6, -3, 0])
    for axis in (law.mode, ComplexWatson(-1j * law.mode, 1).axis):
        assert axis[abs(axis).argmax()] == abs(axis).max()
        assert_allclose(abs(axis.conj() @ frame(3, "complex")[:, 0]), 1)
    assert_allclose(Watson([0.6, 0.8], -1).mode, [0.8, -0.6])
    assert_allclose(FisherBingham(np.diag([0, 1e150]), [1, -2]).mode, [0, -1], 0, 1e-15)


def test_the_complex_normal_and_its_conversions():
    covariance, mean = turned([0.5, 1, 4], "complex"), np.array([1, 2j, -1 + 1j])
    law = ComplexNormal(mean, covariance)
    z = law.rvs(20_000, rng=0)
    assert_allclose(law.logpdf(z[:9]), law.to_real().logpdf(np.hstack([z.real, z.imag])[:9]))
    assert_allclose(law.entropy(), law.to_real().entropy())
    assert_allclose(z.T @ z.conj() / len(z), law.second_moment, 0, 0.12)
    distances = np.einsum("ni,ij,nj->n", (z - mean).conj(), np.linalg.inv(covariance), z - mean)
    assert stats.kstest(distances.real, stats.gamma(3).cdf).pvalue > 1e-3

    central = ComplexNormal(0 * mean, covariance)
    bingham = central.to_complex_bingham()
    z = bingham.rvs(9, rng=0)
    for normal in (central, bingham.to_complex_normal(0.3)):
        assert np.ptp(normal.logpdf(z) - bingham.logpdf(z)) < 1e-13
    interleaved = np.stack([z.real, z.imag], axis=-1).reshape(9, 6)
    assert_allclose(bingham.to_bingham().logpdf(interleaved), bingham.logpdf(z))
    assert_allclose(float(bingham.to_bingham().log_constant(dps=20)), bingham.log_constant())


def test_constants_read_exact_parameters():
    with mpmath.workdps(60):
        third, pi = mpmath.mpf(1) / 3, mpmath.pi
        truths = {
            Bingham([[0, "1/3"], ["1/3", 0]]): 2 * pi * mpmath.besseli(0, third),
            ComplexBingham(np.eye(300, dtype=int)): 2 * mpmath.e * pi**300 / mpmath.factorial(299),
            ComplexWatson([1, 0], Fraction(1, 3)): 2 * pi**2 * mpmath.expm1(third) / third,
            FisherBingham([[0, 0], [0, 0]], ["1/5", "4/15"]): 2 * pi * mpmath.besseli(0, third),
            MatrixFisher([[0, "1/3", 0], [0] * 3, [0] * 3]): mpmath.sinh(third) / third,
            ComplexNormal([0, 0], [[1, "1/3"], ["1/3", 1]]): pi**2 * (1 - third**2),
        }
    found = [law.log_constant(dps=50) for law in truths]
    with mpmath.workdps(60):
        assert all(
            abs(a / mpmath.log(b) - 1) < 1e-50 for a, b in zip(found, truths.values(), strict=True)
        )


@each_law
def test_shapes_seeds_rounding_and_pickling(name):
    law = LAWS[name](2)
    point = law.rvs(rng=3)
    assert law.rvs((2, 3), rng=0).shape == (2, 3, *point.shape)
    assert law.logpdf(law.rvs(0)).shape == (0,)
    assert (pickle.loads(pickle.dumps(law)).rvs(rng=np.random.default_rng(3)) == point).all()
    assert abs(law.logpdf(point.round(3)) - law.logpdf(point.tolist())) < 0.1
    assert repr(law).startswith(f"{type(law).__name__}([")
    assert law.standard_errors is None


def test_a_distribution_does_not_share_its_arguments():
    A = np.diag([1.0, 0])
    law = Bingham(A)
    A[0, 0] = 5
    assert law.A[0, 0] == 1
    assert_allclose(float(law.log_constant(dps=20)), special.log_bingham([1, 0]))


BAD = {
    "Bingham([[0, 1], [0, 0]])": "A is not symmetric",
    "Bingham([[0, 1j], [-1j, 0]])": "real numbers",
    "Bingham([1, 2])": "square matrix",
    "Bingham([[np.nan]])": "NaN",
    "ComplexBingham([[0, 1j], [1j, 0]])": "A is not Hermitian",
    "Bingham(np.eye(2)).logpdf([[1, 0], [1, 1]])": "x is not a unit vector.*index 1",
    "Bingham(np.eye(2)).logpdf([1e200, 0])": "x is not a unit vector",
    "Bingham(np.eye(2)).logpdf([1, 0, 0])": "shape",
    "Bingham(np.eye(2)).rvs(-1)": "size",
    "Bingham(np.eye(2)).rvs(10**10)": "limit",
    "Bingham(np.eye(2)).rvs(rng='seed')": "rng",
    "Bingham(np.ones((200, 200))).log_constant(dps=20)": "limit",
    "Bingham(turned([1, 1, 0])).mode": "not unique",
    "Watson([1, 1], 1)": "axis is not a unit vector",
    "Watson([1, 0], [1, 2])": "concentration must be a number",
    "Watson([1, 0, 0], -1).mode": "not unique",
    "Watson(np.eye(300)[0], 1e8).pdf(np.eye(300)[0])": "use logpdf",
    "FisherBingham(np.eye(2), [1, 2, 3])": "shapes",
    "FisherBingham(np.eye(2), [1e19, 0])": "limit",
    "LAWS['kent-bimodal'](9).mode": "not unique",
    "MatrixFisher(np.eye(2))": r"\(3, 3\)",
    "MatrixFisher(np.diag([2, 1, -1])).mode": "not unique",
    "MatrixFisher(np.eye(3)).logpdf(-np.eye(3))": "not a rotation",
    "ComplexNormal([0, 0], [[1, 2], [2, 1]])": "positive definite",
    "ComplexNormal([1], [[1]]).to_complex_bingham()": "mean must be 0",
}


@pytest.mark.parametrize("call", BAD)
def test_bad_input(call):
    with pytest.raises(SymgeoError, match=BAD[call]):
        eval(call, vars(distributions) | globals())


@pytest.mark.parametrize(
    ("call", "kind", "argument", "index"),
    [
        ("Bingham([[0, 1], [0, 0]])", SymgeoError, "A", None),
        ("Bingham(np.eye(2)).logpdf([[1, 0], [1, 1]])", SymgeoError, "x", 1),
        ("Bingham.fit(np.eye(3)[:2])", SymgeoError, "x", None),
        ("Bingham.fit(np.eye(3), [1, 1])", SymgeoError, "weights", None),
        ("ComplexNormal([0], [[1e-300]]).logpdf([[0], [1], [1e100]])", SymgeoError, "x", 2),
        ("FisherBingham(np.eye(2), [1e19, 0])", LimitExceeded, "b", None),
        ("Watson.fit(np.eye(3), kind='ring')", SymgeoError, "kind", None),
        ("special.log_bingham([0, 1e301])", LimitExceeded, "eigenvalues", 1),
        ("special.log_bingham([0] * 10**4, dps=2000)", LimitExceeded, "dps", None),
        ("special.log_watson([3, 2.5], 1)", SymgeoError, "dim", 1),
    ],
)
def test_errors_say_what_is_at_fault(call, kind, argument, index):
    with pytest.raises(SymgeoError) as caught:
        eval(call, vars(distributions) | globals())
    error = caught.value
    assert (type(error), error.argument, error.index) == (kind, argument, index)
