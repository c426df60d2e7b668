"""What a release pickled opens with `sg.load`, and gives the values that it gave then."""

import io
import json
import pickle
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from zipfile import ZipFile

import pytest

import symgeo as sg
from symgeo import storage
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
        opened, stored = sg.load(file), json.loads(archive.read("values.json"))[name]
    use = CASES[name][1]
    assert repr(opened)
    assert_same(plain(use(opened)), stored)
    assert_same(plain(use(pickle.loads(pickle.dumps(opened)))), stored)


def test_the_first_release_is_stored():
    assert sum(member.id.startswith("0.2.0/") for member in STORED) > 100


class Recorder(pickle.Unpickler):
    """Notes the names in a pickle that belong to symgeo."""

    def find_class(self, module, name):
        if module.partition(".")[0] == "symgeo":
            self.names.add((module, name))
        return super().find_class(module, name)


@pytest.mark.parametrize(("path", "member"), STORED)
def test_new_pickles_hold_only_names_that_do_not_depend_on_the_layout(path, member):
    with ZipFile(path) as archive, archive.open(member) as file:
        opened = sg.load(file)
    CASES[member.partition("/")[0]][1](opened)  # Use fills its caches.
    reader = Recorder(io.BytesIO(pickle.dumps(opened)))
    reader.names = set()
    assert type(reader.load()) is type(opened)
    assert reader.names
    for module, name in reader.names:
        if module == "symgeo.storage":
            assert name in storage.PARTS
        else:
            assert module.count(".") <= 1
            assert name in (sg if module == "symgeo.errors" else import_module(module)).__all__


@pytest.mark.parametrize(
    "package", ["", ".distributions", ".frames", ".regression", ".shapes", ".tables"]
)
def test_every_public_class_pickles_under_its_public_name(package):
    module = import_module(f"symgeo{package}")
    for name in module.__all__:
        if isinstance(kind := getattr(module, name), type) and not issubclass(kind, Exception):
            assert (kind.__module__, kind.__qualname__) == (module.__name__, name)


@pytest.mark.parametrize("name", storage.PARTS)
def test_every_part_pickles_as_an_attribute_of_storage(name):
    assert getattr(storage, name).__module__ == "symgeo.storage"


def test_load_takes_a_path_or_a_file_with_several_pickles(tmp_path):
    path = tmp_path / "two.pickle"
    path.write_bytes(pickle.dumps({"M": sg.SO(3)}, 0) + pickle.dumps([sg.Sphere(2)]))
    assert sg.load(path) == sg.load(str(path)) == {"M": sg.SO(3)}
    with path.open("rb") as file:
        assert [sg.load(file), sg.load(file)] == [{"M": sg.SO(3)}, [sg.Sphere(2)]]


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (io.StringIO("text"), "binary mode"),
        (b"bytes", "binary mode"),
        (io.BytesIO(b""), "not a whole pickle"),
        (io.BytesIO(pickle.dumps(sg.SO(3))[:-9]), "not a whole pickle"),
        (io.BytesIO(b"x,y\n1,2\n"), "not a whole pickle"),
        (io.BytesIO(b"csymgeo\nFutureManifold\n."), "this version lacks"),
    ],
)
def test_load_names_what_is_wrong(file, message):
    with pytest.raises(sg.SymgeoError, match=message):
        sg.load(file)


def test_workers_are_sent_the_names_of_classes_and_not_their_code():
    script = (
        "import cloudpickle, symgeo as sg\n"
        "print(b'cloudpickle' in cloudpickle.dumps(sg.bayes_estimator(sg.Sphere(3))))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
