"""Maps between manifolds, against differences along geodesics."""

import pickle

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from sympy import cos, sin

import symgeo as sg
from tests.manifolds.charts import chart, u, v

S2, SO3 = sg.Sphere(3), sg.SO(3)


def hopf(k):
    source = sg.Stiefel(k, 1, field="complex")
    z = source.variables
    return sg.Map(source, sg.Grassmannian(k, 1, field="complex"), z * z.H)


def within(M, target, image):
    return sg.Map(M, target, image(M.variables))


MAPS = {
    "Hopf": lambda: hopf(2),
    "Veronese": lambda: within(S2, sg.Grassmannian(3, 1), lambda x: x * x.T),
    "square": lambda: within(sg.SO(2), sg.SO(2), lambda x: x * x),
    "column": lambda: within(SO3, S2, lambda x: x[:, 0]),
    "stretch": lambda: within(S2, S2, lambda x: (y := sympy.diag(1, 2, 1) * x) / y.norm()),
    "plane": lambda: within(sg.Grassmannian(3, 1), sg.Euclidean(2), lambda x: x[0, 1:] * x[2, 2]),
    "Gauss": lambda: sg.Map(chart("torus"), S2, [cos(u) * cos(v), cos(u) * sin(v), sin(u)]),
    "inflate": lambda: within(S2, chart("ellipsoid"), lambda x: sympy.diag(3, 2, 1) * x),
    "charts": lambda: sg.Map(chart("S2"), chart("ellipsoid"), chart("ellipsoid").embedding.expr),
    "wrap": lambda: within(
        sg.Euclidean(2), sg.Sphere(2), lambda x: [cos(t := x[0] * x[1]), sin(t)]
    ),
    "quaternions": lambda: within(sg.Sp(1), sg.Sphere(4), lambda x: x[0, 0]),
}


def flat(x):
    return np.concatenate([x.real.ravel(), x.imag.ravel()])


def sample(f):
    M = f.source
    p = M.project(M.random_noise(rng=1))
    vectors = M.tangent_project(p, M.random_noise(M.dim, rng=2))
    rows = np.array(list(map(flat, vectors)))
    return p, np.tensordot(np.linalg.inv(np.linalg.cholesky(rows @ rows.T)), vectors, 1)


@pytest.mark.parametrize("name", MAPS)
def test_formulas_match_differences_along_geodesics(name):
    f, h = MAPS[name](), 3e-4
    p, basis = sample(f)
    image = f(p)
    ahead, behind = (f.target.log(image, f(f.source.exp(p, t * basis))) for t in (h, -h))
    pushed, bent = (ahead - behind) / (2 * h), (ahead + behind) / h**2
    assert_allclose(f.differential(p, basis), pushed, atol=1e-5)
    assert_allclose(f.hessian(p, basis, basis), bent, atol=1e-5)
    assert_allclose(f.tension(p), bent.sum(axis=0), atol=1e-5)
    assert_allclose(f.energy_density(p), flat(pushed) @ flat(pushed), rtol=1e-5)
    curved = f.target.riemann(image, pushed[:, None], pushed, pushed)
    expected = flat(curved) @ flat(np.broadcast_to(pushed[:, None], curved.shape))
    assert_allclose(f.ricci_term(p), expected, rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("name", [name for name in MAPS if name != "inflate"])
def test_closed_forms_match_the_frames(name):
    f = MAPS[name]()
    p, basis = sample(f)
    vectors = basis[0], basis[-1]
    formulas = {f.differential: 1, f.hessian: 2, f.tension: 0, f.energy_density: 0, f.ricci_term: 0}
    for formula, count in formulas.items():
        namespace = {}
        exec(formula.code("numpy"), namespace)
        if isinstance(f.source, sg.Embedded):
            arguments = *vectors[:count], *f.source.coordinates(p)
        else:
            arguments = p, *vectors[:count]
        exported = namespace[formula.name](*arguments)
        assert_allclose(exported, formula(p, *vectors[:count]), atol=1e-10)


def test_a_chart_as_target_lends_its_coordinates():
    f = MAPS["inflate"]()
    p = S2.random_point(rng=0)
    values = [*p, *f.target.coordinates(f(p))]
    at = dict(zip([*S2.variables, *sympy.symbols("u′ v′")], values, strict=True))
    assert float(f.ricci_term.expr.subs(at)) == pytest.approx(f.ricci_term(p), rel=1e-11)


def test_constants_are_recognised():
    f = hopf(3)
    assert (f.energy_density.expr, f.ricci_term.expr) == (8, 48)
    assert not any(sympy.flatten(f.tension.expr))
    assert MAPS["column"]().energy_density() == 1


def test_symbols_and_pickles():
    r = sympy.Symbol("r", positive=True)
    f = pickle.loads(pickle.dumps(sg.Map(S2, sg.Sphere(3, r), r * S2.variables)))
    assert (f.energy_density.expr, f.ricci_term.expr) == (2 * r**2, 2 * r**2)
    assert f.energy_density([0, 0, 1], r=3) == pytest.approx(18)
    assert_allclose(f.subs(r=2)([0, 1, 0]), [0, 2, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sg.Map(S2, S2, 2 * S2.variables), "does not land in Sphere"),
        (lambda: sg.Map(S2, S2, 1.000001 * S2.variables), "does not land"),
        (lambda: sg.Map(S2, S2, sympy.Symbol("r") * S2.variables), "does not land"),
        (lambda: sg.Map(SO3, SO3, -SO3.variables), "does not land"),
        (lambda: sg.Map(S2, chart("torus"), S2.variables), "does not land"),
        (lambda: sg.Map(S2, S2, S2.variables[:2]), "must have shape"),
        (lambda: sg.Map(S2, sg.Euclidean(1), sympy.log(S2.variables[0])), "no finite real value"),
        (lambda: sg.Map(sg.Sphere(sympy.Symbol("n")), S2, [0, 0, 1]), "numbers for its sizes"),
        (lambda: sg.Map(S2, 3, [0, 0, 1]), "target must be a manifold"),
        (lambda: MAPS["stretch"]().energy_density(), "not constant"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(sg.SymgeoError, match=message):
        call()
