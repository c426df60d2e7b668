"""Simulated risks, against integrals at the same noise level."""

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy import integrate, special
from typer.testing import CliRunner

import symgeo as sg
from symgeo.cli import app
from symgeo.plots.risk import plot_risk
from tests.manifolds.charts import chart

S1, S2 = sg.Sphere(2), sg.Sphere(3)


def circle_risk(eps):
    """The mean squared angle under the projected normal law."""

    def weighted(t):
        c = np.cos(t) / eps
        tail = c * special.ndtr(c) * np.exp(-((np.sin(t) / eps) ** 2) / 2) / np.sqrt(2 * np.pi)
        return 2 * t**2 * (np.exp(-0.5 / eps**2) / (2 * np.pi) + tail)

    return integrate.quad(weighted, 0, np.pi, points=[eps])[0]


def test_standard_errors_are_honest():
    levels = np.array([0.05, 0.4, 3.0])
    exact = list(map(circle_risk, levels))
    runs = [sg.simulate_risk(S1, levels, samples=4000, rng=seed) for seed in range(60)]
    scores = np.array([(run.value - exact) / run.standard_error for run in runs])
    assert (abs(scores.mean(axis=0)) < 0.5).all()
    assert (abs(scores.std(axis=0) - 1) < 0.3).all()
    # Plain sampling would have the standard error √2·ε²/√n.
    assert runs[0].standard_error[0] < 2**0.5 * 0.05**2 / 4000**0.5 / 50


@pytest.mark.parametrize("name", ["prior", "map", "chart"])
def test_simulation_sees_the_fourth_order(name):
    what, prior = {
        "prior": (S2, sg.Prior((2 + S2.variables[0]) ** 3)),
        "map": (sg.Map(S2, sg.Euclidean(1), S2.variables[2]), sg.LinearPrior([1, 0, 1], 0.5)),
        "chart": (chart("ellipse"), None),
    }[name]
    found, risk = (
        sg.simulate_risk(what, 0.02, prior, samples=60_000, rng=0),
        sg.bayes_risk(what, prior),
    )
    assert abs(found.value - risk(0.02)) < 3 * found.standard_error < 0.3 * 0.02**4


def test_a_seed_gives_one_result_on_any_workers():
    def run(n_jobs, progress=None):
        prior = sg.LinearPrior([0, 0, 1], 0.5)
        return sg.simulate_risk(
            S2, 0.3, prior, samples=30_000, rng=1, n_jobs=n_jobs, progress=progress
        )

    steps = []
    alone = run(1, lambda *step: steps.append(step))
    assert steps == sorted(steps)
    assert len(steps) > 2
    assert steps[-1] == (30_000, 30_000)
    assert run(2) == alone
    options = {"processes": False, "dashboard_address": None, "host": "tcp://127.0.0.1"}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster),
        joblib.parallel_config("dask"),
    ):
        assert run(-1) == alone


def test_plot_shows_the_simulation_and_each_truncation():
    found = sg.simulate_risk(S2, [0.3, 0.1], samples=1000, rng=0)
    left, right = plot_risk(found, sg.bayes_risk(S2, order=6)).axes
    assert [t.get_text() for t in left.get_legend().texts] == [
        "to ε²",
        "to ε⁴",
        "to ε⁶",
        "simulation",
    ]
    assert right.lines[0].get_ydata()[1] == pytest.approx(abs(2 * 0.3**2 / found.value[0] - 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eps": 0}, "eps must"),
        ({"eps": [0.1, np.nan]}, "eps must.*index 1"),
        ({"eps": 1e-12}, "rounding"),
        ({"samples": 10}, "samples must"),
        ({"samples": 1e30}, "samples must"),
        ({"n_jobs": 0}, "n_jobs must"),
        ({"what": sg.O(2), "eps": 2}, "another component"),
    ],
    ids=str,
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(sg.SymgeoError, match=message):
        sg.simulate_risk(**{"what": S2, "eps": 0.1, **options})


def test_command_prints_a_table_and_draws(tmp_path):
    words = ["simulate", "sphere", "2", "--eps", "0.4,3", "--plot", str(tmp_path / "risk.png")]
    result = CliRunner().invoke(app, words)
    printed = [float(line.split()[1]) for line in result.output.splitlines() if "%" in line]
    assert printed == pytest.approx([circle_risk(0.4), circle_risk(3)], rel=0.02)
    assert (tmp_path / "risk.png").stat().st_size
    assert CliRunner().invoke(app, ["simulate", "sphere"]).exit_code == 2
