"""Evaluating, displaying and parsing formulas."""

import contextlib
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import symgeo as sg
from symgeo.formula.parsing import parse_expression

n, k = sympy.symbols("n k", positive=True, integer=True)
x, y = sympy.symbols("x y")
RISK = sg.bayes_risk(sg.Stiefel(n, k))


def test_arrays_broadcast():
    assert RISK(0.1, n=5, k=2) == pytest.approx(0.07 - 0.5e-4, rel=1e-15)
    assert type(RISK(0.1, n=5, k=2)) is float
    assert RISK(np.ones((3, 1)), n=[4, 5], k=2).tolist() == [[7.5, 6.5]] * 3
    assert sg.Grassmannian(n, k).tension_norm2(n=np.ones(0), k=1).shape == (0,)
    assert sg.Isospectral([x, y]).scalar_curvature(x=[1, 2], y=0).tolist() == [0, 0]


def test_digits_are_exact_and_leave_mpmath_alone():
    values = [
        RISK(eps, n=5, k=2, dps=50) for eps in ("0.1", Fraction(1, 10), sympy.Rational(1, 10), 0.1)
    ]
    assert mpmath.mp.dps == 15
    with mpmath.workdps(60):
        assert all(abs(value - mpmath.mpf("0.06995")) < 1e-52 for value in values[:3])
        binary = mpmath.mpf(0.1)
        assert abs(values[3] - (7 * binary**2 - binary**4 / 2)) < 1e-52
        assert abs(sg.Formula(x * sympy.pi)(x=-mpmath.e + 0, dps=50) + mpmath.e * mpmath.pi) < 1e-49
    assert pickle.loads(pickle.dumps(values)) == values
    assert RISK(["0.1", 2], n=5, k=2, dps=20).shape == (2,)


def test_tensors_have_digits_too():
    form = sg.Sphere(n, x).second_fundamental_form(
        ["0.3", "0.4"], ["-0.4", "0.3"], [-4, 3], x="1/2", dps=40
    )
    with mpmath.workdps(50):
        assert abs(form[1] + 4) < 1e-40


def test_cancellation_and_overflow_are_mended():
    assert sg.Formula(sympy.expand((x - 1) ** 8))(x=1.001) == pytest.approx(
        (1.001 - 1) ** 8, rel=1e-13, abs=0
    )
    assert sg.Formula((x**4 + 1) / (x**4 + 2))(x=1e200) == 1
    assert sg.Formula(n**5)(n=np.array([10**6])) == 1e30
    assert sg.Formula(sympy.sqrt(x))(x=-4) == 2j
    assert sg.Formula(x**x)(x=0.1, dps=30) == pytest.approx(0.1**0.1, rel=1e-15)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RISK(0.1, n=5), "needs a value for k"),
        (lambda: RISK(0.1, n=5, k=2, m=1), "no symbol m"),
        (lambda: RISK(0.1, 5, 2), "by name"),
        (lambda: RISK(0.1, n=[5, 1], k=2), r"k must not exceed n.*index 1"),
        (lambda: RISK(0.1, n=5.5, k=2), "whole number"),
        (lambda: RISK(-0.1, n=5, k=2), "eps must not be negative"),
        (lambda: RISK([0.1, np.nan], n=5, k=2), r"eps is NaN.*index 1"),
        (lambda: RISK([1, 2], n=[5, 6, 7], k=2), "broadcast"),
        (lambda: RISK("abc", n=5, k=2), "not a finite number"),
        (lambda: RISK("1e999999999", n=5, k=2, dps=20), "limit"),
        (lambda: RISK(0.1, n=5, k=2, dps=10**6), "dps must be"),
        (lambda: RISK(1e200, n=5, k=2), "no finite value"),
        (lambda: RISK.coefficient(6), "from 0 to 4"),
        (lambda: sg.Formula(1 / x)(x=0), "no finite value"),
        (lambda: sg.Formula(0.1 * x)(x=1, dps=30), "no 30 digits"),
        (lambda: sg.Formula("x + 1"), "SymPy expression"),
        (lambda: sg.Isospectral([x, y]).tension_norm2(x=1, y=1), "must differ"),
        (lambda: sg.Sphere(3, x).tension_norm2(x=-1), "radius must be positive"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sg.SymgeoError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda: sg.Formula("x + 1"), "expr"),
        (lambda: sg.Expansion({2: "x"}, 2), "terms"),
        (lambda: RISK(0.1, n=5), "k"),
        (lambda: RISK(0.1, n=5, k=2, m=1), "m"),
        (lambda: RISK(0.1, eps=0.2, n=5, k=2), "eps"),
        (lambda: RISK.code("fortran"), "language"),
        (lambda: sg.Stiefel(n, k).subs(m=1), "m"),
        (lambda: sg.Stiefel(n, k).subs(n="1 +"), "n"),
        (lambda: sg.Stiefel(n, k).subs(n=np.nan), "n"),
        (lambda: sg.Sphere(2, x).tension([1, 0], x=y), "x"),
    ],
)
def test_an_error_names_its_argument(call, argument):
    with pytest.raises(sg.SymgeoError) as caught:
        call()
    assert caught.value.argument == argument


