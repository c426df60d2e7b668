"""Mirror images among specimens."""

import numpy as np
import pytest

from symgeo import shapes
from symgeo.shapes.geometry.mirrors import mirror_images
from tests.sample_files import SAMPLES
from tests.shapes.samples import moved


def named(x, rng):
    return mirror_images(shapes.Landmarks(moved(x, rng), list(range(len(x)))))


def test_a_noisy_mirror_image_is_named_too():
    data = shapes.read_landmarks(SAMPLES / "mirror_missed.csv")
    assert shapes.analyse(data).mirrored == ["s9", "s10"]


@pytest.mark.parametrize("m", [2, 3])
@pytest.mark.parametrize(("thickness", "noise"), [(1, 0), (1, 0.1), (0.06, 0.01)])
@pytest.mark.parametrize(("n", "count"), [(2, 1), (3, 1), (20, 0), (20, 7), (20, 10), (1200, 500)])
def test_any_share_of_mirror_images_is_found(m, thickness, noise, n, count):
    rng = np.random.default_rng(n + count)
    mean = rng.normal(size=(12, m)) * [thickness, 1, 1][:m]
    x = mean + noise * rng.normal(size=(n, 12, m))
    chosen = np.sort(rng.permutation(np.arange(1, n))[:count])
    x[chosen, :, 1] *= -1
    assert named(x, rng) == chosen.tolist()


@pytest.mark.parametrize("m", [2, 3])
@pytest.mark.parametrize("k", [4, 30])
def test_shapes_with_no_hand_have_no_mirror_images(m, k):
    rng = np.random.default_rng(k)
    flat = rng.normal(size=(k, m)) * [0, 1, 1][:m]
    for noise in 0, 0.05, 100:
        assert named(flat + noise * rng.normal(size=(40, k, m)), rng) == []
