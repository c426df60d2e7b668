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
        self._derivative = functools.cache(self._differentiate)
        self._table = functools.cache(self._tabulate)
        self._function = functools.cache(self._compile)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.variables, self.entries)

    def __call__(self, values: Array, order: int = 0) -> list[Array]:
        """Return the entries, then their derivatives up to ``order``.

        For values of shape (variables, items), these have shapes (entries, items), (variables,
        entries, items), and so on. Where an entry has no real value it is NaN.
        """
        ctx = precision.context_of(values)
        function, count, layout = self._function(order, ctx)
        table = np.empty((count, values.shape[1]), dtype=values.dtype)
        if ctx is None:
            with np.errstate(all="ignore"):
                for row, result in zip(table, function(*values), strict=False):
                    row[...] = result
        else:
            for column, item in zip(table.T, values.T, strict=True):
                column[:] = [*map(ctx.convert, function(*map(ctx.convert, item)))][: len(column)]
        return [table[places] for places in layout]

    def _differentiate(self, indices: tuple[int, ...]) -> Sequence[sympy.Expr]:
        """Return the entries' derivatives by the variables with these indices."""
        if not indices:
            return self.entries
        return [derivative(x, self.variables[indices[-1]]) for x in self._derivative(indices[:-1])]

    def _tabulate(self, order: int) -> tuple[list[sympy.Expr], list[slice], list[Array]]:
        """Return the distinct derivatives, the slice of each order, and the row of each partial."""
        count, entries, groups, layout = len(self.variables), list[sympy.Expr](), [], []
        for degree in range(order + 1):
            rows: dict[sympy.Expr, int] = {}
            layout.append(np.empty((count,) * degree + (len(self.entries),), dtype=int))
            for indices in combinations_with_replacement(range(count), degree):
                places = [rows.setdefault(x, len(rows)) for x in self._derivative(indices)]
                for shuffled in permutations(indices):
                    layout[-1][shuffled] = places
            layout[-1] += len(entries)
            groups.append(slice(len(entries), len(entries) + len(rows)))
            entries += rows
        return entries, groups, layout

    def _compile(self, order: int, ctx: Context) -> tuple[Callable[..., Any], int, list[Array]]:
        """Return the function of the derivatives, its number of results, and where each belongs."""
        entries, _, layout = self._table(order)
        # An expression that occurs in several orders is computed once.
        distinct: dict[sympy.Expr, int] = {}
        rows = np.array([distinct.setdefault(x, len(distinct)) for x in entries], dtype=int)
        try:
            function = function_of(self.variables, list(distinct), ctx, cse=len(entries) > 1)
        except (NotImplementedError, ValueError) as error:
            cause = str(error).splitlines()[0].rpartition(": ")[2]
            raise SymgeoError(
                f"an expression or its derivative holds {cause}, which has no numerical value"
            ) from None
        return function, len(distinct), [rows[places] for places in layout]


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
