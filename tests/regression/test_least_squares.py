"""`regress` over matrices, against scipy and against brute force."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog, minimize
from scipy.spatial.transform import Rotation

import symgeo as sg
from symgeo.regression import axis_angle, from_latlon, regress, to_latlon
from tests.regression.samples import (
    CUBE,
    TRUTH,
    angles,
    derivatives,
    directions,
    geodesic_fit,
    logs,
    turned,
    unit,
)

SO3 = sg.SO(3)
TORUS = sg.Orbit([[[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 0, -2], [0, 0, 2, 0]]], np.eye(4, dtype=int))
ISOMETRIES = {
    "SO2": sg.SO(2),
    "SO4": sg.SO(4),
    "O3": sg.O(3),
    "U2": sg.U(2),
    "SU3": sg.SU(3),
    "Sp2": sg.Sp(2),
    "Stiefel": sg.Stiefel(4, 2),
    "doubled": sg.ScaledStiefel(3, [2, 2]),
    "reflections": sg.Isospectral([-1, 1, 1]),
    "Orbit": TORUS,
}
OTHERS = {
    "scaled": sg.ScaledStiefel(3, [2, 1]),
    "singular": sg.SingularValueOrbit(3, 4, [3, 1]),
    "projectors": sg.Grassmannian(4, 2),
    "Takagi": sg.TakagiOrbit([2, 1]),
    "linear": sg.Euclidean(2, 3),
    "complex linear": sg.Euclidean(2, 2, field="complex"),
    "quaternion linear": sg.Euclidean(1, 2, field="quaternion"),
}


def apply(matrix, x):
    """Return γx, with quaternions multiplied by Hamilton's rule."""
    if x.ndim == 2:
        return x @ np.swapaxes(matrix, -1, -2)
    a, u, b, v = (
        matrix[..., None, :, :, :1],
        matrix[..., None, :, :, 1:],
        *np.split(x[:, None], [1], -1),
    )
    real = a * b - np.sum(u * v, axis=-1, keepdims=True)
    return np.concatenate([real, a * v + b * u + np.cross(u, v)], axis=-1).sum(axis=-2)


def sample(over, sigma, count=25, seed=1):
    """Return unit design points that are far from isotropic, and noisy images."""
    rng = np.random.default_rng(seed)
    truth = over.project(over.random_noise(rng=rng))

    def noise(size):
        values = rng.standard_normal((count, size, *over.shape[2:]))
        return values + 1j * rng.standard_normal(values.shape) if truth.dtype == complex else values

    x = noise(over.shape[1])
    x[:, 0] *= 3
    x = (x.T / lengths(x)).T
    images = apply(truth, x)
    y = images + sigma * noise(over.shape[0])
    return x, (y.T * lengths(images) / lengths(y)).T


def lengths(vectors):
    return np.linalg.norm(vectors.reshape(len(vectors), -1), axis=1)


def mean_loss(matrices, x, y, loss):
    chords = np.sum(abs(apply(matrices, x) - y) ** 2, axis=tuple(range(1 - y.ndim, 0)))
    if loss == "geodesic":
        radius = lengths(y)[0]
        chords = (2 * radius * np.arcsin(np.sqrt(chords) / (2 * radius))) ** 2
    return chords.mean(axis=-1)


CASES = [(name, "chordal") for name in ISOMETRIES | OTHERS] + [(n, "geodesic") for n in ISOMETRIES]


@pytest.mark.parametrize(("name", "loss"), CASES)
def test_the_fit_is_the_lowest_and_its_derivatives_are_right(name, loss):
    over = (ISOMETRIES | OTHERS)[name]
    x, y = sample(over, 0.4)
    fit = regress(x, y, over, loss)
    assert_allclose(over.project(fit.matrix), fit.matrix, atol=1e-13)
    assert_allclose(fit.loss, mean_loss(fit.matrix, x, y, loss), rtol=1e-12)
    assert_allclose(fit.predict(x), apply(fit.matrix, x), atol=1e-13)
    assert_allclose(np.mean(lengths(fit.residuals) ** 2), fit.loss, rtol=1e-12)
    assert fit.loss <= mean_loss(over.project(over.random_noise(300, rng=0)), x, y, loss).min()
    # A few directions are enough to test a Hessian.
    mixing = np.linalg.qr(np.random.default_rng(0).standard_normal((over.dim, min(over.dim, 2))))[0]
    basis = np.tensordot(mixing.T, fit.basis, 1)
    gradient, hessian = derivatives(
        lambda t: mean_loss(over.project(fit.matrix + np.tensordot(t, basis, 1)), x, y, loss),
        len(basis),
        1e-4,
    )
    assert max(abs(gradient).max(), fit.defect) < 1e-9
    assert_allclose(mixing.T @ fit.hessian @ mixing, hessian, atol=2e-5)
    assert fit.hessian_eigenvalues[0] > 0
    assert_allclose(pickle.loads(pickle.dumps(fit)).covariance, fit.covariance)


