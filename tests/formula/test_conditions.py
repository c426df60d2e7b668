"""Symbols' assumptions and families' conditions hold wherever a value is given."""

import itertools
import pickle

import numpy as np
import pytest
import sympy
from sympy import I, cos, exp, log, sin, sqrt

import symgeo as sg
from symgeo import closed_forms

n, k = sympy.symbols("n k", positive=True, integer=True)
a, b = sympy.symbols("a b", positive=True)
ROOT, SAME_ROOT = sqrt(2) + sqrt(3), sqrt(5 + 2 * sqrt(6))


@pytest.mark.parametrize("dps", [None, 20])
@pytest.mark.parametrize(
    ("assumed", "good", "bad"),
    [
        ({"real": True}, -1, 1j),
        ({"positive": True}, 0, "-1e-400"),
        ({"positive": True, "integer": True}, 1, 0),
        ({"negative": True}, -1e-300, 2),
        ({"negative": True}, "-1e-400", 0),
        ({"nonpositive": True}, 0, 1e-300),
        ({"nonzero": True}, -1, 0),
        ({"zero": False}, 1j, 0),
        ({"zero": True}, 0, 1),
        ({"integer": True}, 2**70 + 1, "1.00000000000000000001"),
        ({"integer": False}, 0.5, 2),
        ({"even": True}, -4, 2**60 + 1),
        ({"odd": True}, 2**60 + 1, 4),
        ({"prime": True}, 2, 9),
        ({"composite": True}, 9, 7),
        ({"rational": True}, 0.1, sqrt(2)),
        ({"irrational": True}, sympy.pi, 0.1),
        ({"imaginary": True}, 2j, 1 + 2j),
        ({"extended_positive": True}, 1, -1),
    ],
    ids=str,
)
def test_assumptions(assumed, good, bad, dps):
    formula = sg.Formula(sympy.Symbol("s", **assumed) + 7)
    assert complex(formula(s=good, dps=dps)) == pytest.approx(complex(sympy.S(good)) + 7)
    for value, index in [(bad, None), ([good, good, bad], 2)]:
        with pytest.raises(sg.SymgeoError, match="s must") as caught:
            formula(s=value, dps=dps)
        assert (caught.value.argument, caught.value.index) == ("s", index)


def test_assumptions_hold_in_subs_tensors_and_risks():
    even = sympy.Symbol("m", even=True)
    sphere = sg.Sphere(even)
    for call in (
        lambda: sphere.subs(m=3),
        lambda: sphere.tension([0, 0, 1]),
        lambda: sg.bayes_risk(sphere)(0.1, m=3),
        lambda: sg.projection_risk(sphere)(0.1, m=3),
    ):
        with pytest.raises(sg.SymgeoError, match="m must be even"):
            call()
    assert sphere.subs(m=4) == sg.Sphere(4)


FAMILIES = {
    "sphere": lambda n, a: sg.Sphere(n, a),
    "stiefel": lambda n, k: sg.Stiefel(n, k),
    "grassmannian": lambda n, k: sg.Grassmannian(n, k),
    "special unitary": lambda n: sg.SU(n),
    "structures": lambda n: sg.ComplexStructures(n),
    "flags": lambda a, n: sg.Isospectral([a, 0], [n, 1]),
    "sums": lambda a, b: sg.Isospectral([a, a + b]),
    "singular": lambda n, a: sg.SingularValueOrbit(n, 2, [a, 1]),
    "takagi": lambda a: sg.TakagiOrbit([a, 0]),
    "scaled": lambda a, b: sg.ScaledStiefel(3, [a, b]),
    "adjoint": lambda a, b: sg.AdjointOrbit(sg.U(2), sympy.diag(a, b) * I),
}


