"""Running exported code in its own language, with one process for a whole list of calls."""

import ctypes
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
import sympy

import symgeo as sg
from symgeo.risk.bayes import best_known_risk
from tests.manifolds.catalogue import quaternion_diagonal, rotations

LANGUAGES = ["numpy", "c", "julia", "mathematica"]
TENSORS = {
    "tension": 0,
    "second_fundamental_form": 2,
    "ricci": 2,
    "sectional_curvature": 2,
    "riemann": 3,
}
"""The number of tangent vectors that each takes."""
INVARIANTS = ["scalar_curvature", "second_fundamental_form_norm2", "tension_norm2"]

a, b = sympy.symbols("a b", positive=True)
FAMILIES = [
    (sg.Sphere(4, a), {"a": 2.0}),
    (sg.Stiefel(4, 2), {}),
    (sg.Stiefel(3, 2, "complex"), {}),
    (sg.Stiefel(3, 2, "quaternion"), {}),
    (sg.Grassmannian(4, 2), {}),
    (sg.Grassmannian(3, 1, "quaternion"), {}),
    (sg.LagrangianGrassmannian(3), {}),
    (sg.IsotropicGrassmannian(3, 2), {}),
    (sg.ComplexStructures(3), {}),
    (sg.QuaternionicStructures(2), {}),
    *((group, {}) for group in (sg.O(3), sg.SO(4), sg.U(2), sg.SU(3), sg.Sp(2))),
    (sg.ScaledStiefel(4, [a, b]), {"a": 2.0, "b": 3.0}),
    (sg.Isospectral([a, 1, 0], [1, 2, 1], "complex"), {"a": 3.0}),
    (sg.SingularValueOrbit(3, 4, [2, 1]), {}),
    (sg.TakagiOrbit([2, 1, 1, 0]), {}),
    (sg.Orbit(rotations(3), [[a, 0], [0, 1], [0, 0]]), {"a": 2.0}),
    (sg.AdjointOrbit(sg.SU(2), [[1j, 1], [-1, 0]]), {}),
    (sg.AdjointOrbit(sg.Sp(1), quaternion_diagonal(1, 2)), {}),
]
"""A member of every family, with values for its symbols."""


def formulas_of(M):
    return [*(getattr(M, name) for name in [*TENSORS, *INVARIANTS]), best_known_risk(M, 4)]


def program(name):
    """Return a program's path. Without it a test is skipped, unless the program is required."""
    if path := shutil.which(name):
        return path
    assert name not in os.environ.get("SYMGEO_TEST_PROGRAMS", "").split(), f"{name} is missing"
    return pytest.skip(f"{name} is not on the path")


def run(language, jobs, directory):
    """Return, for each (formula, list of arguments, result's shape), an array of the results."""
    found = iter(_RUNNERS[language](jobs, directory))
    return [np.array([np.reshape(next(found), shape) for _ in calls]) for _, calls, shape in jobs]


def numpy_function(formula):
    code, namespace = formula.code("numpy"), {}
    exec(code, namespace)
    return namespace[re.findall(r"^def (\w+)", code, re.MULTILINE)[-1]]


def _numpy(jobs, directory):
    for formula, calls, _ in jobs:
        function = numpy_function(formula)
        yield from (function(*arguments) for arguments in calls)


def compiled(sources, directory):
    """Return some C sources as a loaded library."""
    compiler = program("cc")
    (directory / "code.c").write_text("\n".join(sources))
    flags = ["-std=c99", "-Wall", "-Werror", "-pedantic", "-shared", "-fPIC"]
    subprocess.run([compiler, *flags, "code.c", "-o", "code.so", "-lm"], cwd=directory, check=True)
    return ctypes.CDLL(str(directory / "code.so"))


