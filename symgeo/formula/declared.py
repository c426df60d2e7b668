"""`Declared`: an object that is known by its exact arguments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache, partial
from itertools import permutations, product
from typing import Any, Self

import numpy as np
import sympy

from symgeo.errors import SymgeoError
from symgeo.formula.conditions import Condition, Values, require_admitted
from symgeo.formula.parsing import exact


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
        """The conditions on the symbols under which the closed forms hold."""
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
        """The symbols in the sizes and parameters."""
        leaves = sympy.flatten([self.arguments, tuple(self.options.values())])
        return set().union(*(getattr(leaf, "free_symbols", ()) for leaf in leaves)) - self._bound

    def subs(self, **values: Any) -> Self:
        """Return the same object with symbols replaced, by name.

        >>> from symgeo import Stiefel
        >>> Stiefel(sympy.Symbol("n"), 2).subs(n=5)
        Stiefel(5, 2)
        """
        if unknown := values.keys() - {symbol.name for symbol in self.free_symbols}:
            raise SymgeoError(f"{self!r} has no symbol {min(unknown)}")
        known = {s: exact(values[s.name], s.name) for s in self.free_symbols if s.name in values}
        require_admitted({s: x for s, x in known.items() if x.is_number})
        return self.xreplace(known)

    def xreplace(self, values: Values) -> Self:
        """Return the same object with exact values put in for those symbols that it has."""
        own = frozenset((s, values[s]) for s in self.free_symbols & values.keys())
        return _substituted(self, own) if own else self


@lru_cache(maxsize=64)
def _substituted(declared: Any, values: frozenset[tuple[sympy.Symbol, Any]]) -> Any:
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
    """List a few ways to give symbols arbitrary values, in several orders of size."""
    ordered = sorted(symbols, key=str)
    for scale, order in product((1, 100), list(permutations(range(min(len(ordered), 3))))):
        ranks = [*order, *range(3, len(ordered))]
        yield {
            symbol: (-1 if symbol.is_negative else 1)
            * (
                sympy.S(2 + rank)
                if symbol.is_integer
                else sympy.Rational(13 + 22 * rank, 7 * scale)
            )
            for symbol, rank in zip(ordered, ranks, strict=True)
        }