@pytest.mark.parametrize("weighted", [False, True])
def test_chordal_agrees_with_scipy(weighted):
    rng = np.random.default_rng(2)
    x, y = rng.standard_normal((2, 150, 12, 3))
    y[:100] = x[:100] @ TRUTH.T + y[:100] * np.geomspace(1e-8, 1, 100)[:, None, None]
    w = rng.random((150, 12)) if weighted else [None] * 150
    theirs = [Rotation.align_vectors(*given)[0].as_matrix() for given in zip(y, x, w, strict=True)]
    assert_allclose(regress(x, y, SO3, weights=w if weighted else None).matrix, theirs, atol=1e-12)
    singly = [regress(a, b, SO3, weights=c).matrix for a, b, c in zip(x, y, w, strict=True)]
    assert_allclose(singly, theirs, atol=1e-12)


@pytest.mark.parametrize("sigma", [1e-6, 0.1, 0.5, 0.9])
def test_geodesic_agrees_with_an_independent_optimiser(sigma):
    x, y = directions((4, 60), sigma)
    w = np.random.default_rng(0).random(60)
    theirs = [geodesic_fit(a, b, TRUTH, w) for a, b in zip(x, y, strict=True)]
    assert_allclose(regress(x, y, SO3, "geodesic", w).matrix, theirs, atol=1e-9)


def test_pure_noise_has_local_minima_and_the_fit_is_the_global_one():
    x, y = directions((12, 12), 100, seed=3)
    fit, starts = regress(x, y, SO3, "geodesic"), Rotation.random(3000, rng=0).as_matrix()
    gaps = []
    for a, b, least in zip(x, y, fit.loss, strict=True):
        losses = np.mean(angles(a @ starts.mT, b) ** 2, axis=1)
        for start in starts[losses.argsort()[[0, 15, 60]]]:
            end = minimize(lambda v: np.mean(angles(a @ turned(v, start).T, b) ** 2), np.zeros(3))  # noqa: B023
            gaps.append(end.fun - least)
    assert min(gaps) > -1e-12
    assert max(gaps) > 1e-3
    assert 0 < fit.certified.sum() < 12


def test_least_squares_with_fixed_singular_values_escapes_local_minima():
    over, rng = sg.SingularValueOrbit(2, 2, [3, 1]), np.random.default_rng(4)
    x, y = rng.standard_normal((2, 20, 4, 2))
    x[..., 1] /= 4
    fit = regress(x, y, over)
    brute = over.random_point(20_000, rng=0)
    least = [mean_loss(brute, a, b, "chordal").min() for a, b in zip(x, y, strict=True)]
    assert (fit.loss <= least).all()
    assert_allclose(fit.loss, least, rtol=0.02)
    assert not fit.certified.all()


def test_the_half_turn_start_is_a_saddle_and_is_left():
    half_turn = np.diag([-1.0, -1, 1])
    gradient, hessian = derivatives(
        lambda v: np.mean(angles(CUBE @ turned(v, half_turn).T, CUBE) ** 2), 3
    )
    assert_allclose(gradient, 0, atol=1e-10)
    assert_allclose(np.linalg.eigvalsh(hessian), [-2.70, 1.68, 1.68], atol=0.005)
    fit = regress(CUBE, CUBE, SO3, "geodesic", start=half_turn)
    assert_allclose(fit.matrix, np.eye(3), atol=1e-14)
    assert fit.certified


@pytest.mark.parametrize("loss", ["chordal", "geodesic"])
def test_half_turns_and_mirrors(loss):
    x, axis = directions(20, 0)[0], unit(np.array([1.0, -2, 3]))
    half_turn = 2 * np.outer(axis, axis) - np.eye(3)
    fit = regress(x, x @ half_turn, SO3, loss)
    assert_allclose(fit.matrix, half_turn, atol=1e-14)
    assert_allclose(np.hstack(axis_angle(fit.matrix)), [*axis, np.pi], atol=1e-14)
    assert fit.loss < 1e-28
    assert fit.region().contains(half_turn)
    mirrored = x * [1, 1, -1]
    proper = regress(x, mirrored, SO3, loss)
    assert_allclose(np.linalg.det(proper.matrix), 1)
    assert proper.loss <= mean_loss(SO3.random_point(5000, rng=0), x, mirrored, loss).min()
    assert_allclose(regress(x, mirrored, sg.O(3), loss).matrix, np.diag([1, 1, -1]), atol=1e-14)


