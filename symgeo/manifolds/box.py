"""The box of coordinates on which a chart is given, and what can go wrong inside it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import permutations, product
from typing import Any

import numpy as np
import sympy

from symgeo._algebra import precision
from symgeo._algebra.precision import Array
from symgeo.errors import SymgeoError
from symgeo.formula.compiled import Compiled
from symgeo.formula.parse import exact

MAX_DIMENSION = 8
MARGIN = 1e-3
"""A zero nearer to a face than this part of the box's width counts as lying on the face."""

Limits = tuple[tuple[sympy.Symbol, sympy.Expr, sympy.Expr], ...]


def read_limits(box: Any) -> Limits:
    """Return ``{u: (lo, hi)}`` as exact triples, or raise."""
    try:
        triples = [(u, *ends) for u, ends in box.items()] if isinstance(box, Mapping) else box
        limits = tuple((u, _end(lo, u), _end(hi, u)) for u, lo, hi in triples)
    except SymgeoError:
        raise
    except (TypeError, ValueError):
        limits = ()
    if not limits or not all(isinstance(u, sympy.Symbol) for u, _, _ in limits):
        raise SymgeoError(f"the box must map each coordinate, a Symbol, to (lo, hi), not {box!r}")
    if len(limits) > MAX_DIMENSION:
        raise SymgeoError(f"a chart has at most {MAX_DIMENSION} coordinates, not {len(limits)}")
    for u, lo, hi in limits:
        if (hi - lo).is_extended_nonpositive or lo == hi or (hi - lo).has(sympy.I):
            raise SymgeoError(f"the range of {u} must have lo < hi, not ({lo}, {hi})")
        if sympy.Tuple(lo, hi).has(*(u for u, _, _ in limits)):
            raise SymgeoError(f"the range of {u} must not depend on a coordinate")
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


def trial_values(symbols: Iterable[sympy.Symbol]) -> Iterator[dict[sympy.Symbol, sympy.Expr]]:
    """List a few ways to give symbols arbitrary values, in several orders of size."""
    ordered = sorted(symbols, key=str)
    for scale, order in product((1, 100), list(permutations(range(min(len(ordered), 3))))):
        ranks = [*order, *range(3, len(ordered))]
        yield {
            symbol: (-1 if symbol.is_negative else 1)
            * (
                sympy.S(2 + rank)
                if symbol.is_integer
                else sympy.Rational(13 + 22 * rank, 7 * scale)
            )
            for symbol, rank in zip(ordered, ranks, strict=True)
        }


def grid(counts: Sequence[int]) -> Array:
    """Return the centres of the cells of the unit cube, as columns."""
    axes = [(np.arange(count) + 0.5) / count for count in counts]
    return np.stack(np.meshgrid(*axes, indexing="ij")).reshape(len(counts), -1)


def dips(values: Array, counts: Sequence[int]) -> Array:
    """Say which values on a grid, along the last axis, are not above any of their neighbours."""
    table = values.reshape(*values.shape[:-1], *counts)
    low = np.ones(table.shape, dtype=bool)
    for axis in range(-len(counts), 0):
        line, marks = np.moveaxis(table, axis, 0), np.moveaxis(low, axis, 0)
        marks[1:] &= line[1:] <= line[:-1]
        marks[:-1] &= line[:-1] <= line[1:]
    return low.reshape(values.shape)


def lowest(
    function: Callable[[Array], Array], counts: Sequence[int], margin: float = 0, steps: int = 45
) -> tuple[Array, Array]:
    """Search the unit cube, less a margin, for local minima. Return their places and values.

    The lowest dips on a grid are refined by a pattern search. NaN counts as minus infinity.
    """

    def measured(places: Array) -> Array:
        return np.nan_to_num(function(places), nan=-np.inf, posinf=np.inf, neginf=-np.inf)

    places = grid(counts).clip(margin, 1 - margin)
    values = measured(places)
    starts = np.flatnonzero(dips(values, counts))
    starts = starts[values[starts].argsort()[:16]]
    places, widths = places[:, starts], np.ones(len(starts))
    moves = np.random.default_rng(0).uniform(-1, 1, (len(counts), 1, 16 * len(counts)))
    moves[..., 0] = 0
    moves /= np.reshape(counts, (-1, 1, 1))
    for _ in range(steps):
        trials = (places[..., None] + moves * widths[:, None]).clip(margin, 1 - margin)
        values = measured(trials.reshape(len(counts), -1)).reshape(trials.shape[1:])
        best = values.argmin(axis=1)
        places, widths = trials[:, range(len(best)), best], widths * np.where(best, 0.75, 0.25)
    return places, values.min(axis=1)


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


def interior_zero(expr: sympy.Expr, limits: Limits) -> str | None:
    """Search for a place inside the box where an expression vanishes or is undefined."""
    own = tuple(limit for limit in limits if expr.has(limit[0]))
    if not own or expr.is_positive or (expr.is_Function and expr.func is sympy.exp):
        return None
    function = Compiled([u for u, _, _ in own], [expr])
    counts = [min(257, int(20_000 ** (1 / len(own))))] * len(own)

    def value(places: Array) -> Array:
        return function(spread(own, places))[0][0]

    sign = np.sign(np.nanmedian(np.append(sampled := value(grid(counts)), 0))) or 1
    places, values = lowest(lambda t: sign * value(t), counts, MARGIN / 2)
    # A true zero is a narrow dip: close by, the expression is vastly larger.
    nearby = [abs(value((places + shift).clip(MARGIN, 1 - MARGIN))) for shift in (-1e-2, 7e-3)]
    inside = (abs(places - 0.5) < 0.5 - MARGIN).all(axis=0)
    if (sign * sampled < 0).any() or (values < 0).any():
        places, values = lowest(lambda t: abs(value(t)), counts, MARGIN / 2)
        found = values == values.min()
    else:
        found = inside & (values <= 1e-10 * np.maximum(*nearby))
    if not found.any():
        return None
    place = spread(own, places[:, found])[:, 0]
    return ", ".join(f"{u} = {round(x, 4) + 0:g}" for (u, _, _), x in zip(own, place, strict=True))
