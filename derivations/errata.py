"""Section 2 of Butler and Levit: each correction as printed, as corrected and as measured."""

from collections.abc import Iterator
from typing import SupportsFloat

import numpy as np
import sympy
from scipy import integrate, linalg, optimize
from scipy.spatial.transform import Rotation

import symgeo as sg
from derivations._page import Page, check
from symgeo._core import Array

COLUMNS = ["", "as printed", "corrected", "measured"]
HALF = sympy.Rational(1, 2)


def row(
    name: str, printed: SupportsFloat, corrected: SupportsFloat, measured: float, digits: int = 6
) -> list[str]:
    """Return a row of a table, once the measurement has confirmed the correction."""
    check(abs(float(corrected) - measured) < 10.0**-digits, f"{name} is measured as corrected")
    return [
        name,
        *(f"{round(float(x), digits) + 0:.{digits}f}" for x in (printed, corrected, measured)),
    ]


def nearest_rotation_distance(x: Array, point: Array) -> float:
    """Return the least |x − g·point| over rotations g, by a search that knows no formula."""

    def distance(turn: Array) -> float:
        return float(np.linalg.norm(x - Rotation.from_rotvec(turn).as_matrix() @ point))

    starts = Rotation.random(8, 0).as_rotvec()
    return min(optimize.minimize(distance, start, tol=1e-10).fun for start in starts)


def posterior_shift(M: sg.Sphere, prior: sg.Prior, x: Array, eps: float) -> Array:
    """Return the step from the nearest point to the exact Bayes estimate, on a unit sphere."""
    p = M.project(x)
    grid = np.stack(np.meshgrid(*[np.arange(-9, 9.1, 0.5)] * M.dim), axis=-1).reshape(-1, M.dim)
    steps = eps * grid @ linalg.null_space(p[None]).T
    points, volume = M.exp(p, steps), np.sinc(np.linalg.norm(steps, axis=1) / np.pi) ** (M.dim - 1)
    weights = volume * np.exp((points - p) @ x / eps**2) * prior.density(M, points)
    return M.log(p, M.frechet_mean(points, weights))


def flat_prior(page: Page) -> None:
    page.section("Equation (15), with the flat prior")
    page.text(
        r"""The coefficient of $\varepsilon^4$ is printed as $\operatorname{scal}/3$. Theorem 1.1
        gives $|\tau(\iota)|^2 - \frac53 \operatorname{scal}$. The two agree where
        $|B|^2 = \operatorname{scal}$, as on $S^2$, the paper's worked example."""
    )
    orbits = *map(sg.Sphere, (2, 3, 4)), sg.SO(3), sg.Grassmannian(3, 1, field="complex")
    rows = []
    for M in orbits:
        scalar, measured = M.scalar_curvature.expr, sg.verify_risk(M).measured[4]
        rows.append(row(f"`{M!r}`", scalar / 3, M.tension_norm2.expr - 5 * scalar / 3, measured))
    page.table(COLUMNS, rows)


