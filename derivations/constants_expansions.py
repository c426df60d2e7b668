"""The Bingham and Watson constants at high concentration."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import mpmath
import numpy as np
import sympy

from derivations._page import Page, check
from symgeo import special, verify_expansion
from symgeo.closed_forms import bingham_expansion, watson_expansion

kappa, a, b, p = sympy.symbols("kappa a b p", positive=True)
CHECKED = 4
MEMBER = {a: 3, b: 1, p: 6}


def confirm(claim: sympy.Expr, log_constant: Callable[..., Any], dim: list[int], unit: Any) -> None:
    """Compare a claim with the coefficients measured from ``log_constant(*dim, κ·unit)``."""

    def constant(k: Any) -> Any:
        # The digits of log c before its point are lost to c.
        return mpmath.exp(log_constant(*dim, np.multiply(unit, k), dps=mpmath.mp.dps + 8))

    verdict = verify_expansion(constant, claim.subs(MEMBER), kappa, sympy.oo)
    check(verdict.holds, f"the expansion of {log_constant.__name__} along {unit} holds")


def pages() -> Iterator[Page]:
    """Derive each series in symbols, and check one member of it."""
    page = Page("derived/constants-expansions", "Constants at high concentration")
    page.text(r"""As $\kappa$ grows, only the largest eigenvalue $\lambda_0$ matters in the
        [contour integral](../constants.md) for the eigenvalues $\kappa\lambda_i$. Let $a_i$ be half
        of each real multiplicity, $A = \sum a_i$ and $g_i = \lambda_0 - \lambda_i$. Expanding the
        other factors about $\lambda_0$, and integrating by Hankel's formula, gives""")
    page.math(
        r"c \sim 2\pi^A e^{\kappa\lambda_0} \prod_{i > 0} (\kappa g_i)^{-a_i} \sum_k "
        r"\frac{e_k}{\Gamma(a_0 - k)\,\kappa^k}, \qquad "
        r"\sum_k e_k s^k = \prod_{i > 0} (1 + s/g_i)^{-a_i}."
    )
    page.text(f"""`verify_expansion` confirms each series below through the relative order
        $\\kappa^{{-{CHECKED}}}$ against the numerical integral, at $a = 3$, $b = 1$ and $p = 6$.
        Where a series ends, its error is exponentially small. Equation numbers are those of Dryden
        and Mardia (2016).""")

    page.section("Bingham")
    field: Literal["real", "complex"]
    for values, field, remark in (
        ([-a, -b, 0], "real", "On the sphere in three dimensions:"),
        ([-a, 0, 0], "real", "Where the largest eigenvalue is tied, the series may end:"),
        ([-a, -b, 0], "complex", "The complex series is one term, which is (10.6):"),
    ):
        numbers = [int(sympy.S(value).subs(MEMBER)) for value in values]
        exact: Callable[..., Any]
        exact = special.log_bingham if field == "real" else special.log_complex_bingham
        confirm(bingham_expansion(values, kappa, CHECKED, field=field).expr, exact, [], numbers)
        shown = ", ".join(sympy.latex(kappa * value) for value in values)
        page.text(remark)
        page.math(rf"c({shown}) \sim {bingham_expansion(values, kappa, field=field).code('latex')}")

    page.section("Watson")
    for sign, field, remark in (
        (1, "real", "The bipolar case, in any dimension:"),
        (-1, "real", "The girdle, whose series ends for odd $p$:"),
        (-1, "complex", "The complex girdle. The complex bipolar case is one term, as above."),
    ):
        exact = special.log_watson if field == "real" else special.log_complex_watson
        claim = watson_expansion(p, sign * kappa, CHECKED, field=field).expr
        confirm(claim, exact, [MEMBER[p]], sign)
        series = watson_expansion(p, sign * kappa, 3, field=field).code("latex")
        page.text(remark)
        page.math(rf"c_p({sympy.latex(sign * kappa)}) \sim {series}")
    yield page
