"""A posterior on a family of maps, and `Cloud`, its form as weighted points."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symgeo._algebra.precision import Array
from symgeo.regression.family import Family
from symgeo.regression.matrices import Orbits

LEVELS = 0.5 + np.tanh(np.linspace(-10, 10, 1001)) / 2


class Posterior(ABC):
    """The posterior of one problem."""

    centre: Array
    """The map nearest to the posterior mean."""
    covariance: Array
    """The second moment of the coordinates about the centre."""

    @abstractmethod
    def radius(self, level: float) -> float:
        """Return the radius at which the covariance's ellipsoid has this probability."""


@dataclass(frozen=True)
class Normal(Posterior):
    """The posterior among all matrices, with normal errors and a flat prior."""

    centre: Array
    covariance: Array

    def radius(self, level: float) -> float:
        from scipy.special import chdtri

        return chdtri(len(self.covariance), 1 - level) ** 0.5


@dataclass(frozen=True)
class Tabulated(Posterior):
    """A posterior that has been integrated numerically, with its radii at the `LEVELS`."""

    centre: Array
    covariance: Array
    radii: Array

    def radius(self, level: float) -> float:
        return float(np.interp(level, LEVELS, self.radii))


@dataclass(frozen=True)
class Nodes:
    """Points with weights that sum to one."""

    points: Array
    weights: Array

    @property
    def mean(self) -> Array:
        """Their mean in the ambient space."""
        return np.tensordot(self.weights, self.points, 1)

    @staticmethod
    def pooled(parts: Sequence[Nodes]) -> Nodes:
        """Return the even mixture."""
        weights = np.concatenate([part.weights for part in parts]) / len(parts)
        return Nodes(np.concatenate([part.points for part in parts]), weights)


@dataclass(frozen=True)
class Cloud:
    """A rule of integration, and cruder ones that measure its error.

    If ``random``, the others are its independent parts. If not, there is one, of a lower order.
    """

    family: Family
    nodes: Nodes
    others: Sequence[Nodes]
    random: bool

    def error(self, result: Array, others: Array) -> float:
        """Return the error of a result, given what the other rules make of it."""
        count = len(others)
        return float(
            np.hypot.reduce((others - result).ravel()) / max(1, count * (count - 1)) ** 0.5
        )

    @property
    def mean_error(self) -> float:
        """The error of the mean."""
        return self.error(self.nodes.mean, np.array([part.mean for part in self.others]))

    @cached_property
    def centre(self) -> Array:
        """The map nearest to the mean."""
        mean = self.nodes.mean
        return self.family.nearest(mean[None])[0][0] if isinstance(self.family, Orbits) else mean

    def summary(self) -> Tabulated:
        """Return what is kept of the posterior once the points are let go."""
        weights, ways = (
            self.nodes.weights,
            self.family.coordinates(self.centre[None], self.nodes.points),
        )
        covariance = (ways.T * weights) @ ways
        scaled = ways / np.sqrt(covariance.diagonal())
        white = np.linalg.solve((scaled.T * weights) @ scaled, scaled.T)
        lengths = np.sqrt(np.vecdot(scaled, white.T))
        order = lengths.argsort()
        radii = np.interp(LEVELS, weights[order].cumsum() - weights[order] / 2, lengths[order])
        return Tabulated(self.centre, covariance, radii)
