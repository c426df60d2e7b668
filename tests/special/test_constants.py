"""The constants, against reference values and against methods that use no contour.

constants.json holds 40 digits from Bessel integrals, power series, divided differences in ball
arithmetic and large-gap expansions. Each of its arguments is an exact float64.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import flint
import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

from symgeo import SymgeoError, special
from symgeo.special import convergence

CASES = json.loads(Path(__file__).with_name("constants.json").read_text())
MP = mpmath.MPContext()
MP.dps = 70


def assert_log(value, truth, tolerance=1e-13):
    assert abs(MP.mpf(truth) - value) <= tolerance * max(1, abs(MP.mpf(truth)))


def assert_digits(value, truth, count):
    assert abs(MP.mpf(truth) - value) <= MP.mpf(10) ** -count * abs(MP.mpf(truth))


def log_area(n):
    return MP.log(2) + n * MP.log(MP.pi) / 2 - MP.loggamma(MP.mpf(n) / 2)


def by_series(values, linear=None, digits=62):
    """Return the real log constant from its power series, whose terms are all positive."""
    low = MP.mpf(min(values))
    nu = np.array([MP.mpf(x) - low for x in values])
    beta = 0 * nu if linear is None else np.array([MP.mpf(b) ** 2 / 4 for b in linear])
    u, v, term, total, k = 0 * nu, 0 * nu, MP.one, MP.one, 0
    while k <= nu.max() + MP.sqrt(beta.sum()) or term > MP.mpf(10) ** -digits * total:
        k += 1
        shrink = 1 / (MP.mpf(len(nu)) / 2 + k - 1)
        t = term + u
        u, v = nu * t * shrink, (t + nu * v) * shrink
        term = (u.sum() / 2 + beta @ v) / k
        total += term
    return log_area(len(nu)) + low + MP.log(total)


def by_residues(values):
    """Return the complex log constant from Kent's sum, in balls wide enough to survive it."""
    bits = 400 + 60 * len(values)
    before, flint.ctx.prec = flint.ctx.prec, bits
    try:
        x = np.array([flint.arb(value) for value in values])
        total = sum(a.exp() / np.delete(a - x, i).prod() for i, a in enumerate(x))
        result = (2 * flint.arb.pi() ** len(x) * total).log()
        assert result.rad() < 1e-50
        return MP.mpf(result.mid().str(65, radius=False))
    finally:
        flint.ctx.prec = before


@pytest.mark.parametrize("index", range(len(CASES)))
def test_reference_values(index):
    case = CASES[index]
    function = getattr(special, f"log_{case['family']}")
    assert_log(function(**case["args"]), case["log_c"])
    assert_log(function(**{k: [x, x] for k, x in case["args"].items()})[1], case["log_c"])
    assert_digits(function(**case["args"], dps=40), case["log_c"], 39)
    if "moments" in case:
        moments = getattr(special, f"{case['family']}_moments")
        assert_allclose(moments(**case["args"]), np.array(case["moments"], float), rtol=1e-12)
        for value, truth in zip(moments(**case["args"], dps=25), case["moments"], strict=True):
            assert_digits(value, truth, 24)


@pytest.mark.parametrize("p", [2, 3, 4, 5, 9, 12, 13, 20, 21, 47, 130])
def test_complex_and_paired_real_spectra_at_every_scale(p):
    rng = np.random.default_rng(p)
    tiny = 1e-15 * np.arange(p)
    batch = [tiny, -(10 ** rng.uniform(-15, 8, p)), rng.normal(size=p) * p, -1e8 * rng.random(p)]
    batch += [np.append(0, -p * (1 + 0.01 * rng.random(p - 1))), np.append(tiny[1:], -1e8)]
    truths = list(map(by_residues, batch))
    for values, truth, together in zip(
        batch, truths, special.log_complex_bingham(batch), strict=True
    ):
        assert_log(together, truth)
        assert_log(special.log_complex_bingham(values), truth)
        assert_log(special.log_bingham(values.repeat(2)), truth)


@pytest.mark.parametrize("p", [2, 3, 4, 5, 7, 11, 13, 19, 21, 33])
def test_real_spectra_and_linear_terms_against_the_series(p):
    rng = np.random.default_rng(p)
    for scale in (0, 1e-15, 0.1, 3, 25):
        values, b = rng.normal(size=(2, p)) * scale
        assert_log(special.log_bingham(values), truth := by_series(values, digits=18))
        assert_log(special.log_bingham([values])[0], truth)
        assert_log(special.log_fisher_bingham(values, b), truth := by_series(values, b))
    assert_digits(special.log_fisher_bingham(values, b, dps=55), truth, 55)


