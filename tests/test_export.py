"""Exported code, run in its own language and compared with the library's numbers."""

import ctypes
import shutil
import subprocess

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import symgeo as sg
from tests.catalogue import quaternion_diagonal, rotations, sample, unit_tangent

n, k = sympy.symbols("n k", positive=True, integer=True)
a, b = sympy.symbols("a b", positive=True)
TENSORS = {
    "tension": 0,
    "second_fundamental_form": 2,
    "ricci": 2,
    "sectional_curvature": 2,
    "riemann": 3,
}
CASES = [
    (sg.Sphere(4, a), {"a": 2.0}),
    (sg.Stiefel(4, 2), {}),
    (sg.Stiefel(3, 2, "complex"), {}),
    (sg.Stiefel(3, 2, "quaternion"), {}),
    (sg.Grassmannian(3, 1, "quaternion"), {}),
    (sg.QuaternionicStructures(2), {}),
    (sg.ScaledStiefel(4, [a, b]), {"a": 2.0, "b": 3.0}),
    (sg.Isospectral([a, 1, 0], [1, 2, 1], "complex"), {"a": 3.0}),
    (sg.SingularValueOrbit(3, 4, [2, 1]), {}),
    (sg.TakagiOrbit([2, 1, 1, 0]), {}),
    (sg.Orbit(rotations(3), [[a, 0], [0, 1], [0, 0]]), {"a": 2.0}),
    (sg.AdjointOrbit(sg.SU(2), [[1j, 1], [-1, 0]]), {}),
    (sg.AdjointOrbit(sg.Sp(1), quaternion_diagonal(1, 2)), {}),
]
ODD_NAMES = [
    "lambda",
    "double",
    "end",
    "I",
    "x; exit(1)",
    "n'",
    "α",
    "2a",
    "numpy",
    "*/ %",
    "pow",
    "N",
]


def calls(M, values):
    """Yield each tensor with the arguments of its exported function, and the expected result."""
    concrete = M.subs(**values)
    p, *vectors = (x[0] for x in sample(concrete, vectors=3))
    if at_base := M._blocks is None:
        p, rng = concrete.base_point, np.random.default_rng(0)
        vectors = [unit_tangent(concrete, p, rng) for _ in vectors]
    for name, count in TENSORS.items():
        formula = getattr(M, name)
        symbols = [values[symbol.name] for symbol in formula._program().scalars]
        expected = formula(p, *vectors[:count], **values)
        yield formula, [p, *vectors[:count]][at_base:], symbols, np.asarray(expected)


def numpy_function(formula):
    namespace = {}
    exec(formula.code("numpy"), namespace)
    return namespace[formula.name]


def compiled(sources, directory):
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    (directory / "code.c").write_text("\n".join(sources))
    flags = ["-std=c99", "-Wall", "-Werror", "-pedantic", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "code.c", "-o", "code.so", "-lm"], cwd=directory, check=True)
    return ctypes.CDLL(str(directory / "code.so"))


@pytest.mark.parametrize(("M", "values"), CASES, ids=str)
def test_numpy_tensors(M, values):
    for formula, arrays, symbols, expected in calls(M, values):
        function = numpy_function(formula)
        assert_allclose(function(*arrays, *symbols), expected, atol=1e-12, strict=True)
        if arrays:
            batched = function(np.stack([[arrays[0]] * 3] * 2), *arrays[1:], *symbols)
            assert_allclose(batched, [[expected] * 3] * 2, atol=1e-12, strict=True)


@pytest.mark.parametrize(("M", "values"), [*CASES, (sg.Stiefel(300, 40), {})], ids=str)
def test_c_tensors(M, values, tmp_path):
    library = compiled([getattr(M, name).code("c") for name in TENSORS], tmp_path)
    for formula, arrays, symbols, expected in calls(M, values):
        function, out = library[formula.name], np.empty_like(expected, order="C")
        function.restype = ctypes.c_double
        arrays = list(map(np.ascontiguousarray, arrays))
        arguments = [*(x.ctypes for x in arrays), *map(ctypes.c_double, symbols)]
        returned = function(*arguments, *[out.ctypes] * bool(out.ndim))
        assert_allclose(out if out.ndim else returned, expected, atol=1e-11)


def julia_literal(x):
    x = np.asarray(x)
    entries = ", ".join(
        f"complex({z.real}, {z.imag})" if np.iscomplexobj(x) else str(z) for z in x.ravel("F")
    )
    return f"reshape([{entries}], {x.shape})" if x.ndim else entries


