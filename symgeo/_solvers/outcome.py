"""The ways in which a search can end, and the error that each of them becomes."""

from __future__ import annotations

from collections.abc import Mapping
from enum import IntEnum

from symgeo._core import Array
from symgeo.errors import NotConverged, NotUnique, SymgeoError, require


class Outcome(IntEnum):
    """How a search ended. An array of booleans may stand for TIED and FOUND."""

    TIED = 0
    """Several answers are equally good."""
    FOUND = 1
    UNKNOWN = 2
    """The search did not settle the matter."""
    APART = 3
    """No answer exists, as between points in different components."""
    BOUNDARY = 4
    """The optimum lies on an edge of the domain that was searched."""


ERRORS = {Outcome.TIED: NotUnique, Outcome.UNKNOWN: NotConverged}


def require_found(
    outcome: Array,
    batch: tuple[int, ...],
    reasons: Mapping[Outcome, str],
    argument: str | None = None,
) -> None:
    """Raise, with the reason for its outcome, for the first item of a batch that is not FOUND."""
    found = outcome if outcome.dtype == bool else outcome == Outcome.FOUND
    if not found.all():
        first = Outcome(int(outcome.flat[found.argmin()]))
        require(found, batch, reasons[first], ERRORS.get(first, SymgeoError), argument)
