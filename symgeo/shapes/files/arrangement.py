"""How the numbers in a specimen's row make landmarks, when the file does not name them."""

from __future__ import annotations

from typing import Literal

import numpy as np

from symgeo._core import Array, linalg
from symgeo.errors import SymgeoError
from symgeo.shapes.geometry.preshapes import helmertize, shape_dimension
from symgeo.shapes.geometry.procrustes import turned
from symgeo.tables.interface import MISSING_CODES, mark_missing

Order = Literal["xyxy", "xxyy"]
"""Landmark by landmark, or all the x before all the y."""
ORDERS: tuple[Order, ...] = ("xyxy", "xxyy")

_CENTRED = 1e-3
"""Rounding leaves a centred specimen's centroid within this share of its largest coordinate."""
_CLOSER = 3
"""How many times as closely the right reading must superimpose the specimens."""
_CLOSER_IF_USUAL = 3**0.5
"""The same for the order xyxy, once the dimension is known. It is 3 in the mean square."""
_FEWEST_IF_USUAL = 5
"""With fewer landmarks, one that varies much can make a wrong order seem that much closer."""
_ODDS = 1e4
"""Two misfits of d degrees of freedom differ by the factor f with a chance of about f^(−d)."""


def arrange(
    rows: Array, source: str, dimension: int | None, order: Order | None, *, ids: bool = False
) -> Array:
    """Return rows of numbers as landmarks, in the one reading that the numbers bear out.

    ``dimension`` and ``order`` are what is known. ``ids`` says that the first number of each row
    might be an id, so that a reading must also beat those that leave it out.
    """
    count = rows.shape[1]
    readings = _readings(rows, dimension, order)
    if not readings:
        wanted = f"{dimension}-D landmarks" if dimension else "3 or more landmarks in 2-D or 3-D"
        raise SymgeoError(
            f"{source}: the {count} numbers of a specimen do not make {wanted}; if some are no "
            "coordinates, name the columns id, x1, y1, …"
        )
    rivals = _readings(rows[:, 1:], dimension, order) if ids else []
    candidates = readings + rivals
    only_order = order is None and len(candidates) == 2 and not rivals
    chosen = 0 if len(candidates) == 1 else _evident(candidates, only_order)
    if chosen is not None and chosen < len(readings):
        return mark_missing(readings[chosen].copy())
    doubts = {}
    if len({reading.shape[2] for reading in candidates}) > 1:
        doubts["2-D or 3-D"] = "--dimension 2 or 3"
    if order is None:
        doubts["in the order x₁, y₁, x₂, … or x₁, x₂, …, y₁, …"] = "--order xyxy or xxyy"
    raise SymgeoError(
        f"{source} does not show whether the {count} numbers of a specimen are "
        f"{', nor whether they are '.join(doubts)}; name the columns x1, y1, …, or give "
        f"{' and '.join(doubts.values())} (in Python, the argument of that name)"
    )


def _readings(rows: Array, dimension: int | None, order: Order | None) -> list[Array]:
    n, count = rows.shape
    dimensions = [dimension] if dimension else [m for m in (2, 3) if count >= 3 * m]
    return [
        rows.reshape(n, -1, m) if each == "xyxy" else rows.reshape(n, m, -1).mT
        for each in ([order] if order else ORDERS)
        for m in dimensions
        if count % m == 0
    ]


def _evident(readings: list[Array], only_order: bool) -> int | None:
    """Return the one reading in which the specimens are centred, or match far the best.

    Only the right reading can undo the shifts and turns with which specimens were digitised. If
    ``only_order`` is in doubt, the first reading is the usual xyxy, for which less will do.
    """
    first = readings[0][:1000]
    known = np.isfinite(first) & ~np.isin(first, MISSING_CODES)
    usable = np.flatnonzero(known.all(axis=(1, 2)))[:100]
    if not len(usable) or not (unit := abs(first[usable]).max()):
        return None
    samples = [reading[usable] / unit for reading in readings]
    offsets = [abs(x.mean(axis=1)).max() + 1e-12 for x in samples]
    if min(offsets) < _CENTRED and (best := _far_least(offsets, 10)) is not None:
        return best
    if min(x.shape[1] for x in samples) < 3:
        return None
    shapes = list(map(helmertize, samples))
    misfits = [_misfit(z) if len(z) > 1 else 1.0 for z in shapes]
    degrees = max(len(usable) - 1, 1) * min(map(shape_dimension, shapes))
    if len(usable) > 2 and (best := _far_least(misfits, _CLOSER, degrees)) is not None:
        return best
    if not only_order or first.shape[1] < _FEWEST_IF_USUAL:
        return None
    # A wrong order mixes the x with the y, so it enlarges a specimen if their ranges differ.
    sizes = [float(np.median(linalg.norm(z))) for z in shapes]
    closer = _far_least(misfits, _CLOSER_IF_USUAL, degrees)
    smaller = _far_least(sizes, _CLOSER_IF_USUAL, shapes[0][0].size)
    return 0 if {closer, smaller} - {None} == {0} else None


def _misfit(z: Array) -> float:
    """Return how far a coordinate typically lies from the last specimen's, once they are matched.

    It is in the file's units, since a wrong reading can make a specimen seem far larger.
    """
    fitted, target = turned(z[1:], z[:-1]), z[:-1]
    scale = linalg.dot(fitted, target) / np.maximum(linalg.dot(fitted, fitted), 1e-300)
    misfit = np.median(linalg.norm(linalg.times(scale, fitted) - target))
    return float(misfit / shape_dimension(z) ** 0.5 + 1e-12)


def _far_least(values: list[float], factor: float, degrees: float = np.inf) -> int | None:
    """Return which value is the least by a factor, and by more than chance would make it."""
    best, second = np.argsort(values)[:2]
    factor = max(factor, _ODDS ** (1 / degrees))
    return int(best) if factor * values[best] < values[second] else None
