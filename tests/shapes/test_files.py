"""Reading landmark files: small ones written here, real ones, and damaged ones."""

import json
import pickle
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from symgeo import SymgeoError, shapes
from tests.shared import shared

PLANE = np.array([
    [[0.5, 0], [4, -1], [3.25, 2], [-1, 3]],
    [[1, 1], [5.5, 0], [4, 3], [0, 4.75]],
    [[-2, 0.5], [2, -1], [1.5, 2], [-3, 3]],
])  # fmt: skip
SPACE = np.concatenate([PLANE, PLANE[:, ::-1, :1] + 2], axis=2)
IDS = ["Åsa", "b-2", "c"]
SEXES = ["f", "m", "f"]


def cells(numbers, separator=","):
    return separator.join(f"{number:g}" for number in np.ravel(numbers))


def tps(x, key="LM"):
    return "".join(
        f"{key}={len(points)}\n"
        + "".join(cells(point, " ") + "\n" for point in points)
        + f"ID={i}\n"
        for i, points in zip(IDS, x, strict=True)
    )


def nts(x, labels="L"):
    rows = [cells(points, " ") for points in x]
    body = {
        "L": [" ".join(IDS), *rows],
        "B": [f"{i} {row}" for i, row in zip(IDS, rows, strict=True)],
        "E": [f"{row} {i}" for i, row in zip(IDS, rows, strict=True)],
    }[labels]
    return "\n".join(['" Three wings', f"1 3{labels} {x[0].size} 0 DIM={x.shape[2]}", *body, ""])


def long(x, landmark="landmark", shuffled=False):
    rows = [
        f"{IDS[i]},{SEXES[i]},{j + 8},{cells(x[i, j])}"
        for j, i in (
            [(j, i) for j in (2, 0, 3, 1) for i in range(3)]
            if shuffled
            else [(j, i) for i in range(3) for j in range(4)]
        )
    ]
    return "\n".join([f"specimen,sex,{landmark}," + ",".join("xyz"[: x.shape[2]]), *rows, ""])


def wide(x, name="{axis}{j}", blocks=False):
    m = x.shape[2]
    names = np.array(
        [
            [
                name.format(axis="xyz"[a], j=j + 1, n=m * j + a + 1, word=chr(97 + j))
                for a in range(m)
            ]
            for j in range(x.shape[1])
        ]
    )
    names, x = (names.T, x.mT) if blocks else (names, x)
    rows = [f"{i},{sex},{cells(points)}" for i, sex, points in zip(IDS, SEXES, x, strict=True)]
    return "\n".join(["id,sex," + ",".join(names.ravel()), *rows, ""])


def numbered(text):
    return "".join(f"{i or 'X'},{line}\n" for i, line in enumerate(text.splitlines()))


