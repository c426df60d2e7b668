"""The size of a result, which is checked before anything is allocated."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from symgeo.errors import LimitExceeded, SymgeoError, brief

Shape = tuple[int, ...]

MAX_ENTRIES = 1_000_000_000
"""The most numbers in one array that a call makes from smaller ones: 8 GB of float64."""
MAX_BATCH_AXES = 24
"""Some of numpy's functions stop at 32 axes, and the items of a batch have axes too."""


def require_size(shape: Shape, entries: int, what: str, argument: str | None = None) -> int:
    """Return the number of items in a batch, or raise if their ``entries`` are too many in all."""
    if len(shape) > MAX_BATCH_AXES:
        reason = f"{what} has {len(shape)} batch axes, past the limit of {MAX_BATCH_AXES}"
        raise LimitExceeded(reason, argument=argument)
    # numpy refuses a shape whose product overflows, even if one of its lengths is zero.
    if math.prod(filter(None, shape)) * entries > MAX_ENTRIES:
        raise LimitExceeded(
            f"{what} is past the limit of {MAX_ENTRIES} real entries: the batch has the shape "
            f"{brief(shape)}, with {entries} for each item; take it in parts",
            argument=argument,
        )
    return math.prod(shape)


def broadcast_batches(batches: Mapping[str, Shape] | Sequence[Shape], entries: int = 1) -> Shape:
    """Return the shape to which batch axes broadcast. They may be given by their arguments' names.

    Raise if they do not, or if the result, with ``entries`` numbers for each item, is too large.
    """
    shapes = set(batches.values() if isinstance(batches, Mapping) else batches)
    if len(shapes) < 2:
        return next(iter(shapes), ())
    try:
        common = np.broadcast_shapes(*shapes)
    except (ValueError, RuntimeError):
        raise SymgeoError(f"the batch shapes {batches} do not broadcast together") from None
    require_size(common, entries, "the broadcast of the arguments")
    return common
