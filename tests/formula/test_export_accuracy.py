"""Exported code against mpmath, on functions that float64 or a language's habits get wrong."""

import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from sympy import Abs, I, Mod, Piecewise, Rational, cos, exp, floor, log, pi, sign, sin, sqrt

import symgeo as sg
from symgeo import closed_forms
from tests.formula.exported import LANGUAGES, numpy_function, run

x, y = sympy.symbols("x y")
n = sympy.Symbol("n", integer=True, positive=True)
kappa = sympy.Symbol("kappa", positive=True)
SMALL = [1e-30, -1e-9, 1e-4, 0.01, -0.7, 3.0, 40.0]
SIGNED = [-7.5, -3.0, -1.0, 0.0, 0.25, 1.0, 3.0, 6.0]
POSITIVE = [1e-7, 0.3, 1.0, 2.5, 30.0]
INSIDE = [-1.0, -0.6, 1e-8, 0.5, 1 - 2**-40]
PAIRS = [(1.0, 2.0), (-1.5, 0.5), (-2.0, -3.0), (0.3, 0.3 + 1e-11), (4.0, -1e-9)]

AWKWARD = [
    ((exp(x) - 1) / x, SMALL),
    ((1 - cos(x)) / x**2, SMALL),
    ((x - sin(x)) / x**3 + 1, SMALL),
    (log(1 + x**2) / x, SMALL),
    (sqrt(1 + x**2) - 1, SMALL),
    (sqrt(x**2 + 1) - x, [1e9, 1e15, 2.0]),
    (sympy.coth(x) - 1 / x, SMALL),
    (sympy.tan(x) - sympy.sinh(x), SMALL),
    (sympy.asin(x) - sympy.atan(x), INSIDE),
    (sympy.acos(x) + sympy.asinh(x) - pi / 2, INSIDE),
    (sympy.atanh(x) - x, INSIDE[1:]),
    (sympy.acosh(1 + x**2) - sympy.tanh(x), SMALL),
    (sympy.expand((x - 10) ** 12), [10.5, 9.999, 10.0, 3.0]),
    (sympy.expand((x - y) ** 5), PAIRS),
    ((exp(x) - exp(y)) / (x - y), PAIRS),
    (sin(x + y) - sin(y), [(1e-12, 1e3), (1e-6, 1e22), (1.0, 2.0)]),
    (sin(x) ** 2 + cos(x) ** 2 - 1, [0.4]),
    (sin(pi * x) + cos(pi * x / 2), [1.0, 1 + 2**-45, 0.3]),
    (sqrt(1 - x**2 / 9), [3.0, 3 - 2**-50, 1.0]),
    (exp(x) / x**110, [700.0, 800.0, 0.01]),
    (exp(-x) * sympy.cosh(x), [800.0, 1.0]),
    (log(1 + exp(x)), [-60.0, 0.0, 900.0]),
    (x**y - 1, [(2.0, 1e-12), (-2.0, 3.0), (1 + 1e-12, 0.5)]),
    (exp(I * x), SIGNED),
    ((exp(I * x) - 1) / (x + I), SMALL),
    (sympy.S(-8) ** Rational(1, 3) * x, [2.0]),
    (sympy.re((x + I) ** 3) + sympy.arg(x + I), SMALL),
    (Mod(x, 3), [*SIGNED, 1e-20]),
    (Mod(x, y), PAIRS[:3]),
    (Mod(x / 3, 1) + sympy.frac(x / 7), SIGNED),
    (sign(x) / (sign(x) + 3), SIGNED),
    (sign(x**2 / 9 - 1), SIGNED),
    (floor(x) / sympy.ceiling(x**2 + 1), SIGNED),
    (floor(x / 3), SIGNED),
    (sympy.Heaviside(x) / (1 + sympy.Heaviside(x - 1, 1)), SIGNED),
    (sympy.Max(x, 1, -x) / sympy.Min(x, -2) + Abs(x - 1), SIGNED),
    (1 / Piecewise((2, x < 0), (3, (x >= 1) & sympy.Ne(x, 3)), (7, True)), SIGNED),
    (Piecewise((sqrt(x) - 1 / x, (x > 0) & (log(x) < 1)), (x, True)), SIGNED),
    ((-1) ** n * 2**n / n**7, [1, 2, 63, 1001]),
    (n**5 * (n - 1) / 3 + 2**70, [3, 10**6]),
    ((-2) ** (x + 1) - 1, [-1.0, 2.0, 5.0]),
    (sympy.expand((n - 10**6) ** 3), [10**6 + 1]),
    (Mod(n**2, 7), [10**9 + 1]),
    (sympy.atan2(-x, y), [(0.0, -1.0)]),
    (log(x + I), SIGNED),
    (2**x + 1 / x**2, [-3, 70]),
    (kappa ** Rational(1, 3) + kappa ** Rational(-5, 2), POSITIVE),
    (0.1 * x - sympy.Float("0.3", 30), [3.0, 1.0]),
    (x - sympy.EulerGamma * sympy.GoldenRatio * sympy.E, [1.0, 2.538749844]),
    (sympy.atan2(x, y), PAIRS),
    (sympy.atan2(x, y) - pi / 4, PAIRS),
    (sympy.sec(x) + sympy.acot(x) + sympy.sinc(x), SMALL),
    (sympy.gamma(x), [-2.5, *POSITIVE]),
    (sympy.gamma(x + Rational(1, 2)) / sympy.gamma(x), [-2.3, 0.1, 500.0]),
    (sympy.loggamma(kappa + 1), POSITIVE),
    (sympy.binomial(n, 3) / sympy.factorial(n), [1, 3, 20]),
    (sympy.erf(x), SIGNED),
    (1 - sympy.erf(x), [-1.0, 0.5, 7.0]),
    (sympy.erfc(x) * exp(x**2), [-1.0, 0.5, 30.0]),
    (sympy.besseli(1, x) / sympy.besseli(0, x), [-2.0, *POSITIVE, 900.0]),
    (sympy.besseli(x, y), [(0.5, 2.0), (-2.0, 1.5), (3.0, -1.0), (-0.3, 1.0)]),
    (sympy.besselj(2, x), [*SIGNED, 5.135622301840683, 150.0]),
    (sympy.hyper([x], [Rational(3, 2)], y), [*PAIRS, (0.5, -400.0)]),
]
SPECIAL = [
    function(*first, kappa)
    for function, *first in [
        *([f] for f in (sympy.zeta, sympy.LambertW, sympy.erfi, sympy.erfinv, sympy.airyai)),
        *([f] for f in (sympy.airybi, sympy.fresnels, sympy.fresnelc, sympy.Ei, sympy.Si)),
        *([f] for f in (sympy.Ci, sympy.Shi, sympy.Chi, sympy.elliptic_k, sympy.elliptic_e)),
        *([f, 1] for f in (sympy.besselk, sympy.bessely, sympy.polygamma, sympy.elliptic_f)),
        *([f, Rational(1, 3)] for f in (sympy.uppergamma, sympy.lowergamma, sympy.expint)),
        *([f, Rational(1, 3)] for f in (sympy.elliptic_e, sympy.beta)),
        (sympy.zeta, 3),
    ]
]


