"""The fitted constants in the error of an anisotropic normal density, against exact densities."""

from collections.abc import Iterator

import numpy as np
import sympy
from scipy.interpolate import CubicSpline
from scipy.linalg import eigh_tridiagonal

import symgeo as sg
from derivations._page import Page, check
from symgeo.frames import AnisotropicNormal
from symgeo.frames.density import bridge, small_time
from symgeo.frames.density.estimates import SmallTimeDensity

SPHERE, POLE = sg.Sphere(3), [0, 0, 1]


def on_sphere(
    sigma: tuple[float, float], offsets: np.ndarray
) -> tuple[SmallTimeDensity, np.ndarray]:
    """Return the formula and the exact log-density, at offsets in standard deviations."""
    normal = AnisotropicNormal(SPHERE, POLE, np.eye(3, 2) * sigma)
    y = SPHERE.exp(POLE, offsets @ normal.frame.T)
    return SmallTimeDensity(normal._process, y.T), normal.logpdf(y)


def constant_curvature(page: Page) -> None:
    """Compare the small-time formula with the series."""
    page.section("The small-time formula on the sphere")
    page.text(
        rf"""With $K$ the norm of the curvature in standard deviations, and $E$ the energy of the
        path, the error is taken as $K({small_time.AT_MEAN} K + {small_time.PER_ENERGY}
        \min(KE, {small_time.SATURATION}))$, and more near a conjugate point. The points are the
        mean, and those 1, 2 and 3 standard deviations from it in four directions."""
    )
    angles = np.linspace(0, np.pi / 2, 4)
    directions = np.c_[np.cos(angles), np.sin(angles)]
    offsets, rows = np.vstack([[0, 0], directions, 2 * directions, 3 * directions]), []
    for sigma in [(0.3, 0.3), (0.3, 0.1), (0.6, 0.6), (0.6, 0.25), (0.9, 0.5)]:
        formula, exact = on_sphere(sigma, offsets)
        ratios = abs(formula.value - exact) / formula.error
        check(ratios.max() < 1, "the estimate covers the error of the formula on the sphere")
        rows.append([sigma, f"{ratios[0]:.1f}", f"{ratios.max():.1f}"])
    page.table(["σ", "true over estimated error, at the mean", "the same, at worst"], rows)


def radial_heat_kernel(sigma: float, radii: np.ndarray) -> np.ndarray:
    """Return the log of the heat kernel of z = r²/2 from its apex, by finite volumes in r."""
    edges, step = np.linspace(0, 8 * sigma, 2001, retstep=True)
    centres, inner = edges[1:] - step / 2, edges[1:-1]
    areas = 2 * np.pi / 3 * np.diff((1 + edges**2) ** 1.5)
    conductances = 2 * np.pi * inner / np.hypot(1, inner) / step
    diagonal = (np.r_[0, conductances] + np.r_[conductances, 0]) / areas
    beside = -conductances / np.sqrt(areas[1:] * areas[:-1])
    rates, modes = eigh_tridiagonal(diagonal, beside, select="i", select_range=(0, 60))
    modes /= np.sqrt(areas)[:, None]
    return np.log(CubicSpline(centres, modes @ (modes[0] * np.exp(-rates * sigma**2 / 2)))(radii))


def varying_curvature(page: Page) -> None:
    """Compare the formula with the heat kernel of a paraboloid."""
    page.section("Where the curvature varies")
    page.text(
        f"""The error also holds {small_time.PER_SECOND_DIFFERENCE} times the second difference of
        $K$ across the path, {small_time.PER_SQUARED_SLOPE} times the square of its first
        difference, and {small_time.PER_CHANGE} times its change along the path. About the apex of
        the paraboloid $z = r^2/2$, an isotropic distribution is the heat kernel, which solves an
        equation in $r$ alone. The points are at $r = 0$, $\\sigma$ and $2\\sigma$."""
    )
    u, v = sympy.symbols("u v")
    M, rows = sg.Embedded([u, v, (u**2 + v**2) / 2], {u: (-4, 4), v: (-4, 4)}), []
    for sigma in (0.2, 0.35, 0.5):
        process = AnisotropicNormal(M, [0, 0, 0], np.eye(3, 2) * sigma)._process
        radii = sigma * np.arange(3)
        formula = SmallTimeDensity(process, M.embedding(u=radii, v=0).T / process.scaled.unit)
        ratios = abs(formula.value - radial_heat_kernel(sigma, radii)) / formula.error
        check(ratios.max() < 1, "the estimate covers the error of the formula on a paraboloid")
        rows.append([sigma, f"{ratios.max():.1f}"])
    page.table(["σ", "true over estimated error, at worst"], rows)


def bridges(page: Page) -> None:
    """Measure the bias of bridges of few steps, and how often their whole error is exceeded."""
    linear, quadratic = bridge.BIAS_PER_ENERGY
    page.section("The bridge on the sphere")
    page.text(
        rf"""With $T = \kappa^2 \operatorname{{tr}} \Sigma$, the bias of a bridge of $n$ steps is
        taken as $T({bridge.BIAS} + {bridge.BIAS_PER_TURN} T + {linear} E + {quadratic} E^2)/n^2$.
        Three standard errors are added, widened for heavy tails by the factor
        $1 + \log^2(N/N_{{\mathrm{{eff}}}})/{bridge.HEAVY_TAILS}$ for $N$ pairs of paths. The bias
        is measured with four steps and 50,000 pairs, so that it stands out from the noise, and the
        whole error with the default tolerance. The points are the mean, and those two standard
        deviations from it along each axis and between them."""
    )
    offsets, rng = np.array([[0, 0], [2, 0], [2**0.5, 2**0.5], [0, 2]]), np.random.default_rng(0)
    rows = []
    for sigma in [(0.6, 0.25), (0.9, 0.5), (1.2, 1.2)]:
        formula, exact = on_sphere(sigma, offsets)
        process, ranked = formula.process, zip(formula.found, formula.ranks, strict=True)
        followed = [
            (paths[rank >= 0], rank[rank >= 0]) for paths, rank in ranked if rank.max() >= 0
        ]
        constant = bridge.bias_constant(process, formula.energy)
        plan = bridge.guides(process, formula.targets, followed, constant, steps=4)
        value = bridge.weigh(process, plan, 50_000, rng)[0] - np.log(50_000)
        bias, whole, allowed = abs(value - exact) / plan.bias, [], formula.allowed(0.03)
        for items, plan in formula.plans(np.arange(len(exact)), allowed):
            tuned = bridge.tuned(process, plan, bridge.PILOT, rng)
            value, error, _ = bridge.estimate(process, tuned, allowed[items], rng)
            whole += list(abs(value - exact[items]) / error)
        check(bias.max() < 1 and max(whole) < 1, "the estimate covers the error of the bridge")
        rows.append([sigma, f"{bias.max():.1f}", f"{max(whole):.1f}"])
    page.table(["σ", "true over estimated bias, at worst", "the same for the whole error"], rows)


def pages() -> Iterator[Page]:
    """Yield the comparison of each model of the error with the true error."""
    page = Page("derived/density-errors", "The error of an anisotropic normal density")
    page.text(
        """Off the 2-sphere, `AnisotropicNormal.density` reports an error that comes from a model
        with fitted constants. This page runs each method where the density is known exactly, and
        checks that the true error is below the estimate. That is evidence, and not a bound."""
    )
    with np.errstate(all="ignore"):
        for section in (constant_curvature, varying_curvature, bridges):
            section(page)
    yield page
