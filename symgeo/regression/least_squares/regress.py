"""`regress`: the map of least mean loss (Butler and Levit, §3.1)."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from symgeo._core import Array, Rowwise, Shape
from symgeo.errors import Progress, SymgeoError, brief, within_memory
from symgeo.manifolds.interface import as_embedded
from symgeo.regression.families.family import Family
from symgeo.regression.families.map_family import MapFamily
from symgeo.regression.families.matrices import Rotations, matrix_family
from symgeo.regression.least_squares import closed_form
from symgeo.regression.least_squares.fit import Fit
from symgeo.regression.least_squares.solve import Solution, solve
from symgeo.regression.pairs import Pairs, read_pairs, write_vectors

_YES = np.ones(1, dtype=bool)


@within_memory
def regress(
    x: Any,
    y: Any,
    over: Any,
    loss: Any = "chordal",
    weights: Any = None,
    *,
    start: Any = None,
    progress: Progress | None = None,
) -> Fit:
    """Return the map γ in ``over`` that minimises Σw·loss(y, γx)/Σw, (64) of Butler and Levit.

    ``x`` and ``y`` have shapes (..., pairs, columns) and (..., pairs, rows), and ``weights``
    (..., pairs). The leading axes list problems, and broadcast. ``over`` is a manifold of matrices
    or a `MapFamily`. ``loss`` is one of:

    - ``"chordal"``, the squared length of y − γx;
    - ``"geodesic"``, the squared distance (86) on a sphere, for x of unit length;
    - a function ``loss(y, fitted)`` of two points. It is faster if it also takes rows of points.

    The result is a global minimum: proved where ``.certified`` is true, and otherwise the lowest
    of a search. Tied minima raise, unless ``start`` is given, which then picks the nearest. The
    map is right to about 1e-13 times the condition number of the design, or 1e-9 with a function
    as the loss (estimated).

    >>> from symgeo import SO
    >>> x = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    >>> y = [[0, 1, 0], [-1, 0, 0], [0, 0.28, 0.96]]
    >>> fit = regress(x, y, SO(3), loss="geodesic")
    >>> fit.predict([0, 0, 1]).round(4)
    array([0.    , 0.1414, 0.9899])
    >>> round(fit.loss, 6), fit.certified
    (0.013423, True)
    """
    family, geodesic = family_of(over), is_geodesic(loss)
    pairs, batch = read_pairs(x, y, weights, family.source, family.target)
    lone = len(pairs) == 1 and pairs.small and start is None and progress is None
    if lone and loss == "chordal" and isinstance(family, Rotations):
        point = closed_form.lone_rotation(pairs, family.proper)
        if point is not None:
            return Fit(family, Solution(point, _YES, _YES), batch, loss, pairs, [])
    pairs = family.admit(pairs, batch, geodesic)
    moments = closed_form.checked_moments(pairs, batch)
    if callable(loss):
        loss = pair_function(family, loss, "loss", pairs) if len(pairs) else "chordal"
    elif geodesic:
        loss = family.geodesic_loss()
    starts = _starts(family, start, batch)
    solution = solve(family, pairs, moments, loss, starts, progress).checked(batch)
    if progress:
        progress(len(pairs), len(pairs))
    return Fit(family, solution, batch, loss, pairs, moments)


def family_of(over: Any) -> Family:
    """Return the solvers' view of a caller's ``over``."""
    if as_embedded(over) and not over.chart and over.backend.space.columns is not None:
        return matrix_family(over)
    if isinstance(over, MapFamily):
        return over._family
    raise SymgeoError(
        "over must be a manifold of matrices, such as SO(3) or Euclidean(1, 3), or a MapFamily, "
        f"not {brief(over)}"
    )


def is_geodesic(loss: Any) -> bool:
    """Check a caller's loss, and say whether it is the geodesic one."""
    if not callable(loss) and not (isinstance(loss, str) and loss in ("chordal", "geodesic")):
        raise SymgeoError(f'loss must be "chordal", "geodesic" or a function, not {brief(loss)}')
    return bool(loss == "geodesic")


def pair_function(family: Family, function: Any, name: str, pairs: Pairs) -> Rowwise:
    """Return a caller's function of a response and an image, once it has been tried on the data."""
    rowwise = Rowwise(function, name, partial(write_vectors, space=family.target))
    return rowwise.tried(pairs.y[0]) if len(pairs) else rowwise


def _starts(family: Family, start: Any, batch: Shape) -> Array | None:
    if start is None:
        return None
    points, own = family.read(start, "start")
    try:
        return points[np.broadcast_to(np.arange(len(points)).reshape(own), batch).ravel()]
    except ValueError:
        raise SymgeoError(f"start has the batch shape {own}, and the problems {batch}") from None
