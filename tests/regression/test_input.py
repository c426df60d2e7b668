"""What `regress` does with input that is odd or bad."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import symgeo as sg
from symgeo.errors import LimitExceeded
from symgeo.regression import regress
from tests.regression.samples import TRUTH, directions

SO3 = sg.SO(3)
X, Y = directions(10, 0.1)
LINE = np.outer([1, -1, 1, 1, -1, 1, 1, 1, -1, 1], X[0])
FAMILIES = {
    "SO3": SO3,
    "singular": sg.SingularValueOrbit(3, 3, [1, 1, 0.5]),
    "all": sg.Euclidean(3, 3),
}


def spoilt(array, value):
    array = array.copy()
    array[4] = value
    return array


def absolute(y, fitted):
    return np.linalg.norm(y - fitted, axis=1)


REFUSED = {
    "lengths": ({"y": Y[:9]}, "equal lengths"),
    "width": ({"x": X[:, :2]}, r"x must have shape \(..., 3\)"),
    "one vector": ({"x": X[0], "y": Y[0]}, "axis of pairs"),
    "no pairs": ({"x": X[:0], "y": Y[:0]}, "at least one"),
    "ragged": ({"x": [[1, 2, 3], [1]]}, "x is not an array"),
    "complex": ({"y": Y * 1j}, "y must hold real"),
    "masked": ({"y": np.ma.masked_less(Y, 0)}, "masked"),
    "NaN": ({"y": spoilt(Y, np.nan)}, r"y holds NaN or infinity \(at index 4\)"),
    "infinity": ({"x": spoilt(X, np.inf), "loss": "geodesic"}, "x holds NaN or infinity"),
    "NaN without weight": ({"x": spoilt(X, np.nan), "weights": spoilt(np.ones(10), 0)}, "NaN"),
    "batches": ({"x": [X] * 2, "y": [Y] * 3}, "do not broadcast"),
    "negative weight": ({"weights": spoilt(np.ones(10), -1)}, r"not be negative \(at index 4\)"),
    "NaN weight": ({"weights": spoilt(np.ones(10), np.nan)}, "weights must be real and finite"),
    "no weight": ({"weights": np.zeros(10)}, "not all be zero"),
    "weights' shape": ({"weights": [1, 2]}, "weights must have shape"),
    "long": ({"y": spoilt(Y, 1), "loss": "geodesic"}, r"unit length.*1.73205.*index 4"),
    "no sphere": ({"over": sg.Euclidean(3, 3), "loss": "geodesic"}, "map a sphere into a sphere"),
    "loss": ({"loss": "l1"}, "loss must be"),
    "vector loss": ({"loss": np.subtract}, "one real number"),
    "NaN loss": ({"loss": lambda a, b: np.nan}, "loss returned NaN"),
    "flat loss": ({"loss": lambda a, b: 0 * a[..., 0]}, "do not determine"),
    "vectors": ({"over": sg.Sphere(3)}, "manifold of matrices"),
    "isolated": ({"over": sg.O(1)}, "dimension 0"),
    "symbolic": ({"over": sg.SO(sympy.Symbol("n"))}, "needs a number for n"),
    "start": ({"start": 2 * np.eye(3)}, "start is not on"),
    "starts": ({"start": [np.eye(3)] * 2}, "start has the batch shape"),
    "progress": ({"progress": True}, "progress must be a function"),
    "one pair": ({"x": X[:1], "y": Y[:1]}, "do not determine"),
    "one weight": ({"weights": spoilt(np.zeros(10), 1)}, "do not determine"),
    "zeros": ({"x": 0 * X}, "do not determine"),
    "collinear": ({"x": [X, LINE * np.arange(10)[:, None]]}, r"collinear.*\(at index 1\)"),
    "collinear geodesic": ({"x": LINE, "loss": "geodesic"}, "do not determine"),
    "collinear own": ({"x": LINE, "loss": absolute}, "do not determine"),
    "collinear linear": ({"x": LINE, "over": FAMILIES["all"]}, "do not determine"),
    "collinear singular": ({"x": LINE, "over": FAMILIES["singular"]}, "do not determine"),
    "coplanar": ({"x": X * [1, 1, 0] @ TRUTH, "over": sg.O(3)}, "do not determine"),
    "cancelling": ({"x": [*X, *X], "y": [*Y, *-Y]}, "do not determine"),
    "inverted": ({"x": np.eye(3), "y": -np.eye(3)}, "do not determine"),
    "inverted geodesic": (
        {"x": np.eye(3), "y": -np.eye(3), "loss": "geodesic"},
        "do not determine",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_bad_input_is_refused_with_its_cause(case):
    changes, message = REFUSED[case]
    with pytest.raises(sg.SymgeoError, match=message):
        regress(**{"x": X, "y": Y, "over": SO3} | changes)


@pytest.mark.parametrize("name", ["x", "y", "over", "loss", "weights", "start", "progress"])
def test_the_argument_at_fault_is_named(name):
    with pytest.raises(sg.SymgeoError) as caught:
        regress(**{"x": X, "y": Y, "over": SO3} | {name: [1, 2]})
    assert caught.value.argument == name


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_any_scale(name, scale):
    over, weights, (x, y) = FAMILIES[name], np.arange(1, 41), directions(40, 0.1)
    plain, scaled = (regress(x * s, y * s, over, weights=weights * s**2) for s in (1, scale))
    assert_allclose(scaled.matrix, plain.matrix, atol=1e-13)
    assert_allclose(scaled.loss, plain.loss * scale**2, rtol=1e-12)
    assert_allclose(scaled.region().semi_axes, plain.region().semi_axes, rtol=1e-9)


def test_unequal_scales():
    plain, scaled = regress(X, Y, SO3), regress(X * 1e-150, Y * 1e150, SO3)
    assert_allclose(scaled.matrix, plain.matrix, atol=1e-14)
    assert_allclose(scaled.region().semi_axes, plain.region().semi_axes, rtol=0.3)
    with pytest.raises(sg.SymgeoError, match="underflows"):
        _ = regress(X * 1e150, Y * 1e-150, FAMILIES["all"]).covariance
    with pytest.raises(sg.SymgeoError, match="overflows"):
        _ = regress(X * 1e200, Y * 1e200, SO3).loss


def test_rounded_vectors_are_projected_and_nothing_is_modified():
    exact = regress(X, Y, SO3, "geodesic").matrix
    for x, y in ((X.round(3), Y.round(3)), (X.astype("f4"), Y.astype("f4"))):
        x.flags.writeable = y.flags.writeable = False
        assert_allclose(regress(x, y, SO3, "geodesic").matrix, exact, atol=1e-3)
    integers = regress([[1, 0, 0], [0, 1, 0]], [[0, 1, 0], [0, 0, 1]], SO3, "geodesic")
    assert_allclose(integers.matrix, np.roll(np.eye(3), 1, axis=0), atol=1e-15)


def test_a_fit_keeps_its_own_data():
    y, expected = Y.copy(), regress(X, Y, SO3).covariance
    fit = regress(X, y, SO3)
    y[:] = fit.matrix[:] = 0
    assert_allclose(fit.covariance, expected)


@pytest.mark.parametrize("name", FAMILIES)
def test_no_problems(name):
    over = FAMILIES[name]
    fit = regress(np.empty((0, 5, 3)), np.empty((0, 5, 3)), over)
    shapes = [x.shape for x in (fit.matrix, fit.loss, fit.residuals, fit.covariance)]
    assert shapes == [(0, 3, 3), (0,), (0, 5, 3), (0, over.dim, over.dim)]
    assert fit.region().contains(over.base_point).shape == (0,)


def test_predictions_broadcast():
    fit = regress(X, [Y, X], SO3)
    shapes = [fit.predict(x).shape for x in (X[0], X, X[:0], [[X]] * 3)]
    assert shapes == [(2, 3), (2, 10, 3), (2, 0, 3), (3, 2, 10, 3)]
    assert_allclose(fit.predict(X)[1], X, atol=1e-15)


def test_too_few_pairs_give_a_fit_but_no_false_certainty():
    with pytest.raises(sg.SymgeoError, match="too few pairs for a covariance"):
        _ = regress(X[:2], Y[:2], SO3).covariance
    with pytest.raises(sg.SymgeoError, match="too few pairs"):
        regress(X[:3], Y[:3], SO3).region()
    with pytest.raises(sg.SymgeoError, match="level must be"):
        regress(X, Y, SO3).region(95)


def test_large_matrices_have_a_closed_form_only():
    x = np.random.default_rng(0).standard_normal((100, 60))
    fit = regress(x, x, sg.SO(60))
    assert_allclose(fit.matrix, np.eye(60), atol=1e-13)
    with pytest.raises(LimitExceeded, match="past the limit"):
        _ = fit.covariance


def test_progress_is_reported():
    calls = []
    regress(*directions((40, 12), 100), SO3, "geodesic", progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[0] < calls[-1] == (40, 40)