@pytest.mark.parametrize("p", [2, 3, 4, 7, 10, 11, 64, 333, 1000])
def test_two_groups_against_kummer_and_bessel(p):
    rng = np.random.default_rng(p)
    kappa = np.append(10 ** rng.uniform(-15, 8, 5), [1e8, p / 2, p * rng.uniform(0.4, 4)])
    for k in np.append(0, kappa * rng.choice([-1, 1], len(kappa))):
        kummer = MP.hyp1f1(0.5, p / 2, k, maxterms=10**5)
        truth = log_area(p) + MP.log(kummer)
        values = np.append(k, np.zeros(p - 1))
        assert_log(special.log_watson(p, k), truth)
        split = np.append(k, 1e-15 * rng.random(p - 1))
        assert_log(special.log_bingham(split), truth)
        mean = MP.hyp1f1(1.5, p / 2 + 1, k, maxterms=10**5) / kummer / p
        assert_digits(special.watson_moments(p, k), mean, 12)
        assert_digits(special.bingham_moments(split)[0], mean, 12)
        truth = log_area(2 * p) + MP.log(MP.hyp1f1(1, p, k))
        assert_log(special.log_complex_watson(p, k), truth)
        assert_log(special.log_complex_bingham(split), truth)
        bessel = MP.hyp0f1(p / 2, MP.mpf(k) ** 2 / 4, maxterms=10**5)
        assert_log(special.log_von_mises_fisher(p, k), log_area(p) + MP.log(bessel))
        assert_log(special.log_fisher_bingham(0 * values, values), log_area(p) + MP.log(bessel))
        mean = MP.hyp0f1(p / 2 + 1, MP.mpf(k) ** 2 / 4, maxterms=10**5) / bessel * k / p
        assert_digits(special.von_mises_fisher_moments(p, k), mean, 12)


@pytest.mark.parametrize(("a", "b"), [(0.25, 0.5), (0.5, 1.5), (1, 5), (14.5, 29), (0.5, 200)])
def test_the_series_join_the_contour_at_every_gap(a, b):
    x = np.geomspace(1, 1e4, 400) * (-1) ** np.arange(400)
    # A batch whose parameters differ goes to the contour.
    mixed = np.append(np.full(400, a), b / 2 + 0.01), b, np.append(x, 1)
    assert_allclose(special.log_hyp1f1(a, b, x), special.log_hyp1f1(*mixed)[:-1], 1e-13, 1e-13)
    assert_allclose(special.hyp1f1_ratio(a, b, x), special.hyp1f1_ratio(*mixed)[:-1], 1e-12)


def test_a_constant_near_one_in_a_thousand_dimensions():
    values = np.random.default_rng(0).normal(size=1000) / 9
    values -= special.log_bingham(values)
    assert_log(special.log_bingham(values), by_series(values, digits=18))


POINTS = [
    ("bingham", [[1.5, -2, 0.25]]),
    ("bingham", [[0, -1e-9, -1e4, -1e8]]),
    ("complex_bingham", [[0, -3, -3, -1e6]]),
    ("fisher_bingham", [[0, 2, -2], [10, 0, -1]]),
    ("fisher_bingham", [[0, 5e7, -5e7], [1e8, 0, 0]]),
    ("fisher_bingham", [[0, -30], [2e4, -1e4]]),
    ("matrix_fisher_so3", [[1, -25, 5]]),
    ("matrix_fisher_so3", [[1e-9, 2e-9, -3e-9]]),
    ("matrix_fisher_so3", [[1e8, 1e4, -1]]),
    ("watson", [1000, [520]]),
    ("watson", [10**6, [0.5]]),
    ("complex_watson", [7, [-1e8]]),
    ("von_mises_fisher", [5, [1e8]]),
    ("von_mises_fisher", [2, [-1e-7]]),
]


@pytest.mark.parametrize(("family", "point"), POINTS, ids=str)
def test_derivatives_against_differences(family, point):
    dim, point = (point[:1], point[1:]) if np.ndim(point[0]) == 0 else ([], point)
    x, step = np.array([Fraction(entry) for part in point for entry in part]), Fraction(1, 10**15)

    def call(name, at, dps=None):
        return np.ravel(getattr(special, name)(*dim, *np.split(at, len(point)), dps=dps))

    def slopes(name):
        sides = [
            [call(name, x + s * step * e, 45) for s in (1, -1)] for e in np.eye(len(x), dtype=int)
        ]
        return np.array([(MP.one * up - down) / (2 * MP.mpf("1e-15")) for up, down in sides], float)

    gradient, hessian = slopes(f"log_{family}")[:, 0], slopes(f"{family}_moments")
    scale = np.sqrt(np.outer(hessian.diagonal(), hessian.diagonal()))
    for dps in (None, 20):
        assert_allclose(call(f"{family}_moments", x, dps).astype(float), gradient, 1e-12, 1e-25)
        found = call(f"{family}_hessian", x, dps).astype(float).reshape(hessian.shape)
        assert (abs(found - hessian) <= 1e-11 * scale).all()