def wolfram_literal(x):
    if np.ndim(x):
        return "{" + ", ".join(map(wolfram_literal, x)) + "}"
    return f"({np.real(x):.17f} + {np.imag(x):.17f} I)" if np.iscomplexobj(x) else f"({x:.17f})"


@pytest.mark.skipif(not shutil.which("julia"), reason="no Julia")
def test_julia_tensors(tmp_path):
    lines = []
    for formula, arrays, symbols, expected in (call for case in CASES for call in calls(*case)):
        call = f"{formula.name}({', '.join(map(julia_literal, [*arrays, *symbols]))})"
        lines += [
            formula.code("julia"),
            f"println(maximum(abs.({call} - {julia_literal(expected)})))",
        ]
    (tmp_path / "code.jl").write_text("\n".join(lines))
    errors = subprocess.check_output(["julia", "--compile=min", tmp_path / "code.jl"]).split()
    assert_allclose(list(map(float, errors)), np.zeros(len(CASES) * len(TENSORS)), atol=1e-11)


@pytest.mark.skipif(not shutil.which("mathics3"), reason="no Mathics")
@pytest.mark.parametrize(("M", "values"), CASES, ids=str)
def test_mathematica_tensors(M, values, tmp_path):
    lines = []
    for formula, arrays, symbols, expected in list(calls(M, values))[:3]:
        first, *rest = formula.name.split("_")
        arguments = ", ".join(map(wolfram_literal, [*arrays, *symbols]))
        call = f"{first}{''.join(map(str.title, rest))}[{arguments}]"
        lines += [
            formula.code("mathematica"),
            f"Print[Max[Abs[{call} - {wolfram_literal(expected)}]] < 10^-11];",
        ]
    (tmp_path / "code.m").write_text("\n".join([*lines, "Quit[]"]))
    output = subprocess.check_output(["mathics3", "-q", "-f", tmp_path / "code.m"], timeout=60)
    assert output.split().count(b"True") == 3


def test_symbolic_sizes_come_from_the_shapes():
    for M, concrete in (
        (sg.Stiefel(n, k), sg.Stiefel(6, 3)),
        (sg.ComplexStructures(n), sg.ComplexStructures(3)),
    ):
        p, u, v = sample(concrete, vectors=2)
        assert_allclose(numpy_function(M.ricci)(p, u, v), concrete.ricci(p, u, v), atol=1e-13)
        with pytest.raises(sg.SymgeoError, match="concrete sizes"):
            M.ricci.code("c")


def test_scalars_do_not_overflow_or_truncate(tmp_path):
    risk = sg.bayes_risk(sg.Stiefel(n, k))
    big = sg.Formula(sympy.Rational(10**30 + 1, 3) * n**5 / k + sympy.pi * sympy.sqrt(2), "big")
    library = compiled([risk.code("c"), big.code("c")], tmp_path)
    for formula, arguments in (
        (risk, {"eps": 1, "k": 10**6, "n": 10**8}),
        (big, {"k": 7, "n": 10**6}),
    ):
        function, expected = library[formula.name], formula(**arguments)
        function.restype = ctypes.c_double
        assert function(*map(ctypes.c_double, arguments.values())) == pytest.approx(
            expected, rel=1e-14
        )
        assert_allclose(
            numpy_function(formula)(*np.array([list(arguments.values())]).T), expected, rtol=1e-14
        )


def test_symbol_names_never_become_code(tmp_path):
    symbols = sorted(map(sympy.Symbol, ODD_NAMES), key=str)
    formula = sg.Formula(sum(symbol ** (i + 1) for i, symbol in enumerate(symbols)), "f")
    values = np.linspace(0.5, 1.5, len(symbols))
    expected = (values ** np.arange(1, len(values) + 1)).sum()
    assert formula(**dict(zip(map(str, symbols), values, strict=True))) == pytest.approx(expected)
    assert numpy_function(formula)(*values) == pytest.approx(expected)
    function = compiled([formula.code("c")], tmp_path).f
    function.restype = ctypes.c_double
    assert function(*map(ctypes.c_double, values)) == pytest.approx(expected)
    for language in ("julia", "mathematica"):
        assert "exit(" not in formula.code(language)
    assert (
        sg.Formula(sympy.Symbol(r"\input{x} 5%")).code("latex")
        == r"\text{\textbackslash{}input\{x\} 5\%}"
    )
    assert sg.Formula(sympy.Symbol(r"\lambda_1")).code("latex") == r"\lambda_{1}"


def test_unknown_language_or_function():
    with pytest.raises(sg.SymgeoError, match="language must be"):
        sg.Sphere(3).tension.code("fortran")
    with pytest.raises(sg.SymgeoError, match="which c lacks"):
        sg.Formula(sympy.zeta(a)).code("c")
