"""What a manifold offers to the packages above it, split by capability.

Code asks a manifold for the capability that it needs, and gets None if the manifold lacks it:

==================  =============  =================================================
Attribute           Protocol       Held by
==================  =============  =================================================
``M.embedded``      `Submanifold`  those whose metric is induced by a Euclidean space
``M.compact``       `Compact`      orbits, and embeddings of a finite box
``M.group_action``  `GroupAction`  orbits
``M.chart``         `Chart`        those that are given on a box of coordinates
==================  =============  =================================================

The methods that users call are documented on `Manifold`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeGuard

import sympy

from symgeo._core import Array, Context, Numbers, Real, Seed, Size
from symgeo.formula import Condition, Formula, Functions
from symgeo.manifolds.backend import Backend
from symgeo.manifolds.curvature import OrbitGeometry
from symgeo.manifolds.model import ArrayGeometry, Frame, Geodesics, Model

if TYPE_CHECKING:  # An orbit need not wait for the numerics of charts to load.
    from symgeo.manifolds.charts.box import Limits
    from symgeo.manifolds.charts.numeric.sampled_chart import SampledChart
    from symgeo.manifolds.charts.symbolic.tensors import Extrinsic, Intrinsic
    from symgeo.manifolds.orbits.angles import Turn
    from symgeo.manifolds.orbits.symbolic.blocks import BlockGeometry, Blocks
    from symgeo.manifolds.orbits.symbolic.components import ComponentGeometry, PolynomialGeometry

__all__ = [
    "ArrayGeometry",
    "Backend",
    "Calculus",
    "Chart",
    "Compact",
    "Curved",
    "EmbeddedChart",
    "Frame",
    "Geodesics",
    "GroupAction",
    "Model",
    "Riemannian",
    "Submanifold",
    "as_embedded",
    "is_manifold",
]


class Curved(Protocol):
    """Any manifold: its parameters, its intrinsic curvature, and its further capabilities."""

    @property
    def dim(self) -> Any: ...
    @property
    def variables(self) -> Any: ...
    @property
    def arguments(self) -> tuple[Any, ...]: ...
    @property
    def free_symbols(self) -> set[sympy.Symbol]: ...
    @property
    def conditions(self) -> tuple[Condition, ...]: ...
    def subs(self, **values: Any) -> Self: ...
    def xreplace(self, values: Mapping[sympy.Symbol, Any]) -> Self: ...
    def __hash__(self) -> int: ...

    @property
    def riemann(self) -> Formula: ...
    @property
    def sectional_curvature(self) -> Formula: ...
    @property
    def ricci(self) -> Formula: ...
    @property
    def scalar_curvature(self) -> Formula: ...

    @property
    def embedded(self) -> Submanifold | None: ...
    @property
    def compact(self) -> Compact | None: ...
    @property
    def group_action(self) -> GroupAction | None: ...
    @property
    def chart(self) -> Chart | None: ...


class Riemannian(Curved, Protocol):
    """A manifold with geodesics. Its `Backend` computes on batches that are already checked."""

    @property
    def backend(self) -> Backend: ...
    @property
    def shape(self) -> tuple[Any, ...]: ...
    @property
    def base_point(self) -> Array: ...
    def inner(self, p: Numbers, u: Numbers, v: Numbers, *, dps: int | None = ...) -> Real: ...
    def exp(self, p: Numbers, v: Numbers, *, dps: int | None = ...) -> Array: ...
    def log(self, p: Numbers, q: Numbers, *, dps: int | None = ...) -> Array: ...
    def dist(self, p: Numbers, q: Numbers, *, dps: int | None = ...) -> Real: ...
    def transport(self, p: Numbers, v: Numbers, w: Numbers, *, dps: int | None = ...) -> Array: ...


class Submanifold(Riemannian, Protocol):
    """A manifold within a Euclidean space, with the metric that the space induces."""

    @property
    def chart(self) -> EmbeddedChart | None: ...
    @property
    def second_fundamental_form(self) -> Formula: ...
    @property
    def tension(self) -> Formula: ...
    def project(self, x: Numbers, *, dps: int | None = ...) -> Array: ...
    def tangent_project(self, p: Numbers, z: Numbers, *, dps: int | None = ...) -> Array: ...
    def random_noise(self, size: Size = ..., *, rng: Seed = ...) -> Array: ...


class Compact(Riemannian, Protocol):
    """A manifold of finite volume, which has a uniform probability. It may have a boundary."""

    def random_point(self, size: Size = ..., *, rng: Seed = ...) -> Array: ...
    def boundary(self) -> str | None: ...


class GroupAction(Protocol):
    """The compact group of linear isometries of which a manifold is an orbit.

    The sizes may be symbols for the members down to `derive`. The rest need numbers.
    """

    blocks: Blocks | None
    """The base point as scalar blocks, if the group is a whole unitary group."""
    special: bool
    """Whether the determinant of the group's elements is held at one, over ℂ."""
    is_group: bool
    """Whether the orbit is the group itself: that of the identity matrix."""

    @property
    def geometry(self) -> BlockGeometry | ComponentGeometry:
        """The exact geometry at the base point."""

    def derive(self, scalar: Callable[[OrbitGeometry], Any]) -> sympy.Expr:
        """Return an invariant of the geometry in closed form."""

    @property
    def polynomial_geometry(self) -> PolynomialGeometry:
        """The exact geometry in FLINT's polynomials, for an orbit that `is_rational`."""

    @property
    def inexact(self) -> bool:
        """Whether the generators or the point were given as rounded floats."""

    @property
    def is_rational(self) -> bool:
        """Whether the orbit is small, and all of its numbers are fractions."""

    @property
    def point(self) -> Array:
        """The exact base point, with quaternions as complex blocks."""

    @property
    def real_point(self) -> list[sympy.Expr]:
        """The real coordinates of the base point."""

    @property
    def squared_radius(self) -> sympy.Expr | None:
        """The squared radius of an orbit that is a whole sphere, and None for any other."""

    @property
    def killing_fields(self) -> list[tuple[sympy.Expr, list[sympy.Expr]]]:
        """For an orthogonal basis of generators, each one's squared norm and its velocity."""

    def real_matrix(self, generator: Array, right: bool) -> Array:
        """Return the matrix by which a numerical generator moves a point's real coordinates."""

    def real_matrices(self) -> Array:
        """Return the matrices on real coordinates of generators that span the Lie algebra."""

    def turns(self, ctx: Context = None) -> list[Turn] | None:
        """Return one-parameter subgroups whose product is uniform on the orbit, or None."""

    def sweep(self, turns: list[Turn], angles: Array) -> Array:
        """Return the points that angles give, from one row of angles for each turn."""

    def exponential_chart(self, angles: Sequence[sympy.Symbol]) -> list[sympy.Expr]:
        """Return the real coordinates of exp(q₁ξ₁)⋯exp(q_dξ_d)·x, for d generators that move x."""