@pytest.mark.parametrize(("a", "b"), [(0.5, 1.5), (1e-9, 2), (0.01, 0.02), (7.3, 7.31), (3, 900.5)])
def test_kummer_its_ratio_and_the_inverse(a, b):
    x = np.array([-1e9, -3, -1e-14, 1e-40, 0.7, 20, 910, 1e7])
    ratios = special.hyp1f1_ratio(a, b, x)
    for at, value, ratio in zip(x, special.log_hyp1f1(a, b, x), ratios, strict=True):
        excess = (
            MP.mpf(a) / b * at * MP.hyper([1, a + MP.one], [2, b + MP.one], at)
            if abs(at) < 1
            else None
        )
        truth = MP.log(MP.hyp1f1(a, b, at)) if excess is None else MP.log1p(excess)
        assert_log(value, truth)
        assert_digits(value, truth, 11)
        slope = MP.hyp1f1(a + MP.one, b + MP.one, at) / MP.hyp1f1(a, b, at) * a / b
        assert_digits(ratio, slope, 12)
    assert_digits(special.log_hyp1f1(a, b, at, dps=40), truth, 40)
    assert_allclose(
        special.hyp1f1_ratio(a, b, special.hyp1f1_ratio_inverse(a, b, ratios)), ratios, 2e-12
    )
    exact = special.hyp1f1_ratio(a, b, "-12.3", dps=45)
    assert_digits(special.hyp1f1_ratio_inverse(a, b, exact, dps=30), "-12.3", 30)


def test_the_inverse_at_its_ends():
    near_one = special.hyp1f1_ratio_inverse(4589.125, 4589.131, 0.9999986)
    assert_digits(near_one, special.hyp1f1_ratio_inverse(4589.125, 4589.131, 0.9999986, dps=15), 11)
    assert special.hyp1f1_ratio_inverse(1, 3, "1/3", dps=20) == 0
    assert_allclose(special.hyp1f1_ratio_inverse(2, 5, [1e-200, 1e-20]), [-2e200, -2e20], 1e-12)
    assert_digits(special.hyp1f1_ratio_inverse(1, 4, 1 - Fraction(1, 10**60), dps=30), "3e60", 30)


def test_exact_input_is_not_rounded():
    tenth = by_series([MP.mpf("0.1"), 0, 0])
    for entry in ("0.1", Fraction(1, 10), sympy.Rational(1, 10), MP.mpf("0.1")):
        assert_digits(special.log_bingham([entry, 0, 0], dps=50), tenth, 50)
    assert abs(special.log_bingham([0.1, 0, 0], dps=50) - tenth) > 1e-19
    root = by_series([MP.sqrt(2), MP.pi])
    assert_digits(special.log_bingham([sympy.sqrt(2), mpmath.pi], dps=50), root, 50)
    shifted = special.bingham_moments([10**100 + 1, 10**100], dps=30)[0]
    assert_digits(shifted, (1 + MP.besseli(1, 0.5) / MP.besseli(0, 0.5)) / 2, 30)


def test_tiny_and_vanishing_results_have_their_digits():
    assert_digits(special.log_matrix_fisher_so3(["1e-40", 0, 0], dps=20), MP.mpf("1e-80") / 6, 20)
    assert_digits(special.log_hyp1f1(1, 4, "1e-150", dps=20), "0.25e-150", 20)
    assert special.log_hyp1f1(1, 4, 0, dps=20) == special.log_matrix_fisher_so3([0] * 3) == 0
    assert list(special.matrix_fisher_so3_moments([2, 0, 0], dps=20))[1:] == [0, 0]
    assert special.complex_bingham_hessian([0, -1e8, -2e8], dps=20)[1, 2] == 0


def test_many_digits():
    ctx = mpmath.MPContext()
    ctx.dps = 420
    truth = ctx.log(2 * ctx.pi * ctx.besseli(0, 50)) - 50
    assert abs(truth - special.log_bingham([0, -100], dps=400)) < ctx.mpf(10) ** -400


