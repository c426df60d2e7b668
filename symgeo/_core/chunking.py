"""Cutting a batch into parts, so that work stays in the cache and memory stays bounded."""

from __future__ import annotations

import math
from collections.abc import Iterator

CACHE_ENTRIES = 50_000
"""The float64 entries of an array of which several fit in a core's cache."""


def chunks(count: int, entries: int = 1, budget: int = CACHE_ENTRIES) -> Iterator[slice]:
    """Split ``count`` items, of so many entries each, evenly into parts of about ``budget``."""
    parts = min(count, math.ceil(count * entries / budget))
    return (slice(count * i // parts, count * (i + 1) // parts) for i in range(parts))
