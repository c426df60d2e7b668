"""LaTeX, compiled by pdflatex with amsmath alone and measured against the article's line."""

import re
import subprocess

import pytest
import sympy
from sympy import cos, exp, sin, sqrt

import symgeo as sg
from symgeo import closed_forms
from symgeo.formula import ArrayFormula, display
from symgeo.formula.latex.lines import SEPARATOR
from tests.formula.exported import FAMILIES, formulas_of, numpy_function, program

x, y, z = sympy.symbols("x y z")
n, k = sympy.symbols("n k", positive=True, integer=True)
LONG = sympy.expand((x + 2 * y - z) ** 6)
NAMES = [
    *(
        "θ",
        "θ₁",
        "Ω_α",
        "ϕ",
        "Α",
        "αβ",
        "角度",
        "длина",
        "é",
        "ą",
        "ß",
        "😀",
        "",
        " ",
        "\x01\x7f",
        "\n",
    ),
    *(
        "a_",
        "_",
        "x^2",
        "x__1",
        "x'",
        "a b",
        "50%",
        "#1",
        "$",
        "&",
        "{",
        "}",
        "~",
        "<|>",
        '"',
        "\\",
    ),
    *(r"\input{x}", r"\Alpha", r"\end{aligned}", r"\right)", "^^5c", r"a,\quad b", "xscr", "gimel"),
    *("Alpha", "xhat", "norm", "W" * 80, "a long name " * 9, "%" * 70, "θ" * 60, "角" * 30),
    "".join(map(chr, range(0xA0, 0x250))),
]
WIDE = [
    LONG,
    1 / LONG,
    LONG / (LONG + 1),
    sqrt(LONG) + LONG ** sympy.Rational(1, 3),
    exp(LONG) * sin(LONG) ** 2,
    LONG**LONG,
    abs(LONG) + sympy.floor(LONG) + sympy.Mod(LONG, 3) + sympy.Max(LONG, 1),
    sympy.binomial(LONG, 2) + sympy.conjugate(sympy.gamma(LONG)) + sympy.besseli(LONG, x),
    sympy.hyper([1, x], [LONG], LONG),
    sympy.Piecewise((LONG, x > 0), (1, LONG < 1), (0, True)),
    sympy.Integral(LONG, (x, 0, LONG.subs(x, 1))) + sympy.Sum(LONG * k, (k, 1, n)),
    sympy.prod(sympy.symbols("M:60")),
    sympy.prod(x + i for i in range(40)),
    sum(sympy.asinh(i * x) * sympy.re(y + i * z) * cos(x) ** i for i in range(1, 12)),
    sum(sympy.Symbol(f"W_{i}") ** sympy.Symbol("W") / (i + x) ** 2 for i in range(30)),
    sympy.Rational(3**400, 7**200) * x + 11**300 + sympy.pi.n(200) * y,
]


def assert_compiles_and_fits(formulas, directory):
    pdflatex = program("pdflatex")
    displays = (rf"\[ R(U, V)W = {formula.code('latex')} \]\newpage" for formula in formulas)
    lines = [r"\documentclass{article}\usepackage{amsmath}\begin{document}", *displays]
    (directory / "page.tex").write_text("\n".join([*lines, r"\end{document}"]), encoding="utf-8")
    command = [pdflatex, "-draftmode", "-no-shell-escape", "-halt-on-error", "page.tex"]
    done = subprocess.run(command, cwd=directory, capture_output=True, stdin=subprocess.DEVNULL)
    log = (directory / "page.log").read_text(encoding="latin-1")
    assert done.returncode == 0, log[-1500:]
    assert not re.findall(r"Overfull \\hbox.*|Missing character.*", log)


def test_every_family(tmp_path):
    manifolds = [*(M for M, _ in FAMILIES), sg.Stiefel(n, k), sg.Grassmannian(n, k, "complex")]
    assert_compiles_and_fits([f for M in manifolds for f in formulas_of(M)], tmp_path)


