"""`verify_expansion` at any scale, with remainders of any kind, and on functions that misbehave."""

import math
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Rational, besselk, exp, factorial, log, oo, pi, sin, sqrt

import symgeo as sg
from symgeo.closed_forms import watson_expansion
from symgeo.risk.measured import quotient, samples

x = sympy.Symbol("x", positive=True)
LIGHT = 299792458


def hankel(order, terms):
    """DLMF 10.40.1."""
    above = [math.prod(4 * order**2 - (2 * i + 1) ** 2 for i in range(k)) for k in range(terms)]
    series = sum(a / (factorial(k) * (-8 * x) ** k) for k, a in enumerate(above))
    return exp(x) / sqrt(2 * pi * x) * series


def watson_constant(z):
    return 2 * mpmath.pi**384 / mpmath.gamma(384) * mpmath.hyp1f1(0.5, 384, z)


@pytest.mark.parametrize(
    ("function", "claim", "at", "remainder"),
    [
        (sqrt(x**2 + LIGHT**2), x + Rational(LIGHT**2, 2) / x, oo, -3),
        (x / (x + 10**7), 1 - 10**7 / x, oo, -2),
        (sympy.tanh(10**7 * x), 10**7 * x, 0, 3),
        (sympy.besseli(5000, x), hankel(5000, 3), oo, Rational(-7, 2)),
        (lambda z: mpmath.besseli(5000, z), hankel(5000, 3), oo, Rational(-7, 2)),
        (watson_constant, watson_expansion(768, x), oo, Rational(-773, 2)),
        (1 + exp(-(10**100) * x), 2, 0, 1),
        (x * besselk(1, x), 1, 0, 2),
        (x**x, 1 + x * log(x), 0, 2),
        (besselk(0, x), -log(x), 0, 0),
        (1 + x + x ** sqrt(2), 1 + x, 0, pytest.approx(2**0.5)),
        (1 + x + x ** Rational(1001, 1000), 1 + x, 0, Rational(1001, 1000)),
        (1 / (1 + x ** Rational(1, 100)), 1, 0, Rational(1, 100)),
        (1 + sin(x) / x, 1, oo, -1),
        (1 + x * exp(-x / 10**100), 1, oo, None),
        (sympy.li(x), x / log(x), oo, 1),
        (sympy.LambertW(x), log(x), oo, 0),
        (sin(0.1 * x), x / 10, 0, 3),
        (lambda z: (mpmath.exp(z) - 1 - z) / z**2, Rational(1, 2) + x / 6, 0, 2),
        (lambda z: 1 + mpmath.log(1 + z**3) / z**2, 1 + x, 0, 4),
        (lambda z: mpmath.log(1 + z / 10**100) / z, Rational(1, 10**100), 0, 1),
    ],
)
def test_true_claims_hold(function, claim, at, remainder):
    verdict = sg.verify_expansion(function, claim, x, at)
    assert verdict.holds
    assert verdict.remainder_order == remainder


@pytest.mark.parametrize(
    ("function", "claim", "at", "key", "value"),
    [
        (1 + exp(-(10**8) * x), 1, 0, 0, 2),
        (1 + exp(-(10**1000) * x), 1, 0, 0, 2),
        (1 + Rational(1, 10**100) / x, 1, 0, -1, 1e-100),
        (exp(x + Rational(1, 10**100)), 1 + x, 0, 0, 1),
        (x**x, 1 + x, 0, (1, 1), 1),
        (x**x, 1 + x * log(x) + x**2 * log(x), 0, (2, 2), 0.5),
        (1 + x + 3 * x ** sqrt(2), 1 + x + x**2, 0, pytest.approx(2**0.5), 3),
        (1 + 1 / log(x), 1 + 1 / x, oo, (0, -1), 1),
        (sympy.LambertW(x), Rational(10001, 10000) * log(x), oo, (0, 1), 1),
        (exp(-x), 1, oo, 0, 0),
        (exp(x), 1 + 1 / x, oo, 0, math.inf),
        (lambda z: 0, x, 0, 1, 0),
    ],
)
def test_false_claims_are_refuted_at_the_first_wrong_term(function, claim, at, key, value):
    verdict = sg.verify_expansion(function, claim, x, at)
    assert verdict.first_wrong == key
    assert float(verdict.measured[verdict.first_wrong]) == pytest.approx(value, rel=1e-9, abs=0)
    assert "refuted" in repr(verdict)


@pytest.mark.parametrize(
    ("function", "claim", "key"), [(1 + sin(x) / x, 1 + 1 / x, -1), (1 + sin(pi * x), 1, 0)]
)
def test_a_coefficient_that_oscillates_is_wrong(function, claim, key):
    assert sg.verify_expansion(function, claim, x, oo).first_wrong == key


