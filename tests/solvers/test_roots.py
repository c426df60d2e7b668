"""The scalar root finders, against roots that are known in closed form."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import lambertw

from symgeo._core import precision
from symgeo._solvers import bisect, newton_root
from symgeo.errors import NotConverged


def test_newton_rises_to_the_root_of_a_concave_function():
    y = np.geomspace(3, 1e200, 30)

    def propose(x):
        step = (np.log(y) - x - np.log(x)) / (1 + 1 / x)
        return step, abs(step) < 1e-9 * x

    assert_allclose(newton_root(propose, 1 + 0 * y, "W"), lambertw(y).real, rtol=1e-14)


def test_a_bracket_tames_steps_that_diverge():
    roots = np.array([-30.0, 0.0, 0.5, 40.0])

    def propose(x):
        step = -np.arctan(x - roots) * (1 + (x - roots) ** 2)
        return step, abs(step) < 1e-9

    ends = np.full(4, -100.0), np.full(4, 100.0)
    assert_allclose(newton_root(propose, np.full(4, 9.0), "it", ends), roots, atol=1e-14)


def test_signs_alone_find_roots_of_any_size():
    roots = np.array([-1e250, -1e-200, 3e-100, 7e280])
    low, high = np.where(roots < 0, -1e300, 1e-300), np.where(roots < 0, -1e-300, 1e300)
    found = newton_root(
        lambda x: (np.where(x < roots, np.inf, -np.inf), x != x), low, "it", (low, high)
    )
    assert_allclose(found, roots, rtol=1e-15)
    assert_allclose(bisect(lambda x: x < roots, low, high, 64), roots, rtol=1e-15)


def test_roots_have_the_precision_of_the_start():
    ctx = precision.context(400, limit=400)
    low, high = (precision.read([end], "an end", ctx) for end in (1, 9))

    def propose(x):
        return (step := (2 - x * x) / (2 * x)), abs(step) < ctx.mpf("1e-210")

    with mpmath.workdps(420):
        error = newton_root(propose, high, "it", (low, high))[0] - mpmath.sqrt(2)
        assert abs(error) < mpmath.mpf("1e-410")


def test_steps_that_do_not_converge_raise():
    with pytest.raises(NotConverged, match="the root was not found"):
        newton_root(lambda x: (-2 * x, x == 0), np.ones(2), "the root")
