"""A caller's function gives the same values, whether or not it takes whole arrays."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from symgeo._core import Rowwise
from symgeo.errors import SymgeoError

ROWS = np.random.default_rng(0).standard_normal((2, 7, 7))


@pytest.mark.parametrize(
    ("function", "whole"),
    [
        (lambda a, b: np.linalg.norm(a - b, axis=-1), True),
        (lambda a, b: np.linalg.norm(a - b, axis=1), True),
        (lambda a, b: np.linalg.norm(a - b, axis=0), False),
        (math.dist, False),
    ],
)
def test_only_a_function_that_keeps_rows_apart_gets_whole_arrays(function, whole):
    rowwise = Rowwise(function, "loss", np.asarray)
    assert_allclose(rowwise(ROWS, ROWS[0, 0]), np.linalg.norm(ROWS - ROWS[0, 0], axis=-1))
    assert rowwise.whole == whole


def test_a_function_must_return_one_number():
    with pytest.raises(SymgeoError, match="one real number") as caught:
        Rowwise(np.subtract, "loss", np.asarray)(ROWS, ROWS)
    assert caught.value.argument == "loss"
