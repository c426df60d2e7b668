"""Which columns ``symgeo regress`` reads, and as what."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from symgeo.cli import app
from tests.regression.samples import directions
from tests.sample_files import SAMPLES

X, Y = directions(12, 0.05)
BEST = Rotation.align_vectors(Y, X)[0].as_matrix()
UP = np.degrees(np.arcsin([X[:, 2], Y[:, 2]]))
AROUND = np.degrees([np.arctan2(v[:, 1], v[:, 0]) for v in (X, Y)]) % 360
LATLON, LONLAT = (
    np.c_[UP[0], AROUND[0], UP[1], AROUND[1]],
    np.c_[AROUND[0], UP[0], AROUND[1], UP[1]],
)
OTHER = np.random.default_rng(0).uniform(1, 80, (12, 6))
ROWS = np.arange(1, 13)


def table(header, *columns):
    rows = (",".join(f"{cell:.17g}" for cell in row) for row in np.column_stack(columns))
    return "\n".join([header, *rows]).strip()


def invoke(path, *options):
    return CliRunner().invoke(app, ["regress", str(path), *options])


@pytest.fixture
def run(tmp_path):
    def run(content, *options):
        (path := tmp_path / "pairs.csv").write_text(content, encoding="utf-8")
        return invoke(path, *options)

    return run


def refusal(result):
    assert result.exit_code == 2, result.output
    return result.output


def matrix(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.output)["matrix"]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("dec_inc.csv", [], ["29.922237°", "inclination 89.66079°, declination 127.22032°"]),
        ("dec_inc.csv", ["--coordinates", "lonlat"], ["29.922237°"]),
        ("dec_inc.csv", ["--coordinates", "latlon"], ["31.068147°", "latitude"]),
        ("dec_inc_over_90.csv", [], ["19.972186°"]),
        ("dec_inc_extra_columns.csv", [], ["19.972186°"]),
        ("tab_and_spaces.dat", [], ["19.972186°", "from (column 2, column 1)"]),
        ("site_and_pole.csv", ["--from", "dec_geo,inc_geo", "--to", "7,6"], ["19.972186°"]),
    ],
)
def test_palaeomagnetic_tables(name, options, expected):
    output = invoke(SAMPLES / name, *options).output
    assert all(text in output for text in expected), output


def test_several_pairs_are_listed():
    output = refusal(invoke(SAMPLES / "site_and_pole.csv"))
    assert "site_lat,site_long; dec_geo,inc_geo; dec_tc,inc_tc; vgp_lat,vgp_long" in output


@pytest.mark.parametrize(
    "header",
    [
        "dec1,inc1,dec2,inc2",
        "Declination (geo),Inclination (geo),Declination (tilt),Inclination (tilt)",
        "decl_old,incl_old,decl_new,incl_new",
        "Dg,Ig,Ds,Is",
        "D,I,D,I",
        "D (°),I (°),Dtc (°),Itc (°)",
        "geo_D,geo_I,strat_D,strat_I",
        "gdec,ginc,sdec,sinc",
        "dir_dec,dir_inc,dir_dec_tc,dir_inc_tc",
        "Dec.,Inc.,Dec..1,Inc..1",
        "DecGeo,IncGeo,DecStrat,IncStrat",
        "trend1,plunge1,trend2,plunge2",
        "RA_ICRS,DE_ICRS,RAJ2000,DEJ2000",
        "right ascension 1,declination 1,right ascension 2,declination 2",
        "lon_past,lat_past,lon_present,lat_present",
        "radar_lon,radar_lat,gps_lon,gps_lat",
    ],
)
def test_named_angles_in_either_order_among_other_columns(header, run):
    names = header.split(",")
    for order in [0, 1, 2, 3], [1, 0, 3, 2], [0, 2, 1, 3]:
        head = ",".join([*(names[j] for j in order), "k", "a95"])
        assert_allclose(matrix(run(table(head, LONLAT[:, order], OTHER[:, :2]), "--json")), BEST)


SAME = {
    "option over header": [table("lat1,lon1,lat2,lon2", LONLAT), "--coordinates", "lonlat"],
    "and the other way": [table("dec1,inc1,dec2,inc2", LATLON), "--coordinates", "latlon"],
    "vectors by option": [table("lat,lon,h,b,c,d", X, Y), "--coordinates", "vectors"],
    "one kind by option": [
        table("lat1,lon1,lat2,lon2,x1,y1,z1,x2,y2,z2", OTHER[:, :4], X, Y),
        *("--coordinates", "vectors"),
    ],
    "unit over header": [table("lat1 (rad),lon1 (rad),lat2,lon2", LATLON), "--unit", "degrees"],
    "needless unit": [table("", X, Y), "--unit", "degrees"],
    "two units": [
        table("lat1_rad,lon1_rad,lat2_deg,lon2_deg", np.radians(LATLON[:, :2]), LATLON[:, 2:])
    ],
    "hours": [table("RA1 (h),Dec1 (deg),RA2 (h),Dec2 (deg)", LONLAT / [15, 1, 15, 1])],
    "bracketed labels": [table("lat (new),lon (new),lat (old),lon (old)", LATLON[:, [2, 3, 0, 1]])],
    "corrected first": [table("inc,dec,inc_geo,dec_geo", LONLAT[:, ::-1])],
    "each its order": [table("lat1,lon1,lat2,lon2", LATLON), "--from", "1,2", "--to", "4,3"],
    "unlike labels": [table("dec_a,inc_first,dec_b,inc_second", LONLAT)],
    "w is chosen": [table("a,b,c,d,e,w", X, Y), "--from", "a,b,c", "--to", "d,e,w"],
    "numbers as names": [table("0,1,2,3,4,5", X, Y), "--from", "1,2,3", "--to", "4,5,6"],
    "from R": [table("X,x,y,z,x.1,y.1,z.1", ROWS, X, Y)],
    "from R, unnamed": [table('"","V1","V2","V3","V4","V5","V6"', ROWS, X, Y)],
    "from pandas": [table(",Unnamed: 0,0,1,2,3,4,5", ROWS, ROWS, X, Y)],
    "numbered, a cell short": [table("0,1,2,3,4,5", ROWS, X, Y)],
    "numbered angles": [table("index,0,1,2,3", ROWS**2, LATLON)],
    "long vectors": [table("a,b,c,d,e,f", 3 * X, 7 * Y)],
    "a site too": [table("lat,lon,dec1,inc1,dec2,inc2", OTHER[:, :2], LONLAT)],
}


@pytest.mark.parametrize("case", SAME)
def test_options_outrank_headers_and_headers_the_layout(case, run):
    assert_allclose(matrix(run(*SAME[case], "--json")), BEST)


REFUSED = {
    "unrelated": ("nor their numbers show", table("age,mass,depth,ph,heat,salt", OTHER)),
    "unrelated angles": (
        "nor their numbers",
        table("age,mass,ph,heat", OTHER[:, :4] * [1, 3, 1, 3]),
    ),
    "angles as vectors": ("names angles", table("dec,inc,k,a95,age,depth", LONLAT, OTHER[:, :2])),
    "errors": ("nor their numbers", table("ra,dec,ra_err,dec_err", LONLAT[:, :2], OTHER[:, :2])),
    "series": ("nor their numbers", table("heat1,heat2,heat3,ph1,ph2,ph3", OTHER)),
    "differences": ("nor their numbers", table("dec,inc,dDec,dInc", LONLAT[:, :2], OTHER[:, :2])),
    "unlike": ("2 directions in each row", table("lat,lon,inc,dec", LATLON)),
    "two pairs": ("4 directions", table("lat1,lon1,lat2,lon2,x1,y1,z1,x2,y2,z2", LATLON, X, Y)),
    "colatitudes": ("may be no latitude", table("colat1,lon1,colat2,lon2", abs(LATLON))),
    "planes": ("may be no latitude", table("strike1,dip1,strike2,dip2", abs(LONLAT))),
    "quaternions": ("8 columns", table("p0,p1,p2,p3,q0,q1,q2,q3", X, Y, OTHER[:, :2])),
    "row numbers": ("5 columns", table("", ROWS, LATLON, OTHER[:, 0])),
    "unit of vectors": ("nor their numbers", table("", OTHER), "--unit", "degrees"),
    "steep": ("line 4: inclination must be", "D1,I1,D2,I2\n1,,3,4\n10,20,3,4\n5,95,3,4"),
    "all gaps": ("no row is complete", "lat1,lon1,lat2,lon2\n10,,30,40\n5,6,NA,8"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_may_be_no_pair_is_refused(case, run):
    message, *arguments = REFUSED[case]
    assert message in refusal(run(*arguments))


@pytest.mark.parametrize(
    ("header", "values", "extra"),
    [
        ("lat1,lon1,lat2,lon2", [LATLON], ["1,,3,4", "-999,-999,3,4"]),
        ("x1,y1,z1,x2,y2,z2,weight", [X, Y, ROWS**0], ["1,0,0,1,0,0,NA", "1,0,0,9999,9999,9999,1"]),
    ],
)
def test_rows_with_a_gap_are_left_out_and_listed(header, values, extra, run):
    content = table("\n".join([header, *extra]), *values)
    record = json.loads(run(content, "--json").output)
    assert_allclose(record["matrix"], BEST)
    assert (record["pairs"], record["lines_left_out_for_missing_values"]) == (12, [2, 3])
    assert "Left out for missing values: 2 more (lines 2, 3)" in run(content).output
