"""Odd types and extreme scales: every call gives finite numbers or a SymgeoError."""

import contextlib

import numpy as np
import pytest

import symgeo as sg
from tests.manifolds.catalogue import GENERATED, sample

MANIFOLDS = [
    sg.Sphere(3),
    sg.SO(3),
    sg.Stiefel(7, 2),
    sg.Grassmannian(4, 2, "complex"),
    sg.Sp(2),
    sg.QuaternionicStructures(2),
    sg.TakagiOrbit([2, 1]),
    GENERATED[0],
]


def spoilt(x):
    yield from (x[:0], x[0].tolist(), x[0].real.astype(int), x[0].astype(object), x[..., :1], 0 * x)
    yield from (np.asfortranarray(x), x.real.astype(np.float32), None, "a", 3, {}, [[]])
    for scale in (1e-320, 1e-150, 1e150, 1e302, 1e308, np.nan, np.inf):
        with np.errstate(all="ignore"):
            scaled = x / abs(x).max() * scale
        yield from (scaled, scaled[0])


@pytest.mark.parametrize("M", MANIFOLDS, ids=repr)
def test_spoilt_input(M):
    p, v = sample(M, 120)
    calls = [
        (p, M.project),
        (p[:1], lambda x: M.project(x, dps=5)),
        (p, lambda x: M.log(x, x)),
        (p[[0, 0]], M.frechet_mean),
        (v, lambda x: M.tangent_project(p, x)),
        (v, lambda x: M.exp(p, x)),
        (v, lambda x: M.transport(p, v, x)),
        (v, lambda x: M.ricci(p, x, x)),
    ]
    for good, call in calls:
        assert np.isfinite(np.asarray(call(good), dtype=complex)).all()
        for x in spoilt(good):
            with contextlib.suppress(sg.SymgeoError):
                assert np.isfinite(np.asarray(call(x), dtype=complex)).all()
