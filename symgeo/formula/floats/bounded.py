"""`Bounded`: expressions on floats, which say of each item whether it can be trusted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array, chunks
from symgeo.formula.floats.arithmetic import RunningError, Tracked
from symgeo.formula.floats.translate import Input, Translation

TOLERANCE = 1e-13
"""The relative error that a float64 result may have."""
MARGIN = 0.98
"""This leaves room for the errors of second order, and for the last rounding to float64."""
ZERO_UNITS = 64
"""A result of 0 may stand for so many halves of the smallest subnormal number."""
ITEMS = 12_000
"""The items in one pass. Larger arrays leave the cache, and make the allocator map new pages."""

_STORED = {"b": bool, "f": float, "c": complex}


class Bounded:
    """Expressions or conditions as code that is written when first needed.

    A call gives a value and a verdict for each entry. An expression's verdict is that the value is
    within `TOLERANCE`. A condition's value is its truth, and its verdict is that this is sure.
    If the entries are split into ``groups``, the tolerance is relative to the norm of each group.
    """

    def __init__(
        self, inputs: Sequence[Input], entries: Sequence[sympy.Basic], groups: Sequence[slice] = ()
    ) -> None:
        self.inputs, self.entries, self.groups = tuple(inputs), tuple(entries), groups
        self._function = cache(self._written)

    @property
    def complete(self) -> bool:
        """Whether the error of every function in the entries can be bounded."""
        return self._function(np.float64, False)[1]

    def run(self, values: Sequence[Any]) -> list[Any]:
        """Return value, verdict, value, verdict, ... for numpy scalars."""
        return self._attempt(values, np.float64, False)[0]

    def _attempt(self, values: Sequence[Any], dtype: type, careful: bool) -> tuple[list[Any], bool]:
        """Run the code, and say whether that took the careful kind."""
        if not careful:
            try:
                return self._function(dtype, False)[0](*values), False
            except FloatingPointError:
                pass
        return self._function(dtype, True)[0](*values), True

    def __call__(self, values: Sequence[Any], count: int) -> tuple[Array, Array]:
        """Return the values and verdicts, of shape (entries, count), for scalars or flat arrays."""
        result, good = self._in_chunks(values, count, np.float64)
        if not good.all() and not any(x.rounded for x in self.inputs):
            # On most machines a long double has more digits and range, and mends most of the rest.
            doubtful = np.flatnonzero(~good.all(axis=0))
            chosen = [(x[doubtful] if x.ndim else x) * np.longdouble(1) for x in values]
            again, mended = self._in_chunks(chosen, len(doubtful), np.longdouble)
            mended &= np.isfinite(again)
            result = result.astype(np.result_type(result, again), copy=False)
            first = result[:, doubtful]
            result[:, doubtful] = np.where(mended | ~np.isfinite(first), again, first)
            good[:, doubtful] |= mended
        return result, good

    @np.errstate(all="ignore")
    def _in_chunks(self, values: Sequence[Any], count: int, dtype: type) -> tuple[Array, Array]:
        result, good = np.empty((len(self.entries), 0)), np.empty((len(self.entries), 0), bool)
        careful = False
        for part in chunks(count, budget=ITEMS):
            items = [x[part] if x.ndim else x for x in values]
            found, careful = self._attempt(items, dtype, careful)
            if not part.start:
                kind = np.result_type(*(_STORED[x.dtype.kind] for x in found[::2]))
                result, good = (np.empty((len(self.entries), count), x) for x in (kind, bool))
            for i in range(len(self.entries)):
                result[i, part], good[i, part] = found[2 * i], found[2 * i + 1]
        return result, good

    @np.errstate(all="ignore")
    def _written(self, dtype: type, careful: bool) -> tuple[Callable[..., list[Any]], bool]:
        """Return the compiled code for one type of float, and whether it bounds every entry."""
        code = RunningError(dtype, careful)
        translation = Translation(self.inputs, code)
        results: list[str] = []
        for group in self.groups:
            terms = [*map(translation, self.entries[group])]
            norm = code.total(*map(code.size, terms)) or "0"
            error = code.total(*map(code.whole_error, terms))
            verdict = _verdict(code, Tracked(norm, error=error, nonnegative=True))
            results += [name for term in terms for name in (term.value, verdict)]
        for entry in () if self.groups else self.entries:
            if isinstance(entry, sympy.Expr):
                results += (term := translation(entry)).value, _verdict(code, term)
            else:
                truth, sure = translation.condition(entry)
                results += truth, sure or "True"
        signalling = np.errstate(all="ignore" if careful else "raise")
        return signalling(code.function(translation.arguments, results)), translation.complete


def _verdict(code: RunningError, x: Tracked) -> str:
    """Return the code for where a term is within the tolerance."""
    spare = MARGIN * TOLERANCE / code.unit - x.units
    if spare <= 0 or x.error is None:
        return code.emit(f"{x.value} == {x.value}") if spare > 0 else "False"
    allowed = f"{spare} * {code.size(x)}"
    if code.careful:
        allowed += f" + ({x.value} == 0) * ({ZERO_UNITS} * {code.tiny})"
    return code.emit(f"{allowed} - {x.error} >= 0")
