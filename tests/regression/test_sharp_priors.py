"""`bayes_regress` with narrow peaks in the prior, against mixtures whose posteriors are known."""

import numpy as np
import pytest
import sympy
from scipy import integrate, special
from scipy.spatial.transform import Rotation

import symgeo as sg
from symgeo.distributions import MatrixFisher
from symgeo.regression import MapFamily, bayes_regress
from tests.regression.samples import unit

SO3, SO2, LINE = sg.SO(3), sg.SO(2), sg.Euclidean(1)
X = unit(np.array([[1, 0.2, 0], [0.1, -1, 0.4], [0.3, 0.5, 1]]))
SHAPES = [1, 1, 1], [1, 0, 0], [1, 0.1, -0.01]


def inner(matrix, variables):
    return sum(a * x for a, x in zip(np.ravel(matrix), variables, strict=True))


def some_law(rng, concentration, shape):
    mode = Rotation.from_rotvec(0.4 * rng.standard_normal(3)).as_matrix()
    axes = Rotation.random(rng=rng).as_matrix()
    return MatrixFisher(concentration * mode @ axes @ np.diag(shape) @ axes.T)


def written(laws, weights):
    """Return the mixture of the flat prior and some laws, with floats as a user would have them."""
    parts = [sympy.exp(inner(law.F, SO3.variables) - law.log_constant()) for law in laws]
    return inner(weights, [1, *parts])


def mixture_mean(laws, weights, concentration=3):
    """Return the posterior mean when X is both the design and the responses."""
    slopes = [concentration * X.T @ X + F for F in [0, *(law.F for law in laws)]]
    posteriors = [*map(MatrixFisher, slopes)]
    logs = np.array([law.log_constant() for law in posteriors])
    logs[1:] -= [law.log_constant() for law in laws]
    shares = weights * np.exp(logs - logs.max())
    return np.tensordot(shares / shares.sum(), [law.mean for law in posteriors], 1)


def assert_exact(fit, mean):
    assert np.linalg.norm(fit.mean - mean) <= fit.error < 1e-6


def assert_sampled(fit, mean, largest):
    assert np.linalg.norm(np.ravel(fit.mean) - np.ravel(mean)) < fit.error < 4 * largest


