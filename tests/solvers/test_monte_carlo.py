"""Resampling and standard errors."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from symgeo._solvers import monte_carlo


def test_resampling_is_unbiased_and_keeps_rows_apart():
    rng = np.random.default_rng(0)
    weights = rng.exponential(size=(3, 8)) * [0, 1, 1, 0, 9, 1, 1, 0] * [[1e-200], [1], [1e200]]
    expected = (8 * weights / weights.sum(axis=1, keepdims=True)).ravel()
    draws = np.array([monte_carlo.resample(weights, rng) for _ in range(2000)])
    copies = np.array([np.bincount(row, minlength=24) for row in draws])
    assert (draws // 8 == np.arange(24) // 8).all()
    assert (abs(copies - expected) < 1).all()
    assert_allclose(copies.mean(axis=0), expected, atol=0.05)


def test_the_standard_error_is_scipys_and_does_not_overflow():
    x = np.random.default_rng(0).normal(size=(8, 3))
    assert_allclose(monte_carlo.standard_error(1e200 * (x - x.mean(axis=0))), 1e200 * stats.sem(x))
