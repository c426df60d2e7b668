"""Checking input that has free symbols, by giving the symbols trial values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import sympy

from symgeo.errors import SymgeoError
from symgeo.formula import trial_values
from symgeo.manifolds.interface import Submanifold

Case = TypeVar("Case")


def admissible_values(
    symbols: Iterable[sympy.Symbol], *manifolds: Submanifold
) -> Iterator[dict[sympy.Symbol, sympy.Expr]]:
    """List the trial values of some symbols at which all the manifolds exist."""
    for values in trial_values(symbols):
        try:
            for M in manifolds:
                M.xreplace(values).backend.model()
        except SymgeoError:
            continue
        yield values


def require_any(cases: Iterable[Case], check: Callable[[Case], object]) -> None:
    """Raise the first refusal of ``check``, if there are cases and it refuses them all."""
    refusals = []
    for case in cases:
        try:
            check(case)
            return
        except SymgeoError as error:
            refusals.append(error)
    if refusals:
        raise refusals[0]
