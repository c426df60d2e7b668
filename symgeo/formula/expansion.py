"""`Expansion`: a truncated power series in the noise level."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import SupportsComplex, SupportsFloat

import sympy

from symgeo._core import stored_in
from symgeo.errors import LimitExceeded, SymgeoError, brief, whole_number
from symgeo.formula import display
from symgeo.formula.conditions import Condition
from symgeo.formula.formula import Formula, scalar_expression
from symgeo.formula.growth import numbers_in, require_expandable
from symgeo.formula.program import Program

MAX_ORDER = 10**6
MAX_DEGREE = 1000
"""The highest degree of a polynomial that is taken apart, for SymPy lists every power."""

eps = sympy.Symbol("eps", positive=True)
"""The standard deviation of the noise in each ambient coordinate."""


@stored_in("symgeo")
class Expansion(Formula):
    """A power series in the noise level `eps`, which is known through the power ``order``.

    It is a `Formula`, whose ``expr`` is the polynomial without an O-term. A call takes ``eps`` by
    position, and the other symbols by name.

    Parameters
    ----------
    terms : mapping or sympy.Expr
        The coefficients by power, or a polynomial in `eps` or in any symbol of that name.
    order : int
        The highest power that is known. Powers up to it that are not given have coefficient 0.
    name : str, default "expansion"
        The name in messages, and that of the exported function.
    conditions : iterable of Condition, optional
        Relations that the values of the symbols must meet, such as a manifold's ``conditions``.
    symbols : iterable of sympy.Symbol, optional
        Further symbols that a call may give, although no coefficient holds them.

    Attributes
    ----------
    order : int
        The highest power that is known.

    Raises
    ------
    SymgeoError
        If ``terms`` is no polynomial in `eps`, or has a power past ``order``.
    LimitExceeded
        If a polynomial has a degree above 1000, or is too large to multiply out.

    Examples
    --------
    >>> series = Expansion(2 * sg.eps**2 + sg.eps**4 / 3, order=4)
    >>> series
    2·ε² + 1/3·ε⁴ + o(ε⁴)
    >>> series.coefficient(4), series(0.5)
    (1/3, 0.5208333333333334)
    """

    _positional = (eps,)

    def __init__(
        self,
        terms: Mapping[int, sympy.Expr | SupportsComplex | SupportsFloat] | sympy.Expr,
        order: int,
        name: str = "expansion",
        *,
        conditions: Iterable[Condition] = (),
        symbols: Iterable[sympy.Symbol] = (),
    ) -> None:
        if not isinstance(terms, Mapping):
            terms = powers_of_eps(scalar_expression(terms, "terms"))
        self.order = whole_number(order, "order", MAX_ORDER, least=0)
        given = {whole_number(p, "a power of eps", self.order, least=0): terms[p] for p in terms}
        self._terms = {power: scalar_expression(given[power], "terms") for power in sorted(given)}
        expr = sympy.Add(*(c * eps**power for power, c in self._terms.items()))
        super().__init__(expr, name, conditions=conditions, symbols=symbols)

    def coefficient(self, power: int) -> sympy.Expr:
        """Return the coefficient of a power of `eps`.

        Parameters
        ----------
        power : int
            From 0 to ``order``.

        Returns
        -------
        sympy.Expr
            The coefficient, which is 0 for a power that the series lacks.

        Raises
        ------
        SymgeoError
            If the power is past the order, where the coefficient is not known.

        Examples
        --------
        >>> sg.bayes_risk(sg.SO(3)).coefficient(4)
        7/4
        """
        power = whole_number(power, "power", self.order, least=0)
        return self._terms.get(power, sympy.S.Zero)

    def _program(self) -> Program:
        return replace(super()._program(), series=eps)

    def _typeset(self, printer: Callable[[sympy.Basic], str], separator: str) -> str:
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
