"""The names of the Formulas that every kind of manifold has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property

from symgeo.formula import Formula
from symgeo.manifolds.declared import Declared


class Curved(Declared, ABC):
    """A space with a metric, and so with curvature."""

    @abstractmethod
    def _formula(self, name: str, vectors: str, scalar: bool) -> Formula:
        """Return the Formula that takes a point and the tangent vectors named in ``vectors``."""

    @cached_property
    def riemann(self) -> Formula:
        """R(u, v)w at p, with ⟨R(u, v)v, u⟩ > 0 on a sphere. Call it as (p, u, v, w)."""
        return self._formula("riemann", "UVW", scalar=False)

    @cached_property
    def sectional_curvature(self) -> Formula:
        """The curvature of the plane that u and v span at p. Call it as (p, u, v)."""
        return self._formula("sectional_curvature", "UV", scalar=True)

    @cached_property
    def ricci(self) -> Formula:
        """Ric(u, v) at p. Call it as (p, u, v)."""
        return self._formula("ricci", "UV", scalar=True)

    @cached_property
    def scalar_curvature(self) -> Formula:
        """The trace of the Ricci curvature. Call it as (p); an orbit needs no point."""
        return self._formula("scalar_curvature", "", scalar=True)


class Submanifold(Curved):
    """A space that also bends within a Euclidean one."""

    @cached_property
    def second_fundamental_form(self) -> Formula:
        """B(u, v) at p, the normal part of the derivative of v along u. Call it as (p, u, v)."""
        return self._formula("second_fundamental_form", "UV", scalar=False)

    @cached_property
    def tension(self) -> Formula:
        """H = tr B at p, the tension field of the inclusion. Call it as (p)."""
        return self._formula("tension", "", scalar=False)

    @cached_property
    def second_fundamental_form_norm2(self) -> Formula:
        """The squared norm of B. Call it as (p); an orbit needs no point."""
        return self._formula("second_fundamental_form_norm2", "", scalar=True)

    @cached_property
    def tension_norm2(self) -> Formula:
        """The squared norm of H. Call it as (p); an orbit needs no point."""
        return self._formula("tension_norm2", "", scalar=True)
