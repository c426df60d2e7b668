"""One object of each public class and of each kind of result, and how to read numbers from it.

``CASES`` maps a name to two functions: one makes the object, and the other uses it. Only the
release that writes an archive calls the first.
"""

import numpy as np
import sympy
from sympy import cos, exp, pi, sin

import symgeo as sg
from symgeo import closed_forms, distributions, frames, regression, shapes, tables

CASES = {}

n, k = sympy.symbols("n k", positive=True, integer=True)
a, r = sympy.symbols("a r", positive=True)
t, u, v = sympy.symbols("t u v")
S2, SO3 = sg.Sphere(3), sg.SO(3)
POLE, EAST, NORTH = [0, 0, 1], [1, 0, 0], [0, 1, 0]


def case(name, make, use):
    CASES[name] = make, use


def attributes(names):
    return lambda x: [getattr(x, name) for name in names.split()]


def scattered(*shape):
    """Return irregular numbers in (−1, 1), which depend on no generator's stream."""
    return np.sin(np.arange(1, np.prod(shape) + 1) ** 2.0).reshape(shape)


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def ellipse():
    return sg.Embedded([2 * cos(t), sin(t)], {t: (0, 2 * pi)})


def torus():
    ring = 3 + cos(u)
    return sg.Embedded([ring * cos(v), ring * sin(v), sin(u)], {u: (0, 2 * pi), v: (0, 2 * pi)})


def half_plane():
    return sg.Metric(sympy.eye(2) / v**2, {u: (-sympy.oo, sympy.oo), v: (0, sympy.oo)})


def veronese():
    return sg.Map(S2, sg.Grassmannian(3, 1), S2.variables * S2.variables.T)


# Manifolds, maps and priors


def geometry(M):
    p = M.project(scattered(*M.shape))
    return [M.dim, p, M.tension_norm2(p)]


TURN = [[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 0, -2], [0, 0, 2, 0]]
for name, arguments in {
    "AdjointOrbit": (SO3, [[0, -1, 2], [1, 0, -3], [-2, 3, 0]]),
    "Embedded": ([2 * cos(t), sin(t)], {t: (0, 2 * pi)}),
    "Euclidean": (2, 3),
    "Grassmannian": (4, 2, "complex"),
    "Isospectral": ([2, 1, -1], [1, 2, 1]),
    "O": (3,),
    "Orbit": ([TURN], [1, 0, 1, 0]),
    "SO": (3,),
    "ScaledStiefel": (3, [2, 1]),
    "SingularValueOrbit": (2, 3, [2, 1]),
    "Sp": (2,),
    "Sphere": (3, 2),
    "Stiefel": (3, 2, "quaternion"),
    "TakagiOrbit": ([3, 1],),
    "U": (2,),
    "ComplexStructures": (2,),
    "LagrangianGrassmannian": (2,),
}.items():
    case(name, lambda name=name, given=arguments: getattr(sg, name)(*given), geometry)
for name, arguments in {
    "IsotropicGrassmannian": (3, 2),
    "QuaternionicStructures": (2,),
    "SU": (3,),
}.items():
    case(
        name,
        lambda name=name, given=arguments: getattr(sg, name)(*given),
        lambda M: [M.dim, M.base_point, M.scalar_curvature()],
    )
case("symbolic sizes", lambda: sg.Stiefel(n, k), lambda M: M.scalar_curvature(n=5, k=2))
case("Metric", half_plane, lambda M: M.ricci([0.5, 2], [1, 2], [3, 1]))
case("Map", veronese, lambda f: [f(POLE), f.differential(POLE, EAST)])
case("Prior", lambda: sg.Prior(exp(S2.variables[0])), lambda p: p.density(S2, [POLE, EAST]))
case("LinearPrior", lambda: sg.LinearPrior(POLE, 0.5), lambda p: p.density(S2, [POLE, EAST]))

# Formulas


def formula(name, make, *arguments, **symbols):
    case(name, make, lambda f: [f(*arguments, **symbols), f.name, bool(f.code("latex"))])


def boosts():
    p, s = S2.variables, sympy.Matrix(sympy.symbols("a b c"))
    return regression.MapFamily(S2, S2, (1 - s.dot(s)) * (p - s) / (p - s).dot(p - s) - s, list(s))