def test_charts_constants_and_arrays(tmp_path):
    graph = sg.Embedded([x, y, x**3 + x * y**2], {x: (-1, 1), y: (-1, 1)})
    sphere = sg.Sphere(3)
    formulas = [
        *(graph.metric, graph.riemann, graph.tension, graph.sectional_curvature),
        sg.bayes_risk(sg.Stiefel(n, k), order=6),
        sg.bayes_risk(sphere, sg.Prior(1 / (2 + sin(sphere.variables[0])))),
        closed_forms.complex_watson_moment(40, x),
        closed_forms.complex_bingham_constant(sympy.symbols("a:f")),
        closed_forms.watson_expansion(n, sympy.Symbol("kappa", positive=True), 5),
        ArrayFormula(sympy.ImmutableMatrix(14, 14, lambda i, j: x**i + j)),
        ArrayFormula(sympy.Array(range(1000, 1081), (3, 3, 3, 3)) * (x + y)),
        *map(sg.Formula, [*WIDE, LONG / (x + 1)]),
    ]
    assert_compiles_and_fits(formulas, tmp_path)


def test_any_name_compiles(tmp_path):
    symbols = [sympy.Symbol(name) ** 2 / 3 + x ** sympy.Symbol(name) for name in NAMES]
    functions = [sympy.Function(name)(x) ** 2 + sympy.Function(name)(x).diff(x) for name in NAMES]
    assert_compiles_and_fits(map(sg.Formula, [*symbols, *functions]), tmp_path)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("θ", r"\theta"),
        ("κ₂", r"\kappa_{2}"),
        ("norm", "norm"),
        ("xhat_1", r"\hat{x}_{1}"),
        (r"\lambda_1", r"\lambda_{1}"),
        ("角é", r"\text{[U+89D2]é}"),
        (r"\input{x} 5%", r"\text{\textbackslash{}input\{x\} 5\%}"),
    ],
)
def test_names_stay_text(name, expected):
    assert sg.Formula(sympy.Symbol(name)).code("latex") == expected
    assert sg.Formula(sympy.Function(name)(x)).code("latex").count(expected) == 1


def squeezed(latex):
    """Drop what only lays a formula out."""
    layout = r"\\(?:quad|times|backslash|left|right|middle|Big[lr]?|\\|,)|[\s{}&]"
    return re.sub(layout, "", latex)


@pytest.mark.parametrize("formula", [*map(sg.Formula, WIDE), sg.Stiefel(n, k).riemann])
def test_breaking_changes_nothing_but_the_layout(formula):
    first, *body, last = formula.code("latex").splitlines()
    assert (first, last) == (r"\begin{aligned}[t]", r"\end{aligned}")
    whole, *named = re.split(
        r", \\\\\n& (\\mathcal\{A\}_\{\d+\})\s+(?:\\\\\n& \\quad )?=", "\n".join(body)
    )
    for name, meaning in zip(named[::2], named[1::2], strict=True):
        whole = whole.replace(name, meaning)
    assert squeezed(whole) == squeezed(formula._typeset(display.latex, SEPARATOR))


def test_a_long_numerator_over_a_short_denominator_becomes_a_factor():
    body = squeezed(sg.Formula(LONG / (x + 1)).code("latex").removeprefix(r"\begin{aligned}[t]"))
    assert body == rf"\frac1x+1({squeezed(display.latex(LONG))})\endaligned"


def test_what_would_fill_pages(tmp_path):
    constant = closed_forms.complex_watson_constant(300, x)
    assert r"\oint \frac{e^{s}}{s^{299} \left(s - x\right)}" in constant.code("latex")
    assert_compiles_and_fits([constant, closed_forms.complex_watson_moment(60, x)], tmp_path)
    endless = sg.Formula(constant.expr)
    with pytest.raises(sg.LimitExceeded, match="lines"):
        endless.code("latex")
    assert endless._repr_latex_() is None


def test_numbers_past_the_limit_of_str():
    big = sympy.factorial(1599)
    formula = sg.Formula(x / big + big * y**2 - sympy.Rational(1, big))
    digits = display.decimal(big.p)
    assert len(digits) == 4431 and int(digits[:4000]) == big // 10**431
    assert repr(formula).count(digits) == 3
    assert squeezed(formula._repr_latex_()).count(digits) >= 2
    assert formula.code("mathematica").count(digits) == 3
    ratio = sg.Formula((big * x + 1) / (big * y - 1))
    assert numpy_function(ratio)(3, 4) == 0.75
