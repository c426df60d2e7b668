"""Enclosures hold every value and slope in a cell, close in on them, and notice fine detail."""

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Abs, Max, Piecewise, Rational, atan2, cos, exp, floor, log, sin, sqrt, tanh

import symgeo as sg
from symgeo._solvers.branch_and_bound import DROP, KEEP, Cells, refine
from symgeo.formula.enclosure.enclosure import Enclosure

x, y = sympy.symbols("x y", real=True)
UNARY = [
    *(exp, log, sin, cos, sqrt, tanh, Abs, floor, sympy.tan, sympy.atan, sympy.asin, sympy.cosh),
    *(sympy.erf, sympy.sign, sympy.asinh, sympy.cot, sympy.sech, sympy.acos),
    *(lambda a, n=n: a**n for n in (2, 3, -1, -2, Rational(2, 3), 11)),
]
BINARY = [
    *[sympy.Add, sympy.Mul] * 4,
    *(atan2, Max, sympy.Pow, sympy.Mod),
    lambda a, b: Piecewise((a, (x > y) & (x < 2)), (b, True)),
]


def random_expression(rng, depth):
    if not depth:
        return [x, y, x - y][rng.integers(3)] * Rational(int(rng.integers(1, 40)), 7)
    if rng.random() < 0.5:
        return UNARY[rng.integers(len(UNARY))](random_expression(rng, depth - 1))
    parts = (random_expression(rng, depth - 1) for _ in range(2))
    return BINARY[rng.integers(len(BINARY))](*parts)


@pytest.mark.parametrize("seed", range(60))
def test_values_and_slopes_lie_within_their_bounds(seed):
    rng = np.random.default_rng(seed)
    expr = random_expression(rng, 3) + sin(x * y)
    low = rng.normal(size=(2, 30)) * 10 ** rng.uniform(-2, 0, 30)
    high = low + 10 ** rng.uniform(-12, 0, 30) * rng.random((2, 30))
    enclosure, function = Enclosure([x, y], [expr]), sympy.lambdify([x, y], expr, "mpmath")
    plain, jet = enclosure(low, high)[0], enclosure.jet(low, high)
    with mpmath.workdps(60):
        for i in np.flatnonzero(plain.bounded):
            a, b = ([*map(mpmath.mpf, corner[:, i])] for corner in (low, high))
            values = [function(*a), function(b[0], a[1]), function(*b)]
            for value in values:
                assert plain.low[i] <= jet.value.low[0, i] <= value
                assert value <= jet.value.high[0, i] <= plain.high[i]
            for axis in np.flatnonzero(jet.gradient.bounded[:, 0, i]):
                chord = (values[axis + 1] - values[axis]) / (b[axis] - a[axis])
                assert jet.gradient.low[axis, 0, i] - 1e-40 <= chord
                assert chord <= jet.gradient.high[axis, 0, i] + 1e-40


def over(expr, low, high):
    return Enclosure([x], [expr]).jet(np.array([[low]], float), np.array([[high]], float))


def test_the_excess_shrinks_as_the_square_of_the_cell():
    widths = [over(sin(x) ** 2 + cos(x) ** 2, 1, 1 + h).value.width.item() for h in (1e-2, 1e-4)]
    assert widths[1] < 1e-7 and widths[1] < 2e-4 * widths[0]


@pytest.mark.parametrize(
    ("expr", "at", "value"),
    [
        (exp(-x) * 10**300, 800, "3.6678745841776872e-48"),
        (exp(x) / x**110, 700, "1.1075e-9"),
        (log(exp(x) + 1), 800, "800"),
        (1 / x**2, 1e200, "1e-400"),
    ],
)
def test_overflow_and_underflow_widen_the_bounds(expr, at, value):
    bounds = over(expr, at, at).value
    assert bounds.low.item() <= mpmath.mpf(value) <= bounds.high.item()


@pytest.mark.parametrize("expr", [sqrt(x), log(x), 1 / x, sympy.tan(2 * x), sympy.asin(2 * x)])
def test_no_bound_is_given_where_there_may_be_no_value(expr):
    assert over(expr, -1, 1).value.undefined.all()
    assert over(expr, 0.1, 0.4).value.bounded.all()


