"""A simulated risk beside its truncated series."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from symgeo.errors import SymgeoError, require_numbers
from symgeo.formula import display, eps
from symgeo.plots.canvas import figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from symgeo import Expansion, Simulation


def plot_risk(simulation: Simulation, series: Expansion) -> Figure:
    """Return a matplotlib figure that shows up to what noise level a series can be trusted.

    The left panel has the risk over ε², with two standard errors, and each truncation of the
    series. The right one has each truncation's relative error.

    Parameters
    ----------
    simulation : Simulation
        From `simulate_risk`, at one noise level or more.
    series : Expansion
        The risk of the same problem, with no symbol but `eps`.

    Returns
    -------
    matplotlib.figure.Figure
        A figure of two panels, which belongs to no window. Its ``savefig`` writes it.

    Raises
    ------
    SymgeoError
        If matplotlib is missing, the series has symbols, or the simulation is empty.

    Examples
    --------
    >>> found = sg.simulate_risk(sg.Sphere(3), [0.1, 0.3], samples=1000, rng=0)
    >>> plot_risk(found, sg.bayes_risk(sg.Sphere(3), order=6))
    <Figure size ...>
    """
    require_numbers(series, {x.name for x in series.expr.free_symbols} - {eps.name}, "series")
    order = np.argsort(np.ravel(simulation.eps))
    levels, value, error = (
        np.ravel(x)[order] for x in (simulation.eps, simulation.value, simulation.standard_error)
    )
    if not len(levels) or not (value > 0).all():
        reason = "simulation must hold at least one noise level, and positive risks"
        raise SymgeoError(reason, argument="simulation")
    picture = figure(9, 3.6)
    left, right = picture.subplots(1, 2)
    smooth, powers = np.linspace(0, 1.03 * levels[-1], 200), range(2, series.order + 1, 2)
    coefficients = [float(series.coefficient(power)) for power in powers]
    for count, power in enumerate(powers, 1):
        truncated = np.polynomial.Polynomial(coefficients[:count])
        label = f"to {display.text(eps**power)}"
        (line,) = left.plot(smooth, truncated(smooth**2), label=label)
        miss = abs(truncated(levels**2) * levels**2 / value - 1)
        right.semilogy(levels, miss, "o-", color=line.get_color(), markersize=3)
    ratio, bars = value / levels**2, 2 * error / levels**2
    left.errorbar(levels, ratio, bars, fmt="o", color="black", markersize=3, label="simulation")
    low, high = min(ratio.min(), coefficients[0]), max(ratio.max(), coefficients[0])
    margin = max(0.3 * (high - low), 2 * bars.max())
    left.set(xlabel="ε", ylabel="risk / ε²", ylim=(low - margin, high + margin))
    left.legend(frameon=False)
    floor = min(right.get_ylim()[0], (error / value).min())
    right.fill_between(levels, floor, 2 * error / value, color="0.88", label="two standard errors")
    right.set(xlabel="ε", ylabel="relative error of the series", ylim=(floor, None))
    right.legend(frameon=False)
    return picture
