"""What samplers share that run several independent replicates: resampling, and stated errors."""

from __future__ import annotations

import numpy as np

from symgeo._core import Array

STANDARD_ERRORS = 4
"""Those in a stated error. Student's t passes it once in 190 for 8 replicates, in 860 for 16."""


def resample(weights: Array, rng: np.random.Generator) -> Array:
    """Draw from each row of weights as many particles as it has, and return their flat indices.

    The resampling is systematic: a row's draws are at equal steps of its cumulative weight, from
    one random start. So a particle's number of copies is within one of its expected number.
    """
    rows, count = weights.shape
    sums = weights.cumsum(axis=1)
    # Row i is laid on (i, i + 1). The starts keep clear of the ends, which rounding might cross.
    sums = sums / sums[:, -1:] + np.arange(rows)[:, None]
    marks = np.arange(sums.size) + np.repeat(rng.uniform(1e-6, 1 - 1e-6, rows), count)
    return np.searchsorted(sums.ravel(), marks / count)


def standard_error(deviations: Array) -> Array:
    """Return the standard error of a mean, given the replicates' deviations from it in rows."""
    return np.hypot.reduce(deviations) / (len(deviations) * (len(deviations) - 1)) ** 0.5