def linear_prior(page: Page) -> None:
    page.section("Equations (15) and (18), with a linear prior")
    page.text(
        r"""The prior's term is $\alpha \langle \tilde v, \tau(\iota) \rangle$, where (15) has no
        $\alpha$. On $S^2$ the tension field is $-2\vartheta$ rather than $\vartheta$, so (18)
        becomes $\frac23 - \alpha \cdot (17)$. The sign matters: a Bayes risk cannot exceed the
        constant risk of the nearest point, whose coefficient is $\frac23$. In closed form it is"""
    )
    alpha, M = sympy.Symbol("alpha", positive=True), sg.Sphere(3)
    derived = sg.bayes_risk(M, sg.LinearPrior([0, 0, 1], alpha)).coefficient(4)
    page.math(sg.Formula(derived).code("latex"))
    seventeen = (alpha**-2 - 1) * sympy.log(sympy.sqrt((1 - alpha) / (1 + alpha))) + 1 / alpha
    printed, corrected = ((4 * HALF / 3 + x * seventeen).subs(alpha, HALF) for x in (1, -alpha))
    check(abs(corrected - derived.subs(alpha, HALF)) < 1e-14, "the closed form is 2/3 − α·(17)")
    measured = sg.verify_risk(M, sg.LinearPrior([0, 0, 1], HALF)).measured[4]
    rows = [row("(18), α = ½", printed, corrected, measured)]
    # On S³ the height t has the density 2√(1 − t²)/π, and ⟨v, τ(ι)⟩ is −3t.
    overlap = integrate.quad(lambda t: -6 / np.pi * t * np.log1p(t / 2) * (1 - t * t) ** 0.5, -1, 1)
    M = sg.Sphere(4)
    scalar, verdict = M.scalar_curvature(), sg.verify_risk(M, sg.LinearPrior([1, 0, 0, 0], HALF))
    corrected = M.tension_norm2() - 5 * scalar / 3 + overlap[0] / 2
    rows.append(row("(15) on S³, α = ½", scalar / 3 + overlap[0], corrected, verdict.measured[4]))
    pole, h = np.array([0, 0, 1.0]), 1e-4
    bend = sum(sg.Sphere(3).project(pole + h * e) - pole for e in [*np.eye(2, 3), *-np.eye(2, 3)])
    rows.append(row("⟨τ(ι), ϑ⟩ on S²", 1, sg.Sphere(3).tension(pole) @ pole, bend @ pole / h**2))
    page.table(COLUMNS, rows)


def estimator(page: Page) -> None:
    page.section("Equation (16)")
    page.text(
        r"""The step should carry the factor $\alpha$, as in (14), and should turn in the plane of
        $\hat\vartheta$ and $\bar v$; the plane orthogonal to $\bar v$ is printed. Below,
        $\alpha = \frac12$, $\hat\vartheta$ is on the equator of $v$, and the step is in units of
        $\varepsilon^2$. It is measured on the exact posterior at $\varepsilon = 0.001$."""
    )
    M, (x, side, v), eps = sg.Sphere(3), np.eye(3), 1e-3
    prior = sg.LinearPrior(v, HALF)
    printed = M.log(x, Rotation.from_rotvec(eps**2 * v).apply(x))
    corrected = M.log(x, sg.bayes_estimator(M, prior)(x, eps))
    steps = np.array([printed, corrected, posterior_shift(M, prior, x, eps)]) / eps**2
    directions = {"towards v": v, "across v": side}
    rows = [row(name, a, b, c, 4) for name, e in directions.items() for a, b, c in [steps @ e]]
    page.table(COLUMNS, rows)

    page.section("Theorem 1.1(1)")
    page.text(
        r"""The estimator is right to $O(\varepsilon^4)$ on the manifold. At a normal offset $n$ its
        term in $\varepsilon^2$ changes by $O(|n|)$, which leaves the risk through $\varepsilon^4$
        as it is. On the circle with the prior $1 + \frac12\cos$, the step at $x = (0, r)$ is
        $\varepsilon^2/2r$, where the theorem has $\varepsilon^2/2$."""
    )
    M, prior = sg.Sphere(2), sg.LinearPrior([1, 0], HALF)
    rows = []
    for r in (0.8, 1, 1.25):
        printed = sg.bayes_estimator(M, prior)([0, r], eps)[0] / eps**2
        measured = posterior_shift(M, prior, np.array([0, r]), eps)[0] / eps**2
        rows.append(row(f"r = {r}", printed, 1 / (2 * r), measured, 4))
    page.table(COLUMNS, rows)


