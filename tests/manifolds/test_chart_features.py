"""Charts with narrow, steep, flat or distant features, against brute force and quadrature."""

from functools import cache

import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy import integrate, optimize
from sympy import Rational, cos, exp, oo, pi, sin

import symgeo as sg
from symgeo.errors import LimitExceeded, NotUnique
from tests.manifolds.charts import HALF, TURN, u, v, w

SQUARE = {u: (-1, 1), v: (-1, 1)}


def curve(height, low=-1, high=1):
    return sg.Embedded([u, height], {u: (low, high)})


@cache
def hill():
    return sg.Embedded([u, v, exp(-400 * (u**2 + v**2))], SQUARE)


def centre_and_width(seed, narrowest):
    rng = np.random.default_rng(seed)
    centre = [Rational(int(n), 1000) for n in rng.integers(-800, 800, 2)]
    return rng, centre, Rational(1, int(10 ** rng.uniform(2, narrowest)))


def least_distance(point, x, samples):
    """Return the distance from x to a plane curve, by zooming in on its nearest sample."""
    for _ in range(4):
        gaps = np.hypot(*(np.array(point(samples)) - np.c_[x]))
        i = gaps.argmin()
        samples = np.linspace(samples[max(i - 1, 0)], samples[min(i + 1, len(gaps) - 1)], 1001)
    return gaps.min()


@pytest.mark.parametrize(
    ("height", "low", "high"),
    [
        (exp(-(u**2)), -20, 20),
        ((u - 1000) ** 6, 999, 1001),
        (sin(300 * u), -1, 1),
        (1 / (1 + exp(-2000 * u)), -1, 1),
        (abs(u - 3) ** 3 / 20, -1, 1),
    ],
    ids=str,
)
def test_smooth_graphs_are_accepted_and_right(height, low, high):
    M, t = curve(height, low, high), np.linspace(low, high, 400_001)
    f = sympy.lambdify(u, height)
    x = np.array([0.4 * low + 0.6 * high, 0.45])
    with np.errstate(over="ignore"):
        expected = least_distance(lambda t: (t, f(t)), x, t)
        fine, coarse = (np.hypot(np.diff(s), np.diff(f(s))).sum() for s in (t, t[::2]))
    assert_allclose(np.linalg.norm(M.project(x) - x), expected, rtol=1e-9)
    p, q = M.embedding(u=[low, high])
    assert_allclose(M.dist(p, q), (4 * fine - coarse) / 3, rtol=1e-6)
    middle = M.embedding(u=x[0])
    assert_allclose(M.exp(p, M.log(p, middle)), middle, atol=1e-10)


def test_a_steep_end_does_not_blur_the_other():
    M, x = curve(exp(50 * u), 0, 1), np.array([0.3, 2])
    expected = least_distance(lambda t: (t, np.exp(50 * t)), x, np.linspace(0, 0.1, 1001))
    assert_allclose(np.linalg.norm(M.project(x) - x), expected, rtol=1e-12)


def test_curvature_of_narrow_and_wiggly_surfaces():
    assert_allclose(hill().scalar_curvature([0, 0, 1]), 2 * 800**2, rtol=1e-12)
    M = sg.Embedded([u, v, cos(20 * u) + cos(u) + v**2], {u: (-2, -1), v: (-2, -1)})
    slope, bend = -20 * np.sin(-30) - np.sin(-1.5), -400 * np.cos(30) - np.cos(1.5)
    expected = 4 * bend / (1 + slope**2 + 2.5**2) ** 2
    assert_allclose(M.scalar_curvature(u=-1.5, v=-1.25), expected, rtol=1e-12)
    assert_allclose(M.scalar_curvature(M.embedding(u=-1.5, v=-1.25)), expected, rtol=1e-10)


def test_projection_onto_a_long_spiral():
    M, t = sg.Embedded([u * cos(u), u * sin(u)], {u: (1, 200 * pi)}), 519.275564186433
    x = (t + 1) * np.array([np.cos(t), np.sin(t)])
    samples = np.linspace(t - 20, t + 20, 100_001)
    expected = least_distance(lambda t: (t * np.cos(t), t * np.sin(t)), x, samples)
    assert_allclose(np.linalg.norm(M.project(x) - x), expected, rtol=1e-11)