@pytest.mark.parametrize(
    "expr",
    [Abs(x), sympy.sign(x), floor(x), atan2(x, -1), Max(x, 0), Piecewise((x, x > 0), (3, True))],
)
def test_a_kink_or_a_jump_has_infinite_degree(expr):
    assert over(expr, -1e-9, 1e-9).degree.item() == np.inf
    assert over(expr, 0.1, 0.2).degree.item() < 1


def test_a_small_narrow_feature_counts_only_in_its_own_cell():
    expr = x + exp(-(10**8) * x**2) / 10**9
    assert over(expr, -1, 1).degree.item() > 1e4
    assert over(expr, 0.01, 1).degree.item() < 1
    assert over(expr, -1e-4, 1e-4).degree.item() < 10
    assert 900 < over(2 + sin(1000 * x) / 10**6, 0, 1).degree.item() < 1100
    assert over(tanh(1000 * x), 0.1, 1).degree.item() == 0


@pytest.mark.parametrize(
    "expr", [sympy.besselj(0, 3 * x), sympy.besseli(2, x), sympy.gamma(x), sympy.polygamma(1, x)]
)
def test_special_functions_are_enclosed(expr):
    jet = over(expr, 1.5, 1.501)
    for bounds, function in ((jet.value, expr), (jet.gradient, expr.diff(x))):
        assert bounds.low.item() < function.subs(x, 1.5005).evalf() < bounds.high.item()
        assert bounds.width.item() < 0.5
    assert jet.degree.item() < 1


def test_what_cannot_be_bounded_is_named():
    with pytest.raises(sg.SymgeoError, match="holds f, for which no bounds"):
        Enclosure([x], [sympy.Function("f")(x)])
    with pytest.raises(sg.SymgeoError, match="needs a number for y"):
        Enclosure([x], [x * y])


def test_branch_and_bound_finds_a_narrow_dip():
    dip = x**2 + y**2 - 2 * exp(-(10**10) * ((x - Rational(3, 7)) ** 2 + (y - Rational(1, 3)) ** 2))
    enclosure = Enclosure([x, y], [dip])

    boxes = Cells.of([[-1, -1], [-1, -1]], [[1, 0.1], [1, 1]])

    def search(budget):
        """Return, for each box, a lower bound, the least value found and its place."""
        bound, value, place = np.full(2, np.inf), np.full(2, np.inf), np.zeros((2, 2))

        def decide(cells):
            central = enclosure(cells.centre, cells.centre).high[0]
            np.minimum.at(value, cells.owner, central)
            best = central == value[cells.owner]
            place[:, cells.owner[best]] = cells.centre[:, best]
            lower = enclosure.jet(cells.low, cells.high).value.low[0]
            done = lower >= value[cells.owner] - 1e-9
            np.minimum.at(bound, cells.owner[done], lower[done])
            return np.where(done, DROP, cells.width.argmax(0))

        left = refine(boxes, decide, budget)[1]
        np.minimum.at(bound, left.owner, enclosure(left.low, left.high).low[0])
        return bound, value, place

    bound, value, place = search(10_000)
    assert value == pytest.approx([9 / 49 + 1 / 9 - 2, 0], abs=1e-8)
    assert (bound <= value).all() and (value - bound < 2e-9).all()
    assert place[:, 0] == pytest.approx([3 / 7, 1 / 3], abs=1e-8)
    assert search(10)[0][0] < value[0]


def test_refinement_returns_what_its_budget_left_undecided():
    def decide(cells):
        holds = (cells.low[0] <= 0.3) & (cells.high[0] > 0.3)
        return np.where(holds, 0, np.where(cells.low[0] > 0.3, KEEP, DROP))

    kept, left = refine(Cells.of([[0]], [[1]]), decide, 21)
    assert left.width.sum() == 2.0**-10
    assert kept.width.sum() == 1 - left.high.max()
