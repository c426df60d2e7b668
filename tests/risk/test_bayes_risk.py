"""The Bayes risk for any map and prior, its estimator, and the minimax risk."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy import integrate, optimize
from scipy.spatial.transform import Rotation
from sympy import Rational, cos, sin, sqrt

import symgeo as sg
from symgeo.manifolds.algorithms.integration.sampling import uniform_points
from symgeo.risk.measured.coefficients import coefficient
from symgeo.risk.problem import Problem
from symgeo.risk.unevaluated import PriorMean
from tests.manifolds.catalogue import CATALOGUE
from tests.manifolds.charts import HALF, TURN, R, chart, r, ring, u, v

S1, S2, S3, SO3 = sg.Sphere(2), sg.Sphere(3), sg.Sphere(4), sg.SO(3)
alpha = sympy.Symbol("alpha", positive=True)
TILTED = sg.Prior(1 + sin(u) / 2)


def hopf():
    a, b, c, d = S3.variables
    return sg.Map(S3, S2, [2 * (a * c + b * d), 2 * (b * c - a * d), a**2 + b**2 - c**2 - d**2])


def gauss(name="torus"):
    return sg.Map(chart(name), S2, ring(cos(u), sin(u)))


def inclusion(n):
    return sg.Map(sg.Sphere(n), sg.Euclidean(n), sg.Sphere(n).variables)


TABLE = {
    "S¹ in the plane": (lambda: inclusion(2), None, 1, Rational(1, 2)),
    "S⁴ in space": (lambda: inclusion(5), None, 4, -10),
    "height": (lambda: sg.Map(S2, sg.Euclidean(1), S2.variables[2]), None, "2/3", "-1/3"),
    "Hopf": (hopf, None, 8, Rational(-16, 3)),
    "ellipse": (lambda: chart("ellipse"), None, 1, 0.68494248006),
    "torus": (lambda: chart("torus"), None, 2, 2 / sqrt(3)),
    "tilted torus": (lambda: chart("torus"), TILTED, 2, 1.02072594216),
    "Gauss": (gauss, None, 2 / sqrt(3), 0.96915909604),
    "tilted Gauss": (gauss, TILTED, 2 / sqrt(3), 0.83518449982),
    "linear": (lambda: S2, sg.LinearPrior([0, 0, 1], 0.5), 2, 0.4906258832),
}


@pytest.mark.parametrize("name", TABLE)
def test_reference_risks_are_derived_and_measured(name):
    what, prior, *expected = TABLE[name]
    risk, verdict = sg.bayes_risk(what(), prior), sg.verify_risk(what(), prior)
    assert verdict.holds
    for power, value in zip((2, 4), expected, strict=True):
        if isinstance(value, float):
            assert float(risk.coefficient(power)) == pytest.approx(value, abs=5e-11)
        else:
            assert risk.coefficient(power) == sympy.S(value)
        assert verdict.measured[power] == pytest.approx(float(sympy.S(value)), abs=1e-6)


def test_a_slightly_wrong_claim_is_refuted():
    prior = sg.LinearPrior([1, 2, 2], 0.2)
    claim = sg.bayes_risk(S2, prior).expr + sg.eps**4 / 10**4
    assert sg.verify_risk(S2, prior, claim).first_wrong == 4


def test_linear_prior_on_the_sphere_in_symbolic_alpha():
    risk = sg.bayes_risk(S2, sg.LinearPrior([0, 0, 1], alpha))
    seventeen = (alpha**-2 - 1) * sympy.log(sqrt((1 - alpha) / (1 + alpha))) + 1 / alpha
    for value in (Rational(1, 10**6), Rational(1, 3), Rational(999, 1000)):
        expected = (Rational(2, 3) - alpha * seventeen).subs(alpha, value).evalf(40)
        assert abs(risk.coefficient(4).subs(alpha, value).evalf(40) - expected) < 1e-25
        assert risk(1, alpha=value) == pytest.approx(2 + float(expected), rel=1e-13)
    assert_allclose(risk([[1], [2]], alpha=[0, 1e-9]), [[8 / 3] * 2, [56 / 3] * 2], rtol=1e-12)
    with pytest.raises(sg.SymgeoError, match="not positive"):
        risk(0.1, alpha=1)


def test_symbolic_radii():
    risk = sg.bayes_risk(chart("any torus"))
    assert risk.coefficient(4) == R / (r**2 * sqrt(R**2 - r**2))
    with pytest.raises(sg.SymgeoError, match="degenerate"):
        risk(0.1, R=1, r=2)
    unevaluated = pickle.loads(pickle.dumps(sg.bayes_risk(chart("any ellipsoid"))))
    assert unevaluated(1, a=2, b=2, c=2) == pytest.approx(2 + 1 / 6, rel=1e-12)


def polynomial(M):
    x = M.backend.symbols
    return sg.Map(M, sg.Euclidean(1), x[0] * x[-1] + x[len(x) // 2])


CLOSED = {
    "oblique": lambda: (S3, sg.LinearPrior([1, 0, 2, 1], 0.2)),
    "radius": lambda: (sg.Sphere(5, 2), sg.LinearPrior([1, 1, 0, 0, 0], -0.3)),
    "circle": lambda: (S1, sg.Prior((2 + S1.variables[0]) * (5 - 3 * S1.variables[0]))),
    "map and prior": lambda: (polynomial(S2), sg.Prior(3 - S2.variables[0] + S2.variables[1])),
    "square": lambda: (SO3, sg.Prior((4 + SO3.variables[0, 1]) ** 2)),
    "chart": lambda: (chart("S2"), sg.LinearPrior([0, 0, 2], 0.25)),
    "latitude": lambda: (
        sg.Embedded(ring(cos(u), sin(u)), {u: (-sympy.pi / 2, sympy.pi / 2), v: TURN}),
        sg.Prior(3 + sin(u)),
    ),
    "two poles": lambda: (gauss(), sg.Prior((3 + cos(u)) * (2 + sin(v)))),
} | {
    repr(M): lambda M=M: (polynomial(M), None)
    for M in [
        SO3,
        sg.SU(2),
        sg.U(2),
        sg.Sp(1),
        sg.Grassmannian(3, 1),
        sg.Grassmannian(2, 1, field="complex"),
        sg.ScaledStiefel(2, [2, 1]),
        sg.SingularValueOrbit(2, 2, [2, 1]),
        sg.LagrangianGrassmannian(2),
        sg.AdjointOrbit(SO3, [[0, -1, 2], [1, 0, 0], [-2, 0, 0]]),
        sg.Orbit([[[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 0, -2], [0, 0, 2, 0]]], [1, 0, 1, 0]),
    ]
}


@pytest.mark.parametrize("name", CLOSED)
def test_closed_forms_equal_quadrature(name):
    what, prior = CLOSED[name]()
    risk = sg.bayes_risk(what, prior)
    assert not risk.expr.has(PriorMean)
    for power in (2, 4):
        value, error = coefficient(Problem(what, prior), power)
        assert abs(value - float(risk.coefficient(power))) <= max(error, 1e-13) < 1e-3


@pytest.mark.parametrize("M", CATALOGUE, ids=repr)
def test_linear_prior_on_every_orbit_matches_plain_sampling(M, monkeypatch):
    monkeypatch.setattr("symgeo.risk.measured.coefficients.INTEGRATION_BUDGET", 20_000)
    direction = M.random_noise(rng=0)
    p = M.backend.write(uniform_points(M, 1000, np.random.default_rng(1)), (1000,))
    axes = tuple(range(1, p.ndim))
    slope = 0.45 / np.linalg.norm(direction) / np.linalg.norm(M.base_point)
    prior = sg.LinearPrior(direction, slope)
    density = prior.density(M, p)
    assert abs(density.mean() - 1) <= 4.5 * density.std() / len(p) ** 0.5 + 1e-12
    information = slope**2 * (abs(M.tangent_project(p, direction)) ** 2).sum(axes) / density
    value, error = coefficient(Problem(M, prior), 4)
    drop = float(sg.bayes_risk(M).coefficient(4)) - value
    assert abs(drop - information.mean()) <= 4.5 * information.std() / len(p) ** 0.5 + error


def test_linear_prior_on_rotations_is_an_integral_over_the_angle():
    def integrand(t):
        return (1 - np.cos(t)) / np.pi * np.sin(t) ** 2 / 2 / (1 + (1 + 2 * np.cos(t)) / 2)

    risk = sg.bayes_risk(SO3, sg.LinearPrior(np.eye(3), 0.5))
    expected = 7 / 4 - integrate.quad(integrand, 0, np.pi, epsabs=1e-14)[0]
    assert abs(float(risk.coefficient(4)) - expected) <= risk.error(4) < 1e-11


def test_an_unevaluated_mean_gives_any_digits():
    risk = sg.bayes_risk(S1, sg.Prior(sympy.exp(3 * S1.variables[0])))
    with mpmath.workdps(40):
        expected = 1 - 3 * mpmath.besseli(1, 3) / mpmath.besseli(0, 3)
        assert abs(risk(1, dps=30) - 1 - expected) < 1e-30
        assert abs(risk.coefficient(4).evalf(30) - expected) < 1e-29
    assert risk.coefficient(4).integrand.has(*S1.variables)


@pytest.mark.parametrize("kappa", [30, 2000])
def test_a_sharp_peak_does_not_overflow(kappa):
    prior = sg.Prior(sympy.exp(kappa * S2.variables[0]))
    risk = sg.bayes_risk(S2, prior)
    assert abs(risk(1) - 8 / 3 + 2 * (kappa - 1)) <= risk.error(4) < 1e-6 * kappa
    assert prior.density(S2, [1, 0, 0]) == pytest.approx(2 * kappa, rel=1e-8)
    step = S2.log([0, 1, 0], sg.bayes_estimator(S2, prior)([0, 1, 0], 0.01))
    assert_allclose(step, [kappa / 10**4, 0, 0], atol=1e-14)


def posterior_mean(M, points, weights, start):
    """Minimise the posterior mean of the squared distance."""
    for _ in range(30):
        start = M.exp(start, np.tensordot(weights / weights.sum(), M.log(start, points), 1))
    return start


@pytest.mark.parametrize("M", [S1, S2, S3, SO3], ids=repr)
def test_estimator_is_the_posterior_answer_to_fourth_order(M):
    x, direction = M.random_point(rng=0), M.random_noise(rng=1)
    prior = sg.LinearPrior(direction, 0.3 / np.linalg.norm(direction))
    if M == SO3:
        basis = x @ np.cross(np.eye(3)[:, None], np.eye(3)) / 2**0.5
    else:
        basis = np.linalg.svd(x[None])[2][1:]
    steps = np.stack(np.meshgrid(*[np.arange(-7, 7.1, 0.7)] * M.dim), axis=-1).reshape(-1, M.dim)
    misses = []
    for eps in (0.1, 0.05):
        length = eps * np.linalg.norm(steps, axis=1)
        volume = np.sinc(length / np.pi / (8**0.5 if M == SO3 else 1)) ** (M.dim - 1)
        points = M.exp(x, eps * np.tensordot(steps, basis, 1))
        squares = ((points - x) ** 2).reshape(len(points), -1).sum(axis=1)
        weights = volume * np.exp(-squares / (2 * eps**2)) * prior.density(M, points)
        exact = posterior_mean(M, points, weights, x)
        misses.append(M.dist(sg.bayes_estimator(M, prior)(x, eps), exact))
        assert misses[-1] < 0.02 * M.dist(x, exact)
    assert misses[0] / misses[1] == pytest.approx(16, rel=0.05)


def test_estimator_of_an_inclusion_is_the_posterior_mean():
    x, eps = S2.random_point(4, rng=0), np.array([[0.1], [0.2]])
    shrinkage = 1 / np.tanh(eps**-2) - eps**2
    estimator = pickle.loads(pickle.dumps(sg.bayes_estimator(inclusion(3))))
    assert_allclose(estimator(x, eps), shrinkage[..., None] * x, atol=1e-14)
    assert estimator(x[:0], 0.1).shape == (0, 3)


def test_estimator_on_a_chart_matches_the_orbit():
    x, direction = Rotation.random(5, 0).as_matrix() + SO3.random_noise(5, rng=0) / 9, np.eye(3)
    found = (sg.bayes_estimator(M, sg.LinearPrior(direction, 0.4)) for M in (SO3, chart("SO3")))
    assert_allclose(*(estimator(x, 0.3) for estimator in found), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "expected"), [("ellipse", 0.79509121604), ("torus", 1.28192208639)]
)
def test_minimax_risk_is_attained_by_its_prior(name, expected):
    M = chart(name)
    risk = pickle.loads(pickle.dumps(sg.minimax_risk(M)))
    assert float(risk.coefficient(4)) == pytest.approx(expected, abs=2e-11)
    assert float(sg.bayes_risk(M, risk.prior).coefficient(4)) == pytest.approx(expected, abs=2e-11)
    assert sg.verify_risk(M, risk.prior, risk).holds
    at = {x.name: 0.4 for x in M.variables}
    written = sg.Formula(risk.prior.expr, symbols=M.variables)(**at)
    assert written == pytest.approx(risk.prior.density(M, M.embedding(**at)), rel=1e-9)


def test_minimax_risk_with_poles_matches_shooting():
    """On a spheroid the eigenfunction depends on latitude alone, and is level at the equator."""
    M = sg.Embedded(ring(sin(u), 2 * cos(u)), {u: HALF, v: TURN})

    def slope_at_equator(value):
        def change(t, y):
            speed = np.hypot(np.cos(t), 2 * np.sin(t))
            k, m = 2 / speed**3, 2 / speed
            potential = k**2 + m**2 - 4 * k * m / 3
            return [y[1] * speed / np.sin(t), (value - potential) / 4 * y[0] * speed * np.sin(t)]

        return integrate.solve_ivp(change, (1e-7, np.pi / 2), [1, 0], rtol=1e-11, atol=1e-13).y[
            1, -1
        ]

    expected = optimize.brentq(slope_at_equator, 0.3, 2.5, xtol=1e-12)
    assert float(sg.minimax_risk(M).coefficient(4)) == pytest.approx(expected, abs=1e-9)


def test_minimax_risk_does_not_depend_on_how_faces_are_glued():
    twisted = sg.Embedded(ring(2 + cos(u + v / 2), sin(u + v / 2)), {u: TURN, v: TURN})
    assert float(sg.minimax_risk(twisted).coefficient(4)) == pytest.approx(1.28192208639, abs=1e-9)


def test_minimax_risk_of_an_orbit_has_the_flat_prior():
    n = sympy.Symbol("n")
    risk = sg.minimax_risk(sg.SO(n))
    assert (risk.expr, risk.prior) == (sg.bayes_risk(sg.SO(n)).expr, sg.Prior(1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sg.bayes_risk(S2, sg.LinearPrior([0, 0, 1], 1)), "not positive.* 0"),
        (lambda: sg.bayes_risk(SO3, sg.LinearPrior(np.eye(3), -0.34)), "not positive"),
        (lambda: sg.bayes_risk(S2, sg.LinearPrior([0, 1], 0.1)), "v must have shape"),
        (lambda: sg.bayes_risk(S2, sg.Prior(S2.variables[0])), "not positive"),
        (lambda: sg.bayes_risk(S2, sg.Prior(S2.variables[0] ** 2)), "not positive"),
        (lambda: sg.bayes_risk(S2, sg.Prior(-1)), "not positive"),
        (lambda: sg.bayes_risk(S2, sg.Prior(sqrt(S2.variables[0]))), "not positive"),
        (lambda: sg.bayes_risk(S1, sg.Prior(1 + S1.variables[0] ** -2)), "has a pole"),
        (lambda: sg.bayes_risk(SO3, sg.Prior(0.999 + SO3.variables.trace())), "not positive"),
        (lambda: sg.bayes_risk(chart("torus"), sg.Prior(1 + cos(u))), "not positive"),
        (lambda: sg.bayes_risk(chart("torus"), sg.Prior(1 + u)), "prior is not a smooth"),
        (lambda: sg.bayes_risk(chart("torus"), sg.Prior(2 + sin(u / 2))), "prior is not a smooth"),
        (lambda: sg.bayes_risk(chart("S2"), sg.Prior(2 + cos(v))), "prior is not a smooth"),
        (lambda: sg.bayes_risk(chart("S2"), sg.Prior(2 + sin(u))), "prior is not a smooth"),
        (lambda: sg.bayes_risk(chart("Klein"), TILTED), "prior is not a smooth"),
        (lambda: sg.bayes_risk(sg.Map(chart("circle"), sg.Euclidean(), u)), "map is not a smooth"),
        (lambda: sg.bayes_risk(chart("Möbius")), "boundary.* u = -1/2"),
        (lambda: sg.bayes_risk(chart("hemisphere")), "boundary.* u = 0"),
        (lambda: sg.bayes_risk(sg.Embedded([cos(u), sin(u)], {u: (0, 6.28)})), "boundary"),
        (lambda: sg.bayes_risk(sg.Embedded(ring(sin(u), u), {u: HALF, v: TURN})), "corner"),
        (lambda: sg.minimax_risk(chart("hill")), "boundary"),
        (lambda: sg.bayes_risk(sg.Euclidean(2)), "unbounded"),
        (lambda: sg.bayes_risk(chart("torus"), order=6), "at most 4"),
        (lambda: sg.bayes_risk(S2, "flat"), "prior must be"),
        (lambda: sg.projection_risk(chart("torus")), "must be an orbit"),
        (lambda: sg.bayes_estimator(S2)([1, 0, 0], -1), "eps must"),
        (lambda: sg.bayes_estimator(S2)([[1, 0, 0], [0, 0, 0]], 1), "not unique.*index 1"),
        (lambda: sg.bayes_estimator(S2, sg.LinearPrior([1, 0, 0], alpha)), "number for alpha"),
        (lambda: sg.verify_risk(sg.SO(5), sg.LinearPrior(np.eye(5), 0.1), 0), "past the limit"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(sg.SymgeoError, match=message):
        repr(call())
