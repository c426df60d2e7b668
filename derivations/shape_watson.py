"""Results 10.6 to 10.8 of Dryden and Mardia: the complex Watson model of planar shape."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.integrate
import scipy.special
import sympy
from sympy import exp, latex, pi

from derivations._page import Page, check
from derivations.shape_bingham import with_scatter
from symgeo import closed_forms, shapes, special

p = sympy.Symbol("p", integer=True, positive=True)
xi, kappa, s = sympy.symbols("xi kappa s", positive=True)


def integral(size: int, concentration: float, power: int = 0, end: float = 1) -> Any:
    """Return ∫ sᵖ⁻²·exp(−ξs)·s^power ds by quadrature, where s = sin²ρ."""
    end = min(end, 200 / concentration)
    return scipy.integrate.quad(
        lambda x: x ** (size - 2 + power) * np.exp(-concentration * x), 0, end, epsabs=0
    )[0]


def constant(page: Page) -> None:
    page.section("Result 10.6: the constant")
    c = closed_forms.complex_watson_constant(p, xi).expr
    page.text(r"""On the uniform sphere in $\mathbb C^p$, $p = k - 1$, the variable $s = \sin^2\rho$
        has the density $(p - 1)s^{p-2}$. The integral of $e^{\xi(1 - s)}$, with $\xi = 2\kappa$,
        is""")
    page.math(f"c = {latex(c)}")
    page.text("For each k it is elementary (10.11). SymPy's integral in s and quadrature agree.")
    rows = []
    for size in 2, 3, 5:
        front = 2 * pi**size / sympy.factorial(size - 2)
        direct = front * sympy.integrate(s ** (size - 2) * exp(xi * (1 - s)), (s, 0, 1))
        closed = closed_forms.complex_watson_constant(size, xi).expr
        check(sympy.simplify(direct - closed) == 0, "the integral in s is the closed form")
        numbers = special.log_complex_watson(size, 3), float(sympy.log(c.subs({p: size, xi: 3})))
        check(np.allclose(numbers, 3 + np.log(float(front) * integral(size, 3))), "values agree")
        rows.append([size + 1, f"${latex(sympy.factor(closed))}$", f"{numbers[0]:.9f}"])
    page.table(["$k$", "$c$", r"$\log c$ at $\xi = 3$"], rows)


def estimates(page: Page) -> None:
    page.section("Result 10.7: maximum likelihood")
    leading = closed_forms.watson_expansion(p, xi, order=0, field="complex").expr
    n, top, k = sympy.Symbol("n"), sympy.Symbol("l_p"), sympy.Symbol("k")
    equation = sympy.simplify(sympy.diff(leading, xi) / leading) - top / n
    (root,) = sympy.solve(equation.subs({xi: 2 * kappa, p: k - 1}), kappa)
    check(sympy.cancel(root - n * (k - 2) / (2 * (n - top))) == 0, "the estimate is (10.12)")
    page.text(r"""The log likelihood $\xi\,\mu^*S\mu - n\log c$ is greatest when $\mu$ is the top
        eigenvector of $S$, and $d\log c/d\xi = l_p/n$. Apart from exponentially small terms,""")
    page.math(rf"c \approx {latex(leading)}, \qquad \hat\kappa \approx {latex(root)}")
    page.text("This is (10.12). For k = 6, quadrature confirms each exact estimate below.")
    rows = []
    for share in 0.3, 0.5, 0.7, 0.9:
        fit = shapes.fit_watson(with_scatter([(1 - share) / 4] * 4 + [share]))
        mean = integral(5, 2 * fit.kappa, power=1) / integral(5, 2 * fit.kappa)
        check(abs(mean - (1 - share)) < 1e-10, "the fitted mean of sin²ρ is the sample's")
        rows.append([share, f"{fit.kappa:.6f}", f"{fit.approximate_kappa:.6f}"])
    page.table(["$l_p/n$", "`fit_watson`", "(10.12)"], rows)


def limit(page: Page) -> None:
    page.section("Result 10.8: high concentration")
    mu, z = (sympy.Matrix(sympy.symbols(f"{name}:3")) for name in ("mu", "z"))
    v = z - mu * mu.H * z / (mu.H * mu)[0]
    defect = (v.H * v - z.H * z + z.H * mu * mu.H * z / (mu.H * mu)[0])[0]
    check(sympy.cancel(defect) == 0, "the squared tangent coordinate is 1 − cos²ρ")
    page.text(r"""The tangent coordinate $v = (I - \mu\mu^*)z$ has $v^*v = \sin^2\rho$, which is
        (10.13). So the density is proportional to $e^{-2\kappa v^*v}$, and the surface measure is
        Lebesgue measure in $v$ times the uniform angle. So $v$ has exactly the complex normal
        distribution with covariance $(I - \mu\mu^*)/(2\kappa)$, cut off at $|v| = 1$. For
        $Q = 4\kappa\sin^2\rho$ the moment generating function tends to""")
    t = sympy.Symbol("t", negative=True)
    leading = closed_forms.watson_expansion(p, xi, order=0, field="complex").expr
    tilted = sympy.Symbol("eta", positive=True)
    ratio = exp(xi - xi * tilted) * leading.subs(xi, xi * tilted) / leading
    generating = sympy.simplify(ratio).subs(tilted, 1 - 2 * t)
    check(sympy.simplify(generating * (1 - 2 * t) ** (p - 1)) == 1, "the limit is χ²")
    page.math(rf"\mathrm E\,e^{{tQ}} \to {latex(generating)}")
    page.text(r"""which is that of $\chi^2$ on $2k - 4$ degrees of freedom (10.14). The cut-off is
        the only error, so the largest error of the distribution function is the $\chi^2$ tail
        beyond $4\kappa$. Quadrature agrees, for $k = 6$:""")
    rows, point = [], scipy.special.chdtri(8, 0.05)
    for value in 2, 4, 6, 10:
        exact = integral(5, 2 * value, end=min(1, point / (4 * value))) / integral(5, 2 * value)
        tail = scipy.special.chdtrc(8, 4 * value)
        check(abs(exact - min(1, 0.95 / (1 - tail))) < 1e-10, "Q is a truncated χ²")
        rows.append([value, f"{exact:.6f}", f"{tail:.2g}"])
    page.table([r"$\kappa$", r"chance of $Q$ below the 95% point", "largest error"], rows)


def pages() -> Iterator[Page]:
    page = Page("derived/shape-watson", "The complex Watson model of shape")
    page.text("Results and equations are numbered as in Dryden and Mardia (2016), §10.3.")
    constant(page)
    estimates(page)
    limit(page)
    yield page
