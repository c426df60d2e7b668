"""Priors and maps with narrow peaks, dips and jumps: the risk is right, or the call raises."""

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Abs, Max, Piecewise, Rational, atan2, cos, exp, sin, sqrt

import symgeo as sg
from symgeo.special import bingham_moments, log_bingham
from tests.manifolds.charts import chart, u, v
from tests.risk.peaks import bingham, flat, matrix_fisher, von_mises_fisher

S1, S2, LINE = sg.Sphere(2), sg.Sphere(3), sg.Euclidean(1)
x, y, z = S2.variables
OBLIQUE = (2 * x + 3 * y + 6 * z) / 7


def check(what, prior, expected, most=1e-7):
    """The stated error covers the true one, up to the reference's rounding, and is small."""
    risk = sg.bayes_risk(what, prior)
    assert abs(float(risk.coefficient(4)) - expected) <= risk.error(4) + 1e-9 * abs(expected)
    assert risk.error(4) <= most * abs(expected)


def moved(prior, M, entries):
    return sg.Prior(prior.expr.xreplace(dict(zip(M.variables, entries, strict=True))))


def zonal(density, n=3, cuts=()):
    """Return a₄ on Sphere(n) for a density of z alone, by mpmath's quadrature."""
    value, slope = (sympy.lambdify(z, f, "mpmath") for f in (density, density.diff(z)))

    def mean(f):
        ends = [1e-9, *cuts, mpmath.pi - 1e-9]
        return mpmath.quad(lambda t: f(mpmath.cos(t)) * mpmath.sin(t) ** (n - 2), ends)

    with mpmath.workdps(25):
        information = mean(lambda c: slope(c) ** 2 * (1 - c**2) / value(c)) / mean(value)
    return flat(sg.Sphere(n)) - float(information)


@pytest.mark.parametrize("seed", range(8))
def test_a_von_mises_fisher_part_about_any_axis(seed):
    rng = np.random.default_rng(seed)
    n, kappa = [2, 3, 4, 5, 9, 20, 60, 3][seed], 10 ** rng.uniform(2, 6) if seed % 2 else 1e6
    check(*von_mises_fisher(n, kappa, 10 ** rng.uniform(-3, -0.01), rng))


@pytest.mark.parametrize("sizes", [[1, 1], [1, 2], [2, 1], [1, 1, 1], [2, 3], [1, 4, 2]])
def test_a_bingham_part_about_any_axes(sizes):
    rng = np.random.default_rng(sizes)
    values = [0, *-(10 ** rng.uniform(0, 5, len(sizes) - 2)), -1e6]
    check(*bingham(values, sizes, rng.uniform(0.01, 0.99), rng))


@pytest.mark.parametrize(
    "s", [(1e6, 1e6, 1e6), (1e6, 0, 0), (1e5, 1e5, -1e5), (1e6, 40, 40), (60, 30, -5)]
)
def test_a_matrix_fisher_part_about_any_rotation(s):
    check(*matrix_fisher(s, 0.4, np.random.default_rng(1)))


@pytest.mark.parametrize("stiff", [(44, 47, 60), (10**4, 2 * 10**5, 10**6)])
def test_a_bingham_part_with_distinct_eigenvalues(stiff):
    """With h = exp(q)/8, |∇h|²/(1 + h) is a series in powers of h, and each term a constant's."""
    M, values = sg.Sphere(8), -np.array([0.0, 1, 3, 8, 21, *stiff])
    powers, information = np.arange(2, 20), 0
    for k in powers:
        # By parts, k·E|∇q|² = −E Δq under exp(kq), and Δq = 2·tr A − 16·q.
        laplacian = 2 * values.sum() - 16 * values @ bingham_moments(k * values)
        information -= (
            (-1 / 8) ** k
            * np.exp(log_bingham(k * values) - log_bingham(0 * values))
            * laplacian
            / k
        )
    information /= 1 + np.exp(log_bingham(values) - log_bingham(0 * values)) / 8
    prior = sg.Prior(
        1 + exp(sum(int(a) * t**2 for a, t in zip(values, M.variables, strict=True))) / 8
    )
    risk = sg.bayes_risk(M, prior)
    miss = flat(M) - float(risk.coefficient(4)) - information
    assert abs(miss) <= risk.error(4) < 1e-8 * abs(flat(M))
    assert stiff[-1] > 100 or abs(miss) < 1e-7 * information


@pytest.mark.parametrize("kappa", [1000, 1000.0])
def test_a_peak_that_holds_most_of_the_mass(kappa):
    M = sg.Sphere(5)
    prior = sg.Prior(1 + 667334 * exp(kappa * (M.variables[4] - 1)))
    check(M, prior, -1998.7432308)
    verdict = sg.verify_risk(M, prior)
    assert verdict.holds and verdict.measured[4] == pytest.approx(-1998.7432308, rel=1e-6)
    assert 0 < verdict.error[4] < 0.01


