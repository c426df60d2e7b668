"""Mean shapes of dispersed samples in space, against a plain ascent from many more starts."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from symgeo import shapes
from symgeo.errors import NotUnique


def fitted(z, means):
    """Return the specimens, each rotated onto each of the means."""
    u, _, vh = np.linalg.svd(z.mT @ means[:, None])
    u[..., -1] *= np.linalg.det(u @ vh)[..., None]
    return z @ u @ vh


def specimens(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(106, 4, 3))
    x -= x.mean(axis=1, keepdims=True)
    return np.split(x / np.linalg.norm(x, axis=(1, 2), keepdims=True), [6])


@pytest.mark.parametrize("seed", range(5))
def test_full_procrustes_mean(seed):
    (z, means), weights = specimens(seed), np.arange(1.0, 7)
    means[0] = shapes.procrustes_mean(z * 10.0 ** (3 * seed - 6), weights)
    scores = []
    for _ in range(40):
        turned = fitted(z, means)
        cosines = (turned * means[:, None]).sum(axis=(2, 3))
        scores.append(cosines**2 @ weights)
        means = np.einsum("sn,snij->sij", cosines * weights, turned)
        means /= np.linalg.norm(means, axis=(1, 2), keepdims=True)
    assert scores[0][0] > np.max(scores) - 1e-11


@pytest.mark.parametrize("seed", range(3))
def test_partial_procrustes_mean(seed):
    z, means = specimens(seed)
    means[0], costs = shapes.size_and_shape_mean(z), []
    for _ in range(40):
        turned = fitted(z, means)
        costs.append(((turned - means[:, None]) ** 2).sum(axis=(1, 2, 3)))
        means = turned.mean(axis=1)
    assert costs[0][0] < np.min(costs) + 1e-11


def test_a_penalty_that_levels_off_finds_the_largest_cluster():
    z = specimens(0)[0]
    x = Rotation.random(13, random_state=0).as_matrix().mT
    x = z[np.append(np.arange(12) % 6, 4)] @ x
    mean = shapes.size_and_shape_mean(x, lambda d: 1 - np.exp(-((d / 0.05) ** 2)))
    assert shapes.shape_distance(mean, z[4]) < 1e-6


def test_two_clusters_of_one_size_tie_under_such_a_penalty():
    with pytest.raises(NotUnique):
        shapes.size_and_shape_mean(specimens(1)[0][[0, 1, 0, 1]], lambda d: np.tanh(10 * d) ** 2)


@pytest.mark.parametrize("m", [2, 3])
def test_the_median_of_a_tight_sample_is_accurate_beside_its_spread(m):
    rng, spread = np.random.default_rng(0), 1e-6
    x = rng.normal(size=(4, m)) + spread * rng.normal(size=(10, 4, m))
    median = refined = shapes.size_and_shape_mean(x, abs)
    for _ in range(60):  # Weiszfeld's iteration
        match = shapes.procrustes_fit(x, refined, scale=False)
        refined = np.average(match.fitted, axis=0, weights=1 / match.residual)
    assert abs(median - refined).max() < 2e-8 * spread
