"""The Fréchet mean on circles and flat tori, against a search through all choices of copies."""

from functools import partial
from itertools import product

import mpmath
import numpy as np
import pytest
import sympy
from scipy.optimize import brentq
from scipy.special import ellipeinc
from scipy.stats import ortho_group
from sympy import cos, pi, sin

import symgeo as sg
from symgeo._solvers import periodic
from symgeo.errors import NotUnique
from tests.manifolds.catalogue import turns
from tests.manifolds.charts import TURN, chart, u, v

TAU = 2 * np.pi
assert_allclose = partial(np.testing.assert_allclose, rtol=0)


def brute_force(angles, weights, metric=((1,),)):
    """Return the mean of the copies, among all choices, that have the least variance."""
    angles, weights = np.reshape(angles, (len(angles), -1)) % TAU, weights / np.sum(weights)
    count, dim = angles.shape
    shifts = np.array(list(product((-1, 0, 1), repeat=(count - 1) * dim))).reshape(
        -1, count - 1, dim
    )
    copies = angles + TAU * np.pad(shifts, ((0, 0), (1, 0), (0, 0)))
    means = weights @ copies
    gaps = copies - means[:, None]
    return means[(np.einsum("cni,ij,cnj->cn", gaps, metric, gaps) @ weights).argmin()]


def rotation(t):
    return np.array([[np.cos(t), -np.sin(t)], [np.sin(t), np.cos(t)]])


def waves(frequencies, radii):
    """Return the function from angles to points whose planes turn at these frequencies."""

    def point(angles):
        phases = np.array(frequencies) @ np.atleast_1d(angles)
        return (np.c_[np.cos(phases), np.sin(phases)] * np.c_[radii]).ravel()

    return point


def ellipse(angle):
    """The point of (2 cos u, sin u) at this part of the way round, by an elliptic integral."""
    way = angle % TAU / TAU * ellipeinc(TAU, -3)
    t = brentq(lambda t: ellipeinc(t, -3) - way, -1, 7, xtol=1e-15)
    return np.array([2 * np.cos(t), np.sin(t)])


UNIT, WARP = waves([[1]], [1]), u + sin(u) / 2
CIRCLES = {
    "sphere": (lambda: sg.Sphere(2), UNIT),
    "huge": (lambda: sg.Sphere(2, 1e40), waves([[1]], [1e40])),
    "tiny": (lambda: sg.Sphere(2, 1e-40), waves([[1]], [1e-40])),
    "SO": (lambda: sg.SO(2), rotation),
    "mirrors": (lambda: sg.O(2), lambda t: rotation(t) * [1, -1]),
    "U": (lambda: sg.U(1), lambda t: np.exp([[1j * t]])),
    "lines": (lambda: sg.Grassmannian(2, 1), lambda t: np.outer(UNIT(t / 2), UNIT(t / 2))),
    "scaled": (lambda: sg.ScaledStiefel(2, [3, 1]), lambda t: rotation(t) * [3, 1]),
    "Takagi": (lambda: sg.TakagiOrbit([2]), lambda t: 2 * np.exp([[1j * t]])),
    "knot": (lambda: sg.Orbit([turns(2, 3)], [1, 0, 2, 0]), waves([[2], [3]], [1, 2])),
    "idle plane": (lambda: sg.Orbit([turns(1, 3)], [0, 0, 2, 0]), waves([[1], [1]], [0, 2])),
    "chart": (lambda: chart("circle"), UNIT),
    "uneven": (lambda: sg.Embedded([cos(WARP), sin(WARP)], {u: TURN}), UNIT),
    "seam": (lambda: sg.Embedded([cos(pi * (u + u**2)), sin(pi * (u + u**2))], {u: (0, 1)}), UNIT),
    "ellipse": (lambda: chart("ellipse"), ellipse),
}


@pytest.mark.parametrize("name", CIRCLES)
def test_circles(name):
    M, point, rng = CIRCLES[name][0](), CIRCLES[name][1], np.random.default_rng(1)
    angles, weights = rng.uniform(0, TAU, (12, 6)), rng.uniform(0.2, 1, (12, 6)) ** 3
    means = M.frechet_mean([[point(t) for t in row] for row in angles], weights)
    right = [point(brute_force(*sample)[0]) for sample in zip(angles, weights, strict=True)]
    assert_allclose(means, right, atol=1e-12 * abs(means).max())
    with pytest.raises(NotUnique):
        M.frechet_mean([point(0.4 + TAU * k / 5) for k in range(5)])


def test_five_points_on_a_parametrised_circle():
    points = [UNIT(t) for t in np.radians([70, 135, 250, 300, 310])]
    assert_allclose(chart("circle").frechet_mean(points), UNIT(np.radians(357)), atol=1e-14)


