"""Every public name has a numpydoc docstring, and a signature with real types."""

import dataclasses
import inspect
import re
from functools import cached_property
from importlib import import_module

import pytest
from numpydoc.docscrape import NumpyDocString

PACKAGES = "closed_forms distributions frames plots regression shapes special tables"
MODULES = ["symgeo", *(f"symgeo.{name}" for name in PACKAGES.split())]


def is_ours(definition):
    return getattr(definition, "__module__", "").partition(".")[0] == "symgeo"


def public_definitions():
    """Return each public function and class, and each public member of those classes, once."""
    found = {import_module("symgeo.cli").progress_bar: "symgeo.cli.progress_bar"}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            if is_ours(definition := getattr(module, name)):
                found[definition] = f"{module.__name__}.{name}"
    members = {}
    for kind, path in found.items():
        for name in dir(kind) if isinstance(kind, type) else ():
            member = inspect.getattr_static(kind, name)
            member = getattr(member, "__func__", member)
            function = getattr(member, "fget", None) or getattr(member, "func", member)
            public = not name.startswith("_") or name == "__call__"
            if public and inspect.isfunction(function) and is_ours(function):
                members.setdefault(member, (f"{path}.{name}", inspect.getdoc(getattr(kind, name))))
    named = [(path, definition, definition.__doc__) for definition, path in found.items()]
    return named + [(path, member, text) for member, (path, text) in members.items()]


each_definition = pytest.mark.parametrize(
    ("path", "definition", "text"),
    [pytest.param(*item, id=item[0]) for item in public_definitions()],
)


def is_property(definition):
    return isinstance(definition, property | cached_property)


def fields_of(definition):
    """List the public fields of a dataclass or a named tuple."""
    if dataclasses.is_dataclass(definition):
        return [x.name for x in dataclasses.fields(definition) if not x.name.startswith("_")]
    return list(getattr(definition, "_fields", ()))


def parameters_of(definition):
    if is_property(definition) or (
        isinstance(definition, type) and not is_ours(definition.__init__)
    ):
        return []
    function = definition.__init__ if isinstance(definition, type) else definition
    given = inspect.signature(function).parameters.values()
    return [x for x in given if x.name not in ("self", "cls")]


def names_in(section):
    for entry in section:
        assert entry.desc, f"{entry.name or entry.type} has no description"
        yield from (name.strip().lstrip("\\*") for name in entry.name.split(","))


@each_definition
def test_the_docstring_follows_numpydoc(path, definition, text):
    """A class that only the package builds lists Attributes. Any other lists Parameters."""
    assert text, "there is no docstring"
    doc = NumpyDocString(inspect.cleandoc(text))
    assert re.fullmatch(r".+[.?]", " ".join(doc["Summary"])), "the summary is not a sentence"
    assert not re.match(r"(Do|Return) (the same|as|that)\b", doc["Summary"][0]), (
        "it leans on another"
    )
    if is_property(definition):
        return
    assert all(entry.type for entry in doc["Parameters"]), "a parameter has no type"
    documented, attributes = list(names_in(doc["Parameters"])), set(names_in(doc["Attributes"]))
    if isinstance(definition, type) and attributes and not documented:
        assert attributes >= set(fields_of(definition))
        return
    assert documented == [x.name for x in parameters_of(definition)]
    if inspect.isfunction(definition) and definition.__annotations__["return"] != "None":
        assert list(names_in(doc["Returns"] + doc["Yields"])), "Returns is missing"
    is_member = path.rpartition(".")[0] not in (*MODULES, "symgeo.cli")
    assert is_member or doc["Examples"], "Examples is missing"


@each_definition
def test_parameters_have_real_types(path, definition, text):
    """The fields of a result are not a caller's to give."""
    for parameter in () if fields_of(definition) else parameters_of(definition):
        assert parameter.annotation is not parameter.empty, parameter.name
        kinds = re.sub(r"\[.*\]", "", str(parameter.annotation))
        assert not re.search(r"\b(Any|Real)\b", kinds), parameter.name


@each_definition
def test_shared_options_are_spelt_alike(path, definition, text):
    """Draws and simulations differ from call to call. An estimate has a seed, and so does not."""
    expected = {
        "dps": [("int | None", None)],
        "rng": [("Seed", None), ("Seed", 0)],
        "weights": [("Numbers | None", None)],
        "progress": [("Progress | None", None)],
        "level": [("float", 0.95)],
    }
    for x in parameters_of(definition):
        if x.name in expected and x.default is not x.empty:
            assert (x.annotation, x.default) in expected[x.name], x.name
