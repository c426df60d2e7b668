"""A caller's prior, in any of its forms, as terms whose logarithms are functions on the family."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from symgeo._core import Array, Numbers, Rowwise
from symgeo.distributions import MatrixFisher
from symgeo.errors import LimitExceeded, SymgeoError, brief
from symgeo.manifolds import SO
from symgeo.regression.bayes.peak_search import Draw, search
from symgeo.regression.bayes.peaks import LogDensity, around, directions, rows_of, strictly_inside
from symgeo.regression.bayes.prior_expression import SymbolicPrior
from symgeo.regression.bayes.term import PriorTerm
from symgeo.regression.families.family import Family
from symgeo.risk import LinearPrior, Prior, density_expression

BESIDE = 1e-6
"""A relative step that is well beyond the square root of rounding."""
SEARCHED = 4
"""The maps at which a prior is searched, for each sample of the posterior."""
DENSER = 16
"""How many times as many maps a second search tries. That takes a few seconds."""
MAX_SEARCHED = 2**23


class HasLogpdf(Protocol):
    """A distribution of maps."""

    def logpdf(self, x: Array, /) -> Numbers:
        """Return the logarithm of the density."""


PriorLike = Prior | HasLogpdf | Callable[[Array], Numbers]


class PriorTerms:
    """The terms of a prior. One that shows no structure is searched, at maps from ``draw``."""

    def __init__(self, family: Family, prior: PriorLike | None, draw: Draw, samples: int) -> None:
        self.family, self.draw, self.count = family, draw, min(SEARCHED * samples, MAX_SEARCHED)
        self.conjugate = prior is None or isinstance(prior, MatrixFisher)
        self.symbolic = prior is not None and (self.conjugate or isinstance(prior, Prior))
        """Whether it is given by a formula."""
        self.resolution: float | None = None
        """That of the search, if there has been one."""
        self._searched: dict[LogDensity, list[PriorTerm]] = {}
        if prior is None:
            self.terms = [PriorTerm(_flat)]
        elif isinstance(prior, MatrixFisher):
            self.terms = [_matrix_fisher(family, prior)]
        elif isinstance(prior, Prior):
            self._expression = _expression(family, prior, draw)
            terms = self._expression.terms()
            self.terms = [replace(t, density=partial(_checked, family, t.density)) for t in terms]
            if not self._expression.enclosable:
                parts = (self.searched(t) if t.expr is not None else [t] for t in self.terms)
                self.terms = [part for own in parts for part in own]
        elif hasattr(prior, "logpdf"):
            self.terms = self._of_function(prior.logpdf, logarithmic=True)
        elif callable(prior):
            self.terms = self._of_function(prior, logarithmic=False)
        else:
            forms = "a Prior, a distribution with logpdf or a density"
            raise SymgeoError(f"prior must be {forms}, not {brief(prior)}", argument="prior")

    def _of_function(self, given: Callable[[Array], Numbers], logarithmic: bool) -> list[PriorTerm]:
        """Search a function. If it hides a peak, search more densely, and at last raise.

        Far from a narrow peak its exponential underflows, which tells that there is one to find.
        """
        family, probes = self.family, self.draw(16, np.random.default_rng(0))[0]
        function = Rowwise(given, "prior", family.write_rows)

        def logarithm(points: Array) -> Array:
            values = function(rows_of(points))
            return values if logarithmic else np.log(values)

        term = PriorTerm(partial(_checked, family, logarithm))
        terms = self.searched(term)
        if terms[0].peaks or not function.underflows(rows_of(probes)):
            return terms
        if family.over == SO(3) and function.whole is not False:
            self.count, self._searched = min(DENSER * self.count, MAX_SEARCHED), {}
            terms = self.searched(term)
        if not terms[0].peaks and np.allclose(term.density(probes), terms[0].highest, rtol=0):
            raise LimitExceeded(
                f"prior is constant at the resolution {self.resolution:.2g}, but underflows as it "
                "would beside a narrower peak; write it in SymPy, as a Prior",
                argument="prior",
            )
        return terms

    def searched(self, term: PriorTerm) -> list[PriorTerm]:
        """Search a term densely, and return its parts about its tall peaks and the remainder."""
        if (key := term.density) not in self._searched:
            hints = None if term.expr is None else self._expression.hints(term.expr)
            found = search(self.family, term, self.draw, self.count, hints)
            self._searched[key], self.resolution = found
        return self._searched[key]


def _matrix_fisher(family: Family, prior: MatrixFisher) -> PriorTerm:
    if family.over != SO(3):
        raise SymgeoError(
            f"prior is a MatrixFisher, which is on SO(3), not on {family.over!r}", argument="prior"
        )
    slope = prior.F.astype(float)
    return PriorTerm(lambda points: rows_of(points) @ slope.ravel(), slope, factor=_flat)


def _flat(points: Array) -> Array:
    return np.zeros(len(points))


@np.errstate(all="ignore")
def _checked(family: Family, density: LogDensity, points: Array) -> Array:
    """Return the logarithms, or raise where there is none.

    A search that heads for a zero, or to the end of an arccosine's range, can pass it by rounding.
    So a map at which the prior fails counts only if it also fails just beside it.
    """
    if (bad := ~((logs := density(points)) < np.inf)).any():
        sizes = BESIDE * abs(rows_of(points[bad])).max(axis=1)[:, None, None] + 1e-300
        steps = sizes * directions(8, family.dim, np.random.default_rng(0))
        beside = strictly_inside(family, density, -np.inf)(around(family, points[bad], steps))
        if not (beside < np.inf).all():
            raise SymgeoError(
                "prior must be a density, but is negative, infinite or NaN somewhere",
                argument="prior",
            )
        logs[bad] = beside.reshape(-1, 8).max(axis=1)
    return logs


def _expression(family: Family, prior: Prior, draw: Draw) -> SymbolicPrior:
    """Return a prior in SymPy as an expression in the variables of the family, or raise."""
    over = family.over
    if isinstance(prior, LinearPrior) and (family.symbols or not over.compact):
        raise SymgeoError(
            f"a LinearPrior needs a compact manifold of matrices, not {over!r}", argument="prior"
        )
    symbols = family.symbols or over.backend.symbols
    expr = prior.expr if family.symbols else density_expression(over, prior)
    if strangers := expr.free_symbols - set(symbols):
        raise SymgeoError(
            f"prior holds {min(map(str, strangers))}, which is no variable of {over!r}",
            argument="prior",
        )
    return SymbolicPrior(family, symbols, expr, draw)