def _c(jobs, directory):
    sources, signatures = [], []
    for i, (formula, _, _) in enumerate(jobs):
        code = formula.code("c")
        *_, (kind, name, rest) = re.findall(
            r"^(void|double|double complex) (\w+)(\(.*)", code, re.M
        )
        sources.append(code.replace(f"\n{kind} {name}(", f"\n{kind} f{i}("))
        if kind != "void":
            # ctypes cannot receive a complex number, so every result goes through a pointer.
            given = re.findall(r"(\w+)[,)]", rest.replace("(void)", ""))
            head = f"({rest[1:-1]}, " if given else "("
            sources.append(f"void g{i}{head}{kind} *out) {{ *out = f{i}({', '.join(given)}); }}")
        is_complex = "complex *out" in rest or "complex" in kind
        signatures.append(
            (f"{'f' if kind == 'void' else 'g'}{i}", complex if is_complex else float)
        )
    library = compiled(sources, directory)
    for (name, kind), (_, calls, shape) in zip(signatures, jobs, strict=True):
        for arguments in calls:
            out = np.empty(shape, dtype=kind)
            given = [
                np.ascontiguousarray(x).ctypes if np.ndim(x) else ctypes.c_double(x)
                for x in arguments
            ]
            library[name](*given, out.ctypes)
            yield out


def _julia_literal(x):
    if np.ndim(x):
        return f"reshape([{', '.join(map(_julia_literal, np.ravel(x, 'F')))}], {np.shape(x)})"
    return f"complex({x.real}, {x.imag})" if np.iscomplexobj(x) else str(x)


def _julia(jobs, directory):
    julia = program("julia")
    lines = [
        "rows(x) = ndims(x) == 0 ? [x] : vec(permutedims(x, ndims(x):-1:1))",
        'report(x) = println(join([join(reim(z), " ") for z in rows(x)], " "))',
    ]
    for i, (formula, calls, _) in enumerate(jobs):
        code = formula.code("julia")
        name = re.findall(r"^function (\w+)", code, re.MULTILINE)[-1]
        lines += [f"module Case{i}", code, "end"]
        lines += [f"report(Case{i}.{name}({', '.join(map(_julia_literal, x))}))" for x in calls]
    (directory / "code.jl").write_text("\n".join(lines))
    command = [julia, "--startup-file=no", "--compile=min", "-O0", directory / "code.jl"]
    return _numbers(subprocess.check_output(command, text=True).splitlines())


def _wolfram_literal(x):
    if np.ndim(x):
        return "{" + ", ".join(map(_wolfram_literal, x)) + "}"
    if np.iscomplexobj(x):
        return f"({_wolfram_literal(x.real)} + {_wolfram_literal(x.imag)} I)"
    return "(" + f"{x:.16e}".replace("e+", "e").replace("e", "`*^") + ")"


def _mathematica(jobs, directory):
    mathics = program("mathics3")
    lines = [
        "Digits[x_] := If[x == 0, {0, 0}, {Round[x*2^(60 - #)], # - 60} &[Floor[Log[2, Abs[x]]]]]",
        "Parts[z_] := {Digits[Re[z]], Digits[Im[z]]}",
        'Report[x_] := Print["= ", Flatten[Map[Parts, N[Flatten[{x}]]]]]',
    ]
    for formula, calls, _ in jobs:
        code = formula.code("mathematica")
        name = re.search(r"^(\w+)\[", code, re.MULTILINE)[1]
        lines += [f"Clear[{name}]", code]
        lines += [f"Report[{name}[{', '.join(map(_wolfram_literal, x))}]]" for x in calls]
    (directory / "code.m").write_text("\n".join([*lines, "Quit[]"]))
    output = subprocess.check_output([mathics, "-q", "-f", directory / "code.m"], text=True)
    for line in re.findall(r"^= \{(.*)\}", output, re.MULTILINE):
        parts = [float(x) if re.fullmatch(r"-?\d+", x) else np.nan for x in line.split(", ")]
        yield (np.array(parts[::2]) * 2.0 ** np.array(parts[1::2])).view(complex)


def _numbers(lines):
    return [np.array(line.split(), dtype=float).view(complex) for line in lines]


_RUNNERS = {"numpy": _numpy, "c": _c, "julia": _julia, "mathematica": _mathematica}
