"""Both parts of Example 3.17 of Butler and Levit: a Bayes estimate under the intrinsic loss."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import sympy
from scipy.spatial.transform import Rotation
from sympy import cos, pi, sin

import symgeo as sg
from derivations._page import Page, check
from derivations._rotations import euler, hat, mean_logs, noisy_pairs, small
from symgeo._core.precision import Array
from symgeo.distributions import MatrixFisher
from symgeo.regression import bayes_regress

c, x, y, z = sympy.symbols("c x y z", real=True)
ANGLES = a, b, d = sympy.symbols("a b d", real=True)
M = sympy.Matrix(3, 3, sympy.symbols("M:9", real=True))
STRENGTH, CENTRE = 0.8, Rotation.from_euler("ZXZ", [0.3, 0.9, -1.2]).as_matrix()


@cache
def _integral(factor: sympy.Expr, angle: sympy.Symbol) -> sympy.Expr:
    return sympy.integrate(factor, (angle, 0, pi if angle == b else 2 * pi))


def haar_mean(expr: sympy.Expr) -> sympy.Expr:
    """Integrate over SO(3), term by term and one Euler angle at a time."""
    total = sympy.expand(expr * sin(b) / (8 * pi**2))
    for angle in ANGLES[::-1]:
        terms = (term.as_independent(angle, as_Add=False) for term in sympy.Add.make_args(total))
        total = sympy.expand(sum(rest * _integral(factor, angle) for rest, factor in terms))
    return total


def posterior(gamma: Array) -> Array:
    return 1 + STRENGTH * np.sum(gamma * CENTRE, axis=(-2, -1))


def pages() -> Iterator[Page]:
    page = Page("derived/regression-example", "A Bayes estimate under the intrinsic loss")
    page.text(r"""Example 3.17 of Butler and Levit (2009) takes rotations of the sphere, the loss
        (118), and the posterior $1 + c\,\mathrm{tr}(\gamma^\top \mathbf x)$, which is a density for
        $-1/3 \le c \le 1$. Put $M = \hat\gamma^\top \mathbf x$. Both parts rest on the field
        $w(\theta)$ of (122), the posterior mean of $\log_\theta \hat\gamma^\top\gamma\theta$.""")
    gamma, pole = euler(a, b, d), sympy.Matrix([0, 0, 1])
    log = b / sin(b) * (gamma * pole - cos(b) * pole)
    w = (log * (1 + c * (gamma.T * M).trace())).applyfunc(haar_mean)
    gain = sympy.cancel(w[0] / M[0, 2])
    check(w == gain * (M * pole - M[2, 2] * pole), "w is the tangential part of Mθ, times a number")
    page.text("SymPy integrates it in Euler angles at the pole, and symmetry gives it elsewhere:")
    page.math(
        rf"w(\theta) = {sympy.latex(gain)}\,(M\theta - \langle M\theta, \theta\rangle\theta)."
    )

    page.section("Part 1: the condition (120)")
    theta, xi = gamma * pole, hat(sympy.symbols("xi:3", real=True))
    pairing = haar_mean(gain * (M * theta).dot(xi * theta))
    factor = sympy.cancel(pairing / (M * xi).trace())
    check(factor.free_symbols == {c}, "the pairing is a multiple of tr(Mξ)")
    page.math(
        rf"\int \langle w(\theta), \xi\theta\rangle\,d\theta = {sympy.latex(factor)}\,"
        r"\mathrm{tr}(M\xi)."
    )
    page.text(rf"""By (124), the skew part of $\tau(\hat\gamma)$ is ${sympy.latex(-3 * factor)}$
        times that of $M$. So $\tau$ is symmetric when $M$ is the identity or a half turn. The
        pairing is minus the derivative of the risk, which is therefore a constant plus
        ${sympy.latex(factor)}\,\mathrm{{tr}}\,M$. For $0 < c \le 1$ its minimum is at
        $\hat\gamma = \mathbf x$. For $c < 0$ that is its maximum.""")

    page.section("Part 2: the integral (127)")
    page.text(r"""The integral factorises into $|w|^2$ at the pole. With the Euler angles
        $(x, y, z)$ for $M$, it is""")
    square = sympy.trigsimp(w.dot(w).subs(dict(zip(M, euler(x, y, z), strict=True))))
    page.math(sympy.latex(square) + ",")
    check(square == pi**4 * c**2 * sin(y) ** 2 / 256, "the printed value is right")
    page.text(r"as printed. It vanishes in every frame only if $\hat\gamma = \mathbf x$.")

    page.section("Numerical checks")
    places, _, field = mean_logs(posterior, np.eye(3))
    formula = float(gain.subs(c, STRENGTH)) * np.cross(np.cross(places, places @ CENTRE.T), places)
    fit = bayes_regress(np.eye(3), np.eye(3), sg.SO(3), 0, posterior, "geodesic")
    check(np.linalg.norm(fit.matrix - CENTRE) < fit.error, "the estimate is x")
    design, responses = noisy_pairs(4, 0.4)
    exact = bayes_regress(design, responses, sg.SO(3), 1.5, loss="geodesic")
    assert isinstance(exact.posterior, MatrixFisher)
    points, shares, other = mean_logs(exact.posterior.pdf, exact.matrix)
    page.table(
        ["Quantity", "Value"],
        [
            [f"w by quadrature, less the formula (c = {STRENGTH})", small(field - formula, 1e-10)],
            ["`bayes_regress` for this posterior, less **x**", small(fit.matrix - CENTRE, 1e-4)],
            [
                "skew part of τ, at the estimate for a matrix Fisher posterior",
                small(3 * shares @ np.cross(points, other), 1e-6),
            ],
        ],
    )
    yield page
