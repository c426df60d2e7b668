"""The shape of the package: who may import what, and how manifolds are used."""

import ast
import subprocess
import sys
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

import symgeo
from symgeo.manifolds.curvature_formulas import IntrinsicFormulas
from symgeo.manifolds.interface import Geodesics, Model

LAYERS = [
    {"__main__"},
    {"cli", "storage"},
    {"plots"},
    {"shapes", "regression", "frames"},
    {"risk", "distributions", "closed_forms"},
    {"manifolds"},
    {"formula", "special"},
    {"tables"},
    {"_solvers"},
    {"_core"},
    {"errors"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
ROOT = Path(symgeo.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}
LIBRARY_NAMES = {"_asdict", "_replace", "_matrix", "_mpc_", "_mpf_", "_new", "_prec", "_print"}
"""Attributes of named tuples, mpmath and SymPy."""

each_package = pytest.mark.parametrize("package", sorted(DEPTH))


def package_of(module):
    return [*module.split("."), ""][1]


@cache
def nodes(module):
    return list(ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))))


def nodes_in(package, kind):
    """List the nodes of a kind in a package, each with its place for a message."""
    for module in MODULES:
        for node in nodes(module) if package_of(module) == package else ():
            if isinstance(node, kind):
                yield node, f"{module}:{node.lineno}"


def imports(module):
    """List each symgeo module that a module imports from, with the name, at any depth of code."""
    for node in nodes(module):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            if node.module.partition(".")[0] == "symgeo":
                yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((x.name, None) for x in node.names if x.name.partition(".")[0] == "symgeo")


def foreign_imports(package):
    for module in MODULES:
        for source, name in imports(module) if package_of(module) == package else ():
            if package_of(source) != package and name != "__version__":
                yield module, source, name


def descendants(*bases):
    for module in MODULES:
        if package_of(module) == "manifolds":
            import_module(module)
    found = list(bases)
    for kind in found:
        found += kind.__subclasses__()
    return {kind.__name__ for kind in found}


def test_every_package_has_a_layer():
    assert {package_of(module) for module in MODULES} - {""} == set(DEPTH)
    assert (ROOT / "py.typed").exists()


@each_package
def test_imports_point_only_down(package):
    for module, source, name in foreign_imports(package):
        # The top level holds names from every layer below the plots.
        below = package_of(source) or (name if name in DEPTH else "shapes")
        assert DEPTH[below] > DEPTH[package], f"{module} imports {source}"


@each_package
def test_a_package_uses_only_what_another_exports(package):
    for module, source, name in foreign_imports(package):
        assert source.removesuffix(".interface").count(".") <= 1, f"{module} imports {source}"
        if name is not None and source != "symgeo":
            exported = getattr(import_module(source), "__all__", None)
            assert not name.startswith("_") and (exported is None or name in exported), (
                module,
                name,
            )


def test_there_are_no_import_circles():
    """Imports inside functions, and those for type checkers, count too."""
    graph = {
        module: {
            whole if (whole := f"{source}.{name}") in MODULES else source
            for source, name in imports(module)
            if name != "__version__"
        }
        for module in MODULES
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


@each_package
def test_private_attributes_stay_in_their_package(package):
    """A subclass may use its parent's, through ``self`` or ``super()``."""
    own = LIBRARY_NAMES | {node.name for node, _ in nodes_in(package, ast.FunctionDef)}
    for node, _ in nodes_in(package, ast.Attribute | ast.Name):
        if isinstance(node.ctx, ast.Store):
            own.add(node.attr if isinstance(node, ast.Attribute) else node.id)
    for node, place in nodes_in(package, ast.Attribute):
        private = node.attr.startswith("_") and not node.attr.startswith("__")
        if private and ast.unparse(node.value) not in ("self", "cls", "super()"):
            assert node.attr in own, f"{place} reaches for {node.attr}"
    for node, place in nodes_in(package, ast.Call):
        if ast.unparse(node.func) in ("getattr", "hasattr"):
            name = getattr(node.args[1], "value", "")
            if isinstance(name, str) and name.startswith("_") and not name.startswith("__"):
                assert name in own, f"{place} reaches for {name}"


@each_package
def test_nothing_tests_the_class_of_a_manifold(package):
    """Only a family may, to check an argument of its own constructor."""
    classes = descendants(IntrinsicFormulas, Model, Geodesics)
    for node, place in nodes_in(package, ast.Call | ast.Compare | ast.MatchClass):
        text = ast.unparse(node)
        if text.startswith(("isinstance(", "issubclass(", "type(")) or isinstance(
            node, ast.MatchClass
        ):
            named = {x.id for x in ast.walk(node) if isinstance(x, ast.Name)}
            assert ".manifolds.families." in place or not named & classes, f"{place}: {text}"


@each_package
def test_nothing_switches_on_the_name_of_a_formula(package):
    """`storage` must, where an old pickle has nothing else to go by."""
    names = {name for kind in (symgeo.Embedded, symgeo.Map) for name in dir(kind)}
    names |= {name for name in symgeo.__all__ if name.endswith("_risk")}
    for node, place in nodes_in(package, ast.Compare):
        texts = {x.value for x in ast.walk(node) if isinstance(x, ast.Constant)}
        assert package == "storage" or "name" not in ast.unparse(node) or not texts & names, place


def test_no_two_modules_share_a_name():
    """A command or a picture may be named after the package that it serves."""
    stems = Counter(
        path.stem
        for module, path in MODULES.items()
        if package_of(module) not in ("cli", "plots") and path.stem not in ("__init__", "interface")
    )
    assert [stem for stem, count in stems.items() if count > 1] == []


def test_no_two_classes_share_a_name():
    names = Counter(node.name for package in DEPTH for node, _ in nodes_in(package, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


def test_the_tests_mirror_the_package():
    folders = {path.parent.name for path in Path(__file__).parent.glob("*/test_*.py")}
    packages = {path.parent.name.lstrip("_") for path in ROOT.glob("*/__init__.py")}
    assert folders - {"contracts", "pickles"} == packages


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("symgeo", "numpy"),
        ("symgeo.cli", "numpy"),
        ("symgeo.special", "sympy"),
        ("symgeo.shapes", "sympy"),
    ],
)
def test_light_imports_stay_light(module, absent):
    script = f"import sys, {module}; print({absent!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
