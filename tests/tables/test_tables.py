"""Delimited text, as it is really saved."""

import pickle
import random

import pytest
from numpy.testing import assert_array_equal

from symgeo import SymgeoError
from symgeo.tables import parse_numbers, parse_table, read_table

CLEAN = "site,x,y\nÉvora,1.5,-2.25\nBø,1234.5,0.125\nSite 7,3,4\n"
VALUES = [[1.5, -2.25], [1234.5, 0.125], [3, 4]]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)

SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": SEMICOLONS,
    "tabs-and-decimal-commas": SEMICOLONS.replace(";", "\t"),
    "spaces": CLEAN.replace(",", "   ").replace("Site 7", '"Site 7"'),
    "spaces-and-decimal-commas": SEMICOLONS.replace(";", " ").replace("Site 7", '"Site 7"'),
    "space-after-comma": CLEAN.replace(",", ", "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no-last-newline": CLEAN.strip(),
    "upper-case": HEADER.upper() + "\n" + BODY,
    "units-in-names": "Site,X (mm),Y [mm]\n" + BODY,
    "units-row": HEADER + "\n,mm,mm\n" + BODY,
    "dashes-for-units": HEADER + "\n-,-,-\n" + BODY,
    "mixed-marks": SEMICOLONS.replace("1,5", "1.5"),
    "blank-rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Survey of 2026, second part\n" + CLEAN,
    "padded-title": "Survey;;\nYear;2026;\n;;\n" + SEMICOLONS,
    "declared": "sep=;\n" + SEMICOLONS,
    "comment": CLEAN.replace("Bø", "# measured again\nBø"),
    "rule": HEADER + "\n---,---,---\n" + BODY,
    "trailing-delimiter": CLEAN.replace("\n", ",\n"),
    "joined": CLEAN.replace("Bø", HEADER + "\nBø"),
    "total": CLEAN + "Total,1239,1.875\n",
    "minus-sign": CLEAN.replace("-", "−"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands-points": SEMICOLONS.replace("1234", "1.234"),
    "thousands-spaces": SEMICOLONS.replace("1234", "1\xa0234"),
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_clean_result(form, tmp_path):
    (path := tmp_path / "t.csv").write_bytes(SAVED[form].encode())
    table = read_table(path)
    assert table.text("site") == ["Évora", "Bø", "Site 7"]
    assert_array_equal(table.numbers(["x", "y"]), VALUES)
    assert_array_equal(pickle.loads(pickle.dumps(table)).numbers(), VALUES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1", "cp1252"])
def test_encodings(encoding, tmp_path):
    (path := tmp_path / "t.csv").write_bytes("x°,y°,é\n1,2,ñ".encode(encoding))
    assert read_table(path).names == ("x°", "y°", "é")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1,2\n3,4", ("", "")),
        ("Two plane points\n1 2\n3 4", ("", "")),
        ("Pairs measured in May 2026\n1\t2\n3\t4", ("", "")),
        ("1,0 2,0\n3,0 4,0", ("", "")),
        ("a,1,2\nb,3,4", ("", "", "")),
        ("# x y\n1 2\n3 4", ("x", "y")),
        ("Two points\nx y\n1 2\n3 4", ("x", "y")),
        ('"x" "y"\n"a" 1 2\n"b" 3 4', ("", "x", "y")),
        ("Author,Ann\n\nx,y\n1,2\n3,4", ("x", "y")),
    ],
)
def test_headers_are_told_from_data_and_titles(text, names):
    table = parse_table(text)
    assert table.names == names
    assert_array_equal(table.numbers(), [[1, 2], [3, 4]])


def test_other_headers():
    assert parse_table("Groups,\nid,sex\n1,f\n2,m").names == ("id", "sex")
    assert parse_table("id,1,2,3,4\na,5,3,8,1").text("id") == ["a"]
    assert parse_table("a,NA,NA\nb,1,2\nc,3,4").text(0) == ["a", "b", "c"]
    assert parse_table('id,x\n"a,\nb",1\nc,2').lines.tolist() == [2, 4]
    assert parse_table("A,,B,\nx,y,x,y\n1,2,3,4").names == ("A x", "A y", "B x", "B y")
    assert len(parse_table("0,1,2,3\n.5,.5,.5,.5")) == 1
    assert parse_table("Groups\nid,sex\na,f\nb,m").text("id") == ["a", "b"]
    assert parse_table("id,sex\nA1,f\n2,m\n3,f").text("id") == ["A1", "2", "3"]
    assert parse_table("id,x,y\na,NA,NA\nb,1,2\nc,3,4").text("id") == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n \n", "is empty"),
        ("x,y\n", "no rows of data"),
        ("x,y\n1,2\n3\n5,6", "line 3: the row has 1 cells, and the table has 2"),
        ("x,y\n1\n3,4\n5,6", "line 2: the row has 1 cells"),
        ("1,2\n3,4,5\n5,6,7", "line 1: the row has 2 cells"),
        ("x,y\n1,2\n3,4,5\n5,6", "line 3: the row has 3 cells"),
        ("x,y\nlost,torn\n3,4\n5,6", "line 2, column 'x': 'lost' is not a number"),
        ("1,2\n3,4\n5,1_0", "line 3, column 2: '1_0' is not a number"),
        ("x,y\n1,2\n3,", "line 3, column 'y': the value '' is missing"),
        ('x,id\n1,a\n2,"b\n3,c\n4,d', "line 3: a quotation mark is not closed"),
        ("id,x,y\n#1,1,2\n#2,3\n#3,5,6", "line 3: the row has 2 cells"),
        ("x,y\n1,2\n3,1e999", "not finite"),
        ("x\ty\n1,234\t987\n12\t4", "decimals or thousands"),
        ("x;y\n1,5;2.5\n1;4.125", "different decimal marks"),
    ],
)
def test_bad_tables_are_refused_with_the_place_and_cause(text, message):
    with pytest.raises(SymgeoError, match=message):
        parse_table(text).numbers()


def test_bad_files_and_columns(tmp_path):
    with pytest.raises(SymgeoError, match=r"cannot read .*absent"):
        read_table(tmp_path / "absent")
    (tmp_path / "book.xlsx").write_bytes(b"PK\x03\x04\x14\x00\xff")
    with pytest.raises(SymgeoError, match="save a workbook as CSV"):
        read_table(tmp_path / "book.xlsx")
    with pytest.raises(SymgeoError, match="no column 'z'; its columns are 'site', 'x', 'y'"):
        parse_table(CLEAN).numbers(["z"])
    with pytest.raises(SymgeoError, match="2 columns named 'x'"):
        parse_table("x,x\n1,2").numbers(["x"])


def test_numbers_are_correctly_rounded():
    rng = random.Random(0)
    values = [rng.gauss(0, 1) * 10.0 ** rng.randint(-150, 150) for _ in range(300)]
    for mark in ".,":
        assert parse_numbers([repr(v).replace(".", mark) for v in values], str).tolist() == values
