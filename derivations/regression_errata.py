"""Corrections to section 3 of Butler and Levit: each as printed, as corrected and as measured."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import sympy
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

import symgeo as sg
from derivations._page import Page, check
from derivations._rotations import (
    angles,
    hat,
    mean_logs,
    noisy_pairs,
    slope,
    small,
    unit,
    weighted_nu,
)
from symgeo._core.precision import Array
from symgeo.distributions import MatrixFisher
from symgeo.regression import bayes_regress, regress

SO3, COLUMNS = sg.SO(3), ["Quantity", "As printed", "Corrected", "Measured"]
X, Y = noisy_pairs(4, 0.4)


def mean_loss(gamma: Array, x: Array, y: Array) -> float:
    return float(np.mean(angles(gamma, x, y) ** 2))


def shown(*values: Any) -> list[str]:
    return [
        ", ".join(f"{entry:.4f}" for entry in np.ravel(value)).replace("-", "−") for value in values
    ]


def saddle(page: Page) -> None:
    page.section("Proposition 3.8 and Example 3.9: a critical point need not be a minimum")
    omega, half_turn = sympy.symbols("omega:3", real=True), sympy.diag(-1, -1, 1)
    corners = [sympy.Matrix(signs) / sympy.sqrt(3) for signs in product([1, -1], repeat=3)]
    gamma = (sympy.eye(3) + hat(omega) + hat(omega) ** 2 / 2) * half_turn
    loss = sympy.Add(*(sympy.acos(x.dot(gamma * x).expand()) ** 2 for x in corners)) / 8
    origin = dict.fromkeys(omega, 0)
    check(not any(loss.diff(w).subs(origin) for w in omega), "the half turn is critical")
    hessian = sympy.hessian(loss, omega).subs(origin).expand()
    check(hessian.is_diagonal(), "the axes are eigenvectors")
    cube, start = np.array(corners, dtype=float)[..., 0], np.diag([-1.0, -1, 1])
    along = [
        mean_loss(Rotation.from_rotvec(1e-3 * e).as_matrix() @ start, cube, cube) for e in np.eye(3)
    ]
    measured = 2e6 * (np.array(along) - mean_loss(start, cube, cube))
    exact = np.array(hessian.diagonal(), dtype=float)
    check(np.allclose(exact, measured, atol=1e-5), "differences confirm the Hessian")
    page.text(rf"""The argument takes the Hessian of a squared distance to be positive off the cut
        locus. On the sphere it is $2\alpha\cot\alpha$ across the geodesic, which is negative
        beyond a right angle. Let $y_l = \theta_l$ be the corners of a cube, and $\gamma$ the half
        turn about the third axis. The gradient is zero, and in the rotation vector the Hessian has
        the eigenvalue ${sympy.latex(hessian[2, 2])}$ along that axis.""")
    page.table(COLUMNS, [["the Hessian's eigenvalues", "all positive", *shown(exact, measured)]])
    fit = regress(cube, cube, SO3, "geodesic", start=start)
    check(np.allclose(fit.matrix, np.eye(3), atol=1e-14), "regress leaves the saddle")
    page.text("From this start, `regress` reaches the identity, where the loss is zero.")


def projection(page: Page) -> None:
    page.section("After (93): the minimum need not be the projection of ν")
    x, y = noisy_pairs(10, 3, seed=1)
    fit = regress(x, y, SO3, "geodesic")
    rivals = SO3.random_point(5000, rng=0)
    check(fit.loss <= min(mean_loss(rival, x, y) for rival in rivals), "the fit is the lowest")
    nu = weighted_nu(fit.matrix, x, y)
    page.text(r"""That $\gamma^\top\nu$ is symmetric, (94), is right, and it is
        [sufficient](regression-conditions.md) that $\gamma$ be the projection of $\nu$. But a
        large residual has a large weight $\alpha/\sin\alpha$, and the projection can then lie
        a half turn from the minimum. Here are ten very noisy pairs.""")
    turn = Rotation.from_matrix(SO3.project(nu) @ fit.matrix.T).magnitude()
    skew = small(fit.matrix.T @ nu - nu.T @ fit.matrix, 1e-12)
    page.table(
        COLUMNS,
        [
            ["skew part of γᵀν", 0, 0, skew],
            ["angle from γ to the projection", 0, "0 or π", *shown(turn)],
        ],
    )


def mean_is_normal(page: Page) -> None:
    page.section("(108): it is γ̄ − γ̂ that is normal")
    page.text(r"""This is what (111) and (113) say. The printed $\bar\gamma \in N$ is the same where
        all maps have one norm, as maps into a sphere do. Among all linear maps it would force
        $\bar\gamma = 0$. Here are four pairs and a flat prior. The measured estimate minimises
        the mean loss over draws from the posterior.""")
    problem = X, Y[:, :1], sg.Euclidean(1, 3), 1000
    exact = bayes_regress(*problem)
    drawn = bayes_regress(*problem, loss=lambda a, b: np.sum((a - b) ** 2, axis=(-2, -1)))
    check(np.linalg.norm(drawn.matrix - exact.mean) < drawn.error, "the estimate is the mean")
    sizes = (f"{np.linalg.norm(matrix):.1f}" for matrix in (exact.mean, drawn.matrix))
    page.table(COLUMNS, [["the norm of the estimate, γ̄", 0, *sizes]])


def missing_integral(page: Page) -> None:
    page.section("(120): an integral over θ is missing")
    page.text(r"""The condition holds for the mean over $\theta$, as (117) and (123) have it, and
        not at each $\theta$. Take a matrix Fisher posterior, its estimate, and $v = \xi\theta$.""")
    fit = bayes_regress(X, Y, SO3, 1.5, loss="geodesic")
    assert isinstance(fit.posterior, MatrixFisher)
    theta, shares, field = mean_logs(fit.posterior.pdf, fit.matrix)
    pairings = np.cross(theta, field)
    spread = np.sqrt(shares @ np.vecdot(pairings, pairings))
    page.table(
        COLUMNS,
        [
            ["the left side, root mean square over θ", 0, "not 0", *shown(spread)],
            ["its mean over θ", "–", 0, small(shares @ pairings, 1e-6)],
        ],
    )


def slips(page: Page) -> None:
    page.section("Slips that change no conclusion")
    xi, identity = np.array(hat([1, 2, 3]), dtype=float), np.eye(3)
    alpha = angles(identity, X, Y)
    chordal = 2 * np.mean(np.vecdot(Y - X, X @ xi.T))
    by_chords = slope(lambda t: np.mean(np.sum((Y - X @ expm(t * xi).T) ** 2, axis=1)))
    geodesic = -2 * np.trace(weighted_nu(identity, X, Y) @ xi)
    by_angles = slope(lambda t: mean_loss(expm(t * xi), X, Y))
    check(np.allclose([-chordal, -geodesic], [by_chords, by_angles]), "both signs are reversed")
    near = unit(X + 1e-4 * Y)
    nu, plain = weighted_nu(identity, X, near), near.T @ X / len(X)
    check(np.linalg.norm(nu - plain) < 1e-8, "the two differ at the second order")
    page.table(
        COLUMNS,
        [
            ["(75): a derivative, whose sign is reversed", *shown(chordal, -chordal, by_chords)],
            ["the same before (93)", *shown(geodesic, -geodesic, by_angles)],
            [
                "(90): the distance is α, not arccos α",
                *shown(np.arccos(alpha.min()), alpha.min(), sg.Sphere(3).dist(X, Y).min()),
            ],
            [
                "after (93): |ν| at ε = 0.0001. It is that of (77) over k, plus O(ε²)",
                "O(ε)",
                *shown(np.linalg.norm(plain), np.linalg.norm(nu)),
            ],
        ],
    )


def pages() -> Iterator[Page]:
    page = Page("derived/errata-regression", "Corrections to Butler and Levit's regression")
    page.text("""symgeo's regression is built on section 3 of Butler and Levit (2009), whose
        first-order conditions [hold](regression-conditions.md), as does the integral of
        [Example 3.17](regression-example.md). The first correction below changes what a solver must
        do; the others are small. The p-values of their Figure 4 are discussed with the
        [study](regression-study.md).""")
    for section in (saddle, projection, mean_is_normal, missing_integral, slips):
        section(page)
    yield page