SERIES = [
    (lambda t: 1 / (1 + t), lambda k: (-1) ** k),
    (lambda t: exp(-t), lambda k: (-1) ** k / factorial(k)),
    (lambda t: 1 / sqrt(1 + 4 * t), lambda k: (-1) ** k * math.comb(2 * k, k)),
    (lambda t: log(1 + t) / t, lambda k: Rational((-1) ** k, k + 1)),
]
REMAINDERS = [
    lambda t: t * log(t) ** 2,
    lambda t: t ** Rational(1, 3),
    lambda t: t ** (pi / 4),
    lambda t: t * sin(1 / t),
    lambda t: exp(-1 / t),
]


@pytest.mark.parametrize("seed", range(40))
def test_random_scales(seed):
    rng = np.random.default_rng(seed)
    (function, coefficient), remainder = SERIES[seed % 4], REMAINDERS[seed % 5]
    sign, count = int(rng.choice([1, -1])), int(rng.integers(1, 5))
    t = x**sign * int(rng.integers(1, 10)) * Rational(10) ** int(rng.integers(-100, 101))
    given = function(t) + t ** (count - 1) * remainder(t)
    if seed >= 20:
        given = sympy.lambdify(x, given, "mpmath")
    claim, at = sum(coefficient(k) * t**k for k in range(count)), 0 if sign > 0 else oo
    assert sg.verify_expansion(given, claim, x, at).holds
    k = int(rng.integers(count))
    false = claim + coefficient(k) * t**k / 10 ** int(rng.integers(0, 13))
    verdict = sg.verify_expansion(given, false, x, at)
    assert verdict.first_wrong == sign * k
    true = sympy.S(coefficient(k) * t**k).subs(x, 1)
    assert abs(verdict.measured[sign * k] / true - 1) < 1e-14


def failing(scale):
    def function(z):
        if z > 1e12:
            raise OverflowError("too far")
        return z / (z + scale)

    return function


def test_a_function_that_fails_far_out_is_judged_as_far_as_it_goes():
    verdict = sg.verify_expansion(failing(1), 1 - 1 / x, x, oo)
    assert verdict.holds
    assert 1e9 < verdict.farthest < 1e12
    assert sg.verify_expansion(failing(1), 1 - 2 / x, x, oo).first_wrong == -1


@pytest.mark.parametrize("scale", [10**14, 10**30, 10**100])
def test_nothing_is_refuted_short_of_the_scale(scale):
    with pytest.raises(sg.NotConverged, match="too far"):
        sg.verify_expansion(failing(scale), 1, x, oo)


def test_a_scale_past_the_limit_is_not_passed_over():
    with pytest.raises(sg.NotConverged, match="past its own constants"):
        sg.verify_expansion(1 + exp(-exp(10**6) * x), 1, x, 0)


def test_a_function_that_never_returns_is_interrupted(monkeypatch):
    monkeypatch.setattr(samples, "SECONDS", 0.5)
    monkeypatch.setattr(quotient, "GRACE", 0.5)

    def function(z):
        while z > 1e40:
            pass
        return z / (z + 1)

    assert sg.verify_expansion(function, 1 - 1 / x, x, oo).farthest < 1e40
    assert mpmath.mp.dps == 15


def test_a_function_of_floats_refutes_nothing():
    with pytest.raises(sg.NotConverged, match="not accurate to the working precision"):
        sg.verify_expansion(lambda z: z * mpmath.mpf(math.cos(z)), x - x**3 / 2, x, 0)


def test_an_expression_is_evaluated_without_the_global_precision(monkeypatch):
    kind, changes = type(mpmath.mp), []
    function, claim = sympy.gamma(x) * besselk(1, x), 1 / x**2 - sympy.EulerGamma / x

    def watched(original):
        def change(context, value):
            changes.extend([value] if context is mpmath.mp else [])
            original.fset(context, value)

        return property(original.fget, change)

    for name in ("prec", "dps"):
        monkeypatch.setattr(kind, name, watched(getattr(kind, name)))
    assert sg.verify_expansion(function, claim, x, 0).holds
    assert not changes


def test_threads_take_turns():
    def check(k):
        claim = sum(x**j / factorial(j) for j in range(k + 1))
        return sg.verify_expansion(mpmath.exp if k % 2 else exp(x), claim, x, 0).remainder_order

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(check, range(6))) == [1, 2, 3, 4, 5, 6]
    assert mpmath.mp.dps == 15
