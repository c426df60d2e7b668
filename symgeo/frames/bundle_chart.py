"""The chart in which the frame bundle's Formulas are written."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import sympy

from symgeo.errors import SymgeoError, brief
from symgeo.formula import Functions
from symgeo.manifolds import Extrinsic, Intrinsic, real_coordinates, spread
from symgeo.manifolds.interface import Curved, is_manifold

MAX_DIM = 8


class BundleChart(NamedTuple):
    """The exact geometry in some coordinates, and the point that they name, if that is known."""

    tensors: Intrinsic
    point: Any


def chart_of(manifold: Curved, given: Curved | None) -> BundleChart:
    """Return the caller's chart, or the manifold's own, or one of angles about its base point."""
    if not isinstance(manifold.dim, int) or not 1 <= manifold.dim <= MAX_DIM:
        reason = f"Formulas in a chart need a dimension from 1 to {MAX_DIM}, not {manifold.dim}"
        raise SymgeoError(reason, argument="M")
    if given is not None:
        _require_fit(manifold, given)
    own = manifold if given is None else given
    embedded = own.embedded
    if own.chart:
        point = embedded.chart.embedding.expr if embedded and embedded.chart else None
        return BundleChart(own.chart.tensors, point)
    assert embedded is not None
    q = sympy.symbols(f"q_1:{manifold.dim + 1}", real=True, seq=True)
    entries = own.group_action.exponential_chart(q) if own.group_action else list(q)
    point = real_coordinates.arranged(embedded.backend.space, entries)
    point = sympy.Array(sympy.flatten(point), embedded.shape)
    return BundleChart(Extrinsic(Functions(entries, q), q, entries), point)


def _require_fit(manifold: Curved, given: Curved) -> None:
    """Raise unless a chart has the manifold's dimension and, where that can be told, lies on it."""
    if not is_manifold(given) or not given.chart or given.dim != manifold.dim:
        wanted = f"an Embedded or a Metric of dimension {manifold.dim}"
        raise SymgeoError(f"chart must be {wanted}, not {brief(given)}", argument="chart")
    outer, inner = manifold.embedded, given.embedded
    if manifold.free_symbols | given.free_symbols or not (outer and inner and inner.chart):
        return
    if inner.shape == outer.shape:
        places = spread(inner.chart.limits, np.linspace([0.2], [0.9], 3 * inner.dim).reshape(-1, 3))
        named = {u.name: place for u, place in zip(inner.chart.symbols, places, strict=True)}
        outer.backend.read_points(inner.chart.embedding(**named), "chart")