def test_many_points_on_a_circle():
    angles = np.random.default_rng(2).uniform(0, TAU, 3000)
    candidates = angles.mean() + TAU * np.arange(3000) / 3000
    costs = [(((angles - m + np.pi) % TAU - np.pi) ** 2).sum() for m in candidates]
    mean = sg.Sphere(2).frechet_mean(np.c_[np.cos(angles), np.sin(angles)])
    assert_allclose(mean, UNIT(candidates[np.argmin(costs)]), atol=1e-13)


def test_only_a_tie_raises():
    M, corners = sg.Sphere(2), TAU * np.arange(10_000) / 10_000
    with pytest.raises(NotUnique):
        M.frechet_mean(np.c_[np.cos(corners), np.sin(corners)])
    with pytest.raises(NotUnique) as caught:
        M.frechet_mean([[[1, 0], [0, 1]], [[1, 0], [-1, 0]]], [1, 1e-6])
    assert caught.value.index == 1
    assert_allclose(M.frechet_mean([UNIT(0), UNIT(np.pi - 1e-12)]), [0, 1], atol=1e-11)
    light = M.frechet_mean([UNIT(0), UNIT(np.pi + 1e-12)], [1 - 1e-6, 1e-6])
    assert_allclose(light, UNIT(-1e-6 * np.pi), atol=1e-14)


SKEW, RADII = [[1, 0], [0, 1], [1, 1]], [1, 2, 3]
SKEW3 = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, -1]]


def generated(frequencies, radii):
    point = [entry for radius in radii for entry in (radius, 0)]
    return sg.Orbit([turns(*column) for column in zip(*frequencies, strict=True)], point)


def embedded(phases, radii, box=None):
    entries = [r * f(phase) for phase, r in zip(phases, radii, strict=True) for f in (cos, sin)]
    return sg.Embedded(entries, box or {u: TURN, v: TURN})


TORI = {
    "product": (lambda: generated([[1, 0], [0, 1]], [1, 30]), np.eye(2), [1, 30]),
    "skew": (lambda: generated(SKEW, RADII), SKEW, RADII),
    "other generators": (lambda: generated([[2, 1], [1, 3], [3, 4]], RADII), SKEW, RADII),
    "three": (lambda: generated(SKEW3, [1, 1, 2, 1]), SKEW3, [1, 1, 2, 1]),
    "Clifford": (lambda: embedded([u, v], [1, 1]), np.eye(2), [1, 1]),
    "skew chart": (lambda: embedded([u, v, u + v], RADII), SKEW, RADII),
    "warped": (lambda: embedded([WARP, v + cos(u)], [1, 2]), np.eye(2), [1, 2]),
    "twisted": (lambda: embedded([u + v, u - v], [1, 2], {u: TURN, v: (0, pi)}), np.eye(2), [1, 2]),
}


@pytest.mark.parametrize("name", TORI)
def test_flat_tori(name):
    build, frequencies, radii = TORI[name]
    M, point, rng = build(), waves(frequencies, radii), np.random.default_rng(3)
    metric = np.transpose(frequencies) * np.square(radii) @ frequencies
    angles = rng.uniform(0, TAU, (10, 7 - M.dim, M.dim))
    weights = rng.uniform(0.2, 1, angles.shape[:2])
    means = M.frechet_mean([[point(t) for t in row] for row in angles], weights)
    right = [point(brute_force(a, w, metric)) for a, w in zip(angles, weights, strict=True)]
    assert_allclose(means, right, atol=1e-11)
    with pytest.raises(NotUnique):
        M.frechet_mean([point(angles[0, 0] + TAU * k / 3 * np.eye(M.dim)[0]) for k in range(3)])


@pytest.mark.parametrize("name", ["skew", "twisted"])
def test_distant_points_of_a_torus(name):
    build, frequencies, radii = TORI[name]
    M, point, rng = build(), waves(frequencies, radii), np.random.default_rng(8)
    metric = np.transpose(frequencies) * np.square(radii) @ frequencies
    for a, b in rng.uniform(0, TAU, (4, 2, 2)):
        copies = b - a + TAU * np.array(list(product((-1, 0, 1), repeat=2)))
        right = ((copies @ metric) * copies).sum(axis=1).min() ** 0.5
        assert_allclose(M.dist(point(a), point(b)), right, atol=1e-11)


def test_nearest_points_of_a_tightly_wound_curve():
    rng, point = np.random.default_rng(9), waves([[1], [400]], [1, 1])
    angles = rng.uniform(0, TAU, 40)
    # Each is pushed three quarters of the way to the next sheet, a 400th of a turn on.
    near, far = (np.array([point(t) for t in angles + shift]) for shift in (TAU / 400, 0))
    found = generated([[1], [400]], [1, 1]).project(0.75 * near + 0.25 * far)
    assert_allclose(found, near, atol=1e-4)


