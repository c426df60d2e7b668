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
from symgeo.regression.bayes.peak_search import Draw
from symgeo.regression.bayes.peaks import Density, bisect, climb, rows_of, strictly_inside
from symgeo.regression.bayes.term import Term
from symgeo.regression.families.family import Family
from symgeo.regression.families.matrices import Matrices, Orbits
from symgeo.regression.families.parametric import Parametric
from symgeo.regression.pairs import read_vectors, variables_of

PLAIN = 24
"""The degree of a polynomial with as much detail as a factor may have, to count as plain."""
STARTS = 6

Product = tuple[sympy.Expr, sympy.Expr]
"""A factor and an exponent, which stand for factor·exp(exponent)."""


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


class Expression:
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

    def _function(self, expr: sympy.Expr) -> Density:
        compiled = Compiled(self.symbols, [expr])
        return lambda points: compiled(self._variables(points))[0][0]

    def _density(self, products: Sequence[Product]) -> Density:
        weight = ExponentialSum(self.symbols, *zip(*products, strict=True))
        return lambda points: weight.log(self._variables(points))[0][0]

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
        if expr.is_number or not self.enclosable:
            return bool(expr.is_nonnegative)
        return bool(
            expr.is_nonnegative or Enclosure(self.symbols, [expr])(*self._box).low.item() >= 0
        )

    def _is_plain(self, expr: sympy.Expr) -> bool:
        """Say whether an expression is shown to have no narrow feature."""
        if expr.is_polynomial(*self.symbols):
            return total_degree(expr) <= PLAIN
        if not (self.enclosable and np.isfinite(self._box).all()):
            return False
        return bool(Enclosure(self.symbols, [expr]).jet(*self._box).degree.sum() <= PLAIN)

    def _summits(self, function: Density) -> tuple[Array, Array]:
        """Return local maxima of a function, from the best of many maps, and their long steps."""
        points, scales = self.draw(2048, np.random.default_rng(0))
        values = np.nan_to_num(strictly_inside(self.family, function, np.nan)(points), nan=-np.inf)
        best = np.argsort(-values)[np.geomspace(1, 256, STARTS).astype(int) - 1]
        return climb(self.family, function, points[best], scales[best]), scales[best]

    def _crossings(self, function: Density) -> tuple[Array, Array, Array]:
        """Return a function's extremes, their long steps, and pairs of maps about its zeros."""
        highs, lows = self._summits(function), self._summits(lambda p: -function(p))
        others = self.draw(4 * STARTS, np.random.default_rng(1))
        points, scales = map(np.concatenate, zip(highs, lows, others, strict=True))
        above = function(points) > 0
        first, second = (
            np.resize(np.flatnonzero(side), 4 * STARTS * (0 < above.sum() < len(above)))
            for side in (above, ~above)
        )
        pairs = points[first], points[second]
        if len(first):
            pairs = bisect(self.family, lambda p: 1.0 * (function(p) > 0), *pairs)
        # Maps in different components of the family do not come together.
        met = abs(rows_of(pairs[0] - pairs[1])).sum(axis=1) < 1e-9 * scales.max()
        return points[: 2 * STARTS], scales[: 2 * STARTS], np.stack(pairs)[:, met]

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

    def _require_continuous(self, density: Density) -> None:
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

    def _is_density(self, products: Sequence[Product]) -> bool:
        """Say whether a sum of products is nowhere negative, by an enclosure or else a search."""
        if all(self._is_positive(factor) for factor, _ in products):
            return True
        expr = _written(products) if len(products) > 1 else products[0][0]
        if self._is_positive(expr):
            return True
        function = self._function(-expr)
        points = (self._summits(function) if self._is_plain(expr) else self.hints(expr))[0]
        points = np.concatenate([points, self.draw(64, np.random.default_rng(0))[0]])
        weight = ExponentialSum(self.symbols, *zip(*products, strict=True))
        scaled = strictly_inside(
            self.family, lambda p: weight.scaled(self._variables(p))[1][0][0], 0
        )
        # A zero may be passed by rounding.
        return bool(((values := scaled(points)) >= -1e-12 * np.median(abs(values[-64:]))).all())

    def _term(self, products: Sequence[Product]) -> Term:
        density, (factor, exponent) = self._density(products), products[0]
        if len(products) == 1 and exponent.is_polynomial(*self.symbols) and self._is_plain(factor):
            if not exponent.free_symbols:
                return Term(density)
            if (slope := self._slope(function := self._function(exponent))) is not None:
                return Term(density, slope, self._density([(factor, sympy.S.Zero)]))
            if total_degree(exponent) <= PLAIN:
                return Term(density, plain=self._is_plain(sympy.exp(exponent)), exponent=function)
        expr = _written(products)
        return Term(density) if self._is_plain(expr) else Term(density, plain=False, expr=expr)

    def _slope(self, exponent: Density) -> Array | None:
        """Return F if a polynomial is ⟨F, γ⟩ plus a constant on an orbit, as −|γ − F|²/2 is."""
        if not isinstance(self.family, Orbits):
            return None
        points = self.draw(32 + 4 * self.family.centres(1).size, np.random.default_rng(0))[0]
        rows, values = rows_of(points - points[0]), exponent(points)
        slope = np.linalg.lstsq(rows, values - values[0], rcond=1e-10)[0]
        linear = np.ptp(values - rows @ slope) <= 1e-12 * abs(values).max()
        return slope.reshape(points.shape[1:]) if linear else None

    @np.errstate(all="ignore")
    def terms(self) -> list[Term]:
        """Return the terms of the prior, or raise if it jumps or is negative."""
        weight = ExponentialSum.of(self.symbols, self.expr)
        products = list(zip(weight.factors, weight.exponents, strict=True))
        self._require_continuous(self._density(products))
        apart = [p for p in products if p[1].free_symbols and self._is_positive(p[0])]
        rest = [p for p in products if p not in apart]
        if len(products) > 1 and all(self._is_plain(f * sympy.exp(e)) for f, e in products):
            apart, rest = [], products
        if not self._is_density(rest):
            if not apart or not self._is_density(products):
                raise SymgeoError(
                    "prior must be a density, but is negative or NaN somewhere", argument="prior"
                )
            apart, rest = [], products
        return [self._term(part) for part in [rest, *([p] for p in apart)] if part]


def _written(products: Sequence[Product]) -> sympy.Expr:
    return sympy.Add(*(factor * sympy.exp(exponent) for factor, exponent in products))
