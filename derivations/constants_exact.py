"""Kent's constant with every pattern of ties, the complex Watson constant, and their moments."""

from collections.abc import Iterator
from typing import Any

import mpmath
import sympy

from derivations._page import Page, check
from symgeo import closed_forms, special

DIGITS = 40
a, b, c, p, xi = sympy.symbols("lambda_1 lambda_2 lambda_3 p xi")
NUMBERS = {a: "-7.5", b: "-0.000000001", c: "0"}


def agree(formula: Any, contour: Any, claim: str) -> None:
    """Check that a formula's value has the digits of the contour integral."""
    check(abs(formula - contour) <= 10.0**-DIGITS * abs(contour), f"{claim} matches the contour")


def pages() -> Iterator[Page]:
    """Derive each formula, and check it where two eigenvalues nearly tie."""
    page = Page("derived/constants-exact", "Constants in closed form")
    page.text(r"""On the unit sphere in $\mathbb{C}^p$ the [contour integral](../constants.md) has
        poles and no cuts, so the complex Bingham constant is a sum of residues:""")
    page.math(
        r"c = 2\pi^p \sum_j \operatorname{Res}_{s = \lambda_j} \frac{e^s}{\prod_i (s - \lambda_i)}"
    )
    page.text(f"""For distinct eigenvalues this is Kent's formula, (10.5) of Dryden and Mardia
        (2016). A tie raises the order of a pole. Each formula below agrees with the numerical
        contour integral to {DIGITS} digits, at eigenvalues of which two are $10^{{-9}}$ apart.""")

    page.section("Patterns of ties for p = 3 and 4")
    for values in ([a, b, c], [a, b, b], [a, a, a], [a, b, c, c], [a, a, b, b], [a, b, b, b]):
        constant = closed_forms.complex_bingham_constant(values)
        given, numbers = {x.name: NUMBERS[x] for x in values}, [NUMBERS[x] for x in values]
        with mpmath.workdps(DIGITS + 5):
            contour = mpmath.exp(special.log_complex_bingham(numbers, dps=DIGITS + 2))
            agree(constant(**given, dps=DIGITS), contour, f"the constant of {values}")
        moments = special.complex_bingham_moments(numbers, dps=DIGITS)
        for moment, contour in zip(
            closed_forms.complex_bingham_moments(values), moments, strict=True
        ):
            agree(moment(**given, dps=DIGITS), contour, f"each moment of {values}")
        page.math(f"c({', '.join(map(sympy.latex, values))}) = {constant.code('latex')}")

    page.section("Moments")
    page.text(r"""A factor $|z_j|^2$ is a derivative in $\lambda_j$, which repeats that eigenvalue.
        So each moment is a ratio of two constants. For $p = 2$:""")
    moment = closed_forms.complex_bingham_moments([a, b])[0]
    page.math(rf"E|z_1|^2 = {sympy.latex(sympy.factor(moment.expr))}")

    page.section("The complex Watson distribution")
    page.text(r"""With the eigenvalues $\xi, 0, \dots, 0$ the constant is that of Result 10.6, where
        the book's $\kappa$ is $\xi/2$. For a given $p$ it is elementary.""")
    for dim in (p, 2, 3, 4):
        constant = closed_forms.complex_watson_constant(dim, xi)
        moment = closed_forms.complex_watson_moment(dim, xi)
        size, given = (9, {"xi": "-12.5", "p": "9"}) if dim is p else (dim, {"xi": "-12.5"})
        with mpmath.workdps(DIGITS + 5):
            contour = mpmath.exp(special.log_complex_watson(size, "-12.5", dps=DIGITS + 2))
            agree(constant(**given, dps=DIGITS), contour, f"Watson's constant for p = {dim}")
        contour = special.complex_watson_moments(size, "-12.5", dps=DIGITS)
        agree(moment(**given, dps=DIGITS), contour, f"Watson's moment for p = {dim}")
        shown = (sympy.latex(sympy.factor(formula.expr)) for formula in (constant, moment))
        page.math(r"c_{} = {}, \qquad E|\mu^* z|^2 = {}".format(dim, *shown))
    yield page
