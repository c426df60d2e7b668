"""Special functions on arrays, integrals and proofs of zeros, each against mpmath."""

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Integral, Rational, besselj, bessely, exp, log, oo, pi, sqrt

import symgeo as sg
from symgeo.formula.floats.bounded import Bounded
from symgeo.formula.floats.translate import Input

x, y = sympy.symbols("x y")
ORDERS = [0, Rational(1, 2), 1, 4, Rational(15, 2), 20]
FUNCTIONS = [
    *((f(order, x), getattr(mpmath, f.__name__)) for f in (besselj, bessely) for order in ORDERS),
    (sympy.erfinv(x), mpmath.erfinv),
    (sympy.Ei(x), mpmath.ei),
    (sympy.Si(x), mpmath.si),
    (sympy.Ci(x), mpmath.ci),
    (sympy.zeta(x), mpmath.zeta),
    (sympy.elliptic_k(x), mpmath.ellipk),
    (sympy.elliptic_e(x), mpmath.ellipe),
    (sympy.LambertW(x), mpmath.lambertw),
]


@pytest.mark.parametrize(("call", "reference"), FUNCTIONS, ids=[str(f) for f, _ in FUNCTIONS])
@pytest.mark.parametrize("divisor", [1, 3])
def test_a_trusted_float_is_right(call, reference, divisor):
    rng = np.random.default_rng(divisor)
    sizes = [*10 ** rng.uniform(-12, 9, 40), *rng.uniform(0, 3, 20), *rng.uniform(0, 40, 20)]
    items = np.array([0, 1, -1, 3, 1e-300, 1e300, *sizes, *np.negative(sizes[::3])])
    values, trusted = Bounded([Input(x)], [call.subs(x, x / divisor)])([items], len(items))
    assert trusted.mean() > 0.15
    for item, value in zip(items[trusted[0]], values[trusted], strict=True):
        with mpmath.workdps(350 if abs(item) > 1e20 else 40):
            right = reference(*map(float, call.args[:-1]), mpmath.mpf(item) / divisor)
            assert abs(value - right) <= 1e-13 * abs(right) + 1e-320, item


@pytest.mark.parametrize(
    ("integral", "at", "right"),
    [
        (Integral(exp(-(10**8) * (y - x) ** 2), (y, 0, 1)), 0.3, sqrt(pi) / 10**4),
        (Integral(exp(-((y - x) ** 2)), (y, -oo, oo)), 1000, sqrt(pi)),
        (Integral(sympy.sin(y) / y, (y, 0, x)), 1000, sympy.Si(1000)),
        (Integral(y ** Rational(-9, 10), (y, 0, x)), 1, 10),
        (Integral(log(y) * exp(-x * y), (y, 0, oo)), 1, -sympy.EulerGamma),
        (Integral(1 / (1 + y**2), (y, oo, x)), 0, -pi / 2),
        (Integral(y**3 / (exp(x * y) - 1), (y, 0, oo)), 1, pi**4 / 15),
        (Integral(sympy.Abs(y), (y, 0, x)), 2, 2),
    ],
)
def test_integrals(integral, at, right):
    assert sg.Formula(integral)(x=at) == pytest.approx(float(right), rel=1e-14, abs=0)


def test_a_long_sum_and_functions_that_only_sympy_has():
    k, n = sympy.symbols("k n", integer=True, positive=True)
    assert sg.Formula(sympy.Sum(1 / k**2, (k, 1, n)))(n=10**9) == pytest.approx(
        np.pi**2 / 6 - 1e-9, rel=1e-14
    )
    assert sg.Formula(sympy.fibonacci(n))(n=1000) == float(sympy.fibonacci(1000))
    assert sg.Formula(sympy.hankel1(0, x))(x=1000) == pytest.approx(
        complex(mpmath.hankel1(0, 1000)), rel=1e-13
    )
    assert sg.Formula(sympy.Li(x))(x=1e9) == pytest.approx(
        float(mpmath.li(1e9, offset=True)), rel=1e-14
    )


def test_a_rational_to_an_irrational_power_is_proved_equal_to_its_exponential():
    base = Rational(999, 1000)
    gap = base ** (sqrt(2) * x) - exp(sqrt(2) * x * log(base))
    assert sg.Formula(gap)(x=20, dps=20) == 0


def test_the_expansion_of_an_integral():
    error_function = Integral(exp(-(y**2)), (y, 0, x))
    assert sg.verify_expansion(error_function, x - x**3 / 3, x, 0).holds
    assert sg.verify_expansion(error_function, x - x**3 / 4, x, 0).first_wrong == 3


def test_the_expansion_of_a_sum():
    k = sympy.Symbol("k", integer=True)
    assert sg.verify_expansion(sympy.Sum(1 / k, (k, 1, x)), log(x) + sympy.EulerGamma, x, oo).holds


def test_an_expansion_in_reciprocal_logarithms():
    assert sg.verify_expansion(sympy.li(x), x / log(x) + x / log(x) ** 2, x, oo).holds
    assert not sg.verify_expansion(sympy.li(x), x / log(x) + 2 * x / log(x) ** 2, x, oo).holds


@pytest.mark.parametrize("odd", [10**5000, np.arange(3)], ids=["huge", "array"])
@pytest.mark.parametrize(
    "call",
    [
        lambda odd: sg.Formula(odd if np.ndim(odd) else [odd]),
        lambda odd: sg.Formula(x, odd),
        lambda odd: sg.Formula(x).code(odd),
        lambda odd: sg.Stiefel(3, 2, odd),
        lambda odd: sg.AdjointOrbit(odd, [[0, 1], [-1, 0]]),
        lambda odd: sg.AdjointOrbit(sg.SO(2), odd),
        lambda odd: sg.closed_forms.log_saddlepoint([1, 2], field=odd),
        lambda odd: sg.closed_forms.complex_watson_constant(3, odd),
    ],
)
def test_an_odd_option_is_refused(call, odd):
    with pytest.raises(sg.SymgeoError):
        call(odd)


@pytest.mark.parametrize("field", ["real", "complex", "quaternion"])
def test_dimensions_with_many_values(field):
    units = {"real": 1, "complex": 2, "quaternion": 4}[field]
    assert sg.Isospectral([sqrt(i) for i in range(100)], field=field).dim == 4950 * units
    for M in [
        sg.Isospectral([3, 1, 0, -2], [2, 1, 3, 1], field),
        sg.SingularValueOrbit(5, 7, [3, 2, 2, 1, 0]),
        sg.SingularValueOrbit(3, 3, [3, 2, 1]),
        sg.ScaledStiefel(5, [3, 2, 2, 1]),
        sg.TakagiOrbit([3, 2, 2, 1, 0]),
    ]:
        assert M.dim == M.group_action.geometry.to_sympy(M.group_action.geometry.dim())
