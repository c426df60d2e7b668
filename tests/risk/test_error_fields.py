"""A caller can tell from an error's class and fields what went wrong, without reading it."""

import pytest
import sympy

import symgeo as sg
from tests.manifolds.charts import chart

S2 = sg.Sphere(3)
PEAK = sg.Prior(sympy.exp(100 * S2.variables[0]))


@pytest.mark.parametrize(
    ("call", "kind", "argument", "index"),
    [
        (lambda: sg.bayes_risk(sg.Euclidean(2)), sg.SymgeoError, "what", None),
        (lambda: sg.minimax_risk(chart("hill")), sg.SymgeoError, "M", None),
        (lambda: sg.minimax_risk(S2, progress=1), sg.SymgeoError, "progress", None),
        (lambda: sg.bayes_risk(S2, sg.LinearPrior([0, 0, 1], 2)), sg.SymgeoError, "prior", None),
        (lambda: sg.bayes_risk(S2, order=8), sg.SymgeoError, "order", None),
        (lambda: sg.bayes_estimator(S2)([[1, 0, 0], [0, 0, 0]], 1), sg.NotUnique, "x", 1),
        (lambda: sg.verify_risk(S2, claim="eps**6"), sg.SymgeoError, "claim", None),
        (lambda: sg.verify_risk(sg.SO(9), order=6), sg.LimitExceeded, "order", None),
        (lambda: sg.verify_risk(sg.SO(13)), sg.LimitExceeded, "what", None),
        (lambda: sg.simulate_risk(S2, [0.1, 1e-12]), sg.SymgeoError, "eps", 1),
        (lambda: sg.simulate_risk(S2, 0.1, PEAK, samples=100), sg.NotConverged, "samples", None),
    ],
)
def test_errors_have_a_class_an_argument_and_an_index(call, kind, argument, index):
    with pytest.raises(sg.SymgeoError) as caught:
        call()
    error = caught.value
    assert (type(error), error.argument, error.index) == (kind, argument, index)
