"""Nearest points: equivariance, the hard cases, the fast paths and the global search."""

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from scipy.stats import ortho_group, special_ortho_group, unitary_group

import symgeo as sg
from tests.manifolds.catalogue import norm, rotations, spin, turns


def special_unitary(n):
    g = unitary_group.rvs(n, random_state=1)
    return g / np.linalg.det(g) ** (1 / n)


def quaternion_product(a, b):
    table = np.zeros((4, 4, 4))
    for i, (j, k) in enumerate([(2, 3), (3, 1), (1, 2)], 1):
        table[0, i, i] = table[i, 0, i] = table[j, k, i] = 1
        table[i, i, 0] = table[k, j, i] = -1
    table[0, 0, 0] = 1
    return np.einsum("...ijp,...jkq,pqr->...ikr", a, b, table)


R = {n: special_ortho_group.rvs(n, random_state=n) for n in (2, 3, 4, 6)}
Q, G = ortho_group.rvs(4, random_state=0), unitary_group.rvs(3, random_state=0)
H = sg.Sp(3).random_point(rng=0)
H_STAR = H.swapaxes(0, 1) * [1, -1, -1, -1]
SPIN = scipy.linalg.expm(sum(spin(2)))


@pytest.mark.parametrize(
    ("M", "move"),
    [
        (sg.Sphere(4), lambda x: x @ Q.T),
        (sg.Stiefel(4, 2), lambda x: Q @ x @ R[2]),
        (sg.Stiefel(3, 2, "complex"), lambda x: G @ x),
        (sg.Stiefel(3, 2, "quaternion"), lambda x: quaternion_product(H, x)),
        (sg.ScaledStiefel(4, [[2, 1], [1, 3]]), lambda x: Q @ x),
        (sg.Grassmannian(3, 1, "complex"), lambda x: G @ x @ G.conj().T),
        (
            sg.Isospectral([3, 1, 0], field="quaternion"),
            lambda x: quaternion_product(quaternion_product(H, x), H_STAR),
        ),
        (
            sg.LagrangianGrassmannian(3, "quaternion"),
            lambda x: quaternion_product(quaternion_product(H, x), H_STAR),
        ),
        (sg.SingularValueOrbit(4, 3, [2, 1]), lambda x: Q @ x @ R[3]),
        (sg.TakagiOrbit([3, 1, 1]), lambda x: G @ x @ G.T),
        (sg.IsotropicGrassmannian(3, 1), lambda x: G @ x @ G.T),
        (sg.ComplexStructures(3), lambda x: R[6] @ x @ R[6].T),
        (sg.QuaternionicStructures(3), lambda x: special_unitary(6) @ x @ special_unitary(6).T),
        (sg.SO(4), lambda x: R[4] @ x),
        (sg.SU(3), lambda x: x @ special_unitary(3)),
        (sg.AdjointOrbit(sg.SO(4), turns(2, 1)), lambda x: R[4] @ x @ R[4].T),
        (sg.Orbit(spin(2), [0.3, 0, 1, 0, 0.2]), lambda x: x @ SPIN.T),
    ],
    ids=lambda x: repr(x) if isinstance(x, sg.Manifold) else "",
)
def test_projection_is_equivariant(M, move):
    x = M.random_noise(20, rng=0)
    assert_allclose(M.project(move(x)), move(M.project(x)), atol=1e-11)
    assert_allclose(M.project(move(M.base_point)), move(M.base_point), atol=1e-12)


def optimised(x, point_of, parameters, starts=12):
    """Return the least distance that a general optimiser finds from many starts."""
    rng = np.random.default_rng(0)
    runs = (
        scipy.optimize.minimize(
            lambda w: np.linalg.norm(x - point_of(w)), rng.normal(size=parameters)
        )
        for _ in range(starts)
    )
    return min(run.fun for run in runs)


def exponential(weights, generators):
    return scipy.linalg.expm(np.tensordot(weights, generators, 1))


