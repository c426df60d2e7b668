"""The options that many functions share, such as ``rng``, ``weights`` and ``progress``."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection
from typing import Any, TypeVar, cast

import numpy as np

from symgeo._core import precision
from symgeo._core.masks import require_unmasked
from symgeo._core.precision import Array, Context
from symgeo._core.sizes import Shape, require_size
from symgeo.errors import Progress, SymgeoError, brief, require, whole_number

Size = int | tuple[int, ...] | None
Seed = np.random.Generator | int | None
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


def read_weights(value: Any, name: str, ctx: Context = None, batch: Shape | None = None) -> Array:
    """Return real, finite numbers that are not negative, stretched to any ``batch``."""
    weights = precision.read(value, name, ctx)
    try:
        weights = weights if batch is None else np.broadcast_to(weights, batch)
    except ValueError:
        raise SymgeoError(
            f"{name} of shape {weights.shape} do not fit {batch} points", argument=name
        ) from None
    usable = precision.finite(weights) & (precision.imag(weights) == 0)
    require(usable, weights.shape, f"{name} must be real and finite", argument=name)
    require(weights >= 0, weights.shape, f"{name} must not be negative", argument=name)
    return weights


def shares(weights: Array, name: str = "weights") -> Array:
    """Return weights that sum to one along the last axis."""
    largest = weights.max(axis=-1, keepdims=True)
    require(largest > 0, weights.shape[:-1], f"{name} must not all be zero", argument=name)
    weights = weights / largest
    return weights / weights.sum(axis=-1, keepdims=True)
