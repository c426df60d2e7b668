"""The interface of geodesics."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from symgeo._algebra.precision import Array
from symgeo._solvers.outcome import Outcome as Outcome

if TYPE_CHECKING:
    from symgeo.manifolds.numeric.model import Model


class Shortest(NamedTuple):
    """Shortest geodesics. The length also holds where the outcome is TIED or APART."""

    velocity: Array
    length: Array
    outcome: Array


class Geodesics(ABC):
    """The geodesics of the induced metric."""

    max_turn = 1e6
    """The limit on κ times the length of a geodesic."""
    cheap = True
    """Whether a logarithm costs the same at any distance."""

    def __init__(self, model: Model) -> None:
        self.model, self.space = model, model.space

    @abstractmethod
    def exp(self, p: Array, v: Array) -> Array:
        """Return the end of the geodesic from p with velocity v."""

    @abstractmethod
    def transport(self, p: Array, v: Array, w: Array) -> Array:
        """Carry w along that geodesic."""

    @abstractmethod
    def connect(self, p: Array, q: Array) -> Shortest:
        """Return the shortest geodesics between points of one component."""

    def shortest(self, p: Array, q: Array) -> Shortest:
        """Return the shortest geodesics between any points."""
        apart = self.model.component(p) != self.model.component(q)
        if not apart.any():
            return self.connect(p, q)
        velocity, length, outcome = self.connect(p, np.where(apart[:, None, None], p, q))
        outcome = np.where(apart, Outcome.APART, outcome)
        return Shortest(velocity, np.where(apart, np.inf, length), outcome)
