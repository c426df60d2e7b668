"""`MapFamily`, against complex arithmetic, scipy's least squares and SymPy's own derivatives."""

import pickle

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

import symgeo as sg
from symgeo.regression import MapFamily, regress
from tests.regression.samples import angles, derivatives, directions, logs, unit

SPHERE, CIRCLE, LINE = sg.Sphere(3), sg.Sphere(2), sg.Euclidean(1)
a, b, c, p, q, r = SYMBOLS = sympy.symbols("a b c p q r")
(t,) = LINE.variables


def boost():
    """Return the conformal maps of the sphere that move the centre of the ball to −(a, b, c)."""
    x, shift = SPHERE.variables, sympy.Matrix([a, b, c])
    return (1 - shift.dot(shift)) * (x - shift) / (x - shift).dot(x - shift) - shift


def turns():
    return sympy.rot_ccw_axis3(p) * sympy.rot_ccw_axis2(q) * sympy.rot_ccw_axis1(r)


def moebius(values, x):
    """The same maps, as fractional linear maps of the stereographic coordinate."""
    shift = np.asarray(values[:3])
    turn = Rotation.align_vectors([0, 0, 1], shift)[0]
    u = turn.apply(x)
    z = (u[:, 0] + 1j * u[:, 1]) / (1 - u[:, 2])
    z *= (1 - np.linalg.norm(shift)) / (1 + np.linalg.norm(shift))
    u = np.stack([2 * z.real, 2 * z.imag, abs(z) ** 2 - 1], axis=1) / (abs(z) ** 2 + 1)[:, None]
    return (Rotation.from_euler("ZYX", values[3:]) * turn.inv()).apply(u)


@pytest.fixture(scope="module")
def family():
    ranges = dict.fromkeys((a, b, c), (-0.57, 0.57))
    ranges |= {p: (-np.pi, np.pi), q: (-1.5, 1.5), r: (-sympy.pi, sympy.pi)}
    return MapFamily(SPHERE, SPHERE, turns() * boost(), ranges)


@pytest.mark.parametrize("loss", ["chordal", "geodesic"])
def test_moebius_maps(family, loss):
    truth, (x, noise) = [0.3, -0.2, 0.4, 3.1, -0.6, 1], directions(60, 100)
    y = unit(moebius(truth, x) + 0.1 * noise)
    fit = regress(x, y, family, loss)
    found = np.array([fit.parameters[symbol] for symbol in SYMBOLS])

    def residuals(values):
        return (np.subtract if loss == "chordal" else logs)(y, moebius(values, x)).ravel()

    theirs = least_squares(residuals, truth, "3-point", ftol=1e-15, xtol=1e-15, gtol=1e-15)
    assert_allclose(found, theirs.x, atol=1e-8)
    assert_allclose(fit.predict(x), moebius(found, x), atol=1e-14)
    hessian = derivatives(lambda v: np.sum(residuals(found + v) ** 2) / 60, 6, 1e-4)[1]
    assert_allclose(fit.hessian, hessian, atol=1e-5)
    named = {str(symbol): value for symbol, value in fit.parameters.items()}
    assert_allclose(family.first_order(loss)(x, y, **named).mean(axis=0), 0, atol=1e-13)
    assert_allclose(family.hessian(loss)(x, y, **named).mean(axis=0), hessian, atol=1e-5)
    assert fit.region().contains(dict(zip(SYMBOLS, truth, strict=True)))
    with pytest.raises(sg.SymgeoError, match="not linear"):
        _ = fit.matrix


@pytest.mark.parametrize("loss", ["chordal", "geodesic"])
def test_formulas_are_the_derivatives_of_the_loss(loss):
    x, angle = CIRCLE.variables, a + b * CIRCLE.variables[0]
    doubled = MapFamily(CIRCLE, sg.Sphere(2, 2), 2 * sympy.rot_axis3(angle)[:2, :2] * x, [a, b])
    y = sympy.Matrix(doubled.responses)
    gap, cosine = y - doubled.expr, y.dot(doubled.expr) / 4
    value = gap.dot(gap) if loss == "chordal" else 4 * sympy.acos(cosine) ** 2
    point = {x[0]: 0.6, x[1]: 0.8, y[0]: 0, y[1]: 2, a: 0.3, b: 0.7}
    expected = value, sympy.Array([value.diff(a), value.diff(b)]), sympy.hessian(value, [a, b])
    for name, wanted in zip(["loss", "first_order", "hessian"], expected, strict=True):
        formula = pickle.loads(pickle.dumps(getattr(doubled, name)(loss)))
        numbers = np.array(wanted.subs(point), dtype=float)
        assert_allclose(np.array(formula.expr.subs(point), dtype=float), numbers, rtol=1e-12)
        assert_allclose(formula([0.6, 0.8], [0, 2], a=0.3, b=0.7), numbers, rtol=1e-12)
        exec(formula.code("numpy"), scope := {})
        assert_allclose(scope[name](**{str(s): v for s, v in point.items()}), numbers, rtol=1e-12)


