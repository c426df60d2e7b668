"""A simulated risk beside its truncated series."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from symgeo.errors import SymgeoError
from symgeo.formula import display, eps
from symgeo.plots.canvas import figure

if TYPE_CHECKING:
    from symgeo import Expansion, Simulation


def plot_risk(simulation: Simulation, series: Expansion) -> Any:
    """Return a matplotlib figure that shows up to what noise level a series can be trusted.

    The left panel has the risk over ε², with two standard errors, and each truncation of the
    series. The right one has each truncation's relative error.
    """
    if symbols := sorted(str(x) for x in series.expr.free_symbols if x.name != "eps"):
        raise SymgeoError(f"series needs a number for {', '.join(symbols)}")
    order = np.argsort(np.ravel(simulation.eps))
    levels, value, error = (
        np.ravel(x)[order] for x in (simulation.eps, simulation.value, simulation.standard_error)
    )
    if not len(levels) or not (value > 0).all():
        raise SymgeoError("simulation must hold at least one noise level, and positive risks")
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
    ratio, doubt = value / levels**2, 2 * error / levels**2
    left.errorbar(levels, ratio, doubt, fmt="o", color="black", markersize=3, label="simulation")
    low, high = min(ratio.min(), coefficients[0]), max(ratio.max(), coefficients[0])
    margin = max(0.3 * (high - low), 2 * doubt.max())
    left.set(xlabel="ε", ylabel="risk / ε²", ylim=(low - margin, high + margin))
    left.legend(frameon=False)
    floor = min(right.get_ylim()[0], (error / value).min())
    right.fill_between(levels, floor, 2 * error / value, color="0.88", label="two standard errors")
    right.set(xlabel="ε", ylabel="relative error of the series", ylim=(floor, None))
    right.legend(frameon=False)
    return picture