def traceless(n):
    diagonal = [1j * np.diag(np.eye(n)[0] - np.eye(n)[i]) for i in range(1, n)]
    return [*rotations(n), *(1j * abs(r) for r in rotations(n)), *diagonal]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("M", "generators", "congruence"),
    [
        (sg.SO(3), rotations(3), False),
        (sg.SU(3), traceless(3), False),
        (sg.ScaledStiefel(3, [2, 1]), rotations(3), False),
        (sg.ComplexStructures(2), rotations(4), True),
        (sg.AdjointOrbit(sg.SO(4), turns(3, -1)), rotations(4), True),
        (sg.QuaternionicStructures(2), traceless(4), True),
        (sg.TakagiOrbit([2, 1]), [*traceless(2), 1j * np.eye(2)], True),
    ],
    ids=lambda x: repr(x) if isinstance(x, sg.Manifold) else "",
)
def test_projection_matches_a_general_optimiser(M, generators, congruence, seed):
    x = M.random_noise(rng=seed)

    def point_of(weights):
        g = exponential(weights, generators)
        return g @ M.base_point @ g.T if congruence else g @ M.base_point

    assert norm(M, x - M.project(x)) == pytest.approx(
        optimised(x, point_of, len(generators), 4), abs=1e-6
    )


def test_scaled_stiefel_beats_the_printed_formula():
    x = np.array([[2, 0.5], [0.3, 1], [0.1, -0.2]])
    assert np.linalg.norm(x - sg.ScaledStiefel(3, [2, 1]).project(x)) == pytest.approx(
        0.5689, abs=1e-4
    )


@pytest.mark.parametrize(
    ("M", "x", "expected"),
    [
        (sg.SO(3), np.diag([3, 2, -1]), np.eye(3)),
        (sg.SO(3), np.diag([3, -2, 0]), np.diag([1, -1, -1])),
        (sg.SU(3), np.diag([3, 2j, 0]), np.diag([1, 1j, -1j])),
        (sg.SU(3), np.diag([3, 3, -1]), np.eye(3)),
        (sg.AdjointOrbit(sg.SO(6), turns(1, 1, 1)), turns(3, -2, 1), turns(1, -1, -1)),
        (sg.AdjointOrbit(sg.SO(6), turns(1, 1, 1)), turns(3, -2, 0), turns(1, -1, -1)),
        (sg.AdjointOrbit(sg.SO(6), turns(1, 1, 1)), turns(3, 0, 2), turns(1, 1, 1)),
        (sg.AdjointOrbit(sg.O(4), turns(1, 1)), turns(3, -2), turns(1, -1)),
        (sg.QuaternionicStructures(2), turns(3, 0), turns(1, -1)),
        (sg.Grassmannian(3, 2), [[2, 5, 0], [-5, 2, 0], [0, 0, 1]], np.diag([1, 1, 0])),
    ],
)
def test_wrong_signs_and_singular_input(M, x, expected):
    assert_allclose(M.project(x), np.array(expected, dtype=complex), atol=1e-14)


@pytest.mark.parametrize(
    ("M", "x"),
    [
        (sg.Sphere(3), [0, 0, 0]),
        (sg.Stiefel(3, 2), [[1, 2], [2, 4], [3, 6]]),
        (sg.O(2), [[1, 0], [0, 0]]),
        (sg.SO(2), np.diag([1, -1])),
        (sg.SO(3), np.diag([2, 1, -1])),
        (sg.SU(3), np.diag([1, 1, -1])),
        (sg.SU(2), np.diag([1, -1])),
        (sg.Grassmannian(3, 1), np.diag([1, 1, 0])),
        (sg.Grassmannian(2, 1), np.zeros((2, 2))),
        (sg.SingularValueOrbit(2, 3, [2, 1]), np.eye(2, 3)),
        (sg.LagrangianGrassmannian(2), np.diag([1, 0])),
        (sg.ComplexStructures(2), -sg.ComplexStructures(2).base_point * [[1], [-1], [1], [-1]]),
        (sg.Orbit([turns(1, 2)], [1, 0, 1, 0]), [0, 0, 1, 0]),
        (sg.Orbit([turns(1, 0)], [1, 0, 1, 0]), [0, 0, 1, 5]),
        (sg.Orbit(rotations(3), np.eye(3)), np.diag([2, 1, -1])),
    ],
)
def test_a_tie_is_an_error(M, x):
    with pytest.raises(sg.SymgeoError, match="nearest point to x is not unique"):
        M.project(x)
    with pytest.raises(sg.SymgeoError, match="index 150"):
        M.project([*[M.base_point] * 150, np.array(x, dtype=float), M.base_point])


