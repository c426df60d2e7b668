"""One good call of each public function that takes numbers, for the tests of bad input."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy

import symgeo as sg
from symgeo import closed_forms, distributions, frames, regression, shapes, special
from tests.manifolds.charts import chart


class Call(NamedTuple):
    """A function and its arrays. Scaling array i by s scales the result by s**degrees[i]."""

    function: Callable
    arguments: tuple
    degrees: dict


CALLS = {}
rng = np.random.default_rng(0)


def add(name, function, *arguments, degrees=()):
    arrays = tuple(np.asarray(x, dtype=complex if np.iscomplexobj(x) else float) for x in arguments)
    CALLS[name] = Call(function, arrays, dict(degrees))


def got(function, *attributes):
    """Return a function that reads attributes of another's result."""
    return lambda *arguments: [getattr(function(*arguments), name) for name in attributes]


for M in (
    sg.Sphere(3),
    sg.SO(3),
    sg.Stiefel(4, 2),
    sg.Grassmannian(3, 1, field="complex"),
    sg.Sp(1),
    sg.Euclidean(2),
    chart("ellipse"),
):
    label = type(M).__name__
    p = M.project(M.random_noise(3, rng=rng))
    u, v = M.tangent_project(p, M.random_noise((2, 3), rng=rng)) / 8
    q, scale_free = M.exp(p, u), {} if label in ("Euclidean", "Embedded") else {0: 0}
    add(f"{label}.project", M.project, p + v / 2, degrees=scale_free)
    add(f"{label}.tangent_project", M.tangent_project, p, p + v, degrees={1: 1})
    add(f"{label}.exp", M.exp, p, u)
    add(f"{label}.log", M.log, p, q)
    add(f"{label}.dist", M.dist, p, q)
    add(f"{label}.transport", M.transport, p, u, v, degrees={2: 1})
    add(f"{label}.frechet_mean", M.frechet_mean, [p[0], q[0]], [1, 2], degrees={1: 0})
    add(f"{label}.second_fundamental_form", M.second_fundamental_form, p, u, v, degrees={2: 1})
    add(f"{label}.scalar_curvature", M.scalar_curvature, p)

S2, SO3, t = sg.Sphere(3), sg.SO(3), sympy.Symbol("t", positive=True)
x, tilt = S2.random_point(12, rng=rng), sg.LinearPrior([0, 0, 1], 0.5)
u, v = S2.tangent_project(x, S2.random_noise((2, 12), rng=rng))
square = sg.Map(S2, sg.Grassmannian(3, 1), S2.variables * S2.variables.T)
plane = sg.Metric(sympy.eye(2) / t**2, {sympy.Symbol("s"): (0, 1), t: (0, sympy.oo)})
add("Map", square, x)
add("Map.differential", square.differential, x, u, degrees={1: 1})
add("Metric.ricci", plane.ricci, [0.5, 2], [1, 2], [3, 1], degrees={1: 1})
add("sectional_curvature", S2.sectional_curvature, x, u, v, degrees={1: 0})
add("Embedded.coordinates", chart("ellipse").coordinates, [[2, 0], [0, 1]])
add("Formula", lambda t: sg.Formula(sympy.Symbol("t") ** 2)(t=t), [1, 2], degrees={0: 2})
add("Sphere", lambda r: sg.Sphere(3, r).scalar_curvature(), 2, degrees={0: -2})
add("Isospectral", lambda x: sg.Isospectral(x).scalar_curvature(), [3, 1, 0], degrees={0: -2})
add("bayes_risk", sg.bayes_risk(S2, tilt), [0.1, 0.2])
add("LinearPrior", lambda v, a: sg.bayes_risk(S2, sg.LinearPrior(v, a))(0.1), [0, 1, 1], 0.5)
add("Prior.density", lambda p: tilt.density(S2, p), x)
add("bayes_estimator", sg.bayes_estimator(S2, tilt), 1.5 * x, 0.25, degrees={0: 0})
add("simulate_risk", lambda e: sg.simulate_risk(S2, e, samples=200, rng=0).value, [0.25, 1])

ARGUMENTS = {
    "fisher_bingham": ([0, 2, -2], [3, 1, 0]),
    "bingham": ([[0, -5, 2], [1, 1, 3]],),
    "watson": (3, [2, -7]),
    "von_mises_fisher": (3, [2, 7]),
    "matrix_fisher": ([[3, 2, -1]],),
    "inverse": (0.5, 1.5, [0.25, 0.75]),
    "hyp1f1": (0.5, 1.5, [-3, 4]),
}
for name in special.__all__:
    add(name, getattr(special, name), *next(x for key, x in ARGUMENTS.items() if key in name))
add("log_saddlepoint", closed_forms.log_saddlepoint, [0, -5, 2], [1, 0, 2])
add("complex_bingham_constant", lambda x: closed_forms.complex_bingham_constant(x)(), [0, -1, -3])
add("complex_watson_constant", lambda n, x: closed_forms.complex_watson_constant(n, x)(), 3, 2)

