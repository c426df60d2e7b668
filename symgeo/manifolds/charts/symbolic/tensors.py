"""The tensors of a chart in its coordinates, in exact arithmetic."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import sympy

from symgeo._core import Array
from symgeo.formula import Functions, Number
from symgeo.manifolds import indices


def converted(field: Functions, entries: Any) -> Array:
    """Return an array of SymPy expressions as elements of a field."""
    return np.frompyfunc(lambda x: field.lift(field(x)), 1, 1)(np.array(entries, dtype=object))


def partials(field: Functions, variables: Sequence[sympy.Symbol], tensor: Array) -> Array:
    """Return the partial derivatives of a tensor, along a new first axis."""
    return np.stack([np.frompyfunc(field.derivative, 2, 1)(tensor, x) for x in variables])


class Intrinsic:
    """What follows from a metric tensor. An array has one axis for each index."""

    def __init__(self, field: Functions, variables: Sequence[sympy.Symbol], metric: Array) -> None:
        self.field, self.variables, self.metric = field, variables, metric

    def partials(self, tensor: Array) -> Array:
        """Return the partial derivatives, along a new first axis."""
        return partials(self.field, self.variables, tensor)

    @cached_property
    def _adjugate(self) -> tuple[Array, Number]:
        """The adjugate and the determinant, by Faddeev and LeVerrier's recurrence."""
        size = len(self.metric)
        identity = converted(self.field, np.eye(size, dtype=int).tolist())
        adjugate, coefficient = identity, self.metric.trace()
        for k in range(2, size + 1):
            adjugate = identity * coefficient - self.metric @ adjugate
            coefficient = np.einsum("ij,ji->", self.metric, adjugate) / k
        return adjugate, coefficient

    @property
    def determinant(self) -> Number:
        """The determinant of the metric."""
        return self._adjugate[1]

    @cached_property
    def cometric(self) -> Array:
        """The inverse of the metric."""
        return self._adjugate[0] * (1 / self.determinant)

    @cached_property
    def _lower_christoffel(self) -> Array:
        """Γ[l, i, j] with its first index down."""
        slopes = self.partials(self.metric)
        return (np.einsum("ijl->lij", slopes) + np.einsum("jil->lij", slopes) - slopes) / 2

    @cached_property
    def christoffel(self) -> Array:
        """Γ[k, i, j], the k-th component of the derivative of ∂ⱼ along ∂ᵢ."""
        return indices.raised(self.cometric, self._lower_christoffel)

    def _products(self, i: int, j: int) -> Array:
        """Return a matrix m such that ⟨R(∂ᵢ, ∂ⱼ)∂ₖ, ∂ₗ⟩ = m[l, k] − m[k, l]."""
        bent = (self._accelerations[j, :, i] - self._accelerations[i, :, j]) / 2
        return bent + self._lower_christoffel[:, j].T @ self.christoffel[:, i]

    @cached_property
    def _accelerations(self) -> Array:
        """The second partial derivatives of what defines the geometry."""
        return self.partials(self.partials(self.metric))

    @cached_property
    def curvature(self) -> Array:
        """At [l, i, j, k], the number ⟨R(∂ᵢ, ∂ⱼ)∂ₖ, ∂ₗ⟩."""
        size = len(self.metric)
        result = np.full((size,) * 4, self.field.lift(0))
        for i, j in combinations(range(size), 2):
            products = self._products(i, j)
            result[:, i, j], result[:, j, i] = products - products.T, products.T - products
        return result

    @cached_property
    def riemann(self) -> Array:
        """At [l, i, j, k], the l-th component of R(∂ᵢ, ∂ⱼ)∂ₖ."""
        return indices.raised(self.cometric, self.curvature)

    @cached_property
    def ricci(self) -> Array:
        """The Ricci tensor."""
        return np.einsum("li,lijk->jk", self.cometric, self.curvature)

    def scalar_curvature(self) -> Number:
        """Return the trace of the Ricci tensor."""
        return np.einsum("jk,jk->", self.cometric, self.ricci)


class Extrinsic(Intrinsic):
    """What follows from an embedding. Ambient components run along the last axis."""

    def __init__(
        self, field: Functions, variables: Sequence[sympy.Symbol], point: Sequence[sympy.Expr]
    ) -> None:
        self.point = converted(field, point)
        self.tangents = partials(field, variables, self.point)
        super().__init__(field, variables, self.tangents @ self.tangents.T)

    @cached_property
    def _accelerations(self) -> Array:
        return self.partials(self.tangents)

    @cached_property
    def _lower_christoffel(self) -> Array:
        return np.einsum("lt,ijt->lij", self.tangents, self._accelerations)

    def hessian(self, first: Array) -> Array:
        """Return the covariant second derivatives of functions, from their first derivatives."""
        return self.partials(first) - np.einsum("kij,kt->ijt", self.christoffel, first)

    @cached_property
    def second_fundamental_form(self) -> Array:
        """B(∂ᵢ, ∂ⱼ), the Hessian of the embedding."""
        return self.hessian(self.tangents)

    @cached_property
    def duals(self) -> Array:
        """The gradients of the coordinates."""
        return indices.raised(self.cometric, self.tangents)

    def tangent(self, z: Array) -> Array:
        """Return the tangential parts of ambient vectors."""
        return z @ self.duals.T @ self.tangents

    def _products(self, i: int, j: int) -> Array:
        return self.second_fundamental_form[i] @ self._accelerations[j].T

    @cached_property
    def tension(self) -> Array:
        """The trace of B."""
        return indices.trace(self.cometric, self.second_fundamental_form)

    def tension_norm2(self) -> Number:
        """Return the squared norm of that trace."""
        return indices.dot(self.tension, self.tension)

    def second_fundamental_form_norm2(self) -> Number:
        """Return the squared norm of B."""
        return indices.second_norm2(self.cometric, self.second_fundamental_form)


def as_sympy(field: Any, tensor: Any) -> Any:
    """Return exact components as an expression, or as an array of expressions."""
    return np.frompyfunc(field.to_sympy, 1, 1)(tensor)
