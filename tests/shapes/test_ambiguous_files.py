"""Landmark files that invite a wrong reading: each is read rightly, or refused with the cause."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from symgeo import SymgeoError, shapes
from tests.sample_files import SAMPLES
from tests.shapes.samples import moved

FIVE = np.array([
    [99.18, 98.59, 3], [301.06, 98.14, 9], [348.09, 197.11, 4], [197.92, 300.64, 20],
    [123.48, 150.4, 7],
])  # fmt: skip
RNG = np.random.default_rng(0)
UPRIGHT = (FIVE[:, :2] + RNG.normal(0, 2, (6, 5, 2))).round(2)
DIGITISED = (100 * moved(UPRIGHT / 100, RNG) + 2000).round(2)
NAMES = [f"{axis}{j}" for j in range(1, 6) for axis in "xy"]


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def flat(x, order="xyxy"):
    return (x if order == "xyxy" else x.mT).reshape(len(x), -1).tolist()


@pytest.fixture
def read(tmp_path):
    def read(content, name="wings.txt", **options):
        (path := tmp_path / name).write_text(content, encoding="utf-8")
        return shapes.read_landmarks(path, **options)

    return read


@pytest.mark.parametrize("name", ["slicer5.fcsv", "one_specimen.nts"])
def test_a_file_of_one_specimen(name):
    data = shapes.read_landmarks(SAMPLES / name)
    assert_array_equal(data.coordinates, [FIVE])
    assert data.ids == [name.split(".")[0]]


@pytest.mark.parametrize(
    "text",
    [
        "1 5L 3 0 dim=3\na b c d e\n" + lines(FIVE, " "),
        '" no dimension\n1 5 3 1 9999\n' + lines(FIVE, " "),
        "1 5B 3 0\n" + lines([["p", *row] for row in FIVE], " "),
        "id,x,y,z\n" + lines([[i, *row] for i, row in enumerate(FIVE)]),
        '"","x","y","z"\n' + lines([[f'"p{i}"', *row] for i, row in enumerate(FIVE)]),
    ],
)
def test_rows_of_one_landmark_are_not_specimens(text, read):
    assert_array_equal(read(text).coordinates, [FIVE])


@pytest.mark.parametrize(
    ("version", "frame", "sign"),
    [("4.6", "0", -1), ("4.11", "RAS", -1), ("4.11", "1", 1), ("4.13", "LPS", 1)],
)
def test_slicer_s_frames_become_one(version, frame, sign, read):
    header = (
        f"# Markups fiducial file version = {version}\n# CoordinateSystem = {frame}\n"
        "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
    )
    rows = [["node", *p, '0,0,0,1,1,1,0,"tip, left",,'] for p in FIVE * [sign, sign, 1]]
    data = read(header + lines(rows))
    assert_array_equal(data.coordinates, [FIVE])
    assert bool(data.notes) == (sign < 0)


def test_slicer_3_and_points_that_were_not_placed(read):
    old = "# Fiducial List file a.fcsv\n# numPoints = 5\n# columns = label,x,y,z,sel,vis\n"
    rows = lines([["F", *point, 1, 1] for point in FIVE * [-1, -1, 1]])
    assert_array_equal(read(old + rows).coordinates, [FIVE])
    text = (SAMPLES / "slicer5.fcsv").read_text()
    skipped = read(text.replace("F-2,,,2", "F-2,,,3").replace("F-4,,,2", "F-4,,,0"))
    assert np.isnan(skipped.coordinates[0, :, 0]).tolist() == [False, True, False, True, False]
    for damaged, message in [
        (text.replace("LPS", "IJK"), "'IJK' is not LPS or RAS"),
        (text + text, "line 9: a second list"),
        (text[: text.index("7.0,") + 1], "line 8: the row has 4 of 14 cells"),
    ]:
        with pytest.raises(SymgeoError, match=message):
            read(damaged)


def test_labels_in_another_encoding():
    data = shapes.read_landmarks(SAMPLES / "cyrillic_cp1251.csv", encoding="cp1251")
    assert (data.ids, list(data.labels)) == ([f"образец {i}" for i in (1, 2, 3, 4)], ["место"])


@pytest.mark.parametrize(
    ("name", "ids"), [("x_then_y_upright.txt", "12345"), ("index_then_x_then_y.txt", "12367")]
)
def test_an_order_that_nothing_shows_is_asked_for(name, ids):
    with pytest.raises(SymgeoError, match="--order xyxy or xxyy"):
        shapes.read_landmarks(SAMPLES / name, dimension=2)
    data = shapes.read_landmarks(SAMPLES / name, dimension=2, order="xxyy")
    assert (data.coordinates.shape, data.ids) == ((5, 4, 2), list(ids))
    assert data.coordinates[[0, -1], [0, -1]].tolist() == [[100.5, 99.5], [203.1, 306.0]]


@pytest.mark.parametrize("order", ["xyxy", "xxyy"])
@pytest.mark.parametrize("header", ["", "V{}", "coords.{}", "{}"])
def test_unnamed_coordinates_are_never_read_in_the_wrong_order(order, header, read):
    head = lines([map(header.format, range(1, 11))]) if header else ""
    assert_array_equal(read(head + lines(flat(DIGITISED, order))).coordinates, DIGITISED)
    # Far from the diagonal, the wrong reading makes large specimens that seem to match closely.
    for x, own in (UPRIGHT, order), (UPRIGHT + np.array([9000, 0]), "xxyy"):
        with pytest.raises(SymgeoError, match="does not show"):
            read(head + lines(flat(x, own)), dimension=2)
        assert_array_equal(read(head + lines(flat(x, own)), order=own).coordinates, x)


def test_the_dimension_suffices_where_the_numbers_favour_the_usual_order(read):
    shifted = (UPRIGHT + np.random.default_rng(1).normal(0, 12, (6, 1, 2))).round(2)
    for x in shifted, DIGITISED[:2], UPRIGHT[:1] + np.array([9000, 0]):
        assert_array_equal(read(lines(flat(x)), dimension=2).coordinates, x)


def test_an_option_outranks_the_header_with_a_note(read):
    data = read(lines([NAMES, *flat(UPRIGHT, "xxyy")]), order="xxyy")
    assert_array_equal(data.coordinates, UPRIGHT)
    assert "against their names" in data.notes[0]
    data = read("1 1 12 0 DIM=2\n" + lines(flat(FIVE[None, :4]), " "), dimension=3)
    assert_array_equal(data.coordinates, [FIVE[:4]])
    assert "against DIM=2" in data.notes[0]


def test_the_order_is_used_or_refused_but_never_ignored(read):
    rows = lines(flat(UPRIGHT, "xxyy"), " ")
    for head in "1 6 10 0 DIM=2\n", " ".join(f"RawCoord{j}" for j in range(1, 11)) + "\n":
        assert_array_equal(read(head + rows, order="xxyy").coordinates, UPRIGHT)
    for text in "LM=3\n0 0\n1 0\n0 1\n", "x,y\n0,0\n1,0\n0,1\n":
        with pytest.raises(SymgeoError, match="xxyy"):
            read(text, order="xxyy")
    with pytest.raises(SymgeoError, match="order must be"):
        read(rows, order="yx")


@pytest.mark.parametrize(
    "lead",
    [
        [[i] for i in (17, 3, 250, 4, 9, 11)],
        [[i, i % 2] for i in (2, 3, 5, 8, 9, 11)],
        [[i, "lake"] for i in (17, 3, 250, 4, 9, 11)],
    ],
    ids=["ids", "codes", "words"],
)
def test_numeric_ids_are_not_coordinates(lead, read):
    data = read(lines([a + b for a, b in zip(lead, flat(DIGITISED), strict=True)]))
    assert_array_equal(data.coordinates, DIGITISED)
    assert data.ids == [str(row[0]) for row in lead]


def test_whole_coordinates_are_not_ids(read):
    x = DIGITISED.copy()
    x[:, 0] = x[:, 0].round()
    assert_array_equal(read(lines(flat(x))).coordinates, x)
    pixels = x.astype(int)
    assert_array_equal(read(lines([range(10), *flat(pixels)])).coordinates, pixels)
    with pytest.raises(SymgeoError, match="11 numbers of a specimen do not make"):
        read(lines([[*row, 500] for row in flat(pixels)]), dimension=2)
    with pytest.raises(SymgeoError, match="words stand between the numbers"):
        read(lines([[*row, "a", 1, 0] for row in flat(x)]))


ROW_NAMES = {
    "write.csv": ('"",', '"{1}",'),
    "write.table": ("", '"{1}",'),
    "read and written again": ('"","X",', '"{1}",{1},'),
    "twice more": ("X.1,X,", "{1},{1},"),
    "pandas": (",", "{0},"),
    "reset_index": ("index,", "{1},"),
    "pandas again": (",Unnamed: 0,", "{0},{0},"),
}


def with_row_names(form, header, rows):
    above, beside = ROW_NAMES[form]
    body = (beside.format(i, i + 1) + lines([row]) for i, row in enumerate(rows))
    return above + lines([header]) + "".join(body)


@pytest.mark.parametrize("form", ROW_NAMES)
@pytest.mark.parametrize("key", ["id", "fish"])
def test_row_numbers_change_nothing(form, key, read, tmp_path):
    ids, sites = list("642531"), ["lake", "lake", "stream", "lake", "stream", "stream"]
    wide = [[i, *row] for i, row in zip(ids, flat(UPRIGHT), strict=True)]
    long = [[i, *point] for i, points in zip(ids, UPRIGHT, strict=True) for point in points]
    for header, rows in ([key, *NAMES], wide), ([key, *"xy"], long):
        data = read(with_row_names(form, header, rows))
        assert_array_equal(data.coordinates, UPRIGHT)
        assert data.ids == ids
    path = tmp_path / "sites.csv"
    path.write_text(with_row_names(form, [key, "site"], zip(ids, sites, strict=True)))
    labels = data.join(path).labels
    assert (list(labels), list(labels["site"])) == (["site"], sites)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('"","site"\n"w1","b"\n"w0","a"\n"w2","b"', "site"),
        ('"site"\n"w1" "b"\n"w0" "a"\n"w2" "b"', "site"),
        ("site\tsex\nw1\tb\tf\nw0\ta\tm\nw2\tb\tm", "site"),
        (",id,site\n0,w1,b\n1,w0,a\n2,w2,b", "site"),
        (",0\nw1,b\nw0,a\nw2,b", "0"),
        ("X,site\nw1,b\nw0,a\nw2,b", "site"),
    ],
)
def test_row_names_serve_as_the_ids_of_groups(text, name, tmp_path):
    (path := tmp_path / "sites.csv").write_text(text)
    data = shapes.Landmarks(UPRIGHT[:3], ["w0", "w1", "w2"]).join(path)
    assert list(data.label(name)) == ["a", "b", "b"]


def test_curves_are_taken_or_said_to_be_left_out():
    path = SAMPLES / "two_landmarks_and_curve.tps"
    data = shapes.read_landmarks(path, curves=True)
    assert (data.coordinates.shape, data.notes) == ((4, 5, 2), ())
    assert_array_equal(data.coordinates[0], FIVE[:, :2])
    assert "12 points on curves are left out" in repr(shapes.read_landmarks(path)[1:])
    with pytest.raises(SymgeoError, match=r"has 2 landmarks.*--curves"):
        shapes.procrustes_mean(shapes.read_landmarks(path))


def test_tps_records_that_lack_landmarks_or_curves(read):
    marks, curve = "LM=2\n1 2\n3 4\n", "CURVES=1\nPOINTS=2\n5 6\n7 8\n"
    text = "LM=0\nID=lost\n" + marks + curve + "SCALE=2\nLM=0\n" + curve + marks
    assert read(text).complete.tolist() == [False, True, False, True]
    x = np.nan_to_num(read(text, curves=True).coordinates[..., 0])
    assert x.tolist() == [[0, 0, 0, 0], [2, 6, 10, 14], [0, 0, 5, 7], [1, 3, 0, 0]]
    with pytest.raises(SymgeoError, match=r"line 19: the curves of specimen 5 have \[1\] points"):
        read(text + marks + "POINTS=1\n0 0\n", curves=True)
    with pytest.raises(SymgeoError, match="line 9: '7x' is not a number"):
        read(text.replace("7", "7x"), curves=True)
    data = read(marks + "RADIIXY=2\n10 10\n1.5 2.5\nID=a\n")
    assert (data.ids, data.notes) == (["a"], ("the outlines under RADIIXY= are left out",))


def test_columns_of_other_coordinates_are_mentioned(read):
    data = read(lines([[*NAMES[:8], "x_curve_a", "y_curve_a"], *flat(UPRIGHT)]))
    assert data.coordinates.shape == (6, 5, 2)
    data = read(lines([["a_x,a_y,b_x,b_y,c_x,c_y,d_x,d_y,x_curve,y_curve"], *flat(UPRIGHT)]))
    assert data.notes == ("2 columns, from 'x_curve', are not landmarks",)


@pytest.mark.parametrize("code", [-999, 9999, -9999])
def test_codes_for_a_missing_landmark(code, read):
    x = UPRIGHT[:1].copy()
    x[0, 1], x[0, 2, 0] = code, code
    expected = np.where(np.arange(5)[:, None] == 1, np.nan, x)
    for text in (
        "x y\n" + lines(x[0], " "),
        "1 1 10 0 DIM=2\n" + lines(x[0], " "),
        lines([NAMES, *flat(x)]),
    ):
        assert_array_equal(read(text, "a.nts" if "DIM" in text else "a").coordinates, expected)
    assert_array_equal(read(f"LM=5\n{lines(x[0], ' ')}SCALE=2").coordinates, 2 * expected)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("slicer.mrk.json", "is in JSON"),
        ("morphologika.txt", "Morphologika's format, which is not read"),
        ("stereomorph.txt", "StereoMorph's format, which is not read"),
        ("two_header_rows.csv", "line 2, column 'Xtip': 'X1' is not a number"),
        ("one_specimen_xy.txt", "name them x and y"),
        ("merged_header.tsv", "line 1: a header of merged cells"),
        ("fixed_width.nts", "line 2: the numbers in .* run together"),
    ],
)
def test_formats_that_are_not_read_are_refused_whatever_is_given(name, message):
    for options in {}, {"dimension": 2}, {"dimension": 3, "order": "xyxy"}:
        with pytest.raises(SymgeoError, match=message):
            shapes.read_landmarks(SAMPLES / name, **options)


def test_masked_entries_are_missing():
    hidden = np.ma.masked_equal(UPRIGHT[:3], UPRIGHT[1, 2, 0])
    sexes = np.ma.array(["f", "m", "m"], mask=[0, 0, 1])
    for coordinates in hidden, list(hidden):
        data = shapes.Landmarks(coordinates, list("abc"), {"sex": sexes})
        assert data.complete.tolist() == [True, False, True]
    assert data.group_names("sex") == ["f", "m", ""]
    with pytest.raises(SymgeoError, match="masked"):
        data[sexes == "m"]
