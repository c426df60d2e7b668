"""`Formula`: one derived expression, which prints, evaluates and exports."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from functools import lru_cache
from typing import Any

import sympy

from symgeo._core import stored_in
from symgeo.errors import LimitExceeded, SymgeoError, brief, within_memory
from symgeo.formula import display, export, latex
from symgeo.formula.conditions import Condition, require_admitted
from symgeo.formula.evaluate import Rewrite, evaluate
from symgeo.formula.parsing import exact
from symgeo.formula.program import Program


@stored_in("symgeo")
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
            raise SymgeoError(f"expr must be a scalar SymPy expression, not {brief(expr)}")
        if not isinstance(name, str):
            raise SymgeoError(f"name must be text, not {brief(name)}", argument="name")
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
    _rewrite: Rewrite | None = None

    @within_memory
    def __call__(self, *arguments: Any, dps: int | None = None, **symbols: Any) -> Any:
        """Evaluate, with free symbols given by name. Arrays broadcast.

        The result is a float within 1e-13 (bounded, relative), or with ``dps`` an mpmath
        number right to that many digits. Strings and fractions are read exactly; a float means
        its binary value.
        """
        if len(arguments) > len(self._positional):
            raise SymgeoError(f"{self.name} takes its symbols by name, not by position")
        for symbol, value in zip(self._positional, arguments, strict=False):
            if symbols.setdefault(symbol.name, value) is not value:
                raise SymgeoError(f"{symbol} is given both by position and by name")
        values = self._bind(symbols, free_symbols(self.expr))
        return evaluate((self.expr,), values, self._conditions, dps, self._rewrite)[0]

    def _bind(self, given: Mapping[str, Any], needed: Set[sympy.Symbol]) -> dict[sympy.Symbol, Any]:
        """Match names to symbols. A symbol that has dropped out of the formula may be given."""
        names = tuple(given)
        named = _named(self.name, names, frozenset(needed), self._symbols, self._positional)
        return {symbol: given[symbol.name] for symbol in named}

    def _bind_numbers(
        self, given: Mapping[str, Any], needed: Set[sympy.Symbol]
    ) -> dict[sympy.Symbol, sympy.Expr]:
        """Do as `_bind`, where each symbol takes one exact number, and check the conditions."""
        bound = self._bind(given, needed)
        values = {symbol: exact(x, symbol.name, binary=True) for symbol, x in bound.items()}
        if any(value.free_symbols for value in values.values()):
            raise SymgeoError(f"{self.name} needs numbers for its symbols")
        require_admitted(values, self._conditions)
        return values

    def code(self, language: str) -> str:
        """Return "latex", or a function in "numpy", "c", "julia" or "mathematica".

        The function stands alone, and is right to 1e-10 or gives NaN. It does not check the
        formula's conditions. It takes its positional arguments first, then the other symbols in
        alphabetical order. LaTeX needs amsmath, and is broken into lines that fit the page.
        """
        if not isinstance(language, str):
            raise SymgeoError(f"language must be text, not {brief(language)}", argument="language")
        if language.lower() == "latex":
            return latex.fitted(self._typeset(display.latex, latex.SEPARATOR))
        return export.write(self._program, language)

    def _program(self) -> Program:
        others = sorted(self.expr.free_symbols - set(self._positional), key=str)
        return Program(self.name, self.expr, scalars=(*self._positional, *others))

    def _typeset(self, printer: Any, separator: str) -> str:
        lines = [f"{printer(name)} = {printer(expr)}" for name, expr in self.definitions.items()]
        return separator.join([printer(self.expr), *lines])

    def __repr__(self) -> str:
        return self._typeset(display.text, "\n  where ")

    def _repr_latex_(self) -> str | None:
        try:
            code = self.code("latex")
        except LimitExceeded:
            return None  # A notebook then shows the text.
        # There is no left side to align with, and KaTeX, which some notebooks use, has no [t].
        return rf"$\displaystyle {code.replace('{aligned}[t]', '{aligned}')}$"

    def _latex(self, printer: Any) -> str:
        return self.code("latex")

    def _sympy_(self) -> Any:
        return self.expr


@lru_cache(maxsize=1024)
def free_symbols(expr: sympy.Basic) -> frozenset[sympy.Symbol]:
    """Return an expression's symbols, which SymPy would look for afresh on every call."""
    return frozenset(expr.free_symbols)


@lru_cache(maxsize=1024)
def _named(
    formula: str,
    given: tuple[str, ...],
    needed: frozenset[sympy.Symbol],
    optional: frozenset[sympy.Symbol],
    positional: tuple[sympy.Symbol, ...],
) -> list[sympy.Symbol]:
    """Return the symbols that have the given names, or raise if a name is wrong or missing."""
    known = needed.union(optional, positional)
    names = {symbol.name for symbol in known}
    if unknown := sorted(set(given) - names):
        listed = ", ".join(sorted(names)) or "none"
        raise SymgeoError(f"{formula} has no symbol {unknown[0]}; its symbols are: {listed}")
    if missing := sorted({symbol.name for symbol in needed}.difference(given)):
        raise SymgeoError(f"{formula} needs a value for {', '.join(missing)}")
    return [symbol for symbol in sorted(known, key=sympy.default_sort_key) if symbol.name in given]