def test_results_that_never_agree_raise():
    with pytest.raises(SymgeoError, match="did not settle"):
        convergence.settle(lambda working: [np.array([MP.mpf(working)])], 10)


def test_global_precision_is_left_alone_even_by_threads():
    before = mpmath.mp.prec, flint.ctx.prec
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda dps: special.log_bingham([1, 2, 3], dps=dps), [10, 60] * 3))
    assert (mpmath.mp.prec, flint.ctx.prec) == before
    assert isinstance(found[1], mpmath.mpf)
    for value in found[1::2]:
        assert_digits(value, by_series([1, 2, 3]), 59)


@pytest.mark.parametrize("scale", [1e-150, 1e150, 1e298])
def test_extreme_scales(scale):
    large, log = scale > 1, np.log(scale)
    for p in (3, 30):
        values = -scale * np.arange(p)
        gaussian = np.log(2) + (np.log(np.pi) - np.log(-values[1:])).sum() / 2
        assert_log(special.log_bingham(values), gaussian if large else log_area(p))
        assert_allclose(special.bingham_moments(values)[1], 0.5 / scale if large else 1 / p, 1e-12)
    assert_log(
        special.log_watson(3, -scale), np.log(2 * np.pi**1.5) - log / 2 if large else log_area(3)
    )
    assert_allclose(special.von_mises_fisher_moments(3, scale), 1 if large else scale / 3, 1e-12)
    mean = special.matrix_fisher_so3_moments([scale] * 3)
    assert (
        max(*mean, special.watson_moments(5, scale), special.von_mises_fisher_moments(5, scale))
        <= 1
    )
    assert_allclose(mean, 1 if large else scale / 3, 1e-12)


def test_shapes_and_types():
    batch = np.arange(24, dtype=np.float32).reshape(2, 4, 3)
    batch.flags.writeable = False
    assert_allclose(special.log_bingham(batch)[1, 2], special.log_bingham([18, 19, 20]), 1e-14)
    assert special.fisher_bingham_hessian(batch, [1, 0, 0]).shape == (2, 4, 6, 6)
    assert special.log_watson([[3], [40]], [1, 2, 3]).shape == (2, 3)
    assert special.bingham_hessian(np.empty((0, 5))).shape == (0, 5, 5)
    assert special.log_hyp1f1(1, 2, [], dps=20).shape == (0,)
    assert special.hyp1f1_ratio_inverse(1, 2, []).shape == (0,)
    assert type(special.log_bingham([1, 2])) is type(special.log_watson(3, 1)) is float
    many = np.random.default_rng(0).normal(size=(3000, 23))
    assert_allclose(special.bingham_moments(many)[-1], special.bingham_moments(many[-1]), 1e-12)


BAD = {
    "log_bingham(3)": "shape",
    "log_bingham([])": "shape",
    "log_bingham([[0, 1], [2, float('nan')]])": r"eigenvalues holds NaN.*\(1, 1\)",
    "log_bingham([0, float('inf')], dps=20)": "eigenvalues holds NaN or infinity",
    "log_bingham([0, 1j])": "must be real",
    "log_bingham([0, 'x'])": "not an array of numbers",
    "log_bingham([0, 1e301])": "limit",
    "log_bingham([0, 1], dps=0)": "dps must be",
    "log_bingham([0, 1], dps=10**6)": "dps must be",
    "log_bingham([0] * 10**4, dps=2000)": "limit",
    "log_fisher_bingham([0, 1], [1])": "do not match",
    "log_fisher_bingham([0, 1], [1e19, 0])": "linear is past the limit",
    "log_watson(2.5, 1)": "dim must be a whole number",
    "log_complex_watson([3, 1], 1)": "at index 1",
    "log_von_mises_fisher([3, 4], [1, 2, 3])": "do not broadcast",
    "log_matrix_fisher_so3([1, 2])": r"\(..., 3\)",
    "log_hyp1f1(2, 2, 1)": "0 < a < b",
    "log_hyp1f1(1e-200, 2, 1)": "limit",
    "hyp1f1_ratio(0, 2, 1)": "0 < a < b",
    "hyp1f1_ratio_inverse(1, 2, 1)": "between 0 and 1",
    "hyp1f1_ratio_inverse(1, 2, 1e-299)": "limit",
}


@pytest.mark.parametrize("call", BAD)
def test_bad_input(call):
    with pytest.raises(SymgeoError, match=BAD[call]):
        eval(call, vars(special).copy())


def test_sympy_is_not_imported():
    script = (
        "import sys, symgeo.distributions, symgeo.special as s, symgeo.cli.constant\n"
        "s.log_bingham(['1/3', 0], dps=20); sys.exit('sympy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