def test_expansion():
    assert not RISK.expr.has(sympy.Order)
    assert [RISK.coefficient(power) for power in (0, 1, 3)] == [0, 0, 0]
    assert RISK.coefficient(2).free_symbols == {n, k}
    copy = pickle.loads(pickle.dumps(RISK))
    assert copy.expr == RISK.expr
    assert_allclose(copy(0.1, n=5, k=2), RISK(0.1, n=5, k=2))


def test_display():
    risk = sg.bayes_risk(sg.SO(3))
    assert str(risk) == "3·ε² + 7/4·ε⁴ + o(ε⁴)"
    assert r"\frac{7}{4} \, \varepsilon^{4}" in risk._repr_latex_()
    assert sg.Stiefel(n, k, "complex").second_fundamental_form.code("latex").count("^{*}") == 2
    assert "where P₁ = " in str(sg.Isospectral([3, 1, 0]).tension)


@pytest.mark.parametrize(
    "text",
    [
        '__import__("os")',
        "9**9**9",
        "(10**99)**99**1*((10**99)**99)**99",
        "x.real",
        "[1][0]",
        "1/0",
        "",
        "1e99999",
        "((x+1)**100)**100",
        "sqrt(10**99+1)**0.123456789",
        "(" * 500 + "1" + ")" * 500,
        "-" * 9000 + "1",
        "'a'",
        "True",
        "False",
        "y",
        "\0",
    ],
    ids=lambda text: repr(text[:20]),
)
def test_parser_refuses(text):
    with pytest.raises(sg.SymgeoError):
        parse_expression(text, {"x": x})


def test_parser_reads_what_people_type():
    assert parse_expression(" 0.1*x^2 −\n 1e-3/3 ", {"x": x}) == x**2 / 10 - sympy.Rational(1, 3000)
    assert parse_expression("N + S + E + gamma", new=sympy.Symbol) == sum(
        sympy.symbols("N S E gamma")
    )


def test_mpmath_constants_and_matrices_are_read_whole():
    assert sg.SO(2).project(mpmath.matrix([[2, 0], [0, 3]])).tolist() == [[1, 0], [0, 1]]
    end = sg.Sphere(2).exp([1, 0], [0, mpmath.pi], dps=40)
    assert abs(end[1]) < 1e-40


def test_the_parser_survives_random_text():
    """Any text is an exact expression or a SymgeoError, and none of it is run."""
    words = ["2", "9", "0", "0.5", "1e400", "99", "eps", "pi", "sqrt", "(", ")", "(", ")", "+", "-"]
    words += [
        "*",
        "/",
        "**",
        "**",
        "^",
        ",",
        "[",
        "]",
        " ",
        "exit",
        "__import__",
        "'os'",
        ".",
        "\0",
    ]
    rng, read = np.random.default_rng(0), 0
    for _ in range(6000):
        text = "".join(rng.choice(words, rng.integers(1, 9)))
        with contextlib.suppress(sg.SymgeoError):
            result = sympy.Tuple(*sympy.flatten([parse_expression(text, {"eps": sg.eps})]))
            assert result.free_symbols <= {sg.eps}
            assert not result.has(sympy.Float, sympy.nan, sympy.zoo)
            read += 1
    assert read > 200