real, axis = np.array([[2, 1, 0], [1, 0, 0], [0, 0, -3]]), np.array([0.6, 0.8j])
hermitian = np.array([[2, 1j], [-1j, 1]])
for name, parameters in {
    "Bingham": [real],
    "ComplexBingham": [hermitian],
    "Watson": [x[0], 4],
    "ComplexWatson": [axis, 4],
    "FisherBingham": [np.diag([0, 2, -2]), [9, 0, 0]],
    "Kent": [np.diag([0, 2, -2]), [9, 0, 0]],
    "MatrixFisher": [real],
    "ComplexNormal": [axis, hermitian],
}.items():
    kind = getattr(distributions, name)
    law = kind(*parameters)
    sample = law.rvs(30, rng=rng)
    add(name, lambda *a, kind=kind: [(d := kind(*a)).log_constant(), d.rvs(2, rng=0)], *parameters)
    add(f"{name}.logpdf", law.logpdf, sample)
    add(f"{name}.fit", lambda *a, k=kind: k.fit(*a).entropy(), sample, np.ones(30), degrees={1: 0})

a, b = np.array([[0, 0], [4, 0], [5, 3], [1, 2]]) + rng.normal(0, 0.2, (2, 12, 4, 2))
for name in ("bookstein", "preshape", "kent_polar", "procrustes_mean", "tangent_coordinates"):
    add(name, getattr(shapes, name), a, degrees={0: 0})
for name in ("goodall_test", "hotelling_test", "goodall_anova"):
    add(name, got(getattr(shapes, name), "statistic", "pvalue"), a, b, degrees={0: 0})
for name in ("fit_bingham", "fit_watson", "fit_complex_gaussian"):
    add(name, lambda x, name=name: getattr(shapes, name)(x).logpdf(x), a)
add("fit_fisher", got(shapes.fit_fisher, "resultant_length"), a[:, :3], degrees={0: 0})
add("centroid_size", shapes.centroid_size, a, degrees={0: 1})
add("shape_distance", shapes.shape_distance, a, b, degrees={1: 0})
add("size_and_shape_distance", shapes.size_and_shape_distance, a, b)
add("size_and_shape_mean", shapes.size_and_shape_mean, a, degrees={0: 1})
add("procrustes_fit", got(shapes.procrustes_fit, "fitted"), a, b[0], degrees={0: 0})
add("shape_pca", got(shapes.shape_pca, "deviations"), a, degrees={0: 0})
add("confidence_region", got(shapes.confidence_region, "radius"), a, 0.9, degrees={0: 0})
add("watson_test", got(shapes.watson_test, "statistic"), a, degrees={0: 0})
add("triangle_sphere", shapes.triangle_sphere, a[:, :3], degrees={0: 0})
add("triangle_from_sphere", shapes.triangle_from_sphere, x / 2)
add("icon", shapes.icon, shapes.preshape(a))
add("SizeAndShape", lambda m, k: shapes.SizeAndShape(m, k).logpdf(b), a[0], 2)

y = S2.project(x @ SO3.random_point(rng=rng).T + S2.random_noise(12, rng=rng) / 10)
for over, loss in ((SO3, "chordal"), (SO3, "geodesic"), (sg.Euclidean(3, 3), "chordal")):
    add(
        f"regress {over!r} {loss}",
        got(lambda x, y, w, o=over, c=loss: regression.regress(x, y, o, c, w), "matrix"),
        *(x, y, np.arange(1, 13)),
        degrees={2: 0},
    )
add("bayes_regress", lambda x, y, k: regression.bayes_regress(x, y, SO3, k).matrix, x, y, 50)
add("axis_angle", regression.axis_angle, SO3.random_point(2, rng=rng))
add("from_latlon", regression.from_latlon, [10, -80], [170, 5])
add("to_latlon", regression.to_latlon, x)

pole, axes, bundle = [0, 0, 1], np.eye(3, 2) * [0.5, 0.25], frames.FrameBundle(S2)
normal = frames.AnisotropicNormal(S2, pole, axes)
near, driving = normal.rvs(12, rng=rng), np.outer(np.arange(5), [0.25, 0.5])
add("develop", got(bundle.develop, "points"), pole, axes, driving)
add("antidevelop", bundle.antidevelop, bundle.develop(pole, axes, driving).points, axes)
add("lift", bundle.lift, bundle.develop(pole, axes, driving).points, axes, degrees={1: 1})
add("AnisotropicNormal", lambda *a: frames.AnisotropicNormal(S2, *a).rvs(2, rng=0), pole, axes)
add("AnisotropicNormal.logpdf", normal.logpdf, near)
add("most_probable_path", got(normal.most_probable_path, "energy"), near[:2])
add("diffusion_pca", lambda data: frames.diffusion_pca(S2, data).sigma, near)
