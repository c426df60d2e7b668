"""The exceptions that symgeo raises, and the checks and callback that every part shares."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any

Progress = Callable[[int, int], None]
"""A function that a long computation calls with the work done and the total."""


class SymgeoError(ValueError):
    """The input is bad, or the answer is not unique or cannot be vouched for.

    Parameters
    ----------
    reason : str
        The cause, in words. The message adds the index to it.
    argument : str, optional
        The name of the argument at fault, where there is one.
    index : int or tuple of int, optional
        The first offending item of a batch.
    """

    def __init__(
        self,
        reason: str = "",
        *,
        argument: str | None = None,
        index: int | tuple[int, ...] | None = None,
    ) -> None:
        super().__init__(reason if index is None else f"{reason} (at index {index})")
        self.reason, self.argument, self.index = reason, argument, index


class NotUnique(SymgeoError):
    """Several answers are equally good, as for a logarithm at the cut locus."""


class NotConverged(SymgeoError):
    """A search, an iteration or a quadrature could not settle the answer."""


class LimitExceeded(SymgeoError):
    """The work or memory that the input asks for is past a stated limit."""


def require(
    good: Any,
    batch: tuple[int, ...],
    message: str | Callable[[int], str],
    kind: type[SymgeoError] = SymgeoError,
    argument: str | None = None,
) -> None:
    """Raise an error of the given kind for the first item of a batch that is not good.

    A callable message receives that item's flat index.
    """
    if good.all():
        return
    first = int(good.argmin())
    reason = message if isinstance(message, str) else message(first)
    index: tuple[int, ...] = ()
    for length in reversed(batch):
        first, position = divmod(first, length)
        index = (position, *index)
    raise kind(reason, argument=argument, index=index[0] if len(index) == 1 else index or None)


def whole_number(value: Any, name: str, most: float, least: int = 1) -> int:
    """Return an argument that must be a whole number within limits."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise SymgeoError(
            f"{name} must be a whole number from {least} to {most}, not {value!r}", argument=name
        )
    return int(value)
