"""``symgeo regress``, on files as people write them."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from symgeo.cli import app
from tests.regression.samples import TRUTH, directions, geodesic_fit

X, Y = directions(12, 0.05)
W = 1 + np.arange(12) % 3
VECTORS = np.hstack([X, Y])
PLACES = np.degrees(
    [f for v in (X, Y) for f in (np.arcsin(v[:, 2]), np.arctan2(v[:, 1], v[:, 0]))]
).T
BEST = Rotation.align_vectors(Y, X)[0]


def text(header, rows, separator=","):
    return "\n".join([header, *(separator.join(map(str, row)) for row in rows)]).strip()


@pytest.fixture
def run(tmp_path):
    def invoke(content, *options):
        (path := tmp_path / "pairs.csv").write_text(content, encoding="utf-8")
        return CliRunner().invoke(app, ["regress", str(path), *options])

    return invoke


COMPASS = [
    [f"{abs(v)}° {points[int(v < 0)]}" for v, points in zip(row, ["NS", "EW"] * 2, strict=True)]
    for row in PLACES
]
SAME = {
    "vectors": [text("x1,y1,z1,x2,y2,z2", VECTORS)],
    "numbered": [text("y1,y2,y3,x1,x2,x3", np.hstack([Y, X]))],
    "interleaved": [text("x_old,x_new,y_old,y_new,z_old,z_new", VECTORS[:, [0, 3, 1, 4, 2, 5]])],
    "target first": [text("to x,to y,to z,from x,from y,from z", np.hstack([Y, X]))],
    "repeated names": [text("x,y,z,x,y,z", VECTORS)],
    "other names": [text("id,a,b,c,d,e,f", np.c_[W, VECTORS])],
    "uvw": [text("x,y,z,u,v,w", VECTORS)],
    "bare": [text("", VECTORS, " ")],
    "counted": [text("", np.c_[1:13, VECTORS], "\t")],
    "places": [text("depth,Lat A,Lon A,Lat B,Lon B", np.c_[W, PLACES])],
    "plates": [text("plate_lat,plate_lon,rotated_lat,rotated_lon", PLACES)],
    "longitude first": [text("lon1,lat1,lon2,lat2", PLACES[:, [1, 0, 3, 2]])],
    "stars": [text("ra1,dec1,ra2,dec2", PLACES[:, [1, 0, 3, 2]])],
    "bare places": [text("", PLACES[:, [1, 0, 3, 2]])],
    "decimal commas": [text("lat1;lon1;lat2;lon2", PLACES, ";").replace(".", ",")],
    "compass": [text("lat1,lon1,lat2,lon2", COMPASS)],
    "radians": [text("lat1 (rad),lon1 (rad),lat2 (rad),lon2 (rad)", np.radians(PLACES))],
    "told": [text("", np.radians(PLACES)), "--unit", "radians", "--coordinates", "latlon"],
    "chosen": [text("a,b,c,d,e,f,g", np.c_[W, Y, X]), "--from", "e,f,g", "--to", "2,3,4"],
}


@pytest.mark.parametrize("case", SAME)
def test_every_layout_gives_the_same_rotation(run, case):
    result = run(*SAME[case], "--json")
    assert_allclose(json.loads(result.output)["matrix"], BEST.as_matrix(), atol=1e-12)


def test_the_report(run):
    lines = run(SAME["vectors"][0], "--level", "0.9").output.splitlines()
    numbers = [[float(word) for word in line.split()[-3:]] for line in lines[3:7]]
    assert_allclose(numbers, [*BEST.as_matrix(), BEST.as_rotvec() / BEST.magnitude()], atol=1e-9)
    assert f"{np.degrees(BEST.magnitude()):.6f}°" in lines[7]
    assert lines[10].startswith("90% confidence region")
    region = json.loads(run(SAME["vectors"][0], "--level", "0.9", "--json").output)["region"]
    printed = [float(line.split("°")[0]) for line in lines[11:]]
    assert_allclose(printed, np.degrees(region["semi_axes"]), rtol=1e-3)


def test_weights_the_geodesic_loss_and_the_plot(run, tmp_path):
    content, picture = text("lat1,lon1,lat2,lon2,Weight", np.c_[PLACES, W]), tmp_path / "fit.png"
    result = run(content, "--loss", "geodesic", "--json", "--plot", str(picture))
    assert_allclose(json.loads(result.output)["matrix"], geodesic_fit(X, Y, TRUTH, W), atol=1e-9)
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_two_pairs_and_no_turn(run):
    output = run("1 0 0 1 0 0\n0 1 0 0 1 0").output
    assert "axis     any" in output
    assert "No confidence region: the table has too few pairs" in output


def test_names_stay_text(run):
    output = run(text("[red]a,\x1b[2Jb,c,d,e,f", VECTORS)).output
    assert r"([red]a, \x1b[2Jb, c)" in output


REFUSED = {
    "columns": ("5 columns of numbers", text("", VECTORS[:, :5])),
    "order": ("which columns are latitudes", text("", PLACES / 2)),
    "unit": ("small enough to be radians", text("lat1,lon1,lat2,lon2", np.radians(PLACES))),
    "three": ("3 directions", text("lat1,lon1,lat2,lon2,lat3,lon3", np.c_[PLACES, PLACES[:, :2]])),
    "latitude": ("line 3: latitude must be", "lat1,lon1,lat2,lon2\n1,2,3,4\n95,2,3,4"),
    "weight": ("line 2: weights must not be neg", text("a,b,c,d,e,f,w", np.c_[VECTORS, -W])),
    "word": ("line 3, column 'lon1'", "lat1,lon1,lat2,lon2\n10,20,30,40\n5,lost,3,4\n1,2,3,4"),
    "collinear": ("the pairs do not determine", "1 0 0 0 1 0\n2 0 0 0 2 0\n3 0 0 0 3 0"),
    "length": (
        "line 1: --from must hold vectors of unit",
        text("", 2 * VECTORS),
        "--loss",
        "geodesic",
    ),
    "half": ("go together", text("", VECTORS), "--from", "1,2,3"),
    "absent": ("no column 'w'", text("", VECTORS), "--weights", "w"),
    "level": ("level must be", text("", VECTORS), "--level", "95"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_messages_name_the_cause(run, case):
    message, *arguments = REFUSED[case]
    result = run(*arguments)
    assert result.exit_code == 2
    assert message in result.output
