"""Means over a sphere by way of the levels of one quadratic form: one dimension in place of many.

In the eigenbasis the form is q = Σ aᵢ·uᵢ². A function of q, its squared gradient and its Laplacian
are all linear in the uᵢ² on each level q = t. So is the risk of the identity map under a prior that
depends on q alone. Its mean over the level is then its value at one point: that at which each uᵢ²
equals its own mean over the level.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import sympy

from symgeo._core import Array, chunks
from symgeo._solvers import Cells, bisect
from symgeo.formula import Interval
from symgeo.manifolds.algorithms.integration.cubes import Cover, CubeAxis, Substitution
from symgeo.manifolds.algorithms.integration.forms import Form
from symgeo.manifolds.algorithms.integration.polar import UnitSphere, eigenspaces
from symgeo.manifolds.model import ArrayGeometry

SMOOTH_ORDER = 12
"""Inside its range, the density counts as smooth where it has about this many derivatives."""
GRADING = 6.0
"""Toward a singularity of the density, each cell is this many times shorter than the last."""
STEP = 0.125
"""The trapezoid rule's step. The integrand is tame in a strip of half-width π/4: exp(−π²/2h)."""


class LevelCover(Cover):
    """The level of a quadratic form, measured from the eigenvalue that owns the cell.

    Near an eigenvalue of multiplicity m, on a sphere in ℝᵖ, the probability of a short interval
    has a singular part of order (p − m)/2.
    """

    def __init__(self, sphere: UnitSphere, matrix: Array) -> None:
        super().__init__([CubeAxis()])
        self.sphere, (self.values, spaces) = sphere, eigenspaces(matrix)
        self.vectors = np.array([space[0] for space in spaces])
        self.halves = np.array([len(space) / 2 for space in spaces])
        self.orders = sphere.size / 2 - self.halves
        last = len(spaces) - 1
        knots = [i for i, order in enumerate(self.orders) if order < SMOOTH_ORDER or i in (0, last)]
        parts = []
        for pair in pairwise(knots):
            for own, other in (pair, pair[::-1]):
                depth = 36 / self.orders[own] / np.log(GRADING) if self.orders[own] < 6 else 0
                shares = np.r_[0, GRADING ** -np.arange(int(depth), -1, -1)]
                ends = np.sort(shares * (self.values[other] - self.values[own]) / 2)[None]
                parts.append(Cells(ends[:, :-1], ends[:, 1:], np.full(len(shares) - 1, own)))
        self.root, self.frequencies = Cells.join(parts), np.zeros(1)

    def substitution(self, forms: Mapping[sympy.Symbol, Form]) -> Substitution:
        return dict.fromkeys(forms, self.variables[0])

    def ranges(self, cells: Cells) -> tuple[Array, Array]:
        return self.values[cells.owner] + cells.low, self.values[cells.owner] + cells.high

    def at_pole(self, cells: Cells) -> Array:
        return np.zeros(cells.size, dtype=bool)

    def _density(self, t: Array, owner: Array) -> tuple[Array, Array]:
        return level_density(self.values - self.values[owner, None] - t[0, :, None], self.halves)

    def at(self, t: Array, owner: Array) -> tuple[ArrayGeometry, Array]:
        log_density, squares = self._density(t, owner)
        return self.sphere.at(np.sqrt(squares) @ self.vectors), log_density

    def enclose(self, cells: Cells) -> tuple[Interval, Array]:
        # The density changes no faster than a power p/2 of the distance to an end of its range.
        below, above = self.values[[0, -1], None] - self.values[cells.owner]
        distance = np.minimum(cells.centre - below, above - cells.centre)
        degree = self.sphere.size / 2 * cells.width / distance
        central = self._density(cells.centre, cells.owner)[0]
        return Interval(central - degree[0], central + degree[0]), degree


def level_density(gaps: Array, halves: Array) -> tuple[Array, Array]:
    """Return the log density of q = Σ aᵢ·rᵢ at levels t, and the mean of each rᵢ on each level.

    The rᵢ are Dirichlet with the parameters bᵢ in ``halves``, and a row of ``gaps`` holds the
    dᵢ = aᵢ − t. By Laplace inversion the density is (Σb − 1)/(2πi)·∫ ∏(1 − s·dᵢ)^(−bᵢ) ds, along
    a vertical line. The mean of rᵢ has one more factor bᵢ/(1 − s·dᵢ). The line goes through the
    saddle point, so that tails keep their relative accuracy. Any line near it does as well.
    """

    def falling(s: Array) -> Array:
        return (gaps / (1 - s * gaps)) @ halves[:, None] <= 0

    saddle = bisect(falling, 1 / gaps[:, :1], 1 / gaps[:, -1:], 24)
    bases = 1 - saddle * gaps
    # With s = saddle + i·sinh(v)/width, every singularity has Im v = ±π/2.
    width = np.sqrt(2 * (gaps / bases) ** 2 @ halves)
    rates, sums = gaps / bases / width[:, None], np.empty((len(gaps), 1 + len(halves)))
    for part in chunks(len(gaps), 400 * len(halves), 500_000):
        trial = np.arange(2.0, 200, 2)
        sizes = np.log1p((np.sinh(trial)[:, None] * rates[part, None]) ** 2) @ halves / 2
        v = np.arange(0, trial[np.argmax((sizes - trial > 38).all(axis=0))], STEP)
        y = np.sinh(v)[:, None] * rates[part, None]
        squares = 1 + y**2
        modulus = np.exp(np.log(squares) @ -halves / 2) * np.cosh(v) * np.where(v, 2, 1)
        phase = np.arctan(y) @ halves
        real, imaginary = modulus * np.cos(phase), modulus * np.sin(phase)
        sums[part, 0] = real.sum(axis=1)
        sums[part, 1:] = ((real[..., None] - imaginary[..., None] * y) / squares).sum(axis=1)
    density = (halves.sum() - 1) * STEP / (2 * np.pi) * sums[:, 0] / width
    shares = np.maximum(sums[:, 1:], 0) * halves / bases
    return np.log(density) - np.log(bases) @ halves, shares / shares.sum(axis=1, keepdims=True)
