"""Parametrised manifolds and metrics, against orbits, textbooks and finite differences."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy import integrate, special
from sympy import cos, oo, pi, sin

import symgeo as sg
from tests.manifolds.charts import HALF, TURN, R, a, b, c, chart, r, ring, u, v, w

SURFACES = ["torus", "ellipsoid", "Klein", "Möbius", "catenoid", "hemisphere", "hill"]
TWINS = {"S2": sg.Sphere(3), "S4": sg.Sphere(5), "SO3": sg.SO(3)}


def inner_coordinates(M, count=4):
    rng = np.random.default_rng(0)
    return {
        x.name: float(lo) + float(hi - lo) * rng.uniform(0.3, 0.7, count)
        for x, lo, hi in M.chart.limits
    }


def tangents(M, p, count, length=1.0):
    vectors = M.tangent_project(p, M.random_noise((count, len(p)), rng=1))
    axes = tuple(range(2, vectors.ndim))
    return vectors * length / np.sqrt((vectors**2).sum(axes, keepdims=True))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("S2", 2),
        ("S4", 12),
        ("SO3", sg.SO(3).scalar_curvature.expr),
        ("V24", sg.Stiefel(4, 2).scalar_curvature.expr),
        ("any torus", 2 * cos(u) / (r * (R + r * cos(u)))),
        ("catenoid", -2 / sympy.cosh(u) ** 4),
        ("hemisphere", 2),
        ("trefoil", 0),
    ],
    ids=str,
)
def test_scalar_curvature_comes_out_simplified(name, expected):
    assert chart(name).scalar_curvature.expr == expected


def test_ellipsoid_has_its_textbook_curvature():
    M, at = chart("any ellipsoid"), {"u": 0.7, "v": 2.1, "a": 3, "b": 2, "c": 0.5}
    x, y, z = p = M.embedding(**at)
    expected = 2 / (9 * (x**2 / 81 + y**2 / 16 + z**2 * 16) ** 2)
    assert_allclose(M.scalar_curvature(**at), expected, rtol=1e-13)
    assert_allclose(M.scalar_curvature(p, a=3, b=2, c=0.5), expected, rtol=1e-12)
    assert M.scalar_curvature.expr.free_symbols == {u, v, a, b, c}
    assert sympy.count_ops(M.scalar_curvature.expr) < 50


def test_an_unknown_function_gives_the_curvature_of_any_graph():
    f = sympy.Function("f")(u, v)
    M = sg.Embedded([u, v, f], {u: (0, 1), v: (0, 1)})
    expected = 2 * sympy.hessian(f, (u, v)).det() / (1 + f.diff(u) ** 2 + f.diff(v) ** 2) ** 2
    assert sympy.cancel(M.scalar_curvature.expr - expected) == 0


@pytest.mark.parametrize("name", SURFACES)
def test_exact_and_numerical_geometry_agree(name):
    """The expressions come from polynomials, and values at ambient points from frames."""
    M = chart(name)
    at = inner_coordinates(M)
    p = M.embedding(**at)
    assert_allclose(M.coordinates(p).T, list(at.values()), atol=1e-12)
    for formula in (
        M.scalar_curvature,
        M.tension_norm2,
        M.second_fundamental_form_norm2,
        M.tension,
    ):
        assert_allclose(formula(p), formula(**at), atol=1e-11)
    vectors = tangents(M, p, 3)
    for formula, count in [
        (M.second_fundamental_form, 2),
        (M.ricci, 2),
        (M.sectional_curvature, 2),
        (M.riemann, 3),
    ]:
        namespace = {}
        exec(formula.code("numpy"), namespace)
        exported = namespace[formula.name](*vectors[:count], *at.values())
        assert_allclose(exported, formula(p, *vectors[:count]), atol=1e-10)
        assert_allclose(exported, formula(*vectors[:count], **at), atol=1e-10)


@pytest.mark.parametrize("name", ["ellipsoid", "Klein", "hill", "SO3"])
def test_metric_alone_gives_what_gauss_equation_does(name):
    M = chart(name)
    intrinsic, at = (
        sg.Metric(M.metric.expr, {x: ends for x, *ends in M.chart.limits}),
        inner_coordinates(M),
    )
    assert_allclose(intrinsic.scalar_curvature(**at), M.scalar_curvature(**at), atol=1e-12)
    assert_allclose(intrinsic.christoffel(**at), M.christoffel(M.embedding(**at)), atol=1e-11)
    place = np.transpose(list(at.values()))
    x, y, z = components = np.random.default_rng(2).normal(size=(3, 4, M.dim))

    def pushed(direction, h=1e-5):
        ends = (dict(zip(at, (place + t * direction).T, strict=True)) for t in (h, -h))
        return np.subtract(*(M.embedding(**end) for end in ends)) / (2 * h)

    p, ambient = M.embedding(**at), list(map(pushed, components))
    assert_allclose(pushed(intrinsic.riemann(place, x, y, z)), M.riemann(p, *ambient), atol=1e-6)
    assert_allclose(intrinsic.ricci(place, x, y), M.ricci(p, *ambient[:2]), atol=1e-6)
    expected = M.sectional_curvature(p, *ambient[:2])
    assert_allclose(intrinsic.sectional_curvature(x, y, **at), expected, atol=1e-6)


def test_metrics_from_textbooks():
    m, t = sympy.symbols("m t", positive=True)
    warp = 1 - 2 * m / r
    g = sympy.diag(-warp, 1 / warp, r**2, r**2 * sin(u) ** 2)
    hole = sg.Metric(g, {t: (-oo, oo), r: (2 * m, oo), u: HALF, v: TURN})
    assert hole.ricci.expr == 0
    assert hole.christoffel.expr[1, 2, 2] == 2 * m - r
    space = sg.Metric(sympy.eye(3) / w**2, {u: (-oo, oo), v: (-oo, oo), w: (0, oo)})
    assert (space.sectional_curvature.expr, space.scalar_curvature()) == (-1, -6)
    assert space.ricci.components == sympy.Array(-2 * sympy.eye(3) / w**2)


@pytest.mark.parametrize("name", TWINS)
@pytest.mark.parametrize("offset", [0, 1e-9, 1e-4, 0.9])
def test_numerics_match_the_orbit_at_and_near_a_pole(name, offset):
    M, twin = chart(name), TWINS[name]
    pole = M.embedding(**{x.name: 0 for x in M.variables})[None].repeat(2, axis=0)
    p = twin.exp(pole, tangents(twin, pole, 1, offset)[0])
    x, y, z = tangents(twin, p, 3)
    q = twin.exp(p, 0.8 * x)
    assert_allclose(M.project(1.4 * p), p, atol=1e-12)
    assert_allclose(M.riemann(p, x, y, z), twin.riemann(p, x, y, z), atol=1e-11)
    assert_allclose(M.exp(p, 0.8 * x), q, atol=1e-12)
    assert_allclose(M.log(q, p), twin.log(q, p), atol=1e-12)
    over = -1.9 * twin.transport(p, 0.8 * x, x)
    carried = twin.transport(p, 0.8 * x, y)
    assert_allclose(M.transport(q, over, carried), twin.transport(q, over, carried), atol=1e-11)


@pytest.mark.parametrize("name", ["trefoil", "torus", "ellipsoid", "Klein", "Möbius", "hill"])
def test_projection_beats_every_sample(name):
    M = chart(name)
    x = 1.5 * M.random_noise(200, rng=3)
    distances = np.linalg.norm(x[:, None] - M.random_point(5000, rng=4), axis=2)
    assert (np.linalg.norm(x - M.project(x), axis=1) <= distances.min(axis=1)).all()


def test_a_nearest_point_may_lie_on_the_boundary():
    disc = sg.Embedded(ring(u, 0), {u: (0, 1), v: TURN})
    assert_allclose(disc.project([[3, 4, 2], [0, 0, 1]]), [[0.6, 0.8, 0], [0, 0, 0]], atol=1e-13)
    with pytest.raises(sg.SymgeoError, match="leaves the manifold"):
        disc.exp([0.5, 0, 0], [0, 1, 0])


def test_long_distances_are_arc_lengths():
    M, t = chart("trefoil"), np.array([0.3, 2.9])

    def speed(t):
        return np.linalg.norm(
            [np.cos(t) + 4 * np.cos(2 * t), 4 * np.sin(2 * t) - np.sin(t), 3 * np.cos(3 * t)]
        )

    assert_allclose(M.dist(*M.embedding(u=t)), integrate.quad(speed, *t)[0], rtol=1e-11)
    assert_allclose(chart("ellipse").dist([2, 0], [-2, 0]), 4 * special.ellipe(0.75), rtol=1e-11)
    with pytest.raises(sg.SymgeoError, match="not unique"):
        chart("ellipse").log([2, 0], [-2, 0])


def test_a_flat_torus_has_the_distances_of_its_lattice():
    M = sg.Embedded([cos(u), sin(u), 2 * cos(v), 2 * sin(v)], {u: TURN, v: TURN})
    p, q = M.embedding(u=[0.1, 3.5], v=[6.0, 2.0])
    assert_allclose(M.dist(p, q), np.hypot(2 * np.pi - 3.4, 2 * (2 * np.pi - 4)), rtol=1e-11)


def test_geodesics_keep_clairauts_constant_across_seams():
    M = chart("torus")
    p = M.random_point(3, rng=5)
    (velocity,) = tangents(M, p, 1, 9.0)
    q, arrival = M.exp(p, velocity), M.transport(p, velocity, velocity)
    assert_allclose(np.cross(q, arrival)[:, 2], np.cross(p, velocity)[:, 2], atol=1e-10)
    assert_allclose(M.project(q), q, atol=1e-12)


def test_mean_and_uniform_points():
    M, sphere = chart("S2"), sg.Sphere(3)
    points = sphere.project([0, 0, 1] + 0.3 * sphere.random_noise(8, rng=6))
    assert_allclose(M.frechet_mean(points), sphere.frechet_mean(points), atol=1e-11)
    # On the torus, the density of u is (2 + cos u)/4π, so cos u has the mean 1/4.
    radii = np.linalg.norm(chart("torus").random_point(20_000, rng=7)[:, :2], axis=1)
    assert abs(radii.mean() - 2.25) < 4 * radii.std() / 20_000**0.5


def test_thirty_digits():
    M = chart("ellipse")
    with mpmath.workdps(40):
        p, q = M.project([[3, 0], [2, 1]], dps=30)
        assert abs(q[0] ** 2 / 4 + q[1] ** 2 - 1) < 1e-30
        assert abs((2 - q[0]) * 4 * q[1] - (1 - q[1]) * q[0]) < 1e-30
        near = M.embedding(u="0.1", dps=40)
        assert abs(M.dist(p, near, dps=30) - mpmath.ellipe("0.1", -3)) < 1e-30


def test_pickles_and_substitutes():
    M = chart("any torus")
    copy, formula = pickle.loads(pickle.dumps((M, M.scalar_curvature)))
    assert copy == M
    assert formula(u=0, R=2, r=1) == pytest.approx(2 / 3)
    assert M.subs(R=2, r=1) == chart("torus")
    assert sg.Embedded([cos(u), sin(u)], {u: (0, 2 * np.pi)}) == chart("circle")


def test_euclidean_space_is_flat():
    M = sg.Euclidean(2, 3)
    p, q = M.random_noise(2, rng=0)
    assert_allclose(M.exp(p, M.log(p, q)), q)
    assert_allclose(M.dist(p, q), np.linalg.norm(p - q))
    assert_allclose(M.frechet_mean([p, q], [1, 3]), (p + 3 * q) / 4)
    assert (M.dim, M.scalar_curvature(), M.ricci(p, q, q), M.tension(p).any()) == (6, 0, 0, False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sg.Embedded([u + v, u + v], {u: (0, 1), v: (0, 1)}), "degenerate"),
        (lambda: sg.Embedded([u**2, u**3], {u: (-1, 2)}), "degenerate.* u = 0"),
        (lambda: sg.Embedded([cos(u) ** 3, sin(u) ** 3], {u: TURN}), "degenerate"),
        (lambda: chart("any torus").subs(R=1, r=2), "degenerate"),
        (lambda: chart("any torus").subs(R=1, r=1), "degenerate.* u = 3.1416"),
        (lambda: sg.Embedded([u**2, u * v, v**2], {u: (-1, 2), v: (-1, 3)}), "degenerate"),
        (lambda: sg.Embedded([u, 1 / u], {u: (-1, 2)}), "not smooth"),
        (lambda: sg.Embedded([u, sympy.sqrt(u)], {u: (-1, 2)}), "inside the box"),
        (lambda: sg.Embedded([u, sympy.I * u], {u: (0, 1)}), "must be real"),
        (lambda: sg.Embedded([u, u], {u: (1, 0)}), "lo < hi"),
        (lambda: sg.Embedded([u, u], {"u": (0, 1)}), "box must map"),
        (lambda: sg.Embedded([u, v], {u: (0, 1), v: (0, u)}), "depend on a coordinate"),
        (lambda: sg.Embedded([u, sympy.Symbol("u", real=True)], {u: (0, 1)}), "are called u"),
        (lambda: sg.Embedded([cos(u), sin(2 * u)], {u: TURN}).project([1, 1]), "crosses itself"),
        (lambda: sg.Embedded([u, u**2], {u: (0, oo)}).project([1, 1]), "finite box"),
        (lambda: sg.bayes_risk(sg.Embedded([cos(u), sin(u)], {u: (0, 3 * pi)})), "overlaps"),
        (lambda: chart("any torus").project([1, 2, 3]), "needs a number for R, r"),
        (lambda: chart("torus").project([0, 0, 1]), "not unique"),
        (lambda: chart("ellipse").project([0.5, 0]), "not unique"),
        (lambda: chart("torus").dist([3, 0, 0], [3.2, 0, 0]), "q is not on"),
        (lambda: sg.Metric([[1, u], [0, 1]], {u: (0, 1), v: (0, 1)}), "symmetric"),
        (lambda: sg.Metric([[1, 0], [0, u]], {u: (-1, 2), v: (0, 1)}), "degenerate"),
        (lambda: sg.Euclidean(3).random_point(), "no uniform"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(sg.SymgeoError, match=message):
        call()
