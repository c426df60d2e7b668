"""The box of coordinates on which a chart is given."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, precision
from symgeo._solvers import Cells
from symgeo.errors import LimitExceeded, SymgeoError, brief
from symgeo.formula import Exact, exact

MAX_DIMENSION = 8

Limits = tuple[tuple[sympy.Symbol, sympy.Expr, sympy.Expr], ...]
Box = Mapping[sympy.Symbol, Sequence[Exact]] | Sequence[Sequence[Exact]]
"""A caller's box: ``{u: (lo, hi)}``, or the triples ``(u, lo, hi)``."""


def read_limits(box: Box) -> Limits:
    """Return ``{u: (lo, hi)}`` as exact triples, or raise."""
    try:
        triples = [(u, *ends) for u, ends in box.items()] if isinstance(box, Mapping) else box
        limits = tuple((u, _end(lo, u), _end(hi, u)) for u, lo, hi in triples)
    except SymgeoError:
        raise
    except (TypeError, ValueError):
        limits = ()
    if not limits or not all(isinstance(u, sympy.Symbol) for u, _, _ in limits):
        reason = f"the box must map each coordinate, a Symbol, to (lo, hi), not {brief(box)}"
        raise SymgeoError(reason, argument="box")
    if len(limits) > MAX_DIMENSION:
        reason = f"a chart has at most {MAX_DIMENSION} coordinates, not {len(limits)}"
        raise LimitExceeded(reason, argument="box")
    for u, lo, hi in limits:
        if (hi - lo).is_extended_nonpositive or lo == hi or (hi - lo).has(sympy.I):
            reason = f"the range of {u} must have lo < hi, not {brief((lo, hi))}"
            raise SymgeoError(reason, argument="box")
        if sympy.Tuple(lo, hi).has(*(u for u, _, _ in limits)):
            raise SymgeoError(f"the range of {u} must not depend on a coordinate", argument="box")
    return limits


def _end(value: Any, variable: Any) -> sympy.Expr:
    """Read an end of a range. The float nearest to a simple multiple of π means that multiple."""
    if isinstance(value, float | sympy.Expr) and value in (sympy.oo, -sympy.oo):
        return sympy.S(value)
    end = exact(value, f"the range of {variable}")
    if end.is_Rational and end.q > 10**9:
        turns = sympy.Rational(round(24 * float(end) / np.pi), 24)
        if abs(float(turns) * np.pi / float(end) - 1) < 1e-15:
            return turns * sympy.pi
    return end


def cells_between(edges: Sequence[Array]) -> Cells:
    """Return the cells of the grid that has these edges along each axis."""
    low, high = (
        np.stack(np.meshgrid(*(x[ends] for x in edges), indexing="ij")).reshape(len(edges), -1)
        for ends in (slice(-1), slice(1, None))
    )
    return Cells.of(low, high)


def linear_slopes(entries: Iterable[sympy.Expr]) -> dict[sympy.Expr, sympy.Expr]:
    """Write each entry as a·f + b with numbers a and b, and map f to a.

    The entries make a graph if every coordinate is such an f.
    """
    return dict(entry.as_coeff_Add()[1].as_coeff_Mul()[::-1] for entry in entries)


def spread(limits: Limits, places: Array) -> Array:
    """Map columns of the unit cube into a box, which may be infinite."""
    rows = []
    for (_, lo, hi), t in zip(limits, places, strict=True):
        a, b = (precision.read(end, "the box") if end.is_finite else None for end in (lo, hi))
        if a is not None and b is not None:
            rows.append(a + (b - a) * t)
        else:
            rows.append((t / (1 - t) if b is None else b) - (1 / t - 1 if a is None else -a))
    return np.array(rows)