formula("Formula", lambda: sg.Formula(sin(a) / a, "sinc"), a=[0.5, 2])
formula("Expansion", lambda: sg.Expansion({2: n, 4: a / 3}, 4), 0.5, n=3, a=2)
formula("invariant", lambda: sg.SO(n).scalar_curvature, n=4)
formula("tensor", lambda: sg.Stiefel(n, k).tension, np.eye(4, 2))
formula("flat tensor", lambda: sg.Euclidean(3).ricci, POLE, EAST, EAST)
formula("chart field", lambda: ellipse().tension_norm2, t=0.3)
formula("christoffel", lambda: half_plane().christoffel, u=1, v=2)
formula("embedding", lambda: ellipse().embedding, t=0.3)
formula("map field", lambda: veronese().tension, POLE)
formula("chart map field", lambda: sg.Map(ellipse(), sg.Euclidean(1), [cos(t)]).tension, t=0.3)
formula("pair formula", lambda: boosts().first_order(), POLE, EAST, a=0.1, b=0, c=0.2)
formula("residues", lambda: closed_forms.complex_bingham_constant([-a, 0, 0]), a=[1, 3])
formula("moment", lambda: closed_forms.complex_watson_moment(3, a), a=2)
formula("moments", lambda: closed_forms.complex_bingham_moments([-a, 0, 1])[0], a=2)
formula("watson expansion", lambda: closed_forms.watson_expansion(n, a), n=4, a=30)
formula("bingham expansion", lambda: closed_forms.bingham_expansion([0, -1, -3], a), a=30)
BUNDLE_POINT = [0, 2], [[1], [0.5]]
formula("horizontal", lambda: frames.FrameBundle(half_plane(), rank=1).horizontal, *BUNDLE_POINT)
formula(
    "hamiltonian",
    lambda: frames.FrameBundle(half_plane(), rank=1).hamiltonian,
    *BUNDLE_POINT,
    *([1, 2], [[3], [1]]),
)

# Risks

formula("exact risk", lambda: sg.bayes_risk(sg.SO(n)), 0.1, n=3)
formula("risk with a prior", lambda: sg.bayes_risk(S2, sg.LinearPrior(POLE, a)), 0.1, a=0.5)
formula("projection risk", lambda: sg.projection_risk(sg.Sphere(n, r), 6), 0.1, n=3, r=2)
case(
    "risk with a mean",
    lambda: sg.bayes_risk(S2, sg.Prior(exp(3 * S2.variables[0]))),
    lambda risk: [risk(0.1), float(risk.coefficient(4)), risk.error(4) < 1e-9],
)
formula(
    "risk with a symbolic mean",
    lambda: sg.bayes_risk(S2, sg.Prior(exp(a * S2.variables[0]))),
    0.1,
    a=2,
)
case("coefficient", lambda: sg.bayes_risk(ellipse()).coefficient(4), float)
case("minimax on an orbit", lambda: sg.minimax_risk(S2), lambda m: m.prior.density(S2, POLE))
case(
    "minimax on a curve",
    lambda: sg.minimax_risk(ellipse()),
    lambda m: [m(0.5), m.prior.density(ellipse(), [[2, 0], [0, 1]])],
)
case(
    "minimax on a surface",
    lambda: sg.minimax_risk(torus()),
    lambda m: [m(0.5), m.prior.density(torus(), [4, 0, 0])],
)
case(
    "projection risk as a claim",
    lambda: sg.projection_risk(sg.ScaledStiefel(3, [2, 1]), 6),
    lambda risk: sg.verify_risk(sg.ScaledStiefel(3, [2, 1]), claim=risk, order=6).holds,
)
case("estimator", lambda: sg.bayes_estimator(S2, sg.LinearPrior(POLE, 0.5)), lambda f: f(EAST, 0.2))
VERDICT = attributes("holds first_wrong remainder_order claimed measured error")
case("Verdict", lambda: sg.verify_risk(S2, claim=2 * sg.eps**2 + sg.eps**4), VERDICT)
case("true expansion", lambda: sg.verify_expansion(sin(t), t - t**3 / 6, t, 0), VERDICT)
case(
    "Simulation",
    lambda: sg.simulate_risk(S2, [0.1, 0.3], samples=200, rng=0),
    attributes("eps value standard_error samples"),
)

# Distributions