def reference(expr, arguments):
    """Evaluate with mpmath at 150 digits, more than cancel here. Jumps are decided exactly."""
    symbols = sorted(expr.free_symbols, key=str)
    expr = expr.xreplace({f: Rational(f) for f in expr.atoms(sympy.Float)})
    if expr.has(Mod, floor, sign, Piecewise, sympy.Heaviside, sympy.binomial):
        return complex(expr.subs(dict(zip(symbols, map(Rational, arguments), strict=True))).n(30))
    with mpmath.workdps(150):
        value = sympy.lambdify(symbols, expr, "mpmath")(*map(mpmath.mpf, arguments))
    return 0 if abs(value) < 1e-140 and expr.is_Add else complex(value)


def check(language, cases, directory):
    """Compare each (formula, calls, expected values), and list all that differ."""
    found = run(language, [(formula, calls, ()) for formula, calls, _ in cases], directory)
    wrong = [
        f"{formula} at {arguments}: {value}, not {right}"
        for (formula, calls, expected), values in zip(cases, found, strict=True)
        for arguments, value, right in zip(calls, values, expected, strict=True)
        if not abs(value - right) <= 2e-11 * abs(right) + 1e-300
    ]
    assert not wrong, "\n".join(wrong)


def with_references(table):
    cases = [(expr, [p if np.ndim(p) else (p,) for p in points]) for expr, points in table]
    return [(sg.Formula(f), calls, [reference(f, p) for p in calls]) for f, calls in cases]


