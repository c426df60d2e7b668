"""`BoxChart`: what the Formulas of a manifold need from its chart."""

from __future__ import annotations

from abc import ABC, abstractmethod

import sympy

from symgeo._core import Array, Numbers, Space
from symgeo.manifolds.charts.box import Limits
from symgeo.manifolds.charts.symbolic.tensors import Intrinsic
from symgeo.manifolds.tensor_field import Signature


class BoxChart(ABC):
    """Coordinates on a box. ``space`` holds the points and vectors that callers give."""

    def __init__(self, limits: Limits, space: Space) -> None:
        self.limits, self.space = limits, space
        self.symbols = tuple(u for u, _, _ in limits)

    @property
    @abstractmethod
    def tensors(self) -> Intrinsic:
        """The exact geometry."""

    @abstractmethod
    def determinant(self) -> sympy.Expr:
        """Return an expression, best factored, that vanishes where the metric is singular."""

    @abstractmethod
    def components(self, signature: Signature) -> Array:
        """Return the components of a quantity, with the indices of its arguments first."""

    @abstractmethod
    def covectors(self) -> Array:
        """Return the rows that take a caller's tangent vector to its components."""

    @abstractmethod
    def locate(self, p: Numbers, dps: int | None = None) -> Array:
        """Return the coordinates of a caller's points, along the last axis."""