@pytest.mark.parametrize(("n", "kappa"), [(20, 20), (3, 50), (3, 10**6), (300, 10**4)])
def test_a_von_mises_fisher_prior_is_a_ratio_of_bessel_functions(n, kappa):
    M = sg.Sphere(n)
    with mpmath.workdps(30):
        ratio = mpmath.besseli(n / 2, kappa, maxterms=10**6) / mpmath.besseli(
            n / 2 - 1, kappa, maxterms=10**6
        )
    risk = sg.bayes_risk(M, sg.Prior(exp(kappa * (M.variables[0] - 1))))
    expected = flat(M) - (n - 1) * kappa * ratio
    assert abs(float(risk.coefficient(4)) - expected) <= risk.error(4) < 1e-8 * abs(expected)


def test_a_peak_is_normalised():
    density = sg.Prior(1 + 2 * 10**6 * exp(10**6 * (OBLIQUE - 1))).density
    assert density(S2, [[2 / 7, 3 / 7, 6 / 7], [1, 0, 0]]) == pytest.approx(
        [1e6 + 0.5, 0.5], rel=1e-8
    )


def test_a_peak_to_many_digits():
    risk = sg.bayes_risk(S1, sg.Prior(exp(500 * (3 * S1.variables[0] + 4 * S1.variables[1]) / 5)))
    with mpmath.workdps(40):
        assert (
            abs(risk(1, dps=25) - 2 + 500 * mpmath.besseli(1, 500) / mpmath.besseli(0, 500)) < 1e-22
        )


def test_a_false_claim_that_ignores_the_peak_is_refuted():
    prior = sg.Prior(1 + 10 * exp(300 * (S1.variables[0] - 1)))
    assert sg.verify_risk(S1, prior, claim="eps**2 + eps**4").first_wrong == 4
    assert sg.verify_risk(S1, prior).holds


@pytest.mark.parametrize("n", [3, 6])
def test_a_peak_with_a_map(n):
    M, prior, expected = von_mises_fisher(n, 1e6, 0.5, np.random.default_rng(n))
    inclusion = sg.Map(M, sg.Euclidean(n), M.variables)
    check(inclusion, prior, expected - flat(M) + flat(inclusion))


def test_a_peak_on_a_chart():
    M, prior, expected = von_mises_fisher(3, 1e6, 0.5, np.random.default_rng(2))
    check(chart("S2"), moved(prior, M, [sin(u) * cos(v), sin(u) * sin(v), cos(u)]), expected)


