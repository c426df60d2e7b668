"""Formulas in float64: within 1e-13 wherever they cancel, overflow or underflow."""

import itertools
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from sympy import I, Rational, cos, cosh, exp, log, pi, sin, sqrt

import symgeo as sg
from symgeo.closed_forms import complex_watson_constant, complex_watson_moment
from symgeo.formula import ArrayFormula
from symgeo.formula.balls.refinement import to_digits
from symgeo.formula.floats import slopes
from symgeo.formula.floats.bounded import Bounded
from symgeo.formula.floats.translate import Input
from symgeo.regression import MapFamily
from tests.formula import trees
from tests.formula.trees import x, y

MP = mpmath.MPContext()
MP.dps = 60


def close(found, right, tolerance=1e-13):
    return abs(found - right) <= tolerance * abs(right)


@pytest.mark.parametrize("seed", range(6))
def test_random_trees_match_mpmath(seed):
    rng, compared = np.random.default_rng(seed), 0
    for _ in range(30):
        expr, function = trees.tree(rng, rng.integers(2, 5))
        points = [
            (a, b, trees.reference(function, a, b)) for a, b in trees.scales(rng, 8).reshape(4, 2)
        ]
        if not (points := [point for point in points if point[2] is not None]):
            continue
        formula, (xs, ys, _) = sg.Formula(expr, symbols=[x, y]), zip(*points, strict=True)
        for (a, b, right), item in zip(points, formula(x=xs, y=ys), strict=True):
            assert close(item, right), (expr, a, b)
            assert close(formula(x=a, y=b), right), (expr, a, b)
            assert close(right.context.convert(formula(x=a, y=b, dps=40)), right, 1e-40), expr
            compared += 1
    assert compared > 30


ORDERED = [
    sympy.Lambda(x, function(order, x))
    for function in (sympy.besseli, sympy.besselk, sympy.polygamma)
    for order in (0, 1, 20, Rational(39, 2))[: 3 if function is sympy.polygamma else 4]
]


@pytest.mark.parametrize(
    "function", [*slopes.REAL, *slopes.SCIPY, *ORDERED, sympy.conjugate], ids=str
)
def test_each_bound_holds_when_the_argument_has_lost_digits(function):
    rng = np.random.default_rng(0)
    a, b = np.append(trees.scales(rng, 150), [-170.5, 26.9, -3]), 10 ** rng.uniform(-3, 5, 153)
    three = sympy.Symbol("three")
    for argument in [x, (x + y) * 3 / three - y, x + I * y]:
        bounded = Bounded([Input(x), Input(y), Input(three)], [function(argument)])
        (values,), (good,) = bounded([a, b, np.float64(3)], len(a))
        assert good.sum() > 10 or argument != x
        for i in np.flatnonzero(good & (abs(a) < 1e9)):
            right = to_digits(function(argument), {x: a[i], y: b[i], three: 3}, 20)
            assert abs(values[i] - right) <= 1e-13 * abs(right) + 2e-322, (argument, a[i], b[i])


@pytest.mark.parametrize(
    ("expr", "values", "right"),
    [
        (log(1 + x), {"x": 1e-12}, np.log1p(1e-12)),
        (log(1 + x) / x, {"x": 1e-17}, 1),
        (log(cosh(x)), {"x": 1e-8}, 5e-17),
        ((1 + 1 / x) ** x, {"x": 1e16}, np.e),
        (exp(-x) * y**2, {"x": 740, "y": 1e150}, MP.exp(-740) * MP.mpf(1e150) ** 2),
        (exp(x) / x**110, {"x": 700}, MP.exp(700) / MP.mpf(700) ** 110),
        (exp(x) / x**2000, {"x": 20000}, MP.exp(20000) / MP.mpf(20000) ** 2000),
        (x / (1 + x**2), {"x": 1e200}, 1e-200),
        (sqrt(x**2 + y**2), {"x": 3e-170, "y": 4e-170}, 5e-170),
        (x * y, {"x": "1e-320", "y": 1e300}, 1e-20),
        (x * y, {"x": "1e-400", "y": 1e300}, 1e-100),
        (x * 10**400, {"x": 1e-300}, 1e100),
        (x - y, {"x": "0.1", "y": 0.1}, float(Fraction(1, 10) - Fraction(0.1))),
        (x - 1, {"x": Fraction(10**20 + 1, 10**20)}, 1e-20),
        (x - y, {"x": 2**53 + 1, "y": 2**53}, 1),
        (x - y, {"x": np.int64(2**62 + 1), "y": 2.0**62}, 1),
        (x, {"x": sqrt(10**40 + 1) - 10**20}, 5e-21),
        (sin(x), {"x": 10**22 + 1}, MP.sin(10**22 + 1)),
        (x - pi, {"x": np.pi}, np.pi - MP.pi),
        (sin(pi * x), {"x": 1e6 + 0.5**30}, MP.sin(MP.pi / 2**30)),
        (cos(x * (y + 1) - x * y), {"x": 1, "y": 1e20}, np.cos(1)),
        (sympy.floor(x + y), {"x": 1, "y": -1e-30}, 0),
        (sympy.floor(10 * x), {"x": 0.3}, 2),
        (sympy.Piecewise((1, x > Rational(1, 10)), (2, True)), {"x": 0.1}, 1),
        (sympy.Piecewise((1, x > Rational(1, 10)), (2, True)), {"x": "0.1"}, 2),
        (sympy.atan2(x, y), {"x": -0.0, "y": -1}, np.pi),
        (log(x + I * y), {"x": -1, "y": -0.0}, np.pi * 1j),
        (exp(I * x) - 1, {"x": 1e-20}, 1e-20j),
        (sympy.besselj(0, x), {"x": 2.404825557695773}, MP.besselj(0, 2.404825557695773)),
        (sympy.im(sympy.loggamma(x)), {"x": -0.5}, -np.pi),
        (sympy.loggamma(x), {"x": 1 + 1e-9}, MP.loggamma(1 + 1e-9)),
    ],
    ids=lambda value: str(value)[:30],
)
def test_hard_items(expr, values, right):
    assert close(sg.Formula(expr)(**values), right)
    batch = sg.Formula(expr)(**{name: [value, value] for name, value in values.items()})
    assert close(batch[1], right)


