"""`Compiled`: expressions and their derivatives as one fast function, in either precision."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement, permutations
from typing import Any

import numpy as np
import scipy
import sympy
from sympy.printing.numpy import SciPyPrinter
from sympy.printing.pycode import MpmathPrinter

from symgeo._core import Array, Context, precision
from symgeo.errors import SymgeoError

_MODULES = {"numpy": np, "scipy": scipy, "functools": functools, "builtins": builtins}


class _ArrayPrinter(SciPyPrinter):
    def _print_Integer(self, number: sympy.Integer) -> str:
        """Write as a float what numpy would hold as an object, of which it has no functions."""
        return str(number) if abs(number) < 2**63 else f"float('{float(number)!r}')"


def function_of(
    symbols: Sequence[sympy.Symbol], entries: Sequence[Any], ctx: Context = None, cse: bool = False
) -> Callable[..., Any]:
    """Return a function of the symbols that lists the entries: on arrays, or on mpmath numbers."""
    # lambdify pastes names into source code, so it sees none of the caller's.
    safe = [sympy.Symbol(f"a{i}") for i in range(len(symbols))]
    names = dict(zip(symbols, safe, strict=True))
    entries = [entry.xreplace(names) for entry in entries]
    printer = (_ArrayPrinter if ctx is None else MpmathPrinter)({"strict": True})
    modules = [_MODULES | {"mpmath": ctx}]
    sharing = functools.partial(sympy.cse, order="none") if cse else False
    return sympy.lambdify(safe, entries, modules, printer, cse=sharing, docstring_limit=0)


class Compiled:
    """Real expressions in some variables. Items lie along the last axis of every array."""

    def __init__(self, variables: Sequence[sympy.Symbol], entries: Sequence[sympy.Expr]) -> None:
        self.variables, self.entries = tuple(variables), tuple(entries)
        self._derivatives: dict[tuple[int, ...], Sequence[sympy.Expr]] = {(): self.entries}
        self._functions: dict[tuple[int, Context], tuple[Callable[..., Any], list[Array]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.variables, self.entries)

    def __call__(self, values: Array, order: int = 0) -> list[Array]:
        """Return the entries, then their derivatives up to ``order``.

        For values of shape (variables, items), these have shapes (entries, items), (variables,
        entries, items), and so on. Where an entry has no real value it is NaN.
        """
        ctx = precision.context_of(values)
        if (order, ctx) not in self._functions:
            self._functions[order, ctx] = self._compile(order, ctx)
        function, layout = self._functions[order, ctx]
        table = np.empty((max(map(np.max, layout)) + 1, values.shape[1]), dtype=values.dtype)
        if ctx is None:
            with np.errstate(all="ignore"):
                for row, result in zip(table, function(*values), strict=False):
                    row[...] = result
        else:
            for column, item in zip(table.T, values.T, strict=True):
                column[:] = [*map(ctx.convert, function(*map(ctx.convert, item)))][: len(column)]
        return [table[places] for places in layout]

    def _derivative(self, indices: tuple[int, ...]) -> Sequence[sympy.Expr]:
        if indices not in self._derivatives:
            lower, variable = self._derivative(indices[:-1]), self.variables[indices[-1]]
            self._derivatives[indices] = [derivative(entry, variable) for entry in lower]
        return self._derivatives[indices]

    def _places(self, degree: int, rows: dict[sympy.Expr, int]) -> Array:
        """Add the derivatives of one order to some rows, and return the row of each."""
        count = len(self.variables)
        layout = np.empty((count,) * degree + (len(self.entries),), dtype=int)
        for indices in combinations_with_replacement(range(count), degree):
            places = [rows.setdefault(entry, len(rows)) for entry in self._derivative(indices)]
            for shuffled in permutations(indices):
                layout[shuffled] = places
        return layout

    def _compile(self, order: int, ctx: Context) -> tuple[Callable[..., Any], list[Array]]:
        """Return the function of the distinct expressions, and where each belongs."""
        rows: dict[sympy.Expr, int] = {}
        layout = [self._places(degree, rows) for degree in range(order + 1)]
        try:
            return function_of(self.variables, list(rows), ctx, order > 0 or len(rows) > 1), layout
        except (NotImplementedError, ValueError) as error:
            cause = str(error).splitlines()[0].rpartition(": ")[2]
            raise SymgeoError(
                f"an expression or its derivative holds {cause}, which has no numerical value"
            ) from None


def derivative(expr: sympy.Expr, variable: sympy.Symbol) -> sympy.Expr:
    """Differentiate, without the tidying on which ``diff`` spends most of its time."""
    if not expr.has_free(variable):
        return sympy.S.Zero
    if expr.is_Add:
        return sympy.Add(*(derivative(term, variable) for term in expr.args))
    if expr.is_Mul:
        changes = enumerate(derivative(factor, variable) for factor in expr.args)
        return sympy.Add(
            *(sympy.Mul(*expr.args[:i], d, *expr.args[i + 1 :]) for i, d in changes if d != 0)
        )
    if expr.is_Pow and expr.exp.is_Number:
        return expr.exp * expr.base ** (expr.exp - 1) * derivative(expr.base, variable)
    if isinstance(expr, sympy.exp):
        return expr * derivative(expr.exp, variable)
    return expr.diff(variable)
