"""Masked arrays. `numpy.asarray` drops a mask, so every reader looks for one first."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from symgeo.errors import SymgeoError

MAX_AXES = 64
"""numpy's limit, which also ends the descent into a list that holds itself."""
_SCALARS = frozenset({int, float, complex, str, np.float64, np.complex128})
_LISTS = frozenset({list, tuple})


def masked_indices(value: object, depth: int = 0) -> NDArray[np.intp] | None:
    """Return the index of each masked entry as a row, or None if no entry is masked.

    Masked arrays are found at any depth of nested sequences, and behind ``__array__``.
    """
    if type(value) in _SCALARS or depth > MAX_AXES:
        return None
    if hasattr(value, "__array__") and hasattr(value, "dtype"):
        array = np.asanyarray(value)
        if type(array) is not np.ndarray and not array.dtype.names and np.ma.is_masked(array):
            return np.argwhere(np.ma.getmaskarray(array))
        if array.dtype != object or not array.ndim:
            return None
        value = array.tolist()
    if not isinstance(value, Sequence) or isinstance(value, str | range) or _is_plain(value):
        return None
    found = [
        np.insert(indices, 0, i, axis=1)
        for i, item in enumerate(value)
        if (indices := masked_indices(item, depth + 1)) is not None
    ]
    # In a ragged list the indices differ in length. It is refused later, as no array.
    return np.concatenate([x for x in found if x.shape[1] == found[0].shape[1]]) if found else None


def _is_plain(items: Sequence[object]) -> bool:
    """Say whether nested lists hold only plain numbers or arrays, with no Python call for each."""
    for _ in range(MAX_AXES):
        kinds = set(map(type, items))
        if kinds == {np.ndarray}:
            return not any(dtype.hasobject for dtype in set(map(attrgetter("dtype"), items)))
        if not kinds or not kinds <= _LISTS:
            return kinds <= _SCALARS
        items = list(chain.from_iterable(items))  # type: ignore[arg-type]
    return True


def require_unmasked(value: object, name: str) -> None:
    """Raise if a caller's argument has a masked entry. A mask that hides nothing is harmless."""
    if (indices := masked_indices(value)) is not None:
        first = tuple(indices[0].tolist())
        raise SymgeoError(
            f"{name} has masked entries, whose values cannot be used: fill them in, or drop their "
            "items from every argument, as numpy.ma.compress_rows does for the rows of a table",
            argument=name,
            index=first[0] if len(first) == 1 else first or None,
        )
