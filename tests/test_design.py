"""The shape of the package: imports point down, and what should be light stays light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import symgeo

LAYERS = [
    {"cli", "__main__"},
    {"plots"},
    {"shapes", "regression", "frames"},
    {"risk", "distributions", "closed_forms"},
    {"manifolds"},
    {"formula", "special"},
    {"tables"},
    {"_solvers"},
    {"_algebra"},
    {"_core"},
    {"errors", "_lazy"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
HOMES = {name: home for home, names in symgeo._HOMES.items() for name in names}
ROOT = Path(symgeo.__file__).parent


def imported_packages(path):
    """List the subpackages that a file imports, also through the names at the top level."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for top, *rest in (name.split(".") for name in names):
            if top == "symgeo" and rest != ["__version__"]:
                # The package as a whole holds names from every layer below the plots.
                home = HOMES.get(rest[0], rest[0]) if rest else "shapes"
                yield home.partition(".")[0]


@pytest.mark.parametrize("package", sorted(DEPTH))
def test_imports_point_only_down(package):
    files = [*(ROOT / package).rglob("*.py"), *ROOT.glob(f"{package}.py")]
    assert files
    for path in files:
        others = (
            set(imported_packages(path)) - {package} - ({"cli"} if package == "__main__" else set())
        )
        assert not {name for name in others if DEPTH[name] <= DEPTH[package]}, path


def test_every_package_has_a_layer():
    assert {path.stem for path in ROOT.iterdir()} - {"__init__", "__pycache__", "py"} == set(DEPTH)
    assert (ROOT / "py.typed").exists()


@pytest.mark.parametrize(
    ("module", "absent"),
    [("symgeo", "numpy"), ("symgeo.cli", "numpy"), ("symgeo.special", "sympy")],
)
def test_light_imports_stay_light(module, absent):
    script = f"import sys, {module}; print({absent!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_a_plot_without_matplotlib_says_what_to_install(monkeypatch):
    from symgeo.plots.canvas import figure

    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(symgeo.SymgeoError, match="pip install matplotlib"):
        figure(1, 1)
