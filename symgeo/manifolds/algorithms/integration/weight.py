"""`ExponentialSum`: a density as Σ factor·exp(exponent), so that no sharp peak overflows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce

import numpy as np
import sympy

from symgeo._core import Array, precision, to_float64
from symgeo.formula import Compiled, Enclosure, Interval

MAX_PARTS = 64
"""A product of sums is multiplied out if that gives no more parts than this."""
LARGE_LOG = 100
"""A constant whose logarithm is beyond this moves into the exponent."""

Parts = dict[sympy.Expr, sympy.Expr]
"""The factor of each exponent."""


class ExponentialSum:
    """The function Σ factors[j]·exp(exponents[j]) of some variables."""

    def __init__(self, variables: Sequence[sympy.Symbol], parts: Parts) -> None:
        self.variables, self.parts = tuple(variables), parts
        self.exponents, self.factors = tuple(parts), tuple(parts.values())

    @classmethod
    def of(cls, variables: Sequence[sympy.Symbol], expr: sympy.Expr) -> ExponentialSum:
        """Split an expression into its parts."""
        return cls(variables, _parts(expr))

    @property
    def expr(self) -> sympy.Expr:
        """The sum as one expression."""
        return sympy.Add(*(factor * sympy.exp(exponent) for exponent, factor in self.parts.items()))

    def rewritten(
        self, variables: Sequence[sympy.Symbol], rewrite: Callable[[sympy.Expr], sympy.Expr]
    ) -> ExponentialSum:
        """Return the same function in other variables. The exponents are rewritten first."""
        exponents = [*map(rewrite, self.exponents)]
        pairs = zip(exponents, map(rewrite, self.factors), strict=True)
        return ExponentialSum(variables, _gathered(pairs))

    @cached_property
    def _compiled(self) -> Compiled:
        return Compiled(self.variables, [*self.factors, *self.exponents])

    @np.errstate(all="ignore")
    def scaled(self, values: Array, order: int = 0) -> tuple[Array, list[Array]]:
        """Return the largest exponent s, and the weight over eˢ with its derivatives.

        ``order`` is 0 or 1, and the shapes are those of a `Compiled` with one entry.
        """
        jets, count = self._compiled(values, order), len(self.factors)
        factors, exponents = jets[0][:count], jets[0][count:]
        shift = exponents[to_float64(exponents).argmax(axis=0), np.arange(values.shape[1])]
        sizes = precision.exp(exponents - shift)
        scaled = [(factors * sizes).sum(axis=0, keepdims=True)]
        if order:
            slopes = (jets[1][:, :count] + factors * jets[1][:, count:]) * sizes
            scaled.append(np.where(sizes == 0, 0, slopes).sum(axis=1, keepdims=True))
        return shift, scaled

    @np.errstate(all="ignore")
    def log(self, values: Array, order: int = 0) -> list[Array]:
        """Return the logarithm and its derivatives, as a `Compiled` with one entry would."""
        shift, (value, *slopes) = self.scaled(values, order)
        return [shift + precision.log(value), *(x * precision.ratio(1, value) for x in slopes)]

    @cached_property
    def _enclosures(self) -> tuple[Enclosure, Enclosure]:
        """Those of the exponents; and of the scaled weight, the factors and their reciprocals."""
        shift = sympy.Dummy()
        pairs = zip(self.factors, self.exponents, strict=True)
        scaled = sympy.Add(*(f * sympy.exp(a - shift, evaluate=False) for f, a in pairs))
        entries = [scaled, *self.factors]
        entries += [sympy.Pow(x, -1, evaluate=False) for x in entries]
        whole = Enclosure([*self.variables, shift], entries)
        return Enclosure(self.variables, self.exponents), whole

    @np.errstate(all="ignore")
    def enclose(self, low: Array, high: Array) -> tuple[Array, Interval, Array, Array]:
        """Bound the weight over cells.

        Returns
        -------
        shift : ndarray
            A bound s on the exponents in each cell.
        scaled : Interval
            Bounds on the weight over eˢ. The lower one is above zero if every part is positive.
        degree, reciprocal_degree : ndarray, shape (variables, cells)
            The `CellBounds.degree` of the sum, and what its reciprocal has beyond that.
        """
        exponents, whole = self._enclosures
        shift = exponents.jet(low, high).value.high.max(axis=0)
        shift = np.where(np.isfinite(shift), shift, 0)
        jet, count = whole.jet(np.vstack([low, shift]), np.vstack([high, shift])), len(self.factors)
        degree, factors = jet.degree[:-1], jet.value.low[1 : count + 1]
        positive = (factors > 0).all(axis=0)
        # Positive parts cannot cancel, so their sum is near a zero only where a factor is.
        of_factors = np.where(positive, degree[:, count + 2 :].max(axis=1), np.inf)
        scaled = jet.value[0].intersect(Interval(np.where(positive, 5e-324, np.nan), np.inf))
        return shift, scaled, degree[:, 0], np.minimum(degree[:, count + 1], of_factors)


def _parts(expr: sympy.Expr) -> Parts:
    """Multiply out exponentials, hyperbolic functions, powers of numbers and huge constants."""
    plain = {sympy.S.Zero: expr}
    if isinstance(expr, sympy.exp):
        return {expr.exp: sympy.S.One}
    if expr.is_number and not expr.is_Mul:
        if not (size := sympy.log(abs(expr.evalf()))).is_Float or abs(size) < LARGE_LOG:
            return plain
        value = expr.evalf(precision.MAX_ARRAY_DIGITS + 30)
        return {sympy.Rational(sympy.log(abs(value))): sympy.sign(value)}
    if isinstance(expr, sympy.cosh | sympy.sinh):
        half = sympy.S.Half
        return {expr.args[0]: half, -expr.args[0]: half if isinstance(expr, sympy.cosh) else -half}
    if expr.is_Pow and expr.base.is_number and expr.base.is_positive:
        return {expr.exp * sympy.log(expr.base): sympy.S.One}
    if expr.is_Pow and expr.exp.is_number:
        base = _parts(expr.base)
        if len(base) == 1:
            return {a * expr.exp: f**expr.exp for a, f in base.items()}
        pieces = [base] * int(expr.exp) if expr.exp in range(2, 9) else [plain]
    else:
        pieces = [*map(_parts, expr.args)] if expr.is_Add or expr.is_Mul else [plain]
    if expr.is_Add:
        return _gathered([pair for piece in pieces for pair in piece.items()])
    if np.prod([float(len(piece)) for piece in pieces]) > MAX_PARTS:
        return plain
    return reduce(
        lambda x, y: _gathered([(a + b, f * g) for a, f in x.items() for b, g in y.items()]), pieces
    )


def _gathered(pairs: Iterable[tuple[sympy.Expr, sympy.Expr]]) -> Parts:
    factors: dict[sympy.Expr, list[sympy.Expr]] = {}
    for exponent, factor in pairs:
        factors.setdefault(exponent, []).append(factor)
    return {exponent: sympy.Add(*terms) for exponent, terms in factors.items()}
