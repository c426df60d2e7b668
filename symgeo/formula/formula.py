"""`Formula`: one derived expression, or an array of them, which prints, evaluates and exports."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import suppress
from functools import lru_cache
from typing import Any, SupportsComplex, SupportsFloat

import numpy as np
import sympy

from symgeo._core import Array, Numbers, Real, Space, one_of, stored_in
from symgeo.errors import LimitExceeded, SymgeoError, brief, require_numbers, within_memory
from symgeo.formula import display, export, latex
from symgeo.formula.conditions import Condition, require_admitted
from symgeo.formula.evaluate import LimitForm, evaluate
from symgeo.formula.parsing import exact
from symgeo.formula.program import Program


@stored_in("symgeo")
class Formula:
    """A SymPy expression that prints as mathematics, evaluates on arrays and exports as code.

    Every closed form that symgeo derives is a Formula. Wrap an expression of your own in one to
    evaluate it without loss by cancellation, or to export it.

    Parameters
    ----------
    expr : sympy.Expr or number
        A scalar expression. Text is refused, as SymPy would run it as code.
    name : str, default "formula"
        The name in messages, and that of the exported function.
    conditions : iterable of Condition, optional
        Relations that the values of the symbols must meet, such as a manifold's ``conditions``.
        The symbols' own assumptions are always checked.
    symbols : iterable of sympy.Symbol, optional
        Further symbols that a call may give, although ``expr`` does not hold them.

    Attributes
    ----------
    name : str
        The formula's name.

    Raises
    ------
    SymgeoError
        If ``expr`` is not a scalar expression, or ``name`` is not text.

    Examples
    --------
    >>> n = sympy.Symbol("n")
    >>> f = Formula(n * (n - 1) / 3)
    >>> f
    n·(n - 1)/3
    >>> f(n=[2, 4])
    array([0.66666667, 4.        ])
    """

    _positional: tuple[sympy.Symbol, ...] = ()
    """The symbols that a call may give by position."""
    _rewrite: LimitForm | None = None

    def __init__(
        self,
        expr: sympy.Expr | SupportsFloat | SupportsComplex | Formula,
        name: str = "formula",
        *,
        conditions: Iterable[Condition] = (),
        symbols: Iterable[sympy.Symbol] = (),
    ) -> None:
        self._expr = self._read_expr(expr)
        if not isinstance(name, str):
            raise SymgeoError(f"name must be text, not {brief(name)}", argument="name")
        self.name = name
        self._conditions, self._symbols = tuple(conditions), frozenset(symbols)

    def _read_expr(self, expr: object) -> sympy.Basic:
        return scalar_expression(expr, "expr")

    @property
    def expr(self) -> sympy.Basic:
        """The SymPy expression. Any auxiliary symbols in it are given by `definitions`."""
        return self._expr

    @property
    def definitions(self) -> dict[sympy.Expr, sympy.Expr]:
        """The meaning of each auxiliary symbol in `expr`, in the order of their use."""
        return dict(self._program().definitions)

    @within_memory
    def __call__(self, *arguments: Numbers, dps: int | None = None, **symbols: Numbers) -> Real:
        """Evaluate the formula at values of its symbols.

        Accuracy: bounded. A float is within 1e-13 of the true value, relatively, however the
        formula cancels. The error is only estimated for what ball arithmetic lacks, such as an
        infinite sum.

        Parameters
        ----------
        *arguments : array_like
            What goes by position: ``eps`` for an `Expansion`, and the point and vectors for a
            tensor. A plain Formula takes none.
        dps : int, optional
            The number of correct digits, up to 10 000. Without it the result is in float64.
        **symbols : number or array_like
            A value for each symbol, by name. Arrays broadcast. Strings and fractions are read
            exactly, and a float means its binary value.

        Returns
        -------
        float, complex or ndarray
            The value, in the shape to which the arrays broadcast. With ``dps`` it is an mpmath
            number, or an object array of them.

        Raises
        ------
        SymgeoError
            If a name is missing or unknown, a value breaks an assumption or a condition, or the
            formula has no finite value. For arrays, ``index`` gives the first such item.
        NotConverged
            If the formula cancels too much, or is at a zero, pole or jump that cannot be proved.
        LimitExceeded
            If a special function or a sum would take too long.

        Examples
        --------
        >>> import mpmath
        >>> x = sympy.Symbol("x")
        >>> f = sg.Formula(sympy.log(1 + x) / x)
        >>> f(x=1e-17)
        1.0
        >>> mpmath.nstr(f(x="1/3", dps=25), 25)
        '0.863046217355342782317657'
        """
        if len(arguments) > len(self._positional):
            raise SymgeoError(f"{self.name} takes its symbols by name, not by position")
        for symbol, value in zip(self._positional, arguments, strict=False):
            if symbols.setdefault(symbol.name, value) is not value:
                reason = f"{symbol} is given both by position and by name"
                raise SymgeoError(reason, argument=symbol.name)
        return self._value_at(symbols, dps)

    def _value_at(self, given: Mapping[str, Numbers], dps: int | None) -> Real:
        """Evaluate at values that all go by name."""
        values = self._bind(given, free_symbols(self.expr))
        return evaluate((self.expr,), values, self._conditions, dps, self._rewrite)[0]

    def _bind(self, given: Mapping[str, Any], needed: Set[sympy.Symbol]) -> dict[sympy.Symbol, Any]:
        """Match names to symbols. A symbol that has dropped out of the formula may be given."""
        named = _named(self.name, tuple(given), frozenset(needed), self._symbols, self._positional)
        return {symbol: given[symbol.name] for symbol in named}

    def _bind_numbers(
        self, given: Mapping[str, Any], needed: Set[sympy.Symbol]
    ) -> dict[sympy.Symbol, sympy.Expr]:
        """Match names to symbols that each take one exact number, and check the conditions."""
        bound = self._bind(given, needed)
        values = {symbol: exact(x, symbol.name, binary=True) for symbol, x in bound.items()}
        for symbol, value in values.items():
            require_numbers(self, value.free_symbols, symbol.name)
        require_admitted(values, self._conditions)
        return values

    def code(self, language: str) -> str:
        r"""Return the formula as LaTeX, or as a function that needs nothing from symgeo.

        The function takes its positional arguments first, then the other symbols in alphabetical
        order. It does not check the formula's conditions.

        Accuracy: the function is right to 1e-10 or gives NaN, for arguments that are zero or
        between 1e-19 and 1e19 in size.

        Parameters
        ----------
        language : {"latex", "numpy", "c", "julia", "mathematica"}
            In capitals or not. "python" means "numpy".

        Returns
        -------
        str
            The source code. LaTeX needs amsmath, and is broken into lines that fit the page.

        Raises
        ------
        SymgeoError
            If the language is unknown, or lacks a function that the formula uses.
        LimitExceeded
            If the formula is too large for TeX or for C.

        Examples
        --------
        >>> n = sympy.Symbol("n", positive=True)
        >>> print(sg.Formula(n**2 / 3, "third").code("latex"))
        \frac{n^{2}}{3}
        >>> print(sg.Formula(n**2 / 3, "third").code("mathematica"))
        third[n_] := (1/3)*n^2
        <BLANKLINE>
        """
        language = language.lower() if isinstance(language, str) else language
        if one_of(language, "language", ["latex", *export.WRITERS]) == "latex":
            return latex.fitted(self._typeset(display.latex, latex.SEPARATOR))
        return export.write(self._program(), language)

    def _program(self) -> Program:
        """Return what an exported function is to compute, with its signature."""
        others = sorted(self.expr.free_symbols - set(self._positional), key=str)
        return Program(self.name, self.expr, scalars=(*self._positional, *others))

    def _typeset(self, printer: Callable[[sympy.Basic], str], separator: str) -> str:
        """Return the formula and its definitions, by `display.text` or `display.latex`."""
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

    def _latex(self, printer: object) -> str:
        return self.code("latex")

    def _sympy_(self) -> sympy.Basic:
        return self.expr


@stored_in("symgeo.storage")
class ArrayFormula(Formula):
    """A SymPy Array or Matrix. Symbols go by name, and their batch axes lead in the result.

    >>> t = sympy.Symbol("t")
    >>> ArrayFormula(sympy.Array([1, t**2]))(t=[2, 3])
    array([[1., 4.],
           [1., 9.]])
    """

    def _read_expr(self, expr: object) -> sympy.Basic:
        return expr

    def _value_at(self, given: Mapping[str, Numbers], dps: int | None) -> Array:
        entries, places, needed = _distinct(self.expr.as_immutable())
        results = np.asarray(evaluate(entries, self._bind(given, needed), self._conditions, dps))
        stacked = np.moveaxis(results, 0, -1)[..., places]
        return stacked.reshape(stacked.shape[:-1] + tuple(self.expr.shape))

    def _program(self) -> Program:
        scalars = tuple(sorted(self.expr.free_symbols | self._symbols, key=str))
        shape = tuple(self.expr.shape)
        result = Space(1, None, "complex" if self.expr.has(sympy.I) else "real")
        return Program(self.name, self.expr, scalars, result=result, entries={}, shape=shape)


@lru_cache(maxsize=256)
def _distinct(
    array: sympy.Basic,
) -> tuple[tuple[sympy.Expr, ...], list[int], frozenset[sympy.Symbol]]:
    """Return an array's distinct entries, the place of each entry among them, and its symbols."""
    entries: dict[sympy.Expr, int] = {}
    places = [entries.setdefault(entry, len(entries)) for entry in sympy.flatten(array)]
    return tuple(entries), places, frozenset(array.free_symbols)


def scalar_expression(value: object, name: str) -> sympy.Expr:
    """Return a number, a Formula or a SymPy expression as the last of these, floats and all."""
    with suppress(sympy.SympifyError):
        expr = sympy.sympify(value, strict=True)
        if isinstance(expr, sympy.Expr) and not expr.is_Matrix:
            return expr
    reason = f"{name} must be a scalar SymPy expression, not {brief(value)}"
    raise SymgeoError(reason, argument=name)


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
        reason = f"{formula} has no symbol {unknown[0]}; its symbols are: {listed}"
        raise SymgeoError(reason, argument=unknown[0])
    if missing := sorted({symbol.name for symbol in needed}.difference(given)):
        raise SymgeoError(f"{formula} needs a value for {', '.join(missing)}", argument=missing[0])
    return [symbol for symbol in sorted(known, key=sympy.default_sort_key) if symbol.name in given]
