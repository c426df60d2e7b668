"""The names of the Formulas that every kind of manifold has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property

from symgeo.formula import Declared, Formula
from symgeo.manifolds.interface import Compact, GroupAction, Submanifold
from symgeo.manifolds.tensor_field import Signature


class IntrinsicFormulas(Declared, ABC):
    """A space with a metric, and so with curvature."""

    @abstractmethod
    def _formula(self, signature: Signature) -> Formula:
        """Return the manifold's Formula for a quantity."""

    @property
    def embedded(self) -> Submanifold | None:
        """The manifold itself if a Euclidean space induces its metric, and otherwise None."""
        return None

    @property
    def compact(self) -> Compact | None:
        """The manifold itself if it has a uniform probability, and otherwise None."""
        return None

    @property
    def group_action(self) -> GroupAction | None:
        """The action of which the manifold is an orbit, or None."""
        return None

    @cached_property
    def riemann(self) -> Formula:
        """R(u, v)w at p, with ⟨R(u, v)v, u⟩ > 0 on a sphere. Call it as (p, u, v, w)."""
        return self._formula(Signature("riemann", "UVW", "tangent"))

    @cached_property
    def sectional_curvature(self) -> Formula:
        """The curvature of the plane that u and v span at p. Call it as (p, u, v)."""
        return self._formula(Signature("sectional_curvature", "UV", planar=True))

    @cached_property
    def ricci(self) -> Formula:
        """Ric(u, v) at p. Call it as (p, u, v)."""
        return self._formula(Signature("ricci", "UV", traced=True))

    @cached_property
    def scalar_curvature(self) -> Formula:
        """The trace of the Ricci curvature. Call it as (p); an orbit needs no point."""
        return self._formula(Signature("scalar_curvature"))


class ExtrinsicFormulas(IntrinsicFormulas):
    """A space that also bends within a Euclidean one."""

    @cached_property
    def second_fundamental_form(self) -> Formula:
        """B(u, v) at p, the normal part of the derivative of v along u. Call it as (p, u, v)."""
        return self._formula(Signature("second_fundamental_form", "UV", "ambient"))

    @cached_property
    def tension(self) -> Formula:
        """H = tr B at p, the tension field of the inclusion. Call it as (p)."""
        return self._formula(Signature("tension", "", "ambient", traced=True))

    @cached_property
    def second_fundamental_form_norm2(self) -> Formula:
        """The squared norm of B. Call it as (p); an orbit needs no point."""
        return self._formula(Signature("second_fundamental_form_norm2"))

    @cached_property
    def tension_norm2(self) -> Formula:
        """The squared norm of H. Call it as (p); an orbit needs no point."""
        return self._formula(Signature("tension_norm2"))
