"""The ``size`` and ``rng`` arguments of every sampler."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from symgeo._algebra.space import Shape
from symgeo.errors import SymgeoError

MAX_ENTRIES = 1_000_000_000

Size = int | tuple[int, ...] | None
Seed = np.random.Generator | int | None


def generator(rng: Seed) -> np.random.Generator:
    """Return the generator that a caller's ``rng`` means."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise SymgeoError(f"rng must be a numpy Generator or a seed, not {rng!r}") from None


def sampling(size: Any, rng: Seed, entries: int) -> tuple[int, Shape, np.random.Generator]:
    """Return the number of draws of so many real entries, their batch shape, and the generator."""
    batch = () if size is None else tuple(size) if isinstance(size, tuple | list) else (size,)
    if not all(isinstance(length, int | np.integer) and length >= 0 for length in batch):
        raise SymgeoError(f"size must be a whole number or a tuple of them, not {size!r}")
    count = math.prod(map(int, batch))
    if count * entries > MAX_ENTRIES:
        raise SymgeoError(f"size is past the limit of {MAX_ENTRIES} real entries")
    return count, batch, generator(rng)
