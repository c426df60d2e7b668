"""Regression on unrelated pairs, whose loss has many local minima, against brute force."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import symgeo as sg
from symgeo.errors import NotUnique
from symgeo.regression import regress

TAU = 2 * np.pi


def unit(angles):
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def least_on_circle(angles, weights):
    """Try the plain mean of the angles, read from each of them onwards."""
    means = [((angles - cut) % TAU) @ weights + cut for cut in angles]
    return min(((angles - m + np.pi) % TAU - np.pi) ** 2 @ weights for m in means)


def test_three_thousand_unrelated_angles():
    a, b = np.random.default_rng(2).uniform(0, TAU, (2, 3000))
    fit = regress(unit(a), unit(b), sg.SO(2), "geodesic")
    assert fit.certified
    assert fit.loss == pytest.approx(least_on_circle(b - a, np.full(3000, 1 / 3000)), abs=1e-13)


@pytest.mark.parametrize(
    ("over", "signs", "radius"),
    [(sg.SO(2), [1], 1), (sg.O(2), [1, -1], 1), (sg.ScaledStiefel(2, [3, 3]), [1, -1], 3)],
    ids=repr,
)
def test_isometries_of_the_plane_are_exact(over, signs, radius):
    rng = np.random.default_rng(0)
    (a, b), weights = rng.uniform(0, TAU, (2, 20, 15)), rng.dirichlet(np.ones(15), 20)
    fit = regress(unit(a), radius * unit(b), over, "geodesic", weights)
    right = [min(least_on_circle(b[i] - s * a[i], weights[i]) for s in signs) for i in range(20)]
    assert fit.certified.all()
    assert_allclose(fit.loss, radius**2 * np.array(right), rtol=1e-13)


def test_unit_complex_numbers_are_exact():
    a, b = np.random.default_rng(1).uniform(0, TAU, (2, 50, 1))
    fit = regress(np.exp(1j * a), np.exp(1j * b), sg.U(1), "geodesic")
    assert fit.certified
    assert fit.loss == pytest.approx(least_on_circle((b - a)[:, 0], np.full(50, 0.02)), rel=1e-13)


def test_a_tie_in_the_plane_raises_unless_a_start_chooses():
    x, y = unit(np.zeros(3)), unit(TAU * np.arange(3) / 3)
    with pytest.raises(NotUnique):
        regress(x, y, sg.SO(2), "geodesic")
    with pytest.raises(NotUnique):
        regress(x, x, sg.O(2), "geodesic")
    start = np.stack([unit(2.0), unit(2.0 + TAU / 4)], axis=1)
    assert_allclose(regress(x, y, sg.SO(2), "geodesic", start=start).matrix[:, 0], y[1], atol=1e-14)


@pytest.mark.parametrize("seed", range(6))
def test_no_random_rotation_beats_the_fit(seed):
    rng = np.random.default_rng(seed)
    x, y = sg.Sphere(3).random_point((2, 25), rng=rng)
    weights = rng.dirichlet(np.ones(25))
    trials = Rotation.random(30_000, random_state=rng).as_matrix().reshape(-1, 9)
    losses = np.arccos(trials @ (y[..., None] * x[:, None]).reshape(-1, 9).T) ** 2 @ weights
    assert regress(x, y, sg.SO(3), "geodesic", weights).loss < losses.min()


def test_least_absolute_deviations_along_a_narrow_valley():
    rng = np.random.default_rng(2)
    x, y = rng.normal(size=(15, 2)), rng.normal(size=(15, 1))
    corners = [np.linalg.solve(x[list(two)], y[list(two)]) for two in combinations(range(15), 2)]
    fit = regress(x, y, sg.Euclidean(1, 2), lambda y, fitted: abs(y - fitted).sum(axis=-1))
    assert_allclose(fit.matrix.T, min(corners, key=lambda c: abs(y - x @ c).sum()), atol=1e-9)


def test_corners_that_tie():
    def capped(y, fitted):
        return np.tanh(np.linalg.norm(y - fitted, axis=-1))

    with pytest.raises(NotUnique):
        regress(unit(np.zeros(2)), unit(np.array([0.3, 2.0])), sg.SO(2), capped)


def test_a_sample_of_the_pairs_does_not_choose_between_close_rivals():
    def bounded(y, fitted):
        return -np.exp(-8 * ((y - fitted) ** 2).sum(axis=-1))

    rng = np.random.default_rng(3)
    a, shifts = rng.uniform(0, TAU, 801), rng.permutation(np.append(np.arange(800) % 8, 5))
    fit = regress(unit(a), unit(a + TAU * shifts / 8), sg.SO(2), bounded)
    assert_allclose(fit.matrix[:, 0], unit(TAU * 5 / 8), atol=1e-7)
