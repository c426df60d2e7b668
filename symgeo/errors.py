"""The one exception that symgeo raises, and the checks and callback that every part shares."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any

Progress = Callable[[int, int], None]
"""A function that a long computation calls with the work done and the total."""


class SymgeoError(ValueError):
    """The input is bad, or the answer is not unique or cannot be vouched for."""


def require(good: Any, batch: tuple[int, ...], message: str | Callable[[int], str]) -> None:
    """Raise for the first item of a batch that is not good.

    A callable message receives that item's flat index.
    """
    if good.all():
        return
    first = int(good.argmin())
    text = message if isinstance(message, str) else message(first)
    index: list[int] = []
    for length in reversed(batch):
        first, position = divmod(first, length)
        index.insert(0, position)
    if index:
        text += f" (at index {index[0] if len(index) == 1 else tuple(index)})"
    raise SymgeoError(text)


def whole_number(value: Any, name: str, most: float, least: int = 1) -> int:
    """Return an argument that must be a whole number within limits."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise SymgeoError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)
