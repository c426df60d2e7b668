"""Results 10.3 to 10.5 of Dryden and Mardia: the complex Bingham model of planar shape."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.integrate
import scipy.optimize
import scipy.stats
import sympy
from sympy import exp, latex, pi

from derivations._page import Page, check
from symgeo import closed_forms, shapes, special

a, b = sympy.symbols("lambda_1 lambda_2", negative=True)


def with_scatter(shares: list[float]) -> Any:
    """Return configurations whose S/n has these eigenvalues, by the orthogonality of roots of 1."""
    return shapes.icon(np.sqrt(shares) * np.fft.fft(np.eye(len(shares))))


def constant(page: Page) -> Any:
    page.section("Result 10.3: the constant")
    s, t = sympy.symbols("s_1 s_2", positive=True)
    inner = sympy.integrate(exp(a * s + b * t), (t, 0, 1 - s))
    c = 2 * pi**3 * sympy.integrate(sympy.expand(inner), (s, 0, 1), conds="none")
    formula = closed_forms.complex_bingham_constant([a, b, 0]).expr
    check(sympy.simplify(c - formula) == 0, "the integral over the simplex is Kent's sum")
    page.text(r"""In Kent's polar coordinates the surface measure of the sphere in $\mathbb C^p$,
        $p = k - 1$, is $2^{1-p}\,ds\,d\theta$ on a simplex times a torus. The density does not
        depend on the angles. For $k = 4$ and $\lambda_3 = 0$, SymPy's integral over the simplex
        equals the sum of residues (10.5):""")
    page.math(rf"c = 2\pi^3\iint e^{{{latex(a * s + b * t)}}}\,ds = {latex(formula)}")
    tied = closed_forms.complex_bingham_constant([a, a, 0]).expr
    check(sympy.simplify(sympy.limit(formula, b, a) - tied) == 0, "the tie is the limit")
    page.text(r"Its limit as $\lambda_2 \to \lambda_1$ is")
    page.math(latex(sympy.factor(tied)))
    rows = []
    for x, y in (-1, -0.5), (-7, -7), (-300, -40):
        area = scipy.integrate.dblquad(
            lambda v, u, x=x, y=y: np.exp(x * u + y * v), 0, 1, 0, lambda u: 1 - u, epsabs=1e-14
        )[0]
        values = special.log_complex_bingham([x, y, 0]), np.log(2 * np.pi**3 * area)
        check(abs(values[0] - values[1]) < 1e-10, "quadrature gives the same constant")
        rows.append([f"{x}, {y}, 0", *(f"{value:.9f}" for value in values)])
    page.table(["eigenvalues", "`log_complex_bingham`", "by quadrature"], rows)
    return formula


def estimates(page: Page, c: Any) -> None:
    page.section("Result 10.4: maximum likelihood")
    page.text(r"""The log likelihood is $\operatorname{tr}(AS) - n\log c$, with $S = \sum zz^*$.
        For ordered eigenvalues the trace is greatest when $A$ has the eigenvectors of $S$. So
        the modal shape is the full Procrustes mean. What is left is
        $\sum l_j\lambda_j - n\log c$, and so $\partial\log c/\partial\lambda_j = l_j/n$.
        At high concentration the constant is (10.6),""")
    leading = closed_forms.bingham_expansion([a, b, 0], 1, order=0, field="complex").expr
    share = sympy.Symbol("l_1") / sympy.Symbol("n")
    (root,) = sympy.solve(sympy.diff(sympy.log(leading), a) - share, a)
    check(root == -1 / share, "the approximate estimate is −n/l")
    page.math(rf"c \approx {latex(leading)}, \qquad \hat\lambda_1 \approx {latex(root)}")
    log_c, rows = sympy.lambdify([a, b], sympy.log(c)), []
    for shares in [0.2, 0.3, 0.5], [0.05, 0.15, 0.8], [0.01, 0.04, 0.95]:
        fit = shapes.fit_bingham(with_scatter(shares))
        start = fit.approximate_eigenvalues[:2]
        found = scipy.optimize.minimize(
            lambda x, shares=shares: log_c(*x) - x @ shares[:2],
            start,
            method="Nelder-Mead",
            options={"xatol": 1e-9, "fatol": 1e-14},
        )
        check(np.allclose(found.x, fit.eigenvalues[:2], rtol=1e-5), "a search finds the estimate")
        pairs = (", ".join(f"{x:.3f}" for x in pair) for pair in (fit.eigenvalues[:2], start))
        rows.append([", ".join(map(str, shares)), *pairs])
    page.text("A direct search of the likelihood confirms each exact estimate below.")
    page.table(["$l/n$", "`fit_bingham`", "$-n/l$"], rows)


def triangles(page: Page) -> None:
    page.section("Result 10.5: triangles and the Fisher distribution")
    u, v, x, y = sympy.symbols("u v x y", real=True)

    def on_sphere(re: Any, im: Any) -> Any:
        return sympy.Matrix([(1 - re**2 - im**2) / 2, re, im]) / (1 + re**2 + im**2)

    overlap = 1 + (u - sympy.I * v) * (x + sympy.I * y)
    cosine2 = sympy.expand(overlap * overlap.conjugate()) / (1 + u**2 + v**2) / (1 + x**2 + y**2)
    slope = sympy.cancel((cosine2 - sympy.S.Half) / on_sphere(u, v).dot(on_sphere(x, y)))
    check(slope == 2, "cos²ρ is linear in the point of the sphere")
    page.text(r"""A triangle's pre-shape is a multiple of $(1, w)$, and its point on the sphere of
        radius ½ is $l = ((1 - |w|^2)/2, \operatorname{Re} w, \operatorname{Im} w)/(1 + |w|^2)$.
        For two triangles, with points $l$ and $\nu$, SymPy finds""")
    page.math(rf"\cos^2\rho = \tfrac12 + {latex(slope)}\,l\cdot\nu")
    kappa = sympy.Symbol("kappa", positive=True)
    c = closed_forms.complex_bingham_constant([-2 * kappa, 0]).expr
    factor = 2 * pi * exp(-kappa) / c
    check(
        sympy.simplify((factor * pi * sympy.sinh(kappa) / kappa).rewrite(exp)) == 1,
        "it is Fisher's",
    )
    page.text(r"""With the one eigenvalue $-2\kappa$, and circles of length $2\pi$ above each shape,
        the density by area of the sphere is Fisher's (10.8):""")
    page.math(
        rf"{latex(kappa / (pi * sympy.sinh(kappa)))}\,e^{{{latex(2 * slope * kappa)}\,l\cdot\nu}}"
    )
    sample = np.array([[[0, 0], [1, 0], [j / 7, 1 + j**2 / 20]] for j in range(7)])
    theirs = scipy.stats.vonmises_fisher.fit(2 * shapes.triangle_sphere(sample))[1]
    check(np.isclose(shapes.fit_bingham(sample).eigenvalues[0], -2 * theirs), "scipy's κ agrees")
    printed, flipped = (
        shapes.bookstein(shapes.triangle_from_sphere([0.146, sign * 0.076, 0.472]))[2]
        for sign in (1, -1)
    )
    check(np.allclose(flipped, [-0.101, 0.632], atol=2e-3), "the sign explains the printed mean")
    page.text(f"""The Bingham fit of a sample of triangles gives the κ of scipy's von Mises–Fisher
        fit. Example 10.2 prints the mean direction (0.146, 0.076, 0.472), which has the Bookstein
        coordinate u = {printed[0]:+.3f}. Its printed u = −0.101 belongs to (0.146, −0.076, 0.472),
        which has u = −{-flipped[0]:.3f} and is what the data give.""")


def pages() -> Iterator[Page]:
    page = Page("derived/shape-bingham", "The complex Bingham model of shape")
    page.text("Results and equations are numbered as in Dryden and Mardia (2016), §10.2.")
    estimates(page, constant(page))
    triangles(page)
    yield page
