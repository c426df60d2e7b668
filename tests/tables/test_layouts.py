"""Row names, and tabs among spaces."""

import pytest
from numpy.testing import assert_array_equal

from symgeo import SymgeoError
from symgeo.errors import LimitExceeded
from symgeo.tables import parse_table, read_table
from tests.sample_files import SAMPLES


def test_r_s_header_above_words_is_no_row():
    table = read_table(SAMPLES / "groups_from_r.csv")
    assert table.text("habitat") == ["lake", "lake", "stream", "stream"]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (",x,y\n0,1,2", 1),
        ("X.1,X,x,y\n1,1,5,2", 2),
        ("X.1,X,Y\n1,5,2", 1),
        ("Unnamed: 0.1,Unnamed: 0,x,y\n0,0,1,2", 2),
        ("...1,x,y\n1,1,2", 1),
        ("X,Y,X,Y\n1,1,2,3", 0),
        ("X.1,Y.1,X.2,Y.2\n1,1,2,3", 0),
        ("X.1,X.2,X.3\n1,1,2", 0),
        ("1,5,2", 0),
    ],
)
def test_row_names_are_told_from_coordinates(text, count):
    assert len(parse_table(text).row_names) == count


@pytest.mark.parametrize(
    "text",
    [
        "  1.5   2 \t 3   4\n  5   6 \t 7   8",
        "1.5 2\t3 4\n5 6\t7 8",
        "a b\tc d\n1.5 2\t3 4\n5 6\t7 8",
        "a\tb\tc\td\n1.5 2\t3 4\n5 6\t7 8",
        "a\tb\tc\td\n1.5\t2\t3\t4\n5 6 7 8",
        "a\tb\tc\td\n1.5\t\t2\t3\t4\n5\t6\t\t\t7\t8",
    ],
)
def test_tabs_and_spaces_together_are_whitespace(text):
    assert_array_equal(parse_table(text).numbers(), [[1.5, 2, 3, 4], [5, 6, 7, 8]])


def test_a_row_past_the_limit_is_refused():
    with pytest.raises(LimitExceeded, match="line 2: the row is past the limit"):
        parse_table("x,y\n" + "1," * 300_000)


def test_tabs_alone_keep_spaces_and_empty_cells():
    table = parse_table("site\tx\ty\nLake 1\t1 234,5\t2\t\nLake 2\t\t4\nLake 3\t5\t6")
    assert table.text("site") == ["Lake 1", "Lake 2", "Lake 3"]
    assert table.numbers(missing=True)[0].tolist() == [1234.5, 2]
    with pytest.raises(SymgeoError, match="'100 200' may be one number or two"):
        parse_table("100 200\t300 400\n101 201\t301 401")
