"""Standard errors and confidence regions of shapes whose variation is not isotropic."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from symgeo import SymgeoError, shapes
from tests.cli.test_shapes_command import run
from tests.shapes.book_data import real
from tests.shapes.samples import anisotropic


def bootstrap_error(x):
    """Return that of the estimate n(k − 2)/(2(n − l)) of κ, with l the scatter's top eigenvalue."""
    z, (n, k, _) = shapes.preshape(x), x.shape
    draws = z[np.random.default_rng(0).integers(n, size=(2000, n))]
    return np.std(n * (k - 2) / (2 * (n - np.linalg.eigvalsh(draws.mT @ draws.conj())[:, -1])))


@pytest.mark.parametrize("name", ["mouse_small", "mouse_all", "gorilla_male", "digit3"])
def test_kappa_on_real_landmarks_agrees_with_the_bootstrap(name):
    x = real(name).coordinates
    assert_allclose(shapes.fit_watson(x).standard_error, bootstrap_error(x), 0.15)


@pytest.mark.parametrize("n", [40, 300])
def test_kappa_agrees_with_the_bootstrap(n):
    x = anisotropic((n,), 8, 2)[1]
    fit = shapes.fit_watson(x)
    assert_allclose(fit.standard_error, bootstrap_error(x), 0.12)
    assert fit.standard_error > 1.5 * fit.distribution.model_standard_errors["concentration"] / 2


@pytest.mark.parametrize(("n", "repeats"), [(15, 80), (150, 200)])
def test_intervals_and_regions_cover(n, repeats):
    base, x = anisotropic((100_000,), 5, 2)
    kappa, eigenvalues = shapes.fit_watson(x).kappa, shapes.fit_bingham(x).eigenvalues
    covered = []
    for part in np.split(x[: n * repeats], repeats):
        watson, bingham = shapes.fit_watson(part), shapes.fit_bingham(part)
        errors = np.append(watson.kappa - kappa, (bingham.eigenvalues - eigenvalues)[:-1])
        claimed = np.append(watson.standard_error, bingham.standard_errors[:-1])
        covered.append([*(abs(errors) < 1.96 * claimed), watson.confidence_region().contains(base)])
    assert_allclose(np.mean(covered, axis=0), 0.95, 0, 0.8 / repeats**0.5)


def test_the_least_samples_still_have_errors():
    x = anisotropic((4,), 5, 2)[1]
    assert 0 < shapes.fit_watson(x[:2]).standard_error < np.inf
    assert shapes.fit_watson(x[:2]).confidence_region().radius > 0
    assert (shapes.fit_bingham(x).standard_errors[:-1] > 0).all()
    assert_allclose(
        shapes.fit_watson(x).confidence_region().radius, shapes.confidence_region(x).radius
    )


def test_the_command_prints_the_jackknife_s_error():
    x = shapes.simulated_sample().coordinates
    kappas = [shapes.fit_watson(np.delete(x, i, axis=0)).kappa for i in range(50)]
    assert_allclose(json.loads(run("--json"))["watson"]["standard_error"], 7 * np.std(kappas))


@pytest.mark.parametrize(
    "call",
    [
        shapes.fit_watson,
        shapes.shape_pca,
        shapes.SizeAndShape.fit,
        lambda x: shapes.goodall_test(x, x),
    ],
)
def test_a_masked_landmark_is_not_used(call):
    x = np.ma.array(anisotropic((9,), 4, 2)[1])
    x[3, 1] = np.ma.masked
    with pytest.raises(SymgeoError, match="lacks landmark 2"):
        call(x)
