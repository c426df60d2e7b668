"""Gradient descent, against linear algebra and known minima."""

import numpy as np
from numpy.testing import assert_allclose

from symgeo._core import precision
from symgeo._solvers import Slope, gradient_descent


def quadratic(x, a, b, tolerance=1e-13):
    residual = b - (a @ x[..., None])[..., 0]
    return Slope(residual, abs(residual).max(axis=1) < tolerance)


def systems():
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(20, 6, 6))
    return roots @ roots.mT / 6 + np.eye(6) / 5, rng.normal(size=(20, 6))


def test_each_problem_of_a_batch_reaches_its_own_minimum():
    a, b = systems()
    ends = gradient_descent(quadratic, 0 * b, 200, data=(a, b))
    assert ends.converged.all()
    assert_allclose(ends.points, np.linalg.solve(a, b[..., None])[..., 0], atol=1e-11)
    assert not gradient_descent(quadratic, 0 * b, 3, data=(a, b)).converged.any()


def test_mpmath_numbers_keep_their_digits():
    ctx = precision.context(40)
    a, b = precision.read([[[2, 1], [1, 3]]], "a", ctx), precision.read([[1, 0]], "b", ctx)
    ends = gradient_descent(lambda x: quadratic(x, a, b, 1e-45), 0 * b, 200)
    assert abs(5 * ends.points - [3, -1]).max() < 1e-43


def test_a_retraction_on_the_sphere_finds_the_least_eigenvalue():
    a, b = systems()

    def slope(x, a):
        value = np.einsum("bi,bij,bj->b", x, a, x)
        direction = value[:, None] * x - (a @ x[..., None])[..., 0]
        return Slope(direction, value=value, resolution=1e-9)

    def move(x, step):
        return (x + step) / np.linalg.norm(x + step, axis=1, keepdims=True)

    ends = gradient_descent(slope, move(b, 0), 2000, move, (a,))
    assert ends.converged.all()
    assert_allclose(slope(ends.points, a).value, np.linalg.eigvalsh(a)[:, 0], atol=1e-12)


def test_a_descent_ends_at_a_corner():
    def slope(x):
        return Slope(-np.sign(x), value=abs(x).sum(axis=1), resolution=1e-12)

    ends = gradient_descent(slope, np.array([[np.pi], [-100.1]]), 500)
    assert ends.converged.all()
    assert_allclose(ends.points, 0, atol=1e-11)
