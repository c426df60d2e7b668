"""`regress`: the map of least mean loss (Butler and Levit, §3.1)."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from symgeo._core import Array, Numbers, Rowwise, Shape, read_progress
from symgeo.errors import Progress, SymgeoError, brief, within_memory
from symgeo.manifolds.interface import Submanifold, as_embedded
from symgeo.regression.families.family import Family, LossName, Maps, PairLoss
from symgeo.regression.families.map_family import MapFamily
from symgeo.regression.families.matrices import Rotations, matrix_family
from symgeo.regression.least_squares import closed_form
from symgeo.regression.least_squares.fit import Fit
from symgeo.regression.least_squares.solve import solve
from symgeo.regression.pairs import Pairs, read_pairs, write_vectors


@within_memory
def regress(
    x: Numbers,
    y: Numbers,
    over: Submanifold | MapFamily,
    loss: LossName | Callable[[Array, Array], Numbers] = "chordal",
    weights: Numbers | None = None,
    *,
    start: Maps | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Return the map γ that best carries design points x to responses y.

    It minimises the mean loss Σw·loss(y, γx)/Σw, which is (64) of Butler and Levit. The leading
    axes of ``x``, ``y`` and ``weights`` list separate problems, and broadcast.

    Parameters
    ----------
    x : array_like of shape (..., pairs, columns)
        The design points. For a `MapFamily` they are points of its source. Quaternions have a
        further last axis of 4.
    y : array_like of shape (..., pairs, rows)
        The responses. For a `MapFamily` they are points of its target.
    over : manifold of matrices or MapFamily
        The maps to choose from: an orbit such as ``SO(3)``, ``Euclidean(rows, columns)`` for all
        linear maps, or maps that are written in SymPy.
    loss : {"chordal", "geodesic"} or callable, default "chordal"
        The chordal loss is the squared length of y − γx. The geodesic one is the squared distance
        from γx to y: among matrices it is (86), and needs x of unit length and y on a sphere. A
        function ``loss(y, fitted)`` takes two points, and is faster if it also takes rows of them.
    weights : array_like of shape (..., pairs), optional
        Numbers that are not negative. Only their ratios matter. By default they are equal.
    start : array_like or mapping, optional
        A map to search from as well: a matrix, or parameters in a row or by name. Its batch axes
        broadcast to those of the problems. Of isolated minima that tie, the nearest is returned.
    progress : callable, optional
        Called as ``progress(done, total)`` with counts of problems.

    Returns
    -------
    Fit
        The map, with its loss, residuals, covariance and confidence regions.

    Raises
    ------
    NotUnique
        If several maps share the least loss, as when the design points are collinear.
    NotConverged
        If too few independent starts agree on the minimum.
    LimitExceeded
        If ``over`` is too large: past 2500 real entries for anything but a chordal closed form,
        past dimension 50 for a function as the loss, or 6 if that has a corner at the minimum.
    SymgeoError
        If the input is bad, or the minimum lies at an end of a parameter's range.

    See Also
    --------
    bayes_regress : The map of least posterior risk.

    Notes
    -----
    The minimum is global. That is proved where ``.certified`` is true, and otherwise it is the
    lowest that a search from many starts has found. The map is right to about 1e-13 times the
    condition number of the design, or to 1e-9 with a function as the loss (estimated).

    Examples
    --------
    >>> x = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    >>> y = [[0, 1, 0], [-1, 0, 0], [0, 0.28, 0.96]]
    >>> fit = regress(x, y, sg.SO(3), loss="geodesic")
    >>> fit.predict([0, 0, 1]).round(4)
    array([0.    , 0.1414, 0.9899])
    >>> round(fit.loss, 6), fit.certified
    (0.013423, True)
    """
    family, geodesic, progress = family_of(over), is_geodesic(loss), read_progress(progress)
    pairs, batch = read_pairs(x, y, weights, family.source, family.target)
    lone = len(pairs) == 1 and pairs.small and start is None
    if lone and loss == "chordal" and isinstance(family, Rotations):
        point = closed_form.lone_rotation(pairs, family.proper)
        if point is not None:
            progress(1, 1)
            return Fit(family, point, np.array([True]), batch, "chordal", pairs)
    pairs = family.admit(pairs, batch, geodesic)
    pairs.require_finite(batch)
    kind: PairLoss = family.geodesic_loss() if geodesic else "chordal"
    if callable(loss) and len(pairs):
        kind = pair_function(family, loss, "loss", pairs)
    starts = None if start is None else _starts(family, start, batch)
    solution = solve(family, pairs, kind, starts, progress).checked(batch)
    progress(len(pairs), len(pairs))
    return Fit(family, solution.points, solution.certified, batch, kind, pairs)


def family_of(over: object) -> Family:
    """Return the solvers' view of a caller's ``over``."""
    if isinstance(over, MapFamily):
        return over._family
    if (own := as_embedded(over)) and not own.chart and own.backend.space.columns is not None:
        return matrix_family(own)
    reason = "over must be a manifold of matrices, such as SO(3) or Euclidean(1, 3), or a MapFamily"
    raise SymgeoError(f"{reason}, not {brief(over)}", argument="over")


def is_geodesic(loss: object) -> bool:
    """Check a caller's loss, and say whether it is the geodesic one."""
    if not callable(loss) and not (isinstance(loss, str) and loss in ("chordal", "geodesic")):
        reason = f'loss must be "chordal", "geodesic" or a function, not {brief(loss)}'
        raise SymgeoError(reason, argument="loss")
    return bool(loss == "geodesic")


def pair_function(
    family: Family, function: Callable[..., object], name: str, pairs: Pairs
) -> Rowwise:
    """Return a caller's function of a response and an image, once it has been tried on the data."""
    rowwise = Rowwise(function, name, partial(write_vectors, space=family.target))
    return rowwise.tried(pairs.y[0]) if len(pairs) else rowwise


def _starts(family: Family, start: Maps, batch: Shape) -> Array:
    """Return a caller's start for each problem."""
    points, own = family.read(start, "start")
    try:
        return points[np.broadcast_to(np.arange(len(points)).reshape(own), batch).ravel()]
    except ValueError:
        reason = f"start has the batch shape {own}, and the problems {batch}"
        raise SymgeoError(reason, argument="start") from None
