"""The ``weights`` argument of every mean and fit."""

from __future__ import annotations

from typing import Any

import numpy as np

from symgeo._core import precision
from symgeo._core.precision import Array, Context
from symgeo._core.sizes import Shape
from symgeo.errors import SymgeoError, require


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
