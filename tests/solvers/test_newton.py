"""Newton's method, on functions whose minima are known."""

import mpmath
import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der, rosen_hess

from symgeo._solvers import newton


def shift(rows, points, local, steps):
    return points + steps


def test_it_follows_a_curved_valley():
    def derivatives(rows, points):
        return [np.array([*map(f, points)]) for f in (rosen, rosen_der, rosen_hess)]

    starts = np.random.default_rng(0).uniform(-2, 2, (20, 2))
    ends = newton.minimise(derivatives, shift, starts)
    assert ends.isolated.all()
    assert_allclose(ends.points, 1, rtol=1e-14 * np.linalg.cond(rosen_hess(np.ones(2))))


def test_it_leaves_saddles_and_maxima_on_a_sphere():
    """Each start is an eigenvector of its own matrix. The minimum of xᵀAx is the first one."""
    matrices = np.random.default_rng(1).standard_normal((4, 4, 4))
    matrices += matrices.mT
    vectors = np.linalg.eigh(matrices)[1]

    def derivatives(rows, points):
        basis = np.linalg.svd(points[:, None])[2][:, 1:]
        images = np.vecdot(matrices[rows], points[:, None])
        value = np.vecdot(images, points)
        hessian = basis @ matrices[rows] @ basis.mT - value[:, None, None] * np.eye(3)
        return value, 2 * np.vecdot(basis, images[:, None]), 2 * hessian, basis

    def move(rows, points, local, steps):
        moved = points + (steps[:, None] @ local[3])[:, 0]
        return moved / np.linalg.norm(moved, axis=1, keepdims=True)

    ends = newton.minimise(derivatives, move, vectors[range(4), :, range(4)])
    assert ends.isolated.all()
    assert_allclose(abs(ends.points), abs(vectors[..., 0]), atol=1e-13)


def test_it_tells_flat_valleys_endless_slopes_and_bad_starts_apart():
    def derivatives(rows, points):
        x, zero = points[:, 0], 0 * points[:, 0]
        value, slope, bend = np.where(rows == 1, [x, zero + 1, zero], [x * x, 2 * x, zero + 2])
        return value, np.column_stack([slope, zero]), bend[:, None, None] * np.diag([1, 0])

    ends = newton.minimise(derivatives, shift, np.array([[3, 1], [0, 0], [np.nan, 0]]), max_steps=9)
    assert ends.converged.tolist() == [True, False, False]
    assert not ends.isolated.any()


def test_a_hessian_in_float64_gives_any_number_of_digits():
    ctx = mpmath.MPContext()
    ctx.dps = 215

    def derivatives(rows, points):
        powers = np.frompyfunc(ctx.exp, 1, 1)(points)
        return (powers - 3 * points)[:, 0], powers - 3, powers[..., None]

    starts = np.array([[ctx.mpf(-4)], [ctx.mpf(1)]])
    ends = newton.minimise(derivatives, shift, starts, epsilon=float(ctx.eps))
    assert ends.isolated.all()
    assert abs(ends.points - ctx.log(3)).max() < 1e-212
