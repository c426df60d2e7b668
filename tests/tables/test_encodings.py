"""From bytes to text."""

import random

import pytest

from symgeo import SymgeoError
from symgeo.errors import LimitExceeded
from symgeo.tables import read_table, read_text, text

WORDS = ["Évora", "Bø", "ñ", "°", "µm", "São", "ß", "Þór", "×2", "½", "«a»", "“q”", "€", "Šar", "œ"]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (path := tmp_path / "t.csv").write_bytes(content)
        return path

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_and_odd_texts_keep_their_letters(encoding, saved):
    rng = random.Random(0)
    for _ in range(100):
        rows = (f"{rng.choice(WORDS)},{rng.random():.2f}°\n" for _ in range(rng.choice([1, 2, 99])))
        content = rng.choice(["", "id,x\n", "1,2\n" * 3000]) + "".join(rows)
        assert read_text(saved(content.encode(encoding))) == content


def test_utf_16_may_be_big_endian(saved):
    assert read_text(saved("\ufeffÅ,1\r\n".encode("utf-16-be"))) == "Å,1\n"


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("место", "cp1251"), ("Łódź", "cp1250"), ("場所", "shift_jis"), ("\ufeffé", "utf-8")],
)
def test_a_named_encoding_is_used(name, encoding, saved):
    table = read_table(saved(f"{name},x\na,1\n".encode(encoding)), encoding=encoding)
    assert table.names == (name.lstrip("\ufeff"), "x")


@pytest.mark.parametrize("encoding", ["cp9999", "hex", "", "a\0b", 5])
def test_a_bad_name_is_refused(encoding, saved):
    with pytest.raises(SymgeoError, match="not the name of an encoding") as caught:
        read_text(saved(b"1,2"), encoding=encoding)
    assert caught.value.argument == "encoding"


def test_what_cannot_be_decoded_is_refused(saved):
    with pytest.raises(SymgeoError, match=r"t\.csv is not in utf-8: .* position 2"):
        read_text(saved("a,é".encode("latin-1")), encoding="utf-8")
    for content in bytes(range(256)), "x,y\n1,2".encode("utf-16-le"), "場所、".encode("shift_jis"):
        with pytest.raises(SymgeoError, match=r"is not text in .*--encoding"):
            read_text(saved(content))


def test_a_file_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 10)
    assert read_text(saved(b"1" * 10)) == "1" * 10
    with pytest.raises(LimitExceeded, match="past the limit"):
        read_text(saved(b"1" * 11))
