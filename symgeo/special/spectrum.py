"""The one integral behind every constant, and its saddle point.

Give the eigenvalue λᵢ the weight aᵢ, half its real multiplicity, and put βᵢ = bᵢ²/4 for the linear
term. Over the unit sphere, with A = Σaᵢ,

    c = 2π^A (2πi)⁻¹ ∫ eˢ ∏(s − λᵢ)^(−aᵢ) exp(Σβᵢ/(s − λᵢ)) ds

along any upward path to the right of the eigenvalues (Kume and Wood 2005).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from symgeo._core import Array
from symgeo.errors import NotConverged

MAX_STEPS = 200

Multiplicity = int | tuple[int | Array, int | Array]
"""The real multiplicity of every eigenvalue, 1 or 2, or one for each of just two eigenvalues."""


class Spectrum(NamedTuple):
    """A batch of exponents. The items run along the last axis, in floats, rationals or balls."""

    top: Array
    """The largest eigenvalue, of shape (items,)."""
    gaps: Array
    """How far each eigenvalue is below it, of shape (eigenvalues, items)."""
    multiplicity: Any
    """The real multiplicities: an array like the gaps, or 1 or 2 for all."""
    linear: Array | None = None
    """The linear term b, where every multiplicity is 1."""
    mass: Array | None = None
    """If given, the measure has the area of the unit sphere in ℝ^mass; with 0, the area 1."""

    def map(self, function: Callable[[Array], Array]) -> Spectrum:
        """Apply a function to each array."""
        parts: list[Any] = [function(x) if isinstance(x, np.ndarray) else x for x in self]
        return Spectrum(*parts)

    def take(self, items: slice | Array) -> Spectrum:
        """Return some of the items."""
        return self.map(lambda x: x[..., items])

    @property
    def dim(self) -> Any:
        """The real dimension of the space around the sphere, which is 2A."""
        if isinstance(self.multiplicity, int):
            return self.multiplicity * len(self.gaps)
        return self.multiplicity.sum(axis=0)


def spectrum_of(
    multiplicity: Multiplicity, eigenvalues: Array, linear: Array | None = None
) -> Spectrum:
    """Return the spectrum of eigenvalues in any order, of shape (eigenvalues, items)."""
    top = eigenvalues.max(axis=0)
    if isinstance(multiplicity, int):
        return Spectrum(top, top - eigenvalues, multiplicity, linear)
    return Spectrum(top, top - eigenvalues, np.array([0 * top + size for size in multiplicity]))


def saddle(
    spectrum: Spectrum, extra_weight: float = 0, tolerance: float = 1e-2
) -> tuple[Array, Array]:
    """Return s − λmax at the saddle point, and the curvature of the log integrand there.

    ``extra_weight`` is added to that of the top eigenvalue, which moves the point away from that
    singularity. The saddle is where Σaᵢ/(s − λᵢ) + βᵢ/(s − λᵢ)² = 1. Newton's method on the
    reciprocal of that sum rises to it, and stops within ``tolerance`` times the saddle's width.
    It has its own loop, since importing the shared solvers would slow every start-up.
    """
    gaps, a = spectrum.gaps, spectrum.multiplicity / 2
    beta = None if spectrum.linear is None else spectrum.linear**2 / 4
    # The root for any one eigenvalue alone is to the left of the root for them all.
    alone = a if beta is None else a / 2 + np.sqrt(a * a / 4 + beta)
    s = np.maximum((alone - gaps).max(axis=0), extra_weight + 0.5 if extra_weight else 0)
    for _ in range(MAX_STEPS):
        inverse, extra = 1 / (s + gaps), extra_weight / s
        first = second = a * inverse
        if beta is not None:
            squared_mean = beta * inverse * inverse
            first, second = first + squared_mean, first + 2 * squared_mean
        total = np.add.reduce(first) + extra
        curvature = np.add.reduce(second * inverse) + extra / s
        step = total * (total - 1) / curvature
        s = s + step
        if (step * step * curvature).max(initial=0) < tolerance**2:
            return s, curvature
    raise NotConverged("the saddle point of the integrand was not found")
