"""The packages above manifolds need nothing but what `interface` declares."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import symgeo as sg
from symgeo import frames, regression
from symgeo.manifolds import interface
from tests.manifolds.charts import chart

t = sympy.Symbol("t")


def members(*protocols):
    kinds = (kind for protocol in protocols for kind in protocol.__mro__)
    names = {
        name for kind in kinds for name in (*vars(kind), *vars(kind).get("__annotations__", ()))
    }
    return {name for name in names if not name.startswith("_")}


class Only:
    """An object of a class unknown to symgeo, with just the declared members of another."""

    def __init__(self, whole, *protocols):
        self.whole, self.declared = whole, members(*protocols)

    def __getattr__(self, name):
        if name not in self.declared:
            raise AttributeError(name)
        return getattr(self.whole, name)


class Foreign(Only):
    def __init__(self, M):
        super().__init__(M, interface.Submanifold, interface.Compact)
        self.group_action = M.group_action and Only(M.group_action, interface.GroupAction)
        self.chart = M.chart and Only(M.chart, interface.EmbeddedChart)
        self.compact = M.compact and self

    @property
    def embedded(self):
        return self

    def xreplace(self, values):
        return Foreign(self.whole.xreplace(values))


def risks(M):
    prior = sg.LinearPrior(np.ones(M.shape), 0.1)
    x = M.project(M.base_point + 0.3) * 1.1
    return [
        sg.bayes_risk(M, prior)(0.1),
        sg.minimax_risk(M)(0.1),
        sg.simulate_risk(M, 0.1, prior, samples=400, rng=0).value,
        *sg.bayes_estimator(M, prior)(x, 0.1).flat,
        *sg.verify_risk(M).measured.values(),
        prior.density(M, M.base_point),
    ]


def high_orders(M):
    return [sg.projection_risk(M, 6)(0.1), sg.bayes_risk(M, order=6)(0.1)]


def diffusions(M):
    p = M.base_point
    frame = np.stack([M.tangent_project(p, z) for z in M.random_noise(M.dim, rng=0)], -1) / 8
    law = frames.AnisotropicNormal(M, p, frame)
    y = law.rvs(2, rng=0)
    bundle = frames.FrameBundle(M, rank=1)
    return [*y.flat, *law.most_probable_path(y).energy, sympy.count_ops(bundle.embedding.expr)]


def fits(M):
    x = sg.Sphere(M.shape[1]).random_point(9, rng=0)
    y = x @ M.base_point.T + np.random.default_rng(1).normal(0, 0.1, (9, M.shape[0]))
    fit = regression.regress(x, y, M)
    return [*fit.matrix.flat, *fit.standard_errors]


@pytest.mark.parametrize(
    ("work", "M"),
    [
        (risks, sg.Sphere(3)),
        (risks, sg.SO(3)),
        (risks, sg.Embedded([2 * sympy.cos(t), sympy.sin(t)], {t: (0, 2 * sympy.pi)})),
        (high_orders, sg.Stiefel(3, 2)),
        (diffusions, sg.Sphere(3)),
        (diffusions, sg.SO(3)),
        (diffusions, chart("torus")),
        (diffusions, sg.Euclidean(2)),
        (fits, sg.SO(3)),
        (fits, sg.Stiefel(3, 2)),
        (fits, sg.Euclidean(2, 3)),
    ],
    ids=lambda x: getattr(x, "__name__", type(x).__name__),
)
def test_a_manifold_of_an_unknown_class_gives_the_same_results(work, M):
    assert_allclose(np.array(work(Foreign(M)), float), np.array(work(M), float), 1e-9, 1e-12)


@pytest.mark.parametrize(
    ("M", "held"),
    [
        (sg.Stiefel(*sympy.symbols("n k")), {"embedded", "compact", "group_action"}),
        (sg.Euclidean(2), {"embedded"}),
        (sg.Embedded([t, t**2], {t: (0, 1)}), {"embedded", "compact", "chart"}),
        (sg.Embedded([t, t**2], {t: (0, sympy.oo)}), {"embedded", "chart"}),
        (sg.Metric([[1 + t**2]], {t: (0, 1)}), {"chart"}),
    ],
    ids=lambda x: type(x).__name__,
)
def test_capabilities(M, held):
    assert {x for x in ("embedded", "compact", "group_action", "chart") if getattr(M, x)} == held
    assert interface.is_manifold(M)
    assert not interface.is_manifold(type(M))


def test_the_inner_product_is_the_squared_length_of_a_geodesic():
    M = sg.Stiefel(3, 2, "quaternion")
    p = M.random_point(4, rng=0)
    u, v = (M.tangent_project(p, M.random_noise(4, rng=seed)) / 10 for seed in (1, 2))
    plus, minus = (M.dist(p, M.exp(p, w)) ** 2 for w in (u + v, u - v))
    assert_allclose(M.inner(p, u, v), (plus - minus) / 4, atol=1e-11)
    with pytest.raises(sg.SymgeoError, match="u is not tangent"):
        M.inner(p, p, v)
