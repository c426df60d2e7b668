"""The rules of quadrature, against moments in closed form and numpy's own rule."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from symgeo._core import precision
from symgeo._solvers import quadrature


@pytest.mark.parametrize("count", [1, 2, 9, 44, 233])
def test_gauss_legendre_is_numpys_rule(count):
    nodes, weights = quadrature.gauss_legendre(count)
    assert_allclose([nodes, weights], np.polynomial.legendre.leggauss(count), rtol=0, atol=1e-14)
    assert (nodes == -nodes[::-1]).all()


@pytest.mark.parametrize(("a", "b"), [(0, 0), (-0.5, -0.5), (0.5, -0.5), (8, 1.5)])
@pytest.mark.parametrize("count", [1, 5, 89])
def test_gauss_jacobi_has_the_moments_of_the_beta_distribution(count, a, b):
    nodes, weights = quadrature.gauss_jacobi(count, a, b)
    k = np.arange(2 * count - 1)
    moments = np.cumprod(np.r_[1, (a + 1 + k) / (a + b + 2 + k)])
    assert_allclose(weights @ np.vander(nodes, 2 * count, increasing=True), moments, rtol=1e-12)


@pytest.mark.parametrize("rule", [quadrature.gauss_jacobi, quadrature.fejer])
@pytest.mark.parametrize("dps", [None, 40])
def test_the_mean_of_an_exponential(rule, dps):
    ctx = precision.context(dps)
    nodes, weights = rule(30, ctx=ctx)
    assert abs(weights @ precision.exp(nodes) + 1 - (ctx or np).e) < 10.0 ** -(dps or 14)


def test_the_trapezoid_rule_converges_geometrically():
    nodes, weights = quadrature.trapezoid(16)
    assert_allclose(weights @ np.exp(np.cos(2 * np.pi * nodes)), special.i0(1), rtol=1e-15)


def test_the_tail_sees_only_the_highest_degrees():
    (nodes, weights), tail = quadrature.gauss_legendre(8), quadrature.legendre_tail(8)
    assert_allclose(weights * nodes**5 @ tail, 0, atol=1e-14)
    assert_allclose(weights * special.eval_legendre(7, nodes) @ tail, [0, 2 / 15], atol=1e-14)


@pytest.mark.parametrize(
    ("count", "a", "b"), [(89, 0, 0), (233, -0.5, -0.5), (55, 0.5, 40), (1, 0, 0)]
)
def test_gauss_jacobi_keeps_its_digits_where_weights_are_tiny(count, a, b):
    nodes, weights = quadrature.gauss_jacobi(count, a, b)
    moments = np.cumprod((a + 1 + np.arange(count)) / (a + b + 2 + np.arange(count)))
    assert weights @ nodes[:, None] ** np.arange(1, count + 1) == pytest.approx(
        moments, rel=1e-13, abs=0
    )