def test_a_residual_that_is_antipodal_at_the_chordal_fit():
    x, y = directions(15, 0.1)
    start = regress(x, y, SO3).matrix
    x, y = np.vstack([x, [0, 0, 1]]), np.vstack([y, -start[:, 2]])
    fit = regress(x, y, SO3, "geodesic")
    ends = [geodesic_fit(x, y, turned(0.1 * v, start)) for v in [*np.eye(3), *-np.eye(3)]]
    assert_allclose(fit.matrix, min(ends, key=lambda m: mean_loss(m, x, y, "geodesic")), atol=1e-9)
    assert_allclose(fit.residuals, logs(x @ fit.matrix.T, y), atol=1e-13)


def test_minima_that_tie_are_told_apart_however_near():
    x, y = directions(100_000, 0)
    y[0] *= -1
    with pytest.raises(sg.SymgeoError, match="do not determine one map"):
        regress(x, y, SO3, "geodesic")


def test_exact_data_with_one_antipode_have_two_minima():
    x, y = directions(15, 0)
    y[0] *= -1
    with pytest.raises(sg.SymgeoError, match="do not determine one map"):
        regress(x, y, SO3, "geodesic")
    one = regress(x, y, SO3, "geodesic", start=TRUTH)
    reverse = TRUTH @ one.matrix.T @ TRUTH
    other = regress(x, y, SO3, "geodesic", start=reverse)
    assert_allclose(other.matrix, reverse, atol=1e-12)
    assert_allclose(other.loss, one.loss, rtol=1e-13)
    assert one.loss < np.pi**2 / 15 - 0.01


@pytest.mark.parametrize("loss", ["chordal", "geodesic"])
def test_a_narrow_design_keeps_its_digits(loss):
    noise, refused = np.random.default_rng(0).standard_normal((30, 3)), []
    for width in np.geomspace(1e-3, 1e-8, 16):
        x = unit(np.array([0.3, 0.5, 0.8]) + width * noise)
        try:
            assert_allclose(regress(x, x @ TRUTH.T, SO3, loss).matrix, TRUTH, atol=1e-15 / width)
        except sg.SymgeoError:
            refused.append(width)
    assert 1e-7 < max(refused) < 2e-6


def test_all_linear_maps_give_least_squares_and_hc2():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((40, 3)) * [1e-6, 1, 1e6]
    y = x @ [[1e6], [2], [0]] + rng.standard_normal((40, 1)) * x[:, 1:2]
    fit, scaled = regress(x, y, sg.Euclidean(1, 3)), x / [1e-6, 1, 1e6]
    solver = np.linalg.pinv(scaled)
    assert_allclose(fit.matrix * [1e-6, 1, 1e6], (solver @ y).T, rtol=1e-11)
    variances = (y - scaled @ solver @ y).ravel() ** 2 / (1 - np.diag(scaled @ solver))
    assert_allclose(fit.standard_errors * [1e-6, 1, 1e6], np.sqrt(solver**2 @ variances), rtol=1e-9)


@pytest.mark.parametrize("rows", [True, False])
def test_a_function_as_the_loss(rows):
    def welsch(y, fitted):
        gaps = y - fitted
        return 1 - np.exp(-20 * (np.vecdot(gaps, gaps) if rows else float(gaps @ gaps)))

    x, y = directions(14, 0.03)
    y[:8] = directions(8, 0.3, truth=np.eye(3))[1]  # Most pairs pull the chordal fit astray.
    fit = regress(x, y, SO3, welsch)
    assert abs(regress(x, y, SO3).matrix - TRUTH).max() > 0.5 > 0.05 > abs(fit.matrix - TRUTH).max()
    gradient, hessian = derivatives(
        lambda v: np.mean([*map(welsch, y, x @ turned(v, fit.matrix).T)]), 3, 1e-4
    )
    assert_allclose(gradient, 0, atol=1e-9)
    assert_allclose(fit.hessian, hessian, atol=1e-4)


