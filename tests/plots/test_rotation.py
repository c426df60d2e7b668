"""`plot_rotation` refuses bad arguments, where a missing region is no error."""

import pytest

import symgeo as sg
from symgeo.plots import plot_rotation
from symgeo.regression import regress
from tests.regression.samples import directions

X, Y = directions(12, 0.05)


@pytest.mark.parametrize("change", [{"level": 95}, {"fit": X[:3]}, {"y": Y * float("nan")}])
def test_the_argument_at_fault_is_named(change):
    with pytest.raises(sg.SymgeoError) as caught:
        plot_rotation(**{"fit": regress(X, Y, sg.SO(3)), "x": X, "y": Y} | change)
    assert caught.value.argument in change
