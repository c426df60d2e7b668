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
        """The Riemann curvature tensor R(u, v)w at p. Call it as (p, u, v, w).

        Its sign makes ⟨R(u, v)v, u⟩ positive on a sphere.

        Examples
        --------
        >>> sg.Sphere(3).riemann([0, 0, 1], [1, 0, 0], [0, 1, 0], [0, 1, 0]) + 0
        array([1., 0., 0.])
        """
        return self._formula(Signature("riemann", "UVW", "tangent"))

    @cached_property
    def sectional_curvature(self) -> Formula:
        """The curvature of the plane that u and v span at p. Call it as (p, u, v).

        It is ⟨R(u, v)v, u⟩/(⟨u, u⟩⟨v, v⟩ − ⟨u, v⟩²).

        Examples
        --------
        >>> sg.Sphere(3, radius=2).sectional_curvature([0, 0, 2], [1, 0, 0], [1, 1, 0])
        0.25
        """
        return self._formula(Signature("sectional_curvature", "UV", planar=True))

    @cached_property
    def ricci(self) -> Formula:
        """The Ricci curvature Σᵢ⟨R(eᵢ, u)v, eᵢ⟩ at p, for orthonormal eᵢ. Call it as (p, u, v).

        Examples
        --------
        >>> sg.Sphere(4).ricci([0, 0, 0, 1], [1, 0, 0, 0], [1, 0, 0, 0])
        2.0
        """
        return self._formula(Signature("ricci", "UV", traced=True))

    @cached_property
    def scalar_curvature(self) -> Formula:
        """The trace of the Ricci curvature. Call it as (p); an orbit needs no point.

        Examples
        --------
        >>> sg.Sphere(sympy.Symbol("n")).scalar_curvature
        (n - 2)·(n - 1)
        """
        return self._formula(Signature("scalar_curvature"))


class ExtrinsicFormulas(IntrinsicFormulas):
    """A space that also bends within a Euclidean one."""

    @cached_property
    def second_fundamental_form(self) -> Formula:
        """B(u, v) at p, the normal part of the derivative of v along u. Call it as (p, u, v).

        B(u, u) is the acceleration of the geodesic with velocity u.

        Examples
        --------
        >>> sg.Sphere(2).second_fundamental_form([0, 1], [2, 0], [2, 0]) + 0
        array([ 0., -4.])
        """
        return self._formula(Signature("second_fundamental_form", "UV", "ambient"))

    @cached_property
    def tension(self) -> Formula:
        """The trace H of the second fundamental form at p. Call it as (p).

        It is the tension field of the inclusion: the dimension times the mean curvature vector.

        Examples
        --------
        >>> sg.Sphere(3).tension
        -2·X
        """
        return self._formula(Signature("tension", "", "ambient", traced=True))

    @cached_property
    def second_fundamental_form_norm2(self) -> Formula:
        """The squared norm of the second fundamental form, Σᵢⱼ‖B(eᵢ, eⱼ)‖² for orthonormal eᵢ.

        Call it as (p); an orbit needs no point.
        """
        return self._formula(Signature("second_fundamental_form_norm2"))

    @cached_property
    def tension_norm2(self) -> Formula:
        """The squared norm of the `tension`. Call it as (p); an orbit needs no point."""
        return self._formula(Signature("tension_norm2"))
