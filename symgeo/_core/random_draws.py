"""The ``size`` and ``rng`` arguments of every sampler."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from symgeo._core.masks import require_unmasked
from symgeo._core.sizes import Shape, require_size
from symgeo.errors import SymgeoError, brief, whole_number

Size = int | tuple[int, ...] | None
Seed = np.random.Generator | int | None


def generator(rng: Seed) -> np.random.Generator:
    """Return the generator that a caller's ``rng`` means."""
    require_unmasked(rng, "rng")
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise SymgeoError(
            f"rng must be a numpy Generator or a seed, not {brief(rng)}", argument="rng"
        ) from None


def sampling(size: Any, rng: Seed, entries: int) -> tuple[int, Shape, np.random.Generator]:
    """Return the number of draws of so many real entries, their batch shape, and the generator."""
    lengths = () if size is None else size if isinstance(size, tuple | list) else (size,)
    batch = tuple(whole_number(length, "size", math.inf, least=0) for length in lengths)
    return require_size(batch, entries, "size", "size"), batch, generator(rng)
