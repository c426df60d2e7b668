"""Named tuples of arrays that share their last axis, which lists the items of a batch."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np

from symgeo._core import Array

Record = TypeVar("Record", bound=Any)


def take(record: Record, chosen: Array) -> Record:
    """Return the items that a mask or indices choose."""
    places = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
    return type(record)(*(part.take(places, axis=-1) for part in record))


def joined(records: Iterable[Record]) -> Record:
    """Return the items of several records, in order."""
    first, *rest = records
    return type(first)(*(np.concatenate(z, axis=-1) for z in zip(first, *rest, strict=True)))
