"""The matrix Fisher posterior on SO(3), by Gauss rules on the sphere of quaternions.

With F = U·diag(s)·Vᵀ, the rotation U·R(q)·Vᵀ has a density proportional to exp(−Σλᵢqᵢ²), where q
is a unit quaternion, the sum is over its imaginary part, and λᵢ = 2(sⱼ + sₖ).
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from symgeo._core import Array, linalg, stored_in
from symgeo._solvers import gauss_legendre
from symgeo.distributions.interface import rotations
from symgeo.regression.bayes.peaks import LogDensity
from symgeo.regression.bayes.posterior import Posterior
from symgeo.special import matrix_fisher_so3_moments


class RuleOrders(NamedTuple):
    """How finely to integrate."""

    orders: tuple[int, int]
    """The nodes on each axis, and on each axis of the rule that checks the result."""
    depths: tuple[float, float]
    """Where the logarithm of the density has fallen by this much, each of them leaves it out."""
    tolerance: float
    """The disagreement of the two, in standard deviations, that shows a prior to be too uneven."""
    cell_orders: tuple[int, int]
    """The nodes on each axis of a cell, for the two rules that adaptive cubature leaves."""


FINE = RuleOrders((44, 37), (36, 32), 1e-7, (12, 9))
MEDIUM = RuleOrders((28, 24), (21, 18), 1e-5, (8, 6))
COARSE = RuleOrders((19, 16), (13, 11), 1e-3, (6, 5))
"""The last two are for a loss that is slow, as it takes one pair of maps at a time."""


def means(matrices: Array) -> Array:
    """Return the mean rotation for each F, from the gradient of the normalising constant."""
    u, s, vh = linalg.signed_svd(matrices)
    return (u * matrix_fisher_so3_moments(s)[..., None, :]) @ vh


@stored_in("symgeo.storage")
class FisherPosterior(Posterior):
    """The density proportional to exp tr(Fᵀγ). Its ``stiffness`` is the λᵢ."""

    def __init__(self, matrix: Array) -> None:
        self.u, s, self.vh = linalg.signed_svd(matrix)
        self.centre, self.stiffness = self.u @ self.vh, 2 * (s[[1, 0, 0]] + s[[2, 2, 1]])

    def _half_widths(self, depth: float) -> Array:
        """Return the half-widths of the box of angles. Masses are in units of their product."""
        return np.arcsin(np.sqrt(depth / np.maximum(self.stiffness, depth)))

    def _rule(self, order: int, depth: float, half: bool = False) -> tuple[Array, Array]:
        """Return quaternions and their masses, in spherical angles from the stiffest axis on."""
        nodes, weights = (x[half * (order // 2) :] for x in gauss_legendre(order))
        c, b, a = np.ix_(*np.outer(self._half_widths(depth), nodes))
        ring = np.cos(a) * np.cos(b)
        parts = ring * np.cos(c), ring * np.sin(c), np.cos(a) * np.sin(b), np.sin(a)
        q = np.reshape(np.broadcast_arrays(*parts), (4, -1))
        masses = np.einsum("i,j,k->ijk", weights, weights, weights) * ring * np.cos(a)
        return q, masses.ravel() * np.exp(-self.stiffness @ q[1:] ** 2)

    @cached_property
    def _spread(self) -> tuple[Array, float]:
        """The variances of the rotation vector along the axes, and the mass of one octant."""
        q, masses = self._rule(FINE.orders[0], FINE.depths[0], half=True)
        sines = np.linalg.norm(q[1:], axis=0)
        vectors = q[1:] * (2 * np.arctan2(sines, q[0]) / sines)
        return vectors**2 @ (masses / masses.sum()), masses.sum()

    @cached_property
    def covariance(self) -> Array:  # type: ignore[override]
        return (self.u * self._spread[0]) @ self.u.T

    def radius(self, level: float) -> float:
        """Integrate along rays from the mode, each of which ends at a half turn."""
        from scipy.optimize import brentq

        variances, whole = self._spread
        nodes, weights = gauss_legendre(32)
        z, rings = nodes[16:], weights[16:]
        turns, plane = (np.arange(16) + 0.5) * np.pi / 32, np.sqrt(1 - z**2)[:, None]
        rays = np.stack([z[:, None] + 0 * turns, plane * np.cos(turns), plane * np.sin(turns)], -1)
        squares = rays.reshape(-1, 3) ** 2 * variances
        speeds, stiffness = np.sqrt(squares.sum(axis=1)), (squares @ self.stiffness)[:, None]
        stretch = np.prod(np.sqrt(variances) / self._half_widths(FINE.depths[0]))
        shares = rings.repeat(16) * np.pi / 32 * stretch / whole

        def excess(radius: float) -> float:
            ends = np.minimum(radius, np.pi / speeds)
            sines = (np.sin(np.outer(ends * speeds, nodes + 1) / 4) / speeds[:, None]) ** 2
            return (shares * ends / 4) @ (sines * np.exp(-stiffness * sines)) @ weights - level

        return brentq(excess, 0, 10, xtol=1e-13) if excess(10) > 0 else 10.0

    def nodes(self, factor: LogDensity, order: int, depth: float) -> tuple[Array, Array]:
        """Return a rule's maps and log masses for exp(factor) times the density, 1 at its mode."""
        q, masses = self._rule(order, depth)
        kept = masses > np.exp(-depth) * masses.max()
        rows = rotations(q.T[kept]).reshape(-1, 9) @ np.kron(self.u.T, self.vh)
        points = rows.reshape(-1, 3, 3)
        # Haar's probability is the area of the half sphere of quaternions, over π².
        scale = np.log(self._half_widths(depth)).sum() - 2 * np.log(np.pi)
        return points, np.log(masses[kept]) + factor(points) + scale
