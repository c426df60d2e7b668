"""The Fréchet mean of wide and dispersed data is the global minimum, or an error."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from scipy.spatial.transform import Rotation

import symgeo as sg
from symgeo.errors import NotConverged, NotUnique
from symgeo.manifolds.algorithms import frechet
from symgeo.manifolds.model import Model


def least_on_sphere(points, weights, starts, lines=False):
    """Iterate Karcher's step from every start on a unit sphere, or among lines. Return the best."""
    for _ in range(150):
        cosines = np.clip(starts @ points.T, -1, 1)
        signs = np.sign(cosines) if lines else 1
        angles = np.arccos(cosines * signs)
        pulls = weights * signs / np.sinc(angles / np.pi)
        starts = starts + pulls @ points - (pulls * cosines).sum(axis=1, keepdims=True) * starts
        starts /= np.linalg.norm(starts, axis=1, keepdims=True)
    return (angles**2 @ weights).min()


def sample(seed, columns):
    rng = np.random.default_rng(seed)
    count = rng.integers(4, 30)
    return (
        sg.Sphere(columns).random_point(count, rng=rng),
        rng.dirichlet(np.ones(count)),
        sg.Sphere(columns).random_point(600, rng=rng),
        10 ** rng.uniform(-6, 6),
    )


@pytest.mark.parametrize("seed", range(8))
def test_uniform_points_on_a_sphere(seed):
    points, weights, starts, radius = sample(seed, 3 + seed % 2)
    found = sg.Sphere(points.shape[1], radius).frechet_mean(radius * points, weights) / radius
    assert (
        np.arccos(points @ found) ** 2 @ weights < least_on_sphere(points, weights, starts) + 1e-11
    )


@pytest.mark.parametrize("seed", range(8))
def test_uniform_rotations(seed):
    quaternions, weights, starts, _ = sample(seed, 4)
    rotations = Rotation.from_quat(quaternions)
    found = Rotation.from_matrix(sg.SO(3).frechet_mean(rotations.as_matrix(), weights))
    cost = ((found.inv() * rotations).magnitude() / 2) ** 2 @ weights
    assert cost < least_on_sphere(quaternions, weights, starts, lines=True) + 1e-11


@pytest.mark.parametrize("seed", range(4))
def test_uniform_lines(seed):
    vectors, weights, starts, _ = sample(seed, 3)
    found = sg.Grassmannian(3, 1).frechet_mean(vectors[:, None] * vectors[..., None], weights)
    cost = np.arccos(abs(vectors @ np.linalg.eigh(found)[1][:, -1])) ** 2 @ weights
    assert cost < least_on_sphere(vectors, weights, starts, lines=True) + 1e-11


@pytest.mark.parametrize("seed", range(20))
def test_the_search_agrees_with_the_exact_mean_on_a_circle(seed, monkeypatch):
    M, (points, weights, *_) = sg.Sphere(2), sample(seed, 2)
    exact = M.frechet_mean(points, weights)
    monkeypatch.setattr(Model, "torus", lambda *_: None)
    assert_allclose(M.frechet_mean(points, weights), exact, rtol=0, atol=1e-13)


def test_uniform_planes_in_ten_dimensions_have_too_many_local_means():
    M = sg.Grassmannian(10, 5)
    planes = M.random_point(20, rng=1)
    with pytest.raises(NotConverged) as caught:
        M.frechet_mean(planes)
    assert caught.value.argument == "points"
    local = M.frechet_mean(planes, start=planes[0])
    spans = np.linalg.eigh(np.stack([local, planes[0], *planes]))[1][..., 5:]
    costs = [sum((subspace_angles(a, b) ** 2).sum() for b in spans[2:]) for a in spans[:2]]
    assert costs[0] < costs[1]
    assert_allclose(M.log(local, planes).mean(axis=0), 0, atol=1e-12)


@pytest.mark.parametrize(("columns", "count"), [(3, 20_000), (300, 500)])
def test_a_hemisphere_needs_no_search(columns, count, monkeypatch):
    M = sg.Sphere(columns)
    points = M.random_point(count, rng=0)
    points[:, 0] = abs(points[:, 0])
    monkeypatch.delattr(frechet, "_least_minimum")
    assert_allclose(M.log(M.frechet_mean(points), points).mean(axis=0), 0, atol=1e-14)


@pytest.mark.parametrize(
    ("M", "count", "noise"),
    [(sg.SO(3), 2000, 1.0), (sg.SO(8), 30, 0.4), (sg.Stiefel(5, 2), 20, 0.6)],
    ids=repr,
)
def test_one_wide_cluster_is_not_refused(M, count, noise):
    points = M.project(M.base_point + noise * M.random_noise(count, rng=0))
    found = M.frechet_mean(points)
    assert_allclose(M.log(found, points).mean(axis=0), 0, atol=1e-12)
    assert (M.dist(found, points) ** 2).sum() < (M.dist(M.base_point, points) ** 2).sum()


@pytest.mark.parametrize("seed", range(5))
def test_mirror_symmetric_data_tie_in_any_axes(seed):
    rng = np.random.default_rng(seed)
    longitudes = 2 * np.pi * np.arange(5) / 5 + rng.normal(0, 0.1, 5)
    equator = np.c_[np.cos(longitudes), np.sin(longitudes), np.zeros(5)]
    points = Rotation.random(random_state=rng).apply(equator)
    with pytest.raises(NotUnique):
        sg.Sphere(3).frechet_mean(points)
    pole = np.cross(*points[:2]) / np.linalg.norm(np.cross(*points[:2]))
    assert sg.Sphere(3).frechet_mean(points, start=pole) @ pole > 0.5


def test_a_start_on_a_saddle_is_no_local_mean():
    with pytest.raises(NotUnique):
        sg.Sphere(3).frechet_mean([[1, 0, 0], [-0.6, 0.8, 0], [-0.6, -0.8, 0]], start=[1, 0, 0])


def test_starts_must_fit_the_batch():
    with pytest.raises(sg.SymgeoError, match="one point for each mean"):
        sg.Sphere(3).frechet_mean(np.eye(3), start=np.eye(3))
    with pytest.raises(sg.SymgeoError, match="different components"):
        sg.O(2).frechet_mean([np.eye(2)], start=np.diag([1, -1]))


def test_a_searched_mean_has_all_its_digits():
    M = sg.Sphere(3)
    points = [[1, 0, 0], ["-3/5", "4/5", 0], ["-2/3", "-2/3", "1/3"], [0, 0, -1], [0, "3/5", "4/5"]]
    found = M.frechet_mean(points, dps=30)
    with mpmath.workdps(40):
        assert abs(M.log(found, points, dps=30).sum(axis=0)).max() < 1e-29
    rough = M.frechet_mean(M.project(points, dps=20).astype(float))
    assert_allclose(found.astype(float), rough, atol=1e-13)