def test_a_function_that_is_a_named_loss_gives_the_same_result():
    x, y = directions(5000, 0.3)
    named, own = (regress(x, y, SO3, loss) for loss in ("geodesic", lambda a, b: angles(a, b) ** 2))
    assert_allclose(own.matrix, named.matrix, atol=1e-9)
    assert_allclose(own.covariance, named.covariance, atol=1e-9)


def test_a_loss_with_corners_agrees_with_linear_programming():
    x, y = np.random.default_rng(0).standard_normal((2, 15, 2))
    fit = regress(x, y[:, :1], sg.Euclidean(1, 2), lambda a, b: abs(a - b).sum(axis=-1))
    bounds = [(None, None)] * 2 + [(0, None)] * 30
    equations = np.hstack([x, np.eye(15), -np.eye(15)])
    theirs = linprog([0, 0] + [1] * 30, A_eq=equations, b_eq=y[:, 0], bounds=bounds)
    assert_allclose(fit.matrix[0], theirs.x[:2], atol=1e-9)
    with pytest.raises(sg.SymgeoError, match="corner"):
        _ = fit.covariance


@pytest.mark.parametrize(
    ("count", "sigma", "loss"),
    [(10, 0.05, "chordal"), (30, 0.2, "geodesic"), (100, 0.5, "chordal"), (100, 0.7, "geodesic")],
)
def test_regions_cover(count, sigma, loss):
    fit = regress(*directions((3000, count), sigma), SO3, loss)
    for level in (0.5, 0.95):
        error = np.sqrt(level * (1 - level) / 3000)
        assert abs(fit.region(level).contains(TRUTH).mean() - level) < 3 * error + 0.2 / count * (
            level < 0.9
        )


def test_covariance_under_uneven_noise_and_design():
    rng = np.random.default_rng(0)
    x = unit(rng.standard_normal((200, 3)) + np.array([0, 2, 0]))
    y = unit(x @ TRUTH.T + rng.standard_normal((3000, 200, 3)) * [0.1, 0.01, 0.03] * (1 + x[:, :1]))
    fit = regress(x, y, SO3, weights=1 + rng.random(200))
    errors = Rotation.from_matrix(fit.matrix @ TRUTH.T).as_rotvec()
    ratios = np.linalg.eigvals(np.linalg.solve(np.cov(errors.T), fit.covariance.mean(axis=0)))
    assert_allclose(ratios, 1, atol=0.1)
    region = regress(x, y[0], SO3).region()
    for vector in (region.axes * region.semi_axes).T:
        edge = [turned(factor * vector, region.centre) for factor in (0.999, 1.001)]
        assert region.contains(edge).tolist() == [True, False]


@pytest.mark.parametrize("loss", ["chordal", "geodesic"])
def test_batches_broadcast_and_weights_count_pairs(loss):
    x, y = directions((2, 9), 0.3)
    counts = np.random.default_rng(0).integers(0, 4, (3, 1, 9))
    fit = regress(x[0], y, SO3, loss, counts)
    assert (fit.matrix.shape, fit.residuals.shape) == ((3, 2, 3, 3), (3, 2, 9, 3))
    for i, j in np.ndindex(3, 2):
        single = regress(*(v.repeat(counts[i, 0], axis=0) for v in (x[0], y[j])), SO3, loss)
        assert_allclose(fit.matrix[i, j], single.matrix, atol=1e-13)
        assert_allclose(fit.loss[i, j], single.loss, rtol=1e-13)


def test_many_pairs_are_summed_in_blocks():
    x, y = directions(200_000, 0.2)
    fit = regress(x, y, SO3)
    assert_allclose(fit.matrix, Rotation.align_vectors(y, x)[0].as_matrix(), atol=1e-12)
    assert_allclose(fit.residuals, y - x @ fit.matrix.T, atol=1e-15)
    assert_allclose(
        regress(x, y, sg.Euclidean(3, 3)).matrix.T, np.linalg.lstsq(x, y)[0], atol=1e-13
    )
    y *= 2
    with pytest.raises(sg.SymgeoError, match="has changed since the fit"):
        _ = fit.covariance


def test_axes_angles_and_places():
    rotations = Rotation.from_rotvec(directions(50, 0)[0] * np.geomspace(1e-12, 3.14, 50)[:, None])
    axis, angle = axis_angle(rotations.as_matrix())
    assert_allclose(axis * angle[:, None], rotations.as_rotvec(), atol=2e-15)
    assert_allclose(from_latlon(*to_latlon(axis)), axis, atol=1e-15)
