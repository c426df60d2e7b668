"""No public call uses a value that a mask hides."""

from collections import deque

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal

import symgeo as sg
from symgeo import shapes
from tests.contracts.calls import CALLS
from tests.contracts.test_bad_input import positions, run


def last_masked(x):
    return np.ma.array(x, mask=np.arange(x.size).reshape(x.shape) == x.size - 1)


def as_rows(x):
    return list(last_masked(x)) if x.ndim else np.ma.masked


@pytest.mark.parametrize("name", CALLS)
def test_every_array_argument_refuses_a_mask_unless_it_hides_nothing(name):
    expected = run(name)
    for i in positions(name):
        for change in (last_masked, as_rows):
            arguments = [x if x.ndim else x.item() for x in CALLS[name].arguments]
            arguments[i] = change(CALLS[name].arguments[i])
            with pytest.raises(sg.SymgeoError, match=r"masked|missing|lacks"):
                CALLS[name].function(*arguments)
        harmless = run(name, i, lambda x: np.ma.array(x, mask=False))
        assert_allclose(harmless, expected, atol=1e-12 * abs(expected).max())


class Variable:
    """Gives a masked array when asked for an array, as the variables of netCDF files do."""

    dtype = float

    def __array__(self, dtype=None, copy=None):
        return last_masked(np.eye(3))


@pytest.mark.parametrize("dps", [None, 20])
@pytest.mark.parametrize(
    "points",
    [
        last_masked(np.eye(3)),
        last_masked(np.eye(3, dtype=object)),
        deque(last_masked(np.eye(3))),
        [[1, 0, 0], np.array([0, 1, 0]), (0, 0, np.ma.masked)],
        Variable(),
    ],
)
def test_the_error_gives_the_argument_and_the_index(points, dps):
    with pytest.raises(sg.SymgeoError, match="drop their items") as caught:
        sg.Sphere(3).frechet_mean(points, dps=dps)
    assert (caught.value.argument, caught.value.index) == ("points", (2, 2))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: sg.Orbit([[[0, 1], [-1, 0]]], x),
        lambda x: sg.Orbit([[x, [-2, 0]]], [1, 0]),
        lambda x: sg.ScaledStiefel(3, x),
        lambda x: sg.Map(sg.Sphere(3), sg.Euclidean(2), x),
        lambda x: sg.Embedded([sympy.Symbol("t"), 0], {sympy.Symbol("t"): x}),
        lambda x: sg.Sphere(3).random_point(rng=x),
        lambda x: sg.Sphere(3).random_point(np.ma.array(2, mask=True)),
    ],
)
def test_parameters_refuse_masks(call):
    with pytest.raises(sg.SymgeoError, match="masked"):
        call(last_masked(np.array([1, 2])))


@pytest.mark.parametrize("container", [np.ma.array, list])
def test_a_masked_landmark_is_a_missing_one(container):
    x = shapes.simulated_sample().coordinates[:12]
    data = shapes.Landmarks(container(last_masked(x)), list("abcdefghijkl"))
    assert_array_equal(data.complete, np.arange(12) < 11)
    assert_array_equal(data.coordinates[:11], x[:11])
    assert shapes.analyse(data).incomplete.ids == ["l"]
