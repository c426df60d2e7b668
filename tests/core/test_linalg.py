"""Factorisations, against scipy."""

import numpy as np
import pytest
import scipy
from numpy.testing import assert_allclose

from symgeo._core import linalg, precision


@pytest.mark.parametrize("dps", [None, 20])
def test_the_signed_svd_gives_the_nearest_rotation(dps):
    x = np.random.default_rng(0).normal(size=(8, 3, 3))
    factors = linalg.signed_svd(precision.read(x, "x", precision.context(dps)))
    u, s, vh = map(precision.to_float64, factors)
    assert_allclose(linalg.compose(u, s, vh), x, atol=1e-14)
    assert_allclose(s.prod(axis=1), np.linalg.det(x))
    for rotation, item in zip(u @ vh, x, strict=True):
        expected = scipy.spatial.transform.Rotation.align_vectors(item.T, np.eye(3))[0]
        assert_allclose(rotation, expected.as_matrix(), atol=1e-12)


@pytest.mark.parametrize("count", [1, 3, 5])
def test_complements_and_ranges_span_the_null_space(count):
    columns = np.random.default_rng(0).normal(size=(4, 5, count))
    null = np.array([scipy.linalg.null_space(item.T) for item in columns])
    for rows in linalg.complement(columns).mT, linalg.projector_range(null @ null.mT):
        assert rows.shape == (4, 5 - count, 5)
        assert_allclose(rows.mT @ rows, null @ null.mT, atol=1e-14)
