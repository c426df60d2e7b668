"""What all the commands do about repeated options, output files and failures."""

import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from symgeo import SymgeoError
from symgeo.cli import app, constant
from symgeo.formula import runtime_source
from symgeo.plots import canvas
from tests.sample_files import SAMPLES


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, result.output


@pytest.mark.parametrize(
    "line",
    [
        "shapes --by habitat --by habitat",
        "regress a.csv --from 1,2 --to 3,4 --from=5,6",
        "derive sphere --order 4 --order 6",
        "verify sphere 3 --claim eps**2 --claim 2*eps**2",
        "simulate sphere 3 --eps 0.1 --eps 0.2",
        "constant bingham 0 -1 --digits 5 --digits 6",
    ],
)
def test_an_option_given_twice_is_refused(line):
    status, output = run(*line.split())
    assert status == 2
    assert "is given 2 times" in output


def test_the_options_for_reading_reach_the_readers(tmp_path):
    table = tmp_path / "sites.csv"
    table.write_bytes(
        "".join(["id;вид\n", *(f"образец {i};ёж\n" for i in "1234")]).encode("cp1251")
    )
    cyrillic = SAMPLES / "cyrillic_cp1251.csv"
    assert "ёж" in run("shapes", cyrillic, "--groups", table, "--encoding", "cp1251")[1]
    assert "not the name of an encoding" in run("regress", cyrillic, "--encoding", "cp0")[1]
    assert "of 4 landmarks" in run("shapes", SAMPLES / "x_then_y_upright.txt", "--order", "xxyy")[1]
    curves = SAMPLES / "two_landmarks_and_curve.tps"
    assert "of 5 landmarks" in run("shapes", curves, "--curves")[1]
    assert "need a FILE" in run("shapes", "--curves")[1]


def test_the_report_says_that_curves_are_left_out(tmp_path):
    text = (SAMPLES / "two_landmarks_and_curve.tps").read_text().replace("LM=2", "LM=3\n0 500")
    (path := tmp_path / "wings.tps").write_text(text)
    for options in [], ["--json"]:
        assert "12 points on curves are left out" in run("shapes", path, *options)[1]


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_no_picture_overwrites_an_input(link, tmp_path):
    content = (SAMPLES / "dec_inc.csv").read_bytes()
    (path := tmp_path / "data.svg").write_bytes(content)
    output = tmp_path / "." / "data.svg"
    if link:
        link(path, output := tmp_path / "other.png")
    for arguments in ["regress", path], ["shapes", path], ["shapes", "--groups", path]:
        status, message = run(*arguments, "--plot", output)
        assert (status, path.read_bytes()) == (2, content)
        assert "would overwrite the input" in message


def test_a_failed_write_leaves_the_old_picture(tmp_path):
    resource = pytest.importorskip("resource")
    (path := tmp_path / "old.svg").write_text("old")
    path.chmod(0o640)
    (link := tmp_path / "link.svg").symlink_to(path)
    picture, limits = canvas.figure(1, 1), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(SymgeoError, match="cannot write"):
            canvas.save(picture, link)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (path.read_text(), sorted(tmp_path.iterdir())) == ("old", [link, path])
    canvas.save(picture, link)
    assert "<svg" in path.read_text()
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o640)
    with pytest.raises(SymgeoError, match="must end in the suffix of a format"):
        canvas.save(picture, tmp_path / "a.txt")


def test_labels_stay_text_in_pgf(tmp_path, monkeypatch):
    picture = canvas.figure(1, 1)
    label = picture.suptitle(r"a_1 \relax $", parse_math=False)
    monkeypatch.setattr(picture, "savefig", lambda *_, **__: None)  # It would need XeLaTeX.
    canvas.save(picture, tmp_path / "a.pgf")
    assert label.get_text() == r"a\symbol{95}1 \symbol{92}relax \symbol{36}"


def test_shared_routines_are_printed_once():
    status, code = run("derive", "stiefel", "--format", "c")
    assert (status, code.count(max(runtime_source("wide.c").splitlines(), key=len))) == (0, 1)


def test_any_failure_is_a_message_and_status_2(monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(constant, "_compute", fail)
    assert run("constant", "bingham", 0, 1) == (2, "Error: MemoryError\n")


@pytest.mark.parametrize("arguments", [["--help"], ["constant"]], ids=["rich", "typer"])
def test_output_that_cannot_be_written_is_no_refutation(arguments):
    def outcome(stdout):
        command = [sys.executable, "-m", "symgeo", *arguments]
        done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
        return done.returncode, done.stderr

    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        assert outcome(pipe) == (2, "")
    if os.path.exists("/dev/full"):
        with open("/dev/full", "w") as full:
            assert outcome(full) == (2, "Error: [Errno 28] No space left on device\n")
