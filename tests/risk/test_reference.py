"""The derived invariants and the numerical check, against exact reference values."""

import pytest

import symgeo as sg
from tests.manifolds.reference import ROWS

pytestmark = pytest.mark.parametrize("row", ROWS, ids=lambda row: repr(row.manifold))


def test_invariants_are_exact(row):
    M = row.manifold
    assert M.dim == row.dim
    assert M.second_fundamental_form_norm2.expr == row.form_norm2
    assert M.tension_norm2.expr == row.tension_norm2
    assert M.scalar_curvature.expr == row.scalar_curvature


def test_risk_is_exact(row):
    risk = sg.bayes_risk(row.manifold)
    assert risk.expr == sum(row.projection_risk[power] * sg.eps**power for power in (2, 4))


def test_measurement_has_seven_digits_and_an_honest_error(row):
    verdict, exact = sg.verify_risk(row.manifold), float(row.projection_risk[4])
    assert verdict.holds
    assert abs(verdict.measured[4] - exact) <= min(1e-7 * max(1, abs(exact)), verdict.error[4] / 2)


def test_a_slightly_wrong_claim_is_refuted(row):
    a2, a4 = row.projection_risk[2], row.projection_risk[4]
    claim = a2 * sg.eps**2 + (a4 + max(1, abs(a4)) / 10**4) * sg.eps**4
    verdict = sg.verify_risk(row.manifold, claim=claim)
    assert verdict.agrees(2)
    assert not verdict.holds


def test_projection_risk_is_exact_to_every_listed_order(row):
    risk = sg.projection_risk(row.manifold, order=max(row.projection_risk))
    assert {power: risk.coefficient(power) for power in row.projection_risk} == row.projection_risk


def test_sixth_order_is_measured_to_five_digits(row):
    verdict = sg.verify_risk(row.manifold, order=6)
    assert verdict.holds
    assert verdict.measured[6] == pytest.approx(verdict.claimed[6], rel=1e-5, abs=1e-5)
