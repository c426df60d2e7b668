"""The simulation of Figures 3 and 4 of Butler and Levit: is the geodesic regressor normal?"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import special, stats
from scipy.spatial.transform import Rotation

import symgeo as sg
from derivations._page import Page, check
from derivations._rotations import unit
from symgeo._core.precision import Array
from symgeo.plots.canvas import figure
from symgeo.regression import regress

PAIRS, DRAWS, NULL_DRAWS = 100, 1000, 5000
SIGMAS = np.arange(1, 10) / 10
EULER = [0.7, 1.3, -0.5]
COLOURS = "#0072b2", "#d55e00", "#009e73"


def whitened(samples: Array) -> Array:
    """Return C⁻¹(x − mean), where CCᵀ is the sample's covariance. Draws lie along the last axis."""
    centred = samples - samples.mean(axis=-1, keepdims=True)
    return np.linalg.solve(np.linalg.cholesky(centred @ centred.mT / (DRAWS - 1)), centred)


def distances(samples: Array) -> Array:
    """Return Kolmogorov's distance from the standard normal distribution."""
    gaps = special.ndtr(np.sort(samples)) - np.arange(DRAWS) / DRAWS
    return np.maximum(gaps, 1 / DRAWS - gaps).max(axis=-1)


def clouds(euler: Array) -> Any:
    picture = figure(9, 8.6)
    panels = picture.subplots(3, 3, subplot_kw={"projection": "3d"})
    for panel, sigma, angles in zip(panels.flat, SIGMAS, euler, strict=True):
        panel.scatter(*angles, s=2, color=COLOURS[0], alpha=0.6, linewidths=0)
        for name, letter, centre in zip("xyz", "abc", EULER, strict=True):
            ticks = centre + np.array([-0.4, 0, 0.4])
            ends = centre - 0.55, centre + 0.55
            panel.set(**{f"{name}lim": ends, f"{name}ticks": ticks, f"{name}label": letter})
        panel.set_title(f"σ = {sigma}", y=0.97)
        panel.set_box_aspect(None, zoom=0.85)
        panel.tick_params(labelsize=7, pad=0)
    return picture


def histograms(white: Array, pvalues: Array) -> Any:
    picture, grid = figure(9, 7), np.linspace(-4, 4, 161)
    panels = picture.subplots(3, 3, sharex=True, sharey=True)
    for panel, sigma, rows, ps in zip(panels.flat, SIGMAS, white, pvalues, strict=True):
        panel.fill_between(grid, stats.norm.pdf(grid), color="#e3e3e3")
        for row, letter, p, colour in zip(rows, "abc", ps, COLOURS, strict=True):
            panel.hist(
                row,
                grid[::8],
                density=True,
                histtype="step",
                color=colour,
                label=f"{letter}: {p:.2f}",
            )
        panel.set(title=f"σ = {sigma}", ylim=(0, 0.5))
        panel.legend(fontsize=8, frameon=False, loc="upper right", handlelength=1, title="p")
    picture.supxlabel("whitened Euler angle, over the standard normal density")
    return picture


def pages() -> Iterator[Page]:
    rng, truth = np.random.default_rng(2009), Rotation.from_euler("ZXZ", EULER).as_matrix()
    theta = unit(rng.standard_normal((PAIRS, 3)))
    noise = SIGMAS[:, None, None, None] * rng.standard_normal((len(SIGMAS), DRAWS, PAIRS, 3))
    fit = regress(theta, unit(theta @ truth.T + noise), sg.SO(3), "geodesic")
    matrices = fit.matrix.reshape(-1, 3, 3)
    euler = Rotation.from_matrix(matrices).as_euler("ZXZ").reshape(-1, DRAWS, 3).mT

    page = Page("derived/regression-study", "The distribution of the geodesic regressor")
    page.text(rf"""This repeats the study in Figures 3 and 4 of Butler and Levit (2009). There are
        {PAIRS} uniform design points $\theta_l$, and $y_l$ is the direction of
        $\gamma\theta_l + \sigma\epsilon_l$, with $\epsilon_l$ standard normal. For each $\sigma$,
        {DRAWS} samples are fitted. The paper does not give $\gamma$. Here its 3-1-3 Euler angles
        $(a, b, c)$ are {tuple(EULER)}, away from the singularity at $b = 0$.""")
    page.figure("regression-study-angles.png", "The fitted Euler angles", partial(clouds, euler))

    page.section("Normality")
    statistics = distances(white := whitened(euler))
    null = distances(whitened(rng.standard_normal((NULL_DRAWS, 1, DRAWS))))[:, 0]
    plain, lilliefors = stats.kstwo.sf(statistics, DRAWS), (null >= statistics[..., None]).mean(-1)
    low = (lilliefors < 0.05).sum()
    check(np.allclose(plain, stats.ks_1samp(white, special.ndtr, axis=-1).pvalue), "scipy agrees")
    page.text(f"""The angles are whitened by their own mean and covariance, and tested by Kolmogorov
        and Smirnov's statistic. The paper's 27 p-values run from 0.37 to 1.00, and these from
        {plain.min():.2f} to {plain.max():.2f}. Whitening brings a sample nearer to the normal
        distribution than chance would, so both sets are too large: truly normal samples have a
        median p-value of {stats.kstwo.sf(np.median(null), DRAWS):.2f}. Lilliefors' p-values, here
        from {NULL_DRAWS} simulated normal samples, allow for that. Below 0.05 lie
        {low} of them, and chance gives so many with probability
        {stats.binom.sf(low - 1, plain.size, 0.05):.2f}. No distribution function is further than
        {statistics.max():.3f} from the normal one, so the approximation is close, if not exact.""")
    draw = partial(histograms, white, plain)
    page.figure("regression-study-histograms.png", "The whitened angles, with p-values", draw)
    columns = [f"{test} {letter}" for test in ("K–S", "Lilliefors") for letter in "abc"]
    rows = zip(SIGMAS, np.hstack([plain, lilliefors]), strict=True)
    page.table(["σ", *columns], ([sigma, *(f"{p:.3f}" for p in ps)] for sigma, ps in rows))

    page.section("Spread and coverage")
    errors = Rotation.from_matrix(matrices @ truth.T).as_rotvec().reshape(-1, DRAWS, 3)
    spreads = [
        np.sqrt(np.mean(errors**2, axis=(1, 2))),
        np.sqrt(np.median(np.mean(fit.standard_errors**2, axis=2), axis=1)),
        SIGMAS * np.sqrt(3 / (2 * PAIRS)),
    ]
    covered = np.mean(fit.region(0.95).contains(truth), axis=1)
    margin = np.sqrt(0.95 * 0.05 / DRAWS)
    check((abs(covered - 0.95) < 3 * margin).all(), "the regions cover")
    page.text(rf"""The error is the rotation vector of $\hat\gamma\gamma^\top$. For small $\sigma$,
        each of its entries has the standard deviation $\sigma\sqrt{{3/(2k)}}$. The last column is
        the share of 95% regions that hold $\gamma$, and has a standard error of {margin:.3f}.""")
    page.table(
        ["σ", "measured deviation", "median of the sandwich's", "small-σ formula", "coverage"],
        (
            [sigma, *(f"{s[i]:.4f}" for s in spreads), f"{covered[i]:.3f}"]
            for i, sigma in enumerate(SIGMAS)
        ),
    )
    yield page
