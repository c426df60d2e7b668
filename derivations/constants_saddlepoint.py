"""The saddlepoint approximations of Kume and Wood (2005), and their measured error."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import sympy

from derivations._page import Page, check
from symgeo import special
from symgeo.closed_forms import log_saddlepoint, saddlepoint_correction

SCALES = np.append(0, np.geomspace(0.1, 1e8, 91))[:, None]


def spectra(p: int) -> np.ndarray:
    """Return bipolar, girdle and evenly spaced eigenvalues, at each scale."""
    pole = np.eye(p)[0]
    return np.concatenate([SCALES * shape for shape in (pole - 1, -pole, np.linspace(-1, 0, p))])


def pages() -> Iterator[Page]:
    """Derive the correction, and measure the three orders against the contour integral."""
    page = Page("derived/constants-saddlepoint", "Saddlepoint approximations")
    page.text(r"""Write the integrand of the [contour integral](../constants.md) as $e^{K(s)}$. At
        its saddle point a Gaussian takes its place, which gives the first-order approximation""")
    page.math(r"c_1 = 2\pi^A e^{K} / \sqrt{2\pi K''}.")
    page.text(r"""Kume and Wood (2005) refine it to $c_2 = c_1(1 + T)$ and $c_3 = c_1 e^T$. With
        $\rho_j = K^{(j)}/(K'')^{j/2}$, the Gaussian mean of the next terms of $e^K$ is""")
    correction = saddlepoint_correction()
    page.math(f"T = {correction.code('latex')}.")

    # For the uniform distribution the integral is 1/Γ(A), so T must be Stirling's term.
    A, x = sympy.symbols("A x", positive=True)
    K = x - A * sympy.log(x)
    rho = {f"rho{j}": K.diff(x, j) / sympy.sqrt(K.diff(x, 2)) ** j for j in (3, 4)}
    uniform = correction.expr.subs({s: rho[s.name] for s in correction.expr.free_symbols})
    check(uniform.subs(x, A) == -1 / (12 * A), "T is Stirling's")
    page.text(r"For the uniform distribution $T = -1/(12A)$, the first term of Stirling's series.")

    page.section("Measured error")
    page.text(r"""The table has the largest error in $\log c$, which is about the relative error in
        $c$, over concentrations from 0 to $10^8$. The Bingham rows cover bipolar, girdle and evenly
        spaced eigenvalues. The error does not vanish as the concentration or the dimension grows,
        since one eigenvalue can still stand alone.""")
    sizes: dict[Literal["real", "complex"], tuple[int, ...]]
    sizes = {"real": (2, 3, 4, 10, 100), "complex": (2, 10)}
    cases: list[tuple[str, Any, Any, Literal["real", "complex"]]] = [
        (f"{field} Bingham, p = {p}", spectra(p), None, field)
        for field, dims in sizes.items()
        for p in dims
    ]
    cases += [
        (f"Kent, β = {ratio}κ", SCALES * [0, ratio, -ratio], SCALES * [1, 0, 0], "real")
        for ratio in (0, 0.4, 0.5, 1)
    ]
    rows = []
    for name, values, linear, field in cases:
        real = values if field == "real" else values.repeat(2, axis=1)
        exact = special.log_fisher_bingham(real, 0 * real if linear is None else linear)
        found = [log_saddlepoint(values, linear, order=order, field=field) for order in (1, 2, 3)]
        errors = abs(np.array(found) - exact).max(axis=1)
        check((errors < [0.16, 0.11, 0.11]).all(), f"the errors for {name} are as documented")
        rows.append([name, *(f"{error:.3f}" for error in errors)])
    page.table(["Distribution", "Order 1", "Order 2", "Order 3"], rows)
    yield page
