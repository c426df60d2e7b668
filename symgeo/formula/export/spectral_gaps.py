"""Whether Lagrange's polynomials give the spectral parts of a point to enough digits."""

from __future__ import annotations

import math
from itertools import combinations

import sympy

from symgeo.formula.program import Program

MAX_GROWTH = 20_000
"""The factor by which the polynomials may magnify rounding, for results within 1e-10."""
REASON = "the values of X are too close, beside their size, for float64 to separate its parts"


def too_close(program: Program) -> sympy.Basic:
    """Return the condition on the program's symbols under which rounding grows too much.

    Each factor (X − λⱼ)/(λᵢ − λⱼ) of a part magnifies it by up to the spread of the values over
    their gap. For singular values the factors are in X*X, whose values are the squares and zero.
    In the curvature, terms cancel that are larger by one more such factor.
    """
    values = list(program.spectrum)
    largest = sympy.Max(*map(abs, values))
    distances = [abs(a - b) for a, b in combinations(values, 2)]
    if program.space.conjugates:
        spread = sympy.Max(*distances)
        top = largest * spread ** (len(values) - 2)
        gaps = [math.prod(abs(a - b) for b in values if b != a) for a in values]
    else:
        spread, top = largest, largest ** (2 * len(values) - 1)
        gaps = [abs(a) * math.prod(abs(a**2 - b**2) for b in values if b != a) for a in values]
        distances += map(abs, values)
    bottom = sympy.Min(*gaps)
    if program.planar or "W" in program.arrays:
        top, bottom = top * spread, bottom * sympy.Min(*distances)
    return top >= MAX_GROWTH * bottom