def value_or_none(function, *arguments, **values):
    try:
        return function(*arguments, **values)
    except sg.SymgeoError:
        return None


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_a_formula_gives_the_concrete_value_or_raises(family):
    names = family.__code__.co_varnames
    general = family(*(globals()[name] for name in names))
    quantities = [
        (lambda M: M.second_fundamental_form_norm2, ()),
        (sg.bayes_risk, (0.5,)),
        (sg.projection_risk, (0.5,)),
    ]
    for quantity, level in quantities:
        formula, answers = quantity(general), 0
        for values in itertools.product([0, 1, 2], repeat=len(names)):
            found = value_or_none(formula, *level, **dict(zip(names, values, strict=True)))
            if found is not None:
                assert found == pytest.approx(quantity(family(*values))(*level), abs=1e-13), values
                answers += 1
        assert answers


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sg.Sphere(n).second_fundamental_form_norm2(n=0), "n must be positive"),
        (lambda: sg.Sphere(a).tension_norm2(a=0), "at least 1"),
        (lambda: sg.Stiefel(a + b, a).tension_norm2(a=0, b=3), "at least 1"),
        (lambda: sg.bayes_risk(sg.Sphere(3, a))(0.1, a=0), "radius must be positive"),
        (lambda: sg.bayes_risk(sg.Isospectral([a, 0]))(0.1, a=0), "must differ"),
        (lambda: sg.Isospectral([a, ROOT]).tension_norm2(a=SAME_ROOT), "must differ"),
        (lambda: sg.Isospectral([sqrt(a - 1), 0]).tension_norm2(a=0), "must be real"),
        (lambda: sg.Isospectral([1 / a, 0]).tension_norm2(a=0), "must"),
        (lambda: sg.Sphere(3, sympy.Symbol("r")).tension_norm2(r=1j), "must be real"),
        (lambda: sg.Sphere(3, ROOT - SAME_ROOT), "radius must be positive"),
        (lambda: sg.Sphere(3, sin(a) ** 2 + cos(a) ** 2 - 1), "radius must be positive"),
        (lambda: closed_forms.complex_watson_moment(n, b, a)(n=3, b=1, a=0.5), "whole number"),
        (lambda: closed_forms.complex_bingham_constant([a, -1])(a=-1), "must not be negative"),
        (lambda: closed_forms.watson_expansion(3, a)(a=0), "needs a > 0"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(sg.SymgeoError, match=message):
        call()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ROOT, SAME_ROOT),
        (log(6), log(2) + log(3)),
        (sin(a) ** 2, 1 - cos(a) ** 2),
        (a + 1, (a**2 - 1) / (a - 1)),
    ],
    ids=str,
)
def test_equal_values_are_one_value_however_written(first, second):
    assert sg.Isospectral([first, second, 0]).dim == 2
    assert sg.Isospectral([first - second, 0, 1]).dim == 2
    assert sg.TakagiOrbit([first, second]).dim == 3
    assert sg.SingularValueOrbit(3, 2, [first, second]).dim == 3
    assert sg.AdjointOrbit(sg.U(3), sympy.diag(first, second, 0) * I).dim == 4
    for make in (closed_forms.complex_bingham_constant, closed_forms.complex_bingham_moments):
        values = {"a": 2} if first.has(a) else {}
        tied, alike = (np.ravel(make([first, other, 0]))[0] for other in (second, first))
        assert tied(**values) == pytest.approx(alike(**values), rel=1e-13)


def test_values_that_only_seem_equal():
    x = sympy.Symbol("x")
    assert sg.Isospectral([1 + exp(-1000), 1, 0]).dim == 3
    assert sg.Isospectral([abs(x), x, 0]).dim == 3
    with pytest.raises(sg.SymgeoError, match="could not be proved"):
        sg.Isospectral([sympy.Max(x, 100), 100])


def test_eigenvalues_that_tie_only_exactly_give_the_limit():
    constant = closed_forms.complex_bingham_constant([a + b, sympy.Rational(3, 10)])
    assert constant(a="0.1", b="0.2") == pytest.approx(2 * np.pi**2 * np.exp(0.3), rel=1e-13)


def test_conditions_survive_pickling():
    risk = pickle.loads(pickle.dumps(sg.projection_risk(sg.Isospectral([a, 0]))))
    with pytest.raises(sg.SymgeoError, match="must differ"):
        risk(0.1, a=0)
