"""How the numbers in a specimen's row make landmarks, when the file does not name them."""

from __future__ import annotations

import numpy as np

from symgeo._algebra import linalg
from symgeo._algebra.precision import Array
from symgeo.errors import SymgeoError
from symgeo.shapes.configurations import freedom, helmertize
from symgeo.shapes.procrustes import turned


def whole_landmarks(points: Array) -> Array:
    """Make a landmark missing, in place, if any of its coordinates is."""
    if (gaps := np.isnan(points)).any():
        points[gaps.any(axis=-1)] = np.nan
    return points


def arrange(rows: Array, source: str, dimension: int | None, interleaved: bool) -> Array:
    """Return rows of numbers as landmarks, in the one reading that the numbers bear out.

    ``interleaved`` says that the format promises x₁, y₁, x₂, …; otherwise all the x may come first.
    """
    n, count = rows.shape
    dimensions = [dimension] if dimension else [m for m in (2, 3) if count >= 3 * m]
    readings = [rows.reshape(n, -1, m) for m in dimensions if count % m == 0]
    if not readings:
        wanted = f"{dimension}-D landmarks" if dimension else "3 or more landmarks in 2-D or 3-D"
        raise SymgeoError(f"{source}: the {count} numbers of a specimen do not make {wanted}")
    if not interleaved:
        readings += [rows.reshape(n, each.shape[2], -1).mT for each in readings]
    chosen = 0 if len(readings) == 1 else _evident(readings)
    if chosen is None and dimension is None:
        doubt = (
            "2-D or 3-D" if readings[0].shape != readings[-1].shape else "in the order x₁, y₁, …"
        )
        raise SymgeoError(
            f"{source} does not show whether the {count} numbers of a specimen are {doubt}; "
            "name the columns x1, y1, …, or give the dimension (--dimension or dimension=)"
        )
    return whole_landmarks(readings[chosen or 0].copy())


def _evident(readings: list[Array]) -> int | None:
    """Return the one reading in which the specimens are centred, or match far the best.

    Only the right reading can undo the shifts and turns with which specimens were digitised.
    """
    usable = np.flatnonzero(np.isfinite(readings[0][:1000]).all(axis=(1, 2)))[:100]
    if not len(usable) or not (unit := abs(readings[0][usable]).max()):
        return None
    samples = [reading[usable] / unit for reading in readings]
    offsets = [abs(x.mean(axis=1)).max() + 1e-12 for x in samples]
    if min(offsets) < 1e-3 and (best := _far_least(offsets, 10)) is not None:
        return best
    if len(usable) < 3:
        return None
    misfits = []
    for z in map(helmertize, samples):
        fitted, target = turned(z[1:], z[:-1]), z[:-1]
        scale = linalg.dot(fitted, target) / np.maximum(linalg.dot(fitted, fitted), 1e-300)
        misfit = np.median(linalg.norm(linalg.times(scale, fitted) - target))
        misfits.append(misfit / freedom(z) ** 0.5 + 1e-12)
    return _far_least(misfits, 3)


def _far_least(values: list[float], factor: float) -> int | None:
    best, second = np.argsort(values)[:2]
    return int(best) if factor * values[best] < values[second] else None
