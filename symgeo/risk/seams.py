"""What a risk asks of its input: no boundary, and functions that are smooth, across seams too."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from symgeo._algebra.precision import Array, rough
from symgeo.errors import SymgeoError
from symgeo.formula.compiled import Compiled
from symgeo.manifolds.algorithms.integration import Landscape, find_break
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


@lru_cache(maxsize=64)
def require_smooth(scene: Landscape, name: str) -> None:
    """Raise if a prior jumps anywhere, or if a map jumps or has a kink."""
    if fault := find_break(scene):
        raise SymgeoError(f"the {name} is not a smooth function on the manifold: it {fault}")
    if isinstance(scene.manifold, Embedded):
        weight = scene.written.weight
        function = weight.log if weight else Compiled(scene.manifold._coordinates, scene.entries)
        _require_smooth_seams(scene.manifold, function, scene.probe_variables(), name)


def _require_smooth_seams(M: Embedded, function: Any, probes: Array | None, name: str) -> None:
    """Raise if functions of the coordinates jump or kink across a seam or a pole.

    They are tried beside the survey's samples, and beside the probes of their narrow features.
    """
    survey = M._survey
    chart, crossings = survey.chart, survey.crossings
    places = survey.samples.u[:, :: 1 + survey.tree.n // 200]
    places = places if probes is None else np.hstack([places, probes])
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
