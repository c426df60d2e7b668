"""The coefficients of the operator on a chart, and cells on which they can hide nothing."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import sympy

from symgeo._core import Array
from symgeo._solvers import KEEP, Cells, refine
from symgeo.errors import LimitExceeded, SymgeoError
from symgeo.formula import Enclosure, derivative
from symgeo.manifolds.charts.numeric.chart_frame import ChartFrame
from symgeo.manifolds.charts.numeric.chart_points import ChartGeometry
from symgeo.manifolds.interface import Submanifold
from symgeo.manifolds.model import ArrayGeometry

MAX_CELLS = 40_000
DETAIL = 16
"""The degree of a polynomial with as much detail as the embedding may have on one cell."""


class SchroedingerOperator:
    """4Δ + V on a closed chart. ``potential`` gives V from the geometry at a batch of points."""

    def __init__(self, M: Submanifold, potential: Callable[[ArrayGeometry], Array]) -> None:
        assert M.chart is not None
        self.manifold, self.sampled, self._potential = M, M.chart.sampled, potential

    def potential_at(self, u: Array) -> tuple[Array, ChartFrame]:
        """Return V at columns of coordinates, and the frames there."""
        geometry = ChartGeometry(self.manifold.backend.space, ChartFrame(self.sampled.chart, u, 2))
        if not np.isfinite(potential := self._potential(geometry)).all():
            reason = f"the curvature of {self.manifold!r} is not finite everywhere"
            raise SymgeoError(reason, argument="M")
        return potential, geometry.frame

    def plainly_varies(self) -> bool:
        """Say whether some values of V differ by more than rounding."""
        box = self.sampled.chart
        places = np.random.default_rng(0).uniform(0.2, 0.8, (box.dim, 64))
        potential = self.potential_at(box.low + box.width * places)[0]
        return bool(np.ptp(potential) > 1e-9 * (abs(potential).max() + 1 / box.size**2))

    def smooth_cells(self, finest: float) -> Cells:
        """Return cells that cover the box, on each of which the embedding has at most `DETAIL`.

        That rests on enclosures, so no ripple or bump lies unseen between the nodes of a rule. A
        side that is down to ``finest`` times the box's is left as it is.
        """
        # A curve also turns sharply where its speed comes near zero.
        M, chart = self.manifold, self.sampled.chart
        entries = [*M.backend.real_coordinates, *([inverse_metric(M)] if M.dim == 1 else [])]
        enclosure = Enclosure(M.backend.symbols, entries)

        def decide(cells: Cells) -> Array:
            sides = cells.width / chart.width
            degree = enclosure.jet(cells.low, cells.high).degree.max(axis=1)
            rough = (degree > DETAIL) & (sides > finest)
            # Where the degree is vast the bounds are still loose, and the longest side is to blame.
            axes = (rough * (np.minimum(degree, 10 * DETAIL) + sides)).argmax(axis=0)
            return np.where(rough.any(axis=0), axes, KEEP)

        cells, undecided = refine(Cells.of(chart.low, chart.high), decide, 2 * MAX_CELLS)
        if undecided.size:
            reason = f"the curvature of {M!r} has more detail than {MAX_CELLS} cells resolve"
            raise LimitExceeded(reason, argument="M")
        return cells


def inverse_metric(M: Submanifold) -> sympy.Expr:
    """Return the inverse of a curve's metric, which is one over its squared speed."""
    (u,) = M.backend.symbols
    return 1 / sympy.Add(*(derivative(x, u) ** 2 for x in M.backend.real_coordinates))
