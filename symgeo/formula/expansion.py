"""`Expansion`: a truncated power series in the noise level."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import sympy

from symgeo._core import stored_in
from symgeo.errors import LimitExceeded, SymgeoError, brief, whole_number
from symgeo.formula import display
from symgeo.formula.conditions import Condition
from symgeo.formula.formula import Formula
from symgeo.formula.growth import numbers_in, require_expandable
from symgeo.formula.program import Program

MAX_ORDER = 10**6
MAX_DEGREE = 1000
"""The highest degree of a polynomial that is taken apart, for SymPy lists every power."""

eps = sympy.Symbol("eps", positive=True)
"""The standard deviation of the noise in each ambient coordinate."""


@stored_in("symgeo")
class Expansion(Formula):
    """A Formula in `eps` that is known through the power ``order``.

    It is built from its coefficients by power, or from a polynomial. ``expr`` has no O-term.

    >>> series = Expansion(2 * eps**2 + eps**4 / 3, order=4)
    >>> series
    2·ε² + 1/3·ε⁴ + o(ε⁴)
    >>> series.coefficient(4), series(0.5)
    (1/3, 0.5208333333333334)
    """

    _positional = (eps,)

    def __init__(
        self,
        terms: Mapping[int, Any] | sympy.Expr,
        order: int,
        name: str = "expansion",
        *,
        conditions: Iterable[Condition] = (),
        symbols: Iterable[sympy.Symbol] = (),
    ) -> None:
        if not isinstance(terms, Mapping):
            terms = powers_of_eps(Formula(terms).expr)
        self.order = whole_number(order, "order", MAX_ORDER, least=0)
        powers = {whole_number(p, "a power of eps", self.order, least=0): p for p in terms}
        self._terms = {power: Formula(terms[powers[power]]).expr for power in sorted(powers)}
        expr = sympy.Add(*(c * eps**power for power, c in self._terms.items()))
        super().__init__(expr, name, conditions=conditions, symbols=symbols)

    def coefficient(self, power: int) -> sympy.Expr:
        """Return the coefficient of ``eps**power``, which must not be past the order."""
        power = whole_number(power, "power", self.order, least=0)
        return self._terms.get(power, sympy.S.Zero)

    def _program(self) -> Program:
        return replace(super()._program(), series=eps)

    def _typeset(self, printer: Any, separator: str) -> str:
        latex = printer is display.latex
        left, right, times = (r"\left(", r"\right)", r" \, ") if latex else ("(", ")", "·")
        terms = []
        for power, c in self._terms.items():
            if not power or abs(c) == 1:
                terms.append(printer(c * eps**power))
            elif c != 0:
                factor = left + printer(c) + right if c.is_Add else printer(c)
                terms.append(factor + times + printer(eps**power))
        return display.signed_sum([*terms, f"o{left}{printer(eps**self.order)}{right}"])


def powers_of_eps(expr: sympy.Expr) -> dict[int, sympy.Expr]:
    """Return the coefficients of a polynomial in `eps`, or in any symbol of that name."""
    expr = expr.xreplace({symbol: eps for symbol in expr.free_symbols if symbol.name == eps.name})
    expr = expr.removeO()
    if not expr.is_polynomial(eps):
        raise SymgeoError(f"{brief(expr)} is not a polynomial in eps")
    # Irrational numbers stay as they are written: SymPy is very slow to multiply roots out.
    hidden = {part: sympy.Dummy() for part in numbers_in(expr) if not part.is_Atom}
    expr, shown = expr.xreplace(hidden), {name: part for part, name in hidden.items()}
    require_expandable(expr, "the polynomial")
    expr = expr.expand()
    if any(power.base == eps and power.exp > MAX_DEGREE for power in expr.atoms(sympy.Pow)):
        raise LimitExceeded(f"the polynomial's degree in eps is past the limit of {MAX_DEGREE}")
    terms = {power: c.xreplace(shown) for (power,), c in sympy.Poly(expr, eps).terms()}
    return {power: c for power, c in terms.items() if c != 0}
