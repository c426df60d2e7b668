"""The manual's commands run, and its links lead somewhere. Its Python runs as doctests."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import symgeo as sg
from symgeo.cli import app

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("**/*.md"))]
}
COMMANDS = [
    command
    for text in PAGES.values()
    for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    for command in re.findall(r"(?:^|&& )symgeo (.*)", block, re.MULTILINE)
]


def run(command):
    return CliRunner().invoke(app, shlex.split(command, comments=True))


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Work in a folder that holds a file of each name that the manual uses."""
    monkeypatch.chdir(tmp_path)
    fish, sphere = sg.shapes.simulated_sample(), sg.Sphere(3)
    specimens = list(zip(fish.ids, fish.label("habitat"), fish.coordinates, strict=True))
    x = sphere.random_point(20, rng=0)
    y = sphere.project(x[:, [1, 2, 0]] + sphere.random_noise(20, rng=1) / 50)
    places = np.column_stack([*sg.regression.to_latlon(x), *sg.regression.to_latlon(y)])
    tables = {
        "mice.csv": [["specimen", "group", "x", "y"]]
        + [[name, group, *point] for name, group, points in specimens for point in points],
        "wings.csv": [["id", "sex"], *(specimen[:2] for specimen in specimens)],
        "wings.tps": [
            row for name, _, points in specimens for row in [["LM=7"], *points, [f"ID={name}"]]
        ],
        "crossings.csv": [["lat_old", "lon_old", "lat_new", "lon_new"], *places],
        "stars.csv": [["x1", "y1", "z1", "x2", "y2", "z2"], *np.hstack([x, y])],
        "points.txt": np.column_stack([np.arange(20), x, y, np.ones(20)]),
    }
    for name, rows in tables.items():
        gap = "," if name.endswith("csv") else " "
        Path(name).write_text("".join(gap.join(map(str, row)) + "\n" for row in rows))


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.usefixtures("files")
def test_each_command_runs(command):
    """The manual's one claim is the false one from the paper."""
    result = run(command)
    assert result.exit_code == ("--claim" in command), result.output


def test_the_readme_shows_real_output():
    shown = PAGES["README.md"].split("```text\n")[1].split("```")[0]
    assert set(shown.splitlines()) <= set(run("derive stiefel").output.splitlines())


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve_and_python_is_a_doctest(page):
    assert "```python" not in PAGES[page]
    for target in re.findall(r"\]\(([\w./-]+\.(?:md|png))[)#]", PAGES[page]):
        assert ((ROOT / page).parent / target).exists()


def test_the_files_that_the_architecture_names_exist():
    known = [path.as_posix() for path in ROOT.glob("[!.]*/**/*.*")]
    for name in re.findall(r"`([\w/]+\.(?:py|pyi|json))`", PAGES["docs/architecture.md"]):
        assert any(path.endswith(f"/{name}") for path in known), name


def test_each_cited_work_is_among_the_references():
    listed = re.findall(r"^- (.*?)\((\d{4})\)", PAGES["docs/references.md"], re.MULTILINE)
    sources = [path.read_text(encoding="utf-8") for path in (ROOT / "symgeo").rglob("*.py")]
    for text in [*PAGES.values(), *sources]:
        for author, year in re.findall(r"([A-Z]\w+)(?:'s)?,?\s+\(?((?:19|20)\d\d)[),;]", text):
            assert any(author in names and year == when for names, when in listed), (author, year)
