"""`Embedded`: a manifold that the user parametrises."""

from __future__ import annotations

from typing import Any

import numpy as np

from symgeo._core import Array, Space, stored_in
from symgeo.errors import SymgeoError
from symgeo.formula import (
    Formula,
    exact_array,
    frozen,
    trial_values,
)
from symgeo.manifolds import real_coordinates
from symgeo.manifolds.charts.box import read_limits
from symgeo.manifolds.charts.charted import Charted
from symgeo.manifolds.charts.embedding_chart import EmbeddingChart
from symgeo.manifolds.charts.symbolic.degeneracy import smooth_entries
from symgeo.manifolds.interface import Compact, EmbeddedChart
from symgeo.manifolds.manifold import Manifold

MAX_ENTRIES = 200


@stored_in("symgeo")
class Embedded(Charted, Manifold):
    """The image of a box of coordinates under a real vector or matrix of expressions.

    Each face of the box is glued to another, collapses to a pole, or is boundary. The embedding
    may hold further symbols, and must have full rank inside the box. Points and tangent vectors are
    ambient; a Formula also takes the coordinates by name.

    >>> from sympy import cos, pi, sin
    >>> u, v, R, r = sympy.symbols("u v R r")
    >>> ring = R + r * cos(u)
    >>> box = {u: (0, 2 * pi), v: (0, 2 * pi)}
    >>> torus = Embedded([ring * cos(v), ring * sin(v), r * sin(u)], box)
    >>> torus.scalar_curvature
    2·cos(u)/(r·(R + r·cos(u)))
    >>> torus.subs(R=2, r=1).project([4, 0, 0]).round(12) + 0
    array([3., 0., 0.])
    """

    _chart: EmbeddingChart

    def __init__(self, embedding: Any, box: Any) -> None:
        limits = read_limits(box)
        given = exact_array(embedding, "embedding")[0]
        given = given.ravel() if given.ndim == 2 and 1 in given.shape else given
        if given.ndim not in (1, 2) or given.size > MAX_ENTRIES:
            raise SymgeoError(
                f"embedding must be a vector or a matrix of at most {MAX_ENTRIES} expressions, "
                f"not of shape {given.shape}"
            )
        space = Space(len(given), given.shape[1] if given.ndim == 2 else None)
        entries = real_coordinates.of_point(space, given, "embedding")
        entries = smooth_entries(entries, limits, "embedding")
        self._record(frozen(np.reshape(entries, given.shape)), limits)
        self._chart = EmbeddingChart(self, limits, space, entries)
        self.backend = self._chart.backend
        self._check("embedding")

    @property
    def chart(self) -> EmbeddedChart:
        """The box of coordinates, with its embedding."""
        return self._chart

    @property
    def compact(self) -> Compact | None:
        """The manifold itself if its box is finite, and otherwise None."""
        return self if self._chart.finite else None

    @property
    def embedding(self) -> Formula:
        """The point with given coordinates. Call it with those by name."""
        return self._chart.embedding

    def coordinates(self, p: Any, *, dps: int | None = None) -> Array:
        """Return coordinates in the box for points, along the last axis.

        On a seam or at a pole, they are one choice among those that name the point.
        """
        return self._chart.locate(p, dps)

    def boundary(self) -> str | None:
        """Name a face of the box that is a boundary or a corner, or return None if there is none.

        With symbols, the first arbitrary values that give a manifold decide.
        """
        refusal = None
        for values in trial_values(self.free_symbols):
            try:
                (concrete := self.xreplace(values)).backend.model()
            except SymgeoError as error:
                refusal = refusal or error
                continue
            if (sampled := concrete.chart.sampled).closed:
                return None
            first = sampled.crossings.closed.argmin()
            u, *ends = self._chart.limits[sampled.crossings.axis[first]]
            return f"{u} = {ends[sampled.crossings.side[first]]}"
        raise refusal or AssertionError