def test_a_torus_in_random_axes():
    rng = np.random.default_rng(4)
    axes, radii = ortho_group.rvs(6, random_state=rng), 1e3 * rng.uniform(1, 2, 3)
    generators = [axes @ np.array(turns(*f), dtype=float) @ axes.T for f in np.transpose(SKEW)]
    M, point = sg.Orbit(generators, axes @ waves(SKEW, radii)([0, 0])), waves(SKEW, radii)
    angles, metric = rng.uniform(0, TAU, (5, 2)), np.transpose(SKEW) * radii**2 @ SKEW
    mean = M.frechet_mean([axes @ point(t) for t in angles])
    assert_allclose(mean, axes @ point(brute_force(angles, np.ones(5), metric)), atol=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
def test_two_by_two_matrices_with_given_singular_values_are_tori(sign):
    def point(angles):
        a, b = angles.sum() / 2, (angles[0] - angles[1]) / 2
        return rotation(a) @ np.diag([3, sign]) @ rotation(b)

    angles = np.random.default_rng(5).uniform(0, TAU, (5, 2))
    mean = sg.SingularValueOrbit(2, 2, [3, 1]).frechet_mean([point(t) for t in angles])
    assert_allclose(mean, point(brute_force(angles, np.ones(5), np.eye(2))), atol=1e-13)


def test_many_points_on_a_skew_torus_beat_a_grid():
    rng, point = np.random.default_rng(6), waves(SKEW, RADII)
    angles, metric = rng.uniform(0, TAU, (60, 2)), np.transpose(SKEW) * np.square(RADII) @ SKEW
    mean = generated(SKEW, RADII).frechet_mean([point(t) for t in angles])
    grid = np.array(
        [np.arctan2(mean[1:4:2], mean[:4:2]), *product(np.arange(0, TAU, 0.1), repeat=2)]
    )
    gaps = (angles - grid[:, None] + np.pi) % TAU - np.pi
    copies = (gaps + TAU * np.array(shift) for shift in product((-1, 0, 1), repeat=2))
    costs = np.min([((z @ metric) * z).sum(axis=-1) for z in copies], axis=0).mean(axis=1)
    assert costs.argmin() == 0


def test_a_search_takes_over_where_branch_and_bound_is_too_long(monkeypatch):
    M, angles = generated(SKEW, RADII), np.random.default_rng(7).normal(0, 1.2, (30, 2))
    points = [waves(SKEW, RADII)(t) for t in angles]
    exact = M.frechet_mean(points)
    monkeypatch.setattr(periodic, "MAX_WORK", 500)
    assert_allclose(M.frechet_mean(points), exact, atol=1e-13)


def test_curved_or_one_sided_surfaces_are_not_taken_for_tori():
    klein = [*(cos(u) * f(v) for f in (cos, sin)), *(2 * sin(u) * f(v / 2) for f in (cos, sin))]
    for M in (
        sg.Sphere(3),
        sg.SO(3),
        sg.U(2),
        chart("torus"),
        sg.Embedded([*klein, cos(u)], {u: TURN, v: TURN}),
    ):
        assert M.backend.model().torus(M.backend.model().base) is None


@pytest.mark.parametrize("name", ["sphere", "knot", "uneven"])
def test_thirty_digits(name):
    def point(t):
        planes = [(2 * t, 1), (3 * t, 2)] if name == "knot" else [(t, 1)]
        return [radius * f(phase) for phase, radius in planes for f in (cos, sin)]

    points = [point(sympy.Integer(t)) for t in (0, 1, 4)]
    mean = CIRCLES[name][0]().frechet_mean(points, dps=30)
    with mpmath.workdps(40):
        right = [mpmath.mpf(entry.evalf(40)) for entry in point((5 - 2 * pi) / 3)]
        assert abs(mean - right).max() < 1e-30


@pytest.mark.parametrize("name", ["sphere", "ellipse"])
def test_a_start_asks_for_a_local_mean(name):
    M, point = CIRCLES[name][0](), CIRCLES[name][1]
    points = [point(TAU * k / 3) for k in range(3)]
    assert_allclose(M.frechet_mean(points, start=point(2.3)), points[1], atol=1e-13)


def test_a_very_thin_torus():
    radii, angles = np.array([1000, 0.1]), np.random.default_rng(0).uniform(0, 2 * np.pi, (9, 2))
    M = sg.Embedded([1000 * cos(u), 1000 * sin(u), cos(v) / 10, sin(v) / 10], {u: TURN, v: TURN})
    circles = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    mean = M.frechet_mean((circles * radii[:, None]).reshape(-1, 4))
    expected = sg.Sphere(2).frechet_mean(circles.swapaxes(0, 1))
    assert_allclose(mean.reshape(2, 2) / radii[:, None], expected, atol=1e-11)
