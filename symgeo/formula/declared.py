"""`Declared`: an object that is known by its exact arguments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache, partial
from itertools import permutations, product
from typing import Any, Self

import numpy as np
import sympy

from symgeo.errors import SymgeoError
from symgeo.formula.balls.ball_evaluator import Values
from symgeo.formula.conditions import Condition, require_admitted
from symgeo.formula.parsing import Exact, exact


class Declared:
    """Prints, compares, pickles and substitutes through the arguments that `_record` keeps."""

    arguments: tuple[Any, ...]
    """The checked positional arguments, with exact numbers, and tuples for arrays."""
    options: dict[str, Any]
    """The checked keyword arguments that differ from their defaults."""

    def _record(self, *arguments: Any, **options: Any) -> None:
        """Keep the checked arguments: numbers, expressions, declared objects, tuples of those."""
        self.arguments, self.options = arguments, options

    @property
    def _bound(self) -> set[sympy.Symbol]:
        """The symbols in the arguments that are variables rather than parameters."""
        return set()

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """The conditions on the symbols under which the closed forms hold.

        Each has a SymPy ``relation``, and the ``message`` of the error for values that break it.
        """
        return ()

    def __repr__(self) -> str:
        shown = [*map(_shown, self.arguments)]
        shown += [f"{name}={_shown(value)}" for name, value in self.options.items()]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.options), self.arguments

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Declared) or type(self) is not type(other):
            return NotImplemented
        return (self.arguments, self.options) == (other.arguments, other.options)

    def __hash__(self) -> int:
        return hash((type(self), self.arguments))

    @cached_property
    def free_symbols(self) -> set[sympy.Symbol]:
        """The symbols in the sizes and parameters. The variables of a chart are not among them."""
        leaves = sympy.flatten([self.arguments, tuple(self.options.values())])
        return set().union(*(getattr(leaf, "free_symbols", ()) for leaf in leaves)) - self._bound

    def subs(self, **values: Exact) -> Self:
        """Build the object anew, with values for some of its symbols.

        Parameters
        ----------
        **values : number, str or sympy.Expr
            A value for each symbol that is to go, by name. Text is read as arithmetic, and a float
            means the decimal that it prints as.

        Returns
        -------
        object
            An object of the same class. This one is left as it is.

        Raises
        ------
        SymgeoError
            If a name is not among the `free_symbols`, a number breaks its symbol's assumptions, or
            the class refuses the new arguments.

        Examples
        --------
        >>> sg.Stiefel(sympy.Symbol("n"), 2).subs(n=5)
        Stiefel(5, 2)
        """
        if unknown := values.keys() - {symbol.name for symbol in self.free_symbols}:
            raise SymgeoError(f"{self!r} has no symbol {min(unknown)}", argument=min(unknown))
        known = {s: exact(values[s.name], s.name) for s in self.free_symbols if s.name in values}
        require_admitted({s: x for s, x in known.items() if x.is_number})
        return self.xreplace(known)

    def xreplace(self, values: Values) -> Self:
        """Build the object anew with exact values for symbols, as SymPy's ``xreplace`` does.

        Unlike `subs`, it ignores symbols that the object lacks, and checks no assumptions.

        Parameters
        ----------
        values : mapping of sympy.Symbol to sympy.Expr
            The value of each symbol.

        Returns
        -------
        object
            An object of the same class, or this one if it has none of the symbols.

        Raises
        ------
        SymgeoError
            If the class refuses the new arguments.

        Examples
        --------
        >>> n, r = sympy.symbols("n r")
        >>> sg.Stiefel(n, 2).xreplace({n: sympy.Integer(5), r: sympy.Integer(1)})
        Stiefel(5, 2)
        """
        own = frozenset((s, values[s]) for s in self.free_symbols & values.keys())
        return _substituted(self, own) if own else self


@lru_cache(maxsize=64)
def _substituted(declared: Declared, values: frozenset[tuple[sympy.Symbol, Any]]) -> Any:
    options = {name: _replaced(value, dict(values)) for name, value in declared.options.items()}
    return type(declared)(*_replaced(declared.arguments, dict(values)), **options)


def _shown(value: Any) -> str:
    if not isinstance(value, tuple):
        return repr(value)
    if len(sympy.flatten(value)) > 40:
        return f"<array of shape {np.shape(value)}>"
    return f"[{', '.join(map(_shown, value))}]"


def _replaced(value: Any, known: Values) -> Any:
    if isinstance(value, tuple):
        return tuple(_replaced(item, known) for item in value)
    return value.xreplace(known) if isinstance(value, Declared | sympy.Basic) else value


def trial_values(symbols: Iterable[sympy.Symbol]) -> Iterator[dict[sympy.Symbol, sympy.Expr]]:
    """List a few ways to give symbols arbitrary values, in several orders of size.

    The first three symbols come in every order, since a condition may be that one exceeds another.
    """

    def value(symbol: sympy.Symbol, rank: int, scale: int) -> sympy.Expr:
        size = sympy.S(2 + rank) if symbol.is_integer else sympy.Rational(13 + 22 * rank, 7 * scale)
        return -size if symbol.is_negative else size

    ordered = sorted(symbols, key=str)
    for scale, order in product((1, 100), permutations(range(min(len(ordered), 3)))):
        ranks = [*order, *range(3, len(ordered))]
        yield {x: value(x, rank, scale) for x, rank in zip(ordered, ranks, strict=True)}