def nearest_points(page: Page) -> None:
    page.section("Nearest points")
    page.text(
        r"""Each row gives the distance from an example $x$ to its projection. The measurement is a
        numerical search over the group."""
    )
    page.text(
        r"""**(24)** prints $x(x'x)^{-1/2}\tau$. The nearest point is
        $\operatorname{polar}(x\tau)\,\tau$. Here $\tau = \operatorname{diag}(2, 1)$, and $x$ has
        the rows $(2, 0.5)$, $(0.3, 1)$ and $(0.1, -0.2)$."""
    )
    page.text(
        r"""**(43)** needs $p$ positive definite, as in Takagi's factorisation. The number $x = -2$
        is $gpg'$ with $g = 1$ and $p = -2$, but its nearest point is $-1$."""
    )
    page.text(
        r"""**The polar factor** is a rotation only if $\det x > 0$. Otherwise the nearest rotation
        reverses the weakest singular direction; here $x = \operatorname{diag}(-3, 2, 1)$, and the
        first column gives the distance to the polar factor, which is no rotation. Complex
        structures behave alike, with the Pfaffian for the determinant."""
    )
    page.text(
        r"""**(59)** has the opposite sign to (49). With positive $\alpha_i$ it names $-\vartheta$,
        the farthest point. Here $x = 2\vartheta$ in four dimensions."""
    )
    x, M = np.array([[2, 0.5], [0.3, 1], [0.1, -0.2]]), sg.ScaledStiefel(3, [2, 1])
    printed, norm = linalg.polar(x)[0] @ np.diag([2, 1]), np.linalg.norm
    searched = nearest_rotation_distance(x, M.base_point)
    rows = [row("(24)", norm(x - printed), norm(x - M.project(x)), searched)]
    circle = np.exp(2j * np.linspace(0, np.pi, 1001))
    corrected = abs(-2 - sg.LagrangianGrassmannian(1).project([[-2]]).item())
    rows.append(row("(43)", abs(-2 - 1), corrected, abs(-2 - circle).min()))
    x = np.diag([-3.0, 2, 1])
    distances = (norm(x - y) for y in (linalg.polar(x)[0], sg.SO(3).project(x)))
    rows.append(
        row("SO(3)", next(distances), next(distances), nearest_rotation_distance(x, np.eye(3)))
    )
    structures = sg.ComplexStructures(2)
    theta = structures.base_point
    g = np.diag([1, 1, -1, -1])
    check(np.allclose(g.T @ theta @ g, -theta), "g brings x to the form (59)")
    search = optimize.minimize(
        lambda y: norm(
            2 * theta - (h := linalg.expm(y.reshape(4, 4) - y.reshape(4, 4).T)) @ theta @ h.T
        ),
        np.linspace(0, 1, 16),
    )
    corrected = norm(2 * theta - structures.project(2 * theta))
    rows.append(row("(59)", norm(2 * theta - g @ theta @ g.T), corrected, search.fun))
    page.table(COLUMNS, rows)


def exponential(page: Page) -> None:
    page.section("The exponential map, in §2.3")
    page.text(
        r"""Geodesics are orbits of one-parameter subgroups on spheres, Grassmannians, groups and
        the other symmetric orbits, but not on all.
        The estimator (14) is unaffected, since its step is
        of order $\varepsilon^2$. On $V_2(\mathbb R^3)$, take the generator $\xi$ that turns about
        $(1, 0, 1)$. A geodesic has no tangential acceleration; the table gives its norm for
        $\exp(t\xi)\vartheta$, from the projector and from second differences."""
    )
    M, xi, h = sg.Stiefel(3, 2), np.cross(np.eye(3), [1, 0, 1]), 1e-4
    p = M.base_point
    bend = xi @ xi @ p - M.second_fundamental_form(p, xi @ p, xi @ p)
    ends = sum(M.log(p, linalg.expm(t * xi) @ p) for t in (h, -h))
    page.table(
        COLUMNS,
        [row("acceleration", 0, np.linalg.norm(bend), float(np.linalg.norm(ends)) / h**2, 5)],
    )


def pages() -> Iterator[Page]:
    """Yield the errata."""
    page = Page("errata", "Errata")
    page.text(
        """symgeo rests on Butler and Levit, *A Bayesian approach to the estimation of maps between
        Riemannian manifolds, II: Examples* (arXiv:0908.2612). Their central result, the risk of
        Theorem 1.1(2), has held in every case that we have measured, and the corrections below
        mostly follow from it. We list them for readers who compare the paper with symgeo's output.
        Those of section 3 have [their own page](derived/errata-regression.md)."""
    )
    for section in (flat_prior, linear_prior, estimator, nearest_points, exponential):
        section(page)
    yield page
