"""Precision, linear algebra over ℝ, ℂ and ℍ, checks of input, and chunks.

A batch is an array of shape (items, rows, columns). A quaternion is held as a complex 2×2
block, so products, adjoints and spectral functions need no third case. In mpmath the array
has dtype object, and its entries carry their own private context.
"""

from symgeo._core import linalg, points, precision
from symgeo._core.callbacks import Rowwise
from symgeo._core.chunking import chunks
from symgeo._core.flint_context import PRECISION_LOCK, extra_digits, flint_precision
from symgeo._core.linalg import adjoint, compose, reals, times
from symgeo._core.masks import require_unmasked
from symgeo._core.naming import stored_in
from symgeo._core.options import one_of, read_level, read_progress
from symgeo._core.points import length
from symgeo._core.precision import (
    EPSILON,
    MAX_EXPONENT,
    ROUNDING,
    Array,
    Context,
    Numbers,
    Real,
    fraction,
    ratio,
    sqrt,
    to_float64,
)
from symgeo._core.random_draws import Seed, Size, generator, sampling
from symgeo._core.sizes import MAX_ENTRIES, Shape, broadcast_batches, require_size
from symgeo._core.space import UNITS, Field, Space, Symmetry, broadcast
from symgeo._core.time_limit import Overdue, Stopwatch, deadline
from symgeo._core.weights import read_weights, shares

__all__ = [
    "EPSILON",
    "MAX_ENTRIES",
    "MAX_EXPONENT",
    "PRECISION_LOCK",
    "ROUNDING",
    "UNITS",
    "Array",
    "Context",
    "Field",
    "Numbers",
    "Overdue",
    "Real",
    "Rowwise",
    "Seed",
    "Shape",
    "Size",
    "Space",
    "Stopwatch",
    "Symmetry",
    "adjoint",
    "broadcast",
    "broadcast_batches",
    "chunks",
    "compose",
    "deadline",
    "extra_digits",
    "flint_precision",
    "fraction",
    "generator",
    "length",
    "linalg",
    "one_of",
    "points",
    "precision",
    "ratio",
    "read_level",
    "read_progress",
    "read_weights",
    "reals",
    "require_unmasked",
    "require_size",
    "sampling",
    "shares",
    "sqrt",
    "stored_in",
    "times",
    "to_float64",
]
