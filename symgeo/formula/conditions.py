"""Conditions on the values of symbols: those of a formula, and the symbols' own assumptions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import sympy

from symgeo._core import PRECISION_LOCK, stored_in
from symgeo.errors import SymgeoError
from symgeo.formula.balls.ball_evaluator import Values
from symgeo.formula.balls.refinement import holds
from symgeo.formula.parsing import exact


class Condition(NamedTuple):
    """A relation between symbols, without which a formula means nothing.

    Build the relation with ``evaluate=False``. Otherwise x > 0 is True for a positive symbol x,
    which may still be given zero.
    """

    relation: sympy.Basic
    message: str
    otherwise: Callable[[Values], bool] | None = None
    """A slower test that may still admit values which fail the relation."""

    def require(self, values: Values) -> None:
        """Raise unless the condition admits these exact values."""
        if not (holds(self.relation, values) or (self.otherwise and self.otherwise(values))):
            raise self.refusal()

    def refusal(self) -> SymgeoError:
        """Return the error for values that fail the condition."""
        names = [symbol.name for symbol in self.relation.free_symbols]
        return SymgeoError(self.message, argument=names[0] if len(names) == 1 else None)

    def __reduce__(self) -> tuple[Any, ...]:
        relation, message, otherwise = self
        return unevaluated_condition, (relation.func, relation.args, message, otherwise)


@stored_in("symgeo.storage")
def unevaluated_condition(
    kind: Any, sides: tuple[Any, ...], message: str, otherwise: Any
) -> Condition:
    """Rebuild a pickled condition, whose relation SymPy would otherwise decide."""
    return Condition(kind(*sides, evaluate=False), message, otherwise)


def whole(expr: sympy.Expr, message: str) -> Condition:
    """Return the condition that an expression is a whole number."""
    constant, rest = expr.as_coeff_Add()
    expr = rest if constant.is_Integer else expr  # Then floats can decide it, as nothing rounds.
    return Condition(sympy.Eq(sympy.floor(expr, evaluate=False), expr, evaluate=False), message)


@lru_cache(maxsize=1024)
def assumptions(symbol: sympy.Symbol) -> tuple[Condition, ...]:
    """Return what a symbol assumes of its value.

    A positive symbol that need not be whole may reach zero, where a formula takes its limit.
    """

    def compared(kind: type, words: str, x: sympy.Expr = symbol) -> Condition:
        return Condition(kind(x, 0, evaluate=False), f"{symbol} must {words}")

    even = whole(symbol / 2, f"{symbol} must be even")
    # Floats decide these, a whole array at once.
    usual = {
        ("real", True): compared(sympy.Eq, "be real", sympy.im(symbol, evaluate=False)),
        ("nonnegative", True): compared(sympy.Ge, "not be negative"),
        ("negative", True): compared(sympy.Lt, "be negative"),
        ("nonpositive", True): compared(sympy.Le, "not be positive"),
        ("integer", True): whole(symbol, f"{symbol} must be a whole number"),
        ("positive", True): compared(sympy.Gt, "be positive") if symbol.is_integer else None,
        ("zero", False): compared(sympy.Ne, "not be zero"),
        ("even", True): even,
        ("odd", True): Condition(
            sympy.Ne(*even.relation.args, evaluate=False), f"{symbol} must be odd"
        ),
    }
    never = sympy.Ne(symbol, symbol, evaluate=False)
    facts, found = symbol.assumptions0, []
    checked = {"complex": True}
    implied = sympy.Dummy(**checked).assumptions0
    for fact, truth in [*usual, *sorted(facts.items(), key=lambda item: (not item[1], item[0]))]:
        if facts.get(fact) is truth and fact not in implied:
            message = f"{symbol} must {'' if truth else 'not '}be {fact}"
            asked = Condition(never, message, partial(may_have, symbol, fact, truth))
            found.append(usual.get((fact, truth), asked))
            checked[fact] = truth
            implied = sympy.Dummy(**checked).assumptions0
    return tuple(filter(None, found))


@stored_in("symgeo.storage")
def may_have(symbol: sympy.Symbol, fact: str, truth: bool, values: Values) -> bool:
    """Ask SymPy about a value, for an assumption such as ``prime``."""
    with PRECISION_LOCK:  # It may evaluate, in mpmath's global context.
        value = exact(values[symbol], symbol.name, binary=True)
        return getattr(value, f"is_{fact}", None) in (truth, None)


def require_admitted(values: Values, conditions: Iterable[Condition] = ()) -> None:
    """Raise unless exact numbers meet their symbols' assumptions, and the conditions on them."""
    for condition in applicable(values, conditions):
        condition.require(values)


def applicable(symbols: Iterable[sympy.Symbol], conditions: Iterable[Condition]) -> list[Condition]:
    """List the assumptions of some symbols, and then the conditions that involve no others."""
    symbols = list(symbols)
    own = [condition for symbol in symbols for condition in assumptions(symbol)]
    return own + [x for x in conditions if x.relation.free_symbols <= set(symbols)]
