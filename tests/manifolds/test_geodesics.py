"""Geodesics against outside solvers, far apart, at the cut locus, and their means."""

import numpy as np
import pytest
import scipy.integrate
import scipy.linalg
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import symgeo as sg
from tests.manifolds.catalogue import CLOSED, norm, sample, turns


def test_distances_follow_the_conventions():
    p, q = sg.Grassmannian(6, 2).random_point(2, rng=0)
    angles = scipy.linalg.subspace_angles(scipy.linalg.orth(p, 1e-9), scipy.linalg.orth(q, 1e-9))
    assert sg.Grassmannian(6, 2).dist(p, q) == pytest.approx(
        2**0.5 * np.linalg.norm(angles), abs=1e-13
    )
    p, q = sg.U(4).random_point(2, rng=0)
    assert_allclose(sg.U(4).log(p, q), p @ scipy.linalg.logm(p.conj().T @ q), atol=1e-12)


@pytest.mark.parametrize("M", CLOSED, ids=repr)
def test_exp_undoes_log_anywhere(M):
    p, q = M.random_point((2, 300), rng=0)
    joined = np.isfinite(M.dist(p, q))
    v = M.log(p[joined], q[joined])
    assert_allclose(M.exp(p[joined], v), q[joined], atol=1e-11)
    assert_allclose(norm(M, v), M.dist(q, p)[joined], atol=1e-12)


def test_special_unitary_distance_is_the_least_over_all_branches():
    M = sg.SU(4)
    q = M.random_point(200, rng=1)
    shifts = 2 * np.pi * (np.indices((3,) * 4).reshape(4, -1).T - 1)
    angles = np.angle(np.linalg.eigvals(q))[:, None] + shifts
    lengths = np.where(abs(angles.sum(axis=2)) < 1e-6, np.linalg.norm(angles, axis=2), np.inf)
    assert_allclose(M.dist(np.eye(4), q), lengths.min(axis=1), atol=1e-12)


@pytest.mark.parametrize("count", [3, 3000])
def test_rotations_keep_their_digits_at_every_angle(count):
    M, rng = sg.SO(3), np.random.default_rng(0)
    small = 10 ** rng.uniform(-9, 0, count)
    for angles in (small, np.pi - small, rng.uniform(0, np.pi, count)):
        vectors = angles[:, None] * sg.Sphere(3).random_point(count, rng=rng)
        p = M.random_point(count, rng=rng)
        q, v = (
            p @ Rotation.from_rotvec(vectors).as_matrix(),
            p @ np.cross(np.eye(3), vectors[:, None]),
        )
        assert_allclose(M.exp(p, v), q, atol=1e-12)
        assert_allclose(M.log(p, q), v, atol=1e-12)
        assert_allclose(M.dist(p, q), 2**0.5 * angles, atol=1e-12)


def test_rotation_kernels_keep_six_digits_of_a_tiny_step():
    M = sg.SO(3)
    p, v = sample(M, 500)
    assert_allclose(M.dist(p, M.exp(p, 1e-9 * v)), 1e-9, rtol=1e-6)


def test_rotation_kernels_report_the_right_item():
    M = sg.SO(3)
    p, v = sample(M, (10, 30))
    for operation, good in ((M.exp, v), (M.log, p), (M.dist, p)):
        for spoilt, message in ((np.nan, "NaN"), (-p[4, 7], "is not (on|tangent)")):
            bad = good.copy()
            bad[4, 7] = spoilt
            with pytest.raises(sg.SymgeoError, match=rf"{message}.*index \(4, 7\)"):
                operation(p, bad)


@pytest.mark.parametrize("M", [sg.Stiefel(4, 2), sg.ScaledStiefel(4, [2, 1])], ids=repr)
def test_long_geodesics_match_an_ode_solver(M):
    """The constraint xᵀx = τ² gives ẍ = −xS, where τ²S + Sτ² = 2ẋᵀẋ."""
    p, v = (x[0] for x in sample(M))

    def equation(_, state):
        x, velocity = state.reshape(2, 4, 2)
        s = scipy.linalg.solve_continuous_lyapunov(p.T @ p, 2 * velocity.T @ velocity)
        return np.ravel([velocity, -x @ s])

    end = scipy.integrate.solve_ivp(
        equation, (0, 20), np.ravel([p, v]), "DOP853", rtol=1e-13, atol=1e-14
    )
    assert_allclose(
        [M.exp(p, 20 * v), M.transport(p, 20 * v, v)], end.y[:, -1].reshape(2, 4, 2), atol=1e-10
    )


