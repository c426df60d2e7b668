"""``symgeo shapes``, as a user types it."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from symgeo import shapes
from symgeo.cli import app
from symgeo.plots.shapes import plot_shapes
from tests.shapes.samples import sample
from tests.shared import shared

X = sample(24, 5, 2)
ODD = ["[/b]", r"$\frac$", "_red\x1b[31m"]


def run(*arguments, status=0):
    result = CliRunner().invoke(app, ["shapes", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture
def tps(tmp_path):
    def write(x):
        path = tmp_path / "wings.tps"
        rows = (("\n".join(" ".join(map(str, row)) for row in each)) for each in x.tolist())
        path.write_text(
            "".join(f"LM={x.shape[1]}\n{text}\nID=w{i}\n" for i, text in enumerate(rows))
        )
        return path

    return write


@pytest.fixture
def table(tmp_path):
    def write(labels, header="id,site"):
        path = tmp_path / "sites.csv"
        path.write_text("\n".join([header, *(f"w{i},{name}" for i, name in enumerate(labels))]))
        return path

    return write


def test_with_no_file_it_simulates_and_says_so():
    assert all(text in run() for text in ("simulated", "Watson κ", "Bingham λ1", "lake vs stream"))
    assert json.loads(run("--json"))["simulated"]


def test_json_holds_the_library_s_numbers(tps, table):
    record = json.loads(run(tps(X), "--groups", table("abc" * 8), "--json"))
    assert_allclose(record["mean_shape"], shapes.procrustes_mean(X))
    assert_allclose(record["groups"]["b"]["watson"]["kappa"], shapes.fit_watson(X[1::3]).kappa)
    assert_allclose(record["model_check"]["pvalue"], shapes.watson_test(X).pvalue)
    tests = [pair["hotelling"] for pair in record["comparisons"]]
    assert_allclose(tests[1]["statistic"], shapes.hotelling_test(X[::3], X[2::3]).statistic)
    least = min(tests, key=lambda test: test["pvalue"])
    assert least["adjusted_pvalue"] == min(1, 3 * least["pvalue"])
    assert record["anova"]["df"] == [12, 126]


def test_permutations_are_repeatable(tps, table):
    arguments = tps(X), "--groups", table("ab" * 12), "--permutations", 99
    assert "from 99 permutations" in run(*arguments)
    assert run(*arguments, "--json") == run(*arguments, "--json")


def test_too_few_for_bingham_still_reports_watson(tps):
    output = run(tps(X[:3]))
    assert "Watson κ" in output
    assert "needs 4 specimens for 5 landmarks, and the sample has 3" in output


def test_nothing_is_left_out_silently(tps, table):
    x = X.copy()
    x[5, 2], x[9] = -1, x[9] * [1, -1]
    arguments = tps(x), "--groups", table(["NA", *"ab" * 12])
    output, record = run(*arguments), json.loads(run(*arguments, "--json"))
    assert "23 specimens" in output
    assert all(text in output for text in ("missing landmarks: 1 more (w5)", "1 (w0)", "1 (w9)"))
    assert (record["left_out_for_missing_landmarks"], record["ungrouped"]) == (["w5"], ["w0"])


@pytest.mark.parametrize(
    "x", [sample(9, 4, 3), X[:1], X[:, :3], X[[0, 0]]], ids=["space", "one", "triangles", "same"]
)
def test_samples_with_fewer_results_are_still_reported_and_drawn(x, tps, tmp_path):
    assert json.loads(run(tps(x), "--json"))["unavailable"]
    assert "Mean shape" in run(tps(x), "--plot", tmp_path / "out.png")
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_labels_stay_text(tps, table, tmp_path):
    output = run(tps(X), "--groups", table(ODD * 8), "--plot", tmp_path / "out.svg")
    assert all(text in output for text in ("[/b]", r"$\frac$", r"_red\x1b[31m"))
    picture = plot_shapes(
        shapes.analyse(shapes.read_landmarks(tps(X)).join(table(ODD * 8)), "site")
    )
    assert [text.get_text()[:4] for text in picture.legends[0].texts] == [n[:4] for n in ODD]
    drawn = np.vstack([points.get_offsets() for points in picture.axes[0].collections[:3]])
    assert_allclose((drawn**2).sum(), 24)


def test_bad_usage_names_the_cause(tps, table, tmp_path):
    gaps = X.copy()
    gaps[:, 1] = -1
    for arguments, message in [
        (lambda: [tmp_path / "none.tps"], "cannot read"),
        (lambda: [tps(X[:, :2])], "wings.tps has 2 landmarks"),
        (lambda: [tps(X * (np.arange(24) != 7)[:, None, None])], "specimen 'w7' has no shape"),
        (lambda: [tps(gaps)], "lacks landmarks 2, and no specimen is complete"),
        (lambda: [tps(X), "--by", "sex"], "no label 'sex'"),
        (lambda: [tps(X), "--by", "id"], "too many to be groups"),
        (lambda: [tps(X), "--groups", table(["a,b"] * 24, "id,p,q")], "with --by"),
        (lambda: [tps(X), "--groups", table("ab")], "no row for specimen 'w2'"),
        (lambda: [tps(X), "--permutations", -1], "permutations must"),
        (lambda: [tps(X), "--plot", tmp_path / "out.docx"], "must end in the suffix"),
    ]:
        assert message in run(*arguments(), status=2)


def test_real_files():
    assert "only 278 of the specimens have a scale" in run(
        shared("data/files/bee_wings_partial_scale.TPS")
    )
    assert "22.29" in run(shared("data/gorilla_skulls.csv"), "--by", "group")
