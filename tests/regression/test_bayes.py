"""`bayes_regress`, against sums over a grid of Euler angles and against simulation."""

import pickle

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy import special, stats
from scipy.spatial.transform import Rotation

import symgeo as sg
from symgeo.distributions import MatrixFisher
from symgeo.regression import MapFamily, bayes_regress, regress
from tests.regression.samples import TRUTH, angles, derivatives, directions, turned, unit

SO3 = sg.SO(3)
X, Y = directions(4, 0.4)
PRIOR = MatrixFisher([[1, 0.5, 0], [0, 2, 0], [1, 0, -1]])
DESIGN = unit(np.array([[1, 0.2, 0], [1, -0.2, 0.1], [0.3, 1, 0.4]]))
SHARES = np.array([5, 2, 1])


def haar(count=26):
    """Return rotations and their weights in a product rule."""
    cosines, weights = special.roots_legendre(count)
    turns = np.arange(count + 6) * 2 * np.pi / (count + 6)
    grid = np.stack(np.meshgrid(turns, np.arccos(cosines), turns, indexing="ij"), axis=-1)
    masses = np.broadcast_to(weights[:, None], grid.shape[:3]).ravel()
    return Rotation.from_euler("ZXZ", grid.reshape(-1, 3)).as_matrix(), masses


GRID, MASSES = haar()


def posterior(log_density):
    weights = MASSES * np.exp(log_density)
    return weights / weights.sum()


LIKELIHOOD = 2 * np.einsum("ki,nij,kj->n", Y, GRID, X)
WEIGHTS = posterior(LIKELIHOOD + np.sum(PRIOR.F * GRID, axis=(1, 2)))


def is_stationary(risk, matrix, tolerance):
    gradient, hessian = derivatives(lambda v: risk(turned(v, matrix)), 3)
    return (
        np.linalg.norm(np.linalg.solve(hessian, gradient)) < tolerance
        and np.linalg.eigvalsh(hessian)[0] > 0
    )


def test_the_exact_posterior():
    fit = pickle.loads(pickle.dumps(bayes_regress(X, Y, SO3, 2, PRIOR)))
    assert_allclose(fit.posterior.F, PRIOR.F + 2 * Y.T @ X, atol=1e-14)
    assert_allclose(fit.mean, np.tensordot(WEIGHTS, GRID, 1), atol=1e-12)
    assert_allclose(fit.matrix, SO3.project(fit.mean), atol=1e-14)
    errors = Rotation.from_matrix(GRID @ fit.matrix.T).as_rotvec()
    assert_allclose(fit.covariance, (errors.T * WEIGHTS) @ errors, atol=1e-6)
    assert fit.error == 0
    for loss in ("chordal", "geodesic"):
        flat = bayes_regress(X, Y, SO3, 2, loss=loss)
        assert_allclose(flat.matrix, Rotation.align_vectors(Y, X)[0].as_matrix(), atol=1e-12)


@pytest.mark.parametrize("concentration", [0.1, 2, 100])
def test_credible_regions_have_their_probability(concentration):
    fit = bayes_regress(X, Y, SO3, concentration)
    draws = fit.posterior.rvs(40_000, rng=0)
    for level in (0.3, 0.95):
        assert (
            abs(fit.region(level).contains(draws).mean() - level)
            < 3.5 * (level * (1 - level) / 4e4) ** 0.5
        )


@pytest.mark.parametrize("concentration", [1e12, 1e250])
def test_a_sharp_posterior_is_normal(concentration):
    fit = bayes_regress(X, X, SO3, concentration)
    assert_allclose(
        concentration * fit.covariance, np.linalg.inv(4 * np.eye(3) - X.T @ X), rtol=1e-9
    )
    assert_allclose(fit.region().radius ** 2, stats.chi2(3).ppf(0.95), rtol=1e-8)


def test_credible_regions_cover_in_simulation():
    rng, kappas = np.random.default_rng(0), np.array([3, 10, 30, 5.0])
    truths = Rotation.random(600, rng=rng).as_matrix()
    draws = [
        stats.vonmises_fisher(x, k).rvs(600, random_state=rng)
        for x, k in zip(X, kappas, strict=True)
    ]
    fit = bayes_regress(X, np.stack(draws, axis=1) @ truths.mT, SO3, kappas)
    assert abs(fit.region().contains(truths).mean() - 0.95) < 3 * (0.95 * 0.05 / 600) ** 0.5
    assert fit.posterior.shape == (600,)


