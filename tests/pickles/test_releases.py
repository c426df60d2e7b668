"""What a release pickled opens with plain `pickle.load`, and gives the values that it gave then."""

import json
import pickle
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.pickles.objects import CASES, plain


def members(path):
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".pickle")]
    return [pytest.param(path, name, id=f"{path.stem}/{name}") for name in names]


STORED = [
    member for path in sorted(Path(__file__).parent.glob("*.zip")) for member in members(path)
]


def assert_same(found, stored):
    if isinstance(stored, dict):
        for key, item in stored.items():
            assert_same(found[key], item)
    elif isinstance(stored, list):
        for pair in zip(found, stored, strict=True):
            assert_same(*pair)
    elif isinstance(stored, float):
        assert found == pytest.approx(stored, rel=1e-8, abs=1e-10)
    else:
        assert found == stored


@pytest.mark.parametrize(("path", "member"), STORED)
def test_a_stored_object_gives_its_values_and_pickles_again(path, member):
    name = member.partition("/")[0]
    with ZipFile(path) as archive, archive.open(member) as file:
        opened, stored = pickle.load(file), json.loads(archive.read("values.json"))[name]
    use = CASES[name][1]
    assert repr(opened)
    assert_same(plain(use(opened)), stored)
    assert_same(plain(use(pickle.loads(pickle.dumps(opened)))), stored)


def test_the_first_release_is_stored():
    assert sum(member.id.startswith("0.2.0/") for member in STORED) > 100
