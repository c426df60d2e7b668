"""Permutation p-values: their level without isotropy, their ties, and their seeds."""

import itertools
import json

import numpy as np
import pytest
import scipy.stats

from symgeo import SymgeoError, shapes
from symgeo.shapes.inference import permutation
from symgeo.shapes.inference.permutation import Splits
from tests.cli.test_shapes_command import run
from tests.shapes.book_data import real
from tests.shapes.samples import anisotropic, moved, sample

each_test = pytest.mark.parametrize(
    "test", [shapes.goodall_test, shapes.hotelling_test, shapes.goodall_anova]
)


def assert_uniform(pvalues):
    assert scipy.stats.kstest(pvalues, "uniform").pvalue > 0.002
    assert (
        scipy.stats.binomtest(int(np.less(pvalues, 0.05).sum()), len(pvalues), 0.05).pvalue > 0.002
    )


@each_test
@pytest.mark.parametrize("m", [2, 3])
def test_the_level_holds_without_isotropy(test, m):
    cuts = [4, 10] if test is shapes.goodall_anova else [7]
    samples = anisotropic((100 if m == 2 else 50, 20), 5, m)[1]
    assert_uniform([test(*np.split(x, cuts), permutations=199).pvalue for x in samples])


def test_the_classical_goodall_test_needs_isotropy():
    samples = anisotropic((200, 20), 8, 2)[1]
    pvalues = [shapes.goodall_test(x[:10], x[10:], permutations=0).pvalue for x in samples]
    assert np.less(pvalues, 0.05).mean() > 0.1


@pytest.mark.parametrize("name", ["mouse_all", "gorilla_male", "digit3"])
def test_random_labels_on_real_landmarks(name):
    x, rng = real(name).coordinates, np.random.default_rng(1)
    splits = (np.array_split(rng.permutation(x), 2) for _ in range(120))
    assert_uniform([shapes.goodall_test(a, b, permutations=499).pvalue for a, b in splits])


@each_test
def test_the_default_is_seeded_and_never_zero(test):
    x = sample(60, 4, 2)
    result = test(x[:30], x[30:])
    assert result.permutations == 9999
    assert result == test(x[:30], x[30:]) == test(x[:30], x[30:], permutations=None, rng=0)
    assert result.pvalue != test(x[:30], x[30:], rng=1).pvalue
    assert test(x[:30], x[30:, ::-1]).pvalue == 1e-4
    assert test(x[:30], x[30:], permutations=0).permutations == 0


@each_test
@pytest.mark.parametrize("noise", [1e-10, 0.01])
def test_equal_shapes_in_other_positions_tie(test, noise):
    """Three shapes occur four times each, so a split is known by how many of each it takes."""
    kinds = np.array([0, 0, 0, 1, 1, 2, 0, 1, 1, 2, 2, 2])
    forms = sample(3, 3, 2, noise)
    x = moved(forms[kinds], np.random.default_rng(0))
    exact = 0
    observed = test(x[:6], x[6:], permutations=0).statistic
    for counts in itertools.product(range(5), repeat=3):
        if sum(counts) == 6:
            a, b = forms.repeat(counts, axis=0), forms.repeat(4 - np.array(counts), axis=0)
            try:
                extreme = test(a, b, permutations=0).statistic > observed * (1 - 1e-3)
            except SymgeoError:  # A direction in which neither sample varies: F is infinite.
                extreme = True
            exact += extreme * scipy.stats.multivariate_hypergeom.pmf(counts, [4] * 3, 6)
    assert abs(test(x[:6], x[6:]).pvalue - exact) < 0.02
    assert test(x, moved(x, np.random.default_rng(1))).pvalue == 1


@pytest.mark.parametrize(
    ("m", "noise", "cuts"),
    [(2, 0.1, [9]), (2, 0.3, [2]), (2, 5, [12]), (2, 0.2, [3, 11]), (3, 0.03, [9])],
)
def test_refitting_only_the_close_splits_changes_nothing(m, noise, cuts, monkeypatch):
    test = shapes.goodall_anova if cuts[1:] else shapes.goodall_test
    samples = [np.split(sample(24, 6, m, noise, seed), cuts) for seed in range(3)]
    screened = [test(*parts, permutations=499) for parts in samples]
    monkeypatch.setattr(permutation, "SAFETY", 1e12)
    assert screened == [test(*parts, permutations=499) for parts in samples]


@pytest.mark.parametrize("count", [12, 20])
def test_groups_as_far_apart_as_shapes_can_be(count):
    """No tangent space holds both an equilateral triangle and its mirror image."""
    triangle = np.array([[0, 0], [2, 0], [1, 3**0.5]])
    noise = 0.01 * np.random.default_rng(0).normal(size=(12 + count, 3, 2))
    result = shapes.goodall_test(triangle + noise[:12], triangle * [1, -1] + noise[12:])
    assert result.pvalue == 1e-4


def test_dispersed_samples_in_space():
    samples = np.random.default_rng(0).normal(size=(2, 30, 5, 3))
    assert shapes.goodall_test(*samples).pvalue > 0.01
    assert shapes.goodall_test(samples[0], samples[1] / 3 + samples[1, 0]).pvalue < 0.001


def test_the_command_gives_the_library_s_p_values():
    lake, stream = shapes.simulated_sample().groups("habitat").values()
    for options, given in ((), {}), (("--permutations", 0), {"permutations": 0}):
        pair = json.loads(run("--json", *options))["comparisons"][0]
        for name, test in ("goodall", shapes.goodall_test), ("hotelling", shapes.hotelling_test):
            result = test(lake, stream, **given)
            assert pair[name]["pvalue"] == result.pvalue
            assert pair[name]["permutations"] == result.permutations
    assert "from 9999 permutations" in run()
    assert "assumes isotropy" in run("--permutations", 0)


def test_an_analysis_starts_each_test_from_the_seed():
    x = sample(18, 4, 2)
    found = shapes.analyse(shapes.Landmarks(x, list(map(str, range(18))), {"g": [*"abc"] * 6}), "g")
    assert found.anova == shapes.goodall_anova(x[::3], x[1::3], x[2::3])
    assert found.comparisons[2].tests["goodall"] == shapes.goodall_test(x[1::3], x[2::3])


def test_a_large_sample_gives_the_p_value_of_a_plain_loop():
    rows = np.random.default_rng(0).normal(size=(21_000, 40))
    rng, sums = np.random.default_rng(1), []
    for order in [np.arange(len(rows)), *(rng.permutation(len(rows)) for _ in range(19))]:
        sums.append(np.linalg.norm((rows - rows.mean(axis=0))[order[:9000]].sum(axis=0)))
    found = Splits(np.array([9000, 12_000]), rows, 1e-12).pvalue(19, np.random.default_rng(1), None)
    assert found == np.mean(np.array(sums) >= sums[0])
