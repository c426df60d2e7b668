"""`Declared`: an object that is known by its exact arguments."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np
import sympy

from symgeo.errors import SymgeoError
from symgeo.formula.conditions import Condition, require_admitted
from symgeo.formula.parse import exact

Values = Mapping[sympy.Symbol, Any]


class Declared:
    """Prints, compares, pickles and substitutes through the arguments that `_record` keeps."""

    def _record(self, *arguments: Any, **options: Any) -> None:
        """Keep the checked arguments: numbers, expressions, declared objects, tuples of those."""
        self._arguments, self._options = arguments, options

    @property
    def _bound(self) -> set[sympy.Symbol]:
        """The symbols in the arguments that are variables rather than parameters."""
        return set()

    @property
    def _domain(self) -> tuple[Condition, ...]:
        """The conditions on the symbols under which the closed forms hold."""
        return ()

    def __repr__(self) -> str:
        shown = [*map(_shown, self._arguments)]
        shown += [f"{name}={_shown(value)}" for name, value in self._options.items()]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._options), self._arguments

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Declared) or type(self) is not type(other):
            return NotImplemented
        return (self._arguments, self._options) == (other._arguments, other._options)

    def __hash__(self) -> int:
        return hash((type(self), self._arguments))

    @cached_property
    def free_symbols(self) -> set[sympy.Symbol]:
        """The symbols in the sizes and parameters."""
        leaves = sympy.flatten([self._arguments, tuple(self._options.values())])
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
        return self._at(known)

    def _at(self, values: Values) -> Self:
        """Put in exact values for those of the symbols that the object has."""
        own = frozenset((s, values[s]) for s in self.free_symbols & values.keys())
        return _substituted(self, own) if own else self


@lru_cache(maxsize=64)
def _substituted(declared: Any, values: frozenset[tuple[sympy.Symbol, Any]]) -> Any:
    options = {name: _replaced(value, dict(values)) for name, value in declared._options.items()}
    return type(declared)(*_replaced(declared._arguments, dict(values)), **options)


def _shown(value: Any) -> str:
    if not isinstance(value, tuple):
        return repr(value)
    if len(sympy.flatten(value)) > 40:
        return f"<array of shape {np.shape(value)}>"
    return f"[{', '.join(map(_shown, value))}]"


def _replaced(value: Any, known: Values) -> Any:
    if isinstance(value, tuple):
        return tuple(_replaced(item, known) for item in value)
    if isinstance(value, Declared):
        return value._at(known)
    return value.xreplace(known) if isinstance(value, sympy.Basic) else value
