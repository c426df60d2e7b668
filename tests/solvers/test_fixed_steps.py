"""Runge–Kutta methods with equal steps, against an equation that is solved exactly."""

import numpy as np
import pytest

from symgeo._solvers import runge_kutta


@pytest.mark.parametrize("order", [4, 8])
def test_halving_the_steps_gains_the_order(order):
    times = np.array([2.0, 3.0])
    start, exact = np.array([[1.0, 1.0], [0.0, 0.0]]), np.array([np.cos(times), np.sin(times)])
    ends = (runge_kutta(lambda z: z[::-1] * [[-1], [1]], start, times, n, order) for n in (6, 12))
    coarse, fine = (np.linalg.norm(end - exact, axis=0) for end in ends)
    np.testing.assert_allclose(np.log2(coarse / fine), order, atol=0.2)
