"""A prior that is a SymPy expression: its terms, and the checks of its sign and continuity.

Enclosures over a box that holds the family show most priors to be positive and free of narrow
features. Where they do not, a narrow feature can lie only where the argument of some function
inside the expression is extreme or zero, and those places are sought.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import sympy

from symgeo._core import Array
from symgeo.errors import SymgeoError
from symgeo.formula import Compiled, Enclosure
from symgeo.manifolds import ExponentialSum, total_degree
from symgeo.regression.bayes import peaks
from symgeo.regression.bayes.peak_search import Draw
from symgeo.regression.bayes.peaks import LogDensity, rows_of, strictly_inside
from symgeo.regression.bayes.term import PriorTerm
from symgeo.regression.families.family import Family
from symgeo.regression.families.matrices import Matrices, Orbits
from symgeo.regression.families.parametric import Parametric
from symgeo.regression.pairs import read_vectors, variables_of

PLAIN = 24
"""The degree of a polynomial with as much detail as a factor may have, to count as plain."""
STARTS = 6
"""The ascents to a maximum of each function."""


def _switches(expr: sympy.Expr) -> Iterator[sympy.Expr]:
    """Yield expressions that change sign wherever a function inside this one jumps."""
    for call in sympy.preorder_traversal(expr):
        if call.is_Relational:
            yield call.lhs - call.rhs
        elif isinstance(call, sympy.Heaviside | sympy.sign | sympy.atan2 | sympy.acot):
            yield call.args[0]
        elif isinstance(call, sympy.floor | sympy.ceiling | sympy.frac | sympy.Mod):
            period = call.args[1] if call.func is sympy.Mod else 1
            yield sympy.sin(sympy.pi * call.args[0] / period)
        elif call.is_Pow and call.exp.is_negative:
            inner = call.base.args[0] if call.base.func is sympy.Abs else call.base
            yield inner.base if inner.is_Pow else inner


class SymbolicPrior:
    """A prior in the variables of a family. ``draw`` gives maps from all over that."""

    def __init__(
        self, family: Family, symbols: Sequence[sympy.Symbol], expr: sympy.Expr, draw: Draw
    ) -> None:
        self.family, self.symbols, self.expr, self.draw = family, symbols, expr, draw

    def _variables(self, points: Array) -> Array:
        """Return the values of the variables at maps, as columns."""
        family = self.family
        if not isinstance(family, Matrices) or len(self.symbols) == rows_of(points).shape[1]:
            return rows_of(points).T
        entries = read_vectors(family.write(points, (len(points),)), "a map", family.space)
        return variables_of(family.over, entries).T

    def _function(self, expr: sympy.Expr) -> LogDensity:
        compiled = Compiled(self.symbols, [expr])
        return lambda points: compiled(self._variables(points))[0][0]

    def _density(self, terms: ExponentialSum) -> LogDensity:
        return lambda points: terms.log(self._variables(points))[0][0]

    @cached_property
    def _box(self) -> tuple[Array, Array]:
        """The corners of a box of the variables that holds the family."""
        family = self.family
        if isinstance(family, Parametric):
            return family.lo[:, None], family.hi[:, None]
        bound = (family.radius or family.size) if isinstance(family, Orbits) else np.inf
        return -(high := np.full((len(self.symbols), 1), bound)), high

    @cached_property
    def enclosable(self) -> bool:
        """Whether bounds are known for every function in the prior. If not, it must be searched."""
        try:
            Enclosure(self.symbols, [self.expr]).jet(*np.zeros((2, len(self.symbols), 1)))
        except SymgeoError:
            return False
        return True

    def _is_positive(self, expr: sympy.Expr) -> bool:
        """Say whether an enclosure shows that an expression is nowhere negative."""
        if expr.is_nonnegative or expr.is_number or not self.enclosable:
            return bool(expr.is_nonnegative)
        return bool(Enclosure(self.symbols, [expr])(*self._box).low.item() >= 0)

    def _is_plain(self, expr: sympy.Expr) -> bool:
        """Say whether an expression is shown to have no narrow feature."""
        if expr.is_polynomial(*self.symbols):
            return total_degree(expr) <= PLAIN
        if not (self.enclosable and np.isfinite(self._box).all()):
            return False
        return bool(Enclosure(self.symbols, [expr]).jet(*self._box).degree.sum() <= PLAIN)

    def _maxima(self, function: LogDensity) -> tuple[Array, Array]:
        """Return local maxima of a function, from the best of many maps, and their long steps."""
        points, scales = self.draw(2048, np.random.default_rng(0))
        best = peaks.promising(self.family, function, points, scales[1], 256)[:STARTS]
        return peaks.maximise(self.family, function, points[best], scales[best]), scales[best]

    def _crossings(self, function: LogDensity) -> tuple[Array, Array, Array]:
        """Return a function's extremes, their long steps, and pairs of maps about its zeros."""

        def side_of(points: Array) -> Array:
            return 1.0 * (function(points) > 0)

        highs, lows = self._maxima(function), self._maxima(lambda p: -function(p))
        others = self.draw(4 * STARTS, np.random.default_rng(1))
        points, scales = map(np.concatenate, zip(highs, lows, others, strict=True))
        above = side_of(points) > 0
        count = 4 * STARTS if 0 < above.sum() < len(above) else 0
        first, second = (points[np.resize(np.flatnonzero(side), count)] for side in (above, ~above))
        if count:
            first, second = peaks.close_in(self.family, side_of, first, second)
        # Maps in different components of the family do not come together.
        met = abs(rows_of(first - second)).sum(axis=1) < 1e-9 * scales.max()
        return points[: 2 * STARTS], scales[: 2 * STARTS], np.stack([first, second])[:, met]

    def hints(self, expr: sympy.Expr) -> tuple[Array, Array]:
        """Return maps, with long steps, at which an argument of a function is extreme or zero."""
        arguments = [
            argument
            for call in sympy.preorder_traversal(expr)
            if call.is_Function or call.is_Pow
            for argument in call.args
            if isinstance(argument, sympy.Expr) and argument.free_symbols
        ]
        found = []
        for argument in dict.fromkeys([expr, *arguments]):
            points, scales, pairs = self._crossings(self._function(argument))
            found += [(points, scales), (pairs[0, :STARTS], scales[: len(pairs[0, :STARTS])])]
        points, scales = map(np.concatenate, zip(*found, strict=True))
        return points, scales

    def _require_continuous(self, density: LogDensity) -> None:
        """Raise if the prior differs on the two sides of a zero of one of its `_switches`."""
        for switch in dict.fromkeys(x for x in _switches(self.expr) if x.free_symbols):
            if self._is_positive(switch) or self._is_positive(-switch):
                continue
            if not (pairs := self._crossings(self._function(switch))[2]).size:
                continue
            typical = density(self.draw(256, np.random.default_rng(0))[0])
            sides = np.array([*map(density, pairs)])
            sides = np.exp(sides - np.maximum(sides.max(axis=0), np.median(typical)))
            if (np.ptp(sides, axis=0) > 1e-5).any():
                raise SymgeoError(
                    f"prior jumps where {switch} = 0; it must be continuous", argument="prior"
                )

    def _is_density(self, terms: ExponentialSum) -> bool:
        """Say whether a sum is nowhere negative, by an enclosure or else a search."""
        expr = terms.expr if len(terms.factors) != 1 else terms.factors[0]
        if all(map(self._is_positive, terms.factors)) or self._is_positive(expr):
            return True
        lows = self._maxima(self._function(-expr)) if self._is_plain(expr) else self.hints(expr)
        points = np.concatenate([lows[0], self.draw(64, np.random.default_rng(0))[0]])
        scaled = strictly_inside(
            self.family, lambda p: terms.scaled(self._variables(p))[1][0][0], 0
        )
        # A zero may be passed by rounding.
        return bool(((values := scaled(points)) >= -1e-12 * np.median(abs(values[-64:]))).all())

    def _term(self, terms: ExponentialSum) -> PriorTerm:
        """Return a sum with what its form shows. The most is known of p·exp(polynomial)."""
        density, ((exponent, factor), *others) = self._density(terms), terms.parts.items()
        if not others and exponent.is_polynomial(*self.symbols) and self._is_plain(factor):
            if not exponent.free_symbols:
                return PriorTerm(density)
            if (slope := self._slope(function := self._function(exponent))) is not None:
                alone = ExponentialSum(self.symbols, {sympy.S.Zero: factor})
                return PriorTerm(density, slope, self._density(alone))
            if total_degree(exponent) <= PLAIN:
                plain = self._is_plain(sympy.exp(exponent))
                return PriorTerm(density, plain=plain, exponent=function)
        plain = self._is_plain(terms.expr)
        return PriorTerm(density, plain=plain, expr=None if plain else terms.expr)

    def _slope(self, exponent: LogDensity) -> Array | None:
        """Return F if a polynomial is ⟨F, γ⟩ plus a constant on an orbit, as −|γ − F|²/2 is."""
        if not isinstance(self.family, Orbits):
            return None
        points = self.draw(32 + 4 * self.family.centres(1).size, np.random.default_rng(0))[0]
        rows, values = rows_of(points - points[0]), exponent(points)
        slope = np.linalg.lstsq(rows, values - values[0], rcond=1e-10)[0]
        linear = np.ptp(values - rows @ slope) <= 1e-12 * abs(values).max()
        return slope.reshape(points.shape[1:]) if linear else None

    @np.errstate(all="ignore")
    def terms(self) -> list[PriorTerm]:
        """Return the terms of the prior, or raise if it jumps or is negative.

        Each positive p·exp(q) is a term by itself, unless all are plain or the rest is no density.
        """
        whole = ExponentialSum.of(self.symbols, self.expr)
        self._require_continuous(self._density(whole))
        parts = whole.parts.items()
        apart = {q: p for q, p in parts if q.free_symbols and self._is_positive(p)}
        if len(parts) > 1 and all(self._is_plain(p * sympy.exp(q)) for q, p in parts):
            apart = {}
        rest = ExponentialSum(self.symbols, {q: p for q, p in parts if q not in apart})
        if not self._is_density(rest):
            if not apart or not self._is_density(whole):
                reason = "prior must be a density, but is negative or NaN somewhere"
                raise SymgeoError(reason, argument="prior")
            apart, rest = {}, whole
        sums = [rest, *(ExponentialSum(self.symbols, {q: p}) for q, p in apart.items())]
        return [self._term(own) for own in sums if own.parts]
