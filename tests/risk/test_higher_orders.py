"""The risk beyond ε⁴."""

import mpmath
import pytest
import sympy

import symgeo as sg
from symgeo.risk.symbolic.jacobi_fields import RiskIntegrand
from tests.manifolds.catalogue import rotations, spin, turns

n, k = sympy.symbols("n k", positive=True, integer=True)
CURVE = sg.Orbit([turns(1, 2)], [1, 0, 1, 0])


@pytest.mark.parametrize(
    ("M", "a6"),
    [
        (sg.Sphere(n), (n - 1) * (23 * n**2 - 208 * n + 444) / 45),
        (sg.SO(n), n * (n - 1) * (7 * n**2 + 56 * n + 52) / 576),
        (sg.Grassmannian(n, k), k * (n - k) * (38 * k * (n - k) + 8 * n**2 + 369 * n + 1112) / 180),
    ],
    ids=str,
)
def test_known_closed_forms(M, a6):
    assert sympy.expand(sg.bayes_risk(M, order=6).coefficient(6) - a6) == 0


@pytest.mark.parametrize(
    "M", [sg.Stiefel(n, k, "quaternion"), sg.SU(n), sg.IsotropicGrassmannian(n, k), CURVE], ids=repr
)
def test_the_density_has_mass_one_at_every_order(M):
    integrand = RiskIntegrand(M.group_action.geometry, 4)
    assert any(integrand.terms)
    assert [M.group_action.geometry.to_sympy(integrand.mean(term)) for term in integrand.terms] == [
        0
    ] * 5


def test_generators_give_the_same_series():
    generic = sg.Orbit(rotations(3), [[2, 0], [0, 1], [0, 0]])
    for risk in (sg.bayes_risk, sg.projection_risk):
        assert risk(generic, order=6).expr == risk(sg.ScaledStiefel(3, [2, 1]), order=6).expr
    assert sg.verify_risk(sg.Orbit(spin(2), [0.3, 0, 1, 0, 0.2]), order=6).holds


@pytest.mark.parametrize(
    ("M", "gain"), [(CURVE, "9/625"), (sg.ScaledStiefel(3, [2, 1]), "9/400")], ids=str
)
def test_the_bayes_estimator_beats_the_projection_where_tension_turns(M, gain):
    projection, bayes = sg.projection_risk(M, order=6), sg.bayes_risk(M, order=6)
    assert projection.expr - bayes.expr == sympy.Rational(gain) * sg.eps**6
    assert sg.verify_risk(M, claim=projection, order=6).holds
    assert sg.verify_risk(M, order=6).holds
    assert not sg.verify_risk(M, claim=projection.expr, order=6).holds


@pytest.mark.parametrize(
    ("M", "order"), [(sg.Sphere(3), 10), (sg.Grassmannian(3, 1), 6), (sg.U(2), 4)], ids=str
)
def test_twenty_five_digits(M, order):
    verdict = sg.verify_risk(M, order=order, dps=25)
    assert verdict.holds
    with mpmath.workdps(40):
        assert abs(verdict.measured[order] / verdict.claimed[order] - 1) < 1e-25


@pytest.mark.parametrize(
    "call",
    [
        lambda: sg.bayes_risk(sg.Sphere(3), order=8),
        lambda: sg.projection_risk(sg.Stiefel(n, k), order=100),
        lambda: sg.projection_risk(sg.Isospectral(range(8)), order=6),
        lambda: sg.verify_risk(sg.SO(9), order=6),
    ],
)
def test_too_much_work_is_refused(call):
    with pytest.raises(sg.SymgeoError, match=r"at most|past the limit"):
        call()


@pytest.mark.parametrize(
    ("M", "order"),
    [
        (sg.Sphere(n, sympy.Symbol("r", positive=True)), 10),
        (sg.Stiefel(n, 1, "quaternion"), 8),
        (sg.SingularValueOrbit(2, 2, [1, 3]), 6),
        (sg.SingularValueOrbit(3, 2, [2, 0]), 6),
        (sg.Isospectral([0, 3, 1], [1, 2, 1], "complex"), 6),
    ],
    ids=str,
)
def test_shortcuts_equal_the_general_integral(M, order):
    general = M.group_action.geometry.to_sympy(
        RiskIntegrand(M.group_action.geometry, order - 2).risk(order)
    )
    assert sympy.cancel(sg.projection_risk(M, order).coefficient(order) - general) == 0


@pytest.mark.parametrize(
    ("M", "order", "twin"),
    [
        (sg.Grassmannian(2, 1, "complex"), 20, sg.Sphere(3, sympy.sqrt(2) / 2)),
        (sg.SO(2), 30, sg.Sphere(2, sympy.sqrt(2))),
        (sg.SU(2), 12, sg.Sphere(4, sympy.sqrt(2))),
        (sg.ComplexStructures(2), 12, sg.Sphere(3, 2)),
    ],
    ids=str,
)
def test_spheres_in_disguise_to_high_orders(M, order, twin):
    assert sg.projection_risk(M, order).expr == sg.projection_risk(twin, order).expr


def test_a_high_order_on_a_flag_manifold_is_measured():
    assert sg.verify_risk(sg.Isospectral([1, 0, -1]), order=8).holds


def test_the_circle_to_a_high_order():
    """The squared angle is (Im log(1 + εz))², and a standard complex z has E|z|²ᵏ = 2ᵏ·k!."""
    expected = sum(
        2 ** (j - 1) * sympy.factorial(j) / j**2 * sg.eps ** (2 * j) for j in range(1, 21)
    )
    assert sg.projection_risk(sg.Sphere(2), order=40).expr == expected
