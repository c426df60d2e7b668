"""Laws that every manifold obeys, on seeded random points."""

import pickle

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import symgeo as sg
from tests.manifolds.catalogue import CATALOGUE, CLOSED, inner, norm, sample, scaled, unit_tangent

pytestmark = pytest.mark.parametrize("M", CATALOGUE, ids=repr)


def test_projection_is_idempotent_with_a_normal_residual(M):
    x = M.random_noise(5, rng=1)
    p = M.project(x)
    assert_allclose(M.project(p), p, atol=1e-12)
    assert_allclose(M.tangent_project(p, x - p), 0, atol=1e-11)
    assert_allclose(norm(M, p), norm(M, M.base_point), rtol=1e-13)


def test_projection_is_nearer_than_any_other_point(M):
    x = M.random_noise(6, rng=2)
    p = M.project(x)
    rng = np.random.default_rng(3)
    nearby = [M.exp(p, step * unit_tangent(M, p, rng)) for step in (0.01, 0.1, 1)]
    rivals = np.concatenate([nearby, np.stack([M.random_point(300, rng=rng)] * 6, axis=1)])
    assert (norm(M, x - rivals) > norm(M, x - p)).all()


def test_batches_equal_single_items(M):
    x = M.random_noise((2, 3), rng=4)
    p = M.project(x)
    assert p.shape == (2, 3, *M.shape)
    assert_allclose(M.project(x[1, 2]), p[1, 2], atol=1e-12)
    v = 0.2 * unit_tangent(M, np.stack([p[0, 0]] * 3), np.random.default_rng(5))
    q = M.exp(p[0, 0], v)
    assert_allclose(M.exp(p[0, 0], v[1]), q[1], atol=1e-12)
    assert M.dist(q[:, None], q).shape == (3, 3)
    assert isinstance(M.dist(q[0], q[1]), float)


def test_empty_batches_stay_empty(M):
    p = M.random_point(0, rng=0)
    for result in (M.project(p), M.exp(p, p), M.log(p, p), M.transport(p, p, p), M.tension(p)):
        assert result.shape == (0, *M.shape)
    assert M.dist(p, p).shape == M.ricci(p, p, p).shape == (0,)


def test_tangent_space_has_the_derived_dimension(M):
    p = M.random_point(rng=6)
    vectors = M.tangent_project(p, M.random_noise(M.dim + 5, rng=7)).reshape(M.dim + 5, -1)
    assert np.linalg.matrix_rank(np.hstack([vectors.real, vectors.imag]), tol=1e-9) == M.dim


@pytest.mark.parametrize("step", [0, 1e-9, 1e-4, 0.3, 1.2])
def test_log_undoes_exp(M, step):
    p, u = sample(M)
    q = M.exp(p, step * u)
    assert_allclose(M.log(p, q), step * u, atol=2e-13)
    assert_allclose(M.dist(p, q), step, atol=2e-13)


def test_distance_keeps_six_digits_between_near_points(M):
    p, u = sample(M, size=20)
    q = p + 1e-9 * u
    # The difference of the floats is exact, and its tangential part is the distance.
    assert_allclose(M.dist(p, q), norm(M, M.tangent_project(p, q - p)), rtol=1e-6)
    assert_array_equal(M.dist(p, p), 0)


def test_geodesics_accelerate_by_the_second_fundamental_form(M):
    p, u = sample(M)
    h = 1e-3
    before, q, after = (M.exp(p, t * u) for t in (2 - h, 2, 2 + h))
    velocity = M.transport(p, 2 * u, u)
    assert_allclose(M.project(q), q, atol=1e-12)
    assert_allclose((after - before) / (2 * h), velocity, atol=1e-6)
    acceleration = (after - 2 * q + before) / h**2
    assert_allclose(acceleration, M.second_fundamental_form(q, velocity, velocity), atol=2e-6)


def test_transport_is_a_parallel_isometry(M):
    p, u, v, w = sample(M, vectors=3)
    q, carried = M.exp(p, 1.5 * u), M.transport(p, 1.5 * u, np.stack([v, w]))
    assert_allclose(M.tangent_project(q, carried), carried, atol=1e-12)
    assert_allclose(inner(M, *carried), inner(M, v, w), atol=1e-12)
    assert_allclose(norm(M, carried), 1, atol=1e-12)
    change = M.transport(p, 1.5001 * u, v) - M.transport(p, 1.4999 * u, v)
    assert_allclose(M.tangent_project(q, change / 2e-4), 0, atol=1e-7)


def test_second_fundamental_form_matches_finite_differences(M):
    p, u, v = sample(M, vectors=2)
    h = 3e-4
    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    mixed = sum(a * b * M.project(p + h * (a * u + b * v)) for a, b in signs) / (4 * h * h)
    assert_allclose(M.second_fundamental_form(p, u, v), mixed, atol=5e-6)


def test_the_inclusion_has_the_second_fundamental_form_for_its_hessian(M):
    """A map is differentiated in frames, which do not use the matrix formulas."""
    p, u, v = sample(M, vectors=2)
    shape = M.shape[:2] if M.shape[2:] else M.shape
    inclusion = sg.Map(M, sg.Euclidean(*shape, field=M.backend.space.field), M.variables)
    assert_allclose(inclusion.hessian(p, u, v), M.second_fundamental_form(p, u, v), atol=1e-11)