@pytest.mark.parametrize(("loss", "tolerance"), [("chordal", 1e-9), ("geodesic", 1e-5)])
def test_a_design_measure_moves_the_estimate(loss, tolerance):
    fit = bayes_regress(X, Y, SO3, 2, PRIOR, loss, design=DESIGN, design_weights=SHARES)
    images = DESIGN @ GRID.mT

    def risk(matrix):
        fitted = DESIGN @ matrix.T
        losses = (
            angles(images, fitted) ** 2
            if loss == "geodesic"
            else np.sum((images - fitted) ** 2, -1)
        )
        return WEIGHTS @ losses @ SHARES

    assert is_stationary(risk, fit.matrix, tolerance)
    assert abs(fit.matrix - fit.posterior.mode).max() > 1e-3


def tilted(matrices):
    return (1.2 + matrices[..., 0, 1]) ** 3


def test_another_prior_and_another_loss():
    weights = posterior(LIKELIHOOD + np.log(tilted(GRID)))

    def loss(estimate, truth):
        return np.sum((estimate - truth) ** 4 + estimate * truth**2, axis=(-2, -1))

    fit = bayes_regress(X, Y, SO3, 2, tilted, loss)
    assert_allclose(fit.mean, np.tensordot(weights, GRID, 1), atol=1e-10)
    assert is_stationary(lambda matrix: weights @ loss(matrix, GRID), fit.matrix, 1e-8)
    assert fit.error < 1e-8
    assert fit.posterior is None
    assert abs(weights @ fit.region(0.8).contains(GRID) - 0.8) < 0.01


def test_the_intrinsic_loss_with_another_prior():
    # The mean squared angle over the sphere depends only on the angle between the rotations.
    nodes, shares = special.roots_legendre(12)
    weights = posterior(LIKELIHOOD + np.log(tilted(GRID)))

    def risk(matrix):
        sines = np.sqrt((3 - np.sum(matrix * GRID, axis=(1, 2))) / 4)
        return weights @ np.arcsin(np.outer(sines, np.sqrt(1 - nodes**2))) ** 2 @ shares

    fit = bayes_regress(X, Y, SO3, 2, tilted, "geodesic")
    assert fit.error < 1e-4
    assert is_stationary(risk, fit.matrix, 2e-5)
    assert not is_stationary(risk, SO3.project(fit.mean), 1e-3)


def test_a_loss_between_images_is_integrated_over_the_design():
    def squares(y, fitted):
        return np.sum((y - fitted) ** 2, axis=-1)

    named, own = (bayes_regress(X, Y, SO3, 20, loss=f, design=DESIGN) for f in ("chordal", squares))
    assert_allclose(own.matrix, named.matrix, atol=1e-9)


def test_priors_in_sympy():
    v = np.array([[0, 1, 0], [0, 0, 0], [0, 0, 2]])
    linear = bayes_regress(X, Y, SO3, 2, sg.LinearPrior(v, 0.25))
    weights = posterior(LIKELIHOOD + np.log1p(np.sum(v * GRID, axis=(1, 2)) / 4))
    assert_allclose(linear.mean, np.tensordot(weights, GRID, 1), atol=1e-10)
    # The density itself would overflow.
    sharp = sg.Prior(5 * sympy.exp(400 * SO3.variables.trace()))
    exact = bayes_regress(X, Y, SO3, 2, MatrixFisher(400 * np.eye(3)))
    agrees(bayes_regress(X, Y, SO3, 2, sharp, samples=2**15), exact.mean, 0.002)


def test_a_loss_of_single_matrices():
    fit = bayes_regress(X, Y, SO3, 30, loss=lambda a, b: 3 - np.trace(a.T @ b))
    assert_allclose(fit.matrix, fit.posterior.mode, atol=1e-8)


def agrees(fit, mean, largest):
    assert np.linalg.norm(fit.mean - mean) < fit.error < 4 * largest


