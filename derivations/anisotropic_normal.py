"""The frame bundle of the sphere, its most probable paths, and its exact normal distribution."""

from collections.abc import Iterator
from math import exp, log, pi
from typing import Any

import numpy as np
import sympy
from scipy.integrate import solve_ivp

import symgeo as sg
from derivations._page import Page, check
from symgeo.frames import AnisotropicNormal, FrameBundle, diffusion_pca
from symgeo.frames.density.harmonics import tridiagonal
from symgeo.plots.frames import plot_diffusion

theta, phi = sympy.symbols("theta phi", real=True)
a, b = sympy.symbols("a b", positive=True)
SPHERE, POLE = sg.Sphere(3), [0, 0, 1]
CHART = sg.Embedded(
    [sympy.sin(theta) * sympy.cos(phi), sympy.sin(theta) * sympy.sin(phi), sympy.cos(theta)],
    {theta: (0, sympy.pi), phi: (0, 2 * sympy.pi)},
)
BUNDLE = FrameBundle(SPHERE, CHART)


def polar(manifold: Any, sigma: tuple[float, float]) -> AnisotropicNormal:
    """Return the distribution about the pole whose axes are x and y."""
    return AnisotropicNormal(manifold, POLE, np.eye(3, 2) * sigma)


def fields(page: Page) -> None:
    """Derive the horizontal fields, and show that their bracket is the curvature."""
    z, horizontal = BUNDLE.variables, BUNDLE.horizontal.expr
    page.section("The horizontal fields")
    page.text(
        r"""In the chart $(\theta, \phi)$ of the unit sphere, a frame has the components $u_{ka}$.
        The field $H_a$ moves the point along the vector $u_a$, and the frame in parallel."""
    )
    page.math(rf"{sympy.latex(z)}: \qquad H_1 = {sympy.latex(horizontal[:, 0])}")
    first, second = horizontal[:, 0], horizontal[:, 1]
    bracket = second.jacobian(z) * first - first.jacobian(z) * second
    orthonormal = dict(zip(z[2:], [1, 0, 0, 1 / sympy.sin(theta)], strict=True))
    turn = BUNDLE.vertical.expr * sympy.Matrix([0, -1, 1, 0])
    (ratio,) = {
        sympy.simplify((x / y).subs(orthonormal))
        for x, y in zip(bracket, turn, strict=True)
        if y.subs(orthonormal) != 0
    }
    check(not any(bracket[:2]), "the bracket is vertical")
    check(ratio == CHART.scalar_curvature.expr / 2, "the bracket is the curvature")
    page.text(
        f"""At an orthonormal frame, $[H_1, H_2]$ is ${ratio}$ times the vertical field that turns
        $u_1$ towards $u_2$. That is the curvature, and it is why an anisotropic distribution is not
        a normal distribution in any chart: a path's frame turns with the area that the path
        encloses."""
    )


def hamiltonian_flow(page: Page) -> None:
    """Check the reduced equations, which the solver uses, against Hamilton's in the chart."""
    page.section("Most probable paths")
    page.text(
        r"""The cometric $\sum_a H_a H_a^T$ gives the Hamiltonian $\frac12 \sum_a h_a^2$, where"""
    )
    page.math("h_1 = " + sympy.latex(BUNDLE.horizontal.expr[:, 0].dot(BUNDLE.momenta)))
    state = [*BUNDLE.variables, *BUNDLE.momenta]
    rates = sympy.lambdify([state], BUNDLE.hamiltonian_equations.expr.tolist(), cse=True)
    push = sympy.lambdify([(theta, phi)], sympy.Matrix(CHART.embedding.expr).jacobian([theta, phi]))
    rows = []
    for xi in [(1, 4), (2, -10), (-2, 12)]:
        end = np.r_[np.pi / 2, 1, 0.6, 0, 0, 0.25, xi, np.zeros(4)]
        start = solve_ivp(lambda _, z: rates(z), (1, 0), end, "DOP853", rtol=1e-11, atol=1e-12).y
        x, u, momentum, eta = np.split(start[:, -1], [2, 6, 8])
        energy = 2 * BUNDLE.hamiltonian(x, u.reshape(2, 2), momentum, eta.reshape(2, 2))
        law = AnisotropicNormal(SPHERE, BUNDLE.embedding(x), push(x) @ u.reshape(2, 2))
        y = BUNDLE.embedding(end[:2])
        solved = law.most_probable_path(y).energy
        check(abs(solved / energy - 1) < 1e-8, "both forms of the equations give one energy")
        straight = np.square(np.linalg.pinv(law.frame) @ SPHERE.log(law.mean, y)).sum()
        rows.append([xi, *(f"{value:.6f}" for value in (energy, solved, straight))])
    page.text(
        r"""and so for $h_2$. A most probable path is a solution of Hamilton's equations that ends
        with $\eta = 0$. Each row follows those twelve equations back from such an end, with
        $\sigma = (0.6, 0.25)$. It then asks `most_probable_path`, which solves the reduced
        equations of Grong and Sommer (2022) without a chart, for the same two points."""
    )
    page.table(["ξ at the end", "2H", "energy by shooting", "energy of the geodesic"], rows)


def generator(degree: int) -> Any:
    """Return ½(aJ_y² + bJ_x²) on the real harmonics of even order, from the ladder operators."""
    orders = range(-degree, degree + 1)
    up = sympy.Matrix(
        [
            [sympy.sqrt((degree - m) * (degree + m + 1)) * int(k == m + 1) for m in orders]
            for k in orders
        ]
    )
    whole = (b * (up + up.T) ** 2 - a * (up - up.T) ** 2) / 8
    cosines = [sympy.Matrix([int(abs(k) == m) for k in orders]) for m in range(0, degree + 1, 2)]
    basis = sympy.Matrix.hstack(*(vector.normalized() for vector in cosines))
    return (basis.T * whole * basis).applyfunc(sympy.factor)


