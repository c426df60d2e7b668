"""`Formula`: one derived expression, which prints, evaluates and exports."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import sympy

from symgeo.errors import SymgeoError
from symgeo.formula import display, export
from symgeo.formula.evaluate import Condition, assumptions, evaluate
from symgeo.formula.parse import exact
from symgeo.formula.program import Program


class Formula:
    """A SymPy expression that prints as mathematics, evaluates on arrays and exports as code.

    >>> n = sympy.Symbol("n")
    >>> f = Formula(n * (n - 1) / 3)
    >>> f
    n·(n - 1)/3
    >>> f(n=[2, 4])
    array([0.66666667, 4.        ])
    """

    def __init__(
        self,
        expr: Any,
        name: str = "formula",
        *,
        conditions: Iterable[Condition] = (),
        symbols: Iterable[sympy.Symbol] = (),
    ) -> None:
        try:
            self._expr = sympy.sympify(expr, strict=True)
        except sympy.SympifyError:
            self._expr = None
        if not isinstance(self._expr, sympy.Expr) or self._expr.is_Matrix:
            raise SymgeoError(f"expr must be a scalar SymPy expression, not {expr!r}")
        self.name = name
        self._conditions, self._symbols = tuple(conditions), frozenset(symbols)

    @property
    def expr(self) -> Any:
        """The SymPy expression."""
        return self._expr

    @property
    def definitions(self) -> dict[Any, Any]:
        """The meaning of each auxiliary symbol in `expr`, in the order of their use."""
        return dict(self._program().definitions)

    _positional: tuple[sympy.Symbol, ...] = ()

    def __call__(self, *arguments: Any, dps: int | None = None, **symbols: Any) -> Any:
        """Evaluate, with free symbols given by name. Arrays broadcast.

        The result is a float within 1e-13 (estimated, relative), or with ``dps`` an mpmath
        number right to that many digits. Strings and fractions are read exactly; a float means
        its binary value.
        """
        if len(arguments) > len(self._positional):
            raise SymgeoError(f"{self.name} takes its symbols by name, not by position")
        for symbol, value in zip(self._positional, arguments, strict=False):
            if symbols.setdefault(symbol.name, value) is not value:
                raise SymgeoError(f"{symbol} is given both by position and by name")
        if dps is not None:
            self._require_digits(dps)
        values = self._bind(symbols, self.expr.free_symbols)
        return evaluate(self.expr, values, [*assumptions(values), *self._conditions], dps)

    def _require_digits(self, dps: int) -> None:
        for number in self.expr.atoms(sympy.Float):
            if isinstance(dps, int) and dps > 0.302 * number._prec:
                raise SymgeoError(
                    f"the formula holds the float {number}, so it has no {dps} digits"
                )

    def _bind(self, given: Mapping[str, Any], needed: set[sympy.Symbol]) -> dict[sympy.Symbol, Any]:
        """Match names to symbols. A symbol that has dropped out of the formula may be given."""
        known = needed.union(self._symbols, self._positional)
        names = {symbol.name for symbol in known}
        if unknown := sorted(given.keys() - names):
            listed = ", ".join(sorted(names)) or "none"
            raise SymgeoError(f"{self.name} has no symbol {unknown[0]}; its symbols are: {listed}")
        if missing := sorted({symbol.name for symbol in needed} - given.keys()):
            raise SymgeoError(f"{self.name} needs a value for {', '.join(missing)}")
        ordered = sorted(known, key=sympy.default_sort_key)
        return {symbol: given[symbol.name] for symbol in ordered if symbol.name in given}

    def _bind_numbers(
        self, given: Mapping[str, Any], needed: set[sympy.Symbol]
    ) -> dict[sympy.Symbol, sympy.Expr]:
        """Do as `_bind`, where each symbol takes one exact number."""
        bound = self._bind(given, needed)
        values = {symbol: exact(x, symbol.name, binary=True) for symbol, x in bound.items()}
        if any(value.free_symbols for value in values.values()):
            raise SymgeoError(f"{self.name} needs numbers for its symbols")
        return values

    def code(self, language: str) -> str:
        """Return "latex", or a function in "numpy", "c", "julia" or "mathematica".

        The function stands alone and checks nothing. It takes its positional arguments first,
        then the other symbols in alphabetical order.
        """
        if str(language).lower() == "latex":
            return self._typeset(display.latex, r",\quad ")
        return export.write(self._program, language)

    def _program(self) -> Program:
        others = sorted(self.expr.free_symbols - set(self._positional), key=str)
        return Program(self.name, self.expr, scalars=(*self._positional, *others))

    def _typeset(self, printer: Any, separator: str) -> str:
        lines = [f"{printer(name)} = {printer(expr)}" for name, expr in self.definitions.items()]
        return separator.join([printer(self.expr), *lines])

    def __repr__(self) -> str:
        return self._typeset(display.text, "\n  where ")

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.code('latex')}$"

    def _latex(self, printer: Any) -> str:
        return self.code("latex")

    def _sympy_(self) -> Any:
        return self.expr
