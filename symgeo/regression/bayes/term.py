"""`Term`: one of the parts whose sum is a prior. Each is integrated about its own peak."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import sympy

from symgeo._core import Array
from symgeo.regression.bayes.peaks import Density, Guide, Peak


@dataclass(frozen=True)
class Term:
    """A part of a prior that is nowhere negative, and what is known of its shape."""

    density: Density
    slope: Array | None = None
    """On an orbit, a matrix F such that the term is roughly a multiple of exp⟨F, γ⟩."""
    factor: Density | None = None
    """The term over that exponential, but for a constant, if the two are known apart."""
    plain: bool = True
    """Whether the term over that exponential is known to have no narrow feature."""
    highest: float = -np.inf
    """The largest logarithm of the term that a search has seen."""
    smooth: bool = True
    """Whether rules of high order suit it."""
    crowded: float = 0
    """The share of the family that its peaks fill, if they are too many to be split off."""
    exponent: Density | None = None
    """The polynomial of which it is the exponential, but for a plain factor."""
    expr: sympy.Expr | None = None
    """The term, if only enclosures can tell where its features are."""
    peaks: Sequence[Peak] = ()
    """Places where it may have narrow features."""
    guide: Density | None = None
    """A density that leads a sampler to its mass."""
    ridge: Array | None = None
    """The slope of a guide that has been taken out, if that may have left a trace on a circle."""
    remainder: bool = False
    """Whether it is what is left once peaks are taken out, and so may be zero."""

    def split(self, guides: Sequence[Guide], floor: float) -> list[Term]:
        """Return a part for each guide and a remainder, whose sum is the term.

        With guides gₖ and a floor b, the shares are gₖ/(b + Σg) and b/(b + Σg). So a flat density
        plus peaks that are like their guides falls into just those parts.
        """
        if not guides:
            return [self]

        def part(number: int, points: Array) -> Array:
            logs = np.array([np.full(len(points), floor), *(g.density(points) for g in guides)])
            logs -= logs.max(axis=0)
            return self.density(points) + logs[number] - np.log(np.exp(logs.clip(-50)).sum(axis=0))

        ridge = next((guide.slope for guide in guides if guide.is_ridge), None)
        rough = replace(self, plain=False, factor=None, exponent=None)
        return [
            replace(rough, density=partial(part, 0), remainder=True, ridge=ridge),
            *(
                replace(rough, density=partial(part, i), guide=g.density, slope=g.slope)
                for i, g in enumerate(guides, 1)
            ),
        ]