REAL, HERMITIAN = np.array([[2, 1, 0], [1, 0, 0], [0, 0, -3]]), np.array([[2, 1j], [-1j, 1]])
AXIS = np.array([0.6, 0.8j])
VECTORS = unit(scattered(30, 3) * [0.5, 0.2, 0.1] + POLE)
COMPLEX = unit(scattered(30, 2, 2) @ [0.3, 0.2j] + AXIS)
ROTATIONS = SO3.project(np.eye(3) + scattered(30, 3, 3) / 3)
for name, (parameters, sample) in {
    "Bingham": ([REAL], VECTORS),
    "ComplexBingham": ([HERMITIAN], COMPLEX),
    "Watson": ([POLE, -4], VECTORS),
    "ComplexWatson": ([AXIS, 4], COMPLEX),
    "FisherBingham": ([np.diag([0, 2, -2]), [9, 0, 0]], VECTORS),
    "Kent": ([np.diag([2, -2, 0]), [0, 0, 9]], VECTORS),
    "MatrixFisher": ([REAL], ROTATIONS),
    "ComplexNormal": ([AXIS, HERMITIAN], COMPLEX),
}.items():
    kind = getattr(distributions, name)

    def use(law, x=sample):
        density = [law.logpdf(x[:2]), law.log_constant(), law.entropy(), law.rvs(2, rng=0).shape]
        return [*density, law.sample_size, law.log_likelihood, law.standard_errors]

    case(name, lambda kind=kind, given=parameters: kind(*given), use)
    case(f"{name} fitted", lambda kind=kind, x=sample: kind.fit(x), use)
case(
    "fitted to 30 digits",
    lambda: distributions.Watson.fit(VECTORS, dps=30),
    attributes("concentration"),
)

# Shapes and tables

QUADS = np.array([[0, 0], [4, 0], [5, 3], [1, 2]]) + scattered(16, 4, 2) / 4


def landmarks(**options):
    return shapes.Landmarks(QUADS, list("abcdefghijklmnop"), {"sex": ["f", "m"] * 8}, **options)


def shape_model(names, x=QUADS):
    return lambda fit: [fit.logpdf(x[:2]), fit.log_likelihood, *attributes(names)(fit)]


def analysis(found):
    pooled, (pair,) = found.pooled, found.comparisons
    return [
        [pooled.rms_distance, pooled.watson.kappa, pooled.region.radius, found.pca.explained],
        [pair.distance, pair.tests["goodall"].pvalue, found.groups["f"].sizes, found.mirrored],
    ]


case("Landmarks", landmarks, lambda d: [d.groups("sex")["m"].ids, shapes.centroid_size(d)])
case(
    "Landmarks of mixed units",
    lambda: landmarks(scaled=[True, False] * 8),
    lambda d: [d.scaled, shapes.shape_distance(d[:2], QUADS[5])],
)
case("Analysis", lambda: shapes.analyse(landmarks(), "sex"), analysis)
case("WatsonFit", lambda: shapes.fit_watson(QUADS), shape_model("kappa standard_error noise"))
case("BinghamFit", lambda: shapes.fit_bingham(QUADS), shape_model("eigenvalues standard_errors"))
case("GaussianFit", lambda: shapes.fit_complex_gaussian(QUADS), shape_model("covariance"))
case(
    "FisherFit",
    lambda: shapes.fit_fisher(QUADS[:, :3]),
    shape_model("kappa direction resultant_length", QUADS[:, :3]),
)
case(
    "ConfidenceRegion",
    lambda: shapes.confidence_region(QUADS),
    lambda region: [region.radius, region.contains(QUADS)],
)
case(
    "ProcrustesFit",
    lambda: shapes.procrustes_fit(QUADS[0], QUADS[1]),
    attributes("fitted scale rotation translation residual"),
)
case("ShapePCA", lambda: shapes.shape_pca(QUADS), lambda pca: [pca.explained, pca.shape(0, 2)])
case(
    "ShapeTest",
    lambda: shapes.goodall_test(QUADS[:8], QUADS[8:], permutations=99, rng=0),
    attributes("statistic pvalue df permutations"),
)
case("SizeAndShape", lambda: shapes.SizeAndShape(QUADS[0], 2), lambda law: law.logpdf(QUADS[:2]))
case("SizeAndShape fitted", lambda: shapes.SizeAndShape.fit(QUADS), lambda f: f.logpdf(QUADS[:2]))
case(
    "Table",
    lambda: tables.parse_table("Site;Lat;Lon\nA;67,88;12,98\nB;59,41;9,06\n"),
    lambda table: [table.names, table.numbers(), table.text("site"), table.place(1)],
)