@pytest.fixture(scope="module")
def awkward():
    return with_references(AWKWARD)


@pytest.mark.parametrize("language", LANGUAGES)
def test_awkward_functions(language, awkward, tmp_path):
    check(language, awkward, tmp_path)


@pytest.mark.parametrize("language", LANGUAGES)
def test_whole_numbers_whose_products_are_not_exact(language, tmp_path):
    k, big = sympy.Symbol("k", integer=True, positive=True), 10**9
    cases = [
        (sg.Formula(sympy.expand((n - k) ** 2)), [(big - 1.0, float(big))], [1]),
        (sg.Formula(n**2 - big * n + 1), [(float(big),)], [1]),
        (sg.Formula(Mod(n**2 + 1, 7)), [(big + 2.0,)], [((big + 2) ** 2 + 1) % 7]),
    ]
    check(language, cases, tmp_path)


@pytest.mark.parametrize("language", LANGUAGES)
def test_an_unevaluated_logarithm_keeps_its_base(language, tmp_path):
    formula = sg.Formula(log(x, y, evaluate=False))
    assert formula(x=8, y=2) == 3
    check(language, [(formula, [(8.0, 2.0)], [3])], tmp_path)


@pytest.mark.parametrize("language", ["c", "julia"])
def test_an_endless_series_is_nan(language, tmp_path):
    ratio = sg.Formula(sympy.besseli(3, x) / sympy.besseli(2, x))
    assert np.isnan(run(language, [(ratio, [(1e12,)], ())], tmp_path)).all()


def test_special_functions_in_numpy(tmp_path):
    # The difference is left to mpmath, and the plain value to scipy where that has the function.
    cases = []
    for expr in SPECIAL:
        value = expr.subs(kappa, Rational(5, 8)).n(50)
        nearly = Rational(float(value))
        cases += [(sg.Formula(expr - c), [(0.625,)], [float(value - c)]) for c in (0, nearly)]
    check("numpy", cases, tmp_path)


def watson(dim, xi, power=0):
    """Return ∫ abs(z₁)^(2·power)·exp(ξ·abs(z₁)²) dz by Kummer's function."""
    with mpmath.workdps(30):
        kummer = mpmath.hyp1f1(1 + power, dim + power, xi)
        return 2 * mpmath.pi**dim * kummer / mpmath.gamma(dim + power)


def bingham(a, b):
    """Return the constant for the eigenvalues (a, b, 0), by quadrature along one side."""
    with mpmath.workdps(30):

        def inner(t):
            return mpmath.exp(a * t) * (1 - t) * mpmath.hyp1f1(1, 2, b * (1 - t))

        return float(2 * mpmath.pi**3 * mpmath.quad(inner, [0, 1]))


@pytest.mark.parametrize("language", LANGUAGES)
def test_constants_and_moments(language, tmp_path):
    points = [0.0, 1e-8, 0.01, -2.0, 30.0, 700.0]
    calls, cases = [(xi,) for xi in points], []
    for dim in (8, 40):
        constants = [float(watson(dim, xi)) for xi in points]
        moments = [float(watson(dim, xi, 1) / watson(dim, xi)) for xi in points]
        cases.append((closed_forms.complex_watson_constant(dim, x), calls, constants))
        cases.append((closed_forms.complex_watson_moment(dim, x), calls, moments))
    cases.append(
        (closed_forms.complex_watson_constant(110, x), calls[-1:], [float(watson(110, 700))])
    )
    ties = [*PAIRS, (2.0, 2.0), (0.0, 0.0), (1e-5, 2e-5)]
    cases.append(
        (closed_forms.complex_bingham_constant([x, y, 0]), ties, [bingham(*p) for p in ties])
    )
    sized = [(8, 0.01), (3, -50.0), (200, 900.0)]
    cases.append(
        (closed_forms.complex_watson_constant(n, x), sized, [float(watson(*p)) for p in sized])
    )
    cases += with_references(
        [(closed_forms.watson_expansion(n, -kappa).expr, [(30.0, 3), (1e4, 10), (1e5, 400)])]
    )
    check(language, cases, tmp_path)