def test_search_finds_the_shortest_geodesic_on_a_flat_torus():
    M = sg.Orbit([turns(1, 0), turns(0, 1)], [5, 0, 1, 0])
    s, t = np.random.default_rng(0).uniform(-np.pi, np.pi, (2, 6))
    q = np.stack([5 * np.cos(s), 5 * np.sin(s), np.cos(t), np.sin(t)], axis=1)
    assert_allclose(M.dist(M.base_point, q), np.hypot(5 * s, t), atol=1e-11)


def test_search_agrees_with_a_closed_form():
    """The skew 4×4 orbit is a product of two spheres, of radii 3 + 1 and 3 − 1."""
    M = sg.AdjointOrbit(sg.SO(4), turns(3, 1))
    p, q = M.random_point((2, 6), rng=0)

    def angle(sign):
        a, b = (x[:, 0, 1:] + sign * x[:, [2, 3, 1], [3, 1, 2]] for x in (p, q))
        return np.arctan2(np.linalg.norm(np.cross(a, b), axis=1), (a * b).sum(axis=1))

    assert_allclose(M.dist(p, q), np.hypot(4 * angle(1), 2 * angle(-1)), atol=1e-11)


@pytest.mark.parametrize(
    "M", [sg.Stiefel(4, 2), sg.Stiefel(4, 3), sg.Isospectral([3, 1, 0])], ids=repr
)
def test_log_is_never_longer_than_a_known_geodesic(M):
    p, v = sample(M, 5)
    for length in (3, 4.5):
        q = M.exp(p, length * v)
        shortest = M.log(p, q)
        assert (norm(M, shortest) <= length + 1e-10).all()
        assert_allclose(M.exp(p, shortest), q, atol=1e-11)


@pytest.mark.parametrize(
    ("M", "q", "distance"),
    [
        (sg.Sphere(3, 2), [-2, 0, 0], 2 * np.pi),
        (sg.Sphere(2), [-1, 0], np.pi),
        (sg.SO(3), np.diag([1, -1, -1]), 2**0.5 * np.pi),
        (sg.U(2), np.diag([-1, 1j]), 1.25**0.5 * np.pi),
        (sg.SU(3), np.exp(2j * np.pi / 3) * np.eye(3), (8 / 3) ** 0.5 * np.pi),
        (sg.Grassmannian(4, 2), np.diag([1, 0, 1, 0]), np.pi / 2**0.5),
        (sg.ComplexStructures(2), -sg.ComplexStructures(2).base_point, 2 * np.pi),
        (sg.Stiefel(4, 2), np.eye(4, 2) * [1, -1], np.pi),
        (sg.Stiefel(5, 2), -np.eye(5, 2), 2**0.5 * np.pi),
        (sg.Isospectral([3, 1, 0]), np.diag([3, 0, 1]), np.pi / 2**0.5),
        (sg.Orbit([turns(1, 2)], [1, 0, 1, 0]), [-1, 0, 1, 0], 5**0.5 * np.pi),
    ],
    ids=lambda x: repr(x) if isinstance(x, sg.Manifold) else "",
)
def test_at_the_cut_locus_dist_answers_and_log_refuses(M, q, distance):
    assert M.dist(M.base_point, q) == pytest.approx(distance, abs=1e-11)
    with pytest.raises(sg.SymgeoError, match="cut locus"):
        M.log(M.base_point, q)


@pytest.mark.parametrize(
    "M",
    [
        sg.Sphere(1),
        sg.O(2),
        sg.Stiefel(2, 2),
        sg.ScaledStiefel(2, [2, 1]),
        sg.SingularValueOrbit(2, 2, [2, 1]),
    ],
    ids=repr,
)
def test_components_are_infinitely_far_apart(M):
    p = M.base_point
    q = p * np.where(np.arange(len(p)), 1, -1)
    assert M.dist(p, [p, q]).tolist() == [0, np.inf]
    for call in (lambda: M.log(p, q), lambda: M.frechet_mean([p, q])):
        with pytest.raises(sg.SymgeoError, match="different components"):
            call()


