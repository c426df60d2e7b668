"""Lattices in ℝᵈ: the one that given vectors generate, and the lattice points nearest to others."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import flint
import numpy as np

from symgeo._core import Array

GRAIN = 2.0**-40
"""The rounding of a basis, relative to its shortest vector, on which reduction works."""


class Generated(NamedTuple):
    """The lattice of the whole combinations of some vectors, if those form one."""

    basis: Array
    mix: Array
    """The whole numbers with which ``basis = mix @ vectors``."""
    relations: Array
    """A basis of the whole rows m with ``m @ vectors = 0``."""
    irrational: float | None = None
    """A coordinate that is no fraction. If there is one, there is no lattice and no basis."""


def generated(vectors: Array, leading: Array, denominator: int, tolerance: float) -> Generated:
    """Return the lattice that rows generate. They must be rational in the d rows ``leading``."""
    ratios = (vectors @ np.linalg.inv(leading)).ravel()
    fractions = [Fraction(ratio).limit_denominator(denominator) for ratio in ratios]
    for ratio, fraction in zip(ratios, fractions, strict=True):
        if abs(ratio - fraction) > tolerance:
            return Generated(vectors[:0], vectors[:0], vectors[:0], ratio)
    common = math.lcm(*(fraction.denominator for fraction in fractions))
    whole = flint.fmpz_mat(*vectors.shape, [int(common * fraction) for fraction in fractions])
    rows, mix = (np.array(x.tolist(), dtype=float) for x in whole.lll(transform=True))
    used = rows.any(axis=1)
    return Generated(rows[used] @ leading / common, mix[used], mix[~used])


def reduced(basis: Array) -> Array:
    """Return a basis of the same lattice whose rows are short and nearly orthogonal (LLL)."""
    grain = GRAIN * np.linalg.norm(basis, axis=1).min()
    whole = flint.fmpz_mat(*basis.shape, [int(entry) for entry in np.rint(basis / grain).flat])
    return np.array(whole.lll(transform=True)[1].tolist(), dtype=float) @ basis


def shortest_offsets(lower: Array, x: Array) -> Array:
    """Subtract from each column of x its nearest lattice point. The basis is lower triangular.

    Babai's rounding gives a near point. Where that may not be the nearest, all lattice points
    within its distance are listed, one coordinate at a time (Fincke and Pohst).
    """
    offsets, axes = x.copy(), range(len(lower) - 1, -1, -1)
    for i in axes:
        offsets[: i + 1] -= lower[i, : i + 1, None] * np.rint(offsets[i] / lower[i, i])
    bound = np.einsum("in,in->n", offsets, offsets)
    # No lattice vector is shorter than the least diagonal entry.
    item = np.flatnonzero(4 * bound > lower.diagonal().min() ** 2)
    rest, left = offsets[:, item], bound[item]
    for i in axes:
        room = np.sqrt(np.maximum(left, 0))
        first = np.ceil((rest[i] - room) / lower[i, i])
        counts = (np.floor((rest[i] + room) / lower[i, i]) - first + 1).astype(int)
        parent = np.arange(len(item)).repeat(counts)
        steps = np.arange(len(parent)) + (first - counts.cumsum() + counts)[parent]
        rest, item = rest[:, parent] - lower[i, :, None] * steps, item[parent]
        left = left[parent] - rest[i] ** 2
    gains = np.zeros(len(bound))
    np.maximum.at(gains, item, left)
    nearest = left == gains[item]
    offsets[:, item[nearest]] = rest[:, nearest]
    return offsets
