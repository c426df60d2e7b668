"""Curvature from the second fundamental form, in whatever arithmetic supplies that form.

The same few lines run on noncommutative words, on exact components and on arrays.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

Vector = Any
Scalar = Any
LieGenerator = tuple[Any, Any]
"""An element (a, b) of the Lie algebra. It moves z at the velocity az + zb; b may be None."""


def act(generator: LieGenerator, z: Vector) -> Vector:
    """Return the velocity at which a generator moves z."""
    left, right = generator
    return left @ z if right is None else left @ z + z @ right


class Geometry(ABC):
    """The extrinsic geometry of a submanifold at one point."""

    @abstractmethod
    def inner(self, y: Vector, z: Vector) -> Scalar:
        """Return the ambient inner product."""

    @abstractmethod
    def tangent(self, z: Vector) -> Vector:
        """Return the tangential part of an ambient vector."""

    @abstractmethod
    def second_fundamental_form(self, u: Vector, v: Vector) -> Vector:
        """Return B(u, v)."""

    @abstractmethod
    def shape_operator(self, normal: Vector, u: Vector) -> Vector:
        """Return the tangent vector whose product with v is ⟨B(u, v), normal⟩."""

    @abstractmethod
    def trace(self, quadratic: Callable[[Vector], Any]) -> Any:
        """Sum a quadratic function over an orthonormal tangent basis."""

    @cached_property
    def _tension(self) -> Vector:
        return self.trace(lambda e: self.second_fundamental_form(e, e))

    def tension(self) -> Vector:
        """Return H, the trace of B."""
        return self._tension

    def riemann(self, u: Vector, v: Vector, w: Vector) -> Vector:
        """Return R(u, v)w, by Gauss's equation."""
        form, shape = self.second_fundamental_form, self.shape_operator
        return shape(form(v, w), u) - shape(form(u, w), v)

    def sectional_numerator(self, u: Vector, v: Vector) -> Scalar:
        """Return ⟨R(u, v)v, u⟩."""
        form = self.second_fundamental_form
        return self.inner(form(u, u), form(v, v)) - self.norm2(form(u, v))

    def ricci(self, u: Vector, v: Vector) -> Scalar:
        """Return the trace of ⟨R(·, u)v, ·⟩."""
        form = self.second_fundamental_form
        mixed = self.trace(lambda e: self.inner(form(u, e), form(v, e)))
        return self.inner(form(u, v), self.tension()) - mixed

    def norm2(self, z: Vector) -> Scalar:
        """Return the squared norm."""
        return self.inner(z, z)

    def dim(self) -> Scalar:
        """Return the dimension."""
        return self.trace(self.norm2)

    @cached_property
    def _form_norm2(self) -> Scalar:
        form = self.second_fundamental_form
        return self.trace(lambda e: self.trace(lambda f: self.norm2(form(e, f))))

    def second_fundamental_form_norm2(self) -> Scalar:
        """Return |B|²."""
        return self._form_norm2

    def tension_norm2(self) -> Scalar:
        """Return |H|²."""
        return self.norm2(self.tension())

    def scalar_curvature(self) -> Scalar:
        """Return the trace of the Ricci curvature."""
        return self.tension_norm2() - self.second_fundamental_form_norm2()


class OrbitGeometry(Geometry):
    """The geometry of an orbit, all of which follows from lifting vectors to generators."""

    point: Vector

    @abstractmethod
    def lift(self, z: Vector) -> LieGenerator:
        """Return the shortest generator that moves the point along the tangential part of z."""

    def tangent(self, z: Vector) -> Vector:
        return act(self.lift(z), self.point)

    def second_fundamental_form(self, u: Vector, v: Vector) -> Vector:
        moved = act(self.lift(u), v)
        return moved - self.tangent(moved)

    def shape_operator(self, normal: Vector, u: Vector) -> Vector:
        return -self.tangent(act(self.lift(u), normal))

    def tension_derivative(self, u: Vector) -> Vector:
        """Return the normal derivative of H along u. The group carries H with the point."""
        moved = act(self.lift(u), self.tension())
        return moved - self.tangent(moved)
