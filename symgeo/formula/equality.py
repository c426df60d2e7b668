"""Telling which exact values are equal, however they are written."""

from __future__ import annotations

import cmath
from collections.abc import Sequence

import numpy as np
import sympy

from symgeo.errors import NotConverged, SymgeoError, brief
from symgeo.formula.balls.identities import is_zero
from symgeo.formula.balls.refinement import holds, to_float

TRIALS = 4
"""The points at which expressions are compared: all positive, all negative, and two mixed."""
CLOSE = 1e-14
"""Equal numbers have the same nearest float, or neighbouring ones."""


def unified(values: Sequence[sympy.Expr], name: str) -> list[sympy.Expr]:
    """Return values, with equal ones written alike and zeros as 0. Raise if that is in doubt.

    Expressions are equal if they are so for all values of their symbols.

    >>> a = sympy.Symbol("a")
    >>> unified([sympy.sin(a) ** 2, 1 - sympy.cos(a) ** 2, a, sympy.sin(2 * a) - a], "values")
    [sin(a)**2, sin(a)**2, a, -a + sin(2*a)]
    """
    distinct = list(dict.fromkeys([sympy.S.Zero, *values]))
    if all(value.is_Rational or value.is_Symbol for value in distinct):
        return list(values)
    distinct.sort(key=sympy.count_ops)  # The shortest way to write a value is the one to keep.
    trials = _trials(sympy.Tuple(*distinct).free_symbols)
    samples = np.array([[_sample(value, point) for point in trials] for value in distinct])
    kept: dict[sympy.Expr, sympy.Expr] = {}
    for i, value in enumerate(distinct):
        with np.errstate(all="ignore"):
            apart = (abs(samples[:i] - samples[i]) > CLOSE * abs(samples[i])).any(axis=1)
        near = (distinct[j] for j in np.flatnonzero(~apart) if kept[distinct[j]] is distinct[j])
        kept[value] = next((other for other in near if _equal(other, value, trials, name)), value)
    return [kept[value] for value in values]


def _trials(symbols: set[sympy.Symbol]) -> list[dict[sympy.Symbol, float]]:
    """Return arbitrary values for symbols, of each sign that they may have."""
    rng, ordered = np.random.default_rng(0), sorted(symbols, key=sympy.default_sort_key)

    def value(symbol: sympy.Symbol, trial: int) -> float:
        size = float(rng.integers(2, 40)) if symbol.is_integer else rng.uniform(0.1, 3)
        negative = trial == 1 or (trial > 1 and rng.random() < 0.5)
        return -size if symbol.is_nonpositive or (negative and not symbol.is_nonnegative) else size

    return [{x: value(x, trial) for x in ordered} for trial in range(TRIALS if symbols else 1)]


def _sample(value: sympy.Expr, point: dict[sympy.Symbol, float]) -> complex:
    try:
        number = to_float(value, point)
    except SymgeoError:
        return cmath.nan
    return number if cmath.isfinite(number) else cmath.nan


def _equal(
    a: sympy.Expr, b: sympy.Expr, trials: list[dict[sympy.Symbol, float]], name: str
) -> bool:
    """Decide for two values that floats do not tell apart."""
    if not (gap := a - b).free_symbols:
        try:
            return holds(sympy.Eq(gap, 0, evaluate=False), {})
        except NotConverged:
            pass
    else:
        sizes = [abs(_sample(gap, point)) for point in trials]
        if any(size > 0 for size in sizes):
            return False
        # Where there are no numbers, as for an undefined function, only a proof makes a tie.
        if (proved := is_zero(gap)) or 0 not in sizes:
            return proved
    raise NotConverged(
        f"the {name} {brief(a)} and {brief(b)} seem equal, but that could not be proved; if they "
        "are, write them alike"
    )
