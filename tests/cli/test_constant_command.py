"""``symgeo constant``, as a user types it."""

import json
import shlex

import mpmath
import pytest
from typer.testing import CliRunner

from symgeo.cli import app
from symgeo.cli.constant import FAMILIES

MP = mpmath.MPContext()
MP.dps = 130
PI, TENTH = MP.pi, MP.mpf("0.1")

CONSTANTS = {
    "bingham 0 -100": 2 * PI * MP.exp(-50) * MP.besseli(0, 50),
    "complex-bingham -1/10,0": 2 * PI**2 * -MP.expm1(-TENTH) / TENTH,
    "watson 3 -1e8": 2 * PI**1.5 / 10**4,
    "complex_watson 2 -.1": 2 * PI**2 * -MP.expm1(-TENTH) / TENTH,
    "von-mises-fisher 3 1e20": 2 * PI * MP.exp(10**20) / 10**20,
    "fisher-bingham 0 0 0 --linear -3,0,4": 4 * PI * MP.sinh(5) / 5,
    "matrix-fisher 0 -0.1 0": MP.sinh(TENTH) / TENTH,
    "hyp1f1 1/2 3/2 −4": MP.sqrt(PI) * MP.erf(2) / 4,
}


def run(line):
    return CliRunner().invoke(app, shlex.split(f"constant {line}"), catch_exceptions=False)


@pytest.mark.parametrize("line", CONSTANTS)
def test_every_printed_digit_is_right(line):
    truth = [MP.nstr(x, 100, strip_zeros=False) for x in (MP.log(CONSTANTS[line]), CONSTANTS[line])]
    assert run(f"{line} --digits 100").output == "log c = {}\nc = {}\n".format(*truth)


def test_moments_as_text_and_json():
    assert "moment 1 = 0.9900\n" in run("vmf 3 100 --moments --digits 4").output
    printed = json.loads(run("complex-bingham 0 -1000 --moments --format json --digits 3").output)
    assert printed["moments"] == ["0.999", "0.00100"]
    assert json.loads(run("complex-bingham 0 -1000 --moments --json --digits 3").output) == printed


def test_the_families_are_listed():
    assert [line.split()[0] for line in run("").output.splitlines()] == list(FAMILIES)
    assert json.loads(run("--json").output) == FAMILIES


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gauss 1", "not one of the families"),
        ("bingham", "usage"),
        ("watson 3", "DIM CONCENTRATION"),
        ("fisher-bingham 1 2", "--linear"),
        ("bingham 1 2 --linear 1,2", "usage"),
        ("bingham 1 nan", "eigenvalues"),
        ("bingham 1 2 --digit 3", "no option --digit"),
        ("bingham 1 2 --json --format text", "contradicts"),
        ("watson 2.5 1", "whole number"),
        ("vmf 3 1e300 --digits 5000", "limit"),
    ],
)
def test_bad_usage(line, message):
    result = run(line)
    assert result.exit_code == 2
    assert message in result.output
