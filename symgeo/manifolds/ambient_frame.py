"""Derivatives, along a manifold, of functions that are written in its ambient entries."""

from __future__ import annotations

from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from symgeo._core import Array, sqrt, to_float64
from symgeo.manifolds.model import ArrayGeometry, Derivatives


class AmbientFrame:
    """The counterpart of a chart's frame, on an orbit or a Euclidean space.

    ``free`` lists the entries of a point that are its variables.
    """

    def __init__(self, geometry: ArrayGeometry, dim: int, free: list[int]) -> None:
        self.geometry, self.space, self.dim, self.free = geometry, geometry.space, dim, free
        self.x = self.space.to_reals(geometry.point).T
        self.variables = self.x[free]

    @cached_property
    def axes(self) -> Array:
        """Tangent vectors that sum like an orthonormal basis, and are one if that saves work.

        The projections of an ambient basis will do. Gram and Schmidt's method, with pivoting,
        reduces them to `dim` vectors where that leaves out more than a quarter.
        """
        rest = np.stack([self.space.to_reals(e).T for e in self.geometry.axes])
        if 4 * self.dim >= 3 * len(rest):
            return rest
        axes, items = np.empty((self.dim, *rest.shape[1:]), rest.dtype), np.arange(rest.shape[2])
        for axis in axes:
            squares = np.einsum("atn,atn->an", rest, rest)
            longest = to_float64(squares).argmax(axis=0)
            axis[...] = rest[longest, :, items].T / sqrt(squares[longest, items])
            rest = rest - np.einsum("atn,tn->an", rest, axis)[:, None] * axis
        return axes

    @cached_property
    def form(self) -> Array:
        """The second fundamental form on each pair of axes."""
        vectors = [self.space.from_reals(axis.T) for axis in self.axes]
        form = np.empty((len(self.axes), *self.axes.shape), dtype=self.axes.dtype)
        for (a, u), (b, v) in combinations_with_replacement(enumerate(vectors), 2):
            value = self.geometry.second_fundamental_form(u, v)
            form[a, b] = form[b, a] = self.space.to_reals(value).T
        return form

    def along(self, z: Array) -> Array:
        """Return the components of ambient vectors along the axes."""
        return np.einsum("at...,t...->a...", self.axes, z)

    def gradient(self, function: Derivatives) -> tuple[Array, Array]:
        """Return one function of the variables, and its gradient along the manifold."""
        value, first = function(self.variables, 1)
        full = 0 * self.x
        full[self.free] = first[:, 0]
        slope = self.space.symmetrise(self.space.from_reals(full.T))
        return value[0], self.space.to_reals(self.geometry.tangent(slope)).T

    def jets(self, function: Derivatives, order: int) -> list[Array]:
        """Return functions of the variables, and their covariant derivatives along the axes."""
        jets = function(self.variables, order)
        if order > 1:
            half = np.einsum("bj...,ijt...->ibt...", self.axes[:, self.free], jets[2])
            jets[2] = np.einsum("ai...,ibt...->abt...", self.axes[:, self.free], half)
            jets[2] += np.einsum("abi...,it...->abt...", self.form[:, :, self.free], jets[1])
        if order > 0:
            jets[1] = np.einsum("ai...,it...->at...", self.axes[:, self.free], jets[1])
        return jets
