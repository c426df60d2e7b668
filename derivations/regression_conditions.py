"""The first-order conditions (78), (80) and (93) of Butler and Levit, and a sufficient one."""

from collections.abc import Iterator

import numpy as np
import sympy

import symgeo as sg
from derivations._page import Page, check
from derivations._rotations import hat, noisy_pairs, small, weighted_nu
from symgeo.regression import regress

t = sympy.Symbol("t", real=True)
theta, y = (sympy.Matrix(sympy.symbols(f"{name}:3", real=True)) for name in ("theta", "y"))
gamma, v = (sympy.Matrix(3, 3, sympy.symbols(f"{name}:9", real=True)) for name in ("gamma", "v"))
xi = hat(sympy.symbols("xi:3", real=True))


def inner(a: sympy.Matrix, b: sympy.Matrix) -> sympy.Expr:
    return (a.T * b).trace()


def rate(expr: sympy.Expr) -> sympy.Expr:
    return expr.diff(t).subs(t, 0)


def chordal(page: Page) -> None:
    page.section("Least squares, (78) and (80)")
    gap = y - (gamma + t * v) * theta
    change, nu, tau = rate(inner(gap, gap)), y * theta.T, theta * theta.T
    factor = sympy.cancel(change / inner(nu - gamma * tau, v))
    check(factor.is_number, "the derivative is a multiple of ⟨ν − γτ, v⟩")
    page.text(r"""Put $\nu = \sum y_l\theta_l^\top$ and $\tau = \sum \theta_l\theta_l^\top$.
        Differentiating with symbolic entries gives""")
    page.math(
        r"\frac{d}{dt}\Big|_0 \sum_l |y_l - (\gamma + tv)\theta_l|^2 = "
        rf"{factor}\,\langle \nu - \gamma\tau, v\rangle ."
    )
    check(inner(tau, xi).expand() == 0, "τ is orthogonal to skew matrices")
    page.text(r"""So $\nu - \gamma\tau$ is normal to the family, which is (78). In a group of
        orthogonal matrices $v = \gamma\xi$ with $\xi$ skew, and $\langle\tau, \xi\rangle$ expands
        to zero. That leaves (80): $\gamma^\top\nu$ is normal to the group at the identity. Of the
        solutions, the projection of $\nu$ has the least loss. On SO(n) it is unique when the two
        smallest signed singular values of $\nu$ have a positive sum, which is less than the
        $\sigma_3 > 0$ of (83) asks.""")
    x, responses = noisy_pairs(30, 0.3)
    moment, gram, rows = responses.T @ x, x.T @ x, []
    for over in (sg.SO(3), sg.SingularValueOrbit(3, 3, [3, 2, 1]), sg.Euclidean(3, 3)):
        fit = regress(x, responses, over).matrix
        defect, alone = (over.tangent_project(fit, m) for m in (moment - fit @ gram, moment))
        size = np.linalg.norm(alone)
        rows.append(
            [over, small(defect, 1e-12), f"{size:.3f}" if size > 1e-6 else small(size, 1e-12)]
        )
    page.table(["`regress` over", "tangential part of ν − γτ", "of ν alone"], rows)


def geodesic(page: Page) -> None:
    page.section("The geodesic loss, (93)")
    alpha, c = sympy.Symbol("alpha", positive=True), sympy.Symbol("c")

    def in_angle(order: int) -> sympy.Expr:
        derivative = (sympy.acos(c) ** 2).diff(c, order).subs(sympy.acos(c), alpha)
        return sympy.factor(
            derivative.subs(1 - c**2, sympy.sin(alpha) ** 2).subs(c, sympy.cos(alpha))
        )

    positive = sympy.Symbol("s", positive=True)
    first, second = (
        sympy.simplify(in_angle(n).subs(sympy.sin(alpha), positive)).subs(
            positive, sympy.sin(alpha)
        )
        for n in (1, 2)
    )
    turned = rate(inner(y, gamma * (sympy.eye(3) + t * xi) * theta))
    check((turned - inner(gamma.T * y * theta.T, xi)).expand() == 0, "the cosine's rate is right")
    page.text(r"""A pair's loss is $\varphi(c) = \arccos^2 c$, where
        $c = \cos\alpha = \langle y\theta^\top, \gamma\rangle$ is linear in $\gamma$. Then""")
    page.math(rf"\varphi' = {sympy.latex(first)}, \qquad \varphi'' = {sympy.latex(second)},")
    page.text(r"and along $\gamma e^{t\xi}$ the mean loss changes at the rate")
    page.math(
        r"-2\,\langle \gamma^\top\nu, \xi\rangle, \qquad "
        rf"\nu = \frac1k \sum_l {sympy.latex(-first / 2)}\Big|_{{\alpha_l}} y_l\theta_l^\top ."
    )
    page.text(r"This vanishes for every skew $\xi$ when $\gamma^\top\nu$ is symmetric: (93), (94).")

    page.section("When a solution is the global minimum")
    numerator = sympy.expand(second * sympy.sin(alpha) ** 3)
    growth = numerator.diff(alpha)
    check(numerator.subs(alpha, 0) == 0 and growth == 2 * alpha * sympy.sin(alpha), "φ is convex")
    page.text(rf"""The numerator of $\varphi''$ starts at zero and grows at the rate
        ${sympy.latex(growth)}$. So $\varphi$ is convex, and the mean loss $s$ is a convex function
        of the entries of $\gamma$. It lies above its tangent plane:""")
    page.math(r"s(\delta) \ge s(\gamma) - 2\,\langle \nu(\gamma), \delta - \gamma\rangle .")
    page.text(r"""If $\gamma$ is the projection of $\nu(\gamma)$, no $\delta$ in the family makes
        the last product positive, so $\gamma$ is the global minimum. This is the first proof
        that `regress` tries.""")
    rows = []
    for sigma in (0.1, 0.5, 0.9):
        x, responses = noisy_pairs(100, sigma)
        fit = regress(x, responses, sg.SO(3), "geodesic").matrix
        nu = weighted_nu(fit, x, responses)
        skew, gap = fit.T @ nu - nu.T @ fit, sg.SO(3).project(nu) - fit
        rows.append([sigma, small(skew, 1e-12), small(gap, 1e-12)])
    page.table(["σ, for 100 pairs", "skew part of γᵀν", "projection of ν, less γ"], rows)


def pages() -> Iterator[Page]:
    page = Page("derived/regression-conditions", "First-order conditions for regression")
    page.text("Equation numbers are those of Butler and Levit (2009), section 3.1.")
    chordal(page)
    geodesic(page)
    yield page
