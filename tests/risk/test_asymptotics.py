"""`verify_expansion`, on series that are known from tables."""

import math

import mpmath
import pytest
import sympy
from sympy import Rational, exp, log, oo, pi, sqrt

import symgeo as sg

x, y = sympy.symbols("x y")


@pytest.mark.parametrize(
    ("function", "claim", "at", "remainder"),
    [
        (mpmath.sin, x - x**3 / 6, 0, 5),
        (sympy.cot(x), 1 / x - x / 3, 0, 3),
        (mpmath.erfc, exp(-(x**2)) / (x * sqrt(pi)) * (1 - 1 / (2 * x**2)), oo, -5),
        (lambda z: mpmath.besselk(0, z), -log(x / 2) - sympy.EulerGamma, 0, 2),
        (mpmath.digamma, log(x) - 1 / (2 * x) - 1 / (12 * x**2), math.inf, -4),
        (lambda z: mpmath.exp(mpmath.sqrt(z)), 1 + sqrt(x) + x / 2, 0, Rational(3, 2)),
        (
            mpmath.gamma,
            sqrt(2 * pi) * x ** (x - Rational(1, 2)) * exp(-x) * (1 + 1 / (12 * x)),
            oo,
            Rational(-5, 2),
        ),
        (lambda z: mpmath.exp(1j * z), 1 + sympy.I * x, 0, 2),
        (mpmath.cos, 1 - 0.5 * x**2 + x**4 / 24.0, 0, 6),
        (lambda z: 1 + z, 1 + x, 0, None),
    ],
)
def test_true_claims_hold(function, claim, at, remainder):
    verdict = sg.verify_expansion(function, claim, x, at)
    assert verdict.holds
    assert verdict.remainder_order == remainder
    assert mpmath.mp.dps == 15


@pytest.mark.parametrize(
    ("function", "claim", "at", "power", "value"),
    [
        (mpmath.sin, x - x**3 / 6 + x**5 * Rational(1000001, 120000000), 0, 5, 1 / 120),
        (mpmath.exp, 1 + x**2 / 2, 0, 1, 1),
        (mpmath.exp, x + x**2 / 2, 0, 0, 1),
        (mpmath.digamma, 2 * log(x), oo, (0, 1), 1),
        (lambda z: 1 + mpmath.sqrt(z), 1 + x, 0, Rational(1, 2), 1),
    ],
)
def test_the_first_wrong_coefficient_is_found(function, claim, at, power, value):
    verdict = sg.verify_expansion(function, claim, x, at)
    assert not verdict.holds
    assert verdict.first_wrong == power
    assert float(verdict.measured[power]) == pytest.approx(value, rel=1e-12)
    assert "refuted" in repr(verdict)


@pytest.mark.parametrize(
    ("function", "claim", "at", "message"),
    [
        (math.sin, x, 0, "mpmath numbers"),
        (lambda z: mpmath.mpf(math.exp(z)), 1 + x + x**2 / 2 + x**3 / 6, 0, "inconclusive"),
        (mpmath.cosh, exp(x) + exp(-x), oo, "one common factor"),
        (mpmath.sin, x * y, 0, "needs a number for y"),
        (mpmath.sin, x, 1, "at must be"),
        (mpmath.exp, 1 + x**500, 0, "limit"),
        (3, x, 0, "function must be"),
    ],
)
def test_bad_input(function, claim, at, message):
    with pytest.raises(sg.SymgeoError, match=message):
        sg.verify_expansion(function, claim, x, at)