def test_projection_onto_an_egg_box():
    M = sg.Embedded([u, v, sin(25 * u) * sin(25 * v) / 5], SQUARE)
    points = np.vstack([[0.71, -0.6, 0.58], np.random.default_rng(0).uniform(-0.9, 0.9, (6, 3))])
    grid = np.reshape(np.meshgrid(*[np.linspace(-1, 1, 700)] * 2), (2, -1))
    for x, found in zip(points, M.project(points), strict=True):

        def gap(z, x=x):
            return (np.array([*z, np.sin(25 * z[0]) * np.sin(25 * z[1]) / 5]).T - x).T

        starts = grid.T[(gap(grid) ** 2).sum(axis=0).argsort()[:4]]
        best = min(optimize.least_squares(gap, z, bounds=(-1, 1)).cost for z in starts)
        assert abs(gap(found[:2]) - (found - x)).max() < 1e-13
        assert np.sum((found - x) ** 2) / 2 <= best + 1e-13


@pytest.mark.parametrize("seed", range(6))
def test_a_random_bump_on_a_curve_is_never_missed(seed):
    rng, (c, _), width = centre_and_width(seed, 6)
    slope = Rational(int(10 ** rng.uniform(0, 4)), 10)
    M = curve(slope * width * exp(-(((u - c) / width) ** 2)))
    c, w, slope = float(c), float(width), float(slope)
    near = c + w * np.linspace(-8, 8, 20_001)

    def point(t):
        return t, slope * w * np.exp(-(((t - c) / w) ** 2))

    x = np.array([c, slope * w]) + w * rng.uniform(0.2, 2, 2)
    assert_allclose(np.linalg.norm(M.project(x) - x), least_distance(point, x, near), rtol=1e-8)
    excess = mpmath.quad(
        lambda t: mpmath.hypot(1, 2 * slope * t * mpmath.exp(-(t**2))) - 1,
        [0, *np.geomspace(1e-4, 1, 9), *np.arange(1.5, 7, 0.5)],
    )
    assert_allclose(M.dist([-1, 0], [1, 0]), 2 + 2 * w * float(excess), rtol=1e-12)
    assert M.backend.model().max_curvature >= 2 * slope / w


@pytest.mark.parametrize("seed", range(3))
def test_a_random_spike_on_a_surface_is_never_missed(seed):
    rng, (a, b), width = centre_and_width(seed, 4.5)
    M = sg.Embedded([u, v, exp(-((u - a) ** 2 + (v - b) ** 2) / width**2) / 2], SQUARE)
    w, offset = float(width), rng.uniform(-0.1, 0.1, 2)
    x = np.array([*(np.array([a, b], dtype=float) + offset), rng.uniform(0.3, 0.7)])
    # On a surface of revolution, the nearest point lies in the plane through x and the axis.
    expected = least_distance(
        lambda r: (r, np.exp(-((r / w) ** 2)) / 2),
        [np.hypot(*offset), x[2]],
        w * np.linspace(0, 8, 20_001),
    )
    assert_allclose(np.linalg.norm(M.project(x) - x), expected, rtol=1e-10)
    assert M.backend.model().max_curvature >= 1 / w**2


@pytest.mark.parametrize(
    "call",
    [
        lambda: curve(exp(-(10**10) * u**2)).project([0, 0.5]),
        lambda: curve(cos(40 * pi * u)).project([0.025, 3]),
        lambda: hill().project([0, 0, 0.5]),
        lambda: hill().log([0.5, 0, 0], [-0.5, 0, 0]),
    ],
)
def test_ties_raise(call):
    with pytest.raises(NotUnique):
        call()


