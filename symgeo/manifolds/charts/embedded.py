"""`Embedded`: a manifold that the user parametrises."""

from __future__ import annotations

import numpy as np

from symgeo._core import Array, Numbers, Space, stored_in
from symgeo.errors import SymgeoError
from symgeo.formula import Exacts, Formula, exact_array, frozen, trial_values
from symgeo.manifolds import real_coordinates
from symgeo.manifolds.charts.box import Box, read_limits
from symgeo.manifolds.charts.charted import Charted
from symgeo.manifolds.charts.embedding_chart import EmbeddingChart
from symgeo.manifolds.charts.symbolic.degeneracy import smooth_entries
from symgeo.manifolds.interface import Compact, EmbeddedChart
from symgeo.manifolds.manifold import Manifold

MAX_ENTRIES = 200
"""The most expressions in an embedding."""


@stored_in("symgeo")
class Embedded(Charted, Manifold):
    """The image of a box of coordinates under a real vector or matrix of expressions.

    The metric is the one that the ambient space induces. Each face of the box is glued to another,
    collapses to a pole, or is boundary. Points and tangent vectors are ambient; a Formula also
    takes the coordinates by name. The Formulas are exact. Numerical operations need a finite box,
    numbers for all parameters, and an image that does not cross itself.

    Parameters
    ----------
    embedding : array_like of expressions, shape (n,) or (n, k)
        The point, in at most 200 real entries. Symbols other than the coordinates are parameters.
    box : dict
        Maps each coordinate, a Symbol, to the ends ``(lo, hi)`` of its range, which may be infinite
        or hold parameters. There are at most 8 coordinates.

    Raises
    ------
    SymgeoError
        If the embedding is undefined, not smooth or not of full rank somewhere inside the box.

    Examples
    --------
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

    def __init__(self, embedding: Exacts, box: Box) -> None:
        limits = read_limits(box)
        given = exact_array(embedding, "embedding")[0]
        given = given.ravel() if given.ndim == 2 and 1 in given.shape else given
        if given.ndim not in (1, 2) or given.size > MAX_ENTRIES:
            raise SymgeoError(
                f"embedding must be a vector or a matrix of at most {MAX_ENTRIES} expressions, "
                f"not of shape {given.shape}",
                argument="embedding",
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

    def coordinates(self, p: Numbers, *, dps: int | None = None) -> Array:
        """Return the coordinates in the box that name points.

        On a seam or at a pole, they are one choice among several.

        Parameters
        ----------
        p : array_like, shape (..., *shape)
            Points of the manifold.
        dps : int, optional
            Work with so many decimal digits, and return mpmath numbers.

        Returns
        -------
        ndarray, shape (..., dim)
            Coordinates whose image is p, to rounding.

        Raises
        ------
        SymgeoError
            If p is not on the manifold.

        Examples
        --------
        >>> t = sympy.Symbol("t")
        >>> sg.Embedded([t, t**2], {t: (-3, 3)}).coordinates([2, 4]).round(12)
        array([2.])
        """
        return self._chart.locate(p, dps)

    def boundary(self) -> str | None:
        """Name a face of the box that is a boundary or a corner.

        Each face is stepped across at sample points. With parameters, the first arbitrary values
        that give a manifold decide.

        Returns
        -------
        str or None
            The equation of one such face, or None if the manifold is closed.

        Raises
        ------
        SymgeoError
            If the box is infinite, or the image crosses or overlaps itself.

        Examples
        --------
        >>> t = sympy.Symbol("t")
        >>> sg.Embedded([t, t**2], {t: (-3, 3)}).boundary()
        't = -3'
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