KAPPA = 10**6
SPELLINGS = {
    "normalised": lambda: 10**-30 + KAPPA / sympy.sinh(KAPPA) * exp(KAPPA * OBLIQUE),
    "floats": lambda: 1e-30 + 1e6 / sympy.sinh(1e6) * exp(1e6 * OBLIQUE),
    "distance": lambda: exp(-KAPPA * ((x - 1) ** 2 + y**2 + z**2) / 2),
    "both poles": lambda: sympy.cosh(KAPPA * OBLIQUE),
    "logarithm": lambda: exp(KAPPA * OBLIQUE) * (sympy.log(10**30) + sqrt(10**40 + 1)),
    "power": lambda: 2 ** (KAPPA * OBLIQUE / sympy.log(2)),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_peak_however_it_is_written(name):
    check(S2, sg.Prior(SPELLINGS[name]()), flat(S2) - 2 * (KAPPA - 1))


@pytest.mark.parametrize("radius", [Rational(1, 10**5), 10**7])
def test_a_peak_at_any_scale(radius):
    M = sg.Sphere(3, radius)
    prior = sg.Prior(exp(KAPPA * M.variables[0] / radius))
    expected = float((flat(S2) - 2 * (KAPPA - 1)) / radius**2)
    check(M, prior, expected)
    assert sg.verify_risk(M, prior).measured[4] == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_peak_on_the_pole_of_a_chart():
    prior = sg.Prior(10**-30 + exp(KAPPA * (cos(u) - 1)))
    check(chart("S2"), prior, flat(S2) - 2 * (KAPPA - 1))


@pytest.mark.parametrize("kappa", [5, 10**4])
def test_a_normal_law_in_the_geodesic_distance(kappa):
    density = exp(-kappa * sympy.acos(z) ** 2 / 2)
    cuts = [j / 4 / kappa**0.5 for j in (1, 4, 12, 24)]
    check(S2, sg.Prior(density.subs(z, OBLIQUE)), zonal(density, cuts=cuts))


@pytest.mark.parametrize("share", [0.5, 0.01])
def test_a_peak_on_a_larger_orbit(share):
    """Of the three ways in which a column can turn, one moves the other too, and is √2 longer."""
    sphere, prior, expected = von_mises_fisher(4, 1e6, share, np.random.default_rng(3))
    M = sg.Stiefel(4, 2)
    expected = flat(M) + (expected - flat(sphere)) * 2.5 / 3
    check(M, moved(prior, sphere, M.variables[:, 0]), expected, most=0.01 + 0.0001 / share)


def test_several_peaks():
    """Far apart, each adds its own information."""
    kappa, heights = 10**5, [3 * 10**5, 10**4, 10**5]
    masses = [1 + Rational(h, 2 * kappa) for h in heights]
    cuts = [j / kappa**0.5 for j in (1, 2, 4, 6, 9, 16)]
    alone = [flat(S2) - zonal(1 + h * exp(kappa * (z - 1)), cuts=cuts) for h in heights]
    peaks = (h * exp(kappa * (t - 1)) for h, t in zip(heights, [OBLIQUE, -x, y], strict=True))
    check(S2, sg.Prior(1 + sum(peaks)), flat(S2) - float(np.dot(masses, alone) / (sum(masses) - 2)))


FINE = [j / 1000 for j in (0.1, 0.3, 1, 2, 4, 8, 16, 50, 200)]
SHAPES = {
    "a ring": (
        1 + 50 * exp(-(10**6) * (z - Rational(1, 3)) ** 2),
        [np.arccos(1 / 3) + t / 500 for t in range(-4, 5)],
    ),
    "a Cauchy peak": (1 + Rational(1, 10**6) / (1 + Rational(1, 10**6) - z) ** 2, FINE),
    "a deep dip": (1 - Rational(999, 1000) * exp(10**6 * (z - 1)), [0.00001, 0.00003, *FINE]),
    "a steep edge": (
        2 + sympy.tanh(3000 * z),
        [np.pi / 2 + t / 1000 for t in (-9, -3, -1, 0, 1, 3, 9)],
    ),
    "a faint ripple": (1 + sin(90 * z) / 1000, np.linspace(0, np.pi, 40)[1:-1]),
    "a high power": (1 + 3000 * z**3000, [*FINE[4:], *(np.pi - t for t in FINE[:3:-1])]),
    "a Bessel function": (1 + sympy.besseli(0, 3 * z), []),
    "a smooth join": (Piecewise((1 + exp(-1 / z), z > 0), (1, True)), [1.4, np.pi / 2]),
    "a kink": (1 + Abs(z), [np.pi / 2]),
}


@pytest.mark.parametrize("name", SHAPES)
def test_other_shapes_about_an_oblique_axis(name):
    density, cuts = SHAPES[name]
    check(S2, sg.Prior(density.subs(z, OBLIQUE)), zonal(density, cuts=cuts))


def test_a_narrow_bump_in_a_map():
    bump = sg.Map(S2, LINE, exp(10**6 * (OBLIQUE - 1)))
    assert float(sg.bayes_risk(bump).coefficient(2)) == pytest.approx(1 / 4 - 1 / 8e6, rel=1e-9)


STEP = Piecewise((3, z > 0), (1, True))
F = sg.Stiefel(5, 2).variables
a = sympy.Symbol("a", positive=True)


@pytest.mark.parametrize(
    ("what", "density"),
    [
        (S2, STEP),
        (S2, Piecewise((3, 1 - Rational(1, 10**9) < OBLIQUE), (1, True))),
        (S2, Piecewise((1 + exp(10**4 * (x - 1)), z > 0), (1, True))),
        (S2, Piecewise((a + 1, z > 0), (1, True))),
        (S2, 2 + sympy.sign(OBLIQUE) / 10**6),
        (S2, 3 + sympy.floor(x)),
        (S2, 2 + sympy.atan(y / x)),
        (S2, 2 + x / sqrt(x**2 + y**2)),
        (S2, 1 + sqrt(Abs(z))),
        (sg.Sphere(30), 2 + sympy.Heaviside(z)),
        (sg.Stiefel(5, 2), 2 + sympy.sign(F[0, 0] * F[1, 1] - F[3, 0])),
        (chart("torus"), Piecewise((2, (u > 1) & (u < 1.0001)), (1, True))),
        (chart("S2"), 1 + exp(10**6 * (cos(v - 1) + cos(u) - 2))),
        (chart("torus"), 1 + u * exp(10**6 * (cos(v - 1) - 1))),
    ],
    ids=str,
)
def test_a_prior_that_jumps_is_refused(what, density):
    with pytest.raises(sg.SymgeoError, match=r"prior is not a smooth function|no real value"):
        sg.bayes_risk(what, sg.Prior(density))


@pytest.mark.parametrize(
    ("M", "expr", "fault"),
    [
        (S1, atan2(y, x), "jumps"),
        (S1, atan2(-y, -x), "jumps"),
        (S2, STEP, "jumps"),
        (S2, Abs(OBLIQUE), "kink"),
        (S2, Max(z, Rational(999999, 10**6)), "kink"),
        (S2, sympy.acos(z), "kink|real value"),
    ],
    ids=str,
)
@pytest.mark.parametrize("call", [sg.bayes_risk, sg.verify_risk])
def test_a_map_that_jumps_or_kinks_is_refused(call, M, expr, fault):
    with pytest.raises(sg.SymgeoError, match=f"map is not a smooth function.*({fault})"):
        call(sg.Map(M, LINE, expr))


def test_a_cut_that_cancels_is_no_jump():
    risk = sg.bayes_risk(sg.Map(S1, LINE, cos(2 * atan2(y, x))))
    assert float(risk.coefficient(2)) == pytest.approx(2, rel=1e-9)


def test_a_kink_in_a_prior_cannot_be_measured():
    with pytest.raises(sg.SymgeoError, match=r"inconclusive.*kink"):
        sg.verify_risk(S2, sg.Prior(1 + Abs(z)))


@pytest.mark.parametrize(
    ("M", "density"),
    [
        (S2, 1 - 2 * exp(10**5 * (x - 1))),
        (S2, 2 + y - 3 * exp(10**8 * (OBLIQUE - 1))),
        (sg.Sphere(40), 2 + y - 3 * exp(10**6 * (OBLIQUE - 1))),
        (sg.Stiefel(5, 2), 2 + F[2, 1] ** 3 - 3 * exp(10**6 * (F[0, 0] + F[1, 1] - 2))),
        (chart("torus"), 1 - 2 * exp(10**6 * (cos(u - 1) + cos(v - 2) - 2))),
    ],
    ids=str,
)
def test_a_narrow_dip_below_zero_is_refused(M, density):
    with pytest.raises(sg.SymgeoError, match="not positive"):
        sg.bayes_estimator(M, sg.Prior(density))


@pytest.mark.parametrize("M", [S2, sg.Stiefel(5, 2)], ids=repr)
def test_a_prior_is_positive_though_its_terms_could_not_show_it(M):
    first, second, third = M.variables[:3, 0]
    prior = sg.Prior(Rational(11, 10) + first**3 + second**3 + third**3)
    assert sg.bayes_estimator(M, prior)(M.base_point, 0) == pytest.approx(M.base_point)


def test_a_constant_prior_has_the_sign_of_its_whole_value():
    assert sg.Prior(exp(3) - 2).density(S2, [0, 0, 1]) == pytest.approx(1)
    assert sg.Prior(sqrt(x**2 + y**2 + z**2)).density(S2, [0, 0, 1]) == pytest.approx(1)
    with pytest.raises(sg.SymgeoError, match="not positive"):
        sg.bayes_risk(S2, sg.Prior(exp(-3) - Rational(1, 2)))


def test_a_map_that_leaves_its_target_in_a_narrow_place_is_refused():
    with pytest.raises(sg.SymgeoError, match="does not land"):
        sg.Map(S2, S2, S2.variables * (1 + exp(10**6 * (OBLIQUE - 1))))
    with pytest.raises(sg.SymgeoError, match="does not land"):
        sg.Map(chart("circle"), S1, [cos(u), sin(u) + exp(-(10**9) * (u - 1) ** 2)])
    (t,) = LINE.variables
    with pytest.raises(sg.SymgeoError, match="does not land"):
        sg.Map(LINE, S1, [cos(t), sin(t) + exp(-((t - 1000) ** 2))])([1000])


def test_detail_that_no_method_resolves_is_refused():
    M = sg.Stiefel(5, 2)
    with pytest.raises(sg.LimitExceeded, match="too fine to resolve"):
        float(sg.bayes_risk(M, sg.Prior(1 + 10**9 * F[0, 0] ** 3000)).coefficient(4))


def test_a_peak_narrower_than_rounding_is_refused():
    with pytest.raises(sg.LimitExceeded, match="so steep"):
        sg.Prior(1 + 10**18 * exp(10**18 * (OBLIQUE - 1))).density(S2, [0, 0, 1])


def test_a_simulation_whose_points_would_miss_a_peak_is_refused():
    prior = sg.Prior(1 + 10**6 * exp(10**6 * (OBLIQUE - 1)))
    with pytest.raises(sg.SymgeoError, match="take more samples"):
        sg.simulate_risk(S2, 1e-4, prior, rng=0)