def test_a_geodesic_over_a_narrow_hill_obeys_clairaut():
    """With r·sin θ = c along it, its length and the angle that it sweeps are integrals in r."""
    M = hill()
    p, q = M.embedding(u=[0.5, -0.5], v=[0.1, -0.05])
    velocity = M.log(p, q)
    c = abs(np.cross(p, velocity)[2]) / np.linalg.norm(velocity)

    def total(rate):
        def integrand(s):  # Here r² = c² + s².
            r = np.hypot(c, s)
            return np.hypot(1, 800 * r * np.exp(-400 * r**2)) * rate(r)

        ends = (np.sqrt(z @ z - c**2) for z in (p, q))
        return sum(integrate.quad(integrand, 0, end, epsabs=1e-13, epsrel=1e-13)[0] for end in ends)

    angle = np.arccos(p @ q / np.linalg.norm(p) / np.linalg.norm(q))
    assert_allclose(total(lambda r: c / r**2), angle, rtol=1e-10)
    assert_allclose(total(lambda r: 1), np.linalg.norm(velocity), rtol=1e-11)
    assert_allclose(M.exp(p, velocity), q, atol=1e-11)
    assert_allclose(M.dist([0.5, 0.5, 0], [0.5, -0.7, 0]), 1.2, rtol=1e-14)


def test_the_way_down_a_steep_hill_is_its_meridian():
    p, q = hill().embedding(u=[0.012, 0.3], v=[0.016, 0.4])
    expected = integrate.quad(
        lambda r: np.hypot(1, 800 * r * np.exp(-400 * r**2)), 0.02, 0.5, epsabs=1e-13
    )
    assert_allclose(hill().dist(p, q), expected[0], rtol=1e-11)


def test_ends_with_infinite_slope_and_the_tip_of_a_cone():
    assert_allclose(curve(sympy.sqrt(1 - u**2)).dist([-1, 0], [1, 0]), np.pi, rtol=1e-11)
    cone = sg.Embedded([u * cos(v), u * sin(v), u], {u: (0, 1), v: TURN})
    assert_allclose(cone.project([0, 0, -1]), 0, atol=1e-15)
    with pytest.raises(NotUnique):
        cone.project([0, 0, 5])


def test_a_spike_in_three_dimensions():
    height = exp(-(10**4) * ((u - 0.3) ** 2 + (v - 0.1) ** 2 + w**2)) / 2
    M, x = sg.Embedded([u, v, w, height], SQUARE | {w: (-1, 1)}), [0.3, 0.2, 0, 0.6]
    radii = np.linspace(0, 0.1, 10_001)
    expected = least_distance(lambda r: (r, np.exp(-1e4 * r**2) / 2), [0.1, 0.6], radii)
    assert_allclose(np.linalg.norm(M.project(x) - x), expected, rtol=1e-11)
    assert M.backend.model().max_curvature >= 10**4


