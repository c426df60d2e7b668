"""Whatever numbers a public function is given, it is right or raises a SymgeoError."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from symgeo import SymgeoError
from tests.contracts.calls import CALLS

pytestmark = pytest.mark.parametrize("name", CALLS)


def numbers(result):
    if isinstance(result, list | tuple):
        return np.concatenate([numbers(part) for part in result])
    return np.ravel(result)


def run(name, position=0, change=lambda x: x, named=False):
    """Call with one argument changed. Return the finite result, or None if it was refused."""
    arguments = list(CALLS[name].arguments)
    arguments[position] = change(arguments[position].copy())
    for x in arguments:
        if isinstance(x, np.ndarray):
            x.flags.writeable = False
    arguments = [x.item() if isinstance(x, np.ndarray) and not x.ndim else x for x in arguments]
    try:
        result = numbers(CALLS[name].function(*arguments))
    except SymgeoError as error:
        assert error.argument is None or error.argument.isidentifier()
        assert error.argument or not named
        return None
    assert np.isfinite(result).all()
    return result


def positions(name):
    return range(len(CALLS[name].arguments))


def test_other_containers_and_types_give_the_same_result(name):
    expected = run(name)
    size = abs(expected).max()
    for i in positions(name):
        assert_allclose(run(name, i, np.ndarray.tolist), expected, atol=1e-12 * size)
        single = np.complex64 if np.iscomplexobj(CALLS[name].arguments[i]) else np.float32
        assert_allclose(run(name, i, lambda x, t=single: x.astype(t)), expected, atol=1e-4 * size)
        whole = run(name, i, lambda x: x.real.round().astype(int))
        as_floats = run(name, i, lambda x: np.asarray(x.real.round() + 0.0))
        assert (whole is None) == (as_floats is None)
        if whole is not None:
            assert_allclose(whole, as_floats, atol=1e-12 * abs(as_floats).max(initial=0))


def test_numbers_that_are_not_finite_are_refused_by_name(name):
    rng = np.random.default_rng(0)

    def spoil(x, value):
        x.flat[rng.integers(x.size)] = value
        return x

    for i in positions(name):
        for value in (np.nan, np.inf, -np.inf):
            assert run(name, i, lambda x, value=value: spoil(x, value), named=True) is None


def test_other_shapes_and_kinds_are_handled_or_refused(name):
    changes = [
        lambda x: np.atleast_1d(x)[:0],
        lambda x: np.atleast_1d(x)[..., :0],
        lambda x: np.atleast_1d(x)[..., 1:],
        lambda x: np.atleast_1d(x)[:1],
        lambda x: x[None][:0],
        lambda x: np.stack([x, x], axis=-1),
        lambda x: x[None],
        lambda x: x.flat[0].item(),
        lambda x: np.asarray(0 * x),
        lambda x: np.asarray(x + 1j),
    ]
    for i in positions(name):
        for change in changes:
            run(name, i, change)
        for nonsense in ("text", [[1, 2], [3]], {}):
            assert run(name, i, lambda x, nonsense=nonsense: nonsense) is None


def test_extreme_scales_are_right_or_refused(name):
    expected = run(name)
    for i in positions(name):
        for scale in (1e-150, 1e-30, 1e30, 1e150):
            result = run(name, i, lambda x, scale=scale: np.asarray(x * scale))
            if result is not None and (degree := CALLS[name].degrees.get(i)) is not None:
                assert_allclose(result / scale**degree, expected, atol=1e-9 * abs(expected).max())
