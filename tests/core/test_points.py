"""The one check of points that rounding has moved."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from symgeo import SymgeoError
from symgeo._core import points, precision


@pytest.mark.parametrize("dim", [2, 3, 1000])
@pytest.mark.parametrize(("radius", "decimals"), [(1, 3), (1e6, 30)])
def test_rounded_vectors_are_scaled_back(dim, radius, decimals):
    x = np.random.default_rng(0).standard_normal((50, dim))
    x *= radius / np.linalg.norm(x, axis=1, keepdims=True)
    rounded = x.round(decimals).astype(np.float32).astype(float)
    scaled = points.with_length(rounded, (50,), "x", "x is off", radius)
    assert_allclose(np.linalg.norm(scaled, axis=1), radius, rtol=1e-14)


@pytest.mark.parametrize("dps", [None, 30])
@pytest.mark.parametrize(("entry", "shown"), [(1.01j, "1.01"), (1e200, r"1e\+200")])
def test_the_first_vector_that_is_far_off_is_named(entry, shown, dps):
    rows = precision.read([[1, 0], [0, 1j], [entry, 0], [5, 0]], "z", precision.context(dps))
    with pytest.raises(SymgeoError, match=f"z is off: a length is {shown},") as caught:
        points.with_length(rows, (2, 2), "z", "z is off", field="complex")
    assert (caught.value.argument, caught.value.index) == ("z", (1, 0))


def test_the_tolerance_stays_well_inside_the_reach():
    allowed = points.tolerance(3, reach=1e-6, size=1e-6)
    points.require_near(np.array([4e-8]), allowed, (), "p", "on it")
    for distance in (1e-7, np.nan):
        with pytest.raises(SymgeoError, match="p is not on it: it lies"):
            points.require_near(np.array([distance]), allowed, (), "p", "on it")
