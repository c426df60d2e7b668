"""The options that many functions share: a choice among names, a level, and ``progress``."""

from __future__ import annotations

import numbers
from collections.abc import Collection
from typing import TypeVar, cast

from symgeo.errors import Progress, SymgeoError, brief

Name = TypeVar("Name", bound=str)


def one_of(value: object, name: str, choices: Collection[Name]) -> Name:
    """Return an argument that must be one of some names."""
    if not isinstance(value, str) or value not in choices:
        reason = f"{name} must be one of {', '.join(choices)}, not {brief(value)}"
        raise SymgeoError(reason, argument=name)
    return cast(Name, value)


def read_level(level: object) -> float:
    """Return the probability of a confidence region or a credible one."""
    if not isinstance(level, numbers.Real) or not 1e-6 <= cast(float, level) <= 1 - 1e-9:
        reason = f"level must be a probability from 1e-6 to 1 − 1e-9, not {brief(level)}"
        raise SymgeoError(reason, argument="level")
    return float(level)


def read_progress(progress: Progress | None) -> Progress:
    """Return the function to call with the work done and the total. For None it does nothing."""
    if progress is not None and not callable(progress):
        reason = f"progress must be a function of (done, total), not {brief(progress)}"
        raise SymgeoError(reason, argument="progress")
    return progress or (lambda done, total: None)
