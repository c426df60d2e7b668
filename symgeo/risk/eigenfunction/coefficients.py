"""The coefficients of the operator on a chart, and cells on which they can hide nothing."""

from __future__ import annotations

import numpy as np
import sympy

from symgeo._algebra.precision import Array
from symgeo._solvers.cells import KEEP, Cells, refine
from symgeo.errors import LimitExceeded, SymgeoError
from symgeo.formula.compiled import derivative
from symgeo.formula.enclosure import Enclosure
from symgeo.manifolds.atlas.frame import Frame
from symgeo.manifolds.atlas.model import ChartGeometry
from symgeo.manifolds.embedded import Embedded
from symgeo.risk.problem import flat_second_order

MAX_CELLS = 40_000
DETAIL = 16
"""The degree of a polynomial with as much detail as the embedding may have on one cell."""


def potential_at(M: Embedded, u: Array) -> tuple[Array, Frame]:
    """Return V at columns of coordinates, and the frames there."""
    frame = Frame(M._survey.chart, u, order=2)
    potential = flat_second_order(ChartGeometry(M._model(), frame))  # type: ignore[arg-type]
    if not np.isfinite(potential).all():
        raise SymgeoError(f"the curvature of {M!r} is not finite everywhere", argument="M")
    return potential, frame


def slowness(M: Embedded) -> sympy.Expr:
    """Return one over the squared speed of a curve."""
    return 1 / sympy.Add(*(derivative(x, M._coordinates[0]) ** 2 for x in M._spelling))


def smooth_cells(M: Embedded, finest: float) -> Cells:
    """Return cells that cover the box, on each of which the embedding has at most `DETAIL`.

    That rests on enclosures, so no ripple or bump lies unseen between the nodes of a rule. A side
    that is down to ``finest`` times the box's is left as it is.
    """
    # A curve also turns sharply where its speed comes near zero.
    chart, entries = M._survey.chart, [*M._spelling, slowness(M)] if M.dim == 1 else M._spelling
    enclosure = Enclosure(M._coordinates, entries)

    def decide(cells: Cells) -> Array:
        sides = cells.width / chart.width
        degree = enclosure.jet(cells.low, cells.high).degree.max(axis=1)
        rough = (degree > DETAIL) & (sides > finest)
        # Where the degree is vast the bounds are still loose, and the longest side is to blame.
        axes = (rough * (np.minimum(degree, 10 * DETAIL) + sides)).argmax(axis=0)
        return np.where(rough.any(axis=0), axes, KEEP)

    cells, undecided = refine(Cells.of(chart.low, chart.high), decide, 2 * MAX_CELLS)
    if undecided.size:
        raise LimitExceeded(
            f"the curvature of {M!r} has more detail than {MAX_CELLS} cells resolve", argument="M"
        )
    return cells
