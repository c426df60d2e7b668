"""Exported tensors, run in their own language and compared with the library's numbers."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import symgeo as sg
from symgeo.cli import app
from tests.formula.exported import FAMILIES, LANGUAGES, TENSORS, formulas_of, numpy_function, run
from tests.manifolds.catalogue import sample, unit_tangent

n, k = sympy.symbols("n k", positive=True, integer=True)
a, b = sympy.symbols("a b", positive=True)
ODD_NAMES = [
    *(
        "lambda",
        "double",
        "end",
        "I",
        "x; exit(1)",
        "n'",
        "α",
        "alpha",
        "2a",
        "numpy",
        "*/ %",
        "pow",
    ),
    *(
        "N",
        "_",
        '"',
        "M_PI",
        "wide_exp",
        "exp",
        "c",
        "t1",
        "unit",
        "mp",
        "eps",
        "isnan",
        "max",
        "NaN",
    ),
    *("a_b", "aB", "values", "角", "f", "free"),
]


def arguments(M, values):
    """Return a point and three tangent vectors, and whether exported code leaves the point out."""
    concrete = M.subs(**values)
    p, *vectors = (x[0] for x in sample(concrete, vectors=3))
    if at_base := M.group_action.blocks is None:
        p, rng = concrete.base_point, np.random.default_rng(0)
        vectors = [unit_tangent(concrete, p, rng) for _ in vectors]
    return [p, *vectors], at_base


def calls(M, values):
    """Yield each formula with the arguments of its exported function, and the expected result."""
    arrays, at_base = arguments(M, values)
    for formula in formulas_of(M):
        given = values | {"eps": 0.1} if isinstance(formula, sg.Expansion) else values
        used = arrays[: TENSORS.get(formula.name, -1) + 1]
        symbols = [given[symbol.name] for symbol in formula._program().scalars]
        yield formula, [*used[at_base:], *symbols], np.asarray(formula(*used, **given))


def assert_agree(language, cases, directory, tolerance=1e-12):
    jobs = [(formula, [given], np.shape(expected)) for formula, given, expected in cases]
    for (formula, _, expected), found in zip(cases, run(language, jobs, directory), strict=True):
        margin = tolerance * max(1, np.abs(expected).max())
        assert_allclose(found[0], expected, rtol=0, atol=margin, err_msg=formula.name)


@pytest.fixture(scope="module")
def every_family():
    return [call for M, values in FAMILIES for call in calls(M, values)]


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_family(language, every_family, tmp_path):
    # The curvature of orbits with several spectral parts runs to hundreds of products, which Julia
    # takes long to compile and Mathics to run.
    limit = {"julia": 12_000, "mathematica": 2000}.get(language)
    cases = [x for x in every_family if not limit or len(x[0].code(language)) < limit]
    assert_agree(language, cases, tmp_path)


def test_numpy_takes_batches(every_family):
    for formula, given, expected in every_family:
        if given and np.ndim(given[0]):
            batched = numpy_function(formula)(np.stack([[given[0]] * 3] * 2), *given[1:])
            assert_allclose(batched, np.array([[expected] * 3] * 2), atol=1e-12, strict=True)


def test_c_keeps_large_matrices_off_the_stack(tmp_path):
    assert_agree("c", list(calls(sg.Stiefel(300, 40), {})), tmp_path, 1e-11)


@pytest.mark.parametrize("language", LANGUAGES)
def test_charts(language, tmp_path):
    s, t = sympy.symbols("s t")
    graph = sg.Embedded([s, t, (s - 10) ** 4 + t**2], {s: (9, 11), t: (-1, 1)})
    at = {"s": 10.01, "t": 0.3}
    p = graph.embedding(**at)
    vectors = graph.tangent_project(p, np.random.default_rng(1).normal(size=(3, 3)))
    cases = [
        (formula, [*vectors[:count], *at.values()], formula(*vectors[:count], **at))
        for formula, count in ((getattr(graph, name), count) for name, count in TENSORS.items())
    ]
    assert_agree(language, cases, tmp_path)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_thin_plane_keeps_its_curvature(language, tmp_path):
    cases = []
    for M, values in (FAMILIES[1], FAMILIES[2], FAMILIES[-3]):
        (p, u, v, _), at_base = arguments(M, values)
        given = [*[p, u, u + 1e-5 * v][at_base:], *values.values()]
        cases.append((M.sectional_curvature, given, M.sectional_curvature(p, u, v, **values)))
    assert_agree(language, cases, tmp_path, 1e-10)


@pytest.mark.parametrize("values", [[1.001, 1, 0], [1.03, 1, 0.98, 0], [20, 2, 1]], ids=str)
@pytest.mark.parametrize("family", [sg.Isospectral, sg.TakagiOrbit])
def test_spectral_parts_keep_ten_digits_or_are_refused(family, values, tmp_path):
    values = [sympy.nsimplify(value) for value in values]
    M = family(values)
    (p, u, v, _), _ = arguments(M, {})
    cases = [(M.tension, [p], M.tension(p)), (M.ricci, [p, u, v], M.ricci(p, u, v))]
    assert_agree("numpy", cases, tmp_path, 1e-10)
    with pytest.raises(sg.SymgeoError, match="too close"):
        family([sympy.Rational(10001, 10000), 1, 0]).sectional_curvature.code("numpy")
    crowded = family([values[1] + sympy.Rational(1, 10**7), *values[1:]])
    with pytest.raises(sg.SymgeoError, match="too close"):
        crowded.ricci.code("numpy")


def test_symbolic_values_that_nearly_tie_fail_when_the_code_runs(tmp_path):
    M, values = sg.ScaledStiefel(4, [a, b]), {"a": 2.0, "b": 2.000001}
    (p, *_), _ = arguments(M, values)
    with pytest.raises(ValueError, match="too close"):
        numpy_function(M.tension)(p, *values.values())
    (found,) = run("c", [(M.tension, [(p, *values.values())], p.shape)], tmp_path)
    assert np.isnan(found).all()


def test_the_command_leaves_out_what_is_refused():
    result = CliRunner().invoke(app, ["derive", "isospectral", "1.001,1,0", "--format", "python"])
    assert "# riemann is left out: the values of X are too close" in result.output
    assert "def ricci(" in result.output


def test_symbolic_sizes_come_from_the_shapes():
    for M, concrete in (
        (sg.Stiefel(n, k), sg.Stiefel(6, 3)),
        (sg.ComplexStructures(n), sg.ComplexStructures(3)),
    ):
        p, u, v = sample(concrete, vectors=2)
        assert_allclose(numpy_function(M.ricci)(p, u, v), concrete.ricci(p, u, v), atol=1e-13)
        with pytest.raises(sg.SymgeoError, match="concrete sizes"):
            M.ricci.code("c")


@pytest.mark.parametrize("language", LANGUAGES)
def test_formulas_that_cannot_cancel_stay_plain(language):
    M = sg.Stiefel(n, k)
    for formula in (M.scalar_curvature, M.tension_norm2, sg.bayes_risk(M), sg.Formula(a / (a + b))):
        assert len(formula.code(language)) < 400


@pytest.mark.parametrize("language", LANGUAGES[:3])
def test_scalars_do_not_overflow_or_truncate(language, tmp_path):
    risk = sg.bayes_risk(sg.Stiefel(n, k))
    big = sg.Formula(sympy.Rational(10**30 + 1, 3) * n**5 / k + sympy.pi * sympy.sqrt(2), "big")
    cases = [
        (risk, [1, 10**6, 10**8], risk(1, k=10**6, n=10**8)),
        (big, [7, 10**6], big(k=7, n=10**6)),
    ]
    assert_agree(language, cases, tmp_path, 1e-14)


@pytest.mark.parametrize("language", LANGUAGES)
def test_names_never_become_code(language, tmp_path):
    symbols = sorted(map(sympy.Symbol, ODD_NAMES), key=str)
    powers, values = np.arange(1, len(symbols) + 1), np.linspace(0.5, 1.1, len(symbols))
    total = sum(symbol ** int(power) for symbol, power in zip(symbols, powers, strict=True))
    cases = [(sg.Formula(total, "f"), values.tolist(), (values**powers).sum())]
    cases += [(sg.Formula(sympy.exp(a) - 1, name), [1e-9], np.expm1(1e-9)) for name in ODD_NAMES]
    assert not any("exit(" in formula.code(language) for formula, _, _ in cases)
    assert_agree(language, cases, tmp_path)


def test_unknown_language_or_function():
    with pytest.raises(sg.SymgeoError, match="language must be"):
        sg.Sphere(3).tension.code("fortran")
    with pytest.raises(sg.SymgeoError, match="which c lacks"):
        sg.Formula(sympy.zeta(a)).code("c")
