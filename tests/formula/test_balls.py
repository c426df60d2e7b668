"""Formulas to any number of digits: functions, exact zeros, poles, huge arguments and threads."""

import sys
from concurrent.futures import ThreadPoolExecutor

import flint
import mpmath
import numpy as np
import pytest
import sympy
from sympy import I, Rational, cos, exp, gamma, log, pi, sin, sqrt

import symgeo as sg
from symgeo.closed_forms import watson_expansion
from symgeo.formula import ArrayFormula
from symgeo.formula.balls import ball_functions
from symgeo.formula.checked import Checked

x, y, k = sympy.symbols("x y k")
t = sympy.Symbol("t", positive=True)
MP = mpmath.MPContext()
MP.dps = 50
POINTS = [Rational(-5, 2), Rational(-1, 3), Rational(2, 7), Rational(7, 2), Rational(1, 2) - 2 * I]


def close(found, right, tolerance=1e-30):
    return abs(MP.convert(found) - right) <= tolerance * abs(right)


def calls(function):
    """List calls of a function with x last, and small whole or fractional numbers before it."""
    counts = {sympy.Max: [2], sympy.Min: [2], sympy.KroneckerDelta: [2], sympy.DiracDelta: [1]}
    if function in (sympy.LambertW, sympy.Heaviside, sympy.UnevaluatedExpr):
        return [function(x)]
    leading = [y, Rational(1, 3), Rational(3, 2)]
    return [function(*leading[: n - 1], x) for n in counts.get(function) or sorted(function.nargs)]


@pytest.mark.parametrize(
    "function", ball_functions.FUNCTIONS, ids=lambda function: function.__name__
)
def test_functions_agree_with_sympy_on_and_off_their_cuts(function):
    compared = 0
    for call in calls(function):
        for point in POINTS:
            try:
                exact = call.xreplace({x: point, y: sympy.S(3)}).doit()
                if function in (sympy.jn, sympy.yn, sympy.erfcinv):
                    exact = sympy.expand_func(exact).rewrite(sympy.erfinv)
                right = MP.mpc(*exact.evalf(40).as_real_imag())
            except (TypeError, ValueError):
                continue  # SymPy has no number for it.
            if point.is_real or function is not sympy.atan2:
                assert close(sg.Formula(call, symbols=[y])(x=point, y=3, dps=30), right), call
                compared += 1
    assert compared >= 1