def test_another_likelihood_and_a_rough_prior_are_sampled():
    def likelihood(y, fitted):
        return -np.log1p(4 * np.sum((y - fitted) ** 2, axis=-1))

    weights = posterior(2 * likelihood(Y, X @ GRID.mT).sum(axis=1))
    agrees(bayes_regress(X, Y, SO3, 2, likelihood=likelihood), np.tensordot(weights, GRID, 1), 0.01)
    draws = bayes_regress(X, Y, SO3, 2).posterior.rvs(400_000, rng=0)
    fit = bayes_regress(X, Y, SO3, 2, lambda matrices: matrices[..., 0, 0] > 0.3)
    agrees(fit, draws[draws[:, 0, 0] > 0.3].mean(axis=0), 0.01)


def test_both_components_of_the_orthogonal_group():
    both, masses = np.concatenate([GRID, -GRID]), np.tile(MASSES, 2)
    weights = masses * np.exp(np.concatenate([LIKELIHOOD, -LIKELIHOOD]))
    agrees(bayes_regress(X, Y, sg.O(3), 2), np.tensordot(weights / weights.sum(), both, 1), 0.04)


def test_a_two_sided_orbit_and_a_complex_group():
    turns = np.arange(80) * 2 * np.pi / 80
    plane = Rotation.from_euler("z", turns[:, None]).as_matrix()[:, :2, :2]
    grid = np.concatenate([plane[:, None] @ np.diag([2, s]) @ plane for s in (1, -1)]).reshape(
        -1, 2, 2
    )
    x, y = X[:, :2], 2 * Y[:, :2]
    weights = np.exp(-3 / 2 * np.sum((x @ grid.mT - y) ** 2, axis=(1, 2)))
    fit = bayes_regress(x, y, sg.SingularValueOrbit(2, 2, [2, 1]), 3)
    agrees(fit, np.tensordot(weights / weights.sum(), grid, 1), 0.05)
    fit = bayes_regress([[1], [1j]], [[1j], [-1]], sg.U(1), 1.5)
    agrees(fit, 1j * special.i1(3) / special.i0(3), 0.01)


def test_all_linear_maps():
    over, gram = sg.Euclidean(1, 3), 4 * X.T @ X
    fit = bayes_regress(X, Y[:, :1], over, 4)
    assert_allclose(fit.matrix, regress(X, Y[:, :1], over).matrix)
    assert_allclose(fit.covariance, np.linalg.inv(gram), rtol=1e-12)
    assert_allclose(fit.region().radius ** 2, stats.chi2(3).ppf(0.95))
    ridge = bayes_regress(X, Y[:, :1], over, 4, lambda m: np.exp(-np.sum(m**2, axis=(-2, -1))))
    agrees(ridge, np.linalg.solve(gram + 2 * np.eye(3), 4 * X.T @ Y[:, 0]), 0.01)
    assert_allclose(ridge.covariance, np.linalg.inv(gram + 2 * np.eye(3)), atol=0.01)


def test_a_heavy_tailed_likelihood_far_from_least_squares():
    def cauchy(y, fitted):
        return -np.log1p(100 * (y - fitted)[..., 0] ** 2)

    y, slopes = np.array([[1.0], [1.1], [0.9], [1.05], [500]]), np.linspace(-20, 20, 40_001)
    weights = np.exp(cauchy(y, slopes[:, None, None]).sum(axis=1))
    fit = bayes_regress(np.ones((5, 1)), y, sg.Euclidean(1, 1), 1, likelihood=cauchy)
    agrees(fit, weights @ slopes / weights.sum(), 0.002)


def test_a_family_in_sympy():
    circle, t = sg.Sphere(2), sympy.Symbol("t")
    turn = sympy.rot_ccw_axis3(t)[:2, :2] * circle.variables
    family, y = MapFamily(circle, circle, turn, {t: (-3, 3)}), [[np.cos(0.5), np.sin(0.5)]]
    fit = bayes_regress([[1, 0]], y, family, 10, loss="geodesic", samples=2**15)
    assert abs(fit.parameters[t] - 0.5) < fit.error < 0.02
    assert_allclose(fit.covariance, stats.vonmises(10).expect(np.square), rtol=0.05)
    fit = bayes_regress(
        [[1, 0]], y, family, 10, sg.Prior(sympy.exp(10 * sympy.cos(t))), samples=2**15
    )
    assert abs(fit.parameters[t] - 0.25) < fit.error
    with pytest.raises(sg.SymgeoError, match="improper"):
        bayes_regress([[1, 0]], y, MapFamily(circle, circle, turn, [t]), 10, samples=2**15)


