"""The chart in which the frame bundle's Formulas are written."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import sympy

from symgeo._algebra import linalg, precision
from symgeo._algebra.precision import Array
from symgeo.errors import SymgeoError, brief
from symgeo.formula.functions import Functions
from symgeo.manifolds import entries
from symgeo.manifolds.action import at_random_values
from symgeo.manifolds.box import spread
from symgeo.manifolds.chart import Charted
from symgeo.manifolds.embedded import Embedded
from symgeo.manifolds.exact.charts import Extrinsic, Intrinsic
from symgeo.manifolds.orbit import Homogeneous
from symgeo.manifolds.symmetry import symmetry

MAX_DIM = 8


class Chart(NamedTuple):
    """The exact geometry in some coordinates, and the point that they name, if that is known."""

    tensors: Intrinsic
    point: Any


def chart_of(manifold: Any, given: Any) -> Chart:
    """Return the caller's chart, or the manifold's own, or one of angles about its base point."""
    if not isinstance(manifold.dim, int) or not 1 <= manifold.dim <= MAX_DIM:
        raise SymgeoError(
            f"Formulas in a chart need a dimension from 1 to {MAX_DIM}, not {manifold.dim}"
        )
    if given is not None:
        _require_fit(manifold, given)
    if isinstance(own := manifold if given is None else given, Charted):
        return Chart(own._tensors, own.embedding.expr if isinstance(own, Embedded) else None)
    q = sympy.symbols(f"q_1:{manifold.dim + 1}", real=True, seq=True)
    spelling = _turned(manifold, q) if isinstance(manifold, Homogeneous) else list(q)
    point = entries.arranged(manifold._space, spelling)
    point = sympy.Array(sympy.flatten(point), manifold.shape)
    return Chart(Extrinsic(Functions(spelling, q), q, spelling), point)


def _require_fit(manifold: Any, chart: Any) -> None:
    """Raise unless a chart has the manifold's dimension and, where that can be told, lies on it."""
    if not isinstance(chart, Charted) or chart.dim != manifold.dim:
        raise SymgeoError(
            f"chart must be an Embedded or a Metric of dimension {manifold.dim}, not {brief(chart)}"
        )
    concrete = not manifold.free_symbols | chart.free_symbols
    if concrete and isinstance(chart, Embedded) and chart.shape == getattr(manifold, "shape", ()):
        places = spread(chart._limits, np.linspace([0.2], [0.9], 3 * chart.dim).reshape(-1, 3))
        named = {u.name: place for u, place in zip(chart._coordinates, places, strict=True)}
        manifold._points(chart.embedding(**named), "chart", None)


def _turned(orbit: Homogeneous, angles: tuple[sympy.Symbol, ...]) -> list[sympy.Expr]:
    """Spell exp(q₁ξ₁)⋯exp(q_dξ_d)·x, for the first generators that move x independently."""
    group = symmetry(orbit)
    generic = precision.read(at_random_values(group.point), "point")
    chosen, velocities = [], list[Array]()
    for generator, right in group.generators:
        velocity = group.velocity(precision.read(generator, "generator"), right, generic)
        trial = [*velocities, linalg.reals(velocity + 0j) / abs(generic).max()]
        if np.linalg.matrix_rank(trial, 1e-9) == len(trial):
            chosen.append((generator, right))
            velocities = trial
    z = group.point
    for (generator, right), angle in reversed([*zip(chosen, angles, strict=True)]):
        g = _exponential(generator, angle)
        z = z @ g if right else g @ z
        if group.space.symmetry:
            z = z @ (_exponential(generator, -angle) if group.space.conjugates else g.T)
        z = np.frompyfunc(sympy.expand_mul, 1, 1)(z)
    return group.spelt(z)


def _exponential(generator: Array, angle: sympy.Expr) -> Array:
    """Return exp(angle·generator). Where its square is −ω², that is a turn by ω·angle."""
    g = sympy.Matrix(generator)
    square, total = (-g * g).expand(), sympy.zeros(g.rows)
    if square.has(sympy.Float):
        raise SymgeoError("an orbit given by rounded numbers has no exact chart; pass chart=")
    values = list(square.eigenvals())
    for value in values:
        others = (
            (square - other * sympy.eye(g.rows)) / (value - other)
            for other in values
            if other != value
        )
        part, turn = sympy.prod(others, sympy.eye(g.rows)), sympy.sqrt(value)
        total += part * sympy.cos(turn * angle) + (
            part * g * sympy.sin(turn * angle) / turn if value else 0 * g
        )
    return np.array(total.expand().tolist(), dtype=object)
