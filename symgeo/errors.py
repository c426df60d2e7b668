"""The one exception that symgeo raises, and how it names an item of a batch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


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
