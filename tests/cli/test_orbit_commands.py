"""The command line, as a user types it."""

import json
import re
import shlex
import subprocess
import sys

import mpmath
import pytest
import sympy
from typer.testing import CliRunner

from symgeo.cli import app
from symgeo.cli.families import FAMILIES
from tests.formula.exported import compiled


def run(line):
    return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


def test_derive_prints_formulas_then_the_check():
    result = run("derive stiefel")
    assert result.exit_code == 0
    assert result.output.index("-X·(Uᵀ·V + Vᵀ·U)/2") < result.output.index(
        "Stiefel(5, 2), measured"
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_is_listed_and_derives(family):
    assert family in json.loads(run("derive --format json").output)
    assert json.loads(run(f"derive {family} --format json").output)["check"]["holds"]


def test_overview_is_a_table():
    assert all(family in run("derive").output for family in ("sphere", "quaternionic-structures"))


@pytest.mark.parametrize(
    ("words", "a4"),
    [
        ("grassmannian 3 1 --field complex", "4"),
        ("Stiefel n 1", "(n - 1)*(7 - 2*n)/3"),
        ("stiefel 1000 50", "-50*(19*50**2 - 36*50000 + 33*50 + 16*10**6 - 36000 + 4)/24"),
        ("sphere 3 1/2", "8/3"),
        ("isospectral 2 0 -1", "49/18"),
        ("isospectral -1,0,2", "49/18"),
        ("isospectral 1,0 --multiplicities k,m", "k*m*(k + m + 10)/6"),
        ("ScaledStiefel 3 2,1", "19/12"),
        ("takagi 1 1", "17/6"),
        ("adjoint su2 [[I,0],[0,-I]]", "1/3"),
        ("su 3 --field complex", "4/3"),
    ],
)
def test_arguments(words, a4):
    data = json.loads(run(f"derive {words} --format json").output)
    assert data["check"]["holds"]
    assert sympy.expand(sympy.S(data["risk_coefficients"]["4"]) - sympy.S(a4)) == 0


def test_code_formats_are_whole_files(tmp_path):
    namespace = {}
    exec(run("derive stiefel --format python").output, namespace)
    assert namespace["scalar_curvature"](n=4, k=2) == 6
    assert compiled([run("derive stiefel 3 2 --format c").output], tmp_path).riemann
    assert "riemann is left out" in run("derive stiefel --format c").output
    assert r"\[ \dim = n - 1 \]" in run("derive sphere --format latex").output


@pytest.mark.parametrize("line", ["derive", "derive sphere"])
def test_both_spellings_of_json_are_the_same(line):
    options = "--json", "--format json", "--json --format json"
    assert len({run(f"{line} {option}").stdout for option in options}) == 1


def test_verify_as_json_keeps_its_status_and_its_digits():
    refuted = run('verify sphere 4 --claim "3*eps**2 + 2*eps**4" --json')
    record = json.loads(refuted.stdout)
    assert (refuted.exit_code, record["holds"], record["claimed"]) == (1, False, {"2": 3, "4": 2})
    assert record["measured"]["4"] == pytest.approx(-1, abs=record["error"]["4"])
    precise = run("verify sphere 3 --digits 25 --json")
    assert precise.exit_code == 0
    with mpmath.workdps(40):
        assert abs(3 * mpmath.mpf(json.loads(precise.stdout)["measured"]["4"]) - 2) < 1e-25
    failed = run("verify sphere --json")
    assert (failed.exit_code, failed.stdout) == (2, "")


def test_simulate_as_json():
    record = json.loads(run("simulate sphere 3 --eps 0.1 --samples 1000 --json").stdout)
    assert (record["manifold"], record["eps"], record["samples"]) == ("Sphere(3)", [0.1], 1000)
    assert record["series_value"] == pytest.approx([0.02 + 2e-4 / 3])
    assert sympy.S(record["series"]) == sympy.S("2*eps**2 + 2*eps**4/3")
    expected = pytest.approx(record["series_value"], abs=4 * record["standard_error"][0])
    assert record["value"] == expected


def test_verify_exit_codes():
    refuted = run('verify sphere 4 --claim "3*eps**2 + 2*eps**4"')
    assert refuted.exit_code == 1
    assert re.search(r"ε⁴ +2\.000000+ +-1\.000000+ .* differs", refuted.output)
    assert run('verify sphere 4 --claim "(n-1)*eps^2 - eps^4"').exit_code == 0
    assert run('verify sphere 4 --claim "eps + 3*eps^2 - eps^4"').exit_code == 1
    assert run("verify so 3").exit_code == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("derive steifel", "did you mean stiefel"),
        ("derive stiefel 2 3", "k must not exceed n"),
        ("derive stiefel 4 3 2", "takes n, k"),
        ("derive so 3 --field complex", "no choice of field"),
        ("derive stiefel --feild complex", "no option --feild"),
        ("derive stiefel --format pdf", "pdf"),
        ("derive stiefel --json --format text", "contradicts --format text"),
        ("derive sphere [1,2]", "must be a number"),
        ("verify sphere", "needs numbers"),
        ("verify sphere 4 --claim '__import__(\"os\")'", "cannot read"),
        ("verify sphere 4 --claim 9**9**9", "cannot read"),
        ("verify sphere 4 --claim 1,2", "expression"),
    ],
)
def test_bad_usage_exits_with_two(line, message):
    result = run(line)
    assert result.exit_code == 2
    assert message in result.output


def test_help_does_not_import_the_mathematics():
    command = [sys.executable, "-X", "importtime", "-m", "symgeo", "--help"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "derive" in result.stdout
    assert "sympy" not in result.stderr
    assert "numpy" not in result.stderr