WRITERS = {
    "tps": tps,
    "nts": nts,
    "nts-labels-first": lambda x: nts(x, "B"),
    "nts-labels-last": lambda x: nts(x, "E"),
    "long": long,
    "long-shuffled": lambda x: long(x, shuffled=True),
    "long-unusual-name": lambda x: long(x, "nr", shuffled=True),
    "long-unknown-names": lambda x: long(x, "name").replace("specimen", "bird"),
    "long-from-r": lambda x: numbered(long(x)),
    "wide-numbered-by-r": lambda x: numbered(wide(x)),
    "wide": wide,
    "wide-blocks": lambda x: wide(x, "LM{j}{axis}", blocks=True),
    "wide-from-r": lambda x: wide(x, "X{j}.{axis}"),
    "wide-words": lambda x: wide(x, "{word}_{axis}"),
    "wide-axis-first": lambda x: wide(x, "{axis}_{word}"),
    "wide-repeated": lambda x: wide(x, "{axis}"),
}
SAVINGS = {
    "clean": str.encode,
    "crlf-bom": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "latin-1": lambda text: text.encode("latin-1"),
    "decimal-commas": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "blank-rows": lambda text: text.replace("\n", " \n\n").encode(),
    "title": lambda text: ("Wings of 2026, left side\n\n" + text).encode(),
    "swapped-case": lambda text: text.swapcase().encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="wings.txt", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return shapes.read_landmarks(path, **options)

    return read


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("x", [PLANE, SPACE], ids=["2d", "3d"])
def test_every_format_however_it_is_saved(form, x, read):
    for saving, save in SAVINGS.items():
        data = pickle.loads(pickle.dumps(read(save(WRITERS[form](x)))))
        assert_array_equal(data.coordinates, x, saving)
        assert [i.lower() for i in data.ids] == [i.lower() for i in IDS], saving
        if form.startswith(("long", "wide")):
            assert [sex.lower() for sex in data.label("sex")] == SEXES


def test_tps_gaps_are_found_before_scaling_and_curves_are_not_landmarks(read):
    data = read(
        "LM=4\n-1 -1\n-2 -2\n-1 5\nNA NA\nCURVES=1\nPOINTS=2\n7 7\n8 8\nIMAGE=a.jpg\nSCALE=0,5\n"
    )
    assert_array_equal(data.coordinates[0], [[np.nan] * 2, [-1, -1], [-0.5, 2.5], [np.nan] * 2])
    assert (data.ids, set(data.labels)) == (["a.jpg"], {"CURVES", "IMAGE", "SCALE"})
    assert_array_equal(read(tps(SPACE, "LM3")).coordinates, SPACE)
    assert read("lm=3 ant\n0,1\n1,2\n2.5,0\n").coordinates.tolist() == [[[0, 1], [1, 2], [2.5, 0]]]


def test_a_partly_scaled_file_has_shapes_and_no_sizes(read):
    data = read(tps(PLANE).replace("ID=c", "ID=c\nSCALE=0.01"))
    assert_allclose(shapes.procrustes_mean(data), shapes.procrustes_mean(PLANE), atol=1e-14)
    for x in (
        data,
        data.coordinates,
        data.coordinates[1:],
        data[:2],
        pickle.loads(pickle.dumps(data)),
    ):
        with pytest.raises(SymgeoError, match="only some specimens"):
            shapes.centroid_size(x)
    assert_allclose(shapes.centroid_size(data[data.scaled]), shapes.centroid_size(PLANE[2]) / 100)


def test_gaps_in_tables_and_nts(read):
    expected = PLANE.copy()
    expected[1, 1] = np.nan
    for text in (
        long(PLANE).replace("b-2,m,9,5.5,0\n", ""),
        long(PLANE).replace("5.5", "NA"),
        wide(PLANE).replace("5.5,0", ","),
        wide(PLANE, "RawCoord{n}").replace("5.5,0", "9999,9999"),
        nts(PLANE).replace("8 0 DIM", "8 1 -999 DIM").replace("5.5 0", "-999 -999"),
    ):
        assert_array_equal(read(text).coordinates, expected)


def test_columns_in_any_order_and_merged_cells(read):
    text = "y10,x2,x10,scale_x,y2,x1,scale_y,y1\n6,3,5,9,4,1,9,2\n"
    assert read(text).coordinates.tolist() == [[[1, 2], [3, 4], [5, 6]]]
    data = read("bird,sex,x,y\na,f,0,0\n,,1,0\n,,0,1\nb,m,0,0\n,,2,0\n,,0,2\n")
    assert (data.ids, list(data.labels["sex"]), data.coordinates[1, 2, 1]) == (
        ["a", "b"],
        ["f", "m"],
        2,
    )


@pytest.mark.parametrize("m", [2, 3])
@pytest.mark.parametrize("k", [6, 10])
@pytest.mark.parametrize("state", ["digitised", "centred"])
def test_unnamed_axes_are_settled_by_the_numbers(m, k, state, read):
    rng = np.random.default_rng(k)
    x = rng.normal(size=(k, m)) + 0.03 * rng.normal(size=(3, k, m))
    x += rng.normal(size=(3, 1, m)) if state == "digitised" else -x.mean(axis=1, keepdims=True)
    x = x.round(5)
    assert_allclose(read(wide(x, "ProcCoord{n}")).coordinates, x, rtol=1e-5)
    for rows in (x, x.mT):
        assert_allclose(read("\n".join(map(cells, rows))).coordinates, x, rtol=1e-5)


def test_axes_that_nothing_settles_are_asked_for(read):
    text = wide(SPACE[[0, 0, 0]], "RawCoord{n}")
    with pytest.raises(SymgeoError, match="2-D or 3-D"):
        read(text)
    assert_array_equal(read(text, dimension=3).coordinates[0], SPACE[0])
    with pytest.raises(SymgeoError, match="holds 2-D landmarks, not 3-D"):
        read(tps(PLANE), dimension=3)


BAD = {
    "short": (tps(PLANE).replace("5.5 0\n", ""), "line 7: LM=4 promises 4 rows .* only 3"),
    "surplus": (tps(PLANE).replace("ID=b", "9 9\nID=b"), "line 12: '9 9' is a surplus row"),
    "after-key": (tps(PLANE) + "\n1 2\n", "line 20: '1 2' is a surplus row after ID="),
    "after-comment": (tps(PLANE) + "COMMENT=a\n1 2\n", "line 20: '1 2' is a surplus row"),
    "ragged": (tps(PLANE).replace("5.5 0", "5.5"), "line 9: '5.5' is not a row of 2"),
    "word": (tps(PLANE).replace("5.5", "5.5x"), "line 9: '5.5x' is not a number"),
    "infinite": (tps(PLANE).replace("5.5", "inf"), "line 9: .* not finite"),
    "empty-scale": (tps(PLANE) + "SCALE=\n", "line 19: SCALE= is empty"),
    "zero-scale": (tps(PLANE) + "SCALE=0\n", "line 19: SCALE= must be a positive"),
    "two-scales": (tps(PLANE) + "SCALE=1\nSCALE=2\n", "line 20: specimen 3 has a second"),
    "billion": ("LM=1000000000\n1 2\n", "line 1: LM=1000000000 promises"),
    "no-count": ("LM=four\n1 2\n", "line 1: LM= needs a count"),
    "key-first": ("ID=a\n" + tps(PLANE), "line 1: ID= must follow"),
    "no-first-count": (tps(PLANE)[5:], "line 1: coordinates come before"),
    "unequal": (tps(PLANE) + "LM=1\n1 2\n", "line 19: .* unequal: specimen 4 has 1"),
    "outlines": ("LM=0\nCURVES=1\nPOINTS=1\n1 2\n", "only outlines"),
    "short-curve": (tps(PLANE) + "CURVES=1\nPOINTS=2\n1 2\n", "line 20: POINTS=2 promises"),
    "nts-billion": ("1 1000000000L 2000000000 0\n1 2\n", "line 1: the header promises"),
    "nts-surplus": (nts(PLANE) + "7\n", "line 7: surplus"),
    "nts-word": (nts(PLANE).replace("5.5", "five"), "line 5: 'five' is not a number"),
    "long-ragged": (long(PLANE).replace("5.5,0", "5.5"), "line 7: the row has 4 cells"),
    "long-twice": (long(PLANE).replace("m,9", "m,8"), "line 7: .* '8' already, on line 6"),
    "long-unequal": ("id,x,y\n" + "a,1,2\n" * 3 + "b,1,2\n" * 4, "unequal: specimen 'b' has 4"),
    "long-same-id": (
        "id,x,y\n" + ("a,1,2\n" * 3 + "b,1,2\n" * 3) * 2,
        "line 8: .*'a' starts again",
    ),
    "wide-lone-x": (wide(PLANE).replace("y3", "note"), "no y column goes with 'x3'"),
    "wide-hole": (wide(PLANE, "ProcCoord{n}").replace("ProcCoord3", "w"), "coordinate 3 has no"),
    "no-coordinates": ("id,size\na,1\n", "no columns of coordinates"),
    "empty": ("", "is empty"),
}


@pytest.mark.parametrize("fault", BAD)
def test_bad_files_are_refused_with_the_place_and_cause(fault, read):
    text, message = BAD[fault]
    with pytest.raises(SymgeoError, match=f"wings.txt.*{message}"):
        read(text)


def test_a_fault_far_into_a_large_file_has_its_line(read):
    with pytest.raises(SymgeoError, match=r"line 81009: '5\.5x'"):
        read(tps(PLANE) * 4500 + tps(PLANE).replace("5.5", "5.5x"))


def test_labels_that_vary_within_a_specimen_are_refused_when_asked_for(read):
    data = read(long(PLANE).replace("m,9", "f,9"))
    with pytest.raises(SymgeoError, match=r"line 7.*'b-2' has both 'm' and 'f'"):
        data.groups("sex")
    with pytest.raises(SymgeoError, match="no label 'age'"):
        data.groups("age")


def test_groups_ignore_case_except_in_genotypes():
    labels = {"g": ["Female", "female", "female", "AA", "Aa", "NA", "1.0", "1"]}
    groups = shapes.Landmarks(np.zeros((8, 3, 2)), list("abcdefgh"), labels).groups("g")
    counts = {name: len(group) for name, group in groups.items()}
    assert counts == {"female": 3, "AA": 1, "Aa": 1, "": 1, "1.0": 2}


def test_joining_a_table(read, tmp_path):
    def joined(text, data=None):
        (tmp_path / "groups.csv").write_text(text, encoding="utf-8")
        return list((data or read(tps(PLANE))).join(tmp_path / "groups.csv").label("site"))

    assert joined("site;ID\nS;c\nN;Åsa\nW;other\nE;b-2\n") == ["N", "E", "S"]
    assert joined("id,site\nC,N\nA\u030asa,S\nB-2,E\n", read(tps(PLANE).replace("=c", "=C"))) == [
        "S",
        "E",
        "N",
    ]
    repeated = read(tps(PLANE).replace("ID=", "ID=0\nIMAGE="))
    assert joined("image,site\nc,S\nÅsa,N\nb-2,E\n", repeated) == ["N", "E", "S"]
    with pytest.raises(SymgeoError, match="3 specimens with the id '0'"):
        joined("id,site\n0,N\n", repeated)
    with pytest.raises(SymgeoError, match="no row for specimen 'b-2'"):
        joined("id,site\nc,S\nÅsa,N\n")
    with pytest.raises(SymgeoError, match="line 3: 'c' has another row on line 2"):
        joined("id,site\nc,S\nc,N\n")


@pytest.mark.parametrize("form", ["tps", "nts", "long", "wide", "wide-words", "morphoj"])
def test_damaged_files_read_or_raise_our_error(form, read):
    rng = random.Random(form)
    clean = (WRITERS | {"morphoj": lambda x: wide(x[..., :2], "RawCoord{n}")})[form](SPACE).encode()
    scraps = [*b'\n,;\t "=#-.0e\0\xff', b"LM=", b"SCALE=", b"NA", b"1e308", b"9" * 30, b"\n\n", b""]
    outcomes = set()
    for _ in range(150):
        content = bytearray(clean)
        for _ in range(rng.randint(1, 4)):
            at, scrap = rng.randrange(len(content) + 1), rng.choice(scraps)
            content[at : at + rng.choice([0, 0, 1, 3, 40])] = (
                [scrap] if type(scrap) is int else scrap
            )
        try:
            data = read(bytes(content))
        except SymgeoError as error:
            outcomes.add("refused")
            assert "wings.txt" in str(error)
        else:
            outcomes.add("read")
            assert len(data.ids) == len(data.coordinates) > 0
            assert not np.isinf(data.coordinates).any()
    assert outcomes == {"read", "refused"}


def test_real_files():
    folder = shared("data/files")
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if not expected["landmarks"]:
            with pytest.raises(SymgeoError, match=r"unequal|only outlines"):
                shapes.read_landmarks(folder / name)
            continue
        data = shapes.read_landmarks(folder / name)
        x = data.coordinates
        assert x.shape == (expected["specimens"], expected["landmarks"], expected["dimension"])
        assert_allclose(x[0, 0], expected["first_landmark"], rtol=1e-11)
        assert_allclose(x[-1, -1], expected["last_landmark"], rtol=1e-11)
        assert data.ids[0] == expected["first_id"]
        if expected["format"] == "tps":
            assert sorted(data.labels) == expected["keys"]
            assert data.scaled.sum() == expected["specimens_with_scale"]
            gaps = np.argwhere(np.isnan(x[..., 0])) + 1
            assert gaps.tolist() == expected["missing_specimen_landmark"]