def test_long_integers_among_floats_and_long_doubles_are_not_rounded():
    assert sg.Formula(x - 2**60)(x=[2**60 + 1, 0.5])[0] == 1
    step = np.finfo(np.longdouble).eps
    assert sg.Formula(x - 1)(x=np.array([1 + step]))[0] == float(step)


def test_mpmath_matrices_keep_their_shape_and_constants_their_digits():
    assert sg.Formula(x + 1)(x=mpmath.matrix([[1, 2], [3, 4]])).tolist() == [[2, 3], [4, 5]]
    assert close(sg.Formula(x - y)(x=mpmath.pi, y=np.pi), MP.pi - np.pi)


def test_results_below_the_floats_are_the_nearest_float():
    assert sg.Formula(exp(-x))(x=[740, 800, 1e5]).tolist() == [float(MP.exp(-740)), 0, 0]
    with pytest.raises(sg.SymgeoError, match=r"no finite value.*\(1, 0\)"):
        sg.Formula(exp(x))(x=[[1, 2], [710, 800]])


def test_one_hard_item_in_a_long_batch():
    values = np.linspace(1, 2, 40_000)
    values[[5, 30_000]] = 1e-300, 1e-17
    assert_allclose(sg.Formula(log(1 + x) / x)(x=values), np.log1p(values) / values, rtol=1e-13)


@pytest.mark.parametrize(
    "expr",
    [x**3 - 2 * x * y + 1, y * exp(-400 * x**2), sin(3 * x + y) + log(x) * sqrt(x), x**y / (1 + x)],
    ids=str,
)
def test_ordinary_items_stay_in_floats(expr):
    rng = np.random.default_rng(0)
    values = [rng.uniform(0.1, 3, 10_000), rng.uniform(-2, 2, 10_000)]
    # Where a long double is only a double, more items are left.
    assert Bounded([Input(x), Input(y)], [expr])(values, 10_000)[1].mean() > 0.8
    if np.finfo(np.longdouble).eps < 1e-18:
        assert Bounded([Input(x), Input(y)], [expr])(values, 10_000)[1].mean() > 0.999


def test_constants_in_high_dimensions():
    xi = sympy.Symbol("xi")
    constant = 2 * MP.pi**110 * MP.hyp1f1(1, 110, 700) / MP.gamma(110)
    assert close(complex_watson_constant(110, xi)(xi=700), constant)
    moment = complex_watson_moment(120, xi)
    for value in (500, 1e-3, 0, -40):
        assert close(moment(xi=value), MP.hyp1f1(2, 121, value) / MP.hyp1f1(1, 120, value) / 120)


def test_arrays_and_expansions():
    entries = sympy.Matrix([[log(1 + x), 1], [sqrt(-x), log(1 + x)]])
    assert_allclose(ArrayFormula(entries)(x=[1e-20])[0], [[1e-20, 1], [1e-10j, 1e-20]], rtol=1e-13)
    assert close(sg.Expansion({2: exp(x) - 1}, 2)(1e-100, x=1e-30), 1e-230)


def test_the_fields_of_a_chart():
    u = sympy.Symbol("u")
    s, c = (f(MP.pi * 1.000001) for f in (MP.sin, MP.cos))
    right = (MP.pi**2 * s) ** 2 / (1 + (MP.pi * c) ** 2) ** 3
    assert close(sg.Embedded([u, sin(pi * u)], {u: (0, 2)}).tension_norm2(u=1.000001), right)


@pytest.mark.parametrize(("order", "name"), [(0, "loss"), (1, "first_order"), (2, "hessian")])
def test_a_family_that_cancels(order, name):
    line, a = sg.Euclidean(1), sympy.Symbol("a", real=True)
    family = MapFamily(line, line, [(exp(a * line.variables[0]) - 1) / a], {a: (1e-30, 1)})
    right = MP.diff(lambda t: (3 - MP.expm1(2 * t) / t) ** 2, MP.mpf(1e-11), order)
    assert_allclose(getattr(family, name)()([2.0], [3.0], a=1e-11), float(right), rtol=1e-12)


def test_the_fields_of_a_map_that_cancels():
    line = sg.Euclidean(1)
    (t,) = line.variables
    f = sg.Map(line, line, [(exp(t) - 1) / t])
    assert close(f([1e-12])[0], 1 + 5e-13)
    assert close(f.tension([1e-6])[0], 1 / 3 + 1e-6 / 4 + 1e-13, 1e-12)
    assert close(f.energy_density([1e-30], dps=20), MP.mpf(1) / 4, 1e-20)


def test_conditions_of_pieces_combine():
    formula = sg.Formula(
        sympy.Piecewise((1 / x, (x > 0) & (y <= 1)), (x, sympy.Eq(y, 2) | (x < -1)), (7, True))
    )
    grid = list(itertools.product([-2, 0, 2], [1, 2, 3]))
    right = [1 / a if a > 0 and b <= 1 else a if b == 2 or a < -1 else 7 for a, b in grid]
    assert formula(x=[a for a, _ in grid], y=[b for _, b in grid]).tolist() == right
