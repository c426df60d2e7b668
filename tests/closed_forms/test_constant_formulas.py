"""The closed forms of the constants, against the contour integral and printed formulas."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from sympy.utilities.iterables import partitions

from symgeo import SymgeoError, closed_forms, special, verify_expansion
from symgeo.closed_forms import (
    bingham_expansion,
    complex_bingham_constant,
    complex_bingham_moment,
    complex_bingham_moments,
    complex_watson_constant,
    complex_watson_moment,
    log_saddlepoint,
    watson_expansion,
)

a, b, c, p = sympy.symbols("a b c p")
k = sympy.Symbol("k", positive=True)
TIES = [[size for size, times in sizes.items() for _ in range(times)] for sizes in partitions(5)]


def test_distinct_eigenvalues_give_kents_formula():
    kent = sum(sympy.exp(x) / sympy.prod(x - y for y in (a, b, c) if y != x) for x in (a, b, c))
    assert sympy.simplify(complex_bingham_constant([a, b, c]).expr - 2 * sympy.pi**3 * kent) == 0


@pytest.mark.parametrize("sizes", TIES, ids=str)
def test_every_pattern_of_ties(sizes):
    symbols = sympy.symbols(f"x:{len(sizes)}")
    given = dict(zip(map(str, symbols), [1.5, -2, 1.5 + 1e-12, -40, 0], strict=False))
    numbers, repeated = np.repeat(list(given.values()), sizes), np.repeat(symbols, sizes)
    constant = complex_bingham_constant(symbols, sizes)
    assert constant.expr == complex_bingham_constant(repeated).expr
    assert_allclose(np.log(constant(**given)), special.log_complex_bingham(numbers), 0, 1e-13)
    moments = [moment(**given) for moment in complex_bingham_moments(repeated)[:2]]
    assert_allclose(moments, special.complex_bingham_moments(numbers)[:2], 1e-12)


def test_values_that_tie_give_the_limit():
    constant = pickle.loads(pickle.dumps(complex_bingham_constant([a, b, 0])))
    truth = special.log_complex_bingham([[2, 2, 0], [1, 2, 0], [0, 2, 0]])
    assert_allclose(np.log(constant(a=[2, 1, 0], b=2)), truth, 1e-13)
    value = constant(a=0, b="0", dps=40)
    with mpmath.workdps(50):
        assert abs(value - mpmath.pi**3) < 1e-38


def test_higher_moments_give_the_hessian():
    values = [1, 1, -3]
    first, hessian = (
        special.complex_bingham_moments(values),
        special.complex_bingham_hessian(values),
    )
    for i, j in ((0, 0), (0, 1), (1, 2)):
        product = complex_bingham_moment(values, np.bincount([i, j], minlength=3))()
        assert_allclose(product - first[i] * first[j], hessian[i, j], 1e-12)


@pytest.mark.parametrize("dim", [2, 3, 12])
def test_the_complex_watson_constant_and_moments(dim):
    xi = np.array([-30, 0, 1e-6, 4, 200])
    mean, variance = (
        special.complex_watson_moments(dim, xi),
        special.complex_watson_hessian(dim, xi),
    )
    for size, given in ((dim, {"a": xi}), (p, {"a": xi, "p": dim})):
        constant = complex_watson_constant(size, a)(**given)
        assert_allclose(np.log(constant), special.log_complex_watson(dim, xi), 1e-13, 1e-13)
        assert_allclose(complex_watson_moment(size, a)(**given), mean, 1e-12)
        assert_allclose(complex_watson_moment(size, a, 2)(**given), variance + mean**2, 1e-12)


@pytest.mark.parametrize(
    ("values", "field"),
    [([-3, -1, 0], "real"), ([2, 2, 2, 1], "real"), ([0, -2, 0, 0, -1], "complex")],
)
def test_each_order_of_the_bingham_expansion_gains_a_power(values, field):
    exact = special.log_bingham if field == "real" else special.log_complex_bingham
    for order in (0, 1, 7):
        claim = bingham_expansion(values, k, order, field=field)
        with mpmath.workdps(70):
            errors = [
                abs(mpmath.log(claim(k=x, dps=60)) - exact(x * np.array(values), dps=60))
                for x in (10**4, 10**5)
            ]
        if field == "complex" and order == 7:
            assert max(errors) < 1e-55
        else:
            assert abs(errors[0] / errors[1] / 10 ** (order + 1) - 1) < 0.01


@pytest.mark.parametrize("sign", [1, -1])
def test_the_watson_expansion_in_a_symbolic_dimension(sign):
    claim = watson_expansion(p, sign * k, 4).expr.subs(p, 4)
    assert claim.equals(watson_expansion(4, sign * k, 4).expr)
    verdict = verify_expansion(
        lambda x: 2 * mpmath.pi**2 * mpmath.hyp1f1(0.5, 2, sign * x), claim, k, sympy.oo
    )
    assert verdict.holds


def test_the_complex_expansion_begins_with_equation_10_6():
    leading = bingham_expansion([a, b, 0], k, 0, field="complex").expr
    assert sympy.simplify(leading - 2 * sympy.pi**3 / (k * a * k * b)) == 0


def test_saddlepoints_are_stirlings_formula_for_the_uniform_distribution():
    half = 2.5
    first = np.log(2 * np.pi**half) - (np.log(2 * np.pi / half) / 2 + half * np.log(half / np.e))
    truths = first, first + np.log(1 - 1 / (12 * half)), first - 1 / (12 * half)
    assert_allclose([log_saddlepoint([0] * 5, order=order) for order in (1, 2, 3)], truths, 1e-11)


def test_saddlepoints_approach_the_contour():
    values, linear = np.random.default_rng(0).normal(size=(2, 200, 4)) * [[[5]], [[50]]]
    for order, bound in ((1, 0.1), (2, 0.02), (3, 0.02)):
        found = log_saddlepoint(values, linear, order=order)
        assert_allclose(found, special.log_fisher_bingham(values, linear), 0, bound)
    assert_allclose(log_saddlepoint(values, field="complex"), log_saddlepoint(values.repeat(2, 1)))


BAD = {
    "complex_bingham_constant([])": "at least one number",
    "complex_bingham_constant(a)": "must be a list",
    "complex_bingham_constant([1j, 0])": "must be real",
    "complex_bingham_constant([np.nan, 0])": "finite",
    "complex_bingham_constant([a, b], [1, p])": "must be numbers",
    "complex_bingham_constant([a, b], [1, 0])": "from 1 up",
    "complex_bingham_constant([a, b], [1])": "2 eigenvalues",
    "complex_bingham_constant([a, b], [1, 10**9])": "limit",
    "complex_bingham_moment([a, b], [1, 10**9])": "limit",
    "complex_watson_constant(1, a)": "dim must be",
    "complex_watson_constant(p, a)(p=2.5, a=1)": "whole number",
    "bingham_expansion([a, 0], k)(a=1, k=9)": "needs",
    "bingham_expansion([-1, 0], -k)": "must be positive",
    "bingham_expansion([-1, 0], k, -1)": "order must be",
    "bingham_expansion(sympy.symbols('x:20'), k, 20)": "limit",
    "watson_expansion(3, a, field='quaternion')": "field must be",
    "log_saddlepoint([0, 1], order=4)": "order must be",
    "log_saddlepoint([0, 1], [1, 1], field='complex')": "no linear term",
}


@pytest.mark.parametrize("call", BAD)
def test_bad_input(call):
    with pytest.raises(SymgeoError, match=BAD[call]):
        eval(call, vars(closed_forms) | globals())