@pytest.mark.parametrize(
    ("expr", "value", "right"),
    [
        (sympy.hyper([1], [200], x), 700, MP.hyp1f1(1, 200, 700)),
        (sympy.hyper([Rational(1, 3), Rational(2, 3)], [2], x), 1, MP.hyp2f1((1, 3), (2, 3), 2, 1)),
        (sympy.hyper([1, 1, 1], [2, 2], x), -1, MP.pi**2 / 12),
        (sympy.meijerg([[], []], [[0], []], x), 2, MP.exp(-2)),
        (sympy.hankel1(1, x), 2, MP.hankel1(1, 2)),
        (sympy.Integral(exp(-(y**2)), (y, 0, x)), 1, MP.erf(1) * MP.sqrt(MP.pi) / 2),
        (sympy.Sum(1 / k**2, (k, 1, x)), 1000, MP.zeta(2) - MP.zeta(2, 1001)),
        (sympy.Product(k, (k, 1, x)), 20, MP.factorial(20)),
        (sympy.polygamma(1, x), 100000, MP.psi(1, 100000)),
        (log(1 + x) / x - 1, "1e-1000", MP.mpf("-5e-1001")),
        (x ** (x**x), 0.1, MP.mpf(0.1) ** (MP.mpf(0.1) ** 0.1)),
        (exp(x) - 1 - x, "1e-3000", MP.mpf("5e-6001")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_other_kinds_of_expression(expr, value, right):
    assert close(sg.Formula(expr)(x=value, dps=30), right)


@pytest.mark.parametrize("dps", [None, 30])
@pytest.mark.parametrize(
    ("expr", "value", "right"),
    [
        (sin(pi * x), 10**20, 0),
        (sin(x) ** 2 + cos(x) ** 2 - 1, 0.1, 0),
        (sqrt(x) + sqrt(3) - sqrt(5 + 2 * sqrt(6)), 2, 0),
        (sympy.floor(log(x) / log(10)), 10**6, 6),
        (gamma(x + 1) - x * gamma(x), 0.3, 0),
        (log(x**2) - 2 * log(x), 0.1, 0),
        (sympy.sign(sin(pi * x)), 2, 0),
        (sympy.Heaviside(cos(pi * x)), 0.5, 0.5),
        (sympy.Piecewise((1, sqrt(x) > sqrt(2)), (2, True)), 2, 2),
        (sympy.Piecewise((sin(x) / x, sympy.Ne(x, 0)), (1, True)), 0, 1),
        (log(exp(I * pi * x)) / pi, 1, 1j),
        (sqrt(I * sin(pi * x) - 4), 3, 2j),
        ((-1) ** x, 1e300, 1),
        (1 / gamma(x), -3, 0),
        (exp(-1 / x**2), 0, 0),
        (sympy.atan(1 / t) / pi, 0, 0.5),
    ],
    ids=str,
)
def test_exact_zeros_jumps_and_cuts(expr, value, right, dps):
    (symbol,) = expr.free_symbols
    assert close(sg.Formula(expr)(**{symbol.name: value}, dps=dps), right, 1e-15)


def test_a_real_sum_of_complex_terms_is_real():
    value = sg.Formula(exp(I * x) + exp(-I * x))(x=1, dps=30)
    assert isinstance(value, mpmath.mpf) and close(value, 2 * MP.cos(1))


@pytest.mark.parametrize("dps", [None, 30])
@pytest.mark.parametrize(
    ("expr", "value", "message"),
    [
        (1 / sin(pi * x), 3, "no finite value"),
        (sympy.tan(pi * x), 0.5, "no finite value"),
        (gamma(x), -2, "no finite value"),
        (sympy.atan(1 / x), 0, "no finite value"),
        (sympy.Piecewise((1, x > 0)), -1, "no finite value"),
        (sympy.Piecewise((1, sqrt(x) > 1), (0, True)), -4, "not real"),
        (x ** (x ** (x ** (x**x))), 9, "huge argument"),
        (sin(exp(exp(x))), 30, "huge argument"),
        (sympy.zeta(x * I + 2), 1e20, "limit"),
        (sympy.polygamma(2, x), -1e9 - 0.5, "limit"),
        (sympy.bessely(x, 2), 1e9, "limit"),
        (sympy.fibonacci(x), 1e12, "limit"),
        (sympy.Sum(sympy.sin(1 / k), (k, 1, x)), 1e12, "limit"),
        (sympy.Function("f")(x), 1, "no numerical value"),
    ],
    ids=str,
)
def test_refusals(expr, value, message, dps):
    with pytest.raises(sg.SymgeoError, match=message) as caught:
        sg.Formula(expr)(x=[value], dps=dps)
    assert caught.value.index == 0


@pytest.mark.parametrize("dps", [30, np.int64(30), 30.0])
def test_a_float_in_a_formula_limits_its_digits(dps):
    for formula in (sg.Formula(0.1 * x), ArrayFormula(sympy.Array([x, 0.1 * x]))):
        with pytest.raises(sg.SymgeoError, match="no 30 digits"):
            formula(x=1, dps=dps)


def test_an_expansion_whose_terms_vanish():
    n = sympy.Symbol("n", positive=True, integer=True)
    assert close(watson_expansion(n, -t)(n=3, t=30, dps=20), 2 * MP.pi**1.5 / MP.sqrt(30), 1e-20)


def test_the_fisher_rao_metric_of_the_gamma_family_at_a_large_shape():
    alpha, beta = sympy.symbols("alpha beta", positive=True)
    g = [[sympy.polygamma(1, alpha), -1 / beta], [-1 / beta, alpha / beta**2]]
    M = sg.Metric(g, {alpha: (0, sympy.oo), beta: (0, sympy.oo)})
    first, second = MP.psi(1, 100000), MP.psi(2, 100000)
    right = (first + 100000 * second) / (2 * (100000 * first - 1) ** 2)
    assert close(M.scalar_curvature(alpha=100000, beta=1), right, 1e-13)
    assert close(M.scalar_curvature(alpha=100000, beta=1, dps=30), right)


def test_derivatives_that_cancel():
    checked = Checked([x], [(exp(x) - 1) / x, sqrt(x)])
    value, slope, bend = Checked([x], [(exp(x) - 1) / x])(np.array([[1e-30, 1e-9]]), 2)
    assert np.allclose([value.ravel(), slope.ravel(), bend.ravel()], [[1], [1 / 2], [1 / 3]], 1e-8)
    value = checked(np.array([[MP.mpf("-1e-40")]]))[0]
    assert close(value[0, 0], 1 - MP.mpf("5e-41"), 1e-49) and MP.isnan(value[1, 0])


def test_threads_keep_their_digits_and_leave_the_precisions_alone():
    scalar = sg.Formula(sympy.besselj(1, x) + gamma(x) + sympy.hankel1(0, x))
    array = ArrayFormula(sympy.Array([sympy.erf(x), sin(pi * x)]))
    tensor = sg.Sphere(2, t).tension

    def work(dps):
        results = [
            scalar(x="1/3", dps=dps),
            *array(x=[gamma(Rational(1, 3)), 1], dps=dps).flat,
            *tensor([1, 1], t=sqrt(2), dps=dps),
            sg.Formula(log(1 + x))(x=1e-300),
        ]
        return results, mpmath.mp.dps

    before, interval = flint.ctx.prec, sys.getswitchinterval()
    alone = {dps: work(dps) for dps in (20, 60, 150)}
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as pool:
            together = list(pool.map(work, [*alone] * 15))
    finally:
        sys.setswitchinterval(interval)
    assert together == [*alone.values()] * 15
    assert (mpmath.mp.dps, flint.ctx.prec) == (15, before)