@pytest.mark.parametrize(
    "M",
    [
        sg.SO(3),
        sg.O(3),
        sg.Sphere(3),
        sg.Stiefel(5, 2),
        sg.Stiefel(9, 3),
        sg.Stiefel(40, 6),
        sg.Stiefel(13, 3, "complex"),
    ],
    ids=repr,
)
def test_fast_paths_keep_twelve_digits_at_any_conditioning(M):
    rng = np.random.default_rng(0)
    x = M.random_noise(3000, rng=rng).reshape(3000, M.shape[0], -1)
    u, s, vh = np.linalg.svd(x, full_matrices=False)
    s = np.sort(10 ** -rng.uniform(0, rng.uniform(0, 6, (3000, 1)), s.shape))[:, ::-1]
    x = (u * s[:, None] @ vh).reshape(3000, *M.shape) * 10 ** rng.uniform(-30, 30)
    one_by_one = np.array([M.project(item) for item in x])
    assert_allclose(M.project(x), one_by_one, atol=1e-12, rtol=0)


@pytest.mark.parametrize(
    "M",
    [sg.Sphere(3), sg.SO(3), sg.Stiefel(5, 2), sg.Stiefel(30, 3), sg.Grassmannian(3, 1), sg.SU(2)],
    ids=repr,
)
def test_scale_does_not_matter(M):
    x = M.random_noise(200, rng=0)
    scales = np.logspace(-300, 300, 200).reshape(-1, *[1] * len(M.shape))
    assert_allclose(M.project(x * scales), M.project(x), atol=1e-11)
    assert_allclose(M.project(x[0] * 1e-200), M.project(x[0] * 1e200), atol=1e-13)


def test_nearest_low_rank_orbit_truncates_the_svd():
    x = np.random.default_rng(0).normal(size=(6, 4))
    u, s, vh = np.linalg.svd(x)
    assert_allclose(
        sg.SingularValueOrbit.nearest(x, 2).project(x), u[:, :2] * s[:2] @ vh[:2], atol=1e-13
    )


def test_search_finds_the_global_optimum_among_many():
    """SO(3) acting on ℝ¹³ has dozens of local optima; a dense sample of the group is the judge."""
    rng, generators = np.random.default_rng(0), np.array(spin(6))
    M = sg.Orbit(generators, rng.normal(size=13))
    vectors = Rotation.random(20_000, random_state=0).as_rotvec()
    cloud = scipy.linalg.expm(np.tensordot(vectors, generators, 1)) @ M.base_point
    x, start = rng.normal(size=(5, 13)), M.base_point

    def residual(weights, item):
        return item - exponential(weights, generators) @ start

    for item, p in zip(x, M.project(x), strict=True):
        starts = vectors[np.linalg.norm(cloud - item, axis=1).argsort()[:40]]
        runs = [scipy.optimize.least_squares(residual, guess, args=[item]) for guess in starts]
        assert np.linalg.norm(item - p) ** 2 == pytest.approx(
            2 * min(run.cost for run in runs), abs=1e-6
        )


def test_a_large_generated_orbit_answers_what_it_can_prove():
    M, x = sg.Orbit(rotations(7), np.eye(7, 3)), sg.Stiefel(7, 3).random_noise(5, rng=0)
    assert_allclose(M.project(x), sg.Stiefel(7, 3).project(x), atol=1e-12)
    flags = sg.AdjointOrbit(sg.SO(5), 1j * np.diag([4, 3, 2, 1, 0]))
    noise, real = (
        sg.Isospectral([4, 3, 2, 1, 0]).random_noise(rng=0),
        sg.Isospectral([4, 3, 2, 1, 0]),
    )
    near = real.base_point + noise / 20
    assert_allclose(flags.project(1j * near), 1j * real.project(near), atol=1e-12)
    with pytest.raises(sg.SymgeoError, match="could not be established"):
        flags.project(1j * np.diag([10, 0.3, 0.2, 0.1, 0]))
