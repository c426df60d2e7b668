"""What a risk asks of a chart: no boundary, and functions that are smooth across its faces."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from symgeo._algebra.precision import rough
from symgeo.errors import SymgeoError
from symgeo.manifolds.atlas.frame import Frame
from symgeo.manifolds.box import trial_values
from symgeo.manifolds.embedded import Embedded


@lru_cache(maxsize=64)
def require_closed(M: Embedded) -> None:
    """Raise for a boundary. With symbols, the first values that give a manifold decide."""
    if sympy.Tuple(*M._limits).has(sympy.oo, -sympy.oo):
        raise SymgeoError(f"a risk needs a closed manifold, and the box of {M!r} is infinite")
    refusal = None
    for values in trial_values(M.free_symbols):
        try:
            M._at(values)._model()
            survey = M._at(values)._survey
        except SymgeoError as error:
            refusal = refusal or error
            continue
        if survey.closed:
            return
        first = survey.crossings.closed.argmin()
        u, *ends = M._limits[survey.crossings.axis[first]]
        raise SymgeoError(
            f"a risk needs a closed manifold, but this one has a boundary or a corner at "
            f"{u} = {ends[survey.crossings.side[first]]}"
        )
    raise refusal or AssertionError


def require_smooth(M: Embedded, function: Any, name: str) -> None:
    """Raise if functions of the coordinates jump or kink across a seam or a pole."""
    survey = M._survey
    chart, crossings = survey.chart, survey.crossings
    places = survey.samples.u[:, :: 1 + survey.tree.n // 200]
    value, first = Frame(chart, places).jets(function, 1)
    size, slope = abs(value).max(), abs(first).max()
    defects = [0.0]
    for i in np.flatnonzero(chart.periodic):
        sides = [places.copy(), places.copy()]
        sides[0][i], sides[1][i] = chart.low[i], chart.high[i]
        a, b = (Frame(chart, side).jets(function, 1) for side in sides)
        defects += [abs(a[0] - b[0]).max() / chart.size, abs(a[1] - b[1]).max()]
    if len(crossings.axis):
        there = Frame(chart, crossings.beyond)
        value, first = there.jets(function, 1)
        change = np.einsum("an,atn->tn", there.along(crossings.step), first)
        length = np.linalg.norm(crossings.step, axis=0)
        # The same step taken inwards shows a kink, which the step outwards alone would not.
        inner = survey.search(chart.embedding(crossings.u)[0] - crossings.step, length[0] / 100)[0]
        miss = (value - function(inner.u, 0)[0] - 2 * change) / length
        defects.append(rough(abs(miss)).max() * 1e-7)
    if not max(defects) <= 1e-9 * slope + 1e-11 * size / chart.size:
        raise SymgeoError(
            f"the {name} is not a smooth function on the manifold: it jumps or kinks across a "
            "seam or a pole of the chart"
        )