# Regression

X = unit(scattered(12, 3))
Y = unit(X[:, [1, 2, 0]] + scattered(13, 3)[1:] / 20)
for name, (over, loss, y) in {
    "rotation": (lambda: SO3, "chordal", Y),
    "geodesic rotation": (lambda: SO3, "geodesic", Y),
    "orthogonal matrix": (lambda: sg.O(3), "chordal", -Y),
    "linear map": (lambda: sg.Euclidean(3, 3), "chordal", Y),
    "family of maps": (boosts, "geodesic", unit(X + np.array([0, 0, 0.3]))),
}.items():
    case(
        f"Fit of a {name}",
        lambda over=over, loss=loss, y=y: regression.regress(X, y, over(), loss),
        lambda fit: [fit.predict(X[:2]), fit.loss, fit.certified, fit.standard_errors],
    )


def absolute(y, image):
    return abs(y - image).sum(axis=-1) ** 2


def turns():
    rotation = sympy.rot_ccw_axis3(t * S2.variables[0])
    return regression.MapFamily(S2, SO3, rotation, {t: (-1, 1)})


TURNED = SO3.project(np.eye(3) + np.multiply.outer(X[:, 0], np.cross(np.eye(3), POLE)) / 2)
FIT = attributes("parameters loss standard_errors")
case(
    "Fit with a loss of one's own",
    lambda: regression.regress(X, Y, SO3, absolute),
    attributes("matrix loss"),
)
case("Fit into a group", lambda: regression.regress(X, TURNED, turns(), "geodesic"), FIT)
case("MapFamily", boosts, lambda maps: maps.loss()(POLE, EAST, a=0.1, b=0, c=0.2))
case(
    "Region",
    lambda: regression.regress(X, Y, SO3).region(),
    lambda region: [region.semi_axes, region.contains([np.eye(3), np.eye(3)[[1, 2, 0]]])],
)
for name, (over, options) in {
    "exact": (SO3, {"prior": distributions.MatrixFisher(np.eye(3))}),
    "normal": (sg.Euclidean(3, 3), {}),
    "by quadrature": (SO3, {"prior": sg.LinearPrior(np.eye(3), 0.25)}),
    "under a sharp prior": (SO3, {"prior": sg.Prior(1 + exp(50 * SO3.variables.trace() - 140))}),
    "geodesic": (SO3, {"loss": "geodesic"}),
    "by sampling": (sg.O(3), {"samples": 2**15}),
}.items():
    case(
        f"BayesFit {name}",
        lambda over=over, given=options: regression.bayes_regress(X, Y, over, 20, **given),
        lambda fit: [fit.matrix, fit.mean, fit.error, fit.covariance, fit.region().semi_axes],
    )

# Frames

FRAME, DRIVING = np.eye(3, 2) * [0.5, 0.25], np.outer(np.arange(3), [0.25, 0.5])
NEAR = [0.36, 0.48, 0.8]


def normal():
    return frames.AnisotropicNormal(S2, POLE, FRAME)


case("FrameBundle", lambda: frames.FrameBundle(S2), lambda b: b.develop(POLE, FRAME, DRIVING))
case(
    "Development",
    lambda: frames.FrameBundle(S2).develop(POLE, FRAME, DRIVING),
    attributes("points frames"),
)
case("AnisotropicNormal", normal, lambda law: [law.logpdf(NEAR), law.rvs(2, rng=0).shape])
case("Density", lambda: normal().density(NEAR), attributes("log error method"))
case(
    "MostProbablePath",
    lambda: normal().most_probable_path(NEAR),
    lambda path: [path.energy, path.at([0.5])],
)
case("diffusion PCA", lambda: frames.diffusion_pca(S2, VECTORS), attributes("mean sigma"))

case("SymgeoError", lambda: sg.SymgeoError("a reason"), str)
for name in "LimitExceeded", "NotConverged", "NotUnique":
    case(
        name,
        lambda name=name: getattr(sg, name)("a reason", argument="x", index=2),
        lambda error: [str(error), error.reason, error.argument, error.index],
    )


def plain(value):
    """Return a value as JSON's lists, strings and floats."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is None or isinstance(value, str | bool):
        return value
    number = complex(value)
    return [number.real, number.imag] if isinstance(value, complex) else number.real
