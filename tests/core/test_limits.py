"""Whole numbers are read alike everywhere, and input past a limit is refused at once."""

from decimal import Decimal
from fractions import Fraction

import joblib
import mpmath
import numpy as np
import pytest
import sympy
from sympy import pi, sqrt

import symgeo as sg
from symgeo import closed_forms, regression, shapes, special

S2, SO3, POLE = sg.Sphere(3), sg.SO(3), [0.0, 0, 1]
a, b = sympy.symbols("a b", positive=True)
COUNTS = {
    "size": lambda n: S2.random_point(n, rng=0).tolist(),
    "order": lambda n: sg.bayes_risk(S2, order=n).expr,
    "order of an expansion": lambda n: repr(sg.Expansion(sg.eps**2, n)),
    "order of a constant": lambda n: closed_forms.watson_expansion(5, a, n).expr,
    "power": lambda n: sg.bayes_risk(S2).coefficient(n),
    "dps": lambda n: special.log_watson(3, 1, dps=n),
    "n": sg.Sphere,
    "shape": sg.Euclidean,
    "k": lambda n: shapes.helmert(n).tolist(),
    "n_jobs": lambda n: sg.simulate_risk(S2, 0.1, samples=1e2, rng=0, n_jobs=n),
}


@pytest.mark.parametrize("name", COUNTS)
def test_a_whole_number_may_have_any_type(name):
    for four in (4.0, np.int64(4), np.float32(4), sympy.Integer(4), Fraction(4)):
        assert COUNTS[name](four) == COUNTS[name](4)


@pytest.mark.parametrize("name", COUNTS)
def test_nothing_else_is_a_whole_number(name):
    vast = [10**5000, -(10**5000), mpmath.mpf("1e999999999"), Decimal("1e999999999")]
    for value in (True, np.True_, 4.5, np.nan, np.inf, 4j + 4, np.array([4, 4]), object(), *vast):
        with pytest.raises(sg.SymgeoError):
            COUNTS[name](value)


def crossed(item, count=10**5):
    """Return two batches of an item that broadcast to count × count."""
    row = np.tile(np.asarray(item, dtype=float), (count, *[1] * np.ndim(item)))
    return row[:, None], row


@pytest.mark.parametrize(
    "call",
    [
        lambda: S2.dist(*crossed(POLE)),
        lambda: SO3.log(*crossed(np.eye(3))),
        lambda: S2.ricci(*crossed(POLE), [1, 0, 0]),
        lambda: sg.Formula(a * b)(a=crossed(1)[0], b=crossed(1)[1]),
        lambda: sg.bayes_estimator(S2)(crossed(POLE)[0], crossed(0.1)[1]),
        lambda: special.log_watson(*crossed(3)),
        lambda: shapes.shape_distance(*crossed(np.eye(3, 2))),
        lambda: regression.from_latlon(*crossed(1)),
        lambda: regression.regress(*crossed(np.eye(3)), SO3),
        lambda: S2.random_point((10**5, 10**5)),
        lambda: S2.random_point((0, 10**30)),
    ],
)
def test_a_vast_result_is_refused_before_it_is_made(call):
    with pytest.raises(sg.LimitExceeded, match="limit of 1000000000"):
        call()


def test_a_lack_of_memory_is_a_limit(monkeypatch):
    def exhausted(*_):
        raise MemoryError("Unable to allocate 7 GiB")

    monkeypatch.setattr(type(S2.backend.model()), "random", exhausted)
    with pytest.raises(sg.LimitExceeded, match=r"random_point needs more memory.*7 GiB"):
        S2.random_point(10)


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("1e308/eps*1e-9999", "not a polynomial"),
        ("(1+pi+sqrt(2)+sqrt(3)+sqrt(5))**60*eps**2", "2000 terms"),
        ("*".join(f"(1+sqrt({p}))" for p in sympy.primerange(200)), "2000 terms"),
        ("*".join(["1e9999"] * 100), "too many digits"),
        ("(1+1j)*eps**2", "real coefficients"),
        (sg.eps ** (10**9), "degree"),
        ((1 + sg.eps) ** (10**9), "too large"),
    ],
    ids=range(7),
)
def test_a_claim_that_cannot_be_multiplied_out_is_refused(claim, message):
    with pytest.raises(sg.SymgeoError, match=message):
        sg.verify_risk(S2, claim=claim)


def test_a_number_in_a_claim_is_evaluated_as_it_is_written():
    verdict = sg.verify_risk(S2, claim=(1 + pi + sqrt(2) + sqrt(3) + sqrt(5)) ** 60 * sg.eps**2)
    assert verdict.first_wrong == 2
    assert verdict.claimed[2] == pytest.approx((1 + np.pi + 2**0.5 + 3**0.5 + 5**0.5) ** 60)


@pytest.mark.parametrize(
    "radius", ["(1+pi+sqrt(2)+sqrt(3)+sqrt(5))**12", sum(map(sqrt, sympy.primerange(100)))]
)
def test_a_parameter_that_is_too_long_for_exact_arithmetic_is_refused(radius):
    with pytest.raises(sg.LimitExceeded, match="radius"):
        sg.Sphere(3, radius)


@pytest.mark.parametrize("n_jobs", [1, 2, 5000])
def test_a_simulation_runs_on_a_backend_that_cannot_stream_its_results(n_jobs):
    expected = sg.simulate_risk(S2, 0.3, samples=20_000, rng=1)
    with joblib.parallel_config("multiprocessing"):
        assert sg.simulate_risk(S2, 0.3, samples=20_000, rng=1, n_jobs=n_jobs) == expected