def test_euler_angles_give_the_rotation_although_many_give_the_same():
    x, y = directions(20, 0.2)
    fit = regress(
        x, y, MapFamily(SPHERE, SPHERE, turns() * SPHERE.variables, [p, q, r]), "geodesic"
    )
    assert_allclose(fit.matrix, regress(x, y, sg.SO(3), "geodesic").matrix, atol=1e-12)
    assert_allclose(np.mean(angles(pickle.loads(pickle.dumps(fit)).predict(x), y) ** 2), fit.loss)


def test_a_frequency_is_found_among_many_local_minima():
    rng = np.random.default_rng(0)
    x, frequencies = rng.uniform(0, 10, (50, 1)), np.array([0.9, 7.3, 18.1])
    y = 2 * np.sin(frequencies[:, None, None] * x + 1) + 0.1 * rng.standard_normal((3, 50, 1))
    waves = MapFamily(LINE, LINE, a * sympy.sin(b * t + c), {a: (0, 5), b: (0, 20), c: (-4, 4)})
    assert_allclose(regress(x, y, waves).parameters[b], frequencies, atol=0.02)


def test_parameters_of_very_different_sizes():
    x = np.linspace(0, 1000, 30)[:, None]
    rate = sympy.Symbol("k", positive=True)
    fit = regress(x, 3e6 * np.exp(-x / 200), MapFamily(LINE, LINE, a * sympy.exp(-b * t), [a, b]))
    assert_allclose([*fit.parameters.values()], [3e6, 1 / 200], rtol=1e-12)
    assert_allclose(regress(x, 4 * x, MapFamily(LINE, LINE, rate**2 * t, rate)).parameters[rate], 2)


def test_a_chart_as_the_source_and_a_group_as_the_target():
    u = sympy.Symbol("u", real=True)
    ellipse = sg.Embedded([2 * sympy.cos(u), sympy.sin(u)], {u: (0, 2 * sympy.pi)})
    family = MapFamily(ellipse, sg.SO(2), sympy.rot_ccw_axis3(u + a)[:2, :2], {a: (-3, 3)})
    places, shifts = np.array([0.5, 2, 4, 6]), np.array([0.1, 0.2, 0.3, 1.4])
    x = np.stack([2 * np.cos(places), np.sin(places)], axis=1)
    y = Rotation.from_euler("z", (places + shifts)[:, None]).as_matrix()[:, :2, :2]
    assert_allclose(regress(x, y, family, "geodesic").parameters[a], shifts.mean(), atol=1e-9)
    chordal = np.angle(np.exp(1j * shifts).sum())
    assert_allclose(regress(x, y, family).parameters[a], chordal, atol=1e-12)


BAD = {
    "off the target": (
        lambda: MapFamily(SPHERE, SPHERE, a * SPHERE.variables, [a]),
        "not map into",
    ),
    "shape": (lambda: MapFamily(SPHERE, SPHERE, [a, a], [a]), "expr must have shape"),
    "stranger": (lambda: MapFamily(LINE, LINE, a * b * t, [a]), "holds b"),
    "idle": (lambda: MapFamily(LINE, LINE, a * t, [a, b]), "not depend on the parameter b"),
    "twice": (lambda: MapFamily(LINE, LINE, a * t, [a, a]), "distinct symbols"),
    "variable": (lambda: MapFamily(LINE, LINE, a * t, [a, t]), "reuse the name"),
    "range": (lambda: MapFamily(LINE, LINE, a * t, {a: (1, 0)}), "lo < hi"),
    "source": (lambda: MapFamily(3, LINE, a * t, [a]), "source must be a manifold"),
    "edge": (lambda: regress([[1]], [[2]], MapFamily(LINE, LINE, a * t, {a: (0, 1)})), "edge"),
    "redundant": (
        lambda: regress([[1], [2]], [[1], [2]], MapFamily(LINE, LINE, a * b * t, [a, b])),
        "redundant",
    ),
    "tie": (
        lambda: regress([[1]], [[4]], MapFamily(LINE, LINE, (a * t + t - 1) ** 2, [a])),
        "not determine",
    ),
    "parameters' shapes": (
        lambda: MapFamily(LINE, LINE, a * t + b, [a, b]).loss()([1], [1], a=[1, 2], b=[1, 2, 3]),
        "do not broadcast",
    ),
    "length": (
        lambda: regress([[1, 1, 0]], [[1, 0, 0]], MapFamily(SPHERE, SPHERE, boost(), [a, b, c])),
        "x must hold vectors of unit length",
    ),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_families_and_data(case):
    call, message = BAD[case]
    with pytest.raises(sg.SymgeoError, match=message):
        call()