def series(page: Page) -> None:
    """Derive the matrices of the series, and check a moment that they give against draws."""
    page.section("The exact distribution on the sphere")
    page.text(
        r"""Put $a = \sigma_1^2$ and $b = \sigma_2^2$. The rotation $(f_1, f_2, x)$ is a product of
        independent increments, so its mean in the representation of degree $l$ is $\exp(-H_l)$,
        with $H_l = \frac12 (a J_y^2 + b J_x^2)$. On the harmonics $\cos m\phi$ of even order,"""
    )
    page.math(rf"H_2 = {sympy.latex(generator(2))}, \qquad H_4 = {sympy.latex(generator(4))}.")
    for degree in range(1, 7):
        diagonal, beside = tridiagonal(degree, degree // 2 + 1)
        band = sympy.diag(0, *map(sympy.sqrt, beside.tolist()), 0)[1:, : len(diagonal)]
        used = sympy.diag(*diagonal.tolist()) * (a + b) / 4 + (band + band.T) * (b - a) / 8
        check(not any((used - generator(degree)).expand()), "the series uses these matrices")
    page.text(
        r"""The first column of $\exp(-H_l)$ holds the density's coefficients of degree $l$. Degree
        one gives $E[x_3] = \exp(-(a + b)/2)$, and degree two gives $E[x_3^2]$."""
    )
    rows = []
    for sigma in [(0.6, 0.25), (1.2, 0.4)]:
        height = polar(SPHERE, sigma).rvs(200_000, rng=0)[:, 2]
        for degree, values in [(1, height), (2, 1.5 * height**2 - 0.5)]:
            matrix = generator(degree).subs({a: sigma[0] ** 2, b: sigma[1] ** 2})
            rates, vectors = np.linalg.eigh(np.array(matrix, dtype=float))
            exact, error = vectors[0] ** 2 @ np.exp(-rates), values.std() / len(values) ** 0.5
            check(abs(values.mean() - exact) < 4 * error, "draws have the moments of the series")
            rows.append([sigma, degree, f"{exact:.4f}", f"{values.mean():.4f} ± {error:.4f}"])
    page.table(["σ", "l", "E[Pₗ(x₃)]", "mean of 200,000 draws"], rows)


def small_time(page: Page) -> None:
    """Measure the small-time formula, and the usual cruder one, against the series."""
    page.section("The small-time formula")
    page.math(
        r"\log p(y) \approx -\frac{E}{2} - \frac{d}{2} \log 2\pi - \frac12 \log |\det J|"
        r" + \frac{1}{12} \operatorname{tr}(\Sigma \operatorname{Ric})"
    )
    page.text(
        r"""$E$ is the energy of the most probable path, and $J$ the Jacobian of its shooting
        problem. Development needs only the connection, so the last term, which is of first order
        in $R$ and $\Sigma$, can only be a multiple of that trace. The heat kernel, for which it is
        $t \cdot \mathrm{scal}/12$, fixes the multiple. The usual approximation keeps $E$ and puts
        $\det \Sigma$ for $\det J$. These are the errors in $\log p$ for $\sigma = (0.6, 0.25)$,
        with the sphere given as `Embedded`."""
    )
    exact, general, rows = polar(SPHERE, (0.6, 0.25)), polar(CHART, (0.6, 0.25)), []
    for y in [(0, 0, 1), (0.6, 0, 0.8), (0.6, 0.48, 0.64), (0, 0.6, 0.8), (1, 0, 0)]:
        truth, found = exact.logpdf(y), general.density(y)
        usual = -exact.most_probable_path(y).energy / 2 - log(2 * pi * 0.6 * 0.25)
        check(found.method == "small-time", "the formula is valid at these points")
        check(abs(found.log - truth) < found.error, "the formula is within its stated error")
        errors = usual - truth, found.log - truth, found.error
        rows.append([y, f"{exp(truth):.6f}", *(f"{error:.4f}" for error in errors)])
    page.table(["y", "density", "usual", "corrected", "its stated error"], rows)


def fit(page: Page) -> None:
    """Fit the same draws by the series, and by the general likelihood."""
    page.section("Diffusion PCA")
    truth = polar(SPHERE, (0.6, 0.25))
    data = truth.rvs(500, rng=0)
    fitted, general = diffusion_pca(SPHERE, data), diffusion_pca(CHART, data)
    check(np.allclose(fitted.sigma, truth.sigma, rtol=0.1), "the fit recovers the distribution")
    check(np.allclose(general.sigma, fitted.sigma, rtol=0.005), "both likelihoods give one fit")
    page.text("From 500 draws, for which the standard error of each σ is about 3%:")
    estimates = {"truth": truth, "by the series": fitted, "on the sphere as `Embedded`": general}
    rows = [[name, *(f"{s:.3f}" for s in law.sigma)] for name, law in estimates.items()]
    page.table(["", "σ₁", "σ₂"], rows)
    caption = "The fitted density, the draws, and most probable paths"
    page.figure("anisotropic-normal.png", caption, lambda: plot_diffusion(fitted, data))


def pages() -> Iterator[Page]:
    """Yield the one page."""
    page = Page("derived/anisotropic-normal", "The anisotropic normal distribution")
    page.text(
        """Sommer (2016, §2.2) defines a normal distribution on a manifold as that of the end of a
        Brownian path developed in the frame bundle. This page derives its equations on the sphere,
        and checks each against a computation that does not use it."""
    )
    for section in (fields, hamiltonian_flow, series, small_time, fit):
        section(page)
    yield page