def test_two_close_turns_of_a_helix_are_told_apart():
    M = sg.Embedded([cos(u), sin(u), u / 10**5], {u: (0, 20)})
    t = 1.234 + 2 * np.pi * np.arange(3)
    x = M.embedding(u=t) * [1.01, 1.01, 1]
    assert_allclose(M.coordinates(M.project(x))[:, 0], t, atol=1e-9)
    assert_allclose(M.dist(*M.embedding(u=t[:2])), 2 * np.pi * np.hypot(1, 1e-5), rtol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_narrow_faults_are_found_and_near_misses_are_not(seed):
    _, (a, b), width = centre_and_width(seed, 6)
    dip, spot = exp(-(((u - a) / width) ** 2)), (u - a) ** 2 + (v - b) ** 2
    for make, message in [
        (lambda: curve(abs(u - a) * dip), "not smooth"),
        (lambda: curve(width * sympy.sign(u - a)), "not smooth"),
        (lambda: curve(1 / ((u - a) ** 2 - width**4)), "not smooth"),
        (lambda: curve(sympy.sqrt(1 - 2 * dip)), "undefined"),
        (lambda: sg.Embedded([u, v, width * sympy.sqrt(spot)], SQUARE), "not smooth"),
        (lambda: sg.Embedded([u - (u - a) * dip, v, v**2], SQUARE), "degenerate"),
        (lambda: sg.Metric(sympy.diag(1, 1 - dip), {u: (-oo, oo), v: (0, oo)}), "degenerate"),
    ]:
        with pytest.raises(sg.SymgeoError, match=message) as caught:
            make()
        place = float(str(caught.value).partition("u = ")[2].partition(",")[0])
        assert abs(place - a) < 2 * width + 1e-4
    assert curve(1 / ((u - a) ** 2 + width**4)).dim == 1
    assert sg.Embedded([u - (u - a) * dip * Rational(99, 100), v, v**2], SQUARE).dim == 2


def test_a_fault_may_lie_on_a_face_but_not_just_inside():
    assert sg.Embedded([u - sin(u), 1 - cos(u)], {u: TURN}).dim == 1
    assert sg.Metric(sympy.diag(1, 1 + (u - v) ** 2), {u: (-oo, oo), v: (-oo, oo)}).dim == 2
    with pytest.raises(sg.SymgeoError, match=r"degenerate.* u = 0"):
        sg.Embedded([u**2, u**3], {u: (-1e-6, 1)})
    with pytest.raises(sg.SymgeoError, match=r"not smooth.* u = 0"):
        curve(sympy.gamma(u), -0.5, 3)


def test_exponents_that_are_floats():
    box = {u: (0, oo), v: (0, 1)}
    assert sg.Metric(sympy.diag(1, (u ** (2 / 3)) ** 2), box).scalar_curvature.expr == 4 / (
        9 * u**2
    )
    p = 0.123456789
    M = sg.Metric(sympy.diag(1, u ** (2 * p)), box)
    assert_allclose(M.scalar_curvature(u=3), 2 * p * (1 - p) / 9, rtol=1e-13)


def test_the_box_of_schwarzschild_may_start_at_a_symbol():
    m, (t, r) = sympy.Symbol("m", positive=True), sympy.symbols("t r")
    g = sympy.diag(2 * m / r - 1, 1 / (1 - 2 * m / r), r**2, r**2 * sin(u) ** 2)
    assert sg.Metric(g, {t: (-oo, oo), r: (2 * m, oo), u: HALF, v: TURN}).ricci.expr == 0


def test_the_gamma_family_at_a_large_whole_shape():
    g = [[sympy.polygamma(1, u), -1 / v], [-1 / v, u / v**2]]
    found = sg.Metric(g, {u: (0, oo), v: (0, oo)}).scalar_curvature(u=100_000, v=1)
    with mpmath.workdps(40):
        first, second = (mpmath.psi(n, 100_000) for n in (1, 2))
        expected = (first + 100_000 * second) / (2 * (100_000 * first - 1) ** 2)
    assert_allclose(found, float(expected), rtol=1e-12)


@pytest.mark.parametrize("closed_form", [True, False])
def test_curvature_of_a_graph_with_or_without_a_closed_form(closed_form):
    a = sympy.Symbol("a")
    f = sin(a * u + v) * cos(u + pi / 5) if closed_form else ((a + u + v) / 3) ** 200
    M, at = sg.Embedded([u, v, f], {u: (0, 0.6), v: (0, 0.4)}), {u: 0.58, v: 0.38, a: 2}
    expected = 2 * sympy.hessian(f, (u, v)).subs(at).evalf(30).det()
    expected /= (1 + f.diff(u) ** 2 + f.diff(v) ** 2).subs(at).evalf() ** 2
    assert_allclose(M.scalar_curvature(u=0.58, v=0.38, a=2), float(expected), atol=1e-9)
    if not closed_form:
        with pytest.raises(LimitExceeded, match="too large"):
            M.scalar_curvature.code("numpy")


def test_shifted_powers_stay_unexpanded():
    shift = u - 1000
    expected = 900 * shift**8 / (36 * shift**10 + 1) ** 3
    assert curve(shift**6, 999, 1001).tension_norm2.expr == expected


def test_an_embedding_that_cancels_keeps_its_digits():
    M = curve((exp(u) - 1) / u, 0, 1)
    assert_allclose(M.tension_norm2(M.embedding(u=1e-9)), (1 / 9) / 1.25**3, rtol=1e-8)


@pytest.mark.parametrize(
    ("height", "plain", "low", "high"),
    [
        (sympy.log(1 + exp(2000 * u)) / 2000, lambda t: np.logaddexp(0, 2000 * t) / 2000, -1, 1),
        (sympy.log(sympy.cosh(u)), lambda t: np.logaddexp(t, -t) - np.log(2), -800, 800),
        (sympy.expand((u - 1000) ** 6), lambda t: (t - 1000) ** 6, 999, 1001),
    ],
)
def test_graphs_whose_formulas_overflow_or_cancel(height, plain, low, high):
    M, t = curve(height, low, high), np.linspace(low, high, 400_001)
    x = np.array([(low + high) / 2 - 0.2, 0.6])
    expected = least_distance(lambda t: (t, plain(t)), x, t)
    for dps in (None, 20):
        found = np.asarray(M.project(x, dps=dps), dtype=float)
        assert_allclose(np.linalg.norm(found - x), expected, rtol=1e-9)
    fine, coarse = (np.hypot(np.diff(s), np.diff(plain(s))).sum() for s in (t, t[::2]))
    length = M.dist([low, plain(low)], [high, plain(high)])
    assert_allclose(length, (4 * fine - coarse) / 3, rtol=1e-9)


@pytest.mark.parametrize(
    ("height", "x", "side"),
    [
        (sympy.tanh(50 * u + 25 * v), [0.1, -1.334, 0.94], -1),
        (sympy.tanh(50 * u + 25 * v), [-1.26, 0.818, -0.187], 1),
        (exp(8 * u * v), [-0.29354544572706565, -3.6128586249738825, 1104.9009792778036], -1),
    ],
)
def test_a_nearest_point_on_a_steep_edge(height, x, side):
    edge = sympy.lambdify(u, height.subs(v, side))
    within = least_distance(lambda t: (t, edge(t)), x[::2], np.linspace(-1, 1, 100_001))
    found = sg.Embedded([u, v, height], SQUARE).project(x)
    assert_allclose(np.linalg.norm(found - x), np.hypot(within, x[1] - side), rtol=1e-11)


def test_a_geodesic_across_ridges():
    """The geodesic equation of a graph, integrated by scipy, leads from p to q."""
    M = sg.Embedded([u, v, cos(20 * u) + cos(u) + v**2], {u: (-2, -1), v: (-2, -1)})
    p, q = M.embedding(u=[-1.7, -1.3], v=[-1.58, -1.39])

    def rates(_, state):
        a, b, da, db = state
        slope = np.array([-20 * np.sin(20 * a) - np.sin(a), 2 * b])
        bend = 2 * db**2 - (400 * np.cos(20 * a) + np.cos(a)) * da**2
        return [da, db, *(-slope * bend / (1 + slope @ slope))]

    start = [*p[:2], *M.log(p, q)[:2]]
    end = integrate.solve_ivp(rates, (0, 1), start, "DOP853", rtol=1e-13, atol=1e-13).y[:2, -1]
    assert_allclose(end, q[:2], atol=1e-9)


@pytest.mark.parametrize(("a", "depth"), [(0.7, 1), (0.3, 1e-7)])
def test_a_shallow_valley_does_not_hide_a_zero(a, depth):
    dip = depth * exp(-(10**10) * ((u - a) ** 2 + (v - 0.3) ** 2))
    with pytest.raises(sg.SymgeoError, match="degenerate"):
        sg.Metric(sympy.diag(1, u**2 - 2 * u * v + v**2 + 1e-8 - dip), {u: (0, 1), v: (0, 1)})


def test_a_geodesic_that_leaves_is_named_by_its_place_in_the_batch():
    velocities = np.zeros((2, 3, 2))
    velocities[1, 2, 0] = 5
    with pytest.raises(sg.SymgeoError, match="leaves") as caught:
        curve(u**2).exp([0, 0], velocities)
    assert caught.value.index == (1, 2)


@pytest.mark.parametrize(
    ("profile", "bend"), [(cos(2 * w), 4), (sin(w) / w, 1 / 3), (sympy.sinc(3 * w), 3)], ids=str
)
def test_radial_waves_are_smooth_at_their_centre(profile, bend):
    M = sg.Embedded([u, v, profile.subs(w, sympy.sqrt(u**2 + v**2))], SQUARE)
    assert_allclose(M.scalar_curvature([0, 0, 1]), 2 * bend**2, rtol=1e-12)
    height, radii = sympy.lambdify(w, profile), np.linspace(1e-3, 1, 1000)
    expected = least_distance(lambda r: (r, height(r)), [0.5, 1.2], radii)
    for dps in (None, 20):
        found = np.asarray(M.project([0.3, 0.4, 1.2], dps=dps), dtype=float)
        assert_allclose(np.linalg.norm(found - [0.3, 0.4, 1.2]), expected, rtol=1e-12)
    with pytest.raises(sg.SymgeoError, match="not smooth"):
        sg.Embedded([u, v, sin(sympy.sqrt(u**2 + v**2))], SQUARE)
