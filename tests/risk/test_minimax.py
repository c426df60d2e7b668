"""`minimax_risk` where a few samples or terms mislead, against other methods for the eigenvalue."""

import pickle

import numpy as np
import pytest
import scipy
import sympy
from numpy.testing import assert_allclose
from sympy import cos, exp, pi, sin

import symgeo as sg
from tests.manifolds.charts import HALF, TURN, chart, ring, t, u, v


def polar(radius, angle=t):
    return [radius * cos(angle), radius * sin(angle)]


def speed_and_potential(curve):
    """Return |x′| and the squared curvature, as functions of t."""
    first = sympy.Matrix(curve).diff(t)
    second, square = first.diff(t), first.dot(first)
    potential = (square * second.dot(second) - first.dot(second) ** 2) / square**3
    return sympy.lambdify(t, [sympy.sqrt(square), potential], cse=True)


def by_cosines(coefficients, fold, terms=150):
    """Return the top eigenvalue and function among even series of one period.

    ``coefficients`` gives the speed, the potential and, on a surface, the radius of revolution.
    """
    places = np.arange(2000) * 2 * np.pi / 2000 / fold
    speed, potential, *radius = coefficients(places)
    rates, area = fold * np.arange(terms)[:, None], speed * np.prod(radius, axis=0)
    values, slopes = np.cos(rates * places), rates * np.sin(rates * places) / speed
    operator = (values * potential * area) @ values.T - 4 * (slopes * area) @ slopes.T
    series = scipy.linalg.eigh(operator, (values * area / area.sum()) @ values.T)[1][:, -1]
    root = series @ values
    value = (potential * root**2 - 4 * (series @ slopes) ** 2) @ area / area.sum()
    return value, lambda at: series @ np.cos(rates * at)


def assert_value(risk, expected, tolerance=1e-10):
    assert abs(float(risk.coefficient(4)) - expected) <= risk.error < tolerance * expected


@pytest.mark.parametrize(
    ("fold", "depth"), [(9, 100), (12, 100), (18, 200), (50, 100), (200, 1000)]
)
def test_a_symmetric_curve(fold, depth):
    curve = polar(1 + cos(fold * t) / depth)
    M = sg.Embedded(curve, {t: TURN})
    risk, (value, root) = sg.minimax_risk(M), by_cosines(speed_and_potential(curve), fold)
    assert_value(risk, value)
    places = np.random.default_rng(fold).uniform(0, 2 * np.pi, 20)
    assert_allclose(risk.prior.density(M, M.embedding(t=places)), root(places) ** 2, rtol=1e-7)


def test_a_coil_in_space():
    curve = [*polar(2 + cos(24 * t) / 20), sin(24 * t) / 14]
    risk = sg.minimax_risk(sg.Embedded(curve, {t: TURN}))
    assert_value(risk, by_cosines(speed_and_potential(curve), 24)[0])


@pytest.mark.parametrize(
    ("angle", "box", "size"),
    [(t + 0.99 * sin(t), TURN, 1), (pi * (t + t**2), (0, 1), 10**8), (t, (5, 5 + 2 * pi), 1e-8)],
)
def test_the_parametrisation_and_the_size_do_not_matter(angle, box, size):
    risk = sg.minimax_risk(sg.Embedded([2 * size * cos(angle), size * sin(angle)], {t: box}))
    assert_value(risk, by_cosines(speed_and_potential([2 * cos(t), sin(t)]), 2)[0] / size**2)


def test_a_narrow_bump_matches_shooting():
    bump = exp(10**6 * (cos(t) - 1)) / 10**5
    coefficients = speed_and_potential(polar(1 + bump))

    def slope_opposite(value):
        def riccati(place, y):  # y is the derivative of log ω by arc length.
            speed, potential = coefficients(place)
            return speed * ((value - potential) / 4 - y**2)

        end = scipy.integrate.solve_ivp(riccati, (0, 0.01), [0], "DOP853", rtol=1e-12, atol=1e-14)
        rate = (value - 1) ** 0.5 / 2  # Beyond the bump, ω is a hyperbolic cosine.
        return end.y[0, -1] + rate * np.tanh(rate * (np.pi - 0.01))

    expected = scipy.optimize.brentq(slope_opposite, 1.001, 2, xtol=1e-14)
    risk = sg.minimax_risk(sg.Embedded(polar(1 + bump.subs(t, t - 1)), {t: TURN}))
    assert float(risk.coefficient(4)) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(("lean", "shares"), [(0, [1, 1]), (sympy.Rational(1, 10**9), [0, 2])])
def test_two_wells_that_nearly_tie(lean, shares):
    """The ends of a thin ellipse share the prior, unless one is sharper by the least amount."""
    M = sg.Embedded([20 * cos(t), sin(t) * (1 + lean * cos(t))], {t: TURN})
    risk = sg.minimax_risk(M)
    ends = risk.prior.density(M, [[20, 0], [-20, 0]])
    assert_allclose(ends / ends.mean(), shares, atol=1e-6)
    attained = float(sg.bayes_risk(M, risk.prior).coefficient(4))
    assert attained == pytest.approx(float(risk.coefficient(4)), rel=1e-10)


def test_a_prior_too_narrow_for_a_fourier_series_has_an_expression_and_pickles():
    M = sg.Embedded([300 * cos(t), sin(t)], {t: TURN})
    risk = pickle.loads(pickle.dumps(sg.minimax_risk(M)))
    expected = risk.prior.density(M, M.embedding(t=0.002))
    assert sympy.lambdify(t, risk.prior.expr)(0.002) == pytest.approx(expected, rel=1e-9)


def test_a_torus_with_ripples_round_its_tube():
    tube = 1 + cos(24 * t) / 500
    radius, height = 2 + tube * cos(t), tube * sin(t)
    speed = sympy.sqrt(radius.diff(t) ** 2 + height.diff(t) ** 2)
    k = (radius.diff(t) * height.diff(t, 2) - height.diff(t) * radius.diff(t, 2)) / speed**3
    m = height.diff(t) / radius / speed
    coefficients = sympy.lambdify(t, [speed, k**2 + m**2 - 4 * k * m / 3, radius], cse=True)
    risk = sg.minimax_risk(sg.Embedded(ring(radius, height), {t: TURN, v: TURN}))
    assert_value(risk, by_cosines(coefficients, 1, terms=250)[0])


def test_ripples_along_a_torus_do_not_depend_on_its_chart():
    def risk(around):
        tube = 1 + cos(24 * v) / 200
        surface = ring(2 + tube * cos(around), tube * sin(around))
        return sg.minimax_risk(sg.Embedded(surface, {u: TURN, v: TURN}))

    plain, uneven = risk(u), risk(u + sin(u) / 3)
    assert float(plain.coefficient(4)) > 2  # The smooth torus has 1.28.
    assert abs(plain.coefficient(4) - uneven.coefficient(4)) < plain.error + uneven.error < 1e-9


def test_a_surface_with_too_narrow_a_bump_is_refused():
    radius = 1 + exp(10**5 * (sin(u) * cos(v) - 1)) / 10**4
    with pytest.raises((sg.LimitExceeded, sg.NotConverged)):
        sg.minimax_risk(sg.Embedded(ring(radius * sin(u), radius * cos(u)), {u: HALF, v: TURN}))


@pytest.mark.parametrize("name", ["ellipse", "torus"])
def test_progress_is_reported(name):
    calls = []
    sg.minimax_risk(chart(name), progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[0][0] == 0 < calls[-1][0] == calls[-1][1]
