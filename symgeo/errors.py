"""The exceptions that symgeo raises, and the checks and callback that every part shares."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

SHOWN_LENGTH = 100
"""The most characters of a caller's value that a message repeats."""

Progress = Callable[[int, int], None]
"""A function that a long computation calls with the work done and the total."""


class SymgeoError(ValueError):
    """The input is bad, or the answer is not unique or cannot be established.

    Parameters
    ----------
    reason : str
        The cause, in words. The message adds the index to it.
    argument : str, optional
        The name of the argument at fault, where there is one.
    index : int or tuple of int, optional
        The first offending item of a batch.

    Examples
    --------
    >>> try:
    ...     sg.Sphere(2).log([1, 0], [[0, 1], [0, 2]])
    ... except sg.SymgeoError as error:
    ...     print(error.argument, error.index)
    q 1
    """

    def __init__(
        self,
        reason: str = "",
        *,
        argument: str | None = None,
        index: int | tuple[int, ...] | None = None,
    ) -> None:
        super().__init__(reason if index is None else f"{reason} (at index {index})")
        # A reader may be given a part, such as "frame[..., 0]", or a phrase, such as "a parameter".
        name = (argument or "").partition("[")[0]
        self.reason, self.index = reason, index
        self.argument = name if name and " " not in name else None


class NotUnique(SymgeoError):
    """Several answers are equally good, as for a logarithm at the cut locus.

    Attributes
    ----------
    reason, argument, index
        As for any `SymgeoError`.
    """


class NotConverged(SymgeoError):
    """A search, an iteration or a quadrature could not settle the answer.

    Attributes
    ----------
    reason, argument, index
        As for any `SymgeoError`.
    """


class LimitExceeded(SymgeoError):
    """The work or memory that the input asks for is past a stated limit.

    Attributes
    ----------
    reason, argument, index
        As for any `SymgeoError`.
    """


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


def brief(value: object) -> str:
    """Return a caller's value as a message shows it: in a line, however large it is."""
    try:
        text = repr(value)
    except ValueError:  # Python refuses to print a whole number of more than 4300 digits.
        return "a value with thousands of digits"
    return text if len(text) <= SHOWN_LENGTH else f"{text[: SHOWN_LENGTH - 1]}…"


def whole_number(value: Any, name: str, most: float, least: int = 1) -> int:
    """Return an argument that must be a whole number within limits, as an int.

    Any type of number will do if its value is whole, such as 1e3. A truth value or text will not.
    """
    if type(value) is int and least <= value <= most:
        return value
    try:
        number = value.item() if getattr(value, "shape", None) == () else value
        # The limits come before int(), which would write out 1e999999999.
        inside = least <= number <= min(most, sys.float_info.max)
        # A masked number equals nothing, not even the value that it hides.
        if inside and value == number and not isinstance(number, bool):
            whole = int(number)
            if whole <= number <= whole:
                return whole
    except (TypeError, ValueError, ArithmeticError):
        pass
    limits = f"from {least} up" if most == math.inf else f"from {least} to {most}"
    raise SymgeoError(f"{name} must be a whole number {limits}, not {brief(value)}", argument=name)


def within_memory(function: Callable[P, T]) -> Callable[P, T]:
    """Make a public function raise `LimitExceeded` when the machine's memory does not suffice."""

    @wraps(function)
    def guarded(*arguments: P.args, **options: P.kwargs) -> T:
        try:
            return function(*arguments, **options)
        except MemoryError as error:
            detail = f" ({error})" if str(error) else ""
        # Raised out here, the error holds on to none of the failed call's arrays.
        raise LimitExceeded(
            f"{function.__qualname__} needs more memory than there is{detail}; "
            "give it less at a time"
        )

    return guarded


def require_numbers(owner: object, symbols: Iterable[object], argument: str | None = None) -> None:
    """Raise if any symbols are left in something that is to be evaluated."""
    if names := ", ".join(sorted(map(str, symbols))):
        subject = argument or repr(owner)
        raise SymgeoError(f"{subject} needs a number for {names} to do this", argument=argument)
