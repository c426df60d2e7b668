"""Up to what noise level the risk's series can be trusted, on the sphere."""

from collections.abc import Iterator

import numpy as np

import symgeo as sg
from derivations._page import Page, check
from symgeo.plots.risk import plot_risk


def pages() -> Iterator[Page]:
    """Yield the comparison of a simulation with the series."""
    M, levels = sg.Sphere(3), np.arange(1, 13) / 20
    found = sg.simulate_risk(M, levels, samples=400_000, rng=0)
    series = sg.projection_risk(M, order=8)
    check(abs(found.value[1] - series(levels[1])) < 3 * found.standard_error[1], "the two agree")
    page = Page("derived/series-range", "The range of the series")
    page.text("On the unit sphere in three dimensions, the nearest point has the risk")
    page.math(series.code("latex"))
    page.text(
        """The series is asymptotic: it misses the rare observations that fall near the centre, so
        further terms help only while the noise is small. Each simulated value below is the mean
        loss of 400 000 observations."""
    )
    page.figure("series-range.png", "The simulated risk", lambda: plot_risk(found, series))
    truncations = [sg.projection_risk(M, order) for order in (2, 4, 8)]
    page.table(
        ["ε", "simulated risk", "to ε²", "to ε⁴", "to ε⁸"],
        [
            [f"{level:.1f}", f"{value:.3g}", *(f"{risk(level):.3g}" for risk in truncations)]
            for level, value in zip(levels[1::2], found.value[1::2], strict=True)
        ],
    )
    yield page
