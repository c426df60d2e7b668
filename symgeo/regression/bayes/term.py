"""`PriorTerm`: one of the parts whose sum is a prior. Each is integrated about its own peak."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import sympy

from symgeo._core import Array
from symgeo.regression.bayes.peaks import Laplace, LogDensity, Peak


@dataclass(frozen=True)
class PriorTerm:
    """A part of a prior that is nowhere negative, and what is known of its shape.

    A function is *plain* if it has no feature so narrow that a Gauss rule could miss it.
    """

    density: LogDensity
    slope: Array | None = None
    """On an orbit, a matrix F such that the term is roughly a multiple of exp⟨F, γ⟩."""
    factor: LogDensity | None = None
    """The term over that exponential, but for a constant, if the two are known apart."""
    plain: bool = True
    """Whether the term over that exponential is known to have no narrow feature."""
    highest: float = -np.inf
    """The largest logarithm of the term that a search has seen."""
    smooth: bool = True
    """Whether rules of high order suit it."""
    crowded: float = 0
    """The share of the family that its peaks fill, if they are too many to be split off."""
    exponent: LogDensity | None = None
    """The polynomial of which it is the exponential, but for a plain factor."""
    expr: sympy.Expr | None = None
    """The term, if only enclosures can tell where its features are."""
    peaks: Sequence[Peak] = ()
    """Places where it may have narrow features."""
    bridge: LogDensity | None = None
    """A simpler density, by way of which a sampler finds its mass."""
    ridge: Array | None = None
    """The slope of a peak that has been split off, if that may have left a trace on a circle."""
    remainder: bool = False
    """Whether it is what is left once peaks are taken out, and so may be zero."""

    def split(self, fits: Sequence[Laplace], floor: float) -> list[PriorTerm]:
        """Return a part for each approximation of a peak, and a remainder, whose sum is the term.

        With approximations gₖ and a floor b, the shares are gₖ/(b + Σg) and b/(b + Σg). So a flat
        density plus peaks that equal their approximations falls into just those parts.
        """
        if not fits:
            return [self]

        def part(number: int, points: Array) -> Array:
            logs = np.array([np.full(len(points), floor), *(g.density(points) for g in fits)])
            logs -= logs.max(axis=0)
            return self.density(points) + logs[number] - np.log(np.exp(logs.clip(-50)).sum(axis=0))

        ridge = next((g.slope for g in fits if g.is_ridge), None)
        base = replace(self, plain=False, factor=None, exponent=None)
        terms = [replace(base, density=partial(part, 0), remainder=True, ridge=ridge)]
        for i, fit in enumerate(fits, 1):
            own = partial(part, i)
            terms.append(replace(base, density=own, bridge=fit.density, slope=fit.slope))
        return terms