def test_the_seed_decides_the_draws_and_progress_is_reported():
    calls = []

    def fit(seed):
        options = {"samples": 2**15, "rng": seed, "progress": lambda *call: calls.append(call)}
        return bayes_regress([[1, 0]], [[0, 1]], sg.SO(2), 5, **options).mean

    assert (fit(1) == fit(1)).all()
    assert (fit(1) != fit(2)).any()
    assert calls == [(1, 1)] * 4


REFUSED = {
    "negative": ({"concentration": -1}, "concentration must not be negative"),
    "NaN": ({"concentration": np.nan}, "concentration must be real and finite"),
    "shape": ({"concentration": [1, 2]}, "concentration must have shape"),
    "nothing known": ({"concentration": 0}, "do not determine"),
    "collinear": ({"x": X[[0] * 4]}, "do not determine"),
    "collinear sampled": ({"x": X[[0] * 4], "over": sg.O(3), "samples": 2**15}, "not determine"),
    "length": ({"x": 2 * X}, "unit length"),
    "no sphere": ({"over": sg.Euclidean(3, 3), "likelihood": "fisher"}, "sphere into a sphere"),
    "no distance": ({"over": sg.Euclidean(3, 3), "loss": "geodesic"}, "sphere into a sphere"),
    "likelihood": ({"likelihood": "cauchy"}, "likelihood must be"),
    "prior": ({"prior": 3}, "prior must be"),
    "negative prior": ({"prior": lambda m: m[..., 0, 0]}, "prior must be a density"),
    "prior's symbols": ({"prior": sg.Prior(sympy.Symbol("q") ** 2)}, "prior holds q"),
    "empty prior": ({"prior": lambda m: 0 * m[..., 0, 0]}, "prior is zero"),
    "prior's group": ({"prior": PRIOR, "over": sg.O(3)}, "on SO"),
    "design": ({"design": DESIGN[:1]}, "do not determine"),
    "design's weights": ({"design": DESIGN, "design_weights": [1, -1, 1]}, "not be negative"),
    "samples": ({"samples": 10}, "samples must be"),
    "dimension": ({"over": sg.Stiefel(20, 3), "y": np.eye(20)[:4]}, "past the limit"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_bad_input(case):
    changes, message = REFUSED[case]
    with pytest.raises(sg.SymgeoError, match=message):
        bayes_regress(**{"x": X, "y": Y, "over": SO3, "concentration": 2} | changes)


def test_the_prior_alone_and_no_problems():
    assert_allclose(bayes_regress(X, Y, SO3, 0, MatrixFisher(TRUTH)).matrix, TRUTH, atol=1e-14)
    for over in (SO3, sg.O(3), sg.Euclidean(3, 3)):
        fit = bayes_regress(np.empty((0, 4, 3)), Y, over, 1)
        assert (fit.matrix.shape, fit.region().radius.shape) == ((0, 3, 3), (0,))


@pytest.mark.parametrize(
    ("over", "prior"), [(SO3, PRIOR), (SO3, tilted), (sg.Euclidean(3, 3), None)], ids=range(3)
)
def test_a_pair_of_weight_two_counts_twice(over, prior):
    kappas, weights = np.array([2, 3, 1, 4]), np.array([[2, 1, 0, 3], [1, 1, 1, 1]])
    both = bayes_regress(X, Y, over, kappas, prior, weights=weights)
    for i, copies in enumerate(weights):
        x, y, kappa = (np.repeat(v, copies, axis=0) for v in (X, Y, kappas))
        fit = bayes_regress(x, y, over, kappa, prior)
        assert_allclose(both.matrix[i], fit.matrix, atol=1e-10)
        assert_allclose(both.standard_errors[i], fit.standard_errors, rtol=1e-8)


@pytest.mark.parametrize("weights", [2, [1, 2], [1, 1, 1, -1], [0, 0, 0, 0], [1, 1, 1, np.nan]])
def test_bad_weights(weights):
    with pytest.raises(sg.SymgeoError, match="weights must"):
        bayes_regress(X, Y, SO3, 2, weights=weights)