def test_riemann_is_the_holonomy_of_a_small_loop(M):
    """With P the tangent projector, R(u, v) = [∂ᵤP, ∂ᵥP]."""
    p, u, v, w = sample(M, vectors=3)

    def derivative(direction, z, h=1e-4):
        ahead, behind = (M.tangent_project(M.project(p + t * direction), z) for t in (h, -h))
        return (ahead - behind) / (2 * h)

    expected = derivative(u, derivative(v, w)) - derivative(v, derivative(u, w))
    assert_allclose(M.riemann(p, u, v, w), expected, atol=1e-6)


def test_curvatures_are_traces_of_each_other(M):
    p, u, v = (x[0] for x in sample(M, vectors=2))
    vectors = M.tangent_project(p, M.random_noise(M.dim, rng=8))
    factor = np.linalg.cholesky(inner(M, vectors[:, None], vectors))
    e = np.tensordot(np.linalg.inv(factor), vectors, 1)
    form, close = M.second_fundamental_form(p, e[:, None], e), {"atol": 1e-8, "rtol": 1e-8}
    assert_allclose(M.tension(p), np.trace(form), **close)
    assert_allclose(M.tension_norm2(), norm(M, np.trace(form)) ** 2, **close)
    assert_allclose(M.second_fundamental_form_norm2(), inner(M, form, form).sum(), **close)
    assert_allclose(M.ricci(p, u, v), inner(M, M.riemann(p, e, u, v), e).sum(), **close)
    assert_allclose(M.scalar_curvature(p), M.ricci(p, e, e).sum(), **close)
    if M.dim > 1:
        expected = inner(M, M.riemann(p, u, v, v), u) / (1 - inner(M, u, v) ** 2)
        assert_allclose(M.sectional_curvature(p, 3 * u, v - u), expected, **close)


def test_curvature_bound_holds(M):
    """The radius in which a logarithm is known to be shortest rests on this bound."""
    p, u = sample(M, size=200)
    assert norm(M, M.second_fundamental_form(p, u, u)).max() <= M.backend.model().max_curvature * (
        1 + 1e-9
    )


def test_frechet_mean_balances_the_data(M):
    p, u, v = (x[0] for x in sample(M, vectors=2))
    points = M.exp(p, 0.3 * np.stack([u, v, -u - v, u]))
    assert_allclose(M.frechet_mean(points[:3]), p, atol=1e-11)
    means = M.frechet_mean(np.stack([points] * 2), weights=[[1, 2, 2, 1], [3, 0, 0, 0]])
    assert_allclose(means, [p, points[0]], atol=1e-11)


def test_random_points_are_isotropic(M):
    """Under the uniform law, the mean of H is the mean of the Laplacian of x: zero."""
    p = M.random_point(1000, rng=9)
    tension = M.tension(p).reshape(1000, -1)
    assert (abs(tension.mean(axis=0)) <= 4.5 * tension.std(axis=0) / 1000**0.5 + 1e-9).all()


def test_rounded_points_are_accepted_and_others_refused(M):
    p, u = sample(M)
    q = M.exp(p, 0.5 * u)
    single = np.complex64 if np.iscomplexobj(p) else np.float32
    assert_allclose(M.dist(p.astype(single), q), 0.5, atol=1e-6)
    assert_allclose(M.dist(p.round(3), q.round(3)), 0.5, atol=5e-3)
    assert_allclose(M.exp(p.round(3), (0.5 * u).round(3)), q, atol=5e-3)
    with pytest.raises(sg.SymgeoError, match=r"q is not on .*index 2"):
        M.dist(p, scaled(M, [1, 1, 1.05, 1], q))
    with pytest.raises(sg.SymgeoError, match="v is not tangent"):
        M.exp(p, u + p / 10)


def test_input_is_left_unchanged(M):
    p, u = sample(M, size=50 if M in CLOSED else 3)
    for x in (p, u):
        x.flags.writeable = False
    q = M.exp(p, u / 2)
    q.flags.writeable = False
    assert_allclose(M.log(p, M.project(q)), u / 2, atol=1e-11)


def test_thirty_digits(M):
    x, z = M.base_point + M.random_noise(rng=1) / 50, M.random_noise(rng=2)
    z /= 4 if M in CLOSED else 1e5
    if M.group_action.inexact:
        with pytest.raises(sg.SymgeoError, match="dps needs exact"):
            M.project(x, dps=30)
        return
    p = M.project(x, dps=30)
    v = M.tangent_project(p, z, dps=30)
    back = M.log(p, M.exp(p, v, dps=30), dps=30)
    assert mpmath.mp.dps == 15
    assert_allclose(p.astype(complex), M.project(x), atol=1e-12)
    with mpmath.workdps(40):
        assert abs(back - v).max() < 1e-30
        assert abs(M.tangent_project(p, x - p, dps=30)).max() < 1e-30


def test_pickles(M):
    p, u = sample(M)
    copy, formula = pickle.loads(pickle.dumps((M, M.ricci)))
    assert copy == M
    assert hash(copy) == hash(M)
    assert_allclose(formula(p, u, u), M.ricci(p, u, u), atol=1e-12)
