"""`Jets`: a map to second order, and what follows from that, in exact or numerical arithmetic."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from symgeo._core import Array
from symgeo.manifolds import indices


class Jets:
    """A map γ, seen as a map F into the ambient space of its target.

    ``first[i, t]`` and ``second[i, j, t]`` are F's covariant derivatives, ``form[i, j, t]`` is the
    second fundamental form of the source, and ``tangent`` projects onto the target's tangent space
    along the index t. The normal part of ``second`` is the target's own form on dγ.
    """

    def __init__(
        self,
        cometric: indices.Cometric,
        first: Array,
        second: Callable[[], Array],
        form: Callable[[], Array],
        tangent: Callable[[Array], Array],
    ) -> None:
        self.cometric, self.differential = cometric, first
        self._second, self._form, self._tangent = second, form, tangent

    @cached_property
    def _parts(self) -> tuple[Array, Array]:
        second = self._second()
        along = self._tangent(second)
        return along, second - along

    @property
    def hessian(self) -> Array:
        """∇dγ."""
        return self._parts[0]

    @cached_property
    def tension(self) -> Array:
        """τ(γ), the trace of ∇dγ."""
        return indices.trace(self.cometric, self.hessian)

    @property
    def energy_density(self) -> Any:
        """The squared norm of dγ."""
        return indices.first_norm2(self.cometric, self.differential)

    @property
    def ricci_term(self) -> Any:
        """Σᵢⱼ⟨R(dγeᵢ, dγeⱼ)dγeⱼ, dγeᵢ⟩, with R the curvature of the target."""
        return indices.gauss(self.cometric, self._parts[1])

    @property
    def extension_norm2(self) -> Any:
        """Half the squared Hessian of γ∘π on the source, π being the nearest point."""
        gradients = indices.raised(self.cometric, self.differential)
        bent = np.einsum("ijk...,jt...->ikt...", self._form(), gradients)
        bent = bent.reshape(len(bent), -1, *bent.shape[3:])
        own = indices.second_norm2(self.cometric, self.hessian)
        return own / 2 + indices.first_norm2(self.cometric, bent)

    def push(self, covector: Array) -> Array:
        """Return dγ of the vector that is dual to a covector."""
        vector = indices.raised(self.cometric, covector)
        return np.einsum("i...,it...->t...", vector, self.differential)