def test_mean_of_wide_data_is_the_global_minimum():
    rng = np.random.default_rng(0)
    grid = np.linspace(-np.pi, np.pi, 200_001)
    for angles in rng.uniform(-np.pi, np.pi, (10, 12)):
        costs = (((angles[:, None] - grid + np.pi) % (2 * np.pi) - np.pi) ** 2).sum(axis=0)
        x, y = sg.Sphere(2).frechet_mean(np.stack([np.cos(angles), np.sin(angles)], axis=1))
        assert np.arctan2(y, x) == pytest.approx(grid[costs.argmin()], abs=1e-4)


def test_mean_of_wide_data_without_closed_forms():
    M = sg.Stiefel(4, 2)
    points = M.project(M.base_point + 0.6 * M.random_noise(15, rng=0))
    mean = M.frechet_mean(points)
    assert_allclose(M.log(mean, points).mean(axis=0), 0, atol=1e-12)


@pytest.mark.parametrize(
    "points", [[[0, 0, 1], [0, 0, -1]], [[1, 0, 0], [-0.5, 0.75**0.5, 0], [-0.5, -(0.75**0.5), 0]]]
)
def test_a_tied_mean_is_an_error(points):
    with pytest.raises(sg.SymgeoError, match="not unique"):
        sg.Sphere(3).frechet_mean(points)


def test_near_sheets_are_not_taken_for_near_points():
    M = sg.Orbit([turns(1, 2)], [1e-7, 0, 1, 0])
    assert M.dist(M.base_point, [-1e-7, 0, 1, 0]) == pytest.approx(2 * np.pi, rel=1e-12)


def test_a_point_drawn_from_seed_zero_is_nothing_special():
    x = np.random.default_rng(0).standard_normal((5, 5))
    assert sg.verify_risk(sg.AdjointOrbit(sg.SO(5), x - x.T)).holds


def test_distant_tall_frames_are_joined_in_their_span():
    M = sg.Stiefel(400, 6)
    p, q = M.random_point(2, rng=0)
    v = M.log(p, q)
    assert norm(M, v) > np.pi
    assert_allclose(M.exp(p, v), q, atol=1e-12)


def test_log_between_points_that_are_off_the_manifold_by_rounding():
    M, rng = sg.Stiefel(7, 2), np.random.default_rng(0)
    p, u = sample(M, size=3000)
    q = M.exp(p, 0.2 * u)
    p, q = (x * (1 + 2e-13 * rng.standard_normal((3000, 1, 1))) for x in (p, q))
    assert_allclose(M.log(p, q), 0.2 * u, atol=2e-12)


@pytest.mark.parametrize(
    ("call", "kind", "argument"),
    [
        (lambda: sg.Sphere(2).exp([1, 0], [0, 1e7]), sg.LimitExceeded, "v"),
        (lambda: sg.Sphere(2).exp([1, 0], [1, 0]), sg.SymgeoError, "v"),
        (lambda: sg.Sphere(2).log([1, 0], [2, 0]), sg.SymgeoError, "q"),
        (lambda: sg.Sphere(10**7).base_point, sg.LimitExceeded, None),
        (lambda: sg.Stiefel(3, 2, "octonion"), sg.SymgeoError, "field"),
        (lambda: sg.Orbit([np.eye(2)], [1, 0]), sg.SymgeoError, "generators"),
        (lambda: sg.AdjointOrbit(sg.SO(2), np.eye(2)), sg.SymgeoError, "point"),
    ],
)
def test_an_error_has_its_kind_and_names_its_argument(call, kind, argument):
    with pytest.raises(sg.SymgeoError) as caught:
        call()
    assert (type(caught.value), caught.value.argument) == (kind, argument)


def test_a_large_batch_in_both_components_of_o3_agrees_with_single_calls():
    M = sg.O(3)
    p, q = M.random_point((2, 300), rng=0)
    together = M.dist(p, q)
    assert 100 < np.isinf(together).sum() < 200
    assert_allclose(together, [M.dist(*pair) for pair in zip(p, q, strict=True)], rtol=1e-12)
    joined = np.isfinite(together)
    assert_allclose(M.exp(p[joined], M.log(p[joined], q[joined])), q[joined], atol=1e-12)