class Chart(Protocol):
    """A box of coordinates that covers a manifold."""

    limits: Limits
    """Each coordinate with the ends of its range."""
    symbols: tuple[sympy.Symbol, ...]

    @property
    def tensors(self) -> Intrinsic:
        """The exact geometry in these coordinates."""

    def locate(self, p: Numbers, dps: int | None = None) -> Array:
        """Return the coordinates of a caller's points, along the last axis."""


class EmbeddedChart(Chart, Protocol):
    """A chart with a map into a Euclidean space."""

    @property
    def tensors(self) -> Extrinsic: ...

    @property
    def embedding(self) -> Formula:
        """The point with given coordinates."""

    @property
    def sampled(self) -> SampledChart:
        """What a mesh of the box shows of the manifold's bends, seams and boundary."""


class Calculus(Protocol):
    """Exact derivatives along a manifold, of tensors whose entries lie in a field of functions."""

    field: Functions

    @property
    def cometric(self) -> Array:
        """The matrix that raises an index."""

    @property
    def second_fundamental_form(self) -> Array:
        """B, with the ambient index last."""

    def partials(self, tensor: Array) -> Array:
        """Return the partial derivatives, along a new first axis."""

    def hessian(self, first: Array) -> Array:
        """Return the covariant second derivatives of functions, from their first derivatives."""


def is_manifold(value: object) -> TypeGuard[Curved]:
    """Say whether a caller's argument is a manifold."""
    return hasattr(type(value), "embedded")


def as_embedded(value: object) -> Submanifold | None:
    """Return a caller's argument if it is a manifold with the induced metric, and else None."""
    return value.embedded if is_manifold(value) else None