@pytest.mark.parametrize("language", LANGUAGES)
def test_curvature_of_a_shifted_graph(language, tmp_path):
    curve = sg.Embedded([x, (x - 10) ** 6], {x: (9, 11)})
    points = np.array([10.5, 9.99, 10.0, 10 + 1e-7])
    t = points - 10
    expected = (30 * t**4) ** 2 / (1 + (6 * t**5) ** 2) ** 3
    check(language, [(curve.tension_norm2, points[:, None].tolist(), expected)], tmp_path)


def random_expression(rng, depth):
    if not depth:
        return [x, x, y, Rational(int(rng.integers(1, 9)), int(rng.integers(1, 4)))][
            rng.integers(4)
        ]
    a, b = random_expression(rng, depth - 1), random_expression(rng, int(rng.integers(depth)))
    positive = 1 + a**2
    choices = [a + b, a - b, a * b, b / positive, sin(a), cos(a), exp(a / positive), log(positive)]
    return [*choices, sqrt(positive), sympy.atan(a), positive ** sin(b)][rng.integers(11)]


@pytest.mark.parametrize("language", LANGUAGES[:3])
def test_random_differences(language, tmp_path):
    """f(x + h) − f(x) loses as many digits as h has zeros."""
    rng, table = np.random.default_rng(12), []
    while len(table) < 12:
        f, h = random_expression(rng, 3), Rational(1, 10 ** int(rng.integers(1, 25)))
        if (difference := f.subs(x, x + h) - f).free_symbols == {x, y}:
            points = rng.normal(size=(4, 2)) * 10.0 ** rng.integers(-6, 4, size=(4, 2))
            table.append((difference, points.tolist()))
    check(language, with_references(table), tmp_path)


def test_numpy_takes_arrays_of_any_type_and_keeps_their_shape():
    whole = np.array([[3], [10**6]])
    assert_allclose(numpy_function(sg.Formula(x**5 + 1 / x))(whole), whole**5.0 + 1 / whole)
    third = np.float32([1 / 3])
    assert numpy_function(sg.Formula(x**2))(third) == float(third[0]) ** 2
    flat = numpy_function(sg.Expansion({0: 2}, 2))(np.zeros((2, 3)))
    assert_allclose(flat, np.full((2, 3), 2.0), strict=True)
    sphere = sg.Metric(sympy.diag(1, sin(x) ** 2), {x: (0, pi), y: (0, 6)})
    found = numpy_function(sphere.scalar_curvature)(np.ones((2, 1)), np.ones(3))
    assert_allclose(found, np.full((2, 3), 2.0), strict=True)
    grid = np.array([[1e-12], [1.0]])
    found = numpy_function(sg.Formula(y * (exp(x) - 1)))(grid, [1, 2, 3])
    assert_allclose(found, np.expm1(grid) * [1, 2, 3], rtol=1e-14, strict=True)


def test_a_negative_base_is_complex_in_numpy_and_nan_in_c(tmp_path):
    root = sg.Formula(x ** Rational(1, 3))
    assert_allclose(numpy_function(root)([8, -8]), [2, 1 + 3**0.5 * 1j], rtol=1e-14)
    assert_allclose(run("c", [(root, [(8,), (-8,)], ())], tmp_path)[0], [2, np.nan], rtol=1e-14)


@pytest.mark.parametrize("language", LANGUAGES[:3])
def test_a_pole_is_nan(language, tmp_path):
    (found,) = run(language, [(sg.Formula(1 / (exp(x) - 1)), [(0.0,)], ())], tmp_path)
    assert np.isnan(found).all()


def test_what_a_language_lacks_is_refused():
    for language in ("c", "julia"):
        with pytest.raises(sg.SymgeoError, match=f"uses besselk, which {language} lacks"):
            sg.Formula(sympy.besselk(1, x)).code(language)
        with pytest.raises(sg.SymgeoError, match="complex value inside a function"):
            sg.Formula(sympy.gamma(I * x)).code(language)
    for language in LANGUAGES:
        with pytest.raises(sg.SymgeoError, match="undefined function sin"):
            sg.Formula(sympy.Function("sin")(x)).code(language)
        with pytest.raises(sg.SymgeoError, match="uses Integral"):
            sg.Formula(sympy.Integral(exp(y**3), (y, 0, x))).code(language)