@pytest.mark.parametrize("seed", range(6))
def test_mixtures_of_matrix_fisher_laws(seed):
    rng = np.random.default_rng(seed)
    concentrations = [1e6, *10 ** rng.uniform(1, 6, seed // 3 * 2)]
    laws = [some_law(rng, k, SHAPES[(seed + i) % 3]) for i, k in enumerate(concentrations)]
    weights = rng.dirichlet(np.ones(len(laws) + 1))
    fit = bayes_regress(X, X, SO3, 3, sg.Prior(written(laws, weights)))
    assert_exact(fit, mean := mixture_mean(laws, weights))
    assert np.linalg.norm(fit.matrix - SO3.project(mean)) <= fit.error
    assert fit.resolution is None


def test_the_geodesic_estimate_of_a_broad_posterior_is_within_its_error():
    """The flat part is integrated about the estimate, where the corner of the loss is an edge."""
    law, data = some_law(np.random.default_rng(2), 1e6, SHAPES[0]), X.T @ X
    fit = bayes_regress(X, X, SO3, 1, sg.Prior(written([law], [1, 1])), "geodesic")
    sharp, (t, w) = MatrixFisher(data + law.F), np.polynomial.legendre.leggauss(32)
    axes, areas = integrate.lebedev_rule(29)

    def slope(angles):  # Of the mean of the squared angle by which a turn moves unit vectors.
        def term(height):
            ring = np.sqrt(1 - height**2) * np.sin(angles / 2)
            return 4 * np.arcsin(ring) * ring / np.tan(angles / 2) / np.sqrt(1 - ring**2)

        return integrate.quad_vec(term, 0, 1)[0]

    angles = np.pi * (t + 1) / 2
    turns = Rotation.from_rotvec((angles[:, None, None] * axes.T).reshape(-1, 3)).as_matrix()
    masses = np.outer(w * np.sin(angles / 2) ** 2, areas / (4 * np.pi))
    masses *= np.exp(np.sum(fit.matrix @ turns * data, axis=(1, 2))).reshape(masses.shape)
    peak = np.exp(sharp.log_constant() - law.log_constant())
    way = Rotation.from_matrix(fit.matrix.T @ sharp.mode).as_rotvec()
    pull = slope(angles) @ masses @ axes.T + peak * slope(np.linalg.norm(way)) * unit(way)
    assert np.linalg.norm(pull) / (masses.sum() + peak) < 1e-6
    assert fit.error < 1e-5


def test_the_geodesic_estimate_in_the_plane_is_within_its_error():
    prior = sg.Prior(1 + 25 * sympy.exp(100 * (SO2.variables[1, 0] - 1)))
    fit = bayes_regress(np.eye(2), np.eye(2), SO2, 1, prior, "geodesic")
    angle = np.arctan2(fit.matrix[1, 0], fit.matrix[0, 0])

    def density(t):
        return np.exp(2 * np.cos(angle + t)) * (1 + 25 * np.exp(100 * (np.sin(angle + t) - 1)))

    moment, mass = integrate.quad_vec(lambda t: density(t) * np.array([t, 1]), -np.pi, np.pi)[0]
    assert 2**0.5 * abs(moment / mass) < fit.error < 0.01


def test_a_peak_that_the_first_search_misses_is_found_by_a_denser_one():
    law = some_law(np.random.default_rng(0), 1e5, SHAPES[0])
    fit = bayes_regress(X, X, SO3, 3, lambda g: 1 + law.pdf(g), samples=2**15)
    assert_exact(fit, mixture_mean([law], np.ones(2)))
    assert fit.resolution < 0.04


def test_a_peak_that_no_search_finds_is_refused_and_a_constant_is_not():
    x, over = np.eye(4), sg.SO(4)
    with pytest.raises(sg.LimitExceeded, match="write it in SymPy"):
        bayes_regress(x, x, over, 3, lambda g: 1 + np.exp(1e6 * (np.einsum("...ii", g) - 4) + 40))
    assert bayes_regress(X, X, SO3, 3, lambda g: 1 + 0 * g[..., 0, 0]).error < 1e-8


@pytest.mark.parametrize(("concentration", "shape"), [(1e4, 0), (1e3, 1)])
def test_a_mixture_given_as_a_function(concentration, shape):
    law = some_law(np.random.default_rng(shape), concentration, SHAPES[shape])
    level = law.log_constant()
    fit = bayes_regress(X, X, SO3, 3, lambda g: 1 + np.exp(np.tensordot(g, law.F) - level))
    assert_exact(fit, mixture_mean([law], np.ones(2)))
    assert f"resolution {fit.resolution:.2g}" in repr(fit)


def test_a_peak_on_a_slope_is_found_within_the_stated_resolution():
    rng, tried = np.random.default_rng(3), []
    laws = [some_law(rng, 1, SHAPES[2]), some_law(rng, 1e4, SHAPES[0])]

    def prior(g):
        tried.append(g.reshape(-1, 9))
        return sum(np.exp(np.sum(law.F * g, axis=(-2, -1)) - law.log_constant()) for law in laws)

    fit = bayes_regress(X, X, SO3, 3, prior)
    assert_exact(fit, mixture_mean(laws, np.array([0, 1, 1])))
    probes = Rotation.random(100, rng=rng).as_matrix().reshape(-1, 9)
    traces = np.max([(probes @ rows.T).max(axis=1) for rows in tried[:40]], axis=0)
    assert fit.resolution / 2 < np.arccos((traces.min() - 1) / 2) < fit.resolution < 0.07


def test_a_dip_and_a_peak_inside_another_function():
    law = some_law(np.random.default_rng(0), 300, SHAPES[0])
    bump = sympy.exp(inner(law.F, SO3.variables) - 900)
    mass = np.exp(law.log_constant() - 900)
    dip = bayes_regress(X, X, SO3, 3, sg.Prior(1 - 0.9 * bump))
    assert_exact(dip, mixture_mean([law], np.array([1, -0.9 * mass])))
    hidden = sympy.sqrt(1 + 2e4 * bump + 1e8 * bump**2)
    fit = bayes_regress(X, X, SO3, 3, sg.Prior(hidden))
    assert_exact(fit, mixture_mean([law], np.array([1, 1e4 * mass])))


@pytest.mark.parametrize(
    ("values", "transposed"), [((1e6, 0, 0), False), ((0, 0, -1e6), False), ((0, -30, -1e5), True)]
)
def test_a_bingham_part_about_any_axis(values, transposed):
    """The part is exp Σ values·(γb)², in a random frame. It is summed in Euler's angles."""
    u, v = Rotation.random(2, rng=np.random.default_rng(1)).as_matrix()
    values, bipolar = np.subtract(values, max(values)), values[0] > 0
    nodes, weights = special.roots_legendre(48)
    reach = 7 / np.sqrt(-values.min())
    tilts = np.pi / 2 + reach * nodes
    if bipolar:
        values, tilts = values[::-1], reach * (nodes + 1) / 2
        tilts, weights = np.r_[tilts, np.pi - tilts], np.r_[weights, weights] / 2
    turns = np.arange(64) * np.pi / 32
    angles = np.stack(np.meshgrid(tilts, turns, turns[::2], indexing="ij"), axis=-1)
    grid = Rotation.from_euler("ZYZ", angles.reshape(-1, 3)[:, [1, 0, 2]]).as_matrix()
    masses = (weights * np.sin(tilts)).repeat(64 * 32) * np.exp(grid[:, :, 2] ** 2 @ values)
    height, grid = 2 * 64 * 32 / reach / masses.sum(), u @ grid @ v.T
    grid = grid.mT if transposed else grid
    flat = MatrixFisher(2 * X.T @ X)
    masses = masses / masses.sum() * flat.pdf(grid)
    mean = (flat.mean + np.tensordot(masses, grid, 1)) / (1 + masses.sum())
    image = u.T @ (SO3.variables.T if transposed else SO3.variables) @ v[:, 2:]
    part = sympy.exp(inner(values, [x**2 for x in image]))
    assert_exact(bayes_regress(X, X, SO3, 2, sg.Prior(1 + height * part)), mean)


@pytest.mark.parametrize("kind", ["von Mises", "axial", "nested", "function"])
def test_plane_rotations(kind):
    cosine = inner([np.cos(0.7), np.sin(0.7)], SO2.variables[:, 0])
    c = sympy.Symbol("c")
    expr = {
        "axial": 1 + 500 * sympy.exp(10**6 * (c**2 - 1)),
        "nested": 1 + 1e-3 / (1 + 10**-6 - c),
    }.get(kind, 1 + 2000 * sympy.exp(10**6 * (c - 1)))
    density = sympy.lambdify(c, expr)
    prior = sg.Prior(expr.subs(c, cosine))
    if kind == "function":
        prior = lambda g: density(g[..., 0] @ [np.cos(0.7), np.sin(0.7)])  # noqa: E731
    turns = np.arange(100_000) * 2 * np.pi / 100_000
    masses = density(np.cos(turns - 0.7)) * np.exp(2 * np.cos(turns))
    a, b = np.array([np.cos(turns), np.sin(turns)]) @ masses / masses.sum()
    assert_exact(bayes_regress([[1, 0]], [[1, 0]], SO2, 2, prior), [[a, -b], [b, a]])


def test_other_losses_and_likelihoods_see_the_peak():
    law, weights = some_law(np.random.default_rng(5), 1e6, SHAPES[0]), np.ones(2)
    prior, mean = sg.Prior(written([law], weights)), mixture_mean([law], weights)
    fit = bayes_regress(X, X, SO3, 3, prior, lambda a, b: np.sum((a - b) ** 2, axis=(-2, -1)))
    assert np.linalg.norm(fit.matrix - SO3.project(mean)) <= fit.error < 1e-6
    fit = bayes_regress(X, X, SO3, 3, prior, likelihood=lambda y, z: np.sum(y * z, axis=-1))
    assert_exact(fit, mean)


def test_a_narrow_loss_picks_a_peak_far_from_the_mean():
    law = MatrixFisher(1e5 * Rotation.from_rotvec([0, 0, 1]).as_matrix())

    def loss(a, b):
        return -1 / (1 + 1000 * np.sum((a - b) ** 2, axis=(-2, -1)))

    fit = bayes_regress(X, X, SO3, 3, sg.Prior(written([law], [0.9, 0.1])), loss)
    assert np.linalg.norm(fit.matrix - law.mode) < 1e-3 < 0.5 < np.linalg.norm(fit.mean - law.mode)


def test_two_equal_minima_of_the_risk_are_a_tie():
    laws = [MatrixFisher(1e3 * Rotation.from_rotvec([0, 0, t]).as_matrix()) for t in (1, -1)]
    problem = np.eye(3), np.eye(3), SO3, 1, sg.Prior(written(laws, [0, 1, 1]))
    with pytest.raises(sg.NotUnique):
        bayes_regress(*problem, lambda a, b: -1 / (1 + 9 * np.sum((a - b) ** 2, axis=(-2, -1))))


@pytest.mark.parametrize(("n", "concentration", "symbolic"), [(5, 1e6, True), (3, 1e5, False)])
def test_a_sampled_orbit(n, concentration, symbolic):
    over, rng = sg.Stiefel(n, 1), np.random.default_rng(n)
    y = unit(rng.standard_normal(n))
    slope = concentration * unit(y + rng.standard_normal(n) / 2)

    def log_mass(k):  # That of the von Mises–Fisher law, for the uniform probability.
        return np.log(special.ive(n / 2 - 1, k) * special.gamma(n / 2) * (2 / k) ** (n / 2 - 1)) + k

    level = log_mass(concentration)
    prior = sg.Prior(1 + sympy.exp(inner(slope, over.variables) - level))
    function = prior if symbolic else lambda g: 1 + np.exp(g[..., 0] @ slope - level)
    slopes = 3 * y + np.outer([0, 1], slope)
    sizes = np.linalg.norm(slopes, axis=1)
    shares = special.softmax(log_mass(sizes) - [0, level])
    mean = shares * special.ive(n / 2, sizes) / special.ive(n / 2 - 1, sizes) @ unit(slopes)
    assert_sampled(bayes_regress([[1]], [y], over, 3, function, samples=2**15), mean, 0.03)


@pytest.mark.parametrize("bounded", [True, False])
@pytest.mark.parametrize("symbolic", [True, False])
def test_a_spike_and_slab_prior_on_a_parameter(bounded, symbolic):
    a = sympy.Symbol("a")
    family = MapFamily(LINE, LINE, a * LINE.variables[0], {a: (-10, 10)} if bounded else [a])
    expr = 1 + 10**4 * sympy.exp(-(10**8) * (a - sympy.Rational(1, 5)) ** 2)
    prior = (
        sg.Prior(expr) if symbolic else lambda p: 1 + 1e4 * np.exp(-1e8 * (p[..., 0] - 0.2) ** 2)
    )
    masses = np.sqrt(np.pi) * np.array([np.sqrt(2 / 5), np.exp(-5 / 2 * 0.8**2)])
    fit = bayes_regress([[1], [2]], [[1.2], [1.9]], family, 1, prior, samples=2**15)
    assert_sampled(fit, masses @ [1, 0.2] / masses.sum(), 0.03)


def test_a_likelihood_with_many_narrow_modes():
    a, rng = sympy.Symbol("a"), np.random.default_rng(1)
    family = MapFamily(LINE, LINE, sympy.sin(a * LINE.variables[0]), {a: (0, 1000)})
    x = rng.uniform(0, 10, (10, 1))
    y = np.sin(333.3 * x) + 0.3 * rng.standard_normal(x.shape)
    rates = np.linspace(0, 1000, 400_001)
    mean = special.softmax(-11 / 2 * ((np.sin(x * rates) - y) ** 2).sum(axis=0)) @ rates
    fit = bayes_regress(x, y, family, 11, loss=lambda p, q: np.sum((p - q) ** 2, axis=-1))
    assert_sampled(fit, mean, 5)


def test_a_ridge_of_a_function_is_sampled():
    def prior(g):
        return 1 + 100 * np.exp(-1e4 * (g[..., 2, 2] - 0.5) ** 2)

    # The likelihood is exp(γ₂₂), and γ₂₂ is uniform.
    mass, moment = (
        integrate.quad(lambda t, k=k: t**k * np.exp(t) * prior(t * np.eye(3)), -1, 1, points=[0.5])[
            0
        ]
        for k in (0, 1)
    )
    z = [[0, 0, 1]]
    fit = bayes_regress(z, z, SO3, 1, lambda g: prior(g) * (2 + g[..., 0, 0] + g[..., 1, 1]))
    assert abs(fit.mean[2, 2] - moment / mass) < fit.error < 0.2


ENTRY = SO3.variables[0, 1]
DIP = sympy.exp(10**6 * (inner(Rotation.from_rotvec([1, 2, 0]).as_matrix(), SO3.variables) - 3))
NOT_DENSITIES = {
    "step": (1 + sympy.Heaviside(ENTRY), "jumps"),
    "small cap": (sympy.Piecewise((10**6, ENTRY > 0.999999), (1, True)), "jumps"),
    "stairs": (5 + sympy.floor(3 * ENTRY), "jumps"),
    "narrow dip": (1 - 2 * DIP, "negative"),
    "shallow dip": (0.999 + SO3.variables.trace(), "negative"),
    "root": (sympy.sqrt(0.9999 + ENTRY), "negative"),
}


@pytest.mark.parametrize("case", NOT_DENSITIES)
def test_a_prior_that_jumps_or_is_negative_is_refused(case):
    expr, message = NOT_DENSITIES[case]
    with pytest.raises(sg.SymgeoError, match=message) as caught:
        bayes_regress(X, X, SO3, 300, sg.Prior(expr))
    assert caught.value.argument == "prior"


@pytest.mark.parametrize(
    "expr", [1 + SO3.variables.trace(), sympy.Piecewise((2 + ENTRY, ENTRY > -0.9), (1.1, True))]
)
def test_a_zero_or_a_kink_is_allowed(expr):
    draws = MatrixFisher(30 * X.T @ X).rvs(20_000, rng=0)
    masses = sympy.lambdify(list(SO3.variables), expr)(*draws.reshape(-1, 9).T)
    fit = bayes_regress(X, X, SO3, 30, sg.Prior(expr))
    assert np.linalg.norm(fit.mean - np.tensordot(masses / masses.sum(), draws, 1)) < 0.005
